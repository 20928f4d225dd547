"""Words what each block of a log cost, over all the requests that carried it."""

from msgspec.structs import replace

from inspector.api.wording import about, plural
from inspector.present.cost.amounts import COLUMNS, NOTHING_BILLED, amount, part_of_bill
from inspector.present.cost.context import name_in_group, role_of
from inspector.present.cost.trees import Branch, FigureTree, LogPlace
from inspector.spending.spending import Spending, by_source, grouped
from inspector.spending.stack import Charge


def sources_tree(spending: Spending) -> FigureTree:
    return FigureTree(
        title="By source, each block charged every time it was sent",
        columns=COLUMNS,
        branches=[_group(spending, name, charges) for name, charges in by_source(spending.charges).items()],
        remark=NOTHING_BILLED,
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
        title += f": {_tool_count(unused):,}, for {amount(spending, sum(charge.usd for charge in unused))}"
    groups = grouped(unused, lambda item: item.group if item.server else item.tool)
    branches = [_unused(spending, name, charges) for name, charges in groups.items()]
    return FigureTree(title=title, columns=COLUMNS, branches=branches, remark="The log shows none.")


def _unused(spending: Spending, name: str, charges: list[Charge]) -> Branch:
    """An MCP server's tools, or the definitions of one other tool."""
    branch = _group(spending, name, charges)
    if charges[0].item.server:
        return replace(branch, note=plural(_tool_count(charges), "tool"))
    return replace(branch, children=())


def _tool_count(charges: list[Charge]) -> int:
    return len({charge.item.tool for charge in charges})


def _result(spending: Spending, charge: Charge, largest: float) -> Branch:
    return Branch(
        name=charge.item.name,
        figures=(about(charge.size), f"{charge.sends:,}", amount(spending, charge.usd)),
        share=charge.size / largest,
        shows_percent=False,
        role=role_of(charge.item),
        note=f"from #{charge.number}",
        detail=_sentence(spending, charge),
        place=_first_place(charge),
    )


def _group(spending: Spending, name: str, charges: list[Charge]) -> Branch:
    """`charges` are the dearest first."""
    usd = sum(charge.usd for charge in charges)
    tokens = sum(charge.tokens for charge in charges)
    children = [_charge(spending, charge) for charge in charges]
    dearest = children[0]
    detail = dearest.detail
    if len(children) > 1:
        detail = f"{plural(len(children), 'part')}. The dearest, {detail}"
    branch = part_of_bill(spending, name, usd, tokens, role=dearest.role, estimated=True)
    return replace(branch, detail=detail, place=dearest.place, children=children)


def _charge(spending: Spending, charge: Charge) -> Branch:
    item = charge.item
    branch = part_of_bill(spending, name_in_group(item), charge.usd, charge.tokens, role=role_of(item), estimated=True)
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
        what += f" and cost {amount(spending, charge.usd)}"
    return f"“{name_in_group(item)}” {what}."


def _first_place(charge: Charge) -> LogPlace | None:
    if charge.item.path:
        return LogPlace(number=charge.number, path=charge.item.path)
    return None
