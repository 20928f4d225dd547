"""The size of thinking, which a request hides and only the usage of its reply reveals."""

from collections.abc import Iterable

from inspector.api.exchange import Exchange
from inspector.api.message import THINKING, Block
from inspector.api.tokens import size_of, tokenizer_of
from inspector.api.values import as_count, as_text, dig, objects
from inspector.session.report import Report


def thinking_sizes(reports: Iterable[Report]) -> dict[str, float]:
    """The tokens of each thinking block that the log recorded, by its signature."""
    sizes: dict[str, float] = {}
    for report in reports:
        sizes |= thinking_in(report.exchange)
    return sizes


def thinking_in(exchange: Exchange) -> dict[str, float]:
    """The tokens of each thinking block of one reply, by its signature."""
    content = objects(exchange.content)
    thoughts = [block for block in content if as_text(block.get("type")) in THINKING]
    if not thoughts or exchange.usage is None:
        return {}
    tokens: float = as_count(dig(exchange.response, "usage", "output_tokens_details", "thinking_tokens"))
    if not tokens:
        tokenizer = tokenizer_of(exchange.request)
        said = (Block(block) for block in content if block not in thoughts)
        visible = sum(size_of(block, tokenizer)[0] for block in said if not block.is_server_result)
        tokens = max(0, as_count(dig(exchange.response, "usage", "output_tokens")) - visible)
    signatures = (as_text(block.get("signature")) or as_text(block.get("data")) for block in thoughts)
    return dict.fromkeys(signatures, tokens / len(thoughts))
