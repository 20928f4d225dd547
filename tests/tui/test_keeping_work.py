"""The app loses no work: not on quitting, not to another instance, and not when its file changes under it."""

import json
import os
import weakref
from contextlib import suppress
from functools import partial
from pathlib import Path
from threading import Event

import pytest

from inspector.editing import recovery
from inspector.editing.draft import Edit
from inspector.editing.workspace import Workspace
from inspector.logs.log import Log
from inspector.rules.examples import AGAIN, ANSWER, ASK, user
from scripts import pilot
from scripts.loopback import Answer, events
from scripts.synthetic import tool_loop
from tests.support.helpers import body, jsonl, write, write_log

using = partial(pilot.using, size=(100, 28))  # both sides fit, and a small screen is quick to draw


def backed_up():
    texts = []
    for file in (Path.home() / ".local/share/inspector/drafts").glob("*.json"):
        with suppress(FileNotFoundError):  # the app's thread may just have removed it
            texts.append(file.read_text())
    return [json.loads(json.loads(text)["body"])["messages"] for text in texts]


def openings(workspace):
    return [report.request.opening_words for report in workspace.reports]


def run_of(*words):
    return jsonl(body(user(word)) for word in words)


async def test_quitting_asks_and_a_kept_draft_is_offered_back():
    file = write(body(ASK, ANSWER, AGAIN))
    async with using(file) as person:
        await person.press("delete q")
        await person.see("Unsaved changes")
        await person.press("k")
    async with using(file) as person:
        await person.see("never saved")
        await person.press("enter ctrl+s")
        await person.until(lambda: not backed_up())
    assert json.loads(file.read_text())["messages"] == [ASK, ANSWER]


async def test_each_request_of_a_log_is_saved_to_a_file_of_its_own_with_its_betas():
    lines = [{"betas": ["a-2026-01-01"], "request": body(user(word))} for word in ("one", "two")]
    async with using(write_log(lines)) as person:
        await person.type("e!\x13")
        await person.see("Save as")
        await person.press("enter")
        await person.see("Saved")
        await person.type("e?\x13")
        await person.until(lambda: "two!?" in Path("request-2.json").read_text())
        await person.type(",\x13")
        await person.see("request-1.json")
    assert json.loads(Path("request-2.json").read_text()) == body(user("two!?"), betas=["a-2026-01-01"])


def test_what_the_screen_reads_does_not_change_while_the_log_is_read_on():
    workspace = Workspace.read_whole(Log(str(file := write(run_of("one", "two"), "log.jsonl")), followed=True))
    with file.open("a") as stream:
        stream.write(run_of("three"))
    workspace.follower.advance()
    assert len(workspace.session.reports) == 2
    workspace.accept(workspace.follower.snapshot())
    assert len(workspace.session.reports) == 3


async def test_discarding_leaves_no_backup():
    async with using(write(body(ASK, ANSWER, AGAIN))) as person:
        await person.press("delete")
        await person.until(backed_up)
        await person.type("qd")
        await person.until(lambda: person.app.return_code == 0)
    assert list((Path.home() / ".local/share/inspector/drafts").iterdir()) == []


@pytest.mark.parametrize("keys", ["ctrl+s", "q s"])
async def test_saving_works_while_a_reply_streams(server, keys):
    server.answers.append(Answer([*events("The pass is open.")[:4], Event()]))
    async with using(file := write(body(ASK, ANSWER, AGAIN))) as person:
        await person.type("e!\x1bs")
        await person.see("Send this request?")
        await person.press("enter")
        await person.see("The pass")
        await person.press(keys)
        await person.until(lambda: "And tomorrow?!" in file.read_text())
        await person.until(lambda: person.app.return_code == (0 if "q" in keys else None))


async def test_typing_that_never_pauses_is_backed_up():
    async with using(write(body(ASK))) as person:
        await person.press("e")
        for _ in range(5_000):
            await person.pilot.press("z")
            if backed_up():
                break
        ((message,),) = backed_up()
        assert message["content"].startswith("Is the pass open?z")


async def test_a_second_instance_leaves_the_first_ones_draft_alone():
    file = write(body(ASK, ANSWER, AGAIN))
    first = Workspace.read_whole(Log(str(file)))
    first.draft.apply(Edit(first.draft.request.delete(("messages", 2)), (), "delete"))
    first.drafts.back_up()
    async with using(file) as second:
        await second.press("o")
        assert "Unsaved" not in second.screen
    assert backed_up() == [[ASK, ANSWER]]
    first.drafts.leave_for_next_run()
    async with using(file) as third:
        await third.see("never saved")
        assert recovery.abandoned_backups() == {}  # while one instance offers it, no other does


