"""Skips parsing the history that a log line repeats from a recent one: comparing bytes is many times faster."""

import os
import re
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from operator import attrgetter

from msgspec.structs import replace

from inspector.api.errors import InputError
from inspector.api.exchange import Exchange
from inspector.api.message import Message

_MESSAGES = re.compile(rb'"messages": ?\[')
_STAND_IN = b'"%b"' % os.urandom(12).hex().encode()
_UNSETTLED = 8  # the last few messages change from line to line, as breakpoints move on
_CONVERSATIONS = 8


class Shorthand:
    def __init__(self) -> None:
        self._histories: deque[tuple[Message, ...]] = deque(maxlen=_CONVERSATIONS)

    def read(self, line: bytes, parse: Callable[[bytes], Exchange | None]) -> Exchange | None:
        """The same as `parse(line)`."""
        exchange = self._read_shortened(line, parse) or parse(line)
        if exchange and (settled := exchange.request.messages[:-_UNSETTLED]):
            self._histories.appendleft(settled)
        return exchange

    def _read_shortened(self, line: bytes, parse: Callable[[bytes], Exchange | None]) -> Exchange | None:
        if not self._histories or not (array := _MESSAGES.search(line)):
            return None
        start = array.end()
        for history in (history for history in self._histories if line.startswith(history[0].raw, start)):
            separator = b", " if line.startswith(b", ", start + len(history[0].raw)) else b","
            known = separator.join(map(attrgetter("raw"), history))
            if line.startswith(known, start):
                with suppress(InputError):  # parsing the whole line reports it, at the right column
                    exchange = parse(line[:start] + _STAND_IN + line[start + len(known) :])
                    if exchange and (tail := exchange.request.messages) and tail[0].raw == _STAND_IN:
                        self._histories.remove(history)
                        return replace(exchange, request=replace(exchange.request, messages=history + tail[1:]))
                return None
        return None
