"""What a rule can see. Each kind of site is all that the rules of one scope are given."""

from functools import cached_property

from msgspec import Struct

from inspector.api.exchange import Exchange
from inspector.api.message import Block, History, Message, Part
from inspector.api.models import Catalog, Model
from inspector.api.path import Path
from inspector.api.request import Request
from inspector.base.values import Json, Object, as_text, objects
from inspector.lineage.origins import InvalidThinking
from inspector.lineage.owed import LostReplies
from inspector.prompt.prompt import Prompt
from inspector.prompt.steps import Step
from inspector.rules.api_types import Mismatches, compare_message, compare_parameter
from inspector.rules.replies import RecordedReplies
from inspector.rules.rounds import News
from inspector.rules.unpaired import LooseEnds

# Events, which a turn rule can name besides roles and types of block.
FIRST_MESSAGE = "first message"
ENDS_IN_THINKING = "ends in thinking"
ALTERED_REPLY = "may be an altered reply"
USER_AGAIN = "user again"  # a user message follows another
TOOLS_CHANGE = "tools change"
UNUSUAL_CALLS = "unusual calls"  # anything but ordinary calls with their results in the ordinary place

# Facts, which a request rule can name besides fields and features.
UNPAIRED = "unpaired"
LOST_THINKING = "lost thinking"
LOST_REPLIES = "lost replies"
MARKERS = "markers"
FEATURES = "features"  # it uses any
FAULTY_PARTS = "faulty parts"  # a rule of a narrower scope has found something


class RuleContext(Struct, frozen=True):
    """What a request says besides its content. Findings are reused between requests that have the same."""

    catalog: Catalog
    model: Model | None
    model_id: str
    platform: str | None
    version: str | None
    betas: tuple[str, ...] | None
    counting: bool
    batch: bool
    partial: bool  # the earlier turns are missing, so no rule may look back
    open_ended: bool  # the last turn need not be complete: it is resumed, or was copied out of its conversation
    knows_tools: bool  # false for a fragment or a thread's continuation, which cannot hold them
    thinking: str  # the mode in force
    effort: str  # the level before any message changes it
    servers: tuple[str, ...]

    @classmethod
    def of(cls, prompt: Prompt) -> "RuleContext":
        request = prompt.request
        model = request.model
        thinking = as_text(request.get("thinking", "type"))
        effort = as_text(request.get("output_config", "effort"))
        if model:
            thinking = thinking or model.default_thinking
            effort = effort or model.default_effort
        lone_message = request.envelope.fragment and len(request.messages) == 1
        lacks_tools = request.bare and "tools" not in request.fields
        return cls(
            catalog=request.catalog,
            model=model,
            model_id=request.model_id,
            platform=request.platform,
            version=request.api_version,
            betas=request.betas,
            counting=request.envelope.counting,
            batch=request.envelope.batch,
            partial=request.continues_thread or lone_message,
            open_ended=lone_message or bool(request.get("resumption", "token")),
            knows_tools=not request.continues_thread and not lacks_tools,
            thinking=thinking,
            effort=effort,
            servers=tuple(as_text(server.get("name")) for server in objects(request.get("mcp_servers"))),
        )

    @property
    def thinking_off(self) -> bool:
        return self.thinking in ("disabled", "between_tools")

    @property
    def on_bedrock(self) -> bool:
        """Whether the request goes to Bedrock. Where the platform is unknown, the form of the model's id shows it."""
        if self.platform is None:
            return "anthropic." in self.model_id
        return self.platform.startswith("bedrock")

    def has_quirk(self, name: str) -> bool:
        return self.model is not None and name in self.model.quirks

    def sends_beta(self, start: str) -> bool:
        """Whether a beta whose name starts so is known to be sent."""
        return any(beta.startswith(start) for beta in self.betas or ())


class Thread(Struct, frozen=True):
    """What a continuation continues, where the log holds it."""

    request: Request
    taken: bool = False  # a request has continued it before, and got its whole reply
    reply: Message | None = None
    paused: bool = False  # the reply stopped with `pause_turn`

    @property
    def stored(self) -> int:
        """How many messages the server holds."""
        return len(self.request.messages) + (1 if self.reply else 0)


class ParameterSite:
    """One top-level field other than `messages`."""

    def __init__(self, setting: RuleContext, name: str, part: Part) -> None:
        self.setting = setting
        self.name = name
        self.part = part
        self.value: Json = part.value
        self.path: Path = (name,)

    @cached_property
    def mismatches(self) -> Mismatches:
        return compare_parameter(self.name, self.value)


class ToolSite(Struct, frozen=True):
    """One tool definition, in `tools` or inline."""

    setting: RuleContext
    tool: Object
    path: Path

    @property
    def type(self) -> str:
        return as_text(self.tool.get("type")) or "custom"


class MessageSite:
    """One message by itself. Its index may go into a problem's path and words, but must not decide whether there is
    one: a message that was found clean is not looked at again when it moves."""

    def __init__(self, setting: RuleContext, message: Message, index: int) -> None:
        self.setting = setting
        self.message = message
        self.path: Path = ("messages", index)
        self.index = index

    @cached_property
    def mismatches(self) -> Mismatches:
        return compare_message(self.message.value, self.path)


class BlockSite(Struct, frozen=True):
    """One block by itself, with the same proviso as for a message."""

    setting: RuleContext
    message: Message
    block: Block
    path: Path


class TurnSite(Struct, frozen=True):
    """One message in its place. A rule may look at all that comes before it, and at the next message only."""

    setting: RuleContext
    messages: History
    message: Message
    index: int
    before: Step
    after: Step
    next: Message | None
    replies: RecordedReplies

    @property
    def path(self) -> Path:
        return ("messages", self.index)

    def block_path(self, n: int) -> Path:
        return ("messages", self.index, "content", n)


class RequestSite(Struct, frozen=True):
    """The whole request. These rules run for every request of a log, so they must not walk its messages."""

    setting: RuleContext
    request: Request
    prompt: Prompt
    unpaired: LooseEnds
    lost: list[InvalidThinking]  # the thinking that an edit has invalidated
    thread: Thread | None
    owed: LostReplies  # the replies that it lacked as it was logged


class AnswerSite(Struct, frozen=True):
    """A request, and what the log shows that the API said to it."""

    request: Request
    exchange: Exchange


class RunSite(Struct, frozen=True):
    """What one exchange adds to an agent's run. These rules run on approximate requests too."""

    request: Request
    prompt: Prompt
    exchange: Exchange
    news: News
