"""Builds what a lesson shows: its requests, the workspace of a step, and the bundled agent and scripted model."""

import sys
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path as File
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from msgspec.structs import replace

from inspector.api.envelope import PLATFORMS, Envelope
from inspector.api.message import Message
from inspector.api.path import Path, find_path
from inspector.api.request import Request
from inspector.api.wording import plural
from inspector.base.errors import InputError
from inspector.base.jsontext import dumps, loads
from inspector.base.values import Json, Object, as_list, as_object
from inspector.editing.draft import Edit
from inspector.editing.workspace import Workspace
from inspector.lessons.lesson import Lesson, LessonStep, Recipe, Task
from inspector.live.send.destination import Destination
from inspector.logs.log import Log

if TYPE_CHECKING:
    from inspector.live.debug.debug_run import DebugRun

_NOON = 1_798_200_000  # any moment will do
_MOST_COPIES = 100_000  # ten times the API's largest limit on a count
_NOT_TAUGHT = frozenset({"betas-needed"})  # the first row of the view names them already


def request_named(lesson: Lesson, name: str, within: tuple[str, ...] = ()) -> Request:
    """The request that one of the lesson's recipes builds. `within` names the recipes that are waiting for this one."""
    if name not in lesson.requests:
        raise InputError(f"`{name}` is not a request that this lesson defines")
    if name in within:
        raise InputError(f"requests.{name}: it is `like` itself")
    recipe = lesson.requests[name]
    start = Request.of({})
    if recipe.like:
        start = request_named(lesson, recipe.like, (*within, name))
    try:
        return _changed(_written_request(lesson, recipe) or start, recipe)
    except InputError as error:
        raise InputError(f"requests.{name}: {error}") from None


def _written_request(lesson: Lesson, recipe: Recipe) -> Request | None:
    if recipe.body:
        return Request.of(loads(recipe.body))
    if not recipe.file:
        return None
    exchanges = list(_log_beside(lesson, recipe.file).read())
    if not 0 < recipe.number <= len(exchanges):
        raise InputError(
            f"there is no request {recipe.number}: {recipe.file} holds {plural(len(exchanges), 'request')}"
        )
    return exchanges[recipe.number - 1].request


def _changed(request: Request, recipe: Recipe) -> Request:
    place = ""
    try:
        for place in recipe.delete:
            request = request.delete(_path(place))
        for place, value in recipe.set.items():
            request = request.set(_path(place), value)
        if recipe.tools:
            request = request.set(("tools",), [*as_list(request.get("tools")), *recipe.tools])
        for place, count in recipe.copies.items():
            request = _with_copies(request, _path(place), count)
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"`{place}` is a place or a value that this request cannot have ({error})") from None
    added = loads(f"[{recipe.append.rstrip().removesuffix(',')}]")
    return request.with_messages((*request.messages, *map(Message.of, added)))


def _path(place: str) -> Path:
    return find_path(place) or (place,)


def _with_copies(request: Request, path: Path, count: int) -> Request:
    """The request with copies of the item at a path.

    Copies that have a name get a number after it, since the names of tools must differ.
    """
    if not 0 < count <= _MOST_COPIES:
        raise ValueError(f"from 1 to {_MOST_COPIES:,} copies")
    items = as_list(request.get(*path[:-1]))
    index = int(path[-1])
    item = items[index]
    copies = [item] * count
    if "name" in as_object(item):
        copies = [item | {"name": f"{item['name']}_{number}"} for number in range(1, count + 1)]
    return request.set(path[:-1], [*items[:index], *copies, *items[index + 1 :]])


def solution_for(lesson: Lesson, task: Task, start: Request) -> Request:
    """The request that solves a task.

    It shares with `start` all that it leaves alone, so that only its changes are marked.
    """
    solved = request_named(lesson, task.solution)
    fields = dict(solved.fields)
    for key, own in start.fields.items():
        if key in fields and dumps(own.value) == dumps(fields[key].value):
            fields[key] = own
    own_messages = {dumps(message.value): message for message in start.messages}
    messages = [own_messages.get(dumps(message.value), message) for message in solved.messages]
    return replace(start, fields=fields).with_messages(messages)


