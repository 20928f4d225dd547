"""An error of the API, without its request."""

import json

import pytest

from inspector.rules.error_wordings import api_messages, explain_error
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
        ("thinking.enabled.budget_tokens: Input should be greater than or equal to 1024", ["thinking-budget"]),
        ("messages.2.content.0.text: cache_control cannot be set for empty text blocks", ["breakpoint-on-block"]),
        (
            "messages.8.content.0.tool_result.content.1.image.source.base64.media_type: Input should be 'image/jpeg'",
            ["image-data"],
        ),
        ("messages.6.content.2.image.source.base64: invalid base64 data", ["image-data", "document-data"]),
        ("messages.0.content.0.pdf.source.base64.data: The PDF specified was not valid.", ["document-data"]),
        ("tools.9.custom.input_schema.properties: Property keys should match pattern '^[a-z]+$'", ["input-schema"]),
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


@pytest.mark.parametrize("rule", RULES.values(), ids=list(RULES))
def test_each_wording_of_a_rule_leads_back_to_it(rule):
    messages = api_messages(rule)
    assert len(messages) >= len(rule.also_failing)
    assert [words for words in messages if rule.name not in names(words)] == []
