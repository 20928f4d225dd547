"""The fold over `messages`: each step is all that is known after one more message."""

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.digest import chained, digest
from inspector.api.media import Image, read_image
from inspector.api.message import THINKING, Block, Message, nested_blocks
from inspector.api.path import Path
from inspector.api.request import Request
from inspector.api.tokens import size_of, size_of_tool, weights
from inspector.api.values import objects
from inspector.prompt.calls import Call, Calls
from inspector.prompt.features import used_by_message
from inspector.prompt.head import Declared
from inspector.prompt.linked import LinkedList
from inspector.prompt.place import ORIGIN, Place
from inspector.prompt.resume import PrefixMemo
from inspector.prompt.tools import Change, Toolbox

_RUNS = ("tool_use", "tool_result")  # adjacent ones are one position to the cache's lookback


class Effort(Struct, frozen=True):
    level: str
    since: int | None = None  # the message that set it


class Thought(Struct, frozen=True):
    """A thinking block, with what its signature is bound to."""

    path: Path
    signature: str
    loose_key: int  # of all earlier content
    previous: str  # the signature of the thinking block before it
    rank: int
    epoch: int  # which compaction it follows
    turn: int


class Result(Struct, frozen=True):
    """A tool result that context editing could clear."""

    path: Path
    call: Call
    tokens: float


class Step(Struct):
    """Only `advance` changes a step, while making it."""

    declared: Declared
    tokenizer: str
    tools: Toolbox
    features: dict[str, Path]
    count: int = 0
    calls: Calls = Calls()
    effort: Effort | None = None
    pending: Effort | None = None
    speaker: str = ""  # the role of the last message that is no directive
    spoken: Message | None = None  # the last user or assistant message
    run_start: int = 0  # of the system messages that end here
    new_input: bool = False  # `spoken` belongs to a user turn with more than tool results
    last_user: int = -1
    last_assistant: int = -1
    last_input: int = 0
    compaction: Place | None = None
    end: Place = ORIGIN
    loose_key: int = 0
    markers: LinkedList[Place] | None = None
    thoughts: LinkedList[Thought] | None = None
    results: LinkedList[Result] | None = None
    images: LinkedList[tuple[Path, Image | None]] | None = None
    size: int = 0  # in bytes, as written
    # A cheap sign that an id may have been used twice. The dict is shared with every pass that resumes from this one.
    call_places: dict[str, Path] = {}
    ids_may_repeat: bool = False
    # Of this one message:
    places: tuple[Place, ...] = ()
    changes: dict[int, list[Change]] = {}


def advance(before: Step, message: Message) -> Step:
    index = before.count
    step = replace(before, count=index + 1, size=before.size + len(message.raw), changes={})
    new_turn = message.role != before.speaker and not message.is_directive
    step.calls = before.calls.after(message, index, new_turn)
    _follow_turn(step, message, index)
    if fresh := {
        name: path
        for name, path in reversed([*used_by_message(message, index, step.declared.catalog)])
        if name not in step.features
    }:
        step.features = step.features | fresh
    if message.settings_key:
        step.end = replace(step.end, key=chained(step.end.key, message.settings_key))
        step.loose_key = chained(step.loose_key, message.settings_key)
    if new_turn and not message.turn_scoped:
        step.end = replace(step.end, tokens=step.end.tokens + weights(step.tokenizer).get("turn", 0))
    step.places = tuple([_add(step, message, block, n) for n, block in enumerate(message.blocks)])
    return step


def _follow_turn(step: Step, message: Message, index: int) -> None:
    if message.role != "system":
        step.new_input = message.brings_input or (message.role == step.speaker and step.new_input)
        step.spoken, step.run_start = message, index + 1
    if not message.is_directive:
        step.speaker = message.role
    if message.role == "user":
        step.last_user = index
    if message.role == "assistant":
        step.last_assistant = index
    if message.brings_input:
        step.last_input = index
        step.effort, step.pending = step.pending or step.effort, None
    if message.effort and step.new_input:
        step.effort = Effort(message.effort, index)
    elif message.effort:
        step.pending = Effort(message.effort, index)


