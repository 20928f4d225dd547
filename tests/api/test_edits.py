"""Edits to blocks, markers and betas, and that those who make them agree."""

import pytest

from inspector.advice.appending import with_betas_for
from inspector.api.edits import marked_at_end, marker_for, with_betas_in_body, without_beta
from inspector.api.envelope import Envelope
from inspector.api.message import Message
from inspector.api.request import Request
from inspector.lineage.carrying import Carried
from inspector.rules.examples import AGAIN, ASK, MARK, assistant, text, tool, user
from tests.support.helpers import body


def adding(name, **fields):
    return {"type": "tool_addition", "tool": {"type": "tool_definition", "definition": tool(name) | fields}}


def test_a_marker_at_the_end_is_the_only_one():
    message = Message.of(user(text("One.", cache_control=MARK), adding("look", cache_control=MARK), text("Two.")))
    hour = {"type": "ephemeral", "ttl": "1h"}
    assert marked_at_end(message, marker_for("1h")) == [text("One."), adding("look"), text("Two.", cache_control=hour)]
    assert marked_at_end(message, marker_for(None)) == [text("One."), adding("look"), text("Two.")]


def test_a_carried_edit_loses_the_marker_of_an_inline_tool_when_the_agent_does():
    def request(block, *later):
        return Request.of(body(ASK, {"role": "system", "content": [block]}, *later))

    held = Carried.onto(request(adding("look", cache_control=MARK)), [])
    (edit,) = held.edits_to(request(adding("peer", cache_control=MARK)))
    sent = Carried.onto(request(adding("look"), assistant("Yes."), AGAIN), [edit]).request
    assert sent.get("messages", 1, "content") == [adding("peer")]


def test_betas_set_in_the_body_replace_those_of_the_header():
    request = Request.of(body(ASK, betas=["b"]), Envelope(betas=("a",)))
    assert with_betas_in_body(request, ["c", "b"]).betas == ("c", "b")
    assert without_beta(request, "a").get("betas") == ["b"]
    assert without_beta(request, "a").betas == ("b",)


@pytest.mark.parametrize(("platform", "is_in_body"), [(None, False), ("bedrock", True)])
def test_a_remedy_puts_a_beta_where_the_platform_wants_it(platform, is_in_body):
    request = with_betas_for(Request.of(body(ASK), Envelope(betas=(), platform=platform)), ["tool-change"])
    (beta,) = request.betas
    expected = ([beta], ()) if is_in_body else (None, (beta,))
    assert (request.get("anthropic_beta"), request.envelope.betas) == expected
