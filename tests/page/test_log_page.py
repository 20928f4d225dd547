"""A log as a page: each request is as it would be alone, and is stored as what is new in it."""

import re

import pytest
from hypothesis import given, settings

from inspector.page.log_page import log_page
from inspector.page.sides import Sides
from inspector.page.strips import BlockStrips, html_of
from inspector.present.request.seen import SeenPrompt
from inspector.present.sides.rows import Look
from inspector.rules.examples import assistant, user
from tests.support.helpers import AGENT_LOG, LONG, TOUR, answered, body
from tests.support.pages import Parsed, data_of, requests_in, source_of
from tests.support.strategies import logs

REMINDER = {"role": "system", "clear_at": "next_user_message", "content": "Be brief, unlike messages.2."}
TOOLS = [{"name": name, "description": f"The {name}. {LONG}", "input_schema": {"type": "object"}} for name in "ab"]


def without_sizes(html):
    return re.sub(r'<div class="size">[^<]*', "", html[html.index('<div class="sides">') :])


def sizes_in(html):
    return [int(re.sub(r"\D", "", size) or 0) for size in re.findall(r'<div class="size">([^<]*)', html)]


def signs_in(html):
    """The sizes without their figures: `~`, `~+` or `?`."""
    return [re.sub(r"[\d,]", "", size) for size in re.findall(r'<div class="size">([^<]*)', html)]


def assert_each_is_as_alone(source):
    for report, stored in zip(source.reports, requests_in(log_page(source)), strict=True):
        view = source.view_of(report)
        alone = html_of(Sides(view, BlockStrips(Look())).strips(view.focus, folds=True))
        assert without_sizes(stored) == without_sizes(alone)
        assert sizes_in(stored) == pytest.approx(sizes_in(alone), rel=0.011, abs=1)  # the last digit is rounded apart
        assert signs_in(stored) == signs_in(alone)


@settings(max_examples=15)
@given(logs())
def test_each_request_is_as_it_would_be_alone(records):
    assert_each_is_as_alone(source_of(records))


def call(name):
    return {"type": "tool_use", "id": name, "name": "a", "input": {}}


def result(name, **fields):
    return user({"type": "tool_result", "tool_use_id": name, "content": "Done.", **fields})


def effort(level):
    return {"role": "system", "content": [], "output_config": {"effort": level}}


THOUGHT = {"type": "thinking", "thinking": "Hm.", "signature": "s"}
TURN = [assistant("Yes."), user("Go on.")]
LOOP = [user("Open?"), assistant(THOUGHT, call("x")), result("x"), assistant(call("y")), result("y")]
ONE = {"type": "tool_uses", "value": 1}
CLEARING = {"type": "clear_tool_uses_20250919", "trigger": ONE, "keep": ONE, "clear_tool_inputs": True}
# The messages that two requests share, what the second adds, the settings of both, and those of the second.
LATER_CHANGES = {
    "a reminder is cleared": ([user("Open?"), REMINDER], TURN, {}, {}),
    "a pending effort begins": ([*LOOP[:3], effort("low"), *LOOP[3:]], TURN, {}, {}),
    "thinking is stripped": (LOOP, TURN, {"model": "claude-haiku-4-5"}, {}),
    "thinking goes stale": (LOOP, TURN, {}, {"system": "Another."}),
    "a result is cleared": ([*LOOP[:3], *TURN], LOOP[3:], {"context_management": {"edits": [CLEARING]}}, {}),
    "a running call ends": ([*LOOP[:2], result("x", status="running"), *TURN], [TURN[0], result("x")], {}, {}),
    "a summary replaces all": (LOOP, [assistant({"type": "compaction", "content": "So far."}), TURN[1]], {}, {}),
    "the first effort differs": ([LOOP[0], effort("low"), *TURN], TURN, {}, {"output_config": {"effort": "low"}}),
}


@pytest.mark.parametrize(("shared", "added", "both", "second"), LATER_CHANGES.values(), ids=LATER_CHANGES)
def test_a_row_is_not_reused_once_something_else_has_changed_what_it_says(shared, added, both, second):
    records = [{"request": body(*shared) | both}, {"request": body(*shared, *added) | both | second}]
    thought_of = answered(body(LOOP[0]) | both, *LOOP[1]["content"])
    source = source_of([thought_of, *records])
    before, after = (SeenPrompt(report.prompt(), report.lost) for report in source.reports[1:])
    assert any(before.message(index) != after.message(index) for index in range(len(shared)))
    assert_each_is_as_alone(source)


