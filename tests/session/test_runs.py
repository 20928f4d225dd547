"""Two runs, compared."""

from inspector.api.path import spell
from inspector.session.runs import compare_runs
from inspector.session.story import Story
from tests.support.agent_traffic import assistant, call, exchange, refused, result, text, tool, usage, user
from tests.support.helpers import analysed, body, write, write_log

TOOLS = [tool("weigh"), tool("ship")]


def run(tag, steps=(("weigh", "18 kg"), ("ship", "sent")), task="Ship the crate of pears.", **settings):
    """An agent that makes a call at each step and then answers. `tag` is in every id and signature."""
    messages = [user(task)]
    records = []
    for n, (name, outcome) in enumerate(steps):
        call_id = f"toolu_{tag}{n}"
        reply = [{"type": "thinking", "thinking": "", "signature": f"signed-{tag}{n}" * 4}, call(call_id, name, id=7)]
        records.append(exchange(messages, *reply, tools=TOOLS, used=usage(uncached=700), **settings))
        messages = [*messages, assistant(*reply), user(result(call_id, f"{outcome} (see {call_id})"))]
    return [*records, exchange(messages, text("Done."), tools=TOOLS, used=usage(uncached=700), **settings)]


def partings(old, new):
    comparison = compare_runs(Story(analysed(*old)), Story(analysed(*new)))
    return [
        (x.change, x.old and x.old.number, x.new and x.new.number, *(spell(one.path) for one in x.differences))
        for x in comparison.partings
    ]


def test_ids_signatures_retries_and_transport_do_not_count():
    new = run("b", stream=True, betas=["fast"], metadata={"user_id": "b"}, cache_control={"type": "ephemeral"})
    new.insert(1, refused([]) | {"request": new[1]["request"]})
    assert partings(run("a"), new) == []


def test_conversations_are_paired_however_they_interleave():
    plums = {"steps": [("weigh", "4 kg"), ("weigh", "5 kg")], "task": "Weigh both baskets of plums."}
    mixed = [record for pair in zip(run("c", **plums), run("d"), strict=True) for record in pair]
    assert partings(run("a") + run("b", **plums), mixed) == []
    assert partings(run("a"), mixed) == [("extra", None, 1), ("extra", None, 3), ("extra", None, 5)]


def test_another_result_is_told_once():
    new = run("b", [("weigh", "19 kg"), ("ship", "sent")])
    assert partings(run("a"), new) == [("saw", 2, 2, "messages.2.content.0.content.0.text")]


def test_another_setting_is_told_once():
    assert partings(run("a", system="Be brief."), run("b", system="Be kind.")) == [("saw", 1, 1, "system.0.text")]


def test_an_id_in_a_calls_input_is_the_models_own():
    new = run("b")[:1]
    new[0]["response"]["content"][1]["input"] = {"id": 8}
    assert partings(run("a")[:1], new) == [("did", 1, 1, "reply.1.input.id")]


def test_an_extra_turn_leaves_the_later_ones_paired():
    new = run("b", [("weigh", "18 kg"), ("weigh", "still 18 kg"), ("ship", "sent")])
    assert [parting[:3] for parting in partings(run("a"), new)] == [("did", 2, 2), ("extra", None, 3)]
    assert [parting[:3] for parting in partings(new, run("a"))] == [("did", 2, 2), ("missing", 3, None)]


def test_an_earlier_turn_that_was_rewritten_counts():
    new = run("b")
    new[2]["request"]["messages"][2] = user(result("toolu_b0", "[cleared]"))
    assert partings(run("a"), new) == [("saw", 3, 3, "messages.2.content.0.content.0.text")]


def test_a_run_that_ends_in_a_failure_differs():
    new = run("b")
    new[2] = refused([]) | {"request": new[2]["request"]}
    assert [parting[:3] for parting in partings(run("a"), new)] == [("did", 3, 3)]


def test_the_command_leads_with_the_first_difference_and_then_gives_the_figures(cli):
    timed = [record | {"time": 1_798_200_000 + 5 * n, "duration_ms": 2_000} for n, record in enumerate(run("a"))]
    logs = write_log(timed, "a.jsonl"), write_log(run("b", [("weigh", "19 kg")]), "b.jsonl")
    lines = [" ".join(line.split()) for line in cli("diff", *logs).out.splitlines()]
    assert lines[0] == "First difference: at request 2 the model saw something else."
    assert {"tool calls 2 1", "ship 1 0", "time in the model 6.0 s ?", "time in tools 6.0 s ?"} <= set(lines)
    [line] = cli("diff", "--json", *logs).lines
    assert (line["same"], line["first"]["request_b"], line["totals"]["a"]["input_tokens"]) == (False, 2, 2_100)


def test_the_exit_code_is_given_only_when_asked_for(cli):
    logs = write_log(run("a"), "a.jsonl"), write_log(run("b", system="Be kind."), "b.jsonl")
    requests = write(body(user("Hi")), "a.json"), write(body(user("Ho")), "b.json")
    for first, second in (logs, requests):
        assert cli("diff", first, second).status == 0
        assert cli("diff", "--exit-code", first, second).status == 1
        assert cli("diff", "--exit-code", first, first).status == 0
