"""What the model sees when it writes its next reply."""

from collections.abc import Iterator
from copy import copy
from functools import cached_property
from typing import Literal, TypeAlias

from msgspec import Struct

from inspector.api.exchange import Exchange
from inspector.api.message import THINKING, Block
from inspector.api.path import Path, find_path, index_in, prompt_order
from inspector.api.request import Request, edits_of
from inspector.api.tokens import overhead_of
from inspector.api.wording import about
from inspector.base.sharing import to_list
from inspector.base.values import Json, Object, as_count, as_list, as_object, as_text, dig, objects
from inspector.prompt.features import missing_betas, used_by_settings
from inspector.prompt.head import Section, declared_tools, system_prompt
from inspector.prompt.place import ORIGIN, UNCALIBRATED, Calibration, Place
from inspector.prompt.steps import Effort, Result, Step, fold
from inspector.prompt.tools import is_deferred

# The API's defaults for clearing tool results.
_DEFAULT_TRIGGER = {"type": "input_tokens", "value": 100_000}
_DEFAULT_KEEP = 3


MessageState: TypeAlias = Literal["shown", "cleared", "directive", "compacted"]

_UNMARKABLE = THINKING | {"fallback", "mcp_tool_listing"}


class Breakpoint(Struct, frozen=True):
    path: Path
    ttl: str
    automatic: bool
    place: Place | None  # None if its block does not reach the prompt


class PassingParts(Struct, frozen=True):
    """What comes and goes before a place in `messages`, as far as it is in the prompt now."""

    reminder_tokens: float
    thoughts: int
    thinking_key: int
    cleared_tokens: float  # of results that context editing has taken out


class Clearing(Struct, frozen=True):
    thinking_from: int = 0  # thinking in earlier messages is out
    thinking_edited: bool = False  # by context editing, and not because the model keeps only the current turn's
    results: dict[Path, Result] = {}
    inputs: frozenset[Path] = frozenset()  # calls whose input goes with the result
    recorded: bool = False  # the response says what was cleared
    transformed: dict[Path, Object] = {}  # the response's `input_transformations`

    def tokens_up_to(self, limit: Path) -> float:
        if not self.results:
            return 0
        return sum([result.tokens for path, result in self.results.items() if path <= limit])


_NOTHING_PASSING = PassingParts(reminder_tokens=0, thoughts=0, thinking_key=0, cleared_tokens=0)


def ttl_of(marker: Json) -> str:
    if dig(marker, "ttl") == "1h":
        return "1h"
    return "5m"


def takes_marker(block: Block) -> bool:
    if block.type == "text":
        return bool(block.text().strip())
    if block.type != "tool_addition":
        return block.type not in _UNMARKABLE
    definition = as_object(dig(block.fields, "tool", "definition"))
    return not is_deferred(definition)


