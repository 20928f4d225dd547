"""What a log adds to a check: the API's own verdict, threads, and the replies that went out."""

import pytest

from inspector.api.path import spell
from inspector.lineage.origins import Origins
from inspector.rules.engine import errors
from inspector.rules.examples import (
    AGAIN,
    ANSWER,
    ASK,
    MARK,
    RESULT,
    RULE,
    SEARCH,
    SEARCH_CALL,
    SEARCH_RESULT,
    TOOLS,
    assistant,
    call,
    result,
    text,
    thought,
    user,
)
from inspector.session.checking import draft_findings
from tests.support.helpers import analysed, answered, body

MISPLACED = body(ASK, RULE, AGAIN, cache_control=MARK)
FIRST = thought("Zmlyc3QgdGhvdWdodCwgc2lnbmVkIGJ5IHRoZSBBUEk=", thinking="Look it up.")
SECOND = thought("c2Vjb25kIHRob3VnaHQsIHNpZ25lZCBieSB0aGUgQVBJ", thinking="Now the forecast.")
WORDS = text("The pass is open, but let me look at the forecast too.")
REPLY = [FIRST, SEARCH_CALL, SEARCH_RESULT, SECOND, WORDS, call(input={"day": 1})]


def refused(request, message, status=400):
    error = {"type": "invalid_request_error", "message": message}
    return {"request": request, "status": status, "response": {"type": "error", "error": error}}


def errors_in(report):
    return [(finding.rule.name, spell(finding.path)) for finding in errors(report.findings)]


def test_an_accepted_request_has_no_error_and_nor_has_a_draft_of_it():
    [report] = analysed(answered(MISPLACED, text("Yes.")))
    [finding] = [x for x in report.findings if x.rule.name == "system-before-user"]
    assert (finding.severity, finding.basis, finding.fix) == ("warning", "overruled", None)
    assert errors(draft_findings(report.request, Origins(), (), report)) == []
    worse = report.request.set(("max_tokens",), -1)
    assert [x.rule.name for x in errors(draft_findings(worse, Origins(), (), report))] == ["max-tokens"]


def test_a_simulated_answer_overrules_nothing():
    [report] = analysed(answered(MISPLACED, text("Yes.")) | {"simulated": True})
    assert errors_in(report) == [("system-before-user", "messages.1")]


@pytest.mark.parametrize(
    ("message", "path"),
    [
        ("messages.0.content.0.text.text: Too gloomy.", "messages.0.content.0.text"),
        ("tools.0.custom.input_schema: Not today.", "tools.0.input_schema"),
        ("messages.7: No such message.", "messages"),
        ("Your credit balance is too low.", ""),
    ],
)
def test_a_400_that_no_rule_predicts_is_an_error_at_the_place_it_names(message, path):
    [report] = analysed(refused(body(user(text("Open?")), tools=TOOLS), message))
    assert errors_in(report) == [("rejected-by-api", path)]
    assert report.findings[0].api_message == message


@pytest.mark.parametrize("status", [401, 429, 529])
def test_other_failures_are_not_the_requests_fault(status):
    [report] = analysed(refused(body(ASK), "Not now.", status))
    assert report.findings == []


@pytest.mark.parametrize(
    ("request_", "message", "expected"),
    [
        (
            MISPLACED,
            "messages.1: role 'system' must precede an 'assistant' message or end the array",
            ("system-before-user", "messages.1"),
        ),
        (
            body(ASK, model="claude-haiku-4-5", inference_geo="us"),
            "'claude-haiku-4-5-20251001' does not support inference_geo.",
            ("unsupported-by-model", "inference_geo"),
        ),
        (
            body(ASK, user(RESULT["content"][0])),
            "messages.0.content.1: unexpected `tool_use_id` found in `tool_result` blocks: toolu_1. Each `tool_result` "
            "block must have a corresponding `tool_use` block in the previous message.",
            ("orphan-result", "messages.1.content.0"),
        ),
        (
            body(user(text("Open?", lang="en", tone="dry"))),
            "messages.0.content.0.text.tone: Extra inputs are not permitted",
            ("unknown-content", "messages.0.content.0.tone"),
        ),
    ],
    ids=["an error", "another spelling of the model", "another index", "a warning"],
)
def test_a_400_that_a_rule_predicts_is_one_finding_with_the_apis_words_and_a_fix(request_, message, expected):
    [report] = analysed(refused(request_, message))
    assert errors_in(report) == [expected]
    finding = report.findings[0]
    assert (finding.api_message, finding.basis, bool(finding.fix)) == (message, "recorded", True)


