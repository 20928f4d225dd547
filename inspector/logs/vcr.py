"""VCR cassettes, as the Python, Ruby, R and Go libraries write them."""

import re
from collections.abc import Iterator

from inspector.api.errors import InputError
from inspector.api.exchange import Exchange
from inspector.api.jsontext import check_depth, dumps
from inspector.api.values import Json, as_list, as_text, dig
from inspector.logs import http
from inspector.logs.reading import Reading

NAME = "VCR cassette"
LISTS = ("interactions", "http_interactions")


def recognises(text: str) -> bool:
    return bool(re.search(r"^(?:http_)?interactions:", text, re.MULTILINE))


def read(text: str, reading: Reading) -> Iterator[Exchange]:
    from inspector.logs.yamltext import read_yaml  # PyYAML is slow to import

    return read_cassette(read_yaml(text), reading)


def read_cassette(cassette: Json, reading: Reading) -> Iterator[Exchange]:
    for name in LISTS:
        for index, call in enumerate(as_list(dig(cassette, name))):
            url = as_text(dig(call, "request", "uri") or dig(call, "request", "url"))
            if not http.is_call(dig(call, "request", "method"), url):
                reading.skipped += 1
                continue
            with reading.part(f"{name}.{index}"):
                yield _exchange(call, url, reading)


def _body(side: Json) -> Json:
    body = dig(side, "body")
    if encoded := as_text(dig(body, "base64_string")):
        return http.from_base64(encoded)
    body = dig(side, "parsed_body") or (body.get("string") if isinstance(body, dict) else body)
    if isinstance(body, dict | list):
        check_depth(body)  # aliases can nest deeper than the text does
        try:
            return dumps(body)
        except TypeError:
            raise InputError("a parsed body holds binary data, which JSON cannot") from None
    return body


def _exchange(call: Json, url: str, reading: Reading) -> Exchange:
    request, response = call["request"], call.get("response")
    recorded = as_text(call.get("recorded_at")) or http.header_map(dig(response, "headers")).get("date")
    envelope = http.envelope_of(url, http.header_map(request.get("headers")), reading.time(recorded))
    status = dig(response, "status", "code") or dig(response, "code") or dig(response, "status")
    return http.exchange_of(reading, envelope, http.body_bytes(_body(request)), status, _body(response))
