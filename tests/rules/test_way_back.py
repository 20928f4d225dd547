"""What a harness lost between a reply and the next request."""

import json

import pytest

from inspector.api.message import Message
from inspector.api.path import spell
from inspector.prompt.prompt import Prompt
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
    TOOLS,
    assistant,
    call,
    result,
    text,
    thought,
    user,
)
from tests.rules.test_logged_findings import refused
from tests.support.helpers import analysed, answered, body, write_log

YES = text("Yes, until dusk.")
NO = text("No, snow is coming.")
THIRD = user("Which road should I take then?")
SUMMARY = {"type": "compaction", "content": "The user asks about the pass."}
SIGNED = SUMMARY | {"signature": "c2lnbmVkIHN1bW1hcnk="}
FIRST = answered(body(ASK), YES)


def losses(*records):
    findings = analysed(*records)[-1].findings
    own = [x for x in findings if x.rule.family == "The way back" or x.severity == "error"]
    return [(x.severity, x.rule.name, spell(x.path)) for x in own]


def fixed(cli, *records):
    return json.loads(cli("fix", write_log(records)).out)["messages"]


def test_replies_that_are_never_stored_are_one_conversation_and_all_go_back(cli):
    log = [FIRST, answered(body(ASK, AGAIN), NO), body(ASK, AGAIN, THIRD)]
    assert [report.conversation for report in analysed(*log)] == [1, 1, 1]
    assert losses(*log[:2]) == [("note", "reply-lost", "messages.1")]
    assert losses(*log) == [("warning", "reply-lost", "messages.1")]
    assert fixed(cli, *log) == [ASK, assistant(YES), AGAIN, assistant(NO), THIRD]


@pytest.mark.parametrize(
    ("blank", "severity"), [("", "warning"), ([], "warning"), ([text("")], "error"), ([text(" ")], "error")]
)
def test_a_blank_reply_is_restored(cli, blank, severity):
    log = [FIRST, body(ASK, {"role": "assistant", "content": blank}, AGAIN)]
    assert losses(*log) == [(severity, "reply-lost", "messages.1")]
    assert fixed(cli, *log) == [ASK, assistant(YES), AGAIN]


@pytest.mark.parametrize(
    "sent",
    [
        [ASK, RESULT],
        [user(text(ASK["content"]), result())],
        [ASK, assistant(YES), RESULT],
        [ASK, assistant(text("")), RESULT],
    ],
    ids=["left out", "run together", "only its text", "blank"],
)
def test_a_lost_call_is_the_one_error_and_is_restored(cli, sent):
    log = [answered(body(ASK, tools=TOOLS), YES, call()), body(*sent, tools=TOOLS)]
    assert [severity for severity, rule, _ in losses(*log) if rule.startswith("reply-")] == ["error"]
    assert len(losses(*log)) == 1
    assert fixed(cli, *log)[1:] == [assistant(YES, call()), RESULT]


def test_calls_lost_in_a_row_and_after_a_kept_reply_are_one_error_and_all_go_back(cli):
    calls = [call(f"toolu_{n}") for n in range(4)]
    results = [user(result(f"toolu_{n}")) for n in range(4)]
    sent = [ASK, results[0], results[1], assistant(calls[2]), results[2], results[3]]
    log = [answered(body(*sent[:length], tools=TOOLS), made) for length, made in zip((1, 2, 3, 5), calls, strict=True)]
    log.append(body(*sent, tools=TOOLS))
    assert losses(*log) == [("error", "reply-lost", "messages.1")]
    assert fixed(cli, *log)[1:] == [message for n in range(4) for message in (assistant(calls[n]), results[n])]


def test_a_reply_that_was_lost_several_requests_ago_is_still_missed_until_it_is_put_back():
    log = [FIRST, answered(body(ASK, AGAIN), NO), answered(body(ASK, AGAIN, assistant(NO), THIRD), YES)]
    last = analysed(*log, body(ASK, AGAIN, assistant(NO), THIRD, assistant(YES), AGAIN))[-1]
    assert [(owed.number, owed.index) for owed, _ in last.lost_replies.losses] == [(1, 1)]
    mended = last.request.spliced(1, 1, Message.of(assistant(YES)))
    assert last.lost_replies.losses_in(Prompt(mended)) == []


