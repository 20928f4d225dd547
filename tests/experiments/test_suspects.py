"""The parts of a request, and the request without some of them."""

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from inspector.api.exchange import Exchange
from inspector.api.path import spell
from inspector.api.request import Request
from inspector.experiments.suspects import BLANK, Ablation, suspects_in
from inspector.prompt.prompt import Prompt
from inspector.rules.engine import errors
from inspector.rules.examples import (
    AGAIN,
    ASK,
    DOCUMENT,
    HOUR,
    IMAGE,
    assistant,
    call,
    reminder,
    result,
    system,
    text,
    thought,
    tool,
    user,
)
from inspector.session.checking import draft_findings
from inspector.session.session import Session
from tests.support import strategies
from tests.support.helpers import body


def request_of(*messages, **settings):
    return Request.of(body(*messages, **settings))


def texts(request):
    return [suspect.text for suspect in suspects_in(request)]


def without(request, *words):
    return Ablation(request).without(suspect for suspect in suspects_in(request) if suspect.text in words)


def test_every_kind_of_part_is_listed_in_order_but_the_latest_prompt():
    schema = {"type": "object", "properties": {"pass": {"type": "string", "description": "Its name."}}}
    request = request_of(
        ASK,
        assistant("Yes."),
        user("And tomorrow?"),
        system("Use metres."),
        assistant(call(input={"pass": "Furka", "note": "One.\n\nTwo."})),
        user(result(content="Frost.\n\nWind.")),
        tools=[tool(description="Looks ahead.", input_schema=schema)],
        system="Be brief.\r\n\r\nBe kind.",
    )
    found = [(spell(one.first.block), one.first.title, one.text) for one in suspects_in(request)]
    assert found == [
        ("tools.0", "description of forecast", "Its name."),
        ("tools.0", "description of forecast", "Looks ahead."),
        ("system", "system prompt", "Be brief."),
        ("system", "system prompt", "Be kind."),
        ("messages.0", "user turn", "Is the pass open?"),
        ("messages.1", "assistant turn", "Yes."),
        ("messages.3", "system message", "Use metres."),
        ("messages.4.content.0", "call of forecast", "One."),
        ("messages.4.content.0", "call of forecast", "Two."),
        ("messages.5.content.0", "result of forecast", "Frost."),
        ("messages.5.content.0", "result of forecast", "Wind."),
    ]


def test_what_came_with_the_latest_prompt_is_a_part_and_its_words_stay():
    request = request_of(user(IMAGE, DOCUMENT, text("<system-reminder>\nUse metres.\n</system-reminder>\nHow high?")))
    image, document, added = suspects_in(request)
    assert (image.text, document.text) == ("[image]", "Open.")
    assert "Use metres." in added.text
    blank, emptied, words = Ablation(request).without([image, document, added]).get("messages", 0, "content")
    assert (blank["text"], emptied["source"]["data"], words["text"].strip()) == (BLANK, BLANK, "How high?")


def test_what_the_model_no_longer_sees_is_no_part():
    request = request_of(ASK, reminder("Hurry."), assistant("Yes."), AGAIN)
    assert texts(request) == ["Is the pass open?", "Yes."]


def test_a_long_paragraph_is_cut_between_its_lines():
    lines = [f"{number:03} {'x' * 95}" for number in range(12)]  # five of them make 500 characters
    expected = ["\n".join(lines[:5]), "\n".join(lines[5:10]), "\n".join(lines[10:])]
    assert texts(request_of(ASK, system="\n".join(lines))) == expected


@pytest.mark.parametrize("form", ['{{"id":{},"note":"a, b"}},', "{},", "word{} ", "行{}\uff0c", "line {}\\n"])
def test_a_long_line_is_cut_between_its_records_or_words(form):
    records = [form.format(number) for number in range(1000, 1300)]
    parts = texts(request_of(ASK, system="".join(records)))
    assert max(map(len, parts)) <= 500
    assert all(any(record.strip() in part for part in parts) for record in records)


def test_a_paragraph_goes_with_its_copies_and_a_result_is_blanked():
    request = request_of(
        ASK, assistant(call()), user(result(content="Pay.")), tools=[tool()], system="A.\n\nPay.\n\nB."
    )
    variant = without(request, "Pay.")
    assert variant.get("system") == "A.\n\nB."
    assert variant.get("messages", 2, "content", 0, "content") == BLANK


def test_an_emptied_reply_leaves_no_blank_for_the_model_to_imitate():
    turns = (ASK, assistant("Yes."), AGAIN, assistant(text("One moment."), call()), user(result()))
    variant = without(request_of(*turns, tools=[tool()]), "Yes.", "One moment.")
    assert [message.types for message in variant.messages] == [{"text"}, {"text"}, {"tool_use"}, {"tool_result"}]


@pytest.mark.parametrize(("model", "kept"), [("claude-opus-5-5", False), ("claude-haiku-4-5", True)])
def test_thinking_that_an_edit_would_invalidate_is_left_out_of_the_control_too(model, kept):
    request = request_of(ASK, assistant(thought(), text("Yes.")), AGAIN, model=model)
    assert ("thinking" in without(request).messages[1].types) is kept


def test_a_variant_caches_its_end_and_what_precedes_its_first_change():
    turns = [message for n in range(5) for message in (user(f"Ask {n}."), assistant(f"Say {n}."))]
    request = request_of(*turns, AGAIN, system=[text("Be brief.", cache_control=HOUR)], cache_control=HOUR)
    control, variant = (Prompt(one).breakpoints for one in (without(request), without(request, "Ask 4.")))
    assert [point.path[1] for point in variant[-2:]] == [7, 10]
    assert variant[0].path in [point.path for point in control]
    assert {point.ttl for point in control + variant} == {"5m"}


@given(strategies.requests(), st.data())
def test_every_variant_of_a_valid_request_is_valid_and_lacks_only_what_was_left_out(request, data):
    session = Session()
    report = session.add(Exchange(Request.of(request)))
    assume(not report.rejected)
    session.origins.adopt(1, report.prompt())
    suspects = suspects_in(report.request)
    gone = data.draw(st.sets(st.sampled_from(suspects)))
    variant = Ablation(report.request).without(gone)
    assert errors(draft_findings(variant, session.origins, (), report)) == []
    left = set(texts(variant))
    assert left - {BLANK} == {suspect.text for suspect in suspects if suspect not in gone}
