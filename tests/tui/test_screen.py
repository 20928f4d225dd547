"""What the main screen shows of one request."""

import pytest

from inspector.present.palette import colour
from inspector.rules.examples import (
    AGAIN,
    ANSWER,
    ASK,
    CALL,
    HOUR,
    RESULT,
    RULE,
    TOOLS,
    assistant,
    call,
    reminder,
    result,
    system,
    text,
    thought,
    tool,
    user,
)
from scripts.pilot import using
from tests.support.helpers import MISPLACED, TOUR, answered, body, write, write_log


def line_with(person, words):
    return next(line for line in person.lines if words in line)


def position_of(person, words):
    line = line_with(person, words)
    return line.index(words), person.lines.index(line)


def style_of(person, words):
    return person.app.screen.get_style_at(*position_of(person, words))


def is_on(person, words, ground):
    return style_of(person, words).bgcolor.name == colour(ground, dark=True)


async def test_the_array_is_an_outline_beside_what_the_model_sees():
    async with using(TOUR, size=(140, 50)) as person:
        assert "11 messages → 9 seen · 1 cleared · tools +1 −1 · effort high, low pending" in person.screen
        assert "CLEARED  by messages.3" in line_with(person, "clear_at: next_user_message")
        assert style_of(person, "Look before you answer.").strike
        assert "+ TOOL  merge_records(ids)" in line_with(person, "tool_addition merge_records")
        assert "− TOOL  edit_record" in line_with(person, "tool_removal  edit_record")
        assert "EFFORT  → low" in line_with(person, "effort: low")
        assert "→ merge_records  ids: 4107, 9312" in line_with(person, "tool_use      merge_records")
        assert "the cache ends here" in line_with(person, "breakpoint 2 of 2")
        assert "toolu_" not in person.screen

        await person.press("k k")
        assert '"tool_use_id": "toolu_merge"' in person.screen

        await person.press("<plain>")
        assert not any(remark in person.screen for remark in ("CLEARED", "░", "breakpoint"))
        assert "Look before you answer." in person.screen  # the array stays whole

        await person.press("<plain> <outline>")
        assert '  "role": "user",' in person.screen
        assert "tool_result   merge_records" not in person.screen


async def test_what_steers_the_api_stays_whole_on_the_narrowest_outline():
    name = "mcp__avalanche_service__report"
    messages = (ASK, assistant(call(name=name)), user(result(cache_control=HOUR)), reminder("Be brief. " * 20))
    async with using(write(body(*messages, tools=[tool(name)])), size=(100, 30)) as person:
        divider = line_with(person, "┬").index("┬")
        left = "\n".join(line[:divider] for line in person.lines)
        for whole in ("assistant tool_use", "tool_result", "◆ 1h", "clear_at: next_user_message"):
            assert whole in left
        assert name in "".join(left.split())


async def test_a_narrow_screen_has_both_the_json_and_what_is_seen_of_the_row():
    async with using(TOUR, size=(80, 24)) as person:
        await person.press("home j j j j")
        for keys in ("", "z", "z"):
            await person.press(keys)
            assert '"clear_at": "next_user_message"' in person.screen
            assert "CLEARED  by messages.3" in person.screen


async def test_an_error_is_explained_on_its_row_and_its_fix_is_previewed_in_place():
    async with using(MISPLACED, size=(120, 40)) as person:
        await person.press("home")
        assert person.lines[0].rstrip().endswith("✖ 1 error")
        assert is_on(person, "The grower has unlocked the pumps.", "error-ground")
        places = [position_of(person, words)[1] for words in ("✖╭ 5", " 400 ", "Go ahead", "▶ f moves it here")]
        assert places == sorted(places)

        await person.press("f")
        assert person.app.screen is person.main
        places = [position_of(person, words)[1] for words in ("5 stood here", "Go ahead", "moved here from messages.5")]
        assert places == sorted(places)

        await person.press("escape")
        assert "✖╭ 5" in person.screen


