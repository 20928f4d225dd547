"""Puts the part of a prompt that varies after a breakpoint on the part that does not. Any model takes this."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Literal, TypeAlias

from inspector.advice.appending import CallInContext, Restated, append_changes
from inspector.advice.edits import new_message, system_blocks, text_block, with_content, with_field, with_system
from inspector.advice.markers import marked_block, ttl_at
from inspector.advice.remedy import Remedy, Rewrite
from inspector.advice.texts import WORTH_CACHING, SplitTexts, group_versions, pattern_of, split_texts
from inspector.advice.workload import LoggedCall, Workload
from inspector.api.message import Block
from inspector.api.path import Path
from inspector.api.request import Request
from inspector.api.values import Json, as_list, as_text, dig, objects
from inspector.prompt.features import supports
from inspector.prompt.prompt import Prompt, ttl_of
from inspector.prompt.tools import name_of

_Site: TypeAlias = Literal["system", "opening"]  # the system prompt, or the first message

_STARTS: dict[_Site, Path] = {"system": ("system", 0), "opening": ("messages", 0, "content", 0)}
_SPLIT_CODE = """\
%s = [
    {"type": "text", "text": FIXED_TEXT, "cache_control": {"type": "ephemeral"}},
    {"type": "text", "text": varying_text},
]"""
_IN_TURNS_CODE = """\
system = [{"type": "text", "text": FIXED_TEXT, "cache_control": {"type": "ephemeral"}}]
messages.append({"role": "user", "content": user_input})
messages.append({"role": "%s", "content": varying_text})  # for good"""


class _Move:
    """Moves what varies at one site."""

    def __init__(self, workload: Workload, site: _Site) -> None:
        self._site: _Site = site
        self._texts = _texts_at(workload, site)
        self._uses = Counter(self._texts.values())
        self._splits: dict[str, SplitTexts] = {}
        for versions in [*self._short_versions(workload), *group_versions(self._texts.values())]:
            split = split_texts(versions)
            if split.fixed:
                self._splits |= dict.fromkeys(versions, split)
        # What varies within a conversation would lose all of its history, wherever in the head it stood.
        self.in_turns = {call.conversation for parent, call in workload.links() if self._varies(parent, call)}
        self.roles: set[str] = set()  # of the messages that it appends
        self.requests = append_changes(workload, self._restate) if self._splits else {}

    def _short_versions(self, workload: Workload) -> list[list[str]]:
        """Text too short to be cached by itself still loses the whole history, if its clock moves on each turn."""
        versions: defaultdict[str, set[str]] = defaultdict(set)
        for parent, call in workload.links():
            old = self._texts[parent.number]
            new = self._texts[call.number]
            if old != new and len(new) < WORTH_CACHING and pattern_of(old) == pattern_of(new):
                versions[pattern_of(new)] |= {old, new}
        return [sorted(texts) for texts in versions.values()]

    def _varies(self, parent: LoggedCall, call: LoggedCall) -> bool:
        old = self._texts[parent.number]
        new = self._texts[call.number]
        is_next_turn = len(call.request.messages) > len(parent.request.messages)
        return is_next_turn and old != new and new in self._splits and self._splits.get(old) is self._splits[new]

    def _restate(self, context: CallInContext) -> Restated | None:
        request = context.request
        text = self._texts[context.call.number]
        if text not in self._splits:
            return None
        varying = self._splits[text].varying[text]
        ttl = ttl_at(Prompt(request), _STARTS[self._site])
        fixed = marked_block(text_block(self._splits[text].fixed), ttl)
        if context.call.conversation in self.in_turns:
            is_news = varying and not (context.told and self._texts[context.told.number] == text)
            role = "system" if self._site == "system" and supports(request, "system-message") else "user"
            message = new_message(request, {"role": role, "content": varying}) if is_news else None
            self.roles.add(role)
            return Restated(request=_with_blocks(request, self._site, [fixed]), message=message)
        blocks = [fixed]
        if varying:
            end_marker = _blocks(request, self._site)[-1].marker
            is_read_again = end_marker is not None and self._uses[text] > 1
            blocks.append(marked_block(text_block(varying), ttl_of(end_marker) if is_read_again else None))
        return Restated(request=_with_blocks(request, self._site, blocks))


def rewrite(workload: Workload) -> Rewrite:
    workload = workload.without_guesses()
    described = _out_of_descriptions(workload)
    system = _Move(workload.after(described), "system")
    requests = described | system.requests
    opening = _Move(workload.after(requests), "opening")
    requests |= opening.requests
    media = _shared_media_first(workload.after(requests))
    requests |= media
    moved_from = {
        "the tools' descriptions": described,
        "`system`": system.requests,
        "the first message": opening.requests or media,
    }
    where = " and ".join(name for name, moved in moved_from.items() if moved)
    roles = system.roles | opening.roles
    if roles == {"system"}:
        return Rewrite(
            requests=requests,
            instruction=f"Take what varies out of {where}, and append it as a system message from the first turn on.",
            code=_IN_TURNS_CODE % "system",
            caveat="The model also sees the earlier versions of what varies. The latest outranks them.",
        )
    if roles:
        return Rewrite(
            requests=requests,
            instruction=f"Keep {where} fixed, and add what varies to the newest user turn.",
            code=_IN_TURNS_CODE % "user",
            caveat="The model reads what varies as the user's words, and also sees its earlier versions.",
        )
    return Rewrite(
        requests=requests,
        instruction=f"Split {where}: first the fixed text with a breakpoint, then what varies.",
        code=_SPLIT_CODE % ("system" if system.requests or described else "content"),
        caveat="The model reads the same text, with what varies at its end.",
    )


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


def _out_of_descriptions(workload: Workload) -> dict[int, Request]:
    """A time or an id in a tool's description goes to the end of `system`, from where it can be moved on."""
    versions: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for part in {call.request.fields.get("tools") for call in workload}:
        for tool in objects(part and part.value):
            description = as_text(tool.get("description"))
            versions[name_of(tool), pattern_of(description)].add(description)
    splits: dict[str, SplitTexts] = {}
    for descriptions in versions.values():
        if len(descriptions) > 1:
            splits |= dict.fromkeys(descriptions, split_texts(sorted(descriptions)))
    rewritten = {}
    for call in workload if splits else ():
        request = _with_fixed_descriptions(call.request, splits)
        if request is not call.request:
            rewritten[call.number] = request
    return rewritten


def _with_fixed_descriptions(request: Request, splits: dict[str, SplitTexts]) -> Request:
    tools = []
    notes = []
    for tool in as_list(request.get("tools")):
        description = as_text(dig(tool, "description"))
        if split := splits.get(description):
            notes.append(text_block(f"About the tool {name_of(tool)}: {split.varying[description]}"))
            tool = tool | {"description": split.fixed}
        tools.append(tool)
    if not notes:
        return request
    system = [block.value for block in _blocks(request, "system")]
    return with_system(with_field(request, "tools", tools), system + notes)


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
    cures=("tools-changed", "system-changed", "history-changed", "no-breakpoint"),
    rewrite=rewrite,
    yields_to="append-system",
)
