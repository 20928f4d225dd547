"""Opening files and pastes."""

import json
from functools import partial

from textual.events import Paste

from inspector.rules.examples import AGAIN, ANSWER, ASK, user
from scripts import pilot, specimens
from tests.support.helpers import body, write

using = partial(pilot.using, size=(100, 28))  # both sides fit, and a small screen is quick to draw


async def test_a_paste_opens():
    async with using() as person:
        person.app.post_message(Paste(specimens.typed()["python call"]))
        await person.see("Col d'Izoard")


async def test_the_picker_finds_a_file_and_remembers_it():
    write(body(ASK), "deep/down/mountain.json")
    async with using() as person:
        await person.click("Open a file")
        await person.see("type to narrow")
        await person.type("mntn\n")
        await person.see("Is the pass open?")
    async with using() as person:
        await person.see("mountain.json")


async def test_a_second_paste_leaves_the_first_within_reach():
    async with using() as person:
        person.app.post_message(Paste(json.dumps(body(ASK, ANSWER, AGAIN))))
        await person.see("And tomorrow?")
        await person.press("delete")
        person.app.post_message(Paste(json.dumps(body(user("Other.")))))
        await person.see("Still open, with unsaved changes: pasted request.")
        assert "pasted request 2" in person.lines[0]


async def test_a_bad_paste_comes_back_in_lines_and_the_next_replaces_it():
    async with using() as person:
        await person.click("Paste…")
        person.app.post_message(Paste("client.messages.create(\r  model=MODEL;\r)"))
        await person.see("not valid Python")
        assert any("2" in line and "model=MODEL;" in line and "create" not in line for line in person.lines)
        person.app.post_message(Paste(json.dumps(body(ASK))))
        await person.see("Is the pass open?")


async def test_messages_and_tools_are_pasted_into_the_open_request():
    async with using() as person:
        person.app.post_message(Paste(json.dumps(body(ASK))))
        await person.see("Is the pass open?")
        person.app.post_message(Paste(f"{json.dumps(ANSWER)},\r{json.dumps(AGAIN)},"))
        await person.see("Pasted at messages.1")
        person.app.post_message(Paste("{ name: 'radar', input_schema: { type: 'object' } }"))
        await person.see("Pasted at tools.0")
        person.app.post_message(Paste("messages.append({'role': 'assistant', 'content': 'Snow.'})"))
        await person.see("Pasted at messages.3")
        draft = person.main.workspace.draft
        assert draft.request.get("messages") == [ASK, ANSWER, AGAIN, {"role": "assistant", "content": "Snow."}]
        assert draft.request.get("tools") == [{"name": "radar", "input_schema": {"type": "object"}}]
        await person.press("u u u")
        assert draft.request.body == body(ASK)


async def test_a_pasted_error_is_explained():
    async with using() as person:
        person.app.post_message(Paste("clear_at: Extra inputs are not permitted"))
        await person.see("A beta header is missing")
