"""What an exchange costs at list prices."""

from inspector.api.exchange import Exchange, Usage
from inspector.api.models import Model, Price
from inspector.api.request import Request
from inspector.api.values import as_count, as_text, dig

_MILLION = 1_000_000
_SEARCH = 0.01
_BILLED_REFUSALS = ("bio", "frontier_llm", "reasoning_extraction")


def _price(model: Model | None, prompt_tokens: int, speed: object) -> Price | None:
    if model is None:
        return None
    if speed == "fast":
        return model.fast_price
    return model.long_price if model.long_price and prompt_tokens > model.long_prompt else model.price


def _dollars(usage: Usage, price: Price) -> float:
    writes = (usage.write - usage.write_1h) * price.write_5m + usage.write_1h * price.write_1h
    return (usage.uncached * price.input + usage.read * price.read + writes + usage.output * price.output) / _MILLION


def _factor(tier: object, geo: object) -> float:
    return (0.5 if tier == "batch" else 1) * (1.1 if geo == "us" else 1)


def estimated_cost(request: Request, usage: Usage) -> float | None:
    price = _price(request.model, usage.total, request.get("speed"))
    return _dollars(usage, price) * _factor(None, request.get("inference_geo")) if price else None


def recorded_cost(exchange: Exchange) -> float | None:
    """Each of the server's own model calls is priced by itself."""
    usage, total = dig(exchange.response, "usage"), 0.0
    refused = exchange.stop_reason == "refusal" and not exchange.content
    if refused and dig(exchange.response, "stop_details", "category") not in _BILLED_REFUSALS:
        return 0
    for call in exchange.iterations or [usage]:
        named = as_text(dig(call, "model") or dig(exchange.response, "model"))
        counts = Usage.recorded(call)
        price = _price(
            exchange.request.analysis.model(named) or exchange.request.model, counts.total, dig(usage, "speed")
        )
        if price is None:
            return None
        total += _dollars(counts, price)
    searches = as_count(dig(usage, "server_tool_use", "web_search_requests"))
    return total * _factor(dig(usage, "service_tier"), dig(usage, "inference_geo")) + searches * _SEARCH


def cost_of_miss(request: Request, usage: Usage, lost: int) -> float | None:
    """What the lost tokens cost above a read: written again as far as the request wrote, else plain input."""
    rewritten = min(lost, usage.write)
    paid = Usage(0, rewritten, lost - rewritten, min(rewritten, usage.write_1h))
    price = _price(request.model, usage.total, request.get("speed"))
    if price is None:
        return None
    return (_dollars(paid, price) - _dollars(Usage(read=lost), price)) * _factor(None, request.get("inference_geo"))
