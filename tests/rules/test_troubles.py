"""What went wrong in an agent's run: each trouble is found where it happens, once, and healthy runs have none."""

import pytest

import inspector
from inspector.api.exchange import Exchange
from inspector.api.request import Request
from inspector.live.rolling_analysis import forecast_of
from inspector.logs.log import Log
from inspector.redaction.redactor import redact
from inspector.rules.examples import (
    AGAIN,
    ANSWER,
    ASK,
    IMAGE,
    SEARCH,
    SEARCH_CALL,
    SEARCH_RESULT,
    answer,
    assistant,
    call,
    result,
    system,
    text,
    thought,
    tool,
    user,
)
from inspector.session.recurrence import Recurrences
from inspector.session.session import Session
from tests.support.helpers import analysed, body, jsonl

SCHEMA = {
    "type": "object",
    "properties": {
        "place": {"type": "string"},
        "unit": {"enum": ["metres", "feet"]},
        "days": {"anyOf": [{"type": "integer", "minimum": 1, "maximum": 2}, {"type": "null"}]},
    },
    "required": ["place"],
    "additionalProperties": False,
}
TOOLS = [tool(input_schema=SCHEMA), tool("roads"), tool("send_alert"), tool("poll_job")]
DONE = answer(text("It is open."))


def step(content="Frost", name="forecast", place="Col", **fields):
    return name, {"place": place}, {"content": content, **fields}


def failing(place="Col", words="Timed out"):
    return step(words, place=place, is_error=True)


def run(*steps, keep=None, ids="toolu_{}"):
    """The log of an agent that makes one call a turn. With `keep`, it sends only so many of its latest turns."""
    turns = []
    log = []
    for n, (name, given, outcome) in enumerate(steps):
        made = call(ids.format(n), name, input=given)
        log.append(record(history(turns, keep), answer(made, stop_reason="tool_use")))
        turns.append([assistant(made), user(result(made["id"], **outcome))])
    return [*log, record(history(turns, keep), DONE)]


def history(turns, keep):
    return [ASK, *(message for turn in turns[-(keep or len(turns)) :] for message in turn)]


def record(messages, response, **settings):
    return {"request": body(*messages, **{"tools": TOOLS, **settings}), "status": 200, "response": response}


def troubles(*records):
    return [(r.number, found.rule.name, found.severity) for r in analysed(*records) for found in r.troubles]


def messages_of(*records):
    """What `check` shows: each trouble once, with its requests."""
    recurrences = Recurrences()
    for report in analysed(*records):
        recurrences.add(report.number, report.request, report.troubles)
    return [(recurrence.requests, recurrence.finding.message) for recurrence in recurrences.all]


@pytest.mark.parametrize(
    ("response", "limit", "expected"),
    [
        (answer(stop_reason="max_tokens"), 0, []),
        (answer(thought(), stop_reason="max_tokens"), 1, []),
        (answer(text("spam, be"), stop_reason="max_tokens"), 5, []),
        (answer(text("It is"), stop_reason="max_tokens"), 64, [("reply-cut-off", "note")]),
        (answer(text("It is"), stop_reason="max_tokens"), 300, [("reply-cut-off", "warning")]),
        (answer(thought(), stop_reason="max_tokens"), 20, [("reply-cut-off", "warning")]),
        (answer(call(), stop_reason="max_tokens"), 20, [("reply-cut-off", "warning")]),
        (answer(text("It"), stop_reason="server_timeout"), 300, [("reply-cut-off", "warning")]),
        (answer(call(), stop_reason="model_context_window_exceeded"), 300, [("out-of-context", "warning")]),
        (answer(stop_reason="refusal"), 300, [("reply-refused", "warning")]),
        (answer(text(" \n")), 300, [("reply-empty", "warning")]),
        (answer(thought()), 300, [("reply-empty", "warning")]),
        (answer() | {"usage": {"input_tokens": 700, "output_tokens": 250}}, 300, []),
    ],
)
def test_how_a_reply_ended(response, limit, expected):
    assert troubles(record([ASK], response, max_tokens=limit)) == [(1, *found) for found in expected]


