"""Matches each subagent with the tool call that handed it its task."""

from msgspec import Struct

from inspector.base.values import Object, as_text, dig

_TASK_INPUTS = ("prompt", "task", "instructions")  # in which a call hands work to another agent
_AT_ONCE = 64  # subagents with the very same task that may be waiting to begin


class Delegation(Struct, frozen=True):
    call_id: str
    number: int  # of the request whose reply made the call
    origin: int | None  # as in that request's label
    description: str


class Delegations:
    def __init__(self) -> None:
        self.subagents: dict[str, int] = {}  # the first request of each, by the id of its call
        self._by_call: dict[str, Delegation] = {}
        self._calls_by_task: dict[str, tuple[str, ...]] = {}

    def note(self, call: Object, number: int, origin: int | None) -> None:
        """A call that holds no task is passed over."""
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
        """For the first request of a conversation: the call that the log names, or else the oldest with its task."""
        waiting = (call_id for call_id in self._calls_by_task.get(task, ()) if call_id not in self.subagents)
        delegation = self._by_call.get(named_call) or self._by_call.get(next(waiting, ""))
        if delegation:
            self.subagents[delegation.call_id] = number
        return delegation
