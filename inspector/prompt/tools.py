"""Which tools are offered, deferred or withdrawn at a point of the conversation."""

import re
from collections.abc import Iterator
from typing import Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.message import Block
from inspector.api.path import Path
from inspector.base.jsontext import dumps
from inspector.base.values import Json, Object, as_object, as_text, dig, objects
from inspector.prompt.claude_code import mcp_parts

State: TypeAlias = Literal["offered", "deferred", "withdrawn"]
ToolOutcome: TypeAlias = Literal[
    "offered", "withdrawn", "defined", "redefined", "loaded", "listed", "unchanged", "unresolved", "conflict"
]


_DEFAULT_MEMBERS = {"computer_toolset_20260801": 17, "browser_toolset_20260801": 27}  # enabled unless configured
_OTHER_MEMBERS = "*"  # no tool's name, so it stands for those that `configs` does not name


class Tool(Struct, frozen=True):
    name: str
    state: State
    definition: Block
    since: Path  # where its state last changed
    how: ToolOutcome | Literal["declared"] = "declared"
    server: str = ""  # of an MCP tool or toolset
    inline: bool = False
    listed: bool = False  # a toolset whose tools are known one by one
    served: bool = True  # false once its toolset has disabled it, or its server no longer lists it

    @property
    def kind(self) -> str:
        """What must agree for one definition to replace another."""
        if self.server:
            return f"MCP {self.server}"
        return re.sub(r"_\d{8}$", "", self.definition.type or "custom")

    @property
    def size(self) -> int:
        return len(dumps(self.definition.value, compact=True).encode())


class ToolChange(Struct, frozen=True):
    """What one block did to the tools."""

    name: str
    outcome: ToolOutcome
    tools: tuple[Tool, ...] = ()


class ToolTotals(Struct, frozen=True):
    """The quantities that the API limits."""

    deferred: int = 0
    inline: int = 0
    inline_bytes: int = 0

    def plus(self, tool: Tool | None, sign: int) -> "ToolTotals":
        """The totals with a tool counted if `sign` is 1, or taken off if it is -1."""
        if tool is None or tool.state == "withdrawn":
            return self
        totals = self
        if tool.state == "deferred":
            totals = replace(totals, deferred=totals.deferred + sign)
        if tool.inline:
            totals = replace(totals, inline=totals.inline + sign, inline_bytes=totals.inline_bytes + sign * tool.size)
        return totals


def toolset_name(server: str) -> str:
    return f"{server}_*"


def name_of(definition: Object) -> str:
    if definition.get("type") == "mcp_toolset":
        return toolset_name(as_text(definition.get("mcp_server_name")))
    return as_text(definition.get("name")) or re.sub(r"_toolset_\d{8}$", "", as_text(definition.get("type")))


def _option(toolset: Object, name: str, option: str) -> Json:
    own = dig(toolset, "configs", name, option)
    if own is None:
        return dig(toolset, "default_config", option)
    return own


def _deferrals(definition: Object) -> set[bool]:
    """For the tools that one definition enables, whether each is deferred. A toolset may hold both kinds."""
    kind = as_text(definition.get("type"))
    if definition.get("defer_loading") is True:
        return {True}
    if "toolset" not in kind:
        return {False}
    names = list(as_object(definition.get("configs")))
    if isinstance(definition.get("tools"), list):
        names = [as_text(member.get("name")) for member in objects(definition["tools"])]
    elif kind == "mcp_toolset" or len(names) < _DEFAULT_MEMBERS.get(kind, 0):
        names.append(_OTHER_MEMBERS)
    enabled = [name for name in names if _option(definition, name, "enabled") is not False]
    return {_option(definition, name, "defer_loading") is True for name in enabled}


def is_deferred(definition: Object) -> bool:
    """Whether all of it stays out of the prompt. One member that is offered gives a toolset its place there."""
    return _deferrals(definition) == {True}


