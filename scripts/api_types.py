"""Turns the installed SDK's request types into the table that `inspector/rules/api_types.py` checks against."""

import ast
import inspect
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from types import NoneType, UnionType
from typing import Any, Literal, Required, Union, get_args, get_origin, get_type_hints

import anthropic
import msgspec
from anthropic.types import AnthropicBetaParam
from anthropic.types.beta.message_create_params import MessageCreateParamsBase
from msgspec.structs import replace

from inspector.rules.api_types import FieldType, JsonKind, Record

_SIMPLE_KINDS: dict[type, JsonKind] = {str: "string", int: "integer", float: "number", bool: "boolean"}
_HEADERS = ("user_profile_id", "workspace_id")  # arguments of the SDK that are no part of the body
_RANGE = re.compile(r"an integer from (\d+) to (\d+)")

_ANYTHING = FieldType()
_STRING = FieldType(kinds=("string",), nullable=True)
_BETAS = FieldType(kinds=("array", "string"), nullable=True)

# Fields that the API takes and the SDK's types lack, or that rules of their own judge better.
_REPLACED: dict[str, Record] = {
    "Request": {
        "model": _STRING,
        "max_tokens": FieldType(kinds=("integer",), nullable=True),
        "messages": FieldType(kinds=("array",), required=True),
        "stream": FieldType(kinds=("boolean",)),
        "temperature": _ANYTHING,
        "top_p": _ANYTHING,
        "top_k": _ANYTHING,
        "output_format": FieldType(kinds=("object",), nullable=True),
        "anthropic_version": _STRING,
        "anthropic_beta": _BETAS,
        "betas": _BETAS,
        "safeguards": _ANYTHING,  # Claude Code sends it
    },
    "CacheControlEphemeral": {"scope": _ANYTHING},  # Claude Code sends it
    "CodeExecutionResultBlock": {"abort_reason": _ANYTHING},  # the API writes it, and takes it back
    "Tool": {"input_schema": FieldType(required=True)},
    "ComputerToolset20260801": {"allowed_callers": FieldType(kinds=("array",))},
    "BrowserToolset20260801": {"allowed_callers": FieldType(kinds=("array",))},
}

# Limits that the API's reference states and the types do not: by a field's name, or by its record and name.
_LIMITS: dict[str, dict[str, int]] = {
    "display_height_px": {"minimum": 1},
    "display_number": {"minimum": 0},
    "display_width_px": {"minimum": 1},
    "document_index": {"minimum": 0},
    "document_title": {"min_length": 1, "max_length": 500},
    "max_characters": {"minimum": 1},
    "max_content_tokens": {"minimum": 1},
    "max_uses": {"minimum": 1},
    "max_wait_seconds": {"minimum": 1, "maximum": 86_400},
    "search_result_index": {"minimum": 0},
    "start_block_index": {"minimum": 0},
    "start_char_index": {"minimum": 0},
    "start_page_number": {"minimum": 1},
    "AdvisorTool20260301.max_tokens": {"minimum": 1_024},
    "CitationWebSearchResultLocation.title": {"min_length": 1, "max_length": 512},
    "CitationWebSearchResultLocation.url": {"min_length": 1},
    "CompactionConfig.instructions": {"max_length": 16_384},
    "RequestDocumentBlock.context": {"min_length": 1},
    "RequestDocumentBlock.title": {"min_length": 1, "max_length": 500},
    "ToolUseBlock.name": {"min_length": 1, "max_length": 200},
    "UserLocation.city": {"min_length": 1, "max_length": 255},
    "UserLocation.country": {"min_length": 2, "max_length": 2},
    "UserLocation.region": {"min_length": 1, "max_length": 255},
    "UserLocation.timezone": {"min_length": 1, "max_length": 255},
}


def _alternatives(annotation: Any) -> Iterator[Any]:
    """The members of a union, however it is nested or wrapped."""
    if get_origin(annotation) in (Union, UnionType):
        for member in get_args(annotation):
            yield from _alternatives(member)
    elif get_origin(annotation) is Required or hasattr(annotation, "__metadata__"):
        yield from _alternatives(get_args(annotation)[0])
    else:
        yield annotation


def _is_record(annotation: Any) -> bool:
    return hasattr(annotation, "__required_keys__")


