"""What messages and the system prompt may hold."""

from functools import partial
from itertools import groupby

from inspector.api.edits import text_block
from inspector.api.envelope import NEW_VERSION, OLD_VERSION, Envelope
from inspector.api.message import THINKING, Block, Message, Part, as_blocks, nested_blocks
from inspector.api.models import Model
from inspector.api.path import Path, spell
from inspector.api.request import LISTED, Request
from inspector.base.regex import Regex
from inspector.base.values import Json, as_list, as_text, children, dig, without
from inspector.rules.examples import AGAIN, ASK, DOCUMENT, IMAGE, PASSAGE, assistant, case, text, thought, user
from inspector.rules.fixes.common_fixes import changing, guess, removing, removing_block, removing_empty, setting_to
from inspector.rules.rule import SIZE, Family, Fix, Problem, Problems, error_if
from inspector.rules.sites import BlockSite, MessageSite, ParameterSite, RequestSite

family = Family("Content")

_ROLE_OF = {
    "thinking": "assistant",
    "redacted_thinking": "assistant",
    "tool_use": "assistant",
    "image": "user",
    "search_result": "user",
    "tool_result": "user",
}
_SURROGATE = Regex("[\ud800-\udfff]")
_ESCAPED_SURROGATE = Regex(rb"\\u[dD][89a-fA-F]")
_CITATIONS_IN = ("text", "search_result")


def _is_blank(block: Json) -> bool:
    words = dig(block, "text")
    return isinstance(words, str) and (not words or words.isspace()) and block.get("type") == "text"


def _blank_blocks(blocks: list[Json], holder: Path, *, space_is_fine: bool) -> Problems:
    """A problem for each blank text block.

    `space_is_fine`: white space is known to be accepted here, beside other blocks.
    """
    blank = [n for n, block in enumerate(blocks) if _is_blank(block)]
    beside_others = len(blank) < len(blocks)
    section = holder[0]
    for n in blank:
        path = (*holder, n)
        holds_more = any(without(blocks[n], "type", "text", "cache_control").values())
        fix = guess(removing(path, "remove the block"), unless=not holds_more)
        if not blocks[n]["text"]:
            api_message = f"{section}: text content blocks must be non-empty"
            yield Problem(path, "A text block cannot be empty.", api_message, fix=fix)
        elif not (beside_others and space_is_fine):
            api_message = f"{section}: text content blocks must contain non-whitespace text"
            yield Problem(
                path, "This text is only white space.", api_message, severity=error_if(not beside_others), fix=fix
            )


@family.message(
    "text",
    "tool_result",
    failing=case(user(text(""), text("Is it open?"))),
    also_failing=[case(user(" "))],
    passing=case(),
)
def blank_text(site: MessageSite) -> Problems:
    """A text block cannot be empty, and a message cannot be only white space. Beside other blocks, white space is
    accepted from the assistant and unconfirmed elsewhere. Inside a tool result, an empty one is a warning."""
    message = site.message
    holder = (*site.path, "content")
    if "text" in message.types:
        yield from _blank_blocks(as_blocks(message.content), holder, space_is_fine=message.role == "assistant")
    for n, block in enumerate(message.blocks):
        for m, part in enumerate(as_list(block.fields.get("content"))):
            if block.type == "tool_result" and part == text_block(""):
                path = (*holder, n, "content", m)
                api_message = "messages: text content blocks must be non-empty"
                fix = removing(path, "remove the block")
                yield Problem(
                    path, "An empty text block may be refused here.", api_message, severity="warning", fix=fix
                )


def _moving_into_messages(path: Path) -> Fix:
    def move(request: Request) -> Request:
        opening = Message.of({"role": "user", "content": [request.get(*path)]})
        return request.delete(path).spliced(0, 0, opening)

    return Fix("move it into a user message at the start", move, target=("system",))


