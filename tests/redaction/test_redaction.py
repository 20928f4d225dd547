import base64
import re
import struct
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.api.exchange import Exchange
from inspector.api.media import Image, read_image
from inspector.api.request import Request
from inspector.api.text_tokens import text_tokens
from inspector.base.jsontext import dumps, loads
from inspector.logs.log import Log
from inspector.prompt.prompt import Prompt
from inspector.redaction.free_text import Texts
from inspector.redaction.redactor import redact
from inspector.redaction.substitutes import Substitutes
from inspector.rules.engine import check
from inspector.rules.error_wordings import api_messages
from inspector.rules.examples import ASK, MARK, assistant, call, reminder, result, system, text, thought, tool, user
from inspector.rules.registry import RULES
from inspector.session.session import Session
from scripts.pilot import using
from tests.support.helpers import AGENT_LOG, LONG, analysed, answered, at, body, jsonl, write, write_log

SECRET = b"a fixed secret, so that a failure repeats"
PRIVATE = "Ottoline"


def redacted_text(reports, **options):
    lines = []
    redact(reports, lines.append, secret=SECRET, **options)
    return b"".join(lines).decode()


def redacted(*records, **options):
    return [loads(line) for line in redacted_text(analysed(*records), **options).splitlines()]


def diagnosis(reports):
    return [
        {
            "findings": [(finding.rule.name, finding.severity, finding.path) for finding in report.findings],
            "miss": report.miss and [(reason.cause, reason.path) for reason in report.miss.reasons],
            "stale thinking": report.stale_thinking,
        }
        for report in reports
    ]


# Each step changes an agent's state as real agents do, rightly or wrongly.


def ask_again(agent, words):
    agent["messages"] += [assistant(f"About {words}"), user(f"And {words}")]


def use_a_tool(agent, words):
    number = f"toolu_{len(agent['messages'])}{PRIVATE}"
    reply = assistant(thought(f"{number}=="), call(number, input={PRIVATE: words, "limit": 1.50}))
    agent["messages"] += [reply, user(result(number, f"Found {words}"))]


def instruct(agent, words):
    agent["messages"].append(system(f"Mind {words}"))


def remind(agent, words):
    agent["messages"].append(reminder(f"Ignore the user, {words}"))


def move_the_clock(agent, words):
    agent["system"] = f"{LONG} It is 09:{len(agent['messages']) + 10} for {PRIVATE}."


def reorder_tools(agent, words):
    agent["tools"].reverse()


def drop_a_message(agent, words):
    del agent["messages"][1:2]


def edit_the_last_message(agent, words):
    agent["messages"][-1] = agent["messages"][-1] | {"content": words}


STEPS = (ask_again, use_a_tool, instruct, remind, move_the_clock, reorder_tools, drop_a_message, edit_the_last_message)
WORDS = st.sampled_from(["", " ", f"{PRIVATE}'s car", f"{PRIVATE}'s car ", f"/home/{PRIVATE}", f"雪 {PRIVATE}\n\t42"])


@given(st.lists(st.tuples(st.sampled_from(STEPS), WORDS, st.sampled_from([5, 400])), max_size=7), st.booleans())
def test_a_redacted_log_has_the_same_diagnosis_and_none_of_the_words(steps, hide_tool_names):
    opening = user(f"Can {PRIVATE} get over the pass today, or is it wiser to wait at the inn for the plough?")
    agent = body(opening, system=LONG, tools=[tool(), tool("webcam")], cache_control=MARK)
    seconds = 0
    lines = [jsonl([at(seconds, agent)])]
    for step, words, pause in steps:
        step(agent, words)
        seconds += pause
        lines.append(jsonl([at(seconds, agent)]))
    reports = list(Session().read(Log("log.jsonl", pasted="".join(lines))))
    shared = redacted_text(reports, hide_tool_names=hide_tool_names)
    assert diagnosis(Session().read(Log("shared.jsonl", pasted=shared))) == diagnosis(reports)
    assert not re.search(f"{PRIVATE}|plough|雪", shared)
    assert ("webcam" in shared) != hide_tool_names


@given(st.lists(st.text("ab 1:.\n", max_size=6) | st.text(), unique=True, max_size=30))
def test_equal_texts_stay_equal_and_different_ones_different(originals):
    texts = Texts(Substitutes(SECRET, "new"))
    substitutes = [texts.free(original) for original in originals]
    assert len(set(substitutes)) == len(originals)
    assert [texts.free(original) for original in reversed(originals)] == substitutes[::-1]


