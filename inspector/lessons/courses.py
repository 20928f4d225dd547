"""A course is a folder of lessons, in the order of their file names. One is built in."""

import re
from pathlib import Path

from msgspec import Struct

from inspector.base.errors import InputError
from inspector.lessons.checking import verify
from inspector.lessons.lesson import Lesson, read_lesson

LESSON_SUFFIX = ".toml"

_BUILT_IN = Path(__file__).with_name("course")
_TOUR = Path(__file__).with_name("tour.toml")
_NUMBER = re.compile(r"(\d+)")
_LEADING_NUMBER = re.compile(r"^\d+-")


class Course(Struct, frozen=True):
    title: str
    lessons: list[Lesson]


def built_in_course() -> Course:
    return Course(title="Lessons", lessons=[read_lesson(file) for file in lesson_files(_BUILT_IN)])


def tour() -> Lesson:
    return read_lesson(_TOUR)


def is_built_in(lesson: Lesson) -> bool:
    return Path(lesson.file).is_relative_to(_BUILT_IN.parent)


def open_lesson(file: Path) -> Lesson:
    lesson = read_lesson(file)
    verify(lesson)
    return lesson


def lesson_files(folder: Path) -> list[Path]:
    """Numbers in their names count as numbers, so that 10 follows 9."""

    def order(file: Path) -> list[str | int]:
        return [int(part) if part.isdecimal() else part for part in _NUMBER.split(file.name)]

    files = [file for file in folder.glob(f"*{LESSON_SUFFIX}") if not file.name.startswith(".")]
    if not files:
        raise InputError(f"this folder holds no lesson, which is a {LESSON_SUFFIX} file", file=str(folder))
    return sorted(files, key=order)


def lessons_named(name: str) -> Lesson | Course:
    """A folder, a file, or a built-in lesson by its number or the name of its file."""
    path = Path(name)
    if path.is_file() or path.suffix == LESSON_SUFFIX:
        return open_lesson(path)
    lessons = {_LEADING_NUMBER.sub("", Path(lesson.file).stem): lesson for lesson in built_in_course().lessons}
    is_course = path.is_dir() and any(path.glob(f"*{LESSON_SUFFIX}"))  # any folder might be called `tools`
    for number, (stem, lesson) in enumerate(lessons.items(), 1):
        if name.lstrip("0") in (str(number), stem, f"{number}-{stem}") and not is_course:
            return lesson
    if path.is_dir():
        return Course(title=path.resolve().name, lessons=[open_lesson(file) for file in lesson_files(path)])
    if name == "tour":
        return tour()
    choices = f"a number from 1 to {len(lessons)}, a path, or one of {', '.join(lessons)}"
    raise InputError(f"there is no lesson {name}; give {choices}")
