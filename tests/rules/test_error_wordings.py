"""An error of the API, without its request."""

import json
import re
from pathlib import Path

import pytest

from inspector import rules
from inspector.rules.error_wordings import OTHER_WORDINGS, explain_error
from inspector.rules.registry import RULES


def names(text):
    return [cause.rule.name for cause in explain_error(text).causes]


def printed(words):
    body = {"type": "error", "error": {"type": "invalid_request_error", "message": words}}
    return [
        words,
        f"400 {json.dumps(body)}",
        json.dumps(body, indent=2),
        f"BadRequestError: 400 {json.dumps(body)}\n    at async main (/app/chat.ts:400:3)",
        'Traceback (most recent call last):\n  File "chat.py", line 9, in <module>\n'
        f'    client.messages.create(messages=[{{"role": "user"}}])\n'
        f"anthropic.BadRequestError: Error code: 400 - {body}",
    ]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("clear_at: Extra inputs are not permitted", ["missing-beta"]),
        ("messages.12.clear_at: Extra inputs are not permitted", ["missing-beta"]),
        ("messages.3.cache_control: Extra inputs are not permitted", ["breakpoint-on-message"]),
        ("colour: Extra inputs are not permitted", ["unknown-parameter"]),
        ("tools.7.custom.name: Field required", ["tool-shape"]),
        ("Tool 'radar' not found in provided tools", ["forced-tool"]),
        ("prompt is too long: 213456 tokens > 200000 maximum", ["prompt-too-long"]),
        ("tools.2.custom: For 'array' type, property 'maxItems' is not supported", ["strict-schema"]),
        ("output_config.format.schema: For 'array' type, property 'maxItems' is not supported", ["output-schema"]),
        ('messages.4: The weather is not "fine" on this model\'s day.', []),
    ],
)
def test_an_error_gets_its_rule_however_it_is_printed(words, expected):
    for text in printed(words):
        assert (explain_error(text).words, names(text)) == (words, expected)


@pytest.mark.parametrize(
    "text", ["", "Is the pass open today?", '{"messages": [{"role": "user", "content": "Error: 400 {', "messages.4"]
)
def test_other_text_is_no_error(text):
    assert explain_error(text) is None


def test_the_other_wordings_are_those_of_the_rules():
    source = "".join(file.read_text() for file in Path(rules.__file__).parent.glob("*/*.py"))
    letters = re.sub(r"[^a-z]", "", re.sub(r'\bf"', "", source).lower())
    for name, wordings in OTHER_WORDINGS.items():
        assert name in RULES
        for words in wordings:
            assert name in names(words)
            for piece in re.sub(r"^[\w.]+: ", "", words).split("…"):
                assert re.sub(r"[^a-z]", "", piece.lower()) in letters
