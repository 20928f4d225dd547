"""The lines of the debugger's pane."""

import shlex
from pathlib import Path

from inspector.api.wording import excerpt, plural
from inspector.live.debug_run import DebugRun
from inspector.live.debugger import HeldCall, HoldPolicy, HoldReason
from inspector.present.carried_edits import edit_line
from inspector.present.spans import DOT, Spans, sentence, separated

POLICIES = {
    HoldPolicy.ERROR: "requests that the API would reject",
    HoldPolicy.MISS: "those, and requests that would miss the cache",
    HoldPolicy.ALL: "every request",
    HoldPolicy.NONE: "nothing, unless an edit no longer applies",
}
_POLICY_STATES = {
    HoldPolicy.ERROR: "stops on errors",
    HoldPolicy.MISS: "stops on errors and misses",
    HoldPolicy.ALL: "stops every request",
    HoldPolicy.NONE: "stops nothing",
}


def state_line(run: DebugRun) -> Spans:
    debugger = run.debugger
    facts: list[Spans] = [_agent_state(run), ((_POLICY_STATES[debugger.policy], "dim"),)]
    if debugger.in_flight:
        facts.append(((f"{len(debugger.in_flight)} in flight", "note"),))
    if debugger.edits:
        facts.append(((f"{plural(len(debugger.edits), 'edit')} in force", "accent"),))
    if run.recorder.offline:
        facts.append((("offline, simulated", "warning"),))
    return separated(facts, DOT)


def _agent_state(run: DebugRun) -> Spans:
    if not run.command:
        return ((f"listening on {run.recorder.url}", "dim"),)
    if run.status is None:
        return (("running", "good"),)
    return ((f"exited with {run.status}", "error" if run.status else "good"),)


def title(run: DebugRun) -> str:
    if not run.command:
        return "debugger"
    program, *arguments = run.command
    return excerpt(shlex.join([Path(program).name, *arguments]), 50)


def hold_line(held: tuple[HeldCall, ...]) -> Spans:
    if not held:
        return ()
    hold = held[0]
    text = f" Not sent yet: {hold.reason}"
    if hold.reason is HoldReason.LAPSED_EDIT and hold.plan.lapsed:
        text += f" ({edit_line(hold.plan.lapsed[0])}), since the agent has changed what it was made on"
    text += "."
    if not hold.has_client:
        text += " The agent has hung up; if it tries again, it gets your decision."
    if len(held) > 1:
        text += f" {len(held) - 1} more waiting."
    return ((" HELD ", "match"), *sentence(text, "warning"))
