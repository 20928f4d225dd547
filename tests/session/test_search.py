"""Finding text in a request and across a log."""

import pytest

from inspector.api.request import Request
from inspector.rules.examples import (
    AGAIN,
    ANSWER,
    ASK,
    CALL,
    MARK,
    RESULT,
    SERVER,
    assistant,
    reminder,
    text,
    thought,
    user,
)
from inspector.session.search import Search, first_entry, phrases_in
from tests.support import agent_traffic
from tests.support.helpers import analysed, answered, body


def places(words, request):
    return list(Search(words).places(Request.of(request)))


@pytest.mark.parametrize(
    ("words", "found"),
    [
        ("BE BRIEF", [("messages", 3)]),
        ("clear_at", [("messages", 3)]),
        ('"role": "system"', [("messages", 3)]),
        ('"role":"system"', [("messages", 3)]),
        ("toolu_1", [("messages", 1, "content", 0), ("messages", 2, "content", 0)]),
        ('"max_tokens": 1024', [()]),
        ("true", [()]),
        ("avalanche", []),
    ],
)
def test_a_search_covers_the_words_and_the_json(words, found):
    assert places(words, body(ASK, CALL, RESULT, reminder("Be brief."), stream=True)) == found


def test_text_is_found_as_it_reads_and_as_it_is_written():
    request = body(user('Say "open", then\nwait: now'))
    assert places('"open", then', request) == [("messages", 0)]
    assert places("then\\nwait: now", request) == [("messages", 0)]


def test_encoded_data_and_credentials_are_not_searched():
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAsnowAA"}}
    notice = {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "Deep snow."}}
    server = SERVER | {"authorization_token": "snow-secret"}
    request = body(user(image, notice), assistant(thought("AAsnowAA")), mcp_servers=[server])
    assert places("snow", request) == [("messages", 0, "content", 1)]


def test_a_log_has_each_match_once_in_the_request_that_brought_it():
    marked = user(text("Is the pass open?", cache_control=MARK))
    reports = analysed(
        answered(body(marked), text("Yes, until dusk.")),
        answered(body(ASK, ANSWER, AGAIN), text("The pass shuts.")),
        answered(body(ASK, ANSWER, AGAIN, assistant("The pass shuts."), user("Which pass?"))),
    )
    matches = list(Search("pass").in_log(reports, reports))
    assert matches == [(1, ("messages", 0, "content", 0)), (2, ("reply",)), (3, ("messages", 4))]


@pytest.mark.parametrize(
    ("words", "entry"),
    [
        ("**40 Crates.**", (3, ("messages", 2, "content", 0))),
        ("lorry", (3, ("messages", 2, "content", 0))),
        ("140", (2, ("messages", 0))),
        ("store", (2, ("reply", 0))),
        ("Friday", (3, ("reply", 0))),
        ("claude", None),
        ("…", None),
    ],
)
def test_where_words_first_entered_their_own_conversation(words, entry):
    ask = {"role": "user", "content": "Do we have 140 crates?"}
    look = agent_traffic.call("a", "look", place="store")
    found = agent_traffic.user(agent_traffic.result("a", "There are 40\ncrates\\nlorry"))
    reports = analysed(
        agent_traffic.exchange([agent_traffic.user("Another talk of 40 crates.")], "On Friday."),
        agent_traffic.exchange([ask], look),
        agent_traffic.exchange([ask, agent_traffic.assistant(look), found], "40 crates, by lorry on Friday."),
    )
    assert first_entry(words, reports[-1], reports) == entry


def test_the_phrases_on_offer_begin_with_figures_and_codes():
    said = "Order B-77 of 12.5 kg costs $40, or 15% less. See notes/plums.md about that order."
    assert phrases_in([{"type": "text", "text": said}]) == [
        *("12.5 kg", "$40", "15%", "B-77", "notes/plums.md"),
        *("Order", "costs", "less", "notes", "plums", "about", "that"),
    ]
