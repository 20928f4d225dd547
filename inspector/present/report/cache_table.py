"""The rows of `inspector cache`. What recurs is explained once."""

from collections.abc import Callable, Hashable
from typing import Literal

from msgspec import Struct

from inspector.advice.adviser import Shortlist
from inspector.api.path import spell
from inspector.api.wording import dollars, plural
from inspector.present.report.cache_use import cache_facts, count, miss_facts
from inspector.present.report.how_it_fared import verdict_of
from inspector.session.report import Report
from inspector.session.totals import gist_of, kind_of

_ROW = "{:>7} {:>5} {:>9} {:>9} {:>9} {:>9}  {}"
HEADING = _ROW.format("request", "conv.", "read", "written", "uncached", "cost", "").rstrip()


class CacheRow(Struct, frozen=True):
    text: str
    role: Literal["", "error", "warning"] = ""
    details: list[str] = []


class CacheTable:
    """Is given the reports in order, so that a long log prints as it is read."""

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
        numbers = f"{counts[0].number}-{counts[-1].number}" if counts[1:] else counts[0].number
        return [CacheRow(_ROW.format(numbers, "", *["-"] * 4, plural(len(counts), "token count")))]

    def _row(self, report: Report) -> CacheRow:
        role: Literal["", "error", "warning"] = ""
        if report.rejected or report.exchange.failed:
            role = "error"
            mark = "✖ rejected" if report.rejected else "✖ failed"
            first = self._first_with(gist_of(verdict_of(report)), report)
        elif report.miss:
            role = "warning" if report.lost_cache else ""
            mark = f"▲ {report.miss.reason.cause}"
            first = self._first_with(kind_of(report.miss), report)
        else:
            mark = "compacted" if report.label.compacted else ""
            first = self._first_with(gist_of(report.outcome.remark or report.exchange.failure), report)
        details = []
        if first == report.number:
            details = _details(report, self._shortlist)
            if sources := self._sources_of(report):
                details.insert(1, f"the text around it is at {' and '.join(sources)}")
            if stale := report.stale_thinking:
                details.append(f"{plural(len(stale), 'thinking block')} stale, from {spell(stale[0])}")
        else:
            mark = f"{mark or 'remark'}, as in {first}"
        text = _ROW.format(report.number, report.conversation, *figures_of(report), mark)
        return CacheRow(text=text.rstrip(), role=role, details=details)

    def _first_with(self, kind: Hashable, report: Report) -> int:
        if kind:
            return self._explained.setdefault(kind, report.number)
        return report.number


def _details(report: Report, shortlist: Shortlist) -> list[str]:
    if report.rejected or report.exchange.failed:
        return [verdict_of(report)]
    details = miss_facts(report, shortlist)
    if report.exchange.usage and (report.miss or report.outcome.remark):
        return details + cache_facts(report)
    return details + [remark for remark in (report.outcome.remark, report.exchange.failure) if remark]


def figures_of(report: Report) -> list[str]:
    """Read, written, uncached and cost, for a table."""
    if not report.billed:
        return ["-"] * 4
    usage = report.usage
    estimated = report.estimated
    tokens = [count(each, estimated=estimated) for each in (usage.read, usage.write, usage.uncached)]
    cost = "?" if report.cost is None else dollars(report.cost, estimated=estimated)
    return [*tokens, cost]
