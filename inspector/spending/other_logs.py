"""Sums up a log that is no transcript. It does not say which request continues which, so it is analysed in full."""

from pathlib import Path

from inspector.api.errors import InputError
from inspector.logs.log import Log
from inspector.session.report import Report
from inspector.session.session import Session
from inspector.spending.summary import SessionSummary


def summarise_log(file: Path, problems: list[InputError]) -> SessionSummary | None:
    """None for a file that holds no traffic, such as one request that someone wrote."""
    log = Log(str(file))
    session = Session(verdicts_only=True)
    try:
        reports = list(session.read(log))
    except InputError:
        return None
    if log.is_authored:
        return None
    problems += log.problems
    times = [report.request.envelope.time for report in reports if report.request.envelope.time]
    ids = {report.exchange.session_id for report in reports} - {""}
    billed = [report for report in reports if report.billed]
    summary = SessionSummary(
        file=file,
        id=ids.pop() if len(ids) == 1 else file.name,
        title=log.client.title or session.labels.name(reports[0].conversation),
        project=log.client.project or str(file.absolute().parent),
        start=min(times, default=None),
        end=max(times, default=None),
    )
    for report in billed:
        _add(summary, report)
    return summary


def _add(summary: SessionSummary, report: Report) -> None:
    cost = report.cost
    summary.requests += 1
    summary.unpriced += cost is None
    summary.estimated |= report.exchange.usage is None or report.exchange.simulated
    summary.known_usd += cost or 0
    summary.read_tokens += report.usage.read
    summary.input_tokens += report.usage.total
    if report.miss and report.lost_cache:
        summary.lost_usd += report.miss.lost_usd or 0
