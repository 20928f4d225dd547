import struct
from base64 import b64encode

import pytest

from inspector.api.models import load_catalog
from inspector.api.path import spell
from inspector.rules.examples import (
    AGAIN,
    ANSWER,
    ASK,
    CALL,
    HOUR,
    MARK,
    RESULT,
    RULE,
    TOOLS,
    addition,
    assistant,
    call,
    reminder,
    result,
    system,
    text,
    thought,
    tool,
    user,
)
from tests.support.helpers import AGENT_LOG, LONG, analysed, answered, at, body, write_log

BRIEF = reminder("Be brief.")
BOTH = [tool("forecast"), tool("webcam")]
OTHER_MODEL = next(x.id for x in load_catalog().models.values() if x is not load_catalog().default and x.keeps_thinking)


def cached(*messages, **settings):
    return body(*messages, **{"cache_control": MARK, "system": LONG, "tools": BOTH} | settings)


FIRST, NEXT = (ASK, CALL, RESULT), (ASK, CALL, RESULT, ANSWER, AGAIN)


def miss_of(*lines):
    miss = analysed(*lines)[-1].miss
    return miss and (miss.reason.cause, spell(miss.reason.path or ()))


def test_the_four_planted_faults_are_named_and_nothing_else(cli):
    misses = {x["request"]: x["miss"] for x in cli("cache", "--json", AGENT_LOG).lines if x["miss"]}
    assert {n: (x["cause"], x["path"], x["against"], x["detail"]) for n, x in misses.items()} == {
        8: ("system-changed", "system.0", 7, "a timestamp in system.0 changed"),
        15: ("tools-changed", "tools.0", 14, "tools reordered"),
        21: ("history-changed", "messages.15", 20, "reminder deleted from messages.15"),
    }
    lines = cli("check", "--json", AGENT_LOG).lines
    found = [(x["request"], y["rule"], y["path"]) for x in lines for y in x["findings"]]
    assert found == [(26, "system-between-call-and-result", "messages.76")]


def test_an_append_reads_all_that_was_written():
    first, second = analysed(cached(*FIRST), cached(*NEXT, RULE))
    assert (second.against, second.miss) == (1, None)
    assert second.predicted.read == first.predicted.write > 0


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        (cached(*NEXT, model=OTHER_MODEL), ("model-changed", "model")),
        (cached(*NEXT, tools=BOTH[:1]), ("tools-changed", "tools.1")),
        (cached(*NEXT, system=LONG + "Smile."), ("system-changed", "system.0")),
        (cached(ASK, CALL, user(result(content="Thaw")), ANSWER, AGAIN), ("history-changed", "messages.2.content.0")),
        (cached(*NEXT, tool_choice={"type": "none"}), ("setting-changed", "tool_choice")),
        (cached(*NEXT, system=[text(LONG)]), None),
        (cached(user(text("Is the pass open?", cache_control=MARK)), *NEXT[1:]), None),
    ],
)
def test_each_miss_gets_its_cause(second, expected):
    assert miss_of(cached(*FIRST), second) == expected


@pytest.mark.parametrize("turns", [12, 60])
def test_too_many_new_blocks_are_past_the_lookback(turns):
    added = [message for n in range(turns) for message in (assistant(f"Pass {n} is open."), user("And the next?"))]
    assert miss_of(cached(*FIRST), cached(*FIRST, *added))[0] == "lookback"


def test_a_request_without_a_breakpoint_reads_nothing():
    assert miss_of(cached(*FIRST), body(*NEXT, system=LONG, tools=BOTH))[0] == "no-breakpoint"


def test_entries_expire_unless_they_are_read_or_last_an_hour():
    assert miss_of(at(0, cached(*FIRST)), at(420, cached(*NEXT)))[0] == "expired"
    assert miss_of(at(0, cached(*FIRST)), at(250, cached(*FIRST)), at(500, cached(*NEXT))) is None
    assert miss_of(at(0, cached(*FIRST, cache_control=HOUR)), at(420, cached(*NEXT, cache_control=HOUR))) is None


