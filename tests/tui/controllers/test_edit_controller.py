"""Writing and mending a request in the app."""

import base64
import json
from functools import partial
from pathlib import Path

import pytest
from textual.events import Paste

from inspector.api.path import REPLY
from inspector.rules.examples import AGAIN, ANSWER, ASK, CALL, SEARCH, TOOLS, reminder, text, user
from inspector.tui.keys import Mode
from scripts import pilot
from tests.support.helpers import LONG, MISPLACED, TOUR, answered, body, write, write_log

using = partial(pilot.using, size=(100, 28))  # both sides fit, and a small screen is quick to draw

ESCAPE = "\x1b"
SUBMIT = "\n"
SAVE = "\x13"  # Ctrl+S


def draft(person):
    return person.main.workspace.draft.request.body


async def paste(person, text):
    person.app.post_message(Paste(text))
    await person.type("")


async def test_the_view_follows_the_typing_and_waits_out_invalid_json():
    async with using(write(body(ASK))) as person:
        await person.type("exyz")
        await person.see('"content": "Is the pass open?xyz"}')
        await person.type(f"{ESCAPE}cex")
        await person.see("line 1, column 1")
        assert '"content": "Is the pass open?xyz"}' in person.screen
        await person.press("enter")
        assert person.main.mode is Mode.TYPING
        await person.press("backspace escape u")
        assert (person.main.mode, person.main.workspace.draft.edited) == (Mode.BROWSING, False)


async def test_keys_that_are_typed_ahead_reach_what_the_keys_before_them_open():
    async with using() as person:
        await person.click("New request")
        await person.type(f"auquiz{ESCAPE}arDuD{ESCAPE}{SAVE}")
        await person.see("Save as")
        await person.press("enter")
        await person.see("Saved")
    saved = json.loads(Path("request.json").read_text())
    assert saved["messages"] == [user("quiz"), reminder("DuD")]
    assert saved["betas"] == ["mid-conversation-system-clear-at-2026-08-21"]


async def test_what_is_left_unwritten_is_not_added():
    async with using(write(body(ASK, tools=TOOLS))) as person:
        for letter in "uasrp":
            await person.type(f"a{letter} {ESCAPE}")
        await person.type(f"at{SUBMIT}")
        assert "A tool needs a name" in person.screen
        await person.type(f"{ESCAPE}an{ESCAPE}ai{ESCAPE}")
        assert (person.main.mode, person.main.workspace.draft.has_history) == (Mode.BROWSING, False)


async def test_the_letters_of_the_menu_never_shift():
    menus = []
    for request in (body(), body(ASK, CALL, tools=TOOLS)):
        async with using(write(request), size=(80, 24)) as person:
            await person.press("a")
            menus.append([line.partition("│")[2][:22] for line in person.lines if "│  " in line and "  │" in line])
    assert [line for line in menus[0] if "tool" in line] == [line for line in menus[1] if "tool" in line]
    assert any("o  tool result" in line for line in menus[0])


async def test_the_request_of_the_tour_is_written_with_no_json():
    tour = json.loads(TOUR.read_text())
    messages = tour["messages"]
    parameters = ["where: string", "id: integer\nfield\nvalue", "ids: integer[]"]

    async def write_in(keys, text, then=ESCAPE):
        await person.type(keys)
        await paste(person, text)
        await person.type(then)

    async with using(size=(100, 30)) as person:
        await person.click("New request")
        for tool, lines in zip(tour["tools"], parameters, strict=True):
            await write_in("at", tool["name"], "\t")
            await write_in("", tool["description"], "\t")
            await write_in("", lines, ("\t " if tool.get("defer_loading") else "") + SUBMIT)
        await write_in("ap", tour["system"][0]["text"], f"{ESCAPE}ch")
        await write_in("au", messages[0]["content"])
        await write_in("ar", messages[1]["content"])
        await write_in("ac\n", "copies(isbn) > 1", "\n")
        await write_in("ao", messages[3]["content"][0]["content"], "\n")
        await write_in("aa", messages[4]["content"])
        await write_in("au", messages[5]["content"])
        await write_in("as", messages[6]["content"][0]["text"], f"{ESCAPE}a+\na-j\n")
        await write_in("acj\n", "4107, 9312", "\n")
        await write_in("ao", messages[8]["content"][0]["content"], "\nae\n")
        await write_in("ar", messages[10]["content"], f"{ESCAPE}")
        await person.press("home b c s tab tab space down down down enter enter")
        written = json.dumps(draft(person))
    assert json.loads(written.replace("toolu_01", "toolu_dupes").replace("toolu_02", "toolu_merge")) == tour


async def test_the_settings_form_changes_only_what_was_changed():
    written = '{"max_tokens": 1e3, "novel": 1.50, "model": "house-model", "messages": []}'
    async with using(file := write(written)) as person:
        await person.type("cs ")
        await person.see("claude-sonnet-5-6")
        await person.type(f"sonnet-5-6\n{SUBMIT}{SAVE}")
        await person.see("Saved")
        await person.type("cs\tlots\n")
        assert "max_tokens must be a whole number" in person.screen
        await person.press("escape c s ctrl+l ctrl+r")
        assert "editing the settings as JSON" in person.screen
    assert file.read_text() == written.replace("house-model", "claude-sonnet-5-6")


async def test_a_tool_is_edited_in_its_form_and_keeps_what_the_form_lacks():
    schema = {"type": "object", "properties": {"depth": {"type": "number", "minimum": 0}}}
    tool = {"name": "snow", "description": "Depth.", "input_schema": schema, "novel": 1}
    async with using(write(body(ASK, tools=[tool]))) as person:
        await person.type(f":tools.0\ne\t In cm.{SUBMIT}")
        assert draft(person)["tools"] == [tool | {"description": "Depth. In cm."}]


