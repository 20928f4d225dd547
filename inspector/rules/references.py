"""Where a schema's `$ref`s lead, and whether they lead in a ring."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from urllib.parse import unquote

from inspector.base.values import Json, as_object, as_text, children

_DEFINITIONS = ("$defs", "definitions")
_HOLD_ONE = ("items", "additionalProperties", "contains", "not", "if", "then", "else")
_HOLD_MANY = ("properties", "patternProperties", "anyOf", "allOf", "oneOf", "prefixItems")


def _steps(reference: str) -> list[str]:
    """Those of a JSON Pointer in a URL's fragment."""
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
    """Those that a value has to follow. Merely holding a definition is no use of it."""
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
    """Those that lead to something inside a definition or a property, and so rely on how it is written."""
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
