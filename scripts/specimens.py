"""One made-up exchange, written in every format that the inspector reads. For the tests and the fuzzer."""

import base64
import gzip
import json
import shlex
import struct
import zlib

import yaml

from inspector.api.edits import text_block
from inspector.api.models import load_catalog
from inspector.base.values import Json, Object
from scripts.loopback import events
from scripts.synthetic import as_lines
from scripts.transcripts import TranscriptWriter, tool_call

KEY = "sk-ant-api03-" + "madeUpForTests" * 4
URL = "https://gateway.example/v1/messages"
BEDROCK_URL = "https://bedrock-runtime.eu-west-1.amazonaws.com/model/eu.anthropic.claude-opus-5-5"
BETA = "mid-conversation-system-clear-at-2026-08-21"
BODY: Object = {
    "model": load_catalog().default_model,
    "max_tokens": 512,
    "stream": True,
    "messages": [
        {"role": "user", "content": [{"type": "text", "text": 'Is the Col d\'Izoard open? "Snow" ❄ $5\nno: 12:30'}]},
        {"role": "system", "clear_at": "next_user_message", "content": "Be brief."},
    ],
}
REPLY = [{"type": "text", "text": "Yes, until dusk."}]
MESSAGE = {"id": "msg_1", "type": "message", "role": "assistant", "content": REPLY, "usage": {"input_tokens": 41}}
STREAM = b"".join(events(*REPLY, input_tokens=41)).decode()
EVENTS = [json.loads(line.removeprefix("data:")) for line in STREAM.split("\n") if line.startswith("data:")]
HEADERS = {
    "x-api-key": KEY,
    "Anthropic-Beta": BETA,
    "anthropic-version": "2026-10-21",
    "X-Claude-Code-Session-Id": "S",
}
TIME = "2026-12-01T09:00:00Z"

_TEXT = json.dumps(BODY)
_CALL = {"method": "POST", "headers": HEADERS, "body": BODY}


def _lines(*records: Object) -> str:
    return "".join(as_lines(records))


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _cassette(request: Object, response: Object, name: str = "interactions") -> str:
    headers = {key: [value] for key, value in HEADERS.items()}
    call = {
        "request": {"method": "POST", "uri": URL, "headers": headers} | request,
        "response": {"status": {"code": 200}} | response,
    }
    other = {"request": {"method": "GET", "uri": "https://gateway.example/v1/models"}}
    return yaml.safe_dump({name: [call, other]}, sort_keys=False)


def har_entry(answer: bytes, body: Json = BODY, url: str = URL, time: str = TIME) -> Object:
    headers = [{"name": name, "value": value} for name, value in HEADERS.items()]
    return {
        "startedDateTime": time,
        "request": {"method": "POST", "url": url, "headers": headers, "postData": {"text": json.dumps(body)}},
        "response": {"status": 200, "content": {"text": _base64(answer), "encoding": "base64"}},
    }


def har(*entries: Object) -> str:
    return json.dumps({"log": {"entries": entries}})


def bedrock_frame(payload: Object, headers: dict[str, str]) -> bytes:
    """One message of AWS's binary event stream."""
    packed_headers = b""
    for name, value in headers.items():
        packed_headers += struct.pack(">B", len(name)) + name.encode()
        packed_headers += struct.pack(">BH", 7, len(value)) + value.encode()
    content = packed_headers + json.dumps(payload).encode()
    lengths = struct.pack(">II", len(content) + 16, len(packed_headers))
    frame = lengths + struct.pack(">I", zlib.crc32(lengths)) + content
    return frame + struct.pack(">I", zlib.crc32(frame))


def bedrock_stream(parsed_events: list[Object]) -> bytes:
    headers = {":event-type": "chunk", ":content-type": "application/json", ":message-type": "event"}
    payloads = [{"bytes": _base64(json.dumps(event).encode()), "p": "abcd"} for event in parsed_events]
    return b"".join(bedrock_frame(payload, headers) for payload in payloads)


