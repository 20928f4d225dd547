"""What a list of sessions needs the full analysis for: to sum up a log that is no transcript, and to find words."""

from collections import defaultdict
from pathlib import Path

from inspector.base.errors import InputError
from inspector.logs.log import Log
from inspector.session.labels import Labeller
from inspector.session.purposes import Purpose
from inspector.session.report import Report
from inspector.session.search import PhraseSearch
from inspector.session.session import Session
from inspector.spending.summary import Found, SessionSummary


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


def find_words(words: str, summary: SessionSummary) -> Found | None:
    """Where a session first holds some words. Any other log than a transcript may hold several sessions."""
    session = Session(verdicts_only=True)
    search = PhraseSearch(words)
    reports = session.read(Log(str(summary.file)))
    own = (report for report in reports if summary.is_transcript or _id_of(report, summary.file) == summary.id)
    match = search.first_in(own, session.reports)
    if match is None:
        return None
    quote = search.quote(session.reports[match.number - 1], match.path)
    return Found(request=match.number, path=match.path, quote=quote)


def _id_of(report: Report, file: Path) -> str:
    return report.exchange.session_id or file.name


def _summary(file: Path, log: Log, labels: Labeller, reports: list[Report]) -> SessionSummary:
    times = [report.request.envelope.time for report in reports if report.request.envelope.time]
    prompts = (report.label.subject for report in reports if report.label.kind is Purpose.PROMPT)
    summary = SessionSummary(
        file=file,
        id=_id_of(reports[0], file),
        title=log.client.title or next(prompts, labels.name(reports[0].conversation)),
        project=log.client.project or str(file.absolute().parent),
        start=min(times, default=None),
        end=max(times, default=None),
    )
    for report in reports:
        summary.add(report)
    return summary
