"""Tool definitions and `tool_choice`."""

from functools import partial

from inspector.api.edits import text_block
from inspector.api.models import Model
from inspector.api.path import Path
from inspector.api.request import Request
from inspector.base.regex import Regex
from inspector.base.values import Json, as_list, as_object, as_text, dig
from inspector.prompt.prompt import Prompt
from inspector.prompt.tools import name_of
from inspector.rules.examples import ASK, CALL, TOOLS, case, result, tool, user
from inspector.rules.families.tool_changes import changes_with
from inspector.rules.fixes.common_fixes import changing, guess, removing, setting_to
from inspector.rules.fixes.feature_removal import letting_model_choose
from inspector.rules.names import nearest, suggesting
from inspector.rules.rule import Family, Fix, Problem, Problems, error_if
from inspector.rules.sites import TOOLS_CHANGE, ParameterSite, RequestSite, ToolSite, TurnSite

family = Family("Tools")

_FINE = case(tools=TOOLS)
LONGEST_TOOL_NAME = 128
_NOT_IN_NAME = Regex("[^a-zA-Z0-9_-]")
_FOUND = user(result(content=[{"type": "tool_reference", "tool_name": "webcam"}]))
_BUDGET = {"type": "enabled", "budget_tokens": 2048}
_MENTIONS = ("tool_use", "tool_reference")


def _with_mentions_renamed(value: Json, old: str, new: str) -> Json:
    """The value with a tool renamed in calls and references. What a call passes to its tool is left alone."""
    if isinstance(value, list):
        return [_with_mentions_renamed(item, old, new) for item in value]
    if not isinstance(value, dict):
        return value
    renamed = dict(value)
    for key, item in value.items():
        if key in ("name", "tool_name") and item == old and value.get("type") in _MENTIONS:
            renamed[key] = new
        elif key in ("content", "tool", "tool_references"):
            renamed[key] = _with_mentions_renamed(item, old, new)
    return renamed


def _with_tool_renamed(request: Request, path: Path, new: str) -> Request:
    old = request.get(*path)
    request = request.set(path, new)
    if request.get("tool_choice", "name") == old:
        request = request.set(("tool_choice", "name"), new)
    messages = [message.holding(_with_mentions_renamed(message.value, old, new)) for message in request.messages]
    return request.with_messages(messages)


def _renaming_tool(request: Request, path: Path, new: str) -> Fix:
    fix = Fix(f"call it `{new}` throughout", partial(_with_tool_renamed, path=path, new=new))
    namesakes = [tool for tool in Prompt(request).step.tools.all() if _legal_name(tool.name) == new]
    return guess(fix, unless=len(namesakes) <= 1)


def _legal_name(name: str) -> str:
    return _NOT_IN_NAME.sub("_", name)[:LONGEST_TOOL_NAME]


@family.tool(failing=case(tools=[tool("road.status")]), passing=_FINE)
def tool_name(site: ToolSite) -> Problems:
    """A custom tool's name has 1 to 128 letters, digits, `_` or `-`."""
    name = site.tool.get("name")
    if site.type != "custom" or not isinstance(name, str):
        return
    legal = _legal_name(name)
    if name and name == legal:
        return
    path = (*site.path, "name")
    fix = partial(_renaming_tool, path=path, new=legal) if legal else None
    yield Problem(path, "A tool needs a name of 1 to 128 letters, digits, `_` or `-`.", fix=fix)


@family.parameter("tools", failing=case(tools=TOOLS * 2), passing=_FINE)
def duplicate_tool(site: ParameterSite) -> Problems:
    """Each name may occur only once in `tools`, and each MCP server has one toolset there. The computer and browser
    toolsets take the names `computer` and `browser`."""
    by_name: dict[str, Json] = {}
    for n, definition in enumerate(map(as_object, as_list(site.value))):
        name = name_of(definition)
        if name in by_name:
            path = ("tools", n)
            is_toolset = "toolset" in as_text(definition.get("type"))
            yield Problem(
                path,
                f"`{name}` is declared twice.",
                api_message=None if is_toolset else "tools: Tool names must be unique.",
                fix=removing(path, "remove the identical copy") if by_name[name] == definition else None,
            )
        elif name and definition.get("type") != "function":
            by_name[name] = definition


