"""Which replies count as one outcome."""

from inspector.experiments.tallies import Observed, outcomes_of
from inspector.rules.examples import call, text
from inspector.session.story import Reply

STORY = "The pass opens at nine once the plough has been through, and chains are needed above the second bridge."


def said(words, stop="end_turn", hit=None):
    return Observed(Reply([text(words)], stop), hit)


def counts(*samples):
    return [outcome.counts[0] for outcome in outcomes_of([samples])]


def test_in_a_short_reply_every_word_counts():
    assert counts(said("The pass is open."), said("the pass is OPEN"), said("The pass is not open.")) == [2, 1]
    assert counts(said("👍"), said("👎")) == [1, 1]


def test_longer_replies_need_only_be_alike():
    other = "I have no way to look up road reports from here, so please ring your local office before you set out."
    assert counts(said(STORY), said(STORY.replace("are needed", "will be required")), said(other)) == [2, 1]


def test_the_stop_reason_and_the_condition_part_like_texts():
    outcomes = outcomes_of([[said("No."), said("No.", "refusal")], [said("No.", hit=True)]])
    named = [(outcome.name, outcome.counts) for outcome in outcomes]
    assert named == [("says “No.”", [1, 0]), ("refusal: says “No.”", [1, 0]), ("says “No.” (2)", [0, 1])]


def test_calls_are_grouped_by_their_tools_in_any_order():
    one, other = call(name="look"), call(name="ring")
    replies = [[one, other], [text("Wait."), other, one], [one]]
    assert counts(*(Observed(Reply(content, "tool_use")) for content in replies)) == [2, 1]
