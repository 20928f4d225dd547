"""The panel: its tabs, where it opens, and the remedies with their two timelines."""

from threading import Event

from inspector.advice.adviser import Adviser
from inspector.editing.follower import LogFollower
from inspector.tui.keys import Mode
from inspector.tui.tabs import Tab
from scripts.pilot import using
from tests.support.agents import chat, clock
from tests.support.helpers import write_log

SMALL = (80, 24)


async def test_every_tab_is_in_view_and_is_reached_by_tab_arrows_digits_and_clicks():
    async with using(write_log(chat(varying=clock)), size=SMALL) as person:
        await person.press("t 1")
        tabs = "1 in force  2 cache  3 tokens  4 cost  5 time  6 remedies  7 compactions"
        assert person.lines[0].strip() == tabs
        steps = {"tab": 2, "right": 3, "4 right right": 4, "shift+tab": 3, "1 left": 7, "tab tab": 2}
        for keys, tab in steps.items():
            await person.press(keys)
            assert person.app.screen.page.tab == tab
        await person.click("4 cost")
        await person.click("results")
        await person.see("Tool results")
        await person.press("t")
        assert person.app.screen is person.main


async def test_it_opens_on_the_cache_at_a_new_miss_and_otherwise_where_it_was_left():
    async with using(write_log(chat(varying=clock)), size=SMALL) as person:
        await person.press("less_than_sign m t")
        assert person.app.screen.page.tab is Tab.CACHE
        await person.press("3 escape t")
        assert person.app.screen.page.tab is Tab.TOKENS
        await person.press("escape m t")
        assert person.app.screen.page.tab is Tab.CACHE
        await person.press("5 escape less_than_sign t")
        assert person.app.screen.page.tab is Tab.TIME


async def test_what_is_in_force_follows_the_turns_and_requests():
    async with using(write_log(chat(varying=clock)), size=SMALL) as person:
        await person.press("less_than_sign full_stop end t 1")
        assert "after messages.2" in person.screen
        await person.press("full_stop")
        assert person.main.view.report.number == 3
        await person.press("escape end t 1")
        assert "after messages.4" in person.screen
        await person.press("left_square_bracket")
        assert "after messages.2" in person.screen


async def test_the_palette_leads_to_a_tab():
    async with using(write_log(chat()), size=SMALL) as person:
        await person.press("ctrl+p")
        await person.type("where the time went\n")
        await person.until(lambda: "5 time" in person.screen)
        assert person.app.screen.page.tab is Tab.TIME


async def test_a_remedy_is_replayed_beside_the_real_log_and_opens_as_one():
    async with using(write_log(chat(varying=clock)), size=SMALL) as person:
        await person.press("t 6")
        await person.see("append-system · saves ~$")
        await person.press("enter")
        await person.see("Request 2 as sent · 0 read")
        assert "· 4 misses" in person.lines[0]
        assert any("· append-system" in line and "· 0 misses" in line for line in person.lines)
        await person.press("right")
        assert "Request 3 as sent" in person.screen
        await person.press("left left left")
        assert "Request 1 as sent" in person.screen
        assert "Not changed" in person.screen
        await person.press("n")
        await person.pilot.press("enter")
        await person.see("This is the rewritten log")
        assert person.main.view.report.number == 2
        assert person.main.view.request.messages[-1].value == {"role": "system", "content": "The time is 09:01."}


async def test_the_list_says_what_changes_for_the_model():
    async with using(write_log(chat(varying=clock)), size=SMALL) as person:
        await person.press("t 6")
        await person.see("The model also sees")


async def test_escape_stops_a_long_replay(monkeypatch):
    released = Event()
    monkeypatch.setattr(Adviser, "advise", lambda adviser: released.wait())
    async with using(write_log(chat(varying=clock)), size=SMALL) as person:
        try:
            await person.press("t 6")
            await person.see("Replaying the log")
            await person.press("escape")
            assert "Replaying the log" not in person.screen
            assert person.main.mode is Mode.BROWSING
        finally:
            released.set()


async def test_a_healthy_log_says_that_no_remedy_pays():
    async with using(write_log(chat()), size=SMALL) as person:
        await person.press("t 6")
        await person.see("No remedy would save")


async def test_the_remedies_wait_until_the_whole_log_is_read(monkeypatch):
    may_read = Event()
    advance = LogFollower.advance

    def held_back(follower, seconds=None):
        if may_read.is_set():
            return advance(follower, seconds)
        return len(follower.snapshot().reports) < 2 and advance(follower, 0)

    monkeypatch.setattr(LogFollower, "advance", held_back)
    async with using(write_log(chat(varying=clock)), size=SMALL, loaded=False) as person:
        await person.press("t 6")
        await person.see("Reading the log")
        assert person.main.workspace.is_loading
        may_read.set()
        await person.see("append-system · saves ~$")
