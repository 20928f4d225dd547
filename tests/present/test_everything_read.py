"""`render` shows every string that reaches the model, and no string that does not."""

import re

from hypothesis import given, settings
from hypothesis import strategies as st

from inspector.rules.examples import MARK, addition, assistant, inline, reminder, system, text, user
from tests.support.helpers import body, write

FILLER = "and so on, " * 40  # longer than any excerpt


class Writer:
    """Writes a request in which each string has a tag that says whether the model reads it."""

    def __init__(self, draw):
        self.draw = draw
        self.tags = []

    def _tag(self, kind):
        self.tags.append(f"{kind}{len(self.tags)}x")
        return self.tags[-1]

    def name(self):
        return self._tag("READ")

    def unread(self):
        return self._tag("HIDDEN")

    def words(self):
        return self.pick("", FILLER, "one\ntwo\n") + self.name()

    def pick(self, *choices):
        return self.draw(st.sampled_from(choices))

    def some(self, *makers):
        return [self.pick(*makers)() for _ in range(self.draw(st.integers(1, 3)))]

    def value(self, depth=2):
        kind = self.pick("text", "list", "object") if depth else "text"
        if kind == "text":
            return self.words()
        items = self.some(lambda: self.value(depth - 1))
        return items if kind == "list" else {self.name(): item for item in items}

    def schema(self, depth=2):
        if not depth or self.pick(True, False):
            return {"type": "string", "description": self.words(), "enum": [self.words()]}
        if self.pick(True, False):
            return {"type": "array", "items": self.schema(depth - 1)}
        return {"anyOf": [{"type": "object", "properties": {self.name(): self.schema(depth - 1)}}]}

    def tool(self):
        schema = {"type": "object", "properties": {self.name(): self.schema()}, "$defs": {self.name(): self.schema()}}
        examples = [{self.name(): self.value()}]
        return {"name": self.name(), "description": self.words(), "input_schema": schema, "input_examples": examples}

    def text(self):
        return text(self.words())

    def injected(self):
        return text(f"<system-reminder>\n{self.words()}\n</system-reminder>\n{self.words()}")

    def document(self):
        return self._document({"type": "content", "content": self.some(self.text)})

    def plain_document(self):
        return self._document({"type": "text", "media_type": "text/plain", "data": self.words()})

    def _document(self, source):
        return {"type": "document", "source": source, "title": self.words(), "context": self.words()}

    def search_result(self):
        return {"type": "search_result", "source": self.name(), "title": self.words(), "content": self.some(self.text)}

    def content(self):
        return self.some(self.text, self.injected, self.document, self.plain_document, self.search_result)

    def server_result(self):
        kind = self.pick("web_fetch", "web_search", "bash_code_execution", "advisor", "mcp")
        if kind == "web_fetch":
            return kind, {"type": "web_fetch_result", "url": self.name(), "content": self.plain_document()}
        if kind == "web_search":
            page = {"url": self.name(), "title": self.words(), "encrypted_content": self.unread()}
            return kind, [{"type": "web_search_result", **page}]
        if kind == "advisor":
            return kind, {"type": "advisor_result", "text": self.words()}
        if kind == "mcp":
            return kind, self.some(self.text)
        return kind, {"type": "bash_code_execution_result", "stdout": self.words(), "stderr": self.words()}

    def server_round(self):
        call_id = self.unread()
        kind, content = self.server_result()
        call = {"type": "server_tool_use", "id": call_id, "name": kind, "input": {"query": self.value()}}
        answer = {"type": f"{kind}_tool_result", "tool_use_id": call_id, "content": content}
        return [assistant(call, answer, self.text()), user(*self.content())]

    def client_round(self):
        call_id = self.unread()
        thinking = {"type": "thinking", "thinking": self.words(), "signature": self.unread()}
        call = {"type": "tool_use", "id": call_id, "name": self.name(), "input": {self.name(): self.value()}}
        answer = {"type": "tool_result", "tool_use_id": call_id, "content": self.content(), "cache_control": MARK}
        return [assistant(thinking, call), user(answer)]

    def cleared_round(self):
        return [reminder(self.unread()), *self.client_round()]

    def inline_round(self):
        return [system(self.text(), inline(self.tool())), *self.client_round()]

    def request(self):
        added_later = self.tool() | {"defer_loading": True}
        never_added = {"name": "spare", "description": self.unread(), "input_schema": {}, "defer_loading": True}
        messages = [user(*self.content()), system(addition(added_later["name"]))]
        for turns in self.some(self.client_round, self.server_round, self.cleared_round, self.inline_round):
            messages += turns
        billing = text(f"x-anthropic-billing-header: {self.unread()}")
        return body(
            *messages,
            reminder(self.words()),
            tools=[*self.some(self.tool), added_later, never_added],
            system=[billing, *self.some(self.text)],
            metadata={"user_id": self.unread()},
        )


@settings(max_examples=20)
@given(st.data())
def test_render_holds_all_that_the_model_reads_and_nothing_else(cli, data):
    writer = Writer(data.draw)
    shown = set(re.findall(r"(?:READ|HIDDEN)\d+x", cli("render", write(writer.request())).out))
    assert shown == {tag for tag in writer.tags if tag.startswith("READ")}
