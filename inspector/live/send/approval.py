"""What the user should know before a request leaves the machine, and when they must be asked again."""

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.exchange import Usage
from inspector.api.message import THINKING
from inspector.api.request import Request
from inspector.api.wording import about, dollars
from inspector.base.values import as_count
from inspector.cache.cost import estimated_cost
from inspector.prompt.features import REDACTED_TEXT
from inspector.session.report import APPROXIMATE, Report

# The cost creeps up with every turn, so only a jump in it asks again, and never while it is small change.
_COST_JUMP = 2
_SMALL_CHANGE = 0.10  # dollars


# What to tell the user before a request is sent.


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


# The offer


class SendOffer(Struct, frozen=True):
    endpoint: str
    model: str
    betas: tuple[str, ...]
    version: str
    ids: dict[str, str]
    cost: float  # of the input, if the request is sent for a reply
    cost_line: str
    cautions: tuple[str, ...]
    only_counts: bool = False

    @classmethod
    def of(cls, request: Request, usage: Usage, origin: Report, endpoint: str) -> "SendOffer":
        return cls(
            endpoint=endpoint,
            model=request.model_id or "none",
            betas=request.betas or (),
            version=request.api_version or "",
            ids=request.ids,
            cost=estimated_cost(request, usage) or 0,
            cost_line=cost_line(request, usage),
            cautions=cautions_for(request, origin),
            only_counts=request.envelope.counting,
        )

    @property
    def rows(self) -> list[tuple[str, str]]:
        return [
            ("endpoint", self.endpoint),
            ("model", self.model),
            ("betas", ", ".join(self.betas) or "none"),
            ("version", self.version),
            *((name.removesuffix("_id").removeprefix("user_"), value) for name, value in self.ids.items()),
            ("cost", self.cost_line),
            *(("caution", caution) for caution in self.cautions),
        ]

    def covers(self, later: "SendOffer") -> bool:
        """Whether a user who approved this need not be asked about `later`. A caution is shown every time."""
        same_terms = self.model == later.model and self.version == later.version and self.ids == later.ids
        no_new_beta = set(later.betas) <= set(self.betas)
        affordable = later.cost <= max(_COST_JUMP * self.cost, _SMALL_CHANGE)
        return same_terms and no_new_beta and affordable and not later.cautions
