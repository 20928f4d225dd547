"""What comes and goes in a prompt, and what that does to its size."""

import pytest

from inspector.api.pool import MessagePool
from inspector.api.request import Request
from inspector.prompt.prompt import Prompt
from inspector.rules.examples import (
    AGAIN,
    ASK,
    TOOLS,
    assistant,
    call,
    reminder,
    result,
    system,
    text,
    thought,
    user,
)
from tests.support.helpers import LONG, body


def prompt_of(*messages, **settings):
    return Prompt(Request.of(body(*messages, **settings)))


def editing(kind, **options):
    return {"context_management": {"edits": [{"type": kind, **options}]}}


def test_a_live_reminder_costs_what_its_text_does():
    as_text = prompt_of(user(text("Well?"), text(LONG))).tokens()
    assert prompt_of(user("Well?"), reminder(LONG)).tokens() == as_text > 500


def test_context_editing_keeps_the_last_three_results_and_takes_the_others_off_the_size():
    def loop(*contents):
        pairs = [(assistant(call(f"toolu_{n}")), user(result(f"toolu_{n}", x))) for n, x in enumerate(contents)]
        return [ASK, *(message for pair in pairs for message in pair)]

    edit = editing("clear_tool_uses_20250919", trigger={"type": "tool_uses", "value": 1})
    prompt = prompt_of(*loop(LONG, LONG, "Frost", "Thaw", "Snow"), **edit)
    assert [path[1] for path in prompt.clearing.results] == [2, 4]
    assert prompt.tokens() == pytest.approx(prompt_of(*loop("", "", "Frost", "Thaw", "Snow"), **edit).tokens(), abs=1)


@pytest.mark.parametrize(("keep", "blocks"), [({"type": "thinking_turns", "value": 1}, 1), ("all", 3)])
def test_context_editing_keeps_the_thinking_of_the_last_turns(keep, blocks):
    turns = [message for n in range(3) for message in (assistant(thought(f"sig{n}"), text("Open.")), AGAIN)]
    _, unknown = prompt_of(ASK, *turns, **editing("clear_thinking_20251015", keep=keep)).estimate(None)
    assert unknown == blocks


@pytest.mark.parametrize(("signed", "state"), [({"signature": "c2ln"}, "offered"), ({}, "withdrawn")])
def test_a_compaction_on_demand_undoes_earlier_tool_changes(signed, state):
    removal = system({"type": "tool_removal", "tool": {"type": "tool_reference", "name": "forecast"}})
    summary = assistant({"type": "compaction", "content": "A question about a pass."} | signed)
    assert prompt_of(ASK, removal, summary, AGAIN, tools=TOOLS).step.tools.get("forecast").state == state


def test_a_long_text_is_held_once_and_its_message_keeps_its_bytes():
    data = "QUJD" * 20_000
    first = Request.of(body(user(text(data)), user(text(data, cache_control={"type": "ephemeral"})), user(text(data))))
    plain, marked, again = first.messages
    assert (plain is again, plain.blocks[0].text() is marked.blocks[0].text()) == (True, True)
    assert plain.raw == b'{"role": "user", "content": [{"type": "text", "text": "%b"}]}' % data.encode()


@pytest.mark.parametrize("kept", [0, 2, 6])
def test_a_sliding_window_has_the_prompts_that_each_request_has_by_itself(kept):
    pool = MessagePool()
    turns = [message for n in range(8) for message in (assistant(call(f"toolu_{n}")), user(result(f"toolu_{n}")))]
    bodies = [body(ASK, *turns[max(0, end - kept) : end], tools=TOOLS) for end in range(0, len(turns), 2)]
    requests = [Request.of(each, pool=pool) for each in bodies]
    for request in (*requests, *reversed(requests)):  # going back asks for passes that were let go
        resumed = Prompt(request)
        alone = Prompt(Request.of(request.body))
        assert (resumed.tokens(), resumed.step.end.key) == (alone.tokens(), alone.step.end.key)
