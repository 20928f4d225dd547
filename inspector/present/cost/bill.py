"""Words the bill of a log: its total, and its division among whole requests."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TypeVar

from msgspec.structs import replace

from inspector.api.wording import dollars, joined, plural
from inspector.cache.misses import Miss
from inspector.present.cost.amounts import COLUMNS, NOTHING_BILLED, part_of_bill
from inspector.present.cost.trees import Branch, FigureTree, LogPlace, heading
from inspector.session.labels import Labeller
from inspector.session.purposes import Purpose
from inspector.session.report import Report
from inspector.spending.spending import Share, Spending, TokenKind

K = TypeVar("K")

_KIND_NAMES = {
    TokenKind.READ: "read from the cache",
    TokenKind.WRITE: "written to the cache",
    TokenKind.UNCACHED: "uncached input",
    TokenKind.OUTPUT: "output",
    TokenKind.FEES: "fees for web searches",
}
_KIND_ROLES = {TokenKind.READ: "read", TokenKind.WRITE: "written", TokenKind.UNCACHED: "uncached"}
_SMALLEST_CALL = 0.0005  # dollars: about what a title costs


def bill_headline(spending: Spending, reports: Sequence[Report]) -> str:
    total = dollars(spending.usd, estimated=spending.estimated)
    if spending.usd is not None:
        total += " at list prices"
    requests = plural(len(reports), "request")
    if free := _free_requests(reports):
        requests += f" ({free}, which cost nothing)"
    return joined(total, requests)


def _free_requests(reports: Sequence[Report]) -> str:
    unbilled = [report for report in reports if not report.billed]
    calls = [report for report in unbilled if not report.request.envelope.counting]
    failed = sum(report.exchange.failed for report in calls)
    kinds = []
    if counts := len(unbilled) - len(calls):
        kinds.append(plural(counts, "token count"))
    if failed:
        kinds.append(f"{failed:,} failed")
    if invalid := len(calls) - failed:
        kinds.append(f"{invalid:,} that the API would reject")
    return " and ".join(kinds)


def bill_cautions(spending: Spending, reports: Sequence[Report], client_usd: float | None) -> list[str]:
    """What the total leaves out, or rests on."""
    lines = []
    if client_usd is not None:
        lines.append(_client_line(client_usd, spending.usd))
    if spending.unpriced:
        models = ", ".join(model or "a request without a model" for model in spending.unpriced)
        lines.append(f"No price is known for {models}: its tokens are counted, but not its dollars.")
    billed = [report.exchange for report in reports if report.billed]
    if simulated := sum(exchange.simulated for exchange in billed):
        lines.append(f"This includes {plural(simulated, 'simulated request')}, for which nobody paid.")
    if any(exchange.usage is None for exchange in billed):
        lines.append("Where the log holds no usage, the input is predicted and the output is left out.")
    return lines


def _client_line(client_usd: float, usd: float | None) -> str:
    if usd is None:
        return f"The client's own total is {dollars(client_usd)}."
    gap = client_usd - usd
    if abs(gap) < _SMALLEST_CALL:
        return f"The client's own total is the same, {dollars(client_usd)}."
    totals = f"The client's own total is ${client_usd:,.3f}, and ours ${usd:,.3f}."
    if gap < 0:
        return f"{totals} It may have other prices, or have noted its total before the last calls."
    return f"{totals} The other ${gap:,.3f} went on side calls that this file lacks, such as compactions and titles."


def bill_tree(spending: Spending, reports: Sequence[Report], labels: Labeller) -> FigureTree:
    if not spending.by_model:
        return FigureTree(title="The bill", columns=COLUMNS, branches=(), remark=NOTHING_BILLED)
    kinds = [
        _share(spending, _KIND_NAMES[kind], share, role=_KIND_ROLES.get(kind, "note"))
        for kind, share in spending.by_kind.items()
    ]
    models = [_requests(spending, model or "no model", share) for model, share in _dearest(spending.by_model)]
    agents = [_requests(spending, labels.name(number), share) for number, share in _dearest(spending.by_conversation)]
    sections = [
        heading("By kind", kinds),
        heading("Of that, lost to cache misses", _misses(spending, reports)),
        heading("By model", models),
        heading("By agent", agents),
    ]
    return FigureTree(title="The bill", columns=COLUMNS, branches=[each for each in sections if each.children])


def prompts_tree(spending: Spending, reports: Sequence[Report], labels: Labeller) -> FigureTree:
    prompts = _dearest(spending.by_prompt)
    return FigureTree(
        title="By prompt, with all that followed from it",
        columns=COLUMNS,
        branches=[_requests(spending, prompt_name(reports, labels, origin), share) for origin, share in prompts],
        remark=NOTHING_BILLED,
    )


def prompt_name(reports: Sequence[Report], labels: Labeller, origin: int | None) -> str:
    if origin is None:
        return "calls that serve no prompt"
    report = reports[origin - 1]
    if report.label.kind is Purpose.RESULTS:  # the log begins after the prompt
        return labels.name(report.conversation)
    return report.label.subject


def _dearest(shares: dict[K, Share]) -> list[tuple[K, Share]]:
    return sorted(shares.items(), key=lambda pair: (pair[1].usd, pair[1].tokens), reverse=True)


def _share(spending: Spending, name: str, share: Share, role: str) -> Branch:
    return part_of_bill(spending, name, share.usd, share.tokens, role=role, estimated=spending.estimated)


def _requests(spending: Spending, name: str, share: Share) -> Branch:
    """A share that is made up of whole requests."""
    which = f"request {share.number}"
    if share.requests > 1:
        which = f"{share.requests:,} requests from #{share.number}"
    branch = _share(spending, name, share, role="note")
    return replace(branch, note=which, detail=joined(name, which), place=LogPlace(number=share.number))


def _misses(spending: Spending, reports: Sequence[Report]) -> list[Branch]:
    """A cause that recurs is one branch, with its misses beneath it."""
    by_cause: defaultdict[str, dict[int, Miss]] = defaultdict(dict)
    for report in reports:
        if report.miss and report.lost_cache:
            by_cause[report.miss.reason.cause][report.number] = report.miss
    return _largest_first([_cause(spending, cause, misses) for cause, misses in by_cause.items()])


def _cause(spending: Spending, cause: str, misses: dict[int, Miss]) -> Branch:
    each = _largest_first([_miss(spending, number, miss) for number, miss in misses.items()])
    if len(each) == 1:
        return each[0]
    branch = _loss(spending, f"{plural(len(each), 'miss')}: {cause}", list(misses.values()))
    return replace(branch, detail=f"The dearest is {each[0].detail}", children=each)


def _miss(spending: Spending, number: int, miss: Miss) -> Branch:
    causes = "; ".join(joined(reason.detail, reason.change) for reason in miss.reasons)
    branch = _loss(spending, f"request {number}: {miss.reason.detail}", [miss])
    return replace(branch, detail=f"request {number}: {causes}", place=LogPlace(number, miss.reason.path or ()))


def _loss(spending: Spending, name: str, misses: list[Miss]) -> Branch:
    usd = sum(miss.lost_usd or 0 for miss in misses)
    tokens = sum(miss.lost_tokens for miss in misses)
    is_observed = all(miss.observed for miss in misses)
    return part_of_bill(spending, name, usd, tokens, role="error", estimated=not is_observed)


def _largest_first(branches: list[Branch]) -> list[Branch]:
    return sorted(branches, key=lambda branch: branch.share or 0, reverse=True)
