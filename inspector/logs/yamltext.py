"""YAML as JSON values. PyYAML's own loader would turn `no`, `12:30` and dates into other types, and has no limits."""

import re

import yaml

from inspector.api.errors import InputError
from inspector.api.jsontext import MAX_DEPTH, TOO_DEEP, loads
from inspector.api.values import Json
from inspector.logs.http import from_base64

MAX_ALIASED = 32 * 2**20  # bytes that aliases may repeat

_NODE_BYTES = 16
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,3})?")


def _scalar(event: yaml.ScalarEvent) -> Json:
    if (event.tag or "").endswith("binary"):
        return from_base64(event.value)
    if event.style or event.tag:
        return event.value
    return loads(event.value) if _NUMBER.fullmatch(event.value) else _WORDS.get(event.value.lower(), event.value)


class _Builder:
    def __init__(self, text: str) -> None:
        self._events = yaml.parse(text, yaml.CSafeLoader)
        self._anchors: dict[str, tuple[Json, int]] = {}
        self._size = self._aliased = 0

    def document(self) -> Json:
        return next((self._node(event, 0) for event in self._events if isinstance(event, yaml.NodeEvent)), None)

    def _node(self, event: yaml.NodeEvent, depth: int) -> Json:
        line = event.start_mark.line + 1 if event.start_mark else None
        if depth > MAX_DEPTH:
            raise InputError(TOO_DEEP, line)
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event.anchor or "", line)
        start = self._size
        self._size += _NODE_BYTES
        if isinstance(event, yaml.ScalarEvent):
            self._size += len(event.value)
            value = _scalar(event)
        else:
            value = []
            while isinstance(child := next(self._events), yaml.NodeEvent):
                value.append(self._node(child, depth + 1))
            if isinstance(event, yaml.MappingStartEvent):
                value = dict(zip(map(str, value[::2]), value[1::2], strict=True))
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - start
        return value

    def _alias(self, name: str, line: int | None) -> Json:
        if name not in self._anchors:
            raise InputError(f"the alias *{name} refers to nothing before it", line)
        value, size = self._anchors[name]
        self._size += size
        self._aliased += size
        if self._aliased > MAX_ALIASED:
            raise InputError(
                f"aliases repeat over {MAX_ALIASED // 2**20} MB, which is past the inspector's limit", line
            )
        return value


def read_yaml(text: str) -> Json:
    try:
        return _Builder(text).document()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        place = (mark.line + 1, mark.column + 1) if mark else (None, None)
        raise InputError(f"not valid YAML: {error.problem}", *place) from None
    except (yaml.YAMLError, UnicodeError) as error:
        raise InputError(f"not valid YAML: {' '.join(str(error).split())}") from None
