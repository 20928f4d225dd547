"""Skips parsing what a log line repeats from earlier ones: comparing bytes is faster.

It halves the time to read the log of one long conversation, and costs nothing where many are interleaved.

The repeated text is replaced with a placeholder, the short line that is left is parsed as usual, and the text is put
back. If the placeholder does not turn up in its place in the request, the whole line is parsed after all.
"""

import os
from bisect import bisect_left
from collections.abc import Callable
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.exchange import Exchange
from inspector.api.message import History, Message, Part
from inspector.api.pool import MessagePool
from inspector.api.request import Request
from inspector.base.errors import InputError
from inspector.base.regex import Regex

_PLACEHOLDER = b'"%b"' % os.urandom(12).hex().encode()
_MESSAGES = Regex(rb'"messages":( ?)\[(\{"\w+")')
_LONG_FIELDS = ("tools", "system")  # the longer first, so that the search for the other need not cross it
_FIELD_START = 256  # bytes by which a long field is looked up; a shorter field is not worth skipping

ParseLine = Callable[[bytes], Exchange | None]


class _LeadingMessages(Struct, frozen=True):
    """The messages that a line's array opens with."""

    messages: History = History()
    text: memoryview = memoryview(b"")  # the line, from the first of them on
    offsets: list[int] = []  # in that text, of what follows each message and its comma

    def count_repeated(self, line: bytes, start: int) -> int:
        """How many of them another line has from `start` on."""
        return bisect_left(self.offsets, True, key=lambda offset: not line.startswith(self.text[:offset], start))


class RepeatSkipper:
    def __init__(self, pool: MessagePool) -> None:
        self._pool = pool
        self._latest = _LeadingMessages()
        self._successors: dict[Message, Message] = {}  # the message that last came after each
        self._fields: dict[bytes, Part] = {}  # by their start

    def read(self, line: bytes, parse: ParseLine) -> Exchange | None:
        """The same as `parse(line)`."""
        shortened, messages = self._without_messages(line)
        shortened, fields = self._without_fields(shortened)
        exchange = None
        if messages or fields:
            exchange = _read_shortened(shortened, parse, messages, fields)
        if exchange is None:
            messages = History()
            exchange = parse(line)
        if exchange:
            self._remember(exchange.request, skipped=len(messages))
        return exchange

    def _without_messages(self, line: bytes) -> tuple[bytes, History]:
        """The line with a placeholder for its leading messages, and those messages."""
        first_label = line.find(b'"messages":')  # many times faster than the pattern's own search
        array = _MESSAGES.search(line, first_label)
        if not array:
            return line, History()
        separator = b"," + array[1]
        boundary = b"}" + separator + array[2]  # most messages start with the same key as the first
        start = array.start(2)
        leading = self._leading_messages(line, start, separator, boundary)
        if not leading.messages:
            return line, History()
        self._latest = leading
        rest = leading.text[leading.offsets[-1] :]
        return b"".join([line[:start], _PLACEHOLDER, separator, rest]), leading.messages

    def _leading_messages(self, line: bytes, start: int, separator: bytes, boundary: bytes) -> _LeadingMessages:
        """The known messages that the line opens with: those of the latest line at once, and others one by one."""
        count = self._latest.count_repeated(line, start)
        repeated = self._latest.messages.prefix(count)
        offsets = self._latest.offsets[:count]
        position = start
        previous = None
        if repeated:
            position += offsets[-1]
            previous = repeated[-1]
        others = []
        while True:
            message = previous and self._successors.get(previous)
            if not (message and line.startswith(message.raw, position)):
                message = self._message_at(line, position, boundary)
                if previous and message:
                    self._successors[previous] = message
            if not (message and line.startswith(separator, position + message.size)):
                break
            position += message.size + len(separator)
            offsets.append(position - start)
            others.append(message)
            previous = message
        return _LeadingMessages(messages=repeated.extended(others), text=memoryview(line)[start:], offsets=offsets)

    def _message_at(self, line: bytes, position: int, boundary: bytes) -> Message | None:
        """The message up to the next boundary, if that text parses: a JSON object can end in only one place."""
        last = line.find(boundary, position)
        if last < 0 or not line.startswith(b"{", position):
            return None
        try:
            return self._pool.message(line[position : last + 1])
        except InputError:
            return None

    def _without_fields(self, line: bytes) -> tuple[bytes, dict[str, Part]]:
        """The line with placeholders for its system prompt and tools, where those are known."""
        fields = {}
        for key in _LONG_FIELDS:
            label = b'"%b":' % key.encode()
            start = line.find(label)
            if start < 0:
                continue
            start += len(label)
            if line.startswith(b" ", start):
                start += 1
            part = self._fields.get(line[start : start + _FIELD_START])
            if part and line.startswith(part.raw, start):
                fields[key] = part
                line = line[:start] + _PLACEHOLDER + line[start + part.size :]
        return line, fields

    def _remember(self, request: Request, skipped: int) -> None:
        parsed = request.messages[max(skipped - 1, 0) :]
        self._successors.update(pairwise(parsed))
        for key in _LONG_FIELDS:
            part = request.fields.get(key)
            if part and part.size >= _FIELD_START:
                self._fields[part.raw[:_FIELD_START]] = part


def _read_shortened(line: bytes, parse: ParseLine, messages: History, fields: dict[str, Part]) -> Exchange | None:
    try:
        exchange = parse(line)
    except InputError:
        return None  # parsing the whole line reports it, at the right column
    if exchange is None:
        return None
    request = exchange.request
    if not all(key in request.fields and request.fields[key].raw == _PLACEHOLDER for key in fields):
        return None
    history = request.messages
    if messages:
        if not history or history[0].raw != _PLACEHOLDER:
            return None
        history = messages.extended(history[1:])
    return replace(exchange, request=replace(request, fields=request.fields | fields, messages=history))
