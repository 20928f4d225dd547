"""The tally of repeated requests, with the variants side by side."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from inspector.api.wording import dollars, elapsed, plural
from inspector.experiments.tallies import Outcome, Tally, VariantTally
from inspector.present.lines import width_of, wrap
from inspector.present.report.story_lines import call_spans
from inspector.present.spans import Spans, restyled, separated
from inspector.present.table import Column, Table

_LEAST_LABEL = 28  # columns; with less, the variants go by their numbers
_WIDEST_LABEL = 64
_GAP = 3


class _Row(NamedTuple):
    label: Spans
    cells: Sequence[str]
    role: str = ""


def interval_text(interval: tuple[float, float]) -> str:
    low, high = interval
    return f"{low:.0%} to {high:.0%}"


def tally_lines(tally: Tally, width: int, most_outcomes: int = 10) -> list[Spans]:
    """The table, in lines of at most that width. An outcome takes one line or two."""
    rows = [*_outcome_rows(tally, most_outcomes), *_sum_rows(tally)]
    names = [variant.name for variant in tally.variants]
    lines: list[Spans] = []
    if len(names) == 1:
        names = [""]
    elif width - sum(_widths(names, rows)) < _LEAST_LABEL:
        lines = [((f"#{number} ", "bold"), (name, "")) for number, name in enumerate(names, 1)]
        names = [f"#{number}" for number in range(1, len(names) + 1)]
    if len(names) > 1:
        rows.insert(0, _Row((), names, "bold"))
    widths = _widths(names, rows)
    label_width = max(2, min(_WIDEST_LABEL, width - sum(widths)))
    labels: Column[_Row] = Column(title="", width=label_width, cell=lambda row: row.label, gap=0)
    table = Table([labels, *(_column(index, wide) for index, wide in enumerate(widths))], labels)
    for row in rows:
        first, *rest = wrap(row.label, label_width, limit=2, hang=2)
        lines += [table.line(row, {labels: first}) if row.cells else (), *rest]
    return lines


def _widths(names: Sequence[str], rows: Sequence[_Row]) -> list[int]:
    columns = zip(names, *(row.cells for row in rows if row.cells), strict=True)
    return [_GAP + max(width_of(((cell, ""),)) for cell in column) for column in columns]


def _column(index: int, width: int) -> Column[_Row]:
    return Column(title="", width=width, cell=lambda row: ((row.cells[index], row.role),), is_figure=True, gap=0)


def _outcome_rows(tally: Tally, most: int) -> Iterator[_Row]:
    listed = len(tally.outcomes) if len(tally.outcomes) <= most else most - 1
    for outcome in tally.outcomes[:listed]:
        yield _Row(_described(outcome), list(map(str, outcome.counts)))
    if others := tally.outcomes[listed:]:
        counts = map(sum, zip(*(outcome.counts for outcome in others), strict=True))
        yield _Row(((plural(len(others), "other outcome"), ""),), list(map(str, counts)))
    if tally.outcomes:
        yield _Row((), ())


def _described(outcome: Outcome) -> Spans:
    """An outcome with an example: the start of a text, or a reply's calls beneath their names."""
    example = outcome.example
    if example.cut_off:
        return ((outcome.name, "warning"),)
    if not example.tools:
        return ((example.name(2 * _WIDEST_LABEL), ""),)
    if not any(call.input for call in example.reply.calls):
        return ((outcome.name, "call"),)
    calls = separated(map(call_spans, example.reply.calls), (", ", ""))
    return (outcome.name, "call"), ("\n  ", ""), *restyled(calls, "dim")


def _sum_rows(tally: Tally) -> Iterator[_Row]:
    variants = tally.variants
    if tally.when:
        yield _Row(((tally.when, "bold"),), list(map(_rate, variants)), "bold")
        yield _Row((("  95% interval", "dim"),), [interval_text(variant.interval) for variant in variants], "dim")
        if any(variant.undecided for variant in variants):
            yield _Row((("  undecided", "dim"),), [str(variant.undecided) for variant in variants], "dim")
    else:
        yield _Row((("samples", "dim"),), [str(variant.samples) for variant in variants])
    yield _Row((("median time", "dim"),), [elapsed(variant.median_ms) for variant in variants])
    yield _Row((("cost", "dim"),), [dollars(variant.usd) for variant in variants])


def _rate(variant: VariantTally) -> str:
    return f"{variant.hits} of {variant.samples - variant.undecided}"


def failure_lines(tally: Tally) -> list[Spans]:
    return [((f"{each.name} failed: {each.failure}", "error"),) for each in tally.variants if each.failure]


def verdict_lines(tally: Tally) -> list[Spans]:
    """Whether the rates differ beyond chance. It is for the end, since a test that is watched passes by luck."""
    names = [variant.name for variant in tally.variants]
    if not tally.when or sum(variant.samples > 0 for variant in tally.variants) < 2:
        return []
    if not tally.leads:
        return [(("Any difference is within chance. More samples may show a small one.", "bold"),)]
    return [
        ((f"The rate is higher for {names[higher]} than for {names[lower]}, beyond chance.", "good"),)
        for higher, lower in tally.leads
    ]
