"""The example files that ship with the inspector."""

from pathlib import Path

from inspector.logs.log import Log

FOLDER = Path(__file__).parent.with_name("examples")
TOUR = "tour.json"  # it opens as a lesson
EXAMPLES = {
    TOUR: ("A tour", "reminders, tools, effort, breakpoints"),
    "misplaced-message.json": ("A misplaced message", "a 400, and its fix"),
    "synthetic-agent-log.jsonl": ("An agent's log", "synthetic: 30 requests, 4 planted faults"),
    "coding-session.jsonl": ("A coding session", "synthetic: press t 4 to see what it cost"),
}


def example_log(name: str) -> Log:
    """An example as if it were pasted, so that saving asks for a name instead of writing into the package."""
    return Log(name, pasted=(FOLDER / name).read_text(encoding="utf-8"))