def test_a_400_stays_with_a_draft_until_its_place_is_edited():
    [report] = analysed(refused(body(ASK, ANSWER, AGAIN), "messages.2: Too gloomy."))

    def severities(request):
        return [finding.severity for finding in draft_findings(request, Origins(), (), report)]

    assert severities(report.request) == ["error"]
    assert severities(report.request.set(("max_tokens",), 9)) == ["warning"]
    assert severities(report.request.set(("messages", 2, "content"), "Sunny?")) == []


def sent_back(*turn, reply=REPLY, then=RESULT, **settings):
    """What `reply-altered` finds in the next request, and in the one after it."""
    settings = {"model": "claude-opus-4-6", "tools": [*TOOLS, SEARCH], **settings}
    second = body(ASK, *turn, then, **settings)
    third = body(ASK, *turn, then, ANSWER, AGAIN, **settings)
    _, *later = analysed(answered(body(ASK, **settings), *reply), second, third)
    each = [[(x.severity, x.message) for x in report.findings if x.rule.name == "reply-altered"] for report in later]
    assert each[0] == each[1]
    return each[0]


@pytest.mark.parametrize(
    ("blocks", "severity", "words"),
    [
        ([FIRST, SECOND, *REPLY[4:]], "error", "without the blocks that stood between its thinking blocks"),
        ([FIRST, *REPLY], "error", "with a thinking block repeated"),
        ([FIRST | {"signature": FIRST["signature"][:20]}, *REPLY[1:]], "error", "signature of its thinking changed"),
        ([FIRST | {"thinking": "Edited."}, *REPLY[1:]], "warning", "text of its thinking changed"),
        ([*REPLY[1:3], *REPLY[4:]], "warning", "without its thinking"),
        ([*REPLY[:4], REPLY[5]], "warning", "without its text"),
        ([*REPLY[:4], text(WORDS["text"][:20]), REPLY[5]], "warning", "without a part of its text"),
        ([*REPLY[:5], call(input={"day": 2})], "warning", "with its call to `forecast` changed"),
        (REPLY[3:], "warning", "without its call to `web_search` and without its `web_search_tool_result` block"),
        ([WORDS, *REPLY[:4], REPLY[5]], "warning", "with its blocks in another order"),
    ],
)
def test_a_reply_that_came_back_altered_says_how(blocks, severity, words):
    [(found_severity, message)] = sent_back(assistant(*blocks))
    assert found_severity == severity
    assert words in message


@pytest.mark.parametrize(
    "turn",
    [
        [assistant(*REPLY[:5], REPLY[5] | {"cache_control": MARK, "caller": {"type": "direct"}})],
        [assistant(*REPLY[:5], call(input={"day": 1, "unit": "default"}))],
        [assistant(*REPLY[:4]), assistant(*REPLY[4:])],
        [assistant(*REPLY[:4], text(WORDS["text"][:16]), text(WORDS["text"][16:] + "\n"), REPLY[5])],
        [assistant(FIRST | {"thinking": "<REDACTED>"}, *REPLY[1:])],
    ],
    ids=["a marker", "a default filled in", "two messages", "split text", "redacted by the recorder"],
)
def test_a_reply_in_another_form_is_not_altered(turn):
    assert sent_back(*turn) == []


def test_what_a_refusing_model_left_is_rightly_dropped():
    fallback = {"type": "fallback", "from": {"model": "first"}, "to": {"model": "second"}}
    assert sent_back(assistant(fallback, *REPLY[3:]), reply=[FIRST, call("toolu_0"), fallback, *REPLY[3:]]) == []


def test_earlier_thinking_may_be_left_out_and_matters_only_to_a_model_that_keeps_it():
    turn = assistant(WORDS["text"])
    assert [severity for severity, _ in sent_back(turn, reply=[FIRST, WORDS], then=AGAIN)] == ["note"]
    assert sent_back(turn, reply=[FIRST, WORDS], then=AGAIN, model="claude-haiku-4-5") == []


