import os
import signal
import subprocess
import sys
from functools import partial

import pytest

from inspector.cli.main import COMMANDS
from scripts.synthetic import tool_loop
from tests.support.helpers import AGENT_LOG, INSPECTOR, MISPLACED, TOUR, write_log


def test_cache_prints_the_documented_keys(cli):
    line = cli("cache", "--json", AGENT_LOG).lines[7]
    assert (line["observed"], line["stale_thinking"]) == (None, [])
    assert list(line["predicted"]) == ["read", "write", "uncached"]
    assert list(line["miss"])[:6] == ["cause", "path", "against", "detail", "lost_tokens", "lost_usd"]


@pytest.mark.parametrize(
    "arguments",
    [
        ("check", "absent.json"),
        ("check", "--ignore", "no-such-rule", TOUR),
        ("render", "--request", 31, AGENT_LOG),
        ("render", "--at", 99, TOUR),
        ("rules", "system-frist"),
        ("learn", "11"),
        ("check",),
    ],
)
def test_wrong_usage_exits_with_2_and_says_why_on_stderr(cli, arguments):
    ran = cli(*arguments)
    assert (ran.status, ran.out, bool(ran.err)) == (2, "", True)


@pytest.mark.parametrize("command", ["check", "render", "cache", "fix", "rules"])
def test_offline_commands_import_neither_textual_nor_the_sdk(command):
    arguments = [command] + [str(TOUR)] * (command != "rules")
    ran = subprocess.run(
        [sys.executable, "-X", "importtime", *INSPECTOR[1:], *arguments], capture_output=True, text=True
    )
    modules = {line.split("|")[-1].strip() for line in ran.stderr.splitlines()}
    assert (ran.returncode, "click" in modules, modules & {"textual", "anthropic", "rich"}) == (0, True, set())


def test_a_pipe_is_read():
    ran = subprocess.run([*INSPECTOR, "check", "-"], input=MISPLACED.read_bytes(), capture_output=True)
    assert (ran.returncode, b"messages.5" in ran.stdout) == (1, True)


@pytest.mark.parametrize("arguments", [("render", "--request", "all", str(AGENT_LOG)), ("--help",)])
def test_a_closed_pipe_ends_quietly(arguments):
    reader, writer = os.pipe()
    os.close(reader)
    ran = subprocess.run([*INSPECTOR, *arguments], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (ran.returncode, ran.stderr) == (141, b"")


def imported_by(*arguments):
    ran = subprocess.run([sys.executable, "-X", "importtime", "-m", "inspector", *arguments], capture_output=True)
    return {line.rpartition("|")[2].strip() for line in ran.stderr.decode().splitlines()}


def test_the_help_lists_every_command_and_imports_none(cli):
    listed = [line.split()[0] for line in cli("--help").out.partition("Commands:\n")[2].splitlines()]
    assert listed == list(COMMANDS)
    assert all(cli(name, "--help").out.startswith(f"Usage: inspector {name} ") for name in listed)
    assert {"click", "msgspec"} & imported_by("--help") == {"click"}


@pytest.mark.parametrize("command", ["check", "cache", "render", "cost", "story"])
def test_a_command_that_reads_a_file_loads_neither_the_app_nor_the_network(command):
    imported = imported_by(command, str(AGENT_LOG))
    assert "inspector.session.session" in imported
    assert not imported & {"textual", "anthropic", "aiohttp", "asyncio", "yaml"}


def test_ctrl_c_ends_quietly():
    interruptible = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job inherits SIG_IGN
    command = [*INSPECTOR, "render", "--request", "all", write_log(tool_loop(60, 2_000))]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, preexec_fn=interruptible) as process:
        process.stdout.read(1)
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[1], process.returncode) == (b"", 130)
