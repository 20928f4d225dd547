"""Says in plain words what each request is, and names the conversations."""

from collections.abc import Iterable
from typing import Protocol, Self, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.exchange import Exchange
from inspector.api.message import is_tool_call
from inspector.api.request import Request
from inspector.api.wording import excerpt
from inspector.base.sharing import forked
from inspector.base.values import Object, as_text, dig, objects
from inspector.prompt import claude_code
from inspector.prompt.authorship import own_words, summary_carried
from inspector.prompt.calls import calls_title
from inspector.session.purposes import LastTurn, Purpose, is_subagent, last_turn, side_purpose

_TASK_INPUTS = ("prompt", "task", "instructions")  # in which a call hands work to another agent
_AT_ONCE = 64  # subagents with the very same task that may be waiting to begin


class Label(Struct, frozen=True):
    kind: Purpose
    subject: str  # what the request brings
    origin: int | None = None  # the request with the user's prompt that this one serves
    calls: str = ""  # the tools that its reply called
    compacted: bool = False  # its history has just been replaced with a summary
    resends: int | None = None  # the answered request whose messages it sends again
    branches_off: int | None = None  # the request whose conversation it takes another way

    @property
    def departure(self) -> str:
        """Which request it resends or branches off, in words. It is empty for a request that does neither."""
        if self.resends:
            return f"resend of {self.resends}"
        return f"branch of {self.branches_off}" if self.branches_off else ""

    @property
    def text(self) -> str:
        text = f"{self.departure}: {self.subject}" if self.departure else self.subject
        if self.calls:
            return f"{text} → {self.calls}"
        return text


NO_LABEL = Label(kind=Purpose.PROMPT, subject="")


class Delegation(Struct, frozen=True):
    call_id: str
    number: int  # of the request whose reply made the call
    origin: int | None  # as in that request's label
    description: str


class _Delegations:
    """Matches each subagent with the tool call that handed it its task."""

    def __init__(self) -> None:
        self.subagents: dict[str, int] = {}  # the first request of each, by the id of its call
        self._by_call: dict[str, Delegation] = {}
        self._calls_by_task: dict[str, tuple[str, ...]] = {}

    def note(self, call: Object, number: int, origin: int | None) -> None:
        """Remembers a tool call, if it holds a task."""
        call_id = as_text(call.get("id"))
        texts = (as_text(dig(call, "input", name)) for name in _TASK_INPUTS)
        task = next(filter(None, texts), "").strip()
        if not (call_id and task):
            return
        description = as_text(dig(call, "input", "description"))
        self._by_call[call_id] = Delegation(call_id=call_id, number=number, origin=origin, description=description)
        same_task = (*self._calls_by_task.get(task, ()), call_id)
        self._calls_by_task[task] = same_task[-_AT_ONCE:]

    def take_up(self, number: int, task: str, named_call: str) -> Delegation | None:
        """The call that began a new conversation: the one that the log names, or else the oldest with its task."""
        waiting = (call_id for call_id in self._calls_by_task.get(task, ()) if call_id not in self.subagents)
        delegation = self._by_call.get(named_call) or self._by_call.get(next(waiting, ""))
        if delegation:
            self.subagents[delegation.call_id] = number
        return delegation


class _ConversationState(Struct, frozen=True):
    topic: str
    is_subagent: bool = False
    origin: int | None = None
    delegation: Delegation | None = None
    summaries: frozenset[str] = frozenset()  # from its compactions so far
    failed_turn: LastTurn | None = None  # of its latest request, if that failed
    first_attempt: int = 0  # at that turn


