"""Lets a left-to-right pass over messages resume from the prefix that it shares with an earlier pass."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from threading import Lock
from typing import Generic, TypeAlias, TypeVar

from msgspec import Struct

from inspector.api.message import History, Message
from inspector.api.request import Request
from inspector.base.sharing import SharedList

T = TypeVar("T")

_Clue: TypeAlias = tuple[Hashable, Message]

_ENDING = 4  # messages by which a pass is found again: the last one or two change as a breakpoint moves on
_PASSES_TRIED = 3  # the nearest may be another conversation's that ends with the same stock phrase
_QUICKLY_REDONE = 32  # messages
_SPARE_RESULTS = 2_000  # beyond those for each distinct message: room for drafts, which are not in the pool


class _Pass(Struct, Generic[T], frozen=True, eq=False):
    context: Hashable
    messages: History
    results: SharedList[T]
    clues: list[_Clue]


class PrefixMemo(Generic[T]):
    """One result for each message of a history, which may depend on the context and on all messages before it.

    It holds any number of conversations, in memory that is bounded by the pool's number of distinct messages.
    Threads may share it.
    """

    def __init__(self) -> None:
        self._by_clue: dict[_Clue, _Pass[T]] = {}
        self._by_age: OrderedDict[_Pass[T], None] = OrderedDict()
        self._size = 0
        self._last_outgrown: _Pass[T] | None = None  # explaining a miss asks for it once more
        self._lock = Lock()

    def resumed(
        self, context: Hashable, request: Request, finish: Callable[[SharedList[T]], SharedList[T]]
    ) -> SharedList[T]:
        """The results for all the messages, which `finish` makes from those for their longest known prefix.

        `finish` may put results of its own before that of the first message. It is given those again too.
        """
        messages = request.messages
        outgrown = self._last_outgrown
        if outgrown and outgrown.messages is messages and outgrown.context == context:
            return outgrown.results
        known, earlier = self._nearest(context, messages)
        if earlier and earlier.messages is messages:
            return earlier.results
        if earlier:
            results = finish(earlier.results.prefix(len(earlier.results) - len(earlier.messages) + known))
        else:
            results = finish(SharedList())
        if not messages:
            return results
        clues = [(context, message) for message in (messages[0], *messages[-_ENDING:])]
        with self._lock:
            if earlier and _is_outgrown(earlier.messages, messages, known):
                self._forget(earlier)
                self._last_outgrown = earlier
            self._remember(_Pass(context=context, messages=messages, results=results, clues=clues))
            limit = max(request.pool.message_count, 2 * len(messages)) + _SPARE_RESULTS
            while self._size > limit:
                self._forget(next(iter(self._by_age)))
        return results

    def _nearest(self, context: Hashable, messages: History) -> tuple[int, _Pass[T] | None]:
        """The best of the passes that ended nearest to the end of these messages, and the last that began alike."""
        longest = 0
        shared: dict[_Pass[T], int] = {}
        remaining = len(messages)
        for message in reversed(messages):
            earlier = self._by_clue.get((context, message))
            if earlier and earlier not in shared:
                shared[earlier] = earlier.messages.shared_with(messages)
                longest = max(shared.values())
            # A pass that ended still further back could share little more.
            if len(shared) == _PASSES_TRIED or (longest and remaining - longest <= _ENDING):
                break
            remaining -= 1
        if len(messages) - longest > _ENDING and (earlier := self._by_clue.get((context, messages[0]))):
            shared[earlier] = earlier.messages.shared_with(messages)
        if not any(shared.values()):
            return 0, None
        best = max(shared, key=shared.__getitem__)
        return shared[best], best

    def _remember(self, new: _Pass[T]) -> None:
        self._by_age[new] = None
        self._size += len(new.results)
        for clue in new.clues:
            self._by_clue[clue] = new

    def _forget(self, old: _Pass[T]) -> None:
        if old not in self._by_age:  # another thread came first
            return
        del self._by_age[old]
        self._size -= len(old.results)
        for clue in old.clues:
            if self._by_clue.get(clue) is old:
                del self._by_clue[clue]


def _is_outgrown(old: History, new: History, shared: int) -> bool:
    """Whether a new pass replaces an old one. A longer one is kept, unless little of it would be done again."""
    if 2 * shared >= len(old):
        return len(old) <= len(new) or len(old) - shared <= _QUICKLY_REDONE
    # A sliding window shares little but the first message. It goes on from the old pass's last reply.
    return len(old) <= len(new) and old[-2] in new[-_ENDING:]
