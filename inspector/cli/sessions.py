"""`inspector sessions`."""

import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import click
from msgspec.structs import replace

from inspector.api.path import spell
from inspector.api.wording import plural
from inspector.base.errors import InputError
from inspector.base.regex import Regex
from inspector.base.values import Object
from inspector.cli.output import FINE, UNREADABLE, complain, say, say_json_line, say_row, terminal_width
from inspector.cli.progress import showing_progress
from inspector.logs.claude_code.locations import claude_projects
from inspector.present.cost.session_rows import ORDERS, found_line, session_table, sessions_total
from inspector.spending.sessions import sessions_under
from inspector.spending.summary import SessionSummary, active_since

_AGE = Regex(r"(\d{1,5})\s*([hdw])")
_UNITS = {"h": timedelta(hours=1), "d": timedelta(days=1), "w": timedelta(weeks=1)}


def _moment(context: click.Context, option: click.Parameter, text: str | None) -> datetime | None:
    """The time that a date or an age stands for. A time without a zone is local time."""
    if text is None:
        return None
    try:
        if age := _AGE.fullmatch(text.strip().lower()):
            return datetime.now(UTC) - int(age[1]) * _UNITS[age[2]]
        return datetime.fromisoformat(text.strip()).astimezone()
    except (ValueError, OverflowError):
        raise click.BadParameter("give a date such as 2026-12-01, or an age such as 12h, 7d or 4w") from None


@click.command("sessions")
@click.argument("folder", required=False, metavar="[DIR]", type=click.Path(path_type=Path))
@click.option(
    "--since", metavar="WHEN", callback=_moment, help="Only those active since a date, or within 12h, 7d, 4w."
)
@click.option("--find", "words", metavar="WORDS", help="Only those in which the model read or wrote these words.")
@click.option("--sort", type=click.Choice(list(ORDERS)), default="cost", help="Default: cost.")
@click.option("--open", "in_app", is_flag=True, help="Show the list in the app, to open one.")
@click.option("--json", "as_json", is_flag=True, help="One JSON line per session.")
def command(
    folder: Path | None, since: datetime | None, words: str | None, sort: str, in_app: bool, as_json: bool
) -> int:
    """Rank Claude Code's sessions, or the logs under DIR, by cost."""
    if words is not None and not words.strip():
        raise click.UsageError("--find needs some words")
    if folder is None:
        folder = claude_projects()
        if not folder.exists():
            raise InputError("Claude Code has no sessions here; name a folder of logs instead", file=str(folder))
    if in_app:
        if since or as_json or sort != "cost":
            raise click.UsageError("--open takes only --find: the app's list sorts and filters by itself")
        return _open_app(folder, words or "")
    done = [0.0]
    with showing_progress("Reading sessions", lambda: done[-1]):
        found = sessions_under(folder, progress=done.append)
    if not found.sessions:
        for problem in found.problems:
            complain(problem)
        passed_over = f", only {plural(found.passed_over, 'other file')}" if found.passed_over else ""
        raise InputError(f"holds no session{passed_over}", file=str(folder))
    if since:
        found = replace(found, sessions=active_since(found.sessions, since))
    if words:
        from inspector.spending.search import holding  # the whole analysis is slow to import

        with showing_progress("Searching sessions", lambda: done[-1]):
            found = holding(words, found, progress=done.append)
    for problem in found.problems:
        complain(problem)
    if words and not found.sessions:
        complain(f"no session holds “{words}”")
    else:
        _show(found.sessions, sort, as_json)
    if found.passed_over:
        complain(f"{folder}: passed over {plural(found.passed_over, 'file')} that cannot be read as traffic")
    if found.problems:
        return UNREADABLE
    return FINE


def _show(sessions: list[SessionSummary], order: str, as_json: bool) -> None:
    table = session_table(order, terminal_width() if sys.stdout.isatty() else None, needs_id=True)
    sessions = table.in_order(sessions)
    if as_json:
        for summary in sessions:
            say_json_line(_as_json(summary))
        return
    if sessions:
        say_row(table.heading())
    for summary in sessions:
        say_row(table.line(summary))
        if summary.found:
            say_row((("    ", ""), *found_line(summary.found)))
    say(sessions_total(sessions))


def _as_json(summary: SessionSummary) -> Object:
    line: Object = {
        "file": str(summary.file),
        "id": summary.id,
        "title": summary.title,
        "project": summary.project,
        "start": summary.start.isoformat() if summary.start else None,
        "requests": summary.requests,
        "usd": None if summary.usd is None else round(summary.usd, 9),
        "lost_usd": round(summary.lost_usd, 9) if summary.can_tell_misses else None,
        "hit_rate": round(summary.hit_rate, 6),
    }
    if found := summary.found:
        line["found"] = {"request": found.request, "path": spell(found.path), "quote": found.quote}
    return line


def _open_app(folder: Path, words: str) -> int:
    from inspector.cli.app import open_app  # slow to import, and the printed list does not need it
    from inspector.tui.options import Options

    return open_app([], Options(sought=words), folder)
