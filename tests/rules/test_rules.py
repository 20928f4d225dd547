"""Each rule against its own examples, and where a system message may stand."""

from functools import partial

import pytest

import inspector
from inspector.api.exchange import Exchange
from inspector.api.pool import MessagePool
from inspector.lineage.links import whole_request
from inspector.prompt.prompt import Prompt
from inspector.rules import engine
from inspector.rules.examples import (
    AGAIN,
    ANSWER,
    ASK,
    CALL,
    MARK,
    RESULT,
    RULE,
    SEARCH,
    SEARCH_CALL,
    SEARCH_RESULT,
    TOOLS,
    addition,
    assistant,
    call,
    inline,
    reminder,
    result,
    system,
    text,
    tool,
    user,
)
from inspector.rules.fixing import fix_all, fix_one
from inspector.rules.registry import RULES
from inspector.rules.replies import RecordedReplies
from inspector.rules.sites import Thread
from inspector.rules.troubles import way_back
from inspector.session.checking import logged_findings
from inspector.session.effect import Baseline
from inspector.session.session import Session
from tests.support.helpers import LONG, analysed, answered, body

each_rule = pytest.mark.parametrize("rule", RULES.values(), ids=list(RULES))


def prepared(rule, example):
    """An example's request, and a check that knows what the example says came before it."""
    pool = MessagePool()
    request = example.request(pool)
    if rule.family == way_back.family.title:
        return request, partial(findings_after, example.after, pool)
    if rule.trouble:
        return request, lambda request: Session().add(Exchange(request, response=example.response)).findings
    earlier = example.after.request(pool) if example.after else None
    replies = RecordedReplies()
    if earlier:
        logged_findings(Exchange(earlier, response=example.after.response), Prompt(earlier), [], None, (), replies)
    return request, partial(findings_of, example, request, earlier, replies)


def findings_after(earlier, pool, request):
    session = Session()
    if earlier:
        session.add(Exchange(earlier.request(pool), status=200, response=earlier.response))
    return session.add(Exchange(request)).findings


def findings_of(example, original, earlier, replies, request):
    prompt = Prompt(request)
    lost = []
    thread = None
    if earlier:
        origins = Baseline(earlier).origins
        lost = origins.lost(prompt, origins.presumed(1, earlier, original))
        thread = Thread(earlier) if request.continues_thread else None
    findings = engine.check(prompt, lost, thread=thread, replies=replies)
    if example.response:
        prompt = Prompt(whole_request(request, earlier, None)) if thread else prompt
        return logged_findings(Exchange(request, response=example.response), prompt, lost, None, (), replies)
    return findings


def errors_of(request, **options):
    return [(x.rule, x.path) for x in inspector.check(request, **options) if x.severity == "error"]


@each_rule
def test_a_rule_finds_its_failing_example_and_any_fix_ends_in_an_accepted_request(rule):
    request, check = prepared(rule, rule.failing)
    findings = check(request)
    own = [finding for finding in findings if finding.rule is rule]
    assert own
    for finding in own:
        if finding.fix:
            assert fix_one(request, findings, finding, check)
            assert engine.errors(fix_all(request, check, unsafe=True).findings) == []


@each_rule
def test_a_rule_lets_its_passing_example_through_without_any_error(rule):
    request, check = prepared(rule, rule.passing)
    assert [x.rule.name for x in check(request) if x.rule is rule or x.severity == "error"] == []


@each_rule
def test_a_rule_sums_itself_up_in_one_short_sentence(rule):
    assert rule.explanation.startswith(rule.summary)
    assert rule.summary.endswith(".")
    assert len(rule.summary.split()) <= 22


