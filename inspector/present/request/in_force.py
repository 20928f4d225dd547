"""What governs the model at a point of the conversation: the effort, the system instructions and the tools."""

from collections.abc import Iterator

from inspector.api.path import REPLY, Path, index_in, spell
from inspector.api.wording import excerpt, joined, plural
from inspector.present.spans import HANG, Span, Spans, stacked
from inspector.prompt.authorship import passages
from inspector.prompt.prompt import Prompt
from inspector.prompt.tools import Tool

_TOOL_SIGNS = {"offered": ("● ", "good"), "deferred": ("○ ", "dim"), "withdrawn": ("− ", "withdrawn")}
_MOST_TOOLS = 100  # of thousands, those that changed come first
_MOST_INSTRUCTIONS = 12  # the latest, which prevail
_GLIMPSE = 90  # characters: about three lines of the panel


def in_force(prompt: Prompt) -> Spans:
    """What governs the model at the end of the prompt. For an earlier point, pass `prompt.at(count)`."""
    place = f"after messages.{prompt.count - 1}" if prompt.count else "at the start"
    return stacked([((place, "dim"),), (), *_effort(prompt), (), *_instructions(prompt), (), *_tools(prompt)])


def messages_read(cursor: Path, count: int) -> int:
    """How many messages the model has read once it has read the cursor's row."""
    index = index_in("messages", cursor)
    if index is not None:
        return min(index + 1, count)
    if cursor == REPLY:
        return count
    return 0


def _effort(prompt: Prompt) -> Iterator[Spans]:
    effort = prompt.effort
    yield ("EFFORT  ", "effort"), (effort.level or "unknown", "bold")
    if effort.since is not None:
        yield ((f"  set by messages.{effort.since}", "dim"),)
    elif prompt.request.get("output_config", "effort"):
        yield (("  top level", "dim"),)
    elif effort.level:
        yield (("  the model's default", "dim"),)
    if pending := prompt.step.pending:
        yield ((f"  {pending.level} pending, from messages.{pending.since}", "warning"),)


def _instructions(prompt: Prompt) -> Iterator[Spans]:
    found = [(spell(place.path), place.block.text()) for place in prompt.system.places]
    start = prompt.first_shown
    last_user = prompt.step.last_user
    for index, message in enumerate(prompt.request.messages[start : prompt.count], start):
        is_cleared = message.turn_scoped and index < last_user
        if message.role == "system" and not is_cleared and message.text:
            lifetime = ", until the next user message" if message.turn_scoped else ""
            found.append((f"messages.{index}{lifetime}", message.text))
    yield ("SYSTEM  ", "system"), (plural(len(found), "instruction"), "bold")
    if earlier := len(found[:-_MOST_INSTRUCTIONS]):
        yield ((f"  {earlier:,} earlier, and then", "dim"),)
    for place, text in found[-_MOST_INSTRUCTIONS:]:
        yield ("● ", "system"), HANG, _glimpse_of(text)
        yield ((f"  {place}", "dim"),)


def _glimpse_of(text: str) -> Span:
    """A few words that stand for a text. A harness's own text is named by its sources."""
    sources = dict.fromkeys(passage.title for passage in passages(text, "system") if passage.injected)
    if sources:
        return f"⟨{excerpt(joined(*sources), _GLIMPSE)}⟩", "source"
    return excerpt(text, _GLIMPSE), ""


def _tools(prompt: Prompt) -> Iterator[Spans]:
    tools = sorted(prompt.step.tools.all(), key=_prominence)
    offered = sum(tool.state == "offered" for tool in tools)
    yield ("TOOLS  ", "tools"), (f"{offered:,} offered", "bold")
    for tool in tools[:_MOST_TOOLS]:
        line: Spans = (_TOOL_SIGNS[tool.state], HANG, (excerpt(tool.name, _GLIMPSE), ""))
        if tool.how != "declared":
            yield line
            yield ((f"  {tool.how} at {spell(tool.since[:2])}", "dim"),)
        elif tool.state == "deferred":
            yield (*line, (" deferred", "dim"))
        else:
            yield line
    if more := len(tools[_MOST_TOOLS:]):
        yield ((f"and {plural(more, 'more tool')}", "dim"),)


def _prominence(tool: Tool) -> tuple[bool, bool]:
    return tool.how == "declared", tool.state != "offered"
