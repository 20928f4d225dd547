"""The Python objects that the SDK takes as arguments, as the JSON that it would send for them."""

import io
import warnings
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from datetime import date
from pathlib import Path
from typing import Any

from inspector.api.request import without_helper_options
from inspector.base.errors import naming
from inspector.base.values import Json, Object, as_object, without

_ABSENT = ("Omit", "NotGiven")  # by name, since importing the SDK takes seconds


def plain_arguments(arguments: Mapping[str, Any]) -> Object:
    """The SDK's keyword arguments as plain JSON. The caller can still send the same arguments afterwards."""
    given = without(without_helper_options(dict(arguments)), "timeout")
    for name, value in given.items():
        _warn_of_iterator(value, name)
    output_type = given.get("output_format")
    if output_type is None or isinstance(output_type, Mapping) or type(output_type).__name__ in _ABSENT:
        return as_object(_plain(given))
    plain = as_object(_plain(without(given, "output_format")))
    return plain | {"output_config": as_object(plain.get("output_config")) | {"format": _output_format(output_type)}}


def keep_iterators(holder: Mapping[str, Any]) -> None:
    """Replaces each iterator in the caller's dict with a list of its items, since reading would use it up."""
    for key, value in holder.items():
        if isinstance(holder, MutableMapping) and _is_iterator(value):
            holder[key] = list(value)


def _is_iterator(value: object) -> bool:
    return isinstance(value, Iterator) and not isinstance(value, io.IOBase)


def _warn_of_iterator(value: object, name: str) -> None:
    """Warns that an iterator is used up.

    One that is passed by itself cannot be put back. Refusing it would break callers who never send it.
    """
    if _is_iterator(value):
        warnings.warn(f"`{name}` is an iterator, which is now used up; to send it too, pass list({name})", stacklevel=5)


def _output_format(output_type: Any) -> Object:
    import anthropic
    import pydantic

    schema = pydantic.TypeAdapter(output_type).json_schema()
    return {"type": "json_schema", "schema": anthropic.transform_schema(schema)}


def _plain(value: Any) -> Json:
    if isinstance(value, str | bytes):
        return value
    if isinstance(value, Mapping):
        keep_iterators(value)
        fields = {key: item for key, item in value.items() if type(item).__name__ not in _ABSENT}
        if fields.get("type") == "base64" and isinstance(fields.get("data"), Path | io.IOBase):
            fields["data"] = b64encode(_contents(fields["data"])).decode()
        return {key: _plain(item) for key, item in fields.items()}
    if hasattr(value, "model_dump"):  # a block from a response, or the user's own model
        left_out = getattr(value, "__api_exclude__", None)
        return value.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude=left_out)
    if hasattr(value, "to_dict"):  # a tool made by `@beta_tool`
        return _plain(value.to_dict())
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Iterable):
        _warn_of_iterator(value, "a value")
        return [_plain(item) for item in value]
    return value


def _contents(file: Any) -> bytes:
    """The bytes of a path or an open file. An open file is left where it was."""
    if isinstance(file, Path):
        with naming(str(file)):
            return file.read_bytes()
    if not file.seekable():
        raise TypeError("a file that cannot be rewound would be used up by reading it; pass its bytes in base64")
    position = file.tell()
    contents = file.read()
    file.seek(position)
    if isinstance(contents, str):
        return contents.encode()
    return bytes(contents)
