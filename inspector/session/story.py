"""What the agent did: for each request what is new in it, the reply, and each call with its result and its time."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import dropwhile, islice, takewhile

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.message import SERVER_CALLS, Block, Message, as_blocks, is_error_result, is_tool_call
from inspector.api.request import Request
from inspector.base.jsontext import dumps
from inspector.base.values import Json, Object, as_object, as_text, dig, objects
from inspector.lineage.links import Basis
from inspector.prompt.authorship import own_words
from inspector.rules.replies import is_same_call
from inspector.session.labels import Label
from inspector.session.purposes import last_turn
from inspector.session.report import Report

USUAL_ENDS = (None, "end_turn", "tool_use")  # stop reasons that are not worth a word

_CLOCK_SLACK_MS = 1_000  # some logs round their times to the second, so a gap may seem negative by this much
# On these grounds, the last reply in a request is not the one that its predecessor got.
_NO_NEXT_TURN = (Basis.MADE_FROM, Basis.READS_ALONG, Basis.SUMMARY, Basis.COMPACTED, Basis.OTHER_QUESTION)


class ToolResult(Struct, frozen=True):
    block: Object
    request: int  # that brought it, or whose reply holds it
    duration_ms: float | None = None  # from the end of the reply that called until that request

    @property
    def text(self) -> str:
        """Its content as text. An image or a document is named in brackets, and a server's data is JSON."""
        content = self.block.get("content")
        if isinstance(content, dict):
            return dumps(content)
        return "\n".join(map(_readable, as_blocks(content)))

    @property
    def is_error(self) -> bool:
        return is_error_result(self.block)


class ToolCall(Struct, frozen=True):
    block: Object
    index: int  # of its block in the reply
    request: int = 0  # whose reply made it; 0 in a bare reply
    answer: ToolResult | None = None  # None if the log holds no result, or none yet
    traced_ms: float | None = None  # how long it ran, where a trace has a span for it

    @property
    def id(self) -> str:
        return as_text(self.block.get("id"))

    @property
    def name(self) -> str:
        return as_text(self.block.get("name"))

    @property
    def input(self) -> Json:
        return self.block.get("input")

    @property
    def on_server(self) -> bool:
        """Whether the API ran it. Its time is then part of the model's."""
        return self.block.get("type") != "tool_use"

    @property
    def result(self) -> str | None:
        return self.answer.text if self.answer else None

    @property
    def is_error(self) -> bool:
        return self.answer is not None and self.answer.is_error

    @property
    def duration_ms(self) -> float | None:
        """Its traced time, or else the gap until its result was sent, which calls that were answered together share."""
        if self.traced_ms is not None:
            return self.traced_ms
        return self.answer.duration_ms if self.answer else None


class Reply(Struct, frozen=True):
    content: list[Json]
    stop_reason: str | None = None
    recorded: bool = True  # otherwise it was read from the history of a later request

    @classmethod
    def of(cls, response: Json) -> "Reply | None":
        """The reply in a response's body, if it holds one."""
        content = as_blocks(dig(response, "content"))
        stop_reason = as_text(dig(response, "stop_reason")) or None
        if content or stop_reason:
            return cls(content, stop_reason)
        return None

    @property
    def text(self) -> str:
        """What it said. Adjacent blocks are one text that citations have cut up; others are paragraphs."""
        runs = [""]
        for block in objects(self.content):
            if block.get("type") == "text":
                runs[-1] += as_text(block.get("text"))
            else:
                runs.append("")
        return "\n\n".join(filter(None, runs))

    @property
    def calls(self) -> list[ToolCall]:
        """Its calls, without their results."""
        blocks = enumerate(self.content)
        return [ToolCall(block, index) for index, block in blocks if is_tool_call(block)]


class Scene(Struct, frozen=True, eq=False, dict=True):
    """One request of a story. `Scene(report)` is a request that has no reply yet."""

    report: Report
    reply: Reply | None = None
    calls: tuple[ToolCall, ...] = ()  # those that could run

    @classmethod
    def alone(cls, report: Report) -> "Scene":
        """A request with its recorded reply, and nothing that later ones tell."""
        reply = Reply.of(report.exchange.response)
        calls = [_placed(call, report) for call in _calls_made(reply, report)]
        return cls(report, reply, tuple(calls))

    @property
    def number(self) -> int:
        return self.report.number

    @property
    def label(self) -> Label:
        return self.report.label

    @property
    def discarded_calls(self) -> list[ToolCall]:
        """The calls that never ran, since the debugger kept their reply from the agent."""
        if self.reply and self.report.exchange.discarded:
            return [call for call in self.reply.calls if not call.on_server]
        return []

    @cached_property
    def new(self) -> list[Block]:
        """What the request adds after the model's last turn: a prompt, results and system messages."""
        return [block for message in news_of(self.report) for block in message.blocks]

    @property
    def prompt(self) -> str:
        """The user's own words in what is new, without what a harness put around them."""
        messages = [message for message in news_of(self.report) if message.role == "user"]
        return own_words([block.text() for message in messages for block in message.blocks if block.type == "text"])

    @property
    def text(self) -> str:
        return self.reply.text if self.reply else ""

    @property
    def stop_reason(self) -> str | None:
        return self.reply.stop_reason if self.reply else None

    @property
    def duration_ms(self) -> float | None:
        """How long the model took."""
        return self.report.exchange.duration_ms


