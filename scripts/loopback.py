"""A server on loopback in the API's place, for the tests and the screenshots. It answers with what it is told to."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread
from typing import NamedTuple

from inspector.base.values import Object

_PATIENCE = 60  # seconds


@dataclass
class Answer:
    chunks: Iterable[bytes | Event]  # an event holds the rest back until it is set
    status: int = 200
    kind: str = "text/event-stream"
    headers: dict[str, str] = field(default_factory=dict)


class Received(NamedTuple):
    path: str
    headers: dict[str, str]
    body: bytes

    @property
    def json(self) -> Object:
        return dict(json.loads(self.body))


def event(kind: str, **fields: object) -> bytes:
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()


def _deltas(block: Object) -> tuple[Object, list[Object]]:
    """The block as it starts, and what fills it in."""
    kind = block["type"]
    if kind in ("text", "thinking"):
        deltas = [{"type": f"{kind}_delta", kind: word} for word in re.split(r"(?<= )", block[kind])]
        if kind == "thinking":
            deltas.append({"type": "signature_delta", "signature": block["signature"]})
        return {"type": kind, kind: ""}, deltas
    if "input" in block:
        text = json.dumps(block["input"])
        halves = (text[: len(text) // 2], text[len(text) // 2 :])
        return block | {"input": {}}, [{"type": "input_json_delta", "partial_json": half} for half in halves]
    return block, []


def events(*content: str | Object, stop: str = "end_turn", **usage: int) -> list[bytes]:
    counts = {"input_tokens": 30, "output_tokens": 12} | usage
    message = {"id": "msg_loopback", "type": "message", "role": "assistant", "content": [], "usage": counts}
    stream = [event("message_start", message=message)]
    for index, block in enumerate(content):
        start, deltas = _deltas({"type": "text", "text": block} if isinstance(block, str) else block)
        stream.append(event("content_block_start", index=index, content_block=start))
        stream += [event("content_block_delta", index=index, delta=delta) for delta in deltas]
        stream.append(event("content_block_stop", index=index))
    return [*stream, event("message_delta", delta={"stop_reason": stop}, usage=counts), event("message_stop")]


def whole(body: object, status: int = 200, **headers: str) -> Answer:
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return Answer([json.dumps(body).encode()], status, "application/json", named)


def refusal(status: int, kind: str, message: str, **headers: str) -> Answer:
    return whole({"type": "error", "error": {"type": kind, "message": message}}, status, **headers)


class Loopback(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answers: list[Answer] = []  # used up in order
        self.received: list[Received] = []
        self.model: Callable[[Received], Answer] = lambda _: Answer(events("Noted."))  # once `answers` is used up


class _Handler(BaseHTTPRequestHandler):
    server: Loopback

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        received = Received(path=self.path, headers=headers, body=body)
        self.server.received.append(received)
        answer = self.server.answers.pop(0) if self.server.answers else self.server.model(received)
        self.send_response(answer.status)
        for name, value in {"content-type": answer.kind, "request-id": "req_loopback", **answer.headers}.items():
            self.send_header(name, value)
        with suppress(ConnectionError):  # the client may cancel
            self.end_headers()
            for chunk in answer.chunks:
                if isinstance(chunk, Event):
                    chunk.wait(_PATIENCE)
                else:
                    self.wfile.write(chunk)

    def log_message(self, format: str, *args: object) -> None:
        """Silent."""


@contextmanager
def loopback(port: int = 0) -> Iterator[Loopback]:
    with Loopback(port) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
