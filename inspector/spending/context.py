"""What fills the context of one request, with the sizes that only its log's usage reveals."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from inspector.api.exchange import Exchange
from inspector.api.message import THINKING, Block
from inspector.api.tokens import size_of, tokenizer_of
from inspector.base.values import as_count, as_text, dig, objects
from inspector.prompt.attribution import Source
from inspector.prompt.place import UNCALIBRATED, Calibration
from inspector.prompt.prompt import Prompt
from inspector.session.report import Report
from inspector.spending.items import Item, message_items, system_items, tool_items

# The size of thinking, which a request hides and only the usage of its reply reveals.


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


# What fills the context of one request.

FRAMING = Item(Source.FRAMING, "its preamble on tools and formats")
NOT_IN_FILE = Item(Source.NOT_IN_FILE, "mostly the system prompt and the tools")
SERVER_TURNS = Item(Source.SERVER_TURNS, "the prompt again, for each of its tool calls or its summary")


def fit_to(total: int, estimated: float, unknown: int, prompt: Prompt) -> Calibration:
    """A calibration like the prompt's own, but for estimates that include the thinking whose size is known."""
    if prompt.calibration is UNCALIBRATED:
        unknown = 0  # without a record, nothing tells how large those parts are
    return Calibration.fitted(estimated, unknown, total, incomplete=prompt.calibration.offset > 0)


def fitted_size(fit: Calibration, tokens: float, unknown: int) -> float:
    return tokens * fit.scale + unknown * fit.per_unknown


def context_of(prompt: Prompt, thinking_sizes: Mapping[str, float]) -> list[Item]:
    """A prompt's items in order, with sizes that add up to its own. `unknown` stays on those that are left unsized."""
    items = [replace(FRAMING, tokens=prompt.overhead), *tool_items(prompt), *system_items(prompt)]
    for index in range(prompt.count):
        items += message_items(prompt, index, thinking_sizes)
    estimated = sum(item.tokens for item in items)
    unknown = sum(item.unknown for item in items)
    fit = fit_to(prompt.tokens(), estimated, unknown, prompt)
    fitted = [_fitted(item, fit) for item in items]
    if fit.offset:
        fitted.insert(0, replace(NOT_IN_FILE, tokens=fit.offset))
    return fitted


def tokens_by_group(items: Iterable[Item]) -> dict[str, int]:
    """The tokens under each heading, the largest first."""
    groups: defaultdict[str, float] = defaultdict(float)
    for item in items:
        groups[item.group] += item.tokens
    return {group: round(groups[group]) for group in sorted(groups, key=groups.__getitem__, reverse=True)}


def _fitted(item: Item, fit: Calibration) -> Item:
    unsized = 0 if fit.per_unknown else item.unknown
    return replace(item, tokens=fitted_size(fit, item.tokens, item.unknown), unknown=unsized)
