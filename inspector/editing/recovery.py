"""Keeps unsaved drafts on disk, so that they can be offered back after a crash or a closed terminal.

An instance locks the backups that it is still writing. The system drops a lock when its process ends, however it ends.
"""

import fcntl
import hashlib
import os
import shutil
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from inspector.api.envelope import Envelope
from inspector.api.request import Request
from inspector.api.secrets import hide_tokens, hide_typed_tokens, restore_tokens
from inspector.api.wording import excerpt
from inspector.base.errors import InputError, naming
from inspector.base.files import PRIVATE, data_folder, data_path, write_atomically
from inspector.editing.draft import OpenForms, Unfinished
from inspector.editing.external_editor import saved_text
from inspector.editing.saving import text_of

_EDITOR_FILES = ("draft.txt", "draft.json")


class Backup(Struct, frozen=True):
    name: str  # what was open: a file's absolute path, or a title
    number: int
    envelope: Envelope
    body: str
    format: int = 1
    gist: str = ""  # how its conversation opens
    origin: str = ""  # a digest of the logged request that it is a draft of
    unfinished: Unfinished | None = None
    open_forms: OpenForms = {}
    is_chat: bool = False

    @classmethod
    def of(
        cls, draft: Request, *, name: str, number: int, logged: Request | None, unfinished: Unfinished | None = None
    ) -> "Backup":
        if unfinished and unfinished.text and _may_name_servers(unfinished):
            unfinished = replace(unfinished, text=hide_typed_tokens(unfinished.text))
        return cls(
            name=name,
            number=number,
            envelope=draft.envelope,
            body=text_of(hide_tokens(draft)),
            gist=excerpt(draft.opening_words),
            origin=_digest(logged) if logged else "",
            unfinished=unfinished,
        )

    def is_draft_of(self, request: Request) -> bool:
        """Whether it was made from this request. In a rewritten log, the same number may mean another."""
        return not self.origin or self.origin == _digest(request)

    def request(self, original: Request) -> Request:
        """The draft, with the MCP tokens that `original` has for it."""
        restored = Request.parse(original.pool, self.body.encode(), self.envelope)
        return restore_tokens(restored, original)


def _may_name_servers(unfinished: Unfinished) -> bool:
    """Whether the text may hold MCP servers' URLs, as a request or its settings do. A message's URLs are only text."""
    return unfinished.form == "request" or unfinished.path[:1] in ((), ("mcp_servers",))


def _digest(request: Request) -> str:
    return hashlib.sha256(request.to_bytes()).hexdigest()


def _lock_file(backup_file: Path) -> Path:
    """The file that is locked for a backup. It is not the backup, since each write replaces that."""
    return backup_file.with_suffix(".lock")


class BackupFile:
    """The place of one draft's backup. No other instance offers or deletes it until it is released."""

    def __init__(self, path: Path | None = None) -> None:
        """A new place, or that of an abandoned backup. Raises `InputError` if another instance has taken that."""
        self.path = path or data_folder("drafts") / f"{os.urandom(8).hex()}.json"
        with naming(str(self.path)):
            lock = os.open(_lock_file(self.path), os.O_RDWR | os.O_CREAT, PRIVATE)
        if not _try_to_lock(lock, fcntl.LOCK_EX):
            os.close(lock)
            raise InputError("Another instance of the inspector has that draft open.")
        self._lock: int | None = lock

    def write(self, backup: Backup) -> None:
        write_atomically(self.path, msgspec.json.encode(backup), PRIVATE)

    def editor_file(self, unfinished: Unfinished) -> Path:
        """Where $EDITOR works. What it saves is thereby kept, even if the app is killed meanwhile."""
        return self._editor_folder / ("draft.txt" if unfinished.form == "text" else "draft.json")

    @property
    def _editor_folder(self) -> Path:
        return self.path.with_suffix(".editor")

    def write_for_editor(self, unfinished: Unfinished, text: str) -> Path:
        data_folder(f"drafts/{self._editor_folder.name}")
        write_atomically(self.editor_file(unfinished), text.encode(), PRIVATE)
        return self.editor_file(unfinished)

    def text_of(self, unfinished: Unfinished) -> str | None:
        """The unfinished text, or None if the editor's file is gone or is no text."""
        if unfinished.text is not None:
            return unfinished.text
        with suppress(InputError):
            return saved_text(self.editor_file(unfinished))
        return None

    def left_by_editor(self) -> list[Path]:
        """The files that $EDITOR left beside ours.

        An editor that loses its terminal may keep what was not saved in a file of its own, such as Vim's `.swp`.
        """
        return sorted(file for file in self._editor_folder.glob("*") if file.name not in _EDITOR_FILES)

    def delete_editor_file(self) -> None:
        for name in _EDITOR_FILES:
            with suppress(OSError):
                (self._editor_folder / name).unlink()

    def release(self) -> None:
        """Leaves the backup for a later run."""
        if self._lock is not None:
            with suppress(OSError):
                _lock_file(self.path).unlink()
            os.close(self._lock)
            self._lock = None

    def delete(self) -> None:
        with suppress(OSError):
            self.path.unlink()
        shutil.rmtree(self._editor_folder, ignore_errors=True)
        self.release()


def _try_to_lock(descriptor: int, kind: int) -> bool:
    """Takes the lock, and says whether to go on.

    False only if someone else holds the lock: a file system without locks must not cost the backup.
    """
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except OSError as error:
        return not isinstance(error, BlockingIOError)
    return True


def _is_in_use(backup_file: Path) -> bool:
    try:
        with _lock_file(backup_file).open("rb") as lock:
            return not _try_to_lock(lock.fileno(), fcntl.LOCK_SH)
    except FileNotFoundError:
        return False


def abandoned_backups() -> dict[Path, Backup]:
    """The backups that no running instance holds."""
    found = {}
    for file in sorted(data_path("drafts").glob("*.json")):
        with suppress(OSError, msgspec.DecodeError):  # another instance may just have removed it
            if not _is_in_use(file):
                found[file] = msgspec.json.decode(file.read_bytes(), type=Backup)
    return found
