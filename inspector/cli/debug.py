"""`inspector debug`."""

from collections import deque
from pathlib import Path

import click

from inspector.api.envelope import beta_list
from inspector.cli.app import require_terminal
from inspector.cli.output import FINE
from inspector.cli.record import announce, new_recorder, recorder_options, summarise
from inspector.live.send.destination import Destination
from inspector.rules.registry import rule_named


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
@click.option("--ignore", multiple=True, metavar="RULE", help="Silence a rule; repeat it, or use commas.")
def command(
    agent: tuple[str, ...],
    output: Path | None,
    port: int,
    offline: bool,
    replies: Path | None,
    live_from: int | None,
    hold: tuple[str, ...],
    ignore: tuple[str, ...],
) -> int:
    """Watch a running agent, and hold, edit or answer its requests and replies."""
    from inspector.live.debug.debug_run import DebugRun
    from inspector.live.debug.debugger import Debugger
    from inspector.live.debug.holds import HoldPolicy
    from inspector.live.journal import RunReader
    from inspector.tui.app import Inspector
    from inspector.tui.options import Options

    ignored = frozenset(rule_named(name).name for name in beta_list(list(ignore)) or ())
    policy = HoldPolicy(*hold)
    require_terminal()
    debugger = Debugger(policy, ignored, offline=offline)
    warnings: deque[str] = deque()
    recorder = new_recorder(output, port, offline, replies, live_from, warn=warnings.append, debugger=debugger)
    if recorder.rerun:
        announce(recorder.rerun)
        if not click.confirm("Start?", default=True, err=True):  # the app would hide those words at once
            return FINE
    run = DebugRun(debugger, recorder, agent, warnings)
    with recorder:
        reader = RunReader(recorder.journal, ignored, offline=offline)
        run.start()
        try:
            app = Inspector([], Options(ignore=ignored, destination=Destination(offline=offline)), agent=run)
            app.run()
            status = run.status  # one that we ended has none of its own
            was_asking = bool(run.prompt)
        finally:
            run.stop()
    reports = reader.reports()
    summarise(recorder, reports, recorder.departures(reports), was_asking=was_asking)
    return app.return_code or status or FINE
