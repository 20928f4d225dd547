"""What `record` and `debug` share: making the recorder, and telling how the run went.

It loads the proxy, which is slow to import, so they import it only once their options are known to be right.
"""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

import click

from inspector.advice.adviser import shortlist_of
from inspector.api.credentials import shown_url
from inspector.api.wording import plural
from inspector.base.jsontext import dumps
from inspector.cli.output import tell
from inspector.live.debug.debugger import Debugger
from inspector.live.journal import Journal
from inspector.live.offline.playback import Playback, Rerun
from inspector.live.offline.scripted_replies import load_replies
from inspector.live.record.recorder import Recorder
from inspector.live.record.upstreams import why_nothing_came
from inspector.present.report.log_summary import summary_lines
from inspector.present.report.two_runs import comparison_lines, departure_lines
from inspector.present.spans import text_of
from inspector.prompt.prompt import Prompt
from inspector.session.report import Report
from inspector.session.runs import Parting, compare_runs
from inspector.session.story import Story


def new_recorder(
    output: Path | None,
    port: int,
    offline: bool,
    replies: Path | None,
    live_from: int | None,
    *,
    warn: Callable[[str], None],
    debugger: Debugger | None = None,
) -> Recorder:
    journal = Journal(output) if output else Journal.dated("recorded-%Y-%m-%d-%H%M%S", must_be_new=True)
    rerun = _rerun_of(replies, live_from, offline=offline) if live_from else None
    script = load_replies(replies) if offline else None
    return Recorder(journal, warn, port=port, replies=script, rerun=rerun, debugger=debugger)


def _rerun_of(replies: Path | None, live_from: int, *, offline: bool) -> Rerun:
    if offline:
        raise click.UsageError("--live-from sends requests to the API, so it cannot be combined with --offline.")
    playback = load_replies(replies)
    if not isinstance(playback, Playback):
        raise click.UsageError("--live-from needs the log of an earlier run in --replies.")
    return Rerun(playback, live_from)


def announce(rerun: Rerun) -> None:
    """Says what a rerun will do, before it does any of it."""
    first = rerun.live_from
    tell(f"Requests before {first} are answered from {rerun.playback.name}. From {first} on they are sent, and billed.")
    replayed = (scene for scene in rerun.playback.story if scene.number < first)
    calls = Counter(call.name for scene in replayed for call in scene.calls if not call.on_server)
    names = ", ".join(name if count == 1 else f"{name} ({count:,} times)" for name, count in calls.items())
    tell(f"The agent's tools will run again, for real{f': {names}' if names else ''}.")


def upstream_names(recorder: Recorder) -> str:
    """Where the calls go, without credentials."""
    if recorder.offline:
        return "the simulator"
    return " and ".join(dict.fromkeys(shown_url(upstream.url) for upstream in recorder.upstreams))


def summarise(
    recorder: Recorder,
    reports: list[Report],
    departures: list[Parting],
    *,
    status: int | None = None,
    was_asking: bool = False,
) -> None:
    """Tells how the run went.

    `status` is the agent's exit status, and `was_asking` says that it was ended while it waited for input.
    """

    if recorder.calls and not reports:
        tell(f"{plural(recorder.calls, 'call')} came through the proxy, and none is in {recorder.journal.file}.")
        return
    if not reports and not recorder.stopped:
        tell("No Messages API call came through the proxy.")
        if status:
            tell(f"  The agent failed with exit status {status}, perhaps before its first call.")
        reasons = ["The agent seemed to be waiting for input."] if was_asking else why_nothing_came(recorder.upstreams)
        for reason in reasons:
            tell(f"  {reason}")
        return
    headline, *details = summary_lines(reports, shortlist_of(reports), recorder.stopped)
    for line in (f"Recorded {headline}", *details):
        tell(line)
    if recorder.playback:
        for line in departure_lines(departures, recorder.playback.name):
            tell(line)
    if recorder.rerun:
        _compare(recorder.rerun, reports, str(recorder.journal.file))
    if recorder.offline and not recorder.playback and (tool := _untried_tool(reports)):
        tell("The simulator called no tool, so the code that handles a call has not run.")
        tell(f"  Give --replies a file such as {dumps([{'tool': tool, 'input': {}}, 'Done.'])}")
    if reports and reports[0].number > 1:
        tell(f"The log also holds earlier calls. This run begins at request {reports[0].number:,}.")
    if reports:
        tell(f"To look closer: inspector {recorder.journal.file}")


def _untried_tool(reports: list[Report]) -> str | None:
    """The name of a tool that the agent would run itself, if no reply called any."""
    if any(scene.calls for scene in Story(reports)):
        return None
    answered = (report.request for report in reports if report.billed)
    tools = (tool for request in answered for tool in Prompt(request).step.tools.all())
    return next((tool.name for tool in tools if tool.state == "offered" and tool.kind == "custom"), None)


def _compare(rerun: Rerun, reports: list[Report], name: str) -> None:
    """Says where a rerun parted from its log."""

    comparison = compare_runs(rerun.playback.story, Story(reports))
    tell("")
    for line in comparison_lines(comparison, rerun.playback.name, name):
        tell(text_of(line))
    tell("")
