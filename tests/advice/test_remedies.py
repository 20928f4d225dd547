"""Each remedy through `advise`: what it is offered for, what it makes of the requests, and what it saves."""

import json
from datetime import datetime

import pytest

from inspector.advice.adviser import Adviser
from inspector.advice.remedies import REMEDIES
from inspector.advice.varying_text import split_texts
from inspector.lineage.similarity import group_versions
from inspector.present.remedies.remedy_sentences import remedy_sentence
from tests.support.agents import (
    HOUR,
    MARK,
    OLD_SONNET,
    OPUS,
    RULES,
    answer,
    call,
    chat,
    clock,
    history,
    logged,
    loop,
    question,
    request,
    result,
    single_calls,
    text,
    tool,
    user,
)
from tests.support.helpers import analysed, with_usage, write, write_log

VERTEX = "https://aiplatform.googleapis.com/v1/projects/p/locations/global/publishers/anthropic/models/{}:rawPredict"
BEDROCK = "https://bedrock-runtime.us-east-1.amazonaws.com/model/global.anthropic.{}/invoke"


@pytest.fixture
def offered(cli):
    def advise(records):
        ran = cli("advise", "--json", write_log(records))
        assert (ran.status, ran.err) == (0, "")
        return {line["remedy"]: line for line in ran.lines}

    return advise


def _promise_of(name, records):
    advice = Adviser(analysed(*records)).tried([remedy for remedy in REMEDIES if remedy.name == name])
    return {"before_usd": advice.before.usd, "after_usd": advice.after.usd}


@pytest.fixture
def applied(cli, offered):
    """The lines of the rewritten log, which must have no error and cost what was promised."""

    def apply(remedy, records, is_listed=True):
        listed = offered(records)
        promised = listed[remedy] if is_listed else _promise_of(remedy, records)
        ran = cli("advise", "--apply", remedy, "log.jsonl")
        rewritten = write(ran.out, "rewritten.jsonl")
        assert cli("check", rewritten).status == 0
        for file, key in (("log.jsonl", "before_usd"), (rewritten, "after_usd")):
            lines = cli("cache", "--json", "--predicted", file).lines
            assert sum(line["cost_usd"] for line in lines) == pytest.approx(promised[key], abs=1e-5)
        return ran.lines

    return apply


def on(url, records):
    return [record | {"url": url.format(record["request"]["model"])} for record in records]


def system_messages(line):
    return {n: message for n, message in enumerate(line["request"]["messages"]) if message["role"] == "system"}


def reference(name):
    return {"type": "tool_reference", "name": name}


def changing_tools(turn):
    return {"tools": [tool("depth"), tool("fee") if turn < 2 else tool("tide")]}


def reminded(turn):
    return {"messages": [*history(turn)[:-1], user(question(turn), f"<note>{turn} boats are waiting.</note>")]}


HEALTHY = {
    "a chat": chat(),
    "a tool loop": logged([request(loop(turn), tools=[tool("depth")]) for turn in range(6)]),
    "single calls": single_calls(system=[text(RULES, cache_control=MARK)], cache_control=None),
    "one request": chat(turns=1),
    "a last turn that is very large": logged([request(history(0)), request([*history(1)[:2], user(RULES * 9)])]),
    "pauses that repay the hour": chat(seconds=600, cache_control=HOUR),
    "prompts too short to cache": single_calls(system="Be brief.", cache_control=None),
}


@pytest.mark.parametrize("records", HEALTHY.values(), ids=HEALTHY)
def test_a_healthy_log_gets_no_advice(offered, records):
    assert offered(records) == {}


def test_the_saving_is_worked_out_at_list_prices(cli, offered):
    records = single_calls(system=[text(RULES)], cache_control=None)
    advice = offered(records)["breakpoints"]
    whole = [line["predicted"]["uncached"] for line in cli("cache", "--json", "log.jsonl").lines]
    marked = write_log(single_calls(system=[text(RULES, cache_control=MARK)], cache_control=None), "marked.jsonl")
    shared = cli("cache", "--json", marked).lines[0]["predicted"]["write"]
    assert advice["before_usd"] == pytest.approx(sum(whole) * 4 / 1e6)
    # One write at $5 instead of $4, then four reads at $0.20 instead of $4.
    assert advice["saves_usd"] == pytest.approx(shared * (4 * 3.8 - 1) / 1e6)
    assert advice["after_usd"] == pytest.approx(advice["before_usd"] - advice["saves_usd"])
    assert list(advice)[:7] == ["file", "remedy", "detail", "saves_usd", "before_usd", "after_usd", "requests"]
    assert advice["requests"] == 5


