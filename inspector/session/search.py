"""Finds text in a request, or across a log."""

from collections.abc import Iterator, Sequence

from inspector.api.message import Part
from inspector.api.path import Path
from inspector.api.request import LISTED, Request
from inspector.api.secrets import hide_tokens
from inspector.api.values import Json, as_list, children
from inspector.session.report import Report

REPLY: Path = ("reply",)


def _holds(value: Json, needle: str) -> bool:
    if isinstance(value, dict | list):
        keys = value if isinstance(value, dict) else ()
        return any(needle in key.casefold() for key in keys) or any(_holds(x, needle) for _, x in children(value))
    return needle in str(value).casefold()


class Search:
    """Ignores case. Each distinct message is searched once, however many requests repeat it."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._needle = text.casefold()
        self._found: dict[Part, bool] = {}

    def _in_part(self, part: Part) -> bool:
        if part not in self._found:
            self._found[part] = _holds(part.value, self._needle)
        return self._found[part]

    def _inside(self, items: Json, path: Path) -> list[Path]:
        return [(*path, n) for n, item in enumerate(as_list(items)) if _holds(item, self._needle)]

    def places(self, request: Request, reply: Json = None) -> Iterator[Path]:
        """In the order of the screen."""
        if _holds(hide_tokens(request).settings, self._needle):
            yield ()
        for key in ("tools", "system"):
            if (part := request.fields.get(key, LISTED)) is not LISTED and self._in_part(part):
                yield from self._inside(part.value, (key,)) or [(key,)]
        for index, message in enumerate(request.messages):
            if self._in_part(message):
                yield from self._inside(message.content, ("messages", index, "content")) or [("messages", index)]
        if reply and _holds(reply, self._needle):
            yield REPLY

    def news(self, reports: Sequence[Report], report: Report) -> list[Path]:
        """The matches that a request does not merely repeat from the one it continues."""
        request = report.request
        old = reports[report.against - 1].request if report.against else Request(request.analysis, {})
        known = {message.key for message in old.messages}

        def is_new(path: Path) -> bool:
            if path[:1] == ("messages",):
                return request.messages[int(path[1])].key not in known
            if path in ((), REPLY):
                return bool(path) or old.settings != request.settings
            return old.fields.get(str(path[0])) is not request.fields[str(path[0])]

        return list(filter(is_new, self.places(request, report.exchange.content)))
