"""Pairs tool calls with their results, and names them.

Adjacent messages of one role are one turn, and system messages are skipped.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.message import CALLS, Block, Message
from inspector.api.path import Path
from inspector.api.wording import excerpt
from inspector.base.values import Object, as_object, as_text
from inspector.prompt.claude_code import mcp_parts

# The inputs that say most about a call, best first. Failing these, its first text is used.
_TELLING_INPUTS = ("file_path", "notebook_path", "command", "pattern", "url", "query", "path", "description")
_SUBJECT_LENGTH = 40  # leaves room for figures beside it on an 80-column screen


Pairing: TypeAlias = Literal["first", "late", "misplaced", "repeated", "orphan"]


class Call(Struct, frozen=True):
    path: Path
    block: Block

    @property
    def id(self) -> str:
        return self.block.call_id

    @property
    def name(self) -> str:
        return self.block.text("name")


class ResultMatch(Struct, frozen=True):
    call: Call | None
    pairing: Pairing


class Calls(Struct, frozen=True):
    """The calls that are open after a message, by id."""

    waiting: dict[str, Call] = {}  # made in the latest assistant turn
    answered: dict[str, Call] = {}  # in the current user turn
    running: dict[str, Call] = {}  # async, with a result still to come
    server: dict[str, Call] = {}
    past_results: bool = False  # the user turn already holds something other than results
    # What this one message did, by block index:
    answers: dict[int, ResultMatch] = {}
    repeats: tuple[int, ...] = ()
    abandoned: tuple[Call, ...] = ()

    def after(self, message: Message, index: int, new_turn: bool) -> "Calls":
        if message.role == "assistant":
            return self._after_assistant(message, index, new_turn)
        if message.role == "user":
            return self._after_user(message)
        return replace(self, answers={}, repeats=(), abandoned=())

    def _after_assistant(self, message: Message, index: int, new_turn: bool) -> "Calls":
        waiting = {} if new_turn else self.waiting.copy()
        server = self.server.copy()
        answers = {}
        repeats: tuple[int, ...] = ()
        for number, block in enumerate(message.blocks):
            if block.type in CALLS:
                made = waiting if block.type == "tool_use" else server
                if block.call_id in made:
                    repeats += (number,)
                made[block.call_id] = Call(("messages", index, "content", number), block)
            elif block.is_server_result:
                call = server.pop(block.call_id, None)
                answers[number] = ResultMatch(call, "first" if call else "orphan")
        return Calls(
            waiting=waiting,
            running=self.running,
            server=server,
            answers=answers,
            repeats=repeats,
            abandoned=tuple(self.waiting.values()) if new_turn else (),
        )

    def _after_user(self, message: Message) -> "Calls":
        waiting = self.waiting.copy()
        answered = self.answered.copy()
        running = self.running.copy()
        past_results = self.past_results
        answers = {}
        for number, block in enumerate(message.blocks):
            call_id = block.call_id
            if block.type != "tool_result":
                past_results = True
            elif call_id in answered:
                answers[number] = ResultMatch(answered[call_id], "repeated")
            elif call := waiting.pop(call_id, None) or running.pop(call_id, None):
                pairing: Pairing = "first" if call_id in self.waiting else "late"
                answers[number] = ResultMatch(call, "misplaced" if past_results else pairing)
                answered[call_id] = call
                if block.fields.get("status") == "running":
                    running[call_id] = call
            else:
                answers[number] = ResultMatch(None, "orphan")
        # A server call outlives a round of client results, but not new input.
        return Calls(
            waiting=waiting,
            answered=answered,
            running=running,
            server={} if message.brings_input else self.server,
            past_results=past_results,
            answers=answers,
            abandoned=tuple(self.server.values()) if message.brings_input else (),
        )


# Short names for tool calls, which also name their results


def server_and_tool(call: Object) -> tuple[str, str]:
    """The MCP server that a call goes to, if any, and the tool's name there."""
    name = as_text(call.get("name"))
    if server := as_text(call.get("server_name")):
        return server, name
    return mcp_parts(name)


def _tool_title(call: Object) -> str:
    server, tool = server_and_tool(call)
    return f"{server} {tool}".strip()


def call_title(call: Object) -> str:
    """A short name such as `Read data.csv`, from the fields of a `tool_use` block."""
    subject = _subject(as_object(call.get("input")))
    return f"{_tool_title(call)} {excerpt(subject, _SUBJECT_LENGTH)}".strip()


def calls_title(calls: Sequence[Object]) -> str:
    """Names one call in full, or several by their tools: `Read ×2, Bash`."""
    if len(calls) == 1:
        return call_title(calls[0])
    titles = []
    for tool, count in Counter(map(_tool_title, calls)).items():
        titles.append(f"{tool} ×{count}" if count > 1 else tool)
    return ", ".join(titles)


def _subject(inputs: Object) -> str:
    for name in (*_TELLING_INPUTS, *inputs):
        if name in inputs and (value := as_text(inputs[name])):
            if name.endswith("path"):
                return _file_name(value)
            return value
    return ""


def _file_name(path: str) -> str:
    return path.replace("\\", "/").rstrip("/").rpartition("/")[2] or path
