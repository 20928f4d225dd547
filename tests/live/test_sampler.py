"""Drawing samples through the SDK, within a budget."""

import asyncio
from random import Random
from threading import Event

import pytest

from inspector.base.errors import InputError
from inspector.base.files import data_folder
from inspector.experiments.plans import NO_BUDGET, Ending
from inspector.experiments.rates import Rate
from inspector.live.experiments.sampler import Sampler
from inspector.live.send.destination import Destination
from inspector.present.report.experiment_lines import objection_line
from inspector.rules.examples import ASK, MARK, RESULT, SERVER, TOOLSET, assistant, call, text, thought, user
from inspector.session.conditions import Condition
from scripts.loopback import Answer, event, events, refusal
from scripts.sampling_model import Said, SamplingModel, calls_tool
from tests.live.test_dispatch import submission
from tests.support.helpers import LONG, body

HAIKU = "claude-haiku-4-5"  # $1 a million tokens in, and $5 out
REFUND = Condition.parse("tool:refund")
CALL = {"type": "tool_use", "id": "toolu_1", "name": "refund", "input": {}}


def prepared(budget=1.0, *, allow_server_tools=False, messages=(ASK,), **fields):
    sampler = Sampler(Destination(), budget, allow_server_tools=allow_server_tools)
    request = body(*messages, **{"model": HAIKU, "max_tokens": 1000} | fields)
    return sampler, sampler.variant("one", submission(request))


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)


async def test_samples_are_counted_billed_and_logged_apart(server):
    server.answers = [Answer(events(CALL, stop="tool_use")), Answer(events("No.")), Answer(events("No."))]
    sampler, variant = prepared()
    await sampler.draw([variant], 3, REFUND)
    assert variant.rate == Rate(1, 3)
    assert sampler.budget.spent == pytest.approx(3 * (30 * 1 + 12 * 5) / 1e6)
    (file,) = data_folder("logs").iterdir()
    assert file.name.startswith("samples-")
    assert len(file.read_text().splitlines()) == len(server.received) == sampler.calls == 3


async def test_one_call_warms_the_cache_and_then_the_others_go_together(server):
    begin, finish = Event(), Event()
    first, *rest = events("Hello.")
    server.model = lambda _: Answer([begin, first, finish, *rest])
    sampler, variant = prepared(messages=[user(text(LONG, cache_control=MARK))])
    drawing = asyncio.create_task(sampler.draw([variant], 6))
    await until(lambda: server.received)
    await asyncio.sleep(0.2)
    assert len(server.received) == 1
    begin.set()
    await until(lambda: len(server.received) == 4)
    finish.set()
    assert len((await drawing)[0]) == 6


