"""A custom tool's `input_schema`, as JSON Schema 2020-12, and its `input_examples`."""

from collections.abc import Iterator
from functools import partial

from inspector.api.path import Path, spell
from inspector.api.wording import excerpt
from inspector.base.jsontext import dumps, loads_or_none
from inspector.base.regex import Regex
from inspector.base.values import Json, Object, as_list, as_object, as_text, dig, objects, without
from inspector.rules.examples import TOOLS, case, tool
from inspector.rules.fixes.common_fixes import changing, guess, removing, setting_to
from inspector.rules.json_schema import KEYWORDS, example_faults, schema_faults
from inspector.rules.names import meant_field, misspelt
from inspector.rules.rule import Family, Fix, Problem, Problems, error_if
from inspector.rules.sites import ToolSite

family = Family("Schemas")

_PROPERTY = Regex("^[a-zA-Z0-9_.-]{1,64}$")
_COMBINATORS = ("oneOf", "allOf", "anyOf")
_MERGED = frozenset({"type", "properties", "required"})
_NAMING = ("properties", "patternProperties", "$defs", "definitions")  # their keys are names, not keywords
_TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
_OTHER_TYPE_NAMES = {
    "str": "string",
    "int": "integer",
    "float": "number",
    "double": "number",
    "bool": "boolean",
    "list": "array",
    "dict": "object",
}
_BOUNDS = {"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"}
_ROAD = {"type": "object", "properties": {"road": {"type": "string"}}}


def _with_bound(bound: Json) -> Object:
    return tool(input_schema={"type": "object", "properties": {"height": {"type": "number", **bound}}})


def _flattened(schema: Json) -> Object:
    """One object that takes whatever any of the alternatives took."""
    flat = without(schema, *_COMBINATORS) | {"type": "object"}
    properties = dict(as_object(flat.get("properties")))
    required = list(as_list(flat.get("required")))
    for key in _COMBINATORS:
        for part in objects(schema.get(key)):
            properties = as_object(part.get("properties")) | properties
            if key == "allOf":
                required += [name for name in as_list(part.get("required")) if name not in required]
    flat["properties"] = properties
    if required:
        flat["required"] = required
    return flat


def _flattening(schema: Object, path: Path) -> Fix | None:
    """A fix that joins a schema's alternatives, if they are written out and agree, so that no property is lost."""
    seen = dict(as_object(schema.get("properties")))
    for part in (part for key in _COMBINATORS for part in as_list(schema.get(key))):
        if not isinstance(part, dict) or part.keys() & {"$ref", *_COMBINATORS}:
            return None
        for name, definition in as_object(part.get("properties")).items():
            if seen.setdefault(name, definition) != definition:
                return None
    parts = objects(schema.get("allOf"))
    is_plain = all(part.keys() <= _MERGED and part.get("type", "object") == "object" for part in parts)
    if parts and is_plain and not schema.keys() & {"oneOf", "anyOf", "additionalProperties"}:
        return changing(path, _flattened, "merge the parts into one object")
    return guess(changing(path, _flattened, "merge their properties into one object, which takes any mix of them"))


def _root_problem(schema: Json, path: Path, api_path: str) -> Problem | None:
    if not isinstance(schema, dict):
        cause = "Field required" if schema is None else "Input does not match the expected shape."
        fix = (
            setting_to(path, {"type": "object"}, "give it one without parameters") if schema in (None, "", []) else None
        )
        unquoted = loads_or_none(schema) if isinstance(schema, str) else None
        if isinstance(unquoted, dict):
            fix = setting_to(path, unquoted, "write it as an object, not as a string")
        return Problem(path, "A custom tool needs an `input_schema` object.", f"{api_path}: {cause}", fix=fix)
    if "type" not in schema:
        fix = setting_to((*path, "type"), "object", 'add `type: "object"`')
        if schema.keys() - KEYWORDS and all(as_text(dig(part, "type")) for part in schema.values()):
            fix = setting_to(path, {"type": "object", "properties": schema}, "make these the `properties` of an object")
        return Problem(path, "The schema's root needs a `type`.", f"{api_path}.type: Field required", fix=fix)
    if schema["type"] != "object":
        fix = None
        if "properties" in schema:
            fix = setting_to((*path, "type"), "object", 'make its `type` "object"')
            fix = guess(fix, unless=_standard_type(schema["type"]) == "object" or "object" in as_list(schema["type"]))
        api_message = f"{api_path}.type: Input should be 'object'"
        return Problem(path, "The schema's root must be an object.", api_message, fix=fix)
    if schema.keys() & _COMBINATORS:
        api_message = f"{api_path}: input_schema does not support oneOf, allOf, or anyOf at the top level"
        message = "The schema's root cannot have `oneOf`, `allOf` or `anyOf`."
        return Problem(path, message, api_message, fix=_flattening(schema, path))
    return None


