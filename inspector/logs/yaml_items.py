"""YAML as JSON values. PyYAML's own loader would turn `no`, `12:30` and dates into other types, and has no limits."""

from collections.abc import Collection, Iterator
from typing import IO, NamedTuple

import yaml

from inspector.base.errors import InputError
from inspector.base.jsontext import MAX_DEPTH, MAX_ITEMS, TOO_DEEP, loads
from inspector.base.regex import Regex
from inspector.base.values import Json
from inspector.logs.streams import from_base64

MAX_ALIASED = 32 * 2**20  # bytes that aliases may repeat

_NODE_BYTES = 16  # what a node counts for beside its text, so that empty ones cannot be repeated without end
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_NUMBER = Regex(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,3})?")


def list_items(stream: IO[bytes], keys: Collection[str]) -> Iterator[tuple[str, Json]]:
    """The path and the value of each item in the lists under these top-level keys, as the stream is read."""
    try:
        yield from _YamlParser(stream).list_items(keys)
    except yaml.MarkedYAMLError as error:
        cause = f"not valid YAML: {error.problem}"
        if mark := error.problem_mark:
            raise InputError(cause, line=mark.line + 1, column=mark.column + 1) from None
        raise InputError(cause) from None
    except (yaml.YAMLError, UnicodeError) as error:
        raise InputError(f"not valid YAML: {' '.join(str(error).split())}") from None


class _Anchored(NamedTuple):
    value: Json
    size: int


class _YamlParser:
    def __init__(self, stream: IO[bytes]) -> None:
        self._events = yaml.parse(stream, yaml.CSafeLoader)
        self._anchors: dict[str, _Anchored] = {}
        self._size = 0  # of all values so far, with aliases written out
        self._aliased = 0
        self._nodes = 0  # of the item being read

    def list_items(self, keys: Collection[str]) -> Iterator[tuple[str, Json]]:
        root = next((event for event in self._events if isinstance(event, yaml.NodeEvent)), None)
        if not isinstance(root, yaml.MappingStartEvent):
            return
        for key_event in self._children():
            key = str(self._value(key_event, depth=1))
            value_event = next(self._children())
            if key in keys and isinstance(value_event, yaml.SequenceStartEvent):
                for index, item_event in enumerate(self._children()):
                    self._nodes = 0
                    yield f"{key}.{index}", self._value(item_event, depth=2)
            else:
                self._value(value_event, depth=1)

    def _children(self) -> Iterator[yaml.NodeEvent]:
        """The first event of each node in the collection that has just begun."""
        for event in self._events:
            if not isinstance(event, yaml.NodeEvent):
                return
            yield event

    def _value(self, event: yaml.NodeEvent, depth: int) -> Json:
        if depth > MAX_DEPTH:
            raise InputError(TOO_DEEP, line=_line_of(event))
        self._nodes += 1
        if self._nodes > MAX_ITEMS:
            cause = f"an entry holds more than {MAX_ITEMS:,} values, which is past the inspector's limit"
            raise InputError(cause, line=_line_of(event))
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        size_before = self._size
        self._size += _NODE_BYTES
        if isinstance(event, yaml.ScalarEvent):
            self._size += len(event.value)
            value = _scalar(event)
        else:
            value = [self._value(child, depth + 1) for child in self._children()]
        if isinstance(event, yaml.MappingStartEvent):
            keys = map(str, value[::2])
            value = dict(zip(keys, value[1::2], strict=True))
        if event.anchor:
            self._anchors[event.anchor] = _Anchored(value=value, size=self._size - size_before)
        return value

    def _alias(self, event: yaml.AliasEvent) -> Json:
        anchored = self._anchors.get(event.anchor or "")
        if anchored is None:
            raise InputError(f"the alias *{event.anchor} refers to nothing before it", line=_line_of(event))
        self._size += anchored.size
        self._aliased += anchored.size
        if self._aliased > MAX_ALIASED:
            cause = f"aliases repeat over {MAX_ALIASED // 2**20} MB, which is past the inspector's limit"
            raise InputError(cause, line=_line_of(event))
        return anchored.value


def _line_of(event: yaml.Event) -> int | None:
    if event.start_mark:
        return event.start_mark.line + 1
    return None


def _scalar(event: yaml.ScalarEvent) -> Json:
    if (event.tag or "").endswith("binary"):
        return from_base64(event.value)
    if event.style or event.tag:
        return event.value
    if _NUMBER.fullmatch(event.value):
        return loads(event.value)
    return _WORDS.get(event.value.lower(), event.value)
