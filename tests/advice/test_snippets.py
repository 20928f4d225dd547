"""The code that `advise` shows is accepted turn after turn, and gets the saving that was promised."""

import pytest

from inspector.advice.adviser import Adviser
from inspector.advice.remedies import REMEDIES
from tests.advice import test_rewrite_snippets
from tests.support.helpers import analysed, with_usage
from tests.support.snippets import Program, run

BEDROCK = "https://bedrock-runtime.us-east-1.amazonaws.com/model/global.anthropic.claude-opus-5-6/invoke"


def wrapping(remedy, request, *, ask="messages.append(user(question(turn)))", then="", **more):
    """A chat whose call is replaced by a snippet, which is given the call's arguments as `request`."""
    start = f"{ask}\nrequest = body({request})"
    end = f"{then}\nmessages.append({{'role': 'assistant', 'content': reply.content}})"
    return Program(
        remedy=remedy,
        setup="messages = []\nbody = request",
        before=f"{start}\nreply = client.messages.create(**request)\n{end}",
        after=f"{start}\nSNIPPET\n{end}",
        **more,
    )


ALONE = "[user(f'Is berth {turn} free? ' + question(turn))]"
PLAIN_TURN = "messages.append({'role': 'user', 'content': question(turn)})"
SLIDING = """
messages.append(user(question(turn) * 2))
%s
reply = client.messages.create(**request(messages, model=OLD_SONNET))
messages.append(answer(turn))
"""

PROGRAMS = {
    "no caching": wrapping("breakpoints", "messages, cache_control=None"),
    "no caching on Bedrock": wrapping("breakpoints", "messages, cache_control=None", ask=PLAIN_TURN, url=BEDROCK),
    "a breakpoint on the question": wrapping("breakpoints", ALONE),
    "a breakpoint after shared examples": wrapping("breakpoints", f"history(3)[:-1] + {ALONE}"),
    "writes that are never read": wrapping("breakpoints", ALONE, seconds=7200),
    "a block that is taken out again": wrapping(
        "breakpoints",
        "messages",
        ask="messages.append(user(question(turn), f'Found for {turn}: ' + 'a chart of the bay. ' * 50))",
        then="messages[-1]['content'].pop()",
    ),
    "four breakpoints that never move": wrapping(
        "breakpoints",
        "messages, system=[text(RULES, cache_control=MARK)], cache_control=None",
        ask="messages.append(user(text(question(turn), **({'cache_control': MARK} if turn < 3 else {}))))",
        turns=9,
    ),
    "turns of many blocks": wrapping(
        "breakpoints", "messages", ask="messages.append(user(*(f'Note {turn}.{n} on the tide.' for n in range(25))))"
    ),
    "long pauses": wrapping("ttl", "messages, system=[text(RULES, cache_control=MARK)]", seconds=420),
    "an hour that is not needed": wrapping(
        "ttl", "messages, system=[text(RULES, cache_control=HOUR)], cache_control=HOUR"
    ),
    "long pauses between single calls": wrapping(
        "ttl", f"{ALONE}, system=[text(RULES, cache_control=MARK)]", seconds=600
    ),
    "an hour on the question": wrapping(
        "ttl", f"{ALONE}, system=[text(RULES, cache_control=HOUR)], cache_control=HOUR", seconds=600
    ),
    "a sliding window": Program(
        remedy="trim-in-batches",
        setup="messages, overdue, trimmed = [], 0, lambda messages: messages[-7:]",
        before=SLIDING % "messages = trimmed(messages)",
        after=SLIDING % "SNIPPET",
        turns=16,
    ),
    "calls that start together": Program(
        remedy="warm-first",
        setup="""
            system = [text(RULES, cache_control=MARK)]
            requests = [request([user(f"Is berth {n} free?")], system=system, cache_control=None) for n in range(4)]
        """,
        before="await asyncio.gather(*(client.messages.create(**request) for request in requests))",
        after="SNIPPET",
        turns=1,
        seconds=0.1,
        sets_own_pace=True,
    ),
}


@pytest.mark.parametrize("program", PROGRAMS.values(), ids=PROGRAMS)
def test_the_code_that_is_shown_gets_the_saving(program):
    (remedy,) = [remedy for remedy in REMEDIES if remedy.name == program.remedy]
    records = run(program)
    advice = Adviser(analysed(*(with_usage(records) if remedy.name == "ttl" else records))).tried([remedy])
    assert advice.pays
    mended = analysed(*run(program, advice.applied.steps[remedy].code))
    assert [report.exchange.status for report in mended] == [200] * len(advice.before.reports)
    saved = advice.before.usd - sum(report.cost for report in mended)
    assert saved == pytest.approx(advice.saves_usd, rel=0.02)


def test_every_remedy_has_a_program():
    programs = [*PROGRAMS.values(), *test_rewrite_snippets.PROGRAMS.values()]
    assert {program.remedy for program in programs} == {remedy.name for remedy in REMEDIES}
