"""Puts the part of a prompt that varies after a breakpoint on the part that does not. Any model takes this."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Literal, TypeAlias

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
from inspector.advice.rewriting import system_blocks, ttl_at, with_system
from inspector.advice.units import outside_brackets
from inspector.advice.varying_text import (
    SplitTexts,
    can_move,
    is_numeric,
    pattern_of,
    shared_end,
    shared_start,
    split_texts,
)
from inspector.advice.workload import LoggedCall, Workload
from inspector.api.edits import marked_block, marker_for, pooled_copy, pooled_message, text_block
from inspector.api.message import Block
from inspector.api.path import Path
from inspector.api.request import Request
from inspector.base.jsontext import dumps
from inspector.base.values import Json
from inspector.lineage.similarity import WORTH_CACHING, group_versions
from inspector.prompt.features import supports
from inspector.prompt.prompt import ttl_of

_Site: TypeAlias = Literal["system", "opening"]  # the system prompt, or the first message

_STARTS: dict[_Site, Path] = {"system": ("system", 0), "opening": ("messages", 0, "content", 0)}
_NAMES: dict[_Site, str] = {"system": "`system`", "opening": "the first message"}
_TARGETS: dict[_Site, str] = {"system": "system", "opening": 'messages[0]["content"]'}
_SPLIT_CODE = """\
%s = [{"type": "text", "text": FIXED_TEXT, "cache_control": %s}]
if varying_text:
    %s.append({"type": "text", "text": varying_text%s})"""
_IN_TURNS_CODE = """\
# `state` is the part that varies. `last_state` begins as "", and goes back to that if you trim the updates away.
messages.append({"role": "user", "content": user_input})
%s = [{"type": "text", "text": FIXED_TEXT, "cache_control": %s}]
%s"""


class _Move:
    """Moves what varies among the versions of one prompt."""

    def __init__(self, calls: list[LoggedCall], texts: dict[int, str], site: _Site) -> None:
        self._calls = calls
        self._texts = {call.number: texts[call.number] for call in calls}
        self._site: _Site = site
        self._ttl = ttl_at(calls[0].prompt, _STARTS[site])

    def rewrite(self) -> Rewrite:
        split = split_texts(self._texts.values())
        if split is None or not all(map(split.fixed, split.parts)) or not can_move(split):
            return self._in_two_blocks(self._cut_in_place(), caveat="")
        halves = {text: (split.fixed(text), split.varying(text)) for text in split.parts}
        caveat = "The model reads the same text, with what varies at its end."
        return self._in_turns(split) or self._in_two_blocks(halves, caveat)

    def _cut_in_place(self) -> dict[str, tuple[str, str]]:
        """Each text, cut where the versions part.

        Nothing moves, so anything may vary. Where most of the fixed text comes after it, this is no remedy.
        """
        texts = list(dict.fromkeys(self._texts.values()))
        start = shared_start(texts)
        ends_a_line = all(text[len(start) : len(start) + 1] in ("", "\n") for text in texts)
        cut = len(start) if ends_a_line else max(start.rfind("\n"), start.rfind(". ") + 1)
        cut = outside_brackets(start, cut)
        if cut < max(WORTH_CACHING, len(shared_end(texts))):
            return {}
        return {text: (text[:cut].rstrip(), text[cut:].strip()) for text in texts}

    def _in_two_blocks(self, halves: dict[str, tuple[str, str]], caveat: str) -> Rewrite:
        end_marker = _blocks(self._calls[0].request, self._site)[-1].marker
        is_read_again = len(halves) < len(self._calls)
        end_ttl = ttl_of(end_marker) if end_marker and is_read_again else None
        requests = {}
        for call in self._calls if halves else ():
            fixed, varying = halves[self._texts[call.number]]
            if not _has_marker_after(_blocks(call.request, self._site), fixed):
                blocks = [marked_block(text_block(fixed), marker_for(self._ttl))]
                blocks += [marked_block(text_block(varying), marker_for(end_ttl))] if varying else []
                requests[call.number] = _with_blocks(call.request, self._site, blocks)
        target = _TARGETS[self._site]
        end_code = f', "cache_control": {dumps(marker_for(end_ttl))}' if end_ttl else ""
        return Rewrite(
            requests=requests,
            instruction=f"Split {_NAMES[self._site]}: first the fixed text with a breakpoint, then what varies.",
            code=_SPLIT_CODE % (target, dumps(marker_for(self._ttl)), target, end_code),
            caveat=caveat,
        )

    def _in_turns(self, split: SplitTexts) -> Rewrite | None:
        """Says what varies in the turns.

        What varies within a conversation would lose all of its history, wherever in the head it stood.
        """
        states = {number: split.varying(text) for number, text in self._texts.items()}
        conversations = defaultdict(list)
        for call in self._calls:
            conversations[call.conversation].append(call)
        sent = [[states[call.number] for call in calls] for calls in conversations.values()]
        has_system_messages = all(supports(call.request, "system-message") for call in self._calls)
        role = "system" if self._site == "system" and has_system_messages else "user"
        has_speakers = any(take_turns(calls, states) for calls in conversations.values())
        if has_speakers or all(len(set(versions)) == 1 for versions in sent):
            return None
        if role == "user" and not is_numeric(split):  # a user could write the same words, and be believed
            return None
        withdraws = must_withdraw(sent)

        def restate(context: CallInContext) -> Restated:
            fixed = marked_block(text_block(split.fixed(self._texts[context.first.number])), marker_for(self._ttl))
            request = _with_blocks(context.request, self._site, [fixed])
            old = states[context.told.number] if context.told else ""
            new = states[context.call.number]
            update = {"role": role, "content": update_text(old, new, withdraws)}
            return Restated(request=request, message=None if old == new else pooled_message(request, update))

        where = _NAMES[self._site]
        if role == "system":
            instruction = f"Take what varies out of {where}, and append it as a system message from the first turn on."
            caveat = "The model also sees the earlier versions of what varies. The latest outranks them."
        else:
            instruction = f"Keep {where} fixed, and add what varies to the newest user turn."
            caveat = "The model reads what varies as the user's words, and also sees its earlier versions."
        return Rewrite(
            requests=append_changes(Workload(self._calls), restate),
            instruction=instruction,
            code=_IN_TURNS_CODE % (_TARGETS[self._site], dumps(marker_for(self._ttl)), update_code(role, withdraws)),
            caveat=caveat,
        )


def rewrite(workload: Workload) -> Rewrite:
    """Moves what varies, site by site.

    A first message can only be read from the cache after a `system` that is, so that comes first.
    """
    workload = workload.without_guesses()
    moves = list(_moves(workload, "system", {}))
    taken = {number: request for move in moves for number, request in move.requests.items()}
    moves += _moves(workload, "opening", taken)
    return Rewrite(
        requests={number: request for move in moves for number, request in move.requests.items()},
        instruction=" ".join(dict.fromkeys(move.instruction for move in moves)),
        code="\n\n".join(dict.fromkeys(move.code for move in moves)),
        caveat=" ".join(dict.fromkeys(move.caveat for move in moves if move.caveat)),
    )


def _moves(workload: Workload, site: _Site, taken: dict[int, Request]) -> Iterator[Rewrite]:
    texts = _texts_at(workload, site)
    groups = [*_short_versions(workload, texts), *group_versions(texts.values())]
    group_of = {text: index for index, versions in enumerate(groups) for text in versions}
    calls_by_group = defaultdict(list)
    for call in workload:
        if texts[call.number] in group_of and call.number not in taken:
            calls_by_group[group_of[texts[call.number]]].append(call)
    for calls in calls_by_group.values():
        if len({texts[call.number] for call in calls}) > 1:
            move = _Move(calls, texts, site).rewrite()
            if move.requests:
                yield move


def _short_versions(workload: Workload, texts: dict[int, str]) -> list[list[str]]:
    """The groups of short texts that vary within a conversation.

    Text too short to be cached by itself still loses the whole history, if its clock moves on each turn.
    """
    short = {number: pattern_of(text) for number, text in texts.items() if len(text) < WORTH_CACHING}
    moving = {
        short[call.number]
        for parent, call in workload.links()
        if call.number in short
        and short[call.number] == short.get(parent.number)
        and texts[call.number] != texts[parent.number]
    }
    return [[texts[number] for number in short if short[number] == pattern] for pattern in sorted(moving)]


def _has_marker_after(blocks: Sequence[Block], fixed: str) -> bool:
    starts = accumulate((block.text() for block in blocks), lambda start, text: f"{start}\n\n{text}")
    return any(block.marker and start.strip() == fixed for block, start in zip(blocks, starts, strict=True))


def _blocks(request: Request, site: _Site) -> Sequence[Block]:
    if site == "system":
        return system_blocks(request)
    opens_with_user = bool(request.messages) and request.messages[0].role == "user"
    if opens_with_user:
        return request.messages[0].blocks
    return ()


def _with_blocks(request: Request, site: _Site, blocks: list[Json]) -> Request:
    if site == "system":
        return with_system(request, blocks)
    return request.spliced(0, 1, pooled_copy(request, request.messages[0], blocks))


def _texts_at(workload: Workload, site: _Site) -> dict[int, str]:
    """The text at the site, by call. It is empty where the site holds anything but text."""
    known: dict[object, str] = {}
    texts = {}
    for call in workload:
        request = call.request
        holder = request.fields.get("system") if site == "system" else request.messages[:1]
        if holder not in known:
            blocks = _blocks(request, site)
            is_text = all(block.type == "text" for block in blocks)
            known[holder] = "\n\n".join(block.text() for block in blocks) if is_text else ""
        texts[call.number] = known[holder]
    return texts


REMEDY = Remedy(
    name="move-volatile",
    causes=("system-changed", "history-changed", "no-breakpoint"),
    rewrite=rewrite,
    moves_text=True,
    yields_to="append-system",
)
