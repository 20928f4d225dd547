"""Seeded, so that a failure can be replayed."""

import json
from collections import Counter
from contextlib import suppress
from random import Random

import pytest

from inspector.api.errors import InputError
from inspector.api.request import Request
from inspector.api.shared_list import SharedList
from inspector.editing import edits, inserts, saving
from inspector.editing.export import EXPORTS
from inspector.editing.markdown import as_markdown
from inspector.editing.workbench import Workbench
from inspector.logs.log import Log
from inspector.logs.repeats import RepeatSkipper
from inspector.prompt.prompt import Prompt
from inspector.prompt.resume import PrefixMemo
from inspector.rules.engine import check, errors
from inspector.rules.examples import (
    ASK,
    MARK,
    addition,
    assistant,
    call,
    inline,
    reminder,
    result,
    system,
    text,
    thought,
    tool,
    user,
)
from inspector.rules.fixing import repair
from inspector.session.results import caching_of, findings_of, rendering_of
from inspector.session.session import Session
from scripts import fuzz
from scripts.mutate import damaged
from tests.helpers import LONG, TOUR, at, body, jsonl, write

SEEDS = fuzz.seeds()


@pytest.fixture(params=range(8))
def dice(request):
    return Random(request.param)


def some_messages(dice, n):
    name, marks = f"toolu_{dice.choice([n, n, n, 1])}", {"cache_control": MARK} if dice.random() < 0.1 else {}
    loop = [assistant(thought(f"sig{n}"), call(name)), user(result(name, f"Frost {n}", **marks))]
    return dice.choice(
        [
            loop,
            [*loop, reminder(f"Reminder {n}", *[addition("webcam")] * (dice.random() < 0.1))],
            [assistant(f"Answer {n}"), user(text(f"Question {n}", **marks))],
            [system(f"Rule {n}")],
            [system(dice.choice([addition("webcam"), inline(tool(f"tool_{n}"))]))],
            [system(output_config={"effort": "low"})],
        ]
    )


def some_request(dice, length=5):
    messages = [ASK, *(message for n in range(length) for message in some_messages(dice, n))]
    tools = [tool(), tool("webcam", defer_loading=True)]
    return body(*messages, tools=tools, system=LONG[:3000], cache_control=MARK)


def some_log(dice):
    """Two conversations that grow, and now and then edit or drop their past."""
    requests = [some_request(dice, 8), some_request(dice, 3)]
    for n in range(10, 35):
        request = requests[turn := dice.randrange(2)]
        messages = request["messages"] + some_messages(dice, n)
        if dice.random() < 0.2:
            del messages[dice.randrange(1, len(messages))]
        requests[turn] = request | {"messages": messages}
        yield at(40 * n, damaged(requests[turn], dice) if dice.random() < 0.15 else requests[turn])


def results(text):
    reports = Session().read(Log("log.jsonl", pasted=text))
    return [(x.request.to_bytes(), findings_of(x.findings), rendering_of(x.prompt()), caching_of(x)) for x in reports]


def test_the_incremental_analysis_equals_that_from_scratch(dice, monkeypatch):
    text = jsonl(some_log(dice))
    fast = results(text)
    monkeypatch.setattr(PrefixMemo, "resumed", lambda self, context, request, finish: finish(SharedList()))
    monkeypatch.setattr(RepeatSkipper, "read", lambda self, line, parse: parse(line))
    assert results(text) == fast


def test_a_damaged_file_gets_findings_or_a_message_from_every_command(dice):
    for group in SEEDS * 3:
        clean = dice.choice(group)
        output = fuzz.try_commands(write(fuzz.variant(clean, dice), "damaged"), write(clean, "clean"))
        assert "damaged" in output
        assert "\x1b" not in output


def test_opening_and_saving_changes_nothing(dice):
    for _ in range(5):
        layout = {"indent": dice.choice([None, 1, "\t"]), "separators": dice.choice([(",", ":"), (" , ", " : ")])}
        text = json.dumps(damaged(some_request(dice), dice, 3), **layout) + dice.choice(["", "\n", "\r\n "])
        bench = Workbench(Log(str(file := write(text))))
        saving.save(bench.draft.request, file, bench.document)
        assert file.read_bytes() == text.encode()


def some_edit(dice, request):
    n = dice.randrange(max(1, len(request.messages)))
    if dice.random() < 0.4 or not request.messages:
        entry = dice.choice(inserts.menu(request, n))
        return dice.choice(getattr(entry, "choices", [entry])).make(request, n)
    change = dice.choice([edits.delete, edits.duplicate, edits.toggle_breakpoint, edits.toggle_ttl, edits.cut])
    return change(request, ("messages", n))


def test_undo_restores_the_bytes_and_redo_the_edits(dice):
    text = json.dumps(damaged(json.loads(TOUR.read_text()), dice, 2), indent=1)
    bench = Workbench(Log(str(write(text))))
    for _ in range(25):
        with suppress(InputError):
            bench.draft.apply(some_edit(dice, bench.draft.request))
        view = bench.view()
        assert all([as_markdown(view.prompt, view.findings), *(x(view.request) for _, x in EXPORTS.values())])
    edited = saving.text_of(bench.draft.request, bench.document)
    assert json.loads(edited) == bench.draft.request.body
    for step, expected in ((bench.draft.undo, text), (bench.draft.redo, edited)):
        while step():
            pass
        assert saving.text_of(bench.draft.request, bench.document) == expected


def test_a_fix_removes_its_finding_adds_no_error_and_keeps_all_text(dice):
    def checked(request):
        return check(Prompt(request))

    def texts(request):
        return {block.text() for message in request.messages for block in message.blocks} - {""}

    fixed = 0
    for _ in range(10):
        written = some_request(dice) | {"betas": []}
        written["messages"].insert(dice.randrange(len(written["messages"])), system("A stray one."))
        findings = checked(request := Request.of(written))
        for finding in (finding for finding in findings if finding.fix):
            if repaired := repair(request, findings, finding, checked):
                fixed += 1
                before, after = (Counter(x.rule for x in errors(each)) for each in (findings, repaired.findings))
                assert not after - before
                assert finding.severity != "error" or after[finding.rule] < before[finding.rule]
                assert all(words.encode() in repaired.request.to_bytes() for words in texts(request))
    assert fixed >= 10