def test_an_entry_is_not_there_before_its_response_begins():
    assert miss_of(at(0, cached(*FIRST), first_byte_ms=3_000), at(1, cached(*FIRST)))[0] == "concurrent"


def test_the_billing_block_is_no_change():
    def billed(n, messages):
        return cached(*messages, system=[text(f"x-anthropic-billing-header: cch={n};"), text(LONG)])

    assert miss_of(billed(1, FIRST), billed(2, NEXT)) is None


def test_clearing_a_reminder_is_no_miss_but_rewording_it_is():
    lines = [cached(ASK, BRIEF), cached(ASK, BRIEF, CALL, RESULT)]
    assert miss_of(*lines) is None
    assert miss_of(*lines, cached(ASK, reminder("Be quick."), *NEXT[1:])) == ("history-changed", "messages.1.content.0")


def test_reordered_input_keys_are_named():
    def loop(arguments, *more):
        return cached(ASK, assistant(call(input=arguments)), RESULT, *more)

    report = analysed(loop({"a": 1, "b": 2}), loop({"b": 2, "a": 1}, ANSWER, AGAIN))[-1]
    assert "keys of the tool input reordered" in report.miss.reason.detail


def test_the_record_wins():
    written = answered(cached(*FIRST), *[text("Yes, until dusk.")], input_tokens=4, cache_creation_input_tokens=2_000)
    missed = answered(cached(*NEXT), input_tokens=4, cache_creation_input_tokens=2_020)
    assert miss_of(written, missed)[0] == "unexplained"


def test_a_short_prefix_does_not_fail_the_build(cli):
    log = write_log([body(ASK, cache_control=MARK)] * 2)
    ran = cli("cache", "--json", "--fail-on-miss", log)
    assert (ran.status, ran.lines[0]["miss"]["cause"]) == (0, "below-minimum")
    assert cli("cache", "--fail-on-miss", AGENT_LOG).status == 1


def test_interleaved_agents_are_told_apart():
    def helper(*more):
        return cached(user("Count the cars."), *more, system="You count. " + LONG, tools=TOOLS)

    counting = assistant(call("toolu_9")), user(result("toolu_9"))
    reports = analysed(cached(*FIRST), helper(), cached(*NEXT), helper(*counting), body(user("Name this chat.")))
    assert [(x.conversation, x.against) for x in reports] == [(1, None), (2, None), (1, 1), (2, 2), (3, None)]
    assert not any(report.miss for report in reports)


def test_a_thread_is_rebuilt_or_said_to_be_incomplete():
    opening = answered(body(ASK, tools=TOOLS, thread={"type": "create"}), call())
    opening["response"]["id"] = "msg_1"
    continued = body(RESULT, thread={"type": "continue", "previous_message_id": "msg_1"})
    assert analysed(opening, continued)[1].request.get("messages") == [ASK, CALL, RESULT]
    assert not [x for x in analysed(continued)[0].findings if x.severity == "error"]


def test_an_edit_makes_later_thinking_stale():
    thinking = assistant(thought(), text("Open."))
    lines = [body(ASK, RULE), body(ASK, RULE, thinking, AGAIN), body(ASK, system("Use feet."), thinking, AGAIN)]
    _, intact, edited = analysed(*lines)
    assert intact.stale_thinking == []
    assert list(map(spell, edited.stale_thinking)) == ["messages.2.content.0"]
    assert edited.rejected


def test_a_change_is_quoted_in_whole_words():
    old, new = (f"Always quote the fares in {word} and name the departure pier. {LONG}" for word in ("euros", "pounds"))
    reason = analysed(cached(*FIRST, system=old), cached(*NEXT, system=new))[1].miss.reason
    assert reason.before == "“…the fares in euros and name the…”"


