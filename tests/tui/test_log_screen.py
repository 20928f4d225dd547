"""What the screen shows of a log: its header, timeline, table and diff."""

from inspector.rules.examples import AGAIN, ANSWER, ASK, MARK, text, user
from scripts.pilot import using
from tests.support.helpers import AGENT_LOG, LONG, TOUR, answered, body, write_log
from tests.tui.test_screen import line_with, position_of, style_of

OVERLOADED = {"status": 529, "response": {"type": "error", "error": {"message": "Overloaded"}}}
COUNT_URL = "https://api.anthropic.com/v1/messages/count_tokens"


def mixed_log():
    """Two agents, a call that failed and was retried, and three token counts."""
    second = body(ASK, ANSWER, AGAIN)
    count = {"url": COUNT_URL, "request": {"model": second["model"], "messages": [ASK]}}
    return write_log(
        [
            answered(body(ASK), text("Yes, until dusk.")),
            answered(body(user("List the huts."), system="You keep the huts."), text("There are two.")),
            {"request": second, **OVERLOADED},
            *[count] * 3,
            answered(second, text("Shut.")),
        ]
    )


async def test_a_log_opens_on_its_errors_and_misses_and_a_miss_is_marked_in_the_text():
    async with using(AGENT_LOG, size=(80, 24)) as person:
        await person.see("request 30 of 30")
        assert person.lines[0].rstrip().endswith("✖ 1 error  ▲ 3 misses")
        await person.press("m")
        assert "The time is 09:00→02." in person.screen
        assert style_of(person, "00→02.").strike
        assert style_of(person, "02.").reverse


async def test_one_request_has_no_timeline():
    async with using(TOUR) as person:
        assert not person.main.header.timeline.display


async def test_the_timeline_tells_agents_apart_and_takes_clicks():
    async with using(mixed_log(), size=(120, 40)) as person:
        await person.see("request 7 of 7")
        assert "✔" not in person.lines[0]
        assert line_with(person, "»a").split() == ["»a──»b──✖a»─#───────"]
        assert "#7 retry of 3 · a: Is the pass open?" in person.screen

        await person.pilot.click(offset=position_of(person, "✖a"))
        await person.see("request 3 of 7")
        assert "FAILED" in person.screen
        assert "The API answered 529: Overloaded" in person.screen


async def test_the_table_folds_token_counts_and_sorts_and_filters():
    async with using(mixed_log(), size=(160, 30)) as person:

        def numbers():
            return [row.report.number for row in person.app.screen.items.items]

        await person.see("request 7 of 7")
        await person.press("v")
        assert numbers() == [1, 2, 3, 4, 7]
        assert "# 3 token counts" in person.screen
        assert "b List the huts." in person.screen

        await person.press("s s")
        assert "agent↑" in person.screen
        assert numbers()[-1] == 2
        await person.press("r")
        assert numbers()[0] == 2

        await person.press("slash")
        await person.type("error")
        await person.until(lambda: numbers() == [3])
        await person.press("enter enter")
        await person.see("request 3 of 7")


async def test_the_table_and_the_picker_show_their_last_row_on_a_small_screen():
    async with using(AGENT_LOG, size=(80, 24)) as person:
        await person.see("request 30 of 30")
        for key in ("v", "d"):
            await person.press(f"{key} home end")
            assert line_with(person, "▌").split()[1] == "30"
            await person.press("escape")


async def test_the_diff_is_side_by_side_and_includes_the_replies():
    def exchange(day, reply):
        return answered(body(ASK, system=f"It is {day}. {LONG}", cache_control=MARK), text(reply))

    log = write_log([exchange("Monday", "The pass is open."), exchange("Tuesday", "The pass is shut.")])
    async with using(log, size=(120, 40)) as person:
        await person.see("request 2 of 2")
        await person.press("d home enter")
        await person.see("2 differences")
        assert person.app.screen is person.main
        old, new = line_with(person, "Monday").split("│")
        assert (old.split()[:4], new.split()[:4]) == (["−", "It", "is", "Monday."], ["+", "It", "is", "Tuesday."])
        assert "characters unchanged" in person.screen
        assert "The pass is shut." in line_with(person, "The pass is open.")

        await person.press("escape")
        assert "what the model sees" in person.screen


async def test_a_log_that_wastes_money_without_a_miss_gets_no_tick():
    calls = [{"request": body(user(f"Is pass {number} open?"), system=LONG)} for number in range(3)]
    async with using(write_log(calls), size=(80, 24)) as person:
        await person.until(lambda: person.lines[0].rstrip().endswith("wasted"))


async def test_the_table_leaves_out_an_agent_and_a_model_that_never_change():
    async with using(AGENT_LOG, size=(160, 40)) as person:
        await person.press("v home")
        assert line_with(person, "#↑").split()[:3] == ["#↑", "time", "story"]
        assert "▲ miss: a timestamp in system.0 changed" in person.screen


async def test_the_costs_in_the_table_have_their_points_in_one_column():
    async with using(AGENT_LOG, size=(120, 40)) as person:
        await person.press("v home")
        assert line_with(person, "09:02:20").rindex("$0.00") == line_with(person, "09:02:40").rindex("$0.01")


async def test_a_line_of_facts_breaks_between_two_of_them():
    async with using(AGENT_LOG, size=(80, 24)) as person:
        await person.press("v")
        await person.see("read from the cache")
        assert person.lines[1].startswith(" 3 misses costing")
