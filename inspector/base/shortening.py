"""Makes JSON and text small enough to show or to compare."""

import sys
from collections.abc import Callable

from inspector.base.values import Json

_ELLIPSIS = "…"
_NO_LIMIT = sys.maxsize


def shortened(
    value: Json,
    cut: Callable[[str], str],
    *,
    cut_key: Callable[[str], str] = str,
    deepest: int = _NO_LIMIT,
    most_values: int = _NO_LIMIT,
    last_items: int = _NO_LIMIT,
) -> Json:
    """The value with each string passed through `cut`, and an ellipsis for all that exceeds a limit.

    It keeps `deepest` levels, the first `most_values` values in all, and the `last_items` of each list.
    """
    values_left = most_values

    def shorten(item: Json, depth: int) -> Json:
        nonlocal values_left
        values_left -= 1
        if isinstance(item, str):
            return cut(item)
        if not item or not isinstance(item, dict | list):
            return item
        if depth == deepest:
            return _ELLIPSIS
        if isinstance(item, dict):
            return shorten_object(item, depth + 1)
        return shorten_list(item, depth + 1)

    def shorten_object(fields: dict[str, Json], depth: int) -> Json:
        kept: dict[str, Json] = {}
        for key, item in fields.items():
            if values_left <= 0:
                return kept | {_ELLIPSIS: _ELLIPSIS}
            kept[cut_key(key)] = shorten(item, depth)
        return kept

    def shorten_list(items: list[Json], depth: int) -> Json:
        passed_over = max(0, len(items) - last_items)
        kept: list[Json] = [f"{_ELLIPSIS} {passed_over:,} more"] if passed_over else []
        for item in items[passed_over:]:
            if values_left <= 0:
                return [*kept, _ELLIPSIS]
            kept.append(shorten(item, depth))
        return kept

    return shorten(value, 0)


def cut_and_counted(text: str, length: int) -> str:
    """The first `length` characters, and how many more there are."""
    if len(text) <= length:
        return text
    return f"{text[:length]}{_ELLIPSIS} ({len(text) - length:,} more characters)"
