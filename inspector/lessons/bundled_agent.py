"""Runs the bundled agent under the debugger, with the simulator in place of the API."""

import sys
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from inspector.live.debug.debug_run import DebugRun
from inspector.live.debug.debugger import Debugger
from inspector.live.debug.holds import HoldPolicy
from inspector.live.journal import Journal
from inspector.live.offline.scripted_replies import ReplyList
from inspector.live.record.recorder import Recorder

# A lesson file cannot name a command of its own: opening one must never run a stranger's code.
_AGENT = Path(__file__).with_name("course") / "ferry_agent.py"
_REPLIES = (
    {"tool": "list_sailings", "id": "toolu_fri", "input": {"island": "Heron", "day": "Friday"}},
    {"tool": "book_seats", "input": {"sailing": "Friday 14:30", "seats": 1}},
    "You are on Friday's 14:30, from pier 1.",
)


@contextmanager
def running_agent() -> Iterator[DebugRun]:
    """Runs the bundled agent, which is held on its first error. Its log is deleted afterwards."""
    debugger = Debugger(HoldPolicy("error"), frozenset(), offline=True)
    warnings: deque[str] = deque()
    with TemporaryDirectory() as folder:
        journal = Journal(Path(folder) / "ferry-agent.jsonl")
        with Recorder(journal, warnings.append, replies=ReplyList(_REPLIES), debugger=debugger) as recorder:
            run = DebugRun(debugger, recorder, (sys.executable, str(_AGENT)), warnings)
            run.start()
            try:
                yield run
            finally:
                run.stop()
