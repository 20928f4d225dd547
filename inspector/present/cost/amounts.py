"""How the parts of one bill are written."""

from inspector.api.wording import about, dollars
from inspector.present.cost.trees import Branch
from inspector.spending.spending import Spending

COLUMNS = ("cost", "tokens")
NOTHING_BILLED = "No request was billed."

_CENT = 0.01
_COUNTED_IN_CENTS = 0.25  # dollars: in a bill of this size, parts of a cent only make the columns ragged


def amount(spending: Spending, usd: float, *, estimated: bool = True) -> str:
    if spending.usd is None:
        return "?"
    if usd <= 0:
        return dollars(0)
    if usd < _CENT and spending.usd >= _COUNTED_IN_CENTS:
        return "<$0.01"
    return dollars(usd, estimated=estimated)


def part_of_bill(spending: Spending, name: str, usd: float, tokens: float, *, role: str, estimated: bool) -> Branch:
    """Its bar shows its part of the dollars, or of the tokens where no price is known."""
    share = tokens / max(1, spending.tokens)
    if spending.usd:
        share = usd / spending.usd
    count = about(tokens) if estimated and tokens else f"{tokens:,.0f}"
    return Branch(name=name, figures=(amount(spending, usd, estimated=estimated), count), share=share, role=role)
