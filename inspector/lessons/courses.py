"""Courses, and the learner's progress. A course is a folder of lessons, in the order of their names."""

import os
from contextlib import suppress
from pathlib import Path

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


class Course(Struct, frozen=True):
    title: str
    lessons: list[Lesson]
    name: str = ""  # of a built-in course, for `inspector learn NAME`. Its lessons go by name too, and have no numbers.


def built_in_courses() -> list[Course]:
    """The course on the feature, and the one on debugging."""
    lessons = built_in_course().lessons
    return [
        Course(name="feature", title="Mid-conversation system messages", lessons=lessons[:9]),
        Course(name="debugging", title="Debugging an agent", lessons=lessons[9:]),
    ]


def built_in_course() -> Course:
    return Course(title="Lessons", lessons=[read_lesson(file) for file in lesson_files(_BUILT_IN)])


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


def lessons_named(name: str) -> Lesson | Course:
    """What a name stands for: a folder, a file, or a built-in lesson by its number or its file's name."""
    path = Path(name)
    if path.is_file() or path.suffix == LESSON_SUFFIX:
        return open_lesson(path)
    lessons = {lesson.name: lesson for lesson in built_in_course().lessons}
    is_course = path.is_dir() and any(path.glob(f"*{LESSON_SUFFIX}"))  # any folder might be called `tools`
    for number, (stem, lesson) in enumerate(lessons.items(), 1):
        if name.lstrip("0") in (str(number), stem, f"{number}-{stem}") and not is_course:
            return lesson
    if path.is_dir():
        return Course(title=path.resolve().name, lessons=[open_lesson(file) for file in lesson_files(path)])
    for course in built_in_courses():
        if name == course.name:
            return course
    if name == "tour":
        return tour()
    choices = f"a number from 1 to {len(lessons)}, a path, or one of {', '.join(lessons)}"
    raise InputError(f"there is no lesson {name}; give {choices}")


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

    def next_in(self, course: Course) -> int:
        """The index of the lesson that was last left half-way, or else of the first unfinished one."""
        keys = [_key(lesson) for lesson in course.lessons]
        under_way = [key for key in reversed(self.stages) if key in keys]
        unfinished = [key for key in keys if key not in self.finished]
        candidates = under_way or unfinished or keys
        return keys.index(candidates[0])


def _key(lesson: Lesson) -> str:
    """The name under which a lesson's progress is stored.

    A built-in lesson is the same wherever the inspector is installed.
    """
    if _is_built_in(lesson):
        return Path(lesson.file).name
    return os.path.abspath(lesson.file)


def load_progress() -> LearnerProgress:
    """The stored progress. It is a convenience, so a file that cannot be read only means a fresh start."""
    try:
        return msgspec.json.decode(data_path(_FILE).read_bytes(), type=LearnerProgress)
    except (OSError, msgspec.DecodeError):
        return LearnerProgress()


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
