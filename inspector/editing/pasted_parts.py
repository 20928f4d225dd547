"""Messages and tools that are pasted into an open request."""

from inspector.api.message import Message
from inspector.api.path import Path, index_in
from inspector.api.placeholders import is_placeholder
from inspector.api.request import Request
from inspector.api.wording import plural
from inspector.base.jsontext import dumps, loads_or_none
from inspector.base.values import Json, Object, as_list, as_text
from inspector.editing.draft import Edit
from inspector.editing.edits import with_messages_at, with_needed_betas
from inspector.editing.inserts import place_after
from inspector.logs import documents, foreign
from inspector.logs.formats import sdk_call


def pasted_into(request: Request, cursor: Path, text: str) -> Edit | None:
    """The edit that puts the text's messages or tools after the cursor's, or else last. None if it holds neither.

    A placeholder under the cursor is replaced by them.
    """
    parts = _parts_in(text)
    if parts and all(map(_is_message, parts)):
        return _with_messages(request, cursor, parts)
    if parts and all(map(_is_tool, parts)):
        return _with_tools(request, cursor, parts)
    return None


def _parts_in(text: str) -> list[Object]:
    """The objects that the text lists, in JSON, Python or TypeScript."""
    code = documents.unfenced(text)
    listed = loads_or_none(f"[{documents.strict_json(code)}]")
    value: Json = listed[0] if listed and len(listed) == 1 else listed
    if value is None:
        value = sdk_call.stated_value(code)
    items = value if isinstance(value, list) else [value]
    if items and is_placeholder(items[0]):  # the list that `messages.append(…)` adds to is the open request's
        items = items[1:]
    return items if all(isinstance(item, dict) for item in items) else []


def _is_message(part: Object) -> bool:
    return "role" in part and "content" in part and "messages" not in part and "request" not in part


def _is_tool(part: Object) -> bool:
    kind = as_text(part.get("type"))
    is_built_in = kind.rpartition("_")[2].isdigit() or kind == "mcp_toolset"
    return is_built_in or ("name" in part and "input_schema" in part)


def _with_messages(request: Request, cursor: Path, parts: list[Object]) -> Edit:
    # Of a whole response, only the turn goes back.
    turns = [{"role": part["role"], "content": part["content"]} if "usage" in part else part for part in parts]
    foreign.refuse_messages([dumps(turn).encode() for turn in turns])
    index = place_after(request, cursor)
    stop = index
    if index_in("messages", cursor) is not None and is_placeholder(request.get(*cursor[:2])):
        index -= 1
    edited = with_messages_at(request, index, stop, *map(Message.of, turns))
    return Edit(edited, ("messages", index), f"paste {plural(len(parts), 'message')}")


def _with_tools(request: Request, cursor: Path, parts: list[Object]) -> Edit:
    declared = request.get("tools")
    tools = [declared] if is_placeholder(declared) else list(as_list(declared))
    under_cursor = index_in("tools", cursor)
    index = len(tools) if under_cursor is None else under_cursor + 1
    stop = index
    if cursor[:1] == ("tools",) and tools and is_placeholder(tools[index - 1]):
        index -= 1
    tools[index:stop] = parts
    edited = with_needed_betas(request, request.set(("tools",), tools))
    return Edit(edited, ("tools", index), f"paste {plural(len(parts), 'tool')}")
