"""What several remedies have in common: say a change in a new last message, and keep that message from then on."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from inspector.advice.varying_text import timeless
from inspector.advice.workload import LoggedCall, Workload
from inspector.api.edits import repeated_messages, with_betas_as_sent
from inspector.api.message import Message
from inspector.api.request import Request
from inspector.prompt.features import missing_betas, supports, used_by_message

# The message that tells the model of a change to its prompt, and the code that sends the same one.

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
    """Whether an update must withdraw the old state, given the states of each conversation.

    A new time plainly replaces the old one, but a new permission may be one more.
    """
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


# Appending it, and keeping it in the later requests of its conversation.


class CallInContext(Struct, frozen=True):
    """What a remedy knows when it restates one call."""

    call: LoggedCall
    request: Request  # the call's, with the messages that were appended earlier in its conversation
    first: LoggedCall  # the call whose settings the conversation keeps
    told: LoggedCall | None  # the call that appended the last of those messages

    @property
    def in_force(self) -> Request:
        """The real request that says what the model has been told so far."""
        return (self.told or self.first).request


class Restated(Struct, frozen=True):
    request: Request
    message: Message | None = None  # to append


class _Appended(Struct, frozen=True):
    index: int  # of the real message before which it stands
    message: Message
    call: LoggedCall


class _Inheritance(Struct, frozen=True):
    """What a call hands on to those that continue it."""

    first: LoggedCall
    appended: tuple[_Appended, ...] = ()


def append_changes(workload: Workload, restate: Callable[[CallInContext], Restated | None]) -> dict[int, Request]:
    """Restates each call, and gives the requests that change.

    Where `restate` gives None, the call goes as it was and is a new `first`.
    """
    handed_on: dict[int, _Inheritance] = {}
    rewritten: dict[int, Request] = {}
    for call in workload:
        parent = workload.parent(call)
        inherited = _inherited(handed_on[parent.number], parent, call) if parent else _Inheritance(first=call)
        context = CallInContext(
            call=call,
            request=_with_appended(call.request, inherited.appended),
            first=inherited.first,
            told=inherited.appended[-1].call if inherited.appended else None,
        )
        restated = restate(context)
        if restated is None or (restated.message and not _can_append(restated.request, restated.message)):
            handed_on[call.number] = _Inheritance(first=call)
            continue
        request = restated.request
        if restated.message:
            request = request.with_messages(request.messages.extended([restated.message]))
            appended = _Appended(index=len(call.request.messages), message=restated.message, call=call)
            inherited = replace(inherited, appended=(*inherited.appended, appended))
        handed_on[call.number] = inherited
        if request is not call.request:
            rewritten[call.number] = with_betas_for(request, _features(request, inherited.appended))
    return rewritten


def _inherited(handed_on: _Inheritance, parent: LoggedCall, call: LoggedCall) -> _Inheritance:
    """What a call takes over from its parent.

    An appended message stays for as long as the history before it does, and a reply follows it.
    """
    messages = call.request.messages
    repeated = repeated_messages(parent.request.messages, messages)
    kept = [item for item in handed_on.appended if item.index <= repeated]
    while kept and kept[-1].index < len(messages) and messages[kept[-1].index].role == "user":
        kept.pop()
    if kept and not supports_all(call.request, _features(call.request, kept)):  # the model has changed
        return _Inheritance(first=call)
    return replace(handed_on, appended=tuple(kept))


def _with_appended(request: Request, appended: tuple[_Appended, ...]) -> Request:
    if not appended:
        return request
    start = appended[0].index
    rest = list(request.messages[start:])
    for item in reversed(appended):
        rest.insert(item.index - start, item.message)
    return request.with_messages(request.messages.prefix(start).extended(rest))


def _can_append(request: Request, message: Message) -> bool:
    last_role = request.messages[-1].role if request.messages else ""
    may_follow = last_role == "user" or (last_role == "system" and message.role == "system")
    return may_follow and supports_all(request, _features_of(request, message))


class _FeaturesUsed(dict[Message, frozenset[str]]):
    """The features of each message.

    An appended message is asked about again for every later request of its conversation.
    """


def _features_of(request: Request, message: Message) -> frozenset[str]:
    known = request.pool.memo(_FeaturesUsed)
    if message not in known:
        known[message] = frozenset(name for name, _ in used_by_message(message, 0, request.catalog))
    return known[message]


def _features(request: Request, appended: Iterable[_Appended]) -> set[str]:
    return {name for item in appended for name in _features_of(request, item.message)}


def supports_all(request: Request, features: Iterable[str]) -> bool:
    return all(supports(request, name) for name in features)


def betas_for(request: Request, features: Iterable[str], sent: tuple[str, ...] = ()) -> list[str]:
    missing = missing_betas(dict.fromkeys(sorted(features), ()), sent, request)
    return list(dict.fromkeys(missing.values()))


def with_betas_for(request: Request, features: Iterable[str]) -> Request:
    """The request with the betas that the features need. Betas that the log does not give stay unknown."""
    if request.betas is None:
        return request
    needed = betas_for(request, features, request.betas)
    if not needed:
        return request
    if request.envelope.betas is None or "anthropic_beta" in request.fields:
        return request.with_betas(needed)
    return with_betas_as_sent(request, [*request.betas, *needed])
