"""Plays a lesson without a screen, so that whatever would go wrong in front of a class goes wrong now."""

from collections.abc import Iterator

from inspector.api.request import Request
from inspector.base.errors import InputError
from inspector.lessons.goals import Judge
from inspector.lessons.lesson import Lesson, LessonStep, Task
from inspector.lessons.staging import cursor_of, request_named, solved_workspace, workspace_for
from inspector.rules.registry import rule_named


def verify(lesson: Lesson) -> None:
    """Raises `InputError` unless every stage can be shown."""
    for stage in lesson.stages:
        try:
            _verify_stage(lesson, stage)
        except InputError as error:
            raise InputError(f"{lesson.name_of(stage)}: {error}", file=lesson.file) from None


def _verify_stage(lesson: Lesson, stage: LessonStep) -> None:
    for name in lesson.ignore:
        rule_named(name)
    workspace = workspace_for(lesson, stage)
    if not isinstance(stage, Task):
        return
    request_named(lesson, stage.solution)
    for name in stage.goal.without:
        rule_named(name)
    for number in (stage.goal.continues, stage.goal.request):
        if number and not 0 < number <= len(workspace.reports):
            raise InputError(f"there is no request {number}")


def failure_of(lesson: Lesson) -> str:
    """Why the solution misses the goal. It is empty if it does not, or if there is no task."""
    task = lesson.task
    if task is None:
        return ""
    return Judge(lesson, task).unmet(solved_workspace(lesson, task))


def oddities_of(lesson: Lesson) -> Iterator[str]:
    """What does not stop a lesson, but is hardly what its teacher meant."""
    for stage in lesson.stages:
        if stage.cursor and not _leads_somewhere(stage, workspace_for(lesson, stage).report.request):
            yield f"{lesson.name_of(stage)}: the cursor `{stage.cursor}` is no place in its request"
    if lesson.task and not Judge(lesson, lesson.task).unmet_at_first:
        yield "task: its goal is met before the learner has done anything"


def _leads_somewhere(stage: LessonStep, request: Request) -> bool:
    path = cursor_of(stage)
    return bool(path and request.get(*path) is not None)
