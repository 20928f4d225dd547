"""Blocks as a person reads them. The screen, `render` and the Markdown export all show these."""

from typing import Literal, TypeAlias

from msgspec import Struct

from inspector.api.jsontext import dumps
from inspector.api.media import read_image
from inspector.api.message import SERVER_CALLS, THINKING, Block, as_blocks
from inspector.api.path import Path
from inspector.api.values import Json, Object, as_object, as_text, dig, objects, without
from inspector.api.wording import byte_size, excerpt, plural

Kind: TypeAlias = Literal["text", "json", "call", "result", "error", "thinking", "media", "added", "removed", "note"]


class Piece(Struct, frozen=True):
    """`title` and `text` stand for what reaches the model; `note` is the inspector's own remark."""

    path: Path
    kind: Kind
    title: str = ""
    text: str = ""
    note: str = ""


def describe(block: Block, path: Path, tool: str = "") -> Piece:
    """`tool` names the call that a result answers."""
    fields, kind = block.fields, block.type
    if kind == "text" and isinstance(fields.get("text"), str):
        cited = len(objects(fields.get("citations")))
        return Piece(path, "text", text=block.text(), note=plural(cited, "citation") if cited else "")
    if kind in THINKING:
        title = "∴ thinking" if kind == "thinking" else "∴ redacted thinking"
        return Piece(path, "thinking", title, block.text("thinking"), "unknown size")
    if kind == "tool_use" or kind in SERVER_CALLS:
        name = "_".join(filter(None, (block.text("server_name"), block.text("name"))))
        arguments = block.text("partial_json") or dumps(fields.get("input", {}))
        return Piece(path, "call", f"→ {name}", arguments, "" if kind == "tool_use" else "run by the server")
    if kind == "tool_result" or block.is_server_result:
        status = "error" if fields.get("is_error") is True else block.text("status")
        title = f"← {tool or block.text('tool_use_id')}{f' ({status})' if status else ''}"
        return Piece(
            path, "error" if status in ("error", "failed") else "result", title, _content(fields.get("content"))
        )
    if kind == "compaction":
        return Piece(path, "result", "≡ summary", block.text("content"))
    if summary := _media(fields):
        return Piece(path, "media", summary)
    return Piece(path, "json", text=dumps(without(fields, "cache_control") if fields else block.value))


def describe_tool(definition: Block, path: Path, title: str, note: str = "") -> Piece:
    rest = without(definition.fields, "name", "description", "cache_control", "defer_loading", "input_schema")
    parameters = ", ".join(as_object(dig(definition.fields, "input_schema", "properties")))
    signature = f"({parameters})" if "input_schema" in definition.fields else ""
    text = " ".join(filter(None, (definition.text("description"), dumps(rest) if rest else "")))
    return Piece(path, "added", title + signature, text, note)


def _content(content: Json) -> str:
    if isinstance(content, dict):
        return _inner(content)
    return "\n".join(_inner(block) if isinstance(block, dict) else dumps(block) for block in as_blocks(content))


def _inner(block: Object) -> str:
    match block.get("type"):
        case "text":
            return as_text(block.get("text"))
        case "tool_reference":
            return f"+ {as_text(block.get('tool_name'))}"
        case "tool_search_tool_search_result":
            return _content(block.get("tool_references"))
        case "web_search_result" | "web_fetch_result":
            return f"{as_text(block.get('title'))} {as_text(block.get('url'))}".strip()
    return _media(block) or dumps(without(block, "type", "encrypted_content", "encrypted_stdout"))


def _media(block: Object) -> str:
    kind, source = block.get("type"), as_object(block.get("source"))
    if kind == "container_upload":
        return f"▤ upload · {as_text(block.get('file_id'))}"
    if kind == "search_result":
        return f"▤ search result · {as_text(block.get('title'))} · {excerpt(_content(block.get('content')), 200)}"
    if kind not in ("image", "document"):
        return ""
    data = as_text(source.get("data"))
    facts = [f"▣ {kind}" if kind == "image" else f"▤ {kind}", as_text(block.get("title"))]
    if source.get("type") in ("text", "content"):
        facts.append(excerpt(data or _content(source.get("content")), 200))
    elif data:
        image = read_image(block) if kind == "image" else None
        size = f"{image.width}×{image.height}" if image else "unknown size in tokens"
        facts += [as_text(source.get("media_type")), byte_size(len(data) * 0.75), size]
    else:
        facts += [excerpt(as_text(source.get("url") or source.get("file_id")), 120), "unknown size"]
    return " · ".join(filter(None, facts))