def test_append_system_keeps_the_prompt_and_every_update(applied):
    lines = applied("append-system", chat(varying=clock))
    assert {line["request"]["system"] for line in lines} == {clock(0)["system"]}
    assert {n: message["content"] for n, message in system_messages(lines[2]).items()} == {
        3: "The time is 09:01.",
        6: "The time is 09:02.",
    }


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("", "\nNever quote a fee.", "From now on:\nNever quote a fee."),
        ("\nNever quote a fee.", "", "This no longer applies:\nNever quote a fee."),
        ("\nMode: plan", "\nMode: act", "This no longer applies:\nMode: plan\n\nFrom now on:\nMode: act"),
    ],
)
def test_append_system_says_what_came_and_what_went(applied, old, new, said):
    lines = applied("append-system", chat(varying=lambda turn: {"system": RULES + (old if turn < 2 else new)}))
    assert system_messages(lines[-1]) == {5: {"role": "system", "content": said}}


def test_an_appended_message_moves_on_when_its_reply_failed(applied):
    retried = request([*history(1), user("Are you there?")], **clock(2))
    records = logged([request(history(0), **clock(0)), request(history(1), **clock(1)), retried])
    assert system_messages(applied("append-system", records)[2]) == {
        4: {"role": "system", "content": "The time is 09:02."}
    }


@pytest.mark.parametrize("model", [OLD_SONNET, "claude-sonnet-5"])
@pytest.mark.parametrize("varying", [clock, changing_tools, reminded])
def test_no_remedy_uses_what_the_model_lacks_or_ignores(offered, model, varying):
    names = "+".join(offered(chat(varying=varying, model=model)))
    assert not {"append-system", "tool-changes", "turn-scoped"} & set(names.split("+"))
    said = " ".join(map(remedy_sentence, analysed(*chat(varying=varying, model=model))))
    assert said.strip()
    assert not any(words in said for words in ("system message", "tool_addition", "clear_at"))


def test_move_volatile_splits_a_shared_prompt(applied):
    def dated(turn):
        return {"system": [text(f"Now: 09:0{turn}\n{RULES}", cache_control=MARK)]}

    lines = applied("move-volatile", single_calls(varying=dated, cache_control=None, model=OLD_SONNET))
    assert lines[3]["request"]["system"] == [text(RULES, cache_control=MARK), text("Now: 09:03")]


def test_move_volatile_puts_a_conversations_clock_into_its_turns(applied):
    last = applied("move-volatile", chat(turns=3, varying=clock, model=OLD_SONNET))[-1]["request"]
    assert last["system"] == [text(RULES, cache_control=MARK)]
    assert [last["messages"][n] for n in (1, 4, 7)] == [
        {"role": "user", "content": f"The time is 09:0{turn}."} for turn in range(3)
    ]


def test_move_volatile_parts_a_document_from_its_question(applied):
    def asked(turn):
        return {"messages": [user(f"Is berth {turn} free?\n{RULES}")]}

    lines = applied("move-volatile", single_calls(varying=asked, system=None))
    assert lines[1]["request"]["messages"] == [user(text(RULES, cache_control=MARK), "Is berth 1 free?")]


def test_move_volatile_takes_a_clock_out_of_a_short_first_message(applied):
    def dated(turn):
        return {"messages": [user(f"It is 09:0{turn}. Find me a berth."), *history(turn)[1:]]}

    messages = applied("move-volatile", chat(varying=dated))[-1]["request"]["messages"]
    assert messages[0]["content"][0]["text"] == "Find me a berth."
    assert messages[-1] == {"role": "user", "content": "It is 09:04."}


