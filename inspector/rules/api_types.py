"""Compares JSON with the SDK's types: which fields there are, what each holds, and which are required.

`make docs` writes `api_types.json` from the installed SDK, so that checking a request need not import it.
"""

from decimal import Decimal
from pathlib import Path as FilePath
from typing import Literal, TypeAlias

import msgspec
from msgspec import Struct

from inspector.api.path import Path
from inspector.base.values import Json, Object, as_text

JsonKind: TypeAlias = Literal["string", "integer", "number", "boolean", "array", "object"]
Flaw: TypeAlias = Literal[
    "missing",
    "null",
    "wrong kind",
    "wrong word",
    "out of range",
    "too short",
    "too long",
    "no type",
    "misplaced type",
    "unknown field",
    "unknown type",
    "unknown word",
]


class FieldType(Struct, frozen=True, omit_defaults=True):
    """What one field, or one item of a list, may hold."""

    kinds: tuple[JsonKind, ...] = ()  # empty for anything
    required: bool = False
    nullable: bool = False
    words: tuple[str, ...] = ()  # the only strings that it takes
    minimum: int | None = None
    maximum: int | None = None
    min_length: int = 0
    max_length: int | None = None
    items: "FieldType | None" = None  # of an array
    values: "FieldType | None" = None  # of an object whose keys are free
    variants: dict[str, str] = {}  # an object's record, by its `type`; under "" for an object without one


Record: TypeAlias = dict[str, FieldType]


class TypeTable(Struct, frozen=True):
    sdk_version: str
    betas: tuple[str, ...]
    records: dict[str, Record]


TABLE_FILE = FilePath(__file__).with_suffix(".json")
TABLE = msgspec.json.decode(TABLE_FILE.read_bytes(), type=TypeTable)
PARAMETERS = TABLE.records["Request"]

_KINDS: dict[type, JsonKind] = {
    str: "string",
    int: "integer",
    float: "number",
    Decimal: "number",
    bool: "boolean",
    list: "array",
    dict: "object",
}
_MESSAGE = FieldType(kinds=("object",), variants={"": "Message"})
_REQUIRED = {name: [key for key, field in record.items() if field.required] for name, record in TABLE.records.items()}


def _takes_any_text(key: str, field: FieldType) -> bool:
    """Whether any string will do for the field.

    An object's `type` has been looked at by the time that its record is known.
    """
    if "string" not in field.kinds or field.min_length or field.max_length:
        return False
    return key == "type" or not field.words


_FREE_TEXT = {
    name: {key for key, field in record.items() if _takes_any_text(key, field)}
    for name, record in TABLE.records.items()
}


def _block_types(record: str) -> frozenset[str]:
    block = TABLE.records[record]["content"].items
    return frozenset(block.variants if block else ())


_BLOCK_TYPES = _block_types("Message") | _block_types("ToolResultBlock")


class Mismatch(Struct, frozen=True):
    flaw: Flaw
    path: Path
    api_path: Path  # the API names the variant too, as in `content.0.text.citations`
    value: Json  # for a missing or unknown field, the object around it
    expected: FieldType
    known: tuple[str, ...] = ()  # for an unknown field, the fields that there are


Mismatches: TypeAlias = list[Mismatch]


def compare_parameter(name: str, value: Json) -> Mismatches:
    if name not in PARAMETERS:
        return []
    return compare(value, PARAMETERS[name], (name,))


def compare_message(value: Json, path: Path) -> Mismatches:
    return compare(value, _MESSAGE, path)


def compare(value: Json, expected: FieldType, path: Path = ()) -> Mismatches:
    comparison = _TypeWalk()
    comparison.add_value(value, expected, path, path)
    return comparison.mismatches


def _kind_of(value: Json) -> JsonKind | None:
    kind = _KINDS.get(type(value))
    if kind is None and isinstance(value, float | Decimal):  # a number that remembers its spelling
        return "number"
    return kind


class _TypeWalk:
    def __init__(self) -> None:
        self.mismatches: Mismatches = []

    def add_value(self, value: Json, expected: FieldType, path: Path, api_path: Path) -> None:
        if not expected.kinds:
            return
        flaw = _own_flaw(value, expected)
        if flaw:
            self.mismatches.append(Mismatch(flaw=flaw, path=path, api_path=api_path, value=value, expected=expected))
        elif isinstance(value, list) and expected.items:
            for n, item in enumerate(value):
                self.add_value(item, expected.items, (*path, n), (*api_path, n))
        elif isinstance(value, dict) and expected.values:
            for key, item in value.items():
                self.add_value(item, expected.values, (*path, key), (*api_path, key))
        elif isinstance(value, dict) and expected.variants:
            self._add_fields(value, expected, path, api_path)

    def _add_fields(self, value: Object, expected: FieldType, path: Path, api_path: Path) -> None:
        tag = _tag(value, expected)
        name = expected.variants[tag]
        record = TABLE.records[name]
        if len(expected.variants) > 1:
            api_path = (*api_path, tag or "custom")
        for key in _REQUIRED[name]:
            if key not in value:
                missing = Mismatch(
                    flaw="missing",
                    path=(*path, key),
                    api_path=(*api_path, key),
                    value=value,
                    expected=record[key],
                )
                self.mismatches.append(missing)
        free_text = _FREE_TEXT[name]
        for key, item in value.items():
            if key in free_text and type(item) is str:  # most of any request
                continue
            if key in record:
                self.add_value(item, record[key], (*path, key), (*api_path, key))
                continue
            unknown = Mismatch(
                flaw="unknown field",
                path=(*path, key),
                api_path=(*api_path, key),
                value=value,
                expected=expected,
                known=tuple(record),
            )
            self.mismatches.append(unknown)


def _tag(value: Object, expected: FieldType) -> str:
    """Which variant an object claims to be. A record without variants may have a field named `type` like any other."""
    if len(expected.variants) == 1 and "" in expected.variants:
        return ""
    return as_text(value.get("type"))


def _own_flaw(value: Json, expected: FieldType) -> Flaw | None:
    """What is wrong with a value, not counting what it holds."""
    if value is None:
        if expected.nullable:
            return None
        return "null"
    kind = _kind_of(value)
    if kind not in expected.kinds:
        return "wrong kind"
    if kind == "string":
        return _string_flaw(value, expected)
    if kind == "integer":
        return _integer_flaw(value, expected)
    if kind == "object" and expected.variants:
        return _variant_flaw(_tag(value, expected), expected)
    return None


def _string_flaw(text: str, expected: FieldType) -> Flaw | None:
    if expected.words and text not in expected.words:
        # A choice of words can grow, but a fixed name cannot.
        if len(expected.words) == 1:
            return "wrong word"
        return "unknown word"
    if len(text) < expected.min_length:
        return "too short"
    if expected.max_length is not None and len(text) > expected.max_length:
        return "too long"
    return None


def _integer_flaw(number: int, expected: FieldType) -> Flaw | None:
    if expected.minimum is not None and number < expected.minimum:
        return "out of range"
    if expected.maximum is not None and number > expected.maximum:
        return "out of range"
    return None


def _variant_flaw(tag: str, expected: FieldType) -> Flaw | None:
    if tag in expected.variants:
        return None
    if not tag:
        return "no type"
    if tag in _BLOCK_TYPES and "text" in expected.variants:
        return "misplaced type"
    return "unknown type"