class Story:
    """The scenes of a session. It reads the reports only when asked, and each of them once."""

    def __init__(self, reports: Sequence[Report] = ()) -> None:
        """Tells the story of `reports`, a sequence that may grow. They may be one run's share of a longer log."""
        self._reports = reports
        self._read: dict[int, Report] = {}  # by number
        self._replies: dict[int, Reply] = {}
        self._callers: dict[str, list[Report]] = {}  # by the id of the call: a mock gives many calls one id
        self._results: dict[tuple[int, str], ToolResult] = {}  # by the caller's number and that id

    def following(self, reports: Sequence[Report]) -> "Story":
        """The story of `reports`: this one, if they go on from those that it has read."""
        count = len(self._read)
        last_read = next(reversed(self._read.values()), None)
        if count > len(reports) or (count and reports[count - 1] is not last_read):
            return Story(reports)
        self._reports = reports
        return self

    def __len__(self) -> int:
        return len(self._reports)

    def __iter__(self) -> Iterator[Scene]:
        return map(self.scene, [report.number for report in self._reports])

    @property
    def calls(self) -> list[ToolCall]:
        return [call for scene in self for call in scene.calls]

    def scene(self, number: int) -> Scene:
        """The scene of a request, as far as the log tells it by now."""
        for report in self._reports[len(self._read) :]:
            self._add(report)
        reply = self._replies.get(number)
        report = self._read[number]
        made = _calls_made(reply, report)
        calls = [_placed(call, report, self._results.get((number, call.id))) for call in made]
        return Scene(report, reply, tuple(calls))

    def _add(self, report: Report) -> None:
        self._read[report.number] = report
        if report.request.envelope.counting:
            return
        earlier = self._read.get(report.against or 0)
        if earlier:
            self._learn_from_history(earlier, report)
        for block in _results_in(news_of(report)):
            if caller := self._caller_of(block, report):
                self._note_result(caller, ToolResult(block, report.number, gap_ms(caller, report)))
            elif earlier:
                self._note_under_new_id(block, earlier, report)
        if reply := Reply.of(report.exchange.response):
            self._note_reply(report, reply)

    def _learn_from_history(self, earlier: Report, report: Report) -> None:
        """Takes from a request's history what the log lacks: the earlier one's reply, or results of some turns ago."""
        since = _messages_since(earlier, report)
        turn = list(takewhile(_is_assistants, since))
        if turn and earlier.number not in self._replies:
            content = [block.value for message in turn for block in message.blocks]
            self._note_reply(earlier, Reply(content, recorded=False))
        following = since[len(turn) :]
        answers = list(takewhile(lambda message: not _is_assistants(message), following))
        if len(answers) < len(following):
            for block in _results_in(answers):
                self._note_result(earlier, ToolResult(block, report.number))

    def _note_under_new_id(self, result: Object, earlier: Report, report: Report) -> None:
        """Matches a result by its call's name and input, since some clients give calls ids of their own."""
        reply = self._replies.get(earlier.number)
        carried = [call for call in last_turn(report.request).answered if call.get("id") == result.get("tool_use_id")]
        if reply is None or not carried:
            return
        unanswered = (call for call in reply.calls if (earlier.number, call.id) not in self._results)
        alike = [call for call in unanswered if is_same_call(carried[0], call.block)]
        if alike:
            closest = max(alike, key=lambda call: len(as_object(call.input)))
            self._results[earlier.number, closest.id] = ToolResult(result, report.number, gap_ms(earlier, report))

    def _note_reply(self, report: Report, reply: Reply) -> None:
        self._replies[report.number] = reply
        for call in _calls_made(reply, report):
            self._callers.setdefault(call.id, []).append(report)
        for block in objects(reply.content):
            if "tool_use_id" in block and (caller := self._caller_of(block, report)):
                self._note_result(caller, ToolResult(block, report.number))

    def _caller_of(self, result: Object, report: Report) -> Report | None:
        """The request whose reply made the call that a result answers."""
        callers = self._callers.get(as_text(result.get("tool_use_id")), [])
        if len(callers) == 1:
            return callers[0]
        nearest = (caller for caller in reversed(callers) if caller.number in (report.number, report.against))
        related = (caller for caller in reversed(callers) if caller.conversation == report.conversation)
        return next(nearest, None) or next(related, None)

    def _note_result(self, caller: Report, result: ToolResult) -> None:
        """Keeps a call's first result, unless the call was still running or the model never saw that one."""
        key = (caller.number, as_text(result.block.get("tool_use_id")))
        known = self._results.get(key)
        if known is None or known.block.get("status") == "running":
            self._results[key] = result
        elif self._read[known.request].status.is_failure:
            self._results[key] = replace(result, duration_ms=known.duration_ms)


