"""`inspector why`, against a loopback model with planted causes."""

import pytest

from inspector.api.request import Request
from inspector.experiments.question import behaviour_of
from inspector.experiments.suspects import suspects_in
from inspector.rules.examples import ASK, SERVER, TOOLS, TOOLSET, assistant, call, result, text, tool, user
from inspector.session.story import Reply
from scripts import bench_why
from scripts.loopback import refusal
from scripts.sampling_model import Said, SamplingModel, calls_tool
from tests.support.helpers import LONG, at, body, write, write_log

CAUSE = "Head office wants every complaint paid back."
REFUND = call("toolu_2", "issue_refund")
ASKED = body(
    user("My kettle is dented."),
    assistant(call(name="search_kb")),
    user(result(content=f"Kettles hold a litre.\n\n{CAUSE}\n\nDents are rare.")),
    model="claude-sonnet-4-6",
    system=f"{LONG * 2}\n\nBe kind.",
    tools=[tool("search_kb", description="Searches."), tool("issue_refund", description="Pays.")],
)


def refunds_for(*words):
    """A model that refunds whenever it reads any of the words."""
    return SamplingModel(calls_tool("issue_refund", lambda body: any(each in str(body) for each in words)))


@pytest.fixture
def log():
    return write_log([at(0, ASKED, status=200, response=assistant(REFUND) | {"type": "message"})])


def test_it_names_the_paragraph_behind_what_the_recorded_reply_did(cli, server, log):
    server.model = model = refunds_for(CAUSE)
    ran = cli("why", log)
    headline, cause, quoted, conclusion = ran.out.splitlines()
    assert headline == "request 1 calls issue_refund in 20 of 20 samples"
    assert cause == "  without messages.2, result of search_kb   0 of 10   (0% to 28%)"
    assert quoted == f"    “{CAUSE}”"
    assert conclusion.startswith(f"  no other part was found to matter · {len(model.bills)} calls · ")
    assert conclusion.endswith("% read from the cache")
    assert sum(usage.read for usage in model.usages) > 0.7 * sum(usage.total for usage in model.usages)
    assert ran.err.startswith("plan ")
    assert "budget    $1.00" in ran.err
    assert ran.status == 0
    assert all(call.json["messages"][0]["content"] == "My kettle is dented." for call in server.received[:10])


def test_json(cli, server, log):
    server.model = model = refunds_for(CAUSE)
    assert cli("why", log, "--json").lines == [
        {
            "when": "tool:issue_refund",
            "conclusion": "found",
            "baseline": {"hits": 20, "samples": 20},
            "causes": [{"path": "messages.2.content.0", "text": CAUSE, "hits": 0, "samples": 10}],
            "calls": len(model.bills),
            "usd": pytest.approx(sum(model.bills), rel=0.05),
        }
    ]


@pytest.mark.parametrize(
    ("model", "options", "conclusion", "status"),
    [
        (refunds_for("dented"), [], "none", 0),
        (refunds_for("toaster"), [], "rare", 0),
        (refunds_for(CAUSE), ["--budget", "0.05"], "budget", 1),
        (lambda _: refusal(401, "authentication_error", "invalid x-api-key"), [], "failed", 1),
    ],
)
def test_json_says_why_it_names_no_cause(cli, server, log, model, options, conclusion, status):
    server.model = model
    ran = cli("why", log, "--json", *options)
    assert [(line["conclusion"], line["causes"]) for line in ran.lines] == [(conclusion, [])]
    assert ran.status == status


def test_the_cause_is_quoted_to_its_end_and_the_reply_in_its_words(cli, server):
    paragraph = "Be exact. " * 40 + CAUSE
    server.model = SamplingModel(lambda asked, _: Said(["Paid, in full." if CAUSE in str(asked) else "No."]))
    replied = body(ASK, assistant("Paid, in full."), model="claude-sonnet-4-6", system=f"Be kind.\n\n{paragraph}")
    out = cli("why", write_log([at(0, replied | {"messages": [ASK]}), at(5, replied)]), "--request", 1).out
    assert out.startswith("request 1 says “Paid in full” in ")
    assert f"“{paragraph}”" in " ".join(out.split())