def test_a_recorded_refusal_is_put_down_to_the_loss():
    words = (
        "messages.0.content.1: unexpected `tool_use_id` found in `tool_result` blocks: toolu_1. Each `tool_result` "
        "block must have a corresponding `tool_use` block in the previous message."
    )
    log = [answered(body(ASK, tools=TOOLS), call()), refused(body(ASK, RESULT, tools=TOOLS), words)]
    assert losses(*log) == [("error", "reply-lost", "messages.1")]
    log = [
        answered(body(ASK, tools=TOOLS), thought(), call()),
        refused(body(ASK, CALL, RESULT, tools=TOOLS), "messages.1.content.0.type: Expected `thinking`"),
    ]
    assert losses(*log) == [("error", "reply-altered", "messages.1")]


def test_a_system_message_that_lost_the_reply_after_it_is_not_moved(cli):
    log = [answered(body(ASK, RULE), YES), body(ASK, RULE, AGAIN)]
    assert losses(*log) == [("error", "reply-lost", "messages.2")]
    assert fixed(cli, *log) == [ASK, RULE, assistant(YES), AGAIN]


@pytest.mark.parametrize(
    ("reply", "sent"),
    [
        ([SEARCH_CALL, SEARCH_RESULT, YES], [SEARCH_CALL, YES]),
        ([SEARCH_CALL, SEARCH_RESULT, YES], [SEARCH_RESULT, YES]),
        ([thought(thinking="Look."), YES], [{"type": "thinking", "thinking": "Look."}, YES]),
        ([thought(), YES], [thought(), text("")]),
    ],
    ids=["server result", "server call", "signature", "text"],
)
def test_a_part_whose_loss_is_refused_is_restored(cli, reply, sent):
    log = [answered(body(ASK, tools=[SEARCH]), *reply), body(ASK, assistant(*sent), AGAIN, tools=[SEARCH])]
    assert [loss[:2] for loss in losses(*log)] == [("error", "reply-altered")]
    assert fixed(cli, *log)[1] == assistant(*reply)


def test_dropped_citations_are_a_note():
    cited = YES | {"citations": [{"type": "char_location", "cited_text": "Open."}]}
    assert losses(answered(body(ASK), cited), body(ASK, ANSWER, AGAIN)) == [("note", "reply-altered", "messages.1")]


def test_a_dropped_summary_is_restored(cli):
    log = [answered(body(ASK), SUMMARY, YES), body(ASK, ANSWER, AGAIN)]
    assert losses(*log) == [("warning", "summary-dropped", "messages.1")]
    assert fixed(cli, *log) == [ASK, assistant(SUMMARY, YES), AGAIN]


def test_a_summary_on_demand_may_wait_until_another_is_asked_for():
    summarise = {"compaction": {"type": "summarize"}}
    first = answered(body(ASK, ANSWER, AGAIN, **summarise), SIGNED)
    later = (ASK, ANSWER, AGAIN, assistant(NO), THIRD)
    assert losses(first, body(*later)) == [("note", "summary-dropped", "messages.3")]
    assert losses(first, body(*later, **summarise)) == [("warning", "summary-dropped", "messages.3")]
    assert losses(first, body(assistant(SIGNED), THIRD)) == []


@pytest.mark.parametrize("holder", [assistant, user])
def test_a_summary_gets_its_signature_back(cli, holder):
    log = [answered(body(ASK, compaction={"type": "summarize"}), SIGNED), body(holder(SUMMARY), AGAIN)]
    assert losses(*log) == [("warning", "reply-altered", "messages.0.content.0")]
    assert fixed(cli, *log) == [holder(SIGNED), AGAIN]


@pytest.mark.parametrize(
    "later",
    [
        [body(ASK)],
        [answered(body(ASK), NO), body(ASK, assistant(NO), AGAIN)],
        [answered(body(ASK, ANSWER, AGAIN), NO), body(ASK, THIRD)],
        [answered(body(ASK, ANSWER, AGAIN), NO), body(AGAIN, assistant(NO), THIRD)],
        [body(user("So far: the pass is open until dusk."), AGAIN)],
        [body(ASK, user("Give this chat a title."), max_tokens=20)],
        [body(ASK, AGAIN, system="You review questions for safety.")],
    ],
    ids=["retry", "regenerate", "fork", "window", "summary", "side call", "another agent"],
)
def test_what_is_meant_is_no_loss(later):
    assert losses(FIRST, *later) == []