def test_replies_that_are_all_altered_alike_are_one_finding():
    history = [ASK]
    records = []
    for day in range(3):
        made = call(f"toolu_{day}")
        records.append(answered(body(*history, tools=TOOLS), text(f"Day {day}."), made))
        history += [assistant(made), user(result(made["id"]))]
    findings = analysed(*records, body(*history, tools=TOOLS))[-1].findings
    [finding] = [found for found in findings if found.rule.name != "call-loop"]
    assert finding.path == ("messages", 1)
    assert finding.message.endswith("It is one of 3 such replies.")


def test_another_conversation_with_the_same_opening_is_not_compared():
    assert sent_back(assistant("Noted."), reply=[WORDS], then=AGAIN) == []


def thread_turn(number, *messages, stop_reason="end_turn", **more):
    thread = {"type": "continue", "previous_message_id": f"msg_{number - 1}"} if number else {"type": "create"}
    record = answered(body(*messages, thread=thread), text(f"Answer {number}."))
    record["response"] |= {"id": f"msg_{number}", "stop_reason": stop_reason}
    return record | more


def test_markers_on_a_threads_stored_turns_do_not_count():
    turns = [thread_turn(number, user(text(f"Road {number}?", cache_control=MARK))) for number in range(6)]
    too_many = thread_turn(6, user(*[text("And this?", cache_control=MARK)] * 5))
    fine = analysed(*turns[:5], turns[5]["request"])[-1]
    faulty = analysed(*turns, too_many["request"])[-1]
    assert errors(fine.findings) == []
    assert [x.error_code for x in errors(faulty.findings)] == ["thread_unsupported_request"]


@pytest.mark.parametrize(("failure", "codes"), [("The stream broke.", []), ("", ["thread_already_continued"])])
def test_a_threads_turn_can_be_tried_again_only_if_it_broke(failure, codes):
    *_, retry = analysed(thread_turn(0, ASK), thread_turn(1, AGAIN, failure=failure), thread_turn(1, AGAIN)["request"])
    assert [finding.error_code for finding in errors(retry.findings)] == codes


def test_a_paused_thread_takes_no_user_message():
    paused = thread_turn(0, ASK, stop_reason="pause_turn")
    assert errors_in(analysed(paused, thread_turn(1)["request"])[1]) == []
    assert errors_in(analysed(paused, thread_turn(1, AGAIN)["request"])[1]) == [("thread-mismatch", "thread")]


GIF_AS_PNG = {"type": "base64", "media_type": "image/png", "data": "R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs="}


@pytest.mark.parametrize(
    ("request_", "message", "rule"),
    [
        (
            body(user({"type": "image", "source": GIF_AS_PNG})),
            "messages.0.content.0.image.source.base64.data: Image does not match the provided media type image/png",
            "image-data",
        ),
        (body(ASK, tools=[{"type": "radar"}]), "tools.0: Input tag 'radar' found using 'type'", "unknown-tool-option"),
        (body(ASK, tool_choice={"type": "most"}), "tool_choice: Input tag 'most' found using 'type'", "unknown-value"),
    ],
)
def test_a_400_in_other_words_settles_the_warning_about_the_same_value(request_, message, rule):
    [report] = analysed(refused(request_, message))
    assert [(finding.rule.name, finding.severity) for finding in report.findings] == [(rule, "error")]


def test_a_400_for_a_whole_message_does_not_settle_a_warning_within_it():
    [report] = analysed(refused(body(user(text("Open?", lang="en"))), "messages.0: Too gloomy."))
    assert errors_in(report) == [("rejected-by-api", "messages.0")]


def test_a_refused_field_is_removed_even_if_it_is_null():
    message = "messages.0.content.0.text.citations: Extra inputs are not permitted"
    [report] = analysed(refused(body(user(text("Open?", citations=None))), message))
    [finding] = report.findings
    assert finding.fix.apply(report.request).body == body(user(text("Open?")))


def test_a_refused_field_is_one_finding_and_goes_from_every_block_of_its_kind():
    marked = body(user(text("Open?", lang="en")), ANSWER, user(text("Sure?", lang="en")))
    [report] = analysed(refused(marked, "messages.0.content.0.text.lang: Extra inputs are not permitted"))
    [finding] = report.findings
    assert finding.fix.apply(report.request).body == body(user(text("Open?")), ANSWER, user(text("Sure?")))
    assert finding.fix.apply(report.request.spliced(1, 3)).body == body(user(text("Open?")))