async def test_a_result_can_be_an_error():
    async with using(write(body(ASK, CALL, tools=TOOLS))) as person:
        await person.type(f"aoNo signal.\t {SUBMIT}")
        (result,) = draft(person)["messages"][2]["content"]
    assert (result["content"], result["is_error"]) == ("No signal.", True)


async def test_the_chat_line_keeps_the_lines_of_a_paste_and_takes_new_ones():
    async with using(write(body(ASK, ANSWER))) as person:
        await person.press("p enter i")
        await paste(person, "one\r  two")
        await person.press("ctrl+j 3 enter")
        assert draft(person)["messages"][-1] == user("one\n  two\n3")


GIF = b"GIF89a\x02\x00\x03\x00"


@pytest.mark.parametrize(
    ("letter", "content", "source"),
    [
        ("i", GIF, {"type": "base64", "media_type": "image/gif", "data": base64.b64encode(GIF).decode()}),
        ("d", b"%PDF-1.7", {"type": "base64", "media_type": "application/pdf", "data": "JVBERi0xLjc="}),
        ("d", "\ufeffCol d'Èze".encode(), {"type": "text", "media_type": "text/plain", "data": "Col d'Èze"}),
    ],
)
async def test_a_file_joins_the_user_message_under_the_cursor(letter, content, source):
    write(content, "my file")
    async with using(write(body(ASK))) as person:
        await person.type(f"a{letter}nothing\n")
        assert "nothing: no such file" in person.screen
        await person.press("ctrl+u")
        await person.type("'my file'\n")
        (message,) = draft(person)["messages"]
    assert [block.get("source") for block in message["content"]] == [None, source]


async def test_a_fix_is_previewed_in_place_and_changes_nothing_until_enter():
    async with using(MISPLACED, size=(80, 24)) as person:
        await person.press("f")
        assert (person.app.screen, person.main.mode) == (person.main, Mode.PREVIEWING)
        assert all(words in person.screen for words in ("PREVIEW", "enter apply"))
        await person.press("delete escape")
        assert ("PREVIEW" in person.screen, person.main.workspace.draft.edited) == (False, False)
        await person.press("f enter")
        assert [message["role"] for message in draft(person)["messages"][5:7]] == ["user", "system"]
        assert person.main.rows.cursor == ("messages", 6)


async def test_a_suggestion_is_offered_and_previewed_as_a_guess():
    async with using(write(body(ASK, tools=[SEARCH | {"allowed_domains": ["*.roads.example"]}]))) as person:
        await person.press("tab")
        assert "guess: make it" in person.screen
        await person.press("f")
        assert ("GUESS" in person.screen, "PREVIEW" in person.screen) == (True, False)
        await person.press("enter")
        assert draft(person)["tools"][0]["allowed_domains"] == ["roads.example"]


async def test_an_edit_that_causes_a_400_shows_no_green_tick():
    async with using(write(body(ASK, ANSWER, AGAIN, reminder("Go.")))) as person:
        await person.press("c [")
        assert ("✖" in person.screen, "✔" in person.screen) == (True, False)


async def test_an_edit_leaves_the_rest_at_its_recorded_size():
    request = body(user(LONG), ANSWER, AGAIN)
    async with using(write_log([answered(request, {"type": "text", "text": "Yes."}, input_tokens=1_100)])) as person:
        await person.type(f":2\ne Please.{ESCAPE}")
        assert 1_100 < person.main.view.prompt.tokens() < 1_110


async def test_an_edit_at_the_top_of_a_long_conversation_is_analysed_by_a_worker():
    async with using(write(body(*[ASK, ANSWER] * 200, AGAIN))) as person:
        await person.type(f":0\ne!{ESCAPE}jcdcd")
        await person.until(lambda: len(person.main.view.request.messages) == 399)
        assert person.main.view.request is person.main.workspace.draft.request
        assert draft(person)["messages"][:2] == [user("Is the pass open?!"), ANSWER]


async def test_cutting_off_what_was_cached_says_what_it_loses():
    async with using(write(TOUR.read_bytes())) as person:
        await person.type(":0\nct")
        await person.see("loses the cache")
        await person.type("cd")
        assert draft(person)["messages"] == []


def logged_exchange():
    response = {"type": "message", "role": "assistant", "content": [text("Closed.")], "stop_reason": "end_turn"}
    return write_log([{"request": body(ASK), "status": 200, "response": response}])


@pytest.mark.parametrize("keys", [f"auWhy?{ESCAPE}", f"asBe brief.{ESCAPE}", f"e Sorry.{ESCAPE}", "b"])
async def test_one_undo_takes_back_an_action_with_the_reply_that_joined_for_it(keys):
    async with using(logged_exchange()) as person:
        person.main.rows.go_to(REPLY)
        await person.type(keys)
        edited = draft(person)
        assert edited["messages"][1]["role"] == "assistant"
        await person.press("u")
        assert (draft(person), person.main.workspace.draft.edited) == (body(ASK), False)
        assert person.main.rows.cursor[:1] == REPLY
        await person.press("ctrl+y")
        assert draft(person) == edited


@pytest.mark.parametrize("keys", [f"au{ESCAPE}", f"e{ESCAPE}", f"i{ESCAPE}"])
async def test_an_action_that_is_called_off_leaves_the_reply_where_it_was(keys):
    async with using(logged_exchange()) as person:
        person.main.rows.go_to(REPLY)
        await person.type(keys)
        assert (draft(person), person.main.workspace.draft.has_history) == (body(ASK), False)
        assert person.main.rows.cursor[:1] == REPLY
