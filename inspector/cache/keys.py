"""What a cache entry is keyed on: the content up to a block, and the settings of that level and those before it."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from msgspec import Struct

from inspector.api.envelope import CLOUDS
from inspector.api.path import Path
from inspector.base.digest import chained, digest
from inspector.base.jsontext import dumps
from inspector.base.values import Json, as_object
from inspector.prompt.place import Place
from inspector.prompt.prompt import Prompt

LEVELS = ("tools", "system", "messages")
_ON_IMAGES = "The first image loses the messages' cache once. From then on, keep at least one."
_ON_CITATIONS = "Enable citations from the first request on, or not at all."


class Switch(Struct, frozen=True):
    """A setting that is part of the key, with its default resolved."""

    name: str
    path: Path
    level: str  # the first that a change loses
    value: str
    advice: str = ""  # on a change of it, which no remedy covers


class CacheScope(NamedTuple):
    """A model on a platform. Requests of different scopes share no cache."""

    model: str
    platform: str


def _text(value: Json) -> str:
    if isinstance(value, str):
        return value
    return dumps(value)


def _thinking(prompt: Prompt) -> str:
    request = prompt.request
    mode = request.get("thinking", "type") or (request.model and request.model.default_thinking)
    budget = request.get("thinking", "budget_tokens")
    if budget:
        return f"{mode}, with a budget of {_text(budget)}"
    return _text(mode)


def _tool_choice(prompt: Prompt) -> str:
    given = {key: value for key, value in as_object(prompt.request.get("tool_choice")).items() if value}
    if given in ({}, {"type": "auto"}):
        return "auto"
    choice = {"type": "auto"} | given
    return dumps(dict(sorted(choice.items())))


def switches(prompt: Prompt) -> list[Switch]:
    request = prompt.request
    cited_at = prompt.features.get("citations", ())
    format_at = prompt.features.get("output-format", ())
    output_format = request.get(*format_at) if format_at else None
    image_at = prompt.step.images.last[0] if prompt.step.images else ()
    budget_at = ("output_config", "task_budget")
    return [
        # Which models keep their tools and system entries over a change of thinking or effort is unpublished.
        Switch("thinking", ("thinking",), "tools", _thinking(prompt)),
        Switch("effort", ("output_config", "effort"), "tools", prompt.first_effort.level),
        Switch("speed", ("speed",), "system", request.speed),
        Switch("citations", cited_at, "system", "on" if cited_at else "off", advice=_ON_CITATIONS),
        Switch("the skills", ("container", "skills"), "system", _text(request.get("container", "skills"))),
        Switch("the output format", format_at, "system", _text(output_format)),
        Switch("tool_choice", ("tool_choice",), "messages", _tool_choice(prompt)),
        Switch("the presence of images", image_at, "messages", "some" if image_at else "none", advice=_ON_IMAGES),
        Switch("the task budget", budget_at, "messages", _text(request.get(*budget_at))),
    ]


def scope_of(prompt: Prompt) -> CacheScope:
    request = prompt.request
    model = request.model.id if request.model else request.model_id
    return CacheScope(model=model, platform=request.platform or "anthropic")


def starts_with_inline_tool(prompt: Prompt) -> bool:
    return "inline-tool" in prompt.step.features and not prompt.declared.section.places


class _SettingDigests(dict[Hashable, dict[str, int]]):
    """The digests for each combination of settings. Most requests of a log have the same."""


def setting_digests(prompt: Prompt) -> dict[str, int]:
    """For each level, a digest of the switches that it is the first to depend on."""
    request = prompt.request
    inline_first = starts_with_inline_tool(prompt)
    is_cited = "citations" in prompt.step.features
    has_images = prompt.step.images is not None
    key = (request.settings_key, inline_first, is_cited, has_images)
    known = request.pool.memo(_SettingDigests)
    if key not in known:
        settings: dict[str, list[object]] = {level: [] for level in LEVELS}
        settings["tools"] += [*scope_of(prompt), inline_first]
        for switch in switches(prompt):
            settings[switch.level].append(switch.value)
        known[key] = {level: digest(repr(values)) for level, values in settings.items()}
    return known[key]


class Keys:
    """The keys of one prompt's prefixes."""

    def __init__(self, prompt: Prompt) -> None:
        self._prompt = prompt
        settings = setting_digests(prompt)
        declared = prompt.declared
        tools = settings["tools"]
        system = chained(tools, declared.section.end.key, declared.web_key, settings["system"])
        messages = chained(system, prompt.system.end.key, settings["messages"])
        self._seeds: dict[str | int, int] = {"tools": tools, "system": system, "messages": messages}

    def at(self, place: Place) -> int:
        level = place.path[0]
        key = chained(self._seeds[level], place.key)
        if level != "messages":
            return key
        passing = self._prompt.passing_parts(place)
        # Sizes stand in for which reminders are live and which results are cleared: the content is in `place.key`.
        marks = (passing.thinking_key, round(passing.reminder_tokens), round(passing.cleared_tokens))
        return chained(key, *marks) if any(marks) else key

    def window(self, breakpoint: Place) -> Iterator[Place]:
        """The blocks at which a breakpoint looks for an entry, nearest first."""
        request = self._prompt.request
        lookback = request.catalog.limits["lookback"]
        collapses = request.platform not in CLOUDS  # that a run of tool blocks is one position is said only elsewhere
        positions: set[Path] = set()
        for place in self._prompt.places_back(breakpoint.path):
            positions.add((place.path[0], place.position) if collapses else place.path)
            if len(positions) > lookback:
                return
            yield place
