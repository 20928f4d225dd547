"""Adding, withdrawing and defining tools in mid-conversation."""

from collections.abc import Iterator
from functools import partial

from inspector.api.edits import with_content
from inspector.api.message import TOOL_CHANGES, Block, Message
from inspector.api.path import Path, spell
from inspector.api.request import Request
from inspector.base.values import as_list, as_text, dig
from inspector.prompt.steps import Step
from inspector.prompt.tools import Toolbox, ToolChange, is_deferred, name_of
from inspector.rules.examples import (
    ASK,
    COMPUTER,
    SEARCH,
    TOOLS,
    Repeated,
    addition,
    case,
    inline,
    system,
    text,
    tool,
    user,
)
from inspector.rules.fixes.common_fixes import guess, removing_block, setting_to
from inspector.rules.fixes.system_messages import legal_place, moved_on
from inspector.rules.names import nearest, suggesting
from inspector.rules.rule import Family, Fix, Problem, Problems
from inspector.rules.sites import (
    FIRST_MESSAGE,
    TOOLS_CHANGE,
    BlockSite,
    MessageSite,
    RequestSite,
    RuleContext,
    TurnSite,
)

family = Family("Tool changes")

_DEFERRED = [*TOOLS, tool("webcam", defer_loading=True)]
_ATLAS = tool("atlas", description=Repeated("Every road. ", 400_000))


def changes_with(site: TurnSite, outcome: str, *block_types: str) -> Iterator[tuple[Path, Block, ToolChange]]:
    """The changes that this message's blocks of those types tried to make, and that came out so."""
    for n, changes in site.after.changes.items():
        block = site.message.blocks[n]
        for change in changes:
            if change.outcome == outcome and block.type in block_types:
                yield site.block_path(n), block, change


def _into_system_message(request: Request, index: int) -> Request:
    blocks = request.messages[index].blocks
    changes = [block.value for block in blocks if block.type in TOOL_CHANGES]
    rest = [block.value for block in blocks if block.type not in TOOL_CHANGES]
    request = with_content(request, index, rest)
    place = index + 1 if rest else index
    legal = legal_place(request.messages, place)
    if legal is not None and legal < place:
        place = legal
    request = request.spliced(place, place, Message.of({"role": "system", "content": changes}))
    return moved_on(request, place)


@family.message(
    *TOOL_CHANGES,
    failing=case(user(text("Look for yourself."), addition("webcam")), tools=_DEFERRED),
    passing=case(user("Look for yourself."), system(addition("webcam")), tools=_DEFERRED),
)
def tool_change_outside_system(site: MessageSite) -> Problems:
    """`tool_addition` and `tool_removal` go only in a system message, since tools are the operator's to give and
    take."""
    if site.message.role in ("user", "assistant"):
        api_message = (
            f"messages.{site.index}.content: 'tool_addition'/'tool_removal' blocks are only permitted within "
            'role: "system" messages'
        )
        fix = Fix("move the change into a system message", partial(_into_system_message, index=site.index))
        fix = guess(fix, unless="tool_addition" not in site.message.types)  # only the operator may give a tool
        yield Problem((*site.path, "content"), "A tool change must be in a system message.", api_message, fix=fix)


def _unresolved(path: Path, block: Block, name: str, tools: Toolbox) -> Problem:
    message = f"`{name}` is not in `tools`, nor defined before this block."
    # A removal may be meant for a tool that is there under another name.
    fix = guess(removing_block(path, "remove this change"), unless=block.type == "tool_addition")
    if dig(block.fields, "tool", "type") == "tool_reference":
        defined = tools.all()
        servers = [tool.server for tool in defined if tool.server and name.startswith(f"{tool.server}_")]
        meant = nearest(name, [tool.name for tool in defined if not tool.server])
        if servers:
            member = name.removeprefix(f"{servers[0]}_")
            reference = {"type": "mcp_tool_reference", "server_name": servers[0], "name": member}
            message = f"`{name}` is a tool of the MCP server `{servers[0]}`, so it takes an `mcp_tool_reference`."
            fix = guess(setting_to((*path, "tool"), reference, "name it by its server"), unless=len(set(servers)) == 1)
        elif meant:
            message = suggesting(message, meant)
            fix = guess(setting_to((*path, "tool", "name"), meant, f"refer to `{meant}`"))
    return Problem(
        path,
        message,
        api_message=f"{spell(path)}: tool_addition/tool_removal references unknown tool '{name}'",
        error_code="tool_reference_unresolved",
        fix=fix,
    )


