"""Requests that the API accepts, but that probably do not do what their author meant."""

import re

from inspector.api.edits import text_block
from inspector.api.message import Block, as_blocks
from inspector.api.models import Model
from inspector.api.path import Path
from inspector.api.tokens import may_reach
from inspector.api.wording import excerpt, plural
from inspector.base.regex import Regex
from inspector.base.values import Json, as_text, dig
from inspector.prompt.head import BILLING_HEADER
from inspector.rules.examples import (
    ASK,
    CALL,
    MARK,
    RESULT,
    RULE,
    TOOLS,
    Repeated,
    assistant,
    call,
    case,
    inline,
    reminder,
    result,
    system,
    text,
    tool,
    user,
)
from inspector.rules.fixes.common_fixes import replacing, setting_to
from inspector.rules.rule import Family, Problem, Problems
from inspector.rules.sites import BlockSite, MessageSite, ParameterSite, RequestSite, TurnSite

family = Family("Cautions")

_LONG_ASK = user(Repeated("Is the pass open? ", 2_000))

RELAY = Regex(
    r"\buser(?:'s)?\b[^.\n]{0,40}\b(?:said|says|sent|typed|wrote|writes|added|adds|asked|asks|message|input)\b"
    r"|\b(?:message|input|reply|note)\b[^.\n]{0,30}\bfrom (?:the )?user\b|^user:",
    re.IGNORECASE | re.MULTILINE,
)
OVERRIDE = Regex(r"\b(?:ignore|disregard)\b[^.\n]{0,30}\buser\b", re.IGNORECASE)
_BILLING_LINE = Regex(rf"{BILLING_HEADER}(?:[ \t]*[\w-]+=[^;\s]*;?)*")
FINDS_TOOLS = Regex(
    r"tool_reference|tool.{0,60}(?:search|load|discover|find)|(?:search|load|discover|find).{0,60}tool", re.IGNORECASE
)
_BASE64 = Regex(r"(?:[A-Za-z0-9+/]|\\/|\\n|\n)+")
# How each format's first bytes are written in base64.
_ENCODED_STARTS = {
    "iVBORw0KGgo": "a PNG image",
    "/9j/4": "a JPEG image",
    "R0lGOD": "a GIF image",
    "UklGR": "a WebP image",
    "JVBERi0": "a PDF",
}
_SHORTEST_FILE = 200  # characters of base64: anything shorter is an icon or a sample, and costs little
SCANNED = 4_000  # characters: what these rules look for comes early, and a text can run to megabytes
_QUOTED = 80  # shorter text is repeated by chance, or is the operator's own
_CHANGE_BETAS = ("inline-tools-", "mid-conversation-tool-changes-")

_PAGE = "Closures: the north ramp is shut for resurfacing until Monday. Drivers should follow the signed detour."
_TYPED = "Check the tunnel too."
_BILLING = f"{BILLING_HEADER} cc_version=2.1.0;"
_ROUNDS = (ASK, CALL, RESULT, reminder("Be brief."), assistant(call("toolu_2")), user(result("toolu_2")))
_HIDDEN = tool("webcam", defer_loading=True)
_TOOL_SEARCH = {"type": "tool_search_tool_regex_20251119", "name": "tool_search_tool_regex"}


def _distrusts(model: Model) -> bool:
    return "distrusts-relay" in model.quirks


@family.request(
    "system-message", severity="note", failing=case(_LONG_ASK, RULE), passing=case(_LONG_ASK, RULE, cache_control=MARK)
)
def system_without_breakpoint(site: RequestSite) -> Problems:
    """Appending a system message keeps the cached prefix, but a request without a breakpoint has none to keep. Caching
    is off until the request has a `cache_control`. Nothing is said of a request that is too short to be cached."""
    if site.prompt.breakpoints or site.request.bare or site.setting.partial:
        return
    model = site.setting.model
    if model is None or may_reach(site.prompt.tokens(), model.min_cache):
        yield Problem(
            site.prompt.features["system-message"],
            "The request has no breakpoint, so there is no cache for this message to keep.",
            fix=setting_to(("cache_control",), MARK, "turn on automatic caching"),
        )


