"""Courses, and the learner's progress. A course is a folder of lessons, in the order of their names."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from inspector.base.errors import InputError
from inspector.base.files import PRIVATE, data_folder, data_path, write_atomically
from inspector.base.regex import Regex
from inspector.lessons.checking import verify
from inspector.lessons.lesson import Lesson, read_lesson

LESSON_SUFFIX = ".toml"

_NUMBER = Regex(r"(\d+)")

_FILE = "progress.json"
_BUILT_IN = Path(__file__).with_name("course")
_TOUR = Path(__file__).with_name("tour.toml")
_TITLES = {"feature": "Mid-conversation system messages", "debugging": "Debugging an agent"}  # by the course's folder
_SUMMARIES = {
    "feature": "A message with the role `system` inside `messages` instructs the model and keeps the cache. Three "
    "betas build on it: **turn-scoped system messages**, **mid-conversation tool changes** and **per-message effort**.",
    "debugging": "Find out why a request was rejected, why it missed the cache, and why an agent did what it did.",
}


class _Part(NamedTuple):
    """Where the subject of a numbered lesson is taught now."""

    lesson: str
    stages: tuple[int, ...]  # for each of its own stages, the one to go on from


# The lessons as they were released. Users have these names and numbers in their notes, and in their progress.
_NUMBERED = {
    "01-append": _Part("append", (0, 0, 1, 2, 3, 4, 6, 7)),
    "02-placement": _Part("placement", (0, 1, 2, 4, 5, 6, 7, 8)),
    "03-reminders": _Part("turn-scoped", (0, 1, 2, 3, 3, 4, 5, 6, 7, 8)),
    "04-tools": _Part("tools", (0, 0, 1, 2, 3, 3, 3)),
    "05-inline-tools": _Part("tools", (3, 3, 4, 5, 5, 5, 6, 7, 8, 9)),
    "06-effort": _Part("effort", (0, 1, 2, 3, 4, 5, 6)),
    "07-breakpoints": _Part("breakpoints", (0, 1, 2, 3, 3, 4, 4, 5, 5)),
    "08-stale-thinking": _Part("breakpoints", (5, 6, 6, 7, 8)),
    "09-relaying": _Part("authority", (0, 1, 1, 2, 2, 4)),
    "10-finding-misses": _Part("misses", (0, 1, 2, 3, 4, 4)),
    "11-permissions": _Part("authority", (3, 4, 4, 5, 6)),
    "12-error-codes": _Part("rejections", (1, 2, 3, 4, 4)),
    "13-models-and-platforms": _Part("rejections", (4, 4, 4, 5, 5, 5, 6, 7, 8)),
    "14-advice": _Part("misses", (4, 4, 5, 6, 7)),
    "15-debugger": _Part("holds", (0, 1, 3, 4)),
}


class Course(Struct, frozen=True):
    title: str
    lessons: list[Lesson]
    name: str = ""  # of a built-in course, for `inspector learn NAME`. Its lessons go by name too, and have no numbers.
    summary: str = ""


def built_in_courses() -> list[Course]:
    """The course on the feature, and the one on debugging."""
    courses = []
    for name, title in _TITLES.items():
        lessons = [read_lesson(file) for file in lesson_files(_BUILT_IN / name)]
        courses.append(Course(name=name, title=title, summary=_SUMMARIES[name], lessons=lessons))
    return courses


def built_in_lessons() -> list[Lesson]:
    return [lesson for course in built_in_courses() for lesson in course.lessons]


def tour() -> Lesson:
    return read_lesson(_TOUR)


def _is_built_in(lesson: Lesson) -> bool:
    return Path(lesson.file).is_relative_to(_BUILT_IN.parent)


def open_lesson(file: Path) -> Lesson:
    lesson = read_lesson(file)
    verify(lesson)
    return lesson


def lesson_files(folder: Path) -> list[Path]:
    """The lessons in a folder, by name. Numbers in their names count as numbers, so that 10 follows 9."""

    def order(file: Path) -> list[str | int]:
        return [int(part) if part.isdecimal() else part for part in _NUMBER.split(file.name)]

    files = [file for file in folder.glob(f"*{LESSON_SUFFIX}") if not file.name.startswith(".")]
    if not files:
        raise InputError(f"this folder holds no lesson, which is a {LESSON_SUFFIX} file", file=str(folder))
    return sorted(files, key=order)


def holds_lessons(path: Path) -> bool:
    """Whether it is a folder with lessons. Only then does it outrank a built-in name, such as `tools`."""
    return path.is_dir() and any(path.glob(f"*{LESSON_SUFFIX}"))


def lessons_named(name: str) -> Lesson | Course:
    """What a name stands for: a file, a folder, or a built-in lesson or course."""
    path = Path(name)
    if path.is_file() or path.suffix == LESSON_SUFFIX:
        return open_lesson(path)
    if not holds_lessons(path) and (built_in := _built_in_named(name)):
        return built_in
    if path.is_dir():
        return Course(title=path.resolve().name, lessons=[open_lesson(file) for file in lesson_files(path)])
    names = [tour().name, *_TITLES, *(lesson.name for lesson in built_in_lessons())]
    raise InputError(f"there is no lesson {name}; give a path, or one of {', '.join(names)}")


def _built_in_named(name: str) -> Lesson | Course | None:
    lessons = {lesson.name: lesson for lesson in (tour(), *built_in_lessons())}
    for stem, part in _NUMBERED.items():
        number, _, word = stem.lstrip("0").partition("-")
        if name.lstrip("0") in (number, word, f"{number}-{word}"):
            return replace(lessons[part.lesson], opens_at=part.stages[0])
    courses = {course.name: course for course in built_in_courses()}
    return lessons.get(name) or courses.get(name)


# Which lessons the learner has finished, and where they stopped, kept from one run to the next.


class LearnerProgress(Struct, frozen=True):
    finished: frozenset[str] = frozenset()
    stages: dict[str, int] = {}  # where each lesson that is under way was left, the latest last

    def is_finished(self, lesson: Lesson) -> bool:
        return _key(lesson) in self.finished

    def stage_of(self, lesson: Lesson) -> int:
        """The stage at which a lesson was left, or its first if it has since been shortened."""
        stage = self.stages.get(_key(lesson), 0)
        if 0 <= stage < len(lesson.stages):
            return stage
        return 0

    def next_among(self, lessons: Sequence[Lesson]) -> int:
        """The index of the lesson that was last left half-way, or else of the first unfinished one."""
        keys = [_key(lesson) for lesson in lessons]
        under_way = [key for key in reversed(self.stages) if key in keys]
        unfinished = [key for key in keys if key not in self.finished]
        candidates = under_way or unfinished or keys
        return keys.index(candidates[0])


def _key(lesson: Lesson) -> str:
    """The name under which a lesson's progress is stored.

    A built-in lesson is the same wherever the inspector is installed.
    """
    if _is_built_in(lesson):
        return lesson.name + LESSON_SUFFIX
    return os.path.abspath(lesson.file)


def load_progress() -> LearnerProgress:
    """The stored progress. It is a convenience, so a file that cannot be read only means a fresh start."""
    try:
        stored = msgspec.json.decode(data_path(_FILE).read_bytes(), type=LearnerProgress)
    except (OSError, msgspec.DecodeError):
        return LearnerProgress()
    return _carried_over(stored)


def _carried_over(stored: LearnerProgress) -> LearnerProgress:
    """The progress, with what was done in the numbered lessons credited to those that have their subjects now.

    A lesson is finished if all its parts were. Otherwise it goes on where one was left, or else after those that were
    finished. The old entries stay.
    """
    parts = {stem + LESSON_SUFFIX: part for stem, part in _NUMBERED.items()}
    begun = {part.lesson for key, part in parts.items() if key in stored.finished}
    to_do = [part for key, part in parts.items() if key not in stored.finished]
    earned = begun - {part.lesson for part in to_do}
    finished = stored.finished | {name + LESSON_SUFFIX for name in earned}
    places = [(part.lesson, part.stages[0]) for part in reversed(to_do) if part.lesson in begun]
    for key, stage in stored.stages.items():
        if key in parts and 0 <= stage < len(parts[key].stages):
            places.append((parts[key].lesson, parts[key].stages[stage]))
    stages: dict[str, int] = {}
    for key, stage in [*((name + LESSON_SUFFIX, stage) for name, stage in places), *stored.stages.items()]:
        stages.pop(key, None)  # so that the latest comes last
        if key not in finished:
            stages[key] = stage
    return LearnerProgress(finished=finished, stages=stages)


def note_stage(lesson: Lesson, stage: int) -> None:
    """Stores where the learner is. A finished lesson opens at its start, so its stage is not noted."""
    progress = load_progress()
    if not progress.is_finished(lesson):
        _store(replace(progress, stages=_other_stages(progress, lesson) | {_key(lesson): stage}))


def note_finished(lesson: Lesson) -> None:
    progress = load_progress()
    if not progress.is_finished(lesson):
        _store(LearnerProgress(finished=progress.finished | {_key(lesson)}, stages=_other_stages(progress, lesson)))


def _other_stages(progress: LearnerProgress, lesson: Lesson) -> dict[str, int]:
    return {key: stage for key, stage in progress.stages.items() if key != _key(lesson)}


def _store(progress: LearnerProgress) -> None:
    with suppress(InputError):
        write_atomically(data_folder() / _FILE, msgspec.json.encode(progress), PRIVATE)
