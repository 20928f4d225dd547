"""A lesson is a TOML file: some requests, steps that show them, and a task. docs/architecture.md has the format."""

import re
from pathlib import Path as File

import msgspec
from msgspec import Struct

from inspector.api.errors import InputError
from inspector.api.jsontext import dumps, loads
from inspector.api.message import Message
from inspector.api.models import read_toml
from inspector.api.path import Path, find_path
from inspector.api.request import Request
from inspector.api.values import Json
from inspector.editing.workbench import Workbench
from inspector.logs.log import Log
from inspector.rules.book import rule_named

_FOLDER = File(__file__).with_name("course")
_NOON = 1_798_200_000  # any moment will do


class Recipe(Struct, frozen=True, forbid_unknown_fields=True):
    """A request: one from a file or an earlier recipe, then `delete`, `set` and `append`, in that order."""

    file: str = ""
    number: int = 1
    like: str = ""
    delete: list[str] = []
    set: dict[str, Json] = {}
    append: str = ""  # messages as JSON, separated by commas
    minute: float | None = None  # when it is sent


class Step(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    say: str
    show: list[str] = []  # requests, as if sent in this order
    log: str = ""  # or a file
    request: int | None = None
    cursor: str = ""
    turn: int | None = None
    plain: bool = False
    tools: bool = False
    json: bool = False  # where only one side fits, show the array

    @property
    def place(self) -> Path | None:
        return find_path(self.cursor) if self.cursor else None


class Seen(Struct, frozen=True, forbid_unknown_fields=True):
    role: str
    text: str
    turn_scoped: bool | None = None


class Goal(Struct, frozen=True, forbid_unknown_fields=True):
    """Besides these, the request must have no errors."""

    continues: int | None = None  # the request of the task whose cache and thinking it keeps
    sees: list[Seen] = []
    never_sees: list[Seen] = []
    tools: dict[str, str] = {}
    effort: str = ""
    breakpoints: dict[str, str] = {}  # a path, or the start of one, and its TTL
    without: list[str] = []  # rules


class Task(Step, frozen=True, forbid_unknown_fields=True, kw_only=True):
    goal: Goal
    hint: str
    solution: str
    praise: str


class Lesson(Struct, forbid_unknown_fields=True, eq=False):
    title: str
    summary: str
    requests: dict[str, Recipe]
    steps: list[Step]
    task: Task
    file: str = ""

    def request(self, name: str, _within: tuple[str, ...] = ()) -> Request:
        if name not in self.requests or name in _within:
            raise InputError(f"`{name}` is not a request that this lesson defines")
        recipe = self.requests[name]
        request = self.request(recipe.like, (*_within, name)) if recipe.like else Request.of({})
        try:
            if recipe.file:
                request = list(self._log(recipe.file).read())[recipe.number - 1].request
            for place in recipe.delete:
                request = request.delete(find_path(place) or (place,))
            for place, value in recipe.set.items():
                request = request.set(find_path(place) or (place,), value)
            added = map(Message.of, loads(f"[{recipe.append.rstrip().removesuffix(',')}]"))
            return request.with_messages((*request.messages, *added))
        except (LookupError, TypeError, ValueError) as error:
            cause = error if isinstance(error, InputError) else f"it names a place or a value that cannot be ({error})"
            raise InputError(f"requests.{name}: {cause}") from None

    def solution(self, start: Request) -> Request:
        """It shares with `start` all that it leaves alone."""
        return Request.parse(start.analysis, dumps(self.request(self.task.solution).body).encode(), start.envelope)

    def _log(self, name: str) -> Log:
        return Log(str(File(self.file).parent / name))

    def bench(self, step: Step) -> Workbench:
        log = self._log(step.log) if step.log else Log(self.title, pasted=self._text(step.show))
        bench = Workbench(log, ignore={"betas-needed"})  # the first row of the view names them already
        list(bench.load())
        bench.hypothetical = True
        bench.document, bench.number = None, step.request or len(bench.session.reports)
        if not 0 < bench.number <= len(bench.session.reports):
            raise InputError(f"there is no request {bench.number}")
        return bench

    def _text(self, names: list[str]) -> str:
        if len(names) == 1:
            return dumps(self.request(names[0]).body)
        lines = []
        for name in names:
            body, minute = self.request(name).body, self.requests[name].minute
            lines.append(dumps({"time": None if minute is None else _NOON + 60 * minute, "request": body}))
        return "\n".join(lines)

    def verify(self) -> None:
        """Whatever would go wrong in mid-lesson goes wrong now."""
        for number, step in enumerate([*self.steps, self.task], 1):
            try:
                if not step.show and not step.log:
                    raise InputError("it needs `show` or `log`")
                bench = self.bench(step)
                if not 0 <= (step.turn or 0) <= len(bench.report.request.messages):
                    raise InputError(f"there is no turn {step.turn}")
                if step is self.task:
                    self.request(self.task.solution)
                    list(map(rule_named, self.task.goal.without))
                    if not 0 < (self.task.goal.continues or 1) <= len(bench.session.reports):
                        raise InputError(f"there is no request {self.task.goal.continues}")
            except InputError as error:
                raise InputError(
                    f"{'task' if step is self.task else f'step {number}'}: {error}", file=self.file
                ) from None


def _read(file: File) -> Lesson:
    try:
        return msgspec.convert(read_toml(file) | {"file": str(file)}, Lesson)
    except msgspec.ValidationError as error:
        raise InputError(str(error), file=str(file)) from None


def built_in() -> list[Lesson]:
    return list(map(_read, sorted(_FOLDER.glob("*.toml"))))


def lesson_named(name: str) -> Lesson:
    """By its path, its number or the name of its file."""
    if File(name).is_file() or name.endswith(".toml"):
        lesson = _read(File(name))
        lesson.verify()
        return lesson
    lessons = {re.sub(r"^\d+-", "", File(lesson.file).stem): lesson for lesson in built_in()}
    for number, (stem, lesson) in enumerate(lessons.items(), 1):
        if name.lstrip("0") in (str(number), stem, f"{number}-{stem}"):
            return lesson
    raise InputError(
        f"there is no lesson {name}; give a number from 1 to {len(lessons)}, a path, or one of {', '.join(lessons)}"
    )