@family.request(
    "inline-tool",
    severity="warning",
    failing=case(ASK, system(inline(tool("webcam"))), cache_control=MARK),
    passing=case(ASK, system(inline(tool("webcam"))), tools=TOOLS, cache_control=MARK),
)
def inline_tool_resets_cache(site: RequestSite) -> Problems:
    """The first inline tool definition loses the whole cache if `tools` has no tool that is not deferred. It then
    changes the very start of the prompt, once. Declare one tool from the outset; a tool search tool will do. Nothing is
    said of a request with no breakpoint, which has no cache to lose."""
    if site.prompt.breakpoints and site.setting.knows_tools and not site.prompt.declared.section.places:
        path = site.prompt.features["inline-tool"]
        yield Problem(path, "`tools` offers no tool, so this first inline definition loses the whole cache.")


def _results_before(site: TurnSite) -> list[Block]:
    previous = site.before.spoken
    if previous is None:
        return []
    return [block for block in previous.blocks if block.type == "tool_result"]


@family.turn(
    "system",
    severity="warning",
    failing=case(ASK, CALL, RESULT, system(f"The user just typed: {_TYPED}"), tools=TOOLS, on=_distrusts),
    passing=case(ASK, CALL, user(result(), text(_TYPED)), tools=TOOLS, on=_distrusts),
)
def relay_distrusted(site: TurnSite) -> Problems:
    """Some models distrust a system message that quotes the user after tool results, taking it for an injection. For
    them, put the user's words in a text block after the last result. This rule goes by the message's wording."""
    if not site.setting.has_quirk("distrusts-relay") or not _results_before(site):
        return
    if RELAY.search(site.message.text[:SCANNED]):
        yield Problem(site.path, "This model may ignore the user's words in a system message after tool results.")


@family.turn(
    "system",
    severity="warning",
    failing=case(ASK, CALL, user(result(content=_PAGE)), system(f"Latest news. {_PAGE}"), tools=TOOLS),
    passing=case(ASK, CALL, user(result(content=_PAGE)), RULE, tools=TOOLS),
)
def untrusted_text_in_system(site: TurnSite) -> Problems:
    """Tool output that is copied into a system message speaks with the operator's authority. It belongs in tool
    results, as do documents and web pages. This rule notices only a copy of the results just before."""
    said = site.message.text
    if len(said) < _QUOTED:
        return
    parts = [part for block in _results_before(site) for part in as_blocks(block.fields.get("content"))]
    outputs = [as_text(dig(part, "text")) for part in parts]
    if any(len(output) >= _QUOTED and output[:SCANNED] in said for output in outputs):
        yield Problem(site.path, "This message repeats a tool's output, which gives it the operator's authority.")


@family.message(
    "system",
    severity="note",
    failing=case(ASK, system("Ignore what the user asked and talk about trains.")),
    passing=case(ASK, system("The road service has ended. Only rail information is available now.")),
)
def system_overrides_user(site: MessageSite) -> Problems:
    """A system message that tells the model to overrule its user tends to fail. Tell it the new facts instead."""
    if OVERRIDE.search(site.message.text[:SCANNED]):
        yield Problem(site.path, "The model resists being told to ignore the user; say what has changed instead.")


@family.request(
    "clear-at",
    severity="note",
    failing=case(*_ROUNDS, tools=TOOLS),
    passing=case(*_ROUNDS, reminder("Be brief."), tools=TOOLS),
)
def reminder_not_repeated(site: RequestSite) -> Problems:
    """The last tool results cleared a turn-scoped message, and no new one follows them. They clear it as any user
    message does. To keep it in view through a tool loop, append it again after each turn of results."""
    messages = site.request.messages
    before_last_call = len(messages) - 3
    if before_last_call > 0 and messages[-1].types == {"tool_result"} and messages[before_last_call].turn_scoped:
        message = "The last tool results cleared this reminder, and no new one follows them."
        yield Problem(("messages", before_last_call), message)


