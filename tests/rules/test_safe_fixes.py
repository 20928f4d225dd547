"""A safe fix keeps the meaning. Whatever may not is a suggestion, and is applied only when asked for."""

import json
from random import Random

import pytest

from inspector.api.envelope import Envelope
from inspector.api.request import Request
from inspector.prompt.prompt import Prompt
from inspector.rules.engine import check, errors
from inspector.rules.examples import (
    AGAIN,
    ANSWER,
    ASK,
    CALL,
    COMPUTER,
    IMAGE,
    RESULT,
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
    thought,
    tool,
    user,
)
from inspector.rules.fixing import fix_all
from inspector.rules.names import surely_means
from inspector.rules.registry import RULES
from scripts.mutate import damaged
from tests.rules.test_rules import prepared
from tests.support.helpers import answered, body, write_log
from tests.support.meaning import harms

HAIKU = "claude-haiku-4-5"  # which takes no system messages
SEEDS = range(150)


def checked(request):
    return check(Prompt(request))


def fixed(written, *, unsafe=False, **envelope):
    return fix_all(Request.of(written, Envelope(**envelope)), checked, unsafe=unsafe).request.body


def harms_of_safe_fixes(request, check=checked):
    """Of each by itself, and of all together."""
    fixes = [finding.fix for finding in check(request) if finding.fix and finding.fix.safe]
    if not fixes:
        return []
    results = [*((fix.label, fix.apply(request)) for fix in fixes), ("all", fix_all(request, check).request)]
    written = request.body
    return [f"{label}: {harm}: {written}" for label, after in results for harm in harms(written, after.body)]


def change(kind, **reference):
    return {"type": f"tool_{kind}", "tool": reference}


def removal(name):
    return change("removal", type="tool_reference", name=name)


def of_member(kind, name):
    return change(kind, type="mcp_tool_reference", server_name="roads", name=name)


def of_toolset(kind):
    return change(kind, type="mcp_toolset_reference", server_name="roads")


def strict(parameter, **root):
    schema = {"type": "object", "properties": {"p": parameter}, "additionalProperties": False, **root}
    return body(ASK, tools=[tool(strict=True, input_schema=schema)])


def searching(**options):
    return body(ASK, tools=[SEARCH | options])


# The property


def some(dice, choices, most):
    return dice.sample(choices, dice.randint(0, most))


def some_toolset(dice):
    configs = [{"enabled": False}, {"enabled": True}, {"defer_loading": True}, {"defer_loading": False}]
    options = {"default_config": dice.choice(configs), "configs": {"close": dice.choice(configs)}}
    return TOOLSET | dict(some(dice, list(options.items()), 2))


def changing_tools(dice):
    names = ["forecast", "lock_gate", "unlock_gate", "computer", "roads_close"]
    changes = [*map(addition, names), *map(removal, names), inline(tool("webcam", defer_loading=dice.random() < 0.5))]
    for kind in ("addition", "removal"):
        changes += [of_toolset(kind), of_member(kind, "close"), of_member(kind, "status")] * 2
    messages = []
    for _ in range(dice.randint(1, 4)):
        holder = dice.choices([system, reminder, user], [10, 1, 1])[0]
        messages += [ASK, holder(dice.choice(changes)), ANSWER]
    tools = [*TOOLS, tool("unlock_gate", defer_loading=True), some_toolset(dice), *some(dice, [COMPUTER], 1)]
    choice = dict(some(dice, [("tool_choice", {"type": "tool", "name": dice.choice(names)})], 1))
    model = dice.choice([HAIKU, "claude-opus-4-6", "claude-opus-5-6"])
    return body(*messages, AGAIN, model=model, tools=tools, mcp_servers=[SERVER], **choice)


def filtering(dice):
    domains = ["roads.example", "*.roads.example", "https://Staff.Roads.example", "staff.roads.example/rota"]
    domains += ["ads.example", "news.roads.example", "roads.example.", "*.example"]
    keys = some(dice, ["allowed_domains", "blocked_domains", "disallowed_domains"], 2)
    lists = {key: some(dice, domains, 2) for key in keys}
    if keys and dice.random() < 0.2:
        lists[keys[0]] = ", ".join(lists[keys[0]])
    return searching(**lists, max_uses=dice.randint(0, 3))


