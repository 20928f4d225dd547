"""What a Claude Code transcript records of its requests: exact records, or only snapshots of the prompt."""

from hashlib import sha256

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.envelope import Envelope
from inspector.api.message import History, Message, Part, as_blocks
from inspector.api.pool import MessagePool
from inspector.api.request import Request
from inspector.base.jsontext import compact_bytes
from inspector.base.values import Json, Object, as_count, as_list, as_object, as_text, dig, objects
from inspector.logs.reading import Reading

# The system prompt and tools that a Claude Code transcript notes in attachments: near to what was sent, not exact.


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
        """Begins or completes a snapshot: the client notes the prompt before a call, and with the tools after it."""
        sections = [as_text(section) for section in as_list(attachment.get("systemPrompt"))]
        earlier = self.latest or PromptSnapshot(sections=[])
        self.latest = earlier
        if not (earlier.awaits_tools and earlier.sections == sections):
            self.latest = _changed(earlier, sections=sections, tools=earlier.tools)
            self.latest.awaits_tools = True
        if "tools" in attachment:
            self.latest.complete(attachment)

    def _change_servers(self, snapshot: PromptSnapshot, attachment: Object) -> None:
        """Changes the tools of a session that is resumed with other MCP servers, for which no snapshot is taken."""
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


# Exact requests: records that name their messages by hash.


class RecordedRequest(Struct, frozen=True, kw_only=True):
    request: Request
    source: str  # why the client made it
    has_all_messages: bool
    is_exact: bool  # its digest matches


class _Settings(Struct, frozen=True, kw_only=True):
    """All of a request but its messages, and the text that is hashed before and after those."""

    request: Request
    before: bytes
    after: bytes


