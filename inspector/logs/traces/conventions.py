"""What one span says of a call to a model, in whichever convention it is written.

Only OpenInference's instrumentation of the SDK keeps the request itself. The others are rebuilt, and so approximate.
"""

from collections.abc import Iterable

from msgspec.structs import replace

from inspector.api.envelope import Envelope, beta_list, envelope_for, is_messages_url
from inspector.api.exchange import Exchange
from inspector.api.pool import MessagePool
from inspector.api.request import Request, request_from_arguments
from inspector.base.errors import InputError
from inspector.base.jsontext import compact_bytes, loads
from inspector.base.regex import Regex
from inspector.base.values import (
    Object,
    as_list,
    as_number,
    as_object,
    as_text,
    dig,
    objects,
    without,
    without_nulls,
)
from inspector.logs import http
from inspector.logs.call_errors import error_body, quoted_refusal
from inspector.logs.code.python_syntax import printed_value
from inspector.logs.json_record import Record
from inspector.logs.reading import milliseconds, milliseconds_between
from inspector.logs.traces import contents
from inspector.logs.traces.encodings import Attributes, TraceSpan
from inspector.logs.traces.events import MessageEvent, as_attributes

# The names of each fact, in the GenAI conventions, the Anthropic SDK, OpenLLMetry and OpenInference.
_MODEL = ("gen_ai.request.model", "llm.request.model_name", "llm.model_name", "gen_ai.response.model")
_ANSWERING_MODEL = ("gen_ai.response.model", "llm.response.model_name", *_MODEL)
_PROVIDER = ("gen_ai.provider.name", "gen_ai.system", "llm.system", "llm.provider")
_PROMPT_TOKENS = ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt")
_OUTPUT_TOKENS = ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion")
_READ_TOKENS = (
    "gen_ai.usage.cache_read.input_tokens",
    "gen_ai.usage.cache_read_input_tokens",
    "gen_ai.usage.input_tokens.cached",
    "gen_ai.usage.details.cache_read_input_tokens",
    "llm.token_count.prompt_details.cache_read",
)
_WRITTEN_TOKENS = (
    "gen_ai.usage.cache_write.input_tokens",
    "gen_ai.usage.cache_creation.input_tokens",
    "gen_ai.usage.cache_creation_input_tokens",
    "gen_ai.usage.input_tokens.cache_write",
    "gen_ai.usage.details.cache_creation_input_tokens",
    "llm.token_count.prompt_details.cache_write",
)
_SETTINGS = {
    "gen_ai.request.max_tokens": ("max_tokens",),
    "gen_ai.request.temperature": ("temperature",),
    "gen_ai.request.top_p": ("top_p",),
    "gen_ai.request.top_k": ("top_k",),
    "gen_ai.request.stop_sequences": ("stop_sequences",),
    "gen_ai.request.reasoning.level": ("output_config", "effort"),
    "anthropic.request.service_tier": ("service_tier",),
    "anthropic.thinking.type": ("thinking", "type"),
    "anthropic.thinking.budget_tokens": ("thinking", "budget_tokens"),
}
_INVOCATION_SETTINGS = ("max_tokens", "temperature", "system", "thinking", "output_config")
_STOP_REASONS = {
    "stop": "end_turn",
    "length": "max_tokens",
    "tool_call": "tool_use",
    "tool_calls": "tool_use",
    "content_filter": "refusal",
}
_INFERENCE = ("chat", "text_completion", "completion", "generate_content")

_SDK_HEADERS = "x-stainless-"  # with which its helpers name themselves
_HIDDEN = "__REDACTED__"  # OpenInference puts this in place of what it was told to hide
_OMITTED = Regex(r"NOT_GIVEN|<anthropic\.(?:Omit|NotGiven) object at \w+>")
_PRINTED_BLOCK = Regex(rb'"\w+Block(?:\[\w+\])?\(')


def is_model_call(span: TraceSpan) -> bool:
    """Whether it is one call to a model. An agent's span names a model too, and sums up the usage of its calls."""
    attributes = span.attributes
    kind = attributes.text("openinference.span.kind").upper()
    if kind not in ("", "UNKNOWN"):
        return kind == "LLM"
    if operation := attributes.text("gen_ai.operation.name", "llm.request.type"):
        return operation in _INFERENCE
    route = attributes.text("http.route")
    return bool(attributes.text(*_MODEL)) and (not route or _is_count(span) or is_messages_url(route))


