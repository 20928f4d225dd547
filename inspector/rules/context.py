"""What a rule can see."""

from msgspec import Struct

from inspector.api.message import Message
from inspector.api.models import Catalog, Model
from inspector.api.path import Path
from inspector.api.request import Request
from inspector.api.values import as_text, objects
from inspector.history.thinking import Lost
from inspector.prompt.head import Declared
from inspector.prompt.prompt import Prompt
from inspector.prompt.steps import Step


class Setting(Struct, frozen=True):
    """All that a message's findings depend on besides the messages, so that they can be reused between requests."""

    declared: Declared
    model: Model | None
    platform: str | None
    version: str | None
    counting: bool
    partial: bool  # the earlier turns are missing, so no rule may look back
    thinking: str  # the mode in force
    effort: str  # the level before any message changes it
    servers: tuple[str, ...]

    @classmethod
    def of(cls, prompt: Prompt) -> "Setting":
        request, model = prompt.request, prompt.request.model
        return cls(
            prompt.declared,
            model,
            request.platform,
            request.api_version,
            request.envelope.counting,
            request.continues_thread or (request.envelope.fragment and len(request.messages) == 1),
            as_text(request.get("thinking", "type")) or (model.default_thinking if model else ""),
            prompt.effort_after(0).level,
            tuple(as_text(server.get("name")) for server in objects(request.get("mcp_servers"))),
        )

    @property
    def catalog(self) -> Catalog:
        return self.declared.catalog

    @property
    def thinking_off(self) -> bool:
        return self.thinking in ("disabled", "between_tools")

    def has_quirk(self, name: str) -> bool:
        return self.model is not None and name in self.model.quirks


class Thread(Struct, frozen=True):
    """What a continuation continues, where the log holds it."""

    request: Request
    taken: bool = False  # an accepted request has continued it before


class Context(Struct, frozen=True):
    request: Request
    prompt: Prompt
    setting: Setting
    lost: list[Lost]
    thread: Thread | None


class At(Struct, frozen=True):
    """One message. A rule may look at all that comes before it, and at the next message only."""

    setting: Setting
    index: int
    message: Message
    before: Step
    after: Step
    next: Message | None

    @property
    def path(self) -> Path:
        return ("messages", self.index)
