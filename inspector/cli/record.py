"""`inspector record`."""

from collections.abc import Callable
from pathlib import Path

import click

from inspector.cli.destination_options import offline_options
from inspector.cli.output import FAULTY, FINE, complain, tell


def recorder_options(command: Callable[..., int]) -> Callable[..., int]:
    """Adds `agent`, `output`, `port`, `offline`, `replies` and `live_from`."""
    options = (
        click.argument("agent", nargs=-1, metavar="[-- COMMAND...]"),
        click.option("--output", type=click.Path(dir_okay=False, path_type=Path), help="The log to append to."),
        click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="Default: any free port."),
        offline_options,
        click.option(
            "--live-from",
            type=click.IntRange(1),
            metavar="N",
            help="Rerun the log in --replies: it answers the requests before N, and the API the rest.",
        ),
    )
    for option in reversed(options):
        command = option(command)
    return command


@click.command("record", context_settings={"allow_interspersed_args": False})
@recorder_options
@click.option(
    "--allow-changes", is_flag=True, help="Do not exit with 1 if the run differs from the log that is played."
)
def command(
    agent: tuple[str, ...],
    output: Path | None,
    port: int,
    offline: bool,
    replies: Path | None,
    live_from: int | None,
    allow_changes: bool,
) -> int:
    """Record an agent's traffic through a proxy on loopback."""
    from inspector.cli.recording import announce, new_recorder, summarise, upstream_names
    from inspector.live.journal import RunReader
    from inspector.live.record.agent_process import run_in_terminal, wait_for_stop

    recorder = new_recorder(output, port, offline, replies, live_from, warn=complain)
    with recorder:
        reader = RunReader(recorder.journal, offline=offline)
        tell(f"Recording calls to {upstream_names(recorder)} in {recorder.journal.file}")
        if recorder.rerun:
            announce(recorder.rerun)
        if agent:
            status = run_in_terminal(agent, recorder.environment)
        else:
            tell("Set this for your agent, and press Ctrl-C here when it is done:")
            wait_for_stop(ready=lambda: print(recorder.shell_script, flush=True))
            status = FINE
    reports = reader.reports()
    departures = recorder.departures(reports)
    summarise(recorder, reports, departures, status=status)
    is_stale = (departures and not allow_changes) or (recorder.rerun and recorder.rerun.refused)
    return status or (FAULTY if is_stale else FINE)
