"""The message that tells the model of a change to its prompt, and the code that sends the same one."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

from inspector.advice.texts import timeless
from inspector.advice.workload import LoggedCall

WITHDRAWN = "This no longer applies:\n"
IN_FORCE = "From now on:\n"

_CLOCK_CODE = """\
if state != last_state:
    messages.append({"role": "%s", "content": state})  # for good
    last_state = state"""
_WITHDRAWING_CODE = f"""\
if state != last_state:
    parts = [({WITHDRAWN!r}, last_state), ({IN_FORCE!r}, state)]
    update = "\\n\\n".join(lead + part for lead, part in parts if part)
    messages.append({{"role": "%s", "content": update}})  # for good
    last_state = state""".replace("'", '"')


def must_withdraw(conversations: Iterable[Sequence[str]]) -> bool:
    """Given the states of each. A new time plainly replaces the old one, but a new permission may be one more."""
    return any(len(set(map(timeless, states))) > 1 for states in conversations)


def update_text(old: str, new: str, withdraws: bool) -> str:
    if not withdraws:
        return new
    return "\n\n".join(lead + part for lead, part in [(WITHDRAWN, old), (IN_FORCE, new)] if part)


def update_code(role: str, withdraws: bool) -> str:
    return (_WITHDRAWING_CODE if withdraws else _CLOCK_CODE) % role


def take_turns(calls: Sequence[LoggedCall], states: Mapping[int, str]) -> bool:
    """Whether the states come round in turn, as the briefs of speakers do who share a transcript and not their secrets.

    A speaker who uses tools makes several calls in one turn.
    """
    openers = [call for call in calls if not any("tool_result" in last.types for last in call.request.messages[-1:])]
    return any(_come_round([states[call.number] for call in turns]) for turns in (calls, openers) if turns)


def _come_round(states: Sequence[str]) -> bool:
    wordings = list(map(timeless, states))
    changes = sum(old != new for old, new in pairwise(wordings))
    comes_back = changes >= len(set(wordings))
    return comes_back and 2 * changes >= len(wordings)
