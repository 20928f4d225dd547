"""A lesson is a TOML file: some requests, steps that show them, and usually a task. docs/lessons.md has the format."""

import re
from pathlib import Path as File

import msgspec
from msgspec import Struct

from inspector.api.models import read_toml
from inspector.base.errors import InputError
from inspector.base.regex import Regex
from inspector.base.values import Json
from inspector.present.request.named_fields import CODE
from inspector.present.spans import Spans, sentence

_LEADING_NUMBER = Regex(r"^\d+-")
_MARKUP = Regex(
    r"^```(?P<language>\w*)\n(?P<block>.*?)\n```$|(?P<code>`[^`\n]*`)|\*\*(?P<bold>[^*\n]+)\*\*",
    re.DOTALL | re.MULTILINE,
)


# The part of Markdown that narration takes: bold, code, and fenced blocks of code.


def narrated(text: str) -> Spans:
    text = text.strip()
    spans: Spans = ()
    done = 0
    for markup in _MARKUP.finditer(text):
        spans += sentence(text[done : markup.start()]) + _marked(markup)
        done = markup.end()
    return spans + sentence(text[done:])


def _marked(markup: re.Match[str]) -> Spans:
    if markup["bold"]:
        return sentence(markup["bold"], "bold")
    if markup["code"]:
        return sentence(markup["code"])
    return ((markup["block"], CODE + markup["language"]),)


# The file


class Recipe(Struct, frozen=True, forbid_unknown_fields=True):
    """A request: one from a file, a text or another recipe, with the changes below in their order."""

    file: str = ""
    number: int = 1  # of the request in that file
    body: str = ""  # as JSON
    like: str = ""
    delete: list[str] = []
    set: dict[str, Json] = {}
    tools: list[Json] = []  # to add
    copies: dict[str, int] = {}  # an item of a list, and how many times it stands there
    append: str = ""  # messages as JSON, separated by commas
    minute: float | None = None  # when it is sent


class LessonStep(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    say: str
    title: str = ""  # its point, in a few words
    in_app: str = ""  # words on keys and the screen, which a page leaves out. They follow `say`, or a task's hint.
    show: list[str] = []  # requests, as if sent in this order
    log: str = ""  # or a file
    request: int | None = None
    platform: str | None = None
    cursor: str = ""
    turn: int | None = None
    plain: bool = False
    tools: bool = False
    json: bool = False
    keys: list[str] = []  # for the footer to offer, as it writes them
    scripted: bool = False  # experiments ask the bundled scripted model, and not the API


class Words(Struct, frozen=True, forbid_unknown_fields=True):
    role: str
    text: str
    turn_scoped: bool | None = None


class Goal(Struct, frozen=True, forbid_unknown_fields=True):
    """What a task's request must do, besides having no errors."""

    request: int | None = None  # the one to change, if the learner has to find it
    continues: int | None = None  # the request of the task whose cache and thinking it keeps
    keeps: bool = False  # all that the solution leaves alone stays as it is
    adds: Words | None = None  # the whole of the only text that is appended
    sees: list[Words] = []
    never_sees: list[Words] = []
    tools: dict[str, str] = {}
    effort: str = ""
    model: str = ""
    breakpoints: dict[str, str] = {}  # a path, or the start of one, and its TTL
    without: list[str] = []  # rules


class Task(LessonStep, frozen=True, forbid_unknown_fields=True, kw_only=True):
    goal: Goal
    hint: str
    solution: str
    praise: str
    by_hand: bool = False  # `f` is off, since it would give the answer
    agent: bool = False  # the learner works on the bundled agent, whose held request `show` repeats


class Lesson(Struct, frozen=True, forbid_unknown_fields=True, eq=False, kw_only=True):
    title: str
    summary: str = ""
    ignore: list[str] = []  # rules whose findings would only distract
    requests: dict[str, Recipe] = {}
    steps: list[LessonStep] = []
    task: Task | None = None  # without one, it is a demonstration
    ending: LessonStep | None = None
    file: str = ""
    opens_at: int = 0  # a later stage, if it was asked for by the name of a lesson that is now a part of it

    @property
    def name(self) -> str:
        """The name of its file, less the number that puts it in order."""
        return _LEADING_NUMBER.sub("", File(self.file).stem)

    @property
    def stages(self) -> list[LessonStep]:
        """All that `space` goes through."""
        return [stage for stage in (*self.steps, self.task, self.ending) if stage]

    def name_of(self, stage: LessonStep) -> str:
        if stage is self.task:
            return "task"
        if stage is self.ending:
            return "ending"
        number = next(number for number, step in enumerate(self.steps, 1) if step is stage)
        return f"step {number}"


def read_lesson(file: File) -> Lesson:
    try:
        lesson = msgspec.convert(read_toml(file) | {"file": str(file), "opens_at": 0}, Lesson)
    except msgspec.ValidationError as error:
        raise InputError(str(error), file=str(file)) from None
    if not lesson.stages:
        raise InputError("a lesson needs a step or a task", file=str(file))
    return lesson
