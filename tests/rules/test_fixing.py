"""One cause gives one finding, and its fix ends in an accepted request that has lost nothing."""

import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.api.envelope import Envelope
from inspector.api.path import spell
from inspector.api.request import Request
from inspector.prompt.prompt import Prompt
from inspector.rules.engine import check, errors
from inspector.rules.examples import (
    AGAIN,
    ANSWER,
    ASK,
    CALL,
    IMAGE,
    RESULT,
    RULE,
    SEARCH,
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
    tool,
    user,
)
from inspector.rules.fixing import fix_all, fix_one
from inspector.rules.registry import RULES
from tests.support.helpers import body
from tests.support.strategies import damaged, requests

HAIKU = "claude-haiku-4-5"
FEET = system("Give heights in feet.")


def checked(request):
    return check(Prompt(request))


def found(written, **envelope):
    findings = errors(checked(Request.of(written, Envelope(**envelope))))
    return [(finding.rule.name, spell(finding.path), finding.message) for finding in findings]


def fixed(written, *, unsafe=False, **envelope):
    outcome = fix_all(Request.of(written, Envelope(**envelope)), checked, unsafe=unsafe)
    assert errors(outcome.findings) == []
    return outcome.request.body


def effort(level, *content):
    return system(*content, output_config={"effort": level})


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        ((ASK, RULE, AGAIN, FEET), (ASK, AGAIN, RULE, FEET)),
        ((ASK, ANSWER, RULE, AGAIN, FEET, AGAIN), (ASK, ANSWER, AGAIN, AGAIN, RULE, FEET)),
        ((ASK, CALL, RULE, RESULT, FEET, ANSWER, AGAIN), (ASK, CALL, RESULT, RULE, FEET, ANSWER, AGAIN)),
        (
            (ASK, effort("low", "Be quick."), AGAIN, effort("max"), AGAIN),
            (ASK, AGAIN, AGAIN, effort("low", "Be quick."), effort("max")),
        ),
    ],
)
def test_a_moved_system_message_stays_ahead_of_a_later_one(messages, expected):
    request = Request.of(body(*messages, tools=TOOLS))
    findings = checked(request)
    assert fix_one(request, findings, findings[0], checked).request.body["messages"] == list(expected)
    assert fixed(body(*messages, tools=TOOLS))["messages"] == list(expected)


def test_a_tool_change_taken_from_a_user_turn_stays_ahead_of_a_later_one():
    removal = system({"type": "tool_removal", "tool": addition()["tool"]})
    messages = fixed(body(user(text("Look."), addition()), AGAIN, removal, tools=TOOLS), unsafe=True)["messages"]
    assert messages == [user(text("Look.")), AGAIN, system(addition()), removal]


def test_a_move_says_where_it_lands():
    [finding] = errors(checked(Request.of(body(ASK, CALL, RULE, RESULT, tools=TOOLS))))
    assert (finding.fix.label, finding.fix.target) == ("move it after messages.3", ("messages", 3))


def test_a_model_without_system_messages_gets_all_that_they_said_another_way():
    webcam = tool("webcam")
    written = body(
        *(ASK, RULE, reminder("Cleared by now."), ANSWER, AGAIN, FEET, system(inline(webcam)), reminder("Be brief.")),
        model=HAIKU,
        system="You report on roads.",
        tools=TOOLS,
    )
    after = fixed(written, unsafe=True)
    assert [block["text"] for block in after["system"]] == ["You report on roads.", RULE["content"], FEET["content"]]
    assert after["messages"] == [ASK, ANSWER, AGAIN, user("Be brief.")]
    assert after["tools"] == [*TOOLS, webcam]


def test_a_misplaced_message_on_such_a_model_is_one_finding():
    [(rule, path, _)] = found(body(ASK, reminder("Be brief."), AGAIN, model=HAIKU, betas=[]))
    assert (rule, path) == ("unsupported-by-model", "messages.1")


