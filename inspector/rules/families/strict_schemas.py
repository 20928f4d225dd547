"""The subset of JSON Schema that strict tools and output formats may use."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import combinations, starmap

from msgspec.structs import replace

from inspector.api.models import Model
from inspector.api.path import Path, spell
from inspector.api.request import changed_at
from inspector.base.jsontext import dumps
from inspector.base.regex import Regex
from inspector.base.values import Json, Object, as_list, as_object, as_text, children, dig, objects, without
from inspector.rules.examples import ASK, Example, assistant, case, tool
from inspector.rules.fixes.common_fixes import ValueEdit, changing, guess, removing, setting_to
from inspector.rules.json_schema import KEYWORDS, find_cycle, references_into_parts, target_of
from inspector.rules.rule import Family, Fix, Problem, Problems, error_if
from inspector.rules.sites import ParameterSite, RequestSite, RuleContext, ToolSite

family = Family("Schemas")

# How a strict schema may combine schemas: `anyOf`, `oneOf`, `allOf` and a list of types.

_REFUSED_BESIDE_UNION = ("additionalProperties", "discriminator", "properties", "required", "type")
_OF_OBJECTS = frozenset({"additionalProperties", "properties", "required"})
_REFUSED_IN_ALL_OF = frozenset({"$ref", "anyOf", "allOf"})
_CLOSED_TO_NULL = frozenset({"$ref", "allOf", "oneOf", "const", "not"})  # null cannot simply be added to these
_ABOUT_THE_WHOLE = ("title", "description", "default", "$defs", "definitions")
_NULL = {"type": "null"}


def _is_union(node: Object) -> bool:
    return "anyOf" in node or "oneOf" in node


def _judge_combinations(node: Object, path: Path, api_path: str) -> Problems:
    beside = [key for key in _REFUSED_BESIDE_UNION if key in node]
    if "oneOf" in node:
        message = "A strict schema takes `anyOf`, but not `oneOf`."
        api_message = f"{api_path}: Schema type 'oneOf' is not supported"
        yield Problem((*path, "oneOf"), message, api_message, fix=_making_plain_union(node, path))
    elif "anyOf" in node and beside:
        message = f"In a strict schema, `{beside[0]}` cannot stand beside `anyOf`."
        api_message = f"{api_path}: For 'anyOf', '{', '.join(beside)}' is not supported"
        yield Problem((*path, "anyOf"), message, api_message, fix=_making_plain_union(node, path))
    yield from _judge_all_of(objects(node.get("allOf")), (*path, "allOf"))
    if len(as_list(node.get("type"))) > 1 and as_list(node.get("enum")):
        message = "In a strict schema, `enum` cannot go with a list of types."
        api_message = f"{api_path}: Invalid schema: Enum value … does not match declared type …"
        yield Problem((*path, "enum"), message, api_message, fix=_splitting_off_null(node, path))


def _making_plain_union(node: Object, path: Path) -> Fix | None:
    """A fix that leaves a plain `anyOf`. None where the alternatives share properties, which no rule can divide."""
    if node.keys() & _OF_OBJECTS or node.keys() >= {"anyOf", "oneOf"}:
        return None
    alternatives = node.get("oneOf", node.get("anyOf"))
    if not alternatives or alternatives != objects(alternatives):
        return None
    kinds = _types(node)
    stay_within = not kinds or all(_types(alternative) <= kinds for alternative in alternatives)
    # A `oneOf` refuses a value that fits two alternatives, which an `anyOf` takes.
    exclusive = "anyOf" in node or "discriminator" in node or all(starmap(_are_apart, combinations(alternatives, 2)))
    # The types of these are not all in sight.
    is_unclear = any(other.get("nullable") or (kinds and "$ref" in other) for other in alternatives)
    if stay_within and exclusive and ("discriminator" in node or not is_unclear):
        return changing(path, _as_plain_union, "write it as a plain `anyOf`")
    return guess(changing(path, _as_plain_union, "write it as a plain `anyOf`, which may accept more"))


def _types(node: Object) -> set[str]:
    """The types that a schema names. Every integer is a number."""
    named = node.get("type")
    kinds = {named} if isinstance(named, str) else set(map(as_text, as_list(named)))
    return kinds | {"integer"} if "number" in kinds else kinds


def _choices(node: Object) -> list[Json]:
    return [node["const"]] if "const" in node else as_list(node.get("enum"))


def _are_apart(one: Object, other: Object) -> bool:
    """Whether it is plain that no value fits both: by their types, their values, or a property that both require."""
    if _types(one) and _types(other) and not _types(one) & _types(other):
        return True
    if _choices(one) and _choices(other):
        return not any(value in _choices(other) for value in _choices(one))
    if not _types(one) == _types(other) == {"object"}:
        return False
    shared = [as_text(name) for name in as_list(one.get("required")) if name in as_list(other.get("required"))]
    return any(
        _are_apart(as_object(dig(one, "properties", name)), as_object(dig(other, "properties", name)))
        for name in shared
    )


def _with_null_allowed(node: Object) -> Object:
    """A schema that accepts the same values, and null."""
    is_typed_enum = "enum" in node and isinstance(node.get("type"), str)  # which cannot have a list of types
    if is_typed_enum or node.keys() & _CLOSED_TO_NULL:
        outside = {key: value for key, value in node.items() if key in _ABOUT_THE_WHOLE}
        return outside | {"anyOf": [without(node, *outside), _NULL]}
    widened = dict(node)
    if isinstance(node.get("type"), str):
        widened["type"] = [node["type"]]
    for keyword, null in (("type", "null"), ("enum", None), ("anyOf", _NULL)):
        choices = widened.get(keyword)
        if isinstance(choices, list) and null not in choices:
            widened[keyword] = [*choices, null]
    return widened


def _as_plain_union(node: Json) -> Object:
    alternatives = []
    for alternative in map(as_object, as_list(node.get("oneOf", node.get("anyOf")))):
        if "type" in node and "$ref" not in alternative:
            alternatives.append({"type": node["type"]} | alternative)
        else:
            alternatives.append(alternative)
    return without(node, "oneOf", "discriminator", "type") | {"anyOf": alternatives}


def _splitting_off_null(node: Object, path: Path) -> Fix | None:
    kinds = [kind for kind in node["type"] if kind != "null"]
    if len(kinds) != 1 or _is_union(node) or node.keys() & _CLOSED_TO_NULL:
        return None
    values = [value for value in node["enum"] if value is not None]
    union = {"anyOf": [{"type": kinds[0], "enum": values}, _NULL]}
    return changing(path, lambda old: without(old, "type", "enum") | union, "write it as an `anyOf` with null")


def _judge_all_of(parts: list[Object], path: Path) -> Problems:
    kinds = {as_text(part.get("type")) for part in parts} - {""}
    if len(parts) > 1 and any(part.keys() & _REFUSED_IN_ALL_OF for part in parts):
        yield Problem(path, "A strict schema's `allOf` cannot join a `$ref`, `anyOf` or `allOf` to another schema.")
    elif len(kinds) > 1 and kinds != {"integer", "number"}:
        yield Problem(path, "The parts of this `allOf` have different types, which a strict schema cannot have.")
    elif any("$ref" in part for part in parts):
        yield Problem(path, "Sources disagree on whether a strict `allOf` may hold one `$ref`.", severity="warning")


# The other keywords, and the rules.


_CLOSED = {"type": "object", "additionalProperties": False}
_FORMATTED = {"format": {"type": "json_schema", "schema": _CLOSED}}
_REFUSED: list[Object] = [  # one for each of the API's errors
    {"type": "integer", "minimum": 0},
    {"type": "string", "format": "postcode"},
    {"type": "string", "anyOf": [{"type": "string"}]},
    {"oneOf": [{"type": "string"}, {"type": "null"}]},
    {},
    {"type": ["string", "null"], "enum": ["open", None]},
    {"$ref": "#"},
]
_WITH_REFUSED = [_CLOSED | {"properties": {"road": schema}, "required": ["road"]} for schema in _REFUSED]
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "maxItems")
# Sources disagree on these, or only leave them out of what is supported.
_DISPUTED_BOUNDS = (
    *("minLength", "maxLength", "uniqueItems", "contains", "minContains", "maxContains"),
    *("minProperties", "maxProperties", "patternProperties", "propertyNames"),
)
_FORMATS: dict[str, Path] = {"output_config": ("output_config", "format"), "output_format": ("output_format",)}
_MORE_PROPERTIES = frozenset(
    {"$ref", "allOf", "if", "dependencies", "dependentRequired", "dependentSchemas"}
    | {"minProperties", "patternProperties", "propertyNames", "unevaluatedProperties"}
)
_HOLDERS = ("properties", "$defs", "definitions", "anyOf", "allOf", "oneOf", "prefixItems")
# Steps over whole escapes and character classes, within which these signs mean something else.
UNSUPPORTED_PATTERN = Regex(r"\A(?>\\.|\[(?:\\.|[^\]\\])*\]?|.)*?(?:\(\?<?[=!]|\\[1-9bB]|\\k<)", re.DOTALL)
_STRING_FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid")


def _subschemas(schema: Json, path: Path = ()) -> Iterator[tuple[Path, Object]]:
    if not isinstance(schema, dict):
        return
    yield path, schema
    yield from _subschemas(schema.get("items"), (*path, "items"))
    for holder in _HOLDERS:
        for key, child in children(schema.get(holder)):
            yield from _subschemas(child, (*path, holder, key))


def _with_keyword_described(node: Json, keyword: str) -> Object:
    """The schema with a keyword moved into its description.

    The model still reads the constraint, though nothing enforces it.
    """
    if keyword not in node:  # a fix for another keyword has moved it
        return as_object(node)
    constraint = f"{keyword}: {dumps(node[keyword])}"
    description = as_text(node.get("description"))
    if description:
        constraint = f"{description} ({constraint})"
    return without(node, keyword) | {"description": constraint}


def _describing(path: Path, keyword: str) -> Fix:
    describe = partial(_with_keyword_described, keyword=keyword)
    if keyword.startswith("x-"):  # nothing ever enforced it
        return changing(path, describe, "state it in the description instead")
    return guess(changing(path, describe, "state it in the description, where nothing enforces it"))


def _refused_keywords(node: Object, path: Path, api_path: str) -> Problems:
    refused = [key for key in (*_BOUNDS, *_DISPUTED_BOUNDS) if key in node]
    if node.get("minItems", 0) not in (0, 1):
        refused.append("minItems")
    if any(child is True for child in as_object(node.get("properties")).values()):
        refused.append("properties")
    for key in refused:
        certain = key not in _DISPUTED_BOUNDS
        yield Problem(
            (*path, key),
            f"A strict schema does not support this use of `{key}`.",
            api_message=f"{api_path}: For '{as_text(node.get('type'))}' type, property '{key}' is not supported",
            severity=error_if(certain),
            fix=_describing(path, key) if certain and key != "properties" else None,
        )


def _parts(node: Object, schema: Json) -> list[Object]:
    """The other schemas that describe the same value."""
    target = target_of(as_text(node.get("$ref")), schema)
    return objects([target, *(part for key in ("allOf", "anyOf", "oneOf") for part in as_list(node.get(key)))])


def _joins(node: Object) -> bool:
    """Whether a value's properties are named in several places at once."""
    has_own = bool(node.get("properties") or node.get("required"))
    return has_own + len(node.keys() & {"$ref", "anyOf", "oneOf"}) + len(as_list(node.get("allOf"))) > 1


