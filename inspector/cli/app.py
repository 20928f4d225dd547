import os
import sys
from typing import TYPE_CHECKING

import click

from inspector.api.errors import InputError
from inspector.cli.inputs import Inputs, base_url_option, input_options
from inspector.cli.output import FINE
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
    benches = [Workbench.opened(Log(name, inputs.defaults), inputs.ignore) for name in (("-",) if piped else files)]
    return run_app(benches, inputs, base_url, "files")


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