class RequestRecords:
    """Rebuilds requests. Each costs only what is new in it: its history and digest go on from the one before."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._shapes: dict[str, Object] = {}
        self._settings: dict[bytes, _Settings] = {}
        self._messages = _MessagesByHash(reading)
        self._histories: dict[str, History] = {}  # without markers, by the request's id; only those that are whole
        self._digest = _RunningDigest()

    def add_content(self, record: Object) -> None:
        if record["type"] == "api-request-shape":
            self._shapes[as_text(record.get("shapeHash"))] = as_object(record.get("shape"))
        else:
            self._messages.add_blob(as_text(record.get("hash")), as_object(record.get("message")))

    def add_turn(self, record: Object) -> None:
        if record.get("type") in ("user", "assistant"):
            self._messages.add_turn(record["type"], as_object(record.get("message")))

    def rebuild(self, record: Object) -> RecordedRequest:
        markers = objects(record.get("cacheControl"))
        settings = self._settings_of(record, [marker for marker in markers if dig(marker, "path", 0) != "messages"])
        envelope = Envelope(time=self._reading.time(record.get("timestamp")))
        request = replace(settings.request, envelope=envelope)
        source = as_text(record.get("querySource"))
        history = self._history_of(record)
        if history is None:
            return RecordedRequest(request=request, source=source, has_all_messages=False, is_exact=False)
        history = self._with_markers(history, markers)
        is_exact = self._digest.of(settings, history) == record.get("requestDigest")
        return RecordedRequest(
            request=request.with_messages(history), source=source, has_all_messages=True, is_exact=is_exact
        )

    def _history_of(self, record: Object) -> History | None:
        keep = as_count(record.get("keep"))
        base = self._histories.get(as_text(record.get("base")), History())
        tail = [self._messages.find(as_text(name)) for name in as_list(record.get("tail"))]
        found = [message for message in tail if message]
        if len(base) < keep or len(found) < len(tail):
            return None
        history = base.prefix(keep).extended(found)
        self._histories[as_text(record.get("id"))] = history
        return history

    def _settings_of(self, record: Object, markers: list[Object]) -> _Settings:
        params = as_object(record.get("params"))
        shape_hash = as_text(record.get("shapeHash"))
        key = compact_bytes([params, shape_hash, markers])
        if key not in self._settings:
            body = params | self._shapes.get(shape_hash, {})
            for marker in markers:
                match marker.get("path"):
                    case ["system" | "tools" as field, int(index)] if field in body:
                        body[field] = _marked(body[field], index, marker.get("value"))
            before = {name: value for name, value in body.items() if name < "messages"}
            after = {name: value for name, value in body.items() if name > "messages"}
            self._settings[key] = _Settings(
                request=Request.of(body, pool=self._reading.pool),
                before=_canonical(before | {"messages": []}).removesuffix(b"]}"),
                after=_canonical(after | {"messages": []}).removeprefix(b'{"messages":['),
            )
        return self._settings[key]

    def _with_markers(self, history: History, markers: list[Object]) -> History:
        for marker in markers:
            match marker.get("path"):
                case ["messages", int(index), "content", int(block)] if 0 <= index < len(history):
                    fields = history[index].fields
                    content = _marked(fields.get("content"), block, marker.get("value"))
                    message = self._reading.pool.message(compact_bytes(fields | {"content": content}))
                    history = history.prefix(index).extended((message, *history[index + 1 :]))
        return history


def _marked(content: Json, index: int, marker: Json) -> Json:
    blocks = list(as_blocks(content))
    if index < 0 or not isinstance(dig(blocks, index), dict):
        return content
    blocks[index] = blocks[index] | {"cache_control": marker}
    return blocks


class _MessagesByHash:
    """Finds messages by their hash, which names a blob, or a run of records that were sent as one message."""

    def __init__(self, reading: Reading) -> None:
        self._pool = reading.pool
        self._found: dict[str, Message] = {}
        self._values: dict[str, Object] = {}
        self._unhashed: list[Object] = []  # a transcript without request records never needs their hashes
        self._run: Object = {}
        self._run_id: Json = None

    def add_blob(self, name: str, message: Object) -> None:
        self._values[name] = message

    def add_turn(self, role: str, message: Object) -> None:
        blocks = as_blocks(message.get("content"))
        if self._run.get("role") == role and self._run_id == message.get("id"):
            blocks = self._run["content"] + blocks
        self._run = {"role": role, "content": blocks}
        self._run_id = message.get("id")
        self._unhashed.append(self._run)  # a request may name a run before it is complete

    def find(self, name: str) -> Message | None:
        if name not in self._found:
            for run in self._unhashed:
                self._values.setdefault(_hash_of(run), run)
            self._unhashed = []
            if name not in self._values:
                return None
            self._found[name] = self._pool.message(compact_bytes(self._values.pop(name)))
        return self._found[name]


def _canonical(value: Json) -> bytes:
    """The form in which Claude Code hashes a value."""
    return compact_bytes(value, sort_keys=True)


def _hash_of(message: Object) -> str:
    text = _canonical(message)
    if b'"cache_control":' in text:
        text = _canonical(_without_markers(message))
    return sha256(text).hexdigest()


def _without_markers(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _without_markers(item) for key, item in value.items() if key != "cache_control"}
    if isinstance(value, list):
        return [_without_markers(item) for item in value]
    return value


class _RunningDigest:
    """The digests of successive requests. The state of the hash after each message is kept, to go on from."""

    def __init__(self) -> None:
        self._before = b""
        self._history = History()
        self._states = [sha256()]

    def of(self, settings: _Settings, history: History) -> str:
        if settings.before != self._before:
            self._before = settings.before
            self._history = History()
            self._states = [sha256(settings.before)]
        shared = history.shared_with(self._history)
        del self._states[shared + 1 :]
        for index, message in enumerate(history[shared:], shared):
            state = self._states[-1].copy()
            if index:
                state.update(b",")
            state.update(_canonical(message.fields | {"content": as_blocks(message.content)}))
            self._states.append(state)
        self._history = history
        whole = self._states[-1].copy()
        whole.update(settings.after)
        return whole.hexdigest()
