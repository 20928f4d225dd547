"""Sends what comes in varying order as it came the first time: tools, lines of `system`, keys and parallel results."""

from collections.abc import Hashable

from inspector.advice.edits import with_part
from inspector.advice.markers import last_ttl, marked_message
from inspector.advice.remedy import Remedy, Rewrite
from inspector.advice.workload import Workload
from inspector.api.message import Message, Part, blocks_of
from inspector.api.request import Request

_CODE = {
    "tools": 'tools = sorted(json.loads(json.dumps(tools, sort_keys=True)), key=lambda tool: tool["name"])',
    "system": 'system = "\\n".join(sorted(rules))  # not the order of a set',
    "messages": "stored = json.dumps(messages)  # as text: a JSONB column reorders keys",
}
_NAMES = {
    "tools": "the tools and their keys",
    "system": "the lines of `system`",
    "messages": "the keys of tool inputs and parallel results",
}


class _FirstForms:
    """Knows the form in which each piece of content first appeared."""

    def __init__(self) -> None:
        self.reordered: set[str] = set()  # the fields in which an order varied
        self._first_parts: dict[Hashable, Part] = {}
        self._first_messages: dict[Hashable, Message] = {}
        self._parts: dict[Part, Part] = {}
        self._messages: dict[Message, Message] = {}

    def request(self, request: Request) -> Request:
        for name in ("tools", "system"):
            if part := request.fields.get(name):
                if part not in self._parts:
                    self._parts[part] = self._first_part(name, part)
                request = with_part(request, name, self._parts[part])
        return request

    def _first_part(self, name: str, part: Part) -> Part:
        blocks = blocks_of(part.value)
        if name == "tools":
            content: Hashable = frozenset(block.loose_key for block in blocks)
        else:
            content = tuple(sorted(line for block in blocks for line in block.text().splitlines()))
        first = self._first_parts.setdefault(content, part)
        keys = [block.key for block in blocks]
        if first is part or keys == [block.key for block in blocks_of(first.value)]:  # it differs in markers at most
            return part
        self.reordered.add(name)
        return first

    def message(self, request: Request, message: Message) -> Message:
        if message not in self._messages:
            self._messages[message] = self._first_message(request, message)
        return self._messages[message]

    def _first_message(self, request: Request, message: Message) -> Message:
        keys = [block.loose_key for block in message.blocks]
        if message.types == {"tool_result"}:
            keys.sort()
        elif "tool_use" not in message.types:
            return message
        first = self._first_messages.setdefault(tuple(keys), message)
        if first.key == message.key:
            return message
        self.reordered.add("messages")
        return marked_message(request, first, last_ttl(message))


def rewrite(workload: Workload) -> Rewrite:
    forms = _FirstForms()
    ordered: dict[int, Request] = {}
    for call in workload:
        request = forms.request(call.request)
        # What a request shares with the one before it has been put in order there.
        parent = workload.parent(call)
        known = request.messages.shared_with(parent.request.messages) if parent else 0
        earlier = ordered[parent.number].messages if parent else request.messages
        new = [forms.message(request, message) for message in request.messages[known:]]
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
        caveat="The model reads those lines in the order in which they first came." if "system" in fields else "",
    )


REMEDY = Remedy(name="stable-order", cures=("tools-changed", "system-changed", "history-changed"), rewrite=rewrite)