def solved_workspace(lesson: Lesson, task: Task) -> Workspace:
    """The workspace of a task, with the solution as its draft."""
    workspace = workspace_for(lesson, task)
    workspace.number = task.goal.request or workspace.number
    solution = solution_for(lesson, task, workspace.draft.base)
    workspace.draft.apply(Edit(solution, (), "show the solution"))
    return workspace


def cursor_of(step: LessonStep) -> Path | None:
    return find_path(step.cursor)


def workspace_for(lesson: Lesson, step: LessonStep) -> Workspace:
    workspace = Workspace.read_whole(_log_of(lesson, step), _NOT_TAUGHT.union(lesson.ignore))
    workspace.hypothetical = True
    workspace.lesson_file = File(lesson.file)
    workspace.document = None  # so that saving never overwrites a file of the lesson
    if step.request is not None:
        workspace.number = step.request
    if not 0 < workspace.number <= len(workspace.reports):
        raise InputError(f"there is no request {workspace.number}")
    if not 0 <= (step.turn or 0) <= len(workspace.report.request.messages):
        raise InputError(f"there is no turn {step.turn}")
    return workspace


def _log_of(lesson: Lesson, step: LessonStep) -> Log:
    if step.platform and step.platform not in PLATFORMS:
        raise InputError(f"`{step.platform}` is not one of the platforms {', '.join(PLATFORMS)}")
    defaults = Envelope(platform=step.platform)
    if step.log:
        return _log_beside(lesson, step.log, defaults)
    if not step.show:
        raise InputError("it needs `show` or `log`")
    if len(step.show) == 1:
        return Log(lesson.title, defaults, pasted=dumps(request_named(lesson, step.show[0]).body))
    return Log(lesson.title, defaults, pasted="\n".join(_line_of_log(lesson, name) for name in step.show))


def _line_of_log(lesson: Lesson, name: str) -> str:
    line: Object = {"request": request_named(lesson, name).body}
    minute = lesson.requests[name].minute
    if minute is not None:
        line["time"] = _NOON + 60 * minute
    return dumps(line)


def _log_beside(lesson: Lesson, name: str, defaults: Envelope | None = None) -> Log:
    return Log(str(File(lesson.file).parent / name), defaults or Envelope())


# What runs in a lesson. A file can only switch these on: opening one must never run a stranger's code, or send.

_AGENT = File(__file__).with_name("course") / "ferry_agent.py"
_BOOKING = {"tool": "book_seats", "input": {"sailing": "Friday 14:30", "seats": 1}}
_AGENT_REPLIES = (
    {"tool": "list_sailings", "id": "toolu_fri", "input": {"island": "Heron", "day": "Friday"}},
    _BOOKING,
    "You are on Friday's 14:30, from pier 1.",
)
_CUES = ("Secure a seat", "a regular")


@contextmanager
def running_agent() -> Iterator["DebugRun"]:
    """Runs the bundled agent against the simulator, and holds it on its first error. Its log is deleted afterwards."""
    from inspector.live.debug.debug_run import DebugRun  # the proxy is slow to import
    from inspector.live.debug.debugger import Debugger
    from inspector.live.debug.holds import HoldPolicy
    from inspector.live.journal import Journal
    from inspector.live.offline.scripted_replies import ReplyList
    from inspector.live.record.recorder import Recorder

    debugger = Debugger(HoldPolicy("error"), frozenset(), offline=True)
    warnings: deque[str] = deque()
    with TemporaryDirectory() as folder:
        journal = Journal(File(folder) / "ferry-agent.jsonl")
        with Recorder(journal, warnings.append, replies=ReplyList(_AGENT_REPLIES), debugger=debugger) as recorder:
            run = DebugRun(debugger, recorder, (sys.executable, str(_AGENT)), warnings)
            run.start()
            try:
                yield run
            finally:
                run.stop()


def _scripted_reply(request: Request) -> Json:
    """A booking if the request holds one of the cues, and otherwise a question."""
    text = dumps(request.body)
    if any(cue in text for cue in _CUES):
        return _BOOKING
    return "There is a boat at 14:30. Shall I book it?"


SCRIPTED_MODEL = Destination(offline=True, script=_scripted_reply)
