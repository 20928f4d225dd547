"""The calls to Claude in an export of traces: each once, with its session and the times of its tools.

Spans come in any order, and a parent after its children, so each is cut down as it is read and all are joined last.
"""

from collections.abc import Hashable, Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.exchange import Exchange
from inspector.api.wording import plural
from inspector.base.errors import InputError
from inspector.base.regex import Regex
from inspector.base.splice import Raw
from inspector.base.values import Json, as_object, as_text, dig, objects
from inspector.logs import foreign
from inspector.logs.format import Form, Format, OpenFile, Series
from inspector.logs.reading import Reading, milliseconds_between
from inspector.logs.streams import read_lines, read_whole
from inspector.logs.traces import conventions, encodings
from inspector.logs.traces.encodings import TraceSpan
from inspector.logs.traces.events import MessageEvent

_SESSION = ("gen_ai.conversation.id", "session.id", "traceloop.association.properties.session_id")
_TOOL_NAME = ("gen_ai.tool.name", "tool.name", "traceloop.entity.name")
_TOOL_CALL_ID = ("gen_ai.tool.call.id", "tool.id", "tool_call.id")
_KIND = ("gen_ai.operation.name", "openinference.span.kind", "traceloop.span.kind")
_OPENS_AN_EXPORT = Regex(rb'\s*\{\s*"resource(?:Spans|_spans)"\s*:')
_DEEPEST = 100  # ancestors that are looked at, so that a broken export's cycle ends
_COMPARED = 16  # the latest calls with one id or one usage, so that a stub's constant answer costs a constant


class _SpanId(NamedTuple):
    trace: str
    span: str


class _TracedCall(Struct, frozen=True, eq=False):
    """One layer's record of a call."""

    id: _SpanId
    scope: str
    name: str
    exchange: Exchange

    @property
    def start(self) -> float:
        return self.exchange.started or 0

    @property
    def end(self) -> float:
        return self.start + (self.exchange.duration_ms or 0) / 1000


class _ToolRun(Struct, frozen=True):
    start: float
    duration_ms: float
    trace: str
    name: str
    call_id: str


