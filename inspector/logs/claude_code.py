"""Claude Code transcripts, with the transcripts of their subagents."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from msgspec.structs import replace

from inspector.api.exchange import Exchange
from inspector.api.jsontext import loads, loads_or_none
from inspector.api.values import Object, as_object, as_text, dig
from inspector.logs.http import in_order
from inspector.logs.reading import Reading, Record
from inspector.logs.source import naming, read_lines
from inspector.logs.transcript import Reply, Transcript

NAME = "Claude Code transcript"


def recognises(record: Record) -> bool:
    return "type" in record and "sessionId" in record


def recent_transcripts(limit: int) -> list[Path]:
    """The user's latest sessions, by their names and times alone."""
    home = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    files = (file for file in home.glob("projects/*/*.jsonl") if file.is_file() and not file.name.startswith("agent-"))
    return sorted(files, key=lambda file: file.stat().st_mtime, reverse=True)[:limit]


def subagent_files(file: Path) -> list[Path]:
    return sorted((file.parent / file.name.partition(".")[0] / "subagents").rglob("agent-*.jsonl"))


def read(stream: IO[bytes], reading: Reading) -> Iterator[Exchange]:
    found = _read_file(stream, reading.name, "", reading)
    for file in subagent_files(Path(reading.name)):
        with reading.part(file=str(file)), naming(str(file)), file.open("rb") as subagent:
            found += _read_file(subagent, str(file), _agent_name(file), reading)
    return iter(in_order(found))


def _agent_name(file: Path) -> str:
    meta_file = file.with_suffix(".meta.json")
    meta = loads_or_none(meta_file.read_bytes()) if meta_file.is_file() else None
    return ": ".join(filter(None, (as_text(dig(meta, key)) for key in ("agentType", "description")))) or file.stem


def _read_file(stream: IO[bytes], name: str, agent: str, reading: Reading) -> list[Exchange]:
    from inspector.logs.request_records import RequestRecords  # hashlib is slow to import

    records: list[Object] = []
    for number, line, _ in read_lines(stream):
        with reading.part(line=number, file=name):
            if line.strip():
                records.append(as_object(loads(line)))
    found = []
    with reading.part(file=name):
        transcript, recorded = Transcript(records, reading), RequestRecords(records, reading)
        guesses = {reply: transcript.rebuild(reply) for reply in transcript.replies.values()}
        answers = {as_text(reply.first.get("requestRef")): reply for reply in guesses}
        for record in recorded.requests:
            reply = answers.get(as_text(record.get("id")) or "none")
            request, exact = recorded.rebuild(record)
            answered = guesses.pop(reply, None) if reply else None
            exchange = answered or Exchange(request, failure="The call failed or was interrupted.")
            found.append(replace(exchange, request=request, approximate=not exact, agent=agent))
        found += [replace(exchange, agent=agent or _sidechain(reply)) for reply, exchange in guesses.items()]
    return found


def _sidechain(reply: Reply) -> str:
    return "subagent" if reply.first.get("isSidechain") is True else ""
