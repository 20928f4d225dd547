"""Searching a log."""

from functools import partial
from threading import Event

from inspector.rules.examples import AGAIN, ANSWER, ASK, user
from inspector.session.search import Search
from scripts import pilot
from tests.support.helpers import body, write_log

using = partial(pilot.using, size=(100, 28))  # both sides fit, and a small screen is quick to draw


async def test_search_counts_its_matches_and_goes_round_the_log():
    first = [user("A marmot."), ANSWER, user("Two marmots.")]
    other = body(user("No animals here."))
    async with using(write_log([body(*first), body(user("A MARMOT again.")), other])) as person:
        await person.type("/marmot\n")
        await person.see("Match 1 of 2 in this request · 3 matches in the log")
        assert (person.main.workspace.number, person.main.rows.cursor[:2]) == (1, ("messages", 0))
        await person.press("n")
        await person.see("Match 2 of 2")
        await person.press("n")
        await person.see("Match 1 of 1")
        assert person.main.workspace.number == 2
        await person.press("N")
        await person.see("Match 2 of 2")
        await person.type("/ibex\n")
        await person.see("“ibex” is not in this log.")


async def test_keys_work_while_a_search_is_under_way(monkeypatch):
    may_end = Event()
    monkeypatch.setattr(Search, "in_log", lambda *_: may_end.wait(60) and [])
    async with using(write_log([body(ASK), body(ASK, ANSWER, AGAIN)])) as person:
        await person.type("/ibex\n")
        await person.see("Searching…")
        await person.press(",")
        assert person.main.workspace.number == 1
        may_end.set()
