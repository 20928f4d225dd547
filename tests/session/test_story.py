"""The story of a session, and the conditions that pick from it."""

import pytest

from inspector.base.errors import InputError
from inspector.session.conditions import Condition, is_meant_as_condition
from inspector.session.story import Reply, Scene, Story
from inspector.session.timing import time_spent
from tests.support.agent_traffic import assistant, call, exchange, refused, reminder, result, text, user
from tests.support.helpers import analysed

ASK = user(reminder("Be kind."), "Which pears\nare ripe?")
LOOK = [text("I will look."), call("a", "inspect", row=1), call("b", "mcp__farm__weather")]
FOUND = [ASK, assistant(*LOOK), user(result("a", [text("Comice")]), result("b", "No signal") | {"is_error": True})]


def timed(record, second, took=500, stop=None):
    if stop:
        record["response"]["stop_reason"] = stop
    return record | {"time": 1_798_200_000 + second, "duration_ms": took}


def orchard():
    return [
        timed(exchange([ASK], *LOOK), 0, stop="tool_use"),
        timed(refused(FOUND), 3),
        timed(exchange(FOUND, "The Comice pears."), 10, stop="max_tokens"),
    ]


def facts(story):
    return [(one.request, one.name, one.result, one.is_error, one.duration_ms) for one in story.calls]


def test_parallel_calls_share_the_gap_until_the_first_attempt_to_bring_their_results():
    story = Story(analysed(*orchard()))
    assert facts(story) == [(1, "inspect", "Comice", False, 2500), (1, "mcp__farm__weather", "No signal", True, 2500)]
    assert [(scene.prompt, scene.text, scene.stop_reason) for scene in story] == [
        ("Which pears\nare ripe?", "I will look.", "tool_use"),
        ("", "", None),
        ("", "The Comice pears.", "max_tokens"),
    ]


def test_a_result_whose_status_is_failed_is_a_failure():
    results = user(result("a", "Comice") | {"status": "completed"}, result("b", "No signal") | {"status": "failed"})
    story = Story(analysed(exchange([ASK], *LOOK), exchange([ASK, assistant(*LOOK), results], "Comice.")))
    assert [one.is_error for one in story.calls] == [False, True]


def test_replies_that_were_not_recorded_come_from_the_next_history():
    story = Story(analysed(*({"request": record["request"]} for record in orchard()[::2])))
    assert facts(story) == [(1, "inspect", "Comice", False, None), (1, "mcp__farm__weather", "No signal", True, None)]
    assert not story.scene(1).reply.recorded
    assert story.scene(2).reply is None


def test_results_from_before_a_gap_in_the_log_have_no_time():
    later = exchange([*FOUND, assistant("Comice."), user("Thanks, and apples?")], "None.")
    story = Story(analysed(orchard()[0], timed(later, 60)))
    assert facts(story)[0] == (1, "inspect", "Comice", False, None)


def test_a_followed_log_gains_its_results():
    reports = analysed(*orchard())
    story = Story(reports[:1])
    assert story.calls[0].result is None
    assert story.following(reports) is story
    assert story.calls[0].result == "Comice"
    assert story.following(analysed(*orchard())) is not story


def test_calls_with_one_id_get_each_its_own_result():
    messages = [ASK]
    records = []
    for row in range(3):
        records.append(timed(exchange(messages, call("same", "inspect", row=row)), row * row))
        messages = [*messages, assistant(call("same", "inspect", row=row)), user(result("same", f"row {row}"))]
    calls = Story(analysed(*records)).calls
    assert [(one.result, one.duration_ms) for one in calls] == [("row 0", 500), ("row 1", 2500), (None, None)]


def test_a_call_that_the_client_gave_another_id_gets_its_result():
    renamed = [ASK, assistant(call("call_0", "inspect", row=1)), user(result("call_0", "Comice"))]
    records = timed(exchange([ASK], call("a", "inspect", row=1)), 0), timed(exchange(renamed, "Comice."), 1)
    assert facts(Story(analysed(*records))) == [(1, "inspect", "Comice", False, 500)]


