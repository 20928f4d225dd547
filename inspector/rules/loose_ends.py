"""The calls without a result and the results without a call. Seen together, they often have one cause."""

from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct

from inspector.api.message import Block, Message
from inspector.api.path import Path
from inspector.prompt.calls import Calls


class LooseEnd(Struct, frozen=True):
    kind: Literal["call", "result", "misplaced"]  # the last is either, in a message of the wrong role
    path: Path
    block: Block

    @property
    def id(self) -> str:
        return self.block.text("tool_use_id") or self.block.text("id")

    @property
    def index(self) -> int:
        return int(self.path[1])

    @property
    def is_clients(self) -> bool:
        return self.block.type in ("tool_use", "tool_result")


def is_misplaced(message: Message, block_type: str) -> bool:
    if block_type == "tool_result":
        return message.role != "user"
    return block_type == "tool_use" and message.role != "assistant"


def loose_ends_at(message: Message, index: int, calls: Calls) -> Iterator[LooseEnd]:
    """Those that show once this message is there. `calls` is the state after it."""
    for call in calls.abandoned:
        yield LooseEnd(kind="call", path=call.path, block=call.block)
    for n, block in enumerate(message.blocks):
        path = ("messages", index, "content", n)
        if is_misplaced(message, block.type):
            yield LooseEnd(kind="misplaced", path=path, block=block)
        elif n in calls.answers and calls.answers[n].pairing == "orphan":
            yield LooseEnd(kind="result", path=path, block=block)


class LooseEnds:
    def __init__(self, ends: Iterable[LooseEnd]) -> None:
        self.split: list[tuple[LooseEnd, LooseEnd]] = []  # a call, and its result in some other place
        self.calls: list[LooseEnd] = []
        self.results: list[LooseEnd] = []
        listed = list(ends)
        if listed:
            self._sort(listed)

    def __bool__(self) -> bool:
        return bool(self.split or self.calls or self.results)

    def _sort(self, ends: list[LooseEnd]) -> None:
        # The partner of a block in the wrong role is only a symptom.
        misplaced = {end.id for end in ends if end.kind == "misplaced"}
        ends = [end for end in ends if end.id not in misplaced]
        unpaired: dict[tuple[str, bool], LooseEnd] = {}
        for end in ends:
            if end.kind == "result" and unpaired.setdefault((end.id, end.is_clients), end) is not end:
                self.results.append(end)
        for call in (end for end in ends if end.kind == "call"):
            result = unpaired.pop((call.id, call.is_clients), None)
            if result:
                self.split.append((call, result))
            else:
                self.calls.append(call)
        self.results += unpaired.values()
