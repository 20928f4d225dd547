"""Problems and remedies in the app: their lists, the two timelines, and `f` on a miss."""

from threading import Event

from inspector.advice.adviser import Adviser
from inspector.editing.follower import LogFollower
from inspector.tui.keys import Mode
from scripts.pilot import using
from tests.support.agents import OLD_SONNET, chat, clock, history, text
from tests.support.helpers import MISPLACED, write_log

SMALL = (80, 24)


async def test_a_remedy_is_replayed_beside_the_real_log_and_opens_as_one():
    async with using(write_log(chat(varying=clock)), size=SMALL) as person:
        await person.press("I")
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
        await person.press("I")
        await person.see("The model also sees")


async def test_escape_stops_a_long_replay(monkeypatch):
    released = Event()
    monkeypatch.setattr(Adviser, "advise", lambda adviser: released.wait())
    async with using(write_log(chat(varying=clock)), size=SMALL) as person:
        try:
            await person.pilot.press("I")
            await person.see("Replaying the log")
            await person.press("escape")
            assert "Replaying the log" not in person.screen
            assert person.main.mode is Mode.BROWSING
        finally:
            released.set()


async def test_a_healthy_log_says_that_no_remedy_pays():
    async with using(write_log(chat()), size=SMALL) as person:
        await person.press("I")
        await person.see("No remedy would save")


async def test_f_on_a_miss_wins_back_the_cache_and_the_thinking():
    def thinking(turn):
        messages = history(turn)
        if turn:
            thought = {"type": "thinking", "thinking": "", "signature": "c2lnbmVk"}
            messages[1] = {"role": "assistant", "content": [thought, text("Berth 4.")]}
        return clock(turn) | {"messages": messages}

    async with using(write_log(chat(turns=2, varying=thinking))) as person:
        await person.until(lambda: person.main.view.report.number == 2)
        await person.press("f enter")
        await person.until(lambda: person.main.view.effect)
        view = person.main.view
        assert view.request.get("system") == clock(0)["system"]
        assert view.request.messages[-1].value == {"role": "system", "content": "The time is 09:01."}
        assert (view.miss, view.lost) == (None, [])


async def test_f_uses_only_what_the_model_has():
    async with using(write_log(chat(turns=2, varying=clock, model=OLD_SONNET))) as person:
        await person.until(lambda: person.main.view.report.number == 2)
        await person.press("f")
        await person.see("It pays once the earlier requests")
        await person.press("enter")
        await person.until(lambda: person.main.view.effect)
        assert person.main.view.request.messages[-1].value == {"role": "user", "content": "The time is 09:01."}


async def test_a_problem_is_listed_and_explained():
    async with using(MISPLACED) as person:
        await person.press("g tab")
        assert "problems (" in person.screen
        await person.press("enter")
        assert "The API says" in person.screen
        await person.press("escape")
        assert (person.main.cursor, "problems (" in person.screen) == (("messages", 5), False)


async def test_the_editor_takes_the_keys_from_the_list_of_problems():
    async with using(MISPLACED) as person:
        await person.type(":0\n")
        await person.press("tab e")
        await person.type("xyz")
        assert "problems (" not in person.screen
        assert person.main.editor.editor.text.endswith("xyz")


async def test_the_remedies_wait_until_the_whole_log_is_read(monkeypatch):
    may_read = Event()
    advance = LogFollower.advance

    def held_back(follower, seconds=None):
        if may_read.is_set():
            return advance(follower, seconds)
        return len(follower.snapshot().reports) < 2 and advance(follower, 0)

    monkeypatch.setattr(LogFollower, "advance", held_back)
    async with using(write_log(chat(varying=clock)), size=SMALL, loaded=False) as person:
        await person.pilot.press("I")
        await person.until(lambda: person.main.mode is Mode.WAITING)
        assert person.main.workspace.is_loading
        may_read.set()
        await person.see("append-system · saves ~$")
