"""A line of keys with a word for each, as text. `KeyHints` is its successor."""

from collections.abc import Sequence

from inspector.present.spans import Spans


def key_hints(pairs: Sequence[tuple[str, str]]) -> Spans:
    return tuple(span for keys, word in pairs for span in ((keys, "key"), (f" {word}  ", "dim")))
