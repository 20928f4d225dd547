"""The subset of JSON Schema that strict tools and output formats may use."""

import re
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from inspector.api.path import Path, spell
from inspector.api.values import Json, Object, as_list, as_object, as_text, children, dig
from inspector.rules.context import Context, Setting
from inspector.rules.examples import case, tool
from inspector.rules.rule import Family, Problem, Problems, Severity, setting_to

family = Family("Strict schemas")

_CLOSED = {"type": "object", "additionalProperties": False}
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "maxItems")
_DISPUTED_BOUNDS = ("minLength", "maxLength", "uniqueItems")
_FORMATS = (("output_config", "format"), ("output_format",))
_UNSUPPORTED_PATTERN = re.compile(r"\(\?<?[=!]|(?<!\\)\\[1-9b]")


def _subschemas(schema: Json, path: Path) -> Iterator[tuple[Path, Object]]:
    if isinstance(schema, dict):
        yield path, schema
        yield from _subschemas(schema.get("items"), (*path, "items"))
        for holder in ("properties", "$defs", "definitions", "anyOf", "allOf", "oneOf", "prefixItems"):
            for key, child in children(schema.get(holder)):
                yield from _subschemas(child, (*path, holder, key))


def _cycle(schema: Json) -> list[str]:
    def references(root: Json) -> set[str]:
        return {as_text(node.get("$ref")).rpartition("/")[2] for _, node in _subschemas(root, ())} - {""}

    definitions = as_object(dig(schema, "$defs")) | as_object(dig(schema, "definitions"))
    try:
        TopologicalSorter({name: references(x) for name, x in {"#": schema, **definitions}.items()}).prepare()
    except CycleError as error:
        return list(error.args[1])
    return []


def _judge(schema: Json, root: Path, place: str, setting: Setting) -> Problems:
    for path, node in _subschemas(schema, root):
        kind = as_text(node.get("type"))
        if kind == "object" and node.get("additionalProperties") is not False:
            api = f"{place}: For 'object' type, 'additionalProperties' must be explicitly set to false"
            fix = setting_to((*path, "additionalProperties"), False, "set it to false")
            message = "A strict schema's objects need `additionalProperties: false`."
            yield Problem(path, message, api, fix=None if node.get("additionalProperties") else fix)
        refused = [key for key in (*_BOUNDS, *_DISPUTED_BOUNDS) if key in node]
        if node.get("minItems", 0) not in (0, 1):
            refused.append("minItems")
        if any(child is True for child in as_object(node.get("properties")).values()):
            refused.append("properties")
        for key in refused:
            api = f"{place}: For '{kind}' type, property '{key}' is not supported"
            message = f"A strict schema does not support this use of `{key}`."
            yield Problem((*path, key), message, api, severity="warning" if key in _DISPUTED_BOUNDS else None)
        if not as_text(node.get("$ref", "#")).startswith("#"):
            yield Problem((*path, "$ref"), "A strict schema cannot refer to another document.")
        if any(isinstance(value, dict | list) for value in as_list(node.get("enum"))):
            yield Problem((*path, "enum"), "A strict schema's `enum` cannot hold objects or arrays.")
        if _UNSUPPORTED_PATTERN.search(as_text(node.get("pattern"))):
            yield Problem((*path, "pattern"), "A strict pattern cannot use backreferences, lookaround or `\\b`.")
        for key in node if setting.has_quirk("known-keywords") else ():
            if key == "nullable" or key.startswith("x-"):
                yield Problem((*path, key), f"`{key}` is not JSON Schema, and this model rejects it.")
    if cycle := _cycle(schema):
        api = (
            f"{place}: Invalid schema: Circular reference detected in schema definitions: {' -> '.join(cycle)}. "
            "Self-referencing or mutually-referencing definitions are not supported."
        )
        yield Problem(root, "A strict schema cannot be recursive.", api)


@family.rule(
    "tool", failing=case(tools=[tool(strict=True)]), passing=case(tools=[tool(strict=True, input_schema=_CLOSED)])
)
def strict_schema(setting: Setting, tool: Object, path: Path) -> Problems:
    """A strict tool's schema is compiled to a grammar. Every object needs `additionalProperties: false`, and numeric
    bounds, most array bounds, recursion and external references are not supported. Other tools are not checked."""
    if tool.get("strict") is True:
        yield from _judge(tool.get("input_schema"), (*path, "input_schema"), f"{spell(path)}.custom", setting)


@family.rule(
    "request",
    failing=case(output_config={"format": {"type": "json_schema", "json_schema": _CLOSED}}),
    passing=case(output_config={"format": {"type": "json_schema", "schema": _CLOSED}}),
)
def output_schema(context: Context) -> Problems:
    """An output format needs a `schema`, which is held to the same subset as a strict tool's."""
    for path in _FORMATS:
        if layout := as_object(context.request.get(*path)):
            place = f"{spell(path)}.schema"
            if layout.get("schema") is None:
                yield Problem(path, "An output format needs a `schema`.", f"{place}: Field required")
            yield from _judge(layout.get("schema"), (*path, "schema"), place, context.setting)


def _many_optional(count: int) -> Json:
    properties = {f"stop_{n}": {"type": "string"} for n in range(count)}
    tools = [tool(strict=True, input_schema=_CLOSED | {"properties": properties})]
    return case(tools=tools, on=lambda model: "known-keywords" not in model.quirks)


@family.rule("request", failing=_many_optional(25), passing=_many_optional(2))
def strict_limits(context: Context) -> Problems:
    """Strict tools are limited in number. Together with the output schema they may have 24 optional parameters and 16
    with union types; on the newest models those two limits are unconfirmed, and give a warning."""
    request, model, limits = context.request, context.setting.model, context.request.catalog.limits
    if not model or not context.prompt.features.keys() & {"strict-tool", "output-format"}:
        return
    strict = [tool.fields for tool in context.prompt.declared.section.blocks if tool.fields.get("strict") is True]
    if len(strict) > model.strict_tools:
        api = (
            f"Too many strict tools ({len(strict)}). The maximum number of strict tools supported is "
            f"{model.strict_tools}. Try reducing the number of tools marked as strict."
        )
        yield Problem(("tools",), f"{len(strict)} tools are strict, and the limit is {model.strict_tools}.", api)
    roots = [*(tool.get("input_schema") for tool in strict), *(request.get(*path, "schema") for path in _FORMATS)]
    nodes = [node for root in roots for _, node in _subschemas(root, ())]
    parameters = [(name, x, node) for node in nodes for name, x in as_object(node.get("properties")).items()]
    optional = sum(name not in as_list(node.get("required")) for name, _, node in parameters)
    unions = sum(isinstance(dig(x, "type"), list) or bool(dig(x, "anyOf")) for _, x, _ in parameters)
    path = ("tools",) if strict else context.prompt.features.get("output-format", ())
    severity: Severity = "warning" if "known-keywords" in model.quirks else "error"
    if optional > (limit := limits["optional_parameters"]):
        api = f"Schemas contains too many optional parameters ({optional}), which would make grammar compilation …"
        yield Problem(
            path, f"The strict schemas have {optional} optional parameters, over {limit}.", api, None, severity
        )
    if unions > (limit := limits["union_parameters"]):
        api = (
            f"Schemas contains too many parameters with union types ({unions} parameters with type arrays or anyOf). …"
        )
        yield Problem(path, f"The strict schemas have {unions} union parameters, over {limit}.", api, None, severity)
