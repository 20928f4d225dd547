"""What to tell the user before a request is sent."""

from msgspec.structs import replace

from inspector.api.exchange import Usage
from inspector.api.message import THINKING
from inspector.api.request import Request
from inspector.api.wording import about, dollars
from inspector.base.values import as_count
from inspector.cache.cost import estimated_cost
from inspector.prompt.features import REDACTED_TEXT
from inspector.session.report import APPROXIMATE, Report


def cautions_for(request: Request, origin: Report) -> tuple[str, ...]:
    found = []
    if origin.exchange.approximate:
        found.append(APPROXIMATE)
    if request.continues_thread:
        found.append("a thread can be continued only once; this uses up your application's turn")
    if _has_redacted_thinking(request):
        found.append(f"the log has {REDACTED_TEXT} in place of the thinking, so this is not what the client sent")
    if request.model and request.platform in request.model.absent_from:
        found.append(f"{request.model.id} is not known to be served on {request.platform}")
    if left_out := origin.request.envelope.left_out:
        found.append(f"not sent from the file: {', '.join(left_out)}. ANTHROPIC_CUSTOM_HEADERS sets a header")
    if origin.request.ids and origin.request.platform not in (None, request.platform):
        found.append(f"not sent, as it belongs to {origin.request.platform}: {', '.join(origin.request.ids)}")
    return tuple(found)


def _has_redacted_thinking(request: Request) -> bool:
    blocks = (block for message in request.messages for block in message.blocks if block.type in THINKING)
    return any(REDACTED_TEXT in (block.text("thinking"), block.text("data")) for block in blocks)


def cost_line(request: Request, usage: Usage) -> str:
    input_cost = f"{dollars(estimated_cost(request, usage), estimated=True)} for {about(usage.total)} input tokens"
    if request.envelope.counting:
        return f"none: this only counts tokens. Sending it would be {input_cost}"
    most = estimated_cost(request, replace(usage, output=as_count(request.get("max_tokens"))))
    if most is None:
        return input_cost
    return f"{input_cost}; {dollars(most, estimated=True)} if the reply uses all of max_tokens"
