import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from inspector.api.errors import InputError
from inspector.cli.inputs import Inputs, base_url_option, input_options
from inspector.cli.output import FINE, tell
from inspector.editing.workbench import Workbench
from inspector.logs.log import Log

if TYPE_CHECKING:
    from inspector.tui.app import Start


@click.command("")
@click.argument("files", nargs=-1, metavar="[FILE]...")
@base_url_option
@input_options
def command(files: tuple[str, ...], base_url: str | None, inputs: Inputs) -> int:
    """Open the app."""
    piped = not files and not sys.stdin.isatty()
    for name in files:
        _await_first_line(Path(name))
    benches = [Workbench.opened(Log(name, inputs.defaults), inputs.ignore) for name in (("-",) if piped else files)]
    return run_app(benches, inputs, base_url, "files")


def _await_first_line(file: Path) -> None:
    """A recording is empty until its first call has ended."""
    with suppress(OSError):  # reading it reports that
        if file.suffix == ".jsonl" and file.is_file() and not file.stat().st_size and sys.stderr.isatty():
            tell(f"{file} is empty. Waiting for its first request; Ctrl-C gives up.")
            while not file.read_bytes().endswith(b"\n"):
                time.sleep(0.2)


def run_app(benches: list[Workbench], inputs: Inputs, base_url: str | None, start: "Start") -> int:
    try:
        if not sys.stdin.isatty():  # the pipe has been read: keys come from the terminal
            os.dup2(os.open("/dev/tty", os.O_RDONLY), 0)
    except OSError:
        raise InputError("the app needs a terminal; `inspector check` and `inspector render` do not") from None

    from inspector.tui.app import Inspector
    from inspector.tui.desk import Options

    app = Inspector(benches, Options(inputs.defaults, inputs.ignore, base_url), start)
    app.run()
    return app.return_code or FINE
