"""Tool definitions and `tool_choice`."""

import re
from functools import lru_cache

from inspector.api.message import Block
from inspector.api.models import Model
from inspector.api.path import Path, spell
from inspector.api.values import Object, as_list, as_object, as_text
from inspector.prompt.head import Declared
from inspector.prompt.tools import name_of
from inspector.rules.context import At, Context, Setting
from inspector.rules.examples import ASK, CALL, TOOLS, case, result, tool, user
from inspector.rules.rule import Family, Problem, Problems, removing, setting_to

family = Family("Tools")

_FINE = case(tools=TOOLS)
_NAME = "^[a-zA-Z0-9_-]{1,128}$"
_PROPERTY = "^[a-zA-Z0-9_.-]{1,64}$"
_FOUND = user(result(content=[{"type": "tool_reference", "tool_name": "webcam"}]))
_BUDGET = {"type": "enabled", "budget_tokens": 2048}


def is_custom(tool: Object) -> bool:
    return tool.get("type") in (None, "custom")


@family.rule("tool", failing=case(tools=[tool("road.status")]), passing=_FINE)
def tool_name(setting: Setting, tool: Object, path: Path) -> Problems:
    """A custom tool's name has 1 to 128 letters, digits, `_` or `-`."""
    if is_custom(tool) and not re.fullmatch(_NAME[1:-1], as_text(tool.get("name"))):
        yield Problem((*path, "name"), "A tool needs a name of 1 to 128 letters, digits, `_` or `-`.")


@lru_cache(maxsize=64)
def _repeated_names(declared: Declared) -> list[Problem]:
    first: dict[str, Block] = {}
    problems = []
    for n, definition in enumerate(declared.section.blocks):
        name = name_of(definition.fields)
        if name and (twin := first.setdefault(name, definition)) is not definition:
            fix = removing(("tools", n), "remove the identical copy") if twin.value == definition.value else None
            api = None if definition.type == "mcp_toolset" else "tools: Tool names must be unique."
            problems.append(Problem(("tools", n), f"`{name}` is declared twice.", api, fix=fix))
    return problems


@family.rule("request", failing=case(tools=TOOLS * 2), passing=_FINE)
def duplicate_tool(context: Context) -> Problems:
    """Each name occurs once in `tools`, and each MCP server has one toolset there."""
    yield from _repeated_names(context.prompt.declared)


@family.rule("tool", failing=case(tools=[tool(input_schema={"properties": {}})]), passing=_FINE)
def input_schema(setting: Setting, tool: Object, path: Path) -> Problems:
    """A custom tool's `input_schema` has `type: "object"` at its root, no `oneOf`, `allOf` or `anyOf` there, and
    property names of up to 64 letters, digits, `_`, `.` or `-`."""
    if not is_custom(tool):
        return
    schema, here, place = tool.get("input_schema"), (*path, "input_schema"), f"{spell(path)}.custom.input_schema"
    if not isinstance(schema, dict):
        cause = "Field required" if schema is None else "Input does not match the expected shape."
        yield Problem(here, "A custom tool needs an `input_schema` object.", f"{place}: {cause}")
    elif "type" not in schema:
        fix = setting_to((*here, "type"), "object", 'add `type: "object"`')
        yield Problem(here, "The schema's root needs a `type`.", f"{place}.type: Field required", fix=fix)
    elif schema["type"] != "object":
        yield Problem(here, "The schema's root must be an object.", f"{place}.type: Input should be 'object'")
    elif schema.keys() & {"oneOf", "allOf", "anyOf"}:
        api = f"{place}: input_schema does not support oneOf, allOf, or anyOf at the top level"
        yield Problem(here, "The schema's root cannot have `oneOf`, `allOf` or `anyOf`.", api)
    for name in as_object(as_object(schema).get("properties")):
        if not re.fullmatch(_PROPERTY[1:-1], name):
            api = f"{place}.properties: Property keys should match pattern '{_PROPERTY}'"
            yield Problem((*here, "properties"), f"`{name}` is not allowed as a property's name.", api)


@family.rule(
    "request",
    failing=case(tools=[tool(defer_loading=True)], betas=[]),
    passing=case(tools=[*TOOLS, tool("webcam", defer_loading=True)]),
)
def all_tools_deferred(context: Context) -> Problems:
    """At least one tool must not be deferred; a tool search tool counts. Sources disagree on whether this holds with
    the inline-tools beta, so where that beta is or may be in use this is a warning."""
    tools, betas = context.prompt.declared.section.blocks, context.request.betas
    if tools and not context.prompt.declared.section.places and all(x.fields.get("defer_loading") for x in tools):
        inline = "tool-change" in context.prompt.features if betas is None else any("inline-tools" in x for x in betas)
        api = "At least one tool must have defer_loading=false. All tools cannot be deferred."
        yield Problem(("tools",), "Every tool is deferred.", api, severity="warning" if inline else None)


@family.rule(
    "block",
    "tool_result",
    "tool_search_tool_result",
    failing=case(ASK, CALL, _FOUND, tools=TOOLS),
    passing=case(ASK, CALL, _FOUND, tools=[*TOOLS, tool("webcam", defer_loading=True)]),
)
def tool_reference_unresolved(at: At, block: Block, path: Path) -> Problems:
    """A tool that a search result refers to must stay defined for as long as that result is in the history."""
    for change in at.after.changes.get(int(path[-1]), ()):
        if change.outcome == "unresolved" and not at.setting.partial:
            api = f"Tool reference '{change.name}' not found in available tools"
            yield Problem(path, f"This result refers to `{change.name}`, which is not defined.", api)


@family.rule("tool", failing=case(tools=[{"type": "computer_20251124", "name": "computer"}]), passing=_FINE)
def tool_type_unsupported(setting: Setting, tool: Object, path: Path) -> Problems:
    """Newer models drop some versions of Anthropic's own tools."""
    if (model := setting.model) and (kind := tool.get("type")) in model.rejected_tools:
        yield Problem(
            path, f"{model.id} does not support {kind}.", f"'{model.id}' does not support tool types: {kind}.…"
        )


def _forceable(model: Model) -> bool:
    return "forced-tool" in model.features and "enabled" in model.thinking


@family.rule(
    "request",
    failing=case(tools=TOOLS, tool_choice={"type": "any"}, thinking=_BUDGET, on=_forceable),
    passing=case(tools=TOOLS, tool_choice={"type": "any"}, on=_forceable),
)
def forced_tool(context: Context) -> Problems:
    """A forced tool must be declared and open to direct calls, and cannot be combined with a manual thinking budget."""
    request, name = context.request, as_text(context.request.get("tool_choice", "name"))
    if "forced-tool" in context.prompt.features and request.get("thinking", "type") == "enabled":
        api = "Thinking may not be enabled when tool_choice forces tool use."
        yield Problem(("tool_choice",), "A tool cannot be forced while manual thinking is on.", api)
    tools, known = context.prompt.step.tools, not (context.setting.partial or context.setting.servers)
    if request.get("tool_choice", "type") == "tool" and known and not tools.get(name):
        api = f"Tool '{name}' not found in provided tools"
        yield Problem(("tool_choice", "name"), f"The forced tool `{name}` is not declared.", api)
    forced = tools.get(name) if request.get("tool_choice", "type") == "tool" else None
    if forced and (callers := as_list(forced.definition.fields.get("allowed_callers"))) and "direct" not in callers:
        yield Problem(("tool_choice", "name"), f"The forced tool `{name}` can only be called from code.")
