"""Lists the fields and fixed values of the Messages API from the installed SDK, for `inspector redact` to keep.

Run `python -m scripts.api_words` after upgrading the SDK.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin, get_type_hints

from anthropic import BaseModel
from anthropic.types import AnthropicBetaParam, BetaErrorResponse, ErrorResponse
from anthropic.types.beta import BetaMessage, BetaMessageTokensCount
from anthropic.types.beta.message_create_params import MessageCreateParamsStreaming
from typing_extensions import is_typeddict

from inspector.redaction.api_words import WORDS_FILE

_ROOTS = (MessageCreateParamsStreaming, BetaMessage, BetaMessageTokensCount, BetaErrorResponse, ErrorResponse)


def _leaves(annotation: Any) -> Iterator[Any]:
    """The classes and literal values in a type, however they are nested."""
    if get_origin(annotation) is Literal:
        yield from get_args(annotation)
    elif get_origin(annotation):
        for argument in get_args(annotation):
            yield from _leaves(argument)
    else:
        yield annotation


def _fields(record: Any) -> dict[str, Any]:
    if is_typeddict(record):
        return get_type_hints(record)
    if isinstance(record, type) and issubclass(record, BaseModel):
        record.model_rebuild()
        return {field.alias or name: field.annotation for name, field in record.model_fields.items()}
    return {}


def api_words() -> dict[str, Any]:
    values: dict[str, set[str]] = defaultdict(set)
    numbers = set()
    members = set()
    pending: list[tuple[str, Any]] = [("", root) for root in _ROOTS]  # each with the field that holds it
    visited = set(pending)
    while pending:
        place, record = pending.pop()
        for name, annotation in _fields(record).items():
            leaves = set(_leaves(annotation))
            values[name] |= {leaf for leaf in leaves if isinstance(leaf, str)}
            if leaves & {int, float}:
                numbers.add(f"{place}.{name}")
            if name == "configs":
                members |= {member for leaf in leaves for member in _fields(leaf)}
            held = {(name, leaf) for leaf in leaves}
            pending += held - visited
            visited |= held
    values["betas"] = {leaf for leaf in _leaves(AnthropicBetaParam) if isinstance(leaf, str)}
    return {
        "values": {name: sorted(values[name]) for name in sorted(values)},
        "numbers": sorted(numbers),
        "toolset_members": sorted(members),
    }


if __name__ == "__main__":
    WORDS_FILE.write_text(json.dumps(api_words(), indent=1) + "\n")
