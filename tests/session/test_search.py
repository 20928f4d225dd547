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
from inspector.session.search import Search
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
