import anthropic
import pytest
from anthropic.types import TextBlock

import inspector
from inspector.rules.examples import AGAIN, ASK, RULE, assistant, reminder
from tests.helpers import body


def test_a_body_and_the_sdks_arguments_give_the_same():
    request = body(ASK, RULE, AGAIN)
    assert inspector.check(request) == inspector.check(**request, timeout=5, tools=anthropic.omit)
    assert inspector.check(request)[0].path == "messages.1"


def test_blocks_from_a_response_are_taken_as_they_are():
    request = body(ASK, assistant(TextBlock(type="text", text="Open.")), AGAIN)
    assert inspector.check(request) == []


def test_betas_are_read_from_extra_headers():
    findings = inspector.check(**body(ASK, reminder("Go.")), extra_headers={"anthropic-beta": "other-2026-01-01"})
    assert findings[0].rule == "missing-beta"


def test_render_takes_the_same_options_as_check():
    assert inspector.render(body(ASK), platform="vertex", api_version="2023-06-01").messages[0].role == "user"


def test_these_two_are_all_that_is_public():
    assert inspector.__all__ == ["check", "render"]


def test_a_turn_out_of_range_is_a_value_error():
    with pytest.raises(ValueError, match="outside"):
        inspector.render(body(ASK), at=2)
