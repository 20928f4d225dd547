"""The keyword arguments of an SDK call, as the request that they would send."""

from inspector.api.analysis import Analysis
from inspector.api.envelope import ID_HEADERS, Envelope, beta_list, with_ids
from inspector.api.request import Request
from inspector.api.values import Object, as_object, as_text, without

_NOT_IN_THE_BODY = ("extra_body", "extra_headers", "extra_query", "timeout", *ID_HEADERS)
_HEADERS_KEPT = ("anthropic-beta", "anthropic-version", *ID_HEADERS.values())


def request_from_arguments(arguments: Object, *, counting: bool = False, analysis: Analysis | None = None) -> Request:
    headers = {header: arguments.get(name) for name, header in ID_HEADERS.items()}
    headers |= {name.lower(): value for name, value in as_object(arguments.get("extra_headers")).items()}
    body = without(arguments, *_NOT_IN_THE_BODY) | as_object(arguments.get("extra_body"))
    betas = beta_list(headers.get("anthropic-beta"))
    if betas is not None:  # the header replaces the argument
        body = without(body, "betas")
    envelope = Envelope(
        betas=betas,
        api_version=as_text(headers.get("anthropic-version")) or None,
        counting=counting,
        left_out=(*without(headers, *_HEADERS_KEPT), *as_object(arguments.get("extra_query"))),
    )
    return Request.of(body, with_ids(envelope, {name: as_text(value) for name, value in headers.items()}), analysis)
