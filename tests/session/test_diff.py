"""Comparing two requests."""

from hypothesis import given
from hypothesis import strategies as st

from inspector.api.request import Request
from inspector.base.matching import gaps, word_changes
from inspector.rules.examples import AGAIN, ANSWER, ASK, RULE, text, user
from inspector.session.diff import changes, reply_changes
from tests.support.helpers import AGENT_LOG, body, write

LEDGER = "".join(f"Entry {number} is in order.\n" for number in range(10_000))
REFRAIN = "The pass is open and the road is clear. " * 5_000


def printed(cli, old, new):
    return cli("diff", write(old, "a.json"), write(new, "b.json")).out


def test_diff_names_the_words_and_the_loss(cli):
    out = cli("diff", f"{AGENT_LOG}:7", f"{AGENT_LOG}:8").out
    assert "[-00-]{+02+}" in out
    assert "loses the cache from system.0" in out


def test_the_first_of_two_swapped_messages_is_said_to_have_moved(cli):
    assert "messages.1 moved to messages.2" in printed(cli, body(ASK, RULE, AGAIN), body(ASK, AGAIN, RULE))


def test_every_change_of_a_long_text_is_shown_and_the_rest_is_folded(cli):
    edited = LEDGER.replace("Entry 9000 is in", "Entry 9000 is out of")
    out = printed(cli, body(user(f"Monday.\n{LEDGER}Ann")), body(user(f"Tuesday.\n{edited}Bob")))
    assert "[-Monday-]{+Tuesday+}" in out
    assert "Entry 9000 is [-in-]{+out of+} order" in out
    assert "[-Ann-]{+Bob+}" in out
    assert out.count("characters unchanged") == 2
    assert len(out) < 1_000


def test_so_is_every_change_of_one_line_that_repeats_itself():
    stretches = word_changes(f"Monday. {REFRAIN}Ann", f"Tuesday. {REFRAIN}Bob")
    changed = [stretch.text for stretch in stretches if stretch.mark != "same"]
    assert changed == ["Monday", "Tuesday", "Ann", "Bob"]


def test_a_long_insertion_is_one_change():
    inserted = "Much later, snow fell. " * 500
    longer = LEDGER.replace("Entry 100 is", f"{inserted}Entry 100 is")
    stretches = word_changes(f"A {LEDGER}Z", f"B {longer}Y")
    removed = [stretch.text for stretch in stretches if stretch.mark == "removed"]
    added = [len(stretch.text) for stretch in stretches if stretch.mark == "added"]
    assert removed == ["A", "Z"]
    assert added == [1, len(inserted), 1]


def test_edits_at_both_ends_of_a_long_history_are_two_differences():
    middle = [user(f"Question {number}") for number in range(3_000)]
    old = Request.of(body(user("First"), *middle, user("Last")))
    new = Request.of(body(user("1st"), *middle, user("Final")))
    assert [found.path for found in changes(old, new)] == [("messages", 0, "content"), ("messages", 3_001, "content")]


def test_a_removed_message_leaves_a_vacancy_in_the_new_request():
    old = Request.of(body(ASK, ANSWER, RULE, AGAIN))
    new = Request.of(body(user("Hello"), ASK, ANSWER, AGAIN))
    removed = next(found for found in changes(old, new) if found.kind == "removed")
    assert (removed.path, removed.vacancy) == (("messages", 2), ("messages", 3))


def test_true_is_not_one(cli):
    assert "[-1-]{+true+}" in printed(cli, body(ASK, metadata={"n": 1}), body(ASK, metadata={"n": True}))


def test_replies_are_compared_without_their_ids():
    def reply(call_id, words):
        return [text(words), {"type": "tool_use", "id": call_id, "name": "forecast", "input": {}}]

    found = list(reply_changes(reply("toolu_1", "Open."), reply("toolu_2", "Shut.")))
    assert [(each.path, each.old, each.new) for each in found] == [(("reply", 0, "text"), "Open.", "Shut.")]


RUNS = st.lists(st.tuples(st.integers(0, 5), st.sampled_from([1, 2, 150])), max_size=8)


@given(RUNS, RUNS, st.sampled_from([1, 12]))
def test_the_gaps_turn_the_old_sequence_into_the_new(old_runs, new_runs, in_step):
    old = [(kind, number) for kind, length in old_runs for number in range(length)]
    new = [(kind, number) for kind, length in new_runs for number in range(length)]
    rebuilt = []
    position = 0
    for gap in gaps(old, new, in_step):
        assert gap.old or gap.new
        rebuilt += old[position : gap.old.start] + new[gap.new.start : gap.new.stop]
        position = gap.old.stop
    assert rebuilt + old[position:] == new


@given(st.text("ab \n.", max_size=30), st.text("ab \n.", max_size=30))
def test_the_marked_words_hold_both_texts(old, new):
    stretches = word_changes(old, new)
    assert "".join(words for mark, words in stretches if mark != "added") == old
    assert "".join(words for mark, words in stretches if mark != "removed") == new