PAUSED = assistant(SEARCH_CALL, SEARCH_RESULT)
EFFORT = system(output_config={"effort": "low"})


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        ((ASK, RULE), []),
        ((ASK, RULE, RULE, ANSWER, AGAIN), []),
        ((ASK, CALL, RESULT, RULE), []),
        ((ASK, PAUSED, RULE), []),
        ((EFFORT, ASK, ANSWER, EFFORT, AGAIN), []),
        ((RULE, ASK), [("system-first", "messages.0")]),
        ((ASK, RULE, AGAIN), [("system-before-user", "messages.1")]),
        ((ASK, reminder("Be brief."), AGAIN), [("system-before-user", "messages.1")]),
        ((ASK, CALL, RULE, RESULT), [("system-between-call-and-result", "messages.2")]),
        ((ASK, PAUSED, system(addition())), [("tool-change-while-paused", "messages.2")]),
    ],
)
def test_where_a_system_message_may_stand(messages, expected):
    assert errors_of(body(*messages, tools=[*TOOLS, SEARCH])) == expected


def test_an_effort_message_next_to_text_is_placed_as_text():
    assert errors_of(body(ASK, ANSWER, EFFORT, RULE, AGAIN))


@pytest.mark.parametrize(
    ("before", "is_left_over"),
    [([{"type": "connector_text", "text": "Hm."}], True), ([SEARCH_CALL], True), ([SEARCH_CALL, SEARCH_RESULT], False)],
)
def test_what_stays_before_a_fallback_marker(before, is_left_over):
    marker = {"type": "fallback", "from": {"model": "first"}, "to": {"model": "second"}}
    findings = inspector.check(body(ASK, assistant(*before, marker, text("Yes.")), AGAIN, tools=[SEARCH]))
    assert ("fallback-leftovers" in [finding.rule for finding in findings]) == is_left_over


def test_many_calls_without_a_result_are_all_counted():
    calls = assistant(*(call(f"toolu_{n}", f"t{n}") for n in range(7)))
    [finding] = inspector.check(body(ASK, calls, AGAIN))
    assert finding.message.startswith("The calls to `t0`, `t1`, `t2`, `t3`, `t4` and 2 more have no result")


def test_all_errors_are_reported_at_once():
    found = errors_of(body(RULE, ASK, CALL, AGAIN, reminder(text("Go.", cache_control=MARK)), tools=TOOLS))
    assert [path.split(".")[1] for _, path in found] == ["0", "2", "4"]


def test_only_a_known_list_of_betas_can_lack_one():
    request = body(ASK, reminder("Be brief."))
    assert errors_of(request) == []
    assert [rule for rule, _ in errors_of(request | {"betas": []})] == ["missing-beta"]


def test_an_unknown_model_gets_one_note_and_no_error():
    request = body(ASK, RULE, model="claude-from-the-future", cache_control=MARK)
    assert [(x.severity, x.path) for x in inspector.check(request)] == [("note", "model")]


def test_an_id_used_twice_is_found_after_an_edit_has_moved_the_calls():
    once = (ASK, CALL, RESULT, assistant(call("toolu_2")), user(result("toolu_2")))
    versions = (once, (ASK, ANSWER, AGAIN, *once[1:]), (*once, CALL, RESULT))
    reports = analysed(*(body(*messages, tools=TOOLS) for messages in versions))
    assert ["call-id-reused" in [x.rule.name for x in report.findings] for report in reports] == [False, False, True]


def test_a_record_of_caching_outweighs_an_estimate_below_the_minimum():
    request = body(user(text("Short.", cache_control=MARK)), ANSWER, user(LONG))
    recorded, unknown = analysed(answered(request, input_tokens=90, cache_creation_input_tokens=600), request)
    assert [x.rule.name for x in unknown.findings] == ["breakpoints-below-minimum"]
    assert recorded.findings == []


@pytest.mark.parametrize(("caching", "is_warned"), [({}, False), ({"cache_control": MARK}, True)])
def test_a_first_inline_tool_loses_only_a_cache_that_exists(caching, is_warned):
    findings = inspector.check(body(user(LONG), system(inline(tool("webcam"))), **caching))
    assert ("inline-tool-resets-cache" in [x.rule for x in findings]) == is_warned
