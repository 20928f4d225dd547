"""Takes a paste from the terminal in one piece.

Textual's parser goes through it a character at a time, for most of a second per megabyte, before the app hears of it.
It also hands on an escape sequence in pasted text as keys.
"""

from collections.abc import Iterator

from textual import events
from textual._xterm_parser import XTermParser
from textual.drivers import linux_driver
from textual.message import Message

_PASTE_START = "\x1b[200~"
_PASTE_END = "\x1b[201~"


class PasteParser(XTermParser):
    _pasted: list[str] | None = None  # what has come of a paste that is still arriving
    _tail = ""  # its last characters, in which the mark of its end may have begun

    def feed(self, data: str) -> Iterator[Message]:
        if not data:  # the end of the input
            yield from super().feed(data)
        while data:
            if self._pasted is None:
                keys, start, data = data.partition(_PASTE_START)
                if keys:
                    yield from super().feed(keys)
                if start:
                    self._pasted = []
                continue
            text, end, data = (self._tail + data).partition(_PASTE_END)
            self._tail = "" if end else text[-len(_PASTE_END) :]
            self._pasted.append(text.removesuffix(self._tail))
            if end:
                yield events.Paste("".join(self._pasted).replace("\0", ""))
                self._pasted = None


def install() -> None:
    """Has the terminal's driver use this parser. Textual has no setting for that."""
    linux_driver.XTermParser = PasteParser  # type: ignore[attr-defined]
