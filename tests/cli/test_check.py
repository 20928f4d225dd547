import json

import pytest

from inspector.cli.main import run
from inspector.rules.examples import (
    AGAIN,
    ANSWER,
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
    user,
)
from tests.support.helpers import MISPLACED, body, write, write_log


def test_check_prints_the_documented_keys(cli):
    ran = cli("check", "--json", write(body(ASK, RULE, AGAIN)))
    (line,) = ran.lines
    assert (ran.status, line["file"], line["request"]) == (1, "request.json", 1)
    assert " ".join(line["findings"][0]) == "rule severity path message api_message error_code fix suggestion basis"


def test_options_supply_what_the_file_does_not_say(cli):
    file = write([ASK, reminder("Be brief.")])
    assert cli("check", file).status == 0
    assert "missing-beta" in cli("check", "--beta", "", file).out
    assert cli("check", "--beta", "", "--ignore", "missing-beta", file).status == 0


def test_rules_lists_and_explains(cli):
    assert "system-first" in cli("rules").out
    entry = cli("rules", "system-first").out
    assert "The exception is" in " ".join(entry.split())
    assert "The API says:\n  messages.0: use the top-level 'system' parameter" in entry
    assert entry.index("Fails:") < entry.index('"role": "system"') < entry.index("Passes:")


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
    ran = cli("fix", "--unsafe-fixes", write(request))
    assert json.loads(ran.out)["thinking"]["block_binding"] == {"prefix_mismatch_behavior": "drop_block"}
    assert "drop_block" in ran.err


def test_a_single_message_is_not_judged_by_its_place(cli):
    assert [cli("check", write(x)).status for x in (RULE, RESULT, [RULE])] == [0, 0, 1]


def test_a_finding_of_a_log_is_shown_once_with_its_requests_and_listed_for_each_in_json(cli):
    faulty = user(text(""), text("Is it open?"))
    histories = [[ASK], [ASK, ANSWER, faulty], [ASK, ANSWER, faulty, ANSWER, AGAIN], [AGAIN], [faulty, ANSWER, faulty]]
    log = write_log(body(*messages) for messages in histories)
    ran = cli("check", log)
    assert [line for line in ran.out.splitlines() if not line.startswith("    ")] == [
        "log.jsonl, requests 2-3, 5",
        "  ✖ messages.2.content.0  A text block cannot be empty.  [blank-text]",
        "log.jsonl, request 5",
        "  ✖ messages.2.content.0  A text block cannot be empty.  [blank-text]",
        "log.jsonl: 2 errors in 5 requests",
    ]
    assert [len(line["findings"]) for line in cli("check", "--json", log).lines] == [0, 1, 1, 0, 2]


def test_a_400_in_a_log_fails_the_check_and_other_failures_are_counted(cli):
    def failed(status, message):
        return {"request": body(ASK), "status": status, "response": {"type": "error", "error": {"message": message}}}

    ran = cli("check", write_log([failed(400, "messages.0: Too gloomy."), failed(529, "Overloaded")]))
    assert ran.status == 1
    assert "✖ messages.0  The API refused this request: messages.0: Too gloomy." in ran.out
    assert ran.out.endswith("1 error in 2 requests (1 failed through no fault of the request)\n")


def test_fix_keeps_the_betas_that_a_log_had_beside_the_body(cli):
    betas = ["mid-conversation-system-clear-at-2026-08-21", "private-2026-01-01"]
    ran = cli("fix", write_log([{"betas": betas, "request": body(ASK, reminder("Be brief."), AGAIN)}]))
    assert (ran.status, json.loads(ran.out)["betas"]) == (0, betas)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_fix_keeps_the_files_encoding(encoding, capsysbinary):
    written = json.dumps(body(user("Is the Flüela open?"), AGAIN, RULE), ensure_ascii=False).encode(encoding)
    assert run(["fix", str(write(written))]) == 0
    assert capsysbinary.readouterr().out == written


def test_an_error_of_the_api_is_explained(cli):
    words = "messages.3.clear_at: Extra inputs are not permitted"
    ran = cli(
        "check", write(f"anthropic.BadRequestError: Error code: 400 - { {'error': {'message': words}} }", "e.txt")
    )
    assert "anthropic-beta: mid-conversation-system-clear-at-2026-08-21" in ran.out
    assert json.loads(cli("check", "--json", words).out)["rules"] == ["missing-beta"]
    assert "No rule has these words" in cli("check", write({"error": {"message": "Overloaded"}}, "e.json")).out
