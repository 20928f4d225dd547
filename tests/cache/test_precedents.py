"""Calls that are separate conversations, and share a prefix or should."""

import pytest

from inspector.api.path import spell
from inspector.rules.examples import ASK, HOUR, MARK, assistant, call, result, text, thought, tool, user
from inspector.session.losses import WasteTally
from tests.support.helpers import LONG, analysed, answered, at, body, write_log

QUESTIONS = ["Is the north pass open today?", "When does the plough come through?", "Do I need chains on my car?"]
OTHER_LONG = "Ferries wait when the wind is high, and sail once the harbour master agrees. " * 60


def marked(words, marker=MARK):
    return text(words, cache_control=marker)


def calls(system_of, **settings):
    return [body(user(question), system=system_of(n), **settings) for n, question in enumerate(QUESTIONS)]


def causes(*records):
    return [report.miss and report.miss.reason.cause for report in analysed(*records)]


def conversations(*records):
    return [report.conversation for report in analysed(*records)]


def test_calls_on_a_fixed_prompt_read_it():
    reports = analysed(*calls(lambda n: [marked(LONG)]))
    assert [(x.conversation, x.miss) for x in reports] == [(1, None), (2, None), (3, None)]
    assert reports[2].predicted.read == reports[0].predicted.write


@pytest.mark.parametrize(
    "system_of",
    [
        lambda n: [marked(f"It is 09:0{n} now. {LONG}")],
        lambda n: [marked(f"{LONG} Trace {n}f3a9c1e-77b2-4d10-9a5e-0c1d2e3f4a5b.")],
        lambda n: [text(f"You are talking to {['Ines', 'Omar', 'Wei'][n]}."), marked(LONG)],
    ],
    ids=["clock", "id", "name"],
)
def test_a_value_that_varies_in_the_shared_prefix_is_a_miss(system_of):
    reports = analysed(*calls(system_of))
    assert [x.miss and (x.miss.reason.cause, x.miss.against) for x in reports] == [
        None,
        ("system-changed", 1),
        ("system-changed", 2),
    ]
    assert reports[1].miss.lost_tokens == reports[1].predicted.write


def test_a_clock_before_a_shared_document_is_a_miss_but_another_document_is_not():
    def asking(opening, n):
        return body(user(text(opening), marked(LONG), text(QUESTIONS[n])))

    assert causes(asking("It is 09:00.", 0), asking("It is 09:01.", 1)) == [None, "history-changed"]
    assert causes(asking("Chapter 1.", 0), asking("Chapter 2.", 1)) == [None, None]


def test_tools_in_another_order_are_a_miss():
    tools = [tool("forecast"), tool("webcam")]
    first, second, _ = calls(lambda n: [marked(LONG)])
    assert causes(first | {"tools": tools}, second | {"tools": tools[::-1]}) == [None, "tools-changed"]


@pytest.mark.parametrize(
    "system_of",
    [
        lambda n: [marked([LONG, OTHER_LONG, LONG][n])],
        lambda n: [marked(f"You {['translate', 'review', 'translate'][n]}. {LONG}")],
        lambda n: [marked(f"{LONG} You {['translate', 'review', 'translate'][n]}.")],
        lambda n: [marked(LONG), text(f"It is 09:0{n}.")],
    ],
    ids=["another agent", "another role first", "another role last", "after the breakpoint"],
)
def test_what_is_meant_to_differ_is_no_miss(system_of):
    assert causes(*calls(system_of, cache_control=MARK)) == [None, None, None]


def test_a_breakpoint_on_the_question_is_a_miss():
    second = analysed(*calls(lambda n: LONG, cache_control=MARK))[1]
    assert (second.miss.reason.cause, spell(second.miss.reason.path)) == ("no-breakpoint", "system.0")
    assert 0 < second.predicted.write - second.miss.lost_tokens < 30  # all but the question


def test_fixed_text_and_question_in_one_block_is_a_miss():
    records = [body(user(marked(LONG + question))) for question in QUESTIONS]
    assert causes(*records) == [None, "no-breakpoint", "no-breakpoint"]


