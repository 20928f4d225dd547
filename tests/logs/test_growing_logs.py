"""A log that changes while it is open, and a file that is about to be appended to."""

import gzip
import io
import json
import os
from codecs import BOM_UTF8
from itertools import accumulate
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.base.errors import InputError
from inspector.logs import streams
from inspector.logs.log import Log, check_appendable
from inspector.logs.repeats import RepeatSkipper
from inspector.logs.watch import LogChange
from inspector.rules.examples import ASK
from scripts import specimens
from scripts.synthetic import tool_loop
from tests.support.helpers import at, body, jsonl, write


def run(*seconds):
    return jsonl(at(second, body(ASK, max_tokens=second)) for second in seconds)


def numbers(log):
    return [exchange.request.get("max_tokens") for exchange in log.read()]


def opened(content, name="log.jsonl"):
    log = Log(str(write(content, name)))
    list(log.read())
    return log


def append(content, name="log.jsonl"):
    with open(name, "ab") as file:
        file.write(content.encode() if isinstance(content, str) else content)


def test_a_log_that_grows_yields_only_what_is_new():
    log = opened(run(1, 2))
    assert log.change() is LogChange.NONE
    append(run(3))
    assert (log.change(), numbers(log), log.change()) == (LogChange.GROWN, [3], LogChange.NONE)


def test_a_growing_log_is_read_on_from_a_half_written_line():
    whole = jsonl(tool_loop(3, 400_000))
    log = Log(str(write(whole[:-50], "log.jsonl")))
    assert (len(list(log.read())), len(log.problems)) == (2, 1)
    append(whole[-50:])
    assert (len(list(log.read())), log.problems) == (1, [])


def test_a_gzip_log_is_read_on_from_a_half_written_member():
    member = gzip.compress(run(2).encode())
    log = Log(str(write(gzip.compress(run(1).encode()) + member[:12], "log.jsonl")))
    assert (numbers(log), "cut off" in log.remarks[0]) == ([1], True)
    append(member[12:])
    assert (numbers(log), log.problems) == ([2], [])


def rotate():
    Path("log.jsonl").rename("log.1.jsonl")
    write(run(1, 2, 3), "log.jsonl")


def rewrite_the_middle():
    """Far from both ends, and with the size unchanged."""
    content = Path("log.jsonl").read_text()
    modified = Path("log.jsonl").stat().st_mtime
    write(content.replace('"max_tokens":150', '"max_tokens":151').replace(": 150", ": 151"), "log.jsonl")
    os.utime("log.jsonl", (modified + 1, modified + 1))


@pytest.mark.parametrize(
    ("replace_file", "change", "first"),
    [
        (lambda: write(run(7), "log.jsonl"), LogChange.TRUNCATED, 7),
        (lambda: write(run(*range(300, 500)), "log.jsonl"), LogChange.REWRITTEN, 300),
        (lambda: write(run(*range(100, 199), *range(300, 400)), "log.jsonl"), LogChange.REWRITTEN, 100),
        (rewrite_the_middle, LogChange.REWRITTEN, 100),
        (rotate, LogChange.ROTATED, 1),
    ],
)
def test_another_run_is_reported_and_never_spliced_on(replace_file, change, first):
    log = opened(run(*range(100, 200)))
    replace_file()
    assert (log.change(), numbers(log), log.change()) == (change, [], change)
    assert numbers(log.reopened())[0] == first


def test_a_log_that_is_missing_for_a_moment_has_not_changed():
    log = opened(run(1))
    Path("log.jsonl").unlink()
    assert log.change() is LogChange.NONE


def test_a_log_that_was_empty_is_read_once_it_has_a_line():
    log = Log(str(write("", "log.jsonl")))
    with pytest.raises(InputError, match="empty"):
        numbers(log)
    append(run(1))
    assert (log.change(), numbers(log)) == (LogChange.GROWN, [1])


def test_what_cannot_be_read_on_must_be_read_again():
    debug = opened(specimens.typed()["sdk debug"], "debug.log")
    append(specimens.typed()["sdk debug"], "debug.log")
    write(run(1), "logs/a.jsonl")
    folder = Log("logs")
    numbers(folder)
    append(run(2), "logs/a.jsonl")
    assert (debug.change(), folder.change()) == (LogChange.REVISED, LogChange.REVISED)


