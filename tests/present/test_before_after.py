"""A request beside its rewritten self."""

from inspector.api.request import Request
from inspector.present.remedies.before_after import differing_lines
from inspector.rules.examples import ASK, text
from tests.support.helpers import body


def test_a_block_put_before_others_is_the_only_one_shown():
    before = Request.of(body(ASK, system=[text("Rules."), text("Tone.")]))
    after = Request.of(body(ASK, system=[text("Date."), text("Rules."), text("Tone.")]))
    assert [line[0][0].strip() for line in differing_lines(after, before, "good")] == ["system.0"]
    assert list(differing_lines(before, after, "error")) == []
