"""The directory that Claude Code fills under `OTEL_LOG_RAW_API_BODIES=file:<dir>`."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from msgspec.structs import replace

from inspector.api.envelope import Envelope
from inspector.api.exchange import Exchange
from inspector.api.jsontext import loads
from inspector.api.request import Request
from inspector.api.values import Object, as_object, as_text
from inspector.logs.http import in_order
from inspector.logs.reading import Reading
from inspector.logs.source import naming, read_lines, read_whole

NAME = "Claude Code raw bodies"

_LONGEST_CALL = timedelta(hours=1)


def recognises(folder: Path) -> bool:
    return any(folder.glob("*.request.json"))


def read(folder: Path, reading: Reading) -> Iterator[Exchange]:
    index, found = _index(folder / "index.jsonl", reading), []
    for file in sorted(folder.glob("*.request.json")):  # failed calls are missing from the index
        with reading.part(file=str(file)), naming(str(file)):
            entry = index.get(file.name, {})
            time, end = datetime.fromtimestamp(file.stat().st_mtime, UTC), reading.time(entry.get("timestamp"))
            if end and not timedelta() <= end - time <= _LONGEST_CALL:  # copying loses the time of sending
                time = end
            request = Request.parse(reading.analysis, _contents(file), Envelope(time=time))
            source = as_text(entry.get("query_source"))
            exchange = Exchange(request, agent="" if source in ("repl_main_thread", "sdk") else source)
            name = as_text(entry.get("response_file")) or f"{as_text(entry.get('request_id'))}.response.json"
            found.append(_answered(exchange, folder, name, reading))
    found = in_order(found)
    return iter(found if index else _paired(found, folder, reading))


def _contents(file: Path) -> bytes:
    with file.open("rb") as stream:
        return read_whole(stream)


def _index(file: Path, reading: Reading) -> dict[str, Object]:
    entries: dict[str, Object] = {}
    if file.is_file():
        with file.open("rb") as stream:
            for number, line, _ in read_lines(stream):
                with reading.part(line=number, file=str(file)):
                    entry = as_object(loads(line)) if line.strip() else {}
                    entries[Path(as_text(entry.get("request_file"))).name] = entry
    return entries


def _answered(exchange: Exchange, folder: Path, name: str, reading: Reading) -> Exchange:
    file = folder / Path(name).name  # the index is untrusted: it may name only a file of this directory
    if re.fullmatch(r"[\w.-]{1,200}\.response\.json", file.name, re.ASCII) and file.is_file():
        with reading.part(file=str(file)), naming(str(file)):
            request_id = file.name.removesuffix(".response.json")
            return replace(exchange, status=200, response=loads(_contents(file)), request_id=request_id)
    return exchange


def _paired(exchanges: list[Exchange], folder: Path, reading: Reading) -> list[Exchange]:
    """Without an index: each billing block names the request id of the call before it in its conversation."""
    latest: dict[str, int] = {}
    named: set[str] = set()
    for position, exchange in enumerate(exchanges):
        billing = dict(re.findall(r"(\w+)=([^;]*);", as_text(exchange.request.get("system", 0, "text"))[:1000]))
        conversation, previous = billing.get("cc_version", ""), billing.get("cc_prev_req", "")
        if conversation in latest and previous not in named:
            earlier = latest[conversation]
            exchanges[earlier] = _answered(exchanges[earlier], folder, f"{previous}.response.json", reading)
        latest[conversation] = position
        named.add(previous)
    return exchanges