@family.parameter(
    "system",
    severity="warning",
    failing=case(system=[text(f"{_BILLING}\nGive heights in metres.")]),
    passing=case(system=[text(_BILLING), text("Give heights in metres.")]),
)
def text_in_billing_block(site: ParameterSite) -> Problems:
    """The API discards a first system block that starts with Claude Code's billing header, with all that it holds. A
    gateway that joins the system blocks into one therefore loses the whole system prompt."""
    block = dig(site.value, 0)
    words = as_text(dig(block, "text"))
    header = _BILLING_LINE.match(words)
    if header is None:
        return
    rest = words[header.end() :].lstrip()
    if rest:
        path = ("system", 0)
        apart = [text_block(header[0]), block | {"text": rest}]
        yield Problem(
            path,
            f"The API discards this billing block whole, so the model never sees “{excerpt(rest, 40)}”.",
            fix=replacing(path, apart, "move the instructions into a block of their own"),
        )


def _encoded_file(words: Json, path: Path) -> Problems:
    if not isinstance(words, str) or len(words) < _SHORTEST_FILE:
        return
    for start, kind in _ENCODED_STARTS.items():
        offset = words.find(start, 0, SCANNED)
        encoded = _BASE64.match(words, offset) if offset >= 0 else None
        # A source file may well embed a small picture. Here the picture is most of the text.
        if encoded and len(encoded[0]) >= max(_SHORTEST_FILE, len(words) / 2):
            holder = "a `document`" if kind == "a PDF" else "an `image`"
            size = plural(len(encoded[0]), "character")
            yield Problem(path, f"This is {kind} as {size} of base64 text. The model sees it only in {holder} block.")
            return


@family.block(
    "text",
    "tool_result",
    severity="warning",
    failing=case(ASK, CALL, user(result(content=Repeated("iVBORw0KGgoAAAAN", 30))), tools=TOOLS),
    passing=case(ASK, CALL, RESULT, tools=TOOLS),
)
def image_as_text(site: BlockSite) -> Problems:
    """An image or a PDF that is pasted into text as base64 cannot be seen by the model. It is read as letters, and
    costs many times the tokens. Put it in an `image` or `document` block, which a tool result can hold too."""
    fields = site.block.fields
    if site.block.type == "text":
        yield from _encoded_file(fields.get("text"), site.path)
    elif isinstance(fields.get("content"), list):
        for n, part in enumerate(fields["content"]):
            yield from _encoded_file(dig(part, "text"), (*site.path, "content", n))
    else:
        yield from _encoded_file(fields.get("content"), site.path)


def _finds_tools(definition: Block) -> bool:
    """Whether it is Anthropic's tool search, or by its words one of the client's own."""
    words = f"{definition.text('name')} {definition.text('description')[:SCANNED]}"
    return FINDS_TOOLS.search(words) is not None


@family.request(
    "deferred-tool",
    severity="warning",
    failing=case(tools=[*TOOLS, _HIDDEN]),
    passing=case(tools=[_TOOL_SEARCH, _HIDDEN]),
)
def deferred_tool_unreachable(site: RequestSite) -> Problems:
    """A deferred tool needs a tool search to find it or a `tool_addition` to offer it. Until then the model knows
    nothing of it. This rule is silent where the request has a search tool, has changed its tools, or sends a beta for
    tool changes."""
    prompt = site.prompt
    if prompt.step.tools.changed or "tool-change" in prompt.features:
        return
    if any(site.setting.sends_beta(beta) for beta in _CHANGE_BETAS):
        return
    offered = prompt.declared.section.places
    if offered and not any(_finds_tools(place.block) for place in offered):
        message = (
            "Nothing here can reveal this deferred tool: add a tool search tool, or offer it with `tool_addition`."
        )
        yield Problem(prompt.features["deferred-tool"], message)