class Prompt:
    def __init__(
        self,
        request: Request,
        at: int | None = None,
        *,
        calibration: Calibration = UNCALIBRATED,
        generous: bool = False,
    ) -> None:
        """The prompt of a request, or with `at`, as it was when the model wrote `messages[at]`.

        A `generous` one overstates the size of its messages, and is much quicker to make where they are new.
        """
        self.request = request
        self.calibration = calibration
        self.observed: int | None = None  # the recorded size
        self.declared = declared_tools(request)
        self.system = system_prompt(request)
        self.tokenizer = self.declared.tokenizer
        self.steps = fold(self.declared, request, generous=generous)
        self.step = self.steps[-1 if at is None else at]
        self.count = self.step.count
        self.first_shown = int(self.step.compaction.path[1]) if self.step.compaction else 0
        self.is_approximate = False  # its record may have dropped anything, such as `clear_at` or the effort
        self._response: Json = None
        self._estimates: dict[Path | None, tuple[float, int]] = {}

    def with_record(self, exchange: Exchange) -> "Prompt":
        """The prompt of a logged request, in which what the answer recorded overrides what we would predict."""
        if _was_cleared_on_record(exchange.response):
            prompt = Prompt(self.request)
            prompt._response = exchange.response
        elif exchange.prompt_tokens or exchange.approximate:
            prompt = copy(self)
        else:
            return self
        prompt.is_approximate = exchange.approximate
        prompt.observed = exchange.prompt_tokens
        if prompt.observed:
            estimated, unknown = prompt.estimate(None)
            incomplete = exchange.approximate or self.request.continues_thread
            prompt.calibration = Calibration.fitted(estimated, unknown, prompt.observed, incomplete=incomplete)
        return prompt

    def at(self, count: int | None) -> "Prompt":
        """The prompt as it was when the model wrote `messages[count]`."""
        if count is None:
            return self
        prompt = Prompt(self.request, count, calibration=self.calibration)
        prompt.is_approximate = self.is_approximate
        return prompt

    def edited(self, request: Request) -> "Prompt":
        """The prompt of an edited copy of the request, in which what is unchanged keeps its recorded size."""
        return Prompt(request, calibration=self.calibration)

    def state(self, index: int) -> MessageState:
        message = self.request.messages[index]
        if index < self.first_shown:
            return "compacted"
        if message.turn_scoped and index < self.step.last_user:
            return "cleared"
        if message.is_directive:
            return "directive"
        return "shown"

    def cleared_by(self, index: int) -> int:
        return next(later for later in range(index, self.count) if self.request.messages[later].role == "user")

    @cached_property
    def first_effort(self) -> Effort:
        """The effort before any message changes it. Its level is empty if unknown or unsupported."""
        default = self.request.model.default_effort if self.request.model else ""
        return Effort(as_text(self.request.get("output_config", "effort")) or default)

    def effort_after(self, count: int) -> Effort:
        """The effort for a reply written after that many messages."""
        return self.steps[count].effort or self.first_effort

    @property
    def effort(self) -> Effort:
        return self.effort_after(self.count)

    @cached_property
    def features(self) -> dict[str, Path]:
        return self.step.features | dict(used_by_settings(self.request))

    @property
    def betas_needed(self) -> list[str]:
        return list(dict.fromkeys(missing_betas(self.features, (), self.request).values()))

    # Places and breakpoints

    def _places_of(self, index: int) -> tuple[Place, ...]:
        """The blocks of one message that stay in the prompt."""
        if self.step.reminders and self.request.messages[index].turn_scoped:
            return ()
        places = self.steps[index + 1].places
        summary = self.step.compaction
        if summary and index == self.first_shown:
            return places[int(summary.path[-1]) :]
        return places

    def message_places(self) -> Iterator[Place]:
        """The blocks of `messages` that stay in the prompt, in order."""
        for index in range(self.first_shown, self.count):
            yield from self._places_of(index)

    def places_back(self, start: Path | None = None) -> Iterator[Place]:
        """The blocks in the prompt, last first, from `start` or from the end."""
        start = start or ("messages", self.count)
        limit = prompt_order(start)
        last = index_in("messages", start)
        if last is not None:
            for index in range(min(last, self.count - 1), self.first_shown - 1, -1):
                for place in reversed(self._places_of(index)):
                    if index < last or prompt_order(place.path) <= limit:
                        yield place
        for section in (self.system, self.declared.section):
            for place in reversed(section.places):
                if last is not None or prompt_order(place.path) <= limit:
                    yield place

    @cached_property
    def explicit(self) -> list[Breakpoint]:
        found = [*_marked_in("tools", self.declared.section), *_marked_in("system", self.system)]
        first = self.step.compaction.path if self.step.compaction else ()
        for place in to_list(self.step.markers):
            stays = place.path >= first and not self.request.messages[int(place.path[1])].turn_scoped
            ttl = ttl_of(place.block.marker)
            found.append(Breakpoint(path=place.path, ttl=ttl, automatic=False, place=place if stays else None))
        return found

    @cached_property
    def automatic(self) -> Breakpoint | None:
        marker = self.request.get("cache_control")
        if not isinstance(marker, dict):
            return None
        for place in self.places_back():
            if takes_marker(place.block):
                return Breakpoint(path=place.path, ttl=ttl_of(marker), automatic=True, place=place)
        return None

    @cached_property
    def breakpoints(self) -> list[Breakpoint]:
        extra = self.automatic
        if not extra or any(point.path == extra.path and point.ttl == extra.ttl for point in self.explicit):
            return self.explicit
        return sorted([*self.explicit, extra], key=lambda point: prompt_order(point.path))

    # Sizes

    @cached_property
    def _before_level(self) -> dict[str | int, tuple[float, int]]:
        """The size of all that comes before the first block of each level, and before the reply."""
        tools = self.declared.section.end
        system = self.system.end
        has_tools = bool(self.declared.section.blocks) or "inline-tool" in self.step.features
        added = overhead_of(self.request, has_tools=has_tools, cited="citations" in self.step.features)
        before_system = added.tools + tools.tokens + added.system
        before_messages = before_system + system.tokens
        return {
            "tools": (added.tools, 0),
            "system": (before_system, tools.unknown),
            "messages": (before_messages, tools.unknown + system.unknown),
            "whole": (before_messages + added.closing, tools.unknown + system.unknown),
        }

    @property
    def overhead(self) -> float:
        """What the API adds by itself, above all its preamble on using tools."""
        return self._before_level["whole"][0] - self.declared.section.end.tokens - self.system.end.tokens

    @cached_property
    def clearing(self) -> Clearing:
        uncleared = self._before_level["whole"][0] + self.step.end.tokens
        return _clearing(self.request, self.step, uncleared, self._response)

    def _end_before(self, index: int) -> Place:
        if index > self.first_shown:
            return self.steps[index].end
        return ORIGIN

    def passing_parts(self, place: Place) -> PassingParts:
        if not (place.reminders or place.thoughts or self.clearing.results):
            return _NOTHING_PASSING
        index = int(place.path[1]) if place.path else -1
        last_user = self.step.last_user
        reminders = place.reminders - self._end_before(last_user).reminders if index > last_user else 0
        thinking_from = self.clearing.thinking_from
        stripped = self._end_before(thinking_from) if index >= thinking_from else place
        return PassingParts(
            reminder_tokens=reminders,
            thoughts=place.thoughts - stripped.thoughts,
            thinking_key=place.thinking_key - stripped.thinking_key,
            cleared_tokens=self.clearing.tokens_up_to(place.path),
        )

    def estimate(self, place: Place | None) -> tuple[float, int]:
        """Tokens, and parts of unknown size, up to a place or in all. No record goes into it."""
        path = place.path if place else None
        if path not in self._estimates:
            self._estimates[path] = self._estimate(place)
        return self._estimates[path]

    def _estimate(self, place: Place | None) -> tuple[float, int]:
        if place is None:
            level: str | int = "whole"
            place = self.step.end
        else:
            level = place.path[0] if place.path else "messages"
        tokens, unknown = self._before_level[level]
        tokens += place.tokens
        unknown += place.unknown
        if level == "tools":
            return tokens - self.declared.web_tokens_up_to(place), unknown
        if level == "system":
            return tokens, unknown
        passing = self.passing_parts(place)
        return tokens + passing.reminder_tokens - passing.cleared_tokens, unknown + passing.thoughts

    def tokens(self, place: Place | None = None) -> int:
        return self.calibration.size(*self.estimate(place))

    def size(self, place: Place | None = None) -> str:
        """The size in words."""
        return f"{self.figure(place)} tokens"

    def figure(self, place: Place | None = None) -> str:
        """The number of tokens as it is shown. `~` marks an estimate, and `+` parts that we cannot size."""
        if place is None and self.observed:
            return f"{self.observed:,}"
        has_more = self.estimate(place)[1] and self.calibration is UNCALIBRATED
        return about(self.tokens(place)) + ("+" if has_more else "")


