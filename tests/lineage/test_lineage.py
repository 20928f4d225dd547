"""Which request continues which, how we know, and whether text may be carried between them."""

from hypothesis import given
from hypothesis import strategies as st

from inspector.api.models import load_catalog
from inspector.lineage.links import Basis
from inspector.present.report.explanations import _BASES, caching_explained
from inspector.rules.examples import assistant, call, result, text, tool, user
from inspector.session.losses import WasteTally
from inspector.session.totals import totals
from tests.support.helpers import LONG, analysed, answered, at, body

MARK = {"type": "ephemeral"}
HELLO = "Good morning! What can I do for you?"
AUDIT = "Grade each answer for accuracy, from one to five, and give no reasons. " * 60
OTHER_MODEL = "claude-sonnet-4-6"


def cached(*messages, system=LONG, **settings):
    return body(*messages, system=[text(system, cache_control=MARK)], cache_control=MARK, **settings)


def history(turns, name="Ann", words=1):
    """So many questions, with the answers between them."""
    messages = []
    for turn in range(turns):
        messages += [user(f"{name} wants to know about pass {turn}."), assistant(text(answer(turn, name) * words))]
    return messages[:-1]


def answer(turn, name="Ann"):
    return f"Pass {turn} is open today, {name}. "


def links(*records):
    return [(report.against, report.firm) for report in analysed(*records)]


def desk(name, minute):
    return f"{LONG}\nTime: 09:{minute:02}\nDriver: {name}"


def greets(name, minute, **settings):
    return answered(cached(user("Hi"), system=desk(name, minute), **settings), text(HELLO))


def goes_on(name, minute, **settings):
    return cached(user("Hi"), assistant(text(HELLO)), user("Is my fine paid?"), system=desk(name, minute), **settings)


def test_a_plain_chat_is_linked_firmly_and_says_why():
    first, second = analysed(cached(*history(1), system=desk("Ann", 0)), cached(*history(2), system=desk("Ann", 1)))
    assert (first.basis, first.firm, second.basis, second.firm) == (None, False, Basis.NEXT_TURN, True)
    assert "adds a turn" in "".join(words for words, _ in caching_explained(second))
    assert set(_BASES) == set(Basis)


def test_a_users_id_outranks_the_latest_request():
    ann, bo = ({"metadata": {"user_id": name}} for name in ("u1", "u2"))
    assert links(greets("X", 0, **ann), greets("X", 1, **bo), goes_on("X", 2, **ann))[-1] == (1, True)
    assert links(greets("X", 1, **bo), goes_on("X", 2, **ann))[-1] == (None, False)


def test_a_user_is_found_behind_any_number_of_others_who_greet_alike():
    greetings = [greets("X", n, metadata={"user_id": f"u{n}"}) for n in range(30)]
    assert links(*greetings, goes_on("X", 40, metadata={"user_id": "u0"}))[-1] == (1, True)


def test_without_ids_the_most_similar_system_prompt_wins_and_that_is_a_guess():
    assert links(greets("Ann", 0), greets("Bo", 1), goes_on("Ann", 1))[-1] == (1, False)


def test_a_greeting_under_another_name_is_a_guess_even_if_the_log_has_no_rival():
    assert links(greets("Bo", 0), goes_on("Ann", 1))[-1] == (1, False)
    assert links(greets("4411", 0), goes_on("4412", 1))[-1] == (1, False)
    assert links(greets("Ann", 0), goes_on("Ann", 1))[-1] == (1, True)


def test_a_long_canned_reply_does_not_join_two_users():
    opening = answered(cached(user("Hi"), metadata={"user_id": "u1"}), text(HELLO * 9))
    later = cached(user("Hi"), assistant(text(HELLO * 9)), user("Is my fine paid?"), metadata={"user_id": "u2"})
    assert links(opening, later)[-1] == (None, False)