class _Traces:
    """What is kept of the spans that have been read."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._calls: list[_TracedCall] = []
        self._tool_runs: dict[_SpanId, _ToolRun] = {}
        self._other_calls: set[_SpanId] = set()
        self._parents: dict[_SpanId, _SpanId] = {}
        self._sessions: dict[_SpanId, str] = {}
        self._messages: dict[_SpanId, dict[Hashable, MessageEvent]] = {}  # of each span, by their place
        self._count = 0

    def add(self, raw: Raw, scope: str, place: Hashable) -> None:
        """Takes a span or a log record. Its `place` is the same when its batch is delivered again."""
        span = encodings.parse(raw, scope)
        self._count += 1
        span_id = _SpanId(span.trace_id, span.id or f"span {self._count}")
        for index, event in enumerate(span.messages):
            self._messages.setdefault(span_id, {})[place if span.start is None else None, index] = event
        if span.parent_id:
            self._parents[span_id] = _SpanId(span.trace_id, span.parent_id)
        if session := span.attributes.text(*_SESSION):
            self._sessions[span_id] = session
        if run := _tool_run(span):
            self._tool_runs[span_id] = run
        elif not conventions.is_model_call(span):
            return
        elif conventions.is_to_claude(span):
            exchange = conventions.exchange_of(span, self._reading.pool)
            self._calls.append(_TracedCall(span_id, span.scope, span.name, exchange))
        else:
            self._other_calls.add(span_id)

    def exchanges(self) -> Iterator[Exchange]:
        reading = self._reading
        others = self._other_calls
        reading.skipped += sum(self._parents.get(span_id) not in others for span_id in others)
        if not self._calls and not reading.skipped and not reading.problems:
            raise InputError(foreign.NO_CALL_TRACED)
        groups = self._grouped()
        if repeats := len(self._calls) - len(groups):
            reading.notice(f"merged {plural(repeats, 'span')} with another of the same call")
        calls = [replace(group[0], exchange=_merged(list(map(self._with_messages, group)))) for group in groups]
        calls = list(_with_threads(calls))
        if empty := sum(call.exchange.lacks_content for call in calls):
            reading.notice(f"{plural(empty, 'call')} traced without content, so misses cannot be told there")
        tool_times = _tool_times(calls, self._tool_runs.values())
        stand_for_session: dict[str, bool] = {}
        for call, group in zip(calls, groups, strict=True):
            trace = call.id.trace
            named = (self._sessions.get(span_id) for member in group for span_id in self._line_of(member.id))
            is_session = stand_for_session.setdefault(trace, self._begins_conversation(call))
            session_id = next(filter(None, named), trace if is_session else "")
            yield replace(call.exchange, session_id=session_id, tool_ms=tool_times.get(call, {}))

    def _with_messages(self, call: _TracedCall) -> Exchange:
        if call.exchange.lacks_content and call.id in self._messages:
            return conventions.with_messages(call.exchange, self._messages[call.id].values())
        return call.exchange

    def _begins_conversation(self, first: _TracedCall) -> bool:
        """Whether a trace with this first call holds a conversation of its own, and not one call or a later turn."""
        request = first.exchange.request
        has_history = request.continues_thread or any(message.role == "assistant" for message in request.messages)
        return first.id in self._parents and not has_history

    def _line_of(self, span_id: _SpanId) -> list[_SpanId]:
        """The span and its ancestors, the nearest first."""
        line = [span_id]
        while line[-1] in self._parents and len(line) < _DEEPEST:
            line.append(self._parents[line[-1]])
        return line

    def _grouped(self) -> list[list[_TracedCall]]:
        """The records of each call, the outermost first, and the calls by their start."""

        def outermost_first(call: _TracedCall) -> tuple[bool, float, int]:
            return call.exchange.started is None, call.start, len(self._line_of(call.id))

        groups: list[list[_TracedCall]] = []
        by_span: dict[_SpanId, list[_TracedCall]] = {}
        by_clue: dict[Hashable, list[list[_TracedCall]]] = {}
        for call in sorted(self._calls, key=outermost_first):
            clues = _clues_to(call)
            around = (by_span[span_id] for span_id in self._line_of(call.id) if span_id in by_span)
            alike = (group for clue in clues for group in reversed(by_clue.get(clue, [])[-_COMPARED:]))
            beside = (group for group in alike if not call.scope or call.scope != group[0].scope)
            group = next((group for group in chain(around, beside) if _is_same_call(call, group)), [])
            if not group:
                groups.append(group)
            group.append(call)
            by_span[call.id] = group
            for clue in clues:
                by_clue.setdefault(clue, []).append(group)
        return groups


# A call that several layers traced


def _clues_to(call: _TracedCall) -> list[Hashable]:
    """What another layer's record of it would share. One layer's span for a stream may stand beside the other's."""
    exchange = call.exchange
    clues: list[Hashable] = [exchange.message_id] if exchange.message_id else []
    if exchange.usage:
        clues.append((exchange.usage.total, exchange.usage.read))
    else:
        clues.append((call.id.trace, exchange.failed))
    return clues


def _is_same_call(call: _TracedCall, group: list[_TracedCall]) -> bool:
    ours = call.exchange
    if any(other.id == call.id and _may_share_reply(ours, other.exchange) for other in group[:_COMPARED]):
        return True  # a batch that was delivered again, or the event with a span's content
    for other in group:
        theirs = other.exchange
        is_same_layer = (other.scope, other.name) == (call.scope, call.name)
        if is_same_layer or ours.failed != theirs.failed or not _may_share_reply(ours, theirs):
            return False
    return call.start <= group[0].end


def _may_share_reply(one: Exchange, other: Exchange) -> bool:
    return not (one.message_id and other.message_id) or one.message_id == other.message_id


def _merged(records: list[Exchange]) -> Exchange:
    """One exchange with the best that any layer knows. Among equals that is the innermost, as nearest to the wire."""
    if len(records) == 1:
        return records[0]
    inner_first = records[::-1]
    best = max(inner_first, key=lambda record: (not record.approximate, len(record.request.messages)))
    ranked = [best, *inner_first]

    def known(values: Iterable[Json]) -> Json:
        return next((value for value in values if value is not None and value != ""), None)

    envelopes = [record.request.envelope for record in inner_first]
    envelope = replace(
        best.request.envelope,
        betas=known(envelope.betas for envelope in envelopes),
        platform=known(envelope.platform for envelope in envelopes),
        regional=any(envelope.regional for envelope in envelopes),
        time=known(envelope.time for envelope in envelopes),
    )
    response = _merged_response(ranked)
    return replace(
        best,
        request=replace(best.request, envelope=envelope),
        status=known(record.status for record in inner_first),
        response=response,
        duration_ms=known(record.duration_ms for record in inner_first),
        first_byte_ms=known(record.first_byte_ms for record in inner_first),
        request_id=known(record.request_id for record in inner_first) or "",
        failure="" if dig(response, "error", "message") else known(record.failure for record in ranked) or "",
    )


