"""Reads a Claude Code session, which is a transcript and those of its subagents, and reads on as they grow."""

import heapq
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from inspector.api.exchange import Exchange
from inspector.base.errors import naming
from inspector.base.jsontext import loads, loads_or_none
from inspector.base.values import as_object, as_text, dig
from inspector.logs.claude_code import locations
from inspector.logs.claude_code.transcript import Transcript
from inspector.logs.claude_code.transcript_call import Subagent
from inspector.logs.cursor import LineCursor
from inspector.logs.reading import Reading
from inspector.logs.streams import contents


class _TranscriptFile:
    def __init__(self, reading: Reading, file: Path | None = None) -> None:
        """`file` is a subagent's. Without it, this is the file that was opened."""
        self.transcript = Transcript(reading, _subagent_of(file or Path(reading.name)))
        self.cursor = LineCursor(reading, str(file) if file else None)

    def read(self, stream: IO[bytes], hold: bool) -> Iterator[Exchange]:
        for ended in self.cursor.parse_new(stream, self._add):
            yield from ended
        yield from self.transcript.flush(hold)

    def _add(self, line: bytes) -> list[Exchange]:
        return self.transcript.add(as_object(loads(line)))


class TranscriptReader:
    def __init__(self, reading: Reading, path: Path | None) -> None:
        """`path` is None for a pipe or a paste, which has no files beside it."""
        reading.format = locations.NAME
        self._reading = reading
        self._path = path
        self._main = _TranscriptFile(reading)
        self._subagents: dict[Path, _TranscriptFile] = {}
        self._older_subagent_files = _subagent_files_beside(path) if path else []

    @property
    def is_holding(self) -> bool:
        """A call was left for later, since it seemed to be in flight."""
        return any(file.transcript.is_holding for file in self._files)

    @property
    def is_outdated(self) -> bool:
        """More has come of a call that was already handed out."""
        return any(file.transcript.is_outdated for file in self._files)

    @property
    def _files(self) -> list[_TranscriptFile]:
        return [self._main, *self._subagents.values()]

    def read(self, stream: IO[bytes], hold: bool) -> Iterator[Exchange]:
        """Each time, only the calls that are new. With `hold`, not yet those that seem to be in flight."""
        files = locations.subagent_files(self._path) if self._path else []
        subagents = [self._read_subagent(file, hold) for file in (*self._older_subagent_files, *files)]
        return heapq.merge(self._main.read(stream, hold), *subagents, key=_start)

    def _read_subagent(self, file: Path, hold: bool) -> list[Exchange]:
        """All at once, as a session can have more subagents than a process may have open files."""
        found: list[Exchange] = []
        with self._reading.part(file=str(file)), naming(str(file)), file.open("rb") as stream:
            if file not in self._subagents:
                self._subagents[file] = _TranscriptFile(self._reading, file)
            found += self._subagents[file].read(stream, hold)
        return found


def _start(exchange: Exchange) -> float:
    """One without a time stays behind the one before it."""
    time = exchange.request.envelope.time
    if time:
        return time.timestamp()
    return 0


def _subagent_of(file: Path) -> Subagent | None:
    agent_id = locations.agent_id_of_file(file)
    if not agent_id:
        return None
    meta_file = file.with_name(f"agent-{agent_id}.meta.json")
    meta = loads_or_none(contents(meta_file)) if meta_file.is_file() else None
    names = [as_text(dig(meta, "agentType")), as_text(dig(meta, "description"))]
    return Subagent(
        id=agent_id,
        name=": ".join(filter(None, names)) or f"agent-{agent_id}",
        started_by=as_text(dig(meta, "toolUseId")),
    )


def _subagent_files_beside(transcript: Path) -> list[Path]:
    """Older versions kept every session's subagents in the project's folder."""
    session_id = transcript.name.partition(".")[0]
    found = []
    for file in sorted(transcript.parent.glob("agent-*.jsonl")):
        with suppress(OSError), file.open("rb") as stream:
            if dig(loads_or_none(stream.readline()), "sessionId") == session_id:
                found.append(file)
    return found
