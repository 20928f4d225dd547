import json
import os
import signal
import subprocess
import sys
from functools import partial

import pytest

from inspector.rules.examples import (
    AGAIN,
    ANSWER,
    ASK,
    CALL,
    RESULT,
    RULE,
    SEARCH,
    SEARCH_CALL,
    SEARCH_RESULT,
    SERVER,
    TOOLS,
    addition,
    assistant,
    reminder,
    system,
    text,
    thought,
)
from scripts.synthetic import tool_loop
from scripts.terminal import terminal
from tests.helpers import AGENT_LOG, INSPECTOR, MISPLACED, TOUR, body, write, write_log


def test_check_prints_the_documented_keys(cli):
    ran = cli("check", "--json", write(body(ASK, RULE, AGAIN)))
    (line,) = ran.lines
    assert (ran.status, line["file"], line["request"]) == (1, "request.json", 1)
    assert list(line["findings"][0]) == ["rule", "severity", "path", "message", "api_message", "error_code", "fix"]


def test_render_prints_the_documented_keys(cli):
    (line,) = cli("render", "--json", TOUR).lines
    assert line["effort"] == {"level": "high", "pending": "low"}
    assert line["tools"] == {"search_catalogue": "offered", "edit_record": "withdrawn", "merge_records": "offered"}
    assert line["messages"][1] == {"index": 1, "role": "system", "state": "cleared"}
    assert line["messages"][9]["state"] == "directive"
    assert line["breakpoints"][0].items() >= {"path": "system.0", "ttl": "1h", "automatic": False}.items()


def test_cache_prints_the_documented_keys(cli):
    line = cli("cache", "--json", AGENT_LOG).lines[7]
    assert (line["observed"], line["stale_thinking"]) == (None, [])
    assert list(line["predicted"]) == ["read", "write", "uncached"]
    assert list(line["miss"])[:6] == ["cause", "path", "against", "detail", "lost_tokens", "lost_usd"]


def test_render_picks_requests_and_turns(cli):
    assert [x["request"] for x in cli("render", "--json", AGENT_LOG).lines] == [30]
    assert len(cli("render", "--json", "--request", "all", AGENT_LOG).lines) == 30
    assert len(cli("render", "--json", "--request", 3, "--at", 4, AGENT_LOG).lines[0]["messages"]) == 4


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


def test_options_supply_what_the_file_does_not_say(cli):
    file = write([ASK, reminder("Be brief.")])
    assert cli("check", file).status == 0
    assert "missing-beta" in cli("check", "--beta", "", file).out
    assert cli("check", "--beta", "", "--ignore", "missing-beta", file).status == 0


def test_rules_lists_and_explains(cli):
    assert "system-first" in cli("rules").out
    assert '"role": "system"' in cli("rules", "system-first").out


def test_fix_moves_the_message_and_keeps_every_line(cli):
    ran = cli("fix", MISPLACED)
    assert (ran.status, ran.err) == (0, "fixed messages.5: move it after messages.6\n")
    lines = [sorted(line.rstrip(",") for line in text.splitlines()) for text in (ran.out, MISPLACED.read_text())]
    assert lines[0] == lines[1]
    assert cli("check", write(ran.out)).status == 0


def test_fix_hoists_a_leading_message_and_says_what_is_left(cli):
    ran = cli("fix", write(body(RULE, ASK, system(addition("nowhere")), tools=TOOLS)))
    assert "metres" in json.dumps(json.loads(ran.out)["system"])
    assert (ran.status, "left  ✖" in ran.err) == (1, True)


def test_diff_names_the_words_and_the_loss(cli):
    out = cli("diff", f"{AGENT_LOG}:7", f"{AGENT_LOG}:8").out
    assert "[-00-]{+02+}" in out
    assert "loses the cache from system.0" in out


def test_diff_says_that_the_first_of_two_swapped_messages_moved(cli):
    out = cli("diff", write(body(ASK, RULE, AGAIN), "a.json"), write(body(ASK, AGAIN, RULE), "b.json")).out
    assert "messages.1 moved to messages.2" in out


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


def test_ctrl_c_ends_quietly():
    interruptible = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job inherits SIG_IGN
    command = [*INSPECTOR, "render", "--request", "all", write_log(tool_loop(60, 2_000))]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, preexec_fn=interruptible) as process:
        process.stdout.read(1)
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[1], process.returncode) == (b"", 130)


def test_the_app_takes_keys_after_reading_a_pipe():
    with terminal("sh", "-c", f"cat '{TOUR}' | {' '.join(INSPECTOR)}") as screen:
        screen.see("what the model sees")
        screen.type("t")
        screen.see("in force")
        screen.type("q")
        assert screen.status() == 0


def test_the_app_waits_for_a_recording_to_begin():
    with terminal(*INSPECTOR, write("", "log.jsonl")) as screen:
        screen.see("Waiting for its first request")
        write_log([body(ASK)])
        screen.see("Is the pass open?")


@pytest.mark.parametrize(
    "request_",
    [
        body(ASK, {"role": "system", "text": "Never close the pass."}),
        body(ASK, assistant(thought(), SEARCH_CALL, SEARCH_RESULT), system(addition()), tools=[SEARCH, *TOOLS]),
        body(ASK, CALL, AGAIN, ANSWER, RESULT, tools=TOOLS),
    ],
    ids=["misspelt content", "a change in a pause", "a result in the wrong turn"],
)
def test_fix_leaves_alone_what_it_could_only_make_worse(cli, request_):
    ran = cli("fix", write(request_))
    assert (ran.status, json.loads(ran.out)) == (1, request_)


def test_fix_keeps_the_other_options_of_thinking(cli):
    ran = cli(
        "fix",
        write(body(ASK, max_tokens=4096, thinking={"type": "enabled", "budget_tokens": 2048, "display": "omitted"})),
    )
    assert json.loads(ran.out)["thinking"] == {"type": "adaptive", "display": "omitted"}


def test_fix_never_leaves_thinking_that_it_invalidated_to_be_rejected(cli):
    request = body(ASK, assistant(thought(), text("Open.")), AGAIN, mcp_servers=[SERVER])
    ran = cli("fix", write(request))
    assert json.loads(ran.out)["thinking"]["block_binding"] == {"prefix_mismatch_behavior": "drop_block"}
    assert "drop_block" in ran.err


def test_a_single_message_is_not_judged_by_its_place(cli):
    assert [cli("check", write(x)).status for x in (RULE, RESULT, [RULE])] == [0, 0, 1]
