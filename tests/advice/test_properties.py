"""Whatever an agent does between its turns, advice keeps its promises."""

from hypothesis import given, settings
from hypothesis import strategies as st

from inspector.advice.adviser import Adviser
from inspector.logs.formats.native import line_for
from inspector.logs.log import Log
from inspector.prompt.prompt import Prompt
from inspector.session.session import Session
from tests.support.agents import (
    HOUR,
    MARK,
    OLD_SONNET,
    OPUS,
    RULES,
    history,
    logged,
    question,
    request,
    text,
    tool,
    user,
)
from tests.support.helpers import analysed

NOTES = ["", "\nMode: plan", "\nMode: act", "\nNever quote a fee."]
TURNS = st.fixed_dictionaries(
    {
        "note": st.sampled_from(NOTES),
        "tools": st.lists(st.sampled_from(["depth", "fee", "tide"]), unique=True),
        "effort": st.sampled_from(["high", "high", "low"]),
        "reminder": st.booleans(),
        "marker": st.sampled_from([MARK, MARK, HOUR, None]),
    }
)


def body(number, turn, model, window):
    messages = history(number)[-window:]
    if turn["reminder"]:
        messages[-1] = user(question(number), "<note>Be brief.</note>")
    return request(
        messages,
        model=model,
        system=[text(RULES + turn["note"])],
        tools=[tool(name) for name in turn["tools"]],
        output_config={"effort": turn["effort"]},
        cache_control=turn["marker"],
    )


def in_force(request):
    prompt = Prompt(request)
    return {tool.name for tool in prompt.step.tools.all() if tool.state == "offered"}, prompt.effort.level


def lines_of(request):
    blocks = [block for message in request.messages for block in message.blocks]
    texts = [*(block.text() for block in blocks), *(block["text"] for block in request.get("system"))]
    return {line.strip() for each in texts for line in each.splitlines()}


@settings(max_examples=15)
@given(
    turns=st.lists(TURNS, min_size=2, max_size=5),
    model=st.sampled_from([OPUS, OPUS, OLD_SONNET]),
    window=st.sampled_from([99, 5]),
    seconds=st.sampled_from([10, 420]),
)
def test_advice_saves_what_it_says_and_tells_the_model_the_same(turns, model, window, seconds):
    reports = analysed(*logged([body(n, turn, model, window) for n, turn in enumerate(turns)], seconds))
    found = Adviser(reports).advise()
    assert [advice.merit for advice in found] == sorted((advice.merit for advice in found), reverse=True)
    for advice in found:
        lines = b"".join(map(line_for, advice.rewritten)).decode()
        again = list(Session().read(Log("rewritten.jsonl", pasted=lines)))
        assert not any(report.rejected for report in again), advice.applied.name
        assert abs(sum(report.cost for report in again) - advice.after.usd) < 1e-9
        assert advice.after.usd < sum(report.cost for report in reports)
        for old, new in zip(reports, again, strict=True):
            assert in_force(new.request) == in_force(old.request)
            assert lines_of(new.request) >= lines_of(old.request)
