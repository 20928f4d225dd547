"""Where the inspector keeps its own files, and how any file is written."""

import os
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from platformdirs import user_data_path

from inspector.base.errors import InputError, naming

PRIVATE = 0o600
_PRIVATE_FOLDER = 0o700
_LONGEST_STEM = 100  # characters of a scratch file's name, which must stay within the file system's limit


def data_path(name: str) -> Path:
    return user_data_path("inspector") / name


def data_folder(name: str = "") -> Path:
    """A folder under the user's data directory that only the user can enter."""
    folder = data_path(name)
    with naming(str(folder)):
        folder.mkdir(_PRIVATE_FOLDER, parents=True, exist_ok=True)
    return folder


def write_atomically(file: Path, data: bytes, mode: int = 0o666) -> None:
    """A failure leaves the old file whole. An existing file keeps its permissions, and its links of both kinds."""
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
    """A rename would part the file from its other names. If a crash cuts this short, the scratch file has the data."""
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
