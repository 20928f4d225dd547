"""Where a system message may stand, and what it may hold."""

from functools import partial

from inspector.api.edits import with_content
from inspector.api.message import TOOL_CHANGES, Message
from inspector.api.request import Request
from inspector.rules.examples import (
    AGAIN,
    ANSWER,
    ASK,
    CALL,
    IMAGE,
    RESULT,
    RULE,
    SEARCH,
    SEARCH_CALL,
    SEARCH_RESULT,
    TOOLS,
    addition,
    assistant,
    case,
    system,
    text,
)
from inspector.rules.fixes.common_fixes import guess, removing_empty
from inspector.rules.fixes.system_messages import hoisting_opening, moving_on
from inspector.rules.rule import Family, Fix, Problem, Problems
from inspector.rules.sites import MessageSite, TurnSite

family = Family("System messages")

_TAIL = "; the directive-only form (content: [] with output_config) is accepted at any position"
_MUST_FOLLOW = "role 'system' must follow a 'user' message or an 'assistant' message ending in a server tool result"
_BLOCKS_ONLY = "role 'system' supports text, tool_addition, and tool_removal blocks only"
_PAUSED = assistant(SEARCH_CALL, SEARCH_RESULT)
_ALLOWED = TOOL_CHANGES | {"text"}
_USERS_BLOCKS = frozenset({"image", "document", "search_result"})


def _opens_run(site: TurnSite) -> bool:
    """Whether this system message is the first of its run.

    Adjacent system messages are judged as one, at the first that has content.
    """
    return not site.message.is_directive and site.before.speaker != "system"


def _follows_well(site: TurnSite) -> bool:
    previous = site.before.spoken
    if previous is None:
        return site.setting.partial
    return previous.role != "assistant" or previous.is_paused


def _follows_assistant(site: TurnSite) -> bool:
    return _opens_run(site) and site.before.spoken is not None and not _follows_well(site)


def _must_follow(site: TurnSite, message: str) -> Problem:
    start = site.before.run_start
    return Problem(
        ("messages", start),
        message,
        api_message=f"messages.{start}: {_MUST_FOLLOW}{_TAIL}",
        fix=partial(moving_on, start=start),
    )


@family.turn("system", failing=case(RULE, ASK), passing=case(ASK, system="Give heights in metres."))
def system_first(site: TurnSite) -> Problems:
    """A system message cannot come first: the opening instructions belong in the top-level `system` parameter. The
    exception is a message that does nothing but set the effort."""
    if _opens_run(site) and site.before.spoken is None and not site.setting.partial:
        yield Problem(
            ("messages", 0),
            "A system message cannot open the conversation.",
            api_message=f"messages.0: use the top-level 'system' parameter for the initial system prompt{_TAIL}",
            fix=hoisting_opening,
        )


@family.turn("system", failing=case(ASK, ANSWER, RULE, AGAIN), passing=case(ASK, ANSWER, AGAIN, RULE))
def system_after_assistant(site: TurnSite) -> Problems:
    """A system message must follow a user turn or a paused assistant turn. A user turn of tool results alone will do. A
    paused turn is one that ends on a server tool's result."""
    if _follows_assistant(site) and not site.before.calls.waiting:
        yield _must_follow(site, "A system message must follow a user turn or a paused assistant turn.")


@family.turn(
    "system",
    failing=case(ASK, CALL, RULE, RESULT, tools=TOOLS),
    passing=case(ASK, CALL, RESULT, RULE, tools=TOOLS),
)
def system_between_call_and_result(site: TurnSite) -> Problems:
    """A system message with content cannot stand between a tool call and its result. Wait for the results, then add the
    system message."""
    if _follows_assistant(site) and site.before.calls.waiting:
        yield _must_follow(site, "A system message cannot stand between a tool call and its result.")


@family.turn("system", failing=case(ASK, RULE, AGAIN), passing=case(ASK, AGAIN, RULE))
def system_before_user(site: TurnSite) -> Problems:
    """A system message must come last or just before an assistant turn, since the model answers it next. This holds for
    a cleared reminder too. The usual cause is a reply that failed and was dropped from the history."""
    precedes_user = site.next is not None and site.next.role == "user"
    if precedes_user and site.after.speaker == "system" and _follows_well(site):
        must_precede = "role 'system' must precede an 'assistant' message or end the array"
        yield Problem(
            site.path,
            "A system message must be last or come just before an assistant turn.",
            api_message=f"messages.{site.index}: {must_precede}{_TAIL}",
            fix=partial(moving_on, start=site.before.run_start),
        )


def _media_in_user_turn(request: Request, index: int) -> Request:
    blocks = request.messages[index].blocks
    media = [block.value for block in blocks if block.type in _USERS_BLOCKS]
    rest = [block.value for block in blocks if block.type not in _USERS_BLOCKS]
    start = index
    while start and request.messages[start - 1].role == "system":
        start -= 1
    request = with_content(request, index, rest)
    return request.spliced(start, start, Message.of({"role": "user", "content": media}))


@family.message("system", failing=case(ASK, system(IMAGE)), passing=case(ASK, system(text("Give heights in metres."))))
def system_content(site: MessageSite) -> Problems:
    """A system message holds only text, tool additions and tool removals. Images and documents go in a user turn."""
    for n, block in enumerate(site.message.blocks):
        if not block.type or block.type in _ALLOWED:
            continue
        fix = None
        if block.type in _USERS_BLOCKS:
            fix = Fix("move it into the user's turn", partial(_media_in_user_turn, index=site.index))
            fix = guess(fix, unless=site.message.fields.get("clear_at") in (None, "never"))  # there it would last
        yield Problem(
            (*site.path, "content", n),
            f"A system message cannot hold a `{block.type}` block.",
            api_message=f"messages.{site.index}: {_BLOCKS_ONLY}",
            fix=fix,
        )


@family.message("system", failing=case(ASK, system()), passing=case(ASK, system(output_config={"effort": "low"})))
def system_empty(site: MessageSite) -> Problems:
    """A system message needs content, unless it is there to set the effort."""
    if site.message.content in ([], "", None) and not site.message.is_directive:
        yield Problem(
            site.path,
            "This system message is empty.",
            api_message=f"messages.{site.index}: system content must contain at least one block",
            fix=removing_empty(site.message, site.path),
        )


@family.turn(
    *TOOL_CHANGES,
    failing=case(ASK, _PAUSED, system(addition()), ANSWER, AGAIN, tools=[SEARCH, *TOOLS]),
    passing=case(ASK, _PAUSED, RULE, tools=[SEARCH, *TOOLS]),
)
def tool_change_while_paused(site: TurnSite) -> Problems:
    """After a paused turn a system message may hold text, but no tool change. Let the turn finish first."""
    previous = site.before.spoken
    if site.message.role == "system" and previous and previous.is_paused:
        fix = partial(moving_on, start=site.before.run_start)
        yield Problem(site.path, "Tools cannot change while the assistant's turn is paused.", fix=fix)
