"""Sums up Claude Code transcripts from their recorded usage alone, without rebuilding a request."""

from collections.abc import Hashable
from pathlib import Path

import msgspec

from inspector.api.exchange import Exchange, Usage
from inspector.api.message import as_blocks
from inspector.api.models import Model, Price
from inspector.api.pool import MessagePool
from inspector.api.request import Request
from inspector.api.wording import excerpt
from inspector.base.errors import InputError
from inspector.base.jsontext import loads_or_none
from inspector.base.values import as_text, objects
from inspector.cache.cost import TOKEN_SLACK, Tariff, dollars_lost, dollars_of, price_for, recorded_bill, tariff_of
from inspector.logs.claude_code.session_notes import TITLE_KEYS, Fork, best_title, can_start_session
from inspector.logs.claude_code.usage_records import MessageFields, UsageFields, UsageRecord, read_records
from inspector.logs.reading import parse_time
from inspector.prompt.authorship import own_words
from inspector.spending.summary import SessionSummary


class _TranscriptScan:
    """What one pass over a transcript collects."""

    def __init__(self) -> None:
        self.is_transcript = False
        self.session_id = ""
        self.project = ""
        self.start = ""
        self.end = ""
        self.titles: dict[str, str] = {}  # by the type of their record
        self.prompt = ""
        self.command = ""
        self.replies: dict[str, MessageFields] = {}  # the session's own, by their id
        self.earlier: dict[str, MessageFields | None] = {}  # for each of them, the reply before it on its branch
        self._fork = Fork()
        self._requests: set[str] = set()  # the ids of the request records

    def read(self, file: Path, problems: list[InputError]) -> None:
        """Goes through the file, but stops early at one that cannot be a transcript."""
        latest_reply: dict[str | None, MessageFields | None] = {}  # on the branch of each record
        for record in read_records(file, problems):
            if not self.project and not self._take_heading(record):
                return
            reply = latest_reply.get(record.parent_uuid)
            message = record.message
            if not isinstance(message, MessageFields):
                self._take_note(record)
            elif message.usage and message.model != "<synthetic>":
                self._take_reply(record, message, reply)
                reply = message
            elif not self.prompt and record.type == "user" and not record.is_meta and not self._is_copied(record):
                self._take_prompt(message)
            if record.uuid:
                latest_reply[record.uuid] = reply
        self.is_transcript = bool(self.session_id and latest_reply)  # other programs log a `sessionId` too

    def _take_heading(self, record: UsageRecord) -> bool:
        """Takes what the first records say of the session, and returns whether the file may be a transcript."""
        self._fork.note_record(record.type, record.timestamp, has_uuid=bool(record.uuid))
        self.session_id = self.session_id or record.session_id or ""
        if can_start_session(record.type, has_uuid=bool(record.uuid)):
            self.start = self.start or record.timestamp or ""
        if self.session_id and self.start:
            self.project = record.cwd or ""
        return bool(self.session_id or record.type)

    def _take_note(self, record: UsageRecord) -> None:
        if record.type == "api-request":
            self._requests.add(as_text(record.id))
        elif record.type in TITLE_KEYS:
            self.titles[record.type] = as_text(record.custom_title or record.ai_title or record.summary)

    def _take_prompt(self, message: MessageFields) -> None:
        """Takes the user's words for a title. A bare command such as /clear says little, so later words win."""
        blocks = objects(as_blocks(loads_or_none(bytes(message.content))))
        words = own_words([as_text(block.get("text")) for block in blocks])
        if words.startswith("/") and " " not in words:
            self.command = words
        else:
            self.prompt = words

    def _take_reply(self, record: UsageRecord, message: MessageFields, earlier: MessageFields | None) -> None:
        name = message.id or record.uuid or ""
        if name not in self.replies:
            if record.request_ref not in self._requests:
                if self._is_copied(record):
                    return
                self._fork.note_own_call()
            self.earlier[name] = earlier
            self.session_id = record.session_id or self.session_id
        self.replies[name] = message  # usage repeats on each line of a reply, and only the last is complete
        self.end = record.timestamp or self.end

    def _is_copied(self, record: UsageRecord) -> bool:
        return self._fork.is_copied(
            record.timestamp,
            names_parent=bool(record.forked_from),
            session_id=record.session_id,
            request_session_id=record.request_session_id,
        )

    @property
    def title(self) -> str:
        return excerpt(best_title(self.titles) or self.prompt or self.command)