def test_a_platform_without_tool_changes_gets_the_tools_that_are_in_force():
    removal = {"type": "tool_removal", "tool": addition()["tool"]}
    written = body(ASK, system(addition("webcam"), removal), tools=[*TOOLS, tool("webcam", defer_loading=True)])
    after = fixed(written, platform="bedrock")
    assert (after["messages"], after["tools"]) == ([ASK], [tool("webcam")])


def test_a_model_without_effort_by_message_gets_the_level_in_force():
    after = fixed(body(ASK, ANSWER, effort("low"), AGAIN, model="claude-opus-4-8"))
    assert (after["messages"], after["output_config"]) == ([ASK, ANSWER, AGAIN], {"effort": "low"})


def test_a_result_in_a_later_turn_is_one_finding_that_names_what_splits_them():
    written = body(ASK, CALL, AGAIN, ANSWER, user(result(), text("Well?")), tools=TOOLS)
    message = "messages.2 splits this call from its result, which is in messages.4."
    assert found(written) == [("missing-result", "messages.1.content.0", message)]
    assert fixed(written)["messages"] == [
        ASK,
        CALL,
        user(result(), text(AGAIN["content"])),
        ANSWER,
        user(text("Well?")),
    ]


def test_so_is_a_server_result():
    written = body(ASK, assistant(SEARCH_CALL), AGAIN, assistant(SEARCH_RESULT, text("Yes.")), AGAIN, tools=[SEARCH])
    message = "messages.2 splits this call from its result, which is in messages.3."
    assert found(written) == [("server-call-unpaired", "messages.1.content.0", message)]
    assert fixed(written)["messages"][1:4] == [assistant(SEARCH_CALL, SEARCH_RESULT), AGAIN, assistant(text("Yes."))]


@pytest.mark.parametrize(
    ("messages", "rule"),
    [
        ((ASK, CALL, user(result("TOOLU-1"))), "orphan-result"),
        ((user(text(ASK["content"]), result()), CALL), "orphan-result"),
        ((ASK, assistant(call(), result())), "block-in-wrong-role"),
        ((ASK, assistant(call("toolu.1")), user(result("toolu.1"))), "call-id-form"),
        ((ASK, assistant(call(), call()), user(result(), result())), "duplicate-call-id"),
        ((ASK, CALL, user({"type": "tool_result", "tool_call_id": "toolu_1", "content": "Frost"})), "block-shape"),
    ],
    ids=["a slip in the id", "swapped", "wrong role", "a dot in the id", "all twice", "another API's field"],
)
def test_a_broken_pair_is_one_finding_and_is_fixed_whole(messages, rule):
    written = body(*messages, tools=TOOLS)
    assert [name for name, _, _ in found(written)] == [rule]
    assert fixed(written)["messages"][1:] == [CALL, RESULT]


def test_two_calls_with_one_id_each_keep_their_own_result():
    calls = assistant(call(), call(name="webcam"))
    after = fixed(body(ASK, calls, user(result(content="Frost"), result(content="Fog")), tools=TOOLS))
    assert after["messages"][2] == user(result(content="Frost"), result("toolu_1_1_1", "Fog"))
    assert after["messages"][1] == assistant(call(), call("toolu_1_1_1", "webcam"))


def test_a_result_whose_call_was_trimmed_away_keeps_what_it_says():
    [message] = fixed(body(user(result(content=[text("Frost"), IMAGE]))))["messages"]
    source = {"type": "content", "content": [text("Frost")]}
    assert message["content"] == [
        {"type": "document", "title": "Output of an earlier tool call", "source": source},
        IMAGE,
    ]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (body(ASK, system(addition("forecast")), tools=[tool("mcp__met__forecast")]), "mcp__met__forecast"),
        (body(ASK, system(addition("Fore-cast")), tools=TOOLS), "forecast"),
        (body(ASK, model=HAIKU, tools=TOOLS, tool_choice={"type": "tool", "name": "forcast"}), "forecast"),
        (
            body(
                ASK,
                mcp_servers=[SERVER],
                tools=[TOOLSET | {"mcp_server_name": "road"}],
                betas=["mcp-client-2025-11-20"],
            ),
            "roads",
        ),
        (body({"role": "User", "content": "Is it open?"}), "user"),
        (body(ASK, output_config={"effort": "hihg"}), None),
        (body(ASK, output_config={"effort": "x-high"}), "xhigh"),
    ],
)
def test_an_unknown_name_suggests_the_near_one(written, meant):
    [(_, _, message)] = found(written)
    if meant:
        assert message.endswith(f"Did you mean `{meant}`?")
        assert meant in json.dumps(fixed(written, unsafe=True))
    else:
        assert "Did you mean" not in message


