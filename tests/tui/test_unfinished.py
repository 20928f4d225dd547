"""What is in an editor, and the edits to a held request, outlast the app."""

import asyncio
import json
import os
import signal
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest

from inspector.api.secrets import hide_typed_tokens
from inspector.base.files import data_path
from inspector.editing.recovery import abandoned_backups
from inspector.live.debug.holds import HoldPolicy
from inspector.rules.examples import ASK, user
from inspector.tui.app import Inspector
from scripts.pilot import using
from scripts.terminal import terminal
from tests.support.helpers import INSPECTOR, body, write
from tests.tui.controllers.test_debug_controller import AGENT, debugging, post

ENDINGS = [signal.SIGHUP, signal.SIGTERM, signal.SIGKILL]


def stored():
    return "".join(file.read_text() for file in data_path("drafts").rglob("*") if file.is_file())


def editor_script(monkeypatch, script):
    monkeypatch.setenv("EDITOR", f"sh {write(script, 'editor.sh').absolute()}")
    monkeypatch.delenv("VISUAL", raising=False)


@pytest.fixture
def editor(monkeypatch):
    monkeypatch.setattr(Inspector, "suspend", lambda _: nullcontext())
    return lambda script: editor_script(monkeypatch, script)


def end(screen, ending):
    if ending == signal.SIGHUP:
        screen.hang_up()
    else:
        os.killpg(screen.pid, ending)
    screen.status()


async def test_json_that_is_not_valid_comes_back_as_it_was_left():
    file = write(body(ASK))
    async with using(file) as person:
        await person.press("c e right")
        await person.type('"name": "half')
        typed = person.main.editor.editor.text
    async with using(file) as person:
        await person.see("You were editing messages.0")
        await person.press("enter")
        await person.see("editing messages.0 as JSON")
        assert person.main.editor.editor.text == typed
        await person.press("ctrl+home up up end")
        await person.type('",\x1b')
        assert person.main.workspace.draft.request.get("messages") == [{"name": "half"} | ASK]
        await person.press("ctrl+s")
        await person.until(lambda: not list(data_path("drafts").iterdir()))


async def test_what_was_typed_in_a_form_is_there_when_it_is_opened_again():
    file = write(body(ASK))
    async with using(file) as person:
        await person.press("a t")
        await person.type("snow_de")
    async with using(file) as person:
        await person.see("You were typing in")
        await person.press("enter a t end")
        await person.type("pth")
        await person.press("enter")
        draft = person.main.workspace.draft
        assert (draft.request.get("tools", 0, "name"), draft.open_forms) == ("snow_depth", {})


async def test_a_reply_that_was_being_typed_is_kept():
    file = write(body(ASK))
    async with using(file) as person:
        await person.press("p enter")
        await person.type("Closed until May")
    async with using(file) as person:
        await person.see("You were typing in")
        await person.press("enter p enter enter")
        await person.see("Closed until May")


async def test_a_form_that_was_emptied_or_left_untouched_is_not_kept():
    async with using(write(body(ASK))) as person:
        await person.press("a t")
        await person.type("snow")
        await person.press("escape a t ctrl+l escape c s")
    assert stored() == ""


async def test_what_was_typed_in_the_paste_dialog_is_kept_without_its_secrets():
    file = write(body(ASK))
    async with using(file) as person:
        await person.press("o down down down down enter")
        await person.see("Paste a request")
        await person.type(f"sk-ant-{'a1' * 8} 'authorization_token': 'hush', 'half")
    assert ("a1a1" in stored(), "hush" in stored()) == (False, False)
    async with using(file) as person:
        await person.see("You were typing in “Paste a request”")
        await person.press("enter o")
        await person.see("Paste…")
        await person.press("down down down down enter")
        await person.type("way")
        await person.see("'<hidden>', 'halfway")


async def test_text_that_the_user_gave_up_is_not_kept():
    async with using(write(body(ASK))) as person:
        await person.type("cex")
        await person.until(lambda: "unfinished" in stored())
        await person.press("escape c e ctrl+l escape")
    assert abandoned_backups() == {}


