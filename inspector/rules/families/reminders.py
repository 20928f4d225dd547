"""Turn-scoped system messages: `clear_at`."""

from functools import partial

from inspector.api.message import TOOL_CHANGES, TURN_SCOPED, Message
from inspector.api.request import Request
from inspector.base.values import as_text, without
from inspector.rules.examples import ASK, TOOLS, addition, case, reminder, system, text, user
from inspector.rules.fixes.common_fixes import guess, removing, setting_to
from inspector.rules.names import nearest, suggesting, surely_means
from inspector.rules.rule import Family, Fix, Problem, Problems
from inspector.rules.sites import MessageSite

family = Family("Turn-scoped messages")

_NOTE = "The road closes at dusk."
_SCOPED = "a turn-scoped system message"
_CLEAR_AT = "(clear_at: 'next_user_message')"
_VALUES = ("never", TURN_SCOPED)


def _split(request: Request, index: int) -> Request:
    """The request with what must last in a system message of its own, ahead of the reminder."""
    message = request.messages[index]
    changes = [block.value for block in message.blocks if block.type in TOOL_CHANGES]
    words = [block.value for block in message.blocks if block.type not in TOOL_CHANGES]
    lasting = Message.of(without(message.fields, "clear_at") | {"content": changes})
    if not words:
        return request.spliced(index, index + 1, lasting)
    scoped = without(message.fields, "output_config")
    if changes:
        scoped["content"] = words
    return request.spliced(index, index + 1, lasting, message.holding(scoped))


def _splitting(site: MessageSite) -> Fix:
    has_words = site.message.types - TOOL_CHANGES
    label = "split it into a lasting message and the reminder" if has_words else "make it a lasting message"
    # A tool that was to be offered for one turn would stay.
    return guess(Fix(label, partial(_split, index=site.index)), unless="tool_addition" not in site.message.types)


@family.message(
    "user", "assistant", failing=case(user("Go on.", clear_at=TURN_SCOPED)), passing=case(ASK, reminder(_NOTE))
)
def clear_at_role(site: MessageSite) -> Problems:
    """Only a system message can have `clear_at`, which makes it turn-scoped."""
    if site.message.fields.get("clear_at") is not None:
        path = (*site.path, "clear_at")
        yield Problem(
            path,
            "Only a system message can have `clear_at`.",
            api_message=f"messages.{site.index}.clear_at: clear_at is only permitted on role 'system' messages",
            fix=guess(removing(path), unless=site.message.fields["clear_at"] == "never"),
        )


@family.message(
    "system", failing=case(ASK, system(_NOTE, clear_at="next-user-message")), passing=case(ASK, reminder(_NOTE))
)
def clear_at_value(site: MessageSite) -> Problems:
    """`clear_at` is "next_user_message", or "never", which is the same as leaving it out."""
    value = site.message.fields.get("clear_at")
    if value is None or value in _VALUES:
        return
    path = (*site.path, "clear_at")
    meant = nearest(as_text(value), _VALUES)
    if meant is None and as_text(value).startswith("next"):
        meant = TURN_SCOPED
    fix = None
    if meant:
        fix = guess(setting_to(path, meant, f'make it "{meant}"'), unless=surely_means(as_text(value), meant))
    yield Problem(
        path,
        suggesting('`clear_at` must be "next_user_message" or "never".', meant),
        api_message=f"messages.{site.index}.clear_at: Input should be 'next_user_message' or 'never'",
        fix=fix,
    )


@family.message(
    *TOOL_CHANGES,
    failing=case(ASK, reminder(text(_NOTE), addition()), tools=TOOLS),
    passing=case(ASK, system(addition()), reminder(_NOTE), tools=TOOLS),
)
def reminder_with_tool_change(site: MessageSite) -> Problems:
    """A turn-scoped message cannot hold a tool change, since the change lasts and the message is cleared. Use two
    adjacent system messages."""
    if site.message.turn_scoped:
        yield Problem(
            site.path,
            "A turn-scoped message cannot hold a tool change.",
            api_message=f"messages.{site.index}: {_SCOPED} supports text blocks only {_CLEAR_AT}",
            fix=_splitting(site),
        )


@family.message(
    "system",
    failing=case(ASK, reminder(_NOTE, output_config={"effort": "low"})),
    passing=case(ASK, system(output_config={"effort": "low"}), reminder(_NOTE)),
)
def reminder_with_effort(site: MessageSite) -> Problems:
    """A turn-scoped message cannot set the effort, since the change lasts and the message is cleared. Use two adjacent
    system messages."""
    if site.message.turn_scoped and site.message.fields.get("output_config"):
        yield Problem(
            site.path,
            "A turn-scoped message cannot set the effort.",
            api_message=f"messages.{site.index}: output_config is not permitted on {_SCOPED} {_CLEAR_AT}",
            fix=_splitting(site),
        )