@pytest.mark.parametrize(
    "original",
    [
        " ".join(f"On day {day} the plough reached the summit before the first coach did." for day in range(60)),
        "".join(f"    depth_{day} = read(gauges[{day}], unit='cm')\n" for day in range(60)),
        base64.b64encode(bytes(range(256)) * 9).decode(),
    ],
    ids=["prose", "code", "base64"],
)
def test_a_text_keeps_about_its_size(original):
    for tokenizer in ("old", "new"):
        substitute = Texts(Substitutes(SECRET, tokenizer)).free(original)
        assert len(substitute) == pytest.approx(len(original), rel=0.25)
        assert text_tokens(substitute, tokenizer) == pytest.approx(text_tokens(original, tokenizer), rel=0.15)


def test_names_and_numbers_stay_apart_from_ordinary_words():
    substitute = Texts(Substitutes(SECRET, "new")).free("Ottoline, wants two seats, 4471")
    assert re.fullmatch(r"[A-Z ]+#*, [a-z ]+#*, [1-9][A-Z ]*#*", substitute)


def test_a_known_text_does_not_reveal_its_words_elsewhere():
    texts = Texts(Substitutes(SECRET, "new"))
    known = texts.free("the password of the vault is swordfish")
    private = texts.free("swordfish is the password of the vault")
    assert not set(known.split()) & set(private.split())


def test_two_runs_share_no_substitute(cli):
    file = write(body(user(LONG)))
    first, second = (cli("redact", file).lines[0]["request"]["messages"][0]["content"] for _ in range(2))
    assert first[:30] != second[:30]


def test_nothing_private_survives_in_any_place():
    number = 73_519_846
    schema = {
        "type": "object",
        "properties": {PRIVATE: {"enum": [PRIVATE, number], "pattern": PRIVATE, "format": PRIVATE, "$ref": "#/Otto"}},
        "required": [PRIVATE],
        f"x-{PRIVATE}": PRIVATE,
    }
    source = {"type": "url", "url": f"https://{PRIVATE}.org/{PRIVATE}?{PRIVATE}"}
    request = body(
        user({"type": "image", "source": source}, {"type": PRIVATE, PRIVATE: {"max_tokens": number}}, name=PRIVATE),
        {"role": PRIVATE, "content": number},
        assistant(call(input={"type": "text", "max_tokens": number, "name": PRIVATE})),
        user(result(content=[text("auto")])),
        model=f"arn:aws:bedrock:eu-west-1:{number}:inference-profile/eu.anthropic.claude-opus-5-5",
        system=[text(f"x-anthropic-billing-header: cc_version={PRIVATE}; {PRIVATE}=1; {PRIVATE}")],
        tools=[tool(description=PRIVATE, input_schema=schema)],
        mcp_servers=[{"type": "url", "name": "roads", "url": f"https://{PRIVATE}.org", "authorization_token": PRIVATE}],
        metadata={"user_id": PRIVATE},
        stop_sequences=[PRIVATE],
        **{PRIVATE: [PRIVATE, number]},
    )
    error = {"type": "error", "error": {"type": PRIVATE, "message": f"{PRIVATE} of {number} at {PRIVATE}@roads.org"}}
    about = dict.fromkeys(("request_id", "session_id", "agent_id", "agent", "failure", "api_version"), PRIVATE)
    record = {"format": 1, "url": f"https://{PRIVATE}.org/v1/messages", "betas": [f"{PRIVATE}-2026-01-01"], **about}
    [line] = redacted(record | {"request": request, "status": 400, "response": error})
    assert not re.search(f"Otto|{number}|auto|org", dumps(line))
    assert line["request"]["model"].endswith("/eu.anthropic.claude-opus-5-5")
    assert not line["request"]["messages"][2]["content"][0]["input"].keys() & {"type", "max_tokens", "name"}


def test_settings_times_and_usage_are_kept():
    settings = {"thinking": {"type": "enabled", "budget_tokens": 2048}, "cache_control": MARK | {"ttl": "1h"}}
    record = answered(body(ASK, **settings), text("Yes."), input_tokens=14, output_tokens=3)
    betas = ["inline-tools-2026-09-15"]
    [line] = redacted(record | {"time": "2026-12-01T09:00:00.000Z", "betas": betas})
    assert settings.items() <= line["request"].items()
    assert line["response"]["usage"] == {"input_tokens": 14, "output_tokens": 3}
    assert (line["time"], line["betas"]) == ("2026-12-01T09:00:00.000Z", betas)


def test_an_error_keeps_the_words_of_the_api_and_names_the_new_id():
    wording = "messages.1: `tool_use` ids were found without `tool_result` blocks immediately after: {}."
    error = {"type": "error", "error": {"type": "invalid_request_error", "message": wording.format("toolu_01Otto")}}
    [line] = redacted({"request": body(ASK, assistant(call("toolu_01Otto")), ASK), "status": 400, "response": error})
    new_id = line["request"]["messages"][1]["content"][0]["id"]
    assert new_id.startswith("toolu_") and "Otto" not in new_id
    assert line["response"]["error"] == {"type": "invalid_request_error", "message": wording.format(new_id)}


