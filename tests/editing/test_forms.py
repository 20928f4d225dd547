"""What the answers of a form become."""

import pytest

from inspector.api.request import Request
from inspector.base.errors import InputError
from inspector.editing.forms.settings import settings_form
from inspector.editing.forms.tools import call_form, lines_for, schema_from
from inspector.rules.examples import ASK
from tests.support.helpers import body

LINES = "pass: string Its name: in French\nheights?: number[]\nside: north|south\nchains?: boolean"
SCHEMA = {
    "type": "object",
    "properties": {
        "pass": {"type": "string", "description": "Its name: in French"},
        "heights": {"type": "array", "items": {"type": "number"}},
        "side": {"type": "string", "enum": ["north", "south"]},
        "chains": {"type": "boolean"},
    },
    "required": ["pass", "side"],
}


def filled(form, **answers):
    return form.read({field.name: field.value for field in form.fields} | answers)


def test_parameters_go_from_lines_to_a_schema_and_back():
    assert schema_from(f"\n {LINES} \n") == SCHEMA
    assert lines_for(SCHEMA) == LINES
    assert lines_for(SCHEMA | {"additionalProperties": False}) is None


@pytest.mark.parametrize(
    ("lines", "complaint"),
    [("a: text", "`text` is not a type"), ("a\nb c", "Line 2"), ("a\na: integer", "Two parameters are named `a`")],
)
def test_parameters_that_make_no_sense_are_named(lines, complaint):
    with pytest.raises(InputError, match=complaint):
        schema_from(lines)


def test_the_arguments_of_a_call_take_the_types_of_the_schema():
    form = call_form("open_pass", SCHEMA)
    answers = {"pass": "12", "side": "north"}
    assert filled(form, **answers) == answers
    assert filled(form, **answers, heights="2360, 2.5", chains="true") == answers | {
        "heights": [2360, 2.5],
        "chains": True,
    }
    with pytest.raises(InputError, match="Each of `heights` must be a number"):
        filled(form, **answers, heights="high")
    with pytest.raises(InputError, match="`side` is required"):
        filled(form, **{"pass": "Izoard"})


@pytest.mark.parametrize(
    ("parameter", "typed", "value"),
    [
        ({"anyOf": [{"type": "integer"}, {"type": "null"}], "default": None}, "5", 5),
        ({"type": ["null", "boolean"]}, "false", False),
        ({"type": ["string", "null"]}, "[draft] Closed", "[draft] Closed"),
        ({"anyOf": [{"type": "array", "items": {"$ref": "#/$defs/Km"}}, {"type": "null"}]}, "1, 2.5", [1, 2.5]),
        ({"$ref": "#/$defs/Tree"}, "[[]]", [[]]),
        ({"$ref": "#/$defs/Missing"}, "5", "5"),
        ({"anyOf": [{"type": "integer"}, {"type": "string"}]}, "5", "5"),
    ],
)
def test_an_optional_or_defined_parameter_keeps_its_type(parameter, typed, value):
    defined = {"Km": {"type": "number"}, "Tree": {"type": "array", "items": {"$ref": "#/$defs/Tree"}}}
    form = call_form("measure", {"$defs": defined, "properties": {"given": parameter}})
    assert filled(form, given=typed) == {"given": value}


ONE_CALL = {"disable_parallel_tool_use": True}
SCOPED = {"type": "ephemeral", "scope": "global"}
BUDGETED = {"thinking": {"type": "enabled", "budget_tokens": 2000}}


@pytest.mark.parametrize(
    ("before", "answers", "after"),
    [
        ({}, {"thinking": "enabled", "budget": "2000"}, BUDGETED),
        (BUDGETED, {"thinking": "adaptive"}, {"thinking": {"type": "adaptive"}}),
        (BUDGETED, {"thinking": ""}, {}),
        ({"output_config": {"effort": "low"}}, {"effort": ""}, {}),
        ({"output_config": {"effort": "low", "novel": 1}}, {"effort": ""}, {"output_config": {"novel": 1}}),
        ({}, {"cache": "1h"}, {"cache_control": {"type": "ephemeral", "ttl": "1h"}}),
        ({"cache_control": SCOPED | {"ttl": "1h"}}, {"cache": "5m"}, {"cache_control": SCOPED}),
        (
            {"tool_choice": {"type": "tool", "name": "plough", **ONE_CALL}},
            {"tool_choice": "any"},
            {"tool_choice": {"type": "any", **ONE_CALL}},
        ),
        ({"tool_choice": {"type": "any", **ONE_CALL}}, {"tool_choice": "none"}, {"tool_choice": {"type": "none"}}),
        ({"temperature": 1}, {"temperature": " ", "betas": "a,\n b\n"}, {"betas": ["a", "b"]}),
    ],
)
def test_settings(before, answers, after):
    assert filled(settings_form(Request.of(body(ASK, **before))), **answers).request.body == body(ASK, **after)


@pytest.mark.parametrize("answers", [{"thinking": "enabled"}, {"budget": "2000"}, {"max_tokens": "1.5"}])
def test_settings_that_make_no_sense_are_refused(answers):
    with pytest.raises(InputError):
        filled(settings_form(Request.of(body(ASK))), **answers)