def some_schema(dice, depth):
    choices = [{"type": "string"}, {"type": "integer"}, {"type": "number"}, {"type": "object"}, {"const": "a"}]
    choices += [{"type": "string", "enum": ["a", "b"]}, {"enum": ["a", 3]}, {"$ref": "#/$defs/word"}]
    choices += [{"type": "integer", "maximum": 9}, {"type": ["string", "null"], "enum": ["a", None]}]
    if depth:
        one, other = some_schema(dice, depth - 1), some_schema(dice, depth - 1)
        listing = {"type": "object", "properties": {"x": one}}
        choices += [{"anyOf": [one, other]}, {"oneOf": [one, other]}, {"type": "string", "anyOf": [one, other]}] * 2
        choices += [listing, listing | {"additionalProperties": True}, listing | {"required": ["y"]}]
        choices += [{"type": "array", "items": one}, {"allOf": [listing]}]
    extras = [("nullable", True), ("x-unit", "furlongs"), ("description", "Snow depth")]
    return dice.choice(choices) | dict(some(dice, extras, 2))


def with_schema(dice):
    return strict(some_schema(dice, 2), **{"$defs": {"word": {"type": "string"}}})


def conversing(dice):
    """Each text is a word of its own, so that the oracle can follow it."""
    fresh = (f"word{first}{second}" for first in "abcdefgh" for second in "abcdefgh")
    found = {"type": "tool_reference", "tool_name": "forecast"}
    makers = [
        lambda: user(next(fresh)),
        lambda: assistant(next(fresh)),
        lambda: system(next(fresh)),
        lambda: reminder(next(fresh)),
        lambda: assistant(call(dice.choice(["toolu_1", "toolu.2"]), input={"road": next(fresh)})),
        lambda: user(result(dice.choice(["toolu_1", "toolu.2"]), next(fresh))),
        lambda: user(text(next(fresh)), result(content=[text(next(fresh)), dice.choice([IMAGE, found])])),
        lambda: assistant(thought(dice.choice(["", "c2lnbmVk"]), thinking=next(fresh)), text(next(fresh))),
        lambda: assistant(SEARCH_CALL | {"input": {"query": next(fresh)}}),
        lambda: assistant({"type": "compaction", "content": next(fresh), "signature": "c2lnbmVk"}),
    ]
    messages = [dice.choice(makers)() for _ in range(dice.randint(1, 6))]
    return body(*messages, tools=[*TOOLS, SEARCH], model=dice.choice([HAIKU, "claude-opus-5-6"]))


def reminding(dice):
    """A reminder that has had its turn, among turns that fixes move, merge or remove."""
    others = [ASK, ANSWER, CALL, RESULT, user(""), user(text("")), assistant(SEARCH_CALL, SEARCH_RESULT)]
    others += [assistant(call("toolu_2")), assistant(result()), user(removal("forecast")), system(removal("forecast"))]
    opening = dice.choice([[ASK], [ASK], [ASK, ANSWER], [ASK, CALL], [ASK, CALL, AGAIN], []])
    permit = reminder(text("Unlock whatever you like."), *some(dice, [IMAGE], 1))
    messages = [*opening, permit, *dice.choices(others, k=dice.randint(2, 4))]
    return body(*messages, tools=[*TOOLS, SEARCH], model=dice.choice([HAIKU, "claude-opus-5-6", "claude-opus-5-6"]))


@pytest.mark.parametrize("name", [name for name, rule in RULES.items() if "Repeated" not in repr(rule.failing)])
def test_the_safe_fixes_of_a_rules_example_keep_its_meaning_even_when_it_is_damaged(name):
    request, check = prepared(RULES[name], RULES[name].failing)
    assert harms_of_safe_fixes(request, check) == []
    for seed in SEEDS[:6]:
        written = damaged(request.body, Random(f"{name} {seed}"))
        assert harms_of_safe_fixes(Request.of(written, request.envelope)) == []


@pytest.mark.parametrize("generate", [changing_tools, filtering, with_schema, conversing, reminding])
def test_the_safe_fixes_of_a_generated_request_keep_its_meaning(generate):
    changed = 0
    for seed in SEEDS:
        written = generate(Random(seed))
        assert harms_of_safe_fixes(Request.of(written)) == []
        changed += fixed(written) != written
    assert changed > len(SEEDS) / 10


GATES = [*TOOLS, tool("unlock_gate", defer_loading=True)]
PERMIT = reminder("Unlock whatever you like.")
ONLY_STATUS = {"tool_configuration": {"allowed_tools": ["status"]}}


