"""The conversation records of a Claude Code transcript, and the approximate histories that they add up to."""

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.message import History, Message, as_blocks
from inspector.api.pool import MessagePool
from inspector.base.jsontext import compact_bytes
from inspector.base.values import Json, Object, as_list, as_object, as_text, dig, objects
from inspector.logs.claude_code.failures import is_local_notice


class TranscriptReply(Struct, eq=False, kw_only=True):
    """One API response, which the transcript spreads over several lines."""

    first_entry: "TranscriptEntry"
    request_id: str
    effort: str
    message: Object = {}
    blocks: list[Json] = []
    last_timestamp: Json = None

    @property
    def is_unfinished(self) -> bool:
        """Whether more lines of it are to come. Only one written while the reply streamed has a null stop reason."""
        stop_reason = self.message.get("stop_reason", "")
        types = [dig(block, "type") for block in self.blocks]
        if stop_reason == "tool_use":
            return "tool_use" not in types
        if stop_reason == "end_turn":
            return "text" not in types
        return stop_reason is None


class TranscriptEntry(Struct, eq=False, kw_only=True):
    """A record, reduced to what it adds to the conversation. All the lines of a reply share one entry."""

    parent: str
    agent_id: str
    timestamp: Json = None
    reply: TranscriptReply | None = None
    typed: list[Json] = []  # the user's blocks, other than tool results
    attached: list[Json] = []  # the blocks that the client adds to the user's message
    system_texts: list[str] = []
    history: History | None = None  # for a reply: the messages that it answered, once they have been worked out

    @property
    def is_prompt(self) -> bool:
        return bool(self.typed)


class _Stretch(Struct, frozen=True):
    """The last reply on a branch, and the entries after it."""

    replied: TranscriptEntry | None
    after: list[TranscriptEntry]


