"""A toolset is in the prompt if any of its enabled members is not deferred."""

import pytest

from inspector.api.envelope import Envelope
from inspector.api.pool import MessagePool
from inspector.api.request import Request
from inspector.prompt.prompt import Prompt
from inspector.rules.api_types import TABLE
from inspector.rules.examples import ASK, COMPUTER, MARK, SERVER, TOOLS, TOOLSET, inline, system
from tests.support.helpers import body, write

LATER, NOW, OFF = {"defer_loading": True}, {"defer_loading": False}, {"enabled": False}
PINNED = {"tools": [{"name": name, "input_schema": {"type": "object"}} for name in ("closures", "tolls")]}
BROWSER = {"type": "browser_toolset_20260801"}
BUT_TOLLS = TOOLSET | {"default_config": LATER, "configs": {"tolls": NOW}}


def members(record):
    return list(TABLE.records[TABLE.records[record]["configs"].variants[""]])


@pytest.mark.parametrize(
    ("toolset", "in_prompt"),
    [
        (BUT_TOLLS, True),
        (BUT_TOLLS | PINNED, True),
        (TOOLSET | {"default_config": LATER}, False),
        (TOOLSET | {"default_config": LATER, "configs": {"tolls": NOW | OFF}}, False),
        (TOOLSET | PINNED | {"default_config": LATER, "configs": {"gone": NOW}}, False),
        (TOOLSET | {"configs": {"tolls": LATER}}, True),
        (TOOLSET | PINNED | {"configs": {"tolls": LATER}}, True),
        (TOOLSET | PINNED | {"configs": {"tolls": LATER, "closures": LATER}}, False),
        (TOOLSET | {"default_config": OFF, "configs": {"tolls": LATER | {"enabled": True}}}, False),
        (COMPUTER | {"configs": {"zoom": LATER}}, True),
        (COMPUTER | {"configs": dict.fromkeys(members("ComputerToolset20260801"), LATER)}, False),
        (BROWSER | {"configs": {"navigate": LATER}}, True),
        (BROWSER | {"configs": dict.fromkeys(members("BrowserToolset20260801"), LATER)}, False),
    ],
)
def test_a_toolset_and_its_breakpoint_are_in_the_prompt_if_a_member_is(toolset, in_prompt):
    request = body(ASK, tools=[*TOOLS, toolset | {"cache_control": MARK}], mcp_servers=[SERVER])
    prompt = Prompt(Request.of(request, Envelope(), MessagePool()))
    [point] = prompt.explicit
    assert len(prompt.declared.section.places) == 1 + in_prompt
    assert (point.place is not None) == in_prompt


@pytest.mark.parametrize(
    ("toolset", "words"),
    [
        (BUT_TOLLS, "deferred but for roads_tolls"),
        (BUT_TOLLS | PINNED, "deferred: roads_closures"),
        (TOOLSET | {"configs": {"tolls": LATER}}, "deferred: roads_tolls"),
    ],
)
def test_the_deferred_members_of_a_toolset_are_named(cli, toolset, words):
    assert words in cli("render", write(body(ASK, tools=[toolset], mcp_servers=[SERVER]))).out


def test_an_inline_toolset_shows_the_member_that_it_offers(cli):
    shown = cli("render", write(body(ASK, system(inline(BUT_TOLLS)), tools=TOOLS, mcp_servers=[SERVER]))).out
    assert "roads_tolls" in shown
    assert "is defined here, but" not in shown
