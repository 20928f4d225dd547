"""Cache breakpoints: how many, in what order and form, and whether they cache anything."""

from inspector.api.envelope import Envelope
from inspector.api.path import Path, index_in, spell
from inspector.api.request import Request
from inspector.api.tokens import may_reach
from inspector.api.wording import about
from inspector.base.values import Object, as_object
from inspector.prompt.prompt import Breakpoint
from inspector.rules.context import MARKERS, RequestSite
from inspector.rules.examples import (
    HOUR,
    MARK,
    Repeated,
    case,
    text,
    user,
)
from inspector.rules.repairs.small import removing_fields, setting_to
from inspector.rules.rule import Family, Fix, Problem, Problems

family = Family("Cache breakpoints")

MARKED = text("Is the pass open?", cache_control=MARK)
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


def marker_path(request: Request, block: Path) -> Path:
    """Where a block's marker is: an inline tool may carry it in its definition."""
    own = (*block, "cache_control")
    inner = (*block, "tool", "definition", "cache_control")
    if request.get(*own) is None and request.get(*inner):
        return inner
    return own


def _unmarking(blocks: list[Path]) -> Fix:
    def unmark(request: Request) -> Request:
        for block in blocks:
            request = request.delete(marker_path(request, block))
        return request

    named = ", ".join(map(spell, blocks[:_NAMED]))
    more = "…" if len(blocks) > _NAMED else ""
    return Fix(f"remove the oldest: {named}{more}", unmark)


def _sent_breakpoints(site: RequestSite) -> list[Breakpoint]:
    """Those on the turns that a thread has stored no longer count."""
    if site.thread is None:
        return site.prompt.explicit
    stored = range(site.thread.stored)
    return [point for point in site.prompt.explicit if index_in("messages", point.path) not in stored]


@family.request(MARKERS, failing=case(user(*[MARKED] * 5)), passing=case(user(*[MARKED] * 4)))
def too_many_breakpoints(site: RequestSite) -> Problems:
    """A request may have four breakpoints, and a top-level `cache_control` always counts as one. The usual cause is
    marking each new turn without unmarking the old ones. In a thread, those on stored turns do not count."""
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
        yield Problem(_AUTOMATIC, f"The marker on {spell(twin.path)} has another TTL.", api_message, fix=fix)
    elif automatic.ttl == "1h" and short:
        fix = setting_to(path, "5m", "make the automatic one 5m")
        yield Problem(_AUTOMATIC, f"A 1h breakpoint cannot come after the 5m one at {spell(short)}.", fix=fix)


@family.request(MARKERS, failing=case(user(MARKED, _MARKED_HOUR)), passing=case(user(_MARKED_HOUR, MARKED)))
def ttl_order(site: RequestSite) -> Problems:
    """All 1-hour breakpoints come before all 5-minute ones, through tools, system and messages. The automatic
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
    mended = marker | {"type": "ephemeral"}
    if marker.get("ttl") not in (None, *_TTLS):
        mended["ttl"] = "1h" if str(marker["ttl"]) in _AN_HOUR else "5m"
    fix = setting_to(path, mended, f"make it ephemeral, for {mended.get('ttl') or '5m'}")
    return Problem(path, 'A marker has `type: "ephemeral"`, and its `ttl` is "5m" or "1h".', fix=fix)


@family.request(MARKERS, failing=case(cache_control=MARK | {"ttl": "10m"}), passing=case(cache_control=HOUR))
def breakpoint_form(site: RequestSite) -> Problems:
    """A marker is `{"type": "ephemeral"}`, with an optional `ttl` of "5m" or "1h"."""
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
    passing=case(user(MARKED), via=Envelope(platform="bedrock")),
)
def breakpoint_scope(site: RequestSite) -> Problems:
    """Claude Code gives some markers a `scope`, which is not documented. Bedrock has been reported to reject it."""
    if not site.setting.on_bedrock:
        return
    paths = [(*marker_path(site.request, point.path), "scope") for point in site.prompt.explicit]
    scopes = [path for path in paths if site.request.get(*path) is not None]
    if scopes:
        yield Problem(scopes[0], "Bedrock may reject a marker's `scope`. Leave it out.", fix=removing_fields(scopes))


@family.request(
    MARKERS,
    severity="warning",
    failing=case(cache_control=MARK),
    passing=case(system=Repeated("Report each road's surface and closures. ", 90), cache_control=MARK),
)
def breakpoints_below_minimum(site: RequestSite) -> Problems:
    """Each model has a minimum length for caching. Under it a breakpoint silently does nothing. Sizes are estimates, so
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
        yield Problem(last.path, f"This may be too short to be cached: {sizes}.", severity="note")
    else:
        yield Problem(last.path, f"Nothing is cached: {sizes}.")


@family.request(
    "cache_control",
    severity="warning",
    failing=case(cache_control=MARK, via=Envelope(platform="bedrock")),
    passing=case(user(MARKED), via=Envelope(platform="bedrock")),
)
def automatic_caching_on_bedrock(site: RequestSite) -> Problems:
    """Sources disagree on whether Bedrock's InvokeModel takes a top-level `cache_control`. Explicit markers work."""
    if site.setting.platform == "bedrock" and site.request.get("cache_control"):
        message = "Bedrock may reject automatic caching, above all on older models. Mark the last block instead."
        yield Problem(_AUTOMATIC, message)
