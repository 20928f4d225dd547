"""Adding, withdrawing and defining tools in mid-conversation."""

from inspector.api.message import TOOL_CHANGES, Block, Message
from inspector.api.path import Path, spell
from inspector.api.request import Request
from inspector.api.values import as_text, dig
from inspector.prompt.steps import Step
from inspector.rules.context import At, Context
from inspector.rules.examples import ASK, SEARCH, TOOLS, Repeated, addition, case, inline, system, text, tool, user
from inspector.rules.placement import legal_place
from inspector.rules.rule import Family, Fix, Problem, Problems

family = Family("Tool changes")

_DEFERRED = [*TOOLS, tool("webcam", defer_loading=True)]
_COMPUTER = {"type": "computer_toolset_20260801"}
_REFERENCES = ("tool_reference", "mcp_tool_reference", "mcp_toolset_reference", "tool_definition")


def _into_system_message(index: int) -> Fix:
    def move(request: Request) -> Request:
        message = request.messages[index]
        changes = [block.value for block in message.blocks if block.type in TOOL_CHANGES]
        rest = [block.value for block in message.blocks if block.type not in TOOL_CHANGES]
        kept = [message.holding(message.fields | {"content": rest})] if rest else []
        request = request.spliced(index, index + 1, *kept)
        place = legal_place(request.messages, index + len(kept)) or index
        return request.spliced(place, place, Message.of({"role": "system", "content": changes}))

    return Fix("move the change into a system message", move)


@family.rule(
    "message",
    "user",
    "assistant",
    failing=case(user(text("Look for yourself."), addition("webcam")), tools=_DEFERRED),
    passing=case(user("Look for yourself."), system(addition("webcam")), tools=_DEFERRED),
)
def tool_change_outside_system(at: At) -> Problems:
    """Tools are the operator's to give and take, so `tool_addition` and `tool_removal` go in a system message."""
    if at.message.types & TOOL_CHANGES:
        api = (
            f"messages.{at.index}.content: 'tool_addition'/'tool_removal' blocks are only permitted within "
            'role: "system" messages'
        )
        message = "A tool change must be in a system message."
        yield Problem((*at.path, "content"), message, api, fix=_into_system_message(at.index))


@family.rule(
    "block",
    *TOOL_CHANGES,
    failing=case(ASK, system(addition("webcam")), tools=TOOLS),
    passing=case(ASK, system(addition("webcam")), tools=_DEFERRED),
)
def tool_change_unresolved(at: At, block: Block, path: Path) -> Problems:
    """A reference names a tool from `tools`, or one that an earlier block defined. So a tool must stay in `tools` for
    as long as the history mentions it. An MCP tool is named with `mcp_tool_reference`, not as `server_tool`."""
    for change in at.after.changes.get(int(path[-1]), ()):
        if change.outcome == "unresolved" and not at.setting.partial:
            api = f"{spell(path)}: tool_addition/tool_removal references unknown tool '{change.name}'"
            message = f"`{change.name}` is not in `tools`, nor defined before this block."
            yield Problem(path, message, api, "tool_reference_unresolved")


@family.rule(
    "block",
    "tool_addition",
    failing=case(ASK, system(inline(tool("web_search"))), tools=[SEARCH]),
    passing=case(ASK, system(inline(tool(description="Now by the hour."))), tools=TOOLS),
)
def tool_name_conflict(at: At, block: Block, path: Path) -> Problems:
    """An inline definition may replace a tool of the same kind, with a new schema or a newer version. It cannot take
    the name of an available tool of another kind, or from another MCP server."""
    for change in at.after.changes.get(int(path[-1]), ()):
        if change.outcome == "conflict":
            yield Problem(path, f"`{change.name}` already names a tool of another kind.", None, "tool_name_conflict")


@family.rule(
    "block",
    *TOOL_CHANGES,
    failing=case(ASK, system(inline(_COMPUTER)), tools=TOOLS),
    passing=case(ASK, system(inline(tool("webcam"))), tools=TOOLS),
)
def tool_change_form(at: At, block: Block, path: Path) -> Problems:
    """An addition holds a reference or a definition, and a removal only a reference. Computer use and browser use
    cannot be defined inline: declare them in `tools` and add them by reference."""
    kind, definition = dig(block.fields, "tool", "type"), dig(block.fields, "tool", "definition")
    if isinstance(block.fields.get("tool"), dict) and kind not in _REFERENCES:
        message = f"`tool.type` should be one of {', '.join(_REFERENCES)}."
        yield Problem((*path, "tool"), message, severity="warning" if as_text(kind) else None)
    elif kind == "tool_definition" and block.type == "tool_removal":
        yield Problem(path, "A removal names its tool by reference, not by definition.")
    elif kind == "tool_definition" and not (definition and isinstance(definition, dict)):
        yield Problem((*path, "tool"), "`tool_definition` needs a `definition` object.")
    elif as_text(dig(definition, "type")).startswith(("computer_", "browser_")):
        yield Problem(path, "Computer use and browser use cannot be defined inline.")


def _excess(step: Step) -> str:
    totals, limits = step.tools.totals, step.declared.catalog.limits
    if max(totals.deferred, totals.inline) > limits["available_tools"]:
        kind = "deferred" if totals.deferred > totals.inline else "inline"
        return f"More than {limits['available_tools']:,} {kind} tools are available here."
    too_large = totals.inline_bytes > limits["tool_bytes"]
    return f"The inline definitions come to more than {limits['tool_bytes']:,} bytes here." if too_large else ""


@family.rule(
    "message",
    failing=case(ASK, system(inline(tool("atlas", description=Repeated("Every road. ", 400_000)))), tools=TOOLS),
    passing=case(ASK, system(inline(tool("atlas", description="Every road."))), tools=TOOLS),
)
def too_many_tools(at: At) -> Problems:
    """After any message, at most 10,000 deferred tools and 10,000 inline tools may be available, and the inline
    definitions may total 4 MB. Withdrawn tools do not count."""
    if (at.after.changes or not at.index) and (excess := _excess(at.after)) and not (at.index and _excess(at.before)):
        yield Problem(at.path if at.after.changes else ("tools",), excess, None, "available_tools_limit_exceeded")


@family.rule(
    "request",
    severity="warning",
    failing=case(tools=[tool("atlas", description=Repeated("Every road. ", 400_000))]),
    passing=case(tools=TOOLS),
)
def tool_text_too_large(context: Context) -> Problems:
    """The tools may come to 4 MB as the prompt renders them. That text is unpublished, so this goes by their JSON, and
    is a warning."""
    part, step, limit = (
        context.request.fields.get("tools"),
        context.prompt.step,
        context.request.catalog.limits["tool_bytes"],
    )
    may_exceed = part and len(part.raw) + step.tools.totals.inline_bytes > limit and not _excess(step)
    if may_exceed and sum(x.size for x in step.tools.all() if x.state != "deferred") > limit:
        yield Problem(
            ("tools",), f"The tools come to more than {limit:,} bytes.", None, "available_tools_limit_exceeded"
        )