def test_a_deferred_tool_counts_only_once_it_has_been_brought_in():
    def request(words, *messages):
        return cached(*messages, tools=[*TOOLS, tool("webcam", description=words, defer_loading=True)])

    loaded = (ASK, system(addition("webcam")))
    assert miss_of(request("Old.", ASK), request("New.", ASK, ANSWER, AGAIN)) is None
    assert miss_of(request("Old.", *loaded), request("New.", *loaded, ANSWER, AGAIN)) == ("tools-changed", "tools.1")


def test_stripped_thinking_is_a_remark_and_does_not_mask_an_expiry():
    model = next(x.id for x in load_catalog().models.values() if not x.keeps_thinking and x.min_cache <= 1024)
    loop = (ASK, assistant(thought(), call()), RESULT)
    first, second = cached(*loop, model=model), cached(*loop, ANSWER, AGAIN, model=model)
    soon = analysed(at(0, first), at(9, second))[1]
    assert (soon.miss, "drops earlier thinking" in soon.outcome.remark) == (None, True)
    assert miss_of(at(0, first), at(5_000, second))[0] == "expired"


def test_a_side_call_with_the_same_history_is_its_own_conversation():
    title = body(*NEXT, model=OTHER_MODEL, system="Name this chat.")
    reports = analysed(cached(*FIRST), title, cached(*NEXT))
    assert [(x.conversation, x.against, x.miss) for x in reports] == [(1, None, None), (2, None, None), (1, 1, None)]


def test_a_similar_task_is_not_taken_for_an_edit():
    def task(name, *more):
        return cached(user(f"Follow the rules of the road service, and clear the {name} pass."), *more)

    north, south = ((assistant(thought(f"sig-{x}"), call(x)), user(result(x))) for x in ("north", "south"))
    reports = analysed(task("north"), task("north", *north), task("south", *south))
    assert (reports[2].miss.reason.cause, reports[2].stale_thinking) == ("no-breakpoint", [])


def test_a_url_that_was_signed_anew_leaves_thinking_valid():
    def asking(signature):
        return user({"type": "image", "source": {"type": "url", "url": f"https://roads.example/a.png?sig={signature}"}})

    assert (
        analysed(body(asking(1)), body(asking(2), assistant(thought(), text("Snow.")), AGAIN))[1].stale_thinking == []
    )


def test_stale_thinking_that_the_api_accepted_is_no_error():
    edited = body(ASK, assistant(thought(), text("Open.")), AGAIN, system="New.")
    assert [x.severity for x in analysed(body(ASK), answered(edited))[1].findings] == ["warning"]


def test_a_record_without_any_caching_is_remarked_on():
    assert "record shows none" in analysed(answered(cached(ASK), input_tokens=2_000))[0].outcome.remark


def test_a_continuation_is_checked_even_where_it_can_be_rebuilt():
    opening = answered(body(ASK, thread={"type": "create"}), text("Open."))
    opening["response"]["id"] = "msg_1"
    continued = body(AGAIN, thread={"type": "continue", "previous_message_id": "msg_1"})
    wrong = (continued | {"system": "New."}, continued | {"tool_choice": {"type": "none"}})
    reports = analysed(opening, *wrong, answered(continued), continued)
    assert [
        [(spell(x.path), x.error_code) for x in report.findings if x.severity == "error"] for report in reports
    ] == [
        [],
        [("system", None)],
        [("tool_choice", "thread_fingerprint_mismatch")],
        [],
        [("thread", "thread_already_continued")],
    ]


@pytest.mark.parametrize(("blocks", "cause"), [(19, None), (20, "lookback")])
def test_the_lookback_is_twenty_positions_with_the_breakpoint(blocks, cause):
    added = (ANSWER, user(*[text(f"Question {n}") for n in range(blocks - 1)]))
    miss = miss_of(cached(*FIRST), cached(*FIRST, *added))
    assert (miss and miss[0]) == cause


