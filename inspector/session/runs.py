"""Compares two runs of an agent: pairs their conversations and requests, and finds where they part."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from enum import StrEnum
from functools import cached_property
from itertools import zip_longest
from typing import TypeAlias

from msgspec import Struct

from inspector.api.identity import normal
from inspector.api.message import ENCODED_FIELDS, Message, Part, as_blocks
from inspector.api.path import spell
from inspector.api.request import Request
from inspector.api.secrets import hide_tokens
from inspector.base.digest import digest
from inspector.base.jsontext import dumps
from inspector.base.matching import gaps
from inspector.base.regex import Regex
from inspector.base.values import Json, Object, as_text, dig, objects, without
from inspector.prompt.head import BILLING_HEADER
from inspector.session.diff import Difference, field_changes
from inspector.session.story import Scene, Story, new_messages
from inspector.session.timing import Activity, time_spent
from inspector.session.totals import Totals, totals

# Fields of a request that say how it travels, or hold the API's own ids. The model sees none of them.
_TRANSPORT = frozenset(
    {
        "anthropic_beta",
        "anthropic_version",
        "betas",
        "cache_control",
        "diagnostics",
        "fallback_credit_token",
        "metadata",
    }
    | {"resumption", "service_tier", "stream", "thread"}
)
_MADE_UP_FIELDS = (*ENCODED_FIELDS, "tool_id")
_MADE_UP_ID = Regex(r"toolu_[\w-]+|(?:msg|req|file|container)_01[0-9A-Za-z]{20,}")
_UNREAD: Object = {}  # holds the place of a block that the model does not see
_AS_WRITTEN = ("input", "input_schema", "input_examples", "schema")  # here a field's name is the user's, not the API's


class Change(StrEnum):
    SAW = "saw"  # the model was sent something else
    DID = "did"  # it was sent the same, and answered otherwise
    MISSING = "missing"  # only the old run has the request
    EXTRA = "extra"  # only the new run has it


class Parting(Struct, frozen=True):
    """A point at which two runs differ."""

    change: Change
    old: Scene | None
    new: Scene | None
    differences: list[Difference] = []

    @property
    def scene(self) -> Scene:
        """The request of the new run, or else of the old."""
        scene = self.new or self.old
        assert scene is not None
        return scene


class RunFigures(Struct, frozen=True):
    """What a run came to. A time is None where the log does not tell."""

    totals: Totals
    calls: Counter[str]  # by the name of the tool
    failed_calls: int
    model_ms: float | None
    tools_ms: float | None


class RunComparison(Struct, frozen=True):
    partings: list[Parting]  # in the order of their requests; what a history only repeats is not among them
    old: RunFigures
    new: RunFigures

    @property
    def first(self) -> Parting | None:
        """Where the model first saw or did something else. None if the runs are the same."""
        return self.partings[0] if self.partings else None


def compare_runs(old: Story, new: Story) -> RunComparison:
    """Where two runs differ. Ids, signatures, breakpoints, retries and the order of conversations do not count."""
    partings = [
        parting
        for ours, theirs in _paired_conversations(_conversations(old), _conversations(new))
        for parting in _partings(_paired_turns(ours, theirs))
    ]
    partings.sort(key=lambda parting: parting.scene.number)
    return RunComparison(partings=partings, old=run_figures(old), new=run_figures(new))


def departures(recording: Story, run: Story) -> list[Parting]:
    """One parting for each request at which a run differs from the recording that was played to it.

    A changed setting counts at every request that has it. A reply counts only if its request was the same.
    """
    first_of: dict[Scene, Parting] = {}
    for ours, theirs in _paired_conversations(_conversations(recording), _conversations(run)):
        for parting in _partings(_paired_turns(ours, theirs), repeating=True):
            first_of.setdefault(parting.scene, parting)
    return sorted(first_of.values(), key=lambda parting: (parting.new is None, parting.scene.number))


def run_figures(story: Story) -> RunFigures:
    scenes = list(story)
    calls = [call for scene in scenes for call in scene.calls]
    spent = time_spent(story)
    has_tool_times = any(call.duration_ms is not None for call in calls)
    return RunFigures(
        totals=totals(scene.report for scene in scenes),
        calls=Counter(call.name for call in calls),
        failed_calls=sum(call.is_error for call in calls),
        model_ms=spent.get(Activity.MODEL),
        tools_ms=spent.get(Activity.TOOLS) if has_tool_times else None,
    )


# What is compared.


class _Plain(Struct, frozen=True):
    """A value without what differs between any two runs, and a key that is equal for equal values."""

    value: Json
    key: int

    @classmethod
    def of(cls, value: Json) -> "_Plain":
        kept = [item for item in value if item != _UNREAD] if isinstance(value, list) else value
        return cls(value, digest(dumps(kept)))


class _PlainParts:
    """Makes the plain form of each part of one run, once."""

    def __init__(self, story: Story) -> None:
        # A call is known by its place in its reply, so that a result given to the wrong call still shows.
        self._calls = {call.id: f"call {n}" for scene in story for n, call in enumerate(scene.calls, 1)}
        self._known: dict[Part, _Plain] = {}

    def of_messages(self, messages: Iterable[Message]) -> list[_Plain]:
        return [self._known.get(message) or self._learn(message, normal(message.value)) for message in messages]

    def of_settings(self, request: Request) -> dict[str, _Plain]:
        request = hide_tokens(request)
        parts = ((name, part) for name, part in request.fields.items() if name not in (*_TRANSPORT, "messages"))
        settings = {
            name: self._known.get(part) or self._learn(part, _setting(name, part.value)) for name, part in parts
        }
        return {name: setting for name, setting in settings.items() if setting.value not in (None, [], {})}

    def _learn(self, part: Part, value: Json) -> _Plain:
        self._known[part] = _Plain.of(self.plain(value))
        return self._known[part]

    def plain(self, value: Json, *, as_written: bool = False) -> Json:
        if isinstance(value, str):
            return _MADE_UP_ID.sub("…", value)
        if isinstance(value, list):
            return [self.plain(item, as_written=as_written) for item in value]
        if not isinstance(value, dict):
            return value
        fields = value if as_written else self._without_ids(value)
        names = sorted(fields, key=lambda name: (name not in ("role", "type", "name"), name))
        return {name: self.plain(fields[name], as_written=as_written or name in _AS_WRITTEN) for name in names}

    def _without_ids(self, fields: Object) -> Object:
        kind = as_text(fields.get("type"))
        fields = without(fields, *_MADE_UP_FIELDS)
        if kind.endswith("tool_use"):
            return without(fields, "id")
        if kind == "redacted_thinking":
            return without(fields, "data")
        if "tool_use_id" in fields:
            return fields | {"tool_use_id": self._calls.get(as_text(fields["tool_use_id"]), "call")}
        return fields


def _setting(name: str, value: Json) -> Json:
    if name == "system":
        blocks = normal(as_blocks(value))
        return [_UNREAD if as_text(dig(block, "text")).startswith(BILLING_HEADER) else block for block in blocks]
    if name == "container":
        return dig(value, "skills")  # the rest is its id
    return normal(value)


class _Turn:
    """A request that counts in the comparison."""

    def __init__(self, scene: Scene, parts: _PlainParts) -> None:
        self.scene = scene
        self._parts = parts
        self.settings = parts.of_settings(scene.report.request)
        self.new = parts.of_messages(new_messages(scene.report.request))
        self.saw = tuple(message.key for message in self.new)

    @property
    def history(self) -> list[_Plain]:
        return self._parts.of_messages(self.scene.report.request.messages)

    @cached_property
    def outcome(self) -> Object:
        """What the log tells of the answer."""
        exchange = self.scene.report.exchange
        if exchange.failed:
            return {"reply": [], "error": exchange.status or "no answer"}
        reply = self.scene.reply
        if reply is None:
            return {}
        content = {"reply": self._parts.plain(normal(objects(reply.content)))}
        return content | {"stop_reason": reply.stop_reason} if reply.stop_reason else content

    @cached_property
    def key(self) -> Hashable:
        return self.saw, digest(dumps(self.outcome))

    def setup(self, *names: str) -> Hashable:
        return tuple(self.settings[name].key if name in self.settings else 0 for name in names)


_Conversation: TypeAlias = Sequence[_Turn]
_Pair: TypeAlias = tuple[_Turn | None, _Turn | None]


def _conversations(story: Story) -> list[_Conversation]:
    """The turns of each conversation. A failed attempt counts only if the conversation ended with it."""
    parts = _PlainParts(story)
    grouped: dict[int, list[Scene]] = defaultdict(list)
    for scene in story:
        if scene.report.request.envelope.counting:
            continue
        scenes = grouped[scene.report.conversation]
        if scenes and _came_to_nothing(scenes[-1], scene):
            scenes.pop()
        scenes.append(scene)
    return [[_Turn(scene, parts) for scene in scenes] for scenes in grouped.values()]


def _came_to_nothing(attempt: Scene, following: Scene) -> bool:
    """Whether a request failed, broke off, or was sent again for want of an answer."""
    exchange = attempt.report.exchange
    if exchange.failed or exchange.failure or exchange.discarded:
        return True
    return attempt.reply is None and attempt.report.request.is_same(following.report.request)


# Pairing.

# What two conversations may have in common, the surest first.
_LIKENESSES: tuple[Callable[[_Conversation], Hashable], ...] = (
    lambda turns: (turns[0].setup("model", "system", "tools"), *(turn.key for turn in turns)),
    lambda turns: (turns[0].setup("model", "system", "tools"), *(turn.saw for turn in turns[:2])),
    lambda turns: (turns[0].setup("model", "system", "tools"), turns[0].saw),
    lambda turns: (turns[0].setup("tools"), turns[0].saw),
    lambda turns: turns[0].setup("system", "tools"),
    lambda turns: turns[0].saw,
    lambda turns: turns[0].setup("tools"),
)


def _paired_conversations(
    old: list[_Conversation], new: list[_Conversation]
) -> Iterator[tuple[_Conversation, _Conversation]]:
    """Each conversation with its counterpart, or with an empty one."""
    for likeness in _LIKENESSES:
        waiting: dict[Hashable, deque[_Conversation]] = defaultdict(deque)
        for conversation in new:
            waiting[likeness(conversation)].append(conversation)
        single = []
        for conversation in old:
            if alike := waiting[likeness(conversation)]:
                yield conversation, alike.popleft()
            else:
                single.append(conversation)
        old = single
        new = sorted((left for alike in waiting.values() for left in alike), key=lambda turns: turns[0].scene.number)
    yield from zip_longest(old, new, fillvalue=())


def _paired_turns(old: _Conversation, new: _Conversation, by: Sequence[str] = ("key", "saw")) -> Iterator[_Pair]:
    """Pairs the turns that are the same, between them those that bring the same, and the rest in their order."""
    if not by:
        yield from zip_longest(old, new)
        return
    old_at = new_at = 0
    for gap in gaps([getattr(turn, by[0]) for turn in old], [getattr(turn, by[0]) for turn in new]):
        yield from zip(old[old_at : gap.old.start], new[new_at : gap.new.start], strict=True)
        yield from _paired_turns(old[gap.old.start : gap.old.stop], new[gap.new.start : gap.new.stop], by[1:])
        old_at = gap.old.stop
        new_at = gap.new.stop
    yield from zip(old[old_at:], new[new_at:], strict=True)


# Where a pair differs.


def _partings(pairs: Iterable[_Pair], *, repeating: bool = False) -> Iterator[Parting]:
    """The points at which one conversation differs. Once the histories have parted, only what is new is compared."""
    histories_agree = True
    told: set[Hashable] = set()  # the differences of settings that have been given
    for old, new in pairs:
        if old is None or new is None:
            yield Parting(
                Change.EXTRA if new else Change.MISSING, old.scene if old else None, new.scene if new else None
            )
            histories_agree = False
            continue
        in_messages = _history_changes(old, new) if histories_agree else _new_changes(old, new)
        if seen := [*_setting_changes(old, new, set() if repeating else told), *in_messages]:
            yield Parting(Change.SAW, old.scene, new.scene, seen)
        if done := _outcome_changes(old, new):
            yield Parting(Change.DID, old.scene, new.scene, done)
        histories_agree = histories_agree and not in_messages and not done


def _setting_changes(old: _Turn, new: _Turn, told: set[Hashable]) -> Iterator[Difference]:
    is_comparable = old.scene.report.exchange.approximate == new.scene.report.exchange.approximate
    for name in old.settings | new.settings if is_comparable else ("model",):
        change = (name, old.setup(name), new.setup(name))
        if old.setup(name) != new.setup(name) and change not in told:
            told.add(change)
            ours, theirs = ({name: turn.settings[name].value} if name in turn.settings else {} for turn in (old, new))
            yield from field_changes(ours, theirs)


def _history_changes(old: _Turn, new: _Turn) -> list[Difference]:
    return _message_changes(old.history, new.history)


def _new_changes(old: _Turn, new: _Turn) -> list[Difference]:
    if old.saw == new.saw:
        return []
    # The same filler before both keeps the places those of the new request.
    earlier = [_Plain(None, 0)] * (len(new.scene.report.request.messages) - len(new.new))
    return _message_changes(earlier + old.new, earlier + new.new)


def _message_changes(old: list[_Plain], new: list[_Plain]) -> list[Difference]:
    if [message.key for message in old] == [message.key for message in new]:
        return []
    ours, theirs = ({"messages": [message.value for message in messages]} for messages in (old, new))
    return list(field_changes(ours, theirs))


def _outcome_changes(old: _Turn, new: _Turn) -> list[Difference]:
    """How the answers differ, as far as both logs tell."""
    if old.key == new.key or not old.outcome or not new.outcome:
        return []
    unknown = () if "stop_reason" in old.outcome and "stop_reason" in new.outcome else ("stop_reason",)
    return list(field_changes(without(old.outcome, *unknown), without(new.outcome, *unknown)))


# As JSON.


def published_difference(difference: Difference) -> Object:
    return {"kind": difference.kind, "path": spell(difference.path), "a": difference.old, "b": difference.new}


def published_comparison(comparison: RunComparison) -> Object:
    partings = list(map(_published_parting, comparison.partings))
    return {
        "same": not partings,
        "first": partings[0] if partings else None,
        "later": partings[1:],
        "totals": {"a": _published_figures(comparison.old), "b": _published_figures(comparison.new)},
    }


def _published_parting(parting: Parting) -> Object:
    return {
        "change": parting.change.value,
        "request_a": parting.old.number if parting.old else None,
        "request_b": parting.new.number if parting.new else None,
        "differences": list(map(published_difference, parting.differences)),
    }


def _published_figures(figures: RunFigures) -> Object:
    summed = figures.totals
    return {
        "requests": summed.all_requests,
        "failed_requests": summed.rejected + summed.failed,
        "calls": dict(figures.calls),
        "failed_calls": figures.failed_calls,
        "model_ms": figures.model_ms,
        "tools_ms": figures.tools_ms,
        "input_tokens": summed.input_tokens,
        "usd": summed.usd,
        "estimated": summed.estimated,
    }
