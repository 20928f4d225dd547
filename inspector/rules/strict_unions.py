"""How a strict schema may combine schemas: `anyOf`, `oneOf`, `allOf` and a list of types."""

from itertools import combinations, starmap

from inspector.api.path import Path
from inspector.api.values import Json, Object, as_list, as_object, as_text, dig, objects, without
from inspector.rules.edits import changing, guess
from inspector.rules.rule import Fix, Problem, Problems

_REFUSED_BESIDE_UNION = ("additionalProperties", "discriminator", "properties", "required", "type")
_OF_OBJECTS = frozenset({"additionalProperties", "properties", "required"})
_REFUSED_IN_ALL_OF = frozenset({"$ref", "anyOf", "allOf"})
_CLOSED_TO_NULL = frozenset({"$ref", "allOf", "oneOf", "const", "not"})  # null cannot simply be added to these
_ABOUT_THE_WHOLE = ("title", "description", "default", "$defs", "definitions")
_NULL = {"type": "null"}


def is_union(node: Object) -> bool:
    return "anyOf" in node or "oneOf" in node


def judge_combinations(node: Object, path: Path, api_path: str) -> Problems:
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
    """Not where the alternatives share properties, which no rule of thumb can divide among them."""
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
    """Those that a schema names. Every integer is a number."""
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


def with_null_allowed(node: Object) -> Object:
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
    if len(kinds) != 1 or is_union(node) or node.keys() & _CLOSED_TO_NULL:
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
