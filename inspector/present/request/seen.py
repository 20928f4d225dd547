"""What the model sees, section by section, and for all else in the request why it does not."""

from collections.abc import Hashable, Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.message import THINKING, TOOL_CHANGES, Block
from inspector.api.path import MESSAGES, REPLY, SETTINGS, SYSTEM, TOOLS, Path, block_path, index_in, spell
from inspector.base.values import Json, as_text, dig
from inspector.lineage.origins import InvalidThinking
from inspector.present.request.block_pieces import (
    call_name,
    carried_tools,
    changed_tools,
    declared_tool,
    describe,
    listed_tools,
    loaded_tools,
    tool_summary,
)
from inspector.present.request.piece import PROSE, Absence, Piece
from inspector.present.spans import text_of
from inspector.prompt.authorship import passages
from inspector.prompt.calls import call_title
from inspector.prompt.prompt import Prompt


class SeenSection(Struct, frozen=True):
    """The settings, the tools, the system prompt, a message or the reply."""

    path: Path
    role: str
    pieces: list[Piece]  # in order; a block may have several
    starts_turn: bool = True  # false if it merges with the turn before, or is no part of the prompt


def remark(path: Path, note: str) -> Piece:
    return Piece(path=path, kind="note", note=note)


def no_messages(*, is_new: bool) -> SeenSection:
    """What stands for an empty array: that of a chat yet to begin, or of a call that was logged without its content."""
    return _only_remark(MESSAGES, "i types the first turn; a adds any message" if is_new else "no messages on record")


def _only_remark(section: Path, note: str) -> SeenSection:
    return SeenSection(path=section, role="", pieces=[remark(section, note)], starts_turn=False)


def is_dropped(lost: InvalidThinking, prompt: Prompt) -> bool:
    """Whether lost thinking is left out of the prompt.

    Stale thinking is dropped only on request. Otherwise it is a 400, or is read as it is.
    """
    behaviour = prompt.request.get("thinking", "block_binding", "prefix_mismatch_behavior")
    return not lost.is_stale or behaviour == "drop_block"


def reply_section(content: list[Json]) -> SeenSection:
    blocks = [Block(value) for value in content]
    calls = {block.text("id"): call_name(block) for block in blocks if block.text("id")}
    pieces = [
        describe(block, block_path(REPLY, number), calls.get(block.text("tool_use_id"), ""))
        for number, block in enumerate(blocks)
    ]
    return SeenSection(path=REPLY, role="reply", pieces=pieces)


