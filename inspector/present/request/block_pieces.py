"""Turns one block or tool definition into a piece, with every string of it that the model reads."""

from collections.abc import Iterable

from msgspec.structs import replace

from inspector.api.media import read_image
from inspector.api.message import CALLS, SERVER_CALLS, THINKING, Block, as_blocks, is_error_result
from inspector.api.path import TOOLS, Path, block_path, spell
from inspector.api.secrets import hide_keys
from inspector.api.wording import byte_size, excerpt, first_few, joined, plural
from inspector.base.jsontext import dumps
from inspector.base.values import Json, Object, as_object, as_text, dig, objects, without
from inspector.present.request.named_fields import CODE, as_fields, as_parameters
from inspector.present.request.piece import PROSE, Absence, Piece, PieceKind, content_of
from inspector.present.request.sizes import position_of
from inspector.present.spans import Spans, indented_by, stacked, text_of
from inspector.prompt.features import REDACTED_TEXT
from inspector.prompt.prompt import Prompt
from inspector.prompt.tools import Tool, Toolbox, ToolChange, is_deferred, name_of

_MEDIA = ("image", "document", "search_result", "container_upload")
_LONGEST_ADDRESS = 120  # characters: a data URL can be as long as its file
_BYTES_PER_BASE64_CHARACTER = 0.75
# These steer the API, and are no part of what the model reads.
_TOOL_SWITCHES = ("type", "cache_control", "defer_loading", "strict", "eager_input_streaming", "allowed_callers")
_ENCRYPTED_FIELDS = ("encrypted_content", "encrypted_stdout")

_NAMES_SHOWN = 200  # more would not fit on a screen, and there can be ten thousand
_DEFERRED = "until it is added or found"
_FETCHED = "its tools are fetched from the server"
_OUTCOME_NOTES = {
    "defined": "defined here",
    "redefined": "replaces the earlier definition",
    "withdrawn": "still defined above",
    "unchanged": "changes nothing",
    "unresolved": "no such tool",
    "conflict": "the name belongs to another kind of tool",
}


def describe(block: Block, path: Path, call: str = "") -> Piece:
    """A block as a piece. `call` names the call that a result answers."""
    if block.type == "text" and isinstance(block.fields.get("text"), str):
        citations = len(objects(block.fields.get("citations")))
        note = plural(citations, "citation") if citations else ""
        return _piece(path, "text", body=((block.text(), PROSE),), note=note)
    if block.type in THINKING:
        return _thinking(block, path)
    if block.type in CALLS:
        return _call(block, path)
    if block.type == "tool_result" or block.is_server_result:
        return _result(block, path, call)
    if block.type == "compaction":
        return _piece(path, "summary", title="≡ summary", body=((block.text("content"), PROSE),))
    if block.type in _MEDIA:
        return _piece(path, "media", title=_media_title(block.fields), body=_media_body(block.fields))
    unknown = without(block.fields, "cache_control") if block.fields else block.value
    return _piece(path, "text", body=((dumps(unknown), CODE + "json"),))


def describe_tool(definition: Block, path: Path, name: str, kind: PieceKind = "tool", note: str = "") -> Piece:
    fields = definition.fields
    if definition.type not in ("", "custom"):  # its other fields configure it, and its own words are unpublished
        examples = as_fields({key: fields[key] for key in ("input_examples",) if key in fields})
        return _piece(path, kind, title=name, body=examples, note=note or "the API supplies its definition")
    title = name
    parts: list[Spans] = []
    if description := definition.text("description"):
        parts.append(((description, PROSE),))
    if "input_schema" in fields:
        title += f"({', '.join(as_object(dig(fields, 'input_schema', 'properties')))})"
        parts.append(as_parameters(fields["input_schema"]))
    parts.append(as_fields(without(fields, "name", "description", "input_schema", *_TOOL_SWITCHES)))
    body = stacked(filter(None, parts))
    if "\n" in text_of(body):
        body = indented_by(body, 2)
    return _piece(path, kind, title=title, body=body, note=note)


def call_name(call: Block) -> str:
    """The name by which the model knows the tool: an MCP tool goes by its server's name too."""
    name = "_".join(filter(None, (call.text("server_name"), call.text("name"))))
    return " ".join(filter(None, (call.text("toolset_name"), name)))


