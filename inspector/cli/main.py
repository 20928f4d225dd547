"""The entry point: finds the command, and turns every expected failure into a message and an exit status."""

import gc
import os
import sys
from importlib import import_module

import click

from inspector.base.errors import InputError

# Each is `command` in the module of its name, imported only when it runs. So `--help` takes its line from here.
COMMANDS = {
    "check": "Find what the API would reject, and what wastes money.",
    "fix": "Print the request with every fix applied that keeps its meaning.",
    "rules": "List the rules, or explain one.",
    "story": "Tell what the agent did: prompts, calls, results and replies.",
    "render": "Show what the model sees.",
    "diff": "Compare two runs, or two requests.",
    "cache": "Explain each cache miss, and what it cost.",
    "advise": "Replay a log with each remedy, and say what it would have saved.",
    "cost": "Show where the context and the money went.",
    "sessions": "Rank Claude Code's sessions, or the logs in a folder, by cost.",
    "send": "Send a request and stream the reply, or repeat it and tally.",
    "why": "Find the words that caused a reply, by leaving parts out.",
    "record": "Record an agent's traffic through a proxy on loopback.",
    "debug": "Watch a running agent, and hold, edit or answer its calls.",
    "redact": "Print the log without its content, for a bug report.",
    "learn": "Open the lessons.",
}
_READ_AND_END = ("check", "cache", "cost")  # these keep all that they make of a file, until they are done with it
_OWN_OPTIONS = ("-h", "--help", "--version")
# As a shell reports a death by SIGINT and by SIGPIPE.
_INTERRUPTED = 130
_PIPE_CLOSED = 141


class Commands(click.Group):
    """The group of commands. Whatever is no command goes to the app."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        command: click.Command = import_module(f"inspector.cli.{cmd_name or 'app'}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args or args[0] not in (*COMMANDS, *_OWN_OPTIONS):
            args = ["", *args]
        return super().parse_args(ctx, args)


@click.group(
    cls=Commands,
    subcommand_metavar="[FILE...] | COMMAND [ARGS]...",
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="conversation-inspector")
def cli() -> None:
    """See what the model sees in a Messages API request.

    With files, or with nothing, this opens the app. `-` is standard input. The app takes the options of `check`,
    and those of `send` that say where requests go.

    A command exits with 1 if the request has errors or was refused, and with 2 if it could not do its job at all.
    """


def _invoke(arguments: list[str]) -> int:
    try:
        with cli.make_context("inspector", arguments) as context:
            return int(cli.invoke(context))
    except click.exceptions.Exit as done:  # after --help
        return done.exit_code


def _failed(problem: object = None) -> int:
    """Tells of the problem, if there is one to tell, and gives the exit status."""
    from inspector.cli.output import UNREADABLE, complain  # nothing else here needs more than click

    if problem is not None:
        complain(problem)
    return UNREADABLE


def run(arguments: list[str]) -> int:
    try:
        status = _invoke(arguments)
        sys.stdout.flush()
    except click.ClickException as error:
        error.show()
        return _failed()
    except InputError as error:
        return _failed(error)
    except MemoryError as error:
        error.__traceback__ = None  # its frames hold what filled the memory
        return _failed("there is not enough memory for this input")
    except KeyboardInterrupt:
        return _INTERRUPTED
    except OSError as error:
        # Python would flush the failed stream again on exit, and print that.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return _PIPE_CLOSED
        return _failed(f"cannot write the output: {error.strerror}")
    return status


def main() -> None:
    # A log is a great many long-lived objects without cycles: collecting often only rescans them.
    gc.set_threshold(300_000, 50, 1_000)
    if sys.argv[1:] and sys.argv[1] in _READ_AND_END:
        gc.disable()
    # Once so large a block is freed, glibc keeps the memory of one long line for the next, where it would return it.
    bytes(2**24)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    status = run(sys.argv[1:])
    gc.freeze()  # spares the collection on the way out
    sys.exit(status)
