"""What the SDK's types, JSON Schema and the tables of models and platforms allow."""

import subprocess
import sys

import pytest

import inspector
from inspector.rules.examples import (
    AGAIN,
    ANSWER,
    ASK,
    CALL,
    COMPUTER,
    DOCUMENT,
    MARK,
    SEARCH,
    SERVER,
    TOOLS,
    TOOLSET,
    addition,
    assistant,
    call,
    inline,
    result,
    system,
    text,
    tool,
    user,
)
from tests.rules.test_fixing import fixed
from tests.support.helpers import LONG, analysed, body, write

OLD = "2023-06-01"
OLD_COMPUTER = {"type": "computer_20251124", "name": "computer", "display_width_px": 8, "display_height_px": 6}
UPLOADED = user({"type": "image", "source": {"type": "file", "file_id": "file_1"}})


def found(request, *severities, **options):
    wanted = severities or ("error", "warning")
    return [(x.severity, x.rule, x.path) for x in inspector.check(request, **options) if x.severity in wanted]


def advisor(model):
    return [{"type": "advisor_20260301", "name": "advisor", "model": model}]


def with_property(definition, **more):
    return body(ASK, tools=[tool(input_schema={"type": "object", "properties": {"height": definition}}, **more)])


@pytest.mark.parametrize(
    ("request_", "options"),
    [
        (body(ASK, top_p=0.99, temperature=1), {"api_version": OLD}),
        (body(ASK, ANSWER, compaction={"type": "summarize"}, model="claude-opus-5-5"), {"platform": "bedrock-mantle"}),
        (body(ASK, tools=[OLD_COMPUTER], model="claude-opus-5-5"), {"platform": "bedrock"}),
        (body(ASK, tools=[OLD_COMPUTER], model="us.anthropic.claude-opus-5-5"), {}),
        (body(ASK, tools=[SEARCH]), {"platform": "vertex"}),
        (body(ASK, tools=advisor("claude-opus-5"), model="claude-opus-5-6"), {}),
        (body(ASK, tools=advisor("claude-sonnet-4-6"), model="claude-haiku-4-5"), {}),
        (body(ASK, fallbacks="default", model="claude-haiku-5-5"), {}),
        (body(ASK, CALL, tools=TOOLS, resumption={"type": "enabled", "token": "t"}), {}),
        (
            body(ASK, safeguards=[{"type": "classifier"}], system=[text(LONG, cache_control=MARK | {"scope": "org"})]),
            {},
        ),
        (body(ASK, tools=[COMPUTER | {"allowed_callers": ["direct"]}]), {}),
        ([ASK, system(addition("declared_elsewhere"), inline(TOOLSET))], {}),
        ([ASK, CALL, user(result(status="running"))], {}),
        (with_property({"type": "number", "minimum": 0.10, "x-unit": "m", "$ref": "https://far.example/s"}), {}),
    ],
)
def test_a_valid_request_gets_no_error_or_warning(request_, options):
    assert found(request_, **options) == []


@pytest.mark.parametrize(
    ("request_", "platform", "path"),
    [
        (body(ASK, tools=[SEARCH]), "bedrock", "tools.0"),
        (body(ASK, tools=[{"type": "web_fetch_20250910", "name": "web_fetch"}]), "vertex", "tools.0"),
        (body(UPLOADED), "vertex", "messages.0.content.0"),
        (body(ASK, tools=advisor("claude-opus-5-6")), "foundry", "tools.0"),
        (body(ASK, fallbacks="default"), "bedrock", "fallbacks"),
        (body(ASK, mcp_servers=[SERVER], tools=[TOOLSET]), "bedrock", "mcp_servers"),
        (body(ASK, tools=[OLD_COMPUTER]), "bedrock", "tools.0"),
    ],
)
def test_what_a_platform_lacks_is_an_error_there(request_, platform, path):
    assert [place for _, _, place in found(request_, "error", platform=platform)] == [path]


