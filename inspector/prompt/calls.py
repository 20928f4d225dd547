"""Pairs tool calls with their results. Adjacent messages of one role are one turn, and system messages are skipped."""

from typing import Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.message import SERVER_CALLS, Block, Message
from inspector.api.path import Path

Pairing: TypeAlias = Literal["first", "late", "misplaced", "repeated", "orphan"]


class Call(Struct, frozen=True):
    path: Path
    block: Block

    @property
    def id(self) -> str:
        return self.block.text("id")

    @property
    def name(self) -> str:
        return self.block.text("name")


class Answer(Struct, frozen=True):
    call: Call | None
    pairing: Pairing


class Calls(Struct, frozen=True):
    """The calls that are open after a message."""

    waiting: dict[str, Call] = {}  # made in the latest assistant turn
    answered: dict[str, Call] = {}  # in the current user turn
    running: dict[str, Call] = {}  # async, with a result still to come
    server: dict[str, Call] = {}
    past_results: bool = False  # the user turn already holds something other than results
    # What this one message did, by block index:
    answers: dict[int, Answer] = {}
    repeats: tuple[int, ...] = ()
    abandoned: tuple[Call, ...] = ()

    def after(self, message: Message, index: int, new_turn: bool) -> "Calls":
        if message.role == "assistant":
            return self._after_assistant(message, index, new_turn)
        if message.role == "user":
            return self._after_user(message)
        return replace(self, answers={}, repeats=(), abandoned=())

    def _after_assistant(self, message: Message, index: int, new_turn: bool) -> "Calls":
        waiting, server = {} if new_turn else dict(self.waiting), dict(self.server)
        answers, repeats = {}, []
        for n, block in enumerate(message.blocks):
            if block.type == "tool_use" or block.type in SERVER_CALLS:
                made = waiting if block.type == "tool_use" else server
                if block.text("id") in made:
                    repeats.append(n)
                made[block.text("id")] = Call(("messages", index, "content", n), block)
            elif block.is_server_result:
                call = server.pop(block.text("tool_use_id"), None)
                answers[n] = Answer(call, "first" if call else "orphan")
        abandoned = tuple(self.waiting.values()) if new_turn else ()
        return Calls(waiting, {}, self.running, server, False, answers, tuple(repeats), abandoned)

    def _after_user(self, message: Message) -> "Calls":
        waiting, answered, running = dict(self.waiting), dict(self.answered), dict(self.running)
        past_results, answers = self.past_results, {}
        for n, block in enumerate(message.blocks):
            if block.type != "tool_result":
                past_results = True
                continue
            key = block.text("tool_use_id")
            if key in answered:
                answers[n] = Answer(answered[key], "repeated")
            elif call := waiting.pop(key, None) or running.pop(key, None):
                answers[n] = Answer(call, "misplaced" if past_results else "first" if key in self.waiting else "late")
                answered[key] = call
                if block.text("status") == "running":
                    running[key] = call
            else:
                answers[n] = Answer(None, "orphan")
        # A server call outlives a round of client results, but not new input.
        server, abandoned = ({}, tuple(self.server.values())) if message.brings_input else (self.server, ())
        return Calls(waiting, answered, running, server, past_results, answers, (), abandoned)