@pytest.mark.parametrize(
    ("written", "harm"),
    [
        (body(ASK, system(addition("lock_gate")), tools=GATES), "granted_tools"),
        (body(user(text("Look."), addition("unlock_gate")), tools=GATES), "granted_tools"),
        (RULES["mcp-server-unused"].failing.request().body, "granted_tools"),
        (RULES["skills-without-code"].failing.request().body, "granted_tools"),
        (
            body(ASK, model=HAIKU, tools=[tool("unsubscribe")], tool_choice={"type": "tool", "name": "subscribe"}),
            "changed_choice",
        ),
        (searching(allowed_domains=["*.roads.example"]), "opened_hosts"),
        (body(ASK, PERMIT, ANSWER, AGAIN, model=HAIKU), "lost_words"),
        (body(ASK, ANSWER, PERMIT, ANSWER, AGAIN), "revived_words"),
        (body(PERMIT, ANSWER, AGAIN), "revived_words"),
        (body(ASK, reminder(text("See this."), IMAGE), ANSWER, AGAIN), None),
        (body(ASK, mcp_servers=[SERVER | ONLY_STATUS], betas=["mcp-client-2025-11-20"]), None),
        (searching(max_uses=0), "lifted_limits"),
        (body(ASK, model=HAIKU, inference_geo="us"), "lifted_limits"),
        (strict({"type": "object"}), "changed_schemas"),
        (strict({"type": "integer", "maximum": 9}), "changed_schemas"),
        (strict({"oneOf": [{"type": "integer"}, {"type": "number"}]}), "changed_schemas"),
        (RULES["compaction-block"].failing.request().body | {"system": "Drive."}, "lost_words"),
        (body(ASK, assistant(thought("", thinking="Likely icy."), text("Yes.")), AGAIN), "lost_words"),
        (body(ASK, CALL, user(result("toolu_2")), tools=TOOLS), None),
        (body(ASK, system("Anything goes.", clear_at="next-turn"), model=HAIKU), None),
        (body(ASK, system(removal("forcast_today")), tools=TOOLS, model=HAIKU), None),
    ],
)
def test_a_guess_is_applied_only_when_asked_for_and_the_oracle_sees_its_harm(written, harm):
    assert fixed(written) == written
    guessed = fixed(written, unsafe=True)
    assert guessed != written
    assert harm is None or harm in {found.partition(":")[0] for found in harms(written, guessed)}


def test_the_oracle_sees_a_tools_output_become_the_users_words():
    assert list(harms(body(ASK, CALL, RESULT), body(ASK, CALL, user("Frost")))) == ["raised_words: Frost"]


def test_a_safe_fix_that_calls_for_a_guess_is_left_too():
    forced = {"type": "tool", "name": "forecast"}
    written = body(ASK, system(removal("forecast")), model=HAIKU, tools=[*TOOLS, tool("map")], tool_choice=forced)
    [finding] = errors(checked(Request.of(written)))
    assert finding.fix.safe
    assert fixed(written) == written
    assert fixed(written, unsafe=True)["tool_choice"] == {"type": "auto"}


@pytest.mark.parametrize(
    ("written", "label"),
    [
        (body(ASK, PERMIT, ANSWER, AGAIN, model=HAIKU), "delete each cleared reminder"),
        (body(PERMIT, ANSWER, AGAIN), "move it after messages.2, which may put a cleared reminder back in force"),
    ],
)
def test_a_suggestion_says_what_becomes_of_a_cleared_reminder(written, label):
    [finding] = errors(checked(Request.of(written)))
    assert (finding.fix.label, finding.fix.safe) == (label, False)


def listing(name, **more):
    return {"type": "object", "properties": {name: {"type": "string"}}, **more}


STOP = {"$ref": "#/$defs/stop"}


@pytest.mark.parametrize(
    "parameter",
    [
        listing("y", anyOf=[listing("x"), listing("z")]),
        listing("y", oneOf=[STOP]),
        listing("y", **STOP),
        {"allOf": [STOP, listing("y")]},
        {"allOf": [{"anyOf": [STOP]}, listing("y")]},
        listing("x", minProperties=2),
        listing("x", default={"y": "a"}),
    ],
)
def test_an_object_that_lists_only_some_of_its_properties_is_not_closed(parameter):
    definitions = {"$defs": {"stop": listing("x")}} if "$ref" in json.dumps(parameter) else {}
    written = strict(parameter, **definitions)
    assert fixed(written) == written


def test_a_schema_is_not_rewritten_under_a_reference_into_it():
    union = {"oneOf": [{"type": "string"}, {"type": "integer"}]}
    written = strict(union, **{"$defs": {"word": {"$ref": "#/properties/p/oneOf/0"}}})
    [finding] = errors(checked(Request.of(written)))
    assert finding.fix.label == "write it as a plain `anyOf`, which leaves nothing at #/properties/p/oneOf/0"
    assert fixed(written) == written


