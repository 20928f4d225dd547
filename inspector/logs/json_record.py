"""A JSON object of a log, taken apart only as far as it is asked about."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from inspector.base.jsontext import loads
from inspector.base.splice import Raw, split_array, split_object
from inspector.base.values import Json, as_text


class Record:
    """Its members keep their bytes, so that a request inside it reaches the analysis as it was written."""

    def __init__(self, members: Mapping[str, Raw]) -> None:
        self.members = dict(members)

    @classmethod
    def parse(cls, raw: Raw) -> "Record":
        """Any JSON value but an object makes an empty record."""
        return cls(split_object(raw) or {})

    def __contains__(self, key: str) -> bool:
        return key in self.members

    def has_any(self, *keys: str) -> bool:
        return not self.members.keys().isdisjoint(keys)

    def has_all(self, *keys: str) -> bool:
        return all(key in self.members for key in keys)

    def get(self, key: str) -> Json:
        if key not in self.members:
            return None
        return loads(bytes(self.members[key]))

    def text(self, key: str) -> str:
        if not self._opens_with(key, b'"'):
            return ""
        return as_text(self.get(key))

    def child(self, key: str) -> "Record":
        if not self._opens_with(key, b"{"):
            return Record({})
        return Record.parse(self.members[key])

    def is_array(self, key: str) -> bool:
        return self._opens_with(key, b"[")

    def items(self, key: str) -> Sequence[Raw]:
        if not self.is_array(key):
            return ()
        return split_array(self.members[key]) or ()

    @cached_property
    def request(self) -> "Record":
        """Most formats ask about this member, and it is the largest."""
        return self.child("request")

    def _opens_with(self, key: str, character: bytes) -> bool:
        return key in self.members and first_byte(self.members[key]) == character


def first_byte(raw: Raw) -> bytes:
    """It tells a JSON value's type without a copy of the value."""
    return bytes(memoryview(raw)[:1])
