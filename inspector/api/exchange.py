"""One call to the API: the request, and whatever is known of the answer."""

from msgspec import Struct

from inspector.api.message import Message
from inspector.api.request import Request
from inspector.api.values import Json, Object, as_count, as_list, as_text, dig, objects


class Usage(Struct, frozen=True):
    """How a prompt's tokens divide."""

    read: int = 0
    write: int = 0
    uncached: int = 0
    write_1h: int = 0  # the part of `write` that lasts an hour
    output: int = 0

    @classmethod
    def recorded(cls, usage: Json) -> "Usage":
        names = ("cache_read_input_tokens", "cache_creation_input_tokens", "input_tokens")
        read, write, uncached = (as_count(dig(usage, name)) for name in names)
        hour = as_count(dig(usage, "cache_creation", "ephemeral_1h_input_tokens"))
        return cls(read, write, uncached, min(hour, write), as_count(dig(usage, "output_tokens")))

    @property
    def cached(self) -> int:
        return self.read + self.write

    @property
    def total(self) -> int:
        return self.read + self.write + self.uncached


class Exchange(Struct, frozen=True, eq=False):
    request: Request
    status: int | None = None
    response: Json = None  # what came back; a stream is joined into one message
    duration_ms: float | None = None
    first_byte_ms: float | None = None
    request_id: str = ""
    failure: str = ""  # why the answer is missing or incomplete
    agent: str = ""  # who made the call, where the log says
    session_id: str = ""  # the client's own name for its session, from a header, the metadata or a file name
    agent_id: str = ""  # the same for a subagent within that session
    approximate: bool = False  # the request was rebuilt from a transcript, not recorded
    simulated: bool = False  # rehearsed, never sent
    edited: bool = False  # changed on its way, so not what the client sent

    @property
    def refused(self) -> bool:
        return self.status >= 400 if self.status else dig(self.response, "type") == "error"

    @property
    def accepted(self) -> bool:
        return not self.refused and (self.status == 200 or self.usage is not None)

    @property
    def error_message(self) -> str:
        """Bedrock puts it at the top of the body."""
        return as_text(dig(self.response, "error", "message") or dig(self.response, "message"))

    @property
    def message_id(self) -> str:
        return as_text(dig(self.response, "id"))

    @property
    def stop_reason(self) -> str:
        return as_text(dig(self.response, "stop_reason"))

    @property
    def content(self) -> list[Json]:
        return as_list(dig(self.response, "content"))

    def reply(self) -> Message | None:
        """The answer as the assistant message that the next request should carry."""
        return Message.of({"role": "assistant", "content": self.content}) if self.content else None

    @property
    def iterations(self) -> list[Object]:
        return objects(dig(self.response, "usage", "iterations"))

    @property
    def usage(self) -> Usage | None:
        """For the request as sent: with server tools, that is the first of several model calls."""
        if not isinstance(usage := dig(self.response, "usage"), dict):
            return None
        recorded = Usage.recorded(self.iterations[0] if self.iterations else usage)
        return recorded if recorded.total else None

    @property
    def prompt_tokens(self) -> int | None:
        """The prompt's real size, unless the server's own tool calls are summed into the usage."""
        if self.request.envelope.counting:
            return as_count(dig(self.response, "input_tokens")) or None
        looped = any(as_text(dig(block, "type")).endswith("_tool_result") for block in self.content)
        usage = self.usage
        return usage.total if usage and (self.iterations or not looped) else None