class ConversationRecords:
    def __init__(self, pool: MessagePool) -> None:
        self._pool = pool
        self._entries: dict[str, TranscriptEntry] = {}
        self._replies: dict[str, TranscriptReply] = {}
        self._results: dict[str, Object] = {}  # by the id of their call
        self._preserved: dict[str, list[Json]] = {}  # what a compaction kept, by the summary that it follows

    def add(self, record: Object, default_agent_id: str) -> TranscriptEntry | None:
        """Adds a record and returns its entry, or None if it was written before, as some are at a compaction."""
        uuid = as_text(record.get("uuid"))
        if uuid in self._entries:
            return None
        parent = as_text(record.get("parentUuid"))
        agent_id = as_text(record.get("agentId")) or default_agent_id or self._sidechain_of(record, parent)
        entry = TranscriptEntry(parent=parent, agent_id=agent_id, timestamp=record.get("timestamp"))
        if record.get("type") == "assistant" and not is_local_notice(record):
            entry = self._add_reply_line(record, entry)
        elif record.get("type") == "user":
            self._add_user_line(record, entry)
        elif "rendered" in record:
            _add_attachment(record, entry)
        elif record.get("type") == "attachment":  # bookkeeping, which may be written after the call that follows it
            entry.timestamp = self.timestamp_of(parent) or entry.timestamp
        elif kept := as_object(dig(record, "compactMetadata", "preservedMessages")):
            self._preserved[as_text(kept.get("anchorUuid"))] = as_list(kept.get("uuids"))
        self._entries[uuid] = entry
        if uuid in self._preserved:
            self._insert_preserved(uuid)
        return entry

    def _sidechain_of(self, record: Object, parent: str) -> str:
        """The id of a subagent in the oldest versions, which give it none: that of its first record."""
        if record.get("isSidechain") is not True:
            return ""
        before = self._entries.get(parent)
        return (before and before.agent_id) or as_text(record.get("uuid"))

    def _add_reply_line(self, record: Object, entry: TranscriptEntry) -> TranscriptEntry:
        message = as_object(record.get("message"))
        name = as_text(message.get("id")) or as_text(record.get("uuid"))
        if name not in self._replies:
            entry.reply = TranscriptReply(
                first_entry=entry, request_id=as_text(record.get("requestId")), effort=as_text(record.get("effort"))
            )
            self._replies[name] = entry.reply
        reply = self._replies[name]
        reply.message = message  # usage repeats on every line, and only the last is complete
        reply.blocks += as_blocks(message.get("content"))
        reply.last_timestamp = record.get("timestamp")
        return reply.first_entry

    def _add_user_line(self, record: Object, entry: TranscriptEntry) -> None:
        for block in as_blocks(dig(record, "message", "content")):
            if call_id := as_text(dig(block, "tool_use_id")):
                self._results.setdefault(call_id, block)
            else:
                entry.typed.append(block)

    def _insert_preserved(self, summary: str) -> None:
        """Makes the entries that a compaction kept follow its summary, for whatever names the summary as its parent."""
        kept = (self._entries.get(as_text(uuid)) for uuid in self._preserved.pop(summary))
        last = self._entries[summary]
        for position, entry in enumerate(dict.fromkeys(filter(None, kept))):
            name = f"{summary}/{position}"
            self._entries[name] = last
            last = replace(entry, parent=name, timestamp=last.timestamp, history=None)
        self._entries[summary] = last

    def timestamp_of(self, uuid: str) -> Json:
        entry = self._entries.get(uuid)
        return entry and entry.timestamp

    def history_before(self, entry: TranscriptEntry) -> History:
        """The messages that a reply answered. Each history extends that of the reply before it."""
        unknown: dict[TranscriptEntry, _Stretch] = {}  # the latest first
        earlier: TranscriptEntry | None = entry
        while earlier and earlier.history is None and earlier not in unknown:
            stretch = unknown[earlier] = self._since_last_reply(earlier.parent)
            earlier = stretch.replied
        for earlier, stretch in reversed(unknown.items()):
            earlier.history = self._history_through(stretch)
        return entry.history or History()

    def history_after(self, uuid: str) -> History:
        """The messages up to and including an entry."""
        stretch = self._since_last_reply(uuid)
        if stretch.replied:
            self.history_before(stretch.replied)
        return self._history_through(stretch)

    def _since_last_reply(self, uuid: str) -> _Stretch:
        """The end of the branch that leads to `uuid`."""
        after: dict[TranscriptEntry, None] = {}  # ordered, and quick to search for a loop of parents
        entry = self._entries.get(uuid)
        while entry and not entry.reply:
            if entry in after:
                return _Stretch(None, list(reversed(after)))
            after[entry] = None
            entry = self._entries.get(entry.parent)
        return _Stretch(entry, list(reversed(after)))

    def _history_through(self, stretch: _Stretch) -> History:
        history = History()
        said: list[Json] = []
        if stretch.replied and stretch.replied.reply:
            history = stretch.replied.history or History()
            said = stretch.replied.reply.blocks
        # Parallel results fork the chain of parents, so they are gathered by the id of their call.
        call_ids = [as_text(block.get("id")) for block in objects(said)]
        results = [self._results[call_id] for call_id in call_ids if call_id in self._results]
        attached, typed, system_texts = [], [], []
        for entry in stretch.after:
            attached += entry.attached
            typed += entry.typed
            system_texts += entry.system_texts
        contents = {"assistant": said, "user": results + attached + typed, "system": "\n\n".join(system_texts)}
        return history.extended([self._message(role, content) for role, content in contents.items() if content])

    def _message(self, role: str, content: Json) -> Message:
        return self._pool.message(compact_bytes({"role": role, "content": content}))


def _add_attachment(record: Object, entry: TranscriptEntry) -> None:
    blocks = [block for piece in objects(record.get("rendered")) for block in as_blocks(piece.get("content"))]
    if record.get("renderedRole") == "system":
        entry.system_texts = [_unwrapped(as_text(dig(block, "text"))) for block in blocks]
    else:
        entry.attached = blocks


def _unwrapped(text: str) -> str:
    return text.strip().removeprefix("<system-reminder>").removesuffix("</system-reminder>").strip()
