"""Cache breakpoints: how many, in what order, and on which blocks."""

from collections.abc import Callable

from inspector.api.envelope import Envelope
from inspector.api.exchange import Usage
from inspector.api.message import THINKING, Block, nested_blocks
from inspector.api.path import Path, spell
from inspector.api.request import Request
from inspector.api.values import Json, Object, as_object, dig
from inspector.api.wording import about
from inspector.prompt.prompt import Prompt, takes_marker
from inspector.prompt.tools import name_of
from inspector.rules.context import At, Context, Setting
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
from inspector.rules.rule import Family, Fix, Problem, Problems, removing, setting_to

family = Family("Cache breakpoints")

_MARKED = text("Is the pass open?", cache_control=MARK)
_MARKED_HOUR = text("Is the pass open?", cache_control=HOUR)
_ORDER = (
    "a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block. "
    "Note that blocks are processed in the following order: `tools`, `system`, `messages`."
)
_SURELY_SHORT = 0.9  # of the minimum, since sizes are estimates


def marker_path(request: Request, block: Path) -> Path:
    inner = (*block, "tool", "definition", "cache_control")
    return inner if request.get(*block, "cache_control") is None and request.get(*inner) else (*block, "cache_control")


def _moving_back(block: Path) -> Fix:
    def move(request: Request) -> Request:
        source = marker_path(request, block)
        earlier = (place for place in Prompt(request).places_back(block) if place.path != block)
        target = next((place for place in earlier if takes_marker(place.block)), None)
        cleared = request.delete(source)
        if target is None or target.block.marker is not None:
            return cleared
        return cleared.set((*target.path, "cache_control"), request.get(*source))

    return Fix("move the breakpoint to the last block before it that can take one", move)


def _removing_all(blocks: list[Path], label: str) -> Fix:
    def remove(request: Request) -> Request:
        for block in blocks:
            request = request.delete(marker_path(request, block))
        return request

    return Fix(label, remove)


@family.rule("request", failing=case(user(*[_MARKED] * 5)), passing=case(user(*[_MARKED] * 4)))
def too_many_breakpoints(context: Context) -> Problems:
    """A request may have four breakpoints, and a top-level `cache_control` always counts as one. The usual cause is
    marking each new turn without unmarking the old ones."""
    paths, limit = [point.path for point in context.prompt.explicit], context.request.catalog.limits["breakpoints"]
    count = len(paths) + isinstance(context.request.get("cache_control"), dict)
    if count > limit:
        oldest = sorted(paths[:-1], key=lambda path: path[0] != "messages")[: count - limit]
        fix = _removing_all(
            oldest, f"remove the oldest: {', '.join(map(spell, oldest[:3]))}{'…' if len(oldest) > 3 else ''}"
        )
        api = f"A maximum of {limit} blocks with cache_control may be provided. Found {count}."
        path = paths[limit] if len(paths) > limit else ("cache_control",)
        yield Problem(path, f"There are {count} breakpoints, and the limit is {limit}.", api, fix=fix)


def _shortening(block: Path) -> Callable[[Request], Fix]:
    return lambda request: setting_to((*marker_path(request, block), "ttl"), "5m", "make this one 5m too")


@family.rule("request", failing=case(user(_MARKED, _MARKED_HOUR)), passing=case(user(_MARKED_HOUR, _MARKED)))
def ttl_order(context: Context) -> Problems:
    """All 1-hour breakpoints come before all 5-minute ones, through tools, system and messages. The automatic
    breakpoint is the last, and must agree with a marker on its own block."""
    short, automatic = None, context.prompt.automatic
    for point in context.prompt.explicit:
        if point.ttl == "1h" and short:
            path = (*point.path, "cache_control", "ttl")
            message = f"A 1h breakpoint cannot come after the 5m one at {spell(short)}."
            yield Problem(path, message, f"{spell(path)}: {_ORDER}", fix=_shortening(point.path))
        short = short or (point.path if point.ttl == "5m" else None)
    if not automatic:
        return
    twin = next((point for point in context.prompt.explicit if point.path == automatic.path), None)
    if twin and twin.ttl != automatic.ttl:
        api = (
            f"Top-level cache_control has ttl='{automatic.ttl}' but the target block already has cache_control with "
            f"ttl='{twin.ttl}'. When both are specified on the same block, they must have matching TTLs."
        )
        fix = setting_to(("cache_control", "ttl"), twin.ttl, f"make the automatic one {twin.ttl}")
        yield Problem(("cache_control",), f"The marker on {spell(twin.path)} has another TTL.", api, fix=fix)
    elif automatic.ttl == "1h" and short:
        fix = setting_to(("cache_control", "ttl"), "5m", "make the automatic one 5m")
        yield Problem(("cache_control",), f"A 1h breakpoint cannot come after the 5m one at {spell(short)}.", fix=fix)


