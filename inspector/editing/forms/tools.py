"""The forms for a tool's definition, for a call of it, and for that call's result."""

from functools import partial

from inspector.api.path import Path
from inspector.api.request import Request
from inspector.api.wording import excerpt, joined
from inspector.base.errors import InputError
from inspector.base.jsontext import dumps, loads
from inspector.base.regex import Regex
from inspector.base.values import Json, Object, as_list, as_object, as_text, dig
from inspector.editing import inserts
from inspector.editing.draft import Edit
from inspector.editing.forms.form import (
    Answers,
    FieldKind,
    Form,
    FormField,
    check_value,
    read_integer,
    read_list,
    read_number,
)
from inspector.prompt.calls import Call
from inspector.rules.json_schema import target_of

_SYNTAX = "One a line: `name: type description`. `name?` is optional; `integer[]` is a list; `red|green` is a choice."

_TYPES = ("string", "integer", "number", "boolean", "object")
_LINE = Regex(r"(?P<name>[^\s:?]+)(?P<optional>\?)?\s*(?::\s*(?P<type>\S+)\s*(?P<description>.*))?")

_SWITCHES = {"defer_loading": "hidden until it is added or found", "strict": "inputs always match the schema"}
_DEEPEST = 8  # steps into a schema, which may refer to itself
_QUOTED_INPUT = 300  # characters: about four lines of a narrow screen


# A tool's parameters as lines of text, such as `ids: integer[] The records to merge`, and back into a schema.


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


def _type_spelling(schema: Json) -> str:
    if dig(schema, "type") == "array":
        return _type_spelling(dig(schema, "items")) + "[]"
    choices = as_list(dig(schema, "enum"))
    if choices:
        return "|".join(map(str, choices))
    return as_text(dig(schema, "type"))


def lines_for(schema: Json) -> str | None:
    """A schema's parameters as lines of text, or None if the lines could not say all that it does."""
    required = as_list(dig(schema, "required"))
    lines = []
    for name, parameter in as_object(dig(schema, "properties")).items():
        mark = "" if name in required else "?"
        description = as_text(dig(parameter, "description"))
        lines.append(f"{name}{mark}: {_type_spelling(parameter)} {description}".rstrip())
    text = "\n".join(lines)
    try:
        says_all = schema_from(text) == schema
    except InputError:
        return None
    if says_all:
        return text
    return None


# The forms


def definition_path(request: Request, cursor: Path) -> Path | None:
    """Where the custom tool under the cursor is defined, if it is on one."""
    if cursor == ("tools",) and len(as_list(request.get("tools"))) == 1:
        cursor = ("tools", 0)
    elif cursor and dig(request.get(*cursor), "type") == "tool_addition":
        cursor = (*cursor, "tool", "definition")
    elif cursor[:1] != ("tools",):
        return None
    definition = request.get(*cursor)
    is_custom = isinstance(definition, dict) and definition.get("type") in (None, "custom")
    if is_custom:
        return cursor
    return None


def tool_form(title: str, definition: Object, *, verb: str = "add", inline: bool = False) -> Form[Object]:
    """The form for a tool's definition. Fields of `definition` that the form does not have are kept."""
    fields = [
        FormField(name="name", label="name", value=as_text(definition.get("name")), example="get_weather"),
        FormField(
            name="description",
            label="description",
            kind=FieldKind.LINES,
            value=as_text(definition.get("description")),
            example="What it does, and when to use it.",
        ),
    ]
    lines: str | None = ""
    if "input_schema" in definition:
        lines = lines_for(definition["input_schema"])
    about = "Its schema says more than this form can, and stays as it is. `ctrl+r` edits it as JSON."
    if lines is not None:
        about = ""
        fields.append(
            FormField(
                name="input_schema",
                label="parameters",
                kind=FieldKind.LINES,
                value=lines,
                example="city: string The city to look up",
                hint=_SYNTAX,
            )
        )
    for name, meaning in _SWITCHES.items():
        if not (inline and name == "defer_loading"):
            value = check_value(definition.get(name))
            fields.append(FormField(name=name, label=name, kind=FieldKind.CHECK, value=value, example=meaning))
    return Form(title=title, fields=fields, read=partial(_read_tool, definition, fields), about=about, verb=verb)


