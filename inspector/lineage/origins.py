"""Which request produced each thinking block, and whether an edit has since invalidated it."""

from typing import Literal, TypeAlias

from msgspec import Struct

from inspector.api.message import THINKING, History, Message
from inspector.api.models import Model
from inspector.api.path import Path
from inspector.api.request import Request
from inspector.base.sharing import LinkedList, forked, to_list
from inspector.base.values import as_text, dig
from inspector.lineage.links import Head, head_of
from inspector.prompt.prompt import Prompt
from inspector.prompt.steps import Thought, advance

WhyInvalid: TypeAlias = Literal["tools", "system", "history", "gap", "model"]


class Origin(Struct, frozen=True):
    number: int
    model: Model | None  # that wrote the block
    head: Head
    thought: Thought
    history: History  # that it answered


class InvalidThinking(Struct, frozen=True):
    """A thinking block that the model will not simply read."""

    path: Path
    reason: WhyInvalid
    origin: Origin

    @property
    def is_stale(self) -> bool:
        """Whether an edit invalidated it, which may be a 400. Another model's thinking is dropped in silence."""
        return self.reason != "model"


class _Verdict(Struct, frozen=True):
    """The verdict on the thinking blocks of a history up to one of them."""

    reader: tuple[str, Head]
    lost: LinkedList[InvalidThinking] | None = None
    has_gap: bool = False


def reads(reader: Model, writer: Model) -> bool:
    return reader.id == writer.id or writer.id in reader.reads or "widely-read" in writer.quirks


def _signatures(message: Message) -> set[str]:
    return {block.signature for block in message.blocks if block.type in THINKING}


def _presumed_reply(earlier: Request, later: Request) -> Message | None:
    """Where no answer was logged: the first assistant turn that `later` has and `earlier` lacks."""
    if len(earlier.messages) == 1 and later.messages and earlier.messages[0].loose_key != later.messages[0].loose_key:
        return None  # with no message in common, the two may be different tasks
    start = earlier.messages.shared_with(later.messages)
    old_turns = [message for message in earlier.messages[start:] if message.role == "assistant"]
    unmatched = [turn.loose_key for turn in old_turns]
    old_signatures = {signature for turn in old_turns for signature in _signatures(turn)}
    for message in later.messages[start:]:
        if message.loose_key in unmatched:
            unmatched.remove(message.loose_key)
        elif message.role == "assistant" and not _signatures(message) & old_signatures:
            return message
    return None


def origins_in(reply: Message, number: int, prompt: Prompt, answering_model: str = "") -> dict[str, Origin]:
    """By signature, the origins of the thinking in a reply to `prompt`. After a refusal, another model may answer."""
    if not reply.types & THINKING:
        return {}
    request = prompt.request
    handovers = [block.fields for block in reply.blocks if block.type == "fallback"]
    writer = request.model
    if not handovers and request.get("fallbacks"):
        writer = request.pool.model(answering_model)
    writers = []
    for block in reply.blocks:
        if block.type == "fallback":
            writer = request.pool.model(as_text(dig(block.fields, "to", "model")))
        writers.append(writer)
    origins = {}
    linked = advance(prompt.step, reply).thoughts
    while linked and linked.last.path[1] == prompt.count:
        thought = linked.last
        origins[thought.signature] = Origin(
            number=number,
            model=writers[int(thought.path[-1])],
            head=head_of(prompt),
            thought=thought,
            history=request.messages,
        )
        linked = linked.earlier
    return origins


