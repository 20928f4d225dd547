"""A log as a page: each request is as it would be alone, and is stored as what is new in it."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inspector.page.log_page import log_page
from inspector.page.sides import Sides
from inspector.page.strips import BlockStrips, written_out
from inspector.present.sides.rows import Look
from inspector.rules.examples import assistant, user
from tests.support.helpers import AGENT_LOG, LONG, answered, body
from tests.support.pages import Parsed, data_of, requests_in, source_of
from tests.support.strategies import logs

REMINDER = {"role": "system", "clear_at": "next_user_message", "content": "Be brief, unlike messages.2."}
TOOLS = [{"name": name, "description": f"The {name}. {LONG}", "input_schema": {"type": "object"}} for name in "ab"]


def without_sizes(html):
    return re.sub(r'<div class="size">[^<]*', "", html[html.index('<div class="sides">') :])


def assert_each_is_as_alone(source):
    for report, stored in zip(source.reports, requests_in(log_page(source)), strict=True):
        view = source.view_of(report)
        alone = written_out(Sides(view, BlockStrips(Look())).strips(view.focus, folds=True))
        assert without_sizes(stored) == without_sizes(alone)


@settings(max_examples=15)
@given(logs())
def test_each_request_is_as_it_would_be_alone(records):
    assert_each_is_as_alone(source_of(records))


def _result(status):
    return {"type": "tool_result", "tool_use_id": "call", "content": "Done."} | ({"status": status} if status else {})


# Messages whose rows depend on what comes later, or on the settings.
DEPENDENT = [
    user("Go on."),
    user(_result("")),
    user(_result("running")),
    assistant("Yes."),
    assistant({"type": "thinking", "thinking": "Hm.", "signature": "s"}, {"type": "text", "text": "No."}),
    assistant({"type": "tool_use", "id": "call", "name": "a", "input": {}}),
    assistant({"type": "tool_use", "id": "call", "name": "b", "input": {}}),
    assistant({"type": "compaction", "content": "So far, so good."}),
    REMINDER,
    {"role": "system", "content": [], "output_config": {"effort": "low"}},
    {"role": "system", "content": "Think.", "output_config": {"effort": "max"}},
    {"role": "system", "content": [{"type": "tool_removal", "tool": {"type": "tool_reference", "name": "a"}}]},
]
CLEARING = {"type": "clear_tool_uses_20250919", "trigger": {"type": "tool_uses", "value": 1}, "clear_tool_inputs": True}
SETTINGS = [
    {},
    {"model": "claude-haiku-4-5"},
    {"output_config": {"effort": "low"}},
    {
        "system": "Another.",
        "thinking": {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}},
    },
    {"context_management": {"edits": [CLEARING | {"keep": {"type": "tool_uses", "value": 1}}]}},
]


@settings(max_examples=60)
@given(
    st.lists(st.sampled_from(DEPENDENT), min_size=8, max_size=14),
    st.lists(st.tuples(st.sampled_from([0, 0, 0, 2]), st.integers(3, 14)), min_size=3, max_size=6),
    st.lists(st.sampled_from(SETTINGS), min_size=1, max_size=2),
)
def test_a_row_is_not_reused_once_something_else_has_changed_what_it_says(messages, extents, choices):
    requests = [
        body(*messages[start:stop], tools=[{"name": "a"}, {"name": "b"}]) | choices[number % len(choices)]
        for number, (start, stop) in enumerate(extents)
    ]
    assert_each_is_as_alone(source_of([{"request": request} for request in requests]))


def run_of(turns, sent):
    """An agent with a reminder after each result, whose requests hold `sent(history)`."""
    history = [user("Survey the passes.")]
    records = []
    for turn in range(turns):
        call = {"type": "tool_use", "id": f"call_{turn}", "name": "a", "input": {"pass": turn}}
        request = body(*sent(history), system=f"You survey. {LONG}", tools=TOOLS, cache_control={"type": "ephemeral"})
        records.append(answered(request, call))
        result = {"type": "tool_result", "tool_use_id": f"call_{turn}", "content": f"Pass {turn} is open."}
        history = [*history, assistant(call), user(result), REMINDER]
    return records


@pytest.mark.parametrize("sent", [list, lambda history: history[:1] + history[1:][-30:]], ids=["whole", "window"])
def test_a_request_adds_as_little_late_in_a_run_as_early(sent):
    data = data_of(log_page(source_of(run_of(60, sent))))
    runs = [len(runs) for _, runs in data["requests"]]
    assert max(runs[40:]) <= max(runs[15:25]) < 25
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
    def call(number):
        system = [{"type": "text", "text": f"Caller {number}."}, {"type": "text", "text": f"{LONG} The last words."}]
        return answered(body(user(f"Question {number}?"), system=system, tools=TOOLS[:: (-1) ** number]))

    few, many = (log_page(source_of([call(number) for number in range(count)])) for count in (2, 12))
    assert many.count("The last words.") == 1
    assert many.count("plough") == few.count("plough")


def test_the_story_needs_no_script_and_links_to_each_request(cli):
    page = Parsed(cli("render", AGENT_LOG, "--html", "--request", "all").out)
    assert "30 requests · " in page.text
    assert "3 misses" in page.text
    assert "→ read_shelf shelf: 2" in page.text
    assert set(page.values_of("href")) == {"#story", *(f"#request-{number}" for number in range(1, 31))}