@pytest.mark.parametrize(
    "typed",
    [
        '"authorization_token": "oak-7431',
        '"authorization_token" "oak-7431",',
        "'authorization_token': 'oak-7431'}",
        "authorization_token: oak-7431",
        '"authorization_token":\n   "Bearer oak-7431"',
        '"url": "https://maps.example/mcp?key=oak-7431',
    ],
)
def test_a_token_is_found_in_json_that_cannot_be_read(typed):
    assert hide_typed_tokens(f'{{"name": "maps", {typed}\n"model": "m"').count("oak-7431") == 0
    assert hide_typed_tokens(f'{typed}\n"model": "m"').endswith('\n"model": "m"')


async def test_the_backup_of_unfinished_settings_has_no_token():
    async with using(write(body(ASK))) as person:
        await person.press("c s ctrl+r right")
        await person.type('"mcp_servers": [{"authorization_token": "oak-7431')
    assert ("mcp_servers" in stored(), "oak-7431" in stored()) == (True, False)


async def test_the_editors_text_is_taken_without_the_newline_that_it_adds(editor):
    editor('echo " Now?" >> "$1"')
    async with using(write(body(ASK))) as person:
        await person.press("c v")
        assert person.main.workspace.draft.request.get("messages") == [user("Is the pass open? Now?")]
        await person.press("ctrl+s")
        await person.until(lambda: not list(data_path("drafts").iterdir()))


@pytest.mark.parametrize(("key", "content"), [("enter", "Saved."), ("escape", "Is the pass open?")])
async def test_what_a_failed_editor_saved_is_offered(editor, key, content):
    editor('echo Saved. > "$1"; exit 1')
    async with using(write(body(ASK))) as person:
        await person.press("c v")
        await person.see("ended with status 1")
        await person.press(key)
        draft = person.main.workspace.draft
        assert (draft.request.get("messages"), draft.unfinished) == ([user(content)], None)


async def test_what_the_editor_left_invalid_outlasts_the_question_about_it(editor):
    editor('echo \'{"model": "half-way\' > "$1"')
    file = write(body(ASK))
    async with using(file) as person:
        await person.press("ctrl+r")
        await person.see("edit again")
    async with using(file) as person:
        await person.see("You were editing the whole request")
        await person.press("enter")
        await person.see('"half-way')


@pytest.mark.parametrize("ending", ENDINGS)
async def test_what_the_editor_saved_outlasts_the_terminal(monkeypatch, ending):
    editor_script(monkeypatch, 'echo "Is it shut?" > "$1"; touch "$1.save"; echo Editing; exec sleep 60')
    file = write(body(ASK))
    with terminal(*INSPECTOR, file, lines=24) as screen:
        screen.see("Is the pass open?")
        screen.type("cv")
        screen.see("Editing")
        end(screen, ending)
    async with using(file) as person:
        await person.see("Your editor may have kept more")
        await person.press("enter")
        assert person.main.workspace.draft.request.get("messages") == [user("Is it shut?")]


@pytest.mark.parametrize("ending", ENDINGS)
async def test_an_edit_to_a_held_request_outlasts_the_terminal(server, ending):
    agent = [sys.executable, "-c", AGENT, json.dumps(body(ASK))]
    with terminal(*INSPECTOR, "debug", "--hold", "all", "--output", "run.jsonl", "--", *agent) as screen:
        screen.see("send on")
        screen.type("\x1b[Fe Now?")
        screen.see("open? Now?")
        while ending == signal.SIGKILL and not any("Now?" in file.read_text() for file in backups()):
            screen.settle(0.1)
        end(screen, ending)
    assert server.received == []
    async with using() as person:
        await person.click("Is the pass open? Now?")
        await person.see("never saved")
        await person.press("enter")
        assert person.main.workspace.draft.request.get("messages") == [user("Is the pass open? Now?")]


def backups():
    return data_path("drafts").glob("*.json")


async def test_the_edit_is_offered_when_the_same_request_is_held_again_and_is_gone_once_sent(server):
    async with debugging(body(ASK), policy=HoldPolicy("all")) as (person, _):
        await person.see("s send on")
        await person.press("end e exclamation_mark escape")
    Path("run.jsonl").unlink()
    async with debugging(policy=HoldPolicy("all")) as (person, run):
        call = asyncio.create_task(post(run, body(ASK)))
        await person.see("never saved")
        await person.press("enter s")
        await call
        await person.until(lambda: not list(backups()))
    assert [received.json["messages"] for received in server.received] == [[user("Is the pass open?!")]]