class Labeller:
    """Labels the requests of a log, in order. Its work for one request does not grow with the log."""

    def __init__(self) -> None:
        self._conversations: dict[int, _ConversationState] = {}
        self._delegations = _Delegations()

    def fork(self) -> Self:
        twin = forked(self)
        twin._delegations = forked(self._delegations)
        return twin

    def name(self, conversation: int) -> str:
        """A conversation's topic, with a word on whether it is a subagent's."""
        state = self._conversations.get(conversation)
        if state and state.is_subagent:
            return f"subagent: {state.topic}"
        return self.topic(conversation)

    def topic(self, conversation: int) -> str:
        state = self._conversations.get(conversation)
        if state:
            return state.topic
        return "token counts"

    @property
    def has_subagents(self) -> bool:
        return bool(self._delegations.subagents)

    def subagent_of(self, call_id: str) -> int | None:
        """The first request of the subagent that a tool call began."""
        return self._delegations.subagents.get(call_id)

    def delegation_of(self, conversation: int) -> Delegation | None:
        """The tool call that began a subagent's conversation."""
        state = self._conversations.get(conversation)
        if state:
            return state.delegation
        return None

    def add(self, number: int, exchange: Exchange, request: Request, conversation: int) -> Label:
        """Labels the next request. `request` is the whole one, where the exchange's own continues a thread."""
        if request.envelope.counting:
            return Label(kind=Purpose.COUNT, subject=Purpose.COUNT.value)
        turn = last_turn(request)
        side = side_purpose(exchange, request, turn)
        state = self._conversations.get(conversation)
        if state:
            label = _later_label(number, state, turn, side)
        else:
            state, label = self._begin(number, exchange, request, turn, side)
        if exchange.lacks_content and label.kind is Purpose.PROMPT:
            label = replace(label, subject="(prompt not recorded)")
        summary = turn.server_summary or summary_carried(request)
        if summary and summary not in state.summaries and not exchange.failed:
            label = replace(label, compacted=True)
            state = replace(state, summaries=state.summaries | {summary})
        self._conversations[conversation] = _advanced(state, number, label, turn, exchange)
        return self._with_reply(number, label, objects(exchange.content))

    def _begin(
        self, number: int, exchange: Exchange, request: Request, turn: LastTurn, side: Purpose | None
    ) -> tuple[_ConversationState, Label]:
        if side:
            return _ConversationState(topic=side.value), Label(kind=side, subject=side.value)
        words = _opening_words(request) or turn.words
        delegation = self._delegations.take_up(number, words, exchange.started_by)
        if delegation is None and not is_subagent(exchange, request):
            state = _ConversationState(topic=excerpt(words) or "untitled", origin=number)
            return state, _later_label(number, state, turn, side)
        task = excerpt(words)
        origin = None
        if delegation:
            task = excerpt(delegation.description) or task
            origin = delegation.origin
        state = _ConversationState(topic=task, is_subagent=True, origin=origin, delegation=delegation)
        return state, Label(kind=Purpose.TASK, subject=f"task: {task}", origin=origin)

    def _with_reply(self, number: int, label: Label, reply: list[Object]) -> Label:
        calls = [block for block in reply if is_tool_call(block)]
        for call in calls:
            self._delegations.note(call, number, label.origin)
        return replace(label, calls=calls_title(calls))


def _later_label(number: int, state: _ConversationState, turn: LastTurn, side: Purpose | None) -> Label:
    """The label of a request whose conversation is known."""
    if state.failed_turn and _repeats(turn, state.failed_turn):
        return Label(kind=Purpose.RETRY, subject=f"retry of {state.first_attempt}", origin=state.origin)
    if side is Purpose.COMPACTION:
        return Label(kind=side, subject=side.value, origin=number)
    if side:
        return Label(kind=side, subject=side.value)
    if "tool_result" in turn.types and not (turn.words and any(map(claude_code.is_interruption, turn.texts))):
        return Label(kind=Purpose.RESULTS, subject=_results_subject(turn.answered), origin=state.origin)
    if turn.texts and not turn.words:
        return Label(kind=Purpose.RESULTS, subject="continuation", origin=state.origin)
    subject = excerpt(turn.words) or ", ".join(sorted(turn.types)) or "no prompt"
    if state.delegation:
        return Label(kind=Purpose.TASK, subject=f"task: {subject}", origin=state.origin)
    return Label(kind=Purpose.PROMPT, subject=subject, origin=number)


def _repeats(turn: LastTurn, failed: LastTurn) -> bool:
    """Whether a turn retries the failed one. A client may take things out, so only words and calls must match."""
    return turn.words == failed.words and turn.answered == failed.answered


def _results_subject(calls: list[Object]) -> str:
    if not calls:
        return "tool results"
    noun = "result" if len(calls) == 1 else "results"
    return f"{noun} of {calls_title(calls)}"


def _advanced(
    state: _ConversationState, number: int, label: Label, turn: LastTurn, exchange: Exchange
) -> _ConversationState:
    if label.kind is Purpose.PROMPT:
        state = replace(state, origin=number)
    if not exchange.failed:
        return replace(state, failed_turn=None)
    if label.kind is Purpose.RETRY:
        return state
    return replace(state, failed_turn=turn, first_attempt=number)


def _opening_words(request: Request) -> str:
    blocks = request.opening.blocks if request.opening else ()
    return own_words([block.text() for block in blocks if block.type == "text"])


class _Labelled(Protocol):
    @property
    def label(self) -> Label: ...


R = TypeVar("R", bound=_Labelled)


def fold_counts(reports: Iterable[R]) -> list[list[R]]:
    """Each run of token counts as one group, and every other request as a group of its own."""
    groups: list[list[R]] = []
    for report in reports:
        if groups and report.label.kind is groups[-1][0].label.kind is Purpose.COUNT:
            groups[-1].append(report)
        else:
            groups.append([report])
    return groups