def _joined_parts(schema: Json) -> set[int]:
    """The ids of the schemas that list only some of a value's properties. To close one forbids the rest."""
    waiting = [part for _, node in _subschemas(schema) if _joins(node) for part in _parts(node, schema)]
    joined = set()
    while waiting:
        part = waiting.pop()
        if id(part) not in joined:
            joined.add(id(part))
            waiting += _parts(part, schema)
    return joined


def _closing(node: Object, path: Path, *, is_joined: bool) -> Fix | None:
    """A fix that sets `additionalProperties` to false.

    Safe for an object that lists its properties and is silent about others, as its author then wants no others.
    """
    others = node.get("additionalProperties")
    properties = node.get("properties")
    if isinstance(others, dict) or (others and not properties):  # a map
        return None
    closing = partial(setting_to, (*path, "additionalProperties"), value=False)
    takes_no_parameters = properties == {} and path[-1] == "input_schema"
    if not properties and not takes_no_parameters:
        return guess(closing(label="set it to false, so that this object can only be `{}`"))
    named = [*as_list(node.get("required")), *as_object(node.get("default"))]
    lists_all = all(as_text(name) in as_object(properties) for name in named)
    has_more_elsewhere = is_joined or node.keys() & _MORE_PROPERTIES
    if others is None and lists_all and not has_more_elsewhere:
        return closing(label="set it to false")
    return guess(closing(label="set it to false, which forbids every property that it does not list"))


