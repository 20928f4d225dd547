"""Which model, platform, beta and endpoint take what, and that doubt is never an error."""

import pytest

import inspector
from inspector.api.models import load_catalog
from inspector.rules.examples import AGAIN, ASK, CALL, COMPUTER, TOOLS, assistant, result, text, thought, tool, user
from tests.rules.test_api_types import advisor, found
from tests.support.helpers import analysed, body

LONG_OUTPUT = "output-300k-2026-03-24"
JUNE, JULY = "server-side-fallback-2026-06-01", "server-side-fallback-2026-07-01"
CLOSED = {"type": "object", "additionalProperties": False}
FORMAT = {"format": {"type": "json_schema", "schema": CLOSED}}
BUDGET = {"task_budget": {"type": "tokens", "total": 50_000}}
BROWSER = {"type": "browser_toolset_20260801"}
CODE = {"type": "code_execution_20260120", "name": "code_execution"}
WAIT = {"type": "wait_20261101", "name": "wait"}
ADVISED = assistant(
    {"type": "server_tool_use", "id": "srvtoolu_3", "name": "advisor", "input": {}},
    {"type": "advisor_tool_result", "tool_use_id": "srvtoolu_3", "content": {"type": "advisor_result", "text": "No."}},
    text("Wait."),
)
PATTERNED = {"type": "object", "properties": {"pier": {"type": "string", "pattern": "^P"}}}
THRESHOLD = {"edits": [{"type": "compact_20260112"}]}


def ask(model="claude-opus-5-5", **settings):
    return body(ASK, model=model, **settings)


def verdicts(request, **options):
    return [(severity, rule) for severity, rule, _ in found(request, **options)]


def logged(*records):
    findings = [finding for report in analysed(*records) for finding in report.findings]
    return [(finding.severity, finding.rule.name) for finding in findings if finding.severity != "note"]


def batch(item, ids=("item-1",)):
    return {"requests": [{"custom_id": name, "params": item} for name in ids]}


def skills(count, name="skill_{}"):
    return {"skills": [{"type": "custom", "skill_id": name.format(n)} for n in range(count)]}


def strict(properties, model="claude-opus-5-5", **more):
    schema = CLOSED | {"properties": properties, **more}
    return ask(model, tools=[tool(strict=True, input_schema=schema)])


@pytest.mark.parametrize(
    ("item", "options", "expected"),
    [
        (ask("claude-sonnet-4-6", max_tokens=128_001), {}, []),
        (ask("claude-haiku-5-5", max_tokens=300_000), {"betas": [LONG_OUTPUT]}, []),
        (ask(max_tokens=200_000), {"betas": []}, [("error", "missing-beta")]),
        (ask(max_tokens=300_001), {"betas": [LONG_OUTPUT]}, [("error", "max-tokens")]),
        (ask("claude-fable-5-1", max_tokens=200_000), {}, [("error", "max-tokens")]),
        (ask("claude-sonnet-5-6", max_tokens=200_000), {"betas": [LONG_OUTPUT]}, [("error", "max-tokens")]),
        (ask("claude-opus-4-5", max_tokens=64_001), {"betas": [LONG_OUTPUT]}, [("error", "max-tokens")]),
        (ask(stream=False), {}, []),
        (ask(stream=True), {}, [("error", "batch-conflict")]),
        (ask(fallbacks="default"), {}, [("error", "batch-conflict")]),
        (ask(billing_policy={"type": "billing_policy", "bill_to": "self"}), {}, []),
        (ask(billing_policy={"type": "billing_policy", "bill_to": "user_profile"}), {}, [("error", "batch-conflict")]),
        (body(ASK, CALL, user(result(status="completed")), tools=TOOLS), {}, [("error", "batch-conflict")]),
    ],
)
def test_an_item_of_a_batch(item, options, expected):
    assert logged(batch(item | options)) == expected


def test_a_batch_file_is_told_the_beta_for_extended_output():
    [report] = analysed(batch(ask(max_tokens=250_000)))
    [note] = report.findings
    assert (note.severity, note.message) == ("note", f"Send this with the beta {LONG_OUTPUT}.")


@pytest.mark.parametrize(("ids", "faults"), [(["a", "b" * 64], 0), (["a", "a"], 1), (["a.txt", "b" * 65], 2)])
def test_the_items_of_a_batch_have_ids_of_their_own(ids, faults):
    assert logged(batch(ask(), ids)) == [("error", "batch-item-id")] * faults


