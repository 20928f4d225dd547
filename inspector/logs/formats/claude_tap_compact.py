"""claude-tap's default export and its SQLite store. Both keep each long message and list of tools once, as a blob."""

import re
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import IO, TYPE_CHECKING

from inspector.api.exchange import Exchange
from inspector.base.errors import InputError
from inspector.base.splice import Raw
from inspector.logs.formats import claude_tap
from inspector.logs.json_record import Record
from inspector.logs.reading import Reading

if TYPE_CHECKING:
    from sqlite3 import Connection

STORE = "claude-tap store"
SQLITE = b"SQLite format 3\0"

# In valid JSON, a quote within a string is escaped, so this matches no text that merely quotes a reference.
_REFERENCE = re.compile(rb'\{\s*"__claude_tap_blob_ref__"\s*:\s*\{[^{}]*"hash"\s*:\s*"([\w:]+)"[^{}]*\}\s*\}')
_RECORDS = """
    SELECT session_id, record_index, CAST(payload_json AS BLOB) FROM records
    WHERE payload_json IS NOT NULL ORDER BY timestamp, record_index
"""
_BLOB = "SELECT CAST(payload_json AS BLOB) FROM record_blobs WHERE session_id = ? AND hash = ?"


def is_export(record: Record) -> bool:
    return "__claude_tap_compact_trace__" in record


def read_export(export: Record, reading: Reading) -> Iterator[Exchange]:
    reading.format = claude_tap.NAME
    blobs = export.child("blobs")
    records = export.items("records")
    for index, raw in enumerate(records):
        reading.progress = index / len(records)
        with reading.part(f"records.{index}"):
            yield from _read_record(raw, lambda name: blobs.child(name).members.get("payload"), reading)


def read_store(file: Path | None, stream: IO[bytes], reading: Reading) -> Iterator[Exchange]:
    """`file` is None where the store came packed or through a pipe."""
    import shutil  # these are slow to import
    import sqlite3
    import tempfile

    reading.format = STORE
    with tempfile.TemporaryDirectory() as folder:
        if file is None:
            file = Path(folder, "store")
            with file.open("wb") as copy:
                shutil.copyfileobj(stream, copy)
        # Without a journal no proxy is writing, and `immutable` keeps SQLite from leaving files beside the store.
        options = "mode=ro" if journal_of(file).exists() else "immutable=1"
        try:
            # The app takes the first exchange on one thread and the rest on another.
            store = sqlite3.connect(f"{file.resolve().as_uri()}?{options}", uri=True, check_same_thread=False)
            with closing(store):
                yield from _read_rows(store, reading)
        except sqlite3.Error as error:
            raise InputError(f"an SQLite database that cannot be read as claude-tap's store ({error})") from None


def journal_of(store: Path) -> Path:
    """Where SQLite keeps the latest writes."""
    return store.with_name(f"{store.name}-wal")


def _read_rows(store: "Connection", reading: Reading) -> Iterator[Exchange]:
    (total,) = store.execute("SELECT count(*) FROM records").fetchone()
    for done, (session, index, raw) in enumerate(store.execute(_RECORDS)):

        def blob(name: str, session: str = session) -> Raw | None:
            row = store.execute(_BLOB, (session, name)).fetchone()
            if row is None:
                return None
            found: Raw = row[0]
            return found

        reading.progress = done / max(total, done + 1)
        with reading.part(f"session {session}, record {index}"):
            yield from _read_record(raw, blob, reading)


def _read_record(raw: Raw, blob: Callable[[str], Raw | None], reading: Reading) -> Iterator[Exchange]:
    def resolve(reference: re.Match[bytes]) -> bytes:
        name = reference[1].decode()
        payload = blob(name)
        if payload is None:
            raise InputError(f"the blob {name} is missing")
        return bytes(payload)

    record = Record.parse(_REFERENCE.sub(resolve, bytes(raw)))
    if "__claude_tap_compact_record__" in record:
        record = record.child("record")
    if exchange := claude_tap.read(record, reading):
        yield exchange
    else:
        reading.skipped += 1