@pytest.mark.parametrize(
    ("marker", "seconds", "cause"),
    [(MARK, 1, "concurrent"), (MARK, 2, None), (MARK, 300, None), (MARK, 301, "expired"), (HOUR, 3_601, "expired")],
)
def test_timing_between_calls(marker, seconds, cause):
    first, second, _ = calls(lambda n: [marked(LONG, marker)])
    assert causes(at(0, first, first_byte_ms=2_000), at(seconds, second)) == [None, cause]


def test_a_record_that_reads_nothing_of_a_fixed_prompt_is_a_miss():
    records = [answered(each, cache_creation_input_tokens=1_500) for each in calls(lambda n: [marked(LONG)])]
    assert causes(*records) == [None, "unexplained", "unexplained"]


def test_writes_that_are_never_read_are_totalled(cli):
    documents = [LONG, OTHER_LONG, LONG[::-1]]
    requests = [body(user(marked(document)), model="claude-opus-5-5") for document in documents]
    records = [answered(request, cache_creation_input_tokens=2_000) for request in requests]
    waste = WasteTally(analysed(*records)).unread_writes
    assert (waste.requests, waste.tokens) == (2, 4_000)  # the last may yet be read
    assert waste.usd == pytest.approx(0.004)  # at 5 - 4
    assert "never read" in cli("cache", write_log(records)).out


def test_a_write_stops_being_waste_when_a_later_request_reads_it():
    def asking(question, document, **usage):
        return answered(body(user(question), system=[marked(document)], model="claude-opus-5-5"), **usage)

    reports = analysed(
        asking(QUESTIONS[0], LONG, cache_creation_input_tokens=2_000),
        asking(QUESTIONS[1], OTHER_LONG, cache_creation_input_tokens=1_500),
        asking(QUESTIONS[2], LONG, cache_read_input_tokens=2_000),
    )
    tally = WasteTally()
    unread = []
    for report in reports:
        tally.add(report)
        unread.append(tally.unread_writes.tokens)
    assert unread == [0, 2_000, 1_500]


def test_a_repeated_prefix_without_caching_is_totalled():
    requests = calls(lambda n: LONG, model="claude-opus-5-5")
    waste = WasteTally(analysed(*[answered(request, input_tokens=2_000) for request in requests])).uncached_repeats
    assert waste.requests == 2
    assert 3_900 < waste.tokens < 4_000  # all but the questions
    assert waste.usd == pytest.approx(waste.tokens * 3.8e-6)  # at 4 - 0.20


def test_a_shared_greeting_joins_nothing():
    def chat(name, *more):
        return body(user("Hi"), *more, system=[marked(LONG), text(f"You talk to {name}.")], cache_control=MARK)

    later = (assistant("Hello."), user("Is the pass open?"))
    records = [chat("Ines"), chat("Omar"), chat("Ines", *later), chat("Omar", *later)]
    assert conversations(*records) == [1, 2, 1, 2]
    assert causes(*records) == [None] * 4


def test_shared_examples_join_nothing_even_if_a_reply_equals_one():
    examples = (user("Rate this road: dry and wide."), assistant("good"))
    requests = [body(*examples, user(f"Rate this road: {words}.")) for words in ("icy", "new tarmac", "flooded")]
    assert conversations(*[answered(request, text("good")) for request in requests]) == [1, 2, 3]


def test_a_stock_acknowledgement_joins_nothing():
    def chat(name):
        return body(user(f"Remember that the driver's name is {name}."), assistant("Noted."), ASK)

    assert conversations(chat("Ines"), chat("Omar")) == [1, 2]


def test_an_edit_to_the_first_reply_is_still_an_edit():
    def chat(reply, *more):
        return body(user(QUESTIONS[0]), assistant(reply), user(QUESTIONS[1]), *more, system=LONG, cache_control=MARK)

    opening = body(user(QUESTIONS[0]), system=LONG, cache_control=MARK)
    more = (assistant("At six."), user(QUESTIONS[2]))
    for edited in (chat("It is shut."), chat("It is shut.", *more)):
        assert causes(opening, chat("It is open."), edited) == [None, None, "history-changed"]


def test_session_ids_part_conversations_that_are_word_for_word_the_same():
    request = body(user(QUESTIONS[0]))
    assert conversations(*[{"request": request, "session_id": name} for name in "aba"]) == [1, 2, 1]


