from pathlib import Path

import click

from inspector.api.envelope import bare_url
from inspector.api.errors import InputError
from inspector.cli.output import complain, tell
from inspector.live.journal import Journal
from inspector.logs.log import Log
from inspector.present.reports import verdict_of
from inspector.present.totals import headline
from inspector.session.session import Session
from inspector.session.totals import totals

_MOST_LISTED = 10


@click.command("record", context_settings={"allow_interspersed_args": False})
@click.argument("agent", nargs=-1, metavar="[-- COMMAND...]")
@click.option("--output", type=click.Path(dir_okay=False, path_type=Path), help="The log to append to.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="Default: any free port.")
def command(agent: tuple[str, ...], output: Path | None, port: int) -> int:
    """Record an agent's traffic through a proxy on loopback."""
    import asyncio

    from inspector.live.record import record, upstream_url

    upstream, journal = upstream_url(), Journal(output) if output else Journal.dated("recorded-%Y-%m-%d-%H%M%S")
    earlier = len(_read(journal).reports)
    journal.write(b"")  # better to fail now than after the agent's run

    def ready(url: str) -> None:
        tell(f"Recording calls to {bare_url(upstream)} in {journal.file}")
        if not agent:
            tell("Set this for your agent, and press Ctrl-C here when it is done:")
            print(f"export ANTHROPIC_BASE_URL={url}", flush=True)

    status = asyncio.run(record(agent, upstream, port, journal, ready, complain))
    reports = _read(journal).reports[earlier:]
    tell(f"Recorded {headline(totals(reports))}" if reports else "No Messages API call came through the proxy.")
    for report in [report for report in reports if report.rejected or report.lost_cache][:_MOST_LISTED]:
        tell(f"  #{report.number} {verdict_of(report)}")
    if reports:
        tell(f"To look closer: inspector {journal.file}")
    return status


def _read(journal: Journal) -> Session:
    log, session = Log(str(journal.file)), Session()
    if journal.file.is_file() and journal.file.stat().st_size:
        list(session.read(log))
        if not log.resumable:
            raise InputError("this is no JSON Lines log, so nothing can be appended to it", file=log.name)
    return session
