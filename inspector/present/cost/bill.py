"""Words the bill of a log: its total, and its division among whole requests and among blocks."""

from collections import Counter
from collections.abc import Sequence
from typing import TypeVar

from msgspec.structs import replace

from inspector.api.wording import about, dollars, joined, plural, token_figure
from inspector.present.cost.context_sizes import name_in_group, role_of
from inspector.present.cost.trees import Branch, FigureTree, LogPlace, heading
from inspector.session.labels import Labeller
from inspector.session.losses import MissGroup, misses_by_cause
from inspector.session.purposes import Purpose
from inspector.session.report import Report, Status
from inspector.spending.ledger import Charge
from inspector.spending.spending import Share, Spending, TokenKind, by_source, grouped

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


_COLUMNS = ("cost", "tokens")
_NOTHING_BILLED = "No request was billed."


def bill_headline(spending: Spending, reports: Sequence[Report]) -> str:
    total = dollars(spending.usd, estimated=spending.estimated)
    if spending.usd is not None:
        total += " at list prices"
    requests = plural(len(reports), "request")
    if free := _free_requests(reports):
        requests += f" ({free}, which cost nothing)"
    return joined(total, requests)


def _free_requests(reports: Sequence[Report]) -> str:
    statuses = Counter(report.status for report in reports)
    kinds = []
    if counts := statuses[Status.COUNTED]:
        kinds.append(plural(counts, "token count"))
    if failed := statuses[Status.REFUSED] + statuses[Status.UNANSWERED]:
        kinds.append(f"{failed:,} failed")
    if invalid := statuses[Status.INVALID]:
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
    if replayed := sum(exchange.replayed for exchange in billed):
        lines.append(f"This leaves out {plural(replayed, 'request')} that a log answered, at no cost.")
    if simulated := sum(exchange.simulated and not exchange.replayed for exchange in billed):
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
    theirs, ours, difference = (dollars(each, decimals=3) for each in (client_usd, usd, abs(gap)))
    totals = f"The client's own total is {theirs}, and ours {ours}."
    if gap < 0:
        return f"{totals} It may have other prices, or have noted its total before the last calls."
    return f"{totals} The other {difference} went on side calls that this file lacks, such as compactions and titles."


def bill_tree(spending: Spending, reports: Sequence[Report], labels: Labeller) -> FigureTree:
    if not spending.by_model:
        return FigureTree(title="The bill", columns=_COLUMNS, branches=(), remark=_NOTHING_BILLED)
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
    return FigureTree(title="The bill", columns=_COLUMNS, branches=[each for each in sections if each.children])