class Origins:
    def __init__(self) -> None:
        self._by_signature: dict[str, Origin | None] = {}
        # A request repeats the thinking of the one before, so only its new blocks need to be judged.
        self._verdicts: dict[LinkedList[Thought], _Verdict] = {}
        self._passed_over: set[str] = set()  # signatures that those verdicts took to be of unknown origin

    def fork(self) -> "Origins":
        """A copy, for trying out a request that is not in the log."""
        return forked(self)

    def learn(self, origins: dict[str, Origin]) -> None:
        for signature, origin in origins.items():
            known = self._by_signature.setdefault(signature, origin)
            # Some recorders put one placeholder on many blocks.
            is_placeholder = known is not None and known.thought.loose_key != origin.thought.loose_key
            if is_placeholder:
                self._by_signature[signature] = None
            if is_placeholder or signature in self._passed_over:
                self._forget_verdicts()

    def presumed(self, number: int, earlier: Request, later: Request) -> dict[str, Origin]:
        """What `later` shows of the reply to `earlier`, which the log lacks. This changes nothing."""
        reply = _presumed_reply(earlier, later)
        if reply is None or _signatures(reply) <= self._by_signature.keys():
            return {}
        return origins_in(reply, number, Prompt(earlier))

    def adopt(self, number: int, prompt: Prompt) -> None:
        """Takes blocks of unknown origin to be valid where they stand, as in the request that a draft starts from."""
        request = prompt.request
        for thought in to_list(prompt.step.thoughts):
            if thought.signature not in self._by_signature:
                history = request.messages.prefix(int(thought.path[1]))
                self._by_signature[thought.signature] = Origin(
                    number=number, model=request.model, head=head_of(prompt), thought=thought, history=history
                )
                self._forget_verdicts()

    def _forget_verdicts(self) -> None:
        self._verdicts = {}
        self._passed_over = set()

    def lost(self, prompt: Prompt, presumed: dict[str, Origin] | None = None) -> list[InvalidThinking]:
        model = prompt.request.model
        if model is None or prompt.step.thoughts is None:
            return []
        if presumed and not self._passed_over.isdisjoint(presumed):
            self._forget_verdicts()
        verdict, unjudged = self._resume(prompt.step.thoughts, (model.id, head_of(prompt)))
        is_lasting = True
        for linked in unjudged:
            thought = linked.last
            origin = self._by_signature.get(thought.signature)
            if presumed and thought.signature in presumed and thought.signature not in self._by_signature:
                origin = presumed[thought.signature]
                is_lasting = False
            if origin is None:
                self._passed_over.add(thought.signature)
            elif reason := _why_lost(thought, origin, model, prompt, after_gap=verdict.has_gap):
                lost = LinkedList(InvalidThinking(thought.path, reason, origin), verdict.lost)
                verdict = _Verdict(verdict.reader, lost, verdict.has_gap or reason == "gap")
            if is_lasting:
                self._verdicts[linked] = verdict
        return to_list(verdict.lost)

    def _resume(
        self, thoughts: LinkedList[Thought], reader: tuple[str, Head]
    ) -> tuple[_Verdict, list[LinkedList[Thought]]]:
        """The verdict on the longest run of blocks that was judged before, and the blocks after it, in order."""
        unjudged: list[LinkedList[Thought]] = []
        linked: LinkedList[Thought] | None = thoughts
        while linked:
            known = self._verdicts.get(linked)
            if known and known.reader == reader:
                return known, unjudged[::-1]
            unjudged.append(linked)
            linked = linked.earlier
        return _Verdict(reader), unjudged[::-1]


def _why_lost(thought: Thought, origin: Origin, reader: Model, prompt: Prompt, *, after_gap: bool) -> WhyInvalid | None:
    if origin.model is None:
        return None
    if not reads(reader, origin.model):
        return "model"
    if "never" in (reader.prefix_check, origin.model.prefix_check):
        return None
    head = head_of(prompt)
    if origin.head.tools != head.tools:
        return "tools"
    if origin.head.system != head.system:
        return "system"
    if origin.thought.epoch != thought.epoch:  # a compaction has replaced the start of what the block is bound to
        if _kept_turns_are_unchanged(thought, origin, prompt):
            return None
        return "history"
    if origin.thought.loose_key != thought.loose_key:
        return "history"
    follows_another_block = thought.previous not in ("", origin.thought.previous)
    if follows_another_block or (after_gap and thought.rank != origin.thought.rank):
        return "gap"
    return None


def _kept_turns_are_unchanged(thought: Thought, origin: Origin, prompt: Prompt) -> bool:
    """Whether the messages between a summary made on demand and the block are as they were."""
    summary = prompt.step.compaction
    if summary is None or not summary.block.signature:
        return True
    kept = prompt.request.messages[prompt.first_shown + 1 : int(thought.path[1])]
    original = origin.history[max(0, len(origin.history) - len(kept)) :]
    return [message.loose_key for message in kept] == [message.loose_key for message in original]