@family.tool(
    failing=case(tools=[tool(input_schema={"properties": {}})]),
    also_failing=[
        case(tools=[tool(input_schema=_ROAD | {"anyOf": [_ROAD]})]),
        case(tools=[tool(input_schema=_ROAD | {"properties": {"road name": {}}})]),
    ],
    passing=case(tools=TOOLS),
)
def input_schema(site: ToolSite) -> Problems:
    """A custom tool's `input_schema` needs `type: "object"` at its root, and no `oneOf`, `allOf` or `anyOf` there. The
    names of its properties have up to 64 letters, digits, `_`, `.` or `-`."""
    if site.type != "custom":
        return
    schema = site.tool.get("input_schema")
    if "input_schema" not in site.tool and any(meant_field(key, ("input_schema",)) for key in site.tool):
        return  # it is under another name, which `tool-shape` says
    path = (*site.path, "input_schema")
    api_path = f"{spell(site.path)}.custom.input_schema"
    problem = _root_problem(schema, path, api_path)
    if problem:
        yield problem
    for name in as_object(dig(schema, "properties")):
        if not _PROPERTY.fullmatch(name):
            api_message = f"{api_path}.properties: Property keys should match pattern '{_PROPERTY.pattern}'"
            yield Problem((*path, "properties"), f"`{name}` is not allowed as a property's name.", api_message)


def _with_exclusive_bound(node: Json, keyword: str) -> Object:
    """The schema with an exclusive bound as 2020-12 writes it.

    Draft 4 had a flag beside the bound, where the keyword is now the bound itself.
    """
    bound = _BOUNDS[keyword]
    if node[keyword] is True and bound in node:
        return without(node, bound) | {keyword: node[bound]}
    return without(node, keyword)


def _with_required_listed(parent: Json, name: str) -> Object:
    """The object with a property named in its `required`.

    Draft 3 had a flag on the property, where its object now has a list.
    """
    definition = parent["properties"][name]
    required = as_list(parent.get("required"))
    fixed = as_object(parent) | {"properties": parent["properties"] | {name: without(definition, "required")}}
    if definition["required"] and name not in required:
        fixed["required"] = [*required, name]
    return fixed


def _standard_type(name: Json) -> str | None:
    lowered = as_text(name).lower()
    return _OTHER_TYPE_NAMES.get(lowered) or misspelt(lowered, _TYPES)


def _with_prefix_items(node: Json) -> Object:
    """The schema with a tuple's items under `prefixItems`, where older drafts had `items` and `additionalItems`."""
    names = {"items": "prefixItems", "additionalItems": "items"}
    return {names.get(key, key): value for key, value in node.items()}


def _ends_in_keyword(place: Path) -> bool:
    """Whether a place ends in a keyword, and not in an index or a name, which may be spelt like one."""
    is_keyword = False
    names_next = False
    for step in place:
        is_keyword = isinstance(step, str) and not names_next
        names_next = is_keyword and step in _NAMING
    return is_keyword


def _writing_out(path: Path, value: Json) -> Fix | None:
    """A fix for what stands in the place of a whole schema."""
    if value is None:
        return guess(removing(path, "remove it"))
    if standard := _standard_type(value):
        return setting_to(path, {"type": standard}, f'write it as {{"type": "{standard}"}}')
    return None


