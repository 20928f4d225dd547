"""`inspector record`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from inspector.api.credentials import shown_url
from inspector.api.wording import plural
from inspector.cli.destination_options import offline_options
from inspector.cli.output import FINE, complain, tell

if TYPE_CHECKING:
    from inspector.live.debug.debugger import Debugger
    from inspector.live.record.recorder import Recorder
    from inspector.session.report import Report


def recorder_options(command: Callable[..., int]) -> Callable[..., int]:
    """Adds `agent`, `output`, `port`, `offline` and `replies`."""
    options = (
        click.argument("agent", nargs=-1, metavar="[-- COMMAND...]"),
        click.option("--output", type=click.Path(dir_okay=False, path_type=Path), help="The log to append to."),
        click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="Default: any free port."),
        offline_options,
    )
    for option in reversed(options):
        command = option(command)
    return command


@click.command("record", context_settings={"allow_interspersed_args": False})
@recorder_options
def command(agent: tuple[str, ...], output: Path | None, port: int, offline: bool, replies: Path | None) -> int:
    """Record an agent's traffic through a proxy on loopback."""
    from inspector.live.journal import RunReader
    from inspector.live.record.agent_process import run_in_terminal, wait_for_stop

    recorder = new_recorder(output, port, offline, replies, warn=complain)
    with recorder:
        reader = RunReader(recorder.journal, offline=offline)
        tell(f"Recording calls to {_upstream_names(recorder)} in {recorder.journal.file}")
        if agent:
            status = run_in_terminal(agent, recorder.environment)
        else:
            tell("Set this for your agent, and press Ctrl-C here when it is done:")
            wait_for_stop(ready=lambda: print(recorder.shell_script, flush=True))
            status = FINE
    summarise(recorder, reader.reports())
    return status


def new_recorder(
    output: Path | None,
    port: int,
    offline: bool,
    replies: Path | None,
    *,
    warn: Callable[[str], None],
    debugger: "Debugger | None" = None,
) -> "Recorder":
    from inspector.live.journal import Journal
    from inspector.live.offline.scripted_replies import load_replies
    from inspector.live.record.recorder import Recorder

    journal = Journal(output) if output else Journal.dated("recorded-%Y-%m-%d-%H%M%S", must_be_new=True)
    return Recorder(journal, warn, port=port, replies=load_replies(replies) if offline else None, debugger=debugger)


def _upstream_names(recorder: "Recorder") -> str:
    if recorder.offline:
        return "the offline stand-in"
    return " and ".join(dict.fromkeys(shown_url(upstream.url) for upstream in recorder.upstreams))


def summarise(recorder: "Recorder", reports: "list[Report]") -> None:
    from inspector.advice.adviser import shortlist_of
    from inspector.live.record.upstreams import why_nothing_came
    from inspector.present.report.summaries import summary_lines

    if recorder.calls and not reports:
        tell(f"{plural(recorder.calls, 'call')} came through the proxy, and none is in {recorder.journal.file}.")
        return
    if not reports and not recorder.stopped:
        tell("No Messages API call came through the proxy.")
        for reason in why_nothing_came(recorder.upstreams):
            tell(f"  {reason}")
        return
    headline, *details = summary_lines(reports, shortlist_of(reports), recorder.stopped)
    for line in (f"Recorded {headline}", *details):
        tell(line)
    if reports:
        tell(f"To look closer: inspector {recorder.journal.file}")
