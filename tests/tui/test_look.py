"""Pictures that hold the look. Renew them with `pytest tests/tui/test_look.py --snapshot-update`."""

import os

import pytest

from inspector.editing.workspace import Workspace
from inspector.logs.log import Log
from inspector.tui.app import Inspector
from scripts.pilot import User
from tests.support.helpers import AGENT_LOG, MISPLACED, TOUR

SMALL = (80, 24)
MEDIUM = (120, 40)
PICTURES = {
    "two_sides": (TOUR, MEDIUM, ""),
    "light_with_panel": (TOUR, (150, 36), "<theme> t 1 enter"),
    "plain": (TOUR, MEDIUM, "<plain>"),
    "as_json": (TOUR, (120, 30), "<outline>"),
    "narrow": (TOUR, SMALL, "home j j j j"),
    "open_tools": (TOUR, (120, 30), "home j enter j enter"),
    "error": (MISPLACED, MEDIUM, ""),
    "fix_preview": (MISPLACED, SMALL, "f"),
    "miss": (AGENT_LOG, MEDIUM, "m"),
    "table": (AGENT_LOG, SMALL, "v"),
    "diff": (AGENT_LOG, (120, 30), "m d enter"),
}


@pytest.fixture(scope="module")
def plugin_variables():
    return {name: value for name, value in os.environ.items() if name.startswith("TEXTUAL_SNAPSHOT")}


@pytest.fixture(autouse=True)
def keep_plugin_variables(server, plugin_variables):
    """The sandbox, which takes them away, also puts the environment back."""
    os.environ.update(plugin_variables)


def looks_right(snap_compare, file, size, keys):
    app = Inspector([Workspace.read_whole(Log(str(file)))])

    async def prepare(pilot):
        app.main.query_one("#footer").display = False  # its keys have tests of their own
        await pilot.pause()
        user = User(app, pilot)
        await user.press(keys)
        await user.until(lambda: app.screen is app.main or all(worker.node is not app.screen for worker in app.workers))

    return snap_compare(app, terminal_size=size, run_before=prepare)


@pytest.mark.parametrize("name", PICTURES)
def test_look(snap_compare, name):
    assert looks_right(snap_compare, *PICTURES[name])


def test_look_without_colour(snap_compare, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    assert looks_right(snap_compare, MISPLACED, SMALL, "")
