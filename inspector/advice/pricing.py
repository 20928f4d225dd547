"""What a replayed log would have cost. It starts from the log's own bill, and the record outranks it."""

from collections.abc import Collection, Sequence

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.exchange import Usage
from inspector.cache.cost import TOKEN_SLACK, dollars_of, estimated_cost
from inspector.cache.entries import LIFETIMES
from inspector.cache.forecast import CachedPrefix
from inspector.cache.keys import Keys
from inspector.lineage.links import Basis
from inspector.prompt.place import Place
from inspector.prompt.prompt import Breakpoint, Prompt
from inspector.session.report import Report

# A quick bound on what any remedy could save, so that a healthy log costs one pass over its figures.

WORTHWHILE = 0.01  # of the input's cost: less is within the error of a prediction, and no reason to change code


def has_headroom(reports: Sequence[Report]) -> bool:
    """Whether the log's input could cost a worthwhile share less."""
    total = sum(_cost(report, report.usage) for report in reports if report.billed)
    return total > 0 and headroom_of(reports) >= WORTHWHILE * total


def headroom_of(reports: Sequence[Report]) -> float:
    """The most dollars that the log's input could cost less."""
    # Another agent that reads along in a transcript may never read what it wrote.
    turns = [report for report in reports if report.against and report.basis is not Basis.READS_ALONG]
    in_conversations = {number for report in turns for number in (report.against, report.number)}
    return sum(_headroom(report, report.number in in_conversations) for report in reports)


def _headroom(report: Report, in_conversation: bool) -> float:
    """The most that a request could have saved.

    A conversation that does not miss needs its writes, at the 5-minute price. All else might have been read.
    """
    if not report.billed:
        return 0
    usage = report.usage
    needed = usage.write if in_conversation and not report.lost_cache else 0
    return _cost(report, usage) - _cost(report, Usage(read=usage.total - needed, write=needed))


def _cost(report: Report, usage: Usage) -> float:
    inputs = Usage(read=usage.read, write=usage.write, uncached=usage.uncached, write_1h=usage.write_1h)
    return estimated_cost(report.request, inputs) or 0


# The price of each replayed request.

_ESTIMATE_ERROR = 0.15  # of the size of a prefix, once the whole prompt is fitted to the record
_FAR_LESS = 0.5  # of a predicted read: no estimate is so far off, so the entry was not there


class PricedLog(Struct, frozen=True):
    reports: Sequence[Report]
    costs: Sequence[float]  # of each request's input

    @classmethod
    def as_sent(cls, reports: Sequence[Report]) -> "PricedLog":
        return cls(reports=reports, costs=[input_cost(report) for report in reports])

    @property
    def usd(self) -> float:
        return sum(self.costs)


def input_cost(report: Report) -> float:
    """The request's bill without its output and fees, which no remedy changes."""
    bill = report.bill
    calls = bill.calls if bill else ()
    return sum(dollars_of(replace(call.usage, output=0), call.price) for call in calls)


def repriced(
    sent: PricedLog, baseline: Sequence[Report], replay: Sequence[Report], changed: Collection[int]
) -> PricedLog:
    """The log after a remedy. `baseline` and `replay` predict it without and with the `changed` requests."""
    reports = []
    costs = []
    for real, cost, old, new in zip(sent.reports, sent.costs, baseline, replay, strict=True):
        is_untouched = real.number not in changed and new.predicted == old.predicted
        report, saving = (real, 0.0) if is_untouched else _with_saving(sent, old, new)
        reports.append(report)
        costs.append(cost - saving)
    return PricedLog(reports=reports, costs=costs)


def _with_saving(sent: PricedLog, old: Report, new: Report) -> tuple[Report, float]:
    """A replayed request, as far as the record allows it, and the dollars that it saves."""
    real = sent.reports[old.number - 1]
    if not (real.billed and real.cost and old.cost and new.cost):
        return new, 0
    if real.exchange.usage is None:
        return new, old.cost - new.cost
    if real.exchange.prompt_tokens is None:
        return new, _saving_in_summed_usage(real, old, new, sent.costs[old.number - 1])
    fitted = _Fit(sent.reports, old, new).report()
    return fitted, _recorded_saving(real, old, new, fitted.predicted)


def _saving_in_summed_usage(real: Report, old: Report, new: Report, cost: float) -> float:
    """What is saved where the usage sums up the server's own turns.

    Such usage has no sizes to fit. It only shows a miss, or no caching.
    """
    predicted = (old.cost or 0) - (new.cost or 0)
    if not real.usage.cached and not old.predicted.cached:
        return min(predicted, cost)
    return min(predicted, _lost_usd(real), cost)


def _recorded_saving(real: Report, old: Report, new: Report, usage: Usage) -> float:
    recorded = replace(real.usage, output=0)
    bill = real.bill
    listed = estimated_cost(real.request, recorded)
    if not (bill and bill.calls and listed):
        return 0
    paid = dollars_of(recorded, bill.calls[0].price)
    # The ratio keeps a tariff that only the response names, such as a batch's.
    saving = paid * (1 - (estimated_cost(new.request, usage) or 0) / listed)
    is_for_a_miss = real.lost_cache or old.lost_cache or _lifetimes(old) == _lifetimes(new)
    if is_for_a_miss and _caches_alike(old, new):
        return min(saving, _lost_usd(real))
    return saving


def _lifetimes(report: Report) -> list[str]:
    return [point.ttl for point in Prompt(report.request).breakpoints]


def _lost_usd(report: Report) -> float:
    return (report.miss.lost_usd or 0) if report.miss else 0


