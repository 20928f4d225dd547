"""LangSmith's runs: on lines, in an array, as its API lists them or as its client posts them, flat or nested.

Its wrapper for the Anthropic SDK keeps the arguments of each call, so those requests are exact. LangChain keeps its own
messages, from which a request is rebuilt.
"""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.envelope import beta_list, envelope_for
from inspector.api.exchange import Exchange
from inspector.api.request import Request, request_from_arguments
from inspector.base.errors import InputError
from inspector.base.jsontext import unquoted
from inspector.base.regex import Regex
from inspector.base.values import (
    Json,
    Object,
    as_count,
    as_list,
    as_object,
    as_text,
    dig,
    objects,
    without,
    without_nulls,
)
from inspector.logs import foreign, http
from inspector.logs.call_errors import quoted_refusal
from inspector.logs.format import Form, Format, Series
from inspector.logs.json_record import BODY_KEYS, Record
from inspector.logs.reading import Reading, milliseconds_between, parse_time
from inspector.logs.traces.contents import WRITES_BY_TTL, tool_call, usage_from_totals

_LISTS = ("runs", "items", "post", "patch")
_KEPT = ("start_time", "end_time", "first_token_time", "outputs", "error", "parent_run_id", "parent_run_ids")
_THREAD_KEYS = ("session_id", "thread_id", "conversation_id")
_REPLY_KEYS = (
    *("id", "model", "content", "stop_reason", "stop_sequence", "stop_details", "container", "diagnostics"),
    *("context_management", "incomplete_content", "input_transformations"),
)
_LANGCHAIN_ROLES = {"system": "system", "human": "user", "ai": "assistant", "tool": "tool"}
_LANGCHAIN_KIND = Regex("|".join(_LANGCHAIN_ROLES))  # it opens `human` as well as `AIMessageChunk`
_NO_CALL = (
    "these are LangSmith's runs, but none is a call to Claude. Export the runs of type `llm`, which are usually the "
    f"children of a trace. {foreign.HOW_TO_RECORD}"
)


class _Run(Struct):
    """What is known of a run so far. Its start and its end may be records of their own, in either order."""

    fields: Object = {}
    metadata: Object = {}
    is_llm: bool = False
    is_streamed: bool = False
    request: Request | None = None  # if it is a call to Claude
    is_exact: bool = False

    @property
    def parents(self) -> list[Json]:
        return [self.fields.get("parent_run_id"), *as_list(self.fields.get("parent_run_ids"))]


def _is_run(record: Record) -> bool:
    return "run_type" in record and record.has_any("inputs", "outputs", "dotted_order", "trace_id")


def _recognises(record: Record) -> bool:
    first_items = (item for key in _LISTS for item in record.items(key)[:1])
    return _is_run(record) or any(_is_run(Record.parse(item)) for item in first_items)


def _read(series: Series, reading: Reading) -> Iterator[Exchange]:
    runs: dict[str, _Run] = {}
    for _ in series.parse(lambda raw: _take(Record.parse(raw), runs, reading)):
        pass
    calls = {name: run for name, run in runs.items() if run.request}
    enclosing = {as_text(parent) for run in calls.values() for parent in run.parents}  # they traced the same call
    reading.skipped += sum(run.is_llm and not run.request for run in runs.values())
    if not calls and not reading.problems:
        raise InputError(_NO_CALL)
    carried = _carried_replies([run.request for run in calls.values() if run.request and run.is_exact])
    for name, run in calls.items():
        if run.request and (run.is_exact or name not in enclosing):
            with reading.part(f"run {name}"):
                yield _exchange(run, run.request, carried, reading)


def _take(record: Record, runs: dict[str, _Run], reading: Reading) -> None:
    """Notes a run and its children, or all the runs in a list."""
    name = record.text("id") or record.text("run_id")
    if name or _is_run(record):
        _update(runs.setdefault(name or str(len(runs) + 1), _Run()), record, reading)
    elif not record.has_any(*_LISTS):
        raise InputError("expected a run of LangSmith's, with `id` and `run_type`")
    for key in (*_LISTS, "child_runs"):
        for item in record.items(key):
            _take(Record.parse(item), runs, reading)


