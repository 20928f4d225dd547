"""What the model sees when it writes its next reply."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Literal, TypeAlias

from msgspec import Struct

from inspector.api.exchange import Exchange
from inspector.api.message import THINKING, Block
from inspector.api.path import Path, index_in, prompt_order
from inspector.api.request import Request
from inspector.api.tokens import Traits, count_settings, tokenizer_of, weigh, weights
from inspector.api.values import Json, as_object, as_text, dig
from inspector.api.wording import about
from inspector.prompt.clearing import Clearing, clearing
from inspector.prompt.features import missing_betas, used_by_settings
from inspector.prompt.head import declared_tools, system_prompt
from inspector.prompt.linked import to_list
from inspector.prompt.place import ORIGIN, Place
from inspector.prompt.steps import Effort, fold
from inspector.prompt.tools import is_deferred

MessageState: TypeAlias = Literal["shown", "cleared", "directive", "compacted"]

UNMARKABLE = THINKING | {"fallback", "mcp_tool_listing"}


class Anchor(Struct, frozen=True):
    """Fits estimates to recorded usage."""

    scale: float = 1
    per_unknown: float = 0
    offset: float = 0  # the system prompt and tools that a transcript leaves out


class Breakpoint(Struct, frozen=True):
    path: Path
    ttl: str
    automatic: bool
    place: Place | None  # None if its block does not reach the prompt


def ttl_of(marker: Json) -> str:
    return "1h" if dig(marker, "ttl") == "1h" else "5m"


def takes_marker(block: Block) -> bool:
    definition = as_object(dig(block.fields, "tool", "definition"))
    members = as_object(definition.get("configs")).values()
    deferred = is_deferred(definition) and not any(dig(member, "defer_loading") is False for member in members)
    return block.type not in UNMARKABLE and not deferred and (block.type != "text" or bool(block.text().strip()))


class Prompt:
    def __init__(
        self, request: Request, at: int | None = None, *, response: Json = None, anchor: Anchor | None = None
    ) -> None:
        """With `at`, the prompt as it was when the model wrote `messages[at]`."""
        self.request = request
        self.response = response if at is None else None
        self.anchor = anchor or Anchor()
        self.observed: int | None = None
        self._estimates: dict[Path | None, tuple[float, int]] = {}
        self.tokenizer = tokenizer_of(request)
        self.declared = declared_tools(request)
        self.system = system_prompt(request)
        self.steps = fold(self.declared, request)
        self.step = self.steps[-1 if at is None else at]
        self.count = self.step.count
        self.first_shown = int(self.step.compaction.path[1]) if self.step.compaction else 0

    @classmethod
    def of(cls, exchange: Exchange, request: Request) -> "Prompt":
        """For a logged request: what the answer recorded overrides what we would predict."""
        prompt = cls(request, response=exchange.response)
        if observed := exchange.prompt_tokens:
            tokens, unknown = prompt.estimate(None)
            if exchange.approximate and observed > tokens:
                prompt.anchor = Anchor(offset=observed - tokens)
            elif unknown and observed > tokens:
                prompt.anchor = Anchor(per_unknown=(observed - tokens) / unknown)
            else:
                prompt.anchor = Anchor(scale=observed / max(tokens, 1))
            prompt.observed = observed
        return prompt

    def at(self, count: int | None) -> "Prompt":
        """As it was when the model wrote `messages[count]`."""
        return self if count is None else Prompt(self.request, count, anchor=self.anchor)

    def state(self, index: int) -> MessageState:
        message = self.request.messages[index]
        if index < self.first_shown:
            return "compacted"
        if message.turn_scoped and index < self.step.last_user:
            return "cleared"
        return "directive" if message.is_directive else "shown"

    def cleared_by(self, index: int) -> int:
        return next(n for n in range(index, self.count) if self.request.messages[n].role == "user")

    def effort_after(self, count: int) -> Effort:
        """The effort for a reply written after that many messages. Its level is empty if unknown or unsupported."""
        default = self.request.model.default_effort if self.request.model else ""
        return self.steps[count].effort or Effort(as_text(self.request.get("output_config", "effort")) or default)

    @property
    def effort(self) -> Effort:
        return self.effort_after(self.count)

    @cached_property
    def features(self) -> dict[str, Path]:
        return self.step.features | dict(used_by_settings(self.request))

    @property
    def betas_needed(self) -> list[str]:
        return list(dict.fromkeys(missing_betas(self.features, (), self.request).values()))

    # Breakpoints

    def places_back(self, start: Path | None = None) -> Iterator[Place]:
        """The blocks in the prompt, last first, from `start` or from the end."""
        limit = prompt_order(start or ("messages", self.count))
        last = index_in("messages", start) if start else self.count - 1
        floor = self.step.compaction.path if self.step.compaction else ()
        for index in range(-1 if last is None else last, self.first_shown - 1, -1):
            if not self.request.messages[index].turn_scoped:
                places = reversed(self.steps[index + 1].places)
                yield from (place for place in places if place.path >= floor and prompt_order(place.path) <= limit)
        for section in (self.system, self.declared.section):
            yield from (place for place in reversed(section.places) if prompt_order(place.path) <= limit)

    @cached_property
    def explicit(self) -> list[Breakpoint]:
        marked: list[tuple[Path, Block]] = [
            ((name, index), section.blocks[index])
            for name, section in (("tools", self.declared.section), ("system", self.system))
            for index in section.marked
        ]
        found = []
        for path, block in marked:
            place = next(self.places_back(path), None)
            found.append(Breakpoint(path, ttl_of(block.marker), False, place if place and place.path == path else None))
        floor = self.step.compaction.path if self.step.compaction else ()
        for place in to_list(self.step.markers):
            live = place.path >= floor and not self.request.messages[int(place.path[1])].turn_scoped
            found.append(Breakpoint(place.path, ttl_of(place.block.marker), False, place if live else None))
        return found

    @cached_property
    def automatic(self) -> Breakpoint | None:
        if not isinstance(marker := self.request.get("cache_control"), dict):
            return None
        place = next((place for place in self.places_back() if takes_marker(place.block)), None)
        return Breakpoint(place.path, ttl_of(marker), True, place) if place else None

    @cached_property
    def breakpoints(self) -> list[Breakpoint]:
        extra = self.automatic
        if not extra or any((point.path, point.ttl) == (extra.path, extra.ttl) for point in self.explicit):
            return self.explicit
        return sorted([*self.explicit, extra], key=lambda point: prompt_order(point.path))

    # Sizes

    def hidden_traits(self) -> Traits:
        traits: Traits = defaultdict(float)
        has_tools = bool(self.declared.section.blocks) or "inline-tool" in self.step.features
        count_settings(traits, self.request, has_tools, "citations" in self.step.features)
        return traits

    @cached_property
    def _overhead(self) -> float:
        """What the API adds by itself, above all its preamble on using tools."""
        return weigh(self.hidden_traits(), self.tokenizer)[0]

    @cached_property
    def clearing(self) -> Clearing:
        head = self._overhead + self.declared.section.end.tokens + self.system.end.tokens
        return clearing(self.request, self.step, head + self.step.end.tokens, self.response)

    def _before(self, index: int) -> Place:
        return self.steps[index].end if index > self.first_shown else ORIGIN

    def live_parts(self, place: Place) -> tuple[float, int, int, float]:
        """What comes and goes before a place in `messages`: reminder tokens, thinking (count, key), cleared tokens."""
        index = int(place.path[1]) if place.path else -1
        reminders = place.reminders - self._before(self.step.last_user).reminders if index > self.step.last_user else 0
        stripped = self._before(self.clearing.thinking_from) if index >= self.clearing.thinking_from else place
        cleared = sum([result.tokens for path, result in self.clearing.results.items() if path <= place.path])
        return reminders, place.thoughts - stripped.thoughts, place.thinking_key - stripped.thinking_key, cleared

    def estimate(self, place: Place | None) -> tuple[float, int]:
        """Tokens, and parts of unknown size, up to a place or in all."""
        if (path := place.path if place else None) not in self._estimates:
            self._estimates[path] = self._estimate(place)
        return self._estimates[path]

    def _estimate(self, place: Place | None) -> tuple[float, int]:
        section = place.path[0] if place and place.path else "messages"
        closing = weights(self.tokenizer).get("request", 0) if place else 0
        place = place or self.step.end
        earlier = [self.declared.section.end, self.system.end][: ("tools", "system", "messages").index(str(section))]
        tokens = self._overhead - closing + place.tokens + sum(end.tokens for end in earlier)
        unknown = place.unknown + sum(end.unknown for end in earlier)
        if section != "messages":
            return tokens, unknown
        reminders, thoughts, _, cleared = self.live_parts(place)
        return tokens + reminders - cleared, unknown + thoughts

    def tokens(self, place: Place | None = None) -> int:
        tokens, unknown = self.estimate(place)
        return round(tokens * self.anchor.scale + unknown * self.anchor.per_unknown + self.anchor.offset)

    def size(self, place: Place | None = None) -> str:
        """In words. `~` marks an estimate, and `+` parts that we cannot size."""
        if place is None and self.observed:
            return f"{self.observed:,} tokens"
        more = self.estimate(place)[1] and self.anchor == Anchor()
        return f"{about(self.tokens(place))}{'+' if more else ''} tokens"
