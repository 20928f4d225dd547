"""`inspector cost`. The figures are worked out by hand at the prices in `agent_traffic`."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from inspector.base.values import as_list
from inspector.present.cost.context_sizes import name_in_group
from inspector.prompt.attribution import Source
from inspector.prompt.place import Calibration
from inspector.spending.compactions import compactions_in
from inspector.spending.context import context_of, thinking_sizes
from inspector.spending.items import Item
from inspector.spending.ledger import Charges, ItemStack
from inspector.spending.spending import spending_of
from scripts.transcripts import TranscriptWriter
from tests.support.agent_traffic import (
    assistant,
    call,
    exchange,
    orchard_log,
    refused,
    reminder,
    result,
    token_count,
    tool,
    usage,
    user,
)
from tests.support.helpers import AGENT_LOG, TOUR, analysed, write_log
from tests.support.strategies import damaged, logs

LISTS = ("by_kind", "by_model", "by_conversation", "by_prompt", "by_source")


def bill(cli, records):
    (line,) = cli("cost", write_log(records), "--json").lines
    return line


def by_name(entries):
    return {entry["name"]: (entry["tokens"], approx(entry["usd"])) for entry in entries}


def context(reports, number):
    report = reports[number - 1]
    return context_of(report.prompt(), thinking_sizes(reports))


def test_the_bill_by_kind(cli):
    used = usage(read=100_000, write=30_000, hour=10_000, uncached=2_000, output=1_000)
    line = bill(cli, [exchange([user("Hello.")], "Hello.", used=used)])
    assert by_name(line["by_kind"]) == {
        "read": (100_000, 0.03),
        "write": (30_000, 0.135),  # 20,000 at 3.75 and 10,000 at 6
        "uncached": (2_000, 0.006),
        "output": (1_000, 0.015),
    }
    assert line["usd"] == approx(0.186)


def test_the_start_of_a_prompt_is_charged_as_written_for_an_hour_and_the_rest_for_five_minutes(cli):
    used = usage(write=10_000, hour=7_500)
    record = exchange([user("Prune in winter. " * 500)], "Yes.", used=used, system="Prune in winter. " * 500)
    (system,) = [entry for entry in bill(cli, [record])["by_source"] if "system" in entry["name"]]
    assert system["usd"] == approx(
        system["tokens"] * 6 / 1_000_000, rel=0.001
    )  # half of the prompt, so within the hour


def test_the_bill_by_agent_and_by_prompt(cli):
    line = bill(cli, orchard_log())
    assert line["usd"] == approx(0.051)  # 15,000 in and 400 out
    assert by_name(line["by_conversation"]) == {
        "Which trees are sick?": (14_880, 0.0492),
        "subagent: Count pears": (520, 0.0018),
    }
    assert by_name(line["by_prompt"]) == {
        "Which trees are sick?": (9_940, 0.0327),
        "compaction": (4_360, 0.0138),
        "Fell them.": (1_100, 0.0045),
    }


def test_the_bill_by_model(cli):
    used = usage(uncached=1_000, output=100)
    records = [
        exchange([user("One.")], "1", used=used),
        exchange([user("Two.")], "2", used=used, model="claude-haiku-4-5"),
    ]
    assert by_name(bill(cli, records)["by_model"]) == {
        "claude-sonnet-4-6": (1_100, 0.0045),
        "claude-haiku-4-5": (1_100, 0.0015),
    }


@pytest.mark.parametrize("file", [AGENT_LOG, TOUR])
def test_every_list_adds_up_to_what_cache_says(cli, file):
    (line,) = cli("cost", file, "--json").lines
    assert line["usd"] == approx(sum(each["cost_usd"] for each in cli("cache", file, "--json").lines), abs=1e-4)
    for key in LISTS:
        assert sum(entry["usd"] for entry in line[key]) == approx(line["usd"])


def test_failed_calls_and_token_counts_cost_nothing(cli):
    first = [user("Hello.")]
    records = [refused(first), token_count("a"), exchange(first, "Hello.", used=usage(uncached=10, output=2))]
    assert bill(cli, records)["usd"] == approx(0.00006)
    assert "3 requests (1 token count and 1 failed, which cost nothing)" in cli("cost", "log.jsonl").out


def test_simulated_usage_is_marked_as_such(cli):
    record = exchange([user("Hello.")], "Hello.", used=usage(uncached=10)) | {"simulated": True}
    assert bill(cli, [record])["estimated"]
    assert "1 simulated request, for which nobody paid" in cli("cost", "log.jsonl").out


def test_a_log_of_failures_has_an_empty_bill(cli):
    line = bill(cli, [refused([user("Hello.")])])
    assert (line["usd"], line["by_source"]) == (0, [])
    assert cli("cost", "log.jsonl").status == 0


def test_an_unknown_price_is_said_and_its_tokens_still_count(cli):
    unknown = exchange([user("One.")], "1", used=usage(uncached=7, output=1), model="house-model")
    line = bill(cli, [unknown])
    assert (line["usd"], line["unpriced"]) == (None, ["house-model"])
    assert line["by_model"] == [{"name": "house-model", "tokens": 8, "usd": None}]
    assert bill(cli, [unknown, exchange([user("Two.")], "2", used=usage(uncached=10))])["usd"] == approx(0.00003)
    assert "No price is known for house-model" in cli("cost", "log.jsonl").out


def test_the_servers_further_turns_and_fees_are_on_the_bill(cli):
    turns = [usage(uncached=10, output=100), usage(uncached=5_000, output=200)]
    used = usage(uncached=5_010, output=300) | {"iterations": turns, "server_tool_use": {"web_search_requests": 2}}
    line = bill(cli, [exchange([user("Look it up.")], "Found.", used=used)])
    assert line["usd"] == approx(0.03953)  # 0.01503 in, 0.0045 out, 0.02 for searches
    assert by_name(line["by_source"])["the server's own turns"] == (5_000, 0.035)
    for key in LISTS:
        assert sum(entry["usd"] for entry in line[key]) == approx(0.03953)


def test_a_stack_charges_each_item_for_the_part_that_a_rate_covers():
    charges = Charges()
    stack = ItemStack(charges)
    items = [Item(Source.USER, name, tokens=tokens) for name, tokens in (("a", 100), ("b", 50), ("c", 10))]
    stack.push(items[:2], number=1)
    stack.count_send(Calibration(scale=2))
    stack.charge(250, usd_per_token=1, fit=Calibration(scale=2))  # all 200 of a, and half of b
    stack.cut_to(1)
    stack.push(items[2:], number=2)
    stack.count_send(Calibration())
    stack.charge(110, usd_per_token=3, fit=Calibration())
    stack.cut_to(0)
    settled = [(charge.number, charge.sends, charge.tokens, charge.usd) for charge in charges.values()]
    assert settled == [(1, 2, 300, 500), (1, 1, 100, 50), (2, 1, 10, 30)]


def test_a_result_is_charged_once_as_a_write_and_then_as_reads():
    """The result is nearly all of the prompt: 100,000 tokens, written at 3.75 and then read twice at 0.30."""
    history = [
        user("Read."),
        assistant(call("t1", "Read", file_path="/farm/data.csv")),
        user(result("t1", "a,1\n" * 50_000)),
    ]
    records = []
    for turn, used in enumerate([usage(write=100_000), usage(read=100_000), usage(read=100_000)]):
        records.append(exchange(history, f"Reply {turn}.", used=used))
        history = [*history, assistant(f"Reply {turn}."), user("More.")]
    dearest = spending_of(analysed(*records)).charges[0]
    assert (dearest.item.name, dearest.item.group, dearest.sends) == ("Read data.csv", "results of Read", 3)
    assert dearest.usd == approx(0.435, rel=0.005)


def test_an_mcp_server_is_owed_its_definitions_calls_and_results():
    spending = spending_of(analysed(*orchard_log()))
    sends = {
        name_in_group(charge.item): charge.sends
        for charge in spending.charges
        if charge.item.group == "MCP server barn"
    }
    assert sends == {
        "definition of find": 5,
        "definition of book": 5,
        "call of barn find ladder": 3,
        "result of barn find ladder": 3,
    }


def test_tools_that_were_never_called(cli):
    assert sorted(bill(cli, orchard_log())["unused_tools"]) == ["Prune", "mcp__barn__book"]


def test_a_deferred_tool_costs_nothing_until_it_is_loaded():
    tools = [tool("Search"), tool("Prune") | {"defer_loading": True}]
    first = [user("Find a tool.")]
    loaded = result("t1", [{"type": "tool_reference", "tool_name": "Prune"}])
    second = [*first, assistant(call("t1", "Search")), user(loaded)]
    reports = analysed(exchange(first, call("t1", "Search"), tools=tools), exchange(second, "Good.", tools=tools))
    sends = {
        charge.item.name: charge.sends for charge in spending_of(reports).charges if charge.item.source is Source.TOOLS
    }
    assert sends == {"Search": 2, "Prune": 1}


def test_the_context_adds_up_to_the_record_and_names_each_source():
    items = context(analysed(*orchard_log()), 4)
    assert sum(item.tokens for item in items) == approx(4_200)
    largest = max(items, key=lambda item: item.tokens)
    assert (largest.name, largest.path) == ("Read trees.csv", ("messages", 2, "content", 0))
    assert {item.group for item in items} == {
        *("the API's own framing", "tool definitions", "MCP server barn", "system prompt", "CLAUDE.md"),
        *("the user's words", "tool calls", "results of Read", "results of Agent"),
    }


def test_an_image_and_a_reminder_inside_a_result_have_their_own_sources():
    image = {"type": "image", "source": {"type": "url", "url": "https://example.com/elm.png"}}
    messages = [
        user("Look."),
        assistant(call("t1", "Read", path="elm.png")),
        user(result("t1", [image, reminder("Hm.")])),
    ]
    items = context(analysed(exchange(messages)), 1)[-3:]
    assert [(item.group, item.name, item.unknown) for item in items] == [
        ("results of Read", "Read elm.png", 0),
        ("images", "Read elm.png", 1),
        ("reminders", "reminder", 0),
    ]


def test_hidden_thinking_has_the_size_that_its_reply_recorded():
    thought = {"type": "thinking", "thinking": "", "signature": "c2lnbmVk"}
    used = usage(uncached=10, output=905) | {"output_tokens_details": {"thinking_tokens": 900}}
    first = [user("Think.")]
    second = [*first, assistant(thought, "Yes."), user("Again.")]
    reports = analysed(exchange(first, thought, "Yes.", used=used), exchange(second, "Yes.", used=usage(uncached=925)))
    (thinking,) = [item for item in context(reports, 2) if item.source is Source.THINKING]
    assert thinking.tokens == approx(900, rel=0.02)
    output = {
        charge.item.name: charge.tokens
        for charge in spending_of(reports).charges
        if charge.item.source is Source.OUTPUT
    }
    assert output == {"thinking": 900, "text and tool calls": 5}


def test_what_an_older_transcript_leaves_out_is_not_blamed_on_the_user(cli):
    file = TranscriptWriter("aaaa").prompt("Hello.").reply(usage(uncached=20_000)).save()
    (line,) = cli("cost", file, "--json").lines
    assert by_name(line["by_source"])["not in the file"][0] == approx(20_000, abs=30)


def test_the_clients_total_is_shown_with_the_gap(cli):
    transcript = TranscriptWriter("aaaa").prompt("Hello.").reply(usage(uncached=100_000))
    file = transcript.note("cost-state", totalCostUSD=0.35).save()
    assert (
        "The client's own total is $0.350, and ours $0.300. The other $0.050 went on side calls"
        in cli("cost", file).out
    )
    assert cli("cost", file, "--json").lines[0]["client_usd"] == 0.35


def test_a_compaction_shows_before_after_summary_kept_and_dropped(cli):
    (compaction,) = compactions_in(analysed(*orchard_log()))
    assert (compaction.before.number, compaction.after.number) == (4, 6)
    assert compaction.summary == "Two elms are sick."
    assert [item.name for item in compaction.kept] == ["Two elms."]
    assert [item.name for item in compaction.added] == ["compaction summary", "Fell them."]
    assert len(compaction.dropped) == 8  # CLAUDE.md, the prompt, three calls and three results
    assert "Request 6: compacted from 4,200 to 1,000 tokens" in cli("cost", write_log(orchard_log())).out


def test_the_servers_compaction_drops_all_before_its_summary():
    first = [user("Walk the rows.")]
    summary = {"type": "compaction", "content": "Nine rows are done."}
    second = [*first, assistant(summary, "Ten next."), user("Go on.")]
    (compaction,) = compactions_in(analysed(exchange(first, summary, "Ten next."), exchange(second, "Done.")))
    assert compaction.summary == "Nine rows are done."
    assert [item.name for item in compaction.dropped] == ["Walk the rows."]


def test_one_requests_context_and_a_request_that_is_not_there(cli):
    file = write_log(orchard_log())
    assert "Where the 4,000 tokens of request 2 go" in cli("cost", file, "--request", 2).out
    ran = cli("cost", file, "--request", 7)
    assert ran.status == 2
    assert "log.jsonl: there is no request 7: it holds 6 requests" in ran.err


STEPS = st.lists(st.sampled_from(["call", "prompt", "remind", "think", "rewind", "slide"]), min_size=1, max_size=9)


def _conversation(steps):
    """The history after each step."""
    history = [user("Begin.")]
    for number, step in enumerate(steps):
        thought = {"type": "thinking", "thinking": "Hm.", "signature": f"c2ln{number}"}
        added = {
            "call": [assistant(call(f"t{number}", "Dig")), user(result(f"t{number}", "earth " * 30 * number))],
            "prompt": [assistant(f"Reply {number}."), user(f"Prompt {number}.")],
            "remind": [{"role": "system", "content": f"Rule {number}.", "clear_at": "next_user_message"}],
            "think": [assistant(thought, f"Thought {number}."), user(f"Prompt {number}.")],
        }
        if step == "rewind":
            history = history[: max(1, len(history) - 2)]
        elif step == "slide":
            history = history[:1] + history[3:]
        history = history + added.get(step, [])
        yield history


@given(STEPS, st.sampled_from(["claude-haiku-4-5", "claude-opus-5-6"]), st.floats(0, 1))
def test_the_ledger_equals_charging_every_block_of_every_request(steps, model, read_share):
    editing = {
        "edits": [
            {"type": "clear_tool_uses_20250919", "trigger": {"type": "tool_uses", "value": 1}, "keep": {"value": 1}}
        ]
    }
    records = []
    for history in _conversation(steps):
        size = 600 + len(str(history)) // 3
        read = round(size * read_share)
        used = usage(read=read, write=size - read)
        records.append(
            exchange(history, "Yes.", used=used, model=model, tools=[tool("Dig")], context_management=editing)
        )
    reports = analysed(*records)
    expected = Counter()
    for report in reports:
        (model_call,) = report.bill.calls
        unread = report.usage.read
        for item in context(reports, report.number):
            read = min(unread, item.tokens)
            unread -= read
            expected[item.identity] += (
                read * model_call.price.read + (item.tokens - read) * model_call.price.write_5m
            ) / 1e6
    charged = {charge.item.identity: charge.usd for charge in spending_of(reports).charges}
    for identity in expected.keys() | charged.keys():
        assert charged.get(identity, 0) == approx(expected[identity], abs=1e-9)


@given(st.one_of(logs(most_requests=6), damaged(st.just(orchard_log()), times=3)))
def test_any_log_is_shown_and_its_sources_add_up(cli, records):
    file = write_log(as_list(records))
    assert cli("cost", file, "--all").status in (0, 2)
    for line in cli("cost", file, "--json").lines:
        assert sum(entry["usd"] or 0 for entry in line["by_source"]) == approx(line["usd"] or 0)
