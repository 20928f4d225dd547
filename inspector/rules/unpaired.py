"""The calls without a result and the results without a call. Seen together, they often have one cause."""

from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct

from inspector.api.message import Block, Message
from inspector.api.path import Path
from inspector.prompt.calls import Calls
from inspector.rules.names import meant_field


class Unpaired(Struct, frozen=True):
    # A malformed one is in a message of the wrong role, or has its id under another name. Other rules report that.
    kind: Literal["call", "result", "malformed"]
    path: Path
    block: Block

    @property
    def id(self) -> str:
        if self.block.type.endswith("tool_use"):
            return self.block.text("id")
        return self.block.text(_id_field(self.block))

    @property
    def index(self) -> int:
        return int(self.path[1])

    @property
    def is_clients(self) -> bool:
        return self.block.type in ("tool_use", "tool_result")


def _id_field(result: Block) -> str:
    if "tool_use_id" in result.fields:
        return "tool_use_id"
    return next((key for key in result.fields if meant_field(key, ("tool_use_id",))), "tool_use_id")


def is_misplaced(message: Message, block_type: str) -> bool:
    if block_type == "tool_result":
        return message.role != "user"
    return block_type == "tool_use" and message.role != "assistant"


def unpaired_at(message: Message, index: int, calls: Calls) -> Iterator[Unpaired]:
    """The loose calls and results that show once this message is there. `calls` is the state after it."""
    for call in calls.abandoned:
        yield Unpaired(kind="call", path=call.path, block=call.block)
    for n, block in enumerate(message.blocks):
        path = ("messages", index, "content", n)
        if is_misplaced(message, block.type):
            yield Unpaired(kind="malformed", path=path, block=block)
        elif n in calls.answers and calls.answers[n].pairing == "orphan":
            is_misnamed = _id_field(block) != "tool_use_id"
            yield Unpaired(kind="malformed" if is_misnamed else "result", path=path, block=block)


class LooseEnds:
    def __init__(self, ends: Iterable[Unpaired]) -> None:
        self.split: list[tuple[Unpaired, Unpaired]] = []  # a call, and its result in some other place
        self.calls: list[Unpaired] = []
        self.results: list[Unpaired] = []
        listed = list(ends)
        if listed:
            self._sort(listed)

    def __bool__(self) -> bool:
        return bool(self.split or self.calls or self.results)

    def _sort(self, ends: list[Unpaired]) -> None:
        # The partner of a malformed block is loose only because of it.
        malformed = {end.id for end in ends if end.kind == "malformed"}
        ends = [end for end in ends if end.id not in malformed]
        unpaired: dict[tuple[str, bool], Unpaired] = {}
        for end in ends:
            if end.kind == "result" and (end.id, end.is_clients) in unpaired:
                self.results.append(end)
            elif end.kind == "result":
                unpaired[end.id, end.is_clients] = end
        for call in (end for end in ends if end.kind == "call"):
            result = unpaired.pop((call.id, call.is_clients), None)
            if result:
                self.split.append((call, result))
            else:
                self.calls.append(call)
        self.results += unpaired.values()
