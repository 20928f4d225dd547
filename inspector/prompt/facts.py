"""What the fold needs to know of a message, wherever it stands. A history that slides keeps all of this."""

from weakref import WeakKeyDictionary

from msgspec import Struct

from inspector.api.media import Image, read_image
from inspector.api.message import THINKING, Block, Message, nested_blocks
from inspector.api.models import Catalog
from inspector.api.path import Path
from inspector.api.text_tokens import Tokenizer
from inspector.api.tokens import size_of
from inspector.base.digest import digest
from inspector.prompt.features import used_by_message
from inspector.prompt.tools import Toolbox


class BlockFacts(Struct, frozen=True):
    block: Block
    tokens: float
    unknown: int
    signature_key: int  # of a thinking block, and 0 for all others
    images: list[tuple[Path, Image | None]]  # by their path within the block
    changes_tools: bool
    compacts: bool
    marked: bool


class MessageFacts(Struct, frozen=True):
    blocks: list[BlockFacts]
    features: dict[str, Path]  # with the path of the first use within the message


class FactsMemo:
    """Works each message through once for one tokenizer, and forgets it along with the message."""

    def __init__(self, tokenizer: Tokenizer, catalog: Catalog) -> None:
        self._tokenizer = tokenizer
        self._catalog = catalog
        self._no_tools = Toolbox.of(())
        self._known: WeakKeyDictionary[Message, MessageFacts] = WeakKeyDictionary()

    def of(self, message: Message) -> MessageFacts:
        facts = self._known.get(message)
        if facts is None:
            features: dict[str, Path] = {}
            for name, path in used_by_message(message, 0, self._catalog):
                features.setdefault(name, path[2:])
            facts = MessageFacts(blocks=list(map(self._of_block, message.blocks)), features=features)
            self._known[message] = facts
        return facts

    def _of_block(self, block: Block) -> BlockFacts:
        tokens, unknown = size_of(block, self._tokenizer)
        nested = nested_blocks(block.fields)
        return BlockFacts(
            block=block,
            tokens=tokens,
            unknown=unknown,
            signature_key=digest(block.signature) if block.type in THINKING else 0,
            images=[(path, read_image(inner)) for path, inner in nested if inner.get("type") == "image"],
            changes_tools=bool(self._no_tools.changes(block.fields, ())),
            compacts=block.type == "compaction" and block.fields.get("content") is not None,
            marked=block.marker is not None,
        )