# Without a fixed time in the gzip header, the test's id would differ between workers.
@pytest.mark.parametrize(
    "content", ["", "\n", '{"for', '{"format": 1, "ti', run(1), gzip.compress(run(1).encode(), mtime=0)]
)
def test_a_line_that_may_be_appended_is_read_back(content):
    check_appendable(write(content, "log.jsonl"))
    line = f"\n{run(9)}".encode()
    append(gzip.compress(line) if isinstance(content, bytes) else line)
    assert numbers(Log("log.jsonl"))[-1] == 9


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(body(ASK), indent=2),
        run(1).encode("utf-16"),
        gzip.compress(run(1).encode())[:-3],
        specimens.recorded()["har"],
        specimens.everything()["transcript"],
        "Dear diary",
    ],
    ids=["request", "utf-16", "damaged gzip", "har", "transcript", "text"],
)
def test_a_file_that_would_not_open_afterwards_is_not_appended_to(content):
    with pytest.raises(InputError, match=r"log\.jsonl: .* name another file"):
        check_appendable(write(content, "log.jsonl"))


MESSAGES = [
    {"role": "user", "content": "One"},
    {"content": [{"content": "a", "type": "tool_result"}, {"content": "b", "type": "tool_result"}], "role": "user"},
    {"role": "assistant", "content": [{"type": "tool_use", "input": {"messages": [{"role": "x"}, {"role": "y"}]}}]},
    {"role": "user", "content": 'It said },{"role": and "tools": ['},
    7,
    78,
]
TOOLS = [[{"name": "a", "description": "Long. " * 50 + ending}] for ending in ("one", "two")]
RECORDS = st.fixed_dictionaries(
    {"request": st.fixed_dictionaries({"messages": st.lists(st.sampled_from(MESSAGES), max_size=6)})},
    optional={"earlier": st.just({"tools": TOOLS[0], "messages": MESSAGES}), "tools": st.sampled_from(TOOLS)},
)


@given(records=st.lists(RECORDS, min_size=2, max_size=8), compact=st.booleans(), sort_keys=st.booleans())
def test_skipping_repeats_changes_nothing(records, compact, sort_keys):
    lines = []
    for record in records:
        request = record["request"] | {"tools": record.get("tools", [])}
        line = {"format": 1, "earlier": record.get("earlier"), "request": request}
        lines.append(json.dumps(line, separators=(",", ":") if compact else None, sort_keys=sort_keys))
    exchanges = Log("log.jsonl", pasted="\n".join(lines)).read()
    assert [exchange.request.body for exchange in exchanges] == [json.loads(line)["request"] for line in lines]


@pytest.mark.parametrize("window", [None, 6])
def test_of_forty_interleaved_agents_only_the_last_message_is_left_to_parse(monkeypatch, window):
    parsed = []
    read = RepeatSkipper.read

    def measured(self, line, parse):
        return read(self, line, lambda text: parsed.append(len(text)) or parse(text))

    def request(agent, turns):
        messages = [{"role": "user", "content": f"{agent} {turn} " + "x" * 1000} for turn in range(turns)]
        return body(*messages[-(window or turns) :], system=f"{agent} " + "y" * 5000)

    monkeypatch.setattr(RepeatSkipper, "read", measured)
    log = Log("log.jsonl", pasted=jsonl({"request": request(agent, turns)} for turns in (9, 12) for agent in range(40)))
    assert len(list(log.read())) == len(parsed) == 80
    assert max(parsed[40:]) < 1300


@given(st.lists(st.binary(max_size=12)), st.integers(1, 9))
def test_lines_are_the_same_wherever_a_chunk_ends(pieces, chunk):
    content = b"\n".join(pieces)
    with patch.object(streams, "_CHUNK", chunk):
        lines = list(streams.read_lines(io.BytesIO(content)))
    expected = io.BytesIO(content).readlines()
    assert [line.text for line in lines] == [line.removeprefix(BOM_UTF8) for line in expected]
    assert [line.end for line in lines] == list(accumulate(map(len, expected)))