def test_a_thread_stays_together_without_replies():
    def continuing(previous):
        return body(user(result()), thread={"type": "continue", "previous_message_id": previous})

    reports = analysed(body(ASK, thread={"type": "create"}), continuing("msg_1"), continuing("msg_2"))
    assert [(x.conversation, x.against) for x in reports] == [(1, None), (1, 1), (1, 2)]


def test_a_token_count_starts_no_conversation():
    count = {"request": body(user("How long is this?")), "url": "/v1/messages/count_tokens"}
    assert conversations(count, body(ASK), count, body(user(QUESTIONS[1]))) == [1, 1, 1, 2]


def test_a_compaction_continues_its_conversation_and_is_no_miss():
    history = (ASK, assistant(thought(), call()), user(result()))
    summary = {"type": "compaction", "content": "The pass is open.", "signature": "c2ln"}
    settings = {"system": [marked(LONG)], "cache_control": MARK}
    compacting = answered(body(*history, compaction={"type": "summarize"}, **settings), summary)
    after = body(assistant(summary), user(QUESTIONS[1]), **settings)
    assert [(x.conversation, x.miss) for x in analysed(compacting, after)] == [(1, None), (1, None)]


@pytest.mark.parametrize(("repeats", "cause"), [(0, "no-breakpoint"), (3, None)])
def test_shared_text_after_a_shared_breakpoint_is_a_miss_only_if_it_is_most_of_the_write(repeats, cause):
    def asking(question):
        return body(user(text(OTHER_LONG), marked(question + LONG * repeats)), system=[marked(LONG)])

    assert causes(*map(asking, QUESTIONS[:2])) == [None, cause]


def test_subagents_with_one_task_are_parted_by_their_ids():
    request = body(user(QUESTIONS[0]))
    assert conversations(*[{"request": request, "session_id": "s", "agent_id": name} for name in "aba"]) == [1, 2, 1]


@pytest.mark.parametrize(
    ("openings", "expected"),
    [
        (["User: ines.", "User: omar.", "User: wei."], [None, "system-changed", "system-changed"]),
        (["It is 11:59 am.", "It is 12:00 pm.", "It is 12:01 pm."], [None, "system-changed", "system-changed"]),
        (["It is morning.", "It is noon.", "It is evening."], [None, None, "system-changed"]),
    ],
)
def test_plain_words_are_values_if_they_are_labelled_or_keep_changing(openings, expected):
    assert causes(*calls(lambda n: [marked(f"{openings[n]} {LONG}")])) == expected


def test_a_breakpoint_on_the_tools_does_not_hide_a_clock():
    tools = [tool(description=OTHER_LONG, cache_control=MARK)]
    assert causes(*calls(lambda n: f"It is 09:0{n}. {LONG}", tools=tools, cache_control=MARK))[1] == "system-changed"


def test_two_agents_with_one_preamble_are_no_miss():
    assert causes(*calls(lambda n: [text(LONG), marked([OTHER_LONG, LONG[::-1]][n % 2])])) == [None] * 3


def test_agents_that_are_given_one_document_stay_apart():
    records = [body(user(LONG[:900]), system=[marked(prompt)]) for prompt in (LONG, OTHER_LONG)]
    assert (conversations(*records), causes(*records)) == ([1, 2], [None, None])


def test_a_question_that_was_answered_is_not_retried():
    assert conversations(*[answered(body(user(QUESTIONS[0])), text(reply)) for reply in ("Yes.", "No.")]) == [1, 2]


def test_an_example_of_a_call_joins_nothing():
    requests = [body(ASK, assistant(call()), user(result(), text(question))) for question in QUESTIONS]
    assert conversations(*requests) == [1, 2, 3]


def test_an_agent_that_changes_model_tools_and_prompt_at_once_has_three_causes():
    first = body(ASK, system=LONG, tools=[tool()], cache_control=MARK)
    changes = {"model": "claude-sonnet-5-6", "system": OTHER_LONG, "tools": [tool(), tool("webcam")]}
    second = first | changes | {"messages": [ASK, assistant(call()), user(result())]}
    miss = analysed(answered(first, call()), second)[1].miss
    assert [reason.cause for reason in miss.reasons] == ["model-changed", "tools-changed", "system-changed"]


