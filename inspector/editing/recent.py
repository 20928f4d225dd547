"""Files to offer for opening: the examples, those opened before, and those under a folder."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from inspector.base.errors import InputError
from inspector.base.files import PRIVATE, data_folder, data_path, walk, write_atomically
from inspector.base.jsontext import dumps, loads_or_none
from inspector.base.values import as_list, as_text
from inspector.logs.log import Log

EXAMPLES_FOLDER = Path(__file__).parent.with_name("examples")
EXAMPLES = {
    "misplaced-message.json": ("A misplaced message", "a 400, and its fix"),
    "synthetic-agent-log.jsonl": ("An agent's log", "synthetic: 30 requests, 4 planted faults"),
    "coding-session.jsonl": ("A coding session", "synthetic: press t 4 to see what it cost"),
}

_FILE = "recent.json"
_REMEMBERED = 12  # about what the file picker shows without scrolling
_SUFFIXES = (
    *(".json", ".jsonl", ".ndjson", ".gz", ".har", ".yaml", ".yml", ".log", ".sqlite3"),
    *(".txt", ".md", ".sh", ".py", ".ts", ".js"),
)


def example_log(name: str) -> Log:
    """An example as if it were pasted, so that saving asks for a name instead of writing into the package."""
    return Log(name, pasted=(EXAMPLES_FOLDER / name).read_text(encoding="utf-8"))


def recent_files() -> list[Path]:
    try:
        stored = loads_or_none(data_path(_FILE).read_bytes())
    except OSError:
        return []
    names = map(as_text, as_list(stored))
    return [Path(name) for name in names if os.path.exists(name)]


def remember(file: Path) -> None:
    names = [os.path.abspath(path) for path in (file, *recent_files())]
    newest = list(dict.fromkeys(names))[:_REMEMBERED]
    with suppress(InputError):  # a convenience: a read-only home must not stop a file from opening
        write_atomically(data_folder() / _FILE, dumps(newest).encode(), PRIVATE)


def files_under(top: Path) -> Iterator[str]:
    """The files that may hold requests, the shallow ones first."""
    for folder, names in walk(top):
        yield from (str(folder / name) for name in names if name.endswith(_SUFFIXES))


def short_name(path: Path) -> str:
    if path.is_relative_to(Path.home()):
        return str("~" / path.relative_to(Path.home()))
    return str(path)
