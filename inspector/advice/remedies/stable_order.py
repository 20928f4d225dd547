"""Sends tools, the keys of tool inputs and parallel results in the order in which they first came.

The lines of a prompt and the properties of a schema stay as they are, because their order carries meaning.
"""

from collections.abc import Hashable

from inspector.advice.remedy import Remedy, Rewrite
from inspector.advice.rewriting import last_ttl, marked_message
from inspector.advice.workload import LoggedCall, Workload
from inspector.api.edits import marked_block, marker_for, pooled_part, with_part
from inspector.api.message import Block, Message, Part, blocks_of
from inspector.api.request import Request
from inspector.prompt.prompt import ttl_of

_CODE = {
    "tools": """\
# TOOL_NAMES is a list in your code. Sort before you put a breakpoint on a tool.
tools = sorted(tools, key=lambda tool: TOOL_NAMES.index(tool["name"]))""",
    "messages": """\
# Store what you sent as text, and only append to it: a JSONB column reorders keys.
messages = json.loads(stored) + new_messages
stored = json.dumps(messages)""",
}
_NAMES = {"tools": "the tools", "messages": "the keys of tool inputs and parallel results"}


class _FirstForms:
    """Knows the form in which each piece of content first appeared."""

    def __init__(self) -> None:
        self.reordered: set[str] = set()  # the fields in which an order varied
        self._first_tools: dict[Hashable, tuple[Block, ...]] = {}
        self._first_messages: dict[Hashable, Message] = {}
        self._parts: dict[Part, Part] = {}

    def request(self, request: Request) -> Request:
        part = request.fields.get("tools")
        if part is None:
            return request
        if part not in self._parts:
            self._parts[part] = self._in_first_order(request, part)
        return with_part(request, "tools", self._parts[part])

    def _in_first_order(self, request: Request, part: Part) -> Part:
        """The tools in the order in which they first came. The breakpoints keep their positions."""
        tools = blocks_of(part.value)
        keys = [tool.key for tool in tools]
        first = self._first_tools.setdefault(tuple(sorted(keys)), tools)
        if keys == [tool.key for tool in first]:
            return part
        self.reordered.add("tools")
        ttls = [None if tool.marker is None else ttl_of(tool.marker) for tool in tools]
        marked = [marked_block(tool.value, marker_for(ttl)) for tool, ttl in zip(first, ttls, strict=True)]
        return pooled_part(request, marked)

    def message(self, call: LoggedCall, message: Message) -> Message:
        if message.types == {"tool_result"}:
            keys = sorted(block.key for block in message.blocks)
        elif "tool_use" in message.types:
            keys = [block.loose_key if block.type == "tool_use" else block.key for block in message.blocks]
        else:
            return message
        first = self._first_messages.setdefault((call.conversation, *keys), message)
        if first.key == message.key:
            return message
        self.reordered.add("messages")
        return marked_message(call.request, first, last_ttl(message))


def rewrite(workload: Workload) -> Rewrite:
    workload = workload.without_guesses()
    forms = _FirstForms()
    ordered: dict[int, Request] = {}
    for call in workload:
        request = forms.request(call.request)
        # What a request shares with the one before it has been put in order there.
        parent = workload.parent(call)
        known = request.messages.shared_with(parent.request.messages) if parent else 0
        earlier = ordered[parent.number].messages if parent else request.messages
        new = [forms.message(call, message) for message in request.messages[known:]]
        messages = earlier.prefix(known).extended(new)
        if "messages" in forms.reordered and messages != request.messages:
            request = request.with_messages(messages)
        ordered[call.number] = request
    fields = [name for name in _NAMES if name in forms.reordered]
    what = " and ".join(_NAMES[name] for name in fields)
    return Rewrite(
        requests={call.number: ordered[call.number] for call in workload if ordered[call.number] is not call.request},
        instruction=f"Send {what} in one order every time: sets, maps and JSONB columns reorder things.",
        code="\n".join(_CODE[name] for name in fields),
    )


REMEDY = Remedy(name="stable-order", causes=("tools-changed", "history-changed"), rewrite=rewrite)
