"""One open file: its session, the request in view, and the drafts made of its requests. No UI is involved."""

import os
from collections.abc import Collection, Iterator
from functools import lru_cache
from pathlib import Path
from threading import Lock
from time import monotonic

from msgspec.structs import replace

from inspector.api.errors import InputError
from inspector.api.exchange import Exchange
from inspector.api.jsontext import dumps
from inspector.api.models import load_catalog
from inspector.api.request import Request
from inspector.editing import recovery
from inspector.editing.draft import Draft
from inspector.editing.view import View
from inspector.logs.claude_code import subagent_files
from inspector.logs.log import Log
from inspector.prompt.prompt import Prompt
from inspector.rules.engine import check, check_unlogged, errors
from inspector.rules.rule import Finding
from inspector.session.effect import Baseline, Effect
from inspector.session.report import Report
from inspector.session.session import Session

_AT_ONCE = 0.08  # seconds


def new_request() -> Log:
    body = {"model": load_catalog().default_model, "max_tokens": 4096, "messages": []}
    return Log("new request", pasted=dumps(body, indent=2))


class Workbench:
    def __init__(self, log: Log, ignore: Collection[str] = ()) -> None:
        """Reads the first request, or raises `InputError`. `load` reads the rest."""
        self.log, self.session = log, Session(ignore)
        self.number = 1
        self.conversation: int | None = None  # the only one to step through
        self.drafts: dict[int, Draft] = {}
        self.loading = True
        self.sends = 0
        self.hypothetical = False  # the request in view is yet to be sent, as in a lesson
        self._slots: dict[Draft, Path] = {}
        self._baseline_of = lru_cache(maxsize=2)(self._new_baseline)
        self._adding = Lock()  # a send can end while the log still loads
        self._keeping = Lock()
        self._stamp = self._file_stamp()
        self._unread = log.read()
        self.session.add(next(self._unread))
        self.document = log.document

    # Reading

    @classmethod
    def opened(cls, log: Log, ignore: Collection[str] = ()) -> "Workbench":
        """A short log is read at once and opens at its last request. A long one is left to `load`."""
        bench = cls(log, ignore)
        deadline = monotonic() + _AT_ONCE
        if all(monotonic() < deadline for _ in bench.load()):
            bench.number = len(bench.session.reports)
        return bench

    def load(self) -> Iterator[Report]:
        try:
            for exchange in self._unread:
                with self._adding:
                    report = self.session.add(exchange)
                yield report
        except InputError as error:
            self.log.problems.append(error)
        self.loading = False

    def _file_stamp(self) -> tuple[int, int, float] | None:
        """The file's identity, size and time, taking in a transcript's subagents."""
        if (file := self.log.path) is None:
            return None
        try:
            stats = [os.stat(each) for each in (file, *subagent_files(file))]
        except OSError:
            return None
        return stats[0].st_ino, sum(stat.st_size for stat in stats), max(stat.st_mtime for stat in stats)

    def has_grown(self) -> bool:
        return not self.loading and not self.log.is_authored and self._file_stamp() not in (None, self._stamp)

    def catch_up(self) -> Iterator[Report]:
        """Reads what was appended. Other changes need a fresh start, which would drop drafts and sends: those win."""
        old, self._stamp = self._stamp, self._file_stamp()
        if self.log.resumable and old and self._stamp and old[0] == self._stamp[0] and old[1] < self._stamp[1]:
            self._unread, self.loading = self.log.read(), True
            yield from self.load()
        elif not self.sends:
            log, session = Log(self.log.name, self.log.defaults), Session(self.session.ignore)
            try:
                yield from session.read(log)
            except InputError:
                return  # caught half-written: the next change brings another try
            pairs = zip(self.session.reports, session.reports, strict=False)
            same = {old.number for old, new in pairs if old.number in self.drafts and old.request.is_same(new.request)}
            if all(number in same for number, draft in self.drafts.items() if draft.edited):
                self.drafts = {number: draft for number, draft in self.drafts.items() if draft.edited}
                self.number, self.conversation = min(self.number, len(session.reports)), None
                self.log, self.session = log, session

    # The request in view

    @property
    def name(self) -> str:
        """Identifies it from one run to the next."""
        return os.path.abspath(self.log.path) if self.log.path else self.log.name

    @property
    def title(self) -> str:
        file = self.document.path if self.document else self.log.path
        return (file.name or self.log.name) if file else "standard input" if self.log.name == "-" else self.log.name

    @property
    def reports(self) -> list[Report]:
        """Those that the filter lets through."""
        reports = self.session.reports
        return (
            [report for report in reports if report.conversation == self.conversation] if self.conversation else reports
        )

    @property
    def report(self) -> Report:
        return self.session.reports[self.number - 1]

    @property
    def draft(self) -> Draft:
        if self.number not in self.drafts:
            self.drafts[self.number] = Draft(self.report.request)
        return self.drafts[self.number]

    @property
    def is_traffic(self) -> bool:
        """There is a cache to speak of: a lone request that someone wrote has no history."""
        return bool(self.sends) or not self.log.is_authored or len(self.session.reports) > 1

    @property
    def history(self) -> Session:
        """What the API has seen."""
        return self.session if self.is_traffic else self.session.restarted()

    def around(self, direction: int, *, wrap: bool = False) -> Iterator[Report]:
        """The requests after or before this one, nearest first. With `wrap`, all of them, ending at this one."""
        reports = self.session.reports
        count = len(reports) if wrap else len(reports) - self.number if direction > 0 else self.number - 1
        nearest = (reports[(self.number - 1 + direction * n) % len(reports)] for n in range(1, count + 1))
        return (report for report in nearest if self.conversation in (None, report.conversation))

    def view(self) -> View:
        report, request = self.report, self.draft.request
        exchange = report.exchange
        if request is self.draft.base:
            answered = exchange.response is not None or exchange.failure or exchange.refused
            cached = self.is_traffic and report.billed and not exchange.approximate
            forecast = report.outcome.forecast if cached else None
            return View(report, report.prompt(), report.findings, forecast, answer=exchange if answered else None)
        prompt = Prompt(request)
        effect = self._effect_of(prompt)
        findings = check(prompt, effect.lost, self.session.ignore)
        forecast = effect.forecast if effect.cached else None
        kept = report.request.messages.shared_with(request.messages)
        return View(report, prompt, findings, forecast, effect, kept, frozenset(report.request.messages[kept:]))

    def _effect_of(self, prompt: Prompt) -> Effect:
        report, effect = self.report, self._baseline.effect_of(prompt)
        if report.lost_cache and report.against and (effect.miss or self.unsent):
            mended = effect if self.unsent else self._baseline_of(self._continued, sent=True).effect_of(prompt)
            return replace(mended, regains=report.against) if mended.harmless else effect
        return effect

    def check(self, request: Request) -> list[Finding]:
        """The findings that another version of the draft would have."""
        return check_unlogged(request, self._baseline.origins, self.session.ignore)

    @property
    def unsent(self) -> bool:
        """The request in view never reached the cache."""
        return self.report.rejected or (self.hypothetical and not self.sends)

    @property
    def _continued(self) -> Report:
        """The request before the one in view, if there is one."""
        return self.session.reports[self.report.against - 1] if self.report.against else self.report

    @property
    def _baseline(self) -> Baseline:
        """What was last sent."""
        if self.unsent and self.report.against:
            return self._baseline_of(self._continued, sent=True)
        return self._baseline_of(self.report, sent=not self.unsent)

    def _new_baseline(self, report: Report, *, sent: bool) -> Baseline:
        cached = [self.session.reports[report.against - 1].request] if report.against else []
        if sent:
            cached.append(report.request)
        valid = not errors(report.findings)
        return Baseline(report.request, report.number, self.session.origins, valid=valid, sent=cached)

    def join(self, exchange: Exchange, source: Request) -> Report:
        """Puts a send on the timeline and goes there. The draft, with its undo history, comes along."""
        draft, after = self.drafts.pop(self.number, Draft(source)), self.report if self.is_traffic else None
        with self._adding:
            self.session = self.history
            report = self.session.add(exchange, after)
        self.number, self.conversation, draft.base = report.number, None, source
        self.drafts[self.number] = draft
        self.sends += 1
        return report

    # Unsaved work

    @property
    def unsaved(self) -> dict[int, Draft]:
        return {number: draft for number, draft in list(self.drafts.items()) if draft.unsaved}

    @property
    def slots(self) -> list[Path]:
        return list(self._slots.values())

    def adopt_slot(self, slot: Path) -> None:
        """A recovered draft goes on being kept where it was."""
        self._slots[self.draft] = slot

    def keep_drafts(self) -> None:
        with self._keeping:
            unsaved = self.unsaved
            for number, draft in unsaved.items():
                recovery.keep(self._slots.setdefault(draft, recovery.new_slot()), self.name, number, draft.request)
            for draft in self._slots.keys() - set(unsaved.values()):
                recovery.discard(self._slots.pop(draft))

    def discard_drafts(self) -> None:
        for draft in self.unsaved.values():
            draft.saved = draft.request
        self.keep_drafts()