def bedrock_record(**changes: Json) -> Object:
    record = {
        "schemaType": "ModelInvocationLog",
        "timestamp": TIME,
        "requestId": "r-1",
        "operation": "InvokeModelWithResponseStream",
        "modelId": "eu.anthropic.claude-opus-5-5",
        "input": {"inputBodyJson": BODY, "inputTokenCount": 41},
        "output": {"outputBodyJson": EVENTS, "outputTokenCount": 7},
    }
    return record | changes


def tap_record(body: Object = BODY) -> Object:
    request = _CALL | {"path": "/v1/messages", "body": body}
    return {"turn": 1, "request": request, "response": {"status": 200, "body": MESSAGE}}


def tap_compact_record() -> Object:
    """Its first message is the blob `sha256:01`."""
    reference = {"__claude_tap_blob_ref__": {"version": 1, "kind": "json", "hash": "sha256:01", "bytes": 99}}
    record = tap_record(BODY | {"messages": [reference, BODY["messages"][1]]})
    return {"__claude_tap_compact_record__": {"version": 1}, "record": record}


def recorded() -> dict[str, str]:
    """The formats that hold the betas and the reply as well."""
    packed_stream = gzip.compress(STREAM.encode(), mtime=0)
    ruby_answer = {"body": {"base64_string": _base64(STREAM.encode())}}
    traced = {"request": _CALL | {"url": URL}, "response": {"status_code": 200, "body_raw": STREAM}}
    tap_export = {
        "__claude_tap_compact_trace__": {"version": 1},
        "records": [tap_compact_record()],
        "blobs": {"sha256:01": {"payload": BODY["messages"][0]}},
    }
    nested = {"level": "info", "llm": {"headers": HEADERS, "sent": BODY, "received": MESSAGE}}
    spelled_out = {"ts": TIME, "headers": HEADERS, "msg": f"calling with {_TEXT}", "reply": STREAM}
    return {
        "log": _lines({"time": TIME, "url": URL, "betas": [BETA], "request": BODY, "response": MESSAGE}),
        "har": har(har_entry(STREAM.encode())),
        "har of bedrock": har(har_entry(bedrock_stream(EVENTS), url=f"{BEDROCK_URL}/invoke-with-response-stream")),
        "python cassette": _cassette({"body": _TEXT}, {"body": {"string": STREAM}}),
        "gzip cassette": _cassette({"body": _TEXT}, {"body": {"string": packed_stream}}),
        "parsed cassette": _cassette({"parsed_body": BODY}, {"parsed_body": MESSAGE}),
        "ruby cassette": _cassette({"body": {"string": _TEXT}}, ruby_answer, "http_interactions"),
        "go cassette": _cassette({"body": _TEXT, "uri": None, "url": URL}, {"body": STREAM, "code": 200}),
        "claude-trace": _lines(traced),
        "claude-tap": _lines(tap_record()),
        "claude-tap export": json.dumps(tap_export),
        "application log": _lines({"level": "info", "msg": "started"}, nested),
        "application log of strings": _lines(spelled_out),
    }


def typed() -> dict[str, str]:
    """The notations that hold only the request."""
    pretty = json.dumps(BODY, indent=2, ensure_ascii=False)
    arguments = "".join(f"    {key}={value!r},\n" for key, value in BODY.items())
    options = {"method": "post", "url": "/v1/messages", "headers": HEADERS, "json_data": BODY}
    options_with_object = repr(options).removesuffix("}") + ", 'then': <function f>}"
    return {
        "json": pretty,
        "comments": "// from the ticket\n" + pretty.replace('"Be brief."', '"Be brief.", /* why? */'),
        "markdown": f"It fails:\n\n```\nError 400\n```\n\n```json\n{pretty}\n```\n",
        "array of bodies": json.dumps([BODY]),
        "batch": json.dumps({"requests": [{"custom_id": "a", "params": BODY}]}, indent=1),
        "python call": f"import anthropic\n\nreply = client.beta.messages.create(\n{arguments})\n",
        "python dict": repr(BODY),
        "curl": f'curl {URL} \\\n  -H "x-api-key: {KEY}" \\\n  -d {shlex.quote(pretty)}\n',
        "curl here-document": f"curl {URL} --data-binary @- <<'END'\n{pretty}\nEND\n",
        "curl substitution": f'reply="$(curl {URL} -H "x-api-key: $(cat key)" -d {shlex.quote(pretty)})"\n',
        "sdk debug": f"[2026-12-01 09:00:00 - DEBUG] Request options: {options_with_object}\n",
    }


