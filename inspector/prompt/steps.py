"""The fold over `messages`: each step is all that is known after one more message."""

from weakref import WeakKeyDictionary

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.media import Image, read_image
from inspector.api.message import THINKING, Block, Message, nested_blocks
from inspector.api.models import Catalog
from inspector.api.path import Path
from inspector.api.request import Request
from inspector.api.text_tokens import Tokenizer
from inspector.api.tokens import generous_size_of, size_of, size_of_tool, turn_tokens
from inspector.base.digest import chained, digest
from inspector.base.sharing import LinkedList, SharedList
from inspector.base.values import objects
from inspector.prompt.calls import Call, Calls
from inspector.prompt.features import used_by_message
from inspector.prompt.head import Declared
from inspector.prompt.place import ORIGIN, Place
from inspector.prompt.resume import PrefixMemo
from inspector.prompt.tools import Toolbox, ToolChange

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
    rank: int  # how many come before it
    epoch: int  # which compaction it follows
    turn: int  # the last message before it that brings input from the user


class Result(Struct, frozen=True):
    """A tool result that context editing could clear."""

    path: Path
    call: Call
    tokens: float


class _BlockFacts(Struct, frozen=True):
    block: Block
    tokens: float
    unknown: int
    signature_key: int  # of a thinking block, and 0 for all others
    images: list[tuple[Path, Image | None]]  # by their path within the block
    changes_tools: bool
    compacts: bool
    marked: bool


class _MessageFacts(Struct, frozen=True):
    blocks: list[_BlockFacts]
    features: dict[str, Path]  # with the path of the first use within the message


class _FactsMemo:
    """Gives what the fold needs to know of a message wherever it stands, so a history that slides keeps all of it.

    Each message is worked through once for one tokenizer, and forgotten along with the message.
    """

    def __init__(self, tokenizer: Tokenizer, catalog: Catalog, *, generous: bool) -> None:
        self.turn_tokens = turn_tokens(tokenizer)
        self._size_of = generous_size_of if generous else size_of
        self._tokenizer = tokenizer
        self._catalog = catalog
        self._no_tools = Toolbox.of(())
        self._known: WeakKeyDictionary[Message, _MessageFacts] = WeakKeyDictionary()

    def of(self, message: Message) -> _MessageFacts:
        facts = self._known.get(message)
        if facts is None:
            features: dict[str, Path] = {}
            for name, path in used_by_message(message, 0, self._catalog):
                features.setdefault(name, path[2:])
            facts = _MessageFacts(blocks=list(map(self._of_block, message.blocks)), features=features)
            self._known[message] = facts
        return facts

    def _of_block(self, block: Block) -> _BlockFacts:
        tokens, unknown = self._size_of(block, self._tokenizer)
        nested = nested_blocks(block.fields)
        return _BlockFacts(
            block=block,
            tokens=tokens,
            unknown=unknown,
            signature_key=digest(block.signature) if block.type in THINKING else 0,
            images=[(path, read_image(inner)) for path, inner in nested if inner.get("type") == "image"],
            changes_tools=bool(self._no_tools.changes(block.fields, ())),
            compacts=block.type == "compaction" and block.fields.get("content") is not None,
            marked=block.marker is not None,
        )


class Step(Struct):
    """All that is known after some of the messages. Only `advance` changes a step, while making it."""

    declared: Declared
    facts: _FactsMemo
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
    reminders: int = 0  # how many messages are turn-scoped
    directives: int = 0  # and how many others only set the effort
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
    changes: dict[int, list[ToolChange]] = {}


def advance(before: Step, message: Message) -> Step:
    index = before.count
    facts = before.facts.of(message)
    new_turn = message.role != before.speaker and not message.is_directive
    calls = before.calls.after(message, index, new_turn)
    step = replace(before, count=index + 1, size=before.size + message.size, calls=calls, changes={})
    _follow_turn(step, message, index)
    for name, within in facts.features.items():
        if name not in step.features:
            step.features = step.features | {name: ("messages", index, *within)}
    if message.settings_key:
        step.end = replace(step.end, key=chained(step.end.key, message.settings_key))
        step.loose_key = chained(step.loose_key, message.settings_key)
    if new_turn and not message.turn_scoped:
        step.end = replace(step.end, tokens=step.end.tokens + step.facts.turn_tokens)
    step.places = tuple([_add(step, message, block, number) for number, block in enumerate(facts.blocks)])
    return step


def _follow_turn(step: Step, message: Message, index: int) -> None:
    role = message.role
    if role != "system":
        step.new_input = message.brings_input or (role == step.speaker and step.new_input)
        step.spoken = message
        step.run_start = index + 1
    elif message.turn_scoped:
        step.reminders += 1
    elif message.is_directive:
        step.directives += 1
    if not message.is_directive:
        step.speaker = role
    if role == "user":
        step.last_user = index
    elif role == "assistant":
        step.last_assistant = index
    if message.brings_input:
        step.last_input = index
        step.effort = step.pending or step.effort
        step.pending = None
    if message.effort and step.new_input:
        step.effort = Effort(message.effort, index)
    elif message.effort:
        step.pending = Effort(message.effort, index)


