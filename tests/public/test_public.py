import copy
import io
import pickle
from pathlib import Path

import anthropic
import pydantic
import pytest
from anthropic.types import TextBlock

import inspector
from inspector.rules.examples import AGAIN, ASK, MARK, RULE, assistant, reminder, user
from tests.support.helpers import AGENT_LOG, LONG, body, write

# The header of a PNG file of 9,000 by 10 pixels, which is wider than the API takes
TOO_WIDE = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + (9000).to_bytes(4) + (10).to_bytes(4) + b"\x08\x02\0\0\0" + bytes(40)


class Closure(pydantic.BaseModel):
    road: str


def picture(data):
    return user({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}})


def chat(systems):
    """The bodies of one conversation, a turn for each system prompt."""
    messages = [ASK]
    for number, system in enumerate(systems):
        yield body(*messages, system=system, cache_control=MARK)
        messages += [assistant(f"Open since {number} o'clock."), AGAIN]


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


def test_an_image_is_read_from_a_path_or_a_file_which_stays_unread():
    stream = io.BytesIO(TOO_WIDE)
    from_path = inspector.check(body(picture(write(TOO_WIDE, "wide.png"))))
    assert "9000×10" in from_path[0].message
    assert (inspector.check(body(picture(stream))), stream.read()) == (from_path, TOO_WIDE)
    with pytest.raises(ValueError, match=r"gone\.png: no such file"):
        inspector.check(body(picture(Path("gone.png"))))


def test_an_output_type_counts_as_its_schema():
    schema = {"type": "json_schema", "schema": anthropic.transform_schema(Closure)}
    assert inspector.check(**body(ASK), output_format=Closure) == []
    typed = inspector.render(**body(ASK), output_format=Closure, output_config={"effort": "low"})
    assert typed == inspector.render(**body(ASK), output_config={"effort": "low", "format": schema})
    assert typed.tokens > inspector.render(body(ASK)).tokens


def test_a_generator_passed_by_itself_is_checked_and_said_to_be_used_up():
    with pytest.warns(UserWarning, match=r"pass list\(messages\)") as warned:
        assert inspector.check(**body() | {"messages": iter([ASK, RULE, AGAIN])})[0].path == "messages.1"
    assert warned[0].filename == __file__


def test_a_generator_in_a_request_can_still_be_sent():
    request = body() | {"messages": iter([ASK, RULE, AGAIN])}
    assert inspector.check(request)[0].path == "messages.1"
    assert list(request["messages"]) == [ASK, RULE, AGAIN]


def test_render_takes_the_same_options_as_check():
    assert inspector.render(body(ASK), platform="vertex", api_version="2023-06-01").messages[0].role == "user"


def test_these_are_all_that_is_public():
    assert inspector.__all__ == ["analyse", "check", "recording", "render"]


def test_a_turn_out_of_range_is_a_value_error():
    with pytest.raises(ValueError, match="outside"):
        inspector.render(body(ASK), at=2)


def test_analysed_requests_have_the_keys_of_the_cache_command(cli):
    lines = cli("cache", "--json", AGENT_LOG).lines
    requests = inspector.analyse(AGENT_LOG).requests
    assert len(requests) == len(lines)
    for request, line in zip(requests, lines, strict=True):
        assert all(hasattr(request, key) for key in (*line, "findings"))
        assert (request.request, request.predicted.read) == (line["request"], line["predicted"]["read"])


def test_the_summary_names_cause_place_cost_and_remedy():
    traffic = inspector.analyse(chat([f"It is 10:0{minute}. {LONG}" for minute in range(3)]))
    (miss, _) = traffic.misses
    assert (traffic.hit_rate, traffic.errors, miss.cause) == (0, [], "system-changed")
    assert all(part in traffic.summary() for part in ("system-changed", "system.0", "$", "1 later request"))


def test_the_summary_gives_an_errors_place_and_fix():
    with inspector.recording(offline=True) as traffic, pytest.raises(anthropic.BadRequestError):
        anthropic.Anthropic().messages.create(**body(ASK, RULE, AGAIN))
    assert all(part in traffic.summary() for part in ("1 rejected", "400: messages.1", "Fix: move it"))


def test_a_healthy_conversation_reads_two_thirds():
    traffic = inspector.analyse(chat([LONG] * 3))
    assert (traffic.misses, traffic.hit_rate) == ([], pytest.approx(2 / 3, abs=0.02))
    assert "\n" not in traffic.summary()


def test_a_log_that_is_partly_unreadable_is_an_error():
    with pytest.raises(ValueError, match="line 2"):
        inspector.analyse(write('{"request": {"messages": []}}\n{"request": oops}\n{"request": {}}\n', "log.jsonl"))


def test_a_recording_serves_a_client_made_earlier_and_can_be_read_inside_its_block(server):
    client = anthropic.Anthropic()
    with inspector.recording() as traffic:
        with client.with_options(base_url=traffic.base_url).messages.stream(**body(ASK)) as stream:
            stream.until_done()
        assert traffic.requests[0].observed.uncached == 30
    assert (len(server.received), len(traffic.requests)) == (1, 1)


@pytest.mark.parametrize("copied", [copy.copy, copy.deepcopy, lambda request: pickle.loads(pickle.dumps(request))])
def test_a_copy_of_a_request_has_its_body_and_its_reply(copied):
    with inspector.recording(offline=True, replies=["Open.", "Shut."]) as traffic, anthropic.Anthropic() as client:
        for count in (1, 2):
            client.messages.create(**body(ASK))
            assert len(traffic.requests) == count
    request = copied(traffic.requests[1])
    assert (request.text, request.body, request.reply["content"][0]["text"]) == ("Shut.", body(ASK), "Shut.")
