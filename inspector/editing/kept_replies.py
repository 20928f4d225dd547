"""Keeps the end of a saved conversation: its last reply, and what waits behind that.

The API takes no request that ends so. The file therefore holds the request, and the rest is kept here under its name.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from inspector.api.request import Request
from inspector.base.errors import naming
from inspector.base.files import PRIVATE, data_folder, data_path, write_atomically

_FOLDER = "replies"


class _KeptEnd(Struct, frozen=True):
    follows: str  # a digest of the messages in the file
    messages: list[str]  # as JSON
    format: int = 1


def _place_for(file: Path) -> Path:
    name = hashlib.sha256(os.fsencode(os.path.realpath(file))).hexdigest()
    return data_path(_FOLDER) / f"{name}.json"


def _digest(request: Request) -> str:
    """A digest of what the messages say, which a formatter leaves as it is."""
    return hashlib.sha256(repr([message.value for message in request.messages]).encode()).hexdigest()


def keep_end(file: Path, saved: Request, conversation: Request) -> None:
    """Stores the messages that the conversation has beyond those saved in the file. Raises `InputError`."""
    rest = [message.raw.decode() for message in conversation.messages[len(saved.messages) :]]
    place = _place_for(file)
    if rest:
        data_folder(_FOLDER)
        write_atomically(place, msgspec.json.encode(_KeptEnd(_digest(saved), rest)), PRIVATE)
    elif os.path.exists(place):
        with naming(str(place)):
            place.unlink()


def with_kept_end(file: Path, request: Request) -> Request | None:
    """The conversation that a file was saved from, if it had more, and the file's messages have not changed since."""
    with suppress(OSError, msgspec.DecodeError):
        kept = msgspec.json.decode(_place_for(file).read_bytes(), type=_KeptEnd)
        if kept.follows == _digest(request):
            end = len(request.messages)
            return request.spliced(end, end, *(request.pool.message(text.encode()) for text in kept.messages))
    return None