def _add(step: Step, message: Message, facts: _BlockFacts, number: int) -> Place:
    path = ("messages", step.count - 1, "content", number)
    if facts.compacts:
        _restart(step, facts.block, path)
    add = _add_thought if facts.signature_key else _add_content
    place = add(step, message, facts, path)
    for within, image in facts.images:
        step.images = LinkedList((path + within, image), step.images)
    if facts.compacts:
        step.compaction = place
    if facts.marked:
        step.markers = LinkedList(place, step.markers)
    step.end = place
    return place


def _add_thought(step: Step, message: Message, facts: _BlockFacts, path: Path) -> Place:
    end = step.end
    thought = Thought(
        path=path,
        signature=facts.block.signature,
        loose_key=step.loose_key,
        previous=step.thoughts.last.signature if step.thoughts else "",
        rank=end.thoughts,
        epoch=step.compaction.key if step.compaction else 0,
        turn=step.last_input,
    )
    step.thoughts = LinkedList(thought, step.thoughts)
    return replace(
        end,
        path=path,
        block=facts.block,
        position=end.position + 1,
        thoughts=end.thoughts + 1,
        thinking_key=end.thinking_key + chained(end.key, facts.signature_key),
    )


def _add_content(step: Step, message: Message, facts: _BlockFacts, path: Path) -> Place:
    block = facts.block
    end = step.end
    tokens = facts.tokens
    key = chained(end.key, message.role_key + block.key)
    if block.loose_key:
        step.loose_key = chained(step.loose_key, message.role_key + block.loose_key)
    if facts.changes_tools:
        for definition in _change_tools(step, block, path):
            tokens += size_of_tool(definition, step.declared.tokenizer, step.declared.catalog)[0]
            key = chained(key, definition.key)
            step.loose_key = chained(step.loose_key, definition.loose_key)
    if step.calls.answers:
        _note_result(step, block, path, tokens)
    if message.turn_scoped:
        return replace(end, path=path, block=block, key=key, reminders=end.reminders + tokens)
    continues_run = block.type in _RUNS and block.type == end.block.type
    return replace(
        end,
        path=path,
        block=block,
        key=key,
        position=end.position if continues_run else end.position + 1,
        tokens=end.tokens + tokens,
        unknown=end.unknown + facts.unknown,
    )


def _note_result(step: Step, block: Block, path: Path, tokens: float) -> None:
    answer = step.calls.answers.get(int(path[-1]))
    if answer and answer.call and answer.pairing == "first" and block.fields.get("status") != "running":
        call = answer.call
        step.results = LinkedList(Result(path, call, tokens), step.results)
        if step.call_places.setdefault(call.id, call.path) != call.path:
            step.ids_may_repeat = True


def _change_tools(step: Step, block: Block, path: Path) -> list[Block]:
    """Applies the block to the tools, and returns the definitions that it brings into the prompt."""
    changes = step.tools.changes(block.fields, path)
    step.changes[int(path[-1])] = changes
    brought = []
    for change in changes:
        step.tools = step.tools.after(change)
        if change.outcome != "listed":
            brought += [tool.definition for tool in change.tools if tool.state == "offered"]
    return brought


def _restart(step: Step, summary: Block, path: Path) -> None:
    """Begins the prompt again, at a compaction block."""
    step.end = ORIGIN
    step.loose_key = 0
    step.thoughts = None
    step.results = None
    step.images = None
    if summary.signature:
        step.tools = step.declared.toolbox
        step.effort = None
        step.pending = None
    for block in objects(summary.fields.get("tool_changes")):
        for change in step.tools.changes(block, path):
            step.tools = step.tools.after(change)


class _StepsMemo(PrefixMemo[Step]):
    """The steps of a pool's conversations."""


class _GenerousStepsMemo(_StepsMemo):
    """The same with generous sizes."""


class _FactsMemos(dict[tuple[Tokenizer, bool], _FactsMemo]):
    """A pool's memos of facts, by tokenizer and by whether their sizes are generous."""


def _first_step(declared: Declared, request: Request, *, generous: bool) -> Step:
    tokenizer = declared.tokenizer
    memos = request.pool.memo(_FactsMemos)
    if (tokenizer, generous) not in memos:
        memos[tokenizer, generous] = _FactsMemo(tokenizer, declared.catalog, generous=generous)
    return Step(
        declared=declared,
        facts=memos[tokenizer, generous],
        tools=declared.toolbox,
        features=declared.features,
    )


def fold(declared: Declared, request: Request, *, generous: bool = False) -> SharedList[Step]:
    """The steps through a request: item `n` is the state before `messages[n]`, and the last is that after them all."""

    def finish(known: SharedList[Step]) -> SharedList[Step]:
        if not known:
            known = SharedList([_first_step(declared, request, generous=generous)])
        step = known[-1]
        new = []
        for message in request.messages[step.count :]:
            step = advance(step, message)
            new.append(step)
        return known.extended(new)

    return request.pool.memo(_GenerousStepsMemo if generous else _StepsMemo).resumed(declared, request, finish)
