"""One call of a Claude Code transcript, as its records gather, and the exchange that it comes to."""

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.envelope import Envelope
from inspector.api.exchange import ClientCompaction, Exchange
from inspector.api.message import History
from inspector.api.request import Request
from inspector.base.jsontext import compact_bytes
from inspector.base.values import as_text
from inspector.logs.call_errors import CallError
from inspector.logs.claude_code.conversation_records import ConversationRecords, TranscriptReply
from inspector.logs.claude_code.request_records import PromptSnapshot, RecordedRequest
from inspector.logs.reading import Reading, milliseconds_between, parse_time

NO_REPLY = "The transcript has no reply: the call failed, was interrupted or was never sent."


class Subagent(Struct, frozen=True):
    id: str
    name: str = "subagent"
    started_by: str = ""


class TranscriptCall(Struct, eq=False, kw_only=True):
    session_id: str
    agent_id: str
    parent: str  # the entry of the conversation that it followed
    snapshot: PromptSnapshot | None
    compaction: ClientCompaction | None
    last_model: str  # that of the reply before, since a failed call names none
    recorded: RecordedRequest | None = None
    reply: TranscriptReply | None = None
    error: CallError | None = None
    is_copied: bool = False
    is_over: bool = False  # the session has moved on
    is_handed_out: bool = False

    @property
    def is_in_flight(self) -> bool:
        if self.is_over or self.error:
            return False
        return self.reply is None or self.reply.is_unfinished

    def exchange(self, conversation: ConversationRecords, subagent: Subagent | None, reading: Reading) -> Exchange:
        exchange = Exchange(
            request=self._request(conversation, reading),
            session_id=self.session_id,
            agent_id=self.agent_id,
            compaction=self.compaction,
            approximate=True,
        )
        if self.recorded:
            exchange = replace(exchange, approximate=not self.recorded.is_exact, query_source=self.recorded.source)
        if self.agent_id:
            subagent = subagent or Subagent(self.agent_id)
            exchange = replace(exchange, agent=subagent.name, started_by=subagent.started_by)
        if self.reply:
            return _with_reply(exchange, self.reply)
        if self.error:
            return self.error.applied_to(exchange)
        return replace(exchange, failure=NO_REPLY)

    def _request(self, conversation: ConversationRecords, reading: Reading) -> Request:
        if self.recorded and self.recorded.has_all_messages:
            return self.recorded.request
        if self.recorded:
            return self.recorded.request.with_messages(self._history(conversation))
        model = self.last_model
        timestamp = conversation.timestamp_of(self.parent)
        if self.reply:
            model = as_text(self.reply.message.get("model"))
            timestamp = timestamp or self.reply.last_timestamp
        pool = reading.pool
        fields = {}
        if model:
            fields["model"] = pool.part(compact_bytes(model))
        if self.reply and self.reply.effort:
            fields["output_config"] = pool.part(compact_bytes({"effort": self.reply.effort}))
        if self.snapshot:
            fields |= self.snapshot.fields(pool)
        request = Request(pool=pool, fields=fields, envelope=Envelope(time=reading.time(timestamp)))
        return request.with_messages(self._history(conversation))

    def _history(self, conversation: ConversationRecords) -> History:
        if self.reply:
            return conversation.history_before(self.reply.first_entry)
        return conversation.history_after(self.parent)


def _with_reply(exchange: Exchange, reply: TranscriptReply) -> Exchange:
    return replace(
        exchange,
        status=200,
        response=reply.message | {"content": list(reply.blocks)},
        request_id=reply.request_id,
        duration_ms=milliseconds_between(exchange.request.envelope.time, parse_time(reply.last_timestamp)),
    )
