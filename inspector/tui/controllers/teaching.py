"""Plays a lesson in the real inspector, with its narration underneath."""

from typing import TYPE_CHECKING, Literal

from textual.app import ComposeResult

from inspector.editing.draft import Edit
from inspector.editing.view import View
from inspector.editing.workspace import Workspace
from inspector.lessons.courses import Course, built_in_course, load_progress, note_finished, note_stage
from inspector.lessons.goals import unmet
from inspector.lessons.lesson import Lesson, LessonStep, Task, narrated
from inspector.lessons.staging import cursor_of, solution_for, workspace_for
from inspector.present.spans import Spans, sentence, stacked
from inspector.tui.controller import Controller, flow
from inspector.tui.highlight import highlighted
from inspector.tui.modes import Fact
from inspector.tui.screens.dialogs import Choose
from inspector.tui.widgets.plain import Prose, framed

if TYPE_CHECKING:
    from inspector.tui.lesson_agent import LessonAgent

_AGENT_POLL = 0.2  # seconds between looks at whether the agent has ended
_LONGEST_TITLE = 30  # columns in the list, which leaves room for the summary in 80


class Teaching(Controller):
    NAME = "teaching"

    lesson: Lesson | None = None
    _course: Course | None = None  # a teacher's own, which `space` lists after a lesson
    _stage_number = 0
    _shown: Workspace | None = None
    _attempt: Workspace | None = None  # kept, so that looking back a step loses no work
    _agent: "LessonAgent | None" = None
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
            return {Fact.LESSON, Fact.NARRATING}
        if self._stage.by_hand:
            return {Fact.LESSON, Fact.TASK, Fact.BY_HAND}
        return {Fact.LESSON, Fact.TASK}

    def workspace_changed(self, workspace: Workspace) -> None:
        is_the_agents = self._agent is not None and self._agent.owns(workspace)
        if workspace is not self._shown and not is_the_agents:
            self.lesson = None
            self._stop_agent()
        self.display = self.lesson is not None
        self.main.request_view.shows_fixes = not isinstance(self._stage, Task)

    # Choosing a lesson

    @flow
    async def begin(self, start: Lesson | Course | Literal["lessons"]) -> None:
        from inspector.tui.controllers.opening import Opening

        if start == "lessons":
            is_open = await self.choose()
        else:
            is_open = await self.open(start)
        if not is_open:
            await self.main.controller(Opening).welcome()

    async def open(self, lessons: Lesson | Course) -> bool:
        """False if the user backed out."""
        if isinstance(lessons, Course):
            self._course = lessons
            first = lessons.lessons[0]
            self.main.switch(workspace_for(first, first.stages[0]))  # to stand behind the list
            return await self.choose()
        self._start(lessons, stage_number=0)
        return True

    async def choose(self) -> bool:
        """The list opens where the learner stopped, and so does a lesson chosen from it."""
        course = self._course or built_in_course()
        progress = load_progress()
        width = min(max(len(lesson.title) for lesson in course.lessons), _LONGEST_TITLE)

        def describe(lesson: Lesson) -> Spans:
            mark = ("  ", "")
            if progress.is_finished(lesson):
                mark = ("✔ ", "good")
            elif progress.stage_of(lesson):
                mark = ("▸ ", "accent")
            number = course.lessons.index(lesson) + 1
            return mark, (f"{number:>2}  ", "dim"), (f"{lesson.title:<{width}}  ", ""), (lesson.summary, "dim")

        start = self._index_after_this_lesson(course) or progress.next_in(course)
        chosen = await self.ask(Choose(course.title, course.lessons, describe, start=start))
        if chosen:
            self._start(chosen, progress.stage_of(chosen))
        return chosen is not None

    def _index_after_this_lesson(self, course: Course) -> int | None:
        """Once its last stage is in view, whether or not its task was done."""
        files = [lesson.file for lesson in course.lessons]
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
        if isinstance(stage, Task):
            self._attempt = self._attempt or workspace_for(lesson, stage)
            self._shown = self._attempt
        else:
            self._shown = workspace_for(lesson, stage)
        self.lesson = lesson
        self._stage_number = stage_number
        self._asked_to_skip = False
        note_stage(lesson, stage_number)
        if lesson.task is None and stage is lesson.stages[-1]:
            note_finished(lesson)
        self.main.switch(self._shown)
        self._arrange(stage)
        if isinstance(stage, Task) and stage.agent:
            self._start_agent()

    def _arrange(self, stage: LessonStep) -> None:
        request_view = self.main.request_view
        request_view.plain = stage.plain
        request_view.in_force = stage.tools
        request_view.as_json = stage.json
        request_view.zoomed = "both"
        if stage.turn is not None:
            self.main.travel(stage.turn)
        if cursor := cursor_of(stage):
            self.main.go_to(cursor, opened=len(cursor) > 1 and cursor[0] == "tools")

    @flow
    async def action_step(self, direction: int) -> None:
        assert self.lesson
        number = self._stage_number + direction
        is_skipping = direction > 0 and isinstance(self._stage, Task) and not self._is_solved
        if is_skipping and not self._asked_to_skip:
            self._asked_to_skip = True
            self.say("The task is not done yet. `H` gives a hint, and `space` again skips it.", "warning")
        elif number >= len(self.lesson.stages):
            await self.choose()
        elif number >= 0:
            self._play(self.lesson, number)

    def action_hint(self) -> None:
        self._hinted = True
        self.view_changed(self.view)

    def action_solution(self) -> None:
        assert self.lesson and self.lesson.task
        task = self.lesson.task
        solution = solution_for(self.lesson, task, self.workspace.draft.base)
        self.main.apply(Edit(solution, cursor_of(task) or (), "show the solution"))
        self.main.go_to(self.view.first_change)
        self.say("This is one solution. `d` shows what changed, and `u` takes it back.", "dim")

    # The bundled agent

    def _start_agent(self) -> None:
        from inspector.tui.lesson_agent import LessonAgent

        self._agent = LessonAgent(self)
        self._agent_watch = self.set_interval(_AGENT_POLL, lambda: self.view_changed(self.view))

    def _stop_agent(self) -> None:
        if self._agent:
            self._agent_watch.stop()
            self._agent.leave_screen()
            self.run_worker(self._agent.stop(), group="agent")
            self._agent = None

    async def on_unmount(self) -> None:
        if self._agent:
            await self._agent.stop()

    # The narration

    def view_changed(self, view: View) -> None:
        lesson = self.lesson
        stage = self._stage
        if lesson is None or stage is None:
            return
        if isinstance(stage, Task):
            title = "your turn"
            text = self._task_text(lesson, stage, view)
        else:
            title = _title_of(lesson, stage)
            text = narrated(stage.say)
        self.narration.border_title = framed(title)
        self.narration.show(highlighted(text))

    def _task_text(self, lesson: Lesson, task: Task, view: View) -> Spans:
        present = view
        if view.at is not None:
            present = self.workspace.view()
        missing = unmet(task.goal, present, self.workspace.session)
        is_running = self._agent is not None and self._agent.status is None
        has_failed = self._agent is not None and bool(self._agent.status)
        self._is_solved = not (missing or is_running or has_failed)
        if has_failed:
            return sentence("The agent has failed. `backspace` and then `space` start it again.", "warning")
        if self._is_solved:
            note_finished(lesson)
            return ("✔ Done. ", "added"), *narrated(task.praise)
        lines = [narrated(task.say)]
        if self._hinted:
            lines.append((("Hint: ", "key"), *narrated(task.hint)))
        if view.effect and missing:
            lines.append(sentence(f"Not yet: {missing}", "warning"))
        return stacked(lines)


def _title_of(lesson: Lesson, stage: LessonStep) -> str:
    if stage is lesson.ending:
        return "to take away"
    return f"{lesson.name_of(stage)} of {len(lesson.steps)}"
