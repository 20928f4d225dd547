"""A prompt in a line: its size, its breakpoints, and how it differs from the array."""

from collections import Counter
from collections.abc import Iterable, Iterator

from inspector.api.path import Path
from inspector.api.wording import joined, plural
from inspector.lineage.origins import InvalidThinking
from inspector.present.request.seen import is_dropped
from inspector.present.spans import DOT, Spans, separated
from inspector.prompt.prompt import Breakpoint, Prompt


def prompt_facts(prompt: Prompt) -> list[str]:
    facts = (prompt.request.model_id, plural(prompt.count, "message"), prompt.size(), _effort_label(prompt))
    return [fact for fact in facts if fact]


def _effort_label(prompt: Prompt) -> str:
    facts = []
    is_stated = prompt.effort.since is not None or prompt.request.get("output_config", "effort")
    if prompt.effort.level and (is_stated or not prompt.is_approximate):
        facts.append(f"effort {prompt.effort.level}")
    if pending := prompt.step.pending:
        facts.append(f"{pending.level} pending")
    return ", ".join(facts)


def breakpoints_in(prompt: Prompt, path: Path) -> list[Breakpoint]:
    """The breakpoints that lie in a section or a block."""
    return [point for point in prompt.breakpoints if path and point.path[: len(path)] == path]


def breakpoint_label(prompt: Prompt, point: Breakpoint) -> str:
    number = prompt.breakpoints.index(point) + 1
    placement = "automatic" if point.automatic else ""
    count = len(prompt.breakpoints)
    name = joined(f"◆ breakpoint {number} of {count}" if count > 1 else "◆ breakpoint", placement, point.ttl)
    if point.place is None:
        return joined(name, "on a block that is not in the prompt")
    name = joined(name, prompt.size(point.place))
    model = prompt.request.model
    has_unknown_parts = prompt.estimate(point.place)[1] > 0
    if model and prompt.tokens(point.place) < model.min_cache and not has_unknown_parts:
        return joined(name, f"below the minimum of {model.min_cache:,}")
    if not any(later.place for later in prompt.breakpoints[number:]):
        return joined(name, "the cache ends here")
    return name


def differences(prompt: Prompt, lost: Iterable[InvalidThinking] = ()) -> Spans:
    """How the prompt differs from the array, in a line.

    Such as "9 messages → 7 seen · 1 cleared · tools +1 −1 · effort high, low pending".
    """
    return separated(_differences(prompt, lost), DOT)


def _differences(prompt: Prompt, lost: Iterable[InvalidThinking]) -> Iterator[Spans]:
    states = _unseen_messages(prompt)
    seen = prompt.count - states.total()
    written = len(prompt.request.messages)
    if seen == written and prompt.is_approximate:
        yield ((plural(written, "message") if written else "the messages were not recorded", "dim"),)
    elif seen == written:
        yield ((f"{plural(written, 'message')}, all seen" if written else "no messages", "dim"),)
    else:
        yield (plural(written, "message"), ""), (" → ", "dim"), (f"{seen:,} seen", "bold")
    for state in ("cleared", "compacted"):
        if states[state]:
            yield ((f"{states[state]:,} {state}", "absent"),)
    if results := len(prompt.clearing.results):
        yield ((f"{plural(results, 'result')} cleared", "absent"),)
    if thoughts := _unread_thinking(prompt, lost):
        yield ((f"{plural(thoughts, 'thinking block')} dropped", "absent"),)
    if changes := _tool_changes(prompt):
        yield (("tools", ""), *changes)
    if effort := _effort_label(prompt):
        is_changed = prompt.effort.since is not None or prompt.step.pending is not None
        yield ((effort, "effort" if is_changed else "dim"),)


def _unseen_messages(prompt: Prompt) -> Counter[str]:
    """Counts the unseen messages by their state. Asking each for its state would be too slow for every key."""
    start = prompt.first_shown
    last_user = max(start, prompt.step.last_user)
    first = prompt.steps[start]
    last = prompt.steps[last_user]
    latest_directives = sum(message.is_directive for message in prompt.request.messages[last_user : prompt.count])
    directives = last.directives - first.directives + latest_directives
    return Counter(compacted=start, cleared=last.reminders - first.reminders, directive=directives)


def _unread_thinking(prompt: Prompt, lost: Iterable[InvalidThinking]) -> int:
    clearing = prompt.clearing
    stripped = 0
    if clearing.thinking_from > prompt.first_shown:
        stripped = prompt.steps[clearing.thinking_from].end.thoughts
    dropped = {thought.path for thought in lost if is_dropped(thought, prompt)}
    dropped |= {path for path, entry in clearing.transformed.items() if entry.get("type") == "thinking_dropped"}
    return stripped + sum(path >= ("messages", clearing.thinking_from) for path in dropped if path[0] == "messages")


def _tool_changes(prompt: Prompt) -> Spans:
    """What the messages have done to the declared tools, in sum."""
    added = 0
    withdrawn = 0
    for name, tool in prompt.step.tools.changed.items():
        if tool.listed or tool.how == "listed":
            continue
        declared = prompt.declared.toolbox.get(name)
        was_offered = declared is not None and declared.state == "offered"
        added += tool.state == "offered" and not was_offered
        withdrawn += tool.state == "withdrawn" and was_offered
    spans: Spans = ()
    if added:
        spans += ((f" +{added:,}", "added"),)
    if withdrawn:
        spans += ((f" −{withdrawn:,}", "withdrawn"),)
    return spans