def _merged_response(ranked: list[Exchange]) -> Json:
    responses = [as_object(record.response) for record in sorted(ranked, key=lambda record: not record.error_message)]
    merged: dict[str, Json] = {}
    for response in responses:
        merged = response | merged
    if "usage" in merged:
        inner_first = (as_object(dig(record.response, "usage")) for record in ranked[1:])
        merged["usage"] = max(inner_first, key=len)
    return merged or None


# Tools


def _with_threads(calls: list[_TracedCall]) -> Iterator[_TracedCall]:
    """The calls, with the `thread` that the conventions drop.

    The SDK's tool runner sends only its results, and an accepted request that opens with one continues a thread.
    """
    replies: dict[str, str] = {}  # the id of the reply that made each tool call
    for call in calls:
        exchange = call.exchange
        request = exchange.request
        previous = replies.get(as_text(request.get("messages", 0, "content", 0, "tool_use_id")))
        replies |= {call_id: exchange.message_id for call_id, _ in _tools_called(call)}
        if previous and exchange.approximate and exchange.accepted:
            request = request.set(("thread",), {"type": "continue", "previous_message_id": previous})
            call = replace(call, exchange=replace(exchange, request=request))
        yield call


def _tool_run(span: TraceSpan) -> _ToolRun | None:
    attributes = span.attributes
    duration_ms = milliseconds_between(span.start, span.end)
    if attributes.text(*_KIND).lower() not in ("execute_tool", "tool") or not span.start or duration_ms is None:
        return None
    return _ToolRun(
        start=span.start.timestamp(),
        duration_ms=round(duration_ms, 1),
        trace=span.trace_id,
        name=attributes.text(*_TOOL_NAME) or span.name,
        call_id=attributes.text(*_TOOL_CALL_ID),
    )


def _tool_times(calls: list[_TracedCall], runs: Iterable[_ToolRun]) -> dict[_TracedCall, dict[str, float]]:
    """How long the tools ran that each reply called, by their call's id.

    A run without that id belongs to the latest reply in its trace that called a tool of its name.
    """
    times: dict[_TracedCall, dict[str, float]] = {}
    asked: dict[Hashable, _TracedCall] = {}  # by the id of a tool call, and by its trace and name
    events: list[_TracedCall | _ToolRun] = [*calls, *runs]
    for event in sorted(events, key=lambda event: event.start):
        if isinstance(event, _TracedCall):
            for call_id, name in _tools_called(event):
                asked[call_id] = asked[event.id.trace, name] = event
        elif caller := asked.get(event.call_id or (event.trace, event.name)):
            timed = times.setdefault(caller, {})
            waiting = (
                call_id for call_id, name in _tools_called(caller) if name == event.name and call_id not in timed
            )
            if call_id := event.call_id or next(waiting, ""):
                timed.setdefault(call_id, event.duration_ms)
    return times


def _tools_called(call: _TracedCall) -> list[tuple[str, str]]:
    blocks = (block for block in objects(call.exchange.content) if block.get("type") == "tool_use")
    return [(as_text(block.get("id")), as_text(block.get("name"))) for block in blocks]


# The forms


def _read_series(series: Series, reading: Reading) -> Iterator[Exchange]:
    traces = _Traces(reading)

    def add_all(record: bytes) -> None:
        batch = hash(record)
        for index, (span, scope) in enumerate(encodings.split(record)):
            traces.add(span, scope, (batch, index))

    list(series.parse(add_all))
    yield from traces.exchanges()


def _read_stream(opened: OpenFile, reading: Reading) -> Iterator[Exchange] | None:
    """The calls of an export that is one document. None if it has a batch on each line, or a fault to explain."""
    lines = (line.text.rstrip() for line in read_lines(opened.stream) if not line.text.isspace())
    if next(lines).endswith(b"}") and any(lines):
        return None
    opened.stream.seek(0)
    try:
        spans = encodings.split(read_whole(opened.stream))
    except InputError:
        return None
    return _read_spans(spans, reading)


def _read_spans(spans: list[tuple[Raw, str]], reading: Reading) -> Iterator[Exchange]:
    traces = _Traces(reading)
    for index, (span, scope) in enumerate(spans):
        reading.progress = index / len(spans)
        with reading.part(f"span {index + 1}"):
            traces.add(span, scope, index)
    spans.clear()  # they hold the whole file
    yield from traces.exchanges()


FORMAT = Format(
    listed_as="OpenTelemetry traces",
    stream=Form(lambda start: bool(_OPENS_AN_EXPORT.match(start)), _read_stream),
    series=Form(encodings.holds_spans, _read_series),
)
