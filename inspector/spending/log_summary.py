"""Sums up a log that is no transcript. It does not say which request continues which, so it is analysed in full."""

from collections import defaultdict
from pathlib import Path

from inspector.base.errors import InputError
from inspector.logs.log import Log
from inspector.session.labels import Labeller
from inspector.session.purposes import Purpose
from inspector.session.report import Report
from inspector.session.session import Session
from inspector.spending.summary import SessionSummary


def summarise_log(file: Path, problems: list[InputError]) -> list[SessionSummary]:
    """A summary of each session that the log names, or else of all of it. An authored request is no session."""
    log = Log(str(file))
    session = Session(verdicts_only=True)
    try:
        reports = list(session.read(log))
    except InputError:
        return []
    if log.is_authored:
        return []
    problems += log.problems
    by_session: defaultdict[str, list[Report]] = defaultdict(list)
    for report in reports:
        by_session[report.exchange.session_id].append(report)
    return [_summary(file, log, session.labels, its_reports) for its_reports in by_session.values()]


def _summary(file: Path, log: Log, labels: Labeller, reports: list[Report]) -> SessionSummary:
    times = [report.request.envelope.time for report in reports if report.request.envelope.time]
    prompts = (report.label.subject for report in reports if report.label.kind is Purpose.PROMPT)
    summary = SessionSummary(
        file=file,
        id=reports[0].exchange.session_id or file.name,
        title=log.client.title or next(prompts, labels.name(reports[0].conversation)),
        project=log.client.project or str(file.absolute().parent),
        start=min(times, default=None),
        end=max(times, default=None),
    )
    for report in reports:
        summary.add(report)
    return summary
