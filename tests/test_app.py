import json
from pathlib import Path

import pytest
from textual.events import Paste

from inspector.editing import recovery
from inspector.rules.examples import (
    AGAIN,
    ANSWER,
    ASK,
    reminder,
    user,
)
from inspector.tui.controllers.typing import Typing
from scripts import specimens
from scripts.pilot import using
from scripts.synthetic import tool_loop
from tests.helpers import AGENT_LOG, MISPLACED, TOUR, body, jsonl, write, write_log


def sides(person):
    halves = [line.partition("│") for line in person.lines]
    return "\n".join(left for left, _, _ in halves), "\n".join(right for _, _, right in halves)


async def loaded(person, number=30):
    await person.until(lambda: person.main.workspace.number == number)
    await person.pilot.pause()


async def test_travelling_rewinds_the_prompt_until_escape():
    async with using(TOUR) as person:
        await person.press("[ [ [")
        assert (person.main.view.at, person.main.cursor) == (2, ("messages", 2))
        assert "Look before you answer." in sides(person)[1]
        await person.press("escape")
        assert person.main.view.at is None


async def test_a_problem_is_marked_listed_and_explained():
    async with using(MISPLACED) as person:
        assert any(line.startswith("▌✖  5") for line in person.lines)
        await person.press("g tab enter")
        assert "The API says" in person.screen
        await person.press("escape")
        assert person.main.cursor == ("messages", 5)


async def test_go_to_takes_a_pasted_error():
    async with using(TOUR) as person:
        await person.press(":")
        await person.type("400 messages.6.content.1: no")
        await person.press("enter")
        assert person.main.cursor == ("messages", 6, "content", 1)


async def test_the_mouse_selects_a_row_and_a_request():
    async with using(AGENT_LOG) as person:
        await loaded(person)
        await person.pilot.click(person.main.header.timeline, offset=(5, 1))
        await person.see("request 2 of 30")
        y = next(n for n, line in enumerate(person.lines) if "Audit the cold room" in line)
        await person.pilot.click(offset=(20, y))
        await person.press("y")
        assert json.loads(person.app.clipboard)["content"].startswith("Audit")


async def test_the_keys_for_misses_errors_and_the_diff():
    async with using(AGENT_LOG) as person:
        await loaded(person)
        await person.press("m")
        assert "first difference: a timestamp in system.0 changed" in person.screen
        await person.press("w")
        assert "append what changes as a system message" in person.screen
        await person.press("escape d enter")
        assert "1 difference" in person.screen or "differences" in person.screen
        await person.press("escape x")
        assert (person.main.workspace.number, person.main.cursor) == (26, ("messages", 76))
        await person.press(", v")
        assert "3 misses" in person.screen


async def test_search_runs_across_the_log():
    async with using(AGENT_LOG) as person:
        await loaded(person)
        await person.press("/ d o o r enter")
        assert (person.main.workspace.number, person.main.cursor[:2]) == (26, ("messages", 76))


async def test_the_filter_keeps_to_one_conversation():
    other = body(user("Name this chat."))
    async with using(write_log([body(ASK), other, body(ASK, ANSWER, AGAIN)])) as person:
        await loaded(person, 3)
        await person.press("c down enter ,")
        assert person.main.workspace.number == 1


async def test_a_growing_log_keeps_the_place_until_it_is_followed():
    lines = list(tool_loop(5, 50))
    async with using(file := write_log(lines[:3])) as person:
        await loaded(person, 3)
        await person.press(",")
        write(jsonl(lines[:4]), file)
        await person.see("request 2 of 4")
        await person.press("F")
        write(jsonl(lines), file)
        await person.see("request 5 of 5")


async def test_the_view_follows_the_typing_and_waits_out_invalid_json():
    async with using(write(body(ASK))) as person:
        await person.press("e x y z")
        await person.see("USER      Is the pass open?xyz")
        await person.press("escape E x")
        assert "line 1, column 1" in person.screen
        assert "USER      Is the pass open?xyz" in person.screen
        await person.press("escape")
        assert person.main.controller(Typing).editor
        await person.press("backspace escape u")
        assert (person.main.controller(Typing).editor, person.main.workspace.draft.edited) == (None, False)


async def test_a_request_is_built_from_nothing_and_saved():
    async with using() as person:
        await person.press("down down enter")
        await person.see("no messages yet")
        await person.press("a enter H i escape a down down down enter G o escape ctrl+s enter")
        await person.see("Saved")
    saved = json.loads(Path("request.json").read_text())
    assert saved["messages"] == [user("Hi"), reminder("Go")]
    assert saved["betas"] == ["mid-conversation-system-clear-at-2026-08-21"]


async def test_quitting_asks_and_a_kept_draft_is_offered_back():
    file = write(body(ASK, ANSWER, AGAIN))
    async with using(file) as person:
        await person.press("D q")
        assert "Unsaved changes" in person.screen
        await person.press("k")
    async with using(file) as person:
        await person.see("never saved")
        await person.press("enter ctrl+s")
        await person.until(lambda: not recovery.abandoned_backups())
    assert json.loads(file.read_text())["messages"] == [ASK, ANSWER]


async def test_a_paste_opens():
    async with using() as person:
        person.app.post_message(Paste(specimens.typed()["python call"]))
        await person.see("Col d'Izoard")


async def test_the_picker_finds_a_file_and_remembers_it():
    write(body(ASK), "deep/down/mountain.json")
    async with using() as person:
        await person.press("down enter")
        await person.see("type to narrow")
        await person.press("m n t n enter")
        await person.see("Is the pass open?")
    async with using() as person:
        await person.see("mountain.json")


async def test_transcripts_are_listed_without_being_read():
    write("not even JSON", Path.home() / ".claude/projects/-ferry/0123456789.jsonl")
    async with using() as person:
        await person.see("-ferry")


@pytest.mark.parametrize(("keys", "file"), [("down down down down", "request.md"), ("end", "request.svg")])
async def test_the_view_is_exported_with_its_content_escaped(keys, file):
    async with using(write(body(user("<script>|x")))) as person:
        await person.press(f"W {keys} enter")
        await person.see("A file name")
        await person.press("enter")
    assert "script" in Path(file).read_text()
    assert "<script>" not in Path(file).read_text()


async def test_help_and_the_palette_come_from_the_key_table():
    async with using(TOUR) as person:
        await person.press("?")
        assert "only what reaches the model" in person.screen
        await person.press("escape ctrl+p")
        await person.type("light theme")
        await person.see("View: dark or light theme")
        await person.press("enter")
        await person.until(lambda: not person.app.current_theme.dark)


async def test_a_second_paste_leaves_the_first_within_reach():
    async with using() as person:
        person.app.post_message(Paste(json.dumps(body(ASK, ANSWER, AGAIN))))
        await person.see("And tomorrow?")
        await person.press("D")
        person.app.post_message(Paste(json.dumps(body(user("Other.")))))
        await person.see("Still open, with unsaved changes: pasted request.")
        assert "pasted request 2" in person.lines[0]


async def test_a_bad_paste_comes_back_in_lines_and_the_next_replaces_it():
    async with using() as person:
        await person.press("down down down enter")
        person.app.post_message(Paste("client.messages.create(\r  model=MODEL,\r)"))
        await person.see("is not a literal")
        assert any("2" in line and "model=MODEL," in line and "create" not in line for line in person.lines)
        person.app.post_message(Paste(json.dumps(body(ASK))))
        await person.see("USER      Is the pass open?")
