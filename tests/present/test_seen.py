"""What the model sees."""

import pytest

import inspector
from inspector.api.models import load_catalog
from inspector.api.request import Request
from inspector.present.request.overview import differences
from inspector.present.request.seen import reply_section
from inspector.present.request.sizes import CacheExtent, size_label
from inspector.present.spans import text_of
from inspector.prompt.prompt import Prompt
from inspector.rules.examples import (
    AGAIN,
    ANSWER,
    ASK,
    CALL,
    HOUR,
    MARK,
    RESULT,
    RULE,
    SEARCH_CALL,
    SEARCH_RESULT,
    SERVER,
    TOOLS,
    TOOLSET,
    addition,
    assistant,
    call,
    inline,
    reminder,
    result,
    system,
    text,
    thought,
    tool,
    user,
)
from tests.support.helpers import LONG, analysed, answered, body, write, write_log

BRIEF = reminder("Be brief.")
SECOND = (assistant(call("toolu_2")), user(result("toolu_2", cache_control=MARK)))


def states(*messages, at=None):
    return [message.state for message in inspector.render(body(*messages), at=at).messages]


def removal(name):
    return {"type": "tool_removal", "tool": {"type": "tool_reference", "name": name}}


def effort(level):
    return system(output_config={"effort": level})


@pytest.fixture
def shown(cli):
    return lambda request: cli("render", write(request)).out


def test_only_the_reminders_after_the_last_user_message_are_shown():
    seen = states(ASK, CALL, RESULT, BRIEF, *SECOND, BRIEF, reminder("The plough is out."))
    assert [n for n, state in enumerate(seen) if state != "shown"] == [3]


def test_an_assistant_turn_does_not_clear_a_reminder():
    assert states(ASK, BRIEF, assistant(SEARCH_CALL, SEARCH_RESULT))[1] == "shown"


def test_a_reminder_was_alive_for_the_reply_after_it():
    assert states(ASK, BRIEF, ANSWER, AGAIN, at=2) == ["shown", "shown"]


def test_cleared_text_is_not_shown_and_costs_nothing(shown):
    assert "Be brief" not in (out := shown(body(ASK, BRIEF, ANSWER, AGAIN)))
    assert "cleared by messages.3" in out
    sizes = [inspector.render(body(ASK, *extra, ANSWER, AGAIN)).tokens for extra in ((), (reminder(LONG),))]
    assert sizes[0] == sizes[1]


def test_tools_come_and_go():
    tools = [tool("forecast"), tool("webcam", defer_loading=True)]
    first, second = system(removal("forecast"), addition("webcam")), system(addition("forecast"), inline(tool("toll")))
    request = body(ASK, first, ANSWER, AGAIN, second, tools=tools)
    assert inspector.render(request, at=1).tools == {"forecast": "offered", "webcam": "deferred"}
    assert inspector.render(request, at=2).tools == {"forecast": "withdrawn", "webcam": "offered"}
    assert inspector.render(request).tools == dict.fromkeys(("forecast", "webcam", "toll"), "offered")


def test_a_redefinition_replaces_and_a_repeat_changes_nothing(shown):
    old, new = inline(tool("toll", description="Old.")), inline(tool("toll", description="New."))
    out = shown(body(ASK, system(old, old, new), tools=TOOLS))
    assert out.index("defined here") < out.index("changes nothing") < out.index("replaces the earlier definition")


def test_an_mcp_server_joins_and_lists_its_tools():
    listing = {"type": "mcp_tool_listing", "mcp_server_name": "roads", "tools": [tool("closures")]}
    request = body(ASK, system(inline(TOOLSET)), assistant(listing, text("Open.")), AGAIN)
    request |= {"tools": TOOLS, "mcp_servers": [SERVER]}
    assert inspector.render(request).tools["roads_closures"] == "offered"
    assert not [x for x in inspector.check(request) if x.severity != "note"]


def test_effort_waits_for_the_users_input():
    loop = (ASK, CALL, RESULT, effort("low"), *SECOND)
    waiting, started = (inspector.render(body(*x)).effort for x in (loop, (*loop, ANSWER, AGAIN)))
    assert (waiting.level, waiting.pending) == (load_catalog().default.default_effort, "low")
    assert (started.level, started.pending) == ("low", None)