def _descriptions(record: type) -> dict[str, str]:
    """The string that follows each field in the source of its class."""
    try:
        [definition] = ast.parse(inspect.getsource(record)).body
    except OSError:  # the SDK makes a few classes with a call
        return {}
    assert isinstance(definition, ast.ClassDef)
    descriptions = {}
    for field, following in pairwise(definition.body):
        if isinstance(field, ast.AnnAssign) and isinstance(following, ast.Expr):
            descriptions[ast.unparse(field.target)] = ast.literal_eval(following.value)
    return descriptions


class _TableBuilder:
    def __init__(self) -> None:
        self.records: dict[str, Record] = {}

    def add_record(self, record: type, name: str = "") -> str:
        name = name or re.sub(r"^Beta|Params?$", "", record.__name__)
        if name in self.records:
            return name
        fields = self.records[name] = {}
        descriptions = _descriptions(record)
        for key, annotation in get_type_hints(record, include_extras=True).items():
            field = self._field_type(_alternatives(annotation))
            # A field that may be null is often left out by other SDKs, and the API takes that.
            field = replace(field, required=get_origin(annotation) is Required and not field.nullable)
            if bounds := _RANGE.search(descriptions.get(key, "")):
                field = replace(field, minimum=int(bounds[1]), maximum=int(bounds[2]))
            limits = _LIMITS.get(f"{name}.{key}") or _LIMITS.get(key, {})
            fields[key] = replace(field, **limits)
        fields |= _REPLACED.get(name, {})
        return name

    def _field_type(self, alternatives: Iterable[Any]) -> FieldType:
        field = FieldType()
        members = list(alternatives)
        if object in members:
            return field
        for member in members:
            field = self._widened(field, member)
        if str in members:
            field = replace(field, words=())
        return replace(field, kinds=tuple(dict.fromkeys(field.kinds)))

    def _widened(self, field: FieldType, member: Any) -> FieldType:
        origin = get_origin(member)
        arguments = get_args(member)
        if member is NoneType:
            return replace(field, nullable=True)
        if member in _SIMPLE_KINDS:
            return replace(field, kinds=(*field.kinds, _SIMPLE_KINDS[member]))
        if origin is Literal:
            return replace(field, kinds=(*field.kinds, "string"), words=(*field.words, *arguments))
        if _is_record(member):
            return replace(field, kinds=(*field.kinds, "object"), variants=field.variants | self._variants(member))
        if origin is dict:
            values = self._field_type(_alternatives(arguments[1]))
            return replace(field, kinds=(*field.kinds, "object"), values=values if values.kinds else None)
        if origin and origin.__name__ in ("list", "Iterable", "Sequence", "SequenceNotStr"):
            return replace(field, kinds=(*field.kinds, "array"), items=self._field_type(_alternatives(arguments[0])))
        return field  # a file or a response object, which the SDK turns into one of the other members

    def _variants(self, record: type) -> dict[str, str]:
        name = self.add_record(record)
        annotation = get_type_hints(record, include_extras=True).get("type")
        literals = [member for member in _alternatives(annotation) if get_origin(member) is Literal]
        tags = [tag for literal in literals for tag in get_args(literal)]
        if not tags or get_origin(annotation) is not Required:
            tags.append("")
        return dict.fromkeys(tags, name)

    def merge_messages(self) -> None:
        """One record serves for the three roles, since other rules say which role may have what."""
        system = self.records.pop("SystemMessage")
        user = self.records.pop("UserMessage")
        del self.records["AssistantMessage"]
        del self.records["InputSchemaTyped"]  # a schema is held to JSON Schema instead
        self.records["Message"] = system | {
            "role": FieldType(kinds=("string",), required=True),
            "content": replace(user["content"], required=False, nullable=True),
            "cache_control": _ANYTHING,
        }


def table_text() -> str:
    """JSON with one record a line, so that a new SDK makes a readable diff."""
    builder = _TableBuilder()
    builder.add_record(MessageCreateParamsBase, "Request")
    builder.merge_messages()
    for header in _HEADERS:
        del builder.records["Request"][header]
    literals = [member for member in _alternatives(AnthropicBetaParam) if get_origin(member) is Literal]
    betas = [beta for literal in literals for beta in get_args(literal)]
    lines = [f"  {_json(name)}: {_json(record)}" for name, record in sorted(builder.records.items())]
    records = ",\n".join(lines)
    head = f'"sdk_version": {_json(anthropic.__version__)},\n"betas": {_json(betas)}'
    return f'{{\n{head},\n"records": {{\n{records}\n}}\n}}\n'


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
