"""A reminder that has had its turn stays cleared. It may say "you may do this now", which must not hold again."""

from msgspec.structs import replace

from inspector.api.message import Message
from inspector.api.request import Request
from inspector.rules.repairs.small import ValueEdit, guess
from inspector.rules.rule import Finding


def spent_reminders(request: Request) -> dict[int, Message]:
    """By index, those that an assistant turn has answered and a user turn has then cleared.

    One that stands just before the last user turn is only misplaced: it was meant for the reply to come.
    """
    spent = {}
    is_cleared = False
    is_answered = False
    for index, message in reversed(list(enumerate(request.messages))):
        if message.role == "user":
            is_cleared = True
        elif message.role == "assistant":
            is_answered = is_cleared
        elif message.turn_scoped and is_answered:
            spent[index] = message
    return spent


def _count_spoken(request: Request) -> int:
    return sum(bool(message.text.strip()) for message in spent_reminders(request).values())


def revives_reminder(before: Request, after: Request) -> bool:
    """As when the reminder moves on, or the user turn that cleared it goes."""
    spent = _count_spoken(before)
    return spent > 0 and _count_spoken(after) < spent


def minding_reminders(finding: Finding, request: Request) -> Finding:
    """With its fix as a suggestion, if that would revive a reminder. A change to one value moves no turn."""
    fix = finding.fix
    if fix is None or not fix.safe or isinstance(fix.apply, ValueEdit) or finding.path[:1] != ("messages",):
        return finding
    if not revives_reminder(request, fix.apply(request)):
        return finding
    label = f"{fix.label}, which may put a cleared reminder back in force"
    return replace(finding, fix=guess(replace(fix, label=label)))
