"""Skips parsing what a log line repeats from earlier ones: comparing bytes is many times faster.

The repeated text is replaced with a stand-in, the short line that is left is parsed as usual, and what the stand-in
stood for is put back. If the stand-in does not turn up in its place in the request, the whole line is parsed after all.
"""

import os
import re
from collections.abc import Callable
from itertools import pairwise

from msgspec.structs import replace

from inspector.api.analysis import Analysis
from inspector.api.errors import InputError
from inspector.api.exchange import Exchange
from inspector.api.history import History
from inspector.api.message import Message, Part
from inspector.api.request import Request

_STAND_IN = b'"%b"' % os.urandom(12).hex().encode()
_MESSAGES = re.compile(rb'"messages":( ?)\[(\{"\w+")')
_LONG_FIELDS = ("system", "tools")
_FIELD_START = 256  # bytes by which a long field is looked up; a shorter field is not worth skipping

ParseLine = Callable[[bytes], Exchange | None]


class RepeatSkipper:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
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
            messages = []
            exchange = parse(line)
        if exchange:
            self._remember(exchange.request, skipped=len(messages))
        return exchange

    def _without_messages(self, line: bytes) -> tuple[bytes, list[Message]]:
        """The line with a stand-in for its leading messages, and those messages."""
        array = _MESSAGES.search(line)
        if not array:
            return line, []
        separator = b"," + array[1]
        boundary = b"}" + separator + array[2]  # most messages start with the same key as the first
        start = array.start(2)
        position = start
        messages: list[Message] = []
        expected = None
        while True:
            if expected and line.startswith(expected.raw, position):
                message = expected
            elif found := self._message_at(line, position, boundary):
                message = found
                if messages:
                    self._successors[messages[-1]] = message
            else:
                break
            end = position + message.size
            if not line.startswith(separator, end):
                break
            messages.append(message)
            position = end + len(separator)
            expected = self._successors.get(message)
        if not messages:
            return line, []
        return line[:start] + _STAND_IN + separator + line[position:], messages

    def _message_at(self, line: bytes, position: int, boundary: bytes) -> Message | None:
        """The text up to the next boundary is a message if it parses, since a JSON object can end in only one place."""
        last = line.find(boundary, position)
        if last < 0 or not line.startswith(b"{", position):
            return None
        try:
            return self._analysis.message(line[position : last + 1])
        except InputError:
            return None

    def _without_fields(self, line: bytes) -> tuple[bytes, dict[str, Part]]:
        """The line with stand-ins for its system prompt and tools, where those are known."""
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
                line = line[:start] + _STAND_IN + line[start + part.size :]
        return line, fields

    def _remember(self, request: Request, skipped: int) -> None:
        parsed = request.messages[max(skipped - 1, 0) :]
        self._successors.update(pairwise(parsed))
        for key in _LONG_FIELDS:
            part = request.fields.get(key)
            if part and part.size >= _FIELD_START:
                self._fields[part.raw[:_FIELD_START]] = part


def _read_shortened(line: bytes, parse: ParseLine, messages: list[Message], fields: dict[str, Part]) -> Exchange | None:
    try:
        exchange = parse(line)
    except InputError:
        return None  # parsing the whole line reports it, at the right column
    if exchange is None:
        return None
    request = exchange.request
    if not all(key in request.fields and request.fields[key].raw == _STAND_IN for key in fields):
        return None
    history = request.messages
    if messages:
        if not history or history[0].raw != _STAND_IN:
            return None
        history = History((*messages, *history[1:]))
    return replace(exchange, request=replace(request, fields=request.fields | fields, messages=history))