def transcript() -> list[Object]:
    """An older Claude Code session of two replies, the first spread over two lines."""
    session = TranscriptWriter()
    session.prompt("Read the notice.")
    session.call(text_block("Reading."), tool_call("toolu_1"), output=20)
    session.result("toolu_1", "Closed.")
    session.call(text_block("It is closed."), output=5)
    return session.records


def eventful_transcript(request_records: bool) -> list[Object]:
    session = TranscriptWriter(request_records=request_records)
    session.prompt("Read the notice.")
    session.snapshot("Be kind.", tools=["Read"])
    session.retried_failure(529, "Overloaded")
    session.call(text_block("Reading."), tool_call("toolu_1"))
    session.result("toolu_1", "Closed.")
    session.final_failure(400, "messages.0: no")
    session.compact("The pass is closed.")
    session.call(text_block("It is closed."))
    session.note("cost-state", totalCostUSD=0.25)
    return session.records


def stream_json() -> list[Object]:
    """A turn in which a subagent is asked. Its two main replies have 90 tokens of output between them."""

    def reply(name: str, block: Object, agent: str | None = None) -> Object:
        usage = {"input_tokens": 9, "output_tokens": 1}
        message = {"id": name, "model": BODY["model"], "role": "assistant", "content": [block], "usage": usage}
        return {"type": "assistant", "message": message, "parent_tool_use_id": agent}

    task = {"subagent_type": "scout", "description": "Look", "prompt": "Is it open?"}
    result = {"type": "tool_result", "tool_use_id": "toolu_1", "content": "Closed."}
    records: list[Object] = [
        {"type": "system", "subtype": "init", "cwd": "/alps"},
        reply("msg_1", tool_call("toolu_1", "Agent") | {"input": task}),
        reply("msg_2", text_block("Closed."), agent="toolu_1"),
        {"type": "user", "message": {"role": "user", "content": [result]}, "parent_tool_use_id": None},
        reply("msg_3", text_block("It is closed.")),
        {"type": "result", "subtype": "success", "total_cost_usd": 0.5, "usage": {"output_tokens": 90}},
    ]
    return [record | {"session_id": "S"} for record in records]


def otlp_batch() -> Object:
    """A batch of OTLP with one span, as OpenInference writes it."""
    attributes = {"openinference.span.kind": "LLM", "input.value": _TEXT, "output.value": json.dumps(MESSAGE)}
    span = {
        "spanId": "01",
        "name": "messages.create",
        "startTimeUnixNano": "1796115600000000000",
        "attributes": [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()],
    }
    scope = {"name": "openinference.instrumentation.anthropic"}
    return {"resourceSpans": [{"scopeSpans": [{"scope": scope, "spans": [span]}]}]}


def everything() -> dict[str, str]:
    item = {"custom_id": "a", "params": BODY}
    result = {"custom_id": "a", "result": {"type": "succeeded", "message": MESSAGE}}
    others = {
        "transcript": _lines(*transcript()),
        "older transcript with failures": _lines(*eventful_transcript(request_records=False)),
        "transcript with request records": _lines(*eventful_transcript(request_records=True)),
        "stream-json": _lines(*stream_json()),
        "batch with results": _lines(item, result),
        "otlp": _lines(otlp_batch()),
        "bedrock log": _lines(bedrock_record()),
    }
    return recorded() | typed() | others
