"""Plays a lesson in the real inspector, with its narration underneath."""

from typing import Literal

from textual.app import ComposeResult

from inspector.editing.draft import Edit
from inspector.editing.view import View
from inspector.editing.workspace import Workspace
from inspector.lessons.goals import unmet
from inspector.lessons.lesson import Lesson, built_in
from inspector.present.spans import Spans, sentence, stacked
from inspector.tui.controller import Controller, flow
from inspector.tui.dialogs import Choose
from inspector.tui.modes import Fact
from inspector.tui.widgets import Prose, framed


class Teaching(Controller):
    NAME = "teaching"

    lesson: Lesson | None = None
    _step = 0
    _shown: Workspace | None = None
    _attempt: Workspace | None = None  # kept, so that looking back a step loses no work
    _hinted = False

    def compose(self) -> ComposeResult:
        self.narration = Prose(id="narration")
        yield self.narration

    def facts(self) -> set[Fact]:
        if self.lesson is None:
            return set()
        return {Fact.LESSON, Fact.TASK if self._step == len(self.lesson.steps) else Fact.NARRATING}

    def workspace_changed(self, workspace: Workspace) -> None:
        if workspace is not self._shown:
            self.lesson = None
        self.display = self.lesson is not None

    @flow
    async def begin(self, start: Lesson | Literal["lessons"]) -> None:
        from inspector.tui.controllers.opening import Opening

        if isinstance(start, Lesson):
            self._start(start)
        elif not await self.choose():
            await self.main.controller(Opening).welcome()

    async def choose(self) -> bool:
        lessons = built_in()
        titles = [lesson.title for lesson in lessons]
        start = 0
        if self.lesson and self.lesson.title in titles:
            start = titles.index(self.lesson.title) + 1

        def describe(lesson: Lesson) -> Spans:
            return (f"{lessons.index(lesson) + 1:>2}  ", "dim"), (f"{lesson.title:<30}", ""), (lesson.summary, "dim")

        chosen = await self.ask(Choose("Lessons", lessons, describe, start=start))
        if chosen:
            self._start(chosen)
        return chosen is not None

    def _start(self, lesson: Lesson) -> None:
        self.lesson = lesson
        self._attempt = None
        self._hinted = False
        self._play(lesson, 0)

    def _play(self, lesson: Lesson, number: int) -> None:
        step = [*lesson.steps, lesson.task][number]
        self._step = number
        if step is lesson.task:
            self._attempt = self._attempt or lesson.bench(step)
            self._shown = self._attempt
        else:
            self._shown = lesson.bench(step)
        self.main.switch(self._shown)
        request_view = self.main.request_view
        request_view.plain = step.plain
        request_view.in_force = step.tools
        request_view.as_json = False
        request_view.zoomed = "both"
        if step.turn is not None:
            self.main.travel(step.turn)
        if step.place is not None:
            self.main.go_to(step.place)

    @flow
    async def action_step(self, direction: int) -> None:
        assert self.lesson
        if self._step + direction > len(self.lesson.steps):
            await self.choose()
        elif self._step + direction >= 0:
            self._play(self.lesson, self._step + direction)

    def action_hint(self) -> None:
        self._hinted = True
        self.view_changed(self.view)

    def action_solution(self) -> None:
        assert self.lesson
        solution = self.lesson.solution(self.workspace.draft.base)
        self.main.apply(Edit(solution, self.lesson.task.place or (), "show the solution"))
        self.main.go_to(self.view.first_change)
        self.say("This is one solution. `d` shows what changed, and `u` takes it back.", "dim")

    def view_changed(self, view: View) -> None:
        lesson = self.lesson
        if lesson is None:
            return
        if self._step < len(lesson.steps):
            self.narration.border_title = framed(f"step {self._step + 1} of {len(lesson.steps)}")
            self.narration.show(sentence(lesson.steps[self._step].say))
        else:
            self.narration.border_title = framed("your turn")
            self.narration.show(self._task_text(lesson, view))

    def _task_text(self, lesson: Lesson, view: View) -> Spans:
        present = view if view.at is None else self.workspace.view()
        missing = unmet(lesson.task.goal, present, self.workspace.session)
        if not missing:
            return ("✔ Done. ", "added"), *sentence(lesson.task.praise)
        lines = [sentence(lesson.task.say)]
        if self._hinted:
            lines.append((("Hint: ", "key"), *sentence(lesson.task.hint)))
        if view.effect:
            lines.append(sentence(f"Not yet: {missing}", "warning"))
        return stacked(lines)
