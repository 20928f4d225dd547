"""Turn-scoped system messages: `clear_at`."""

from inspector.api.message import TOOL_CHANGES, TURN_SCOPED, Message
from inspector.api.request import Request
from inspector.api.values import without
from inspector.rules.context import At
from inspector.rules.examples import ASK, TOOLS, addition, case, reminder, system, text, user
from inspector.rules.rule import Family, Fix, Problem, Problems, removing

family = Family("Turn-scoped messages")

_NOTE = "The road closes at dusk."
_SCOPED = "a turn-scoped system message"
_CLEAR_AT = "(clear_at: 'next_user_message')"


def _splitting(index: int) -> Fix:
    """What must last goes into a system message of its own, ahead of the reminder."""

    def split(request: Request) -> Request:
        message = request.messages[index]
        changes = [block.value for block in message.blocks if block.type in TOOL_CHANGES]
        words = [block.value for block in message.blocks if block.type not in TOOL_CHANGES]
        lasting = Message.of(without(message.fields, "clear_at") | {"content": changes})
        scoped = without(message.fields, "output_config") | ({"content": words} if changes else {})
        return request.spliced(index, index + 1, lasting, *([message.holding(scoped)] if words else []))

    return Fix("split it into a lasting message and the reminder", split)


@family.rule("message", failing=case(user("Go on.", clear_at=TURN_SCOPED)), passing=case(ASK, reminder(_NOTE)))
def clear_at_role(at: At) -> Problems:
    """Only a system message can be turn-scoped."""
    if at.message.role != "system" and at.message.fields.get("clear_at") is not None:
        api = f"messages.{at.index}.clear_at: clear_at is only permitted on role 'system' messages"
        path = (*at.path, "clear_at")
        yield Problem(path, "Only a system message can have `clear_at`.", api, fix=removing(path))


@family.rule("message", "system", failing=case(ASK, system(_NOTE, clear_at="soon")), passing=case(ASK, reminder(_NOTE)))
def clear_at_value(at: At) -> Problems:
    """`clear_at` is "next_user_message", or "never", which is the same as leaving it out."""
    if at.message.fields.get("clear_at") not in (None, "never", TURN_SCOPED):
        api = f"messages.{at.index}.clear_at: Input should be 'next_user_message' or 'never'"
        yield Problem((*at.path, "clear_at"), '`clear_at` must be "next_user_message" or "never".', api)


@family.rule(
    "message",
    "system",
    failing=case(ASK, reminder(text(_NOTE), addition()), tools=TOOLS),
    passing=case(ASK, system(addition()), reminder(_NOTE), tools=TOOLS),
)
def reminder_with_tool_change(at: At) -> Problems:
    """A tool change lasts, so it cannot share a message that will be cleared. Use two adjacent system messages."""
    if at.message.turn_scoped and at.message.types & TOOL_CHANGES:
        api = f"messages.{at.index}: {_SCOPED} supports text blocks only {_CLEAR_AT}"
        yield Problem(at.path, "A turn-scoped message cannot hold a tool change.", api, fix=_splitting(at.index))


@family.rule(
    "message",
    "system",
    failing=case(ASK, reminder(_NOTE, output_config={"effort": "low"})),
    passing=case(ASK, system(output_config={"effort": "low"}), reminder(_NOTE)),
)
def reminder_with_effort(at: At) -> Problems:
    """An effort change lasts, so it cannot share a message that will be cleared. Use two adjacent system messages."""
    if at.message.turn_scoped and at.message.fields.get("output_config"):
        api = f"messages.{at.index}: output_config is not permitted on {_SCOPED} {_CLEAR_AT}"
        yield Problem(at.path, "A turn-scoped message cannot set the effort.", api, fix=_splitting(at.index))
