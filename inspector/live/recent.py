"""The analysis of traffic that may go on for days."""

from collections.abc import Collection

from msgspec.structs import replace

from inspector.api.analysis import Analysis
from inspector.api.exchange import Exchange
from inspector.api.request import Request
from inspector.live.call import LiveCall, stamped
from inspector.session.report import Report
from inspector.session.session import Session

# Starting afresh costs one full analysis of each conversation kept, so it is done rarely.
MOST_REQUESTS = 1000
_MOST_BYTES = 64 * 2**20
# What is kept: more conversations than an agent has going at once, in a fraction of the limits above.
_CONVERSATIONS_KEPT = 100
_BYTES_KEPT = _MOST_BYTES // 4


def forecast_of(request: Request, session: Session, *, simulated: bool) -> Report:
    """How a request would fare if it were sent now. The session does not change."""
    return session.fork().add(Exchange(stamped(request), simulated=simulated))


class RecentTraffic:
    """A session that now and then starts afresh from the last request of each conversation, to bound its memory."""

    def __init__(self, ignore: Collection[str] = ()) -> None:
        self.session = Session(ignore)
        self._analysis = Analysis()
        self._requests = 0
        self._bytes = 0

    def parse(self, call: LiveCall) -> None:
        """Makes the call's request one of ours. Raises `InputError` if its body is none."""
        if self._requests >= MOST_REQUESTS or self._bytes >= _MOST_BYTES:
            self._start_afresh()
        self._requests += 1
        self._bytes += len(call.body)
        call.request(self._analysis)

    def _start_afresh(self) -> None:
        kept = self._worth_keeping()
        self.session = Session(self.session.ignore)
        self._analysis = Analysis()
        self._requests = 0
        self._bytes = 0
        for old in kept:
            request = Request.parse(self._analysis, old.request.to_bytes(), old.request.envelope)
            report = self.session.add(replace(old.exchange, request=request))
            self.session.origins.adopt(report.number, report.prompt())

    def _worth_keeping(self) -> list[Report]:
        """The last accepted request of the conversations that were last active, oldest first."""
        latest: dict[int, Report] = {}
        size = 0
        for report in reversed(self.session.reports):
            if len(latest) >= _CONVERSATIONS_KEPT or size >= _BYTES_KEPT:
                break
            if report.billed and report.conversation not in latest:
                latest[report.conversation] = report
                size += len(report.request.to_bytes())
        return list(reversed(latest.values()))
