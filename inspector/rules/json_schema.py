"""The JSON Schema library. It is loaded only when a request has tools, and never fetches a `$ref`."""

from functools import cache
from typing import TYPE_CHECKING

from inspector.api.path import Path
from inspector.api.values import Json, Object

if TYPE_CHECKING:
    from jsonschema_rs import Draft202012Validator

_META_SCHEMA = {"$ref": "https://json-schema.org/draft/2020-12/schema"}  # which the library holds itself
# Those of draft 2020-12, with the older ones that its meta-schema still names.
_KEYWORDS = """
    $anchor $comment $defs $dynamicAnchor $dynamicRef $id $recursiveAnchor $recursiveRef $ref $schema $vocabulary
    additionalProperties allOf anyOf const contains contentEncoding contentMediaType contentSchema default definitions
    dependencies dependentRequired dependentSchemas deprecated description else enum examples exclusiveMaximum
    exclusiveMinimum format if items maxContains maxItems maxLength maxProperties maximum minContains minItems minLength
    minProperties minimum multipleOf not oneOf pattern patternProperties prefixItems properties propertyNames readOnly
    required then title type unevaluatedItems unevaluatedProperties uniqueItems writeOnly
"""
KEYWORDS = frozenset(_KEYWORDS.split())


def _validator(schema: Object) -> "Draft202012Validator":
    from jsonschema_rs import Draft202012Validator

    return Draft202012Validator(schema, validate_formats=False, offline=True)


@cache
def _meta_validator() -> "Draft202012Validator":
    return _validator(_META_SCHEMA)


def schema_faults(schema: Object) -> list[Path]:
    """The places in a schema that the standard does not allow."""
    try:
        places = [tuple(error.instance_path) for error in _meta_validator().iter_errors(schema)]
    except ValueError:  # text that is not Unicode, or nesting past the library's limit
        return []
    return list(dict.fromkeys(places))


def example_faults(schema: Object, examples: list[Json]) -> dict[int, str]:
    """By index, why an example does not fit. Nothing can be said by a schema that is invalid or refers outside."""
    faults: dict[int, str] = {}
    try:
        validator = _validator(schema)
        for n, example in enumerate(examples):
            for error in validator.iter_errors(example):
                place = ".".join(map(str, error.instance_path))
                faults.setdefault(n, f"at `{place}`, {error.message}" if place else error.message)
    except ValueError:
        return {}
    return faults