async def test_an_arrow_also_points_upwards_and_an_exercise_has_none():
    request = body(ASK, ANSWER, AGAIN, RULE, system="Be kind.", model="claude-haiku-4-5")
    async with using(write(request), size=(120, 30)) as person:
        arrow = [line[2] for line in person.lines if line[2] in "╭│╰"]
        assert (arrow[0], arrow[-1]) == ("╭", "╰")
        assert position_of(person, "moves it here")[1] < position_of(person, "✖╰")[1]

        person.main.rows.shows_fixes = False
        await person.until(lambda: "moves it here" not in person.screen)
        assert " 400 " in person.screen


@pytest.mark.parametrize(("height", "is_whole"), [(50, True), (16, False)])
async def test_text_is_cut_only_when_there_is_no_room(height, is_whole):
    verses = "\n".join(f"Verse {number}." for number in range(1, 21))
    async with using(write(body(user(verses), ANSWER, AGAIN)), size=(80, height)) as person:
        assert ("Verse 20." in person.screen) == is_whole


async def test_a_click_on_a_fold_mark_opens_and_folds_its_row():
    async with using(write(body(ASK, CALL, RESULT, tools=[tool(description="Reads the sky.")]))) as person:
        await person.pilot.click(offset=position_of(person, "▸ tools"))
        await person.see("forecast()  Reads the sky.")
        await person.pilot.click(offset=position_of(person, "▾ tools"))
        await person.until(lambda: "forecast()  Reads the sky." not in person.screen)


async def test_a_long_text_unfolds_to_its_end_and_a_search_lands_on_its_match():
    notice = "\n".join(f"Clause {number} applies." for number in range(2_000))
    source = {"type": "text", "media_type": "text/plain", "data": notice}
    async with using(write(body(user({"type": "document", "source": source}))), size=(120, 30)) as person:
        await person.press("enter end")
        assert "Clause 1999 applies." in person.screen

        await person.press("slash")
        await person.type("e 777 a")
        await person.press("enter")
        await person.see("Clause 777 applies.")
        assert style_of(person, "e 777 a").reverse


async def test_injected_text_is_folded_under_its_source():
    injected = text("<system-reminder>\nThe barrier is down.\n</system-reminder>")
    async with using(write(body(user(injected, text("May I pass?")), assistant(thought()))), size=(80, 30)) as person:
        await person.press("home")
        assert "⟨reminder⟩ 3 lines" in person.screen
        assert "May I pass?" in person.screen
        assert "barrier" not in person.screen
        await person.press("j enter")
        assert "The barrier is down." in person.screen


async def test_the_panel_lists_what_is_in_force_at_the_cursor():
    messages = (ASK, reminder("Be brief."), ANSWER, AGAIN, system("Use metres."))
    async with using(write(body(*messages, system="Be kind.", tools=TOOLS))) as person:

        def panel():
            start = line_with(person, "in force ─").index("in force") - 2
            return " ".join(" ".join(line[start:] for line in person.lines[:30]).split())

        await person.press("t enter")
        assert "2 instructions ● Be kind. system.0 ● Use metres. messages.4" in panel()
        await person.press("k k k")
        assert "● Be brief. messages.1, until the next user message" in panel()
        assert "1 offered ● forecast" in panel()


async def test_a_reply_has_its_blocks_in_the_json_view():
    log = write_log([answered(body(ASK), text("Yes."), text("Until dusk."))])
    async with using(log, size=(120, 40)) as person:
        await person.press("<outline>")
        assert '"text": "Until dusk."' in person.screen
        assert "null" not in person.screen


async def test_a_call_with_little_room_shows_more_than_its_first_field():
    fields = {"replace_all": False, "file_path": "huts.py", "old_string": "open = False\n" * 30}
    edit = {"type": "tool_use", "id": "toolu_1", "name": "Edit", "input": fields}
    request = body(*[ASK, ANSWER] * 10, ASK, assistant(edit))
    async with using(write(request), size=(80, 24)) as person:
        await person.press("end")
        assert "→ Edit  replace_all: false  file_path: huts.py" in person.screen


async def test_the_row_of_the_settings_keeps_its_words_when_it_is_opened_on_a_narrow_screen():
    async with using(write(body(ASK)), size=(80, 24)) as person:
        await person.press("home enter")
        assert "▾" in line_with(person, "settings: model, max_tokens")