def _open_object(node: Object, path: Path, api_path: str, *, is_joined: bool) -> Problems:
    is_object = node.get("type") == "object"
    may_be_object = is_object or "object" in as_list(node.get("type"))
    others = node.get("additionalProperties")
    if not may_be_object or others is False or _is_union(node):
        return
    yield Problem(
        path,
        "A strict schema's objects need `additionalProperties: false`.",
        api_message=f"{api_path}: For 'object' type, 'additionalProperties' must be explicitly set to false",
        severity=error_if(is_object),
        fix=_closing(node, path, is_joined=is_joined),
    )


def _judge_node(node: Object, path: Path, api_path: str, setting: RuleContext, *, is_joined: bool) -> Problems:
    if not node:
        api_message = f"{api_path}: Empty schema ({{}}) that accepts any JSON value is not supported.…"
        yield Problem(path, "A strict schema cannot take any value at all: give this a `type`.", api_message)
    yield from _open_object(node, path, api_path, is_joined=is_joined)
    yield from _refused_keywords(node, path, api_path)
    yield from _judge_combinations(node, path, api_path)
    if "not" in node:
        yield Problem((*path, "not"), "A strict schema does not support `not`.", fix=_describing(path, "not"))
    if not as_text(node.get("$ref", "#")).startswith("#"):
        yield Problem((*path, "$ref"), "A strict schema cannot refer to another document.")
    if any(isinstance(value, dict | list) for value in as_list(node.get("enum"))):
        yield Problem((*path, "enum"), "A strict schema's `enum` cannot hold objects or arrays.")
    if isinstance(node.get("const"), dict | list):
        message = "A strict schema's `const` is documented to be no object or array."
        yield Problem((*path, "const"), message, severity="warning")
    if UNSUPPORTED_PATTERN.search(as_text(node.get("pattern"))):
        message = "A strict pattern cannot use backreferences, lookaround or word boundaries."
        yield Problem((*path, "pattern"), message, fix=_describing(path, "pattern"))
    may_be_string = "string" in (node.get("type"), *as_list(node.get("type")))
    if may_be_string and node.get("format", _STRING_FORMATS[0]) not in _STRING_FORMATS:
        message = f"A strict schema takes only the formats {', '.join(_STRING_FORMATS)}."
        api_message = f"{api_path}: For 'string' type, format '{as_text(node['format'])}' is not supported"
        yield Problem((*path, "format"), message, api_message, fix=_describing(path, "format"))
    if setting.has_quirk("known-keywords"):
        for key in node:
            if key == "nullable" or key.startswith("x-"):
                message = f"`{key}` is not JSON Schema, and this model rejects it."
                yield Problem((*path, key), message, fix=_dropping_foreign(node, path, key))
            elif key not in KEYWORDS and not (key == "discriminator" and _is_union(node)):
                message = f"`{key}` is not JSON Schema, and this model rejects most such keywords."
                yield Problem((*path, key), message, severity="warning", fix=guess(removing((*path, key))))


