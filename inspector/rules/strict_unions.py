"""How a strict schema may combine schemas: `anyOf`, `oneOf`, `allOf` and a list of types."""

from inspector.api.path import Path
from inspector.api.values import Json, Object, as_list, as_object, as_text, objects, without
from inspector.rules.edits import changing
from inspector.rules.rule import Fix, Problem, Problems

_REFUSED_BESIDE_UNION = ("additionalProperties", "discriminator", "properties", "required", "type")
_OF_OBJECTS = frozenset({"additionalProperties", "properties", "required"})
_REFUSED_IN_ALL_OF = frozenset({"$ref", "anyOf", "allOf"})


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
    return changing(path, _as_plain_union, "write it as a plain `anyOf`")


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
    if len(kinds) != 1 or is_union(node):
        return None
    values = [value for value in node["enum"] if value is not None]
    union = {"anyOf": [{"type": kinds[0], "enum": values}, {"type": "null"}]}
    return changing(path, lambda old: without(old, "type", "enum") | union, "write it as an `anyOf`")


def _judge_all_of(parts: list[Object], path: Path) -> Problems:
    kinds = {as_text(part.get("type")) for part in parts} - {""}
    if len(parts) > 1 and any(part.keys() & _REFUSED_IN_ALL_OF for part in parts):
        yield Problem(path, "A strict schema's `allOf` cannot join a `$ref`, `anyOf` or `allOf` to another schema.")
    elif len(kinds) > 1 and kinds != {"integer", "number"}:
        yield Problem(path, "The parts of this `allOf` have different types, which a strict schema cannot have.")
    elif any("$ref" in part for part in parts):
        yield Problem(path, "Sources disagree on whether a strict `allOf` may hold one `$ref`.", severity="warning")
