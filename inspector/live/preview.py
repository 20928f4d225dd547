"""What the user should know before a request leaves the machine."""

from msgspec import Struct

from inspector.api.exchange import Usage
from inspector.api.request import Request
from inspector.api.values import as_count
from inspector.api.wording import about, dollars
from inspector.cache.cost import estimated_cost

_SMALL_CHANGE = 0.10  # dollars


def terms(endpoint: str, request: Request) -> dict[str, str]:
    caution = {"caution": "a thread can be continued only once; this uses up your application's turn"}
    return {
        "endpoint": endpoint,
        "model": request.model_id or "none",
        "betas": ", ".join(request.betas or ()) or "none",
        "version": request.api_version or "",
        **(caution if request.continues_thread else {}),
    }


class Consent(Struct, frozen=True):
    """What the user agreed to."""

    terms: dict[str, str] = {}
    cost: float = 0

    def covers(self, offer: "Consent") -> bool:
        """The cost creeps up with every turn, so only a jump in it asks again."""
        return self.terms == offer.terms and offer.cost <= max(2 * self.cost, _SMALL_CHANGE)


def cost_line(request: Request, usage: Usage) -> str:
    if request.envelope.counting:
        return "none: this only counts tokens"
    most = Usage(usage.read, usage.write, usage.uncached, usage.write_1h, as_count(request.get("max_tokens")))
    low, high = (estimated_cost(request, each) for each in (usage, most))
    line = f"{dollars(low, estimated=True)} for {about(usage.total)} input tokens"
    return line if high is None else f"{line}; {dollars(high, estimated=True)} if the reply uses all of max_tokens"
