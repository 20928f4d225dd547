"""The code that `advise` shows is accepted turn after turn, and gets the saving that was promised."""

import pytest

from inspector.advice.adviser import Adviser
from inspector.advice.remedies import REMEDIES
from tests.helpers import analysed
from tests.snippets import Program, run

PROGRAMS = {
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
    advice = Adviser(analysed(*run(program))).tried([remedy])
    assert advice.pays
    mended = analysed(*run(program, advice.applied.steps[remedy].code))
    assert [report.exchange.status for report in mended] == [200] * len(advice.before.reports)
    saved = advice.before.usd - sum(report.cost for report in mended)
    assert saved == pytest.approx(advice.saves_usd, rel=0.02)
