"""A tool's parameters as lines of text, such as `ids: integer[] The records to merge`, and back into a schema."""

import re

from inspector.base.errors import InputError
from inspector.base.values import Json, Object, as_list, as_object, as_text, dig

SYNTAX = "One a line: `name: type description`. `name?` is optional; `integer[]` is a list; `red|green` is a choice."

_TYPES = ("string", "integer", "number", "boolean", "object")
_LINE = re.compile(r"(?P<name>[^\s:?]+)(?P<optional>\?)?\s*(?::\s*(?P<type>\S+)\s*(?P<description>.*))?")


def schema_from(text: str) -> Object:
    properties: Object = {}
    required = []
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        parts = _LINE.fullmatch(line.strip())
        if parts is None:
            raise InputError(f"Line {number} of the parameters is not `name: type description`.")
        name = parts["name"]
        if name in properties:
            raise InputError(f"Two parameters are named `{name}`.")
        properties[name] = _type_schema(parts["type"] or "string")
        if parts["description"]:
            properties[name]["description"] = parts["description"]
        if not parts["optional"]:
            required.append(name)
    schema: Object = {"type": "object", "properties": properties}
    if required:
        schema["required"] = required
    return schema


def _type_schema(spelling: str) -> Object:
    if spelling.endswith("[]"):
        return {"type": "array", "items": _type_schema(spelling.removesuffix("[]"))}
    if "|" in spelling:
        return {"type": "string", "enum": [choice for choice in spelling.split("|") if choice]}
    if spelling not in _TYPES:
        raise InputError(f"`{spelling}` is not a type. The types are {', '.join(_TYPES)}.")
    return {"type": spelling}


def type_spelling(schema: Json) -> str:
    if dig(schema, "type") == "array":
        return type_spelling(dig(schema, "items")) + "[]"
    choices = as_list(dig(schema, "enum"))
    if choices:
        return "|".join(map(str, choices))
    return as_text(dig(schema, "type"))


def lines_for(schema: Json) -> str | None:
    """None if the lines could not say all that the schema does."""
    required = as_list(dig(schema, "required"))
    lines = []
    for name, parameter in as_object(dig(schema, "properties")).items():
        mark = "" if name in required else "?"
        description = as_text(dig(parameter, "description"))
        lines.append(f"{name}{mark}: {type_spelling(parameter)} {description}".rstrip())
    text = "\n".join(lines)
    try:
        says_all = schema_from(text) == schema
    except InputError:
        return None
    if says_all:
        return text
    return None
