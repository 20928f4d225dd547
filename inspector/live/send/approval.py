"""What the user should know before a request leaves the machine, and when they must be asked again."""

from msgspec import Struct

from inspector.api.exchange import Usage
from inspector.api.request import Request
from inspector.cache.cost import estimated_cost
from inspector.present.before_sending import cautions_for, cost_line
from inspector.session.report import Report

# The cost creeps up with every turn, so only a jump in it asks again, and never while it is small change.
_COST_JUMP = 2
_SMALL_CHANGE = 0.10  # dollars


class SendOffer(Struct, frozen=True):
    endpoint: str
    model: str
    betas: tuple[str, ...]
    version: str
    ids: dict[str, str]
    cost: float  # of the input, if the request is sent for a reply
    cost_line: str
    cautions: tuple[str, ...]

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
