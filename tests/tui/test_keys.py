"""The table of keys, and the hints that press them."""

import json
from functools import partial
from itertools import combinations

import pytest

from inspector.base.values import dig
from inspector.rules.examples import AGAIN, ANSWER, ASK, TOOLS, user
from inspector.tui.controllers import CONTROLLERS
from inspector.tui.keys import ALL_KEYS, MENU, Mode
from inspector.tui.widgets import footer
from scripts import pilot
from tests.support.helpers import AGENT_LOG, MISPLACED, TOUR, body, write

using = partial(pilot.using, size=(100, 28))  # both sides fit, and a small screen is quick to draw

SMALL = (80, 24)


def test_no_two_keys_of_one_name_apply_at_once():
    for first, second in combinations(ALL_KEYS, 2):
        if set(first.keys.split()) & set(second.keys.split()) and first.modes & second.modes:
            assert set(first.needs) & set(second.unless) or set(second.needs) & set(first.unless), (first, second)


def test_every_key_and_footer_entry_names_an_action():
    controllers = {kind.NAME: kind for kind in CONTROLLERS}
    for key in ALL_KEYS:
        name, _, action = key.action.partition("(")[0].partition(".")
        assert name == "app" or hasattr(controllers[name], f"action_{action}"), key
    in_footer = {action for entry in footer.ENTRIES for action in entry.actions.split()}
    assert in_footer <= {key.action for key in ALL_KEYS}


async def test_the_keys_of_the_footer_and_of_a_dialog_take_clicks():
    async with using(AGENT_LOG, size=SMALL) as person:
        await person.see("request 30 of 30")
        await person.click(", . request")
        assert person.main.workspace.number == 29
        await person.click(". request")
        assert person.main.workspace.number == 30
        await person.click("? help")
        assert "The first hour" in person.screen
        await person.click("esc close")
        assert person.app.screen is person.main


def test_the_letters_of_the_menu_differ_and_none_moves_in_it():
    letters = [key.letter for key in MENU]
    assert len(set(letters) - set("jkq")) == len(letters)


def test_the_only_capitals_are_the_previous_match_and_the_export():
    assert [key.keys for key in ALL_KEYS if key.keys != key.keys.lower()] == ["N", "W"]


@pytest.mark.parametrize(("file", "keys"), [(AGENT_LOG, "m"), (MISPLACED, ""), (TOUR, "[ / a enter")])
async def test_sending_and_chatting_never_fall_off_the_footer(file, keys):
    async with using(file, size=(60, 24)) as person:
        await person.press(keys)
        assert all(hint in person.lines[-1] for hint in ("s send", "i chat", "? help", "q quit"))


async def test_what_follows_a_capital_that_is_no_key_is_not_obeyed(server):
    async with using(write(body(ASK))) as person:
        await person.type("Wscd")
        await person.press("escape")
        assert (person.app.screen, person.main.workspace.draft.edited, server.received) == (person.main, False, [])


def draft(person):
    return person.main.workspace.draft.request


@pytest.mark.parametrize("keys", ["i", "a t", "a i", "c s tab", "c e", "p t", "/", "o down down down down enter"])
async def test_escape_leaves_and_the_text_is_there_again(keys):
    async with using(write(body(ASK))) as person:
        await person.press(keys)
        await person.type("marmot")
        await person.press("escape escape")
        assert (person.app.screen, person.main.mode, draft(person).body) == (person.main, Mode.BROWSING, body(ASK))
        await person.press(keys)
        assert "marmot" in person.screen
        await person.press("x")
        assert ("marmot" in person.screen) is (keys != "/")  # a search is there to be typed over


@pytest.mark.parametrize("keys", ["a t", "c e", "p t", "o down down down down enter"])
async def test_text_that_was_left_can_be_dropped(keys):
    async with using(write(body(ASK))) as person:
        await person.press(keys)
        await person.type("marmot")
        await person.press(f"escape escape {keys} ctrl+l")
        assert "marmot" not in person.screen
        await person.type("ibex")
        assert "ibex" in person.screen


async def test_enter_accepts_in_the_editor_and_ctrl_j_begins_a_line():
    async with using(write(body(ASK))) as person:
        await person.press("e ctrl+j ! enter")
        assert (person.main.mode, draft(person).get("messages")) == (Mode.BROWSING, [user("Is the pass open?\n!")])


async def test_quitting_names_what_was_left():
    async with using(write(body(ASK))) as person:
        await person.press("a t x escape q")
        assert ("You left text in “A new tool”" in person.screen, "s save" in person.screen) == (True, False)


@pytest.mark.parametrize(
    ("keys", "typed", "path", "saved"),
    [
        ("a t", "snow", ("tools", 0, "name"), "snow"),
        ("c s tab", "77", ("max_tokens",), 77),
        ("i", "Sure?", ("messages", 1), user("Sure?")),
    ],
)
async def test_saving_accepts_a_form_and_sends_nothing(server, keys, typed, path, saved):
    file = write(body(ASK))
    async with using(file) as person:
        await person.press(keys)
        await person.type(f"{typed}\x13")
        await person.see("Saved")
        assert (person.app.screen, person.main.workspace.drafts.unsaved, server.received) == (person.main, {}, [])
    assert dig(json.loads(file.read_text()), *path) == saved


@pytest.mark.parametrize(
    ("keys", "reason"),
    [("i", "takes no empty message"), ("a t", "✖"), ("p c enter x", "column"), ("% e", "no part of the request")],
)
async def test_a_form_that_cannot_be_saved_stays_and_says_why(keys, reason):
    async with using(write(body(ASK, tools=TOOLS))) as person:
        await person.press(f"{keys} ctrl+s")
        await person.see(reason)
        assert (person.app.screen is person.main, "Saved" in person.screen) == (False, False)


@pytest.mark.parametrize(
    ("keys", "restored"),
    [
        (":1\ncd", ("messages", 1)),
        (":1\nc]", ("messages", 1)),
        (":1\nc+", ("messages", 1)),
        (":0\nct", ("messages", 1)),
        (":0\ne!\njj", ("messages", 0)),
        (":tools.0\ncd:2\n", ("tools", 0)),
        ("cs\t7\n:2\n", ()),
    ],
)
async def test_undo_goes_to_what_it_restored(keys, restored):
    async with using(write(body(ASK, ANSWER, AGAIN, tools=TOOLS))) as person:
        await person.type(keys)
        assert person.main.workspace.draft.edited
        await person.press("u")
        assert person.main.rows.cursor == restored


async def test_a_tool_call_is_written_by_hand_without_a_debugger():
    async with using(write(body(ASK, tools=TOOLS))) as person:
        await person.press("p c enter")
        await person.type("{\n")
        assert "column" in person.screen
        await person.type("}\n")
        await person.see("Waiting for tool results")


async def test_a_filter_that_was_left_is_there_again():
    async with using(AGENT_LOG) as person:
        await person.press("v / i b e x escape")
        assert "ibex" not in person.screen
        await person.press("/")
        assert "ibex" in person.screen
        await person.press("escape escape v /")
        assert "ibex" in person.screen


@pytest.mark.parametrize("keys", ["ctrl+p", "*", "c s space"])
async def test_the_text_that_narrowed_a_list_is_there_again_to_be_typed_over(keys):
    async with using(AGENT_LOG) as person:
        await person.press(f"{keys} i b e x escape escape {keys}")
        assert ("ibex" in person.screen, "next row" in person.screen) == (True, False)
        await person.press("y a k")
        assert ("ibex" in person.screen, "yak" in person.screen) == (False, True)