def defers_any(definition: Object) -> bool:
    return True in _deferrals(definition)


def server_of(name: str) -> str:
    """The MCP server of a tool that a client names `mcp__server__tool`, or of a toolset."""
    if name.endswith("_*"):
        return name.removesuffix("_*")
    server, _ = mcp_parts(name)
    return server


def _members(toolset: Tool, listing: list[Object]) -> Iterator[Tool]:
    config = toolset.definition.fields
    for entry in listing:
        name = as_text(entry.get("name"))
        if _option(config, name, "enabled") is not False:
            configured: State = "deferred" if _option(config, name, "defer_loading") is True else "offered"
            state = toolset.state if toolset.how in ("offered", "withdrawn") else configured
            yield replace(toolset, name=f"{toolset.server}_{name}", state=state, definition=Block(entry), listed=False)


def _unserved(tool: Tool, path: Path) -> Tool:
    return replace(tool, state="withdrawn", since=path, how="withdrawn", served=False)


def _tools_of(definition: Block, path: Path) -> list[Tool]:
    fields = definition.fields
    # A toolset's own entry stands for the members that are not known by name.
    waits = is_deferred(fields) or _option(fields, _OTHER_MEMBERS, "defer_loading") is True
    tool = Tool(name_of(fields), "deferred" if waits else "offered", definition, path)
    if definition.type != "mcp_toolset":
        return [tool]
    pinned = isinstance(fields.get("tools"), list)
    toolset = replace(tool, server=as_text(fields.get("mcp_server_name")), listed=pinned)
    named = objects(fields["tools"]) if pinned else [{"name": name} for name in as_object(fields.get("configs"))]
    return [toolset, *_members(toolset, named)]


