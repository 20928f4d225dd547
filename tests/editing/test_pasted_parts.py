"""Messages and tools that are pasted into an open request."""

import json

import pytest

from inspector.api.placeholders import placeholder_for
from inspector.editing.pasted_parts import pasted_into
from inspector.rules.examples import AGAIN, ANSWER, ASK, TOOLS, case


def test_a_paste_takes_the_place_of_the_placeholder_under_the_cursor():
    request = case(placeholder_for("history"), AGAIN, tools=placeholder_for("TOOLS")).request()
    request = pasted_into(request, ("messages", 0), json.dumps([ASK, ANSWER])).request
    request = pasted_into(request, ("tools",), f"```python\nTOOLS = {TOOLS!r}\n```").request
    assert (request.get("messages"), request.get("tools")) == ([ASK, ANSWER, AGAIN], TOOLS)


def test_a_message_goes_after_the_one_under_the_cursor():
    edit = pasted_into(case(ASK, AGAIN).request(), ("messages", 0, "content", 0), json.dumps(ANSWER))
    assert (edit.request.get("messages"), edit.path) == ([ASK, ANSWER, AGAIN], ("messages", 1))


@pytest.mark.parametrize("text", ["", "4", "[]", "messages.4", json.dumps({"messages": [ASK]}), "{'role': "])
def test_anything_else_is_not_inserted(text):
    assert pasted_into(case().request(), (), text) is None
