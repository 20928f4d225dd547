"""Problems in the app: their list, and `f` on a miss."""

from scripts.pilot import using
from tests.support.agents import OLD_SONNET, chat, clock, history, text
from tests.support.helpers import MISPLACED, write_log

SMALL = (80, 24)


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
        await person.press("home tab")
        assert "problems (" in person.screen
        await person.press("enter")
        assert "The API says" in person.screen
        await person.press("escape")
        assert (person.main.rows.cursor, "problems (" in person.screen) == (("messages", 5), False)


async def test_the_editor_takes_the_keys_from_the_list_of_problems():
    async with using(MISPLACED) as person:
        await person.type(":0\n")
        await person.press("tab e")
        await person.type("xyz")
        assert "problems (" not in person.screen
        assert person.main.editor.editor.text.endswith("xyz")
