"""The tally of repeated requests, with the variants side by side."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from inspector.api.wording import dollars, elapsed, excerpt, plural
from inspector.present.lines import one_line, width_of
from inspector.present.report.story_lines import call_spans
from inspector.present.spans import Spans, separated
from inspector.present.table import Column, Table
from inspector.session.tallies import Outcome, Tally, VariantTally

_MOST_OUTCOMES = 6
_LEAST_LABEL = 28  # columns; with less, the variants go by their numbers
_GAP = 3


class _Row(NamedTuple):
    label: Spans
    cells: Sequence[str]
    role: str = ""
    example: Spans = ()


def interval_text(interval: tuple[float, float]) -> str:
    low, high = interval
    return f"{low:.0%} to {high:.0%}"


def tally_lines(tally: Tally, width: int) -> list[Spans]:
    """The table, in lines of at most that width."""
    rows = [*_outcome_rows(tally), *_sum_rows(tally)]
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
    label_width = min(max(_LEAST_LABEL, *(width_of(row.label) for row in rows)), max(1, width - sum(widths)))
    labels: Column[_Row] = Column(title="", width=label_width, cell=lambda row: row.label, gap=0)
    table = Table([labels, *(_column(index, wide) for index, wide in enumerate(widths))], labels)
    for row in rows:
        lines.append(table.line(row) if row.cells else ())
        if row.example:
            lines.append(one_line((("  ", ""), *row.example), width))
    return lines


def _widths(names: Sequence[str], rows: Sequence[_Row]) -> list[int]:
    columns = zip(names, *(row.cells for row in rows if row.cells), strict=True)
    return [_GAP + max(width_of(((cell, ""),)) for cell in column) for column in columns]


def _column(index: int, width: int) -> Column[_Row]:
    return Column(title="", width=width, cell=lambda row: ((row.cells[index], row.role),), is_figure=True, gap=0)


def _outcome_rows(tally: Tally) -> Iterator[_Row]:
    listed = len(tally.outcomes) if len(tally.outcomes) <= _MOST_OUTCOMES else _MOST_OUTCOMES - 1
    for outcome in tally.outcomes[:listed]:
        role = "warning" if outcome.example.cut_off else "call" if outcome.example.tools else ""
        yield _Row(((outcome.name, role),), list(map(str, outcome.counts)), example=_example(outcome))
    if others := tally.outcomes[listed:]:
        counts = map(sum, zip(*(outcome.counts for outcome in others), strict=True))
        yield _Row(((plural(len(others), "other outcome"), ""),), list(map(str, counts)))
    if tally.outcomes:
        yield _Row((), ())


def _example(outcome: Outcome) -> Spans:
    """One of its replies, unless its name says all of that."""
    reply = outcome.example.reply
    if reply.calls:
        return tuple((text, "dim") for text, _ in separated(map(call_spans, reply.calls), (", ", "")))
    text = excerpt(reply.text, 400)
    return () if text in outcome.name else ((text, "dim"),)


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
