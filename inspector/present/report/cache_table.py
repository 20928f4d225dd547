"""The rows of `inspector cache`. What recurs is explained once."""

from collections.abc import Callable, Hashable
from typing import Literal

from msgspec import Struct

from inspector.advice.adviser import Shortlist
from inspector.api.wording import dollars, number_range, plural, token_figure
from inspector.present.remedies.remedy_sentences import remedy_sentence
from inspector.present.report.cache_use import cache_facts, miss_facts, stale_thinking_line
from inspector.present.report.how_it_fared import verdict_of
from inspector.session.recurrence import failure_kind
from inspector.session.report import Report

_ROW = "{:>7} {:>5} {:>9} {:>9} {:>9} {:>9}  {}"
HEADING = _ROW.format("request", "conv.", "read", "written", "uncached", "cost", "").rstrip()


class CacheRow(Struct, frozen=True):
    text: str
    role: Literal["", "error", "warning"] = ""
    details: list[str] = []


class CacheTable:
    """Turns the reports into rows one at a time, so that a long log prints as it is read."""

    def __init__(self, sources_of: Callable[[Report], list[str]], shortlist: Shortlist) -> None:
        """`sources_of` says where in the user's files the text that a miss changed comes from."""
        self._sources_of = sources_of
        self._shortlist = shortlist
        self._explained: dict[Hashable, int] = {}  # the request at which each thing was said
        self._counts: list[Report] = []  # a run of token counts, which becomes one row

    def add(self, report: Report) -> list[CacheRow]:
        if report.request.envelope.counting and not report.rejected:
            self._counts.append(report)
            return []
        return [*self.finish(), self._row(report)]

    def finish(self) -> list[CacheRow]:
        """The rows that are still held back."""
        counts = self._counts
        self._counts = []
        if not counts:
            return []
        numbers = number_range(counts[0].number, counts[-1].number)
        return [CacheRow(_ROW.format(numbers, "", *["-"] * 4, plural(len(counts), "token count")))]

    def _row(self, report: Report) -> CacheRow:
        role: Literal["", "error", "warning"] = ""
        if report.status.is_failure:
            role = "error"
            mark = "✖ rejected" if report.is_faulty else "✖ failed"
        elif report.miss:
            role = "warning" if report.lost_cache else ""
            mark = f"▲ {report.miss.reason.cause}"
        else:
            mark = "compacted" if report.label.compacted else ""
        details = []
        first = self._first_with(_kind_of(report), report)
        if first == report.number:
            details = self._details(report)
        else:
            mark = f"{mark or 'remark'}, as in {first}"
        text = _ROW.format(report.number, report.conversation, *_figures(report), mark)
        return CacheRow(text=text.rstrip(), role=role, details=details)

    def _details(self, report: Report) -> list[str]:
        sources = self._sources_of(report)
        whence = [f"the text around it is at {' and '.join(sources)}"] if sources else []
        if report.status.is_failure:
            details = [verdict_of(report), *whence]
        elif report.miss:
            facts = miss_facts(report.miss, remedy_sentence(report, self._shortlist))
            details = [facts.what, *whence, *facts.more, facts.remedy, *_remarks(report)]
        else:
            details = _remarks(report)
        if stale := report.stale_thinking:
            details.append(stale_thinking_line(stale))
        return details

    def _first_with(self, kind: Hashable, report: Report) -> int:
        """The number of the first request that had this to be explained."""
        if kind is not None:
            return self._explained.setdefault(kind, report.number)
        return report.number


def _kind_of(report: Report) -> Hashable:
    """What is to be explained about a request, or None."""
    if report.status.is_failure:
        return failure_kind(report)
    if report.miss:
        return report.miss.kind
    if noted := report.outcome.noted:
        return noted.kind
    if report.exchange.failure:
        return failure_kind(report)
    return None


def _remarks(report: Report) -> list[str]:
    if report.exchange.usage and (report.miss or report.outcome.remark):
        return cache_facts(report)
    return [remark for remark in (report.outcome.remark, report.exchange.failure) if remark]


def _figures(report: Report) -> list[str]:
    """Read, written, uncached and cost, for a table."""
    if not report.billed:
        return ["-"] * 4
    usage = report.usage
    estimated = report.estimated
    tokens = [token_figure(each, estimated=estimated) for each in (usage.read, usage.write, usage.uncached)]
    cost = "?" if report.cost is None else dollars(report.cost, estimated=estimated)
    return [*tokens, cost]
