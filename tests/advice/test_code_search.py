"""`cache --source`: from a miss to the line of the program that causes it."""

import re

import pytest

from tests.support.agents import RULES, chat, history, question, tool, user
from tests.support.helpers import write, write_log

AGENT = """\
import datetime

RULES = open("rules.txt").read()
TOOLS = [
    {"name": "depth"},
    {"name": "fee"},
]


def system(guest, mode):
    stamp = f"The time is {datetime.datetime.now():%H:%M}."
    greeting = "You serve " + guest + " on the quay."
    return f"{RULES}\\nRun id={uuid4()}\\n{stamp}\\n{greeting}"


REMINDER = "<note>Don't promise a berth.</note>"
EFFORT = 'low'
"""


def system(stamp="09:00", guest="Ana", run="7f3a9c21"):
    return {"system": f"{RULES}\nRun id={run}\nThe time is {stamp}.\nYou serve {guest} on the quay."}


CHANGES = {
    "a clock": (system(), system(stamp="09:05"), "app/agent.py:11"),
    "a name": (system(), system(guest="Bo"), "app/agent.py:12"),
    "an id": (system(), system(run="e41b07d5"), "app/agent.py:13"),
    "a tool": ({"tools": [tool("depth"), tool("fee")]}, {"tools": [tool("depth")]}, "app/agent.py:6"),
    "a reminder": ({"messages": [user(question(0), "<note>Don't promise a berth.</note>")]}, {}, "app/agent.py:16"),
    "a setting": ({}, {"output_config": {"effort": "low"}}, "app/agent.py:17"),
    "text that is in no file": ({}, {"system": RULES.replace("Gate 7 opens", "Gate 7 closes")}, None),
}


@pytest.mark.parametrize(("old", "new", "place"), CHANGES.values(), ids=CHANGES)
def test_source_names_the_line_that_writes_the_change(cli, old, new, place):
    write(AGENT, "project/app/agent.py")
    for copy in ("node_modules/x/agent.js", ".venv/agent.py", "run.log"):
        write(AGENT, f"project/{copy}")
    write(b"\0" + AGENT.encode(), "project/agent.pyc")
    log = write_log(chat(turns=2, varying=lambda turn: {"messages": history(turn)} | (new if turn else old)))
    said = cli("cache", "--source", "project", log).out
    assert set(re.findall(r"[\w/.]+\.[a-z]+:\d+", said)) == ({place} if place else set())


def test_source_must_be_a_folder(cli):
    ran = cli("cache", "--source", "nowhere", write_log(chat()))
    assert ran.status == 2
    assert "nowhere" in ran.err