@pytest.mark.parametrize(("name", "severity"), [("roads", "warning"), ("send_alert", "note")])
def test_an_empty_reply_is_milder_after_a_call_that_only_acts(name, severity):
    messages = [ASK, assistant(call(name=name)), user(result())]
    assert troubles(record(messages, answer())) == [(1, "reply-empty", severity)]


def test_a_pause_is_a_trouble_until_it_is_resumed():
    paused = record([ASK], answer(SEARCH_CALL, SEARCH_RESULT, stop_reason="pause_turn"), tools=[SEARCH])
    turn = assistant(SEARCH_CALL, SEARCH_RESULT)
    left = [(1, "pause-not-resumed", "warning")]
    assert troubles(paused) == left
    assert troubles(paused, record([ASK], DONE, tools=[SEARCH])) == left
    assert troubles(paused, record([ASK, turn, AGAIN], DONE, tools=[SEARCH])) == left
    assert troubles(paused, record([ASK, turn], DONE, tools=[SEARCH])) == []
    assert troubles(record([ASK, turn, AGAIN], DONE, tools=[SEARCH])) == [(1, "pause-not-resumed", "note")]


def test_a_resumption_that_is_only_previewed_leaves_the_pause_a_trouble():
    paused = record([ASK], answer(SEARCH_CALL, SEARCH_RESULT, stop_reason="pause_turn"), tools=[SEARCH])
    session = Session()
    (report,) = session.read(Log("log.jsonl", pasted=jsonl([paused])))
    resumed = report.request.spliced(1, 1, report.exchange.reply())
    assert forecast_of(resumed, session, simulated=False).against == 1
    assert [finding.rule.name for finding in report.troubles] == ["pause-not-resumed"]


def test_the_error_for_an_open_server_call_names_the_pause():
    [finding] = inspector.check(body(ASK, assistant(SEARCH_CALL), AGAIN, tools=[SEARCH]))
    assert "pause_turn" in finding.message


def test_a_call_to_an_unknown_tool_is_reported_where_it_was_made():
    [(requests, message)] = messages_of(*run(step(name="Roads"), step()))
    assert requests == [1]
    assert "`Roads`" in message
    assert "`roads`" in message


def test_a_tool_is_in_force_from_its_loading_until_its_withdrawal():
    tools = [tool("find_tools"), tool("roads", defer_loading=True)]
    calling = answer(call("toolu_9", "roads"), stop_reason="tool_use")
    reference = {"type": "tool_reference", "tool_name": "roads"}
    loaded = [ASK, assistant(call(name="find_tools")), user(result(content=[reference]))]
    removal = system({"type": "tool_removal", "tool": {"type": "tool_reference", "name": "roads"}})
    found = [(1, "tool-not-in-force", "warning")]
    assert troubles(record([ASK], calling, tools=tools)) == found
    assert troubles(record(loaded, calling, tools=tools)) == []
    assert troubles(record([*loaded, removal], calling, tools=tools)) == found


@pytest.mark.parametrize(
    ("given", "fault"),
    [
        ({}, '"place" is a required property'),
        ({"place": 7}, "at `place`"),
        ({"place": "Col", "unit": "yards"}, "at `unit`"),
        ({"place": "Col", "days": "two"}, "at `days`"),
        ({"place": "Col", "hour": 9}, "hour"),
    ],
)
def test_input_that_breaks_the_schema(given, fault):
    [(requests, message)] = messages_of(*run(("forecast", given, {"content": "Sleet"}), step()))
    assert requests == [1]
    assert fault in message


@pytest.mark.parametrize("variant", [{}, {"keep": 2}, {"ids": "toolu_0"}])
def test_failures_and_their_loop_are_grouped_however_the_history_is_kept(variant):
    steps = [*[failing()] * 4, step(place="Pass"), step(place="Lake")]
    found = messages_of(*run(*steps, **variant))
    assert found[0] == ([2, 3, 4, 5], "`forecast` failed: Timed out")
    assert found[1:] == [([4, 5], "The call `forecast Col` was made 4 times in a row, with the same error.")]