@pytest.mark.parametrize(("platform", "cause"), [("api.anthropic.com", None), ("bedrock-mantle.example", "lookback")])
def test_a_run_of_calls_is_one_position_only_where_that_is_documented(platform, cause):
    ids = [f"toolu_w{n}" for n in range(15)]
    wide = (assistant(*map(call, ids)), user(*map(result, ids)))
    records = [{"url": f"https://{platform}/v1/messages", "request": cached(ASK, *more)} for more in ((), wide)]
    miss = miss_of(*records)
    assert (miss and miss[0]) == cause


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ({"output_config": {"effort": "low"}}, ("setting-changed", "output_config.effort")),
        ({"output_config": {"effort": "medium"}}, None),  # the default, spelled out
        ({"tool_choice": {"type": "auto"}}, None),
        ({"speed": "fast"}, ("setting-changed", "speed")),
        ({"thinking": {"type": "disabled"}}, ("setting-changed", "thinking")),
        ({"max_tokens": 9}, None),
    ],
)
def test_which_settings_are_part_of_the_key(setting, expected):
    model = {"model": "claude-haiku-5-5"}
    assert miss_of(cached(*FIRST, **model), cached(*NEXT, **model, **setting)) == expected


def test_a_change_of_tool_choice_keeps_the_system_entry():
    system_blocks = [text(LONG, cache_control=MARK)]
    first, second = analysed(
        cached(*FIRST, system=system_blocks), cached(*NEXT, system=system_blocks, tool_choice={"type": "none"})
    )
    assert second.predicted.read == first.outcome.forecast.writes[0].tokens
    assert second.miss.lost_tokens == first.predicted.write - second.predicted.read


def test_every_cause_of_a_miss_is_named(cli):
    edited = (ASK, CALL, user(result(content="Thaw")), ANSWER, AGAIN)
    log = write_log([at(0, cached(*FIRST)), at(900, cached(*edited, tools=BOTH[::-1], system="Smile. " + LONG))])
    miss = cli("cache", "--json", log).lines[1]["miss"]
    assert [miss["cause"], *(other["cause"] for other in miss["also"])] == [
        "tools-changed",
        "system-changed",
        "history-changed",
        "expired",
    ]
    assert cli("cache", "--allow", "tools-changed", log).status == 1
    allowed = [word for other in (miss, *miss["also"]) for word in ("--allow", other["cause"])]
    assert cli("cache", *allowed, log).status == 0


def test_tools_that_went_are_named_by_server(cli):
    gone = [tool(name) for name in ("mcp__roads__close", "mcp__roads__open", "mcp__ferry__book", "sleep")]
    printed = cli("cache", write_log([cached(*FIRST, tools=BOTH + gone), cached(*NEXT)])).out
    assert "4 tools removed: sleep, 2 of the MCP server roads, 1 of the MCP server ferry" in printed
    assert "removed from roads: close, open" in printed


def test_a_miss_that_recurs_is_explained_once(cli):
    log = write_log([cached(*FIRST, system=f"It is 09:0{n}. {LONG}") for n in range(4)])
    printed = cli("cache", log).out
    assert (printed.count("first difference"), printed.count("system-changed, as in 2")) == (1, 2)
    assert "requests 2-4: a timestamp in system.0 changed" in cli("cache", "--summary", log).out
    both = cli("cache", "--summary", "--json", log)
    assert both.out == cli("cache", "--json", log).out
    assert "--summary has no effect with --json" in both.err


@pytest.mark.parametrize(
    ("reply_seconds", "detail"),
    [
        (10, "6 minutes idle, 5-minute TTL"),
        (360, "the reply before took 6 minutes and the pause after it 10 seconds, 5-minute TTL"),
    ],
)
def test_a_long_reply_is_told_from_idle_time(reply_seconds, detail):
    first = at(0, cached(*FIRST), duration_ms=reply_seconds * 1000, first_byte_ms=500)
    assert analysed(first, at(370, cached(*NEXT)))[1].miss.reason.detail == detail


