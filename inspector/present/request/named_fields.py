"""JSON as people read it: named fields with real line breaks, and no braces or escapes."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from inspector.base.jsontext import dumps
from inspector.base.values import Json, Object, as_list, as_object, as_text, dig, without
from inspector.present.spans import DOT, Spans, separated, stacked, text_of

CODE = "code:"  # begins the role of source code, which ends in its language

_INDENT = "  "
_ONE_LINE = 60  # characters: fields that are this short together fit beside their title on any screen
_LANGUAGE_OF_FIELD = {"command": "bash", "code": "python", "sql": "sql"}
_FILE_NAME_FIELDS = ("file_path", "path", "filename")
_FILE_TEXT_FIELDS = ("content", "file_text", "old_string", "new_string", "old_str", "new_str", "insert_text")


def as_fields(value: Json) -> Spans:
    """A line for each field, or one line for them all if they are short."""
    lines = list(_lines(value, indent=""))
    texts = [text_of(line) for line in lines]
    is_flat = not any("\n" in text or text.startswith(_INDENT) for text in texts)
    if is_flat and sum(map(len, texts)) <= _ONE_LINE:
        return separated(lines, DOT)
    return stacked(lines)


def as_parameters(schema: Json) -> Spans:
    """A tool's input schema: a line for each parameter, then every other keyword as a field."""
    if not isinstance(dig(schema, "properties"), dict):
        return stacked(_lines(_without_object_type(schema), indent=""))
    required = as_list(schema.get("required"))
    lines: list[Spans] = []
    for name, parameter in schema["properties"].items():
        lines += _parameter_lines(name, parameter, is_required=name in required)
    other_keywords = without(_without_object_type(schema), "properties", "required")
    return stacked([*lines, *_lines(other_keywords, indent="")])


def _without_object_type(schema: Json) -> Json:
    """A schema without its type of `object`. Every tool takes an object, so saying so tells the reader nothing."""
    if dig(schema, "type") == "object":
        return without(schema, "type")
    return schema


def _parameter_lines(name: str, parameter: Json, *, is_required: bool) -> Iterator[Spans]:
    if not isinstance(parameter, dict):
        yield from _field_lines(name, parameter, indent="", role="")
        return
    in_words = {key: parameter[key] for key in ("type", "description") if isinstance(parameter.get(key), str)}
    traits = [in_words.get("type", ""), "required" if is_required else ""]
    description = in_words.get("description", "").replace("\n", "\n" + _INDENT)
    line: Spans = ((name, "name"),)
    if any(traits):
        line += ((f" ({', '.join(filter(None, traits))})", "dim"),)
    if description:
        line += ((": ", "dim"), (description, ""))
    yield line
    yield from _lines(without(parameter, *in_words), _INDENT)


def _lines(value: Json, indent: str) -> Iterator[Spans]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _field_lines(name, item, indent, _role_of_text(name, value))
    elif isinstance(value, list):
        for number, item in enumerate(value):
            yield from _field_lines(str(number), item, indent, role="")
    else:
        yield ((indent, ""), *_inline(value, role=""))


def _field_lines(name: str, value: Json, indent: str, role: str) -> Iterator[Spans]:
    label: Spans = ((indent + name, "name"), (":", "dim"))
    deeper = indent + _INDENT
    if isinstance(value, str) and "\n" in value:
        yield label
        yield ((deeper + value.replace("\n", "\n" + deeper), role),)
    elif _is_nested(value):
        yield label
        yield from _lines(value, deeper)
    else:
        yield (*label, (" ", ""), *_inline(value, role))


def _is_nested(value: Json) -> bool:
    if isinstance(value, list):
        return any(isinstance(item, dict | list) or "\n" in as_text(item) for item in value)
    return bool(as_object(value))


def _inline(value: Json, role: str) -> Spans:
    if isinstance(value, list) and value:
        return separated((_inline(item, role) for item in value), (", ", "dim"))
    if isinstance(value, str) and value:
        return ((value, role),)
    return ((dumps(value), "number"),)


def _role_of_text(name: str, fields: Object) -> str:
    """The role of a field's text. Code is known by the name of its field, or by the file that it is for."""
    if name in _LANGUAGE_OF_FIELD:
        return CODE + _LANGUAGE_OF_FIELD[name]
    if name in _FILE_TEXT_FIELDS:
        for key in _FILE_NAME_FIELDS:
            if suffix := PurePosixPath(as_text(fields.get(key))).suffix:
                return CODE + suffix.removeprefix(".")
    return ""