RELEASED_BACKUP = {
    "name": "pasted request",
    "number": 1,
    "envelope": dict.fromkeys(["betas", "api_version", "platform", "model", "time"])
    | {"counting": False, "fragment": False},
    "body": '{\n  "model": "m",\n  "messages": [\n    {"role": "user", "content": "Kept since 0.1."}\n  ]\n}\n',
    "format": 1,
    "gist": "Kept since 0.1.",
}


async def test_a_draft_and_a_recent_file_of_the_first_release_open():
    stored = Path.home() / ".local/share/inspector"
    write(RELEASED_BACKUP, stored / "drafts/0123456789abcdef.json")
    write([str(write(body(ASK), "old.json").absolute())], stored / "recent.json")
    async with using() as person:
        await person.see("old.json")
        await person.click("Kept since 0.1.")
        await person.see("never saved")
        await person.press("enter")
        assert person.main.workspace.draft.request.body == json.loads(RELEASED_BACKUP["body"])


async def test_a_draft_is_not_restored_onto_another_request():
    file = write(run_of("one", "two"), "log.jsonl")
    async with using(file) as person:
        await person.type("e!\x1b")
    write(run_of("three", "four"), file)
    async with using(file) as person:
        await person.see("a request of its own")
        await person.press("enter")
        log, recovered = person.main.files
        assert (log.drafts.unsaved, recovered.draft.request.get("messages")) == ({}, [user("two!")])


async def test_a_growing_log_keeps_the_place_until_it_is_followed():
    lines = list(tool_loop(5, 50))
    async with using(file := write_log(lines[:3])) as person:
        await person.see("request 3 of 3")
        await person.press(",")
        with file.open("a") as stream:
            stream.write(jsonl(lines[3:4]))
        await person.see("request 2 of 4")
        await person.press("<stick>")
        with file.open("a") as stream:
            stream.write(jsonl(lines[4:]))
        await person.see("request 5 of 5")


def truncate(file):
    write(run_of("un"), file)
    return ["un"]


def rewrite_longer(file):
    with file.open("r+") as stream:
        stream.write(run_of("uno", "dos", "tres"))
    return ["uno", "dos", "tres"]


def rotate(file):
    os.rename(file, "log.jsonl.1")
    write(run_of("eins", "zwei", "drei"), file)
    return ["eins", "zwei", "drei"]


@pytest.mark.parametrize("replace", [truncate, rewrite_longer, rotate])
async def test_a_log_that_is_replaced_shows_its_new_run_alone(replace):
    async with using(file := write(run_of("one", "two"), "log.jsonl")) as person:
        new = replace(file)
        await person.see("These are its new contents")
        await person.until(lambda: len(person.main.workspace.reports) == len(new))
        assert openings(person.main.workspace) == new


@pytest.mark.parametrize("replace", [truncate, rewrite_longer, rotate])
async def test_an_open_edit_stays_on_its_request_when_the_log_is_replaced(replace):
    async with using(file := write(run_of("one", "two"), "log.jsonl")) as person:
        await person.press("e")
        new = replace(file)
        await person.until(lambda: person.main.workspace.follower.successor)
        await person.type("!\x1b")
        await person.see("Your work stays on its earlier contents")
        earlier, later = person.main.files
        assert (openings(earlier), earlier.draft.request.get("messages")) == (["one", "two"], [user("two!")])
        assert (openings(later), later.drafts.unsaved) == (new, {})


async def test_reading_a_log_again_frees_its_earlier_run():
    async with using(file := write(run_of("one", "two"), "log.jsonl")) as person:
        earlier = weakref.ref(person.main.view.request.pool)
        rotate(file)
        await person.until(lambda: earlier() is None)


async def test_an_emptied_log_says_so_and_an_edit_survives_a_rewrite_that_keeps_its_request():
    async with using(file := write(run_of("one", "two"), "log.jsonl")) as person:
        await person.type("e!\x1b")
        write("", file)
        await person.see("holds no request now")
        write(run_of("first", "two", "three"), "next")
        os.replace("next", file)
        await person.see("request 2 of 3")
        assert person.main.view.request.get("messages") == [user("two!")]
