"""Gathers the records of a Claude Code transcript, and of its subagents', into calls, and reads on as they grow."""

import heapq
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import IO

from msgspec import Struct, field
from msgspec.structs import replace

from inspector.api.exchange import ClientCompaction, Exchange
from inspector.base.errors import naming
from inspector.base.jsontext import loads, loads_or_none
from inspector.base.values import Object, as_count, as_object, as_text, dig
from inspector.logs.call_errors import CallError
from inspector.logs.claude_code import locations
from inspector.logs.claude_code.conversation_records import ConversationRecords, TranscriptEntry, TranscriptReply
from inspector.logs.claude_code.failures import final_error, is_local_notice, retried_error
from inspector.logs.claude_code.request_records import PromptSnapshots, RequestRecords
from inspector.logs.claude_code.session_notes import TITLE_KEYS, Fork, best_title, dollars
from inspector.logs.claude_code.transcript_call import Subagent, TranscriptCall
from inspector.logs.format import Form, Format, Series
from inspector.logs.json_record import Record
from inspector.logs.reading import Reading
from inspector.logs.series import LineCursor
from inspector.logs.streams import contents

# A reply's lines, and the snapshot that describes its request, can come after later calls have begun. Older versions
# mixed up to ten subagents into one file.
_CALLS_KEPT_OPEN = 32
# Reading and analysing by turns, one call each, takes a tenth longer: each pushes the other out of the CPU's caches.
_HANDED_OUT_AT_ONCE = 64
# Records without a `uuid` that can quote the user's words, in which another format might find a request.
_OPENING_TYPES = ("queue-operation", "last-prompt", "api-request", "api-request-shape", "api-request-blob")


class _AgentState(Struct):
    """What the next record of one agent depends on."""

    last_entry: str = ""
    last_call: TranscriptCall | None = None
    unanswered: list[TranscriptCall] = []  # its latest requests, which have neither a reply nor an error
    compaction: ClientCompaction | None = None  # since its last call
    snapshots: PromptSnapshots = field(default_factory=PromptSnapshots)
    model: str = ""  # of its last reply


