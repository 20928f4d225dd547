"""Puts the part of a prompt that varies after a breakpoint on the part that does not. Any model takes this."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Literal, TypeAlias

from inspector.advice.appending import Restated, Situation, append_changes
from inspector.advice.edits import new_message, text_block, with_content, with_system
from inspector.advice.markers import marked_block, ttl_at
from inspector.advice.remedy import Remedy, Rewrite
from inspector.advice.texts import SplitTexts, group_versions, split_texts
from inspector.advice.workload import LoggedCall, Workload
from inspector.api.message import Block
from inspector.api.path import Path
from inspector.api.request import Request
from inspector.api.values import Json
from inspector.prompt.prompt import Prompt, ttl_of

_Site: TypeAlias = Literal["system", "opening"]  # the system prompt, or the first message

_STARTS: dict[_Site, Path] = {"system": ("system", 0), "opening": ("messages", 0, "content", 0)}
_NAMES: dict[_Site, str] = {"system": "`system`", "opening": "the first message"}
_SPLIT_CODE = """\
%s = [
    {"type": "text", "text": FIXED_TEXT, "cache_control": {"type": "ephemeral"}},
    {"type": "text", "text": varying_text},
]"""
_IN_TURNS_CODE = """\
system = [{"type": "text", "text": FIXED_TEXT, "cache_control": {"type": "ephemeral"}}]
messages.append({"role": "user", "content": user_input})
messages.append({"role": "user", "content": varying_text})  # and leave it there"""


class _Move:
    """Moves what varies at one site."""

    def __init__(self, workload: Workload, site: _Site) -> None:
        self._site: _Site = site
        self._texts = _texts_at(workload, site)
        self._uses = Counter(self._texts.values())
        self._splits: dict[str, SplitTexts] = {}
        for versions in group_versions(self._texts.values()):
            split = split_texts(versions)
            if split.fixed:
                self._splits |= dict.fromkeys(versions, split)
        # What varies within a conversation would lose all of its history, wherever in the head it stood.
        self.in_turns = {call.conversation for parent, call in workload.links() if self._varies(parent, call)}
        self.requests = append_changes(workload, self._restate) if self._splits else {}

    def _varies(self, parent: LoggedCall, call: LoggedCall) -> bool:
        old = self._texts[parent.number]
        new = self._texts[call.number]
        is_next_turn = len(call.request.messages) > len(parent.request.messages)
        return is_next_turn and old != new and new in self._splits and self._splits.get(old) is self._splits[new]

    def _restate(self, situation: Situation) -> Restated | None:
        request = situation.request
        text = self._texts[situation.call.number]
        if text not in self._splits:
            return None
        varying = self._splits[text].varying[text]
        ttl = ttl_at(Prompt(request), _STARTS[self._site])
        fixed = marked_block(text_block(self._splits[text].fixed), ttl)
        if situation.call.conversation in self.in_turns:
            is_news = varying and not (situation.told and self._texts[situation.told.number] == text)
            message = new_message(request, {"role": "user", "content": varying}) if is_news else None
            return Restated(request=_with_blocks(request, self._site, [fixed]), message=message)
        blocks = [fixed]
        if varying:
            end_marker = _blocks(request, self._site)[-1].marker
            is_read_again = end_marker is not None and self._uses[text] > 1
            blocks.append(marked_block(text_block(varying), ttl_of(end_marker) if is_read_again else None))
        return Restated(request=_with_blocks(request, self._site, blocks))


def rewrite(workload: Workload) -> Rewrite:
    system = _Move(workload, "system")
    opening = _Move(workload.after(system.requests), "opening")
    media = _shared_media_first(workload.after(system.requests | opening.requests))
    places = [_NAMES["system"]] if system.requests else []
    if opening.requests or media:
        places.append(_NAMES["opening"])
    where = " and ".join(places)
    requests = system.requests | opening.requests | media
    if system.in_turns or opening.in_turns:
        return Rewrite(
            requests=requests,
            instruction=f"Keep {where} fixed, and add what varies to the newest user turn.",
            code=_IN_TURNS_CODE,
            caveat="The model reads what varies as the user's words, and also sees its earlier versions.",
        )
    return Rewrite(
        requests=requests,
        instruction=f"Split {where}: first the fixed text with a breakpoint, then what varies.",
        code=_SPLIT_CODE % ("system" if system.requests else "content"),
        caveat="The model reads the same text, with what varies at its end.",
    )


def _blocks(request: Request, site: _Site) -> Sequence[Block]:
    if site == "system":
        return [place.block for place in Prompt(request.with_messages(())).system.places]
    opens_with_user = bool(request.messages) and request.messages[0].role == "user"
    return request.messages[0].blocks if opens_with_user else ()


def _with_blocks(request: Request, site: _Site, blocks: list[Json]) -> Request:
    if site == "system":
        return with_system(request, blocks)
    return request.spliced(0, 1, with_content(request, request.messages[0], blocks))


def _texts_at(workload: Workload, site: _Site) -> dict[int, str]:
    """By call. It is empty where the site holds anything but text."""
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


def _shared_media_first(workload: Workload) -> dict[int, Request]:
    """For first messages in which a question comes before a document or an image that other questions share."""
    users: defaultdict[int, set[int]] = defaultdict(set)  # by block, the first messages that hold it
    for call in workload:
        for block in _blocks(call.request, "opening"):
            users[block.key].add(call.request.messages[0].key)
    rewritten = {}
    for call in workload:
        blocks = list(_blocks(call.request, "opening"))
        shared = [block for block in blocks if len(users[block.key]) > 1]
        if shared == blocks[: len(shared)] or all(block.type == "text" for block in shared):
            continue
        ttl = ttl_at(Prompt(call.request), _STARTS["opening"])
        values = [marked_block(block.value, ttl if block is shared[-1] else None) for block in shared]
        values += [marked_block(block.value, None) for block in blocks if block not in shared]
        rewritten[call.number] = _with_blocks(call.request, "opening", values)
    return rewritten


REMEDY = Remedy(
    name="move-volatile",
    cures=("system-changed", "history-changed", "no-breakpoint"),
    rewrite=rewrite,
    yields_to="append-system",
)