def _add(step: Step, message: Message, block: Block, n: int) -> Place:
    path = ("messages", step.count - 1, "content", n)
    compacts = block.type == "compaction" and block.fields.get("content") is not None
    if compacts:
        _restart(step, block, path)
    end = step.end
    if block.type in THINKING:
        _add_thought(step, block, path)
        thinking_key = end.thinking_key + chained(end.key, digest(block.signature))
        place = replace(
            end, path=path, block=block, position=end.position + 1, thoughts=end.thoughts + 1, thinking_key=thinking_key
        )
    else:
        tokens, unknown = size_of(block, step.tokenizer)
        brought = _change_tools(step, block, n, path)
        tokens += sum(size_of_tool(definition, step.tokenizer, step.declared.catalog)[0] for definition in brought)
        if block.loose_key:
            step.loose_key = chained(
                step.loose_key, message.role_key, block.loose_key, *(tool.loose_key for tool in brought)
            )
        key = chained(end.key, message.role_key, block.key, *(definition.key for definition in brought))
        if message.turn_scoped:
            place = replace(end, path=path, block=block, key=key, reminders=end.reminders + tokens)
        else:
            position = end.position + (block.type not in _RUNS or block.type != end.block.type)
            sizes = {"tokens": end.tokens + tokens, "unknown": end.unknown + unknown}
            place = replace(end, path=path, block=block, key=key, position=position, **sizes)
        answer = step.calls.answers.get(n)
        if answer and answer.call and answer.pairing == "first" and block.text("status") != "running":
            step.results = LinkedList(Result(path, answer.call, tokens), step.results)
            step.ids_may_repeat |= step.call_places.setdefault(answer.call.id, answer.call.path) != answer.call.path
    for inner, nested in nested_blocks(block.fields, path):
        if nested.get("type") == "image":
            step.images = LinkedList((inner, read_image(nested)), step.images)
    if compacts:
        step.compaction = place
    if block.marker is not None:
        step.markers = LinkedList(place, step.markers)
    step.end = place
    return place


def _add_thought(step: Step, block: Block, path: Path) -> None:
    previous = step.thoughts.last.signature if step.thoughts else ""
    epoch = step.compaction.key if step.compaction else 0
    thought = Thought(path, block.signature, step.loose_key, previous, step.end.thoughts, epoch, step.last_input)
    step.thoughts = LinkedList(thought, step.thoughts)


def _change_tools(step: Step, block: Block, n: int, path: Path) -> list[Block]:
    """Applies the block to the tools, and returns the definitions that it brings into the prompt."""
    changes = step.tools.changes(block.fields, path)
    for change in changes:
        step.tools = step.tools.after(change)
    if changes:
        step.changes[n] = changes
    shown = (tool for change in changes if change.outcome != "listed" for tool in change.tools)
    return [tool.definition for tool in shown if tool.state == "offered"]


def _restart(step: Step, summary: Block, path: Path) -> None:
    """The prompt begins again at a compaction block."""
    step.end, step.loose_key, step.thoughts, step.results, step.images = ORIGIN, 0, None, None, None
    if summary.signature:
        step.tools, step.effort, step.pending = step.declared.toolbox, None, None
    for block in objects(summary.fields.get("tool_changes")):
        for change in step.tools.changes(block, path):
            step.tools = step.tools.after(change)


class _Steps(PrefixMemo[Step]):
    """The steps of an analysis's conversations."""


def fold(declared: Declared, request: Request) -> list[Step]:
    """Item `n` is the state before `messages[n]`; the last is the state after them all."""
    start = Step(declared, declared.tokenizer, declared.toolbox, declared.features, call_places={})

    def finish(steps: list[Step]) -> None:
        for message in request.messages[len(steps) :]:
            steps.append(advance(steps[-1] if steps else start, message))

    return [start, *request.analysis.memo(_Steps).results(declared, request, finish)]
