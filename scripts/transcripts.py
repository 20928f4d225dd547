"""Writes made-up Claude Code transcripts, one event at a time. For the tests and the fuzzer."""

import hashlib
import json
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Self

from inspector.api.edits import text_block
from inspector.base.values import Json, Object

# Dollars per million tokens: 3 uncached, 3.75 and 6 written, 0.30 read, 15 output.
MODEL = "claude-sonnet-4-6"
START = datetime(2026, 12, 1, 9, tzinfo=UTC)
_MARK = {"type": "ephemeral"}


def tool_call(call_id: str, name: str = "Read") -> Object:
    return {"type": "tool_use", "id": call_id, "name": name, "input": {}}


def _digest(value: Json) -> str:
    text = json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return hashlib.sha256(text.encode()).hexdigest()


class TranscriptWriter:
    """Each record is a second after the last. `sent` has the body of each call, as the wire would."""

    def __init__(
        self, session: str = "S", *, request_records: bool = False, second: int = 0, project: str = "/farm/orchard"
    ) -> None:
        self.records: list[Object] = []
        self.sent: list[Object] = []
        self.model = MODEL
        self.second = second
        self.parent: str | None = None  # the uuid of the entry that the next one follows
        self._has_request_records = request_records
        self._session = session
        self._project = project
        self._shape: Object = {"system": [text_block("Be kind.")], "tools": []}
        self._history: list[Object] = []
        self._last_hashes: list[str] = []

    def note(self, kind: str, **fields: Json) -> Self:
        time = START + timedelta(seconds=self.second)
        timestamp = time.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        self.second += 1
        self.records.append({"type": kind, "sessionId": self._session, "timestamp": timestamp, **fields})
        return self

    def entry(self, kind: str, **fields: Json) -> Self:
        uuid = self._uuid(len(self.records))
        self.note(kind, uuid=uuid, parentUuid=self.parent, cwd=self._project, **fields)
        self.parent = uuid
        return self

    def prompt(self, *texts: str, **fields: Json) -> Self:
        """One text is written as a string, and several as blocks."""
        blocks = list(map(text_block, texts))
        for block in blocks:
            self._turn("user", block)
        content = texts[0] if len(texts) == 1 else blocks
        return self.entry("user", message={"role": "user", "content": content}, **fields)

    def reply(self, usage: Object, message_id: str = "", model: str = "") -> Self:
        """One line of a reply with that usage, and no record of its request."""
        block = text_block("Yes.")
        self._turn("assistant", block)
        message = {"id": message_id or self._reply_id(), "model": model or self.model, "role": "assistant"}
        return self.entry("assistant", message=message | {"content": [block], "usage": usage})

    def result(self, call_id: str, content: str) -> None:
        block = {"type": "tool_result", "tool_use_id": call_id, "content": content}
        self._turn("user", block)
        self.entry("user", message={"role": "user", "content": [block]})

    def snapshot(self, system: str, tools: list[str] | None = None) -> None:
        attachment: Object = {"type": "prompt_snapshot", "systemPrompt": [system]}
        if tools is not None:
            attachment["tools"] = [{"schema": {"name": name, "input_schema": {"type": "object"}}} for name in tools]
        self.entry("attachment", attachment=attachment)

    def call(self, *blocks: Object, output: int = 20) -> None:
        """A reply has a line for each block. Only the last has the stop reason and all the output tokens."""
        self.request()
        number = len(self.sent)
        reply_id = self._reply_id()
        stop_reason = "tool_use" if blocks[-1]["type"] == "tool_use" else "end_turn"
        for block in blocks:
            is_last = block is blocks[-1]
            usage = {"input_tokens": 9, "cache_read_input_tokens": 9_000, "output_tokens": output if is_last else 2}
            message = {
                "id": reply_id,
                "model": self.model,
                "role": "assistant",
                "content": [block],
                "stop_reason": stop_reason if is_last else None,
                "usage": usage,
            }
            self._turn("assistant", block)
            self.entry("assistant", message=message, requestRef=f"R{number}")

    def retried_failure(self, status: int, message: str) -> None:
        self.request()
        body = {"type": "error", "error": {"type": "overloaded_error", "message": message}}
        self.entry("system", subtype="api_error", error={"status": status, "message": f"{status} {json.dumps(body)}"})

    def final_failure(self, status: int, message: str, attempts: int = 1) -> None:
        for _ in range(attempts):
            self.request()
        notice = {"model": "<synthetic>", "content": [text_block(f"API Error: {status} {message}\n\nTry again.")]}
        self.entry("assistant", message=notice, isApiErrorMessage=True)

    def compact(self, summary: str, kept: list[str] | None = None) -> None:
        """`kept` names the records that follow the summary."""
        metadata: Object = {"trigger": "manual", "preTokens": 9_000, "postTokens": 300}
        if kept:
            metadata["preservedMessages"] = {"anchorUuid": self._uuid(len(self.records) + 1), "uuids": kept}
        self.parent = None
        self._history = []
        self.entry("system", subtype="compact_boundary", compactMetadata=metadata)
        self.prompt(summary)

    def request(self) -> None:
        """The last block of each request carries the marker."""
        *earlier, last = self._history
        marked = last | {"content": [*last["content"][:-1], last["content"][-1] | {"cache_control": _MARK}]}
        params = {"model": self.model, "max_tokens": 9, "betas": []}
        self.sent.append(params | self._shape | {"messages": [*earlier, marked]})
        if not self._has_request_records:
            return
        hashes = [_digest(message) for message in self._history]
        keep = len(self._last_hashes)
        if hashes[:keep] != self._last_hashes:
            keep = 0
        if not keep:
            self.note("api-request-shape", shapeHash="H", shape=self._shape)
            self.note("api-request-blob", hash=hashes[0], message=self._history[0])
        self._last_hashes = hashes
        self.note(
            "api-request",
            id=f"R{len(self.sent)}",
            querySource="sdk",
            shapeHash="H",
            params=params,
            base=f"R{len(self.sent) - 1}",
            keep=keep,
            tail=hashes[keep:],
            cacheControl=[{"path": ["messages", len(earlier), "content", len(last["content"]) - 1], "value": _MARK}],
            requestDigest=_digest(self.sent[-1]),
        )

    def save(self, folder: str = "projects/farm", name: str = "") -> Path:
        file = Path(folder, f"{name or self._session}.jsonl")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("".join(f"{json.dumps(record)}\n" for record in self.records), encoding="utf-8")
        return file

    def _uuid(self, index: int) -> str:
        return f"{self._session}-{index}"

    def _reply_id(self) -> str:
        return f"msg_{self._session}_{self.second}"

    def _turn(self, role: str, block: Object) -> None:
        content = [block]
        if self._history and self._history[-1]["role"] == role:
            content = [*self._history.pop()["content"], block]
        self._history.append({"role": role, "content": content})
