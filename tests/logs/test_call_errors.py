"""The API's refusal is read the same way from every client's exception."""

import pytest

from inspector.logs.call_errors import CallError, quoted_refusal

BODY = '{"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}, "request_id": "req_7"}'


@pytest.mark.parametrize(
    "text",
    [
        "Error code: 529 - " + BODY.replace('"', "'"),
        f"Traceback:\nanthropic.OverloadedError: Error code: 529 - {BODY}\n",
        f"Error: 529 {BODY}\n    at main",
        f"API Error: 529 {BODY} · try again soon",
        f"The call failed. API Error: 529 {BODY}",
        "529 Busy (request_id: req_7, path: /v1/messages, type: overloaded_error)",
    ],
)
def test_every_wording_gives_the_whole_error(text):
    assert quoted_refusal(text) == CallError(status=529, kind="overloaded_error", message="Busy", request_id="req_7")


@pytest.mark.parametrize("said", ["Bad gateway", "{'error': ...}", "{broken}", "<html>{}"])
def test_what_is_no_body_is_the_message(said):
    assert quoted_refusal(f"502 {said}") == CallError(status=502, message=said)


def test_a_number_within_a_sentence_is_no_status():
    assert quoted_refusal("Timed out after 500 ms") is None
