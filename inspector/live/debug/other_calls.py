"""A call that is no single request, such as a Message Batch or an upload. It can be held, but not edited."""

from contextlib import suppress
from urllib.parse import urlsplit

from msgspec import Struct

from inspector.api.credentials import shown_url
from inspector.api.request import Request
from inspector.base.errors import InputError
from inspector.base.jsontext import loads_or_none
from inspector.base.values import dig, objects
from inspector.lineage.withheld import texts_in
from inspector.live.call import LiveCall

_READING = ("GET", "HEAD", "OPTIONS")
_SIGNING_IN = "/oauth/token"


def may_spend_or_tell(method: str, url: str) -> bool:
    """Endpoints are added all the time, so only those that are known to do neither are left out."""
    return method not in _READING and not urlsplit(url).path.endswith(_SIGNING_IN)


class OtherCall(Struct, frozen=True):
    method: str
    path: str
    body: bytes
    texts: tuple[str, ...]
    requests: tuple[Request, ...]  # the items of a batch

    @classmethod
    def of(cls, call: LiveCall, method: str) -> "OtherCall":
        body = call.body
        with suppress(InputError):
            body = call.unpacked_body()
        text = body.decode(errors="replace")
        value = loads_or_none(text)
        items = [item.get("params") for item in objects(dig(value, "requests"))]
        return cls(
            method=method,
            path=urlsplit(shown_url(call.url)).path,
            body=body,
            texts=tuple(texts_in(value or text)),
            requests=tuple(map(Request.of, objects(items))),
        )
