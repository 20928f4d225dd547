"""What the server takes out of the prompt: old thinking, and old tool results under context editing."""

from msgspec import Struct

from inspector.api.path import Path, find_path
from inspector.api.request import Request, edits_of
from inspector.base.linked_list import to_list
from inspector.base.values import Json, Object, as_count, as_list, as_text, dig, objects
from inspector.prompt.steps import Result, Step

# The API's defaults for clearing tool results.
_DEFAULT_TRIGGER = {"type": "input_tokens", "value": 100_000}
_DEFAULT_KEEP = 3


class Clearing(Struct, frozen=True):
    thinking_from: int = 0  # thinking in earlier messages is out
    thinking_reason: str = ""
    results: dict[Path, Result] = {}
    inputs: frozenset[Path] = frozenset()  # calls whose input goes with the result
    recorded: bool = False  # the response says what was cleared
    transformed: dict[Path, Object] = {}  # the response's `input_transformations`

    def tokens_up_to(self, limit: Path) -> float:
        if not self.results:
            return 0
        return sum([result.tokens for path, result in self.results.items() if path <= limit])


def was_cleared_on_record(response: Json) -> bool:
    return dig(response, "context_management") is not None or bool(dig(response, "input_transformations"))


def clearing(request: Request, step: Step, tokens: float, response: Json) -> Clearing:
    """`tokens` is the prompt's size before anything is cleared."""
    applied = dig(response, "context_management", "applied_edits")
    recorded = objects(applied) if isinstance(applied, list) else None
    edits = edits_of(request)
    thinking_from, thinking_reason = _thinking(request, _edit(edits, "clear_thinking"), step, recorded)
    edit = _edit(edits, "clear_tool_uses")
    results = _results(edit, step, tokens, recorded) if edit else []
    blanked = dig(edit, "clear_tool_inputs")
    inputs = [result.call.path for result in results if blanked is True or result.call.name in as_list(blanked)]
    transformed = {}
    for entry in objects(dig(response, "input_transformations")):
        if path := find_path(as_text(entry.get("path"))):
            transformed[path] = entry
    return Clearing(
        thinking_from=thinking_from,
        thinking_reason=thinking_reason,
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


def _thinking(request: Request, edit: Object | None, step: Step, recorded: list[Object] | None) -> tuple[int, str]:
    """The first message whose thinking stays, and why that of earlier ones goes."""
    if edit is None or (edit.get("keep") is None and not recorded):
        if request.model and not request.model.keeps_thinking:
            return step.last_input, "stripped: this model keeps only the current turn's thinking"
        return 0, ""
    if recorded is None and edit.get("keep") == "all":
        return 0, ""
    turns = list(dict.fromkeys(thought.turn for thought in to_list(step.thoughts)))
    if recorded is None:
        kept = as_count(dig(edit, "keep", "value")) or len(turns)
        cleared = len(turns) - kept
        reason = "would be cleared by context editing"
    else:
        cleared = as_count(dig(_edit(recorded, "clear_thinking"), "cleared_thinking_turns"))
        reason = "cleared by context editing (recorded)"
    if cleared <= 0:
        return 0, reason
    return turns[cleared] if cleared < len(turns) else step.count, reason


def _results(edit: Object, step: Step, tokens: float, recorded: list[Object] | None) -> list[Result]:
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
