"""Reads the exported pages without a browser."""

import json
import re
from html.parser import HTMLParser

from inspector.api.wording import about
from inspector.logs.log import Log
from inspector.page.source import PageSource
from inspector.page.strips import Begins
from inspector.session.session import Session
from tests.support.helpers import jsonl

HOSTILE = (
    "</script><script>window.owned=1</script><!-- <img src=https://evil.example/a onerror=window.owned=1> <@7>"
    '" onmouseover="window.owned=1\' &lt; </style></title><a href=https://evil.example>\0\x1b[31m\u202e\ud83d'
)


class Parsed(HTMLParser):
    """A page's elements, and the text that it has without its script."""

    def __init__(self, page):
        super().__init__()
        self.elements = []
        self._texts = []
        self._open = []
        self.feed(page)
        assert not self._open

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))
        if tag not in ("meta", "input"):
            self._open.append(tag)

    def handle_endtag(self, tag):
        assert self._open.pop() == tag
        if tag in ("div", "p", "summary", "h1", "h2", "h3", "li", "pre"):
            self._texts.append(" ")

    def handle_data(self, text):
        if not {"script", "style"} & set(self._open):
            self._texts.append(text)

    @property
    def text(self):
        return " ".join("".join(self._texts).split())

    def values_of(self, attribute):
        return [attributes[attribute] for _, attributes in self.elements if attribute in attributes]


def source_of(records):
    log = Log("log.jsonl", pasted=jsonl(records))
    session = Session()
    list(session.read(log))
    return PageSource.read(log, session)


def data_of(page):
    return json.loads(re.search(r'<script type="application/json" id="requests">(.*?)</script>', page, re.DOTALL)[1])


def requests_in(page):
    """The HTML of each request of a log's page, as its script puts it together."""
    data = data_of(page)
    lists = [[]]
    for earlier, runs, *fit in data["requests"]:
        lists.append([])
        for run in runs:
            lists[-1] += lists[earlier][run[0] : run[0] + run[1]] if isinstance(run, list) else [run]
        index = -1
        written = []
        for begins, *parts in (data["strips"][number] for number in lists[-1]):
            index += begins == Begins.MESSAGE
            html = "".join(data["parts"][part] for part in parts)
            written.append(re.sub(r"<@(-?\d+)>", lambda slot, index=index: str(index + int(slot[1])), html))
        yield re.sub(r"<#([\d.]+) (\d+)>", lambda slot, fit=fit: size_of(*slot.groups(), *fit), "".join(written))


def size_of(tokens, unknown, scale=1, per_unknown=0):
    size = int(float(tokens) * scale + int(unknown) * per_unknown + 0.5)
    if unknown == "0" or per_unknown:
        return about(size)
    return f"{about(size)}+" if size > 8 else "?"


def hostile_records():
    """Two calls with hostile text in every place that a page shows. The second is refused."""
    bad = HOSTILE
    call = {"type": "tool_use", "id": bad, "name": bad, "input": {bad: bad, "path": f"a.{bad}", "content": bad}}
    messages = [
        {"role": "user", "content": f"{bad}\n```html\n{bad}\n```\n" + bad * 20},
        {"role": "assistant", "content": [{"type": "thinking", "thinking": bad, "signature": bad}, call]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": bad, "content": bad, "is_error": True}]},
        {"role": "system", "content": [], "output_config": {"effort": bad}},
        {"role": bad, bad: bad, "content": [{"type": bad}, {"type": "image", "source": {"type": "url", "url": bad}}]},
    ]
    tools = [{"name": bad, "description": bad, "input_schema": {"properties": {bad: {"type": bad}}}}]
    request = {"model": bad, "max_tokens": 9, bad: bad, "system": bad, "tools": tools, "cache_control": {"ttl": bad}}
    reply = {"type": "message", "content": [{"type": "text", "text": bad}, call], "stop_reason": bad}
    error = {"type": "error", "error": {"type": bad, "message": bad}}
    return [
        {"request": request | {"messages": messages[:1]}, "status": 200, "response": reply, "request_id": bad},
        {"request": request | {"messages": messages}, "status": 400, "response": error},
    ]
