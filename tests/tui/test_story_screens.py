"""What an agent did and where it went wrong: the story, the troubles, and where words came from."""

from functools import partial

import pytest

from inspector.api.path import REPLY
from scripts import pilot
from tests.support.agent_traffic import assistant, call, exchange, refused, result, tool, user
from tests.support.helpers import write_log
from tests.tui.test_screen import line_with

using = partial(pilot.using, size=(80, 24))


def orchard():
    """A slow look-up (1), a call that fails three times (2-4), a reply cut off (5), and another talk's 529 (6)."""
    rounds = [
        (call("a", "almanac", page="pears"), result("a", "Pick pears after 140 days, and plums after 40 days.")),
        *((call(name, "weigh", crate="C-7"), result(name, "The scale is off") | {"is_error": True}) for name in "bcd"),
    ]
    tools = [tool("almanac"), tool("weigh")]
    messages = [user("When do I pick plums?")]
    records = []
    for made, answer in rounds:
        records.append(exchange(messages, made, tools=tools))
        messages = [*messages, assistant(made), user(answer)]
    records.append(exchange(messages, "Plums need 40 days and 3 ladders, so", tools=tools))
    records[-1]["response"]["stop_reason"] = "max_tokens"
    records.append(refused([user("Is it raining?")]))
    times = zip(records, (0, 9, 10, 13, 14, 20), (500, 500, 2_500, 500, 500, 10), strict=True)
    return write_log([record | {"time": 1_798_200_000 + start, "duration_ms": took} for record, start, took in times])


def numbers(person):
    return [row.report.number for row in person.app.screen.items.items]


async def test_troubles_are_counted_once_marked_and_stepped_through():
    async with using(orchard()) as person:
        assert person.lines[0].rstrip().endswith("✖ 1 error  ! 3 troubles")
        assert line_with(person, "»a").split() == ["»a──────!───!───!───✖b»─"]
        stops = []
        for _ in range(5):
            await person.press("x")
            stops.append((person.main.workspace.number, person.main.rows.cursor[:2]))
            if len(stops) == 2:
                assert "Trouble 1 of 3 · call-loop · request 5" in person.screen
                assert "was made 3 times in a row" in person.screen
            if len(stops) == 4:
                assert "cut off by max_tokens" in person.screen
        assert stops == [(6, REPLY), (5, ("messages", 7)), (5, ("messages", 8)), (5, REPLY), (6, REPLY)]


async def test_the_story_tells_calls_results_endings_and_times():
    async with using(orchard(), size=(160, 30)) as person:
        await person.press("v")
        await person.see("4 tool calls · 3 failed · slowest: model 2.5 s (#3), almanac pears 8.5 s (#1)")
        assert "500 ms    8.5 s" in line_with(person, "» When do I pick plums?")
        assert "→ almanac pears ← Pick pears after 140 days" in person.screen
        assert person.screen.count("The scale is off") == 3
        assert "max_tokens" in line_with(person, "! The call weigh C-7 was made 3 times")
        assert "✖ 529: Overloaded" in person.screen

        await person.press("home x")
        assert person.app.screen.items.current.report.number == 2
        await person.press("s s s s")
        assert "model↓" in person.screen
        assert numbers(person)[0] == 3
        await person.press("enter")
        assert (person.main.workspace.number, person.main.rows.cursor) == (3, REPLY)


async def test_a_page_of_the_story_skips_no_row():
    async with using(orchard(), size=(80, 12)) as person:
        await person.press("v home")
        await person.see("slowest")
        await person.press("pagedown")
        assert person.app.screen.items.current.report.number == 3


@pytest.mark.parametrize(
    ("typed", "shown", "said"),
    [
        ("tool:weigh & request:3-9", [3, 4], "→ weigh C-7"),
        ("tool-error", [3, 4, 5], "! weigh failed: The scale is off"),
        ("LADDERS plums", [5], "Plums need 40 days"),
        ("loop", [5], "3 times"),
        ("stop:cut", [], "“cut” is no stop reason"),
        ("tools:weigh", [], "did you mean tool:NAME?"),
    ],
)
async def test_the_filter_takes_conditions_and_words(typed, shown, said):
    async with using(orchard()) as person:
        await person.type(f"v/{typed}")
        await person.until(lambda: numbers(person) == shown)
        await person.see(said)


async def test_one_key_finds_where_words_of_a_reply_came_from():
    async with using(orchard()) as person:
        await person.press(", asterisk enter")
        await person.see("“40 days” first entered the context in request 2, in the result of almanac")
        assert (person.main.workspace.number, person.main.rows.cursor) == (2, ("messages", 2, "content", 0))

        await person.type(">,*3\n")
        await person.see("“3 ladders” first appears in the model's own reply to request 5.")
        await person.type(">*pick plums\n")
        await person.see("Request 6 never had it. “pick plums” first entered the context in request 1")
        await person.type("*quince\n")
        await person.see("The model neither read nor wrote “quince”.")


async def test_the_panel_has_a_tab_on_tools_and_time():
    async with using(orchard()) as person:
        await person.press("t 5")
        await person.see("By tool")
        assert line_with(person, "weigh").split()[:2] == ["3", "3"]
        assert "8.5 s" in line_with(person, "almanac")