class Transcript:
    def __init__(self, reading: Reading, subagent: Subagent | None = None) -> None:
        """`subagent` is the one whose file this is."""
        self.subagents = {subagent.id: subagent} if subagent else {}
        self.is_outdated = False
        self._reading = reading
        self._own_agent_id = subagent.id if subagent else ""
        self._conversation = ConversationRecords(reading.pool)
        self._requests = RequestRecords(reading)
        self._agents: defaultdict[str, _AgentState] = defaultdict(_AgentState)
        self._open: deque[TranscriptCall] = deque()
        self._by_request: dict[str, TranscriptCall] = {}
        self._by_reply: dict[TranscriptReply, TranscriptCall] = {}
        self._flushed: set[TranscriptCall] = set()  # handed out for no better reason than that the file ended
        self._fork = Fork()
        self._titles: dict[str, str] = {}

    @property
    def is_holding(self) -> bool:
        return bool(self._open)

    def add(self, record: Object) -> list[Exchange]:
        """Takes the next record, and now and then returns the calls that are far enough back to be complete."""
        kind = as_text(record.get("type"))
        self._note_session(kind, record)
        if kind == "api-request":
            self._add_request(record)
        elif kind in ("api-request-shape", "api-request-blob"):
            self._requests.add_content(record)
        elif "uuid" in record:
            self._add_entry(record)
        elif kind == "cost-state":  # written when a run ends
            self._move_on(self._agents[self._own_agent_id])
        far_back = len(self._open) - _CALLS_KEPT_OPEN
        return self._hand_out(far_back) if far_back >= _HANDED_OUT_AT_ONCE else []

    def flush(self, hold: bool) -> list[Exchange]:
        """The remaining calls, at the end of the file. With `hold`, not yet those that seem to be in flight."""
        far_back = self._hand_out(len(self._open) - _CALLS_KEPT_OPEN)
        calls = list(takewhile(lambda call: not (hold and call.is_in_flight), self._open))
        self._flushed.update(calls)
        return far_back + self._hand_out(len(calls))

    def _note_session(self, kind: str, record: Object) -> None:
        client = self._reading.client
        client.project = client.project or as_text(record.get("cwd"))
        self._fork.note_record(kind, record.get("timestamp"), has_uuid="uuid" in record)
        if kind == "cost-state":
            client.total_usd = dollars(record.get("totalCostUSD"))
        elif kind in TITLE_KEYS:
            self._titles[kind] = as_text(record.get(TITLE_KEYS[kind]))
            client.title = best_title(self._titles)

    def _begin_unannounced(self, record: Object, entry: TranscriptEntry) -> TranscriptCall:
        """Begins a call that has no request record, and so may be a fork's copy."""
        call = self._begin(record, entry.agent_id, parent=entry.parent)
        call.is_copied = self._fork.is_copied(
            record.get("timestamp"),
            names_parent="forkedFrom" in record,
            session_id=record.get("sessionId"),
            request_session_id=record.get("requestSessionId"),
        )
        if not call.is_copied:
            self._fork.note_own_call()
        return call

    def _add_request(self, record: Object) -> None:
        agent_id = as_text(record.get("agentId")) or self._own_agent_id
        recorded = self._requests.rebuild(record)
        call = self._begin(record, agent_id, parent=self._agents[agent_id].last_entry)
        call.recorded = recorded
        self._agents[agent_id].unanswered.append(call)
        self._by_request[as_text(record.get("id"))] = call

    def _add_entry(self, record: Object) -> None:
        entry = self._conversation.add(record, self._own_agent_id)
        if entry is None:
            return
        self._requests.add_turn(record)
        agent = self._agents[entry.agent_id]
        agent.last_entry = as_text(record.get("uuid"))
        if entry.reply:
            self._add_reply_line(record, entry, entry.reply)
        elif is_local_notice(record):
            self._add_error(record, entry, final_error(record))
        elif record.get("subtype") == "api_error":
            self._add_error(record, entry, retried_error(record))
        elif record.get("subtype") == "compact_boundary":
            agent.compaction = _compaction(as_object(record.get("compactMetadata")))
        elif record.get("type") == "attachment":
            agent.snapshots.add(as_object(record.get("attachment")))
        elif entry.is_prompt or record.get("subtype") == "turn_duration":
            self._move_on(agent)

    def _add_reply_line(self, record: Object, entry: TranscriptEntry, reply: TranscriptReply) -> None:
        agent = self._agents[entry.agent_id]
        agent.model = as_text(reply.message.get("model"))
        call = self._by_reply.get(reply) or self._by_request.pop(as_text(record.get("requestRef")), None)
        if call in self._flushed:
            self.is_outdated = True
            return
        if call and call.reply is reply:
            return
        if call is None or call.is_handed_out:
            call = self._begin_unannounced(record, entry)
        call.reply = reply
        call.error = None
        self._by_reply[reply] = call
        if call in agent.unanswered:
            agent.unanswered.remove(call)
            self._stop_awaiting(agent)

    def _add_error(self, record: Object, entry: TranscriptEntry, error: CallError | None) -> None:
        if error is None:
            return
        agent = self._agents[entry.agent_id]
        calls = agent.unanswered[-1:]
        if error.status == 400:  # the client retried in silence, each time without something, and notes only the end
            calls = agent.unanswered
        has_request_records = agent.last_call and agent.last_call.recorded
        if not calls and not has_request_records:  # with them, this was the error of a side call
            calls = [self._begin_unannounced(record, entry)]
        for call in calls:
            self.is_outdated |= call in self._flushed
            call.error = error
            error = replace(error, request_id="")  # it is the first attempt's
        self._stop_awaiting(agent)

    def _begin(self, record: Object, agent_id: str, parent: str) -> TranscriptCall:
        agent = self._agents[agent_id]
        if agent.last_call and agent.last_call.reply:
            agent.last_call.is_over = True
        call = TranscriptCall(
            session_id=as_text(record.get("sessionId")),
            agent_id=agent_id,
            snapshot=agent.snapshots.latest,
            compaction=agent.compaction,
            last_model=agent.model,
            parent=parent,
        )
        agent.compaction = None
        agent.last_call = call
        self._open.append(call)
        return call

    def _stop_awaiting(self, agent: _AgentState) -> None:
        """Notes that nothing more will be heard of the agent's unanswered requests."""
        for call in agent.unanswered:
            call.is_over = True
        agent.unanswered = []

    def _move_on(self, agent: _AgentState) -> None:
        self._stop_awaiting(agent)
        if agent.last_call:
            agent.last_call.is_over = True

    def _hand_out(self, count: int) -> list[Exchange]:
        exchanges = []
        for _ in range(count):
            call = self._open.popleft()
            call.is_handed_out = True
            exchange = call.exchange(self._conversation, self.subagents.get(call.agent_id), self._reading)
            if call.is_copied:
                self._reading.client.copied.append(exchange)
            else:
                exchanges.append(exchange)
        return exchanges