@pytest.mark.parametrize(
    ("request_", "options"),
    [
        (ask(fallbacks="default", betas=[JULY]), {}),
        (ask(fallbacks=[{"model": "claude-opus-4-8"}], betas=[JUNE]), {}),
        (ask(fallbacks=[{"model": "claude-opus-4-6"}], output_config={"effort": "xhigh"}, betas=[JULY]), {}),
        (ask(fallbacks=[{"model": "claude-opus-4-6"}], output_config=BUDGET), {}),
        (ask(fallbacks=[{"model": "claude-haiku-4-5", "max_tokens": 900}], max_tokens=100_000), {}),
        (ask(output_config=FORMAT), {"platform": "bedrock-mantle"}),
        (ask("us.anthropic.claude-opus-5-6", tools=[COMPUTER, BROWSER]), {"platform": "bedrock"}),
        (ask("claude-fable-5-2", speed="fast"), {"platform": "vertex"}),
        (ask("claude-opus-4-7", output_config=BUDGET), {}),
        (ask(diagnostics={"previous_message_id": None}), {}),
        (ask(diagnostics={"previous_message_id": "msg_bdrk_7"}, container="container_7", tools=[CODE]), {}),
        (ask(container=skills(20), tools=[CODE]), {}),
        (ask(tools=[WAIT, *advisor("claude-opus-5")]), {}),
        (body(ASK, assistant({"type": "connector_text", "text": "Looking."}, text("Open.")), AGAIN), {}),
    ],
)
def test_what_is_available_passes(request_, options):
    assert verdicts(request_, **options) == []


@pytest.mark.parametrize(
    ("request_", "options", "rule"),
    [
        (ask(max_tokens=200_000, betas=[LONG_OUTPUT]), {"platform": "anthropic"}, "max-tokens"),
        (ask("claude-haiku-4-5-20251001", context_management=THRESHOLD), {}, "unsupported-by-model"),
        (ask("claude-sonnet-4-6", output_config=BUDGET), {}, "unsupported-by-model"),
        (ask("claude-opus-4-7", tools=[BROWSER]), {}, "tool-type-unsupported"),
        (ask(fallbacks="default", betas=[JUNE]), {}, "missing-beta"),
        (ask(fallbacks=[{"model": "claude-opus-5"}], betas=["server-side-fallback-2026-09-01"]), {}, "missing-beta"),
        (ask(fallbacks=[{"model": "claude-haiku-4-5"}], max_tokens=100_000), {}, "fallback-list"),
        (ask(output_config=BUDGET, betas=["task-budgets-2026-01-13"]), {}, "missing-beta"),
        (ask(output_config=BUDGET, betas=["task-budgets-2026-13-03"]), {}, "missing-beta"),
        (ask(context_management=THRESHOLD, betas=["compact-2026-09-04"]), {}, "missing-beta"),
        (ask(inference_geo="us"), {"platform": "vertex"}, "unsupported-by-platform"),
        (ask(speed="fast"), {"platform": "vertex"}, "unsupported-by-platform"),
        (ask(betas=["fast-mode-2026-02-01"]), {"platform": "vertex"}, "fast-mode"),
        (ask(diagnostics={"previous_message_id": "req_0117"}), {}, "issued-id"),
        (ask("claude-opus-4-7", speed="fast"), {}, "fast-mode"),
        (ask(tools=[advisor("claude-opus-5")[0] | {"max_tokens": 128_001}]), {}, "advisor-model"),
        (body(ASK, ADVISED, AGAIN, betas=[]), {}, "missing-beta"),
        (ask(container=skills(21), tools=[CODE]), {}, "too-many-skills"),
        (ask("claude-sonnet-5", tools=[WAIT, *advisor("claude-opus-4-7")]), {}, "advisor-model"),
        (body(ASK, assistant("{"), model="claude-haiku-4-5", output_config=FORMAT), {}, "prefill-with-format"),
    ],
)
def test_what_is_documented_to_fail_is_an_error(request_, options, rule):
    assert verdicts(request_, **options) == [("error", rule)]


FETCH = {"type": "web_fetch_20260309", "name": "web_fetch"}


@pytest.mark.parametrize(
    ("request_", "options", "rule"),
    [
        (ask(max_tokens=200_000, betas=[LONG_OUTPUT]), {}, "max-tokens"),
        (ask(output_config=BUDGET, betas=["task-budgets-2026-11-02"]), {}, "missing-beta"),
        (
            ask(fallbacks=[{"model": "claude-opus-4-6"}], output_config={"effort": "xhigh"}, betas=[JUNE]),
            {},
            "fallback-list",
        ),
        (ask(fallbacks=[{"model": "claude-opus-4-7"}], tools=[COMPUTER]), {}, "fallback-list"),
        (ask(tools=[{"type": "text_editor_20250124", "name": "str_replace_editor"}]), {}, "tool-type-unsupported"),
        (ask(tools=[FETCH]), {"platform": "foundry"}, "unsupported-by-platform"),
        (ask(tools=[FETCH | {"blocked_domains": ["ferry.example/staff"]}]), {}, "web-domains"),
        (ask(tools=[tool(input_schema=PATTERNED, input_examples=[{"pier": "North"}])]), {}, "input-examples"),
        (ask(container="session-4", tools=[CODE]), {}, "issued-id"),
        (ask(container=skills(1, "timetable"), tools=[CODE]), {}, "issued-id"),
        (ask(thread={"type": "continue", "previous_message_id": "resp_9"}), {}, "issued-id"),
        (body(user({"type": "document", "source": {"type": "file", "file_id": "file-Xy1"}})), {}, "issued-id"),
        (strict({"pier": {"$ref": "#/$defs/pier"}}), {}, "strict-schema"),
        (strict({"pier": {"type": "string", "example": "North"}}, "claude-sonnet-5-6"), {}, "strict-schema"),
    ],
)
def test_what_is_in_doubt_is_a_warning(request_, options, rule):
    assert verdicts(request_, **options) == [("warning", rule)]


