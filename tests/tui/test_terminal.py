import json
import os
import signal

import pytest

from inspector.editing.recovery import abandoned_backups
from inspector.rules.examples import ASK
from scripts.terminal import terminal
from tests.support.helpers import INSPECTOR, TOUR, body, write, write_log


def test_the_app_takes_keys_after_reading_a_pipe():
    with terminal("sh", "-c", f"cat '{TOUR}' | {' '.join(INSPECTOR)}") as screen:
        screen.see("what the model sees")
        screen.type("t")
        screen.see("in force")
        screen.type("qq")
        assert screen.status() == 0


def test_the_app_waits_for_a_recording_to_begin():
    with terminal(*INSPECTOR, write("", "log.jsonl")) as screen:
        screen.see("Waiting for its first request")
        write_log([body(ASK)])
        screen.see("Is the pass open?")


@pytest.mark.parametrize("ending", ["closed, with no signal", "closed", "terminated"])
def test_the_app_keeps_the_draft_and_ends_with_its_terminal(ending):
    ignoring = "trap '' HUP;" if "no signal" in ending else ""
    with terminal("sh", "-c", f"{ignoring} exec {' '.join(INSPECTOR)} {write(body(ASK))}", lines=24) as screen:
        screen.see("Is the pass open?")
        screen.type("e Now?")
        screen.see("open? Now?")
        if ending == "terminated":
            os.kill(screen.pid, signal.SIGTERM)
        else:
            screen.hang_up()
        assert screen.status() == 128 + (signal.SIGTERM if ending == "terminated" else signal.SIGHUP)
    (backup,) = abandoned_backups().values()
    assert json.loads(backup.body)["messages"][0]["content"] == "Is the pass open? Now?"