@family.rule("request", failing=case(cache_control=MARK | {"ttl": "10m"}), passing=case(cache_control=HOUR))
def breakpoint_form(context: Context) -> Problems:
    """A marker is `{"type": "ephemeral"}`, with an optional `ttl` of "5m" or "1h"."""
    request = context.request
    for path in (("cache_control",), *(marker_path(request, point.path) for point in context.prompt.explicit)):
        marker: Json = request.get(*path)
        if isinstance(marker, dict) and (
            marker.get("type") != "ephemeral" or marker.get("ttl") not in (None, "5m", "1h")
        ):
            yield Problem(path, 'A marker has `type: "ephemeral"`, and its `ttl` is "5m" or "1h".')


@family.rule("block", failing=case(ASK, reminder(_MARKED)), passing=case(user(_MARKED), reminder("Be brief.")))
def breakpoint_on_reminder(at: At, block: Block, path: Path) -> Problems:
    """A turn-scoped message leaves the prompt at the next turn, so an entry that ended in it could never be read. Put
    the breakpoint at the end of the preceding user turn."""
    if at.message.turn_scoped and block.marker is not None:
        api = (
            f"{spell(path)}: cache_control is not permitted on a turn-scoped system message "
            "(clear_at: 'next_user_message')"
        )
        yield Problem(path, "A turn-scoped message cannot hold a breakpoint.", api, fix=_moving_back(path))


@family.rule(
    "block",
    failing=case(ASK, assistant(thought(cache_control=MARK), text("Yes.")), AGAIN),
    passing=case(ASK, assistant(thought(), text("Yes.", cache_control=MARK)), AGAIN),
)
def breakpoint_on_block(at: At, block: Block, path: Path) -> Problems:
    """Thinking, empty text, fallback markers, MCP listings and deferred inline tools cannot be marked. A later
    breakpoint takes them in."""
    if block.marker is None or takes_marker(block) or at.message.turn_scoped:
        return
    api, name = None, "a deferred tool" if block.type == "tool_addition" else f"a `{block.type}` block"
    if block.type in THINKING:
        api = f"{spell(path)}.{block.type}.cache_control: Extra inputs are not permitted"
    elif block.type == "text":
        api, name = f"{spell(path)}.text: cache_control cannot be set for empty text blocks", "empty text"
    yield Problem(path, f"A breakpoint cannot go on {name}.", api, fix=_moving_back(path))


@family.rule(
    "block",
    "tool_result",
    failing=case(ASK, CALL, user(result(content=[text("Frost", cache_control=MARK)])), tools=TOOLS),
    passing=case(ASK, CALL, user(result(cache_control=MARK)), tools=TOOLS),
)
def breakpoint_inside_result(at: At, block: Block, path: Path) -> Problems:
    """The marker goes on the `tool_result` itself, not on a block within its content."""
    for inner, child in nested_blocks(block.fields):
        if len(inner) == 2 and (marker := child.get("cache_control")):
            api = (
                f"{spell((*path, 'tool_result', *inner))}.cache_control: cache_control may not be specified within "
                "`tool_result.content`. Instead, place it directly on `tool_result`"
            )
            fix = _lifting((*path, *inner, "cache_control"), (*path, "cache_control"), marker)
            yield Problem((*path, *inner), "A breakpoint cannot go inside a result's content.", api, fix=fix)


