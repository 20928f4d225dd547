"""What an edit does to the cache and to earlier thinking, in words."""

from inspector.api.path import spell
from inspector.api.wording import about, plural
from inspector.cache.misses import Miss
from inspector.session.effect import Effect


def effect_sentence(effect: Effect) -> str:
    """What follows "this edit"."""
    words = _on_the_cache(effect)
    newly_stale = len(effect.stale) - effect.stale_already
    if newly_stale:
        words += f" and invalidates {plural(newly_stale, 'thinking block')}"
    if effect.stale_already:
        words += f"; the request already had {plural(effect.stale_already, 'stale thinking block')}"
    return words


def _on_the_cache(effect: Effect) -> str:
    if effect.miss and effect.missed_already:
        return f"does not change the miss: the request already loses the cache {_extent(effect.miss)}"
    if effect.miss:
        return f"loses the cache {_extent(effect.miss)}"
    if effect.regains and effect.cached:
        return f"wins back the cache of request {effect.regains}"
    if effect.cached:
        return "keeps the cache"
    words = "keeps the prefix"
    if effect.rewrites:
        words = f"changes the prefix at {spell(effect.rewrites[:2])}"
    if not effect.stale:
        words += ", though nothing was cached"
    return words


def _extent(miss: Miss) -> str:
    path = miss.reason.path
    size = f"({about(miss.lost_tokens)} tokens)"
    if path and path[0] in ("tools", "system", "messages"):
        return f"from {spell(path[:2])} {size}"
    return f"{size}: {miss.reason.detail}"
