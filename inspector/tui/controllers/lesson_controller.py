"""Plays a lesson in the real inspector, with its narration above the request."""

import asyncio
from contextlib import ExitStack
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.content import Content

from inspector.api.wording import joined, visible
from inspector.editing.draft import Edit
from inspector.editing.view import View
from inspector.editing.workspace import Workspace
from inspector.lessons.courses import Course, built_in_courses, load_progress, note_finished, note_stage
from inspector.lessons.goals import Judge
from inspector.lessons.lesson import Lesson, LessonStep, Task, narrated
from inspector.lessons.staging import SCRIPTED_MODEL, cursor_of, running_agent, solution_for, workspace_for
from inspector.present.highlight import highlighted
from inspector.present.spans import Spans, sentence, stacked
from inspector.tui.controller import Controller, flow
from inspector.tui.host import Errand, Guidance
from inspector.tui.keys import Fact, Mode
from inspector.tui.screens.dialogs import Choose
from inspector.tui.widgets.plain import Prose

if TYPE_CHECKING:
    from inspector.live.debug.debug_run import DebugRun

_LONGEST_TITLE = 30  # columns in the list, which leaves room for the summary in 80
_EDITING_KEYS = ["a", "e", "c", "f"]  # for a task that names none


class _Agent:
    """The bundled agent, running behind a proxy of its own."""

    def __init__(self) -> None:
        self._cleanup = ExitStack()
        self.run = self._cleanup.enter_context(running_agent())

    def owns(self, workspace: Workspace) -> bool:
        return workspace.log.name == self.run.recorder.journal.file.name

    async def stop(self) -> None:
        """Ends it on a thread, since it gets a moment to end by itself."""
        await asyncio.to_thread(self._cleanup.close)


