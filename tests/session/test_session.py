"""Predicting, comparing with the record, forking, and what an analysis owns."""

import subprocess
import sys
from datetime import UTC, datetime
from json import dumps

import pytest

from inspector.api.envelope import Envelope
from inspector.api.exchange import Exchange
from inspector.api.message import Block
from inspector.api.pool import MessagePool
from inspector.api.request import Request
from inspector.prompt.prompt import Prompt
from inspector.rules.examples import AGAIN, ANSWER, ASK, MARK, RESULT, assistant, call, text, thought, user
from inspector.session.effect import effect_between_reports
from inspector.session.session import Session
from tests.support.helpers import LONG, analysed, answered, body, write_log

FIRST = body(ASK, system=LONG, cache_control=MARK)
SECOND = body(ASK, ANSWER, AGAIN, system=LONG, cache_control=MARK)
NOW = datetime(2026, 12, 1, tzinfo=UTC)


@pytest.mark.parametrize("approximate", [False, True])
def test_a_session_without_a_cache_links_and_judges_alike_and_predicts_no_usage(approximate):
    unanswered_call = body(ASK, assistant(call()), AGAIN, system=LONG + " Be brief.", cache_control=MARK)
    exchanges = [Exchange(Request.of(each), approximate=approximate) for each in (FIRST, SECOND, unanswered_call)]
    full, quick = (list(map(session.add, exchanges)) for session in (Session(), Session(with_cache=False)))
    assert [report.against for report in quick] == [report.against for report in full] and quick[1].against == 1
    assert (
        [report.rejected for report in quick] == [report.rejected for report in full] == [False, False, not approximate]
    )
    assert full[1].predicted.read > 0
    assert [(report.predicted.total, report.miss) for report in quick] == [(0, None)] * 3


def test_predicting_changes_nothing():
    session = Session()
    request = Request.of(FIRST)
    assert [session.predict(request, NOW).usage.read for _ in range(2)] == [0, 0]
    written = session.add(Exchange(request)).predicted.write
    assert (len(session.reports), session.predict(request, NOW).usage.read) == (1, written)


def test_a_fork_goes_its_own_way():
    session = Session()
    session.add(Exchange(Request.of(FIRST)))
    twin = session.fork()
    tried = twin.add(Exchange(Request.of(SECOND)))
    real = session.add(Exchange(Request.of(SECOND)))
    assert (real.number, real.against, real.predicted) == (2, 1, tried.predicted)
    assert twin.predict(Request.of(SECOND), None).usage.write == 0 < real.predicted.write


def test_a_simulated_exchange_warms_only_the_cache_of_other_simulated_ones():
    session = Session()
    request = Request.of(FIRST)
    session.add(Exchange(request, simulated=True))
    assert session.predict(request, None, simulated=True).usage.write == 0
    real = session.add(Exchange(request))
    assert (real.predicted.read, real.miss) == (0, None)


@pytest.mark.parametrize("counters", [{"cache_creation_input_tokens": 9_000}, {"input_tokens": 1_500}])
def test_the_prediction_is_the_same_whatever_was_recorded(counters):
    recorded = analysed(answered(FIRST, **counters), answered(SECOND, **counters))
    assert [report.predicted for report in recorded] == [report.predicted for report in analysed(FIRST, SECOND)]


def test_the_record_can_be_ignored(cli):
    log = write_log([answered(each, cache_creation_input_tokens=1_500) for each in (FIRST, SECOND)])
    assert cli("cache", "--json", log).lines[1]["miss"]["cause"] == "unexplained"
    line = cli("cache", "--json", "--predicted", log).lines[1]
    assert (line["miss"], line["observed"], line["rejected"]) == (None, None, False)


def test_usage_that_cannot_be_true_is_set_aside():
    changed = SECOND | {"system": LONG + "!"}
    second = analysed(answered(FIRST, input_tokens=10), answered(changed, input_tokens=10))[1]
    assert (second.miss.reason.cause, second.miss.observed) == ("system-changed", False)
    assert "10 tokens cannot be true" in second.outcome.remark


def test_an_edit_keeps_the_recorded_size_of_the_rest():
    prompt = analysed(answered(FIRST, input_tokens=1_000))[0].prompt()
    longer = prompt.request.set(("system",), LONG + LONG)
    added = Prompt(longer).tokens() - Prompt(prompt.request).tokens()
    assert prompt.edited(prompt.request.set(("max_tokens",), 5)).tokens() == 1_000
    assert prompt.edited(longer).tokens() == pytest.approx(1_000 + added, abs=1)


def test_a_miss_has_one_cost_in_the_log_and_in_a_comparison():
    records = [answered(each, cache_creation_input_tokens=1_000) for each in (FIRST, SECOND | {"system": LONG + "!"})]
    first, second = analysed(*records)
    assert effect_between_reports(first, second).miss.lost_tokens == second.miss.lost_tokens == 1_000


@pytest.mark.parametrize(("old", "new"), [(-1, -2), (1, True), (0, False), ("1", 1), (["a", "b"], ["a,b"])])
def test_inputs_that_python_hashes_alike_make_thinking_stale(old, new):
    def history(value, *more):
        return body(ASK, assistant(call(input={"offset": value})), RESULT, *more)

    turn = assistant(thought(), text("Open."))
    assert analysed(answered(history(old), *turn["content"]), history(new, turn, AGAIN))[1].stale_thinking == [
        ("messages", 3, "content", 0)
    ]


def test_a_fingerprint_is_the_same_in_another_process():
    program = "from inspector.api.message import Block; print(Block({'type': 'text', 'text': 'Snow'}).key)"
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout
    assert int(printed) == Block(text("Snow")).key


def test_two_analyses_share_no_model_table(model_table):
    before = Request.of(body(ASK, model="house"))
    model_table('[models.house]\nlike = "claude-opus-5-5"\n')
    assert (before.model, Request.of(body(ASK, model="house")).model.min_cache) == (None, 512)


def test_many_interleaved_conversations_each_resume_where_they_stopped():
    def chat(number, turns):
        later = [message for n in range(turns) for message in (assistant(f"{number} {n}"), user(f"After {n}?"))]
        return body(user(f"Tell me about the pass number {number}."), *later)

    reports = analysed(*[chat(number, turns) for turns in (1, 2) for number in range(40)])
    assert [report.against for report in reports[40:]] == list(range(1, 41))
    short, long = reports[0].prompt(), reports[40].prompt()
    assert short.step is long.steps[short.count]


@pytest.mark.parametrize("earlier_turns", [0, 40], ids=["short", "long enough for findings to be reused"])
def test_a_reply_is_known_only_to_the_session_that_saw_it(earlier_turns):
    pool = MessagePool()
    history = [*[ASK, ANSWER] * earlier_turns, AGAIN]
    reply = {"content": [text("I will look that up."), call()]}
    exchange = Exchange(Request.parse(pool, dumps(body(*history)).encode(), Envelope()), status=200, response=reply)
    altered = Request.parse(pool, dumps(body(*history, assistant(call()), user(RESULT))).encode(), Envelope())

    def finds_it_altered(session):
        return "reply-altered" in [finding.rule.name for finding in session.fork().add(Exchange(altered)).findings]

    original = Session()
    fork = original.fork()
    fork.add(exchange)
    assert [finds_it_altered(each) for each in (fork, original, fork.fork())] == [True, False, True]