def _update(run: _Run, record: Record, reading: Reading) -> None:
    kind = record.text("run_type").lower()
    if kind not in ("llm", ""):
        return
    extra = _object(record, "extra")
    run.is_llm |= kind == "llm"
    run.is_streamed |= any(event.get("name") == "new_token" for event in objects(record.get("events")))
    run.metadata |= as_object(extra.get("metadata")) | _object(record, "metadata")
    if record.text("name") == "ChatAnthropic":  # an export may leave the metadata out
        run.metadata.setdefault("ls_provider", "anthropic")
    run.fields |= {key: value for key in _KEPT if (value := _object(record, key) or record.get(key))}
    inputs = _object(record, "inputs")
    if kind and (inputs or not run.request):
        _set_request(run, inputs, as_object(extra.get("invocation_params")), reading)


def _object(record: Record, key: str) -> Object:
    """The object in a member. A table of runs has it as a string of JSON."""
    return as_object(unquoted(record.get(key)))


# The request


def _set_request(run: _Run, inputs: Object, settings: Object, reading: Reading) -> None:
    model = as_text(inputs.get("model") or run.metadata.get("ls_model_name") or settings.get("model"))
    is_anthropic = run.metadata.get("ls_provider") == "anthropic"
    if not is_anthropic and "claude" not in model.lower():
        return
    messages = as_list(inputs.get("messages"))
    if messages and all("role" in as_object(message) for message in messages):
        if not is_anthropic and "ls_provider" in run.metadata:
            return  # Claude, through another maker's API
        arguments = inputs
        is_whole = "model" in inputs and "max_tokens" in inputs and not isinstance(inputs.get("output_format"), str)
        run.is_exact = is_anthropic and is_whole
    else:
        given = settings | as_object(settings.get("model_kwargs"))
        arguments = {key: value for key, value in given.items() if key in BODY_KEYS and value is not None}
        messages = _from_langchain(as_list(dig(messages, 0)) or messages)
    arguments = arguments | {"model": model} | _with_system_apart(messages, arguments)
    request = request_from_arguments(without(arguments, "betas"), pool=reading.pool)
    betas = request.envelope.betas or beta_list(arguments.get("betas"))
    run.request = replace(request, envelope=replace(request.envelope, betas=betas, left_out=()))


def _with_system_apart(messages: list[Json], arguments: Object) -> Object:
    """The fields `system` and `messages`. A run has the former as the first of the latter."""
    first = as_object(dig(messages, 0))
    if first.get("role") != "system" or first.keys() - {"role", "content"} or "system" in arguments:
        return {"messages": messages}
    if first.get("content") is None:
        return {"messages": messages[1:]}
    return {"system": first["content"], "messages": messages[1:]}


def _from_langchain(saved: list[Json]) -> list[Json]:
    """LangChain's messages as it sends them. It joins neighbours of one role, and counts a tool's as the user's."""
    messages: list[Json] = []
    for message in objects(saved):
        role = _langchain_role(message)
        fields = as_object(message.get("kwargs")) or message
        blocks = _langchain_content(fields)
        if role == "tool":
            role, blocks = "user", [_tool_result(fields)]
        if role != "assistant" and dig(messages, -1, "role") == role:
            messages[-1]["content"] += blocks
        else:
            messages.append({"role": role, "content": blocks})
    return messages


def _langchain_role(message: Object) -> str:
    class_name = as_list(message.get("id"))[-1:]
    kind = _LANGCHAIN_KIND.match(as_text(class_name[0] if class_name else message.get("type")).lower())
    return _LANGCHAIN_ROLES[kind[0]] if kind else "user"


def _tool_result(message: Object) -> Object:
    result = {"type": "tool_result", "tool_use_id": message.get("tool_call_id"), "content": message.get("content")}
    if message.get("status") == "error":
        result["is_error"] = True
    return result


def _langchain_content(message: Object) -> list[Object]:
    """Its blocks. Tool calls are taken from `tool_calls`, since a streamed block has only pieces of their input."""
    blocks = [without(block, "index") for block in _blocks(message.get("content"))]
    listed = objects(message.get("tool_calls"))
    calls = [tool_call(call.get("id"), call.get("name"), call.get("args")) for call in listed]
    if not calls:
        return blocks
    return [block for block in blocks if block.get("type") not in ("tool_use", "tool_call")] + calls


def _blocks(content: Json) -> list[Object]:
    """The content as blocks, without the nulls that stand for fields which the API did not send."""
    parts = [content] if isinstance(content, str) else as_list(content)
    blocks = [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts if part]
    return [without_nulls(block) for block in objects(blocks)]


# The answer


