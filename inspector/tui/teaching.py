"""Plays a lesson in the real inspector, with its narration underneath."""

from inspector.editing.draft import Edit
from inspector.editing.view import View
from inspector.editing.workbench import Workbench
from inspector.lessons.goals import unmet
from inspector.lessons.lesson import Lesson, built_in
from inspector.tui.desk import Desk, flow
from inspector.tui.dialogs import Choose
from inspector.tui.spans import Spans, sentence, stacked
from inspector.tui.widgets import framed


class Teaching(Desk):
    lesson: Lesson | None = None
    _step = 0
    _attempt: Workbench | None = None  # kept, so that looking back a step loses no work
    _hinted = False

    def modes(self) -> set[str]:
        if not self.lesson:
            return super().modes()
        return super().modes() | {"lesson", "task" if self._step == len(self.lesson.steps) else "narrating"}

    async def choose_lesson(self) -> bool:
        lessons = built_in()
        titles = [lesson.title for lesson in lessons]
        start = (
            min(titles.index(self.lesson.title) + 1, len(titles) - 1)
            if self.lesson and self.lesson.title in titles
            else 0
        )

        def describe(lesson: Lesson) -> Spans:
            return (f"{lessons.index(lesson) + 1:>2}  ", "dim"), (f"{lesson.title:<30}", ""), (lesson.summary, "dim")

        if chosen := await self.ask(Choose("Lessons", lessons, describe, start=start)):
            self.start_lesson(chosen)
        return chosen is not None

    def start_lesson(self, lesson: Lesson) -> None:
        self.lesson, self._attempt, self._hinted = lesson, None, False
        self._play(0)

    def leave_lesson(self) -> None:
        self.lesson = None
        self.narration.show(())

    def _play(self, number: int) -> None:
        assert self.lesson
        step, self._step = [*self.lesson.steps, self.lesson.task][number], number
        if step is self.lesson.task:
            self._attempt = self._attempt or self.lesson.bench(step)
        self.split.show(self.view, plain=step.plain)
        self.split.zoomed = "left" if step.json and "narrow" in self.conditions() else "both"
        self.side_panel.display = step.tools
        self.switch(self._attempt if self._attempt and step is self.lesson.task else self.lesson.bench(step))
        self.untouched = False
        if step.turn is not None:
            self.travel(step.turn)
        if (cursor := step.place) is not None:
            self.go_to(cursor)

    @flow
    async def action_lesson_step(self, direction: int) -> None:
        assert self.lesson
        if self._step + direction > len(self.lesson.steps):
            await self.choose_lesson()
        elif self._step + direction >= 0:
            self._play(self._step + direction)

    def action_hint(self) -> None:
        self._hinted = True
        self.show(self.view)

    def action_solution(self) -> None:
        assert self.lesson
        solution = self.lesson.solution(self.bench.draft.base)
        self.apply(Edit(solution, self.lesson.task.place or (), "show the solution"))
        self.go_to(self.view.first_change)
        self.say("This is one solution. `d` shows what changed, and `u` takes it back.", "dim")

    def show(self, view: View) -> None:
        super().show(view)
        if not (lesson := self.lesson):
            return None
        if self._step < len(lesson.steps):
            self.narration.border_title = framed(f"step {self._step + 1} of {len(lesson.steps)}")
            return self.narration.show(sentence(lesson.steps[self._step].say))
        self.narration.border_title = framed("your turn")
        missing = unmet(lesson.task.goal, self.bench.view() if view.at is not None else view, self.bench.session)
        if not missing:
            return self.narration.show(stacked([(("✔ Done. ", "added"), *sentence(lesson.task.praise))]))
        lines = [sentence(lesson.task.say)]
        if self._hinted:
            lines.append((("Hint: ", "key"), *sentence(lesson.task.hint)))
        if view.effect:
            lines.append(sentence(f"Not yet: {missing}", "warning"))
        return self.narration.show(stacked(lines))
