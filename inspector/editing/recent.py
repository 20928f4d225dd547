"""Files to offer for opening: those opened before, and those under a folder."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from inspector.api.errors import InputError
from inspector.api.jsontext import dumps, loads_or_none
from inspector.api.values import as_list, as_text
from inspector.editing.storage import PRIVATE, data_folder, data_path, write_atomically

_REMEMBERED = 12
_SUFFIXES = (".json", ".jsonl", ".ndjson", ".gz", ".har", ".yaml", ".yml", ".log", ".txt", ".sh", ".py", ".md")
_SKIPPED = ("node_modules", "__pycache__", "venv", "site-packages")


def recent_files() -> list[Path]:
    with suppress(OSError):
        names = as_list(loads_or_none(data_path("recent.json").read_bytes()))
        return [Path(name) for name in map(as_text, names) if os.path.exists(name)]
    return []


def remember(file: Path) -> None:
    names = list(dict.fromkeys(map(os.path.abspath, (file, *recent_files()))))[:_REMEMBERED]
    with suppress(InputError):  # a convenience: a read-only home must not stop a file from opening
        write_atomically(data_folder("") / "recent.json", dumps(names).encode(), PRIVATE)


def files_under(folder: Path) -> Iterator[str]:
    """Shallow ones first."""
    level = [folder]
    while level:
        deeper = []
        for parent in level:
            for _, folders, files in os.walk(parent):
                deeper += [parent / name for name in sorted(folders) if name[0] != "." and name not in _SKIPPED]
                yield from (str(parent / name) for name in sorted(files) if name.endswith(_SUFFIXES))
                break
        level = [path for path in deeper if not path.is_symlink()]