def _dropping_foreign(node: Object, path: Path, key: str) -> Fix:
    if key != "nullable":
        return _describing(path, key)
    if node[key] is True:
        return changing(path, lambda old: _with_null_allowed(without(old, key)), "allow null as JSON Schema does")
    return guess(removing((*path, key)), unless=not node[key])


def _minding_references(problem: Problem, schema: Json, root: Path, references: list[str]) -> Problem:
    """The problem, with its fix as a mere suggestion if that moves what a `$ref` points to."""
    fix = problem.fix
    if not references or not isinstance(fix, Fix) or not isinstance(fix.apply, ValueEdit):
        return problem
    changed = changed_at(schema, fix.apply.path[len(root) :], fix.apply.change)
    lost = next((reference for reference in references if target_of(reference, changed) is None), None)
    if lost is None:
        return problem
    return replace(problem, fix=guess(replace(fix, label=f"{fix.label}, which leaves nothing at {lost}")))


def _judge_schema(schema: Json, root: Path, api_path: str, setting: RuleContext) -> Problems:
    joined = _joined_parts(schema)
    inward = references_into_parts(schema)
    for path, node in _subschemas(schema, root):
        for problem in _judge_node(node, path, api_path, setting, is_joined=id(node) in joined):
            yield _minding_references(problem, schema, root, inward)
        reference = as_text(node.get("$ref"))
        if reference.startswith("#/") and target_of(reference, schema) is None:
            yield Problem((*path, "$ref"), f"This schema has nothing at {reference}.", severity="warning")
    cycle = find_cycle(schema)
    if cycle:
        api_message = (
            f"{api_path}: Invalid schema: Circular reference detected in schema definitions: {' -> '.join(cycle)}. "
            "Self-referencing or mutually-referencing definitions are not supported."
        )
        yield Problem(root, "A strict schema cannot be recursive.", api_message)


