"""The one sum of some requests: of a log, a bill, or a session in a list."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:  # a list of transcripts is summed up without loading the analysis
    from inspector.session.report import Report


class Totals(Struct, kw_only=True):
    """The running sum of some requests."""

    requests: int = 0  # that were billed
    token_counts: int = 0
    rejected: int = 0  # for what the request holds
    failed: int = 0  # for another reason, such as an overloaded server
    # Of those that were billed:
    unpriced: int = 0  # whose price is unknown
    estimated: bool = False  # the figures of some are our own
    known_usd: float = 0
    misses: int = 0
    lost_usd: float = 0  # to those misses
    without_content: int = 0  # so that their misses cannot be told
    read_tokens: int = 0
    input_tokens: int = 0

    def add(self, report: "Report") -> None:
        if report.billed:
            self._add_billed(report)
        elif not report.status.is_failure:
            self.token_counts += 1
        elif report.is_faulty:
            self.rejected += 1
        else:
            self.failed += 1

    def _add_billed(self, report: "Report") -> None:
        self.requests += 1
        if report.exchange.replayed:
            return
        cost = report.cost
        self.unpriced += cost is None
        self.without_content += report.exchange.lacks_content
        self.estimated |= report.estimated
        self.known_usd += cost or 0
        self.read_tokens += report.usage.read
        self.input_tokens += report.usage.total
        if report.miss and report.lost_cache:
            self.misses += 1
            self.lost_usd += report.miss.lost_usd or 0

    def include(self, other: "Totals") -> None:
        """Adds the other's figures to these."""
        self.requests += other.requests
        self.token_counts += other.token_counts
        self.rejected += other.rejected
        self.failed += other.failed
        self.unpriced += other.unpriced
        self.estimated |= other.estimated
        self.known_usd += other.known_usd
        self.misses += other.misses
        self.lost_usd += other.lost_usd
        self.without_content += other.without_content
        self.read_tokens += other.read_tokens
        self.input_tokens += other.input_tokens

    @property
    def all_requests(self) -> int:
        return self.requests + self.token_counts + self.rejected + self.failed

    @property
    def usd(self) -> float | None:
        """The cost of the requests whose price is known, or None if that of none is."""
        if self.unpriced and self.unpriced == self.requests:
            return None
        return self.known_usd

    @property
    def can_tell_misses(self) -> bool:
        """Whether its count of misses says anything, which it does not where all the requests lack their content."""
        return self.misses > 0 or not self.requests or self.without_content < self.requests

    @property
    def hit_rate(self) -> float:
        """The share of all input tokens that was read from the cache."""
        return self.read_tokens / max(1, self.input_tokens)


def totals(reports: Iterable["Report"]) -> Totals:
    summed = Totals()
    for report in reports:
        summed.add(report)
    return summed
