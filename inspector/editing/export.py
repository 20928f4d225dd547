"""A request as JSON, as a Python program or as a curl command. Credentials become environment variables."""

import json
import os
import re
import shlex
from collections.abc import Callable

from inspector.api.jsontext import dumps, escape_unprintable
from inspector.api.request import Request
from inspector.api.secrets import TOKEN, hide_keys, hide_tokens, mcp_tokens
from inspector.api.values import Json, without
from inspector.api.wording import visible
from inspector.editing.outgoing import headers, outgoing, route
from inspector.editing.saving import standalone, text_of

_TAG = os.urandom(12).hex()
_VARIABLE = re.compile(rf"{_TAG}(MCP_TOKEN_\d+)")
_STRING_OR_WORD = re.compile(r'"(?:[^"\\]+|\\.)*+"|true|false|null')
_PYTHON_WORDS = {"true": "True", "false": "False", "null": "None"}
_KEYWORDS = ("model", "max_tokens", "messages", "system", "tools", "tool_choice", "thinking", "output_config")


def _safe(json_text: str) -> str:
    return hide_keys(escape_unprintable(json_text.replace("\r", "")))


def _with_variables(request: Request) -> Request:
    sent = hide_tokens(outgoing(request))
    for index in mcp_tokens(sent):
        sent = sent.set(("mcp_servers", index, TOKEN), f"{_TAG}MCP_TOKEN_{index}")
    return sent


def as_json(request: Request) -> str:
    return _safe(text_of(hide_tokens(standalone(request))))


def as_curl(request: Request) -> str:
    sent = _with_variables(request)
    body, delimiter = _safe(text_of(sent)), "'JSON'"
    if _VARIABLE.search(body):  # the shell must expand the variables, and nothing else
        body, delimiter = _VARIABLE.sub(r"${\1}", re.sub(r"[\\$`]", r"\\\g<0>", body)), "JSON"
    lines = [
        f'curl "${{ANTHROPIC_BASE_URL:-https://api.anthropic.com}}{route(sent)}"',
        '-H "authorization: Bearer $ANTHROPIC_API_KEY"',
        "-H 'content-type: application/json'",
        *(f"-H {shlex.quote(visible(' '.join(f'{name}: {value}'.split())))}" for name, value in headers(sent).items()),
        f"--data-binary @- <<{delimiter}\n{body}JSON\n",
    ]
    return " \\\n  ".join(lines)


def _literal(value: Json) -> str:
    def word(match: re.Match[str]) -> str:
        variable = _VARIABLE.search(match[0])
        return f'os.environ["{variable[1]}"]' if variable else _PYTHON_WORDS.get(match[0], match[0])

    return _STRING_OR_WORD.sub(word, _safe(dumps(value, indent=4))).replace("\n", "\n    ")


def _typed_call(sent: Request) -> tuple[str, list[str]]:
    named = {key: value for key, value in sent.body.items() if key in _KEYWORDS}
    if sent.betas:
        named["betas"] = list(sent.betas)
    if extra := without(sent.body, *_KEYWORDS, "stream"):
        named["extra_body"] = extra
    if "stream" in sent.fields:
        named["stream"] = sent.get("stream")
    named |= {"extra_headers": {"anthropic-version": sent.api_version}, "timeout": 600}
    return "beta.messages.create", [f"{key}={_literal(value)}" for key, value in named.items()]


def _raw_call(sent: Request) -> tuple[str, list[str]]:
    pieces = _VARIABLE.split(_safe(text_of(sent)))
    body = " + ".join(f'os.environ["{piece}"]' if n % 2 else repr(piece) for n, piece in enumerate(pieces))
    options = f"options={_literal({'headers': headers(sent)})}"
    return "post", [repr(route(sent)), "cast_to=object", f"content=({body}).encode()", options]


def _survives_python(sent: Request) -> bool:
    """The typed method respells numbers such as `1.10`, refuses lone surrogates, and wants its required fields."""
    text = dumps(sent.body)
    complete = all(key in sent.fields for key in _KEYWORDS[:3]) and not sent.envelope.counting
    return (
        complete and dumps(json.loads(text, parse_int=lambda digits: int(digits[:100]))) == text and "\\ud" not in text
    )


def as_python(request: Request) -> str:
    sent = _with_variables(request)
    typed = _survives_python(sent)
    method, arguments = _typed_call(sent) if typed else _raw_call(sent)
    imports = ("import os\n\n" if mcp_tokens(sent) else "") + "import anthropic"
    call = f"response = client.{method}(\n" + "".join(f"    {argument},\n" for argument in arguments) + ")"
    show = "for event in response:\n    print(event)" if typed and sent.get("stream") is True else "print(response)"
    return f"{imports}\n\nclient = anthropic.Anthropic()\n{call}\n{show}\n"


EXPORTS: dict[str, tuple[str, Callable[[Request], str]]] = {
    "JSON": (".json", as_json),
    "Python": (".py", as_python),
    "curl": (".sh", as_curl),
}