def run_of(turns, sent):
    """An agent with a reminder after each result, whose requests hold `sent(history)`."""
    history = [user("Survey the passes.")]
    records = []
    for turn in range(turns):
        name = f"call_{turn}"
        request = body(*sent(history), system=f"You survey. {LONG}", tools=TOOLS, cache_control={"type": "ephemeral"})
        records.append(answered(request, call(name)))
        history = [*history, assistant(call(name)), result(name, content=f"Pass {turn} is open."), REMINDER]
    return records


@pytest.mark.parametrize("sent", [list, lambda history: history[:1] + history[1:][-30:]], ids=["whole", "window"])
def test_a_request_adds_as_little_late_in_a_run_as_early(sent):
    data = data_of(log_page(source_of(run_of(60, sent))))
    runs = [len(runs) for _, runs, *_ in data["requests"]]
    assert max(runs[15:]) <= 20  # of up to 200 strips
    assert len(data["strips"]) < 12 * 60


def test_a_window_stores_no_more_for_being_wide():
    def strips(width):
        records = run_of(50, lambda history: history[:1] + history[1:][-width:])
        return len(data_of(log_page(source_of(records)))["strips"])

    assert strips(60) < 1.1 * strips(12)


def test_a_sliding_window_numbers_each_message_by_where_it_stands_now():
    *_, last = requests_in(log_page(source_of(run_of(9, lambda history: history[:1] + history[1:][-6:]))))
    text = Parsed(last).text
    assert "3 system clear_at" in text
    assert "CLEARED by messages.5 Be brief, unlike messages.2." in text


def test_conversations_share_their_tools_and_system_prompt():
    def asked(number):
        system = [{"type": "text", "text": f"Caller {number}."}, {"type": "text", "text": f"{LONG} The last words."}]
        return answered(body(user(f"Question {number}?"), system=system, tools=TOOLS[:: (-1) ** number]))

    few, many = (log_page(source_of([asked(number) for number in range(count)])) for count in (2, 12))
    assert many.count("The last words.") == 1
    assert many.count("plough") == few.count("plough")


def test_the_story_needs_no_script_and_links_to_each_request(cli):
    page = Parsed(cli("render", AGENT_LOG, "--html", "--request", "all").out)
    assert "30 requests · " in page.text
    assert "3 misses" in page.text
    assert "→ read_shelf shelf: 2" in page.text
    assert set(page.values_of("href")) == {"#story", *(f"#request-{number}" for number in range(1, 31))}


def test_a_row_has_the_size_that_it_has_in_that_request():
    added = {"role": "system", "content": [{"type": "tool_addition", "tool": {"type": "tool_reference", "name": "a"}}]}
    messages = [user("Open?"), *TURN, added, *TURN]
    deferred = body(*messages, tools=[TOOLS[0] | {"defer_loading": True}, TOOLS[1]])
    plain = body(user(LONG), *TURN, *TURN)
    others = [plain | {"model": "claude-haiku-4-5"}, plain | {"tools": TOOLS}, plain | {"system": "Hi."}]
    requests = [deferred, body(*messages, tools=TOOLS), plain, *others]
    assert_each_is_as_alone(source_of([{"request": request} for request in requests]))


def used(request, read, written, uncached):
    usage = {"cache_read_input_tokens": read, "cache_creation_input_tokens": written, "input_tokens": uncached}
    return {"request": request, "status": 200, "response": {"type": "message", "content": [], "usage": usage}}


def test_the_timeline_stacks_each_requests_use_and_marks_misses_and_failures():
    first, changed = (
        body(user("Open?"), system=[{"type": "text", "text": start + LONG, "cache_control": {"type": "ephemeral"}}])
        for start in ("Monday. ", "Friday. ")
    )
    size = source_of([{"request": first}]).reports[0].predicted.total // 10
    refused = {"request": first, "status": 529, "response": {"type": "error", "error": {"message": "Overloaded"}}}
    records = [
        used(first, 0, 9 * size, size),
        used(first, 9 * size, 0, size),
        refused,
        used(changed, 0, 9 * size, size),
    ]
    page = Parsed(log_page(source_of(records)))
    assert {path["class"]: path["d"] for tag, path in page.elements if tag == "path"} == {
        "read": "M2 100V10",
        "written": "M1 100V10M4 100V10",
        "uncached": "M1 10V0M2 10V0M3 100V98M4 10V0",
        "dots warning": "M4 110h0",
        "dots error": "M3 110h0",
    }
    assert "tool call" not in page.text


def test_a_warning_is_a_problem_to_step_to():
    records = [{"request": body(user("Open?"))}, {"request": body(user("Hi."), user("‹to fill in: name›"))}]
    source = source_of(records)
    assert [finding.severity for finding in source.reports[1].findings] == ["warning"]
    assert data_of(log_page(source))["troubled"] == [2]


def test_all_of_one_request_is_that_request(cli):
    assert cli("render", TOUR, "--html", "--request", "all").out == cli("render", TOUR, "--html").out