@pytest.mark.parametrize(
    ("settings", "rule", "path"),
    [
        ({"model": "claude-fable-5-2", "tools": advisor("claude-fable-5-1")}, "advisor-model", "tools.0.model"),
        ({"model": "claude-opus-4-6", "tools": advisor("claude-sonnet-4-6")}, "advisor-model", "tools.0.model"),
        ({"model": "claude-haiku-4-5", "compaction": {"type": "summarize"}}, "unsupported-by-model", "compaction"),
        ({"model": "claude-haiku-5-5", "fallbacks": [{"model": "claude-opus-5"}]}, "unsupported-by-model", "fallbacks"),
        ({"model": "claude-opus-5", "speed": "fast", "betas": []}, "missing-beta", "speed"),
        ({"model": "claude-mythos-preview", "temperature": 0.2}, "sampling", "temperature"),
        ({"model": "claude-haiku-4-5", "tool_choice": {"type": "any"}}, "forced-tool", "tool_choice.type"),
        (
            {"fallbacks": [{"model": "claude-haiku-4-5", "max_tokens": 99_000}]},
            "fallback-list",
            "fallbacks.0.max_tokens",
        ),
        ({"fallbacks": "default", "fallback_credit_token": "t"}, "fallback-list", "fallbacks"),
        ({"server_timeout_minutes": 61}, "request-shape", "server_timeout_minutes"),
        ({"tool_choice": {"type": "tool"}, "model": "claude-haiku-4-5"}, "request-shape", "tool_choice.name"),
        ({"tools": [SEARCH | {"max_uses": 0}]}, "tool-shape", "tools.0.max_uses"),
        (
            {"tools": [SEARCH | {"user_location": {"type": "approximate", "country": "Italy"}}]},
            "tool-shape",
            "tools.0.user_location.country",
        ),
        ({"tools": [SEARCH | {"allowed_domains": ["*.roads.example"]}]}, "web-domains", "tools.0.allowed_domains.0"),
        ({"tools": [{"type": "text_editor_20250728", "name": "str_replace_editor"}]}, "tool-shape", "tools.0.name"),
        ({"tools": [COMPUTER | {"configs": {"zoom": {"defer_loading": True}}}]}, "toolset-options", "tools.0.configs"),
        ({"system": "Snow \ud83d"}, "half-a-character", "system"),
    ],
)
def test_an_invalid_setting_is_one_error_at_its_place(settings, rule, path):
    assert found(body(ASK, **settings), "error") == [("error", rule, path)]


@pytest.mark.parametrize(
    ("request_", "path"),
    [
        (body(ASK, tools=[{"type": "teleport_20290101", "name": "teleport"}]), "tools.0"),
        (body(ASK, tools=[SEARCH | {"depth": 3}]), "tools.0.depth"),
        (body(ASK, service_tier="gold"), "service_tier"),
        (body(ASK, metadata={"session": "s"}), "metadata.session"),
        (body(ASK, metadata=None), "metadata"),
        (body(user(DOCUMENT | {"source": {"type": "tape"}})), "messages.0.content.0.source.type"),
        (body(ASK, CALL, user(result(status="done")), tools=TOOLS), "messages.2.content.0.status"),
    ],
)
def test_what_the_types_do_not_know_is_only_a_warning(request_, path):
    assert [(severity, place) for severity, _, place in found(request_)] == [("warning", path)]


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        (body(ASK, max_tokens=16.0), body(ASK, max_tokens=16)),
        (body(ASK, tool_choice="auto", tools=TOOLS), body(ASK, tool_choice={"type": "auto"}, tools=TOOLS)),
        (body(ASK, stop_sequences="END"), body(ASK, stop_sequences=["END"])),
        (body(ASK, system=["Be brief."]), body(ASK, system=[text("Be brief.")])),
        (body({"role": "user", "content": text("Open?")}), body(user(text("Open?")))),
        (body(user({"text": "Open?"})), body(user(text("Open?")))),
        (body(ASK, tools=[{"name": "forecast", "parameters": {"type": "object"}}]), body(ASK, tools=TOOLS)),
        (body(ASK, assistant(call(input="{}")), user(result())), body(ASK, CALL, user(result()))),
        (body(ASK, CALL, user(result(content={"low": -2}))), body(ASK, CALL, user(result(content='{"low": -2}')))),
    ],
)
def test_a_value_in_the_wrong_form_is_one_finding_and_is_converted(wrong, right):
    assert len(found(wrong)) == 1
    assert fixed(wrong) == right