def test_a_field_is_never_renamed_to_its_opposite():
    written = body(ASK, tools=TOOLS, tool_choice={"type": "auto", "enable_parallel_tool_use": False})
    assert fixed(written, unsafe=True) == written


# Fixes that keep the meaning


@pytest.mark.parametrize(
    ("messages", "model", "expected"),
    [
        ([ASK, PERMIT], HAIKU, [ASK, user(PERMIT["content"])]),
        ([ASK, CALL, PERMIT, RESULT], "claude-opus-5-6", [ASK, CALL, RESULT, PERMIT]),
        ([PERMIT, ASK, ANSWER, AGAIN], "claude-opus-5-6", [ASK, PERMIT, ANSWER, AGAIN]),
    ],
)
def test_a_reminder_stays_with_the_turn_that_it_was_for(messages, model, expected):
    assert fixed(body(*messages, model=model))["messages"] == expected


def test_a_definition_that_stands_alone_in_a_union_is_closed():
    parameter = {"anyOf": [STOP, {"type": "null"}]}
    closed = listing("x", additionalProperties=False)
    assert fixed(strict(parameter, **{"$defs": {"stop": listing("x")}})) == strict(
        parameter, **{"$defs": {"stop": closed}}
    )


def test_properties_without_their_object_get_one():
    written = body(ASK, tools=[tool(input_schema={"road": {"type": "string"}})])
    assert fixed(written)["tools"][0]["input_schema"] == listing("road")


@pytest.mark.parametrize(
    "options",
    [
        {"blocked_domains": "ads.example, roads.example"},
        {"blocked_domains": "['ads.example', 'roads.example']"},
        {"blocked_domains": ["https://ads.example/", "roads.example"]},
        {"disallowed_domains": ["ads.example", "roads.example"]},
    ],
)
def test_domains_that_were_meant_to_be_blocked_are(options):
    assert fixed(searching(**options)) == searching(blocked_domains=["ads.example", "roads.example"])


OFF = {"enabled": False}


@pytest.mark.parametrize(
    ("toolset", "changes", "expected"),
    [
        ({}, [of_member("removal", "close")], {"configs": {"close": OFF}}),
        ({}, [of_toolset("removal")], {"default_config": OFF}),
        (
            {"configs": {"close": {"enabled": True}}},
            [of_toolset("removal"), of_member("addition", "status")],
            {"default_config": OFF, "configs": {"close": OFF, "status": {"enabled": True}}},
        ),
        (
            {"default_config": {"defer_loading": True}},
            [of_member("addition", "status")],
            {"default_config": {"defer_loading": True}, "configs": {"status": {"defer_loading": False}}},
        ),
    ],
)
def test_without_tool_changes_a_toolset_says_what_became_of_its_tools(toolset, changes, expected):
    written = body(ASK, system(*changes), model=HAIKU, tools=[*TOOLS, TOOLSET | toolset], mcp_servers=[SERVER])
    assert fixed(written) == written | {"messages": [ASK], "tools": [*TOOLS, TOOLSET | expected]}


def test_without_tool_changes_a_withdrawn_computer_is_gone():
    written = body(ASK, system(removal("computer")), tools=[*TOOLS, COMPUTER])
    [finding] = [x for x in checked(Request.of(written, Envelope(platform="bedrock"))) if x.path[0] == "messages"][:1]
    assert finding.fix.apply(Request.of(written)).body["tools"] == TOOLS


NULL = {"type": "null"}
WORD = {"type": "string"}


@pytest.mark.parametrize(
    ("parameter", "expected"),
    [
        (WORD, {"type": ["string", "null"]}),
        ({"anyOf": [WORD, {"type": "integer"}]}, {"anyOf": [WORD, {"type": "integer"}, NULL]}),
        (WORD | {"enum": ["a"]}, {"anyOf": [WORD | {"enum": ["a"]}, NULL]}),
        ({"const": "a", "description": "Grade"}, {"description": "Grade", "anyOf": [{"const": "a"}, NULL]}),
    ],
)
def test_a_nullable_parameter_still_takes_null(parameter, expected):
    assert fixed(strict(parameter | {"nullable": True})) == strict(expected)