def test_the_automatic_breakpoint_skips_reminders():
    request = body(ASK, BRIEF, cache_control=MARK, system=[text(LONG, cache_control=HOUR)])
    points = [(x.path, x.ttl, x.automatic) for x in inspector.render(request).breakpoints]
    assert points == [("system.0", "1h", False), ("messages.0.content.0", "5m", True)]


def test_neighbours_of_one_role_are_one_turn(shown):
    out = shown(body(ASK, AGAIN, RULE, RULE))
    assert (out.count("USER"), out.count("SYSTEM")) == (1, 1)


def test_every_block_is_readable(shown):
    image = {"type": "image", "source": {"type": "url", "url": "https://roads.example/cam.png"}}
    out = shown(body(user(image, {"type": "hologram", "depth": 3}), CALL, RESULT, tools=TOOLS))
    assert all(part in out for part in ("cam.png", '"depth": 3', "→ forecast", "← forecast  Frost", "+ tokens"))


def test_compaction_replaces_what_came_before():
    summary = assistant({"type": "compaction", "content": "They asked about the pass."}, text("Open."))
    assert states(ASK, ANSWER, AGAIN, summary, AGAIN) == ["compacted"] * 3 + ["shown"] * 2


def test_earlier_thinking_is_kept_or_stripped_by_model(shown):
    forgetful = next(x.id for x in load_catalog().models.values() if not x.keeps_thinking)
    request = body(ASK, assistant(thought(), text("Open.")), AGAIN)
    assert "stripped" not in shown(request)
    assert "stripped" in shown(request | {"model": forgetful})


def test_context_editing_is_predicted_until_the_record_says_otherwise(shown, cli):
    uses = {"type": "tool_uses", "value": 1}
    edit = {"type": "clear_tool_uses_20250919", "trigger": uses, "keep": uses}
    request = body(ASK, CALL, RESULT, *SECOND, tools=TOOLS, context_management={"edits": [edit]})
    assert "would be cleared" in shown(request)
    line = answered(request)
    line["response"]["context_management"] = {"applied_edits": []}
    assert "cleared" not in cli("render", write_log([line])).out


def test_recorded_usage_anchors_the_estimate(cli):
    log = write_log([answered(body(user(LONG)), input_tokens=2_000)])
    assert cli("render", "--json", log).lines[0]["tokens"] == 2_000


def test_the_preamble_on_tools_is_not_charged_to_the_first_tool():
    prompt = Prompt(Request.of(body(ASK, tools=[tool("a"), tool("a")])))
    assert size_label(prompt, ("tools", 0)) == size_label(prompt, ("tools", 1))


def test_the_record_outranks_the_forecast_on_what_was_read():
    marked = body(user(text(LONG, cache_control=MARK)), system=[text(LONG, cache_control=MARK)])

    def uses(**usage):
        (report,) = analysed(answered(marked, **usage))
        extent = CacheExtent.of(report.prompt(), report.outcome.forecast, report.exchange.usage)
        return [extent.use_of(path) for path in (("system", 0), ("messages", 0))]

    assert uses() == ["written", "written"]
    assert uses(cache_read_input_tokens=1_300, cache_creation_input_tokens=1_300) == ["read", "written"]
    assert uses(cache_read_input_tokens=2_600) == ["read", "read"]
    assert uses(input_tokens=2_600) == ["uncached", "uncached"]


def test_an_mcp_tool_that_is_no_longer_served_stays_withdrawn():
    def listing(*names):
        return assistant({"type": "mcp_tool_listing", "mcp_server_name": "roads", "tools": list(map(tool, names))})

    again = {"type": "tool_addition", "tool": {"type": "mcp_toolset_reference", "server_name": "roads"}}
    messages = ASK, listing("a", "b"), AGAIN, listing("a"), AGAIN, system(again)
    tools = inspector.render(body(*messages, tools=[TOOLSET], mcp_servers=[SERVER])).tools
    assert tools == {"roads_a": "offered", "roads_b": "withdrawn"}


