"""One call to the API: the request, and whatever is known of the answer."""

from functools import cached_property

from msgspec import Struct
from msgspec.structs import astuple

from inspector.api.message import Message
from inspector.api.request import Request
from inspector.base.jsontext import compact_bytes
from inspector.base.values import Json, Object, as_count, as_list, as_object, as_text, dig, objects


class Usage(Struct, frozen=True):
    """How a prompt's tokens divide."""

    read: int = 0
    write: int = 0
    uncached: int = 0
    write_1h: int = 0  # the part of `write` that lasts an hour
    output: int = 0

    @classmethod
    def recorded(cls, usage: Json) -> "Usage":
        counters = as_object(usage)
        write = as_count(counters.get("cache_creation_input_tokens"))
        write_1h = as_count(dig(counters, "cache_creation", "ephemeral_1h_input_tokens"))
        return cls(
            read=as_count(counters.get("cache_read_input_tokens")),
            write=write,
            uncached=as_count(counters.get("input_tokens")),
            write_1h=min(write_1h, write),
            output=as_count(counters.get("output_tokens")),
        )

    def scaled(self, factor: float) -> "Usage":
        return Usage(*(round(tokens * factor) for tokens in astuple(self)))

    @property
    def cached(self) -> int:
        return self.read + self.write

    @property
    def total(self) -> int:
        return self.read + self.write + self.uncached


class ClientCompaction(Struct, frozen=True):
    """A client's own note that it replaced its history with a summary."""

    trigger: str  # "manual" or "auto"
    tokens_before: int | None
    tokens_after: int | None


class Exchange(Struct, frozen=True, eq=False, dict=True):
    request: Request
    status: int | None = None
    response: Json = None  # what came back; a stream is joined into one message
    duration_ms: float | None = None
    first_byte_ms: float | None = None
    request_id: str = ""
    failure: str = ""  # why the answer is missing or incomplete
    agent: str = ""  # the name of the subagent that made the call, where the log says
    session_id: str = ""  # the client's own name for its session, from a header, the metadata or a file name
    agent_id: str = ""  # the same for a subagent within that session
    started_by: str = ""  # the id of the tool call that started that subagent
    query_source: str = ""  # Claude Code's word for why it made the call, such as "compact"
    compaction: ClientCompaction | None = None  # it took place just before this call
    tool_ms: dict[str, float] = {}  # how long the tools ran that its reply called, by call id, where a trace says
    approximate: bool = False  # the request was rebuilt from what a log kept of it, not recorded
    traced: bool = False  # read from a tracing library's record
    redacted: bool = False  # its texts and numbers are substitutes
    simulated: bool = False  # answered by the simulator, never sent
    replayed: bool = False  # simulated with the reply of an earlier run, as part of a real one, so it cost nothing
    edited: bool = False  # changed on its way, so not what the client sent
    discarded: bool = False  # its reply was paid for, and kept from the client
    held_ms: int = 0  # how long the debugger kept the request from leaving
    reply_held_ms: int = 0  # and its reply from the client
    model_content: Json = None  # what the model wrote, where `response` has what the client was given instead
    priced_tokens: int | None = None  # without usage: the prompt's size by the record, at which a prediction is priced

    @property
    def started(self) -> float | None:
        """When the request was sent, in seconds since 1970."""
        time = self.request.envelope.time
        return time.timestamp() if time else None

    @property
    def refused(self) -> bool:
        if self.status:
            return self.status >= 400
        return bool(dig(self.response, "type") == "error")

    @property
    def is_at_fault(self) -> bool:
        """Whether the API found fault with the request itself, as it does not with a rate limit or a bad key."""
        if self.status == 404:
            return self.error_message.startswith("model:")
        if self.status:
            return self.status in (400, 413)
        return self.refused and self.error_type == "invalid_request_error"

    @property
    def lacks_content(self) -> bool:
        """Whether the record has none of the messages that were sent, as a span with content switched off."""
        return self.approximate and not self.request.messages and not self.request.envelope.counting

    @property
    def accepted(self) -> bool:
        return not self.refused and (self.status == 200 or self.usage is not None)

    @property
    def failed(self) -> bool:
        """Whether it was refused, or is known to have got no answer.

        A stream that broke off has not failed: its prompt was billed.
        """
        return self.refused or (bool(self.failure) and not self.accepted)

    @property
    def error_type(self) -> str:
        return as_text(dig(self.response, "error", "type"))

    @property
    def error_message(self) -> str:
        """The message of the error that came back. Bedrock puts it at the top of the body."""
        return as_text(dig(self.response, "error", "message") or dig(self.response, "message"))

    @property
    def failure_message(self) -> str:
        """The API's own words, or else why there are none."""
        return self.error_message or self.failure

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
        content = self.content
        if not content:
            return None
        return self.request.pool.message(compact_bytes({"role": "assistant", "content": content}))

    @cached_property
    def iterations(self) -> list[Object]:
        return objects(dig(self.response, "usage", "iterations"))

    @cached_property
    def usage(self) -> Usage | None:
        """The recorded usage of the request as sent: with server tools, that of the first of several model calls."""
        counters = dig(self.response, "usage")
        if not isinstance(counters, dict):
            return None
        if self.iterations:
            counters = self.iterations[0]
        usage = Usage.recorded(counters)
        if usage.total:
            return usage
        return None

    @cached_property
    def prompt_tokens(self) -> int | None:
        """The prompt's real size, unless the usage is that of a compaction, or sums up the server's own tool calls."""
        if self.request.envelope.counting:
            count = dig(self.response, "input_tokens") or dig(self.response, "inputTokens")  # the latter is Bedrock's
            return as_count(count) or None
        usage = self.usage
        if usage is None or (self.has_server_results and not self.iterations):
            return None
        if dig(self.iterations, 0, "type") == "compaction":
            return None
        return usage.total

    @property
    def has_server_results(self) -> bool:
        """Whether the reply holds a result of a tool that the server ran."""
        return any(as_text(dig(block, "type")).endswith("_tool_result") for block in self.content)
