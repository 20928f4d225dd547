"""Writes the requests in view as the start of a lesson, for a teacher to fill in."""

from inspector.api.path import Path, spell
from inspector.api.request import Request
from inspector.base.jsontext import dumps
from inspector.editing.export import as_json
from inspector.editing.workspace import Workspace

_HEAD = """\
# Open this with `inspector learn FILE`, and test it with `inspector learn --check FILE`.
title = {title}
summary = "what it teaches, in a few words"
"""
_STEP = """
[[steps]]
show = {show}
{settings}say = "Say what to notice here. You can use **bold** and `code`."
"""
_TASK_HINT = """
# To set an exercise, add a task. Without one, the lesson is a demonstration.
# [task]
# show = {show}
# say = "What the learner is to do."
# hint = "What `h` shows."
# solution = "{solution}"
# praise = "What was gained."
# goal = {{keeps = true, adds = {{role = "system", text = "The words that the task names."}}}}
"""


def lesson_starter(workspace: Workspace, cursor: Path) -> str:
    """A lesson with the request in view, the one that it is measured against, and the draft if there is one."""
    report = workspace.report
    requests = {}
    earlier_number = report.against
    if report.miss:
        earlier_number = report.miss.against
    if earlier_number:
        requests["earlier"] = workspace.reports[earlier_number - 1].request
    requests["start"] = report.request
    shown = list(requests)
    parts = [_HEAD.format(title=dumps(workspace.title)), _step(shown, report.request, cursor)]
    if workspace.draft.edited:
        requests["edited"] = workspace.draft.request
        parts.append(_step([*shown[:-1], "edited"], workspace.draft.request, cursor))
    parts.append(_TASK_HINT.format(show=dumps(shown), solution=list(requests)[-1]))
    origin = next(iter(requests.values()))
    parts += [_recipe(name, request, origin) for name, request in requests.items()]
    return "".join(parts)


def _step(shown: list[str], request: Request, cursor: Path) -> str:
    settings = ""
    if cursor and request.get(*cursor) is not None:
        settings += f"cursor = {dumps(spell(cursor))}\n"
    if request.platform:
        settings += f"platform = {dumps(request.platform)}\n"
    return _STEP.format(show=dumps(shown), settings=settings)


def _recipe(name: str, request: Request, origin: Request) -> str:
    lines = ["", f"[requests.{name}]"]
    if request.envelope.time and origin.envelope.time:
        minutes = (request.envelope.time - origin.envelope.time).total_seconds() / 60
        lines.append(f"minute = {minutes:.2f}")
    # Three quotes would end the TOML string. They can stand only within a JSON string, which may escape one.
    body = as_json(request).strip().replace("'''", "''\\u0027")
    return "\n".join([*lines, "body = '''", body, "'''", ""])
