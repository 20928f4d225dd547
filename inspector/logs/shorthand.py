"""Skips parsing the history that a log line repeats from a recent one: comparing bytes is many times faster."""

import os
import re
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from inspector.api.errors import InputError
from inspector.api.exchange import Exchange
from inspector.api.history import History
from inspector.api.message import Message

_MESSAGES = re.compile(rb'"messages": ?\[')
_STAND_IN = b'"%b"' % os.urandom(12).hex().encode()
_UNSETTLED = 8  # the last few messages change from line to line, as breakpoints move on
_CONVERSATIONS = 8


class _History:
    """The settled messages of one conversation, and their text as a log line has it."""

    def __init__(self, first: Message, separator: bytes) -> None:
        self.messages = History([first])
        self.text, self._separator = bytearray(first.raw), separator

    def extend(self, messages: History) -> None:
        for message in messages[len(self.messages) :]:
            self.text += self._separator + message.raw
        self.messages = max(self.messages, messages, key=len)


class Shorthand:
    def __init__(self) -> None:
        self._histories: deque[_History] = deque(maxlen=_CONVERSATIONS)

    def read(self, line: bytes, parse: Callable[[bytes], Exchange | None]) -> Exchange | None:
        """The same as `parse(line)`."""
        if not (array := _MESSAGES.search(line)):
            return parse(line)
        start = array.end()
        history = next((history for history in self._histories if line.startswith(history.text, start)), None)
        if history and (exchange := _read_shortened(line, start, history, parse)):
            self._histories.remove(history)
        elif (exchange := parse(line)) and len(messages := exchange.request.messages) > _UNSETTLED:
            history = _History(messages[0], b", " if line.startswith(b", ", start + len(messages[0].raw)) else b",")
        else:
            return exchange
        history.extend(exchange.request.messages.prefix(len(exchange.request.messages) - _UNSETTLED))
        self._histories.appendleft(history)
        return exchange


def _read_shortened(
    line: bytes, start: int, history: _History, parse: Callable[[bytes], Exchange | None]
) -> Exchange | None:
    with suppress(InputError):  # parsing the whole line reports it, at the right column
        exchange = parse(line[:start] + _STAND_IN + line[start + len(history.text) :])
        if exchange and (tail := exchange.request.messages) and tail[0].raw == _STAND_IN:
            return replace(exchange, request=replace(exchange.request, messages=history.messages.extended(tail[1:])))
    return None