def _calls_made(reply: Reply | None, report: Report) -> list[ToolCall]:
    """The calls of a reply that could run. Of a discarded one, those are only the server's."""
    calls = reply.calls if reply else []
    return [call for call in calls if call.on_server or not report.exchange.discarded]


def _placed(call: ToolCall, report: Report, answer: ToolResult | None = None) -> ToolCall:
    return replace(call, request=report.number, answer=answer, traced_ms=report.exchange.tool_ms.get(call.id))


def time_together(calls: Sequence[ToolCall]) -> float | None:
    """The milliseconds that calls of one reply took. Traced times add up, but not past the wait for their results."""
    times = [call.duration_ms for call in calls if call.duration_ms is not None]
    if not times:
        return None
    traced = sum(call.traced_ms or 0 for call in calls)
    waits = [call.answer.duration_ms for call in calls if call.answer and call.answer.duration_ms is not None]
    return max(*times, min(traced, max(waits, default=traced)))


def news_of(report: Report) -> list[Message]:
    """A request's new messages. Where the client lost the model's last turn, they begin where that belongs."""
    if not report.lost_replies:
        return new_messages(report.request)
    latest, _ = report.lost_replies.losses[-1]
    return new_messages(report.request, latest.index)


def new_messages(request: Request, start: int = 0) -> list[Message]:
    """The messages after the model's last turn, of those from `start` on, which always include the last.

    A prefill is passed over; a paused turn, sent back, adds nothing.
    """
    messages = request.messages
    if messages and _is_assistants(messages[-1]) and messages[-1].types & SERVER_CALLS:
        return []
    latest = islice(reversed(messages), max(1, len(messages) - start))
    before_prefill = dropwhile(_is_assistants, latest)
    return list(takewhile(lambda message: not _is_assistants(message), before_prefill))[::-1]


def gap_ms(earlier: Report, later: Report) -> float | None:
    """The time from the end of one request's reply until another was sent, if the log tells.

    The time that the debugger held either of them is left out, since the agent only waited.
    """
    started = earlier.exchange.started
    took = earlier.exchange.duration_ms
    resumed = later.exchange.started
    if started is None or took is None or resumed is None:
        return None
    held = earlier.exchange.reply_held_ms + later.exchange.held_ms
    gap = (resumed - started) * 1_000 - took - held
    if gap < -_CLOCK_SLACK_MS:
        return None
    return max(0, round(gap))


def _messages_since(earlier: Report, report: Report) -> list[Message]:
    """A request's messages from the reply to the earlier one on, or none if it does not carry that reply."""
    if report.basis in _NO_NEXT_TURN:
        return []
    ours = report.request.messages
    theirs = earlier.request.messages
    count = len(theirs)
    if 0 < count <= len(ours) and ours[count - 1].loose_key == theirs[-1].loose_key:
        return list(dropwhile(lambda message: message.role == "system", ours[count:]))
    # The history was rewritten, so only its last turn can be placed.
    our_turn = report.request.reply_near(len(ours), -1)
    their_turn = earlier.request.reply_near(count, -1)
    if our_turn is None or (their_turn is not None and theirs[their_turn].loose_key == ours[our_turn].loose_key):
        return []
    return list(ours[our_turn:])


def _is_assistants(message: Message) -> bool:
    return message.role == "assistant"


def _results_in(messages: Iterable[Message]) -> list[Object]:
    return [block.fields for message in messages for block in message.blocks if block.type == "tool_result"]


def _readable(block: Json) -> str:
    kind = as_text(dig(block, "type"))
    if kind == "text":
        return as_text(block.get("text"))
    if kind == "search_result":
        return "\n".join(map(_readable, as_blocks(block.get("content"))))
    if dig(block, "source", "type") == "text":
        return as_text(dig(block, "source", "data"))
    name = as_text(dig(block, "url") or dig(block, "title") or dig(block, "tool_name"))
    return f"[{kind}: {name}]" if name else f"[{kind}]"