def test_thinking_that_the_api_will_drop_is_not_shown_as_read(cli):
    def log(behaviour):
        thinking = {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": behaviour}}
        reply = (thought(thinking="The plough is late."), text("Shut."))
        first = body(ASK, system="It is Monday.", thinking=thinking)
        second = body(ASK, assistant(*reply), AGAIN, system="It is Tuesday.", thinking=thinking)
        return write_log([answered(first, *reply), {"request": second}])

    dropped = cli("render", log("drop_block")).out
    assert "thinking dropped since what came before it has changed" in dropped
    assert "plough" not in dropped
    assert "stale" in cli("render", log("error")).out


def test_thinking_that_a_recorder_removed_is_marked(shown):
    out = shown(body(ASK, assistant(thought(thinking="<REDACTED>"), text("Open.")), AGAIN))
    assert "∴ thinking  ░ text removed by the recorder" in out


def test_a_server_result_is_named_by_its_tool_and_not_by_its_id(shown):
    for blocks in ((SEARCH_CALL, SEARCH_RESULT), (SEARCH_RESULT,)):
        out = shown(body(ASK, assistant(*blocks)))
        assert "← web_search" in out
        assert "srvtoolu" not in out
    reply = reply_section([SEARCH_CALL, SEARCH_RESULT])
    assert [piece.title for piece in reply.pieces] == ["→ web_search", "← web_search"]


def test_a_tool_input_reads_as_fields_with_real_line_breaks(shown):
    arguments = {"file_path": "a.py", "content": "def up():\n    return 1", "flags": {"force": True}, "ids": [1, 2]}
    lines = shown(body(ASK, assistant(call(name="write", input=arguments)))).splitlines()
    assert [line[18:] for line in lines[-8:]] == [
        "→ write",
        "file_path: a.py",
        "content:",
        "  def up():",
        "      return 1",
        "flags:",
        "  force: true",
        "ids: 1, 2",
    ]


def test_a_compaction_shows_the_tools_that_it_carries(shown):
    changes = [inline(tool("toll", description="Prices the road.")), removal("forecast")]
    summary = {"type": "compaction", "content": "They asked.", "signature": "c2ln", "tool_changes": changes}
    out = shown(body(assistant(summary), AGAIN, tools=TOOLS))
    assert "+ toll()  Prices the road." in out
    assert "− forecast" in out


def test_the_sizes_of_the_rows_add_up_to_the_size_at_the_breakpoint():
    marked = user(result(cache_control=MARK))
    request = Request.of(body(ASK, reminder(LONG), CALL, marked, BRIEF, tools=TOOLS, system="Be kind."))
    prompt = Prompt(request)
    rows = [("tools",), ("system",), *(("messages", index) for index in range(4))]
    sizes = [int(size_label(prompt, path).lstrip("~")) for path in rows]
    assert sizes[3] == 0  # the cleared reminder
    assert sum(sizes) == prompt.tokens(prompt.breakpoints[0].place)


def test_one_line_sums_up_the_differences():
    change = system(removal("forecast"), inline(tool("toll")), inline(tool("webcam")))
    messages = (ASK, BRIEF, CALL, RESULT, change, effort("low"))
    prompt = Prompt(Request.of(body(*messages, tools=TOOLS, output_config={"effort": "high"})))
    assert text_of(differences(prompt)) == "6 messages → 4 seen · 1 cleared · tools +2 −1 · effort high, low pending"


def test_the_line_counts_reminders_and_effort_changes_before_and_after_the_last_user_message():
    reminder = {"role": "system", "content": "Be brief.", "clear_at": "next_user_message"}
    directive = {"role": "system", "content": [], "output_config": {"effort": "low"}}
    ask = {"role": "user", "content": "Is the pass open?"}
    answer = {"role": "assistant", "content": "It is."}
    messages = [ask, reminder, answer, directive, ask, reminder, answer, ask, reminder, directive]
    prompt = Prompt(Request.of({"messages": messages}))
    assert text_of(differences(prompt)).startswith("10 messages → 6 seen · 2 cleared")
    assert text_of(differences(prompt.at(6))).startswith("10 messages → 4 seen · 1 cleared")
