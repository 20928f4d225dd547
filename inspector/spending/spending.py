"""The bill of a log, divided in several ways that each add up to its total."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from enum import StrEnum

from msgspec import Struct

from inspector.api.exchange import Usage
from inspector.api.message import is_tool_call
from inspector.api.models import Price
from inspector.base.values import as_text, objects
from inspector.cache.cost import Bill, ModelCall, dollars_of, recorded_bill
from inspector.logs.log import Log
from inspector.prompt.attribution import Source
from inspector.session.report import Report
from inspector.session.totals import Totals
from inspector.spending.context import SERVER_TURNS, thinking_in
from inspector.spending.items import Item
from inspector.spending.ledger import Charge, Charges, Ledger

_THOUGHT = Item(Source.OUTPUT, "thinking")
_SAID = Item(Source.OUTPUT, "text and tool calls")
_SEARCH_FEES = Item(Source.SERVER_TURNS, "fees for web searches")
_UNKNOWN_PRICE = Price(input=0, write_5m=0, write_1h=0, read=0, output=0)


class TokenKind(StrEnum):
    READ = "read"
    WRITE = "write"
    UNCACHED = "uncached"
    OUTPUT = "output"
    FEES = "fees"


class Share(Struct):
    """A part of the bill."""

    number: int = 0  # of the first request in it
    requests: int = 0
    tokens: int = 0
    usd: float = 0

    def add(self, number: int, tokens: int, usd: float) -> None:
        self.number = self.number or number
        self.requests += 1
        self.tokens += tokens
        self.usd += usd


class Spending(Struct, frozen=True):
    totals: Totals
    tokens: int
    unpriced: list[str]  # models that are not in the model table
    by_kind: dict[TokenKind, Share]
    by_model: dict[str, Share]
    by_conversation: dict[int, Share]
    by_prompt: dict[int | None, Share]  # by the request that brought the prompt
    charges: list[Charge]  # by source, dearest first
    unused_tools: list[Charge]  # the definitions of tools that were never called

    @property
    def usd(self) -> float | None:
        return self.totals.usd

    @property
    def estimated(self) -> bool:
        return self.totals.estimated


class _Shares:
    """The parts of a bill while its requests are added."""

    def __init__(self) -> None:
        self.thinking_sizes: dict[str, float] = {}
        self.charges = Charges()
        self.ledger = Ledger(self.charges, self.thinking_sizes)
        self.by_kind = {kind: Share() for kind in TokenKind}
        self.by_model: defaultdict[str, Share] = defaultdict(Share)
        self.by_conversation: defaultdict[int, Share] = defaultdict(Share)
        self.by_prompt: defaultdict[int | None, Share] = defaultdict(Share)
        self.unpriced: dict[str, None] = {}
        self.called: set[str] = set()

    def add(self, report: Report) -> None:
        thinking = thinking_in(report.exchange)
        self.thinking_sizes.update(thinking)
        bill = report.bill or self._without_price(report)
        tokens = 0
        usd = bill.fees
        for position, call in enumerate(bill.calls):
            usd += self._add_call(report, call, is_first=position == 0)
            tokens += call.usage.total + call.usage.output
        self._add_output(report.number, bill, thought=sum(thinking.values()))
        if bill.fees and bill.calls:
            self.by_kind[TokenKind.FEES].add(report.number, 0, bill.fees)
            self.by_model[bill.calls[-1].model_id].usd += bill.fees
            self.charges.of(_SEARCH_FEES, report.number).add(0, bill.fees)
        if bill.calls:
            self.by_conversation[report.conversation].add(report.number, tokens, usd)
            self.by_prompt[report.label.origin].add(report.number, tokens, usd)
        self.called.update(_tools_called(report))

    def _without_price(self, report: Report) -> Bill:
        """A bill of no dollars for a model of unknown price, so that its tokens still count."""
        model_id = report.request.model_id
        self.unpriced[model_id] = None
        return Bill(calls=(ModelCall(model_id=model_id, usage=report.usage, price=_UNKNOWN_PRICE),))

    def _add_call(self, report: Report, call: ModelCall, is_first: bool) -> float:
        usage = call.usage
        price = call.price
        parts = {
            TokenKind.READ: Usage(read=usage.read),
            TokenKind.WRITE: Usage(write=usage.write, write_1h=usage.write_1h),
            TokenKind.UNCACHED: Usage(uncached=usage.uncached),
            TokenKind.OUTPUT: Usage(output=usage.output),
        }
        for kind, part in parts.items():
            self.by_kind[kind].add(report.number, part.total + part.output, dollars_of(part, price))
        total_usd = dollars_of(usage, price)
        self.by_model[call.model_id].add(report.number, usage.total + usage.output, total_usd)
        if is_first:
            self.ledger.add(report, usage, price)
        else:
            output_usd = dollars_of(parts[TokenKind.OUTPUT], price)
            self.charges.of(SERVER_TURNS, report.number).add(usage.total, total_usd - output_usd)
        return total_usd

    def _add_output(self, number: int, bill: Bill, thought: float) -> None:
        """Divides the output between thinking and the rest. The usage does not say which model call thought."""
        tokens = sum(call.usage.output for call in bill.calls)
        usd = sum(dollars_of(Usage(output=call.usage.output), call.price) for call in bill.calls)
        thought = min(thought, tokens)
        for item, part in ((_THOUGHT, thought), (_SAID, tokens - thought)):
            if part:
                self.charges.of(item, number).add(part, usd * part / tokens)


def spending_of(reports: Iterable[Report]) -> Spending:
    shares = _Shares()
    totals = Totals()
    for report in reports:
        totals.add(report)
        if report.billed:
            shares.add(report)
    shares.ledger.settle()
    charges = sorted(shares.charges.values(), key=lambda charge: (charge.usd, charge.tokens), reverse=True)
    called = shares.called | {charge.item.tool for charge in charges if charge.item.source is Source.CALLS}
    definitions = (charge for charge in charges if charge.item.source is Source.TOOLS and charge.item.tool)
    if not shares.by_kind[TokenKind.FEES].usd:
        del shares.by_kind[TokenKind.FEES]
    return Spending(
        totals=totals,
        tokens=sum(share.tokens for share in shares.by_kind.values()),
        unpriced=list(shares.unpriced),
        by_kind=shares.by_kind,
        by_model=dict(shares.by_model),
        by_conversation=dict(shares.by_conversation),
        by_prompt=dict(shares.by_prompt),
        charges=charges,
        unused_tools=[charge for charge in definitions if charge.item.tool not in called],
    )


def by_source(charges: Iterable[Charge]) -> dict[str, list[Charge]]:
    return grouped(charges, lambda item: item.group)


def grouped(charges: Iterable[Charge], heading_of: Callable[[Item], str]) -> dict[str, list[Charge]]:
    """The charges under their headings, the dearest heading first."""
    groups: defaultdict[str, list[Charge]] = defaultdict(list)
    for charge in charges:
        groups[heading_of(charge.item)].append(charge)

    def weight(heading: str) -> tuple[float, float]:
        return sum(charge.usd for charge in groups[heading]), sum(charge.tokens for charge in groups[heading])

    return {heading: groups[heading] for heading in sorted(groups, key=weight, reverse=True)}


def _tools_called(report: Report) -> list[str]:
    calls = filter(is_tool_call, objects(report.exchange.content))
    return [as_text(call.get("name")) for call in calls]


def client_total(log: Log) -> float | None:
    """The client's own figure for a session's cost, less the replies that a fork copied with its parent's total."""
    if log.client.total_usd is None:
        return None
    inherited = (recorded_bill(exchange) for exchange in log.client.copied)
    return max(0, log.client.total_usd - sum(bill.usd for bill in inherited if bill))
