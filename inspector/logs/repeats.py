"""Skips parsing what a line of a log, or a recorded body, repeats from earlier ones: comparing bytes is faster.

It halves the time to read the log of one long conversation, and costs nothing where many are interleaved.

The repeated text is replaced with a placeholder, the short line that is left is parsed as usual, and the text is put
back. If the placeholder does not turn up in its place in the request, the whole line is parsed after all.
"""

import os
import re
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
_LONG_FIELDS = ("tools", "system")
# It ends where a field's value begins, or the first message.
_LABEL = Regex(rb'"(?:(?P<field>tools|system)": ?|messages":(?P<space> ?)\[(?=(?P<opening>\{"\w+")))')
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


class _ShortLine(Struct):
    """A line with placeholders, and what they stand for."""

    pieces: list[bytes] = []
    messages: History = History()
    fields: dict[str, Part] = {}


class RepeatSkipper:
    def __init__(self, pool: MessagePool) -> None:
        self._pool = pool
        self._latest = _LeadingMessages()
        self._successors: dict[Message, Message] = {}  # the message that last came after each
        self._fields: dict[bytes, Part] = {}  # by their start

    def read(self, line: bytes, parse: ParseLine) -> Exchange | None:
        """The same as `parse(line)`."""
        short = self._shortened(line)
        exchange = _read_shortened(short, parse) if short.messages or short.fields else None
        skipped = len(short.messages) if exchange else 0
        exchange = exchange or parse(line)
        if exchange:
            self._remember(exchange.request, skipped)
        return exchange

    def _shortened(self, line: bytes) -> _ShortLine:
        """The line without what is known of its tools, system prompt and messages. No search crosses those."""
        short = _ShortLine()
        unseen = {*_LONG_FIELDS, "messages"}
        copied = 0
        position = 0
        while unseen and (label := _LABEL.search(line, position)):
            key = (label["field"] or b"messages").decode()
            start = label.end()
            size = 0
            if key == "messages" and key in unseen:
                short.messages, size = self._known_messages(line, label)
            elif key in unseen and (part := self._known_field(line, start)):
                short.fields[key] = part
                size = part.size
            unseen.discard(key)
            position = start + size
            if size:
                short.pieces += [line[copied:start], _PLACEHOLDER]
                copied = position
        short.pieces.append(line[copied:])
        return short

    def _known_field(self, line: bytes, start: int) -> Part | None:
        part = self._fields.get(line[start : start + _FIELD_START])
        return part if part and line.startswith(part.raw, start) else None

    def _known_messages(self, line: bytes, label: re.Match[bytes]) -> tuple[History, int]:
        """The messages that need no parsing at the start of the array, and how many bytes they take."""
        separator = b"," + label["space"]
        boundary = b"}" + separator + label["opening"]  # most messages start with the same key as the first
        leading = self._leading_messages(line, label.end(), separator, boundary)
        if not leading.messages:
            return History(), 0
        self._latest = leading
        return leading.messages, leading.offsets[-1] - len(separator)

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

    def _remember(self, request: Request, skipped: int) -> None:
        parsed = request.messages[max(skipped - 1, 0) :]
        self._successors.update(pairwise(parsed))
        for key in _LONG_FIELDS:
            part = request.fields.get(key)
            if part and part.size >= _FIELD_START:
                self._fields[part.raw[:_FIELD_START]] = part


def _read_shortened(short: _ShortLine, parse: ParseLine) -> Exchange | None:
    try:
        exchange = parse(b"".join(short.pieces))
    except InputError:
        return None  # parsing the whole line reports it, at the right column
    if exchange is None:
        return None
    request = exchange.request
    if not all(key in request.fields and request.fields[key].raw == _PLACEHOLDER for key in short.fields):
        return None
    history = request.messages
    if short.messages:
        if not history or history[0].raw != _PLACEHOLDER:
            return None
        history = short.messages.extended(history[1:])
    return replace(exchange, request=replace(request, fields=request.fields | short.fields, messages=history))
