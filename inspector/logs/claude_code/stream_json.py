"""What the Agent SDK yields and `claude -p --output-format stream-json` prints: replies and usage, but no requests.

Its records are a transcript's under other names, so they are translated and read as one.
"""

from collections.abc import Iterable, Iterator

from inspector.api.exchange import Exchange
from inspector.api.message import as_blocks
from inspector.base.jsontext import dumps, loads
from inspector.base.values import Object, as_count, as_object, as_text, dig, objects
from inspector.logs.claude_code.session_notes import dollars
from inspector.logs.claude_code.transcript import Transcript
from inspector.logs.claude_code.transcript_call import Subagent
from inspector.logs.format import Form, Format, Series
from inspector.logs.json_record import Record
from inspector.logs.reading import Reading

MISSING_PROMPT = "[The prompt is not part of stream-json.]"


def _recognises(record: Record) -> bool:
    if "session_id" not in record or record.has_any("messages", "request"):
        return False
    return "parent_tool_use_id" in record or (record.text("type") == "system" and "subtype" in record)


def _read(series: Series, reading: Reading) -> Iterator[Exchange]:
    translator = _Translator(reading)
    for turn in _turns(map(as_object, series.parse(loads))):
        _complete_usage(turn)
        for record in turn:
            yield from translator.add(record)
    yield from translator.transcript.flush(hold=False)


def _turns(records: Iterable[Object]) -> Iterator[list[Object]]:
    """The records by turn. Each turn ends in a `result`, but for a last one that was cut short."""
    turn = []
    for record in records:
        turn.append(record)
        if record.get("type") == "result":
            yield turn
            turn = []
    if turn:
        yield turn


def _complete_usage(turn: list[Object]) -> None:
    """Fills in each reply's output tokens, which come only after its lines: in an event, or in the turn's total.

    The total is the main agent's alone, and is shared among its replies by their length.
    """
    last_lines: dict[str, Object] = {}  # of each reply, with all its blocks
    sizes: dict[str, int] = {}
    streaming: dict[str, str] = {}  # the id of the reply that each agent is writing
    counted: dict[str, int] = {}
    main_replies: set[str] = set()
    for record in turn:
        agent = as_text(record.get("parent_tool_use_id"))
        message = as_object(record.get("message"))
        name = as_text(message.get("id"))
        if record.get("type") == "assistant" and as_count(dig(message, "usage", "output_tokens")):
            last_lines[name] = message["usage"]
            sizes[name] = sizes.get(name, 0) + len(dumps(message.get("content")))
            if not agent:
                main_replies.add(name)
        elif dig(record, "event", "type") == "message_start":
            streaming[agent] = as_text(dig(record, "event", "message", "id"))
        elif dig(record, "event", "type") == "message_delta" and agent in streaming:
            counted[streaming[agent]] = as_count(dig(record, "event", "usage", "output_tokens"))
    for name in counted.keys() & last_lines.keys():
        last_lines[name]["output_tokens"] = counted[name]
    total = as_count(dig(turn[-1], "usage", "output_tokens"))
    missing = total - sum(last_lines[name]["output_tokens"] for name in main_replies)
    uncounted = {name: size for name, size in sizes.items() if name in main_replies and name not in counted}
    for name, share in _shares(max(missing, 0), uncounted).items():
        last_lines[name]["output_tokens"] += share


def _shares(total: int, sizes: dict[str, int]) -> dict[str, int]:
    """Whole numbers in proportion to the sizes, which add up to the total."""
    shares = {}
    size_left = sum(sizes.values())
    for name, size in sizes.items():
        shares[name] = total * size // size_left
        total -= shares[name]
        size_left -= size
    return shares


class _Translator:
    def __init__(self, reading: Reading) -> None:
        self.transcript = Transcript(reading)
        self._client = reading.client
        self._count = 0
        self._last_entries: dict[tuple[str, str], str] = {}  # by session and agent
        self._prompted: set[tuple[str, str]] = set()  # the agents whose present turn has its prompt
        self._tasks: dict[str, str] = {}  # the prompts of subagents, by the call that started each
        self._totals: dict[str, float] = {}  # by session

    def add(self, record: Object) -> list[Exchange]:
        session = as_text(record.get("session_id"))
        agent = as_text(record.get("parent_tool_use_id"))
        speaker = (session, agent)
        match record.get("type"), record.get("subtype"):
            case "system", "init":
                self._client.project = as_text(record.get("cwd"))
            case "system", "compact_boundary":
                self._last_entries.pop(speaker, None)
                return self._add_entry(speaker, _compact_boundary(as_object(record.get("compact_metadata"))))
            case "system", "api_retry":
                error = {"status": record.get("error_status"), "message": record.get("error")}
                retry = {"type": "system", "subtype": "api_error", "error": error}
                return self._ensure_prompt(speaker) + self._add_entry(speaker, retry)
            case "user", _:
                if any(dig(block, "type") != "tool_result" for block in as_blocks(dig(record, "message", "content"))):
                    self._prompted.add(speaker)
                return self._add_entry(speaker, record)
            case "assistant", _:
                self._note_subagents(record)
                reply = record | {"requestId": record.get("request_id")}
                return self._ensure_prompt(speaker) + self._add_entry(speaker, reply)
            case "result", _:
                self._prompted.discard(speaker)
                self._note_total(session, dollars(record.get("total_cost_usd")))
        return []

    def _ensure_prompt(self, speaker: tuple[str, str]) -> list[Exchange]:
        if speaker in self._prompted:
            return []
        self._prompted.add(speaker)
        _, agent = speaker
        prompt = {"role": "user", "content": self._tasks.get(agent, MISSING_PROMPT)}
        return self._add_entry(speaker, {"type": "user", "message": prompt})

    def _add_entry(self, speaker: tuple[str, str], record: Object) -> list[Exchange]:
        session, agent = speaker
        self._count += 1
        uuid = as_text(record.get("uuid")) or f"record {self._count}"
        links = {"uuid": uuid, "parentUuid": self._last_entries.get(speaker), "sessionId": session, "agentId": agent}
        self._last_entries[speaker] = uuid
        return self.transcript.add(record | links)

    def _note_subagents(self, record: Object) -> None:
        for call in objects(dig(record, "message", "content")):
            if call.get("name") not in ("Agent", "Task"):
                continue
            call_id = as_text(call.get("id"))
            task = as_object(call.get("input"))
            names = [as_text(task.get("subagent_type")), as_text(task.get("description"))]
            name = ": ".join(filter(None, names)) or "subagent"
            self.transcript.subagents[call_id] = Subagent(id=call_id, name=name, started_by=call_id)
            self._tasks[call_id] = as_text(task.get("prompt")) or MISSING_PROMPT

    def _note_total(self, session: str, total: float | None) -> None:
        if total is not None:
            self._totals[session] = total  # each is the session's so far
            self._client.total_usd = sum(self._totals.values())


def _compact_boundary(metadata: Object) -> Object:
    renamed = {
        "trigger": metadata.get("trigger"),
        "preTokens": metadata.get("pre_tokens"),
        "postTokens": metadata.get("post_tokens"),
    }
    return {"type": "system", "subtype": "compact_boundary", "compactMetadata": renamed}


FORMAT = Format(series=Form(_recognises, _read), is_in_order=True)