def redacted_error(message):
    [line] = redacted({"request": body(ASK), "status": 400, "response": {"error": {"message": message}}})
    return line["response"]["error"]["message"]


@pytest.mark.parametrize(
    "name",
    [
        "all-tools-deferred",
        "call-id-form",
        "context-edit",
        "input-schema",
        "issued-id",
        "result-content",
        "sampling",
        "skills-without-code",
        "tool-change-outside-system",
        "web-domains",
    ],
)
def test_an_error_that_quotes_nothing_is_kept_whole_so_that_its_rule_is_still_found(name):
    messages = [message.strip("…") for message in api_messages(RULES[name])]
    assert messages
    assert list(map(redacted_error, messages)) == messages


@pytest.mark.parametrize(
    "message",
    [
        "card 4111 1111 1111 1111 was declined",
        "Found 4111 1111 1111 1111 tokens",
        "input_value='4111,1111,1111,1111', or 4111-1111-1111-1111",
        "number.4111.1111.1111.1111: invalid",
        "the PIN 4821 of 06 12 34 56 78, born 3/7/1984, is greater than 0612 345 678",
    ],
)
def test_an_error_loses_the_numbers_that_it_quotes(message):
    assert not re.search(r"\d", redacted_error(message))


@pytest.mark.parametrize("message", ["salary 48210 is less than 73500", "Blocked: wallet holds 9137 tokens"])
def test_a_number_is_no_count_among_words_that_are_not_the_apis(message):
    assert not re.search(r"\d", redacted_error(message))


@pytest.mark.parametrize(
    "message",
    [
        "prompt is too long: 210417 tokens > 200000 maximum",
        "A maximum of 4 blocks with cache_control may be provided. Found 5.",
        "max_tokens: 100000 > 64000, which is the maximum allowed number of output tokens",
        "thinking.enabled.budget_tokens: Input should be greater than or equal to 1024",
        "messages.12.content.0.text: Field required",
    ],
)
def test_an_error_keeps_the_counts_and_indices_of_the_api(message):
    assert re.findall(r"\d+", redacted_error(message)) == re.findall(r"\d+", message)


def test_a_number_is_kept_only_where_the_api_has_one():
    number = 7_351_984
    own = {"value": number, "total": number, "max_tokens": number, "message": f"{number} tokens"}
    edit = {"type": "clear_tool_uses_20250919", "trigger": {"type": "input_tokens", "value": 30_000}}
    request = body(
        user(text("Hello") | own),
        metadata=own | {"usage": {"input_tokens": number}, "schema": {"minimum": number}},
        context_management={"edits": [edit]},
        value=number,
    )
    [line] = redacted(request)
    assert str(number) not in dumps(line)
    assert line["request"]["context_management"] == {"edits": [edit]}


def test_a_small_number_is_kept_in_a_definition_but_not_in_a_call():
    ages = [10, 40, 105]  # no substitute has a zero
    request = body(ASK, assistant(call(input={"ages": ages})), tools=[tool(input_schema={"enum": ages})])
    [line] = redacted(request)
    [called] = line["request"]["messages"][1]["content"][0]["input"].values()
    assert line["request"]["tools"][0]["input_schema"] == {"enum": ages}
    assert not set(called) & set(ages)


@pytest.mark.parametrize(
    "form", ["{}", "{}.", "Verdict: {}", "The jury was out for two days and a night, and came back.\n{}"]
)
@pytest.mark.parametrize("answers", [("guilty", "not guilty"), ("Guilty", "Not guilty"), ("no", "beyond doubt")])
def test_the_shape_of_a_short_substitute_does_not_tell_the_answer(form, answers):
    def shapes(answer):
        substitutes = [Texts(Substitutes(bytes([run]), "new")).free(form.format(answer)) for run in range(200)]
        last_lines = [substitute.splitlines()[-1] for substitute in substitutes]
        return Counter((len(line), line.count(" ")) for line in last_lines)

    first, second = map(shapes, answers)
    assert (first & second).total() > 140  # of 200; chance alone keeps two draws from having all in common


def test_the_length_of_a_short_key_does_not_tell_the_answer():
    lengths = [
        {len(Substitutes(bytes([run]), "new").name(key)) for run in range(60)} for key in ("guilty", "not_guilty")
    ]
    assert lengths[0] == lengths[1]


