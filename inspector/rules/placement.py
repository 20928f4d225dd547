"""Where a system message may stand, and what it may hold."""

from collections.abc import Callable, Sequence

from inspector.api.message import TOOL_CHANGES, Message, as_blocks
from inspector.api.request import Request
from inspector.rules.context import At
from inspector.rules.examples import (
    AGAIN,
    ANSWER,
    ASK,
    CALL,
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
from inspector.rules.rule import Family, Fix, Problem, Problems, removing_if_empty

family = Family("System messages")

_TAIL = "; the directive-only form (content: [] with output_config) is accepted at any position"
_MUST_FOLLOW = "role 'system' must follow a 'user' message or an 'assistant' message ending in a server tool result"
_PAUSED = assistant(SEARCH_CALL, SEARCH_RESULT)


def legal_place(messages: Sequence[Message], near: int) -> int | None:
    """The index before which a system message can go: the first from `near` on, else the last before it.

    Later is better, because an insertion loses the cache of all that follows it.
    """

    def fits(index: int) -> bool:
        previous = next((messages[n] for n in range(index - 1, -1, -1) if messages[n].role != "system"), None)
        ends_turn = index == len(messages) or messages[index].role == "assistant"
        return ends_turn and previous is not None and previous.role == "user"

    return next(filter(fits, range(near, len(messages) + 1)), next(filter(fits, range(near - 1, 0, -1)), None))


def _run(request: Request, start: int) -> tuple[Message, ...]:
    stop = start
    while stop < len(request.messages) and request.messages[stop].role == "system":
        stop += 1
    return request.messages[start:stop]


def _moving(start: int) -> Callable[[Request], Fix | None]:
    def plan(request: Request) -> Fix | None:
        run = _run(request, start)
        stop = start + len(run)
        if (place := legal_place(request.messages, stop)) is None or place <= stop:
            return None  # moving it back would rewrite what the model has already answered
        target, label = place - len(run), f"move it after messages.{place - 1}"
        return Fix(label, lambda draft: draft.spliced(start, stop).spliced(target, target, *run))

    return plan


def _hoisting(request: Request) -> Fix | None:
    run = [message for message in _run(request, 0) if not message.is_directive]
    plain = all(message.types == {"text"} and message.fields.keys() == {"role", "content"} for message in run)
    if not plain or not isinstance(request.get("system"), str | list | None):
        return _moving(0)(request)

    def hoist(draft: Request) -> Request:
        blocks = [*as_blocks(draft.get("system")), *(block.value for message in run for block in message.blocks)]
        opening = _run(draft, 0)
        rest = draft.spliced(0, len(opening), *(message for message in opening if message.is_directive))
        return rest.set(("system",), run[0].content if len(blocks) == 1 else blocks)

    return Fix("move its text into the top-level `system`", hoist)


def _opens_section(at: At) -> bool:
    """Adjacent system messages are judged as one, at the first that has content."""
    return not at.message.is_directive and at.before.speaker != "system"


def _follows_well(at: At) -> bool:
    previous = at.before.spoken
    return at.setting.partial if previous is None else previous.role != "assistant" or previous.is_paused


@family.rule("message", "system", failing=case(RULE, ASK), passing=case(ASK, system="Give heights in metres."))
def system_first(at: At) -> Problems:
    """The opening instructions belong in the top-level `system` parameter. Only a message that does nothing but set
    the effort may come first."""
    if _opens_section(at) and at.before.spoken is None and not at.setting.partial:
        api = f"messages.0: use the top-level 'system' parameter for the initial system prompt{_TAIL}"
        yield Problem(("messages", 0), "A system message cannot open the conversation.", api, fix=_hoisting)


@family.rule("message", "system", failing=case(ASK, ANSWER, RULE, AGAIN), passing=case(ASK, ANSWER, AGAIN, RULE))
def system_after_assistant(at: At) -> Problems:
    """A system message follows a user turn, even one of tool results alone. It may follow an assistant turn only when
    that turn is paused, which shows in its ending on a server tool's result."""
    if _opens_section(at) and at.before.spoken and not _follows_well(at) and not at.before.calls.waiting:
        start = at.before.run_start
        message = "A system message must follow a user turn or a paused assistant turn."
        yield Problem(("messages", start), message, f"messages.{start}: {_MUST_FOLLOW}{_TAIL}", fix=_moving(start))


@family.rule(
    "message",
    "system",
    failing=case(ASK, CALL, RULE, RESULT, tools=TOOLS),
    passing=case(ASK, CALL, RESULT, RULE, tools=TOOLS),
)
def system_between_call_and_result(at: At) -> Problems:
    """Nothing with content may part a tool call from its result. Wait for the results, then add the system message."""
    if _opens_section(at) and at.before.spoken and not _follows_well(at) and at.before.calls.waiting:
        start = at.before.run_start
        message = "A system message cannot stand between a tool call and its result."
        yield Problem(("messages", start), message, f"messages.{start}: {_MUST_FOLLOW}{_TAIL}", fix=_moving(start))


@family.rule("message", "system", failing=case(ASK, RULE, AGAIN), passing=case(ASK, AGAIN, RULE))
def system_before_user(at: At) -> Problems:
    """The model answers a system message next, so it comes last or just before an assistant turn. This holds for a
    cleared reminder too. The usual cause is a reply that failed and was dropped from the history."""
    if at.next and at.next.role == "user" and at.after.speaker == "system" and _follows_well(at):
        api = f"messages.{at.index}: role 'system' must precede an 'assistant' message or end the array{_TAIL}"
        message = "A system message must be last or come just before an assistant turn."
        yield Problem(at.path, message, api, fix=_moving(at.before.run_start))


@family.rule(
    "message",
    "system",
    failing=case(ASK, system({"type": "image", "source": {"type": "url", "url": "https://maps.example/pass.png"}})),
    passing=case(ASK, system(text("Give heights in metres."))),
)
def system_content(at: At) -> Problems:
    """A system message holds text, tool additions and tool removals. Images and documents go in a user turn."""
    for n, block in enumerate(at.message.blocks):
        if block.type and block.type not in TOOL_CHANGES | {"text"}:
            api = f"messages.{at.index}: role 'system' supports text, tool_addition, and tool_removal blocks only"
            yield Problem((*at.path, "content", n), f"A system message cannot hold a `{block.type}` block.", api)


@family.rule(
    "message", "system", failing=case(ASK, system()), passing=case(ASK, system(output_config={"effort": "low"}))
)
def system_empty(at: At) -> Problems:
    """A system message needs content, unless it is there to set the effort."""
    if at.message.content in ([], "", None) and not at.message.is_directive:
        api = f"messages.{at.index}: system content must contain at least one block"
        yield Problem(at.path, "This system message is empty.", api, fix=removing_if_empty(at))


@family.rule(
    "message",
    "system",
    failing=case(ASK, _PAUSED, system(addition()), tools=[SEARCH, *TOOLS]),
    passing=case(ASK, _PAUSED, RULE, tools=[SEARCH, *TOOLS]),
)
def tool_change_while_paused(at: At) -> Problems:
    """After a paused turn a system message may hold text, but no tool change. Let the turn finish first."""
    if at.before.spoken and at.before.spoken.is_paused and at.message.types & TOOL_CHANGES:
        message = "Tools cannot change while the assistant's turn is paused."
        yield Problem(at.path, message, fix=_moving(at.before.run_start))