def _upgrading(schema: Object, place: Path, path: Path) -> Fix | None:
    """A fix for the usual leftovers of older drafts and of other languages.

    `path` is where the request has that place.
    """
    value = dig(schema, *place)
    if not _ends_in_keyword(place):
        return _writing_out(path, value)
    keyword = path[-1]
    node = path[:-1]
    if value is None:
        return guess(removing(path), unless=keyword != "type")  # YAML reads the type `null` so
    if keyword in _BOUNDS and isinstance(value, bool):
        return changing(node, partial(_with_exclusive_bound, keyword=str(keyword)), "write the bound as 2020-12 does")
    if keyword == "required" and isinstance(value, bool) and node[-2] == "properties":
        if not isinstance(dig(schema, *place[:-3], "required"), list | None):
            return None  # the object's own flag goes first
        return changing(
            node[:-2], partial(_with_required_listed, name=str(node[-1])), "list it in its object's `required`"
        )
    if keyword == "required" and isinstance(value, list) and all(isinstance(name, str) for name in value):
        return setting_to(path, list(dict.fromkeys(value)), "name each property once")
    if keyword == "items" and isinstance(value, list) and dig(schema, *place[:-1], "prefixItems") is None:
        return changing(node, _with_prefix_items, "rename it to `prefixItems`")
    if keyword == "type" and (standard := _standard_type(value)):
        return setting_to(path, standard, f'make it "{standard}"')
    if keyword == "type" and as_text(value).lower() == "any":
        return removing(path, "remove `type`, which allows any value")
    if keyword in ("properties", "required") and value in ([], {}):
        return removing(path, f"remove the empty `{keyword}`")
    return None


def _invalid_keywords(site: ToolSite, schema: Object) -> Iterator[Problem]:
    name = as_text(site.tool.get("name"))
    api_message = (
        f"{spell(site.path)}.custom.input_schema: JSON schema is invalid. It must match JSON Schema draft 2020-12…"
    )
    for place in schema_faults(schema):
        if place == ("type",):
            continue  # the root's type has a stricter rule
        path = (*site.path, "input_schema", *place)
        value = dig(schema, *place)
        keyword = next((step for step in reversed(place) if isinstance(step, str)), "input_schema")
        message = (
            f"In the schema of `{name}`, `{keyword}` cannot be {excerpt(dumps(value), 40)} in JSON Schema 2020-12."
        )
        yield Problem(path, message, api_message, fix=_upgrading(schema, place, path))


@family.tool(
    failing=case(tools=[_with_bound({"minimum": 0, "exclusiveMinimum": True})]),
    passing=case(tools=[_with_bound({"exclusiveMinimum": 0})]),
)
def invalid_schema(site: ToolSite) -> Problems:
    """Every custom tool's `input_schema` must be valid JSON Schema, draft 2020-12, whatever its `$schema` says. Schemas
    from OpenAPI 3.0 and older drafts are the usual cause."""
    schema = site.tool.get("input_schema")
    if site.type == "custom" and isinstance(schema, dict):
        yield from _invalid_keywords(site, schema)


@family.tool(
    failing=case(tools=[tool(input_schema=_ROAD, input_examples=[{"road": 12}])]),
    passing=case(tools=[tool(input_schema=_ROAD, input_examples=[{"road": "A12"}])]),
)
def input_examples(site: ToolSite) -> Problems:
    """Each of a tool's `input_examples` must be valid by its `input_schema`. The API may not check them against a
    schema that has a `pattern`, so there this is a warning."""
    examples = as_list(site.tool.get("input_examples"))
    schema = site.tool.get("input_schema")
    if not examples or not isinstance(schema, dict):
        return
    name = as_text(site.tool.get("name"))
    severity = error_if('"pattern": "' not in dumps(schema))
    for n, fault in example_faults(schema, examples).items():
        path = (*site.path, "input_examples", n)
        message = f"This example does not fit the schema of `{name}`: {excerpt(fault, 120)}."
        yield Problem(path, message, severity=severity, fix=guess(removing(path, "remove the example")))