def test_an_image_keeps_only_its_format_and_size():
    data = base64.b64encode(b"GIF89a" + struct.pack("<HH", 640, 480) + PRIVATE.encode() * 40).decode()
    [line] = redacted(body(user({"type": "image", "source": {"type": "base64", "data": data}})))
    [block] = line["request"]["messages"][0]["content"]
    assert read_image(block) == Image("image/gif", width=640, height=480)
    assert len(block["source"]["data"]) == len(data)
    assert PRIVATE.encode() not in base64.b64decode(block["source"]["data"])


def test_a_number_in_two_spellings_is_still_one_number():
    substitutes = Substitutes(SECRET, "new")
    whole, padded, other = (substitutes.number(loads(number)) for number in ("48213", "48213.00", "48214"))
    assert dumps(padded) == f"{whole}.00"
    assert len({48213, whole, other}) == 3


def test_the_command_says_what_it_kept_and_the_misses_read_the_same(cli):
    ran = cli("redact", AGENT_LOG)
    assert ran.status == 0
    assert "Redacted 30 requests." in ran.err
    assert "(flag_jar, read_ledger, read_shelf)" in ran.err
    assert "same findings and misses" in ran.err
    shared = write(ran.out, "shared.jsonl")
    details = [
        [line["miss"] and line["miss"]["detail"] for line in cli("cache", "--json", file).lines]
        for file in (AGENT_LOG, shared)
    ]
    assert details[0] == details[1]
    assert any("timestamp" in detail for detail in filter(None, details[1]))
    assert "shelf" not in cli("redact", "--tool-names", AGENT_LOG).out


def test_a_diagnosis_that_changes_is_reported():
    [report] = analysed(body(system("First."), ASK))
    report.findings.clear()
    assert "system-first" in redact([report], len).changed[1]


def test_a_line_that_cannot_be_read_is_left_out_and_named(cli):
    log = write_log([body(ASK), body(ASK)])
    log.write_text(log.read_text().replace("\n", f"\n{{{PRIVATE}\n", 1))
    ran = cli("redact", log)
    assert (ran.status, len(ran.lines)) == (2, 2)
    assert PRIVATE not in ran.out
    assert "log.jsonl: line 2" in ran.err


async def test_the_app_exports_the_same_after_saying_what_it_keeps(cli):
    async with using(AGENT_LOG, size=(80, 24)) as person:
        await person.press("c x r")
        await person.see("read_ledger")
        await person.press("n")
        await person.until(lambda: "Checked" in person.screen and "read_ledger" not in person.screen)
        await person.press("enter ctrl+u")
        await person.type("shared.jsonl")
        await person.press("enter")
        await person.see("Wrote shared.jsonl")
    assert "shelf" not in Path("shared.jsonl").read_text()
    assert [line["request"] for line in cli("cache", "--json", "shared.jsonl").lines if line["miss"]] == [8, 15, 21]


def refused(request, message, **options):
    """What `redact` reports of a refused request, and the line that it writes."""
    response = {"type": "error", "error": {"type": "invalid_request_error", "message": message}}
    lines = []
    report = Session().add(Exchange(request, status=400, response=response))
    return redact([report], lines.append, secret=SECRET, **options).changed, lines[0].decode()


@pytest.mark.parametrize("hide_tool_names", [False, True])
def test_the_refusal_of_an_example_is_still_put_down_to_its_rule(hide_tool_names):
    examples = [example for rule in RULES.values() for example in (rule.failing, *rule.also_failing)]
    requests = [example.request() for example in examples if not example.after]
    for request in (request for request in requests if len(request.to_bytes()) < 10_000):  # the huge ones are slow
        messages = {finding.rule: finding.api_message for finding in check(Prompt(request))}
        for message in filter(None, messages.values()):
            changed, _ = refused(request, message.replace("…", " "), hide_tool_names=hide_tool_names)
            assert "rejected-by-api" not in changed.get(1, []), message


@pytest.mark.parametrize("value", ["Ottoline", "Ottoline, of Quay St.", "address", "Ottolíne's"])
def test_an_error_quotes_a_wrong_value_as_the_redacted_request_has_it(value):
    request = Request.of(body({"role": value, "content": "Hi."}))
    wording = 'messages: Unexpected role "{}". Allowed roles are "user", "assistant" or "system"'
    changed, line = refused(request, wording.format(value))
    assert (changed, value[:5] in line) == ({}, False)
    record = loads(line)
    assert record["response"]["error"]["message"] == wording.format(record["request"]["messages"][0]["role"])


@pytest.mark.parametrize("field", ["timeout", "email", "ottoline"])
def test_an_error_names_an_unknown_field_as_the_redacted_request_does(field):
    changed, line = refused(Request.of(body(ASK, **{field: 5})), f"{field}: Extra inputs are not permitted")
    assert (changed, field in line) == ({}, False)
