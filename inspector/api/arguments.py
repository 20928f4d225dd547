"""The keyword arguments of an SDK call, as the request that they would send."""

from inspector.api.analysis import Analysis
from inspector.api.envelope import Envelope, beta_list
from inspector.api.request import Request
from inspector.api.values import Object, as_object, as_text, without

_NOT_IN_THE_BODY = ("extra_body", "extra_headers", "extra_query", "timeout", "workspace_id", "user_profile_id")


def request_from_arguments(arguments: Object, *, counting: bool = False, analysis: Analysis | None = None) -> Request:
    headers = {name.lower(): value for name, value in as_object(arguments.get("extra_headers")).items()}
    body = without(arguments, *_NOT_IN_THE_BODY) | as_object(arguments.get("extra_body"))
    betas = beta_list(headers.get("anthropic-beta"))
    if betas is not None:  # the header replaces the argument
        body = without(body, "betas")
    version = as_text(headers.get("anthropic-version")) or None
    return Request.of(body, Envelope(betas=betas, api_version=version, counting=counting), analysis)
