"""The request as it is written, in outline: a line a block, with what steers the API and without ids or signatures."""

from msgspec import Struct

from inspector.api.message import CALLS, Block, Message
from inspector.api.request import Request
from inspector.api.wording import excerpt
from inspector.base.jsontext import dumps
from inspector.base.values import Json, as_list, as_object, as_text, dig, without
from inspector.present.request.block_pieces import call_name
from inspector.present.spans import Span, Spans, separated
from inspector.prompt.tools import name_of
from inspector.rules.families.tool_definitions import LONGEST_TOOL_NAME

ALIGNMENT = "alignment"  # the role of spaces that can go when room is short

_TYPE_WIDTH = len("tool_addition")  # so that the names of tools line up
_GLIMPSE = 200  # characters: more than any line has room for


class OutlineLine(Struct, frozen=True):
    """One line of the outline.

    `label` and `marker` are always shown whole. `glimpse` takes what room is left between them.
    """

    label: Spans = ()
    glimpse: str = ""
    quoted: bool = False
    marker: Spans = ()


def settings_lines(request: Request) -> list[OutlineLine]:
    settings = request.settings
    label: Spans = ()
    if effort := request.get("output_config", "effort"):
        label = _setting("effort", effort)
        if list(settings["output_config"]) == ["effort"]:
            settings = without(settings, "output_config")
    marker = _marker(settings.get("cache_control"), prefix="auto ")
    if marker:
        settings = without(settings, "cache_control")
    others = ", ".join(settings)
    if label and others:
        others = f"· {others}"
    return [OutlineLine(label=label, glimpse=excerpt(others, _GLIMPSE), marker=marker)]


def message_lines(message: Message) -> list[OutlineLine]:
    """The lines for a message's fields beside the role and the content. Most messages have none."""
    if not isinstance(message.value, dict):
        return [value_line(message.value)]
    lines = []
    for key, value in without(message.fields, "role", "content").items():
        if key == "output_config" and list(as_object(value)) == ["effort"]:
            lines.append(OutlineLine(label=_setting("effort", value["effort"])))
        else:
            lines.append(OutlineLine(label=_setting(key, value)))
    return lines


def value_line(value: Json) -> OutlineLine:
    """The line for content that is no list of blocks."""
    if isinstance(value, str):
        return OutlineLine(glimpse=excerpt(value, _GLIMPSE), quoted=True)
    return OutlineLine(glimpse=excerpt(dumps(value), _GLIMPSE))


def list_line(items: list[Json], last_marker: Json = None) -> OutlineLine:
    """The line for a list whose items are not shown one by one."""
    return OutlineLine(label=((f"[{len(items):,}]", "dim"),), marker=_marker(last_marker))


def block_line(block: Block, call: str = "") -> OutlineLine:
    """The line for a block. `call` names the call that a result answers."""
    if not block.type:
        return value_line(block.value)
    kind = _short(block.type)
    marker = _marker(block.marker)
    if name := _name_in(block) or call:
        padding = " " * (_TYPE_WIDTH - len(kind))
        label = ((kind, _role_of_type(block)), (padding, ALIGNMENT), (" ", ""), (_short(name), "call"))
        return OutlineLine(label=label, marker=marker)
    words = block.text() or block.text("thinking") or block.text("title") or block.text("content")
    return OutlineLine(label=((kind, "keyword"),), glimpse=excerpt(words, _GLIMPSE), quoted=bool(words), marker=marker)


def tool_line(definition: Block) -> OutlineLine:
    if not definition.fields:
        return value_line(definition.value)
    parts: list[Spans] = [((_short(name_of(definition.fields)), "call"),)]
    if definition.type:
        parts.append(((_short(definition.type), "keyword"),))
    if "defer_loading" in definition.fields:
        parts.append(_setting("defer_loading", definition.fields["defer_loading"]))
    return OutlineLine(label=separated(parts, ("  ", "")), marker=_marker(definition.marker))


def _short(name: str) -> str:
    return excerpt(name, LONGEST_TOOL_NAME)


def _setting(key: str, value: Json) -> Spans:
    written = as_text(value) or dumps(value)
    return (f"{_short(key)}: ", "name"), (_short(written), "setting")


def _marker(cache_control: Json, prefix: str = "") -> Spans:
    if not isinstance(cache_control, dict):
        return ()
    lifetime = as_text(cache_control.get("ttl")) or "5m"
    marker: Span = (f"◆ {prefix}{_short(lifetime)}", "breakpoint")
    return (marker,)


def _role_of_type(block: Block) -> str:
    return {"tool_addition": "added", "tool_removal": "withdrawn"}.get(block.type, "keyword")


def _name_in(block: Block) -> str:
    if block.type in CALLS:
        return call_name(block)
    if block.type == "mcp_tool_listing":
        return f"{block.text('mcp_server_name')} [{len(as_list(block.fields.get('tools'))):,}]"
    tool = as_object(block.fields.get("tool"))
    if definition := as_object(dig(tool, "definition")):
        return name_of(definition)
    if tool:
        return call_name(Block(tool))
    return ""
