"""A new format is a `Format` and a line of the registry, in whichever way its records are laid out."""

import gzip
import json
from pathlib import Path

import pytest
from msgspec.structs import replace

from inspector.api.exchange import Exchange
from inspector.api.request import Request
from inspector.base.errors import InputError
from inspector.base.jsontext import loads
from inspector.logs import registry
from inspector.logs.foreign import UnknownFormat
from inspector.logs.format import Form, Format
from inspector.logs.log import Log
from inspector.logs.series import ItemSeries
from inspector.logs.watch import LogChange
from tests.support.helpers import body, jsonl, write

# A made-up tracing format, in which the halves of one call can stand in different records.
PARTS = [{"call": 1, "asked": "Ripe?"}, {"call": 2, "asked": "Picked?"}, {"call": 1, "status": 200}]
BATCHES = [{"parts": PARTS[:2]}, {"parts": PARTS[2:]}]


def read_batches(series, reading):
    calls = {}
    for batch in series.parse(loads):
        for part in batch["parts"]:
            calls.setdefault(part["call"], {}).update(part)
    for call in calls.values():
        request = Request.of(body({"role": "user", "content": call["asked"]}), pool=reading.pool)
        yield Exchange(request, status=call.get("status"))


TRACES = Format(listed_as="orchard traces", series=Form(lambda record: record.is_array("parts"), read_batches))


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setattr(registry, "FORMATS", (TRACES, *registry.FORMATS))


def calls_in(log):
    return [(exchange.request.messages[0].text, exchange.status) for exchange in log.read()]


@pytest.mark.parametrize(
    "content",
    [jsonl(BATCHES), json.dumps(BATCHES), json.dumps({"parts": PARTS}), json.dumps({"parts": PARTS}, indent=2)],
    ids=["lines", "array", "document on one line", "document"],
)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_records_that_join_into_calls_are_read_however_they_are_laid_out(content, pack):
    Path("traces").write_bytes(pack(content.encode()))
    log = Log("traces")
    assert (calls_in(log), log.format) == ([("Ripe?", 200), ("Picked?", None)], TRACES)


def test_a_broken_line_is_named_and_the_rest_is_read():
    log = Log(str(write(jsonl(BATCHES[:1]) + "{oops\n" + jsonl(BATCHES[1:]), "traces")))
    assert (len(calls_in(log)), [problem.line for problem in log.problems]) == (2, [2])


def test_a_series_that_has_grown_is_read_again_from_its_start():
    log = Log(str(write(jsonl(BATCHES[:1]), "traces")))
    calls_in(log)
    with open("traces", "a") as file:
        file.write(jsonl(BATCHES[1:]))
    assert (log.change(), calls_in(log.reopened())[0]) == (LogChange.REVISED, ("Ripe?", 200))


def test_the_refusal_of_an_unknown_file_keeps_its_class_and_lists_the_format():
    with pytest.raises(InputError, match=r"^notes: not a format .* orchard traces, Claude Code") as refusal:
        calls_in(Log(str(write("Pick the pears.", "notes"))))
    assert refusal.type is UnknownFormat


@pytest.mark.parametrize(
    ("content", "taken"), [(json.dumps({"parts": PARTS}, indent=2), True), (jsonl(BATCHES), False)]
)
def test_a_large_document_is_streamed_and_lines_with_the_same_start_are_left_to_the_series(monkeypatch, content, taken):
    streamed = []

    def read_stream(opened, reading):
        if opened.stream.readline().strip() != b"{":
            return None
        streamed.append(opened.path)
        return read_batches(ItemSeries([b"{" + opened.stream.read()], reading), reading)

    format = replace(TRACES, stream=Form(lambda start: b'"parts"' in start, read_stream))
    monkeypatch.setattr(registry, "FORMATS", (format,))
    assert calls_in(Log(str(write(content, "traces")))) == [("Ripe?", 200), ("Picked?", None)]
    assert streamed == [Path("traces")] * taken
