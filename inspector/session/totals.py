"""A session summed up."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct

from inspector.api.exchange import Usage
from inspector.cache.cost import dollars_of
from inspector.cache.misses import Miss
from inspector.lineage.links import Basis
from inspector.session.report import Report

_NUMBER = re.compile(r"\d[\d,]*")
_ABOUT_THE_REQUEST = (None, 400, 404, 413)  # statuses; with none, the rejection is our prediction


class Waste(Struct, frozen=True):
    requests: int = 0
    tokens: int = 0
    usd: float = 0


class MissGroup(Struct, frozen=True):
    """The misses that have one first cause."""

    cause: str
    misses: int
    tokens: int
    usd: float
    repeats: list[list[Report]]  # each list is one miss that recurs; the dearest is first


class Totals(Struct, frozen=True):
    requests: int
    rejected: int  # for what the request holds
    failed: int  # for another reason, such as an overloaded server
    hit_rate: float  # the share of all input tokens that was read from the cache
    cost: float | None
    losses: list[MissGroup]  # dearest first
    estimated: bool
    unread_writes: Waste
    uncached_repeats: Waste
    stuck: Report | None  # the dearest of those repeats that has no breakpoint left to add
    without_history: list[Report]  # turns of a thread that the upstream did not keep

    @property
    def misses(self) -> int:
        return sum(loss.misses for loss in self.losses)

    @property
    def lost_usd(self) -> float:
        return sum(loss.usd for loss in self.losses)


def gist_of(text: str) -> str:
    """What stays the same when a miss or a remark recurs: indices, sizes and times do not."""
    return _NUMBER.sub("", text)


def kind_of(miss: Miss) -> tuple[str, ...]:
    return tuple(reason.cause + gist_of(reason.detail) for reason in miss.reasons)


def _lost_usd(reports: list[Report]) -> float:
    return sum(report.miss.lost_usd or 0 for report in reports if report.miss)


def _losses(billed: list[Report]) -> list[MissGroup]:
    by_cause: defaultdict[str, dict[tuple[str, ...], list[Report]]] = defaultdict(dict)
    for report in billed:
        if report.miss and report.miss.is_loss:
            by_cause[report.miss.reason.cause].setdefault(kind_of(report.miss), []).append(report)
    losses = []
    for cause, by_kind in by_cause.items():
        reports = [report for repeats in by_kind.values() for report in repeats]
        loss = MissGroup(
            cause=cause,
            misses=len(reports),
            tokens=sum(report.miss.lost_tokens for report in reports if report.miss),
            usd=_lost_usd(reports),
            repeats=sorted(by_kind.values(), key=_lost_usd, reverse=True),
        )
        losses.append(loss)
    return sorted(losses, key=lambda loss: (loss.usd, loss.tokens), reverse=True)


def totals(reports: Sequence[Report]) -> Totals:
    billed = [report for report in reports if report.billed]
    costs = [report.cost for report in billed if report.cost is not None]
    read = sum(report.usage.read for report in billed)
    sent = sum(report.usage.total for report in billed)
    is_all_recorded = all(report.exchange.usage and not report.exchange.simulated for report in billed)
    unanswered = [report for report in reports if report.rejected or report.exchange.failed]
    rejected = [report for report in unanswered if report.rejected and report.exchange.status in _ABOUT_THE_REQUEST]
    stuck = [report for report in billed if report.outcome.stuck_at]
    waste = WasteTally(reports)
    return Totals(
        requests=len(reports),
        rejected=len(rejected),
        failed=len(unanswered) - len(rejected),
        hit_rate=read / max(1, sent),
        cost=sum(costs) if costs or not billed else None,
        losses=_losses(billed),
        estimated=len(costs) < len(billed) or not is_all_recorded,
        unread_writes=waste.unread_writes,
        uncached_repeats=waste.uncached_repeats,
        stuck=max(stuck, key=lambda report: report.outcome.uncached_repeat, default=None),
        without_history=[report for report in billed if report.outcome.unseen_history],
    )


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
        if not report.billed:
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