def test_the_call_that_wrote_is_no_miss_for_being_logged_last():
    first, second, _ = calls(lambda n: [marked(LONG)])
    reader = at(5, second) | answered(second, cache_read_input_tokens=1_500)
    writer = at(0, first, first_byte_ms=900) | answered(first, cache_creation_input_tokens=1_500)
    assert causes(reader, writer) == [None, None]


def test_recorded_writes_a_moment_apart_are_a_race():
    requests = calls(lambda n: [marked(LONG)])
    records = [at(n / 100, x) | answered(x, cache_creation_input_tokens=1_500) for n, x in enumerate(requests)]
    assert causes(*records) == [None, "concurrent", "concurrent"]


def test_breakpoints_that_a_gateway_drops_leave_the_prefix_uncached():
    records = [answered(request, input_tokens=1_500) for request in calls(lambda n: [marked(LONG)])]
    assert WasteTally(analysed(*records)).uncached_repeats.requests == 2


def test_a_history_that_is_resent_past_the_last_breakpoint_is_uncached():
    turns = (user(OTHER_LONG), assistant("Noted."), ASK)
    records = [body(*turns[:count], system=[marked(LONG)]) for count in (1, 3)]
    first, second = analysed(*records)
    assert WasteTally([first, second]).uncached_repeats.tokens == pytest.approx(first.predicted.uncached, abs=6)


def test_a_chat_that_opens_with_a_greeting_stays_together_under_a_clock():
    first = answered(body(user("Hello"), system=[marked(f"It is 09:00. {LONG}")]), text("Good morning."))
    second = body(user("Hello"), assistant("Good morning."), ASK, system=[marked(f"It is 09:01. {LONG}")])
    assert (conversations(first, second), causes(first, second)) == ([1, 1], [None, "system-changed"])


def test_agents_that_share_only_their_tools_are_no_miss():
    roles = ["You plan the routes.", "You answer the drivers.", "You order the salt."]
    tools = [tool(description=OTHER_LONG)]
    assert causes(*calls(lambda n: [marked(roles[n])], tools=tools)) == [None] * 3


def test_one_template_that_varies_after_unmarked_tools_is_a_miss():
    def system_of(n):
        return [marked(f"Answer from the reports below, and from nothing else. {QUESTIONS[n] * 9}")]

    assert causes(*calls(system_of, tools=[tool(description=OTHER_LONG)])) == [None, None, "no-breakpoint"]


def test_shared_tools_without_a_system_prompt_are_no_agents_own():
    records = [body(user(marked(question)), tools=[tool(description=OTHER_LONG)]) for question in QUESTIONS]
    assert causes(*records) == [None, "no-breakpoint", "no-breakpoint"]


@pytest.mark.parametrize(
    ("system_of", "cause"),
    [
        (lambda n: [marked(f"{QUESTIONS[n] * 9}\n{LONG}")], "system-changed"),
        (lambda n: [text(QUESTIONS[n] * 9), marked(LONG)], "system-changed"),
        (lambda n: [marked(f"{QUESTIONS[n] * 400}\n{LONG}")], None),
    ],
    ids=["in one block", "in a block of its own", "agents with the same closing rules"],
)
def test_prose_that_varies_before_the_fixed_text(system_of, cause):
    assert causes(*calls(system_of)) == [None, None, cause]


def test_prompts_that_end_alike_and_are_each_read_again_are_agents():
    agents = calls(lambda n: [marked(f"{QUESTIONS[n] * 9}\n{LONG}")])
    assert causes(*[request for request in agents for _ in range(2)]) == [None] * 6


@pytest.mark.parametrize(
    ("seconds", "duration_ms", "cause"),
    [(0, 4_000, "concurrent"), (0.5, 4_000, "concurrent"), (0.5, 200, "unexplained"), (2, 4_000, "unexplained")],
)
def test_a_recorded_miss_is_not_blamed_on_what_follows_the_shared_prefix(seconds, duration_ms, cause):
    records = []
    for second, question in zip((0, seconds), QUESTIONS, strict=False):
        request = body(user(marked(question)), system=[marked(LONG)], stream=True)
        record = answered(request, cache_creation_input_tokens=1_500)
        records.append(at(second, request, duration_ms=duration_ms) | record)
    assert causes(*records) == [None, cause]
