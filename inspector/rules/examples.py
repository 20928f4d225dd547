"""Builders for the small requests that illustrate and test each rule."""

from collections.abc import Callable

from msgspec import Struct

from inspector.api.envelope import Envelope
from inspector.api.message import TURN_SCOPED
from inspector.api.models import Model
from inspector.api.pool import MessagePool
from inspector.api.request import Request
from inspector.base.values import Json, Object


class Repeated(Struct, frozen=True):
    """A long text, made only when its example is used."""

    text: str
    times: int


def _expanded(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _expanded(item) for key, item in value.items() if item is not ...}
    if isinstance(value, list | tuple):
        return [_expanded(item) for item in value]
    if isinstance(value, Repeated):
        return value.text * value.times
    return value


class Example(Struct, frozen=True):
    messages: tuple[Json, ...]
    settings: Object
    needs: Callable[[Model], object] | None
    envelope: Envelope
    after: "Example | None"  # an earlier request of the same conversation
    response: Object | None  # what the log shows that the API answered

    def request(self, pool: MessagePool | None = None) -> Request:
        pool = pool or MessagePool()
        model = pool.catalog.default
        if self.needs:
            model = next(filter(self.needs, pool.catalog.models.values()))
        body = {"model": model.api_id or model.id, "max_tokens": 4096, "messages": self.messages, **self.settings}
        return Request.of(_expanded(body), self.envelope, pool)


def case(
    *messages: Json,
    on: Callable[[Model], object] | None = None,
    via: Envelope | None = None,
    after: Example | None = None,
    response: Object | None = None,
    **settings: Json,
) -> Example:
    """An example request. `on` picks a model by its traits, since no code names one. A setting of `...` is left out."""
    return Example(
        messages=messages or (ASK,),
        settings=settings,
        needs=on,
        envelope=via or Envelope(),
        after=after,
        response=response,
    )


def _message(role: str, content: tuple[Json, ...], fields: Object) -> Object:
    if len(content) == 1 and isinstance(content[0], str | Repeated):
        return {"role": role, **fields, "content": content[0]}
    return {"role": role, **fields, "content": list(content)}


def user(*content: Json, **fields: Json) -> Object:
    return _message("user", content, fields)


def assistant(*content: Json, **fields: Json) -> Object:
    return _message("assistant", content, fields)


def system(*content: Json, **fields: Json) -> Object:
    return _message("system", content, fields)


def reminder(*content: Json, **fields: Json) -> Object:
    return system(*content, clear_at=TURN_SCOPED, **fields)


def text(words: str, **fields: Json) -> Object:
    return {"type": "text", "text": words, **fields}


def call(id: str = "toolu_1", name: str = "forecast", **fields: Json) -> Object:
    return {"type": "tool_use", "id": id, "name": name, "input": {}, **fields}


def result(id: str = "toolu_1", content: Json = "Frost", **fields: Json) -> Object:
    return {"type": "tool_result", "tool_use_id": id, "content": content, **fields}


def tool(name: str = "forecast", **fields: Json) -> Object:
    return {"name": name, "input_schema": {"type": "object"}, **fields}


def addition(name: str = "forecast", **fields: Json) -> Object:
    return {"type": "tool_addition", "tool": {"type": "tool_reference", "name": name}, **fields}


def inline(definition: Object, **fields: Json) -> Object:
    return {"type": "tool_addition", "tool": {"type": "tool_definition", "definition": definition}, **fields}


def thought(signature: str = "c2lnbmVkIGJ5IHRoZSBBUEk=", **fields: Json) -> Object:
    return {"type": "thinking", "thinking": "", "signature": signature, **fields}


def answer(*content: Json, stop_reason: str = "end_turn") -> Object:
    """A response of the API."""
    return {"type": "message", "role": "assistant", "content": list(content), "stop_reason": stop_reason}


ASK = user("Is the pass open?")
ANSWER = assistant("Yes, until dusk.")
AGAIN = user("And tomorrow?")
RULE = system("Give heights in metres.")
CALL = assistant(call())
RESULT = user(result())
TOOLS = [tool()]
MARK = {"type": "ephemeral"}
HOUR = {"type": "ephemeral", "ttl": "1h"}
SEARCH = {"type": "web_search_20250305", "name": "web_search"}
SEARCH_CALL = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": "pass"}}
SEARCH_RESULT = {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []}
SERVER = {"type": "url", "name": "roads", "url": "https://roads.example/mcp"}
TOOLSET = {"type": "mcp_toolset", "mcp_server_name": "roads"}
COMPUTER = {"type": "computer_toolset_20260801"}
IMAGE = {"type": "image", "source": {"type": "url", "url": "https://maps.example/pass.png"}}
PASSAGE = {"type": "search_result", "source": "roads", "title": "The pass", "content": [text("Open.")]}
DOCUMENT = {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "Open."}}