class TranscriptCounter:
    """Counts each reply once, however many transcripts hold a copy of it."""

    def __init__(self) -> None:
        self._pool = MessagePool()
        self._counted: set[str] = set()
        self._terms: dict[Hashable, tuple[Model | None, Tariff]] = {}

    def summarise(self, file: Path, problems: list[InputError]) -> SessionSummary | None:
        """The summary of one file, without its subagents, or None if it is no transcript."""
        scan = _TranscriptScan()
        damage: list[InputError] = []
        scan.read(file, damage)
        if not scan.is_transcript:
            return None
        problems += damage
        summary = SessionSummary(
            file=file,
            id=scan.session_id,
            title=scan.title,
            project=scan.project,
            start=parse_time(scan.start),
            end=parse_time(scan.end),
            is_transcript=True,
        )
        for name, reply in scan.replies.items():
            if name not in self._counted:
                self._add(summary, reply, scan.earlier[name])
        self._counted.update(scan.replies)
        return summary

    def _add(self, summary: SessionSummary, reply: MessageFields, earlier: MessageFields | None) -> None:
        """Counts a reply and its cost. It missed if it read less than the `earlier` one had cached."""
        fields = reply.usage or UsageFields()
        usage = _usage(fields)
        total = usage.total
        summary.requests += 1
        summary.read_tokens += usage.read
        summary.input_tokens += total
        price = self._price(reply.model or "", fields, total)
        if price is None:
            summary.unpriced += 1
            return
        is_plain = not (fields.server_tool_use and fields.server_tool_use.web_search_requests)
        if is_plain and len(fields.iterations or ()) <= 1 and reply.stop_reason != "refusal":
            summary.known_usd += dollars_of(usage, price)
        else:
            summary.known_usd += self._full_cost(reply)
        if earlier and earlier.usage:
            cached = (earlier.usage.cache_read_input_tokens or 0) + (earlier.usage.cache_creation_input_tokens or 0)
            if usage.read < cached - TOKEN_SLACK:
                summary.misses += 1
                summary.lost_usd += dollars_lost(usage, min(cached, total) - usage.read, price)

    def _price(self, model_id: str, fields: UsageFields, prompt_tokens: int) -> Price | None:
        key = (model_id, fields.speed, fields.service_tier, fields.inference_geo)
        if key not in self._terms:
            terms = {"speed": fields.speed, "service_tier": fields.service_tier, "inference_geo": fields.inference_geo}
            self._terms[key] = (self._pool.model(model_id), tariff_of(model_id, terms))
        model, tariff = self._terms[key]
        return price_for(self._pool.catalog, model, prompt_tokens, tariff)

    def _full_cost(self, reply: MessageFields) -> float:
        """The dollars of the rare reply that is more than one plain model call."""
        request = Request.of({"model": reply.model}, pool=self._pool)
        bill = recorded_bill(Exchange(request, response=loads_or_none(msgspec.json.encode(reply))))
        if bill:
            return bill.usd
        return 0


def _usage(fields: UsageFields) -> Usage:
    write = fields.cache_creation_input_tokens or 0
    hour = fields.cache_creation.ephemeral_1h_input_tokens if fields.cache_creation else 0
    return Usage(
        read=fields.cache_read_input_tokens or 0,
        write=write,
        uncached=fields.input_tokens or 0,
        write_1h=min(hour, write) if hour else 0,
        output=fields.output_tokens or 0,
    )
