"""The system prompt and tools that a Claude Code transcript notes in attachments: near to what was sent, not exact."""

from msgspec import Struct

from inspector.api.message import Part
from inspector.api.pool import MessagePool
from inspector.base.jsontext import compact_bytes
from inspector.base.values import Object, as_list, as_object, as_text, objects


class PromptSnapshot(Struct, eq=False, kw_only=True):
    sections: list[str]  # of the system prompt
    preamble: str = ""
    tools: list[Object] = []
    awaits_tools: bool = False
    _fields: dict[str, Part] | None = None

    def fields(self, pool: MessagePool) -> dict[str, Part]:
        """The request's `system` and `tools`."""
        if self._fields is None:
            texts = filter(None, (self.preamble, "\n\n".join(self.sections)))
            values = {"system": [{"type": "text", "text": text} for text in texts], "tools": self.tools}
            self._fields = {key: pool.part(compact_bytes(value)) for key, value in values.items() if value}
        return self._fields

    def complete(self, attachment: Object) -> None:
        self.preamble = as_text(attachment.get("cliPrefix"))
        self.tools = [as_object(tool.get("schema")) or tool for tool in objects(attachment.get("tools"))]
        self.awaits_tools = False
        self._fields = None


class PromptSnapshots:
    """Follows one agent's attachments."""

    def __init__(self) -> None:
        self.latest: PromptSnapshot | None = None
        self._withdrawn: dict[str, list[Object]] = {}  # the tools of MCP servers that have gone

    def add(self, attachment: Object) -> None:
        match attachment.get("type"):
            case "prompt_snapshot":
                self._add_snapshot(attachment)
            case "mcp_instructions_delta" if self.latest:
                self._change_servers(self.latest, attachment)

    def _add_snapshot(self, attachment: Object) -> None:
        """The client notes the prompt before a call, and again with the tools once that call has been made."""
        sections = [as_text(section) for section in as_list(attachment.get("systemPrompt"))]
        earlier = self.latest or PromptSnapshot(sections=[])
        self.latest = earlier
        if not (earlier.awaits_tools and earlier.sections == sections):
            self.latest = _changed(earlier, sections=sections, tools=earlier.tools)
            self.latest.awaits_tools = True
        if "tools" in attachment:
            self.latest.complete(attachment)

    def _change_servers(self, snapshot: PromptSnapshot, attachment: Object) -> None:
        """No new snapshot is taken when a session is resumed with other MCP servers, though its tools change."""
        tools = snapshot.tools
        for server in map(as_text, as_list(attachment.get("removedNames"))):
            prefix = f"mcp__{server}__"
            self._withdrawn[server] = [tool for tool in tools if as_text(tool.get("name")).startswith(prefix)]
            tools = [tool for tool in tools if tool not in self._withdrawn[server]]
        for server in map(as_text, as_list(attachment.get("addedNames"))):
            tools = tools + self._withdrawn.pop(server, [])
        if tools != snapshot.tools:
            self.latest = _changed(snapshot, sections=snapshot.sections, tools=tools)


def _changed(snapshot: PromptSnapshot, sections: list[str], tools: list[Object]) -> PromptSnapshot:
    return PromptSnapshot(sections=sections, preamble=snapshot.preamble, tools=tools)