@family.request(
    "deferred-tool",
    failing=case(tools=[tool(defer_loading=True)], betas=[]),
    passing=case(tools=[*TOOLS, tool("webcam", defer_loading=True)]),
)
def all_tools_deferred(site: RequestSite) -> Problems:
    """At least one tool must not be deferred; a tool search tool counts. Sources disagree on whether this holds with
    the inline-tools beta, so where that beta is or may be in use this is a warning."""
    section = site.prompt.declared.section
    if not section.blocks or section.places:
        return
    if site.setting.betas is None:
        may_be_allowed = "tool-change" in site.prompt.features
    else:
        may_be_allowed = site.setting.sends_beta("inline-tools")
    each_by_its_flag = all(block.fields.get("defer_loading") for block in section.blocks)
    fix = None
    if each_by_its_flag and not may_be_allowed:
        searches = (n for n, block in enumerate(section.blocks) if block.type.startswith("tool_search_"))
        first = next(searches, 0)
        fix = removing(("tools", first, "defer_loading"), f"load `{name_of(section.blocks[first].fields)}` at once")
        fix = guess(fix, unless=section.blocks[first].type.startswith("tool_search_"))
    yield Problem(
        ("tools",),
        "Every tool is deferred.",
        api_message="At least one tool must have defer_loading=false. All tools cannot be deferred.",
        severity=error_if(each_by_its_flag and not may_be_allowed),
        fix=fix,
    )


def _without_reference(content: Json, name: str) -> Json:
    if isinstance(content, dict):
        found = [item for item in as_list(content.get("tool_references")) if dig(item, "tool_name") != name]
        return content | {"tool_references": found}
    kept = [item for item in as_list(content) if dig(item, "tool_name") != name]
    return kept or [text_block(f"The tool {name} is no longer available.")]


@family.turn(
    TOOLS_CHANGE,
    failing=case(ASK, CALL, _FOUND, tools=TOOLS),
    passing=case(ASK, CALL, _FOUND, tools=[*TOOLS, tool("webcam", defer_loading=True)]),
)
def tool_reference_unresolved(site: TurnSite) -> Problems:
    """A tool that a tool search has found must stay defined for as long as that result is in the history."""
    if not site.setting.knows_tools:
        return
    for path, _, change in changes_with(site, "unresolved", "tool_result", "tool_search_tool_result"):
        name = change.name
        meant = nearest(name, [defined.name for defined in site.after.tools.all()])
        fix = changing((*path, "content"), partial(_without_reference, name=name), "remove the reference")
        if meant:
            rename = partial(_with_mentions_renamed, old=name, new=meant)
            fix = guess(changing((*path, "content"), rename, f"refer to `{meant}`"))
        yield Problem(
            path,
            suggesting(f"This result refers to `{name}`, which is not defined.", meant),
            api_message=f"Tool reference '{name}' not found in available tools",
            fix=fix,
        )


def _forceable(model: Model) -> bool:
    return "forced-tool" in model.features and "enabled" in model.thinking


def _forced_by_name(site: RequestSite, name: str) -> Problems:
    path = ("tool_choice", "name")
    tools = site.prompt.step.tools
    forced = tools.get(name)
    let_choose = letting_model_choose(site.request)
    if forced is None and site.setting.knows_tools and not site.setting.servers:
        meant = nearest(name, [defined.name for defined in tools.all()])
        yield Problem(
            path,
            suggesting(f"The forced tool `{name}` is not declared.", meant),
            api_message=f"Tool '{name}' not found in provided tools",
            fix=guess(setting_to(path, meant, f"force `{meant}`")) if meant else let_choose,
        )
    if forced is None:
        return
    callers = as_list(forced.definition.fields.get("allowed_callers"))
    if callers and "direct" not in callers:
        yield Problem(path, f"The forced tool `{name}` can only be called from code.", fix=let_choose)
    elif "_toolset_" in forced.definition.type:
        yield Problem(path, f"The {name} toolset cannot be forced by name.", fix=let_choose)


@family.request(
    "forced-tool",
    failing=case(tools=TOOLS, tool_choice={"type": "any"}, thinking=_BUDGET, on=_forceable),
    also_failing=[
        case(tools=TOOLS, tool_choice={"type": "tool", "name": "webcam"}, on=_forceable),
        case(tool_choice={"type": "any"}, on=_forceable),
    ],
    passing=case(tools=TOOLS, tool_choice={"type": "any"}, on=_forceable),
)
def forced_tool(site: RequestSite) -> Problems:
    """A forced tool must be declared, open to direct calls and no toolset, and cannot be combined with a manual
    thinking budget."""
    request = site.request
    if request.get("thinking", "type") == "enabled":
        yield Problem(
            ("tool_choice",),
            "A tool cannot be forced while manual thinking is on.",
            api_message="Thinking may not be enabled when tool_choice forces tool use.",
            fix=letting_model_choose(request),
        )
    has_tools = request.get("tools") or site.setting.servers or "inline-tool" in site.prompt.features
    if request.get("tool_choice", "type") == "any" and site.setting.knows_tools and not has_tools:
        yield Problem(
            ("tool_choice", "type"),
            "A call is forced, but the request has no tools.",
            api_message="tool_choice.any may only be specified while providing tools",
            fix=removing(("tool_choice",)),
        )
    name = as_text(request.get("tool_choice", "name"))
    if name and request.get("tool_choice", "type") == "tool":
        yield from _forced_by_name(site, name)
