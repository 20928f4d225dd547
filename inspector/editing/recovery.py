"""Keeps unsaved drafts on disk, so that they can be offered back after a crash or a closed terminal."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from inspector.api.analysis import Analysis
from inspector.api.envelope import Envelope
from inspector.api.request import Request
from inspector.api.secrets import hide_tokens, restore_tokens
from inspector.api.wording import excerpt
from inspector.editing.saving import text_of
from inspector.editing.storage import PRIVATE, data_folder, data_path, write_atomically


class Kept(Struct, frozen=True):
    name: str  # what was open: a file's absolute path, or a title
    number: int
    envelope: Envelope
    body: str
    format: int = 1
    gist: str = ""  # how its conversation opens

    def request(self, original: Request | None = None) -> Request:
        request = Request.parse(original.analysis if original else Analysis(), self.body.encode(), self.envelope)
        return restore_tokens(request, original) if original else request


def new_slot() -> Path:
    return data_path("drafts") / f"{os.urandom(8).hex()}.json"


def keep(slot: Path, name: str, number: int, request: Request) -> None:
    data_folder("drafts")
    kept = Kept(name, number, request.envelope, text_of(hide_tokens(request)), gist=excerpt(request.opening_words))
    write_atomically(slot, msgspec.json.encode(kept), PRIVATE)


def discard(slot: Path) -> None:
    with suppress(OSError):
        slot.unlink()


def kept_drafts() -> dict[Path, Kept]:
    found = {}
    for slot in sorted(data_path("drafts").glob("*.json")):
        with suppress(OSError, msgspec.DecodeError):  # another instance may just have removed it
            found[slot] = msgspec.json.decode(slot.read_bytes(), type=Kept)
    return found
