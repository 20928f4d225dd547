"""Which request produced each thinking block, and whether an edit has since invalidated it."""

from typing import Literal

from msgspec import Struct

from inspector.api.message import THINKING, Message
from inspector.api.models import Model
from inspector.api.path import Path
from inspector.api.request import Request
from inspector.history.lineage import head_of
from inspector.prompt.linked import to_list
from inspector.prompt.prompt import Prompt
from inspector.prompt.steps import Thought, advance


class Origin(Struct, frozen=True):
    number: int
    model: Model | None
    head: tuple[int, int]
    thought: Thought


class Lost(Struct, frozen=True):
    """A thinking block that the model will not simply read."""

    path: Path
    reason: Literal["tools", "system", "history", "gap", "model"]
    origin: Origin

    @property
    def is_stale(self) -> bool:
        """Through an edit, which may be a 400. Another model's thinking is dropped in silence."""
        return self.reason != "model"


def reads(reader: Model, writer: Model) -> bool:
    return reader.id == writer.id or writer.id in reader.reads or "widely-read" in writer.quirks


def presumed_reply(earlier: Request, later: Request) -> Message | None:
    """Where no answer was logged: the first assistant turn that `later` has and `earlier` lacks."""
    start = earlier.messages.shared_with(later.messages)
    if (
        len(earlier.messages) == 1
        and later.messages[:1]
        and earlier.messages[0].loose_key != later.messages[0].loose_key
    ):
        return None  # with no message in common, the two may be different tasks
    old = [message for message in earlier.messages[start:] if message.role == "assistant"]
    loose_keys = [message.loose_key for message in old]
    signatures = {block.signature for message in old for block in message.blocks if block.type in THINKING}
    for message in later.messages[start:]:
        if message.loose_key in loose_keys:
            loose_keys.remove(message.loose_key)
        elif message.role == "assistant" and not any(block.signature in signatures for block in message.blocks):
            return message
    return None


class Origins:
    def __init__(self) -> None:
        self._by_signature: dict[str, Origin | None] = {}

    def fork(self) -> "Origins":
        """A copy, for trying out a request that is not in the log."""
        copy = Origins()
        copy._by_signature = dict(self._by_signature)
        return copy

    def produced(self, number: int, prompt: Prompt, reply: Message) -> None:
        """Records that `reply` answered `prompt`."""
        if reply.types & THINKING:
            thoughts = to_list(advance(prompt.step, reply).thoughts)
            for thought in (thought for thought in thoughts if thought.path[1] == prompt.count):
                known = self._by_signature.setdefault(
                    thought.signature, Origin(number, prompt.request.model, head_of(prompt), thought)
                )
                if (
                    known and known.thought.loose_key != thought.loose_key
                ):  # a placeholder that a recorder put on many blocks
                    self._by_signature[thought.signature] = None

    def presume(self, number: int, earlier: Request, later: Request) -> None:
        reply = presumed_reply(earlier, later)
        if reply and any(b.type in THINKING and b.signature not in self._by_signature for b in reply.blocks):
            self.produced(number, Prompt(earlier), reply)

    def adopt(self, number: int, prompt: Prompt) -> None:
        """Takes blocks of unknown origin to be valid where they stand, as in the request that a draft starts from."""
        for thought in to_list(prompt.step.thoughts):
            self._by_signature.setdefault(
                thought.signature, Origin(number, prompt.request.model, head_of(prompt), thought)
            )

    def lost(self, prompt: Prompt) -> list[Lost]:
        model, head = prompt.request.model, head_of(prompt)
        if model is None or not self._by_signature:
            return []
        found, gap = [], False
        for thought in to_list(prompt.step.thoughts):
            origin = self._by_signature.get(thought.signature)
            if origin is None or origin.model is None:
                continue
            if not reads(model, origin.model):
                found.append(Lost(thought.path, "model", origin))
            elif "never" in (model.prefix_check, origin.model.prefix_check):
                continue
            elif origin.head != head:
                found.append(Lost(thought.path, "tools" if origin.head[0] != head[0] else "system", origin))
            elif origin.thought.epoch != thought.epoch:  # compaction replaced what the block was bound to
                continue
            elif origin.thought.loose_key != thought.loose_key:
                found.append(Lost(thought.path, "history", origin))
            elif thought.previous not in ("", origin.thought.previous) or (gap and thought.rank != origin.thought.rank):
                gap = True
                found.append(Lost(thought.path, "gap", origin))
        return found
