"""Redacts the exchanges of a log in order, and checks that each still gets the diagnosis of its original."""

import secrets
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import chain
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.envelope import Envelope
from inspector.api.exchange import ClientCompaction, Exchange
from inspector.api.message import History, Message, Part
from inspector.api.path import Path
from inspector.api.pool import MessagePool
from inspector.api.request import LISTED, Request
from inspector.api.tokens import tokenizer_of
from inspector.base.jsontext import dumps
from inspector.cache.misses import Miss
from inspector.logs.formats.native import line_for
from inspector.redaction.api_words import api_words
from inspector.redaction.fields import Fields
from inspector.redaction.substitutes import Substitutes
from inspector.rules.rule import Finding
from inspector.session.report import Report
from inspector.session.session import Session

_SECRET_BYTES = 32
_QUERY_SOURCES = ("repl_main_thread", "sdk", "compact", "generate_session_title")
_SUBAGENT_QUERY = "agent:"


class Redaction(Struct, frozen=True):
    """What became of a log."""

    requests: int
    kept_tool_names: list[str]
    unknown_fields: int
    changed: dict[int, list[str]]  # for each request whose diagnosis differs: the rules and causes that came or went


class Diagnosed(Protocol):
    """A report, or the view of a draft."""

    @property
    def findings(self) -> Sequence[Finding]: ...

    @property
    def miss(self) -> Miss | None: ...


def redact(
    reports: Iterable[Report],
    write: Callable[[bytes], object],
    *,
    hide_tool_names: bool = False,
    ignore: Collection[str] = (),
    secret: bytes = b"",
) -> Redaction:
    """Writes a line for each report. `ignore` must be what they were analysed with. Only tests give a `secret`."""
    remaining = iter(reports)
    first = next(remaining)
    redactor = Redactor(first, hide_tool_names=hide_tool_names, ignore=ignore, secret=secret)
    for report in chain([first], remaining):
        write(line_for(redactor.add(report).exchange))
    return redactor.result()


class Redactor:
    def __init__(self, first: Report, *, hide_tool_names: bool, ignore: Collection[str], secret: bytes = b"") -> None:
        """Its substitutes are sized for the tokenizer of the log's `first` request."""
        self._pool = MessagePool()
        self._substitutes = Substitutes(secret or secrets.token_bytes(_SECRET_BYTES), tokenizer_of(first.request))
        self._fields = Fields(self._substitutes, self._pool.catalog, hide_tool_names=hide_tool_names)
        self._messages: dict[Message, Message] = {}
        self._parts: dict[tuple[str, Part], Part] = {}
        self.session = Session(ignore)
        self._changed: dict[int, list[str]] = {}

    def add(self, report: Report) -> Report:
        """The next report of the redacted log."""
        redacted = self.session.add(self._exchange(report.exchange))
        self.check(redacted.number, report, redacted)
        return redacted

    def check(self, number: int, original: Diagnosed, redacted: Diagnosed) -> None:
        """Notes what redaction has changed in the diagnosis of a request, or of a draft of it."""
        before = _diagnosis(original)
        after = _diagnosis(redacted)
        if differences := (before - after) + (after - before):
            names = {name for name, _ in differences}
            self._changed[number] = sorted(names.union(self._changed.get(number, ())))

    def result(self) -> Redaction:
        return Redaction(
            requests=len(self.session.reports),
            kept_tool_names=sorted(self._fields.kept_tool_names),
            unknown_fields=len(self._fields.unknown_fields),
            changed=self._changed,
        )

    def _exchange(self, exchange: Exchange) -> Exchange:
        """The redacted exchange.

        Built field by field, so that one added to `Exchange` later is left out until it is known to be safe.
        """
        name = self._substitutes.name
        return Exchange(
            request=self.request(exchange.request),
            status=exchange.status,
            response=self._fields.response(exchange.response),
            duration_ms=exchange.duration_ms,
            first_byte_ms=exchange.first_byte_ms,
            request_id=name(exchange.request_id),
            failure=self._fields.error_message(exchange.failure),
            agent=name(exchange.agent),
            session_id=name(exchange.session_id),
            agent_id=name(exchange.agent_id),
            started_by=name(exchange.started_by),
            query_source=self._query_source(exchange.query_source),
            compaction=_compaction(exchange.compaction),
            tool_ms={name(call_id): time for call_id, time in exchange.tool_ms.items()},
            approximate=exchange.approximate,
            traced=exchange.traced,
            redacted=True,
            simulated=exchange.simulated,
            replayed=exchange.replayed,
            edited=exchange.edited,
            discarded=exchange.discarded,
            held_ms=exchange.held_ms,
            reply_held_ms=exchange.reply_held_ms,
        )

    def _query_source(self, source: str) -> str:
        """The source of a query, with a substitute for what is private in it.

        A subagent's holds the name that the user gave it.
        """
        if source in _QUERY_SOURCES:
            return source
        kind = next((kind for kind in (*_QUERY_SOURCES, _SUBAGENT_QUERY) if source.startswith(kind)), "")
        return kind + self._substitutes.name(source)

    def request(self, request: Request) -> Request:
        return Request(
            pool=self._pool,
            fields={self._fields.key(key): self._part(key, part) for key, part in request.fields.items()},
            messages=History(map(self._message, request.messages)),
            envelope=self._envelope(request.envelope),
            bare=request.bare,
        )

    def _part(self, key: str, part: Part) -> Part:
        if part is LISTED:
            return part
        if (key, part) not in self._parts:
            self._parts[key, part] = self._pool.part(dumps(self._fields.value(key, part.value)).encode())
        return self._parts[key, part]

    def _message(self, message: Message) -> Message:
        if message not in self._messages:
            redacted = self._fields.value("messages", message.value)
            self._messages[message] = self._pool.message(dumps(redacted).encode())
        return self._messages[message]

    def _envelope(self, envelope: Envelope) -> Envelope:
        return Envelope(
            betas=envelope.betas and tuple(map(self._fields.beta, envelope.betas)),
            api_version=self._fields.value("anthropic_version", envelope.api_version),
            platform=envelope.platform,
            model=envelope.model and self._fields.model(envelope.model),
            counting=envelope.counting,
            time=envelope.time,
            fragment=envelope.fragment,
            batch=envelope.batch,
            regional=envelope.regional,
        )


def _compaction(compaction: ClientCompaction | None) -> ClientCompaction | None:
    if compaction is None or compaction.trigger in ("manual", "auto"):
        return compaction
    return replace(compaction, trigger="")


def _diagnosis(diagnosed: Diagnosed) -> Counter[tuple[str, Path]]:
    """Each finding and miss by its name and place."""
    found = [(finding.rule.name, finding.path) for finding in diagnosed.findings]
    if diagnosed.miss:
        found += [(reason.cause, reason.path or ()) for reason in diagnosed.miss.reasons]
    return Counter((name, _public_path(path)) for name, path in found)


def _public_path(path: Path) -> Path:
    """The part of a path that redaction leaves as it is: up to the first name that may be the user's."""
    for depth, step in enumerate(path):
        if isinstance(step, str) and step not in api_words().values:
            return path[:depth]
    return path
