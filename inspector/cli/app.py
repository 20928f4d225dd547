"""The command that opens the app."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click
from msgspec.structs import replace

from inspector.base.errors import InputError
from inspector.cli.destination_options import destination_options
from inspector.cli.inputs import Inputs, input_options
from inspector.cli.output import FINE, tell
from inspector.editing.workspace import Workspace
from inspector.lessons.courses import LESSON_SUFFIX, open_lesson
from inspector.live.send.destination import Destination
from inspector.tui.options import Options

if TYPE_CHECKING:
    from inspector.tui.host import Start

_POLL = 0.2  # seconds between looks at a recording that is still empty


@click.command("")
@click.argument("files", nargs=-1, metavar="[FILE]...")
@destination_options
@input_options
def command(files: tuple[str, ...], destination: Destination, inputs: Inputs) -> int:
    """Open the app."""
    if destination.via:
        inputs = replace(inputs, defaults=replace(inputs.defaults, platform=destination.via))
    if not files and not sys.stdin.isatty():
        files = ("-",)
    if len(files) == 1 and files[0].endswith(LESSON_SUFFIX):
        return open_app([], Options(destination=destination), open_lesson(Path(files[0])))
    workspaces = []
    for name in files:
        _await_first_line(Path(name))
        workspaces.append(Workspace.opened(inputs.open(name, followed=True), inputs.ignore))
    options = Options(defaults=inputs.defaults, ignore=inputs.ignore, destination=destination)
    return open_app(workspaces, options, "files")


def _await_first_line(file: Path) -> None:
    """Waits until a recording holds something. A recording is empty until its first call has ended."""
    with suppress(OSError):  # reading it reports that
        if file.suffix == ".jsonl" and file.is_file() and not file.stat().st_size and sys.stderr.isatty():
            tell(f"{file} is empty. Waiting for its first request; Ctrl-C gives up.")
            while b"\n" not in file.read_bytes():
                time.sleep(_POLL)


def require_terminal() -> None:
    try:
        if not sys.stdin.isatty():  # the pipe has been read: keys come from the terminal
            os.dup2(os.open("/dev/tty", os.O_RDONLY), 0)
    except OSError:
        raise InputError("the app needs a terminal; `inspector check` and `inspector render` do not") from None


def open_app(workspaces: list[Workspace], options: Options, start: "Start") -> int:
    require_terminal()

    from inspector.tui.app import Inspector

    app = Inspector(workspaces, options, start)
    app.run()
    return app.return_code or FINE
