"""`inspector learn`."""

from pathlib import Path

import click

from inspector.api.wording import plural
from inspector.base.errors import InputError
from inspector.cli.app import open_app
from inspector.cli.destination_options import destination_options
from inspector.cli.output import FAULTY, FINE, UNREADABLE, complain, require_redirection, say, say_page
from inspector.lessons.checking import failure_of, oddities_of
from inspector.lessons.courses import (
    Course,
    built_in_courses,
    built_in_lessons,
    holds_lessons,
    lesson_files,
    lessons_named,
    open_lesson,
)
from inspector.live.send.destination import Destination
from inspector.tui.options import Options


@click.command("learn")
@click.argument("lesson", required=False)
@click.option("--check", is_flag=True, help="Play every step and solution without a screen. Exit 1 if one fails.")
@click.option("--html", "as_html", is_flag=True, help="Print them as one self-contained web page, to send to someone.")
@destination_options
def command(lesson: str | None, check: bool, as_html: bool, destination: Destination) -> int:
    """Open the lessons: all, a course or a lesson by its name, or your own file or folder."""
    if check and as_html:
        raise click.UsageError("give --check or --html, not both")
    if as_html:
        return _print_page(lesson)
    if check:
        return max([_check(file) for file in _files_named(lesson)])
    return open_app([], Options(destination=destination), lessons_named(lesson) if lesson else "lessons")


def _print_page(name: str | None) -> int:
    from inspector.page.course_page import course_page, lesson_page  # only a page needs these

    require_redirection("learn")
    if not name:
        say_page(course_page(built_in_courses()))
    elif isinstance(named := lessons_named(name), Course):
        say_page(course_page([named]))
    else:
        say_page(lesson_page(named))
    return FINE


def _files_named(name: str | None) -> list[Path]:
    """The lesson files that a name stands for.

    A folder's files are not read yet, so that one broken lesson does not hide the state of the others.
    """
    if name and holds_lessons(Path(name)):
        return lesson_files(Path(name))
    lessons = built_in_lessons()
    if name:
        named = lessons_named(name)
        lessons = named.lessons if isinstance(named, Course) else [named]
    return [Path(lesson.file) for lesson in lessons]


def _check(file: Path) -> int:
    try:
        lesson = open_lesson(file)
    except InputError as error:
        complain(error)
        return UNREADABLE
    failure = failure_of(lesson)
    steps = plural(len(lesson.stages) - bool(lesson.task), "step")
    if failure:
        say(f"✖ {file.name}: the solution misses its goal: {failure}", "red", hang=2)
    elif lesson.task:
        say(f"✔ {file.name}: {steps}, and the solution meets its goal", hang=2)
    else:
        say(f"✔ {file.name}: {steps}, and no task", hang=2)
    for oddity in oddities_of(lesson):
        say(f"  ▲ {oddity}", "yellow", hang=2)
    if failure:
        return FAULTY
    return FINE