@pytest.mark.parametrize("seed", range(12))
async def test_the_budget_holds(server, seed):
    random = Random(seed)
    longest = random.choice([50, 3000, 30_000])

    def behave(_, chance):
        content = [CALL, "and so on " * 10] if chance.random() < 0.5 else ["No."]
        return Said(content, tokens=chance.randint(longest // 10, longest))

    server.model = model = SamplingModel(behave, seed, limit_every=random.choice([0, 5]), pace=0.002)
    budget = random.choice([0.002, 0.03, 0.1, 0.4])
    asked = user(text("word " * random.choice([1, 9000]), **random.choice([{}, {"cache_control": MARK}])))
    sampler, variant = prepared(budget, messages=[asked], max_tokens=random.choice([300, 4000, 64_000]))
    await sampler.draw([variant], 16, REFUND, close_early=True)
    assert sum(model.bills) <= sampler.budget.spent + sampler.budget.in_doubt + 1e-9 <= budget + 2e-9
    assert len(variant.samples) == len(model.bills)
    assert len(variant.samples) == 16 or sampler.ending is Ending.BUDGET


async def test_a_sample_that_the_budget_cuts_off_is_undecided(server):
    server.model = SamplingModel(lambda *_: Said([CALL], tokens=5000))
    sampler, variant = prepared(0.01, max_tokens=8000)
    await sampler.draw([variant], 5, Condition.parse("stop:max_tokens"))
    assert server.received[0].json["max_tokens"] == 1024
    assert (variant.rate, sampler.ending) == (Rate(0, 0, 1), Ending.BUDGET)


@pytest.mark.parametrize(
    ("messages", "least", "most"),
    [
        ([user({"type": "document", "source": {"type": "file", "file_id": "file_1"}})], 200_000, 200_000),
        ([user({"type": "image", "source": {"type": "url", "url": "https://roads.example/a.png"}})], 1500, 1700),
        ([ASK, assistant(thought(signature="s" * 8000), call()), RESULT], 4000, 4300),
    ],
)
def test_what_cannot_be_sized_counts_at_its_largest(messages, least, most):
    _, variant = prepared(messages=messages, thinking={"type": "enabled", "budget_tokens": 1024})
    assert least <= round(variant.ceiling.prompt * 1e6) <= most


async def test_max_tokens_stays_above_the_thinking_budget(server):
    sampler, variant = prepared(0.01, max_tokens=8000, thinking={"type": "enabled", "budget_tokens": 4000})
    await sampler.draw([variant], 1)
    assert (server.received, sampler.ending) == ([], Ending.BUDGET)


async def test_a_stream_is_closed_once_it_is_a_hit_and_counts_at_its_worst(server):
    never = Event()
    server.answers = [Answer([*events(CALL)[:2], never])]
    sampler, variant = prepared()
    ((sample,),) = await sampler.draw([variant], 1, REFUND, close_early=True)
    never.set()
    assert (sample.hit, sample.closed) == (True, True)
    assert sampler.budget.spent + sampler.budget.in_doubt == pytest.approx((30 * 1 + 1000 * 5) / 1e6)


@pytest.mark.parametrize(
    ("condition", "lasts"),
    [
        ("tool:a & said:b", True),
        (r"said:\$5", True),
        ("said:no$", False),
        (r"said:no\b", False),
        ("said:a(?!b)", False),
    ],
)
def test_a_condition_that_later_words_could_undo_does_not_last(condition, lasts):
    assert Condition.parse(condition).lasts is lasts


async def test_rate_limits_do_not_change_the_counts(server):
    rates = []
    for limit_every in (0, 2):
        server.model = SamplingModel(calls_tool("refund", lambda _: 0.5), limit_every=limit_every)
        sampler, variant = prepared()
        await sampler.draw([variant], 12, REFUND)
        rates.append(variant.rate)
    assert rates[0] == rates[1]
    assert (rates[0].samples, sampler.retries) == (12, 11)


async def test_a_stream_that_breaks_is_billed_and_drawn_again(server):
    broken = [*events("No.")[:3], event("error", error={"type": "overloaded_error", "message": "Overloaded"})]
    server.answers = [Answer(broken, headers={"retry-after": "0"})]
    sampler, variant = prepared()
    await sampler.draw([variant], 1, REFUND)
    assert (variant.rate, sampler.calls) == (Rate(0, 1), 2)


async def test_a_first_stream_that_breaks_leaves_most_of_the_budget(server):
    server.answers = [Answer(events("No.")[:3], headers={"retry-after": "0"})]
    sampler, variant = prepared(0.2, max_tokens=64_000)
    await sampler.draw([variant], 10)
    assert 9900 < server.received[0].json["max_tokens"] < 10_000  # a quarter of $0.20, at $5 a million
    assert (len(variant.samples), sampler.ending) == (10, None)


async def test_an_overload_before_any_output_does_not_use_up_the_budget(server):
    broken = [events()[0], event("error", error={"type": "overloaded_error", "message": "Overloaded"})]
    server.answers = [Answer(broken, headers={"retry-after": "0"})]
    sampler, variant = prepared(0.1, max_tokens=64_000)
    await sampler.draw([variant], 3)
    assert (len(variant.samples), sampler.budget.in_doubt) == (3, 0)


@pytest.mark.parametrize(("status", "calls"), [(400, 1), (401, 1), (529, 8)])
async def test_a_lasting_failure_ends_the_variant(server, status, calls):
    server.model = lambda _: refusal(status, "error", "Not this.", retry_after="0")
    sampler, variant = prepared()
    await sampler.draw([variant], 1 if calls > 1 else 5)
    assert (variant.failure, len(server.received), sampler.budget.left) == ("Not this.", calls, 1)


async def test_stopping_keeps_what_is_known(server):
    never = Event()
    server.answers = [Answer(events("No."))]
    server.model = lambda _: Answer([events("No.")[0], never])
    sampler, variant = prepared()
    drawing = asyncio.create_task(sampler.draw([variant], 50, REFUND))
    await until(lambda: len(server.received) == 5)
    sampler.stop()
    await drawing
    never.set()
    assert (variant.rate, variant.failure, sampler.ending) == (Rate(0, 1), "", Ending.STOPPED)
    assert len(server.received) == 5


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"mcp_servers": [SERVER], "tools": [TOOLSET]}, "repeat the effects of MCP servers"),
        ({"tools": [{"type": "code_execution_20250825", "name": "code_execution"}]}, "effects of code execution"),
        ({"tools": [{"type": "web_search_20250305", "name": "web_search"}]}, "what web search may add"),
        ({"context_management": {"edits": [{"type": "compact_20260112"}]}}, "what compaction may add"),
        ({"model": "local"}, "price of local is unknown"),
    ],
)
async def test_what_is_refused_until_the_user_says_otherwise(server, fields, reason):
    sampler, variant = prepared(**fields)
    assert reason in objection_line(sampler.objection_to(variant))
    with pytest.raises(InputError, match="without your consent"):
        await sampler.draw([variant], 2)
    assert not server.received
    sampler, variant = prepared(NO_BUDGET, allow_server_tools=True, **fields)
    await sampler.draw([variant], 2)
    assert len(variant.samples) == 2


async def test_no_thread_is_made_or_grown(server):
    sampler, variant = prepared(thread={"type": "create"})
    await sampler.draw([variant], 1)
    assert "thread" not in server.received[0].json
    with pytest.raises(InputError, match="continues a thread"):
        prepared(thread={"type": "continue", "previous_message_id": "msg_1"})