def _exchange(run: _Run, request: Request, carried: dict[str, list[Object]], reading: Reading) -> Exchange:
    if run.is_streamed:  # `messages.stream` has no argument that says so
        request = request.set(("stream",), True)
    start = reading.time(run.fields.get("start_time"))
    version = envelope_for("", betas=None, version=request.envelope.api_version, time=start).api_version
    threads = (as_text(run.metadata.get(key)) for key in _THREAD_KEYS)
    exchange = Exchange(
        request=replace(request, envelope=replace(request.envelope, time=start, api_version=version)),
        duration_ms=milliseconds_between(start, parse_time(run.fields.get("end_time"))),
        first_byte_ms=milliseconds_between(start, parse_time(run.fields.get("first_token_time"))),
        session_id=next(filter(None, threads), ""),
        approximate=not run.is_exact,
        traced=True,
    )
    response = _response(run, carried)
    if error := as_text(run.fields.get("error")).strip():
        return _failed(replace(exchange, response=response), error)
    if response is None:
        reading.notice(http.NO_REPLY)
        return exchange
    return replace(exchange, status=200, response=response)


def _response(run: _Run, carried: dict[str, list[Object]]) -> Json:
    outputs = as_object(run.fields.get("outputs"))
    if generated := as_object(dig(outputs, "generations", 0, 0, "message")):
        message = as_object(generated.get("kwargs")) or generated
        reply = as_object(message.get("response_metadata")) | {"content": _langchain_content(message)}
    elif dig(outputs, "output", 0, "type") == "message_start":  # events that the wrapper could not add up
        return http.answer_of(outputs["output"])[0]
    else:
        message = as_object(outputs.get("output")) or outputs
        reply = message | {"content": _wrapper_content(message, carried)}
    usage = reply.get("usage") or _usage(as_object(message.get("usage_metadata") or run.metadata.get("usage_metadata")))
    if not usage and not reply["content"]:
        return None
    fields = {key: reply.get(key) for key in _REPLY_KEYS}
    return without_nulls({"type": "message", "role": "assistant", **fields, "usage": usage})


def _wrapper_content(outputs: Object, carried: dict[str, list[Object]]) -> list[Object]:
    """The reply's blocks. Of one that calls tools, the wrapper keeps only the calls and the joined text.

    Its thinking is in the next request, so the reply is taken from there if it agrees with what was kept.
    """
    kept = _blocks(outputs.get("content"))
    calls = objects(outputs.get("tool_calls"))
    for call in calls:
        kept.append(tool_call(call.get("id"), dig(call, "function", "name"), dig(call, "function", "arguments")))
    whole = carried.get(as_text(dig(calls, 0, "id")))
    if whole and _text_and_calls(whole) == _text_and_calls(kept):
        return whole
    return kept


def _text_and_calls(blocks: list[Object]) -> tuple[str, list[Object]]:
    text = "".join(as_text(block.get("text")) for block in blocks)
    calls = [block for block in blocks if block.get("type") == "tool_use"]
    return text, [tool_call(call.get("id"), call.get("name"), call.get("input")) for call in calls]


def _carried_replies(requests: list[Request]) -> dict[str, list[Object]]:
    """The last assistant turn of each request, by the id of its first tool call."""
    replies: dict[str, list[Object]] = {}
    for request in requests:
        index = request.reply_near(len(request.messages), -1)
        if index is None:
            continue
        blocks = [without(block, "cache_control") for block in _blocks(request.get("messages", index, "content"))]
        _, calls = _text_and_calls(blocks)
        if calls:
            replies.setdefault(as_text(calls[0]["id"]), blocks)
    return replies


def _usage(counts: Object) -> Object | None:
    """LangSmith's counts as the API's. Its `input_tokens` include the cached ones, except in old versions."""
    if not counts:
        return None
    details = as_object(counts.get("input_token_details"))
    by_ttl = {key: as_count(details.get(key)) for key in WRITES_BY_TTL}
    usage = usage_from_totals(
        prompt=as_count(counts.get("input_tokens")),
        read=as_count(details.get("cache_read")),
        written=sum(by_ttl.values()) or as_count(details.get("cache_creation")),
        output=as_count(counts.get("output_tokens")),
    )
    if any(by_ttl.values()):
        usage["cache_creation"] = by_ttl
    return usage


def _failed(exchange: Exchange, error: str) -> Exchange:
    """The exchange with the API's refusal, if the run's error quotes one, and else with the error's first line."""
    if refusal := quoted_refusal(error):
        return refusal.applied_to(exchange)
    return replace(exchange, failure=f"The run ended in an error: {error.splitlines()[0]}")


FORMAT = Format(listed_as="LangSmith's runs", series=Form(_recognises, _read))