def test_tool_changes_withdraws_and_defines(applied):
    last = applied("tool-changes", chat(varying=changing_tools))[-1]
    assert last["request"]["tools"] == [tool("depth"), tool("fee")]
    assert last["betas"] == ["inline-tools-2026-09-15"]
    assert system_messages(last)[5]["content"] == [
        {"type": "tool_removal", "tool": reference("fee")},
        {"type": "tool_addition", "tool": {"type": "tool_definition", "definition": tool("tide")}},
    ]


def test_a_tool_that_comes_back_is_added_by_reference(applied):
    records = chat(varying=lambda turn: {"tools": [tool("depth"), tool("fee")][: 1 if turn == 2 else 2]})
    assert system_messages(applied("tool-changes", records)[-1])[8]["content"] == [
        {"type": "tool_addition", "tool": reference("fee")}
    ]


def test_many_tool_changes_need_a_second_breakpoint_to_stay_in_reach(applied, offered):
    many = [tool(f"berth_{n}") for n in range(30)]
    records = chat(varying=lambda turn: {"tools": many if turn < 3 else many[:1]})
    assert next(iter(offered(records))) == "tool-changes+breakpoints"
    assert "cache_control" in applied("tool-changes+breakpoints", records)[3]["request"]["messages"][4]["content"][0]


def test_tool_changes_follows_the_platform(applied, offered):
    lines = applied("tool-changes", on(VERTEX, chat(varying=changing_tools)))
    assert lines[0]["request"]["tools"][2] == tool("tide", defer_loading=True)
    assert system_messages(lines[-1])[5]["content"][1] == {"type": "tool_addition", "tool": reference("tide")}
    assert lines[-1]["betas"] == ["mid-conversation-tool-changes-2026-07-01"]
    assert "tool-changes" not in offered(on(BEDROCK, chat(varying=changing_tools)))


def test_message_effort_appends_a_directive(applied):
    records = chat(varying=lambda turn: {"output_config": {"effort": "high" if turn < 2 else "low"}})
    last = applied("message-effort", records)[-1]
    assert last["request"]["output_config"] == {"effort": "high"}
    assert system_messages(last) == {5: {"role": "system", "content": [], "output_config": {"effort": "low"}}}


def test_message_effort_is_not_offered_where_it_would_only_be_pending(offered):
    efforts = ["high", "high", "low", "low"]
    bodies = [request(loop(n), tools=[tool("depth")], output_config={"effort": x}) for n, x in enumerate(efforts)]
    assert "message-effort" not in offered(logged(bodies))


@pytest.mark.parametrize(
    ("varying", "last_reminder"),
    [
        (reminded, "<note>4 boats are waiting.</note>"),
        (lambda turn: {"messages": [*history(turn), {"role": "system", "content": "Be brief."}]}, "Be brief."),
        (lambda turn: {"messages": [*history(turn), user("Be brief.")]}, "Be brief."),
    ],
)
def test_turn_scoped_leaves_reminders_in_place(cli, applied, varying, last_reminder):
    reminders = list(system_messages(applied("turn-scoped", chat(varying=varying), is_listed=False)[-1]).values())
    assert reminders[-1] == {"role": "system", "clear_at": "next_user_message", "content": last_reminder}
    assert len(reminders) >= 3
    # The second request may repeat no message of the first, so that it cannot be given the first's reminder.
    assert not any(line["miss"] for line in cli("cache", "--json", "rewritten.jsonl").lines[2:])


def test_a_note_gains_no_authority_where_a_breakpoint_saves_as_much(offered):
    listed = list(offered(chat(varying=reminded)))
    assert listed[0] == "breakpoints" and "turn-scoped" not in listed


@pytest.mark.parametrize("tidied", [[], [{"role": "system", "clear_at": "next_user_message", "content": "Done."}]])
def test_a_cleared_reminder_is_put_back_where_it_stood(applied, offered, tidied):
    reminder = {"role": "system", "clear_at": "next_user_message", "content": "Be brief."}

    def turn_of(turn):
        return {"messages": [*history(0), *([reminder] if turn < 3 else tidied), *history(turn)[1:]]}

    records = [record | {"betas": ["mid-conversation-system-clear-at-2026-08-21"]} for record in chat(varying=turn_of)]
    assert offered(records)["turn-scoped"]["detail"].startswith("Leave a cleared reminder in the array")
    assert [system_messages(line) for line in applied("turn-scoped", records)] == [{1: reminder}] * 5


