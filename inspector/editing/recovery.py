"""Keeps unsaved drafts on disk, so that they can be offered back after a crash or a closed terminal."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from platformdirs import user_data_path

from inspector.api.envelope import Envelope
from inspector.api.request import Pool, Request
from inspector.api.secrets import hide_tokens, restore_tokens
from inspector.editing.saving import PRIVATE, text_of, write_atomically
from inspector.logs.source import naming


class Kept(Struct, frozen=True):
    name: str  # what was open: a file's absolute path, or a title
    number: int
    envelope: Envelope
    body: str
    format: int = 1

    def request(self, original: Request | None = None) -> Request:
        request = Pool(original).request(self.body.encode(), self.envelope)
        return restore_tokens(request, original) if original else request


def data_folder(name: str) -> Path:
    """A folder under the user's data directory that only the user can enter."""
    folder = user_data_path("inspector") / name
    with naming(str(folder)):
        folder.mkdir(0o700, parents=True, exist_ok=True)
    return folder


def new_slot() -> Path:
    return user_data_path("inspector") / "drafts" / f"{os.urandom(8).hex()}.json"


def keep(slot: Path, name: str, number: int, request: Request) -> None:
    data_folder("drafts")
    kept = Kept(name, number, request.envelope, text_of(hide_tokens(request)))
    write_atomically(slot, msgspec.json.encode(kept), PRIVATE)


def discard(slot: Path) -> None:
    with suppress(OSError):
        slot.unlink()


def kept_drafts() -> dict[Path, Kept]:
    found = {}
    for slot in sorted(new_slot().parent.glob("*.json")):
        with suppress(OSError, msgspec.DecodeError):  # another instance may just have removed it
            found[slot] = msgspec.json.decode(slot.read_bytes(), type=Kept)
    return found
