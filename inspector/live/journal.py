"""Appends exchanges to a log that only the user can read."""

import os
from datetime import datetime
from pathlib import Path
from threading import Lock

from inspector.api.errors import InputError
from inspector.api.exchange import Exchange
from inspector.editing.storage import PRIVATE, data_folder
from inspector.logs.native import line_for
from inspector.logs.source import naming


class Journal:
    def __init__(self, file: Path) -> None:
        self.file = file
        self._writing = Lock()

    @classmethod
    def dated(cls, stem: str) -> "Journal":
        """Under the user's data directory. `stem` is a `strftime` pattern."""
        return cls(data_folder("logs") / f"{datetime.now():{stem}}.jsonl")

    def append(self, exchange: Exchange, url: str) -> None:
        self.write(line_for(exchange, url))

    def write(self, line: bytes) -> None:
        with self._writing, naming(str(self.file)), open(self.file, "a+b", opener=_private) as stream:
            if stream.tell() and os.pread(stream.fileno(), 1, stream.tell() - 1) != b"\n":
                line = b"\n" + line  # a writer died in mid-line; this line should not share its fate
            stream.write(line)


def log_sent(exchange: Exchange, url: str) -> str:
    """Adds a send to the day's log, and says where that is or why it failed."""
    try:
        (journal := Journal.dated("sent-%Y-%m-%d")).append(exchange, url)
    except InputError as error:
        return f"Not logged: {error}"
    return f"Logged in {journal.file}"


def _private(name: str, flags: int) -> int:
    return os.open(name, flags, PRIVATE)
