import pytest

from inspector.experiments.elimination import Elimination
from inspector.experiments.question import Answer, Interruption
from inspector.experiments.rates import Rate
from inspector.present.report.cause_lines import answer_lines
from inspector.present.spans import text_of
from inspector.session.conditions import Condition


@pytest.mark.parametrize(
    ("written", "deed"),
    [
        ("tool:refund", "calls refund"),
        ("Tool : refund", "calls refund"),
        ("stop: max_tokens", "stops with max_tokens"),
        (r"said:I\W*am", "says “I am”"),
        ("said:salt & pepper", "says “salt & pepper”"),
        ("tool:refund\t&\ttool:mail", "meets tool:refund\t&\ttool:mail"),
    ],
)
async def test_the_headline_says_what_the_condition_means_however_it_was_written(written, deed):
    async def never(variants, times):
        return [Rate(0, times) for _ in variants]

    search = Elimination([("system",)], never)
    await search.run()
    answer = Answer(Condition.parse(written), [], search, Interruption.STOPPED)
    assert text_of(answer_lines(answer, "request 2")[0]).startswith(f"request 2 {deed} in 0 of ")
