"""One made-up exchange, written in every format that the inspector reads. For the tests and the fuzzer."""

import base64
import gzip
import json
import shlex

import yaml

from inspector.api.models import load_catalog
from inspector.api.values import Object
from scripts.loopback import events
from scripts.synthetic import as_lines

KEY = "sk-ant-api03-" + "madeUpForTests" * 4
URL = "https://gateway.example/v1/messages"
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

_TEXT, _STREAM = json.dumps(BODY), b"".join(events(*REPLY, input_tokens=41)).decode()
_MESSAGE = {"id": "msg_1", "type": "message", "role": "assistant", "content": REPLY, "usage": {"input_tokens": 41}}
_HEADERS = {"x-api-key": KEY, "Anthropic-Beta": BETA, "anthropic-version": "2026-10-21"}
_TIME = "2026-12-01T09:00:00Z"


def _lines(*records: Object) -> str:
    return "".join(as_lines(records))


def _cassette(request: Object, response: Object, name: str = "interactions") -> str:
    call = {"method": "POST", "uri": URL, "headers": {key: [value] for key, value in _HEADERS.items()}}
    other = {"request": {"method": "GET", "uri": "https://gateway.example/v1/models"}}
    calls = [{"request": call | request, "response": {"status": {"code": 200}} | response}, other]
    return yaml.safe_dump({name: calls}, sort_keys=False)


def _har() -> str:
    headers = [{"name": name, "value": value} for name, value in _HEADERS.items()]
    request = {"method": "POST", "url": URL, "headers": headers, "postData": {"text": _TEXT}}
    response = {"status": 200, "content": {"text": base64.b64encode(_STREAM.encode()).decode(), "encoding": "base64"}}
    return json.dumps({"log": {"entries": [{"startedDateTime": _TIME, "request": request, "response": response}]}})


def recorded() -> dict[str, str]:
    """The formats that hold the betas and the reply as well."""
    call = {"method": "POST", "headers": _HEADERS, "body": BODY}
    encoded = {"base64_string": base64.b64encode(_STREAM.encode()).decode()}
    return {
        "log": _lines({"time": _TIME, "url": URL, "betas": [BETA], "request": BODY, "response": _MESSAGE}),
        "har": _har(),
        "python cassette": _cassette({"body": _TEXT}, {"body": {"string": _STREAM}}),
        "gzip cassette": _cassette({"body": _TEXT}, {"body": {"string": gzip.compress(_STREAM.encode(), mtime=0)}}),
        "parsed cassette": _cassette({"parsed_body": BODY}, {"parsed_body": _MESSAGE}),
        "ruby cassette": _cassette({"body": {"string": _TEXT}}, {"body": encoded}, "http_interactions"),
        "go cassette": _cassette({"body": _TEXT, "uri": None, "url": URL}, {"body": _STREAM, "code": 200}),
        "claude-trace": _lines({"request": call | {"url": URL}, "response": {"status_code": 200, "body_raw": _STREAM}}),
        "claude-tap": _lines(
            {"request": call | {"path": "/v1/messages"}, "response": {"status": 200, "body": _MESSAGE}}
        ),
    }


def typed() -> dict[str, str]:
    """The notations that hold only the request."""
    pretty = json.dumps(BODY, indent=2, ensure_ascii=False)
    arguments = "".join(f"    {key}={value!r},\n" for key, value in BODY.items())
    options = {"method": "post", "url": "/v1/messages", "headers": _HEADERS, "json_data": BODY}
    return {
        "json": pretty,
        "comments": "// from the ticket\n" + pretty.replace('"Be brief."', '"Be brief.", /* why? */'),
        "markdown": f"It fails:\n\n```\nError 400\n```\n\n```json\n{pretty}\n```\n",
        "array of bodies": json.dumps([BODY]),
        "python call": f"import anthropic\n\nreply = client.beta.messages.create(\n{arguments})\n",
        "python dict": repr(BODY),
        "curl": f'curl {URL} \\\n  -H "x-api-key: {KEY}" \\\n  -d {shlex.quote(pretty)}\n',
        "curl here-document": f"curl {URL} --data-binary @- <<'END'\n{pretty}\nEND\n",
        "sdk debug": f"[2026-12-01 09:00:00 - DEBUG] Request options: {repr(options)[:-1]}, 'then': <function f>}}\n",
    }


def transcript() -> list[Object]:
    """A Claude Code session of two replies, the first spread over two lines."""
    call = {"type": "tool_use", "id": "toolu_1", "name": "Read", "input": {}}

    def reply(name: str, block: Object, output: int) -> Object:
        usage = {"input_tokens": 9, "cache_read_input_tokens": 9_000, "output_tokens": output}
        return {"id": name, "model": BODY["model"], "role": "assistant", "content": [block], "usage": usage}

    turns: list[Object] = [
        {"role": "user", "content": "Read the notice."},
        reply("msg_1", {"type": "text", "text": "Reading."}, 2),
        reply("msg_1", call, 20),
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "toolu_1", "content": "Closed."}]},
        reply("msg_2", {"type": "text", "text": "It is closed."}, 5),
    ]
    return [
        {"type": turn["role"], "sessionId": "S", "uuid": f"u{n}", "parentUuid": f"u{n - 1}", "message": turn}
        | {"timestamp": f"2026-12-01T09:00:0{n}Z"}
        for n, turn in enumerate(turns)
    ]


def everything() -> dict[str, str]:
    return recorded() | typed() | {"transcript": _lines(*transcript())}
