"""Reads only the few fields of a Claude Code transcript that a list of sessions needs.

Typed decoding skips all the rest without building it, which is several times faster than parsing each line whole.
"""

from codecs import BOM_UTF8
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, TypeAlias

import msgspec
from msgspec import Meta, Raw, Struct

from inspector.base.errors import InputError, naming
from inspector.base.regex import Regex
from inspector.base.values import Json

_BUFFER = 2**18  # bytes: most lines then take one copy
_SURROGATE = Regex(rb"\\u[dD][89a-fA-F][0-9a-fA-F]{2}")
_UNREADABLE = (ValueError, msgspec.MsgspecError, RecursionError)

_Count: TypeAlias = Annotated[int, Meta(ge=0, le=2**53)]


class _HourWrites(Struct, gc=False):
    ephemeral_1h_input_tokens: _Count | None = 0


class _ServerToolUse(Struct, gc=False):
    web_search_requests: _Count | None = 0


class UsageFields(Struct, gc=False):
    input_tokens: _Count | None = 0
    cache_read_input_tokens: _Count | None = 0
    cache_creation_input_tokens: _Count | None = 0
    output_tokens: _Count | None = 0
    cache_creation: _HourWrites | None = None
    server_tool_use: _ServerToolUse | None = None
    speed: str | None = None
    service_tier: str | None = None
    inference_geo: str | None = None
    iterations: list[Raw] | None = None


class MessageFields(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    usage: UsageFields | None = None
    stop_reason: str | None = None
    stop_details: Raw = Raw(b"null")
    content: Raw = Raw(b"null")


class UsageRecord(Struct, rename="camel", gc=False):
    type: str | None = None
    id: Json = None  # of a request record; other programs' records have numbers here
    request_ref: str | None = None  # the request record that a reply answers
    session_id: str | None = None
    request_session_id: Json = None
    uuid: str | None = None
    parent_uuid: str | None = None
    timestamp: str | None = None
    cwd: str | None = None
    is_meta: bool | None = None
    forked_from: Raw = Raw()
    message: MessageFields | str | None = None
    custom_title: str | None = None
    ai_title: str | None = None
    summary: Json = None


_DECODER = msgspec.json.Decoder(UsageRecord)


def read_records(file: Path, problems: list[InputError]) -> Iterator[UsageRecord]:
    """A record for each line. One that cannot be read gives an empty record, and is added to `problems`."""
    with naming(str(file)), file.open("rb", buffering=_BUFFER) as stream:
        for number, line in enumerate(stream, start=1):
            try:
                yield _DECODER.decode(line)
            except _UNREADABLE:
                if line.strip():
                    yield _second_try(line, InputError("this line is damaged", number, file=str(file)), problems)


def _second_try(line: bytes, problem: InputError, problems: list[InputError]) -> UsageRecord:
    """The record without a byte order mark, or the halves of surrogate pairs that a client leaves where it cuts."""
    try:
        return _DECODER.decode(_SURROGATE.sub(rb"\\ufffd", line.removeprefix(BOM_UTF8)))
    except _UNREADABLE:
        if line.endswith(b"\n"):  # otherwise it is still being written
            problems.append(problem)
        return UsageRecord()
