"""A made-up session of a coding agent, for the example of `inspector cost`. No model wrote any of it.

It has an MCP server, a subagent, a pause that lets the cache expire, and a compaction. Its usage is made up too.
"""

import json
import random
from datetime import UTC, datetime, timedelta

from inspector.api.edits import text_block
from inspector.base.values import Object

_MODEL = "claude-opus-5-6"
_START = datetime(2026, 12, 2, 14, tzinfo=UTC)
_CHARACTERS_A_TOKEN = 1.85  # of JSON that is mostly code and tables
_MARK = {"cache_control": {"type": "ephemeral"}}
_PORTS = ("Skarvik", "Holm", "Lyngby", "Sandoy", "Utvaer")
_SYSTEM = (
    "You work on the booking system of a ferry company. Read the code before you change it, make the smallest change "
    "that mends a fault, and run the tests afterwards. Times are stored in UTC and shown in the time of the port. "
    "Never edit the sailings themselves: they come from the harbour office. When a fault may have been reported "
    "already, look in the tracker. Hand a search over many files to a subagent, and report in a few plain sentences."
)
_RULES = (
    "<system-reminder>\nCodebase and user instructions are these.\n\nContents of /ferry/CLAUDE.md (project):\n\n"
    "Use Python 3.12 and pytest. Keep functions short. A commit message says why.\n</system-reminder>"
)
_TOOLS = {
    "Read": ("file_path", "Give the text of one file, with the number of each line."),
    "Edit": ("file_path", "Replace a piece of a file that you have read."),
    "Bash": ("command", "Run a command in the project's folder, and give what it printed."),
    "Agent": ("prompt", "Hand a task to another agent, which starts afresh and reports back once."),
    "WebFetch": ("url", "Fetch a web page as text. Only the harbour office's pages can be reached."),
    "mcp__tracker__search": ("query", "Find tickets by words in their title or text, newest first."),
    "mcp__tracker__create": ("title", "Open a ticket. Search first, so that no fault is reported twice."),
    "mcp__tracker__comment": ("text", "Add a comment to a ticket. Everyone who follows it is told."),
    "mcp__tracker__assign": ("person", "Give a ticket to a member of the team, by their short name."),
    "mcp__tracker__close": ("reason", "Close a ticket as mended, as a duplicate, or as not worth mending."),
}
_SUMMARY = "Night sailings showed a negative duration. timetable.py now adds a day, and a test covers it."


def _tool(name: str) -> Object:
    parameter, description = _TOOLS[name]
    schema = {"type": "object", "properties": {parameter: {"type": "string"}}, "required": [parameter]}
    return {"name": name, "description": description, "input_schema": schema}


def _tokens(value: object) -> int:
    return round(len(json.dumps(value)) / _CHARACTERS_A_TOKEN)


class _Recorder:
    def __init__(self) -> None:
        self.lines: list[Object] = []
        self.clock = _START


class _Agent:
    def __init__(self, recorder: _Recorder, prompt: str) -> None:
        self._recorder = recorder
        self._head = {"tools": list(map(_tool, _TOOLS)), "system": [text_block(_SYSTEM) | _MARK]}
        self._cached = _tokens(self._head) if recorder.lines else 0
        self._messages: list[Object] = []
        self.hears(text_block(_RULES), text_block(prompt))

    def hears(self, *blocks: Object) -> None:
        self._messages.append({"role": "user", "content": list(blocks)})

    def says(self, *blocks: Object) -> None:
        recorder = self._recorder
        recorder.clock += timedelta(seconds=8)
        *earlier, last = self._messages
        marked = last | {"content": [*last["content"][:-1], last["content"][-1] | _MARK]}
        request = {"model": _MODEL, "max_tokens": 4096, **self._head, "messages": [*earlier, marked]}
        size = _tokens(self._head) + _tokens(self._messages)
        usage = {
            "input_tokens": 3,
            "cache_creation_input_tokens": size - self._cached,
            "cache_read_input_tokens": self._cached,
            "output_tokens": _tokens(blocks),
        }
        reply = {"role": "assistant", "content": list(blocks)}
        response = {"id": f"msg_ferry_{len(recorder.lines) + 1}", "type": "message", "model": _MODEL, **reply}
        sent = {"format": 1, "synthetic": True, "time": f"{recorder.clock:%Y-%m-%dT%H:%M:%SZ}", "request": request}
        recorder.lines.append(sent | {"status": 200, "response": response | {"usage": usage}})
        self._messages.append(reply)
        self._cached = size

    def calls(self, name: str, **inputs: str) -> str:
        call_id = f"toolu_ferry_{len(self._recorder.lines) + 1}"
        self.says({"type": "tool_use", "id": call_id, "name": name, "input": inputs})
        return call_id

    def gets(self, call_id: str, result: str) -> None:
        self.hears({"type": "tool_result", "tool_use_id": call_id, "content": result})

    def waits(self, minutes: int) -> None:
        self._recorder.clock += timedelta(minutes=minutes)
        self._cached = 0

    def compacts(self, next_prompt: str) -> None:
        self.hears(text_block("Your task is to create a detailed summary of this work, between <summary> tags."))
        self.says(text_block(f"<summary>\n{_SUMMARY}\n</summary>"))
        self._messages = []
        self._cached = _tokens(self._head)
        opening = f"This session is being continued from a previous conversation.\n\nSummary:\n{_SUMMARY}"
        self.hears(text_block(opening), text_block(_RULES), text_block(next_prompt))


def _sailings(dice: random.Random) -> str:
    rows = ["sailing,from,to,departs,arrives,cars"]
    for number in range(100, 320):
        start, end = dice.sample(_PORTS, 2)
        hour = dice.randrange(24)
        rows.append(f"F{number},{start},{end},{hour:02}:15,{(hour + 2) % 24:02}:40,{dice.randint(20, 180)}")
    return "\n".join(rows)


def _tickets(dice: random.Random) -> str:
    faults = ("wrong duration shown", "fare for cars is missing", "night sailing is listed twice")
    return "\n".join(f"#{number} {dice.choice(_PORTS)}: {dice.choice(faults)} (open)" for number in range(410, 440))


def coding_session() -> list[Object]:
    """The lines of its log."""
    dice = random.Random(2)
    recorder = _Recorder()
    main = _Agent(recorder, "Why does the timetable test fail?")
    main.gets(main.calls("Bash", command="pytest -q"), "FAILED test_duration: -1295 != 145\n1 failed, 31 passed")
    main.gets(main.calls("Read", file_path="/ferry/sailings.csv"), _sailings(dice))
    main.gets(main.calls("mcp__tracker__search", query="duration"), _tickets(dice))

    task = "Find every place that subtracts one time from another."
    delegation = main.calls("Agent", description="Find time arithmetic", prompt=task)
    helper = _Agent(recorder, task)
    helper.gets(helper.calls("Bash", command="grep -rn arrives ."), "timetable.py:18: return arrives - departs")
    finding = "There is one, in timetable.py on line 18."
    helper.says(text_block(finding))
    main.gets(delegation, finding)

    main.gets(main.calls("Edit", file_path="/ferry/timetable.py"), "Line 18 is changed.")
    main.says(text_block("A sailing that ends after midnight got a negative duration. It now gains a day."))
    main.waits(minutes=20)
    main.hears(text_block("Add a test for the night sailings."))
    main.gets(main.calls("Edit", file_path="/ferry/test_timetable.py"), "Six lines are added.")
    main.says(text_block("The new test covers a sailing from 23:15 to 01:40."))
    main.compacts("Write the commit message.")
    main.says(text_block("Count the day that a night sailing crosses"))
    return recorder.lines