def _marked_in(name: str, section: Section) -> Iterator[Breakpoint]:
    for index in section.marked:
        path = (name, index)
        place = next((place for place in reversed(section.places) if place.path == path), None)
        yield Breakpoint(path=path, ttl=ttl_of(section.blocks[index].marker), automatic=False, place=place)


# What the server takes out of the prompt: old thinking, and old tool results under context editing


def _was_cleared_on_record(response: Json) -> bool:
    return dig(response, "context_management") is not None or bool(dig(response, "input_transformations"))


def _clearing(request: Request, step: Step, tokens: float, response: Json) -> Clearing:
    """What the server takes out, by the record or else by prediction. `tokens` is the prompt's size before that."""
    if response is None and "context_management" not in request.fields:
        return Clearing(thinking_from=_thinking_kept_from(request, step))
    applied = dig(response, "context_management", "applied_edits")
    recorded = objects(applied) if isinstance(applied, list) else None
    edits = edits_of(request)
    thinking_from, thinking_edited = _cleared_thinking(request, _edit(edits, "clear_thinking"), step, recorded)
    edit = _edit(edits, "clear_tool_uses")
    results = _cleared_results(edit, step, tokens, recorded) if edit else []
    blanked = dig(edit, "clear_tool_inputs")
    inputs = [result.call.path for result in results if blanked is True or result.call.name in as_list(blanked)]
    transformed = {}
    for entry in objects(dig(response, "input_transformations")):
        if path := find_path(as_text(entry.get("path"))):
            transformed[path] = entry
    return Clearing(
        thinking_from=thinking_from,
        thinking_edited=thinking_edited,
        results={result.path: result for result in results},
        inputs=frozenset(inputs),
        recorded=recorded is not None,
        transformed=transformed,
    )