@family.parameter("system", failing=case(system=[text("Be brief."), IMAGE]), passing=case(system=[text("Be brief.")]))
def system_prompt_content(site: ParameterSite) -> Problems:
    """The top-level `system` is a string or a list of text blocks, none of them empty."""
    blocks = as_blocks(site.value)
    for n, block in enumerate(blocks):
        kind = as_text(dig(block, "type"))
        if kind not in ("", "text"):
            path = ("system", n)
            yield Problem(
                path,
                "The system prompt can hold only text blocks.",
                api_message=f"system.{n}.type: Input should be 'text'",
                fix=_moving_into_messages(path) if kind in ("image", "document", "search_result") else None,
            )
    yield from _blank_blocks(blocks, site.path, space_is_fine=False)


def _removing_if_spare(request: Request, index: int) -> Fix | None:
    """A fix that removes an empty message. None where it is all that the user has to say, which must be written."""
    messages = request.messages
    follows_user = index > 0 and messages[index - 1].role == "user"
    if follows_user or index + 1 < len(messages):
        return removing_empty(messages[index], ("messages", index))
    return None


@family.message("user", failing=case(ASK, user("")), passing=case(ASK, AGAIN))
def empty_user_message(site: MessageSite) -> Problems:
    """A user message needs content. An empty assistant message is accepted."""
    if site.message.content in ("", []):
        yield Problem(
            site.path,
            "This user message is empty.",
            api_message=f"messages.{site.index}: user messages must have non-empty content",
            fix=partial(_removing_if_spare, index=site.index),
        )


@family.request(failing=case(messages=[]), passing=case())
def message_count(site: RequestSite) -> Problems:
    """A request has from 1 to 100,000 messages. Only a thread's continuation may have none."""
    count = len(site.request.messages)
    limit = site.setting.catalog.limits["messages"]
    if count > limit:
        yield Problem(("messages", limit), f"There are {count:,} messages, and the limit is {limit:,}.", subject=SIZE)
    elif not count and site.request.fields.get("messages") is LISTED and not site.setting.partial:
        yield Problem(("messages",), "There are no messages yet.", "messages: at least one message is required")


def _split_by_role(request: Request, index: int) -> Request:
    """The request with one message split into several, each of the role that its blocks belong to."""
    message = request.messages[index]

    def role_of(block: Block) -> str:
        return _ROLE_OF.get(block.type, message.role)

    parts = [
        message.holding(message.fields | {"role": role, "content": [block.value for block in blocks]})
        for role, blocks in groupby(message.blocks, role_of)
    ]
    return request.spliced(index, index + 1, *parts)


def _api_wrong_role(site: BlockSite) -> str | None:
    if site.block.type in THINKING:
        return f"{spell(site.path[:2])}.content: thinking blocks may only be in `assistant` messages"
    if site.block.type == "image":
        return "'image' blocks are not permitted within assistant turns."
    if site.block.type == "search_result":
        return "`search_result` blocks can only be in `user` messages"
    return None


@family.block(
    *_ROLE_OF,
    failing=case(user(thought(), text("Is it open?"))),
    also_failing=[case(ASK, assistant(IMAGE), AGAIN), case(ASK, assistant(PASSAGE), AGAIN)],
    passing=case(ASK, assistant(thought(), text("Yes.")), AGAIN),
)
def block_in_wrong_role(site: BlockSite) -> Problems:
    """Thinking and tool calls go in assistant messages, and images, search results and tool results in user
    messages."""
    role = site.message.role
    kind = site.block.type
    if role == _ROLE_OF[kind] or role not in ("user", "assistant"):
        return
    if kind in THINKING:
        fix = guess(removing_block(site.path, "remove the block"))
    else:
        fix = Fix(f"give it to the {_ROLE_OF[kind]}", partial(_split_by_role, index=int(site.path[1])))
        # A call or a result is the same whoever holds it, but what else goes to the user gains the user's authority.
        moved = {other for other in site.message.types if _ROLE_OF.get(other, role) != role}
        fix = guess(fix, unless=moved <= {"tool_use", "tool_result"})
    yield Problem(site.path, f"A `{kind}` block cannot be in a message of the {role}.", _api_wrong_role(site), fix=fix)


