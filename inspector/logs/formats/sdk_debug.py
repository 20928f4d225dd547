"""What the Python SDK prints under `ANTHROPIC_LOG=debug`. It holds requests and statuses, but no replies."""

import ast
from collections.abc import Iterator

from msgspec.structs import replace

from inspector.api.exchange import Exchange
from inspector.base.errors import InputError
from inspector.base.regex import Regex
from inspector.base.values import Object, as_object, as_text
from inspector.logs import http
from inspector.logs.code.python_syntax import literal, parse_python
from inspector.logs.format import Form, Format
from inspector.logs.reading import Reading

_LABEL = "Request options: "
_OPTIONS_USED = ("method", "url", "headers", "json_data", "extra_json")
_TIME = Regex(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d")
_STATUS = Regex(r'HTTP Response: \w+ \S+ "(\d{3})')
_STRING_OR_OBJECT = Regex(r"""(?P<string>'(?:[^'\\]+|\\.)*+'|"(?:[^"\\]+|\\.)*+")|<(?:[^<>]+|<[^<>]*>)*+>""")


def _recognises(text: str) -> bool:
    return f"{_LABEL}{{'" in text


def _read(text: str, reading: Reading) -> Iterator[Exchange]:
    found: list[Exchange] = []
    in_flight = 0
    is_alone = False  # a status names no request, so it counts only for a call that overlapped no other
    for number, line in enumerate(text.split("\n"), 1):
        if f"{_LABEL}{{" in line:
            in_flight += 1
            is_alone = False
            with reading.part(line=number):
                if exchange := _exchange(line, reading):
                    found.append(exchange)
                    is_alone = in_flight == 1
                else:
                    reading.skipped += 1
            continue
        status = _STATUS.search(line)
        if status and is_alone:
            found[-1] = replace(found[-1], status=int(status[1]))
        if status or "Encountered Exception" in line:
            in_flight = max(0, in_flight - 1)
            is_alone = False
    return iter(found)


def _exchange(line: str, reading: Reading) -> Exchange | None:
    prefix, _, source = line.partition(_LABEL)
    options = _options(source.strip())
    url = as_text(options.get("url"))
    if not http.is_call(options.get("method"), url):
        return None
    stamp = _TIME.search(prefix)
    body = as_object(options.get("json_data")) | as_object(options.get("extra_json"))
    call = http.HttpCall(
        url=url,
        headers=options.get("headers"),
        body=http.body_bytes(body or None),
        time=reading.time(stamp and stamp[0]),
    )
    return http.exchange_of(call, reading)


def _options(source: str) -> Object:
    """The options that we need. Only those are evaluated, since others hold objects such as `<function …>`."""
    source = _STRING_OR_OBJECT.sub(lambda match: match["string"] or "None", source)
    match parse_python(source).body:
        case [ast.Expr(value=ast.Dict(keys=keys, values=values))]:
            nodes = {str(literal(key)): node for key, node in zip(keys, values, strict=True) if key}
            return {name: literal(nodes[name]) for name in _OPTIONS_USED if name in nodes}
    raise InputError("the request options are not a dict")


FORMAT = Format(listed_as="the Python SDK's debug output", text=Form(_recognises, _read), may_open_like_json=True)
