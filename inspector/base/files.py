"""Where the inspector keeps its own files, how any file is written, and how a folder is searched."""

import os
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from platformdirs import user_data_path

from inspector.base.errors import InputError, naming

PRIVATE = 0o600
_PRIVATE_FOLDER = 0o700
_LONGEST_STEM = 100  # characters of a scratch file's name, which must stay within the file system's limit
_GENERATED = frozenset({"node_modules", "__pycache__", "site-packages", "venv"})  # nothing in them is the user's own


def data_path(name: str) -> Path:
    return user_data_path("inspector") / name


def data_folder(name: str = "") -> Path:
    """A folder under the user's data directory that only the user can enter."""
    folder = data_path(name)
    with naming(str(folder)):
        folder.mkdir(_PRIVATE_FOLDER, parents=True, exist_ok=True)
    return folder


def walk(top: Path, *, hidden: Collection[str] = (), skipped: Collection[str] = ()) -> Iterator[tuple[Path, list[str]]]:
    """Each folder from `top` down with the names of its files, the shallow ones first and otherwise by name.

    It passes over links, generated folders, those named in `skipped`, and hidden ones unless `hidden` names them.
    """
    waiting = deque([top])
    while waiting:
        folder = waiting.popleft()
        _, subfolders, files = next(os.walk(folder), ("", [], []))
        yield folder, sorted(files)
        for name in sorted(subfolders):
            is_hidden = name.startswith(".") and name not in hidden
            if not (is_hidden or name in _GENERATED or name in skipped or os.path.islink(folder / name)):
                waiting.append(folder / name)


def write_atomically(file: Path, data: bytes, mode: int = 0o666) -> None:
    """Writes all of the data or leaves the old file whole. That keeps its permissions, and its links of both kinds."""
    with naming(str(file)):
        target = Path(os.path.realpath(file))
        existed = target.exists()
        if existed and not (target.is_file() and os.access(target, os.W_OK)):
            raise InputError("not a file that can be written")
        scratch = target.with_name(f".{target.name[:_LONGEST_STEM]}.{os.urandom(4).hex()}.tmp")
        try:
            with open(scratch, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
                if existed:
                    scratch.chmod(target.stat().st_mode)
                _fill(stream, data)
            if existed and target.stat().st_nlink > 1:
                _overwrite(target, data)
            else:
                scratch.replace(target)
        finally:
            with suppress(OSError):
                scratch.unlink()


def _overwrite(file: Path, data: bytes) -> None:
    """Writes in place, as a rename would part the file from its other names. The scratch file outlasts a crash."""
    old = file.read_bytes()
    try:
        with file.open("r+b") as stream:
            _fill(stream, data)
    except OSError:
        with file.open("r+b") as stream:  # this needs no more room than the file had
            _fill(stream, old)
        raise


def _fill(stream: BinaryIO, data: bytes) -> None:
    stream.write(data)
    stream.truncate()
    stream.flush()
    os.fsync(stream.fileno())
