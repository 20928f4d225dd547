"""All that is known about one request of a session."""

from enum import Enum, auto
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.exchange import Exchange, Usage
from inspector.api.path import Path, find_path
from inspector.api.request import Request
from inspector.base.errors import InputError
from inspector.cache.cost import Bill, estimated_bill, recorded_bill
from inspector.cache.misses import Miss, Outcome
from inspector.lineage.links import Basis
from inspector.lineage.origins import InvalidThinking
from inspector.lineage.owed import NONE_LOST, LostReplies
from inspector.prompt.prompt import Prompt
from inspector.rules.engine import errors
from inspector.rules.rule import Finding
from inspector.session.labels import Label

APPROXIMATE = "approximate: rebuilt from an incomplete record"


class Status(Enum):
    """What became of a request: by the record, or by our prediction where the log holds no answer."""

    BILLED = auto()
    COUNTED = auto()  # it only asked for its number of tokens
    REFUSED = auto()  # it was answered with an error
    UNANSWERED = auto()  # the call is known to have got no answer
    INVALID = auto()  # the API would reject it

    @property
    def is_failure(self) -> bool:
        return self not in (Status.BILLED, Status.COUNTED)


class Report(Struct, frozen=True, eq=False, dict=True):
    number: int
    exchange: Exchange
    request: Request  # whole, where the exchange's own continues a thread
    conversation: int
    against: int | None  # the request that it continues
    basis: Basis | None  # why we take it to continue that one
    firm: bool  # that is no guess, so text may be carried from that request into this one
    label: Label
    findings: list[Finding]
    lost: list[InvalidThinking]
    outcome: Outcome
    priced: Usage | None = None  # the prediction in the record's tokens, where the record gives only a size
    lost_replies: LostReplies = NONE_LOST  # of its conversation, which it lacks

    def prompt(self, at: int | None = None) -> Prompt:
        """What the model sees, made on demand: keeping one for each request would keep every history's steps."""
        return Prompt(self.request).with_record(self.exchange).at(at)

    def exact_request(self, file: str) -> Request:
        """The request, for a command that would fix or send it."""
        if self.exchange.approximate:
            raise InputError(f"request {self.number} is {APPROXIMATE}, so it is not what was sent", file=file)
        return self.request

    @property
    def whole_exchange(self) -> Exchange:
        """The exchange with the whole request, where its own carries only the new messages of a thread."""
        return replace(self.exchange, request=self.request)

    @cached_property
    def status(self) -> Status:
        if self.exchange.refused:
            return Status.REFUSED
        if self.exchange.failed:
            return Status.UNANSWERED
        if self.rejected:
            return Status.INVALID
        if self.request.envelope.counting:
            return Status.COUNTED
        return Status.BILLED

    @cached_property
    def rejected(self) -> bool:
        """Whether it was refused or would be. That may also hold of a call that got no answer."""
        return self.exchange.refused or (not self.exchange.accepted and bool(errors(self.findings)))

    @property
    def is_faulty(self) -> bool:
        """Whether it was or would be rejected for what it holds, and not for a reason such as an overloaded server."""
        if self.exchange.refused:
            return self.exchange.is_at_fault
        return self.rejected

    @property
    def went_wrong(self) -> bool:
        """Whether it failed, or was billed for a reply that broke off."""
        return self.status.is_failure or bool(self.exchange.failure)

    @property
    def billed(self) -> bool:
        return self.status is Status.BILLED

    @property
    def estimated(self) -> bool:
        """Whether its usage and cost are our own figures, and not the API's."""
        return self.exchange.usage is None or self.exchange.simulated

    @property
    def troubles(self) -> list[Finding]:
        """What went wrong in the agent's run at this request or in its reply. No later request repeats them."""
        return [finding for finding in self.findings if finding.rule.trouble and not finding.inherited]

    @property
    def miss(self) -> Miss | None:
        return self.outcome.miss

    @property
    def lost_cache(self) -> bool:
        return self.miss is not None and self.miss.is_loss and not self.exchange.replayed

    @property
    def stale_thinking(self) -> list[Path]:
        return [lost.path for lost in self.lost if lost.is_stale]

    @property
    def predicted(self) -> Usage:
        return self.outcome.forecast.usage

    @property
    def usage(self) -> Usage:
        return self.exchange.usage or self.predicted

    @cached_property
    def bill(self) -> Bill | None:
        """What it cost, call by call, or None if a price is unknown."""
        if not self.billed or self.exchange.replayed:
            return Bill()
        if self.exchange.usage:
            return recorded_bill(self.exchange)
        return estimated_bill(self.request, self.priced or self.predicted)

    @property
    def cost(self) -> float | None:
        bill = self.bill
        if bill:
            return bill.usd
        return None

    @property
    def refusal_path(self) -> Path:
        """The place that the API's own error names."""
        return find_path(self.exchange.error_message) or ()
