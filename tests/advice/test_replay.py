"""A replay gives what an analysis from scratch would, and the adviser makes no more of them than it needs."""

import pytest

from inspector.advice.adviser import Adviser
from inspector.advice.remedies import REMEDIES, stable_order
from inspector.advice.replay import AbandonedError, Replayer
from inspector.session.session import Session
from tests.support.agents import call, chat, clock, loop, result, tool
from tests.support.helpers import analysed, with_usage


def figures(reports):
    return [(r.number, r.against, r.conversation, r.predicted, r.lost_cache, r.findings) for r in reports]


def test_a_replay_from_a_fork_equals_one_from_the_start_in_whatever_order_they_are_asked_for():
    reports = analysed(*with_usage(chat(6)))
    replayer = Replayer(reports, ignore=())
    for number in (4, 2, 6, 1, 4):
        replay = replayer.replay({number: reports[number - 1].request.set(("system",), f"Be brief, {number}.")})
        assert figures(replay.reports) == figures(map(Session().add, replay.exchanges))
    assert [report.predicted for report in replayer.baseline] == [report.usage for report in reports]


def test_the_requests_before_the_first_change_are_analysed_once():
    reports = analysed(*chat(6))
    replayer = Replayer(reports, ignore=())
    for system in ("Be brief.", "Be kind."):
        replayer.replay({5: reports[4].request.set(("system",), system)})
    assert replayer.analysed == 4 + 2 + 2


def test_a_log_is_replayed_as_it_was_sent_only_if_it_has_usage_to_set_aside():
    for records, replayed in ((chat(6), 0), (with_usage(chat(6)), 6)):
        replayer = Replayer(analysed(*records), ignore=())
        assert figures(replayer.baseline) == figures(analysed(*chat(6)))
        assert replayer.analysed == replayed


def test_a_log_that_no_remedy_changes_is_not_replayed():
    adviser = Adviser(analysed(*chat(4, varying=clock)))
    assert adviser.tried([stable_order.REMEDY]) is None
    assert adviser.progress == 0


def test_no_combination_is_tried_once_a_remedy_has_saved_all_that_can_be(monkeypatch):
    def tools(turn):
        return {"tools": [tool("depth"), tool("fee")][:: -1 if turn % 2 else 1]}

    asked = []
    tried = Adviser.tried
    monkeypatch.setattr(Adviser, "tried", lambda adviser, remedies: asked.append(remedies) or tried(adviser, remedies))
    found = Adviser(analysed(*chat(6, varying=tools))).advise()
    assert found[0].applied.name == "stable-order"
    assert {tuple(remedies) for remedies in asked} == {(remedy,) for remedy in REMEDIES}


def test_a_refusal_that_the_log_records_is_not_held_against_a_remedy_that_shifts_its_place():
    faulty = [*loop(4), call(4), {"role": "system", "content": "Finish now."}, result(4)]
    records = chat(6, varying=lambda turn: clock(turn) | {"messages": faulty if turn == 5 else loop(turn)})
    words = analysed(*records)[-1].findings[0].api_message
    refusal = {"type": "error", "error": {"type": "invalid_request_error", "message": words}}
    records[-1] |= {"status": 400, "response": refusal}
    best = Adviser(analysed(*records)).advise()[0]
    assert best.applied.name == "append-system"


def test_an_abandoned_search_ends():
    adviser = Adviser(analysed(*chat(4, varying=clock)))
    adviser.abandon()
    with pytest.raises(AbandonedError):
        adviser.advise()