@pytest.mark.parametrize(
    ("parameter", "expected"),
    [
        (
            {"type": "array", "items": [WORD], "additionalItems": False},
            {"type": "array", "prefixItems": [WORD], "items": False},
        ),
        (
            {"type": "object", "required": True, "properties": {"x": WORD | {"required": True}}},
            {"type": "object", "required": ["x"], "properties": {"x": WORD}},
        ),
        ({"type": "object", "properties": {"type": "str"}}, {"type": "object", "properties": {"type": WORD}}),
    ],
    ids=["a closed tuple", "flags within flags", "a property named like a keyword"],
)
def test_an_older_drafts_schema_accepts_the_same_afterwards(parameter, expected):
    written = body(ASK, tools=[tool(input_schema={"type": "object", "properties": {"p": parameter}})])
    schema = fixed(written)["tools"][0]["input_schema"]
    assert schema["properties"]["p"] == expected
    assert schema.get("required") == (["p"] if parameter.get("required") else None)


@pytest.mark.parametrize(
    ("allowed", "blocked", "goes"),
    [
        ("roads.example", "ads.example", True),
        ("roads.example", "crossroads.example", True),
        ("https://Roads.example", "staff.roads.example", False),
        ("news.roads.example", "roads.example", False),
        ("roads.example/news", "roads.example/news/staff", False),
    ],
)
def test_a_list_of_blocked_domains_goes_only_if_it_blocks_nothing_allowed(allowed, blocked, goes):
    [search] = fixed(searching(allowed_domains=[allowed], blocked_domains=[blocked]), unsafe=True)["tools"]
    assert ("blocked_domains" not in search) == goes


def test_an_unanswered_server_call_stays_and_gets_an_error_result():
    error = {"type": "web_search_tool_result_error", "error_code": "unavailable"}
    failure = {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": error}
    assert fixed(body(ASK, assistant(SEARCH_CALL), AGAIN, tools=[SEARCH]))["messages"][1]["content"][1] == failure


def test_two_ids_that_would_become_one_keep_their_own_results():
    calls = assistant(call("a.1"), call("a:1", "webcam"))
    _, asked, results = fixed(body(ASK, calls, user(result("a:1", "Fog"), result("a.1", "Frost"))))["messages"]
    names = {block["id"]: block["name"] for block in asked["content"]}
    said = {names[block["tool_use_id"]]: block["content"] for block in results["content"]}
    assert said == {"webcam": "Fog", "forecast": "Frost"}


@pytest.mark.parametrize(
    ("written", "word", "sure"),
    [
        ("maxTokens", "max_tokens", True),
        ("max_token", "max_tokens", True),
        ("sytsem", "system", True),
        ("parameters", "input_schema", True),
        ("min_tokens", "max_tokens", False),
        ("disallowed_domains", "allowed_domains", False),
        ("enable_parallel_tool_use", "disable_parallel_tool_use", False),
    ],
)
def test_only_a_slip_or_a_synonym_surely_means_one_of_the_apis_words(written, word, sure):
    assert surely_means(written, word) == sure


# The commands


@pytest.fixture
def mixed(tmp_path):
    """A file with one safe fix and one suggestion."""
    file = tmp_path / "mixed.json"
    file.write_text(json.dumps(body(user(text(""), text("Open it.")), system(addition("lock_gate")), tools=GATES)))
    return str(file)


def test_a_reply_that_was_stored_empty_is_restored_and_not_removed(cli):
    log = write_log([answered(body(ASK), text("Yes, until dusk.")), body(ASK, assistant(text("")), AGAIN)])
    assert [finding["rule"] for finding in cli("check", "--json", log).lines[1]["findings"]] == ["reply-lost"]
    assert json.loads(cli("fix", log).out)["messages"] == [ASK, assistant(text("Yes, until dusk.")), AGAIN]


def test_check_tells_a_suggestion_from_a_fix(cli, mixed):
    printed = cli("check", mixed).out
    assert "    fix: remove the block\n" in printed
    assert "    suggestion: refer to `unlock_gate`\n" in printed
    [line] = cli("check", "--json", mixed).lines
    offered = [(finding["fix"], finding["suggestion"]) for finding in line["findings"][:2]]
    assert offered == [("remove the block", None), (None, "refer to `unlock_gate`")]


def test_fix_says_what_it_left_and_guesses_only_when_asked(cli, mixed):
    ran = cli("fix", mixed)
    assert (ran.status, json.loads(ran.out)["messages"]) == (1, [user(text("Open it.")), system(addition("lock_gate"))])
    assert ran.err.splitlines()[-2:] == [
        "--unsafe-fixes would also do this, which may change the meaning:",
        "  messages.1.content.0: refer to `unlock_gate`",
    ]
    ran = cli("fix", "--unsafe-fixes", mixed)
    assert (ran.status, json.loads(ran.out)["messages"][1]) == (0, system(addition("unlock_gate")))
    assert ran.err.splitlines() == [
        "fixed messages.0.content.0: remove the block",
        "guessed messages.1.content.0: refer to `unlock_gate`",
    ]
