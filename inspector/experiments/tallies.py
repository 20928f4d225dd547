"""The replies to one request, grouped by what they did: the tools called, the stop reason and like text."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from operator import itemgetter

from msgspec import Struct

from inspector.api.exchange import Exchange
from inspector.api.wording import excerpt
from inspector.base.regex import Regex
from inspector.cache.cost import recorded_bill
from inspector.lineage.similarity import overlap
from inspector.session.story import USUAL_ENDS, Reply

CUT_OFF = "cut off by the budget"
_WORD = Regex(r"\w+")
_FEW_WORDS = 12  # in so short a reply, one word is the answer
_ALIKE = 0.4  # the share of their words that two wordings of one longer answer have in common
_QUOTED = 40  # characters


class Observed(Struct, frozen=True, dict=True):
    """A sample, as far as grouping goes."""

    reply: Reply
    hit: bool | None = None
    cut_off: bool = False

    @cached_property
    def tools(self) -> list[str]:
        return sorted({call.name for call in self.reply.calls})

    @cached_property
    def words(self) -> set[str]:
        return set(_WORD.findall(self.reply.text.casefold())) or set(self.reply.text.split())

    def name(self, quoted: int = _QUOTED) -> str:
        """What it did, with so many characters of its text."""
        if self.cut_off:
            return CUT_OFF
        did = "says nothing"
        if self.tools:
            did = f"calls {', '.join(self.tools)}"
        elif self.reply.text.strip():
            did = f"says “{excerpt(self.reply.text, quoted)}”"
        return did if self.reply.stop_reason in USUAL_ENDS else f"{self.reply.stop_reason}: {did}"

    def is_like(self, other: "Observed") -> bool:
        """Whether the two did the same. What is said beside a call does not count, unless the condition tells."""
        if self.cut_off or other.cut_off:
            return self.cut_off == other.cut_off
        if (self.tools, self.reply.stop_reason, self.hit) != (other.tools, other.reply.stop_reason, other.hit):
            return False
        ours, theirs = self.words, other.words
        if self.tools or ours == theirs:
            return True
        return min(len(ours), len(theirs)) > _FEW_WORDS and overlap(ours, theirs) >= _ALIKE


class Outcome(Struct, frozen=True):
    name: str
    example: Observed
    counts: list[int]  # for each variant


def outcomes_of(variants: Sequence[Sequence[Observed]]) -> list[Outcome]:
    """The outcomes of the samples of some variants, commonest first. No two have the same name."""
    outcomes: list[Outcome] = []
    names: Counter[str] = Counter()
    for index, samples in enumerate(variants):
        for sample in samples:
            outcome = next((outcome for outcome in outcomes if outcome.example.is_like(sample)), None)
            if outcome is None:
                names[name := sample.name()] += 1
                outcome = Outcome(name if names[name] == 1 else f"{name} ({names[name]})", sample, [0] * len(variants))
                outcomes.append(outcome)
            outcome.counts[index] += 1
    return sorted(outcomes, key=lambda outcome: -sum(outcome.counts))


class VariantTally(Struct, frozen=True):
    name: str
    model: str
    samples: int
    usd: float | None
    median_ms: float | None = None
    failure: str = ""
    # How often the condition held, if there is one.
    hits: int = 0
    undecided: int = 0
    interval: tuple[float, float] = (0, 1)


class Tally(Struct, frozen=True):
    """What repeating some variants has shown so far."""

    variants: list[VariantTally]
    outcomes: list[Outcome]
    when: str = ""
    leads: list[tuple[int, int]] = []  # a variant whose rate is higher beyond chance, and the one that it leads

    def published(self, index: int) -> dict[str, object]:
        """What `--json` prints of a variant."""
        variant = self.variants[index]
        counted = [{"name": outcome.name, "count": outcome.counts[index]} for outcome in self.outcomes]
        line: dict[str, object] = {
            "model": variant.model,
            "samples": variant.samples,
            "outcomes": sorted((each for each in counted if each["count"]), key=itemgetter("count"), reverse=True),
            "usd": variant.usd and round(variant.usd, 8),
        }
        if self.when:
            line["when"] = {
                "condition": self.when,
                "hits": variant.hits,
                "undecided": variant.undecided,
                "interval": [round(bound, 4) for bound in variant.interval],
                "higher_than": [lower + 1 for higher, lower in self.leads if higher == index],
            }
        return line


def tally_of_one(exchange: Exchange) -> Tally:
    """The tally of a single send. A call that failed gives no sample."""
    reply = Reply.of(exchange.response)
    observed = [Observed(reply)] if reply and not exchange.failure else []
    usd: float | None = 0
    if exchange.accepted and not exchange.simulated and not exchange.request.envelope.counting:
        bill = recorded_bill(exchange) if exchange.usage else None
        usd = bill.usd if bill else None
    model = exchange.request.model_id
    return Tally([VariantTally(name=model, model=model, samples=len(observed), usd=usd)], outcomes_of([observed]))