class SeenPrompt:
    """What the model sees of a prompt.

    Each section is worked out when it is asked for, so a long conversation costs nothing until it is read.
    """

    def __init__(self, prompt: Prompt, lost: Iterable[InvalidThinking] = ()) -> None:
        """`lost` is the thinking that earlier requests show the model will not simply read."""
        self.prompt = prompt
        self._lost = {thought.path: thought for thought in lost}

    def sections(self) -> Iterator[SeenSection]:
        """All of the prompt, with each tool's definition."""
        settings = self.settings()
        if betas := self.prompt.request.betas:
            settings.pieces.append(remark(SETTINGS, f"betas: {', '.join(betas)}"))
        yield settings
        if count := len(self.prompt.declared.section.blocks):
            yield SeenSection(path=TOOLS, role="tools", pieces=[self.tool(index) for index in range(count)])
        if self.prompt.system.blocks:
            yield self.system()
        for index in range(self.prompt.count):
            yield self.message(index)

    def settings(self) -> SeenSection:
        request = self.prompt.request
        notes = []
        if request.continues_thread:
            notes.append("continues a thread whose earlier turns are not in this file")
        if request.get("resumption", "token"):
            notes.append("the resumption token carries state that cannot be shown")
        if request.get("output_config", "task_budget"):
            notes.append("the API adds a countdown for the task budget, in unpublished words")
        if request.get("compaction"):
            notes.append("asks for a summary instead of a reply")
        if request.betas is None and self.prompt.betas_needed:
            notes.append(f"betas to send: {', '.join(self.prompt.betas_needed)}")
        return SeenSection(path=SETTINGS, role="", pieces=[remark(SETTINGS, note) for note in notes])

    def tools(self) -> SeenSection:
        """The section of the tools, by name only. `tool` has each definition."""
        return SeenSection(path=TOOLS, role="tools", pieces=tool_summary(self.prompt))

    def tool(self, index: int) -> Piece:
        return declared_tool(self.prompt, index)

    def system(self) -> SeenSection:
        in_prompt = {place.path for place in self.prompt.system.places}
        billing = Absence(verdict="removed", reason="by the API", subject="Claude Code's billing block")
        pieces: list[Piece] = []
        for number, block in enumerate(self.prompt.system.blocks):
            piece = describe(block, block_path(SYSTEM, number))
            pieces.append(piece if piece.path in in_prompt else replace(piece, absence=billing))
        return SeenSection(path=SYSTEM, role="system", pieces=pieces)

    def message(self, index: int) -> SeenSection:
        message = self.prompt.request.messages[index]
        path = ("messages", index)
        if index == self.prompt.count:
            return _only_remark(path, "the model wrote this reply from what is above")
        if index > self.prompt.count:
            return _only_remark(path, "comes later")
        state = self.prompt.state(index)
        if state == "directive":
            return SeenSection(path=path, role=message.role, pieces=[self._effort_change(index)], starts_turn=False)
        if state != "shown":
            return SeenSection(path=path, role=message.role, pieces=self._absent_message(index), starts_turn=False)
        starts_turn = self._previous_role(index) != message.role
        pieces = [self._effort_change(index)] if message.effort else []
        for number in range(len(message.blocks)):
            pieces += self._block(index, number)
        pieces = pieces or [remark(path, "empty")]
        pieces[-1] = _noted(pieces[-1], self._standing(index, starts_turn))
        return SeenSection(path=path, role=message.role or "?", pieces=pieces, starts_turn=starts_turn)

    def call_answered_by(self, index: int, number: int) -> Block | None:
        answer = self.prompt.steps[index + 1].calls.answers.get(number)
        if answer and answer.call:
            return answer.call.block
        return None

    # What need not be worked out again for another request of the log

    def likeness(self, index: int) -> Hashable | None:
        """A key that is equal wherever `message` says the same, in any prompt and at any index.

        It is None for the few messages that speak of others or change the tools, which depend on much more.
        """
        prompt = self.prompt
        message = prompt.request.messages[index]
        if index >= prompt.count or prompt.state(index) != "shown" or message.effort:
            return None
        if prompt.steps[index + 1].changes or "compaction" in message.types:
            return None
        starts_turn = self._previous_role(index) != message.role
        blocks = []
        for number, block in enumerate(message.blocks):
            path = ("messages", index, "content", number)
            absence = self._absence(block, path, index)
            blocks.append((self.call_answered_by(index, number), absence, self._remark_on(block, path, index, number)))
        return message, starts_turn, self._standing(index, starts_turn), *blocks

    def settled_in(self, other: "SeenPrompt") -> int:
        """How many messages at the start are sure to read the same in another prompt. It walks none of them."""
        new = self.prompt
        old = other.prompt
        if _footing(new) != _footing(old):
            return 0
        shared = min(new.request.messages.shared_with(old.request.messages), new.count, old.count)
        if shared <= new.first_shown and new.step.compaction:
            return 0
        step = new.steps[shared]
        limits = [shared, max(0, step.last_user)]  # a later user message may clear what follows that one
        if step.pending:
            limits.append(step.pending.since or 0)
        if new.clearing.thinking_from != old.clearing.thinking_from:
            limits.append(min(new.clearing.thinking_from, old.clearing.thinking_from))
        unlike = [
            *(new.clearing.results.keys() ^ old.clearing.results.keys()),
            *(new.clearing.inputs ^ old.clearing.inputs),
            *new.clearing.transformed,
            *old.clearing.transformed,
            *(self._lost_paths() ^ other._lost_paths()),
            *(call.path for call in (*new.step.calls.running.values(), *old.step.calls.running.values())),
        ]
        for path in unlike:
            if (index := index_in("messages", path)) is not None:
                limits.append(index)
        return min(limits)

    def _lost_paths(self) -> set[Path]:
        """The paths of lost thinking, with what became of it at their ends."""
        return {(*path, lost.is_stale, is_dropped(lost, self.prompt)) for path, lost in self._lost.items()}

    # The parts of a message

    def _previous_role(self, index: int) -> str | None:
        for earlier in range(index - 1, self.prompt.first_shown - 1, -1):
            if self.prompt.state(earlier) == "shown":
                return self.prompt.request.messages[earlier].role
        return None

    def _standing(self, index: int, starts_turn: bool) -> str:
        """What is worth saying of a message as a whole."""
        message = self.prompt.request.messages[index]
        if message.turn_scoped:
            return "until the next user message"
        level = self.prompt.effort_after(index).level
        if message.role == "assistant" and starts_turn and level != self.prompt.effort_after(0).level:
            return f"written at effort {level}"
        return ""

    def _absent_message(self, index: int) -> list[Piece]:
        prompt = self.prompt
        message = prompt.request.messages[index]
        path = ("messages", index)
        note = ""
        if prompt.state(index) == "cleared":
            absence = Absence(verdict="cleared", reason=f"by messages.{prompt.cleared_by(index)}")
        else:
            absence = Absence(verdict="replaced", reason=f"by the summary in messages.{prompt.first_shown}")
            summary = prompt.step.compaction
            if (message.effort or message.types & TOOL_CHANGES) and summary and not summary.block.signature:
                note = "whether its tool and effort changes last is unpublished"
        pieces = [describe(block, block_path(path, number)) for number, block in enumerate(message.blocks)]
        return [replace(piece, absence=absence, note=note) for piece in pieces or [remark(path, "")]]

    def _effort_change(self, index: int) -> Piece:
        level = self.prompt.request.messages[index].effort or "?"
        return Piece(path=("messages", index), kind="effort", title=f"→ {level}", note=self._effort_start(index))

    def _effort_start(self, index: int) -> str:
        prompt = self.prompt
        if prompt.step.pending and prompt.step.pending.since == index:
            return "pending until the user brings new input"
        if not prompt.steps[index + 1].pending:
            return "from the next reply"
        inputs = (later for later in range(index, prompt.count) if prompt.request.messages[later].brings_input)
        start = next(inputs, None)
        if start is None or prompt.effort_after(start + 1).since != index:
            return "replaced before it began"
        return f"from the reply to messages.{start}"

    def _block(self, index: int, number: int) -> list[Piece]:
        block = self.prompt.request.messages[index].blocks[number]
        path = block_path(("messages", index), number)
        call = self.call_answered_by(index, number)
        piece = describe(block, path, self._name_of_result(call, index))
        if absence := self._absence(block, path, index):
            return [replace(piece, absence=absence, note="")]
        changes = self.prompt.steps[index + 1].changes.get(number, [])
        if block.type in TOOL_CHANGES and changes:
            return changed_tools(block, path, changes[0])
        if block.type == "mcp_tool_listing":
            return listed_tools(block, path, changes)
        pieces = _by_source(piece, self.prompt.request.messages[index].role)
        pieces[0] = _noted(pieces[0], self._remark_on(block, path, index, number))
        if block.type == "compaction":
            return [*pieces, *carried_tools(path, self.prompt.steps[index + 1].tools)]
        return [*pieces, *loaded_tools(path, changes)]

    def _name_of_result(self, call: Block | None, index: int) -> str:
        """The name that a result is shown under.

        The tool's name will do, unless there are several results to tell apart.
        """
        if call is None:
            return ""
        is_one_of_several = len(self.prompt.steps[index + 1].calls.answers) > 1
        if is_one_of_several:
            return call_title(call.fields)
        return call_name(call)

    def _absence(self, block: Block, path: Path, index: int) -> Absence | None:
        """Why a block of a message that is in the prompt is not read, if it is not."""
        compaction = self.prompt.step.compaction
        clearing = self.prompt.clearing
        if compaction and path < compaction.path:
            return Absence(verdict="replaced", reason="by the summary that follows")
        if block.type == "compaction" and block.fields.get("content") is None:
            return Absence(verdict="ignored", reason="since it failed", subject="compaction")
        if block.type == "fallback":
            models = " to ".join(as_text(dig(block.fields, side, "model")) for side in ("from", "to"))
            return Absence(verdict="ignored", reason="but must stay in place", subject=f"fallback from {models}")
        if path in clearing.results:
            return _context_editing(clearing.recorded, f"the result of {clearing.results[path].call.name}")
        if path in clearing.inputs:
            return _context_editing(clearing.recorded, f"the input of {call_name(block)}")
        return self._absent_thinking(block, path, index)

    def _absent_thinking(self, block: Block, path: Path, index: int) -> Absence | None:
        clearing = self.prompt.clearing
        if recorded := clearing.transformed.get(path):
            if recorded.get("type") != "thinking_dropped":
                return None
            reason = f"by the API (recorded): {as_text(recorded.get('reason'))}"
            return Absence(verdict="dropped", reason=reason, subject="thinking")
        if block.type in THINKING and index < clearing.thinking_from:
            if clearing.thinking_edited:
                return _context_editing(clearing.recorded, "thinking")
            reason = "since this model keeps only the current turn's thinking"
            return Absence(verdict="stripped", reason=reason, subject="thinking")
        lost = self._lost.get(path)
        if lost is None or not is_dropped(lost, self.prompt):
            return None
        reason = "since what came before it has changed" if lost.is_stale else "since another model wrote it"
        return Absence(verdict="dropped", reason=reason, subject="thinking")

    def _remark_on(self, block: Block, path: Path, index: int, number: int) -> str:
        if recorded := self.prompt.clearing.transformed.get(path):
            return f"{as_text(recorded.get('type'))} (recorded): {as_text(recorded.get('reason'))}"
        if path in self._lost:
            return "stale: what came before it has changed"
        if block.type == "compaction" and block.signature:
            return "compaction on demand: earlier system text and effort end here"
        if block.type == "compaction":
            return "compaction at the threshold: earlier system text ends here"
        if block.text("status") == "running" and block.text("tool_use_id") in self.prompt.step.calls.running:
            return "still open; the API adds unpublished words to async results"
        answer = self.prompt.steps[index + 1].calls.answers.get(number)
        if answer and answer.pairing == "late" and answer.call:
            return f"a late result, for {spell(answer.call.path[:2])}"
        return ""