@given(
    st.lists(st.tuples(st.sampled_from(["Ann", "Bo", "Cy"]), st.booleans()), max_size=12), st.booleans(), st.booleans()
)
def test_no_firm_link_joins_two_users_in_a_sample_of_their_calls(calls, with_ids, with_replies):
    histories = {name: [user("Hi")] for name, _ in calls}
    records = []
    senders = []
    for minute, (name, is_logged) in enumerate(calls):
        messages = histories[name]
        reply = text(HELLO if len(messages) == 1 else f"Noted at minute {minute}, thank you.")
        ids = {"metadata": {"user_id": name}} if with_ids else {}
        if is_logged:
            request = cached(*messages, system=desk(name, minute), **ids)
            records.append(at(minute, request) | (answered(request, reply) if with_replies else {}))
            senders.append(name)
        messages += [assistant(reply), user(f"Question number {len(messages)}, please.")]
    for report in analysed(*records) if records else ():
        assert not report.firm or senders[report.against - 1] == senders[report.number - 1]


def reviewed(turns, system, words=1):
    for turn in range(turns):
        transcript = history(turn + 1, words=words)
        reply = text(answer(turn) * words)
        yield answered(cached(*transcript), reply)
        yield answered(cached(*transcript, assistant(reply), user("Grade the last answer."), system=system), text("5"))


def test_a_reviewer_is_another_agent_and_what_it_writes_in_vain_is_waste():
    reports = analysed(*reviewed(4, AUDIT, words=150))
    assert [report.conversation for report in reports] == [1, 2] * 4
    assert [report.basis for report in reports[3::2]] == [Basis.READS_ALONG] * 3
    assert (totals(reports).misses, WasteTally(reports).unread_writes.requests) == (0, 3)


def test_a_reviewer_under_the_same_preamble_is_told_by_its_role():
    records = list(reviewed(3, LONG + "\nYou are the examiner."))
    for record in records[::2]:
        record["request"]["system"] = [text(LONG + "\nYou are the clerk.", cache_control=MARK)]
    reports = analysed(*records)
    assert ([report.conversation for report in reports], totals(reports).misses) == ([1, 2] * 3, 0)


def test_a_memory_extractor_with_a_tool_of_its_own_is_another_agent():
    extract = cached(*history(2), system=AUDIT, tools=[tool("remember")])
    assert links(cached(*history(1), tools=[tool()]), extract)[-1] == (None, False)


def test_a_new_prompt_in_the_middle_of_the_work_is_still_a_miss():
    asked = user("Look up the forecast for the pass.")
    loop = (asked, assistant(call()), user(result()))
    handed_over = cached(*loop, system=AUDIT, tools=[tool("other")])
    same_tools = cached(*loop, assistant("No."), user("Why?"), system=AUDIT, tools=[tool()])
    for later in (handed_over, same_tools):
        report = analysed(cached(asked, tools=[tool()]), later)[-1]
        assert (report.against, report.lost_cache, report.firm) == (1, True, False)


def test_retrieved_text_in_one_template_is_no_other_agent():
    opening = "Answer from the passages below, and name the one that you used.\n"
    report = analysed(cached(*history(1), system=opening + LONG), cached(*history(2), system=opening + AUDIT))[-1]
    assert (report.against, report.miss.reason.cause) == (1, "system-changed")


def test_a_second_model_on_one_transcript_follows_its_own_calls():
    records = []
    for turn in range(3):
        transcript = history(turn + 1)
        records.append(answered(cached(*transcript), text(answer(turn))))
        records.append(answered(cached(*transcript, model=OTHER_MODEL), text(f"Another view of pass {turn}.")))
    reports = analysed(*records)
    assert ([report.against for report in reports], totals(reports).misses) == ([None, None, 1, 2, 3, 4], 0)


def test_a_fallback_to_another_model_is_a_miss():
    overloaded = {"request": cached(*history(2)), "status": 529}
    report = analysed(cached(*history(1)), overloaded, cached(*history(2), model=OTHER_MODEL))[-1]
    assert (report.against, report.miss.reason.cause) == (1, "model-changed")


def test_changing_between_two_models_that_have_each_cached_the_prompt_loses_nothing():
    models = (load_catalog().default_model, OTHER_MODEL) * 2
    system = [text(LONG, cache_control=MARK)]
    records = [at(n, body(*history(n + 1), system=system, model=model)) for n, model in enumerate(models)]
    assert [report.lost_cache for report in analysed(*records)] == [False, True, False, False]
