"""What the debugger says about holds, edits and the agent."""

import math
import shlex
from collections.abc import Iterator
from pathlib import Path

from inspector.api.message import Message
from inspector.api.values import as_text, dig
from inspector.api.wording import excerpt, plural
from inspector.live.carrying import CarriedEdit, FieldChange, Placement, Position
from inspector.live.debug_run import DebugRun
from inspector.live.debugger import HeldCall, HoldPolicy, HoldReason
from inspector.present.spans import DOT, Spans, sentence, separated

_LONGEST_VALUE = 30  # characters that leave room for more on the line

POLICIES = {
    HoldPolicy.ERROR: "requests that the API would reject",
    HoldPolicy.MISS: "those, and requests that would miss the cache",
    HoldPolicy.ALL: "every request",
    HoldPolicy.NONE: "nothing, unless an edit no longer applies",
}


def state_line(run: DebugRun) -> Spans:
    debugger = run.debugger
    facts: list[Spans] = [_agent_state(run), ((f"hold {debugger.policy}", "dim"),)]
    if debugger.in_flight:
        facts.append(((f"{len(debugger.in_flight)} in flight", "note"),))
    if debugger.edits:
        facts.append(((f"{plural(len(debugger.edits), 'edit')} in force", "accent"),))
    if run.recorder.offline:
        facts.append((("offline: replies are simulated", "warning"),))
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


def edit_line(edit: CarriedEdit) -> str:
    """Messages go by the agent's own numbers, which no edit shifts."""
    return "; ".join(_changes(edit))


def _changes(edit: CarriedEdit) -> Iterator[str]:
    for position, placement in edit.placed.items():
        yield _placing(position, placement)
    sources = {placement.source for placement in edit.placed.values()}
    for position in sorted(edit.removed - edit.placed.keys()):
        if position.denominator != 1:
            yield "deletes a message that an earlier edit added"
        elif position not in sources:
            yield f"deletes messages.{position}"
    yield from map(_setting, edit.fields)
    if edit.betas_added:
        yield f"adds {plural(len(edit.betas_added), 'beta')}"
    if edit.betas_removed:
        yield f"removes {plural(len(edit.betas_removed), 'beta')}"


def _placing(position: Position, placement: Placement) -> str:
    gist = _gist(placement.message)
    if placement.source == position:
        return f"changes messages.{position} to {gist}"
    after = math.ceil(position) - 1
    place = f"after messages.{after}" if after >= 0 else "at the start"
    if placement.source is None:
        return f"adds {gist} {place}"
    return f"puts messages.{placement.source}, {gist}, {place}"


def _gist(message: Message) -> str:
    if message.text:
        return f'{message.role} "{excerpt(message.text, 30)}"'
    if message.effort:
        return f"effort {message.effort}"
    blocks = (f"{block.type} {as_text(dig(block.fields, 'tool', 'name'))}".strip() for block in message.blocks)
    return ", ".join(blocks) or f"an empty {message.role} message"


def _setting(change: FieldChange) -> str:
    if change.new is None:
        return f"removes `{change.name}`"
    value = change.new.raw.decode()
    if len(value) > _LONGEST_VALUE:
        return f"changes `{change.name}`"
    return f"sets `{change.name}` to {value}"
