"""What messages and the system prompt may hold."""

from inspector.api.envelope import NEW_VERSION, OLD_VERSION, Envelope
from inspector.api.message import THINKING, Block, nested_blocks
from inspector.api.models import Model
from inspector.api.path import Path, spell
from inspector.api.request import LISTED
from inspector.api.values import as_text, dig
from inspector.rules.context import At, Context
from inspector.rules.examples import AGAIN, ASK, assistant, case, text, thought, user
from inspector.rules.rule import Family, Fix, Problem, Problems, Severity, removing, removing_if_empty

family = Family("Content")

_DOCUMENT = {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "Open."}}
_IMAGE = {"type": "image", "source": {"type": "url", "url": "https://maps.example/pass.png"}}
_MISPLACED: dict[tuple[str, str], str | None] = {
    **{("user", kind): "{message}.content: thinking blocks may only be in `assistant` messages" for kind in THINKING},
    ("assistant", "image"): "'image' blocks are not permitted within assistant turns.",
    ("assistant", "search_result"): "`search_result` blocks can only be in `user` messages",
    ("assistant", "tool_result"): None,
    ("user", "tool_use"): None,
}


def _blank_text(blocks: tuple[Block, ...], block: Block, path: Path, beside_others: bool) -> Problems:
    """`beside_others`: white space is known to be accepted there when the message has other blocks."""
    words, section = block.fields.get("text"), path[0]
    if not isinstance(words, str) or (words and not words.isspace()):
        return
    others = any(other.type != "text" or other.text().strip() for other in blocks)
    fix = removing(path, "remove the block") if others else None
    if not words:
        yield Problem(
            path, "A text block cannot be empty.", f"{section}: text content blocks must be non-empty", fix=fix
        )
    elif not (others and beside_others):
        api = f"{section}: text content blocks must contain non-whitespace text"
        yield Problem(path, "This text is only white space.", api, None, "warning" if others else None, fix)


@family.rule("block", "text", failing=case(user(text(""), text("Is it open?"))), passing=case())
def blank_text(at: At, block: Block, path: Path) -> Problems:
    """A text block cannot be empty, and a message cannot be only white space. Beside other blocks, white space is
    accepted from the assistant and unconfirmed elsewhere."""
    yield from _blank_text(at.message.blocks, block, path, at.message.role == "assistant")


@family.rule("request", failing=case(system=[text("Be brief."), _IMAGE]), passing=case(system=[text("Be brief.")]))
def system_prompt_content(context: Context) -> Problems:
    """The top-level `system` is a string or a list of text blocks, none of them empty."""
    blocks = context.prompt.system.blocks
    for n, block in enumerate(blocks):
        if block.type != "text" or not isinstance(block.fields.get("text"), str):
            api = None if block.type in ("", "text") else f"system.{n}.type: Input should be 'text'"
            yield Problem(("system", n), "The system prompt can hold only text blocks.", api)
        yield from _blank_text(blocks, block, ("system", n), beside_others=False)


@family.rule("message", "user", failing=case(ASK, user("")), passing=case(ASK, AGAIN))
def empty_user_message(at: At) -> Problems:
    """A user message needs content. An empty assistant message is accepted."""
    if at.message.content in ("", []):
        api = f"messages.{at.index}: user messages must have non-empty content"
        spare = at.before.speaker == "user" or at.next is not None  # else the user still has to say something
        fix = removing_if_empty(at) if spare else None
        yield Problem(at.path, "This user message is empty.", api, fix=fix)


@family.rule("request", failing=case(messages=[]), passing=case())
def message_count(context: Context) -> Problems:
    """A request has from 1 to 100,000 messages. Only a thread's continuation may have none."""
    count, limit = len(context.request.messages), context.request.catalog.limits["messages"]
    if not count and context.request.fields.get("messages") is LISTED and not context.setting.partial:
        yield Problem(("messages",), "There are no messages yet.", "messages: at least one message is required")
    elif count > limit:
        yield Problem(("messages", limit), f"There are {count:,} messages, and the limit is {limit:,}.")


@family.rule(
    "block",
    *(kind for _, kind in _MISPLACED),
    failing=case(user(thought(), text("Is it open?"))),
    passing=case(ASK, assistant(thought(), text("Yes.")), AGAIN),
)
def block_in_wrong_role(at: At, block: Block, path: Path) -> Problems:
    """Thinking and tool calls are the assistant's. Images, search results and tool results are the user's."""
    if (key := (at.message.role, block.type)) in _MISPLACED:
        api = (wording := _MISPLACED[key]) and wording.format(message=spell(at.path))
        yield Problem(path, f"A `{block.type}` block cannot be in a message of the {at.message.role}.", api)


@family.rule(
    "block",
    "document",
    "text",
    "search_result",
    failing=case(ASK, assistant(_DOCUMENT), AGAIN, via=Envelope(api_version=NEW_VERSION)),
    passing=case(ASK, assistant(_DOCUMENT), AGAIN, via=Envelope(api_version=OLD_VERSION)),
)
def content_in_new_version(at: At, block: Block, path: Path) -> Problems:
    """API version 2026-10-21 rejects documents in an assistant message, and cited text in a user message. While the
    version is unknown this is a warning."""
    document = (at.message.role, block.type) == ("assistant", "document")
    texts = (inner for _, inner in nested_blocks(block.fields) if inner.get("type") == "text")
    cited = at.message.role == "user" and block.type != "document" and any(inner.get("citations") for inner in texts)
    if (document or cited) and at.setting.version in (None, NEW_VERSION):
        what = "a document in an assistant message" if document else "citations in a user's text"
        severity: Severity | None = None if at.setting.version else "warning"
        yield Problem(path, f"API version {NEW_VERSION} rejects {what}.", severity=severity)


def _prefills(model: Model) -> bool:
    return "prefill" in model.features


@family.rule(
    "request",
    failing=case(ASK, assistant("The pass is "), on=_prefills),
    passing=case(ASK, assistant("The pass is"), on=_prefills),
)
def prefill_ends_in_space(context: Context) -> Problems:
    """The model continues a prefill from its last character, which must not be white space."""
    if path := context.prompt.features.get("prefill"):
        message = context.request.messages[-1]
        last = (*path, "content", len(message.blocks) - 1, "text")
        words = as_text(dig(message.blocks[-1].fields, "text"))
        if words.strip() and words != words.rstrip():
            place = (*path, "content") if isinstance(message.content, str) else last
            fix = Fix("trim it", lambda request: request.set(place, words.rstrip()))
            api = "messages: final assistant content cannot end with trailing whitespace"
            yield Problem(path, "A prefill cannot end in white space.", api, fix=fix)
