"""Content is never markup or an escape sequence, and credentials are never shown."""

import pytest

from inspector.rules.examples import (
    MARK,
    SERVER,
    assistant,
    call,
    result,
    tool,
    user,
)
from scripts.pilot import using
from scripts.specimens import KEY
from tests.support.helpers import LONG, body, write_log

NASTY = f"[/] [bold]x \x1b[2J\x9b {KEY}"


@pytest.fixture
def log():
    def request(system_text):
        messages = user(NASTY), assistant(call(NASTY, NASTY)), user(result(NASTY, NASTY)), {"role": NASTY, NASTY: 1}
        servers = [SERVER | {"authorization_token": "mcp-secret" + system_text[:3]}]
        return body(*messages, system=system_text, tools=[tool(NASTY)], mcp_servers=servers, cache_control=MARK)

    refused = {"status": 400, "response": {"type": "error", "error": {"message": NASTY}}}
    lines = [{"request": request(LONG), "status": 200}, {"request": request(NASTY + LONG), "status": 200}]
    return write_log([*lines, {"request": request(NASTY) | {"model": NASTY}, "betas": [NASTY], **refused}])


def assert_harmless(output):
    assert not any(danger in output for danger in ("\x1b", "\x9b", KEY[10:30], "mcp-secret"))


@pytest.mark.parametrize("command", ["check", "check --json", "render", "render --json", "cache", "diff log.jsonl:1"])
def test_commands(cli, log, command):
    ran = cli(*command.split(), log)
    assert "[/]" in ran.out
    assert_harmless(ran.out + ran.err)


async def test_every_pane(log):
    async with using(log) as person:
        await person.see("request 3 of 3")
        assert "[/] [bold]x ␛[2J" in person.screen
        panes = (
            "t 1",
            "t 1 enter",
            "tab enter",
            ", t 2",
            "t 3",
            "v",
            "c f",
            "d enter",
            "c s",
            "down down enter",
            "down c e",
            "a",
            "c y",
            "c",
            "s",
            "f",
        )
        for keys in panes:
            await person.press(keys)
            assert_harmless(person.screen + person.app.clipboard)
            await person.press("escape")