class Toolbox(Struct, frozen=True, eq=False):
    """The tools that are in force at one point of a conversation.

    `declared` can hold thousands of tools, so changes are kept beside it instead of copying it.
    """

    declared: dict[str, Tool]
    changed: dict[str, Tool]
    totals: ToolTotals

    @classmethod
    def of(cls, definitions: tuple[Block, ...]) -> "Toolbox":
        declared = {}
        for index, definition in enumerate(definitions):
            for tool in _tools_of(definition, ("tools", index)):
                declared[tool.name] = tool
        deferred = [tool for tool in declared.values() if tool.state == "deferred"]
        return cls(declared=declared, changed={}, totals=ToolTotals(deferred=len(deferred)))

    def get(self, name: str) -> Tool | None:
        return self.changed.get(name) or self.declared.get(name)

    def all(self) -> list[Tool]:
        return [tool for tool in (self.declared | self.changed).values() if not tool.listed]

    def after(self, change: ToolChange) -> "Toolbox":
        if not change.tools:
            return self
        totals = self.totals
        for tool in change.tools:
            totals = totals.plus(self.get(tool.name), -1).plus(tool, 1)
        return Toolbox(self.declared, self.changed | {tool.name: tool for tool in change.tools}, totals)

    def changes(self, block: Object, path: Path) -> list[ToolChange]:
        """What a block does to the tools. Most blocks do nothing."""
        match block.get("type"):
            case "tool_addition" if dig(block, "tool", "type") == "tool_definition":
                return [self._define(Block(block["tool"].get("definition")), path)]
            case "tool_addition":
                return self._refer(as_object(block.get("tool")), "offered", path)
            case "tool_removal":
                return self._refer(as_object(block.get("tool")), "withdrawn", path)
            case "mcp_tool_listing":
                return [self._list(block, path)]
            case "tool_result" | "tool_search_tool_result":
                found = objects(dig(block, "content", "tool_references") or block.get("content"))
                references = [entry for entry in found if entry.get("type") == "tool_reference"]
                return [self._load(as_text(reference.get("tool_name")), path) for reference in references]
        return []

    def _present(self, name: str) -> Tool | None:
        """The tool of that name, unless it is withdrawn."""
        tool = self.get(name)
        if tool and tool.state != "withdrawn":
            return tool
        return None

    def _define(self, definition: Block, path: Path) -> ToolChange:
        tools = _tools_of(definition, path)
        for tool in tools:
            rival = self._present(tool.name)
            if rival and rival.kind != tool.kind:
                return ToolChange(tool.name, "conflict")
        defined = tools[0]
        old = self._present(defined.name)
        if old and old.definition.key == definition.key:
            return ToolChange(defined.name, "unchanged")
        how: ToolOutcome = "redefined" if old else "defined"
        names = {tool.name for tool in tools}
        replaced = [tool for tool in self._served_by(defined.server) if tool.name not in names]
        if not defined.listed:  # a listing made earlier still holds, under the new configuration
            tools += _members(defined, [tool.definition.fields for tool in replaced])
        by_name = {tool.name: _unserved(tool, path) for tool in replaced}
        for tool in tools:
            by_name[tool.name] = replace(tool, how=how, inline=True)
        return ToolChange(defined.name, how, tuple(by_name.values()))

    def _served_by(self, server: str) -> list[Tool]:
        if not server:
            return []
        return [tool for tool in (self.declared | self.changed).values() if tool.server == server]

    def _refer(self, reference: Object, state: Literal["offered", "withdrawn"], path: Path) -> list[ToolChange]:
        name = as_text(reference.get("name"))
        server = as_text(reference.get("server_name"))
        match reference.get("type"):
            case "tool_reference":
                tool = self.get(name)
                targets = [tool] if tool and not tool.server else []
            case "mcp_toolset_reference":
                name = toolset_name(server)
                targets = [tool for tool in self._served_by(server) if tool.served]
            case "mcp_tool_reference":
                tool = self._member(server, name)
                name = f"{server}_{name}"
                targets = [tool] if tool else []
            case _:
                return []
        if not targets:
            return [ToolChange(name, "unresolved")]
        moved = tuple(replace(tool, state=state, since=path, how=state) for tool in targets if tool.state != state)
        return [ToolChange(name, state if moved else "unchanged", moved)]

    def _member(self, server: str, name: str) -> Tool | None:
        """A tool of an MCP server's toolset, which may have members that only its server knows."""
        full_name = f"{server}_{name}"
        if tool := self.get(full_name):
            return tool
        toolset = self.get(toolset_name(server))
        if toolset is None:
            return None
        return replace(toolset, name=full_name, definition=Block({"name": name}), listed=False)

    def _list(self, block: Object, path: Path) -> ToolChange:
        name = toolset_name(as_text(block.get("mcp_server_name")))
        toolset = self.get(name)
        if toolset is None:
            return ToolChange(name, "unresolved")
        if isinstance(toolset.definition.fields.get("tools"), list):
            return ToolChange(name, "unchanged")
        served = {tool.name: tool for tool in self._served_by(toolset.server) if tool.served and tool.name != name}
        tools = [replace(toolset, listed=True)]
        for member in _members(toolset, objects(block.get("tools"))):
            if known := served.pop(member.name, None):
                tools.append(replace(known, definition=member.definition))
            else:
                tools.append(replace(member, since=path, how="listed"))
        tools += [_unserved(tool, path) for tool in served.values()]
        return ToolChange(name, "listed", tuple(tools))

    def _load(self, name: str, path: Path) -> ToolChange:
        tool = self.get(name)
        if tool and tool.state != "deferred":
            return ToolChange(name, "unchanged")
        tool = tool or self._unlisted_member(name)
        if tool is None:
            return ToolChange(name, "unresolved")
        return ToolChange(name, "loaded", (replace(tool, state="offered", since=path, how="loaded"),))

    def _unlisted_member(self, name: str) -> Tool | None:
        for toolset in self.all():
            if "toolset" in toolset.definition.type and name.startswith(toolset.server):
                return replace(toolset, name=name, definition=Block({}))
        return None
