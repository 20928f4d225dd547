import json
import sys
from pathlib import Path

from inspector.api.models import load_catalog
from inspector.editing.recent import EXAMPLES_FOLDER
from inspector.logs.log import Log
from inspector.session.session import Session
from scripts.synthetic import as_lines

INSPECTOR = (sys.executable, "-m", "inspector")
TOUR, MISPLACED, AGENT_LOG = (
    EXAMPLES_FOLDER / x for x in ("tour.json", "misplaced-message.json", "synthetic-agent-log.jsonl")
)
LONG = "Passes close when the snow is deep, and open once the plough has been through. " * 60  # enough to be cached


def body(*messages, **settings):
    return {"model": load_catalog().default_model, "max_tokens": 1024, **settings, "messages": list(messages)}


def write(content, name="request.json"):
    if not isinstance(content, str | bytes):
        content = json.dumps(content, indent=2)
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(name)


def jsonl(records):
    return "".join(as_lines(records))


def write_log(records, name="log.jsonl"):
    return write(jsonl(records), name)


def analysed(*records):
    return list(Session().read(Log("log.jsonl", pasted=jsonl(records))))


def with_usage(records):
    """As if the API had billed each request as predicted, which shows that no other call kept its entries alive."""

    def response(usage):
        counts = {"cache_read_input_tokens": usage.read, "cache_creation_input_tokens": usage.write}
        counts["cache_creation"] = {"ephemeral_1h_input_tokens": usage.write_1h}
        return {"type": "message", "usage": counts | {"input_tokens": usage.uncached, "output_tokens": 0}}

    pairs = zip(records, analysed(*records), strict=True)
    return [record | {"response": record.get("response", {}) | response(report.predicted)} for record, report in pairs]


def at(second, request, **more):
    return {"time": 1_798_200_000 + second, "request": request, **more}


def answered(request, *content, **usage):
    response = {"type": "message", "role": "assistant", "content": list(content), "usage": usage or None}
    return {"request": request, "status": 200, "response": response}