def _compaction(metadata: Object) -> ClientCompaction:
    return ClientCompaction(
        trigger=as_text(metadata.get("trigger")),
        tokens_before=as_count(metadata.get("preTokens")) or None,
        tokens_after=as_count(metadata.get("postTokens")) or None,
    )


# A session's files


class _TranscriptFile:
    def __init__(self, reading: Reading, file: Path | None = None) -> None:
        """`file` is a subagent's. Without it, this is the file that was opened."""
        self.transcript = Transcript(reading, _subagent_of(file or Path(reading.name)))
        self.cursor = LineCursor(reading, str(file) if file else None)

    def read(self, stream: IO[bytes], hold: bool) -> Iterator[Exchange]:
        for ended in self.cursor.parse_new(stream, self._add):
            yield from ended
        yield from self.transcript.flush(hold)

    def _add(self, line: bytes) -> list[Exchange]:
        return self.transcript.add(as_object(loads(line)))


class _SessionReader:
    """The `GrowingReader` of a session, which is a transcript and those of its subagents."""

    def __init__(self, reading: Reading, path: Path | None) -> None:
        """`path` is None for a pipe or a paste, which has no files beside it."""
        self._reading = reading
        self._path = path
        self._main = _TranscriptFile(reading)
        self._subagents: dict[Path, _TranscriptFile] = {}
        self._older_subagent_files = _subagent_files_beside(path) if path else []

    @property
    def is_holding(self) -> bool:
        return any(file.transcript.is_holding for file in self._files)

    @property
    def is_outdated(self) -> bool:
        return any(file.transcript.is_outdated for file in self._files)

    @property
    def _files(self) -> list[_TranscriptFile]:
        return [self._main, *self._subagents.values()]

    def read(self, stream: IO[bytes], hold: bool) -> Iterator[Exchange]:
        files = locations.subagent_files(self._path) if self._path else []
        subagents = [self._read_subagent(file, hold) for file in (*self._older_subagent_files, *files)]
        return heapq.merge(self._main.read(stream, hold), *subagents, key=_start)

    def _read_subagent(self, file: Path, hold: bool) -> list[Exchange]:
        """A subagent's new calls, all at once: a session can have more subagents than a process has open files."""
        found: list[Exchange] = []
        with self._reading.part(file=str(file)), naming(str(file)), file.open("rb") as stream:
            if file not in self._subagents:
                self._subagents[file] = _TranscriptFile(self._reading, file)
            found += self._subagents[file].read(stream, hold)
        return found


def _start(exchange: Exchange) -> float:
    """The time to merge by. A call without one stays behind the one before it."""
    return exchange.started or 0


def _subagent_of(file: Path) -> Subagent | None:
    agent_id = locations.agent_id_of_file(file)
    if not agent_id:
        return None
    meta_file = file.with_name(f"agent-{agent_id}.meta.json")
    meta = loads_or_none(contents(meta_file)) if meta_file.is_file() else None
    names = [as_text(dig(meta, "agentType")), as_text(dig(meta, "description"))]
    return Subagent(
        id=agent_id,
        name=": ".join(filter(None, names)) or f"agent-{agent_id}",
        started_by=as_text(dig(meta, "toolUseId")),
    )


def _subagent_files_beside(transcript: Path) -> list[Path]:
    """The session's subagents in the project's folder, where older versions kept those of every session."""
    session_id = transcript.name.partition(".")[0]
    found = []
    for file in sorted(transcript.parent.glob("agent-*.jsonl")):
        with suppress(OSError), file.open("rb") as stream:
            if dig(loads_or_none(stream.readline()), "sessionId") == session_id:
                found.append(file)
    return found


# The format


def _recognises(record: Record) -> bool:
    """Whether it is a transcript's record. An application's own log may well have a `type` and a `sessionId`."""
    if "sessionId" not in record or record.has_any("messages", "request"):
        return False
    return record.has_all("type", "uuid") or record.text("type") in _OPENING_TYPES


def _read(series: Series, reading: Reading) -> Iterator[Exchange]:
    """The calls of a transcript that is no longer JSON Lines, as when `jq` has printed it."""
    transcript = Transcript(reading)
    for record in series.parse(loads):
        yield from transcript.add(as_object(record))
    yield from transcript.flush(hold=False)


FORMAT = Format(
    listed_as="Claude Code transcripts, raw bodies and stream-json",
    series=Form(_recognises, _read),
    growing_reader=_SessionReader,
    files_beside=locations.subagent_files,
    is_in_order=True,
)