def _caches_alike(old: Report, new: Report) -> bool:
    """Whether both cache up to the same point, and as long. Then all that one can gain is what a miss lost."""
    before = old.outcome.forecast.reach
    after = new.outcome.forecast.reach
    same_end = abs(new.predicted.uncached - old.predicted.uncached) <= TOKEN_SLACK
    return before is not None and after is not None and same_end and before.ttl == after.ttl


class _Fit:
    """Carries what the record says of a request over to its rewritten self."""

    def __init__(self, sent: Sequence[Report], old: Report, new: Report) -> None:
        self._sent = sent
        self._real = sent[old.number - 1]
        self._old = old
        self._new = new
        self._recorded = self._real.usage
        self._prompt = self._real.prompt()

    def report(self) -> Report:
        """The replay's report, with the usage and the miss that the record allows."""
        outcome = self._new.outcome
        miss = outcome.miss
        if self._fell_short():
            miss = self._real.miss or miss
        elif self._old.lost_cache and not self._real.lost_cache:
            miss = None
        forecast = replace(outcome.forecast, usage=self._usage())
        return replace(self._new, outcome=replace(outcome, forecast=forecast, miss=miss))

    def _usage(self) -> Usage:
        total = self._recorded.total + self._whole_size(self._new) - self._whole_size(self._old)
        if self._old.predicted.cached and not self._recorded.cached:  # the markers had no effect, and would have none
            return Usage(uncached=total)
        cached = min(self._cached(total), total)
        read = min(self._read(cached), total)
        cached = max(read, cached)
        write = cached - read
        return Usage(read=read, write=write, uncached=total - cached, write_1h=self._written_for_an_hour(read, write))

    def _whole_size(self, report: Report) -> int:
        calibration = self._prompt.calibration
        return calibration.size(report.predicted.total, calibration.unknown)

    def _size(self, prefix: CachedPrefix | None) -> int:
        """The size of a prefix in the record's tokens. It is 0 where those are too few to be cached."""
        tokens = self._prompt.calibration.size(*prefix.depth) if prefix else 0
        model = self._real.request.model
        return 0 if model and tokens < model.min_cache and not self._recorded.cached else tokens

    def _cached(self, total: int) -> int:
        if (
            self._new.predicted.cached
            and abs(self._new.predicted.uncached - self._old.predicted.uncached) <= TOKEN_SLACK
        ):
            return total - self._recorded.uncached
        reach = self._new.outcome.forecast.reach
        old_hit = self._old.outcome.forecast.hit
        if reach and old_hit and reach.depth == old_hit.depth and not (self._fell_short() or self._read_from_outside()):
            return self._recorded.read  # the record has measured this very prefix
        return self._size(reach)

    def _written_for_an_hour(self, read: int, write: int) -> int:
        forecast = self._new.outcome.forecast
        if self._old.predicted.write_1h and self._recorded.write and not self._recorded.write_1h:
            return 0  # the bill has them at the 5-minute price
        if forecast.reach and forecast.reach.ttl == "1h":
            return write
        hour = max((self._size(prefix) for prefix in forecast.writes if prefix.ttl == "1h"), default=0)
        return min(write, max(0, hour - read))

    def _read(self, cached: int) -> int:
        old_hit = self._old.outcome.forecast.hit
        hit = self._new.outcome.forecast.hit
        read = cached if hit and not self._new.outcome.forecast.writes else self._size(hit)
        if self._fell_short():
            return min(read, self._recorded.read)
        if self._read_from_outside():
            return max(read, self._recorded.read) if self._finds_outside_entry() else read
        if hit and old_hit and hit.depth == old_hit.depth:
            return self._recorded.read
        return read

    def _fell_short(self) -> bool:
        """Whether it read less than predicted. We do not know why, so no remedy is known to help."""
        if self._real.lost_cache and not self._old.lost_cache:
            return True
        return self._recorded.read < _FAR_LESS * self._size(self._old.outcome.forecast.hit)

    def _read_from_outside(self) -> bool:
        """Whether it read an entry that calls outside the log wrote, or kept alive."""
        forecast = self._old.outcome.forecast
        read = self._recorded.read
        if forecast.entry:
            writer = self._sent[forecast.entry.writer - 1].usage
            if min(abs(read - writer.cached), abs(read - writer.read)) <= TOKEN_SLACK:
                return False
        return read > (1 + _ESTIMATE_ERROR) * self._size(forecast.hit)

    def _finds_outside_entry(self) -> bool:
        """Whether the rewritten request still reads the entry from outside the log.

        The calls outside the log get the remedy too. So the entry needs its breakpoint still, and its lifetime.
        """
        keys = Keys(self._prompt)
        found = self._outside_entry(keys)
        if found is None:
            return False
        point, place = found
        prompt = Prompt(self._new.request)
        new_keys = Keys(prompt)
        for new_point in prompt.breakpoints:
            if new_point.place and LIFETIMES[new_point.ttl] >= LIFETIMES[point.ttl]:
                in_reach = [new_point.place] if place.path == point.path else new_keys.window(new_point.place)
                if any(new_keys.at(each) == keys.at(place) for each in in_reach):
                    return True
        return False

    def _outside_entry(self, keys: Keys) -> tuple[Breakpoint, Place] | None:
        """Where the recorded read ends, and the breakpoint that found it there."""
        marked = [(point, point.place) for point in self._prompt.breakpoints if point.place]
        if not marked:
            return None
        if not self._recorded.write:
            return marked[-1]

        def error(found: tuple[Breakpoint, Place]) -> float:
            return abs(self._prompt.tokens(found[1]) / self._recorded.read - 1)

        nearest = min(marked[:-1], key=error, default=None)
        if nearest and error(nearest) <= _ESTIMATE_ERROR:
            return nearest
        behind = [(point, place) for point, end in marked for place in keys.window(end) if place.path != end.path]
        return min([*marked[:-1], *behind], key=error, default=None)