def _piece(path: Path, kind: PieceKind, *, title: str = "", body: Spans = (), note: str = "") -> Piece:
    # Keys are hidden here, while the text is whole: once it is cut into pages, half a key would go unnoticed.
    safe_body = tuple((hide_keys(text), role) for text, role in body if text)
    return Piece(path=path, kind=kind, title=title, body=safe_body, note=note)


def _thinking(block: Block, path: Path) -> Piece:
    text = block.text("thinking")
    if block.type == "redacted_thinking":
        return _piece(path, "thinking", title="∴ redacted thinking", note="encrypted")
    if text == REDACTED_TEXT:
        note = f"text removed by the recorder: {REDACTED_TEXT}"
        return _piece(path, "thinking", title="∴ thinking", note=note)
    note = "signed" if block.text("signature") else ""  # a trace drops it, so only a rule may call it missing
    return _piece(path, "thinking", title="∴ thinking", body=((text, "remark"),), note=note)


def _call(block: Block, path: Path) -> Piece:
    body = as_fields(block.fields.get("input", {}))
    if streaming := block.text("partial_json"):
        body = ((streaming, CODE + "json"),)
    note = "run by the server" if block.type in SERVER_CALLS else ""
    return _piece(path, "call", title=f"→ {call_name(block)}", body=body, note=note)


def _result(block: Block, path: Path, call: str) -> Piece:
    content = block.fields.get("content")
    status = block.text("status")
    failed = is_error_result(block.fields)
    if failed and status != "failed":
        status = "error"
    title = f"← {call or _uncalled_name(block)}"
    if status:
        title += f" ({status})"
    kind: PieceKind = "failure" if failed else "result"
    return _piece(path, kind, title=title, body=_content(content))


def _uncalled_name(result: Block) -> str:
    """The name for a result whose call is not at hand. A server's result has the tool's name in its type."""
    if result.is_server_result:
        return result.type.removesuffix("_tool_result")
    return result.text("tool_use_id")


def _content(content: Json) -> Spans:
    blocks = [content] if isinstance(content, dict) else as_blocks(content)
    return stacked(filter(None, map(_inner_block, blocks)))


def _inner_block(block: Json) -> Spans:
    """A block inside a result or a document."""
    if not isinstance(block, dict):
        return as_fields(block)
    match block.get("type"):
        case "text":
            return ((as_text(block.get("text")), PROSE),)
        case "tool_reference":
            return ((f"+ {as_text(block.get('tool_name'))}", "added"),)
        case "tool_search_tool_search_result":
            return _content(block.get("tool_references"))
        case "web_search_result":
            return ((joined(*(as_text(block.get(key)) for key in ("title", "url", "page_age"))), ""),)
        case "web_fetch_result":
            address: Spans = ((joined(as_text(block.get("url")), as_text(block.get("retrieved_at"))), "dim"),)
            return stacked(filter(None, (address, _content(block.get("content")))))
        case kind if kind in _MEDIA:
            title: Spans = ((_media_title(block), "keyword"),)
            return stacked(filter(None, (title, _media_body(block))))
    return as_fields(without(block, "type", "cache_control", *_ENCRYPTED_FIELDS))


def _media_title(block: Object) -> str:
    title = as_text(block.get("title"))
    match block["type"]:
        case "container_upload":
            return joined("▤ upload", as_text(block.get("file_id")))
        case "search_result":
            return joined("▤ search result", title, as_text(block.get("source")))
        case "image":
            return joined("▣ image", *_file_facts(block))
    return joined("▤ document", title, *_file_facts(block))


def _file_facts(block: Object) -> list[str]:
    """What can be said of a file whose content is not text."""
    source = as_object(block.get("source"))
    if source.get("type") in ("text", "content"):
        return []
    data = as_text(source.get("data"))
    if not data:
        address = as_text(source.get("url") or source.get("file_id"))
        return [excerpt(address, _LONGEST_ADDRESS), "unknown size"]
    image = read_image(block) if block["type"] == "image" else None
    extent = f"{image.width}×{image.height}" if image else "unknown size in tokens"
    return [as_text(source.get("media_type")), byte_size(len(data) * _BYTES_PER_BASE64_CHARACTER), extent]


def _media_body(block: Object) -> Spans:
    if block["type"] == "search_result":
        return _content(block.get("content"))
    parts: list[Spans] = []
    if context := as_text(block.get("context")):
        parts.append((("context", "name"), (": ", "dim"), (context, PROSE)))
    source = as_object(block.get("source"))
    if source.get("type") == "text":
        parts.append(((as_text(source.get("data")), PROSE),))
    if source.get("type") == "content":
        parts.append(_content(source.get("content")))
    return stacked(parts)