def _edit(entries: list[Object], prefix: str) -> Object | None:
    for entry in entries:
        if as_text(entry.get("type")).startswith(prefix):
            return entry
    return None


def _thinking_kept_from(request: Request, step: Step) -> int:
    """The first message whose thinking the model keeps by itself."""
    if request.model and not request.model.keeps_thinking:
        return step.last_input
    return 0


def _cleared_thinking(
    request: Request, edit: Object | None, step: Step, recorded: list[Object] | None
) -> tuple[int, bool]:
    """The first message whose thinking stays, and whether it is context editing that clears that of earlier ones."""
    if edit is None or (edit.get("keep") is None and not recorded):
        return _thinking_kept_from(request, step), False
    if recorded is None and edit.get("keep") == "all":
        return 0, False
    turns = list(dict.fromkeys(thought.turn for thought in to_list(step.thoughts)))
    if recorded is None:
        kept = as_count(dig(edit, "keep", "value")) or len(turns)
        cleared = len(turns) - kept
    else:
        cleared = as_count(dig(_edit(recorded, "clear_thinking"), "cleared_thinking_turns"))
    if cleared <= 0:
        return 0, False
    return turns[cleared] if cleared < len(turns) else step.count, True


def _cleared_results(edit: Object, step: Step, tokens: float, recorded: list[Object] | None) -> list[Result]:
    results = to_list(step.results)
    excluded = as_list(edit.get("exclude_tools"))
    if recorded is not None:
        cleared = as_count(dig(_edit(recorded, "clear_tool_uses"), "cleared_tool_uses"))
        return [result for result in results if result.call.name not in excluded][:cleared]
    trigger = edit.get("trigger") or _DEFAULT_TRIGGER
    reached = len(results) if dig(trigger, "type") == "tool_uses" else tokens
    if reached <= as_count(dig(trigger, "value")):
        return []
    kept = _DEFAULT_KEEP if edit.get("keep") is None else as_count(dig(edit, "keep", "value"))
    old = results[: max(0, len(results) - kept)]
    clearable = [result for result in old if result.call.name not in excluded]
    is_enough = sum(result.tokens for result in clearable) >= as_count(dig(edit, "clear_at_least", "value"))
    if is_enough:
        return clearable
    return []
