"""Words the bill of a log."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TypeVar

from msgspec.structs import replace

from inspector.api.wording import about, dollars, joined, plural
from inspector.cache.misses import Miss
from inspector.present.context import name_in_group, role_of
from inspector.present.trees import Branch, Destination, FigureTree, heading
from inspector.session.labels import Labeller
from inspector.session.purposes import Purpose
from inspector.session.report import Report
from inspector.spending.spending import Share, Spending, TokenKind, by_source
from inspector.spending.stack import Charge

K = TypeVar("K")

_FREE = "No request was billed."
_KINDS = {
    TokenKind.READ: ("read from the cache", "read"),
    TokenKind.WRITE: ("written to the cache", "written"),
    TokenKind.UNCACHED: ("uncached input", "uncached"),
    TokenKind.OUTPUT: ("output", "note"),
    TokenKind.FEES: ("fees for web searches", "note"),
}
_CENT = 0.01
_SMALLEST_CALL = 0.0005  # dollars: about what a title costs
_COUNTED_IN_CENTS = 0.25  # dollars: in a bill of this size, parts of a cent only make the columns ragged


def prompt_name(reports: Sequence[Report], labels: Labeller, origin: int | None) -> str:
    if origin is None:
        return "calls that serve no prompt"
    report = reports[origin - 1]
    if report.label.kind is Purpose.RESULTS:  # the log begins after the prompt
        return labels.name(report.conversation)
    return report.label.subject


class BillWording:
    """The sentences and trees for one log's spending."""

    def __init__(self, reports: Sequence[Report], labels: Labeller, spending: Spending) -> None:
        self._reports = reports
        self._labels = labels
        self._spending = spending
        self._total_tokens = sum(share.tokens for share in spending.by_kind.values())

    def headline(self) -> str:
        spending = self._spending
        reports = self._reports
        counts = sum(report.request.envelope.counting for report in reports)
        failed = sum(not report.billed for report in reports) - counts
        total = dollars(spending.usd, estimated=spending.estimated)
        free = [plural(counts, "token count") if counts else "", f"{failed:,} failed" if failed else ""]
        free_text = " and ".join(filter(None, free))
        return joined(
            total if spending.usd is None else f"{total} at list prices",
            plural(len(reports), "request") + (f" ({free_text}, which cost nothing)" if free_text else ""),
        )

    def cautions(self, client_usd: float | None) -> list[str]:
        """What the total leaves out, or rests on."""
        spending = self._spending
        lines = []
        if client_usd is not None:
            lines.append(_client_line(client_usd, spending.usd))
        if spending.unpriced:
            models = ", ".join(model or "a request without a model" for model in spending.unpriced)
            lines.append(f"No price is known for {models}: its tokens are counted, but not its dollars.")
        billed = [report.exchange for report in self._reports if report.billed]
        if simulated := sum(exchange.simulated for exchange in billed):
            lines.append(f"This includes {plural(simulated, 'simulated request')}, for which nobody paid.")
        if any(exchange.usage is None for exchange in billed):
            lines.append("Where the log holds no usage, the input is predicted and the output is left out.")
        return lines

    def bill(self) -> FigureTree:
        spending = self._spending
        kinds = [self._share(*_KINDS[kind], share) for kind, share in spending.by_kind.items()]
        models = [self._part(model or "no model", share) for model, share in _dearest(spending.by_model)]
        agents = [
            self._part(self._labels.name(conversation), share)
            for conversation, share in _dearest(spending.by_conversation)
        ]
        sections = [heading("By kind", kinds), heading("By model", models), heading("By agent", agents)]
        if misses := self._misses():
            sections.insert(1, heading("Of that, lost to cache misses", misses))
        return FigureTree(
            title="The bill", columns=("cost", "tokens"), branches=sections if models else (), remark=_FREE
        )

    def prompts(self) -> FigureTree:
        branches = [
            self._part(prompt_name(self._reports, self._labels, origin), share)
            for origin, share in _dearest(self._spending.by_prompt)
        ]
        title = "By prompt, with all that followed from it"
        return FigureTree(title=title, columns=("cost", "tokens"), branches=branches, remark=_FREE)

    def sources(self) -> FigureTree:
        groups = by_source(self._spending.charges)
        branches = [self._group(name, charges) for name, charges in groups.items()]
        title = "By source, each block charged every time it was sent"
        return FigureTree(title=title, columns=("cost", "tokens"), branches=branches, remark=_FREE)

    def results(self) -> FigureTree:
        results = [charge for charge in self._spending.charges if charge.item.is_result and charge.size >= 1]
        results.sort(key=lambda charge: charge.size, reverse=True)
        largest = results[0].size if results else 0
        branches = [
            Branch(
                name=charge.item.name,
                figures=(about(charge.size), f"{charge.sends:,}", self._dollars(charge.usd)),
                share=charge.size / (largest or 1),
                shows_percent=False,
                role=role_of(charge.item),
                note=f"from #{charge.number}",
                detail=self._carried(charge),
                destination=_destination(charge),
            )
            for charge in results
        ]
        return FigureTree(
            title="Tool results, largest first, with the requests that carried them",
            columns=("tokens", "requests", "cost"),
            branches=branches,
            remark="No request holds a tool result.",
        )

    def unused_tools(self) -> FigureTree:
        by_server: defaultdict[str, list[Charge]] = defaultdict(list)
        for charge in self._spending.unused_tools:
            by_server[charge.item.group if charge.item.server else charge.item.tool].append(charge)
        groups = sorted(by_server.items(), key=lambda pair: sum(charge.usd for charge in pair[1]), reverse=True)
        total = sum(charge.usd for charge in self._spending.unused_tools)
        count = len({charge.item.tool for charge in self._spending.unused_tools})
        title = "Tools that were paid for and never called"
        if count:
            title += f": {count:,}, for {self._dollars(total)}"
        return FigureTree(
            title=title,
            columns=("cost", "tokens"),
            branches=[self._unused(name, charges) for name, charges in groups],
            remark="The log shows none.",
        )

    def _unused(self, name: str, charges: list[Charge]) -> Branch:
        if not charges[0].item.server:
            return self._group(name, charges, note="", with_children=False)
        return self._group(name, charges, note=plural(len({charge.item.tool for charge in charges}), "tool"))

    def _misses(self) -> list[Branch]:
        """A cause that recurs is one branch, with its misses beneath it."""
        lost = [(report.number, report.miss) for report in self._reports if report.miss and report.lost_cache]
        by_cause: defaultdict[str, list[tuple[int, Miss]]] = defaultdict(list)
        for number, miss in sorted(lost, key=lambda pair: pair[1].lost_usd or 0, reverse=True):
            by_cause[miss.reason.cause].append((number, miss))
        branches = [self._cause(cause, misses) for cause, misses in by_cause.items()]
        return sorted(branches, key=lambda branch: branch.share or 0, reverse=True)

    def _cause(self, cause: str, misses: list[tuple[int, Miss]]) -> Branch:
        each = [self._miss(number, miss) for number, miss in misses]
        if len(each) == 1:
            return each[0]
        branch = self._loss(f"{plural(len(each), 'miss')}: {cause}", [miss for _, miss in misses])
        return replace(branch, detail=f"The dearest: {each[0].detail}", children=each)

    def _miss(self, number: int, miss: Miss) -> Branch:
        causes = [joined(reason.detail, reason.change) for reason in miss.reasons]
        return replace(
            self._loss(f"request {number}: {miss.reason.detail}", [miss]),
            detail=f"Request {number}: {'; '.join(causes)}",
            destination=Destination(number=number, path=miss.reason.path or ()),
        )

    def _loss(self, name: str, misses: list[Miss]) -> Branch:
        usd = sum(miss.lost_usd or 0 for miss in misses)
        tokens = sum(miss.lost_tokens for miss in misses)
        estimated = not all(miss.observed for miss in misses)
        return Branch(
            name=name,
            figures=(self._dollars(usd, estimated=estimated), about(tokens) if estimated else f"{tokens:,}"),
            share=self._fraction(usd, tokens),
            role="error",
        )

    def _share(self, name: str, role: str, share: Share) -> Branch:
        estimated = self._spending.estimated
        tokens = about(share.tokens) if estimated and share.tokens else f"{share.tokens:,}"
        return Branch(
            name=name,
            figures=(self._dollars(share.usd, estimated=estimated), tokens),
            share=self._fraction(share.usd, share.tokens),
            role=role,
        )

    def _part(self, name: str, share: Share) -> Branch:
        """A share that is made up of whole requests."""
        requests = plural(share.requests, "request")
        return replace(
            self._share(name, "note", share),
            note=f"{requests} from #{share.number}" if share.requests > 1 else f"request {share.number}",
            detail=f"{name}: {requests}, beginning with request {share.number}.",
            destination=Destination(number=share.number),
        )

    def _group(self, name: str, charges: list[Charge], note: str = "", with_children: bool = True) -> Branch:
        usd = sum(charge.usd for charge in charges)
        tokens = sum(charge.tokens for charge in charges)
        dearest = charges[0]
        detail = self._carried(dearest)
        if len(charges) > 1:
            detail = f"{name}: {self._dollars(usd)} in all. The dearest part: {detail}"
        return Branch(
            name=name,
            figures=(self._dollars(usd), about(tokens)),
            share=self._fraction(usd, tokens),
            role=role_of(dearest.item),
            note=note,
            detail=detail,
            destination=_destination(dearest),
            children=[self._charge(charge) for charge in charges] if with_children else (),
        )

    def _charge(self, charge: Charge) -> Branch:
        return Branch(
            name=name_in_group(charge.item),
            figures=(self._dollars(charge.usd), about(charge.tokens)),
            share=self._fraction(charge.usd, charge.tokens),
            role=role_of(charge.item),
            note=f"{about(charge.size)} × {charge.sends:,}" if charge.item.path else "",
            detail=self._carried(charge),
            destination=_destination(charge),
        )

    def _carried(self, charge: Charge) -> str:
        item = charge.item
        cost = "" if self._spending.usd is None else f" and cost {self._dollars(charge.usd)}"
        if not item.path:
            return f"“{item.name}” came to {about(charge.tokens)} tokens{cost}."
        # The same words can stand several times in one request, but a call or a definition cannot.
        how_often = f"was carried through {plural(charge.sends, 'request')}"
        if not item.tool:
            how_often = f"was sent {plural(charge.sends, 'time')}"
        return f"“{name_in_group(item)}” ({about(charge.size)} tokens) {how_often}{cost}."

    def _dollars(self, usd: float, estimated: bool = True) -> str:
        if self._spending.usd is None:
            return "?"
        if 0 < usd < _CENT and self._spending.usd >= _COUNTED_IN_CENTS:
            return "<$0.01"
        return dollars(max(0, usd), estimated=estimated and usd > 0)

    def _fraction(self, usd: float, tokens: float) -> float:
        """Of the bill, or of the tokens where no price is known."""
        if self._spending.usd:
            return usd / self._spending.usd
        return tokens / max(1, self._total_tokens)


def _client_line(client_usd: float, usd: float | None) -> str:
    if usd is None:
        return f"The client's own total is {dollars(client_usd)}."
    gap = client_usd - usd
    if abs(gap) < _SMALLEST_CALL:
        return f"The client's own total is the same, {dollars(client_usd)}."
    totals = f"The client's own total is ${client_usd:,.3f}, and ours ${usd:,.3f}."
    if gap > 0:
        return (
            f"{totals} The other ${gap:,.3f} went on side calls that this file lacks, such as compactions and titles."
        )
    return f"{totals} It may have other prices, or have noted its total before the last calls."


def _dearest(shares: dict[K, Share]) -> list[tuple[K, Share]]:
    return sorted(shares.items(), key=lambda pair: (pair[1].usd, pair[1].tokens), reverse=True)


def _destination(charge: Charge) -> Destination | None:
    return Destination(number=charge.number, path=charge.item.path) if charge.item.path else None
