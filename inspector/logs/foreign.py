"""Files of other tools that hold a conversation, but not the requests as they went to the API.

Read as requests, they would get errors that the API never gave. So they are refused, with a way to get a better log.
"""

import re
from collections.abc import Sequence
from typing import IO

from msgspec import Struct

from inspector.api.message import MESSAGE_FIELDS
from inspector.base.errors import InputError
from inspector.base.regex import Regex
from inspector.base.splice import Raw
from inspector.base.values import objects
from inspector.logs.json_record import Record, is_saved_conversation
from inspector.logs.streams import start_of

HOW_TO_RECORD = "To get a log that the inspector reads, run the program with `inspector record -- COMMAND`"
_NOT_AS_SENT = f"which does not hold the requests as they went to the API. {HOW_TO_RECORD}"
_NOT_OTLP = "which the inspector does not read. Export it as OTLP JSON, as the Collector's `file` exporter does"

NO_CALL_TRACED = (
    "this is an OpenTelemetry export, but nothing in it describes a call to a model in the GenAI, OpenInference or "
    f"OpenLLMetry conventions. {HOW_TO_RECORD}"
)
UNKNOWN = "not a format that the inspector reads"
_REPLY_ALONE = f"this looks like a reply of the API, without its request. {HOW_TO_RECORD}"
_RESULT_ALONE = (
    "this looks like the result of `claude -p --output-format json`, which holds no call. Give its `session_id` in "
    "place of the file, use `--output-format stream-json`, or run it with `inspector record -- COMMAND`"
)
_SAVED_CONVERSATION = (
    f"this looks like a conversation that a program saved, with `messages` but no `model`, {_NOT_AS_SENT}. If its "
    "messages are the API's own, take them out with `jq`"
)

_MESSAGES_TRIED = 20  # enough to reach the first tool call, where some formats first differ from the API's


class NoRequest(InputError):
    """A text holds something other than a request. As one of many files or fences, it is passed over."""


class UnknownFormat(NoRequest):
    """No format recognises the text, and neither does any signature here."""


class _Signature(Struct, frozen=True):
    name: str
    key_sets: tuple[str, ...]  # an object of this format has all the keys of one of these
    types: tuple[str, ...] = ()  # or has one of these as its `type`
    advice: str = _NOT_AS_SENT

    def matches(self, record: Record) -> bool:
        if record.text("type") in self.types:
            return True
        return any(record.has_all(*keys.split()) for keys in self.key_sets)


_RECORDS = (
    _Signature(
        name="claude-tap's summary export",
        key_sets=("turn timestamp messages response",),
        advice="which leaves out parts of each request. Open claude-tap's default export or its store, or run the "
        "program with `inspector record -- COMMAND`",
    ),
    _Signature(
        name="LiteLLM's log",
        key_sets=("call_type startTime", "litellm_call_id", "litellm_params"),
        advice="which holds the calls before LiteLLM translated them for the API. To get a log that the inspector "
        "reads, start `inspector record` and give LiteLLM its address as `api_base`",
    ),
    _Signature("a Langfuse export", ("traceId type startTime", "trace_id type start_time", "observations htmlPath")),
    _Signature("a trace in Jaeger's own JSON", ("traceID spans",), advice=_NOT_OTLP),
    _Signature("a trace in Zipkin's JSON", ("traceId id localEndpoint",), advice=_NOT_OTLP),
    _Signature("a conversation exported from claude.ai", ("chat_messages",)),
    _Signature("a conversation exported from ChatGPT", ("mapping current_node",)),
    _Signature("an Inspect evaluation log", ("eval plan", "eval samples")),
    _Signature("a Codex session", (), types=("session_meta",)),
    _Signature("a Gemini CLI session", ("sessionId projectHash startTime",)),
    _Signature("a Jupyter notebook", ("cells nbformat",)),
)
_MESSAGES = (
    _Signature("pydantic-ai's message history", ("parts kind",)),
    _Signature("LangChain's message history", ("lc kwargs", "content additional_kwargs"), types=("human", "ai")),
    _Signature("LlamaIndex's message history", ("role blocks",)),
    _Signature("AutoGen's message history", ("source models_usage",)),
    _Signature("the Vercel AI SDK's message history", ("id role parts",)),
    _Signature("Haystack's message history", ("role meta name content",)),
    _Signature("Semantic Kernel's message history", ("role items",)),
    _Signature("pi's message history", ("role api provider stopReason",)),
    _Signature("a Gemini conversation", ("role parts",)),
    _Signature("an OpenAI Responses conversation", ("type call_id",)),
    _Signature("a ShareGPT conversation", ("from value",)),
)
_BLOCK_KEYS = {
    "toolCallId": "the Vercel AI SDK's message history",
    "providerOptions": "the Vercel AI SDK's message history",
    "toolUse": "a Bedrock Converse conversation",
    "toolResult": "a Bedrock Converse conversation",
}
_STARTS = {
    Regex(rb"\A.{0,4}\n.{1,400}?\n(?:\x0cservice\.name|\x16telemetry\.sdk\.language)\x12", re.DOTALL): (
        f"OpenTelemetry's binary encoding, {_NOT_OTLP}"
    ),
    Regex(rb"\A\d+:\d+:\w+[;,]"): (
        "a mitmproxy dump. Turn it into HAR with `mitmdump -nr FILE --set hardump=out.har`, and open that"
    ),
    Regex(rb'^[^"\n]{0,80}\[log_[0-9a-f]{6}\] sending request|^Anthropic:DEBUG:request', re.MULTILINE): (
        f"the TypeScript SDK's debug output, which abbreviates each body. {HOW_TO_RECORD}"
    ),
    Regex(rb"\A\s*event: ?message_start"): f"the event stream of a reply, without its request. {HOW_TO_RECORD}",
    Regex(rb"\A\0.{12}:event-type", re.DOTALL): f"a reply from Bedrock, without its request. {HOW_TO_RECORD}",
    Regex(rb"\A\s*<(?:!doctype html|html)", re.IGNORECASE): (
        f"a web page. If it is a tracing tool's report, open that tool's JSON export instead. {HOW_TO_RECORD}"
    ),
    Regex(rb"\A(?:\xd4\xc3\xb2\xa1|\x0a\x0d\x0d\x0a)"): f"a packet capture. {HOW_TO_RECORD}",
    Regex(rb"\APK\x03\x04"): f"a zip archive. Unpack it, or have the tool that wrote it export HAR. {HOW_TO_RECORD}",
}
_AFTER_A_TIME = Regex(r'^\[?\d{4}-\d\d-\d\d[^{\n]*\{.*"messages"', re.MULTILINE)


