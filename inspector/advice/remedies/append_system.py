"""Keeps `system` as the conversation began with it, and appends what changed as a system message."""

from collections import defaultdict
from collections.abc import Iterator

from inspector.advice.appending import (
    CallInContext,
    Restated,
    append_changes,
    must_withdraw,
    take_turns,
    update_code,
    update_text,
)
from inspector.advice.remedy import Remedy, Rewrite
from inspector.advice.rewriting import system_blocks, system_text, with_system
from inspector.advice.varying_text import are_own_words, differences, is_value, split_texts, stands_alone
from inspector.advice.workload import LoggedCall, Workload
from inspector.api.edits import pooled_message, with_part
from inspector.api.request import Request
from inspector.lineage.similarity import group_versions
from inspector.prompt.features import supports

_CODE = """\
# `system` stays as it was in the first request. `state` is the part that changes, whole.
# `last_state` begins as the first request's, and goes back to that if you trim the updates away.
messages.append({"role": "user", "content": user_input})
"""
_VALUE_WORDS = 4  # more can be a page's title, or a line of a search result
_KEPT_SHARE = 0.5  # with less of it left, the new prompt is another agent's


def rewrite(workload: Workload) -> Rewrite:
    workload = workload.without_guesses()
    can_append = any(supports(call.request, "system-message") for call in workload)
    changing = _changing(workload) if can_append else []
    conversations = [states for agent in _by_agent(changing) for states in _appendable_states(agent)]
    states = {number: state for conversation in conversations for number, state in conversation.items()}
    withdraws = must_withdraw(list(conversation.values()) for conversation in conversations)

    def restate(context: CallInContext) -> Restated | None:
        if context.call.number not in states or not supports(context.request, "system-message"):
            return None
        kept = _with_system_of(context.request, context.first.request)
        old = states[(context.told or context.first).number]
        new = states[context.call.number]
        if old == new:
            return Restated(request=kept)
        update = {"role": "system", "content": update_text(old, new, withdraws)}
        return Restated(request=kept, message=pooled_message(kept, update))

    return Rewrite(
        requests=append_changes(workload, restate) if states else {},
        instruction="Keep `system` fixed, and append what changes as a system message.",
        code=_CODE + update_code("system", withdraws),
        caveat="The model also sees the earlier versions of what changed. The latest outranks them.",
    )


def keep_system(workload: Workload) -> Rewrite:
    """Has each conversation keep the `system` with which it began, for a client that cannot append."""
    requests = {}
    for calls in _changing(workload.without_guesses()):
        for call in calls:
            if call.request.model is calls[0].request.model and _system_differs(calls[0].request, call.request):
                requests[call.number] = _with_system_of(call.request, calls[0].request)
    return Rewrite(requests=requests, instruction="Keep the same `system` for the whole conversation.", code="")


def _changing(workload: Workload) -> list[list[LoggedCall]]:
    """The conversations in which `system` changes."""
    changing = {call.conversation for old, call in workload.links() if _system_differs(old.request, call.request)}
    conversations = defaultdict(list)
    for call in workload:
        if call.conversation in changing:
            conversations[call.conversation].append(call)
    return list(conversations.values())


def _by_agent(conversations: list[list[LoggedCall]]) -> Iterator[list[list[LoggedCall]]]:
    """The conversations of each agent.

    One piece of code serves all of an agent's conversations, so it must be safe in each.
    """
    by_opening = defaultdict(list)
    for calls in conversations:
        by_opening[system_text(calls[0].request)].append(calls)
    for versions in group_versions(by_opening):
        yield [calls for opening in versions for calls in by_opening.pop(opening)]
    yield from by_opening.values()


def _appendable_states(conversations: list[list[LoggedCall]]) -> list[dict[int, str]]:
    """For each conversation, the part of `system` that changes, by call. Nothing if any may be outside text."""
    found = []
    wordings = []
    for calls in conversations:
        texts = {call.number: system_text(call.request) for call in calls}
        split = split_texts(texts.values())
        if split is None or any(len(split.fixed(text)) < _KEPT_SHARE * len(text) for text in split.parts):
            return []
        states = {number: split.varying(text) for number, text in texts.items()}
        sent = list(states.values())
        if take_turns(calls, states) or not stands_alone(split):
            return []
        found.append(states)
        wordings += [wording for wording in differences(sent) if _is_prose(wording)]
    return found if are_own_words(wordings) else []


def _is_prose(wording: str) -> bool:
    return not is_value(wording) or len(wording.split()) > _VALUE_WORDS


def _system_differs(old: Request, new: Request) -> bool:
    if old.fields.get("system") is new.fields.get("system"):
        return False
    return [block.key for block in system_blocks(old)] != [block.key for block in system_blocks(new)]


def _with_system_of(request: Request, first: Request) -> Request:
    if not _system_differs(first, request):
        return request
    if isinstance(first.get("system"), list):
        return with_system(request, [block.value for block in system_blocks(first)])
    return with_part(request, "system", first.fields.get("system"))


REMEDY = Remedy(name="append-system", causes=("system-changed",), rewrite=rewrite, moves_text=True)
