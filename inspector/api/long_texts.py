"""Keeps each very long string once. An image is otherwise held raw and parsed, with its breakpoint and without."""

from inspector.base.values import Json, children

LONG = 50_000  # characters: only images and documents are so long, and for less the saving is not worth the search
_START = 100  # bytes by which a string is found: searching for all of it is many times slower


class LongTexts:
    def __init__(self) -> None:
        self._known: dict[str, str] = {}

    def share(self, raw: bytes, value: Json) -> list[bytes | str]:
        """Puts the shared strings into `value`, which was just parsed from `raw`, and returns `raw` in pieces."""
        pieces: list[bytes | str] = []
        rest = raw
        for text in self._shared_within(value):
            data = text.encode()
            start = rest.find(data[:_START])
            if start >= 0 and rest.startswith(data, start):  # it is written without escapes
                pieces += [rest[:start], text]
                rest = rest[start + len(data) :]
        return [*pieces, rest]

    def _shared_within(self, value: Json) -> list[str]:
        texts = []
        for key, child in children(value):
            if isinstance(child, str) and len(child) >= LONG and child.isascii():
                value[key] = self._known.setdefault(child, child)
                texts.append(value[key])
            else:
                texts += self._shared_within(child)
        return texts