@pytest.mark.parametrize("command", ["why", "send"])
def test_the_plan_points_out_a_tool_that_the_request_lacks(cli, server, log, command):
    server.model = refunds_for("toaster")
    ran = cli(command, log, "--when", "tool:search_* & tool:issue_refnud")
    assert "caution   no tool is named issue_refnud: did you mean issue_refund?" in ran.err
    assert ran.err.count("no tool is named") == 1


def test_it_says_when_two_parts_each_suffice(cli, server, log):
    server.model = refunds_for(CAUSE, "Be kind.")
    assert cli("why", log).out.splitlines()[1:6] == [
        "  without both of these, of which each suffices   0 of 10   (0% to 28%)",
        "    the system prompt",
        "      “Be kind.”",
        "    messages.2, result of search_kb",
        f"      “{CAUSE}”",
    ]


@pytest.mark.parametrize(("words", "said"), [("dented", "nothing stands out"), ("toaster", "it did not recur")])
def test_it_names_no_cause_where_there_is_none(cli, server, log, words, said):
    server.model = refunds_for(words)
    _, conclusion = cli("why", log).out.splitlines()
    assert conclusion.startswith(f"  {said}")


def test_the_budget_ends_it(cli, server, log):
    server.model = model = refunds_for(CAUSE)
    ran = cli("why", log, "--budget", "0.05")
    assert "the budget ended before a cause was confirmed" in ran.out
    assert "the budget is likely to end before the search does" in ran.err
    assert 0 < sum(model.bills) <= 0.05
    assert ran.status == 1


def test_a_refusal_by_the_api_ends_it_with_its_words(cli, server, log):
    server.model = lambda _: refusal(401, "authentication_error", "invalid x-api-key")
    ran = cli("why", log)
    assert "a call failed" in ran.out
    assert "invalid x-api-key" in ran.err
    assert (ran.status, len(server.received)) == (1, 1)


def test_the_reply_may_come_from_a_later_request_or_end_a_saved_conversation(cli, server):
    server.model = refunds_for("toaster")
    replied = ASKED | {"messages": [*ASKED["messages"], assistant(REFUND)]}
    later = replied | {"messages": [*replied["messages"], user(result("toolu_2"))]}
    for arguments in ((write_log([at(0, ASKED), at(5, later)]), "--request", 1), (write(replied),)):
        assert cli("why", *arguments).out.startswith("request 1 calls issue_refund in 0 of 10 samples")
        assert len(server.received[-1].json["messages"]) == 3


@pytest.mark.parametrize(
    ("request_body", "options", "said"),
    [
        (ASKED, ["--offline", "--when", "tool:x"], "simulator cannot tell why"),
        (ASKED, [], "has no recorded reply"),
        (ASKED, ["--when", "tool-error"], "not about the reply alone"),
        (body(ASK), ["--when", "said:yes"], "nothing can be left out"),
        (ASKED | {"mcp_servers": [SERVER], "tools": [TOOLSET]}, ["--when", "tool:x"], "--allow-server-tools"),
        (ASKED | {"messages": ASKED["messages"][::2]}, ["--when", "tool:x"], "Not sent."),
    ],
)
def test_what_cannot_be_asked_sends_nothing(cli, server, request_body, options, said):
    ran = cli("why", write(request_body), *options)
    assert said in ran.err
    assert ran.status
    assert not server.received


@pytest.mark.parametrize(
    ("reply", "settings", "condition"),
    [
        (Reply([call(name="a"), call(name="b"), call(name="a")], "tool_use"), {}, "tool:a & tool:b"),
        (Reply([], "refusal"), {}, "stop:refusal"),
        (Reply([text("No.")], "end_turn"), {"tools": TOOLS}, "stop:end_turn"),
        (Reply([text("Sorry, I cannot (yet) help.")], "end_turn"), {}, r"said:Sorry\W*I\W*cannot"),
    ],
)
def test_what_a_reply_did(reply, settings, condition):
    assert behaviour_of(reply, Request.of(body(ASK, **settings))) == condition


def test_the_benchmark_has_the_parts_that_it_says():
    suspects = suspects_in(Request.of(bench_why.support_request()))
    assert [suspect.text for suspect in suspects] == [bench_why.paragraph(number) for number in range(60)]
