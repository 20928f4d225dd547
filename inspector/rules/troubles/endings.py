"""How a reply ended."""

from inspector.api.exchange import Exchange
from inspector.api.message import THINKING, is_tool_call
from inspector.api.wording import excerpt
from inspector.base.values import Json, Object, as_count, as_object, as_text, dig, objects
from inspector.rules.examples import (
    ASK,
    CALL,
    RESULT,
    SEARCH,
    SEARCH_CALL,
    SEARCH_RESULT,
    TOOLS,
    answer,
    assistant,
    call,
    case,
    text,
)
from inspector.rules.rule import Family, Problem, Problems, Severity
from inspector.rules.sites import RunSite
from inspector.rules.troubles.tool_names import acts

family = Family("The agent's run", troubles=True)

_PROBE = 1  # `max_tokens` of a call that warms the cache or tries a key
_LABEL = 32  # `max_tokens` up to which only the first words are wanted, as by a classifier
_TERSE = 64  # and up to which that may be so
_NO_WORDS = 10  # output tokens: a reply that was billed more had content, which the log has left out
_EXPLANATION = 160  # characters
_STOPPED_SHORT = ("max_tokens", "model_context_window_exceeded", "server_timeout", "refusal")
_FINISHED = case(response=answer(text("Yes, until dusk.")))


def _unfinished_block(exchange: Exchange) -> Object:
    """The block that was being written when a reply stopped short."""
    set_aside = dig(exchange.response, "incomplete_content")
    blocks = objects(set_aside) or objects([set_aside]) or objects(exchange.content)
    return blocks[-1] if blocks else {}


def whole_blocks(exchange: Exchange) -> list[Object]:
    """The blocks of a reply, without one that was cut off."""
    blocks = objects(exchange.content)
    stopped_short = exchange.stop_reason in _STOPPED_SHORT or bool(exchange.failure)
    if stopped_short and blocks and blocks[-1] is _unfinished_block(exchange):
        return blocks[:-1]
    return blocks


def _says_nothing(content: list[Json]) -> bool:
    """Whether content is no more than thinking and blank text."""
    said = [block for block in objects(content) if as_text(block.get("type")) not in THINKING]
    return all(block.get("type") == "text" and not as_text(block.get("text")).strip() for block in said)


def _where_it_stopped(site: RunSite) -> str:
    """The place in a reply at which it stopped short, if that makes the reply useless."""
    block = _unfinished_block(site.exchange)
    if is_tool_call(block):
        return f" inside its call to `{as_text(block.get('name'))}`, whose input is incomplete and must not be run"
    if as_text(block.get("type")) in THINKING and _says_nothing(site.exchange.content):
        return " while it was still thinking, so it holds no answer"
    if site.request.get("output_config", "format") or site.request.get("output_format"):
        return ", so its JSON is incomplete"
    return ""


@family.run(
    severity="warning",
    failing=case(tools=TOOLS, response=answer(call(), stop_reason="max_tokens")),
    passing=case(max_tokens=1, response=answer(text("Yes"), stop_reason="max_tokens")),
)
def reply_cut_off(site: RunSite) -> Problems:
    """The reply is incomplete: it reached `max_tokens` or the server's time limit, or its stream broke. A tool call
    that is cut off can look whole, with some of its arguments missing. If the client runs it, the model is told only of
    those, and tries the same again. A limit of a few tokens is taken to be meant."""
    exchange = site.exchange
    limit = as_count(site.request.get("max_tokens"))
    is_known = site.request.get("max_tokens") is not None
    if exchange.stop_reason == "server_timeout":
        yield Problem((), f"The reply was cut off by the server's time limit{_where_it_stopped(site)}.")
    elif exchange.failure and exchange.content and not exchange.stop_reason:  # a user who interrupts does this too
        yield Problem((), f"The reply broke off{_where_it_stopped(site)}.", severity="note")
    elif exchange.stop_reason == "max_tokens":
        where = _where_it_stopped(site)
        if is_known and limit <= (_PROBE if where else _LABEL):
            return
        severity: Severity = "note" if is_known and limit <= _TERSE and not where else "warning"
        figure = f" ({limit:,})" if is_known else ""
        message = f"The reply was cut off by `max_tokens`{figure}{where}. Raise the limit, or ask for less at a time."
        yield Problem(("max_tokens",) if is_known else (), message, severity=severity)


