"""The analysis of traffic that may go on for days."""

from collections.abc import Collection
from time import time

from msgspec.structs import replace

from inspector.api.exchange import Exchange
from inspector.api.pool import MessagePool
from inspector.api.request import Request
from inspector.cache.entries import LIFETIMES
from inspector.live.call import LiveCall, stamped
from inspector.session.report import Report
from inspector.session.session import Session

# Starting afresh costs one full analysis of each conversation kept, so it is done rarely.
MOST_REQUESTS = 1000
_MOST_BYTES = 64 * 2**20
# What is kept of the conversations whose cache has expired, in a fraction of the limits above.
_CONVERSATIONS_KEPT = 100
_BYTES_KEPT = _MOST_BYTES // 4


def forecast_of(request: Request, session: Session, *, simulated: bool) -> Report:
    """How a request would fare if it were sent now. The session does not change."""
    return session.preview(Exchange(stamped(request), simulated=simulated))


class RecentTraffic:
    """A session that now and then starts afresh from the last request of each conversation, to bound its memory."""

    def __init__(self, ignore: Collection[str] = ()) -> None:
        self.session = Session(ignore)
        self._pool = MessagePool()
        self._requests = 0
        self._bytes = 0

    def parse(self, call: LiveCall) -> None:
        """Makes the call's request one of ours. Raises `InputError` if its body is none."""
        if self._requests >= MOST_REQUESTS or self._bytes >= _MOST_BYTES:
            self._start_afresh()
        self._requests += 1
        self._bytes += len(call.body)
        call.request(self._pool)

    def _start_afresh(self) -> None:
        kept = self._worth_keeping()
        self.session = Session(self.session.ignore)
        self._pool.drop_memos()
        self._pool = MessagePool()
        # The more is kept, the later the next fresh start, so that their cost stays in proportion to the traffic.
        bodies = [old.request.to_bytes() for old in kept]
        self._requests = min(0, MOST_REQUESTS - len(bodies))
        self._bytes = min(0, _MOST_BYTES - sum(map(len, bodies)))
        for old, body in zip(kept, bodies, strict=True):
            request = Request.parse(self._pool, body, old.request.envelope)
            report = self.session.add(replace(old.exchange, request=request))
            self.session.origins.adopt(report.number, report.prompt())

    def _worth_keeping(self) -> list[Report]:
        """The last accepted request of each conversation that is still cached or was lately active, oldest first."""
        latest: dict[int, Report] = {}
        size = 0
        for report in reversed(self.session.reports):
            has_room = len(latest) < _CONVERSATIONS_KEPT and size < _BYTES_KEPT
            if report.billed and report.conversation not in latest and (has_room or _is_still_cached(report)):
                latest[report.conversation] = report
                size += len(report.request.to_bytes())
        return list(reversed(latest.values()))


def _is_still_cached(report: Report) -> bool:
    forecast = report.outcome.forecast
    age = time() - (report.exchange.started or 0)
    return any(age <= LIFETIMES[prefix.ttl] for prefix in (forecast.hit, *forecast.writes) if prefix)
