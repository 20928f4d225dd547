"""The replies that a log recorded, and how an assistant turn that is sent back differs from its reply."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Literal

from msgspec import Struct

from inspector.api.message import SERVER_CALLS, THINKING, Block, Message, blocks_of
from inspector.api.wording import common_start
from inspector.base.regex import Regex
from inspector.base.sharing import forked
from inspector.base.values import Object, as_object, as_text
from inspector.prompt.features import REDACTED_TEXT

_ID_FIELDS = ("id", "signature", "data")
_DROPPED_AT_FALLBACK = THINKING | {"tool_use", "connector_text"}
_UNREAD = frozenset({"fallback", "mcp_tool_listing", "connector_text"})  # their loss costs the model nothing
# What `str` or `JSON.stringify` makes of a reply's content.
_PRINTED = Regex(r"""\[(?:\w+Block\(|\{["'](?:type["']: ?["'](?:text|thinking)["']|citations["']:))""")
_TELLING = 24  # characters that two texts share before one is taken for a version of the other


class RecordedReplies:
    """The replies that one session has seen, found by an id or a signature, or by the history that they answered."""

    def __init__(self) -> None:
        self._by_clue: dict[str | int, tuple[list[Object], ...]] = {}
        # Findings are reused between equal keys. A fork takes a key of its own once it has seen a reply of its own.
        self.key: object = None
        self._owns_key = False

    def fork(self) -> "RecordedReplies":
        twin = forked(self)
        twin._owns_key = False
        return twin

    def __bool__(self) -> bool:
        return bool(self._by_clue)

    def add(self, content: list[Object], history_key: int) -> None:
        if not self._owns_key:
            self.key = object()
            self._owns_key = True
        clues: list[str | int] = [history_key, *_ids(content)]
        for clue in clues:
            known = self._by_clue.get(clue, ())
            # Two are enough to show that a clue is ambiguous, as with a mock's constant ids or repeated sampling.
            if len(known) < 2 and content not in known:
                self._by_clue[clue] = (*known, content)

    def holding_id_of(self, message: Message) -> list[Object] | None:
        for clue in _ids([block.fields for block in message.blocks]):
            known = self._by_clue.get(clue)
            if known and len(known) == 1:
                return known[0]
        return None

    def answering(self, history_key: int) -> list[Object] | None:
        known = self._by_clue.get(history_key)
        if known and len(known) == 1:
            return known[0]
        return None

    def may_be_altered(self, message: Message) -> bool:
        """Whether a turn is anything but its reply to the letter. No later reply can change that."""
        return self.holding_id_of(message) != message.content


def _ids(content: list[Object]) -> list[str]:
    """What only one reply has: ids and signatures, and a summary's text, which is left when its signature is lost."""
    ids = [block[field] for block in content for field in _ID_FIELDS if as_text(block.get(field))]
    summaries = (as_text(block.get("content")) for block in content if block.get("type") == "compaction")
    return [*ids, *filter(None, summaries)]


def resembles(turn: list[Block], reply: list[Object]) -> bool:
    """Whether a turn has a reply's words.

    Its place alone will not do: another conversation can have the same history.
    """
    sent = _words(turn)
    recorded = _words(list(blocks_of(reply)))
    if not sent or not recorded:
        return False
    if sent in recorded or recorded in sent:
        return sent == recorded or min(len(sent), len(recorded)) >= _TELLING
    return common_start(sent, recorded) >= _TELLING


class Alteration(Struct, frozen=True):
    kind: Literal[
        "thinking rearranged",
        "signature",
        "summary",
        "summary unsigned",
        "summary field",
        "thinking text",
        "thinking dropped",
        "content",
        "citations",
    ]
    what: str  # as it follows "The reply came back"
    block: int | None = None  # where it shows, among the turn's blocks


def kept_part(reply: list[Object]) -> list[Block]:
    """What is to be sent back. A model that refused leaves only its text and its finished server calls."""
    blocks = list(blocks_of(reply))
    last_fallback = max((n for n, block in enumerate(blocks) if block.type == "fallback"), default=0)
    kept = [block for block in blocks[:last_fallback] if outlasts_fallback(block, blocks)]
    return [*kept, *blocks[last_fallback:]]


def outlasts_fallback(block: Block, turn: Sequence[Block]) -> bool:
    """Whether a block from before a turn's `fallback` marker is to be sent back."""
    if block.type in SERVER_CALLS:
        return any(other.text("tool_use_id") == block.text("id") for other in turn)
    return block.type not in _DROPPED_AT_FALLBACK


def alterations(turn: list[Block], reply: list[Object]) -> Iterator[Alteration]:
    """How a turn differs from its reply, the gravest first.

    It may hold more, such as a prefill or the rest of a paused turn.
    """
    recorded = kept_part(reply)
    if all(_signatures(recorded)):  # some recorders lose them when they join a stream
        yield from _of_thinking(turn, recorded)
    yield from summary_alterations(turn, recorded)
    losses = dict.fromkeys([*_lost_blocks(turn, recorded), *_lost_words(turn, recorded)])
    if losses:
        yield Alteration("content", " and ".join(losses))
    elif _is_printed(turn) and not _is_printed(recorded):
        yield Alteration("content", "as a printout of its blocks")
    elif _is_reordered(turn, recorded):
        yield Alteration("content", "with its blocks in another order")
    if _signatures(recorded) and not _signatures(turn):
        yield Alteration("thinking dropped", "without its thinking")
    if _is_cited(recorded) and not _is_cited(turn):
        yield Alteration("citations", "without its citations")


def _is_printed(blocks: list[Block]) -> bool:
    return any(_PRINTED.match(block.text()) for block in blocks)


def _is_cited(blocks: list[Block]) -> bool:
    return any(block.fields.get("citations") for block in blocks)


def holds_nothing_new(turn: Sequence[Block], recorded: list[Block]) -> bool:
    """Whether a turn has only what its reply has, thinking aside, so that nothing is lost by restoring that."""
    known = {block.loose_key for block in recorded}
    others = [block for block in turn if block.type != "text" and block.type not in THINKING]
    written = _words(recorded)
    return all(_words([block]) in written for block in turn) and all(block.loose_key in known for block in others)


def _signatures(blocks: list[Block]) -> list[str]:
    return [block.signature for block in blocks if block.type in THINKING]


def _thinking_runs(blocks: list[Block]) -> Iterator[tuple[int, list[str]]]:
    """Each unbroken run of thinking: where it starts, and its signatures."""
    for is_thinking, run in groupby(enumerate(blocks), lambda item: item[1].type in THINKING):
        numbered = list(run)
        if is_thinking:
            yield numbered[0][0], [block.signature for _, block in numbered]


def _of_thinking(turn: list[Block], recorded: list[Block]) -> Iterator[Alteration]:
    originals = {block.signature: block for block in recorded if block.type in THINKING}
    thinking = {n: block for n, block in enumerate(turn) if block.type in THINKING}
    missing = [block for signature, block in originals.items() if signature not in _signatures(turn)]
    for n, block in thinking.items():
        if block.signature not in originals and any(_is_version_of(block, original) for original in missing):
            what = "with the signature of its thinking changed"
            yield Alteration("signature", what if block.signature else "without the signature of its thinking", n)
    recorded_runs = [run for _, run in _thinking_runs(recorded)]
    for start, run in _thinking_runs(turn):
        if run not in recorded_runs and originals.keys() & set(run):
            yield Alteration("thinking rearranged", _how_rearranged(run, recorded_runs), start)
    for n, block in thinking.items():
        texts = {block.text("thinking"), originals.get(block.signature, block).text("thinking")}
        if len(texts) > 1 and REDACTED_TEXT not in texts:
            yield Alteration("thinking text", "with the text of its thinking changed", n)


def _is_version_of(block: Block, original: Block) -> bool:
    """Whether a block has the original's words, or its signature cut short."""
    words = block.text("thinking")
    if words and words != REDACTED_TEXT and words == original.text("thinking"):
        return True
    return original.signature.startswith(block.signature.rstrip(".…"))


def _how_rearranged(run: list[str], recorded_runs: list[list[str]]) -> str:
    touched = [recorded for recorded in recorded_runs if set(recorded) & set(run)]
    if len(touched) > 1:
        return "without the blocks that stood between its thinking blocks"
    if len(set(run)) < len(run):
        return "with a thinking block repeated"
    if set(run) < set(touched[0]):
        return "with only a part of its thinking in one piece"
    if set(run) == set(touched[0]):
        return "with its thinking blocks in another order"
    return "with its thinking joined to another reply's"


def summary_alterations(turn: list[Block], recorded: list[Block]) -> Iterator[Alteration]:
    for n, block in enumerate(turn):
        original = original_summary(block, recorded)
        if original is None:
            continue
        if original.signature and not block.signature:
            yield Alteration("summary unsigned", "without the signature of its summary", n)
        elif original.signature and original.loose_key != block.loose_key:
            yield Alteration("summary", "with its signed summary changed", n)
        elif original.text("encrypted_content") and not block.text("encrypted_content"):
            yield Alteration("summary field", "without the `encrypted_content` of its summary", n)


def original_summary(block: Block, recorded: list[Block]) -> Block | None:
    """The recorded summary that has a compaction block's signature or text."""
    if block.type != "compaction":
        return None
    summaries = (original for original in recorded if original.type == "compaction")
    fields = [field for field in ("signature", "content") if block.text(field)]
    return next((one for one in summaries if any(one.text(field) == block.text(field) for field in fields)), None)


def _identity(block: Block) -> tuple[str, str]:
    return block.type, block.text("id") or block.text("tool_use_id")


def _is_compared(block: Block) -> bool:
    return block.type not in ("text", "compaction") and block.type not in THINKING and block.type not in _UNREAD


def _named(block: Block) -> str:
    if block.text("name"):
        return f"call to `{block.text('name')}`"
    return f"`{block.type}` block"


def _lost_blocks(turn: list[Block], recorded: list[Block]) -> Iterator[str]:
    sent = {_identity(block): block for block in turn}
    for block in filter(_is_compared, recorded):
        if block.type == "tool_use" and any(is_same_call(call.fields, block.fields) for call in turn):
            continue
        if _identity(block) not in sent:
            yield f"without its {_named(block)}"
        elif block.type == "tool_use":
            yield f"with its {_named(block)} changed"
        elif block.fields.get("content") and not sent[_identity(block)].fields.get("content"):
            yield f"with its {_named(block)} emptied"


def is_same_call(sent: Object, recorded: Object) -> bool:
    """Whether a call has the recorded one's tool and arguments.

    A gateway may give a call another id, and a client may fill in its defaults. The model loses nothing by that.
    """
    if sent.get("type") != "tool_use" or sent.get("name") != recorded.get("name"):
        return False
    return as_object(recorded.get("input")).items() <= as_object(sent.get("input")).items()


def _words(blocks: list[Block]) -> str:
    """The blocks' text without white space, since clients join and trim text blocks freely."""
    return "".join(word for block in blocks if block.type == "text" for word in block.text().split())


def _lost_words(turn: list[Block], recorded: list[Block]) -> Iterator[str]:
    sent = _words(turn)
    written = _words(recorded)
    if written in sent:
        return
    if not sent:
        yield "without its text"
    elif sent in written:
        yield "without a part of its text"
    else:
        yield "with its text changed"


def _order(blocks: list[Block]) -> list[tuple[str, str]]:
    identities = (_identity(block) for block in blocks if block.type != "text" or block.text().strip())
    return [identity for identity, _ in groupby(identities)]


def _is_reordered(turn: list[Block], recorded: list[Block]) -> bool:
    sent = _order(turn)
    written = _order(recorded)
    return sent != written and set(sent) == set(written) and len(sent) <= len(written)
