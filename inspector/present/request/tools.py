"""Tools as the model reads them: those that are declared, and those that a message brings in or withdraws."""

from collections.abc import Iterable

from msgspec.structs import replace

from inspector.api.message import Block
from inspector.api.path import TOOLS, Path, block_path, spell
from inspector.base.values import as_object, dig
from inspector.present.request.blocks import describe_tool
from inspector.present.request.piece import Absence, Piece, PieceKind, content_of
from inspector.present.request.sizes import position_of
from inspector.present.spans import stacked
from inspector.prompt.prompt import Prompt
from inspector.prompt.tools import Tool, Toolbox, ToolChange, is_deferred, name_of

_NAMES_SHOWN = 200  # more would not fit on a screen, and there can be ten thousand
_DEFERRED = "until it is added or found"
_FETCHED = "its tools are fetched from the server"
_OUTCOME_NOTES = {
    "defined": "defined here",
    "redefined": "replaces the earlier definition",
    "withdrawn": "still defined above",
    "unchanged": "changes nothing",
    "unresolved": "no such tool",
    "conflict": "the name belongs to another kind of tool",
}


def tool_summary(prompt: Prompt) -> list[Piece]:
    tools = [tool for tool in prompt.declared.toolbox.declared.values() if not tool.listed]
    offered = [tool.name for tool in tools if tool.state == "offered"]
    deferred = [tool.name for tool in tools if tool.state == "deferred"]
    pieces = []
    if offered:
        pieces.append(Piece(path=TOOLS, kind="tool", body=((_names(offered), "call"),)))
    if deferred:
        pieces.append(Piece(path=TOOLS, kind="note", note=f"deferred: {_names(deferred)}"))
    return pieces


def declared_tool(prompt: Prompt, index: int) -> Piece:
    section = prompt.declared.section
    definition = section.blocks[index]
    path = block_path(TOOLS, index)
    name = name_of(definition.fields)
    if position_of(path, section.places) is None:
        absence = Absence(verdict="deferred", reason=_DEFERRED, subject=name)
        return replace(describe_tool(definition, path, name), absence=absence, note="")
    tool = prompt.step.tools.get(name)
    note = ""
    if tool and tool.how != "declared":
        note = f"{tool.how} at {spell(tool.since[:2])}"
    if definition.type != "mcp_toolset":
        return describe_tool(definition, path, name, note=note)
    members = [member for member in prompt.declared.toolbox.declared.values() if member.since == path]
    return _toolset(path, name, members, note)


def changed_tools(block: Block, path: Path, change: ToolChange) -> list[Piece]:
    """For a `tool_addition` or a `tool_removal`."""
    note = _OUTCOME_NOTES.get(change.outcome, "")
    if block.type == "tool_removal":
        return [Piece(path=path, kind="removal", title=change.name, note=note)]
    if change.tools and is_deferred(as_object(dig(block.fields, "tool", "definition"))):
        absence = Absence(verdict="deferred", reason=_DEFERRED, subject=f"{change.name} is defined here, but")
        return [Piece(path=path, kind="tool", title=change.name, absence=absence)]
    added = _definitions(path, change.tools, "addition")
    if not added:
        return [Piece(path=path, kind="addition", title=change.name, note=note)]
    return [replace(added[0], note=note), *added[1:]]


def listed_tools(block: Block, path: Path, changes: list[ToolChange]) -> list[Piece]:
    """For an `mcp_tool_listing`."""
    heading = Piece(path=path, kind="note", note=f"the tools that {block.text('mcp_server_name')} listed")
    tools = (tool for change in changes for tool in change.tools)
    return [heading, *_definitions(path, tools, "tool")]


def loaded_tools(path: Path, changes: list[ToolChange]) -> list[Piece]:
    """The definitions that a tool search's result is expanded into."""
    tools = (tool for change in changes if change.outcome == "loaded" for tool in change.tools)
    return _definitions(path, tools, "addition")


def carried_tools(path: Path, toolbox: Toolbox) -> list[Piece]:
    """The changes that a compaction block carries over from the turns that it replaced."""
    carried = [tool for tool in toolbox.changed.values() if tool.since == path]
    withdrawn = [Piece(path=path, kind="removal", title=tool.name) for tool in carried if tool.state == "withdrawn"]
    return [*_definitions(path, carried, "addition"), *withdrawn]


def _definitions(path: Path, tools: Iterable[Tool], kind: PieceKind) -> list[Piece]:
    offered = (tool for tool in tools if tool.state == "offered" and not tool.listed)
    return [describe_tool(tool.definition, path, tool.name, kind) for tool in offered]


def _toolset(path: Path, name: str, members: list[Tool], note: str) -> Piece:
    """An MCP toolset in `tools`. Its tools are known only if it pins them."""
    deferred = [member.name for member in members if member.state == "deferred" and not member.listed]
    offered = [member.name for member in members if member.state == "offered"]
    deferral = f"deferred: {_names(deferred)}" if deferred else ""
    if name in deferred:
        deferral = f"deferred but for {_names(offered)}"
    if not any(member.listed for member in members):
        return Piece(path=path, kind="tool", title=name, note=note or deferral or _FETCHED)
    body = stacked(content_of(piece) for piece in _definitions(path, members, "tool"))
    return Piece(path=path, kind="tool", title=name, body=body, note=note or deferral)


def _names(names: list[str]) -> str:
    shown = " · ".join(names[:_NAMES_SHOWN])
    if len(names) > _NAMES_SHOWN:
        return f"{shown} and {len(names) - _NAMES_SHOWN:,} more"
    return shown