def test_a_beta_with_the_wrong_date_is_named_and_replaced():
    written = body(ASK, reminder("Be brief."), betas=["mid-conversation-system-clear-at-2026-08-12"])
    assert found(written)[0][2].endswith("2026-08-21, not mid-conversation-system-clear-at-2026-08-12.")
    assert fixed(written)["betas"] == ["mid-conversation-system-clear-at-2026-08-21"]


def test_features_that_lack_the_same_beta_are_one_finding():
    assert len(found(body(ASK, system(inline(tool("webcam"))), tools=TOOLS, betas=[]))) == 1


def test_another_apis_body_is_one_finding():
    messages = [RULE, ASK, {"role": "assistant", "tool_calls": []}, {"role": "tool", "content": "Frost"}]
    assert [rule for rule, _, _ in found(body(*messages, max_completion_tokens=5))] == ["another-api"]


def test_a_renamed_tool_is_renamed_in_its_calls_but_not_in_their_input():
    made = call(name="road.status", input={"type": "tool_use", "name": "road.status"})
    after = fixed(body(ASK, assistant(made), RESULT, tools=[tool("road.status")]))
    assert after["tools"] == [tool("road_status")]
    assert after["messages"][1] == assistant(made | {"name": "road_status"})


@pytest.mark.parametrize(
    "messages",
    [
        [user(*[text("")] * 1000, text("Is it open?"))],
        [user(text(""), text("Is it open?")), ANSWER] * 500 + [ASK],
        [ASK, ANSWER, RULE] * 200 + [ASK],
        [ASK, CALL] * 200,
    ],
    ids=["in one message", "in many", "misplaced messages", "missing results"],
)
def test_many_faults_of_one_kind_take_few_checks(messages):
    checks = []

    def counting(request):
        checks.append(request)
        return check(Prompt(request), ignore=["call-id-reused"])

    assert errors(fix_all(Request.of(body(*messages, tools=TOOLS)), counting).findings) == []
    assert len(checks) <= 3


@pytest.mark.parametrize(
    "written",
    [
        body() | {"messages": {"role": "\ud83d", "content": "Open?"}},
        body(ASK, system(inline(tool("webcam"))), tools=[tool(["forecast"])], model=HAIKU),
    ],
    ids=["messages that are no list", "a name that is no string"],
)
def test_a_request_that_no_fix_helps_keeps_its_error(written):
    assert errors(fix_all(Request.of(written), checked).findings)


def count_errors(findings):
    return Counter(finding.rule for finding in errors(findings))


@given(requests(), st.data())
def test_a_fix_removes_its_finding_adds_no_error_and_keeps_all_text(written, data):
    written["messages"].insert(data.draw(st.integers(0, len(written["messages"]) - 1)), system("A stray one."))
    request = Request.of(written | {"betas": []})
    texts = {block.text() for message in request.messages for block in message.blocks}
    findings = checked(request)
    for finding in errors(findings):
        if finding.fix and (outcome := fix_one(request, findings, finding, checked)):
            assert not count_errors(outcome.findings) - count_errors(findings)
            assert count_errors(outcome.findings)[finding.rule] < count_errors(findings)[finding.rule]
            assert all(words.encode() in outcome.request.to_bytes() for words in texts)


SMALL_EXAMPLES = [rule.failing for rule in RULES.values() if "Repeated" not in repr(rule.failing)]


