"""Requests that the API accepts, but that probably do not do what their author meant."""

import re

from inspector.api.message import as_blocks
from inspector.api.models import Model
from inspector.api.values import as_text, dig
from inspector.rules.context import At, Context
from inspector.rules.examples import (
    ASK,
    CALL,
    MARK,
    RESULT,
    RULE,
    TOOLS,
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
from inspector.rules.rule import Family, Problem, Problems, setting_to

family = Family("Cautions")

_RELAY = re.compile(
    r"\buser(?:'s)?\b[^.\n]{0,40}\b(?:said|says|sent|typed|wrote|writes|added|adds|asked|asks|message|input)\b"
    r"|\b(?:message|input|reply|note)\b[^.\n]{0,30}\bfrom (?:the )?user\b|^user:",
    re.IGNORECASE | re.MULTILINE,
)
_OVERRIDE = re.compile(r"\b(?:ignore|disregard)\b[^.\n]{0,30}\buser\b", re.IGNORECASE)
_SCANNED = 4_000
_QUOTED = 80  # shorter text is repeated by chance, or is the operator's own
_PAGE = "Closures: the north ramp is shut for resurfacing until Monday. Drivers should follow the signed detour."
_TYPED = "Check the tunnel too."


def _distrusts(model: Model) -> bool:
    return "distrusts-relay" in model.quirks


@family.rule("request", severity="note", failing=case(ASK, RULE), passing=case(ASK, RULE, cache_control=MARK))
def system_without_breakpoint(context: Context) -> Problems:
    """Appending a system message keeps the cached prefix, but only if there is one. Caching is off until the request
    has a `cache_control`."""
    path = context.prompt.features.get("system-message")
    if path and not context.prompt.breakpoints and not (context.request.bare or context.setting.partial):
        fix = setting_to(("cache_control",), MARK, "turn on automatic caching")
        yield Problem(path, "The request has no breakpoint, so there is no cache for this message to keep.", fix=fix)


@family.rule(
    "request",
    severity="warning",
    failing=case(ASK, system(inline(tool("webcam")))),
    passing=case(ASK, system(inline(tool("webcam"))), tools=TOOLS),
)
def inline_tool_resets_cache(context: Context) -> Problems:
    """While `tools` has no tool that is not deferred, the first inline definition changes the very start of the prompt,
    and the whole cache is lost once. Declare one tool from the outset; a tool search tool will do."""
    path = context.prompt.features.get("inline-tool")
    if path and not context.prompt.declared.section.places and not (context.request.bare or context.setting.partial):
        yield Problem(path, "`tools` offers no tool, so this first inline definition loses the whole cache.")


@family.rule(
    "message",
    "system",
    severity="warning",
    failing=case(ASK, CALL, RESULT, system(f"The user just typed: {_TYPED}"), tools=TOOLS, on=_distrusts),
    passing=case(ASK, CALL, user(result(), text(_TYPED)), tools=TOOLS, on=_distrusts),
)
def relay_distrusted(at: At) -> Problems:
    """Some models take a system message that quotes the user after tool results for an injection. For them, put the
    user's words in a text block after the last result. This rule goes by the message's wording."""
    after_results = at.before.spoken and "tool_result" in at.before.spoken.types
    if after_results and at.setting.has_quirk("distrusts-relay") and _RELAY.search(at.message.text[:_SCANNED]):
        yield Problem(at.path, "This model may ignore the user's words in a system message after tool results.")


@family.rule(
    "message",
    "system",
    severity="warning",
    failing=case(ASK, CALL, user(result(content=_PAGE)), system(f"Latest news. {_PAGE}"), tools=TOOLS),
    passing=case(ASK, CALL, user(result(content=_PAGE)), RULE, tools=TOOLS),
)
def untrusted_text_in_system(at: At) -> Problems:
    """Whatever is in a system message speaks with the operator's authority. Tool output, documents and web pages
    belong in tool results. This rule notices only a copy of the results just before."""
    if at.before.spoken and "tool_result" in at.before.spoken.types and len(said := at.message.text) >= _QUOTED:
        contents = (block.fields.get("content") for block in at.before.spoken.blocks)
        outputs = (as_text(dig(block, "text")) for content in contents for block in as_blocks(content))
        if any(len(output) >= _QUOTED and output[:_SCANNED] in said for output in outputs):
            yield Problem(at.path, "This message repeats a tool's output, which gives it the operator's authority.")


@family.rule(
    "message",
    "system",
    severity="note",
    failing=case(ASK, system("Ignore what the user asked and talk about trains.")),
    passing=case(ASK, system("The road service has ended. Only rail information is available now.")),
)
def system_overrides_user(at: At) -> Problems:
    """Telling the model to overrule its user tends to fail. Tell it the new facts instead."""
    if _OVERRIDE.search(at.message.text[:_SCANNED]):
        yield Problem(at.path, "The model resists being told to ignore the user; say what has changed instead.")


_ROUNDS = (ASK, CALL, RESULT, reminder("Be brief."), assistant(call("toolu_2")), user(result("toolu_2")))


@family.rule(
    "request",
    severity="note",
    failing=case(*_ROUNDS, tools=TOOLS),
    passing=case(*_ROUNDS, reminder("Be brief."), tools=TOOLS),
)
def reminder_not_repeated(context: Context) -> Problems:
    """A turn of tool results clears a reminder like any other user message. To keep it in view through a tool loop,
    append it again after each turn of results."""
    messages = context.request.messages
    if len(messages) > 3 and messages[-1].types == {"tool_result"} and messages[-3].turn_scoped:
        message = "The last tool results cleared this reminder, and no new one follows them."
        yield Problem(("messages", len(messages) - 3), message)