def _without_citations(block: Json) -> Json:
    if block.get("type") == "text":
        return without(block, "citations")
    return block | {"content": [without(part, "citations") for part in block["content"] if isinstance(part, dict)]}


def _cites(block: Block) -> bool:
    return any(part.get("type") == "text" and part.get("citations") for _, part in nested_blocks(block.fields))


@family.block(
    "document",
    *_CITATIONS_IN,
    failing=case(ASK, assistant(DOCUMENT), AGAIN, via=Envelope(api_version=NEW_VERSION)),
    passing=case(ASK, assistant(DOCUMENT), AGAIN, via=Envelope(api_version=OLD_VERSION)),
)
def content_in_new_version(site: BlockSite) -> Problems:
    """API version 2026-10-21 rejects documents in an assistant message, and cited text in a user message. While the
    version is unknown this is a warning."""
    version = site.setting.version
    role = site.message.role
    if version not in (None, NEW_VERSION):
        return
    if role == "assistant" and site.block.type == "document":
        what = "a document in an assistant message"
        fix = removing_block(site.path, "remove it, since the old version ignored it")
    elif role == "user" and site.block.type in _CITATIONS_IN and _cites(site.block):
        what = "citations in a user's text"
        fix = changing(site.path, _without_citations, "remove the citations")
    else:
        return
    message = f"API version {NEW_VERSION} rejects {what}."
    yield Problem(site.path, message, severity=error_if(version), fix=guess(fix) if version else None)


def _half_characters(value: Json, path: Path) -> Problems:
    if isinstance(value, str) and _SURROGATE.search(value):
        yield Problem(
            path,
            "This text holds half of a character, as when a string is cut in the middle of an emoji.",
            api_message="The request body is not valid JSON: …",
            fix=setting_to(path, _SURROGATE.sub("\ufffd", value), "replace it with \ufffd"),
        )
    for key, child in children(value):
        yield from _half_characters(child, (*path, key))


def _judge_characters(part: Part, path: Path) -> Problems:
    if _ESCAPED_SURROGATE.search(part.raw):
        yield from _half_characters(part.value, path)


@family.message(failing=case(user("Is the pass open? \ud83d")), passing=case(user("Is the pass open? \U0001f3d4")))
def half_a_character(site: MessageSite) -> Problems:
    """Half of a surrogate pair makes the whole body invalid JSON. JSON writes some characters, such as emoji, as a pair
    of escapes. The usual cause is JavaScript's `slice` on a tool's output."""
    yield from _judge_characters(site.message, site.path)


@family.parameter.also(half_a_character)
def _half_a_character_in_parameter(site: ParameterSite) -> Problems:
    if site.name != "messages":  # which is a parameter only if it is no list, and is reported for that
        yield from _judge_characters(site.part, site.path)


def _prefills(model: Model) -> bool:
    return "prefill" in model.features


@family.request(
    "prefill",
    failing=case(ASK, assistant("The pass is "), on=_prefills),
    passing=case(ASK, assistant("The pass is"), on=_prefills),
)
def prefill_ends_in_space(site: RequestSite) -> Problems:
    """A prefill cannot end in white space, since the model continues from its last character."""
    path = site.prompt.features["prefill"]
    message = site.request.messages[-1]
    words = message.blocks[-1].text()
    if not words.strip() or words == words.rstrip():
        return
    text_path = (*path, "content")
    if not isinstance(message.content, str):
        text_path = (*text_path, len(message.blocks) - 1, "text")
    yield Problem(
        path,
        "A prefill cannot end in white space.",
        api_message="messages: final assistant content cannot end with trailing whitespace",
        fix=setting_to(text_path, words.rstrip(), "trim it"),
    )
