"""Finds the sessions in which the model read or wrote some words."""

from collections.abc import Callable
from itertools import groupby

from msgspec.structs import replace

from inspector.base.errors import InputError, naming
from inspector.base.regex import Regex
from inspector.logs.claude_code.locations import subagent_files
from inspector.logs.log import Log
from inspector.session.search import PhraseSearch
from inspector.session.session import Session
from inspector.spending.sessions import SessionList
from inspector.spending.summary import Found, SessionSummary, id_of

# What JSON may escape, and what may stand there as one letter, such as ß or ﬁ.
_SPELLED_OTHERWISE = Regex(rb"[^a-z0-9]+|s[st]+|f[fil]+")


def holding(words: str, listed: SessionList, progress: Callable[[float], None] | None = None) -> SessionList:
    """The sessions in which the model read or wrote some words, each with the first place."""
    sessions = []
    problems = list(listed.problems)
    for done, summary in enumerate(listed.sessions):
        if progress:
            progress(done / len(listed.sessions))
        try:
            if _may_hold(words, summary) and (found := _first_place(words, summary)):
                sessions.append(replace(summary, found=found))
        except InputError as error:
            problems.append(error)
    return replace(listed, sessions=sessions, problems=problems)


def _may_hold(words: str, summary: SessionSummary) -> bool:
    """Whether a session is worth analysing. A transcript has its texts whole, so their letters show in its bytes."""
    if not summary.is_transcript or summary.file.suffix != ".jsonl":
        return True
    runs = _SPELLED_OTHERWISE.split(words.casefold().encode(errors="replace"))
    for file in (summary.file, *subagent_files(summary.file)):
        with naming(str(file)), file.open("rb") as lines:
            turns = (b"".join(turn).lower() for _, turn in groupby(lines, key=_is_of_a_reply))
            if any(all(run in turn for run in runs) for turn in turns):
                return True
    return False


def _is_of_a_reply(line: bytes) -> bool:
    """Whether a line may hold a block of a reply, each of which has a line of its own."""
    return b'"assistant"' in line


def _first_place(words: str, summary: SessionSummary) -> Found | None:
    """Where a session first holds some words. Any other log than a transcript may hold several sessions."""
    session = Session(verdicts_only=True)
    search = PhraseSearch(words)
    reports = session.read(Log(str(summary.file)))
    own = (report for report in reports if summary.is_transcript or id_of(report, summary.file) == summary.id)
    match = search.first_in(own, session.reports)
    if match is None:
        return None
    quote = search.quote(session.reports[match.number - 1], match.path)
    return Found(request=match.number, path=match.path, quote=quote)
