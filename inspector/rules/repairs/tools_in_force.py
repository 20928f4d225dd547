"""For a model or a platform without tool changes: `tools` as the changes leave it."""

from inspector.api.message import TOOL_CHANGES
from inspector.api.request import Request
from inspector.base.values import Json, Object, as_list, as_object, dig, without
from inspector.prompt.prompt import Prompt
from inspector.prompt.tools import Tool, Toolbox, is_deferred, name_of, toolset_name
from inspector.rules.repairs.small import guess, with_content
from inspector.rules.rule import Fix


def replacing_tool_changes(request: Request) -> Fix:
    fix = Fix("list the tools that are now in force in `tools`", without_tool_changes, ("tools",))
    return guess(fix, unless=are_changes_clear(request))


def are_changes_clear(request: Request) -> bool:
    """Whether each tool change takes effect. One that does not, such as a misspelt removal, would vanish unheeded."""
    steps = Prompt(request).steps
    has_tool_list = isinstance(request.get("tools"), list | None)
    for index, message in enumerate(request.messages):
        for n, block in enumerate(message.blocks):
            if block.type not in TOOL_CHANGES:
                continue
            outcomes = {change.outcome for change in steps[index + 1].changes.get(n, ())}
            takes_effect = message.role == "system" and outcomes and not outcomes & {"unresolved", "conflict"}
            if not takes_effect or not has_tool_list:
                return False
    return True


def without_tool_changes(request: Request) -> Request:
    tools = _in_force(as_list(request.get("tools")), Prompt(request).step.tools)
    for index in reversed(range(len(request.messages))):
        message = request.messages[index]
        if message.types & TOOL_CHANGES:
            kept = [block.value for block in message.blocks if block.type not in TOOL_CHANGES]
            request = with_content(request, index, kept)
    if tools:
        return request.set(("tools",), tools)
    return request.drop("tools")


def _in_force(declared: list[Json], toolbox: Toolbox) -> list[Json]:
    changed: dict[str, Object | None] = {}
    for tool in toolbox.changed.values():
        toolset = toolbox.get(toolset_name(tool.server)) if tool.server else None
        if toolset and toolset.name not in changed:
            changed[toolset.name] = _configured(toolset, toolbox)
        elif not toolset and tool.definition.fields:
            changed[tool.name] = _as_declared(tool)
    names = [name_of(as_object(definition)) for definition in declared]
    entries = [changed.get(name, definition) for name, definition in zip(names, declared, strict=True)]
    entries += [definition for name, definition in changed.items() if name not in names]
    return [definition for definition in entries if definition is not None]


def _as_declared(tool: Tool) -> Object | None:
    definition = tool.definition.fields
    if tool.state == "withdrawn":
        return None
    if tool.state == "deferred" or tool.how == "loaded":  # the search result that loaded it is still there
        return definition
    offered = without(definition, "defer_loading")
    if is_deferred(offered):  # a computer or browser toolset, member by member
        configs = as_object(offered.get("configs"))
        offered["configs"] = {name: without(as_object(config), "defer_loading") for name, config in configs.items()}
    return offered


def _configured(toolset: Tool, toolbox: Toolbox) -> Object:
    """An MCP toolset stays, since its server needs one, and its `configs` say what became of its tools."""
    definition = toolset.definition.fields
    default = as_object(definition.get("default_config"))
    configs = dict(as_object(definition.get("configs")))
    new_default = default | _options(toolset, default)
    for tool in toolbox.all():
        if tool.server != toolset.server or tool.name == toolset.name:
            continue
        name = tool.name.removeprefix(f"{tool.server}_")
        own = {key: value for key, value in as_object(dig(configs, name)).items() if value is not None}
        wanted = {"enabled": True} | default | own
        wanted |= _options(tool, wanted)
        inherited = {"enabled": True} | new_default | own
        if differences := {key: value for key, value in wanted.items() if inherited.get(key) != value}:
            configs[name] = own | differences
    options = {"default_config": new_default, "configs": configs}
    return definition | {key: value for key, value in options.items() if value}


def _options(tool: Tool, config: Object) -> Object:
    """What must change in the configuration of an MCP tool or toolset. Nothing that it disables is ever enabled."""
    if tool.state == "withdrawn":
        return {"enabled": False}
    if tool.state == "offered" and tool.how != "loaded" and config.get("defer_loading"):
        return {"defer_loading": False}
    return {}