def is_to_claude(span: TraceSpan) -> bool:
    """Whether the call went to Claude or through Anthropic's SDK. A cloud names itself as the provider."""
    names = " ".join((span.scope, *map(span.attributes.text, (*_PROVIDER, *_MODEL)))).lower()
    return "anthropic" in names or "claude" in names


def exchange_of(span: TraceSpan, pool: MessagePool) -> Exchange:
    attributes = span.attributes
    exact = _exact_request(span, pool)
    request = exact or _rebuilt_request(attributes, pool)
    first_chunk = as_number(attributes.get("gen_ai.response.time_to_first_chunk"))
    response = _response(span)
    exchange = Exchange(
        request=replace(request, envelope=_envelope(span, request.envelope)),
        status=attributes.count("http.response.status_code") or (200 if response else None),
        response=response,
        duration_ms=milliseconds_between(span.start, span.end),
        first_byte_ms=milliseconds(first_chunk and 1000 * first_chunk),
        request_id=attributes.text("anthropic.request.id"),
        approximate=exact is None or _HIDDEN in attributes.text("input.value"),
        traced=True,
    )
    return _with_error(exchange, span) if span.failed else exchange


def with_messages(exchange: Exchange, told: Iterable[MessageEvent]) -> Exchange:
    """The exchange of a span without content, with the prompt and the reply that its events tell."""
    attributes = Attributes(as_attributes(told))
    if not attributes:
        return exchange
    request = exchange.request
    body = compact_bytes(request.body | contents.prompt_in(attributes))
    exchange = replace(exchange, request=Request.parse(request.pool, body, request.envelope))
    content, finish_reason = contents.reply_in(attributes)
    if exchange.failed or not content:
        return exchange
    reply = {"type": "message", "role": "assistant", "content": content}
    ending = {"stop_reason": _STOP_REASONS.get(finish_reason, finish_reason)} if finish_reason else {}
    return replace(exchange, status=exchange.status or 200, response=reply | ending | as_object(exchange.response))


def _is_count(span: TraceSpan) -> bool:
    return span.name.endswith(("count_tokens", "countTokens"))


def _envelope(span: TraceSpan, given: Envelope) -> Envelope:
    """The envelope, with what the call's arguments gave. A client's default headers are not among those."""
    url = span.attributes.text("url.full")
    betas = given.betas or beta_list(span.attributes.get("anthropic.beta"))
    if betas is None and span.scope.startswith("com.anthropic.sdk"):
        betas = ()  # the SDK notes the header whenever it sends one
    told = envelope_for(url, betas=betas, version=given.api_version, time=span.start)
    return replace(
        told,
        counting=_is_count(span),
        workspace_id=given.workspace_id,
        user_profile_id=given.user_profile_id,
        left_out=tuple(name for name in given.left_out if not name.startswith(_SDK_HEADERS)),
    )


# The request


def _exact_request(span: TraceSpan, pool: MessagePool) -> Request | None:
    """The request that the SDK made of its arguments, if the span holds them whole."""
    try:
        call = Record.parse(http.body_bytes(span.attributes.text("input.value") or "{}"))
    except InputError:  # hidden, or cut off by a limit on attributes
        return None
    if not _is_sdk_call(span, call):
        return None
    given: Object = {key: [] if key == "messages" else call.get(key) for key in call.members}
    # A helper such as `stream` or `parse` adds to its arguments, and the parameters are noted after that.
    given |= without(as_object(span.attributes.json("llm.invocation_parameters")), "messages")
    arguments = {key: value for key, value in given.items() if not _OMITTED.fullmatch(as_text(value))}
    if isinstance(arguments.get("output_format"), str):  # the name of a class
        if not dig(arguments, "output_config", "format"):
            return None
        del arguments["output_format"]
    messages = [_with_blocks_as_sent(bytes(message)) for message in call.items("messages")]
    if None in messages or isinstance(arguments.get("tools"), str):
        return None
    request = request_from_arguments(arguments, pool=pool)
    if not request.messages:  # `extra_body` may have replaced them
        request = request.with_messages(map(pool.message, filter(None, messages)))
    return replace(request.drop("betas"), envelope=replace(request.envelope, betas=request.betas))


