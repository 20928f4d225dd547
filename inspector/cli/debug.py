"""`inspector debug`."""

from collections import deque
from pathlib import Path

import click

from inspector.cli.app import require_terminal
from inspector.cli.inputs import ignore_option
from inspector.cli.output import FINE
from inspector.cli.record import recorder_options
from inspector.live.send.destination import Destination


@click.command("debug", context_settings={"allow_interspersed_args": False})
@recorder_options
@click.option(
    "--hold",
    multiple=True,
    default=["error"],
    metavar="CONDITION",
    help="What to stop: error (the default), miss, all, none, or a condition such as tool:NAME, said:REGEX, "
    "stop:REASON, tool-error, text:WORDS or request:N. Repeat it for several.",
)
@ignore_option
def command(
    agent: tuple[str, ...],
    output: Path | None,
    port: int,
    offline: bool,
    replies: Path | None,
    live_from: int | None,
    hold: tuple[str, ...],
    ignore: frozenset[str],
) -> int:
    """Watch a running agent, and hold, edit or answer its requests and replies."""
    from inspector.cli.recording import announce, new_recorder, summarise
    from inspector.live.debug.debug_run import DebugRun
    from inspector.live.debug.debugger import Debugger
    from inspector.live.debug.holds import HoldPolicy
    from inspector.live.journal import RunReader
    from inspector.tui.app import Inspector
    from inspector.tui.options import Options

    policy = HoldPolicy(*hold)
    require_terminal()
    debugger = Debugger(policy, ignore, offline=offline)
    warnings: deque[str] = deque()
    recorder = new_recorder(output, port, offline, replies, live_from, warn=warnings.append, debugger=debugger)
    if recorder.rerun:
        announce(recorder.rerun)
        if not click.confirm("Start?", default=True, err=True):  # the app would hide those words at once
            return FINE
    run = DebugRun(debugger, recorder, agent, warnings)
    with recorder:
        reader = RunReader(recorder.journal, ignore, offline=offline)
        run.start()
        try:
            app = Inspector([], Options(ignore=ignore, destination=Destination(offline=offline)), agent=run)
            app.run()
            status = run.status  # one that we ended has none of its own
            was_asking = bool(run.prompt)
        finally:
            run.stop()
    reports = reader.reports()
    summarise(recorder, reports, recorder.departures(reports), status=status, was_asking=was_asking)
    return app.return_code or status or FINE
