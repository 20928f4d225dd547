"""What the server takes out of the prompt: old thinking, and old tool results under context editing."""

from msgspec import Struct

from inspector.api.path import Path, find_path
from inspector.api.request import Request, edits_of
from inspector.api.values import Json, Object, as_count, as_list, as_text, dig, objects
from inspector.prompt.linked import to_list
from inspector.prompt.steps import Result, Step

_DEFAULT_TRIGGER = {"type": "input_tokens", "value": 100_000}
_DEFAULT_KEEP = 3


class Clearing(Struct, frozen=True):
    thinking_from: int = 0  # thinking in earlier messages is out
    thinking_reason: str = ""
    results: dict[Path, Result] = {}
    inputs: frozenset[Path] = frozenset()  # calls whose input goes with the result
    recorded: bool = False  # the response says what was cleared
    transformed: dict[Path, Object] = {}  # the response's `input_transformations`


def _edit(entries: list[Object], prefix: str) -> Object | None:
    return next((entry for entry in entries if as_text(entry.get("type")).startswith(prefix)), None)


def clearing(request: Request, step: Step, tokens: float, response: Json) -> Clearing:
    applied = dig(response, "context_management", "applied_edits")
    recorded = objects(applied) if isinstance(applied, list) else None
    start, reason = _thinking(request, step, recorded)
    results, inputs = [], []
    if edit := _edit(edits_of(request), "clear_tool_uses"):
        results = _results(edit, step, tokens, recorded)
        blanked = edit.get("clear_tool_inputs")
        inputs = [result.call.path for result in results if blanked is True or result.call.name in as_list(blanked)]
    entries = objects(dig(response, "input_transformations"))
    transformed = {path: entry for entry in entries if (path := find_path(as_text(entry.get("path"))))}
    return Clearing(start, reason, {r.path: r for r in results}, frozenset(inputs), recorded is not None, transformed)


def _thinking(request: Request, step: Step, recorded: list[Object] | None) -> tuple[int, str]:
    edit = _edit(edits_of(request), "clear_thinking")
    if edit and (edit.get("keep") is not None or recorded):
        turns = list(dict.fromkeys(thought.turn for thought in to_list(step.thoughts)))
        if recorded is not None:
            cleared = as_count(dig(_edit(recorded, "clear_thinking"), "cleared_thinking_turns"))
        else:
            cleared = len(turns) - (as_count(dig(edit, "keep", "value")) or len(turns))
        reason = "would be cleared by context editing" if recorded is None else "cleared by context editing (recorded)"
        return ([*turns, step.count][min(cleared, len(turns))] if cleared > 0 else 0), reason
    if request.model and not request.model.keeps_thinking:
        return step.last_input, "stripped: this model keeps only the current turn's thinking"
    return 0, ""


def _results(edit: Object, step: Step, tokens: float, recorded: list[Object] | None) -> list[Result]:
    results = to_list(step.results)
    excluded = as_list(edit.get("exclude_tools"))
    if recorded is not None:
        cleared = as_count(dig(_edit(recorded, "clear_tool_uses"), "cleared_tool_uses"))
        return [result for result in results if result.call.name not in excluded][:cleared]
    trigger = edit.get("trigger") or _DEFAULT_TRIGGER
    if (len(results) if dig(trigger, "type") == "tool_uses" else tokens) <= as_count(dig(trigger, "value")):
        return []
    keep = _DEFAULT_KEEP if edit.get("keep") is None else as_count(dig(edit, "keep", "value"))
    old = [result for result in results[: max(0, len(results) - keep)] if result.call.name not in excluded]
    return old if sum(result.tokens for result in old) >= as_count(dig(edit, "clear_at_least", "value")) else []
