"""What a conversation is called."""

from inspector.api.exchange import Exchange
from inspector.api.request import Request
from inspector.api.wording import excerpt


def conversation_name(exchange: Exchange, request: Request) -> str:
    """From its first exchange. `request` is the whole one, where the exchange's own continues a thread."""
    return excerpt(exchange.agent or request.opening_words) or "untitled"