@family.tool(
    failing=case(tools=[tool(strict=True)]),
    also_failing=[case(tools=[tool(strict=True, input_schema=schema)]) for schema in _WITH_REFUSED],
    passing=case(tools=[tool(strict=True, input_schema=_CLOSED)]),
)
def strict_schema(site: ToolSite) -> Problems:
    """A strict tool's schema may use only the subset of JSON Schema that can be compiled to a grammar. Every object
    needs `additionalProperties: false`, and numeric bounds, most array bounds, `oneOf`, `not`, recursion and external
    references are not supported. An `anyOf` has no `type` or `properties` beside it, and an `enum` has a single
    type."""
    if site.tool.get("strict") is True:
        root = (*site.path, "input_schema")
        yield from _judge_schema(site.tool.get("input_schema"), root, f"{spell(site.path)}.custom", site.setting)


def _unwrapping(output_format: Object, path: Path) -> Fix | None:
    """A fix for OpenAI's form, which has the schema under `json_schema`, often beside a name."""
    wrapper = as_object(output_format.get("json_schema"))
    if not wrapper:
        return None
    plain = {"type": "json_schema", "schema": wrapper.get("schema", wrapper)}
    if "schema" in wrapper and wrapper.get("description"):
        return guess(setting_to(path, plain, "put the schema under `schema`, without the `description` beside it"))
    return setting_to(path, plain, "put the schema under `schema`")


@family.parameter(
    *_FORMATS,
    failing=case(output_config={"format": {"type": "json_schema", "json_schema": _CLOSED}}),
    also_failing=[
        case(output_config={"format": {"type": "json_schema", "schema": schema}})
        for schema in ({"type": "object"}, *_WITH_REFUSED)
    ],
    passing=case(output_config={"format": {"type": "json_schema", "schema": _CLOSED}}),
)
def output_schema(site: ParameterSite) -> Problems:
    """An output format needs a `schema`, which is held to the same subset as a strict tool's."""
    path = _FORMATS[site.name]
    output_format = as_object(dig(site.value, *path[1:]))
    if not output_format:
        return
    api_path = f"{spell(path)}.schema"
    schema = output_format.get("schema")
    if schema is None:
        fix = _unwrapping(output_format, path)
        yield Problem(path, "An output format needs a `schema`.", f"{api_path}: Field required", fix=fix)
    yield from _judge_schema(schema, (*path, "schema"), api_path, site.setting)


