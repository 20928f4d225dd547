"""Where the inspector keeps its own files, and how any file is written."""

import os
from contextlib import suppress
from pathlib import Path

from platformdirs import user_data_path

from inspector.api.errors import InputError
from inspector.logs.source import naming

PRIVATE = 0o600


def data_path(name: str) -> Path:
    return user_data_path("inspector") / name


def data_folder(name: str) -> Path:
    """A folder under the user's data directory that only the user can enter."""
    folder = data_path(name)
    with naming(str(folder)):
        folder.mkdir(0o700, parents=True, exist_ok=True)
    return folder


def write_atomically(file: Path, data: bytes, mode: int = 0o666) -> None:
    """An existing file keeps its permissions, and a link stays a link."""
    with naming(str(file)):
        target = Path(os.path.realpath(file))
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            raise InputError("not a file that can be written")
        scratch = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.tmp")
        try:
            with open(scratch, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
                if target.exists():
                    scratch.chmod(target.stat().st_mode)
                stream.write(data)
                stream.flush()
                os.fsync(stream.fileno())
            scratch.replace(target)
        finally:
            with suppress(OSError):
                scratch.unlink()