@family.run(
    severity="warning",
    failing=case(response=answer(text("Yes, un"), stop_reason="model_context_window_exceeded")),
    passing=_FINISHED,
)
def out_of_context(site: RunSite) -> Problems:
    """The reply stopped because the context window was full. The API takes a request that leaves less room than
    `max_tokens`, so a higher limit does not help."""
    if site.exchange.stop_reason == "model_context_window_exceeded":
        where = _where_it_stopped(site)
        yield Problem((), f"The context window filled up and cut the reply off{where}. Compact or shorten the history.")


@family.run(severity="warning", failing=case(response=answer(stop_reason="refusal")), passing=_FINISHED)
def reply_refused(site: RunSite) -> Problems:
    """The reply is a refusal, or could not be made to fit its schema. Both come with status 200, so a client that does
    not read `stop_reason` takes them for an answer."""
    if site.exchange.stop_reason == "schema_enforcement_failed":
        yield Problem((), "The reply stopped with `schema_enforcement_failed`: its output did not fit the schema.")
    elif site.exchange.stop_reason == "refusal":
        details = as_object(dig(site.exchange.response, "stop_details"))
        category = f" ({details['category']})" if as_text(details.get("category")) else ""
        explanation = excerpt(as_text(details.get("explanation")), _EXPLANATION)
        ending = f": {explanation}" if explanation else "."
        yield Problem((), f"The reply is a refusal{category}{ending}")


def _may_have_nothing_to_add(site: RunSite) -> bool:
    step = site.prompt.step
    calls = [made.block.fields for made in step.calls.answered.values()]
    has_acted = bool(calls) and all(map(acts, calls)) and not any(pair.failed for pair in site.news.answered)
    return step.speaker == "assistant" or (has_acted and not step.calls.past_results)


def _why_empty(site: RunSite) -> str:
    if site.exchange.stop_reason == "stop_sequence":
        return " It met one of the `stop_sequences` before its first word."
    step = site.prompt.step
    if step.calls.answered and step.calls.past_results:
        return " Text after tool results is a known cause."
    return ""


@family.run(severity="warning", failing=case(ASK, CALL, RESULT, tools=TOOLS, response=answer()), passing=_FINISHED)
def reply_empty(site: RunSite) -> Problems:
    """The model ended its turn without a word or a call. The user sees nothing, and the same request is likely to get
    the same again. It is a note where the model may have had nothing to add: after a prefill, or
    after calls that only act, such as sending a message."""
    exchange = site.exchange
    is_recorded = isinstance(dig(exchange.response, "content"), list)
    if exchange.stop_reason not in ("end_turn", "stop_sequence") or not is_recorded:
        return
    if not _says_nothing(exchange.content) or site.request.get("compaction"):
        return
    has_thought = any(as_text(block.get("type")) in THINKING for block in objects(exchange.content))
    if not has_thought and as_count(dig(exchange.response, "usage", "output_tokens")) > _NO_WORDS:
        return
    what = "holds only thinking" if has_thought else "is empty"
    severity: Severity = "note" if _may_have_nothing_to_add(site) else "warning"
    yield Problem((), f"The reply {what}.{_why_empty(site)}", severity=severity)


@family.run(
    severity="warning",
    failing=case(tools=[SEARCH], response=answer(SEARCH_CALL, SEARCH_RESULT, stop_reason="pause_turn")),
    passing=case(ASK, assistant(SEARCH_CALL, SEARCH_RESULT), tools=[SEARCH], response=answer(text("Yes."))),
)
def pause_not_resumed(site: RunSite) -> Problems:
    """A reply stopped with `pause_turn` and was not sent back, so its turn never finished. The API pauses a long turn
    of server tools, and goes on when what it has sent comes back as the last message. The finding is withdrawn once a
    request does so."""
    messages = site.request.messages
    for pair in site.news.answered:
        is_preloaded = pair.result.get("type") == "tool_search_tool_result"  # a client writes these to load tools
        if pair.is_clients or pair.seen_in_reply or is_preloaded:
            continue
        index = int(pair.result_path[1])
        is_last_block = pair.result_path[3] == len(messages[index].blocks) - 1
        if is_last_block and index + 1 < len(messages) and site.prompt.steps[index + 2].new_input:
            message = "This turn ends on a server tool's result, as a paused one does, and was not resumed."
            yield Problem(pair.result_path, message, severity="note")
    if site.exchange.stop_reason == "pause_turn":
        message = "The reply paused (`pause_turn`), and the log does not resume it. Send it back as the last message."
        yield Problem((), message)
