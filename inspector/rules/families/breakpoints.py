"""Cache breakpoints: how many, in what order and form, on which blocks, and whether they cache anything."""

from inspector.api.edits import marker_path
from inspector.api.envelope import Envelope
from inspector.api.message import THINKING
from inspector.api.path import Path, index_in, spell
from inspector.api.request import Request
from inspector.api.tokens import may_reach
from inspector.api.wording import about
from inspector.base.values import Json, Object, as_list, as_object, dig
from inspector.prompt.prompt import Breakpoint, Prompt, takes_marker
from inspector.prompt.tools import is_deferred, name_of
from inspector.rules.examples import (
    AGAIN,
    ASK,
    CALL,
    HOUR,
    MARK,
    TOOLS,
    Repeated,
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
from inspector.rules.fixes.common_fixes import removing, removing_fields, setting_to
from inspector.rules.rule import SIZE, Family, Fix, FixPlan, Problem, Problems
from inspector.rules.sites import MARKERS, BlockSite, MessageSite, RequestSite, ToolSite

family = Family("Cache breakpoints")

_MARKED = text("Is the pass open?", cache_control=MARK)
_MARKED_HOUR = text("Is the pass open?", cache_control=HOUR)
_SCOPED = text("Is the pass open?", cache_control=MARK | {"scope": "global"})
_ORDER = (
    "a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block. "
    "Note that blocks are processed in the following order: `tools`, `system`, `messages`."
)
_AUTOMATIC: Path = ("cache_control",)
_TTLS = ("5m", "1h")
_AN_HOUR = ("60m", "3600", "3600s", "1hr", "1H", "1 hour")
_NAMED = 3  # places in a fix's label


def _unmarking(blocks: list[Path]) -> Fix:
    def unmark(request: Request) -> Request:
        for block in blocks:
            request = request.delete(marker_path(request, block))
        return request

    named = ", ".join(map(spell, blocks[:_NAMED]))
    more = "…" if len(blocks) > _NAMED else ""
    return Fix(f"remove the oldest: {named}{more}", unmark)


def _sent_breakpoints(site: RequestSite) -> list[Breakpoint]:
    """The breakpoints that count in this request. Those on the turns that a thread has stored no longer count."""
    if site.thread is None:
        return site.prompt.explicit
    stored = range(site.thread.stored)
    return [point for point in site.prompt.explicit if index_in("messages", point.path) not in stored]


@family.request(
    MARKERS,
    failing=case(user(*[_MARKED] * 5)),
    also_failing=[case(user(*[_MARKED] * 5), thread={"type": "create"})],
    passing=case(user(*[_MARKED] * 4)),
)
def too_many_breakpoints(site: RequestSite) -> Problems:
    """A request may have at most four breakpoints, and a top-level `cache_control` always counts as one. The usual
    cause is marking each new turn without unmarking the old ones. In a thread, those on stored turns do not count."""
    limit = site.setting.catalog.limits["breakpoints"]
    paths = [point.path for point in _sent_breakpoints(site)]
    count = len(paths)
    if isinstance(site.request.get("cache_control"), dict):
        count += 1
    if count <= limit:
        return
    api_message = f"A maximum of {limit} blocks with cache_control may be provided. Found {count}."
    error_code = None
    if site.thread or site.request.get("thread"):
        api_message = (
            f"thread: a maximum of {limit} blocks with cache_control may be provided when `thread` is set. "
            f"Found {count}."
        )
        error_code = "thread_unsupported_request"
    # Those in `messages` go first, and the last one stays: it is the one that caches the most.
    expendable = sorted(paths[:-1], key=lambda path: path[0] != "messages")
    yield Problem(
        paths[limit] if len(paths) > limit else _AUTOMATIC,
        f"There are {count} breakpoints, and the limit is {limit}.",
        api_message=api_message,
        error_code=error_code,
        fix=_unmarking(expendable[: count - limit]),
    )


def _shortening(blocks: list[Path]) -> Fix:
    def shorten(request: Request) -> Request:
        for block in blocks:
            request = request.set((*marker_path(request, block), "ttl"), "5m")
        return request

    if len(blocks) == 1:
        return Fix("make this one 5m too", shorten)
    return Fix("make this one and the later ones 5m too", shorten)


def _automatic_ttl(automatic: Breakpoint, explicit: list[Breakpoint], short: Path | None) -> Problems:
    path = (*_AUTOMATIC, "ttl")
    twin = next((point for point in explicit if point.path == automatic.path), None)
    if twin and twin.ttl != automatic.ttl:
        api_message = (
            f"Top-level cache_control has ttl='{automatic.ttl}' but the target block already has cache_control with "
            f"ttl='{twin.ttl}'. When both are specified on the same block, they must have matching TTLs."
        )
        fix = setting_to(path, twin.ttl, f"make the automatic one {twin.ttl}")
        yield Problem(_AUTOMATIC, f"The breakpoint on {spell(twin.path)} has another TTL.", api_message, fix=fix)
    elif automatic.ttl == "1h" and short:
        fix = setting_to(path, "5m", "make the automatic one 5m")
        yield Problem(_AUTOMATIC, f"A 1h breakpoint cannot come after the 5m one at {spell(short)}.", fix=fix)


@family.request(
    MARKERS,
    failing=case(user(_MARKED, _MARKED_HOUR)),
    also_failing=[case(user(_MARKED), cache_control=HOUR)],
    passing=case(user(_MARKED_HOUR, _MARKED)),
)
def ttl_order(site: RequestSite) -> Problems:
    """All 1-hour breakpoints must come before all 5-minute ones, through tools, system and messages. The automatic
    breakpoint is the last, and must agree with a marker on its own block."""
    explicit = _sent_breakpoints(site)
    short = None
    late = []
    for point in explicit:
        if point.ttl == "5m":
            short = short or point.path
        elif short:
            late.append(point.path)
    if short and late:
        path = (*late[0], "cache_control", "ttl")
        yield Problem(
            path,
            f"A 1h breakpoint cannot come after the 5m one at {spell(short)}.",
            api_message=f"{spell(path)}: {_ORDER}",
            fix=_shortening(late),
        )
    if site.prompt.automatic:
        yield from _automatic_ttl(site.prompt.automatic, explicit, short)


def _is_well_formed(marker: Object) -> bool:
    return marker.get("type") == "ephemeral" and marker.get("ttl") in (None, *_TTLS)


def _malformed(marker: Object, path: Path) -> Problem:
    fixed = marker | {"type": "ephemeral"}
    if marker.get("ttl") not in (None, *_TTLS):
        fixed["ttl"] = "1h" if str(marker["ttl"]) in _AN_HOUR else "5m"
    fix = setting_to(path, fixed, f"make it ephemeral, for {fixed.get('ttl') or '5m'}")
    return Problem(path, 'A breakpoint has `type: "ephemeral"`, and its `ttl` is "5m" or "1h".', fix=fix)


@family.request(MARKERS, failing=case(cache_control=MARK | {"ttl": "10m"}), passing=case(cache_control=HOUR))
def breakpoint_form(site: RequestSite) -> Problems:
    """A `cache_control` is `{"type": "ephemeral"}`, with an optional `ttl` of "5m" or "1h"."""
    automatic = site.request.get("cache_control")
    if isinstance(automatic, dict) and not _is_well_formed(automatic):
        yield _malformed(automatic, _AUTOMATIC)
    for point in site.prompt.explicit:
        if point.place and _is_well_formed(point.place.block.marker or {}):
            continue
        path = marker_path(site.request, point.path)
        marker = as_object(site.request.get(*path))
        if not _is_well_formed(marker):
            yield _malformed(marker, path)


@family.request(
    MARKERS,
    severity="warning",
    failing=case(user(_SCOPED), via=Envelope(platform="bedrock")),
    passing=case(user(_MARKED), via=Envelope(platform="bedrock")),
)
def breakpoint_scope(site: RequestSite) -> Problems:
    """Bedrock has been reported to reject the undocumented `scope` that Claude Code gives some breakpoints."""
    if not site.setting.on_bedrock:
        return
    paths = [(*marker_path(site.request, point.path), "scope") for point in site.prompt.explicit]
    scopes = [path for path in paths if site.request.get(*path) is not None]
    if scopes:
        yield Problem(
            scopes[0], "Bedrock may reject a breakpoint's `scope`. Leave it out.", fix=removing_fields(scopes)
        )


@family.request(
    MARKERS,
    severity="warning",
    failing=case(cache_control=MARK),
    passing=case(system=Repeated("Report each road's surface and closures. ", 90), cache_control=MARK),
)
def breakpoints_below_minimum(site: RequestSite) -> Problems:
    """A breakpoint silently caches nothing if its prefix is shorter than the model's minimum. Sizes are estimates, so
    near the minimum this is only a note."""
    model = site.setting.model
    prompt = site.prompt
    last = next((point for point in reversed(prompt.breakpoints) if point.place), None)
    if model is None or last is None or site.setting.partial or site.setting.counting or site.request.bare:
        return
    tokens = prompt.tokens(last.place)
    _, unknown_parts = prompt.estimate(last.place)
    if tokens >= model.min_cache or unknown_parts:
        return
    sizes = f"the prefix has {about(tokens)} tokens and the minimum is {model.min_cache:,}"
    if may_reach(tokens, model.min_cache):
        yield Problem(last.path, f"This may be too short to be cached: {sizes}.", severity="note", subject=SIZE)
    else:
        yield Problem(last.path, f"Nothing is cached: {sizes}.", subject=SIZE)


@family.request(
    "cache_control",
    severity="warning",
    failing=case(cache_control=MARK, via=Envelope(platform="bedrock")),
    passing=case(user(_MARKED), via=Envelope(platform="bedrock")),
)
def automatic_caching_on_bedrock(site: RequestSite) -> Problems:
    """Sources disagree on whether Bedrock's InvokeModel takes a top-level `cache_control`. Explicit markers work."""
    if site.setting.platform == "bedrock" and site.request.get("cache_control"):
        message = "Bedrock may reject automatic caching, above all on older models. Mark the last block instead."
        yield Problem(_AUTOMATIC, message)


# Which blocks and tools can carry a cache breakpoint.


def _moving_back(block: Path) -> FixPlan:
    """A fix that moves a marker to the last block before it that can take a breakpoint."""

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


@family.message("system", failing=case(ASK, reminder(_MARKED)), passing=case(user(_MARKED), reminder("Be brief.")))
def breakpoint_on_reminder(site: MessageSite) -> Problems:
    """A turn-scoped message cannot hold a breakpoint. It leaves the prompt at the next turn, so an entry that ended in
    it could never be read. Put the breakpoint at the end of the preceding user turn."""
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
    also_failing=[case(user(text("Open?"), text("", cache_control=MARK)))],
    passing=case(ASK, assistant(thought(), text("Yes.", cache_control=MARK)), AGAIN),
)
def breakpoint_on_block(site: BlockSite) -> Problems:
    """A breakpoint cannot go on thinking, empty text, a fallback marker, an MCP listing or a deferred inline tool. A
    later breakpoint takes them in."""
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
    """A breakpoint goes on the `tool_result` itself, not on a block within its content."""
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


@family.message(failing=case(user("Is the pass open?", cache_control=MARK)), passing=case(user(_MARKED)))
def breakpoint_on_message(site: MessageSite) -> Problems:
    """A breakpoint goes on a content block, since a message has no `cache_control` field."""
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
    """An inline tool has its breakpoint on its block or in its definition, never on both."""
    inner = ("tool", "definition", "cache_control")
    if site.block.fields.get("cache_control") and dig(site.block.fields, *inner):
        fix = removing((*site.path, *inner), "remove the one in the definition")
        yield Problem(site.path, "Both this block and its definition have a breakpoint.", fix=fix)


@family.tool(
    failing=case(tools=[*TOOLS, tool("webcam", defer_loading=True, cache_control=MARK)]),
    passing=case(tools=[tool(cache_control=MARK), tool("webcam", defer_loading=True)]),
)
def breakpoint_on_deferred_tool(site: ToolSite) -> Problems:
    """A breakpoint cannot go on a deferred tool, which is not in the prompt's prefix. Mark the last tool that is not
    deferred."""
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
