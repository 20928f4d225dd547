import click

from inspector.cli.app import run_app
from inspector.cli.inputs import Inputs, base_url_option
from inspector.lessons.lesson import lesson_named


@click.command("learn")
@click.argument("lesson", required=False)
@base_url_option
def command(lesson: str | None, base_url: str | None) -> int:
    """Open the lessons, or one by its number, name or path."""
    return run_app([], Inputs(), base_url, lesson_named(lesson) if lesson else "lessons")
