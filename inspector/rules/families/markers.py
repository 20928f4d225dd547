"""Which blocks and tools can carry a cache breakpoint."""

from inspector.api.message import THINKING
from inspector.api.path import Path, spell
from inspector.api.request import Request
from inspector.base.values import Json, as_list, as_object, dig
from inspector.prompt.prompt import Prompt, takes_marker
from inspector.prompt.tools import is_deferred, name_of
from inspector.rules.context import BlockSite, MessageSite, ToolSite
from inspector.rules.examples import (
    AGAIN,
    ASK,
    CALL,
    MARK,
    TOOLS,
    assistant,
    case,
    inline,
    reminder,
    result,
    system,
    text,
    thought,
    tool,
    user,
)
from inspector.rules.families.breakpoints import MARKED, marker_path
from inspector.rules.repairs.small import removing
from inspector.rules.rule import Family, Fix, FixPlan, Problem, Problems

family = Family("Cache breakpoints")


def _moving_back(block: Path) -> FixPlan:
    """To the last block before it that can take a breakpoint."""

    def plan(request: Request) -> Fix:
        source = marker_path(request, block)
        earlier = (place for place in Prompt(request).places_back(block) if place.path != block)
        target = next((place for place in earlier if takes_marker(place.block)), None)
        if target is None or target.block.marker is not None:
            return removing(source, "remove the breakpoint")
        return _lifting(source, target.path, request.get(*source))

    return plan


def _lifting(source: Path, block: Path, marker: Json) -> Fix:
    def lift(request: Request) -> Request:
        return request.delete(source).set((*block, "cache_control"), marker)

    return Fix(f"move the breakpoint to {spell(block)}", lift, target=block)


@family.message("system", failing=case(ASK, reminder(MARKED)), passing=case(user(MARKED), reminder("Be brief.")))
def breakpoint_on_reminder(site: MessageSite) -> Problems:
    """A turn-scoped message leaves the prompt at the next turn, so an entry that ended in it could never be read. Put
    the breakpoint at the end of the preceding user turn."""
    if not site.message.turn_scoped:
        return
    for n, block in enumerate(site.message.blocks):
        if block.marker is not None:
            path = (*site.path, "content", n)
            api_message = (
                f"{spell(path)}: cache_control is not permitted on a turn-scoped system message "
                "(clear_at: 'next_user_message')"
            )
            yield Problem(path, "A turn-scoped message cannot hold a breakpoint.", api_message, fix=_moving_back(path))


@family.block(
    *THINKING,
    "text",
    "fallback",
    "mcp_tool_listing",
    "tool_addition",
    failing=case(ASK, assistant(thought(cache_control=MARK), text("Yes.")), AGAIN),
    passing=case(ASK, assistant(thought(), text("Yes.", cache_control=MARK)), AGAIN),
)
def breakpoint_on_block(site: BlockSite) -> Problems:
    """Thinking, empty text, fallback markers, MCP listings and deferred inline tools cannot be marked. A later
    breakpoint takes them in."""
    block = site.block
    if block.marker is None or takes_marker(block) or site.message.turn_scoped:
        return
    name = f"a `{block.type}` block"
    api_message = None
    if block.type in THINKING:
        api_message = f"{spell(site.path)}.{block.type}.cache_control: Extra inputs are not permitted"
    elif block.type == "text":
        name = "empty text"
        api_message = f"{spell(site.path)}.text: cache_control cannot be set for empty text blocks"
    elif block.type == "tool_addition":
        name = "a deferred tool"
    yield Problem(site.path, f"A breakpoint cannot go on {name}.", api_message, fix=_moving_back(site.path))


@family.block(
    "tool_result",
    failing=case(ASK, CALL, user(result(content=[text("Frost", cache_control=MARK)])), tools=TOOLS),
    passing=case(ASK, CALL, user(result(cache_control=MARK)), tools=TOOLS),
)
def breakpoint_inside_result(site: BlockSite) -> Problems:
    """The marker goes on the `tool_result` itself, not on a block within its content."""
    for n, part in enumerate(as_list(site.block.fields.get("content"))):
        marker = dig(part, "cache_control")
        if marker:
            path = (*site.path, "content", n)
            api_message = (
                f"{spell(site.path)}.tool_result.content.{n}.cache_control: cache_control may not be specified within "
                "`tool_result.content`. Instead, place it directly on `tool_result`"
            )
            fix = _lifting((*path, "cache_control"), site.path, marker)
            yield Problem(path, "A breakpoint cannot go inside a result's content.", api_message, fix=fix)


@family.message(failing=case(user("Is the pass open?", cache_control=MARK)), passing=case(user(MARKED)))
def breakpoint_on_message(site: MessageSite) -> Problems:
    """Markers go on content blocks. A message has no such field."""
    marker = site.message.fields.get("cache_control")
    if not marker:
        return
    path = (*site.path, "cache_control")
    blocks = site.message.blocks
    fix = removing(path)
    if blocks and blocks[-1].fields and isinstance(marker, dict):
        fix = _lifting(path, (*site.path, "content", len(blocks) - 1), marker)
    api_message = f"{spell(path)}: Extra inputs are not permitted"
    yield Problem(path, "A breakpoint goes on a block, not on the message.", api_message, fix=fix)


@family.block(
    "tool_addition",
    failing=case(ASK, system(inline(tool("webcam", cache_control=MARK), cache_control=MARK)), tools=TOOLS),
    passing=case(ASK, system(inline(tool("webcam"), cache_control=MARK)), tools=TOOLS),
)
def breakpoint_twice(site: BlockSite) -> Problems:
    """An inline tool is marked on its block or in its definition, never on both."""
    inner = ("tool", "definition", "cache_control")
    if site.block.fields.get("cache_control") and dig(site.block.fields, *inner):
        fix = removing((*site.path, *inner), "remove the one in the definition")
        yield Problem(site.path, "Both this block and its definition have a breakpoint.", fix=fix)


@family.tool(
    failing=case(tools=[*TOOLS, tool("webcam", defer_loading=True, cache_control=MARK)]),
    passing=case(tools=[tool(cache_control=MARK), tool("webcam", defer_loading=True)]),
)
def breakpoint_on_deferred_tool(site: ToolSite) -> Problems:
    """A deferred tool is not in the prompt's prefix, so it cannot end one. Mark the last tool that is not deferred."""
    if site.path[0] != "tools" or not as_object(site.tool.get("cache_control")) or not is_deferred(site.tool):
        return
    fix = _moving_back(site.path)
    if site.tool.get("defer_loading") is True:
        api_message = (
            f"Tool '{name_of(site.tool)}' cannot have both defer_loading=true and cache_control set. "
            "Tools with defer_loading cannot use prompt caching."
        )
        yield Problem(site.path, "A breakpoint cannot go on a deferred tool.", api_message, fix=fix)
    elif site.type != "mcp_toolset":
        message = "A breakpoint should not go on a toolset whose members are deferred."
        yield Problem(site.path, message, severity="warning", fix=fix)
