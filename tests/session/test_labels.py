"""What requests and conversations are called, and where injected text comes from."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.logs.log import Log
from inspector.prompt.authorship import own_words, passages
from inspector.prompt.calls import call_title
from inspector.session.labels import fold_counts
from inspector.session.session import Session
from inspector.session.subagents import path_of_call, subagents_at, subagents_in
from tests.support.agent_traffic import (
    BILLING,
    assistant,
    call,
    exchange,
    orchard_log,
    refused,
    reminder,
    result,
    text,
    token_count,
    user,
)
from tests.support.helpers import analysed, jsonl


def session_of(records):
    session = Session()
    list(session.read(Log("log.jsonl", pasted=jsonl(records))))
    return session


def labels_of(*records):
    return [report.label.text for report in analysed(*records)]


def test_each_request_says_what_it_brings_and_what_its_reply_called():
    assert labels_of(*orchard_log()) == [
        "Which trees are sick? → Read, barn find",
        "results of Read, barn find → Agent Count pears",
        "task: Count pears",
        "result of Agent Count pears",
        "compaction",
        "Fell them.",
    ]


def test_a_conversation_is_named_by_the_users_words_and_goes_on_after_a_compaction():
    session = session_of(orchard_log())
    names = [session.labels.name(report.conversation) for report in session.reports]
    main = "Which trees are sick?"
    assert names == [main, main, "subagent: Count pears", main, main, main]
    assert [report.number for report in session.reports if report.label.compacted] == [6]


def test_a_subagent_serves_the_prompt_that_led_to_it():
    assert [report.label.origin for report in analysed(*orchard_log())] == [1, 1, 1, 1, 5, 6]


def test_a_call_and_its_result_lead_to_the_subagent_and_back():
    session = session_of(orchard_log())
    caller, subagent, later = session.reports[1:4]
    assert subagents_at(caller, ("reply",), session.labels) == [3]
    assert subagents_at(later, ("messages", 3, "content", 0), session.labels) == [3]
    assert subagents_at(later, ("messages", 4), session.labels) == [3]
    assert subagents_at(later, ("messages", 2), session.labels) == []
    assert subagents_at(later, (), session.labels) == []
    delegation = session.labels.delegation_of(subagent.conversation)
    assert delegation.number == 2
    assert path_of_call(caller, delegation) == ("reply", 0)
    assert subagents_in(session.reports) == [[subagent]]


def test_subagents_with_one_task_take_up_their_calls_in_order():
    calls = [call(f"t{n}", "Agent", description=f"Row {n}", prompt="Count the pears.") for n in (1, 2)]
    helpers = [exchange([user(reminder(f"Row {n}."), "Count the pears.")], f"{n}.") for n in (1, 2)]
    assert labels_of(exchange([user("Count.")], *calls), *helpers)[1:] == ["task: Row 1", "task: Row 2"]


def test_retries_name_the_first_attempt_and_a_new_prompt_is_no_retry():
    first = [user("Water the plums.")]
    later = [*first, assistant("Done."), user("Now the figs.")]
    changed = [*later[:2], user("Now the figs.", "Or the limes.")]
    records = [refused(first), refused(first), exchange(first, "Done."), refused(later), exchange(changed, "Done.")]
    assert labels_of(*records) == ["Water the plums.", "retry of 1", "retry of 1", "Now the figs.", "Or the limes."]


@pytest.mark.parametrize(
    ("instruction", "max_tokens", "label"),
    [
        ("Generate a short title for this talk.", 500, "title"),
        ("Judge whether the action is safe.", 64, "classifier"),
        ("Answer briefly.", 500, "Prune the oak."),
    ],
)
def test_claude_codes_calls_without_tools_are_told_apart(instruction, max_tokens, label):
    system = [text(BILLING), text(instruction)]
    assert labels_of(exchange([user("Prune the oak.")], "Yes.", system=system, max_tokens=max_tokens)) == [label]


def test_another_application_that_writes_titles_keeps_its_prompt():
    record = exchange([user("An essay on bees.")], "Bees.", system="Generate a title.", max_tokens=64)
    assert labels_of(record) == ["An essay on bees."]


def test_words_beside_results_are_a_prompt_only_after_an_interruption():
    called = [user("Dig."), assistant(call("t1", "Dig"))]
    reminded = [*called, user(result("t1", "Dug."), "Mind the roots.")]
    interrupted = [*called, user(result("t1", "No."), "[Request interrupted by user]", "Stop.")]
    assert labels_of(exchange(reminded)) == ["result of Dig"]
    assert labels_of(exchange(interrupted)) == ["Stop."]


def test_the_servers_own_compaction_is_marked_once():
    first = [user("Walk the rows.")]
    summary = {"type": "compaction", "content": "Rows one to nine are done."}
    second = [*first, assistant(summary, "Row ten next."), user("Go on.")]
    third = [*second, assistant("Row ten is done."), user("And on.")]
    reports = analysed(exchange(first, summary, "Row ten next."), exchange(second, "Row ten is done."), exchange(third))
    assert [report.label.compacted for report in reports] == [False, True, False]


def test_a_run_of_token_counts_is_one_entry():
    turn = exchange([user("Hello.")], "Hello.")
    reports = analysed(token_count("a"), token_count("b"), turn, turn, token_count("c"))
    assert [[report.number for report in group] for group in fold_counts(reports)] == [[1, 2], [3], [4], [5]]


def test_cache_json_holds_the_label(cli):
    with open("log.jsonl", "w") as file:
        file.write(jsonl(orchard_log()))
    assert cli("cache", "log.jsonl", "--json").lines[2]["label"] == "task: Count pears"


@pytest.mark.parametrize(
    ("block", "title"),
    [
        (call("t", "Read", limit=5, file_path="/farm/data.csv"), "Read data.csv"),
        (call("t", "Read", file_path="C:\\farm\\data.csv"), "Read data.csv"),
        (call("t", "Bash", description="List", command="ls -l\n  /farm"), "Bash ls -l /farm"),
        (call("t", "mcp__barn__find_tool", what="ladder"), "barn find_tool ladder"),
        ({"type": "mcp_tool_use", "server_name": "barn", "name": "find", "input": None}, "barn find"),
    ],
)
def test_a_call_is_named_by_its_most_telling_input(block, title):
    assert call_title(block) == title


def test_one_system_message_is_split_into_its_sources():
    paragraphs = [
        "# Environment\nYou have been invoked here: /farm",
        "The following deferred tools exist:\nPrune\nmcp__barn__book\nmcp__barn__find",
        "# MCP Server Instructions\n\n## barn\nAsk first.\n\n## Usage\nTwice at most.",
        "The following skills are available:\n\n- grafting",
        "PostToolUse:Edit hook additional context: tidy.",
        "Today's date is 2026-12-01.",
    ]
    found = passages("\n\n".join(paragraphs), "system")
    assert [(passage.title, passage.server) for passage in found] == [
        ("environment", ""),
        ("deferred tools", ""),
        ("deferred tools: barn", "barn"),
        ("MCP instructions", ""),
        ("MCP instructions: barn", "barn"),
        ("skills", ""),
        ("hook PostToolUse:Edit", ""),
        ("date", ""),
    ]


@pytest.mark.parametrize(
    ("role", "words"),
    [
        ("system", "Today's date is 2026-12-01."),
        ("system", "Be brief.\n\n## barn\nAsk first."),
        ("user", "What does <system-reminder>this</system-reminder> mean?"),
        ("user", "<system-reminder> is never closed here."),
        ("user", "Contents of /farm/NOTES.md: nothing."),
        ("user", "Your task is to create a detailed summary of my essay."),
        ("assistant", "<system-reminder>Quoted.</system-reminder>"),
    ],
)
def test_what_only_resembles_injected_text_is_left_alone(role, words):
    assert [passage.injected for passage in passages(words, role)] == [False]


def test_the_users_words_are_the_last_that_were_typed():
    command = "<command-name>/graft</command-name>\n  <command-args>elm</command-args>"
    injected = reminder("Frost tonight.")["text"]
    assert own_words(["First.", f"{injected}\nSecond.", injected]) == "Second."
    assert own_words([command, "<local-command-stdout>Done</local-command-stdout>"]) == "/graft elm"
    assert own_words([injected]) == ""


FRAGMENTS = [
    *("<system-reminder>", "</system-reminder>", "<command-name>", "</command-name>", "\n", "\n\n", " ", "word"),
    *("# MCP Server Instructions\n", "## barn\n", "The following deferred tools", "mcp__a__b", "Stop hook feedback"),
]


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=12).map("".join), st.sampled_from(["user", "system"]))
def test_splitting_a_text_loses_nothing(words, role):
    assert "".join(passage.text for passage in passages(words, role)) == words
