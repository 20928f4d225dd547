"""Two runs in words: where they part, and their calls, time and cost side by side."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from inspector.api.path import spell
from inspector.api.wording import dollars, elapsed, excerpt, plural, request_numbers, token_figure
from inspector.present.lines import padded, spread, width_of
from inspector.present.request.differences import difference_lines
from inspector.present.spans import Spans, indented_by, text_of
from inspector.session.runs import Change, Parting, RunComparison, RunFigures

_DIFFERENCES_SHOWN = 6  # of the first parting
_LATER_SHOWN = 8
_NAME_WIDTH = 28  # of a tool's or a file's name in the table
_UNKNOWN = "?"


def parting_sentence(parting: Parting, old_name: str, new_name: str) -> str:
    """Where and how two runs differ, such as "at request 3 the model saw something else"."""
    if parting.old is None or parting.new is None:
        name = new_name if parting.new else old_name
        return f"only {name} has its request {parting.scene.number}"
    place = f"request {parting.new.number}"
    if parting.old.number != parting.new.number:
        place += f" ({parting.old.number} of {old_name})"
    return f"at {place} the model {'saw' if parting.change is Change.SAW else 'did'} something else"


def verdict_sentence(comparison: RunComparison, old_name: str, new_name: str) -> str:
    """The comparison in one sentence."""
    if comparison.first is None:
        return "The model saw and did the same in both runs, ids and signatures aside."
    return f"First difference: {parting_sentence(comparison.first, old_name, new_name)}."


def comparison_lines(comparison: RunComparison, old_name: str, new_name: str) -> Iterator[Spans]:
    """The first difference in full, a line for each later one, and the figures of both runs."""
    yield ((verdict_sentence(comparison, old_name, new_name), "bold"),)
    if comparison.first:
        yield from (indented_by(line, 2) for line in _in_full(comparison.first))
    later = comparison.partings[1:]
    if later:
        yield ()
        yield (("After that:", "bold"),)
    for parting in later[:_LATER_SHOWN]:
        yield ((f"  {parting_sentence(parting, old_name, new_name)}: ", ""), (_in_brief(parting), "dim"))
    if len(later) > _LATER_SHOWN:
        yield ((f"  and {len(later) - _LATER_SHOWN:,} more, which --json lists", "dim"),)
    yield ()
    yield from _side_by_side([("", *_headings(old_name, new_name)), *_figure_rows(comparison.old, comparison.new)])


def departure_sentence(departure: Parting) -> str:
    """How one request differs from the recording that was played back."""
    if departure.new is None:
        return f"Request {departure.scene.number} of the recording was not made."
    if departure.old is None:
        return f"Request {departure.scene.number} is not in the recording."
    if departure.change is Change.DID:
        return f"Request {departure.scene.number} did not get its recorded reply."
    return f"Request {departure.scene.number} differs from its recording at {_in_brief(departure)}."


def departure_lines(departures: Sequence[Parting], recording: str) -> Iterator[str]:
    """The requests that differ from their recording, with those that are alike on one line, and the first in full."""
    if not departures:
        return
    yield f"  ✖ The run differs from {recording} in {plural(len(departures), 'request')}."
    kinds: dict[tuple[Change, str], list[Parting]] = defaultdict(list)
    for departure in departures:
        kinds[departure.change, _in_brief(departure) if departure.change is Change.SAW else ""].append(departure)
    for first, *others in kinds.values():
        alike = f" The same for {request_numbers([each.scene.number for each in others])}." if others else ""
        yield f"     {departure_sentence(first)}{alike}"
        if first is departures[0]:
            lines = difference_lines(first.differences[:_DIFFERENCES_SHOWN])
            yield from (text_of(indented_by(line, 7)) for line in lines)


def _headings(old_name: str, new_name: str) -> tuple[str, str]:
    """The files' own names, or the letters of the usage line where those are alike or long."""
    old = PurePath(old_name).name
    new = PurePath(new_name).name
    if old == new or max(len(old), len(new)) > _NAME_WIDTH:
        return "A", "B"
    return old, new


def _in_full(parting: Parting) -> Iterator[Spans]:
    yield ((parting.scene.report.label.text, "dim"),)
    yield from difference_lines(parting.differences[:_DIFFERENCES_SHOWN])
    if hidden := len(parting.differences[_DIFFERENCES_SHOWN:]):
        yield ((f"and {plural(hidden, 'more difference')}", "dim"),)


def _in_brief(parting: Parting) -> str:
    if parting.old is None or parting.new is None:
        return parting.scene.report.label.text
    old_calls = parting.old.report.label.calls
    new_calls = parting.new.report.label.calls
    if parting.change is Change.DID and old_calls != new_calls:
        return f"{new_calls or 'no call'} instead of {old_calls or 'no call'}"
    return excerpt(", ".join(dict.fromkeys(spell(difference.path) for difference in parting.differences)))


def _figure_rows(old: RunFigures, new: RunFigures) -> Iterator[tuple[str, str, str]]:
    """A name and two figures for each row, without the rows in which neither run has anything."""
    tools = [name for name, _ in (old.calls + new.calls).most_common()]
    for (title, ours), (_, theirs) in zip(_figures(old, tools), _figures(new, tools), strict=True):
        if {ours, theirs} - {"0", _UNKNOWN}:
            yield title, ours, theirs


def _figures(figures: RunFigures, tools: list[str]) -> list[tuple[str, str]]:
    summed = figures.totals
    return [
        ("requests", f"{summed.all_requests:,}"),
        ("failed requests", f"{summed.rejected + summed.failed:,}"),
        ("tool calls", f"{figures.calls.total():,}"),
        *((f"  {excerpt(name, _NAME_WIDTH)}", f"{figures.calls[name]:,}") for name in tools),
        ("failed calls", f"{figures.failed_calls:,}"),
        ("time in the model", elapsed(figures.model_ms) or _UNKNOWN),
        ("time in tools", elapsed(figures.tools_ms) or _UNKNOWN),
        ("input tokens", token_figure(summed.input_tokens, estimated=summed.estimated)),
        ("cost", dollars(summed.usd, estimated=summed.estimated, decimals=4)),
    ]


def _side_by_side(rows: list[tuple[str, str, str]]) -> Iterator[Spans]:
    title_width, old_width, new_width = (max(width_of(((row[n], ""),)) for row in rows) for n in range(3))
    for title, old, new in rows:
        role = "bold" if title and old != new else "dim"
        figures = (*spread((), ((old, role),), old_width + 3), *spread((), ((new, role),), new_width + 3))
        yield (*padded(((title, ""),), title_width), *figures)