@given(damaged(st.sampled_from(SMALL_EXAMPLES).map(lambda example: example.request().body), times=2))
def test_fixing_a_damaged_request_never_adds_an_error(written):
    request = Request.of(written if isinstance(written, dict) else {"messages": written})
    assert not count_errors(fix_all(request, checked, unsafe=True).findings) - count_errors(checked(request))


def rules_found(written):
    return [finding.rule.name for finding in checked(Request.of(written)) if finding.severity != "note"]


def without_max_tokens(**settings):
    return {key: value for key, value in body(ASK, **settings).items() if key != "max_tokens"}


def manual(**settings):
    return body(ASK, model=HAIKU, max_tokens=4096, tools=TOOLS, **settings)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (without_max_tokens(max_token=9), body(ASK, max_tokens=9)),
        (without_max_tokens(max_tokens_to_sample=9), body(ASK, max_tokens=9)),
        (
            manual(thinking={"type": "enabled", "budgetTokens": 2000}),
            manual(thinking={"type": "enabled", "budget_tokens": 2000}),
        ),
        (manual(tool_choice="required"), manual(tool_choice={"type": "any"})),
        (manual(tool_choice={"type": "required"}), manual(tool_choice={"type": "any"})),
        (manual(tool_choice={"type": "none", "disable_parallel_tool_use": True}), manual(tool_choice={"type": "none"})),
        (body(ASK, assistant(call(index=0)), RESULT), body(ASK, CALL, RESULT)),
        (body(user(text("Open?", annotations=None))), body(user(text("Open?")))),
        (body(ASK, stream_options={"include_usage": True}), body(ASK)),
    ],
)
def test_a_misnamed_or_leftover_field_is_one_finding_and_is_fixed(written, expected):
    assert len(rules_found(written)) == 1
    assert fixed(written) == expected


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (body(ASK, effort="high"), "`output_config.effort`"),
        (body(ASK, tools=[SEARCH | {"type": "web_search"}]), "`web_search_2026"),
        (body(ASK, tool_choice={"type": "function", "function": {"name": "forecast"}}), "`tool`"),
    ],
)
def test_an_unknown_name_that_takes_a_decision_gets_a_suggestion_and_stays(written, meant):
    [finding] = checked(Request.of(written))
    assert f"Did you mean {meant}" in finding.message
    assert fixed(written) == written


def test_another_apis_parameter_is_named():
    [(rule, path, _)] = found(body(ASK, response_format={"type": "json_object"}))
    assert (rule, path) == ("another-api", "response_format")


GIF = "R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs="
PDF = "JVBERi0xLjQK"


def attached(kind, media_type, data, source="base64"):
    return body(user({"type": kind, "source": {"type": source, "media_type": media_type, "data": data}}))


def called_with(value):
    return body(ASK, assistant(call(input=value)), RESULT)


def with_parameter(definition):
    return body(ASK, tools=[tool(input_schema={"type": "object", "properties": {"road": definition}})])


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (attached("image", "application/pdf", PDF), attached("document", "application/pdf", PDF)),
        (attached("document", "image/png", GIF), attached("image", "image/gif", GIF)),
        (attached("document", "text/csv", "YSxi"), attached("document", "text/plain", "a,b", source="text")),
        (called_with('{"day": 1}'), called_with({"day": 1})),
        (called_with(""), called_with({})),
        (body(ASK, tools=[tool(input_schema='{"type": "object"}')]), body(ASK, tools=TOOLS)),
        (with_parameter({"type": "any"}), with_parameter({})),
        (with_parameter("str"), with_parameter({"type": "string"})),
    ],
)
def test_a_value_in_the_wrong_form_keeps_its_content(written, expected):
    assert len(found(written)) == 1
    assert fixed(written) == expected


@pytest.mark.parametrize("value", ['{"day": ', [1]])
def test_an_input_that_is_no_object_is_kept_under_a_guessed_name(value):
    assert fixed(called_with(value), unsafe=True) == called_with({"input": value})