def _prefills(model: Model) -> bool:
    return {"prefill", "output-format"} <= set(model.features)


@family.request(
    "prefill",
    failing=case(ASK, assistant("{"), output_config=_FORMATTED, on=_prefills),
    passing=case(ASK, output_config=_FORMATTED, on=_prefills),
)
def prefill_with_format(site: RequestSite) -> Problems:
    """An output format cannot be combined with a prefill, since it shapes the reply from its first token."""
    used = site.prompt.features
    if "output-format" in used and site.setting.model and _prefills(site.setting.model):
        yield Problem(used["prefill"], "An output format cannot be combined with a prefilled assistant turn.")


def _with_optional(count: int, kind: Json = "string") -> Example:
    properties = {f"stop_{n}": {"type": kind} for n in range(count)}
    tools = [tool(strict=True, input_schema=_CLOSED | {"properties": properties})]
    return case(tools=tools, on=lambda model: "known-keywords" not in model.quirks)


def _count_parameters(schemas: list[Json]) -> tuple[int, int]:
    """How many are optional, and how many have a union type."""
    optional = 0
    unions = 0
    for schema in schemas:
        for _, node in _subschemas(schema):
            required = as_list(node.get("required"))
            for name, definition in as_object(node.get("properties")).items():
                if name not in required:
                    optional += 1
                if isinstance(dig(definition, "type"), list) or dig(definition, "anyOf"):
                    unions += 1
    return optional, unions


@family.request(
    "strict-tool",
    "output-format",
    failing=_with_optional(25),
    also_failing=[
        _with_optional(17, ["string", "null"]),
        case(
            tools=[tool(f"gauge_{n}", strict=True, input_schema=_CLOSED) for n in range(21)],
            on=lambda model: model.strict_tools <= 20,
        ),
    ],
    passing=_with_optional(2),
)
def strict_limits(site: RequestSite) -> Problems:
    """Strict tools are limited in number, and so are their optional parameters and those with union types. Together
    with the output schema they may have 24 optional parameters and 16 with union types; on the newest models those two
    limits are unconfirmed, and give a warning."""
    model = site.setting.model
    if model is None:
        return
    limits = site.setting.catalog.limits
    strict = [block.fields for block in site.prompt.declared.section.blocks if block.fields.get("strict") is True]
    if len(strict) > model.strict_tools:
        api_message = (
            f"Too many strict tools ({len(strict)}). The maximum number of strict tools supported is "
            f"{model.strict_tools}. Try reducing the number of tools marked as strict."
        )
        yield Problem(
            ("tools",), f"{len(strict)} tools are strict, and the limit is {model.strict_tools}.", api_message
        )
    schemas = [definition.get("input_schema") for definition in strict]
    schemas += [site.request.get(*path, "schema") for path in _FORMATS.values()]
    optional, unions = _count_parameters(schemas)
    path = ("tools",) if strict else site.prompt.features.get("output-format", ())
    severity = error_if("known-keywords" not in model.quirks)
    if optional > limits["optional_parameters"]:
        yield Problem(
            path,
            f"The strict schemas have {optional} optional parameters, over {limits['optional_parameters']}.",
            api_message=f"Schemas contains too many optional parameters ({optional}), which would make grammar …",
            severity=severity,
        )
    if unions > limits["union_parameters"]:
        yield Problem(
            path,
            f"The strict schemas have {unions} union parameters, over {limits['union_parameters']}.",
            api_message=f"Schemas contains too many parameters with union types ({unions} parameters with type …",
            severity=severity,
        )
