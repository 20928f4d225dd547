"""The lines of the debugger's pane."""

import shlex
from pathlib import Path

from rich.cells import set_cell_size

from inspector.api.wording import excerpt, plural
from inspector.live.debug.debug_run import DebugRun
from inspector.live.debug.holds import HeldCall, HeldOtherCall, HeldReply, Hold, HoldPolicy, HoldReason
from inspector.live.debug.plans import OtherCall
from inspector.present.carried_edits import lapse_clause
from inspector.present.spans import DOT, Spans, sentence, separated, stacked

_ITEMS_LISTED = 200  # of a batch
_GIST_COLUMN = 28
_LONGEST_POLICY = 44  # characters that leave room for the edits on a line of 80

_LEVELS = {"error": "errors", "miss": "errors, misses", "all": "every request"}


def state_line(run: DebugRun) -> Spans:
    debugger = run.debugger
    facts: list[Spans] = [_agent_state(run), ((_policy_state(debugger.policy), "dim"),)]
    if debugger.in_flight:
        facts.append(((f"{len(debugger.in_flight)} in flight", "note"),))
    for edits, state, role in (
        (debugger.edits_in_force, "in force", "accent"),
        (debugger.edits_at_stake, "at stake", "warning"),
        (debugger.lapsed_edits, "lapsed", "warning"),
    ):
        if edits:
            facts.append(((f"{plural(len(edits), 'edit')} {state}", role),))
    if (rerun := run.recorder.rerun) and not rerun.is_live:
        facts.append(((f"replaying until {rerun.live_from}", "note"),))
    if run.recorder.offline:
        facts.append((("offline, simulated", "warning"),))
    return separated(facts, DOT)


def _policy_state(policy: HoldPolicy) -> str:
    if not policy.texts:
        return "stops nothing"
    return excerpt(f"stops on {', '.join(_LEVELS.get(text, text) for text in policy.texts)}", _LONGEST_POLICY)


def _agent_state(run: DebugRun) -> Spans:
    if not run.command:
        return ((f"listening on {run.recorder.url}", "dim"),)
    if run.prompt and not (run.debugger.held or run.debugger.in_flight):
        return sentence("`c o` types to it", "good")
    if run.status is None:
        return (("running", "good"),)
    return ((f"exited with {run.status}", "error" if run.status else "good"),)


def title(run: DebugRun) -> str:
    if not run.command:
        return "debugger"
    program, *arguments = run.command
    return excerpt(shlex.join([Path(program).name, *arguments]), 50)


def hold_line(held: tuple[Hold, ...]) -> Spans:
    if not held:
        return ()
    hold = held[0]
    text = f" Not sent yet: {why_held(hold)}."
    if isinstance(hold, HeldOtherCall):
        text = f" {call_name(hold.call)} is not sent yet: {why_held(hold)}. `s` shows it."
    elif isinstance(hold, HeldReply):
        text = f" The agent does not have this reply yet: {why_held(hold)}."
    elif isinstance(hold, HeldCall) and hold.plan.received.envelope.counting:
        text = f" This token count is not sent yet: {why_held(hold)}."
    if isinstance(hold, HeldCall) and hold.plan.lost_edits:
        text += " `s` offers to apply your edits again."
    if not hold.has_client:
        text += " The agent has hung up; if it tries again, it gets your decision."
    if len(held) > 1:
        text += f" {len(held) - 1} more waiting: `h` lists them."
    return ((" HELD ", "match"), *sentence(text, "warning"))


def why_held(hold: Hold) -> str:
    if not hold.lapses and hold.reason is HoldReason.LAPSED_EDIT:
        return "it waited for your edits, which are now in order"
    if not hold.lapses and hold.condition:
        return f"it meets `{excerpt(hold.condition.text)}`"
    if not hold.lapses:
        return hold.reason
    first = hold.lapses[0]
    clauses = [lapse_clause(lapse) for lapse in hold.lapses if lapse is first or lapse.what]
    return ", and ".join(dict.fromkeys(clauses))


def queue_line(hold: Hold) -> Spans:
    """A hold in a list of them: what it is, and why it waits."""
    kind = "call"
    gist = ""
    if isinstance(hold, HeldOtherCall):
        gist = call_name(hold.call)
    elif isinstance(hold, HeldCall | HeldReply):
        kind = "reply" if isinstance(hold, HeldReply) else "request"
        gist = hold.plan.carried.own.opening_words
    named = set_cell_size(excerpt(gist, _GIST_COLUMN), _GIST_COLUMN)
    return (f"{kind:<9}", "note"), (f"{named}  ", ""), *sentence(why_held(hold), "dim")


def call_name(call: OtherCall) -> str:
    if call.requests:
        return f"A Message Batch of {plural(len(call.requests), 'request')}"
    return f"{call.method} {call.path}"


def other_call_page(hold: HeldOtherCall) -> Spans:
    """The page on a held call that is no request: why it is held, and what it says."""
    call = hold.call
    lines = [sentence(f"It is held because {why_held(hold)}. It can go only as it is, and is not logged."), ()]
    for request in call.requests[:_ITEMS_LISTED]:
        lines.append(((f"{request.model_id}  ", "dim"), (excerpt(request.opening_words), "")))
    if len(call.requests) > _ITEMS_LISTED:
        lines.append(sentence(f"and {len(call.requests) - _ITEMS_LISTED:,} more", "dim"))
    if not call.requests:
        lines.append(((f"{len(call.body):,} bytes", "dim"),))
    return stacked(lines)
