"""What a log lost: its misses in groups, and the money that it wasted without a miss."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable

from msgspec import Struct

from inspector.api.exchange import Usage
from inspector.cache.cost import dollars_of
from inspector.cache.misses import Miss
from inspector.cache.reasons import Cause
from inspector.lineage.links import Basis
from inspector.session.report import Report

# Misses


class MissGroup(Struct, frozen=True):
    """Billed requests that lost the cache alike."""

    reports: list[Report]  # in the order of the log

    @property
    def misses(self) -> list[Miss]:
        return [report.miss for report in self.reports if report.miss]

    @property
    def numbers(self) -> list[int]:
        return [report.number for report in self.reports]

    @property
    def cause(self) -> Cause:
        return self.misses[0].reason.cause

    @property
    def tokens(self) -> int:
        return sum(miss.lost_tokens for miss in self.misses)

    @property
    def usd(self) -> float:
        return sum(miss.lost_usd or 0 for miss in self.misses)

    @property
    def estimated(self) -> bool:
        return not all(miss.observed for miss in self.misses)


def misses_by_kind(reports: Iterable[Report]) -> list[MissGroup]:
    """Each miss with its repeats, in the order in which they first showed."""
    return _grouped(reports, lambda miss: miss.kind)


def misses_by_cause(reports: Iterable[Report]) -> list[MissGroup]:
    """The misses that have the same first cause, in the order in which the causes first showed."""
    return _grouped(reports, lambda miss: miss.reason.cause)


def _grouped(reports: Iterable[Report], key_of: Callable[[Miss], Hashable]) -> list[MissGroup]:
    groups: defaultdict[Hashable, list[Report]] = defaultdict(list)
    for report in reports:
        if report.miss and report.lost_cache and report.billed:
            groups[key_of(report.miss)].append(report)
    return list(map(MissGroup, groups.values()))


def dearest_first(groups: Iterable[MissGroup]) -> list[MissGroup]:
    return sorted(groups, key=lambda group: (group.usd, group.tokens), reverse=True)


# Waste


class Waste(Struct, frozen=True):
    """Money that the cache could have saved although no request missed it."""

    requests: int = 0
    tokens: int = 0
    usd: float = 0


class WasteTally:
    """Sums what a log spent in vain without a miss. Its work for one more request does not grow with the log."""

    def __init__(self, reports: Iterable[Report] = ()) -> None:
        self.uncached_repeats = Waste()  # prefixes that were sent again uncached, at what they cost above a read
        self._latest: Report | None = None
        self._writers: dict[int, Report] = {}  # by number: those whose writes may be in vain
        self._writers_of: defaultdict[int, list[int]] = defaultdict(list)  # by the key of a prefix
        self._read: set[tuple[int, int]] = set()  # entries, by their writer and key
        self._read_on_record: set[int] = set()  # the keys of those whose read we did not predict
        self._unread: dict[int, Waste] = {}  # by the number of the writer
        for report in reports:
            self.add(report)

    @property
    def unread_writes(self) -> Waste:
        """Writes that no later request read, at what they cost above plain input.

        Those that a miss accounts for are left out. So is the last turn of a conversation or of the log, since no
        client can know that it is the last.
        """
        wastes = self._unread.values()
        tokens = sum([waste.tokens for waste in wastes])
        return Waste(requests=len(wastes), tokens=tokens, usd=sum([waste.usd for waste in wastes]))

    def add(self, report: Report) -> None:
        if not report.billed or report.exchange.replayed:
            return
        if tokens := report.outcome.uncached_repeat:
            usd = _surcharge(report, paid=Usage(uncached=tokens), instead=Usage(read=tokens))
            so_far = self.uncached_repeats
            self.uncached_repeats = Waste(so_far.requests + 1, so_far.tokens + tokens, so_far.usd + usd)
        affected = [*self._note_reads(report), *self._note_writes(report)]
        if self._latest:
            affected.append(self._latest.number)
        self._latest = report
        for number in affected:
            self._judge(number)

    def _note_reads(self, report: Report) -> list[int]:
        """Returns the numbers of the requests that wrote what this one read."""
        forecast = report.outcome.forecast
        if entry := forecast.entry:
            self._read.add((entry.writer, entry.key))
            return [entry.writer]
        if report.usage.read and forecast.writes:  # the record shows a read that we did not predict
            key = forecast.writes[0].key
            self._read_on_record.add(key)
            return self._writers_of.pop(key, [])
        return []

    def _note_writes(self, report: Report) -> list[int]:
        """Returns the numbers of the earlier requests whose writes this one accounts for, by a miss or by going on."""
        against = []
        if report.lost_cache and report.miss:
            against.append(report.miss.against or 0)
        if report.against and report.basis is not Basis.READS_ALONG:
            against.append(report.against)
        for number in against:
            self._writers.pop(number, None)
        if not against and not report.exchange.approximate:
            self._writers[report.number] = report
            for prefix in report.outcome.forecast.writes:
                self._writers_of[prefix.key].append(report.number)
        return against

    def _judge(self, number: int) -> None:
        """Works out anew what one request wrote in vain."""
        self._unread.pop(number, None)
        report = self._writers.get(number)
        if report is None or any(prefix.key in self._read_on_record for prefix in report.outcome.forecast.writes):
            return
        if tokens := _unread_tokens(report, self._read):
            written = Usage(write=tokens, write_1h=min(tokens, report.usage.write_1h))
            usd = _surcharge(report, paid=written, instead=Usage(uncached=tokens))
            self._unread[number] = Waste(requests=1, tokens=tokens, usd=usd)


def _unread_tokens(report: Report, read: set[tuple[int, int]]) -> int:
    forecast = report.outcome.forecast
    if not forecast.usage.write:
        return 0
    ends = [prefix.tokens for prefix in forecast.writes if (report.number, prefix.key) in read]
    used = max(ends, default=forecast.usage.read)
    unread_share = (forecast.usage.cached - used) / forecast.usage.write
    return round(max(0, unread_share) * report.usage.write)


def _surcharge(report: Report, *, paid: Usage, instead: Usage) -> float:
    """The dollars by which `paid` is dearer than `instead` at the request's price, or 0 if that is unknown."""
    bill = report.bill
    if not bill or not bill.calls:
        return 0
    price = bill.calls[0].price
    return dollars_of(paid, price) - dollars_of(instead, price)
