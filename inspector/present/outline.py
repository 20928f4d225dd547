"""The prompt, piece by piece, each with the reason why it is or is not there."""

import re
from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.message import THINKING, TOOL_CHANGES, Block
from inspector.api.path import Path, spell
from inspector.api.values import Json, as_text, dig
from inspector.api.wording import plural
from inspector.present.pieces import Piece, describe, describe_tool
from inspector.prompt.prompt import Breakpoint, Prompt
from inspector.prompt.tools import Change, is_deferred, name_of

_NAMES_SHOWN = 40
_DATE = re.compile(r"-\d{4}-\d\d-\d\d$")
_CHANGE_NOTES = {
    "defined": "defined here",
    "redefined": "replaces the earlier definition",
    "withdrawn": "withdrawn; its definition stays in the prompt",
    "unchanged": "changes nothing",
    "unresolved": "no such tool",
    "conflict": "the name belongs to another kind of tool",
}


class Entry(Struct, frozen=True):
    """One section of the prompt: the settings, the tools, the system prompt or a message."""

    path: Path
    role: str
    pieces: list[Piece]
    continues: bool = False  # it merges with the turn before


def _note(path: Path, note: str) -> Piece:
    return Piece(path, "note", note=note)


def _names(names: list[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return " · ".join(names[:_NAMES_SHOWN]) + more


def _without_dates(betas: Iterable[str]) -> str:
    return ", ".join(_DATE.sub("", beta) for beta in betas)


def settings_entry(prompt: Prompt) -> Entry:
    request, notes = prompt.request, []
    if request.continues_thread:
        notes.append("continues a thread whose earlier turns are not in this file")
    if request.get("resumption", "token"):
        notes.append("the resumption token carries state that cannot be shown")
    if request.get("output_config", "task_budget"):
        notes.append("the API adds a countdown for the task budget, in unpublished words")
    if request.get("compaction"):
        notes.append("asks for a summary instead of a reply")
    if request.betas is None and prompt.betas_needed:
        notes.append(f"betas to send: {_without_dates(prompt.betas_needed)}")
    elif request.betas:
        notes.append(f"betas: {_without_dates(request.betas)}")
    return Entry((), "", [_note((), note) for note in notes])


def tools_entry(prompt: Prompt) -> Entry:
    """A summary; `tool_piece` has each definition."""
    tools = prompt.declared.toolbox.declared.values()
    offered = [tool.name for tool in tools if tool.state == "offered" and not tool.listed]
    deferred = [tool.name for tool in tools if tool.state == "deferred" and not tool.listed]
    note = f"deferred: {_names(deferred)}" if deferred else ""
    return Entry(("tools",), "tools", [Piece(("tools",), "added", _names(offered), note=note)])


def tool_piece(prompt: Prompt, index: int) -> Piece:
    definition, path = prompt.declared.section.blocks[index], ("tools", index)
    name = name_of(definition.fields)
    if is_deferred(definition.fields):
        return _note(path, f"{name} is deferred: not in the prompt until it is added or found")
    tool = prompt.step.tools.get(name)
    note = f"{tool.how} at {spell(tool.since[:2])}" if tool and tool.how != "declared" else ""
    if definition.type == "mcp_toolset" and not (tool and tool.listed):
        note = note or "its tools are fetched from the server, so they are unknown here"
    return describe_tool(definition, path, name, note)


def system_entry(prompt: Prompt) -> Entry:
    shown = {place.path for place in prompt.system.places}
    pieces = [
        describe(block, path) if path in shown else _note(path, "Claude Code's billing block: the API removes it")
        for path, block in ((("system", n), block) for n, block in enumerate(prompt.system.blocks))
    ]
    return Entry(("system",), "system", pieces)


def message_entry(prompt: Prompt, index: int) -> Entry:
    message, path = prompt.request.messages[index], ("messages", index)
    match prompt.state(index):
        case "cleared":
            return Entry(path, "", [_note(path, f"cleared by messages.{prompt.cleared_by(index)} · 0 tokens")])
        case "compacted":
            return Entry(path, "", [_note(path, _compacted(prompt, index))])
        case "directive":
            return Entry(path, "", [_note(path, _effort_change(prompt, index))])
    pieces = [_block_piece(prompt, index, n, block) for n, block in enumerate(message.blocks)]
    continues = _previous_role(prompt, index) == message.role
    remarks = []
    if message.turn_scoped:
        remarks.append("until the next user message")
    if message.effort:
        remarks.append(_effort_change(prompt, index))
    effort = prompt.effort_after(index)
    if message.role == "assistant" and not continues and effort.since is not None:
        remarks.append(f"written at effort {effort.level}")
    if not pieces:
        pieces = [_note(path, "empty")]
    pieces[-1] = replace(pieces[-1], note=" · ".join(filter(None, (pieces[-1].note, *remarks))))
    return Entry(path, message.role or "?", pieces, continues)


def _previous_role(prompt: Prompt, index: int) -> str | None:
    shown = (n for n in range(index - 1, prompt.first_shown - 1, -1) if prompt.state(n) == "shown")
    return next((prompt.request.messages[n].role for n in shown), None)


def _compacted(prompt: Prompt, index: int) -> str:
    message, summary = prompt.request.messages[index], prompt.step.compaction
    note = f"replaced by the summary in messages.{prompt.first_shown}"
    if (message.effort or message.types & TOOL_CHANGES) and summary and not summary.block.signature:
        return f"{note}; whether its tool and effort changes last is unpublished"
    return note


def _effort_change(prompt: Prompt, index: int) -> str:
    change = f"effort → {prompt.request.messages[index].effort or '?'}"
    if prompt.step.pending and prompt.step.pending.since == index:
        return f"{change}, pending until the user brings new input"
    if prompt.steps[index + 1].pending:
        start = next((n for n in range(index, prompt.count) if prompt.request.messages[n].brings_input), None)
        if start is None or (prompt.steps[start + 1].effort or prompt.effort).since != index:
            return f"{change}, replaced before it began"
        return f"{change}, from the reply to messages.{start}"
    return f"{change}, from the next reply"


def _block_piece(prompt: Prompt, index: int, n: int, block: Block) -> Piece:
    path, step, clearing = ("messages", index, "content", n), prompt.steps[index + 1], prompt.clearing
    changes, answer = step.changes.get(n, []), step.calls.answers.get(n)
    tool = answer.call.name if answer and answer.call else ""
    piece = describe(block, path, tool)
    cleared = "cleared by context editing (recorded)" if clearing.recorded else "would be cleared by context editing"
    if prompt.step.compaction and path < prompt.step.compaction.path:
        return _note(path, "replaced by the summary that follows")
    if entry := clearing.transformed.get(path):
        reason = as_text(entry.get("reason"))
        if entry.get("type") == "thinking_dropped":
            return _note(path, f"thinking dropped by the API (recorded): {reason}")
        return replace(piece, note=f"{as_text(entry.get('type'))} (recorded): {reason}")
    if block.type in THINKING and index < clearing.thinking_from:
        return _note(path, f"thinking {clearing.thinking_reason}")
    if path in clearing.results or path in clearing.inputs:
        return replace(piece, text="", note=f"{cleared}; the placeholder's words are unpublished")
    if block.type in TOOL_CHANGES and changes:
        return _change_piece(block, path, changes[0])
    if block.type == "mcp_tool_listing":
        names = [tool.name for change in changes for tool in change.tools if not tool.listed]
        return Piece(path, "added", _names(names), note=f"the tools that {block.text('mcp_server_name')} listed")
    if block.type == "fallback":
        models = " to ".join(as_text(dig(block.fields, side, "model")) for side in ("from", "to"))
        return _note(path, f"fallback from {models}: not rendered, but it must stay in place")
    if block.type == "compaction":
        if block.fields.get("content") is None:
            return _note(path, "a failed compaction: ignored")
        kept = "earlier system text and effort end here" if block.signature else "earlier system text ends here"
        return replace(piece, note=f"compaction {'on demand' if block.signature else 'at the threshold'}: {kept}")
    if loaded := [change.name for change in changes if change.outcome == "loaded"]:
        return replace(
            piece, note=f"loads the {'definition' if len(loaded) == 1 else 'definitions'} of {_names(loaded)}"
        )
    if block.text("status") == "running" and block.text("tool_use_id") in prompt.step.calls.running:
        return replace(piece, note="still open; the API adds unpublished words to async results")
    return replace(piece, note="a late result") if answer and answer.pairing == "late" else piece


def _change_piece(block: Block, path: Path, change: Change) -> Piece:
    note = _CHANGE_NOTES.get(change.outcome, "")
    if block.type == "tool_removal":
        return Piece(path, "removed", f"− {change.name}", note=note)
    if change.tools and change.tools[0].state == "deferred":
        return _note(path, f"{change.name} is defined here, but deferred")
    definition = change.tools[0].definition if change.tools else Block({})
    return describe_tool(definition, path, f"+ {change.name}", note)


def reply_entry(content: list[Json]) -> Entry:
    return Entry(("reply",), "reply", [describe(Block(value), ("reply", n)) for n, value in enumerate(content)])


def entries(prompt: Prompt) -> Iterator[Entry]:
    yield settings_entry(prompt)
    if count := len(prompt.declared.section.blocks):
        yield Entry(("tools",), "tools", [tool_piece(prompt, index) for index in range(count)])
    if prompt.system.blocks:
        yield system_entry(prompt)
    yield from (message_entry(prompt, index) for index in range(prompt.count))


def breakpoint_label(prompt: Prompt, point: Breakpoint) -> str:
    number = prompt.breakpoints.index(point) + 1
    facts = [f"◆ breakpoint {number} of {len(prompt.breakpoints)}", "automatic" if point.automatic else "", point.ttl]
    if point.place is None:
        return " · ".join(filter(None, (*facts, "on a block that is not in the prompt")))
    model = prompt.request.model
    short = model and prompt.tokens(point.place) < model.min_cache and not prompt.estimate(point.place)[1]
    minimum = f"below the minimum of {model.min_cache:,}" if model and short else ""
    return " · ".join(filter(None, (*facts, prompt.size(point.place), minimum)))


def effort_label(prompt: Prompt) -> str:
    level, pending = prompt.effort.level, prompt.step.pending
    return ", ".join(filter(None, (level and f"effort {level}", f"{pending.level} pending" if pending else "")))


def summary(prompt: Prompt) -> list[str]:
    facts = (prompt.request.model_id, plural(prompt.count, "message"), prompt.size(), effort_label(prompt))
    return list(filter(None, facts))