def test_a_lone_request_shows_the_troubles_of_its_history():
    request = run(*[failing()] * 4, step(place="Pass"))[-1]["request"]
    assert [(found.path, found.message) for found in inspector.check(request)] == [
        ("messages.7.content.0", "The call `forecast Col` was made 4 times in a row, with the same error."),
        ("messages.2.content.0", "`forecast` failed 4 times: Timed out"),
    ]


def test_a_retry_or_a_pruned_history_repeats_no_trouble():
    log = run(failing(), step(place="Pass"), step(place="Lake"))
    log[-1]["request"]["messages"][4] = user(result("toolu_1", ""))
    overloaded = log[1] | {"status": 529, "response": {"type": "error", "error": {"type": "overloaded_error"}}}
    assert troubles(log[0], overloaded, *log[1:]) == [(2, "call-failed", "note")]


def test_a_short_cycle_is_a_loop():
    cycle = [step(), step("Closed", "roads")]
    assert troubles(*run(*cycle * 2)) == []
    assert troubles(*run(*cycle * 3)) == [(7, "call-loop", "warning")]


def test_polling_is_healthy_while_its_result_changes():
    assert troubles(*run(*(step(f"{n}0%", "poll_job") for n in range(6)))) == []
    stuck = troubles(*run(*[step("10%", "poll_job")] * 10))
    assert [severity for _, _, severity in stuck] == ["note"] * 7 + ["warning"]


def test_a_call_that_the_user_asks_for_again_is_no_loop():
    turns = [[ASK, assistant(call(f"toolu_{n}", "roads")), user(result(f"toolu_{n}")), ANSWER] for n in range(4)]
    assert troubles(record([*(message for turn in turns for message in turn), AGAIN], DONE)) == []


def test_a_tool_that_fails_alike_whatever_it_is_given_is_a_warning():
    log = run(*(failing(place, f"No station at {place}") for place in ("Col", "Pass", "Lake")))
    assert messages_of(*log) == [([2, 3, 4], "`forecast` failed turn after turn: No station at Lake")]


def test_a_server_tools_failure_is_reported_with_its_reply():
    failure = SEARCH_RESULT | {"content": {"type": "web_search_tool_result_error", "error_code": "unavailable"}}
    reply = [SEARCH_CALL, failure, text("I cannot tell.")]
    log = [record([ASK], answer(*reply), tools=[SEARCH]), record([ASK, assistant(*reply), AGAIN], DONE, tools=[SEARCH])]
    assert messages_of(*log) == [([1], "`web_search` failed: unavailable")]


@pytest.mark.parametrize(
    ("made", "expected"),
    [
        (step([]), [(2, "result-empty", "note")]),
        (step(" "), [(2, "result-empty", "note")]),
        (step("[object Object]"), [(2, "result-empty", "warning")]),
        (step("", "send_alert"), []),
        (step([IMAGE]), []),
        (step("[]"), []),
    ],
)
def test_empty_results(made, expected):
    assert troubles(*run(made, step(place="Pass"))) == expected


def test_an_approximate_request_has_troubles_but_is_not_held_to_tools_that_it_lacks():
    messages = run(failing())[-1]["request"]["messages"]
    response = answer(call("toolu_7"), stop_reason="tool_use")
    report = Session().add(Exchange(Request.of(body(*messages)), 200, response, approximate=True))
    assert [found.rule.name for found in report.findings] == ["call-failed"]


def test_troubles_survive_redaction():
    fitting = ("forecast", {"place": "Col", "unit": "feet", "days": 2}, {"content": "[object Object]"})
    log = run(fitting, ("forecast", {"unit": "yards"}, {"content": ""}), step(name="rods"), *[failing()] * 3)
    log.append(record([AGAIN], answer(stop_reason="refusal")))
    reports = analysed(*log)
    assert len({found.rule for report in reports for found in report.troubles}) == 6
    assert redact(reports, lambda _: None, secret=b"fixed").changed == {}


def test_bounds_are_checked_except_in_a_redacted_log():
    log = run(("forecast", {"place": "Col", "days": 3}, {"content": "Frost"}))
    assert troubles(*log) == [(1, "input-breaks-schema", "warning")]
    assert troubles(*(line | {"redacted": True} for line in log)) == []