@pytest.mark.parametrize(
    ("model", "betas", "expected"),
    [
        ("claude-sonnet-4-5", ["context-1m-2025-08-07"], []),
        ("claude-sonnet-4-5", None, ["warning"]),
        ("claude-sonnet-4-5", [], ["error"]),
        ("claude-haiku-4-5", ["context-1m-2025-08-07"], ["error"]),
    ],
)
def test_the_beta_for_a_long_context_helps_only_its_models(model, betas, expected):
    request = body(user("Pier 12: clear. " * 80_000), model=model)
    assert [severity for severity, rule in verdicts(request, betas=betas) if rule == "prompt-too-long"] == expected


@pytest.mark.parametrize("reason", [None, "timeout"])
def test_a_code_result_goes_back_as_the_api_wrote_it(reason):
    run = {"type": "server_tool_use", "id": "srvtoolu_9", "name": "code_execution", "input": {}}
    outcome = {"stdout": "", "stderr": "", "return_code": 1, "content": [], "abort_reason": reason}
    ran = {"type": "code_execution_tool_result", "tool_use_id": "srvtoolu_9"}
    turn = assistant(run, ran | {"content": {"type": "code_execution_result", **outcome}}, text("It failed."))
    assert verdicts(body(ASK, turn, AGAIN, tools=[CODE])) == []


def test_whatever_a_platform_lacks_has_an_alternative():
    catalog = load_catalog()
    lacking = {name for name, feature in catalog.features.items() if feature.missing_on or feature.doubtful_on}
    lacking |= {name for model in catalog.models.values() for names in model.missing_on.values() for name in names}
    assert [name for name in lacking if not catalog.features[name].instead] == []
    [finding] = inspector.check(ask(tools=[FETCH]), platform="vertex")
    assert finding.message == "Web fetch is not available on vertex. Declare a custom tool that fetches the page."


def ref(pointer):
    return {"$ref": pointer}


def holding(**properties):
    return CLOSED | {"properties": properties}


WORD = {"type": "string"}


@pytest.mark.parametrize(
    ("properties", "definitions", "recursive"),
    [
        ({"a": ref("#/$defs/pier")}, {"pier": holding(pier=WORD, next=ref("#/$defs/pier/properties/pier"))}, False),
        ({"pier": WORD, "b": ref("#/$defs/pier")}, {"pier": holding(name=ref("#/properties/pier"))}, False),
        ({"a": {"anyOf": [WORD, {"type": "null"}]}, "b": ref("#/properties/a/anyOf/0")}, {}, False),
        ({"a": WORD}, {"unused": holding(whole=ref("#"))}, False),
        ({"a": holding(next=ref("#/properties/a"))}, {}, True),
        ({"a": {"type": "array", "items": ref("#")}}, {}, True),
        ({"a": ref("#/$defs/x~1y%20z")}, {"x/y z": holding(next=ref("#/$defs/x~1y%20z"))}, True),
        ({"a": ref("#/$defs/x")}, {"x": holding(y=ref("#/$defs/y")), "y": holding(x=ref("#/$defs/x"))}, True),
    ],
)
def test_recursion_is_judged_by_where_a_reference_leads(properties, definitions, recursive):
    messages = [finding.message for finding in inspector.check(strict(properties, **{"$defs": definitions}))]
    assert messages == ["A strict schema cannot be recursive."] * recursive


@pytest.mark.parametrize("pattern", [r"^\(?=\d+$", r"[(?!]+", r"[\b]", r"C:\\bin\\1", r"(?:a|b)"])
def test_signs_that_are_escaped_or_in_a_class_are_no_lookaround(pattern):
    assert verdicts(strict({"code": WORD | {"pattern": pattern}})) == []


@pytest.mark.parametrize("pattern", [r"(?=a)", r"[a](?<!b)", r"(a)\\\1", r"\bpier", r"(?<x>a)\k<x>"])
def test_lookaround_and_backreferences_are_refused(pattern):
    assert verdicts(strict({"code": WORD | {"pattern": pattern}})) == [("error", "strict-schema")]


BILLING = [text("x-anthropic-billing-header: cc_version=2.1.0; cc_entrypoint=cli;"), text("Help.")]
INSISTING = {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "error"}}


@pytest.mark.parametrize(
    ("settings", "severity"),
    [
        ({}, "error"),
        ({"system": BILLING}, "warning"),
        ({"betas": ["claude-code-20250219"]}, "warning"),
        ({"system": BILLING, "thinking": INSISTING}, "error"),
    ],
)
def test_thinking_kept_after_a_summary_is_only_a_warning_for_claude_code(settings, severity):
    reply = assistant(thought(), text("Open."))
    first = {"request": body(ASK, **settings), "status": 200, "response": {"type": "message", **reply}}
    second = {"request": body(user("In short: the pass was asked about."), reply, AGAIN, **settings)}
    assert logged(first, second) == [(severity, "stale-thinking")]
