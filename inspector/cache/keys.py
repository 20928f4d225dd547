"""What a cache entry is keyed on: the content up to a block, and the settings of that level and those before it."""

from collections.abc import Iterator
from typing import NamedTuple

from inspector.api.envelope import CLOUDS
from inspector.api.jsontext import dumps
from inspector.api.path import Path
from inspector.api.values import Json, as_object
from inspector.prompt.place import Place
from inspector.prompt.prompt import Prompt

LEVELS = ("tools", "system", "messages")


class Switch(NamedTuple):
    """A setting that is part of the key, with its default resolved."""

    name: str
    path: Path
    level: str  # the first that a change loses
    value: str


def switches(prompt: Prompt) -> list[Switch]:
    request, model, used = prompt.request, prompt.request.model, prompt.features
    mode = request.get("thinking", "type") or (model.default_thinking if model else None)
    choice = {key: value for key, value in as_object(request.get("tool_choice")).items() if value}
    image = prompt.step.images and prompt.step.images.last[0]
    # Which models keep their tools and system entries over a change of thinking or effort is unpublished.
    table: list[tuple[str, Path, str, Json]] = [
        ("thinking", ("thinking",), "tools", [mode, *filter(None, [request.get("thinking", "budget_tokens")])]),
        ("effort", ("output_config", "effort"), "tools", prompt.effort_after(0).level),
        ("speed", ("speed",), "system", request.get("speed") or "standard"),
        ("citations", used.get("citations", ()), "system", "on" if "citations" in used else "off"),
        ("the skills", ("container", "skills"), "system", request.get("container", "skills")),
        ("the output format", used.get("output-format", ()), "system", request.get(*used.get("output-format", ("",)))),
        ("tool_choice", ("tool_choice",), "messages", dict(sorted(({"type": "auto"} | choice).items()))),
        ("the presence of images", image or (), "messages", "some" if image else "none"),
        ("the task budget", ("output_config", "task_budget"), "messages", request.get("output_config", "task_budget")),
    ]
    return [Switch(name, path, level, x if isinstance(x, str) else dumps(x)) for name, path, level, x in table]


def scope_of(prompt: Prompt) -> tuple[str, str]:
    request = prompt.request
    return request.model.id if request.model else request.model_id, request.platform or "anthropic"


def starts_with_inline_tool(prompt: Prompt) -> bool:
    return "inline-tool" in prompt.features and not prompt.declared.section.places


class Keys:
    def __init__(self, prompt: Prompt) -> None:
        self._prompt = prompt
        self.switches = switches(prompt)
        before = {
            "tools": (scope_of(prompt), starts_with_inline_tool(prompt)),
            "system": (prompt.declared.section.end.key, prompt.declared.web_key),
            "messages": prompt.system.end.key,
        }
        self._seeds, seed = {}, 0
        for level in LEVELS:
            seed = self._seeds[level] = hash(
                (seed, before[level], *(x.value for x in self.switches if x.level == level))
            )

    def at(self, place: Place) -> int:
        level = str(place.path[0])
        live = self._prompt.live_parts(place) if level == "messages" else ()
        return hash((self._seeds[level], place.key, live))

    def window(self, breakpoint: Place) -> Iterator[Place]:
        """The blocks at which a breakpoint looks for an entry, nearest first."""
        collapses = self._prompt.request.platform not in CLOUDS  # runs of tool blocks: documented only elsewhere
        positions = set()
        for place in self._prompt.places_back(breakpoint.path):
            positions.add((place.path[0], place.position) if collapses else place.path)
            if len(positions) > self._prompt.request.catalog.limits["lookback"]:
                return
            yield place