@pytest.mark.parametrize(
    ("definition", "keyword", "expected"),
    [
        ({"minimum": 0, "exclusiveMinimum": True}, "exclusiveMinimum", {"exclusiveMinimum": 0}),
        ({"maximum": 9, "exclusiveMaximum": False}, "exclusiveMaximum", {"maximum": 9}),
        ({"type": "int"}, "type", {"type": "integer"}),
        ({"type": "STRING"}, "type", {"type": "string"}),
        ({"items": [{"type": "number"}]}, "items", {"prefixItems": [{"type": "number"}]}),
        ({"type": "number", "required": True}, "required", {"type": "number"}),
        ({"description": None}, "description", {}),
    ],
)
def test_an_invalid_schema_names_the_tool_and_the_keyword(definition, keyword, expected):
    [finding] = inspector.check(with_property(definition))
    assert finding.path == f"tools.0.input_schema.properties.height.{keyword}"
    assert f"`forecast`, `{keyword}`" in finding.message
    schema = fixed(with_property(definition))["tools"][0]["input_schema"]
    assert schema["properties"]["height"] == expected
    assert schema.get("required") == (["height"] if keyword == "required" else None)


def test_examples_are_held_to_the_schema_and_no_reference_is_fetched(server):
    examples = [{"height": 2106}, {"height": "high"}]
    assert found(with_property({"type": "number"}, input_examples=examples)) == [
        ("error", "input-examples", "tools.0.input_examples.1")
    ]
    assert found(with_property({"$ref": f"{server.url}/schema"}, input_examples=examples)) == []
    assert server.received == []


def test_an_inline_tools_schema_is_checked_too():
    webcam = tool("webcam", input_schema={"type": "object", "required": "road"})
    path = "messages.1.content.0.tool.definition.input_schema.required"
    assert found(body(ASK, system(inline(webcam)), tools=TOOLS), "error") == [("error", "invalid-schema", path)]


@pytest.mark.parametrize(("tools", "loaded"), [({}, []), ({"tools": TOOLS}, ["jsonschema_rs"])])
def test_check_never_loads_the_sdk_and_loads_the_schema_library_only_for_tools(tools, loaded):
    program = (
        "import sys; from inspector.cli.main import run; run(['check', 'request.json']);"
        "print([name for name in ('anthropic', 'jsonschema_rs') if name in sys.modules])"
    )
    write(body(ASK, **tools))
    ran = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert ran.stdout.splitlines()[-1] == str(loaded)


@pytest.mark.parametrize(
    ("share", "verdict"), [(0.5, "Nothing is cached"), (0.95, "This may be too short"), (1.1, None)]
)
def test_near_the_minimum_for_caching_a_prefix_only_may_be_too_short(share, verdict, model_table):
    request = body(user(text(LONG, cache_control=MARK)))
    tokens = inspector.render(request).breakpoints[0].tokens
    model_table(f"[models.{request['model']}]\nmin_cache = {round(tokens / share)}\n")
    assert [x.message[: len(verdict or "")] for x in inspector.check(request)] == ([verdict] if verdict else [])


@pytest.mark.parametrize(("share", "verdict"), [(0.5, None), (1.02, "may be too long"), (1.6, "is too long")])
def test_near_the_window_a_prompt_only_may_be_too_long(share, verdict, model_table):
    request = body(user(LONG))
    model_table(f"[models.{request['model']}]\ncontext = {round(inspector.render(request).tokens / share)}\n")
    assert [(x.severity, verdict in x.message) for x in inspector.check(request)] == [("warning", True)] * bool(verdict)


def test_a_source_file_with_a_small_picture_in_it_is_no_image_sent_as_text():
    picture = "iVBORw0KGgo" + "AAAA" * 100
    assert found(body(user(f"url(data:image/png;base64,{picture}) {LONG}"))) == []
    assert found(body(user(f'{{"image": "{picture}"}}'))) == [("warning", "image-as-text", "messages.0.content.0")]


def test_a_deferred_tool_is_reachable_by_a_search_of_the_clients_own_or_a_later_addition():
    hidden = tool("webcam", defer_loading=True)
    assert found(body(ASK, tools=[*TOOLS, hidden])) == [("warning", "deferred-tool-unreachable", "tools.1")]
    assert found(body(ASK, tools=[tool("ToolSearch"), hidden])) == []
    assert found(body(ASK, tools=[*TOOLS, hidden], betas=["inline-tools-2026-09-15"])) == []


