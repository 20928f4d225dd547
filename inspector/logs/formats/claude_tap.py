"""claude-tap's record of a call, its default export and its SQLite store.

The record is like claude-trace's, but has a `path` and is timed at the end of the call. The export and the store keep
each long message and list of tools once, as a blob.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from inspector.api.exchange import Exchange
from inspector.base.errors import InputError
from inspector.base.regex import Regex
from inspector.base.splice import Raw
from inspector.base.values import dig
from inspector.logs import http
from inspector.logs.format import Form, Format, OpenFile
from inspector.logs.json_record import Record
from inspector.logs.reading import Reading, milliseconds

if TYPE_CHECKING:
    from sqlite3 import Connection

_SQLITE = b"SQLite format 3\0"

# In valid JSON, a quote within a string is escaped, so this matches no text that merely quotes a reference.
_REFERENCE = Regex(rb'\{\s*"__claude_tap_blob_ref__"\s*:\s*\{[^{}]*"hash"\s*:\s*"([\w:]+)"[^{}]*\}\s*\}')
_RECORDS = """
    SELECT session_id, record_index, CAST(payload_json AS BLOB) FROM records
    WHERE payload_json IS NOT NULL ORDER BY timestamp, record_index
"""
_BLOB = "SELECT CAST(payload_json AS BLOB) FROM record_blobs WHERE session_id = ? AND hash = ?"


def _recognises(record: Record) -> bool:
    request = record.request
    return "path" in request and "messages" not in request and ("body" in request or "turn" in record)


def _read(record: Record, reading: Reading) -> Exchange | None:
    request = record.request
    url = record.text("upstream_base_url").rstrip("/") + request.text("path")
    if not http.is_call(request.get("method"), url):
        return None
    time = reading.time(record.get("timestamp"))
    duration_ms = milliseconds(record.get("duration_ms"))
    if time and duration_ms and time.year > 1:  # no time comes before the year 1
        time -= timedelta(milliseconds=duration_ms)
    response = record.get("response")
    call = http.HttpCall(
        url=url,
        headers=request.get("headers"),
        body=http.member_body(request),
        time=time,
        status=dig(response, "status"),
        response_headers=dig(response, "headers"),
        answer=dig(response, "body"),
        duration_ms=duration_ms,
    )
    return http.exchange_of(call, reading)


# The export


def _is_export(record: Record) -> bool:
    return "__claude_tap_compact_trace__" in record


def _read_export(export: Record, reading: Reading) -> Iterator[Exchange]:
    blobs = export.child("blobs")
    records = export.items("records")
    for index, raw in enumerate(records):
        reading.progress = index / len(records)
        with reading.part(f"records.{index}"):
            yield from _read_record(raw, lambda name: blobs.child(name).members.get("payload"), reading)


# The store


def _is_store(start: bytes) -> bool:
    return start.startswith(_SQLITE)


def _read_store(opened: OpenFile, reading: Reading) -> Iterator[Exchange]:
    import shutil  # these are slow to import
    import sqlite3
    import tempfile

    file = opened.path
    with tempfile.TemporaryDirectory() as folder:
        if file is None:
            file = Path(folder, "store")
            with file.open("wb") as copy:
                shutil.copyfileobj(opened.stream, copy)
        # Without a journal no proxy is writing, and `immutable` keeps SQLite from leaving files beside the store.
        options = "mode=ro" if _journal_of(file).exists() else "immutable=1"
        try:
            # The app takes the first exchange on one thread and the rest on another.
            store = sqlite3.connect(f"{file.resolve().as_uri()}?{options}", uri=True, check_same_thread=False)
            with closing(store):
                yield from _read_rows(store, reading)
        except sqlite3.Error as error:
            raise InputError(f"an SQLite database that cannot be read as claude-tap's store ({error})") from None


def _journal_of(store: Path) -> Path:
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
    if exchange := _read(record, reading):
        yield exchange
    else:
        reading.skipped += 1


FORMAT = Format(listed_as="claude-tap", call=Form(_recognises, _read), document=Form(_is_export, _read_export))
STORE = Format(stream=Form(_is_store, _read_store), files_beside=lambda file: [_journal_of(file)], is_database=True)
