"""What an exchange costs at list prices."""

from msgspec import Struct

from inspector.api.exchange import Exchange, Usage
from inspector.api.models import Catalog, Model, Price
from inspector.api.request import Request
from inspector.base.regex import Regex
from inspector.base.values import Json, Object, as_count, as_object, as_text, dig, objects

_MILLION = 1_000_000
TOKEN_SLACK = 8  # tokens: the recorded size of one prefix repeats to within a few
_REGIONAL_ID = Regex(r"(?:^|/)(?!global\.)[a-z-]+\.anthropic\.")  # Bedrock's routing prefix, such as `eu.`


class Tariff(Struct, frozen=True):
    """What changes a model's price."""

    fast: bool = False
    batch: bool = False
    us_only: bool = False
    regional: bool = False


class ModelCall(Struct, frozen=True):
    """One billed run of a model. Server tools, advisors and fallbacks make several for one request."""

    model_id: str
    usage: Usage
    price: Price  # with the tariff applied


class Bill(Struct, frozen=True):
    calls: tuple[ModelCall, ...] = ()
    fees: float = 0  # for web searches

    @property
    def usd(self) -> float:
        return sum(dollars_of(call.usage, call.price) for call in self.calls) + self.fees


def tariff_of(model_id: str, terms: Json, *, batch: bool = False, regional: bool = False) -> Tariff:
    """The tariff that `terms` show: a response's `usage` or a request's settings, which name their fields alike."""
    return Tariff(
        fast=dig(terms, "speed") == "fast" or model_id.endswith("-fast"),
        batch=batch or dig(terms, "service_tier") == "batch",
        us_only=dig(terms, "inference_geo") == "us",
        regional=regional or _REGIONAL_ID.search(model_id) is not None,
    )


def price_for(catalog: Catalog, model: Model | None, prompt_tokens: int, tariff: Tariff) -> Price | None:
    listed = _list_price(model, prompt_tokens, tariff) if model else None
    if model is None or listed is None:
        return None
    factor = 1.0
    if tariff.batch:
        factor *= catalog.pricing.batch
    if tariff.us_only:
        factor *= catalog.pricing.us_only
    if tariff.regional and "one-price" not in model.quirks:
        factor *= catalog.pricing.regional
    if factor == 1:
        return listed
    return Price(
        input=listed.input * factor,
        write_5m=listed.write_5m * factor,
        write_1h=listed.write_1h * factor,
        read=listed.read * factor,
        output=listed.output * factor,
    )


def _list_price(model: Model, prompt_tokens: int, tariff: Tariff) -> Price | None:
    if tariff.fast:
        return model.fast_price
    if model.long_price and prompt_tokens > model.long_prompt:
        return model.long_price
    return model.price


def dollars_of(usage: Usage, price: Price) -> float:
    write_5m = usage.write - usage.write_1h
    writes = write_5m * price.write_5m + usage.write_1h * price.write_1h
    prompt = usage.uncached * price.input + usage.read * price.read + writes
    return (prompt + usage.output * price.output) / _MILLION


def dollars_lost(usage: Usage, lost: int, price: Price) -> float:
    """What the lost tokens cost above a read: written again as far as the request wrote, else plain input."""
    rewritten = min(lost, usage.write)
    paid = Usage(write=rewritten, uncached=lost - rewritten, write_1h=min(rewritten, usage.write_1h))
    return dollars_of(paid, price) - dollars_of(Usage(read=lost), price)


def _tariff(request: Request, terms: Json) -> Tariff:
    envelope = request.envelope
    return tariff_of(request.model_id, terms, batch=envelope.batch, regional=envelope.regional)


def estimated_bill(request: Request, usage: Usage) -> Bill | None:
    """What the request would cost with this usage, or None if the price is unknown."""
    terms = {"speed": request.get("speed"), "inference_geo": request.get("inference_geo")}
    price = price_for(request.catalog, request.model, usage.total, _tariff(request, terms))
    if request.model is None or price is None:
        return None
    return Bill(calls=(ModelCall(model_id=request.model.id, usage=usage, price=price),))


def estimated_cost(request: Request, usage: Usage) -> float | None:
    bill = estimated_bill(request, usage)
    if bill:
        return bill.usd
    return None


def recorded_bill(exchange: Exchange) -> Bill | None:
    """What the recorded usage cost, or None if a price is unknown. Each model call is priced by itself."""
    request = exchange.request
    totals = as_object(dig(exchange.response, "usage"))
    tariff = _tariff(request, totals)
    calls = []
    for iteration in _billed_iterations(exchange, exchange.iterations or [totals]):
        named = as_text(iteration.get("model") or dig(exchange.response, "model"))
        model = request.pool.model(named) or request.model
        usage = Usage.recorded(iteration)
        price = price_for(request.catalog, model, usage.total, tariff)
        if model is None or price is None:
            return None
        calls.append(ModelCall(model_id=model.id, usage=usage, price=price))
    searches = as_count(dig(totals, "server_tool_use", "web_search_requests"))
    return Bill(calls=tuple(calls), fees=searches * request.catalog.pricing.web_search)


def _billed_iterations(exchange: Exchange, iterations: list[Object]) -> list[Object]:
    """The model calls that are paid for. One that is declined before any output is free, except for some reasons."""
    if len(iterations) == 1 and exchange.stop_reason != "refusal":
        return iterations
    billed_reasons = exchange.request.catalog.pricing.billed_refusals
    blocks = objects(exchange.content)
    handovers = [block for block in blocks if block.get("type") == "fallback"]
    reasons = {as_text(dig(block, "from", "model")): dig(block, "trigger", "category") for block in handovers}
    fell_back = bool(handovers) or any(each.get("type") == "fallback_message" for each in iterations)
    *attempts, last = iterations
    billed = []
    for attempt in attempts:
        declined = fell_back and not as_count(attempt.get("output_tokens"))
        if not declined or reasons.get(as_text(attempt.get("model"))) in billed_reasons:
            billed.append(attempt)
    declined = exchange.stop_reason == "refusal" and len(blocks) == len(handovers)
    if not declined or dig(exchange.response, "stop_details", "category") in billed_reasons:
        billed.append(last)
    return billed


def cost_of_loss(exchange: Exchange, usage: Usage, lost: int) -> float | None:
    """What a miss added to the bill, or None if the price is unknown. In a refusal that is free, it adds nothing."""
    bill = recorded_bill(exchange) if exchange.usage else estimated_bill(exchange.request, usage)
    if bill is None:
        return None
    return dollars_lost(usage, lost, bill.calls[0].price) if bill.calls else 0.0