def _read_tool(original: Object, fields: list[FormField], answers: Answers) -> Object:
    if not answers["name"].strip():
        raise InputError("A tool needs a name.")
    definition = dict(original)
    for field in fields:
        answer = answers[field.name]
        is_missing_schema = field.name == "input_schema" and field.name not in original
        if answer == field.value and not is_missing_schema:
            continue
        if field.name == "input_schema":
            definition[field.name] = schema_from(answer)
        elif not answer.strip():
            definition.pop(field.name, None)
        elif field.kind is FieldKind.CHECK:
            definition[field.name] = True
        else:
            definition[field.name] = answer.strip()
    return definition


def call_form(name: str, schema: Json) -> Form[Object] | None:
    """The form for a call, with a field for each parameter. None if the schema lists none."""
    listed = as_object(dig(schema, "properties"))
    properties = {key: _spelt_out(parameter, schema) for key, parameter in listed.items()}
    required = as_list(dig(schema, "required"))
    fields = [_argument_field(key, parameter, key in required) for key, parameter in properties.items()]
    if not fields:
        return None
    return Form(title=f"A call of {name}", fields=fields, read=partial(_read_arguments, properties, required))


def _spelt_out(parameter: Json, schema: Json, depth: int = 0) -> Object:
    """A parameter with a `type` of its own, where it is optional or refers to a definition, as Pydantic writes it."""
    fields = as_object(parameter)
    if depth == _DEEPEST:
        return fields
    options = [option for option in as_list(fields.get("anyOf")) if dig(option, "type") != "null"]
    types = [name for name in as_list(fields.get("type")) if name != "null"]
    if reference := as_text(fields.get("$ref")):
        options = [target_of(reference, schema)]
    if len(options) == 1:
        return _spelt_out(options[0], schema, depth + 1) | fields
    if len(types) == 1:
        fields = fields | {"type": types[0]}
    if "items" in fields:
        fields = fields | {"items": _spelt_out(fields["items"], schema, depth + 1)}
    return fields


def _argument_field(name: str, schema: Json, is_required: bool) -> FormField:
    type_name = dig(schema, "type")
    example = joined(_type_spelling(schema), "" if is_required else "optional")
    if type_name == "array":
        example = joined(example, "separated by commas")
    return FormField(
        name=name,
        label=name,
        kind=FieldKind.MESSAGE if type_name == "string" else FieldKind.LINE,
        example=example,
        hint=excerpt(as_text(dig(schema, "description")), _QUOTED_INPUT),
    )


def _read_arguments(properties: Object, required: list[Json], answers: Answers) -> Object:
    arguments = {}
    for name, answer in answers.items():
        if answer.strip():
            arguments[name] = _read_argument(answer, properties[name], f"`{excerpt(name)}`")
        elif name in required:
            raise InputError(f"`{excerpt(name)}` is required.")
    return arguments


def _read_argument(text: str, schema: Json, label: str) -> Json:
    is_json = text.lstrip().startswith(("[", "{"))
    match dig(schema, "type"):
        case "string":
            return text
        case "integer":
            return read_integer(text, label)
        case "number":
            return read_number(text, label)
        case "boolean":
            if text.strip() not in ("true", "false"):
                raise InputError(f"{label} must be true or false.")
            return text.strip() == "true"
        case "array" if not is_json:
            return [_read_argument(item, dig(schema, "items"), f"Each of {label}") for item in read_list(text)]
        case "object" if not is_json:
            raise InputError(f"{label} must be a JSON object.")
    if not is_json:
        return text
    try:
        return loads(text)
    except InputError as error:
        raise InputError(f"{label}: {error}") from None


def result_form(request: Request, call: Call) -> Form[Edit]:
    def read(answers: Answers) -> Edit:
        return inserts.result(request, call, answers["content"], is_error=bool(answers["is_error"]))

    arguments = excerpt(dumps(call.block.fields.get("input")), _QUOTED_INPUT)
    fields = [
        FormField(name="content", label="result", kind=FieldKind.MESSAGE, example="What the tool returned."),
        FormField(name="is_error", label="is_error", kind=FieldKind.CHECK, example="the tool failed"),
    ]
    return Form(title=f"The result of {call.name}", fields=fields, read=read, about=f"It was called with {arguments}")