def refuse_start(stream: IO[bytes]) -> None:
    """Refuses a file that is not JSON, by its first bytes. Asked before those are taken for text."""
    start = start_of(stream)
    for pattern, description in _STARTS.items():
        if pattern.search(start):
            raise InputError(f"this looks like {description}")


def refuse_prefixed_lines(text: str) -> None:
    """Refuses a text with a time before each record, as plain loggers and CloudWatch's exports write it."""
    if prefixed := _AFTER_A_TIME.search(text):
        line = text.count("\n", 0, prefixed.start()) + 1
        advice = "Cut that off with `sed 's/^[^{]*//'`, and open the result"
        raise InputError(f"other text stands before the JSON on this line. {advice}", line=line)


def refuse_document(record: Record) -> None:
    """Refuses an object that is a whole file. A log may hold some of these among its requests."""
    refuse_record(record)
    if record.has_all("type", "session_id", "total_cost_usd"):
        raise InputError(_RESULT_ALONE)


def refuse_saved_conversation(record: Record) -> None:
    if is_saved_conversation(record):
        raise InputError(_SAVED_CONVERSATION)


def refuse_record(record: Record) -> None:
    if record.has_all("messages", "max_tokens"):
        return  # someone meant it for the API, so its faults are findings
    _refuse(record, _RECORDS)
    _refuse_known_messages(record.items("contents"))  # Gemini's name for them
    if not record.has_any("model", "modelId"):
        _refuse_known_messages(record.items("messages"))


def refuse_messages(items: Sequence[Raw]) -> None:
    """Refuses an array that would wrongly be taken for a `messages` array."""
    messages = _refuse_known_messages(items)
    if not messages or not all(message.members for message in messages):
        return
    if all(message.has_all("type", "role", "content", "usage") for message in messages):
        raise NoRequest(_REPLY_ALONE)
    if not any(map(_may_be_a_message, messages)):
        refuse_saved_conversation(messages[0])
        raise UnknownFormat(UNKNOWN)


def _may_be_a_message(record: Record) -> bool:
    """Whether it is a message, even a broken one. Another tool's has several keys of its own."""
    if record.has_all("role", "content"):
        return True
    own_keys = record.members.keys() - MESSAGE_FIELDS
    return record.has_any("role", "content") and len(own_keys) <= 1


def _refuse_known_messages(items: Sequence[Raw]) -> list[Record]:
    messages = [Record.parse(item) for item in items[:_MESSAGES_TRIED]]
    for message in messages:
        if not message.members.keys() <= MESSAGE_FIELDS:
            _refuse(message, _MESSAGES + _RECORDS)
        for block in objects(message.get("content")):
            for key in block.keys() & _BLOCK_KEYS.keys():
                raise InputError(f"this looks like {_BLOCK_KEYS[key]}, {_NOT_AS_SENT}")
    return messages


def _refuse(record: Record, signatures: tuple[_Signature, ...]) -> None:
    for signature in signatures:
        if signature.matches(record):
            raise InputError(f"this looks like {signature.name}, {signature.advice}")