class LessonController(Controller):
    NAME = "lesson"

    lesson: Lesson | None = None
    _course: Course | None = None  # the one that was opened, which `space` lists after a lesson. Else all are.
    _stage_number = 0
    _shown: Workspace | None = None
    _attempt: Workspace | None = None  # kept, so that looking back a step loses no work
    _judge: Judge | None = None
    _missing = ""  # from the task's request, when it was last in view
    _agent: _Agent | None = None
    _hinted = False
    _is_solved = False
    _asked_to_skip = False

    def compose(self) -> ComposeResult:
        self.narration = Prose(id="narration")
        yield self.narration

    @property
    def _stage(self) -> LessonStep | None:
        if self.lesson:
            return self.lesson.stages[self._stage_number]
        return None

    def facts(self) -> set[Fact]:
        if self._stage is None:
            return set()
        if not isinstance(self._stage, Task):
            return {Fact.LESSON}
        holding = {Fact.LESSON: True, Fact.TASK: True, Fact.BY_HAND: self._stage.by_hand, Fact.SOLVED: self._is_solved}
        return {fact for fact, holds in holding.items() if holds}

    def workspace_changed(self, workspace: Workspace) -> None:
        is_the_agents = self._agent is not None and self._agent.owns(workspace)
        if workspace is not self._shown and not is_the_agents:
            self.lesson = None
            self._stop_agent()
        self.display = self.lesson is not None
        self.host.guidance = _guidance_of(self._stage) if self._stage else None
        self.rows.shows_fixes = not isinstance(self._stage, Task)

    # Choosing a lesson

    async def handle(self, errand: Errand) -> bool:
        match errand:
            case "lessons":
                return await self._choose()
            case Course():
                self._course = errand
                first = errand.lessons[0]
                self.host.files.show(workspace_for(first, first.stages[0]))  # to stand behind the list
                return await self._choose()
            case Lesson():
                self._start(errand, errand.opens_at)
                return True
        return False

    async def _choose(self) -> bool:
        """Lists the lessons, and plays the chosen one. Both open where the learner stopped."""
        courses = [self._course] if self._course else built_in_courses()
        lessons = [lesson for course in courses for lesson in course.lessons]
        labels = _labels_in(courses)
        progress = load_progress()
        label_width = max(map(len, labels))
        title_width = min(max(len(lesson.title) for lesson in lessons), _LONGEST_TITLE)

        def describe(lesson: Lesson) -> Spans:
            mark = ("  ", "")
            if progress.is_finished(lesson):
                mark = ("✔ ", "good")
            elif progress.stage_of(lesson):
                mark = ("▸ ", "accent")
            label = (labels[lessons.index(lesson)].ljust(label_width + 1), "tools")
            return label, mark, (f"{lesson.title:<{title_width}}  ", ""), (lesson.summary, "dim")

        start = self._index_after_this_lesson(lessons) or progress.next_among(lessons)
        title = self._course.title if self._course else "Lessons"
        chosen = await self.ask(Choose(title, lessons, describe, start=start))
        if chosen:
            self._start(chosen, progress.stage_of(chosen))
        return chosen is not None

    def _index_after_this_lesson(self, lessons: list[Lesson]) -> int | None:
        """The index of the next lesson, once this one's last stage is in view, whether or not its task was done."""
        files = [lesson.file for lesson in lessons]
        if self.lesson and self._stage is self.lesson.stages[-1] and self.lesson.file in files[:-1]:
            return files.index(self.lesson.file) + 1
        return None

    # Going through it

    def _start(self, lesson: Lesson, stage_number: int) -> None:
        self._attempt = None
        self._hinted = False
        self._play(lesson, stage_number)

    def _play(self, lesson: Lesson, stage_number: int) -> None:
        self._stop_agent()
        stage = lesson.stages[stage_number]
        if not isinstance(stage, Task):
            self._shown = workspace_for(lesson, stage)
        elif self._attempt and not stage.agent:
            self._shown = self._attempt
        else:
            self._shown = self._attempt = workspace_for(lesson, stage)
            self._judge = Judge(lesson, stage)
            self._missing = self._judge.unmet_at_first
        self.lesson = lesson
        self._stage_number = stage_number
        self._asked_to_skip = False
        note_stage(lesson, stage_number)
        if lesson.task is None and stage is lesson.stages[-1]:
            note_finished(lesson)
        self.host.files.show(self._shown)
        self._arrange(stage)
        if isinstance(stage, Task) and stage.agent:
            self._start_agent()

    def _arrange(self, stage: LessonStep) -> None:
        rows = self.rows
        rows.plain = stage.plain
        rows.in_force = stage.tools
        rows.as_json = stage.json
        rows.zoomed = "both"
        if stage.turn is not None:
            self.host.travel(stage.turn)
        if cursor := cursor_of(stage):
            self.rows.go_to(cursor, opened=len(cursor) > 1 and cursor[0] == "tools")

    @flow
    async def action_step(self, direction: int) -> None:
        assert self.lesson
        number = self._stage_number + direction
        is_skipping = direction > 0 and isinstance(self._stage, Task) and not self._is_solved
        if is_skipping and not self._asked_to_skip:
            self._asked_to_skip = True
            self.say("The task is not done yet. `h` gives a hint, and `space` again skips it.", "warning")
        elif number >= len(self.lesson.stages):
            await self._choose()
        elif number >= 0:
            self._play(self.lesson, number)

    def action_hint(self) -> None:
        self._hinted = True
        self.view_changed(self.view)

    def action_solution(self) -> None:
        assert self.lesson and self.lesson.task and self._judge
        task = self.lesson.task
        if self._judge.number <= len(self.workspace.reports):  # an agent may not have come so far
            self.host.go_to_request(self._judge.number)
        solution = solution_for(self.lesson, task, self.workspace.draft.base)
        self.host.apply(Edit(solution, cursor_of(task) or (), "show the solution"))
        self.rows.go_to(self.view.first_change)
        self.say("This is one solution. `d` shows what changed, and `u` takes it back.", "dim")

    # The bundled agent

    def _start_agent(self) -> None:
        if Fact.DEBUGGING in self.host.situation().facts:
            self.say("This task runs an agent of its own. Open it with `inspector learn`.", "warning")
            return
        self._agent = _Agent()
        self.host.report_agent(self._agent.run)

    def agent_changed(self, run: "DebugRun | None") -> None:
        if run:
            self.view_changed(self.view)

    def _stop_agent(self) -> None:
        agent = self._agent
        if agent is None:
            return
        self._agent = None
        self.host.report_agent(None)
        for workspace in filter(agent.owns, self.host.files):
            self.host.files.close(workspace)
        self.run_worker(agent.stop(), group="agent")

    async def on_unmount(self) -> None:
        if self._agent:
            await self._agent.stop()

    # The narration

    def mode_changed(self, mode: Mode) -> None:
        if mode is Mode.BROWSING and isinstance(self._stage, Task):
            self.view_changed(self.view)

    def view_changed(self, view: View) -> None:
        lesson = self.lesson
        stage = self._stage
        if lesson is None or stage is None:
            return
        if isinstance(stage, Task):
            self._assess(lesson)
            text = self._task_text(stage, view)
        else:
            text = narrated(f"{stage.say} {stage.in_app}")
        self.border_title = Content(visible(_title_of(lesson, stage)))
        self.narration.show(highlighted(text))

    def _assess(self, lesson: Lesson) -> None:
        """Judges the task's request if it is in view. Half a sentence is not judged, since the rest may undo it."""
        assert self._judge
        if self.host.mode is Mode.TYPING:
            return
        if self._judge.is_an_answer(self.workspace):
            self._missing = self._judge.unmet(self.workspace)
        is_agent_done = self._agent is None or self._agent.run.status == 0
        is_solved = is_agent_done and not self._missing
        if is_solved != self._is_solved:
            self._is_solved = is_solved
            self.host.refresh_status()
        if is_solved:
            note_finished(lesson)

    def _task_text(self, task: Task, view: View) -> Spans:
        assert self._judge
        if self._is_solved:
            return ("✔ Done. ", "added"), *narrated(task.praise)
        if self._agent and self._agent.run.status is not None:
            outcome = "failed." if self._agent.run.status else f"ended, but {self._missing}"
            return sentence(f"The agent has {outcome} `backspace` and then `space` start it again.", "warning")
        lines = [narrated(task.say)]
        if self._hinted:
            lines.append((("Hint: ", "key"), *narrated(f"{task.hint} {task.in_app}")))
        missing = self._missing if self._judge.is_an_answer(self.workspace) else self._judge.unmet(self.workspace)
        if view.effect and missing and self.host.mode is not Mode.TYPING:
            lines.append(sentence(f"Not yet: {missing}", "warning"))
        return stacked(lines)


def _guidance_of(stage: LessonStep) -> Guidance:
    keys = stage.keys
    if isinstance(stage, Task) and not keys:
        keys = _EDITING_KEYS
    return Guidance(
        keys=keys,
        has_timeline=bool(stage.log) and not isinstance(stage, Task),
        destination=SCRIPTED_MODEL if stage.scripted else None,
    )


def _labels_in(courses: list[Course]) -> list[str]:
    """What stands before each lesson in the list: its number, or the name of a built-in course before its first."""
    labels = []
    for course in courses:
        count = len(course.lessons)
        if course.name:
            labels += [course.name.capitalize(), *[""] * (count - 1)]
        else:
            labels += [f"{number:>2}" for number in range(1, count + 1)]
    return labels


def _title_of(lesson: Lesson, stage: LessonStep) -> str:
    if stage is lesson.task:
        place = "your turn"
    elif stage is lesson.ending:
        place = "to take away"
    else:
        place = f"{lesson.name_of(stage)} of {len(lesson.steps)}"
    return joined(place, stage.title)
