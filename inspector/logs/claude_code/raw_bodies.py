"""The directory that Claude Code fills under `OTEL_LOG_RAW_API_BODIES=file:<dir>`."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from msgspec.structs import replace

from inspector.api.envelope import Envelope
from inspector.api.exchange import Exchange
from inspector.api.message import Message
from inspector.api.request import Request
from inspector.api.wording import plural
from inspector.base.errors import InputError, naming
from inspector.base.jsontext import loads
from inspector.base.regex import Regex
from inspector.base.values import Object, as_object, as_text
from inspector.logs.claude_code.locations import session_id_in
from inspector.logs.format import Form, Format, Series
from inspector.logs.json_record import Record
from inspector.logs.ordering import by_start
from inspector.logs.reading import Reading, milliseconds_between
from inspector.logs.series import LineCursor
from inspector.logs.streams import contents

_NO_RESPONSE = "The call failed or was interrupted. Claude Code saves no answer for such a call."

_LONGEST_CALL = timedelta(hours=1)
_CLOCK_SLACK = timedelta(seconds=1)  # a request's file can be written just after a quick reply has ended
_RESPONSE_FILE = Regex(r"([\w.-]{1,200})\.response\.json", re.ASCII)
_BILLING_PAIR = Regex(r"(\w+)=([^;]*);")
_BILLING_LENGTH = 1000  # characters searched, in case the first block is a long prompt instead


def _recognises(folder: Path) -> bool:
    return any(folder.glob("*.request.json"))


def _is_index_entry(record: Record) -> bool:
    return record.has_all("request_file", "response_file")


def _refuse_index(entries: Series, reading: Reading) -> Iterator[Exchange]:
    """Refuses an index that came without its folder, as through a pipe."""
    raise InputError("this is the index of a folder of raw bodies; open that folder")


def _read(folder: Path, reading: Reading) -> Iterator[Exchange]:
    index = _index(folder / "index.jsonl", reading)
    files = sorted(folder.glob("*.request.json"))  # failed calls are missing from the index
    indexed: dict[str, Exchange] = {}
    others: list[Exchange] = []
    for done, file in enumerate(files):
        reading.progress = done / len(files)
        with reading.part(file=str(file)), naming(str(file)):
            written = datetime.fromtimestamp(file.stat().st_mtime, UTC)
            request = Request.parse(reading.pool, contents(file), Envelope(time=written))
            exchange = Exchange(request=request, session_id=session_id_in(request))
            if file.name in index:
                indexed[file.name] = _as_indexed(exchange, index[file.name], folder, reading)
            else:
                others.append(exchange)
    for name in sorted(index.keys() - {file.name for file in files}):
        reading.notice(f"the index names {name}, which is missing")
    if indexed:
        # Parallel calls can have the same file time, and the files' names are random, so the index breaks the tie.
        as_listed = [indexed[name] for name in index if name in indexed]
        return _with_failed(by_start(as_listed), others)
    paired = _paired_by_billing(by_start(others), folder, reading)
    _notice_unpaired(paired, folder, reading)
    return iter(paired)


def _notice_unpaired(exchanges: list[Exchange], folder: Path, reading: Reading) -> None:
    responses = len(list(folder.glob("*.response.json")))
    unpaired = responses - sum(exchange.accepted for exchange in exchanges)
    if unpaired > 0:
        reading.notice(f"without index.jsonl, {plural(unpaired, 'response')} could not be matched to a request")


def _index(file: Path, reading: Reading) -> dict[str, Object]:
    """The index's entries, by the name of the request's file."""
    if not file.is_file():
        return {}
    with file.open("rb") as stream:
        entries = map(as_object, LineCursor(reading, str(file)).parse_new(stream, loads))
        return {Path(as_text(entry.get("request_file"))).name: entry for entry in entries}


def _as_indexed(exchange: Exchange, entry: Object, folder: Path, reading: Reading) -> Exchange:
    start = exchange.request.envelope.time
    end = reading.time(entry.get("timestamp"))
    source = as_text(entry.get("query_source"))
    if start and end and not -_CLOCK_SLACK <= end - start <= _LONGEST_CALL:  # copying loses the time of sending
        exchange = _at(exchange, end)
    else:
        exchange = replace(exchange, duration_ms=milliseconds_between(start, end))
    exchange = replace(
        exchange,
        session_id=as_text(entry.get("session_id")) or exchange.session_id,
        query_source=source,
        agent=source if source.startswith("agent:") else "",
    )
    name = as_text(entry.get("response_file")) or f"{as_text(entry.get('request_id'))}.response.json"
    return _answered(exchange, folder, name, reading)


def _at(exchange: Exchange, time: datetime | None) -> Exchange:
    return replace(exchange, request=replace(exchange.request, envelope=Envelope(time=time)))


def _answered(exchange: Exchange, folder: Path, name: str, reading: Reading) -> Exchange:
    file = folder / Path(name).name  # the index is untrusted: it may name only a file of this directory
    named = _RESPONSE_FILE.fullmatch(file.name)
    if named and file.is_file():
        with reading.part(file=str(file)):
            return replace(exchange, status=200, response=loads(contents(file)), request_id=named[1])
    return exchange


def _with_failed(answered: list[Exchange], unanswered: list[Exchange]) -> Iterator[Exchange]:
    """All the calls in order. Where copying lost the files' times, a failed call follows the reply that it carries."""
    failed = [replace(exchange, failure=_NO_RESPONSE) for exchange in unanswered]
    if any(exchange.duration_ms is not None for exchange in answered):
        yield from by_start(answered + failed)
        return
    waiting: dict[tuple[str, int], list[Exchange]] = {}
    for exchange in sorted(failed, key=lambda exchange: len(exchange.request.messages)):
        turns = (message for message in reversed(exchange.request.messages) if message.role == "assistant")
        waiting.setdefault(_turn_key(exchange, next(turns, None)), []).append(_at(exchange, None))
    for exchange in answered:
        yield exchange
        yield from waiting.pop(_turn_key(exchange, exchange.reply()), [])
    for exchanges in waiting.values():
        yield from exchanges


def _turn_key(exchange: Exchange, turn: Message | None) -> tuple[str, int]:
    return exchange.session_id, turn.loose_key if turn else 0


def _paired_by_billing(exchanges: list[Exchange], folder: Path, reading: Reading) -> list[Exchange]:
    """The calls with their responses, without an index: each billing block names the call before it."""
    latest: dict[str, int] = {}  # the position of each conversation's last call
    named: set[str] = set()
    for position, exchange in enumerate(exchanges):
        first_block = as_text(exchange.request.get("system", 0, "text"))
        billing = dict(_BILLING_PAIR.findall(first_block[:_BILLING_LENGTH]))
        conversation = billing.get("cc_version", "")  # it ends in a hash of the first prompt
        previous = billing.get("cc_prev_req", "")
        if conversation in latest and previous not in named:
            earlier = latest[conversation]
            exchanges[earlier] = _answered(exchanges[earlier], folder, f"{previous}.response.json", reading)
        latest[conversation] = position
        named.add(previous)
    return exchanges


FORMAT = Format(folder=Form(_recognises, _read), series=Form(_is_index_entry, _refuse_index), is_in_order=True)
