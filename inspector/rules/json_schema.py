"""JSON Schema itself: where its references lead, and what the standard allows."""

from collections.abc import Iterator
from functools import cache
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING
from urllib.parse import unquote

from inspector.api.path import Path
from inspector.base.values import Json, Object, as_object, as_text, children

if TYPE_CHECKING:
    from jsonschema_rs import Draft202012Validator

# Where a schema's `$ref`s lead, and whether they lead in a ring.

_DEFINITIONS = ("$defs", "definitions")
_HOLD_ONE = ("items", "additionalProperties", "contains", "not", "if", "then", "else")
_HOLD_MANY = ("properties", "patternProperties", "anyOf", "allOf", "oneOf", "prefixItems")


def _steps(reference: str) -> list[str]:
    """The steps of a JSON Pointer in a URL's fragment."""
    return [step.replace("~1", "/").replace("~0", "~") for step in unquote(reference).split("/")[1:]]


def target_of(reference: str, schema: Json) -> Json:
    """What a pointer such as `#/$defs/stop` names within the schema, or None."""
    if reference != "#" and not reference.startswith("#/"):
        return None
    target = schema
    for step in _steps(reference):
        if isinstance(target, list):
            target = {str(n): item for n, item in enumerate(target)}
        target = as_object(target).get(step)
    return target


def _references(schema: Json, holders: tuple[str, ...] = _HOLD_MANY) -> Iterator[str]:
    """The references that a value has to follow. Merely holding a definition is no use of it."""
    if not isinstance(schema, dict):
        return
    if reference := as_text(schema.get("$ref")):
        yield reference
    for keyword in _HOLD_ONE:
        yield from _references(schema.get(keyword), holders)
    for keyword in holders:
        for _, child in children(schema.get(keyword)):
            yield from _references(child, holders)


def references_into_parts(schema: Json) -> list[str]:
    """The references that lead inside a definition or a property, and so rely on how it is written."""
    references = dict.fromkeys(_references(schema, _HOLD_MANY + _DEFINITIONS))
    return [found for found in references if len(_steps(found)) > 2 and target_of(found, schema) is not None]


def find_cycle(schema: Json) -> list[str]:
    """The names of the parts that refer to each other in a ring, if any do."""
    references = dict.fromkeys(_references(schema, _HOLD_MANY + _DEFINITIONS))
    graph = {reference: list(_references(target_of(reference, schema))) for reference in references}
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return [reference.rpartition("/")[2] for reference in error.args[1]]
    return []


# The JSON Schema library. It is loaded only when a request has tools, and never fetches a `$ref`.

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


def validator_of(schema: Object) -> "Draft202012Validator":
    from jsonschema_rs import Draft202012Validator

    return Draft202012Validator(schema, validate_formats=False, offline=True)


@cache
def _meta_validator() -> "Draft202012Validator":
    return validator_of(_META_SCHEMA)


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
        validator = validator_of(schema)
        for n, example in enumerate(examples):
            for error in validator.iter_errors(example):
                place = ".".join(map(str, error.instance_path))
                faults.setdefault(n, f"at `{place}`, {error.message}" if place else error.message)
    except ValueError:
        return {}
    return faults