def test_reading_a_long_prefix_keeps_the_shorter_ones_alive():
    grown = [at(200 * n, cached(*FIRST, *[ANSWER, AGAIN] * n)) for n in range(5)]
    rewound = at(1_000, cached(*FIRST, assistant("It is shut."), AGAIN))
    reports = analysed(*grown, rewound)
    assert reports[-1].predicted.read == reports[0].predicted.write


def test_an_hour_marker_is_priced_apart_and_builds_on_no_five_minute_entry():
    mixed = analysed(cached(*FIRST, system=[text(LONG, cache_control=HOUR)]))[0]
    assert mixed.predicted.write_1h == mixed.outcome.forecast.writes[0].tokens < mixed.predicted.write
    assert miss_of(cached(*FIRST), cached(*NEXT, cache_control=HOUR)) == ("setting-changed", "messages.4.content.0")


def test_the_api_sets_its_own_breakpoint_after_server_results():
    searches = []
    for n in range(12):
        searches.append({"type": "server_tool_use", "id": f"srvtoolu_{n}", "name": "web_search", "input": {}})
        searches.append({"type": "web_search_tool_result", "tool_use_id": f"srvtoolu_{n}", "content": []})
    reply = [*searches, text("It is open.")]
    assert miss_of(answered(cached(ASK), *reply), cached(ASK, assistant(*reply), AGAIN)) is None


def test_a_rejected_request_caches_nothing():
    refused = {"request": cached(*FIRST), "status": 529, "response": {"type": "error"}}
    first, second = analysed(refused, cached(*FIRST))
    assert (first.cost, second.predicted.read, second.conversation) == (0, 0, 1)


def thinking_turns(count):
    """A log whose replies each think, and the turns of its history."""
    records = []
    turns = []
    for n in range(count):
        reply = [thought(f"sig{n}"), text(f"Pass {n} is open.")]
        records.append(answered(body(ASK, *turns), *reply))
        turns += [assistant(*reply), user(f"And the one after {n}?")]
    return records, turns


@pytest.mark.parametrize(("stripped", "stale"), [(0, []), (1, ["messages.5.content.0", "messages.7.content.0"])])
def test_thinking_may_go_from_the_start_but_not_from_the_middle(stripped, stale):
    records, turns = thinking_turns(4)
    turns[2 * stripped] = assistant(text(f"Pass {stripped} is open."))
    assert list(map(spell, analysed(*records, body(ASK, *turns))[-1].stale_thinking)) == stale


def test_thinking_belongs_to_the_model_that_wrote_it():
    handover = {"type": "fallback", "from": {"model": "claude-fable-5-2"}, "to": {"model": "claude-opus-4-8"}}
    reply = [handover, thought(), text("Open.")]
    first = answered(body(ASK, model="claude-fable-5-2", system="Old."), *reply)
    second = body(ASK, assistant(*reply), AGAIN, model="claude-fable-5-2", system="New.")
    assert analysed(first, second)[1].lost == []  # Opus 4.8 binds its thinking to no prefix


@pytest.mark.parametrize(("kept", "stale"), [(AGAIN, []), (user("Reworded."), ["messages.2.content.0"])])
def test_a_turn_that_is_kept_after_a_compaction_must_be_unchanged(kept, stale):
    reply = [thought(), text("Open.")]
    summary = assistant({"type": "compaction", "content": "A question about a pass.", "signature": "c2ln"})
    reports = analysed(answered(body(ASK, ANSWER, AGAIN), *reply), body(summary, kept, assistant(*reply), AGAIN))
    assert list(map(spell, reports[1].stale_thinking)) == stale


