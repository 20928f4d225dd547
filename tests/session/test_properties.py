"""What must hold for every request and log."""

from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from inspector.api.identity import fingerprints
from inspector.base.sharing import SharedList
from inspector.logs.log import Log
from inspector.logs.repeats import RepeatSkipper
from inspector.prompt.resume import PrefixMemo
from inspector.session.published import caching_of, findings_of, rendering_of
from inspector.session.session import Session
from tests.support.helpers import analysed, jsonl
from tests.support.strategies import logs


def results(reports):
    return [(x.request.to_bytes(), findings_of(x.findings), rendering_of(x.prompt()), caching_of(x)) for x in reports]


@given(logs())
def test_the_incremental_analysis_equals_that_from_scratch(records):
    fast = results(analysed(*records))
    with (
        patch.object(PrefixMemo, "resumed", lambda self, context, request, finish: finish(SharedList())),
        patch.object(RepeatSkipper, "read", lambda self, line, parse: parse(line)),
    ):
        assert results(analysed(*records)) == fast


@settings(max_examples=15)
@given(logs())
def test_trying_a_request_on_a_fork_first_changes_nothing(records):
    session = Session()
    exchanges = list(Log("log.jsonl", pasted=jsonl(records)).read())
    for exchange in exchanges:
        session.predict(exchanges[-1].request, None)
        session.fork().add(exchanges[-1])
        session.add(exchange)
    assert results(session.reports) == results(analysed(*records))


@settings(max_examples=15)
@given(logs())
def test_a_prediction_divides_the_whole_prompt_and_a_miss_loses_no_more_than_is_unread(records):
    for report in analysed(*records):
        usage = report.predicted
        assert min(usage.read, usage.write, usage.uncached) >= 0
        assert usage.total == report.prompt().tokens()
        assert report.miss is None or report.miss.lost_tokens <= usage.total - usage.read


@given(st.integers(0, 300), st.integers(0, 300), st.integers(0, 200), st.slices(320))
def test_a_shared_list_behaves_as_a_tuple(length, kept, added, part):
    items = tuple(object() for _ in range(length))
    more = tuple(object() for _ in range(added))
    original = SharedList(items)
    changed = original.prefix(kept).extended(more)
    expected = items[:kept] + more
    assert (tuple(changed), tuple(reversed(changed)), changed[part]) == (expected, expected[::-1], expected[part])
    assert [changed[index] for index in range(-len(expected), len(expected))] == [*expected, *expected]
    assert original.shared_with(changed) == changed.shared_with(original) == min(kept, length)


SCALARS = st.sampled_from([True, False, 0, 1, -1, -2, 1.5, "", "1", "a", "1'a", ","])
KEYS = st.sampled_from("ab")
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner), max_leaves=4)


@given(st.lists(VALUES, max_size=30))
def test_tool_inputs_have_one_key_exactly_if_they_are_written_alike(values):
    keys = {fingerprints({"type": "tool_use", "input": {"value": value}})[0] for value in values}
    assert len(keys) == len(set(map(repr, values)))