def test_a_tools_own_output_never_becomes_a_reminder(offered):
    def cut_short(turn):
        messages = [
            result(n // 2 - 1, f"Sounding {n // 2 - 1}.") if n % 2 == 0 < n else m for n, m in enumerate(loop(turn))
        ]
        return {"messages": [*messages[:-1], loop(turn)[-1]], "tools": [tool("depth")]}

    assert "turn-scoped" not in "+".join(offered(chat(varying=cut_short)))


def test_stable_order_of_tools(applied):
    tools = [tool("depth"), tool("fee"), tool("tide")]
    lines = applied("stable-order", chat(varying=lambda turn: {"tools": tools[turn % 3 :] + tools[: turn % 3]}))
    assert [line["request"]["tools"] for line in lines] == [tools] * 5


def test_stable_order_of_keys_that_a_database_sorted(applied):
    def stored(turn):
        messages = loop(turn + 1)
        for message in messages[1:-2:2]:
            message["content"][0]["input"] = dict(reversed(message["content"][0]["input"].items()))
        return {"messages": messages, "tools": [tool("depth")]}

    last = applied("stable-order", chat(varying=stored))[-1]
    assert json.dumps(last["request"]["messages"][1]) == json.dumps(call(0))


def test_breakpoints_turns_caching_on(applied):
    assert applied("breakpoints", chat(cache_control=None))[0]["request"]["cache_control"] == MARK


def test_breakpoints_are_explicit_on_bedrock(applied):
    last = applied("breakpoints", on(BEDROCK, chat(cache_control=None)))[-1]["request"]
    assert "cache_control" not in last
    assert last["messages"][-1] == user(text(question(4), cache_control=MARK))


def test_breakpoints_moves_from_the_question_to_the_shared_examples(applied):
    records = single_calls(varying=lambda turn: {"messages": [*history(3)[:-1], user(f"Is berth {turn} free?")]})
    body = applied("breakpoints", records)[2]["request"]
    assert "cache_control" not in body
    assert body["messages"][5]["content"] == [answer(2)["content"][0] | {"cache_control": MARK}]


def test_breakpoints_turns_caching_off_where_nothing_is_read(applied, offered):
    records = single_calls(seconds=7200)
    assert list(offered(records)) == ["breakpoints"]
    advice = offered(records)["breakpoints"]
    assert advice["saves_usd"] / advice["before_usd"] == pytest.approx(1 - 4 / 5, abs=0.002)
    assert "cache_control" not in json.dumps(applied("breakpoints", records))


def test_breakpoints_bridges_a_turn_of_many_blocks(applied):
    wide = [*history(0), answer(0), user(*(f"Note {n}." for n in range(25)))]
    last = applied("breakpoints", logged([request(history(0)), request(wide)]))[-1]["request"]
    assert last["messages"][0] == user(text(question(0), cache_control=MARK))
    assert last["cache_control"] == MARK


def test_breakpoints_stops_short_of_text_that_is_taken_out(applied):
    body = applied("breakpoints", chat(varying=reminded, model=OLD_SONNET))[2]["request"]
    assert "cache_control" not in body
    assert [block.get("cache_control") for block in body["messages"][-1]["content"]] == [MARK, None]


def test_ttl_goes_by_the_pauses(applied, offered):
    assert applied("ttl", chat(seconds=420))[0]["request"]["cache_control"] == HOUR
    assert applied("ttl", with_usage(chat(cache_control=HOUR)))[0]["request"]["cache_control"] == MARK
    assert "ttl" not in "+".join(offered(chat(seconds=3 * 3600)))


def test_only_the_shared_prefix_gets_the_hour(applied):
    records = with_usage(single_calls(seconds=600, system=[text(RULES, cache_control=MARK)]))
    body = applied("ttl", records)[0]["request"]
    assert (body["system"][0]["cache_control"], body["cache_control"]) == (HOUR, MARK)


def test_warm_first_holds_the_others_until_the_entry_can_be_read(applied):
    racing = single_calls(seconds=0.1, system=[text(RULES, cache_control=MARK)], cache_control=None)
    lines = applied("warm-first", [record | {"first_byte_ms": 2000} for record in racing])
    times = [datetime.fromisoformat(line["time"]) for line in lines]
    assert [(time - times[0]).total_seconds() for time in times] == pytest.approx([0, 2, 2, 2, 2], abs=0.005)


def test_warm_first_goes_by_when_calls_start_not_by_when_they_are_logged(offered):
    calls = single_calls(3, seconds=5, system=[text(RULES, cache_control=MARK)], cache_control=None)
    assert offered([record | {"first_byte_ms": 1000} for record in (*calls[1:], calls[0])]) == {}
    assert "warm-first" in offered([record | {"first_byte_ms": 20_000} for record in reversed(calls)])


def test_one_rewrite_is_listed_once(offered):
    found = offered(with_usage(single_calls(seconds=600, system=[text(RULES, cache_control=MARK)], cache_control=None)))
    assert list(found) == ["ttl"]


def test_a_saving_that_holds_no_trim_says_so(cli):
    assert "No trim is due yet" in cli("advise", write_log(chat(turns=8, varying=sliding))).out


def sliding(turn):
    return {"messages": loop(turn)[:1] + loop(turn)[1:][-8:], "tools": [tool("depth")]}


def pruning(turn):
    messages = loop(turn)
    for n in range(turn - 4):
        messages[2 * n + 2] = result(n, "[pruned]")
    return {"messages": messages, "tools": [tool("depth")]}


@pytest.mark.parametrize("varying", [sliding, pruning])
def test_trim_in_batches_never_shows_the_model_less(cli, applied, varying):
    lines = applied("trim-in-batches", chat(turns=24, varying=varying, model=OLD_SONNET))
    for turn, line in enumerate(lines):
        whole = [message for message in varying(turn)["messages"] if "[pruned]" not in json.dumps(message)]
        assert [message for message in line["request"]["messages"] if message in whole] == whole
    # A trim drops one old turn and rewrites three: n = √(2 · 3 · 3.45 / 0.30) ≈ 8. The first is due in request 6.
    missed = [line["request"] for line in cli("cache", "--json", "rewritten.jsonl").lines if line["miss"]]
    assert missed[0] in (13, 14)  # a stub adds a little to what is rewritten
    assert len(missed) == 2


def test_remedies_that_only_pay_together_are_combined(applied, offered):
    tools = [tool("depth"), tool("fee"), tool("tide"), tool("berth"), tool("wind")]
    records = chat(varying=lambda turn: clock(turn) | {"tools": tools[turn:] + tools[:turn]})
    found = offered(records)
    assert next(iter(found)) == "stable-order+append-system"
    assert "append-system" not in found
    assert applied("stable-order+append-system", records)[-1]["request"]["tools"] == tools


def test_a_combination_holds_one_remedy_for_one_fault(applied, offered):
    def chat_of(name, hour):
        return [
            request([user(f"I am {name}."), *history(turn)[1:]], system=f"{RULES}\nThe time is {hour}:0{turn}.")
            | {"metadata": {"user_id": name}}
            for turn in range(3)
        ]

    records = logged([*chat_of("Ana", 10), *chat_of("Bo", 11), *chat_of("Cy", 12)])
    found = offered(records)
    assert next(iter(found)) == "move-volatile"
    assert not any("append-system+move-volatile" in name for name in found)
    assert system_messages(applied("move-volatile", records)[3]) == {
        1: {"role": "system", "content": "The time is 11:00."}
    }


def test_a_thread_is_rewritten_as_whole_requests(applied):
    def reply(turn):
        return {"id": f"msg_{turn}", "type": "message", **answer(turn)}

    records = logged([request(history(0), cache_control=None, thread={"type": "create"})] * 4, status=200)
    for turn, record in enumerate(records):
        record |= {"betas": ["message-threads-2026-08-12"], "response": reply(turn)}
        if turn:
            thread = {"type": "continue", "previous_message_id": f"msg_{turn - 1}"}
            record["request"] = request(history(turn)[-1:], system=None, cache_control=None, thread=thread)
    assert applied("breakpoints", records)[-1]["request"] == request(history(3))


def test_a_miss_that_the_record_denies_gets_no_advice(offered):
    records = chat(turns=3, varying=lambda turn: {"output_config": {"effort": "low" if turn else "high"}})
    for record, (read, written) in zip(records, [(0, 3400), (3400, 600), (4000, 600)], strict=True):
        usage = {"input_tokens": 300, "cache_read_input_tokens": read, "cache_creation_input_tokens": written}
        record |= {"status": 200, "response": {"type": "message", "usage": usage}}
    assert offered(records) == {}


def test_a_remedy_that_would_add_an_error_is_refused(cli, offered):
    def crowded(turn):
        tools = [tool(name, cache_control=MARK) for name in ("depth", "fee", "tide")]
        return {"tools": tools, "system": f"Now: 09:0{turn}\n{RULES}"}

    assert "move-volatile" not in offered(single_calls(varying=crowded))
    ran = cli("advise", "--apply", "move-volatile", "log.jsonl")
    assert (ran.status, ran.out) == (2, "")
    assert "would add an error to request 1" in ran.err


@pytest.mark.parametrize(
    ("remedy", "complaint"),
    [("ttl", "finds nothing to change"), ("best", "no remedy pays"), ("tll", "There is no remedy 'tll'")],
)
def test_apply_says_why_it_prints_nothing(cli, remedy, complaint):
    ran = cli("advise", "--apply", remedy, write_log(chat()))
    assert (ran.status, ran.out) == (2, "")
    assert complaint in ran.err


def test_the_page_shows_the_saving_one_request_and_the_code(cli):
    page = cli("advise", write_log(chat(varying=clock))).out
    for words in (
        ". append-system · saves ~$",
        "also sees the earlier versions",
        "Request 2 as sent · 0 read",
        '{"role": "system", "content": "The time is 09:01."}',
        'messages.append({"role": "system", "content": state})',
    ):
        assert words in page


def test_misses_without_a_remedy_are_still_named(cli):
    page = cli("advise", write_log(chat(varying=lambda turn: {"model": OLD_SONNET} if turn == 4 else {}))).out
    assert "No remedy would save" not in page  # staying on one model would
    assert "model-changed · request 5 · lost ~$" in page


def test_claude_codes_user_is_told_what_they_did(cli, offered):
    def resumed(turn):
        servers = [tool("mcp__tickets__search"), tool("mcp__wiki__read")] if turn < 3 else []
        billing = text(f"x-anthropic-billing-header: cc_version=2.1.{turn};")
        return {"system": [billing, text(RULES)], "tools": [tool("Read"), *servers]}

    assert (
        "resumed without the MCP servers tickets and wiki" in offered(chat(varying=resumed))["tool-changes"]["detail"]
    )
    page = cli("advise", "log.jsonl").out
    assert "At request 4 you resumed without the MCP servers tickets and wiki" in page
    assert "messages.append" not in page
    # What the user can do is to keep the servers, so that is what is priced.
    kept = cli("advise", "--apply", "tool-changes", "log.jsonl").lines[-1]
    assert (len(kept["request"]["tools"]), system_messages(kept)) == (3, {})


def test_what_varies_takes_its_heading_and_tags_along():
    def prompt(name, hour):
        return f"Now: {hour}:00\n{RULES}\n<user>\nName: {name}\n</user>\nBe kind."

    split = split_texts([prompt("Ana", 9), prompt("Bo", 10)])
    assert split.fixed(prompt("Bo", 10)) == f"{RULES}\nBe kind."
    assert split.varying(prompt("Bo", 10)) == "Now: 10:00\n<user>\nName: Bo\n</user>"


def test_agents_that_share_a_preamble_keep_their_own_versions():
    pilot = [f"{RULES[:1500]}\n{'Steer. ' * 400}\nNow: {hour}" for hour in (9, 10)]
    clerk = [f"{RULES[:1500]}\n{'Count. ' * 400}\nNow: {hour}" for hour in (9, 10)]
    assert group_versions([pilot[0], clerk[0], pilot[1], clerk[1], "Other. " * 400]) == [pilot, clerk]


@pytest.mark.parametrize(
    ("records", "words"),
    [
        (chat(seconds=420), "Set promptCacheTtl to 1h"),
        (chat(seconds=7200), "came back after more than an hour"),
        (chat(cache_control=HOUR), "Set promptCacheTtl to 5m"),
        (chat(varying=lambda turn: {"model": OLD_SONNET} if turn > 2 else {}), f"switched from {OPUS} to {OLD_SONNET}"),
        (chat(varying=lambda turn: {"output_config": {"effort": "max"}} if turn > 2 else {}), "from medium to max"),
        (chat(varying=changing_tools), "went on without the tool fee"),
    ],
)
def test_claude_codes_user_hears_of_settings_not_of_code(cli, records, words):
    page = cli("advise", write_log([record | {"betas": ["claude-code-20250219"]} for record in records])).out
    assert words in page
    assert "cache_control" not in page


@pytest.mark.parametrize(("seconds", "suggests_the_hour"), [(420, True), (7200, False)])
def test_the_sentence_under_a_miss_knows_what_an_hour_outlasts(seconds, suggests_the_hour):
    missed = analysed(*chat(turns=2, seconds=seconds))[1]
    assert missed.miss.reason.cause == "expired"
    assert ('ttl: "1h"' in remedy_sentence(missed)) == suggests_the_hour


def test_versions_are_grouped_however_many_agents_take_turns():
    prompts = [[f"{RULES[:1200]}\n{f'Agent {n} steers. ' * 200}Now: {hour}" for hour in (9, 10)] for n in range(40)]
    assert group_versions(versions[turn] for turn in range(2) for versions in prompts) == prompts


@pytest.mark.parametrize(
    ("model", "later_tools", "says"),
    [
        (OPUS, ["fee", "depth"], ["in one order", "as a system message"]),
        (OLD_SONNET, ["depth"], ["newest user turn", "Send the same `tools`"]),
    ],
)
def test_the_sentence_under_a_miss_covers_every_cause(model, later_tools, says):
    def turn_with(turn, names):
        system = f"{RULES}\nThe time is 10:0{turn}."
        return request(history(turn), model=model, system=system, tools=[tool(name) for name in names])

    missed = analysed(turn_with(0, ["depth", "fee"]), turn_with(1, later_tools))[1]
    assert [words for words in says if words in remedy_sentence(missed)] == says


@pytest.mark.parametrize(("model", "appends"), [(OPUS, True), (OLD_SONNET, False)])
def test_where_no_remedy_applies_the_sentence_names_a_system_message_if_the_model_has_them(model, appends):
    earlier = request(history(0), model=model, system=f"Quote euros. {RULES}")
    later = request(history(1), model=model, system=f"Quote pounds. {RULES}")
    advice = remedy_sentence(analysed(earlier, later)[1])
    assert ("Append your own words as a system message" in advice) == appends
    assert "into the newest user turn" in advice


def test_the_sentence_under_a_first_turn_keeps_the_history_cached():
    missed = analysed(*single_calls(system=RULES))[1]
    assert remedy_sentence(missed).endswith("none after it unless the conversation goes on.")


def test_the_sentence_under_a_miss_never_turns_caching_off():
    requests = [request([user(words)], system=RULES) for words in ("How deep is it?", "What is the fee?")]
    missed = analysed(*logged(requests, seconds=600))[1]
    assert [reason.cause for reason in missed.miss.reasons] == ["no-breakpoint", "expired"]
    assert remedy_sentence(missed).startswith("Put a breakpoint")


def test_tools_that_are_deferred_for_later_come_with_their_beta(applied):
    def adding(turn):
        return request(history(turn), tools=[tool("depth"), tool("tide")][: 1 + turn // 2])

    lines = applied("tool-changes", on(VERTEX, logged([adding(turn) for turn in range(4)], betas=[])))
    assert [line["betas"] for line in lines] == [["mid-conversation-tool-changes-2026-07-01"]] * 4