def test_reading_a_branch_keeps_the_prefix_that_it_left_from_alive():
    other = (assistant("It is shut."), AGAIN)
    reports = analysed(
        at(0, cached(*FIRST)),
        at(10, cached(*NEXT)),
        *[at(20 + 200 * n, cached(*FIRST, *other, *[ANSWER, AGAIN] * n)) for n in range(3)],
        at(600, cached(*FIRST, assistant("Nobody knows."), AGAIN)),
    )
    assert reports[-1].predicted.read == reports[0].predicted.write


@pytest.mark.parametrize(("stream", "cause"), [(False, "concurrent"), (True, None)])
def test_an_unstreamed_response_begins_only_when_it_is_whole(stream, cause):
    miss = miss_of(at(0, cached(*FIRST, stream=stream), duration_ms=9_000), at(5, cached(*FIRST)))
    assert (miss and miss[0]) == cause


def test_of_two_racing_writes_the_first_to_begin_counts():
    racing = [at(0, cached(*FIRST), first_byte_ms=3_000), at(1, cached(*FIRST), first_byte_ms=60_000)]
    assert miss_of(*racing, at(5, cached(*NEXT))) is None


def picture(side):
    """It costs one token for each square of 28 pixels."""
    data = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", side, side)
    return {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": b64encode(data).decode()}}


@pytest.mark.parametrize(("squares", "is_cached"), [(22, False), (23, True)])  # 484 and 529 tokens
def test_the_minimum_is_the_models_own(squares, is_cached):
    (report,) = analysed(body(user(picture(28 * squares)), cache_control=MARK, model="claude-opus-5-5"))  # 512
    assert (report.predicted.write > 0, report.miss is None) == (is_cached, is_cached)


CITED = {"type": "document", "source": {"type": "text", "data": "Snow."}, "citations": {"enabled": True}}
SEARCH = {"type": "web_search_20250305", "name": "web_search"}


@pytest.mark.parametrize(
    ("last_block", "more_tools", "kept"),
    [(picture(28), [], "system"), (CITED, [], "tools"), (text("Well?"), [SEARCH], "tools")],
    ids=["the first image", "citations", "web search"],
)
def test_which_levels_a_change_keeps(last_block, more_tools, kept):
    tools = [tool(description=LONG, cache_control=MARK)]
    system_blocks = [text(LONG, cache_control=MARK)]
    first = cached(*FIRST, tools=tools, system=system_blocks)
    second = cached(*FIRST, ANSWER, user(last_block), tools=tools + more_tools, system=system_blocks)
    assert analysed(first, second)[1].outcome.forecast.hit.path[0] == kept


@pytest.mark.parametrize(("read", "lost"), [(1_992, None), (1_991, 9)])
def test_a_recorded_read_may_fall_short_by_a_few_tokens(read, lost):
    first = answered(cached(*FIRST), cache_creation_input_tokens=2_000)
    second = answered(cached(*NEXT), cache_read_input_tokens=read, cache_creation_input_tokens=50)
    miss = analysed(first, second)[1].miss
    assert (miss and miss.lost_tokens) == lost


def test_the_order_of_the_tools_does_not_make_thinking_stale():
    reply = [thought(), text("Open.")]
    later = body(ASK, assistant(*reply), AGAIN, tools=BOTH[::-1])
    assert analysed(answered(body(ASK, tools=BOTH), *reply), later)[1].lost == []


@pytest.mark.parametrize(("reader", "reasons"), [("claude-opus-5-6", []), ("claude-haiku-5-5", ["model"])])
def test_a_model_reads_the_thinking_of_only_some_others(reader, reasons):
    reply = [thought(), text("Open.")]
    first = answered(body(ASK, model="claude-opus-5-5"), *reply)
    second = analysed(first, body(ASK, assistant(*reply), AGAIN, model=reader))[1]
    assert ([lost.reason for lost in second.lost], second.stale_thinking) == (reasons, [])