def _footing(prompt: Prompt) -> Hashable:
    """What bears on how every message of a prompt reads."""
    summary = prompt.step.compaction
    clearing = prompt.clearing
    return prompt.declared, prompt.first_effort, summary and summary.path, clearing.recorded, clearing.thinking_edited


def _by_source(piece: Piece, role: str) -> list[Piece]:
    """A text or a result, split where a harness injected text into it."""
    if piece.kind not in ("text", "result") or [style for _, style in piece.body] != [PROSE]:
        return [piece]
    found = passages(text_of(piece.body), role)
    if not any(passage.injected for passage in found):
        return [piece]
    pieces = [
        Piece(
            path=piece.path,
            kind="text",
            body=((passage.text.strip("\n"), PROSE),),
            source=passage.title,
            general_source=passage.general_title,
        )
        for passage in found
        if passage.text.strip()
    ]
    if pieces and not pieces[0].source:
        return [replace(piece, body=pieces[0].body), *pieces[1:]]
    if piece.title or not pieces:
        return [replace(piece, body=()), *pieces]
    return pieces


def _noted(piece: Piece, note: str) -> Piece:
    return replace(piece, note=" · ".join(filter(None, (piece.note, note))))


def _context_editing(recorded: bool, subject: str) -> Absence:
    if recorded:
        return Absence(verdict="cleared", reason="by context editing (recorded)", subject=subject)
    return Absence(verdict="would be cleared", reason="by context editing", subject=subject)