@family.turn(
    TOOLS_CHANGE,
    failing=case(ASK, system(addition("webcam")), tools=TOOLS),
    passing=case(ASK, system(addition("webcam")), tools=_DEFERRED),
)
def tool_change_unresolved(site: TurnSite) -> Problems:
    """A tool change must refer to a tool in `tools`, or to one that an earlier block defined. So a tool must stay in
    `tools` for as long as the history mentions it. An MCP tool is named with `mcp_tool_reference`, not as
    `server_tool`."""
    if site.setting.knows_tools:
        for path, block, change in changes_with(site, "unresolved", *TOOL_CHANGES):
            yield _unresolved(path, block, change.name, site.after.tools)


@family.turn(
    TOOLS_CHANGE,
    failing=case(ASK, system(inline(tool("web_search"))), tools=[SEARCH]),
    passing=case(ASK, system(inline(tool(description="Now by the hour."))), tools=TOOLS),
)
def tool_name_conflict(site: TurnSite) -> Problems:
    """An inline definition cannot take the name of an available tool of another kind, or from another MCP server. It
    may replace a tool of the same kind, with a new schema or a newer version."""
    for path, _, change in changes_with(site, "conflict", "tool_addition"):
        yield Problem(path, f"`{change.name}` already names a tool of another kind.", error_code="tool_name_conflict")


def _declared_instead(request: Request, path: Path) -> Request:
    definition = request.get(*path, "tool", "definition")
    name = name_of(definition)
    request = request.set((*path, "tool"), {"type": "tool_reference", "name": name})
    tools = as_list(request.get("tools"))
    if definition in tools:
        return request
    return request.set(("tools",), [*tools, definition])


@family.block(
    *TOOL_CHANGES,
    failing=case(ASK, system(inline(COMPUTER)), tools=TOOLS),
    passing=case(ASK, system(inline(tool("webcam"))), tools=TOOLS),
)
def tool_change_form(site: BlockSite) -> Problems:
    """A `tool_addition` holds a reference or a definition, and a `tool_removal` only a reference. Computer use and
    browser use cannot be defined inline: declare them in `tools` and add them by reference."""
    definition = dig(site.block.fields, "tool", "definition")
    if dig(site.block.fields, "tool", "type") != "tool_definition" or not isinstance(definition, dict):
        return
    if site.block.type == "tool_removal":
        reference = {"type": "tool_reference", "name": name_of(definition)}
        if definition.get("type") == "mcp_toolset":
            reference = {"type": "mcp_toolset_reference", "server_name": as_text(definition.get("mcp_server_name"))}
        fix = setting_to((*site.path, "tool"), reference, "name it by reference")
        yield Problem(site.path, "A removal names its tool by reference, not by definition.", fix=fix)
    elif as_text(definition.get("type")).startswith(("computer_", "browser_")):
        fix = Fix("declare it in `tools`", partial(_declared_instead, path=site.path))
        fix = guess(fix, unless=not is_deferred(definition))  # the reference that is left would offer it
        yield Problem(site.path, "Computer use and browser use cannot be defined inline.", fix=fix)


def _excess(step: Step, setting: RuleContext) -> str | None:
    totals = step.tools.totals
    most_tools = setting.catalog.limits["available_tools"]
    most_bytes = setting.catalog.limits["tool_bytes"]
    if totals.deferred > most_tools:
        return f"More than {most_tools:,} deferred tools are available here."
    if totals.inline > most_tools:
        return f"More than {most_tools:,} inline tools are available here."
    if totals.inline_bytes > most_bytes:
        return f"The inline definitions come to more than {most_bytes:,} bytes here."
    return None


@family.turn(
    FIRST_MESSAGE,
    TOOLS_CHANGE,
    failing=case(ASK, system(inline(_ATLAS)), tools=TOOLS),
    passing=case(ASK, system(inline(tool("atlas", description="Every road."))), tools=TOOLS),
)
def too_many_tools(site: TurnSite) -> Problems:
    """After any message, at most 10,000 deferred tools, 10,000 inline tools and 4 MB of inline definitions may be
    available. Withdrawn tools do not count."""
    excess = _excess(site.after, site.setting)
    already_reported = site.index > 0 and _excess(site.before, site.setting)
    if excess and not already_reported:
        path = site.path if site.after.changes else ("tools",)
        yield Problem(path, excess, error_code="available_tools_limit_exceeded")


@family.request("tools", severity="warning", failing=case(tools=[_ATLAS]), passing=case(tools=TOOLS))
def tool_text_too_large(site: RequestSite) -> Problems:
    """The tools may come to at most 4 MB as the prompt renders them. That text is unpublished, so this goes by their
    JSON, and is a warning."""
    step = site.prompt.step
    limit = site.setting.catalog.limits["tool_bytes"]
    at_most = len(site.request.fields["tools"].raw) + step.tools.totals.inline_bytes
    if at_most <= limit or _excess(step, site.setting):
        return
    if sum(tool.size for tool in step.tools.all() if tool.state != "deferred") > limit:
        message = f"The tools come to more than {limit:,} bytes."
        yield Problem(("tools",), message, error_code="available_tools_limit_exceeded")
