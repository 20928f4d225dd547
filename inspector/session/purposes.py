"""What one request is for, as far as it shows by itself."""

import re
from enum import StrEnum

from msgspec import Struct

from inspector.api.exchange import Exchange
from inspector.api.message import Block
from inspector.api.request import Request
from inspector.base.regex import Regex
from inspector.base.values import Object, as_count, as_text, dig
from inspector.prompt import claude_code
from inspector.prompt.authorship import own_words
from inspector.prompt.head import billing_block

_ASKS_FOR_TITLE = Regex(r"\b(?:generate|write|create|extract|suggest)\b[^.\n]{0,60}\btitle\b", re.IGNORECASE)
_INSTRUCTION_LENGTH = 2_000  # a prompt for a title says so at once, so a long one need not be searched to its end


class Purpose(StrEnum):
    PROMPT = "prompt"
    RESULTS = "results"
    TASK = "task"
    RETRY = "retry"
    COMPACTION = "compaction"
    TITLE = "title"
    CLASSIFIER = "classifier"
    SIDE_CALL = "side call"
    COUNT = "token count"


class LastTurn(Struct, frozen=True):
    """What a request adds after the model's last reply."""

    texts: list[str]
    words: str  # the user's own, among those texts
    answered: list[Object]  # the calls whose results it holds
    types: frozenset[str]  # of its blocks
    server_summary: str  # that the server wrote in the last reply, or that the history opens with


def last_turn(request: Request) -> LastTurn:
    blocks: list[Block] = []
    reply: list[Block] = []
    for message in reversed(request.messages):
        if message.role == "user" and reply:
            break
        if message.role == "user":
            blocks[:0] = message.blocks
        elif message.role == "assistant" and blocks:
            reply[:0] = message.blocks
    texts = [block.text() for block in blocks if block.type == "text"]
    answered_ids = {block.text("tool_use_id") for block in blocks if block.type == "tool_result"}
    answered = [block.fields for block in reply if block.type == "tool_use" and block.text("id") in answered_ids]
    first_blocks = request.messages[0].blocks if request.messages else ()
    summaries = [block.text("content") for block in (*reply, *first_blocks) if block.type == "compaction"]
    return LastTurn(
        texts=texts,
        words=own_words(texts),
        answered=answered,
        types=frozenset(block.type for block in blocks),
        server_summary=next(filter(None, summaries), ""),
    )


def is_subagent(exchange: Exchange, request: Request) -> bool:
    return bool(exchange.agent or exchange.agent_id) or claude_code.is_subagent(billing_block(request))


def side_purpose(exchange: Exchange, request: Request, turn: LastTurn) -> Purpose | None:
    """The purpose of a call that is no turn of a conversation."""
    if exchange.query_source == claude_code.COMPACTION_QUERY or any(map(claude_code.is_summary_order, turn.texts)):
        return Purpose.COMPACTION
    if exchange.query_source == claude_code.TITLE_QUERY:
        return Purpose.TITLE
    if toolless := _toolless_purpose(exchange, request):
        return toolless
    if claude_code.is_side_query(exchange.query_source) or any(map(claude_code.is_aside, turn.texts)):
        return Purpose.SIDE_CALL
    return None


def _toolless_purpose(exchange: Exchange, request: Request) -> Purpose | None:
    # An older transcript and a thread's later turns leave out the tools that they had.
    if request.get("tools") or exchange.approximate or request.continues_thread or not billing_block(request):
        return None
    if as_count(request.get("max_tokens")) == claude_code.CLASSIFIER_TOKENS:
        return Purpose.CLASSIFIER
    has_title_field = request.get("output_config", "format", "schema", "properties", "title") is not None
    instruction = as_text(dig(request.get("system"), -1, "text"))[:_INSTRUCTION_LENGTH]
    if has_title_field or _ASKS_FOR_TITLE.search(instruction):
        return Purpose.TITLE
    return None