def _lifting(source: Path, target: Path, marker: Json) -> Fix:
    return Fix(f"move it to {spell(target[:-1])}", lambda request: request.delete(source).set(target, marker))


@family.rule("message", failing=case(user("Is the pass open?", cache_control=MARK)), passing=case(user(_MARKED)))
def breakpoint_on_message(at: At) -> Problems:
    """Markers go on content blocks. A message has no such field."""
    if marker := at.message.fields.get("cache_control"):
        path, blocks = (*at.path, "cache_control"), at.message.blocks
        last = (*at.path, "content", len(blocks) - 1, "cache_control")
        fix = _lifting(path, last, marker) if blocks and blocks[-1].fields else removing(path)
        api = f"{spell(path)}: Extra inputs are not permitted"
        yield Problem(path, "A breakpoint goes on a block, not on the message.", api, fix=fix)


@family.rule(
    "block",
    "tool_addition",
    failing=case(ASK, system(inline(tool("webcam", cache_control=MARK), cache_control=MARK)), tools=TOOLS),
    passing=case(ASK, system(inline(tool("webcam"), cache_control=MARK)), tools=TOOLS),
)
def breakpoint_twice(at: At, block: Block, path: Path) -> Problems:
    """An inline tool is marked on its block or in its definition, never on both."""
    if block.fields.get("cache_control") and dig(block.fields, "tool", "definition", "cache_control"):
        fix = removing((*path, "tool", "definition", "cache_control"), "remove the one in the definition")
        yield Problem(path, "Both this block and its definition have a breakpoint.", fix=fix)


@family.rule(
    "tool",
    failing=case(tools=[*TOOLS, tool("webcam", defer_loading=True, cache_control=MARK)]),
    passing=case(tools=[tool(cache_control=MARK), tool("webcam", defer_loading=True)]),
)
def breakpoint_on_deferred_tool(setting: Setting, tool: Object, path: Path) -> Problems:
    """A deferred tool is not in the prompt's prefix, so it cannot end one. Mark the last tool that is not deferred."""
    if path[0] == "tools" and tool.get("defer_loading") is True and as_object(tool.get("cache_control")):
        api = (
            f"Tool '{name_of(tool)}' cannot have both defer_loading=true and cache_control set. "
            "Tools with defer_loading cannot use prompt caching."
        )
        yield Problem(path, "A breakpoint cannot go on a deferred tool.", api, fix=_moving_back(path))


@family.rule(
    "request",
    severity="warning",
    failing=case(cache_control=MARK),
    passing=case(system=Repeated("Report each road's surface and closures. ", 90), cache_control=MARK),
)
def breakpoints_below_minimum(context: Context) -> Problems:
    """Each model has a minimum length for caching. Under it a breakpoint silently does nothing."""
    model, prompt = context.setting.model, context.prompt
    last = next((point for point in reversed(prompt.breakpoints) if point.place), None)
    if model and last and not (context.setting.partial or context.setting.counting or prompt.estimate(last.place)[1]):
        tokens = prompt.tokens(last.place)
        if tokens < _SURELY_SHORT * model.min_cache and not Usage.recorded(dig(prompt.response, "usage")).cached:
            message = (
                f"Nothing is cached: the prefix has {about(tokens)} tokens and the minimum is {model.min_cache:,}."
            )
            yield Problem(last.path, message)


@family.rule(
    "request",
    severity="warning",
    failing=case(cache_control=MARK, via=Envelope(platform="bedrock")),
    passing=case(user(_MARKED), via=Envelope(platform="bedrock")),
)
def automatic_caching_on_bedrock(context: Context) -> Problems:
    """Sources disagree on whether Bedrock's InvokeModel takes a top-level `cache_control`. Explicit markers work."""
    if context.setting.platform == "bedrock" and context.request.get("cache_control"):
        yield Problem(("cache_control",), "Bedrock may reject automatic caching, above all on older models.")
