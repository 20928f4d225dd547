from inspector.rules.examples import (
    ASK,
)
from scripts.terminal import terminal
from tests.helpers import INSPECTOR, TOUR, body, write, write_log


def test_the_app_takes_keys_after_reading_a_pipe():
    with terminal("sh", "-c", f"cat '{TOUR}' | {' '.join(INSPECTOR)}") as screen:
        screen.see("what the model sees")
        screen.type("t")
        screen.see("in force")
        screen.type("q")
        assert screen.status() == 0


def test_the_app_waits_for_a_recording_to_begin():
    with terminal(*INSPECTOR, write("", "log.jsonl")) as screen:
        screen.see("Waiting for its first request")
        write_log([body(ASK)])
        screen.see("Is the pass open?")