def prompts_tree(spending: Spending, reports: Sequence[Report], labels: Labeller) -> FigureTree:
    prompts = _dearest(spending.by_prompt)
    return FigureTree(
        title="By prompt, with all that followed from it",
        columns=_COLUMNS,
        branches=[_requests(spending, prompt_name(reports, labels, origin), share) for origin, share in prompts],
        remark=_NOTHING_BILLED,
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
    return _part_of_bill(spending, name, share.usd, share.tokens, role=role, estimated=spending.estimated)


def _requests(spending: Spending, name: str, share: Share) -> Branch:
    """The branch for a share that is made up of whole requests."""
    which = f"request {share.number}"
    if share.requests > 1:
        which = f"{share.requests:,} requests from #{share.number}"
    branch = _share(spending, name, share, role="note")
    return replace(branch, note=which, detail=joined(name, which), place=LogPlace(number=share.number))


def _misses(spending: Spending, reports: Sequence[Report]) -> list[Branch]:
    """A branch for each cause, with its misses beneath it if it recurs."""
    return _largest_first([_cause(spending, group) for group in misses_by_cause(reports)])


def _cause(spending: Spending, group: MissGroup) -> Branch:
    each = _largest_first([_miss(spending, report) for report in group.reports])
    if len(each) == 1:
        return each[0]
    branch = _loss(spending, f"{plural(len(each), 'miss')}: {group.cause}", group)
    return replace(branch, detail=f"The dearest is {each[0].detail}", children=each)


def _miss(spending: Spending, report: Report) -> Branch:
    number = report.number
    miss = report.miss
    assert miss
    causes = "; ".join(joined(reason.detail, reason.change) for reason in miss.reasons)
    branch = _loss(spending, f"request {number}: {miss.reason.detail}", MissGroup([report]))
    return replace(branch, detail=f"request {number}: {causes}", place=LogPlace(number, miss.reason.path or ()))


def _loss(spending: Spending, name: str, group: MissGroup) -> Branch:
    return _part_of_bill(spending, name, group.usd, group.tokens, role="error", estimated=group.estimated)


def _largest_first(branches: list[Branch]) -> list[Branch]:
    return sorted(branches, key=lambda branch: branch.share or 0, reverse=True)


# Figures


def _amount(spending: Spending, usd: float, *, estimated: bool = True) -> str:
    if spending.usd is None:
        return "?"
    if usd <= 0:
        return dollars(0)
    return dollars(usd, estimated=estimated, part_of=spending.usd)


def _part_of_bill(spending: Spending, name: str, usd: float, tokens: float, *, role: str, estimated: bool) -> Branch:
    """A branch whose bar shows its part of the dollars, or of the tokens where no price is known."""
    share = tokens / max(1, spending.tokens)
    if spending.usd:
        share = usd / spending.usd
    count = token_figure(tokens, estimated=estimated)
    return Branch(name=name, figures=(_amount(spending, usd, estimated=estimated), count), share=share, role=role)


# Each block, over all the requests that carried it


def sources_tree(spending: Spending) -> FigureTree:
    return FigureTree(
        title="By source, each block charged every time it was sent",
        columns=_COLUMNS,
        branches=[_group(spending, name, charges) for name, charges in by_source(spending.charges).items()],
        remark=_NOTHING_BILLED,
    )


def results_tree(spending: Spending) -> FigureTree:
    results = [charge for charge in spending.charges if charge.item.is_result and charge.size >= 1]
    results.sort(key=lambda charge: charge.size, reverse=True)
    return FigureTree(
        title="Tool results, largest first, with the requests that carried them",
        columns=("tokens", "requests", "cost"),
        branches=[_result(spending, charge, largest=results[0].size) for charge in results],
        remark="No billed request holds a tool result.",
    )


def unused_tools_tree(spending: Spending) -> FigureTree:
    unused = spending.unused_tools
    title = "Tools that were paid for and never called"
    if unused:
        title += f": {_tool_count(unused):,}, for {_amount(spending, sum(charge.usd for charge in unused))}"
    groups = grouped(unused, lambda item: item.group if item.server else item.tool)
    branches = [_unused(spending, name, charges) for name, charges in groups.items()]
    return FigureTree(title=title, columns=_COLUMNS, branches=branches, remark="The log shows none.")


def _unused(spending: Spending, name: str, charges: list[Charge]) -> Branch:
    """The branch for an MCP server's tools, or for the definitions of one other tool."""
    branch = _group(spending, name, charges)
    if charges[0].item.server:
        return replace(branch, note=plural(_tool_count(charges), "tool"))
    return replace(branch, children=())


def _tool_count(charges: list[Charge]) -> int:
    return len({charge.item.tool for charge in charges})


def _result(spending: Spending, charge: Charge, largest: float) -> Branch:
    return Branch(
        name=charge.item.name,
        figures=(about(charge.size), f"{charge.sends:,}", _amount(spending, charge.usd)),
        share=charge.size / largest,
        shows_percent=False,
        role=role_of(charge.item),
        note=f"from #{charge.number}",
        detail=_sentence(spending, charge),
        place=_first_place(charge),
    )


def _group(spending: Spending, name: str, charges: list[Charge]) -> Branch:
    """The branch for some charges, which come with the dearest first."""
    usd = sum(charge.usd for charge in charges)
    tokens = sum(charge.tokens for charge in charges)
    children = [_charge(spending, charge) for charge in charges]
    dearest = children[0]
    detail = dearest.detail
    if len(children) > 1:
        detail = f"{plural(len(children), 'part')}. The dearest, {detail}"
    branch = _part_of_bill(spending, name, usd, tokens, role=dearest.role, estimated=True)
    return replace(branch, detail=detail, place=dearest.place, children=children)


def _charge(spending: Spending, charge: Charge) -> Branch:
    item = charge.item
    branch = _part_of_bill(spending, name_in_group(item), charge.usd, charge.tokens, role=role_of(item), estimated=True)
    branch = replace(branch, detail=_sentence(spending, charge), place=_first_place(charge))
    if item.path:
        return replace(branch, note=f"{about(charge.size)} × {charge.sends:,}")
    return branch


def _sentence(spending: Spending, charge: Charge) -> str:
    item = charge.item
    if not item.path:
        what = f"came to {about(charge.tokens)} tokens"
    elif item.tool:
        what = f"({about(charge.size)} tokens) was carried through {plural(charge.sends, 'request')}"
    else:  # the same words can stand several times in one request
        what = f"({about(charge.size)} tokens) was sent {plural(charge.sends, 'time')}"
    if spending.usd is not None:
        what += f" and cost {_amount(spending, charge.usd)}"
    return f"“{name_in_group(item)}” {what}."


def _first_place(charge: Charge) -> LogPlace | None:
    if charge.item.path:
        return LogPlace(number=charge.number, path=charge.item.path)
    return None
