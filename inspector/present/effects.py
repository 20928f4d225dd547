"""What an edit does to the cache and to earlier thinking, in words."""

from inspector.api.path import spell
from inspector.api.wording import about, plural
from inspector.session.effect import Effect


def effect_sentence(effect: Effect) -> str:
    """What follows "this edit"."""
    if effect.miss:
        path = effect.miss.reason.path
        start = f"from {spell(path[:2])} " if path and path[0] in ("tools", "system", "messages") else ""
        cause = "" if start else f": {effect.miss.reason.detail}"
        cache = f"loses the cache {start}({about(effect.miss.lost_tokens)} tokens){cause}"
    elif effect.cached:
        cache = f"wins back the cache of request {effect.regains}" if effect.regains else "keeps the cache"
    else:
        cache = f"changes the prefix at {spell(effect.rewrites[:2])}" if effect.rewrites else "keeps the prefix"
        if not effect.stale:
            cache += ", though nothing was cached"
    return cache + (f" and invalidates {plural(len(effect.stale), 'thinking block')}" if effect.stale else "")