def test_a_problem_follows_its_message_when_the_history_slides():
    faulty = user(text(""), text("Open?"))
    reports = analysed(body(ASK, ANSWER, faulty), body(faulty, ANSWER, AGAIN))
    assert [report.findings[0].path for report in reports] == [
        ("messages", 2, "content", 0),
        ("messages", 0, "content", 0),
    ]


STRING = {"type": "string"}
EITHER = [{"const": "open"}, {"const": "shut"}]
ROAD = {"$ref": "#/$defs/Road"}


def with_format(definition):
    schema = {"type": "object", "properties": {"state": definition}, "additionalProperties": False}
    return body(ASK, output_config={"format": {"type": "json_schema", "schema": schema | {"$defs": {"Road": STRING}}}})


@pytest.mark.parametrize(
    ("definition", "expected"),
    [
        ({"oneOf": EITHER}, {"anyOf": EITHER}),
        ({"oneOf": [ROAD, STRING], "discriminator": {"propertyName": "kind"}}, {"anyOf": [ROAD, STRING]}),
        (STRING | {"anyOf": EITHER}, {"anyOf": [STRING | EITHER[0], STRING | EITHER[1]]}),
        (
            {"type": ["string", "null"], "enum": ["open", None]},
            {"anyOf": [STRING | {"enum": ["open"]}, {"type": "null"}]},
        ),
        (STRING | {"not": EITHER[0]}, STRING | {"description": 'not: {"const": "open"}'}),
        (STRING | {"format": "path"}, STRING | {"description": 'format: "path"'}),
        (STRING | {"pattern": r"a\B"}, STRING | {"description": r'pattern: "a\\B"'}),
        ({}, None),
        ({"allOf": [ROAD, STRING]}, None),
        ({"allOf": [STRING, {"type": "integer"}]}, None),
        ({"type": "object", "properties": {"a": STRING}, "anyOf": [{"required": ["a"]}]}, None),
    ],
)
def test_what_a_strict_schema_cannot_have_is_one_error(definition, expected):
    request = with_format(definition)
    assert [finding[:2] for finding in found(request)] == [("error", "output-schema")]
    if expected:
        assert fixed(request, unsafe=True) == with_format(expected)


@pytest.mark.parametrize(
    "definition",
    [
        {"allOf": [ROAD], "description": "The road."},
        {"anyOf": [STRING, {"type": "null"}], "title": "State", "default": None},
        {"allOf": [{"type": "integer"}, {"type": "number"}]},
        {"type": ["string", "null"]},
        {"type": "object", "properties": {"oneOf": STRING, "not": STRING}, "additionalProperties": False},
    ],
)
def test_what_a_strict_schema_may_have_is_no_error(definition):
    assert found(with_format(definition), "error") == []


SKILLS = {"skills": [{"type": "anthropic", "skill_id": "xlsx"}]}
FILTERING = SEARCH | {"type": "web_search_20260209"}
BUDGET = {"task_budget": {"type": "tokens", "total": 64_000}}


@pytest.mark.parametrize(
    ("request_", "platform", "expected"),
    [
        (body(ASK, tools=[SEARCH | {"blocked_domains": []}]), None, ("error", "web-domains")),
        (body(ASK, container=SKILLS), None, ("error", "skills-without-code")),
        (body(ASK, container=SKILLS), "vertex", ("error", "unsupported-by-platform")),
        (body(ASK, container=SKILLS, tools=[FILTERING]), None, None),
        (body(ASK, tools=[FILTERING]), "vertex", ("warning", "unsupported-by-platform")),
        (body(ASK, output_config=BUDGET), "bedrock", ("warning", "unsupported-by-platform")),
        (body(ASK, output_config=BUDGET, model="claude-sonnet-5"), None, ("warning", "unsupported-by-model")),
    ],
)
def test_server_features_need_their_tool_model_and_platform(request_, platform, expected):
    assert [finding[:2] for finding in found(request_, platform=platform)] == ([expected] if expected else [])


def test_one_short_marker_before_several_long_ones_is_one_finding():
    hour = text(LONG, cache_control=MARK | {"ttl": "1h"})
    request = body(user(hour), system=[hour], tools=[tool(cache_control=MARK)])
    assert found(request) == [("error", "ttl-order", "system.0.cache_control.ttl")]
    assert fixed(request)["messages"][0]["content"][0]["cache_control"]["ttl"] == "5m"