def _is_sdk_call(span: TraceSpan, call: Record) -> bool:
    """Whether the input is a call of Anthropic's SDK. A framework's has `messages` too, in a form of its own."""
    if "model" not in call or not call.is_array("messages"):
        return False
    if "openinference" in span.scope:
        return "anthropic" in span.scope
    name = span.name.lower()
    is_own_wrapper = span.attributes.text(*_PROVIDER) == "anthropic" and "max_tokens" in call
    return "messages" in name or (is_own_wrapper and "completion" not in name)  # LiteLLM's spans have that name


def _with_blocks_as_sent(raw: bytes) -> bytes | None:
    """The message, in which older versions print a reply's blocks as Python does. None if one cannot be read back."""
    if not _PRINTED_BLOCK.search(raw):
        return raw
    message = loads(raw)
    printed = as_list(dig(message, "content"))
    if not any(isinstance(block, str) for block in printed):
        return raw
    blocks = [printed_value(block) if isinstance(block, str) else block for block in printed]
    return None if None in blocks else compact_bytes(message | {"content": blocks})


def _rebuilt_request(attributes: Attributes, pool: MessagePool) -> Request:
    parameters = as_object(attributes.json("llm.invocation_parameters"))
    body = {"model": attributes.text(*_MODEL) or as_text(parameters.get("model"))}
    body |= {key: parameters[key] for key in _INVOCATION_SETTINGS if parameters.get(key)}
    body |= contents.prompt_in(attributes)
    request = Request.parse(pool, compact_bytes(body), Envelope())
    for name, path in _SETTINGS.items():
        if attributes.get(name) is not None:
            request = request.set(path, attributes[name])
    return request


# The answer


def _response(span: TraceSpan) -> Object | None:
    attributes = span.attributes
    recorded = as_object(attributes.json("output.value"))
    if _is_count(span):
        tokens = attributes.count("anthropic.message.count_tokens.input_tokens") or recorded.get("input_tokens")
        return {"input_tokens": tokens} if tokens else None
    if recorded.get("type") == "message" and "usage" in recorded:
        return without_nulls(recorded) | {"content": list(map(without_nulls, objects(recorded.get("content"))))}
    content, finish_reason = contents.reply_in(attributes)
    usage = _usage(attributes)
    if not content and not usage:
        return None
    finish_reason = (
        attributes.text("anthropic.message.stop_reason", "llm.finish_reason")
        or as_text(dig(attributes.get("gen_ai.response.finish_reasons"), 0))
        or finish_reason
    )
    category = attributes.text("anthropic.message.stop_details.category")
    response = {
        "id": attributes.text("gen_ai.response.id"),
        "type": "message",
        "role": "assistant",
        "model": attributes.text(*_ANSWERING_MODEL),
        "content": content,
        "stop_reason": _STOP_REASONS.get(finish_reason, finish_reason),
        "stop_details": category and {"type": "refusal", "category": category},
        "usage": usage,
    }
    return {key: value for key, value in response.items() if value}


def _usage(attributes: Attributes) -> Object:
    """The usage as the API counts it."""
    prompt = attributes.count(*_PROMPT_TOKENS)
    read = attributes.count(*_READ_TOKENS)
    written = attributes.count(*_WRITTEN_TOKENS)
    output = attributes.count(*_OUTPUT_TOKENS)
    if not (prompt or read or written or output):
        return {}
    usage = contents.usage_from_totals(prompt=prompt, read=read, written=written, output=output)
    names = {key: f"anthropic.usage.cache_creation.{key}" for key in contents.WRITES_BY_TTL}
    if attributes.first(*names.values()) is not None:
        usage["cache_creation"] = {key: attributes.count(name) for key, name in names.items()}
    if tier := attributes.text("anthropic.response.service_tier"):
        usage["service_tier"] = tier
    return usage


def _with_error(exchange: Exchange, span: TraceSpan) -> Exchange:
    """The exchange with the API's refusal, or else with why its reply is missing or incomplete."""
    kind = span.attributes.text("error.type", "exception.type")
    reason = span.error_message or kind or "the span does not say why"
    if exchange.response:
        return replace(exchange, failure=f"The reply broke off: {reason}")
    if refusal := quoted_refusal(span.error_message):
        return refusal.applied_to(exchange)
    if exchange.refused:  # the SDK's own spans keep only the error's type
        return replace(exchange, response=error_body(kind, span.error_message), failure=kind)
    return replace(exchange, failure=f"The call was never answered: {reason}")
