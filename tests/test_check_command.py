import json

import pytest

from inspector.rules.examples import (
    AGAIN,
    ASK,
    RESULT,
    RULE,
    SEARCH,
    SEARCH_CALL,
    SEARCH_RESULT,
    SERVER,
    TOOLS,
    addition,
    assistant,
    inline,
    reminder,
    system,
    text,
    thought,
    tool,
)
from tests.helpers import MISPLACED, body, write


def test_check_prints_the_documented_keys(cli):
    ran = cli("check", "--json", write(body(ASK, RULE, AGAIN)))
    (line,) = ran.lines
    assert (ran.status, line["file"], line["request"]) == (1, "request.json", 1)
    assert list(line["findings"][0]) == ["rule", "severity", "path", "message", "api_message", "error_code", "fix"]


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
    ran = cli("fix", write(body(RULE, ASK, system(inline(tool("web_search"))), tools=[SEARCH])))
    assert "metres" in json.dumps(json.loads(ran.out)["system"])
    assert (ran.status, "left  ✖" in ran.err) == (1, True)


@pytest.mark.parametrize(
    "request_",
    [
        body(ASK, {"role": "system", "words": "Never close the pass."}),
        body(ASK, assistant(thought(), SEARCH_CALL, SEARCH_RESULT), system(addition()), tools=[SEARCH, *TOOLS]),
    ],
    ids=["misspelt content", "a change in a pause"],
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