def test_a_reply_that_had_not_come_yet_is_no_loss():
    slow = FIRST | {"time": 1_798_200_000, "duration_ms": 9_000}
    assert losses(slow, {"time": 1_798_200_002, "request": body(ASK, AGAIN)}) == []


@pytest.mark.parametrize(
    "earlier",
    [[answered(body(ASK, metadata={"user_id": "ann"}), YES)], [FIRST, answered(body(ASK), NO)]],
    ids=["another user's", "one of two"],
)
def test_a_reply_that_may_be_anothers_is_never_put_in(cli, earlier):
    blank = body(ASK, assistant(text("")), AGAIN, metadata={"user_id": "bob"})
    assert fixed(cli, *earlier, blank) == [ASK, assistant(), AGAIN]


def test_a_loss_is_a_trouble_only_where_it_first_shows():
    history = (ASK, assistant(""), AGAIN)
    reports = analysed(FIRST, answered(body(*history), NO), answered(body(*history, assistant(NO), THIRD), YES))
    assert [len(report.troubles) for report in reports] == [0, 1, 0]


@pytest.mark.parametrize(
    ("messages", "place"),
    [
        ((ASK, ASK), "messages.1"),
        ((ASK, ANSWER, ASK, AGAIN), "messages.2"),
        ((user(text(ASK["content"]), text(ASK["content"])),), "messages.0.content.1"),
        ((ASK, ANSWER, ASK), None),
        ((user("Hello?"), user("Hello?")), None),
    ],
)
def test_a_turn_sent_twice(messages, place):
    assert losses(body(*messages)) == ([("warning", "turn-sent-twice", place)] if place else [])


@pytest.mark.parametrize("history", [[], [user("I drive north tomorrow."), assistant(text("Take chains."))]])
@pytest.mark.parametrize("join", ["\n\n".join, lambda texts: list(map(text, texts))], ids=["lines", "blocks"])
def test_a_reply_lost_between_joined_texts_is_a_note(history, join):
    def asking(*texts):
        return body(*history, {"role": "user", "content": join(texts)})

    before = [answered(body(history[0]), *history[1]["content"])] if history else []
    log = [*before, answered(asking("Is the pass open?"), YES)]
    joined = asking("Is the pass open?", "And the tunnel?")
    assert losses(*log, joined) == [("note", "reply-lost", f"messages.{len(history)}")]
    assert not any(found.fix for found in analysed(*log, joined)[-1].findings)
    assert losses(*log, asking("Is the pass open?", f"You said: {YES['text']}", "And the tunnel?")) == []


@pytest.mark.parametrize("printed", [str([YES]), json.dumps([YES]), f"[TextBlock(text={YES['text']!r}, type='text')]"])
def test_a_reply_that_went_back_as_a_printout(printed):
    log = [answered(body(ASK, ANSWER, AGAIN), YES), body(ASK, ANSWER, AGAIN, assistant(text(printed)), THIRD)]
    assert losses(*log) == [("warning", "reply-altered", "messages.3")]


def test_a_turn_joined_to_itself_as_text():
    assert losses(body(user("Book the night ferry.\n\nBook the night ferry."))) == [
        ("warning", "turn-sent-twice", "messages.0")
    ]
    assert losses(body(user("Book the night ferry.\n" * 4))) == []
    assert losses(body(user("Book the night ferry.\nBook the early ferry."))) == []


def test_the_story_tells_each_question_once_though_the_replies_are_lost(cli):
    log = [FIRST, answered(body(ASK, AGAIN), NO), body(ASK, AGAIN, THIRD)]
    prompts = [line.split("» ")[1] for line in cli("story", write_log(log)).out.splitlines() if "» " in line]
    assert prompts == [ASK["content"], AGAIN["content"], "Which road should I take then?"]


def test_every_command_knows_of_a_reply_that_comes_back_invalid(cli):
    first, second = thought("one"), thought("two")
    log = write_log([answered(body(ASK), first, YES, second, NO), body(ASK, assistant(first, second, NO), AGAIN)])
    assert "[reply-altered]" in cli("check", log).out
    assert "1 rejected" in cli("cache", log).out
