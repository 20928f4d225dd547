"""Ends a made-up reply where the API would have: at a stop sequence, or at `max_tokens`."""

from bisect import bisect_right

from inspector.api.message import Message
from inspector.api.request import Request
from inspector.base.values import Json, Object, as_count, as_list, as_text, objects, without
from inspector.live.offline.answers import SimulatedAnswer
from inspector.prompt.prompt import Prompt


def output_tokens(request: Request, content: list[Json]) -> int:
    """The estimated size of a reply to the request."""
    if not content:
        return 0
    bare = request.drop("tools", "system").with_messages(())
    replied = bare.with_messages([Message.of({"role": "assistant", "content": content})])
    return max(1, Prompt(replied).tokens() - Prompt(bare).tokens())


def within_limits(answer: SimulatedAnswer, request: Request) -> SimulatedAnswer:
    """The answer as far as the request lets the model write it."""
    content = objects(answer.body.get("content"))
    ending: Object = {}
    if stop := _first_stop(content, request):
        index, offset, sequence = stop
        content = content[:index] + _begun(content[index], offset)
        ending = {"stop_reason": "stop_sequence", "stop_sequence": sequence}
    limit = as_count(request.get("max_tokens"))
    if limit and output_tokens(request, content) > limit:
        content = _cut_to(limit, content, request)
        ending = {"stop_reason": "max_tokens", "stop_sequence": None, "usage": {"output_tokens": limit}}
    if not ending:
        return answer
    return SimulatedAnswer(without(answer.body, "stop_details", "usage") | {"content": content} | ending)


def _first_stop(content: list[Object], request: Request) -> tuple[int, int, str] | None:
    """The block and the offset of the stop sequence that is complete first, and that sequence."""
    sequences = list(filter(None, map(as_text, as_list(request.get("stop_sequences")))))
    for index, block in enumerate(content):
        text = as_text(block.get("text"))
        if found := [(text.index(each) + len(each), each) for each in sequences if each in text]:
            end, sequence = min(found)
            return index, end - len(sequence), sequence
    return None


def _cut_to(limit: int, content: list[Object], request: Request) -> list[Object]:
    whole = bisect_right(range(1, len(content)), limit, key=lambda count: output_tokens(request, content[:count]))
    kept = content[:whole]
    last = content[whole]
    if as_text(last.get("type")).endswith("tool_use"):
        return [*kept, last | {"input": {}}]
    lengths = range(1, len(as_text(last.get(_written_field(last)))))
    length = bisect_right(lengths, limit, key=lambda length: output_tokens(request, kept + _begun(last, length)))
    return kept + _begun(last, length if kept else max(1, length))


def _written_field(block: Object) -> str:
    return "thinking" if block.get("type") == "thinking" else "text"


def _begun(block: Object, length: int) -> list[Object]:
    """The block with its first characters, or no block if that leaves none."""
    field = _written_field(block)
    written = as_text(block.get(field))[:length]
    return [block | {field: written}] if written else []