# Tools as the model reads them: those that are declared, and those that a message brings in or withdraws.


def tool_summary(prompt: Prompt) -> list[Piece]:
    tools = [tool for tool in prompt.declared.toolbox.declared.values() if not tool.listed]
    offered = [tool.name for tool in tools if tool.state == "offered"]
    deferred = [tool.name for tool in tools if tool.state == "deferred"]
    pieces = []
    if offered:
        pieces.append(Piece(path=TOOLS, kind="tool", body=((_names(offered), "call"),)))
    if deferred:
        pieces.append(Piece(path=TOOLS, kind="note", note=f"deferred: {_names(deferred)}"))
    return pieces


def declared_tool(prompt: Prompt, index: int) -> Piece:
    section = prompt.declared.section
    definition = section.blocks[index]
    path = block_path(TOOLS, index)
    name = name_of(definition.fields)
    if position_of(path, section.places) is None:
        absence = Absence(verdict="deferred", reason=_DEFERRED, subject=name)
        return replace(describe_tool(definition, path, name), absence=absence, note="")
    tool = prompt.step.tools.get(name)
    note = ""
    if tool and tool.how != "declared":
        note = f"{tool.how} at {spell(tool.since[:2])}"
    if definition.type != "mcp_toolset":
        return describe_tool(definition, path, name, note=note)
    members = [member for member in prompt.declared.toolbox.declared.values() if member.since == path]
    return _toolset(path, name, members, note)


def changed_tools(block: Block, path: Path, change: ToolChange) -> list[Piece]:
    """What a `tool_addition` or a `tool_removal` shows."""
    note = _OUTCOME_NOTES.get(change.outcome, "")
    if block.type == "tool_removal":
        return [Piece(path=path, kind="removal", title=change.name, note=note)]
    if change.tools and is_deferred(as_object(dig(block.fields, "tool", "definition"))):
        absence = Absence(verdict="deferred", reason=_DEFERRED, subject=f"{change.name} is defined here, but")
        return [Piece(path=path, kind="tool", title=change.name, absence=absence)]
    added = _definitions(path, change.tools, "addition")
    if not added:
        return [Piece(path=path, kind="addition", title=change.name, note=note)]
    return [replace(added[0], note=note), *added[1:]]


def listed_tools(block: Block, path: Path, changes: list[ToolChange]) -> list[Piece]:
    """What an `mcp_tool_listing` shows."""
    heading = Piece(path=path, kind="note", note=f"the tools that {block.text('mcp_server_name')} listed")
    tools = (tool for change in changes for tool in change.tools)
    return [heading, *_definitions(path, tools, "tool")]


def loaded_tools(path: Path, changes: list[ToolChange]) -> list[Piece]:
    """The definitions that a tool search's result is expanded into."""
    tools = (tool for change in changes if change.outcome == "loaded" for tool in change.tools)
    return _definitions(path, tools, "addition")


def carried_tools(path: Path, toolbox: Toolbox) -> list[Piece]:
    """The changes that a compaction block carries over from the turns that it replaced."""
    carried = [tool for tool in toolbox.changed.values() if tool.since == path]
    withdrawn = [Piece(path=path, kind="removal", title=tool.name) for tool in carried if tool.state == "withdrawn"]
    return [*_definitions(path, carried, "addition"), *withdrawn]


def _definitions(path: Path, tools: Iterable[Tool], kind: PieceKind) -> list[Piece]:
    offered = (tool for tool in tools if tool.state == "offered" and not tool.listed)
    return [describe_tool(tool.definition, path, tool.name, kind) for tool in offered]


def _toolset(path: Path, name: str, members: list[Tool], note: str) -> Piece:
    """An MCP toolset in `tools`. Its tools are known only if it pins them."""
    deferred = [member.name for member in members if member.state == "deferred" and not member.listed]
    offered = [member.name for member in members if member.state == "offered"]
    deferral = f"deferred: {_names(deferred)}" if deferred else ""
    if name in deferred:
        deferral = f"deferred but for {_names(offered)}"
    if not any(member.listed for member in members):
        return Piece(path=path, kind="tool", title=name, note=note or deferral or _FETCHED)
    body = stacked(content_of(piece) for piece in _definitions(path, members, "tool"))
    return Piece(path=path, kind="tool", title=name, body=body, note=note or deferral)


def _names(names: list[str]) -> str:
    return first_few(names, _NAMES_SHOWN, " · ")
