"""Where the time went."""

from inspector.present.cost.tools_and_time import time_tree
from inspector.session.story import Story
from inspector.session.timing import time_spent, tool_uses
from inspector.spending.spending import spending_of
from tests.support.agent_traffic import assistant, call, exchange, result, user
from tests.support.helpers import analysed

ASK = user("Count the pears in both rows.")
CALLS = [call("a", "count", row=1), call("b", "count", row=2), call("c", "delegate", prompt="Weigh one pear.")]
RESULTS = user(result("a", "12"), result("b", "No ladder") | {"is_error": True}, result("c", "180 g"))
COUNTED = [ASK, assistant(*CALLS), RESULTS]
RECORDS = [
    exchange([ASK], *CALLS),
    exchange([user("Weigh one pear.")], "180 g"),
    exchange(COUNTED, "Twelve."),
    exchange([*COUNTED, assistant("Twelve."), user("And the apples?")], "None."),
]
TIMES = [(0, 1_000), (2, 3_000), (7, 500), (30, 2_000)]


def timed():
    pairs = zip(RECORDS, TIMES, strict=True)
    return analysed(*(record | {"time": 1_798_200_000 + at, "duration_ms": took} for record, (at, took) in pairs))


def test_each_moment_counts_once_though_a_subagent_runs_within_a_call():
    assert time_spent(Story(timed())) == {"model": 6_500, "tools": 3_000, "user": 22_500, "other": 0}


def test_parallel_calls_of_a_tool_count_their_time_once():
    uses = [(use.name, len(use.calls), use.failures, use.duration_ms) for use in tool_uses(Story(timed()))]
    assert uses == [("count", 2, 1, 6_000), ("delegate", 1, 0, 6_000)]


def test_the_page_leads_to_the_call_that_failed():
    reports = timed()
    tree = time_tree(Story(reports), spending_of(reports))
    count = tree.branches[1].children[0]
    assert tree.title == "Tools and time: 32.0 s in all"
    assert (count.place.number, count.place.path, count.children[0].note) == (1, ("reply", 1), "No ladder")


def test_a_log_without_times_still_counts_calls_and_failures():
    reports = analysed(*RECORDS)
    tree = time_tree(Story(reports), spending_of(reports))
    [tools] = tree.branches
    calls, failed, _, time = tools.children[0].figures
    assert (calls, failed, time) == ("2", "1", "")
    assert "does not say" in tree.notes[0]
