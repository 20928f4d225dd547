"""A request as JSON, as a Python program or as a curl command. Credentials become environment variables."""

import json
import os
import re
import shlex
from typing import NamedTuple

from inspector.api.placeholders import refuse_placeholders
from inspector.api.request import Request
from inspector.api.secrets import TOKEN, hide_keys_in_json, hide_tokens, mcp_tokens
from inspector.api.wording import visible
from inspector.base.jsontext import dumps, escape_unprintable
from inspector.base.regex import Regex
from inspector.base.values import Json, without
from inspector.editing.saving import standalone, text_of
from inspector.prompt.outgoing import headers, outgoing, route

_TAG = os.urandom(12).hex()  # marks the place of a variable, and cannot occur in the request itself
_VARIABLE = Regex(rf"{_TAG}(MCP_TOKEN_\d+)")
_STRING_OR_WORD = Regex(r'"(?:[^"\\]+|\\.)*+"|true|false|null')
_SHELL_SPECIAL = Regex(r"[\\$`]")
_PYTHON_WORDS = {"true": "True", "false": "False", "null": "None"}
_REQUIRED = ("model", "max_tokens", "messages")
_KEYWORDS = (*_REQUIRED, "system", "tools", "tool_choice", "thinking", "output_config")
_TIMEOUT = 600  # seconds: without one, the SDK refuses a large max_tokens unless it streams
_LONGEST_INTEGER = 100  # digits that are worth converting: Python refuses a few thousand


class _SdkCall(NamedTuple):
    method: str
    arguments: list[str]


def _printable(json_text: str) -> str:
    return hide_keys_in_json(escape_unprintable(json_text.replace("\r", "")))


def _with_variables(request: Request) -> Request:
    refuse_placeholders(request)
    sent = hide_tokens(outgoing(request))
    for index in mcp_tokens(sent):
        sent = sent.set(("mcp_servers", index, TOKEN), f"{_TAG}MCP_TOKEN_{index}")
    return sent


def as_json(request: Request) -> str:
    refuse_placeholders(request)
    return _printable(text_of(hide_tokens(standalone(request))))


def as_curl(request: Request) -> str:
    sent = _with_variables(request)
    body = _printable(text_of(sent))
    delimiter = "'JSON'"
    if _VARIABLE.search(body):  # the shell must expand the variables, and nothing else
        escaped = _SHELL_SPECIAL.sub(r"\\\g<0>", body)
        body = _VARIABLE.sub(r"${\1}", escaped)
        delimiter = "JSON"
    lines = [
        f'curl "${{ANTHROPIC_BASE_URL:-https://api.anthropic.com}}{route(sent)}"',
        '-H "authorization: Bearer $ANTHROPIC_API_KEY"',
        "-H 'content-type: application/json'",
    ]
    for name, value in headers(sent).items():
        on_one_line = " ".join(f"{name}: {value}".split())
        lines.append(f"-H {shlex.quote(visible(on_one_line))}")
    lines.append(f"--data-binary @- <<{delimiter}\n{body}JSON\n")
    return " \\\n  ".join(lines)


def _python_word(match: re.Match[str]) -> str:
    word = match[0]
    variable = _VARIABLE.search(word)
    if variable:
        return f'os.environ["{variable[1]}"]'
    return _PYTHON_WORDS.get(word, word)


def _literal(value: Json) -> str:
    python = _STRING_OR_WORD.sub(_python_word, _printable(dumps(value, indent=4)))
    return python.replace("\n", "\n    ")


def _typed_call(sent: Request) -> _SdkCall:
    named = {key: value for key, value in sent.body.items() if key in _KEYWORDS}
    if sent.betas:
        named["betas"] = list(sent.betas)
    extra = without(sent.body, *_KEYWORDS, "stream")
    if extra:
        named["extra_body"] = extra
    if "stream" in sent.fields:
        named["stream"] = sent.get("stream")
    named["extra_headers"] = without(headers(sent), "anthropic-beta")
    named["timeout"] = _TIMEOUT
    arguments = [f"{key}={_literal(value)}" for key, value in named.items()]
    return _SdkCall(method="beta.messages.create", arguments=arguments)


def _raw_call(sent: Request) -> _SdkCall:
    first_text, *rest = _VARIABLE.split(_printable(text_of(sent)))
    body = repr(first_text)
    for variable, text in zip(rest[::2], rest[1::2], strict=True):
        body += f' + os.environ["{variable}"] + {text!r}'
    options = _literal({"headers": headers(sent)})
    arguments = [repr(route(sent)), "cast_to=object", f"content=({body}).encode()", f"options={options}"]
    return _SdkCall(method="post", arguments=arguments)


def _survives_typed_method(sent: Request) -> bool:
    """Whether the SDK's typed method would send the request unchanged.

    The typed method wants its required fields, refuses lone surrogates, and respells numbers such as `1.10`.
    """
    if sent.envelope.counting or not all(key in sent.fields for key in _REQUIRED):
        return False
    text = dumps(sent.body)
    as_python_reads_it = json.loads(text, parse_int=lambda digits: int(digits[:_LONGEST_INTEGER]))
    return "\\ud" not in text and dumps(as_python_reads_it) == text


def as_python(request: Request) -> str:
    sent = _with_variables(request)
    printing = ["print(response)"]
    if _survives_typed_method(sent):
        call = _typed_call(sent)
        if sent.get("stream") is True:
            printing = ["for event in response:", "    print(event)"]
    else:
        call = _raw_call(sent)
    lines = []
    if mcp_tokens(sent):
        lines += ["import os", ""]
    lines += ["import anthropic", "", "client = anthropic.Anthropic()", f"response = client.{call.method}("]
    lines += [f"    {argument}," for argument in call.arguments]
    lines += [")", *printing]
    return "\n".join(lines) + "\n"