def test_so_do_calls_whose_defaults_the_client_filled_in():
    calls = assistant(call("call_0", "inspect", deep=False), call("call_1", "inspect", row=2, deep=False))
    renamed = [ASK, calls, user(result("call_1", "Bosc"), result("call_0", "All rows"))]
    first = exchange([ASK], call("a", "inspect"), call("b", "inspect", row=2))
    story = Story(analysed(first, exchange(renamed, "Bosc.")))
    assert [made.result for made in story.calls] == ["All rows", "Bosc"]


def test_a_server_call_gets_its_result_from_the_reply_that_resumes_it():
    search = call("s", "web_search", query="pears") | {"type": "server_tool_use"}
    failure = {"type": "web_search_tool_result_error", "error_code": "unavailable"}
    answer = {"type": "web_search_tool_result", "tool_use_id": "s", "content": failure}
    story = Story(analysed(exchange([ASK], search), exchange([ASK, assistant(search)], answer, "Sorry.")))
    [made] = story.calls
    assert (made.on_server, made.is_error, made.duration_ms) == (True, True, None)
    assert story.scene(2).new == []


@pytest.mark.parametrize(
    ("written", "numbers"),
    [
        ("tool:inspect", [1]),
        ("tool:insp", []),
        ("tool:weather", [1]),
        ("tool:mcp__*", [1]),
        ("said:comice p.ars", [3]),
        ("stop:max_tokens", [3]),
        ("tool-error", [2, 3]),
        ("text:PEARS are", [1]),
        ("text:tool_result", []),
        ("text:this & that", []),
        ("request:2", [2]),
        ("request:2-9", [2, 3]),
        ("error", [2]),
        ("miss", []),
        ("tool-error & error", [2]),
        ("text:signal & said:pears", [3]),
    ],
)
def test_conditions(written, numbers):
    condition = Condition.parse(written)
    assert [scene.number for scene in Story(analysed(*orchard())) if condition.holds(scene)] == numbers


def test_a_condition_is_judged_before_the_reply_and_on_a_bare_one():
    report = analysed(*orchard())[0]
    condition = Condition.parse("request:1 & tool:inspect")
    assert condition.about_reply
    assert condition.holds_of_request(Scene(report))
    assert not condition.holds(Scene(report))
    assert condition.holds(Scene.alone(report))
    assert condition.holds_of_reply(Reply.of({"content": LOOK}))


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("tools:x", "did you mean tool:NAME"),
        ("", "use tool:NAME, said:REGEX"),
        ("tool:", "write tool:NAME"),
        ("tool:a stop:refusal", "& joins"),
        ("miss:3", "write miss"),
        ("said:(", "regular expression"),
        ("stop:cut", "use end_turn"),
        ("request:0", "from 1 up"),
        ("request:x", "from 1 up"),
    ],
)
def test_a_bad_condition_says_what_to_write(written, said):
    with pytest.raises(InputError, match=said):
        Condition.parse(written)


def test_words_are_told_from_conditions():
    assert all(map(is_meant_as_condition, ["miss", "tool:", "tool: x", "tols:x", "error & miss"]))
    assert not any(map(is_meant_as_condition, ["tool", "09:30", "Error: 503", "https://x", "salt & pepper", "a miss"]))


def test_of_a_discarded_reply_only_the_servers_calls_count():
    search = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "pears"}}
    discarded = exchange([ASK], search, *LOOK) | {"discarded": True}
    story = Story(analysed(discarded, exchange([ASK], *LOOK), exchange(FOUND, "Comice.")))
    made = [(one.request, one.name, one.result) for one in story.calls]
    assert made == [(1, "web_search", None), (2, "inspect", "Comice"), (2, "mcp__farm__weather", "No signal")]
    assert [[one.name for one in scene.discarded_calls] for scene in story] == [
        ["inspect", "mcp__farm__weather"],
        [],
        [],
    ]
    assert [one.name for one in Scene.alone(story.scene(1).report).calls] == ["web_search"]


def test_the_time_of_a_hold_is_no_tools():
    first = timed(exchange([ASK], *LOOK), 0) | {"held_ms": 9_000, "reply_held_ms": 20_000}
    second = timed(exchange(FOUND, "Comice."), 60) | {"held_ms": 38_000, "reply_held_ms": 7_000}
    story = Story(analysed(first, second))
    assert [one.duration_ms for one in story.calls] == [1_500, 1_500]
    assert time_spent(story) == {"model": 1_000, "tools": 1_500, "user": 0, "other": 58_000}
