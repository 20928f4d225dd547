"""What the Python SDK prints under `ANTHROPIC_LOG=debug`. It holds requests and statuses, but no replies."""

import ast
import re
from collections.abc import Iterator

from msgspec.structs import replace

from inspector.api.errors import InputError
from inspector.api.exchange import Exchange
from inspector.api.values import Json, as_object, as_text
from inspector.logs import http
from inspector.logs.python_call import literal, parse
from inspector.logs.reading import Reading

NAME = "SDK debug output"

_OPTIONS = "Request options: {"
_TIME = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d")
_STATUS = re.compile(r'HTTP Response: \w+ \S+ "(\d{3})')
_STRING_OR_OBJECT = re.compile(r"""('(?:[^'\\]+|\\.)*+'|"(?:[^"\\]+|\\.)*+")|<(?:[^<>]+|<[^<>]*>)*+>""")


def recognises(text: str) -> bool:
    return f"{_OPTIONS}'" in text


def read(text: str, reading: Reading) -> Iterator[Exchange]:
    found: list[Exchange] = []
    in_flight, alone = 0, False  # a status names no request, so it counts only for a call that overlapped no other
    for number, line in enumerate(text.split("\n"), 1):
        if _OPTIONS in line:
            in_flight, alone = in_flight + 1, False
            with reading.part(line=number):
                if exchange := _exchange(line, reading):
                    found.append(exchange)
                    alone = in_flight == 1
                else:
                    reading.skipped += 1
        elif (status := _STATUS.search(line)) or "Encountered Exception" in line:
            if alone and status:
                found[-1] = replace(found[-1], status=int(status[1]))
            in_flight, alone = max(0, in_flight - 1), False
    return iter(found)


def _options(source: str) -> dict[str, Json]:
    """The options hold objects such as `<function …>`, so only the members that we need are evaluated."""
    source = _STRING_OR_OBJECT.sub(lambda match: match[1] or "None", source)
    match parse(source).body:
        case [ast.Expr(value=ast.Dict(keys=keys, values=values))]:
            nodes = {str(literal(key, source)): node for key, node in zip(keys, values, strict=True) if key}
            wanted = ("method", "url", "headers", "json_data", "extra_json")
            return {name: literal(nodes[name], source) for name in wanted if name in nodes}
    raise InputError("the request options are not a dict")


def _exchange(line: str, reading: Reading) -> Exchange | None:
    start = line.index(_OPTIONS) + len(_OPTIONS) - 1
    options = _options(line[start:].strip())
    if not http.is_call(options.get("method"), url := as_text(options.get("url"))):
        return None
    stamp = _TIME.search(line, 0, start)
    envelope = http.envelope_of(url, http.header_map(options.get("headers")), reading.time(stamp and stamp[0]))
    body = as_object(options.get("json_data")) | as_object(options.get("extra_json"))
    return http.exchange_of(reading, envelope, http.body_bytes(body or None), None, None)
