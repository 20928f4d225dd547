"""The story as a table of requests: its columns, what each says of a request, how each sorts, and its filter."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from math import floor
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.path import REPLY, section_of
from inspector.api.wording import dollars, elapsed, excerpt, joined, plural, token_figure
from inspector.present.lines import wrap
from inspector.present.report.how_it_fared import (
    NO_MARK,
    agent_of,
    event_of,
    failure_and_miss,
    trouble_mark,
    usage_of,
)
from inspector.present.report.log_summary import headline, ranking, waste_lines
from inspector.present.report.story_lines import call_spans, calls_counted, result_spans
from inspector.present.spans import DOT, HANG, Spans, sentence, stacked, text_of
from inspector.present.table import Column, Table
from inspector.prompt.calls import call_title, calls_title
from inspector.rules.rule import Finding
from inspector.rules.troubles.tool_use import call_failed
from inspector.session.conditions import Condition, is_meant_as_condition
from inspector.session.episodes import Episodes, places_gone_wrong, shown_at
from inspector.session.labels import Labeller, fold_counts
from inspector.session.purposes import Purpose
from inspector.session.report import Report
from inspector.session.story import USUAL_ENDS, Scene, Story, time_together
from inspector.session.totals import totals

MOST_LINES = 14  # of a row, so that it fits the smallest screen

_MOST_DECIMALS = 4  # of a cost
_LEAST_DIGITS = 4  # of the column of numbers
_MOST_CALLS = 4  # that are listed in a row
_LONGEST_TEXT = 300  # characters: more than a line holds
_REPLY_LINES = 2
_TROUBLE_LINES = 3
_READABLE = 56  # columns: where the story's own has fewer, its further lines run on beneath the figures
_NOTICEABLE_MS = 1_000  # a shorter time is dimmed, so that the long ones stand out
_WIDE = 110  # columns, from which all of a request's figures fit


class RequestRow(Struct, frozen=True, eq=False, dict=True):
    """One request, or a run of token counts."""

    reports: list[Report]
    scene: Scene  # of the first
    troubles: list[Finding]  # those that end here, less the failed calls, which stand in the row that made them
    agent: str
    short_agent: str

    @property
    def report(self) -> Report:
        return self.reports[0]

    @property
    def has_gone_wrong(self) -> bool:
        """Whether it shows an error, a trouble or a call that failed."""
        has_failed_call = any(call.is_error for call in self.scene.calls)
        return has_failed_call or bool(self.troubles or places_gone_wrong(self.report, ()))

    @property
    def tools_ms(self) -> float | None:
        """The time that its calls took together, if the log tells."""
        return time_together(self.scene.calls)

    @cached_property
    def words(self) -> str:
        """What the filter looks through, in lower case. Of a result it holds the start, as the row does."""
        report = self.report
        scene = self.scene
        parts = [self.agent, report.request.model_id, label_of(self.reports), str(report.label.kind)]
        parts += [scene.prompt, scene.text, scene.stop_reason or "", text_of(failure_and_miss(report))]
        parts += [f"trouble {trouble.rule.name} {trouble.message}" for trouble in report.troubles]
        for call in (*scene.calls, *scene.discarded_calls):
            parts += [text_of(call_spans(call)), excerpt(call.result or "", _LONGEST_TEXT)]
        return " ".join(parts).casefold()


def request_rows(reports: Sequence[Report], story: Story, labels: Labeller) -> list[RequestRow]:
    """The rows for some of a story's requests."""
    ending = Episodes(reports).by_request()
    rows = []
    for group in fold_counts(reports):
        first = group[0]
        findings = [episode.finding for episode in ending.get(first.number, ())]
        row = RequestRow(
            reports=group,
            scene=story.scene(first.number),
            troubles=[finding for finding in findings if finding.rule is not call_failed],
            agent=labels.name(first.conversation),
            short_agent=labels.topic(first.conversation),
        )
        rows.append(row)
    return rows


def request_table(rows: Sequence[RequestRow]) -> Table[RequestRow]:
    """The table for these rows, in their order. A column that would be the same in all of them is left out."""
    digits = len(str(rows[-1].reports[-1].number)) if rows else 0
    number = Column(
        title="#",
        width=max(_LEAST_DIGITS, digits),
        cell=_number,
        sort_key=lambda row: row.report.number,
        is_figure=True,
        gap=0,
    )
    varying = [column for column in (_AGENT_LETTER, _AGENT, _MODEL) if _varies(column, rows)]
    known = [column for column in (_ENDING, _MODEL_TIME, _TOOL_TIME) if _is_filled(column, rows)]
    return Table([number, _TIME, *varying, _STORY, *known, *_FIGURES], sorted_by=number)


def _varies(column: Column[RequestRow], rows: Sequence[RequestRow]) -> bool:
    return column.sort_key is not None and len(set(map(column.sort_key, rows))) > 1


def _is_filled(column: Column[RequestRow], rows: Sequence[RequestRow]) -> bool:
    return any(text_of(column.cell(row)) for row in rows)


def row_test(typed: str) -> Callable[[RequestRow], bool]:
    """The filter for a condition, or for words that must all be in a row. Raises `InputError` for a bad condition."""
    if is_meant_as_condition(typed):
        condition = Condition.parse(typed)
        return lambda row: condition.holds(row.scene) or any(map(condition.holds, map(Scene, row.reports[1:])))
    words = typed.casefold().split()
    return lambda row: all(word in row.words for word in words)


def in_words(row: RequestRow) -> list[Spans]:
    """What a request is and what it used, since narrow tables leave some of that out."""
    report = row.report
    letter, role = agent_of(report)
    what: Spans = (
        (f"#{report.number} ", "bold"),
        (label_of(row.reports), ""),
        DOT,
        (f"{letter}: {row.agent}", role),
    )
    output = f"{report.usage.output:,} output" if report.billed and not report.estimated else ""
    facts = joined(row.scene.stop_reason, usage_of(report), output)
    return [what, ((facts, "dim"),)]


def rows_summary(rows: Sequence[RequestRow], heading: str, most_causes: int) -> Spans:
    """What stands above the rows: their totals, their calls, and the main causes of their misses."""
    reports = [report for row in rows for report in row.reports]
    lines: list[Spans] = [((heading, "bold"), DOT, (headline(totals(reports)), ""))]
    calling = [row.scene for row in rows if row.scene.calls]
    if work_done := joined(calls_counted(calling) if calling else "", slowest_line(rows)):
        lines.append(((work_done, ""),))
    causes = ranking(reports) + waste_lines(reports)
    lines += [((f"▲ {cause}", "warning"),) for cause in causes[:most_causes]]
    return stacked(lines)


def slowest_line(rows: Sequence[RequestRow]) -> str:
    """Names the slowest reply and the slowest calls among some rows, or nothing if they have no times."""
    facts = []
    if timed := [row for row in rows if row.scene.duration_ms]:
        row = max(timed, key=lambda row: row.scene.duration_ms or 0)
        facts.append(f"model {elapsed(row.scene.duration_ms)} (#{row.report.number})")
    if timed := [row for row in rows if row.tools_ms]:
        row = max(timed, key=lambda row: row.tools_ms or 0)
        awaited = [call for call in row.scene.calls if call.duration_ms == row.tools_ms]
        calls = calls_title([call.block for call in awaited or row.scene.calls])
        facts.append(f"{calls} {elapsed(row.tools_ms)} (#{row.report.number})")
    return f"slowest: {', '.join(facts)}" if facts else ""


# The story of a row


def row_lines(row: RequestRow, table: Table[RequestRow], *, follows_on: bool) -> Spans:
    """A row's lines. With `follows_on`, the table also shows the calls whose results the request brings."""
    start, own_width = table.extent_of(_STORY)
    width = own_width if own_width >= _READABLE else table.width - start
    first, *others = _beats(row, follows_on=follows_on)
    opening, *further = wrap(first.spans, own_width, first.most_lines, hang=2)
    further += [line for beat in others for line in wrap(beat.spans, width, beat.most_lines, hang=2)]
    indented = [((" " * start, ""), *line) for line in further]
    return stacked([table.line(row, {_STORY: opening}), *indented])


class _Beat(NamedTuple):
    """One thing that happened at a request."""

    spans: Spans
    most_lines: int = 1


def _beats(row: RequestRow, *, follows_on: bool) -> list[_Beat]:
    """What the request brought, what went wrong with that, the reply, and what went wrong with that."""
    report = row.report
    troubles = row.troubles if follows_on else report.troubles
    of_reply = [trouble for trouble in troubles if section_of(shown_at(trouble)) == REPLY]
    of_request = [trouble for trouble in troubles if trouble not in of_reply]
    outcome = [*map(_trouble, of_request), *_reply(row.scene), *map(_trouble, of_reply)]
    if failure := failure_and_miss(report, brief=True):
        outcome.append(_Beat(failure, _TROUBLE_LINES))
    is_plain_turn = report.label.kind is Purpose.RESULTS and event_of(report) == NO_MARK and not report.exchange.edited
    if is_plain_turn and not report.label.departure and row.scene.reply and outcome:
        return outcome
    return [_Beat(_opening(row)), *outcome]


def _opening(row: RequestRow) -> Spans:
    """The user's prompt, or else what the request is."""
    report = row.report
    label = report.label
    sign, role = event_of(report)
    words = label_of(row.reports) if len(row.reports) > 1 else label.subject
    if label.kind is Purpose.PROMPT:
        words = excerpt(row.scene.prompt, _LONGEST_TEXT) or words
    if label.departure:
        words = f"{label.departure}: {words}"
    if report.exchange.edited:
        words = f"edited: {words}"
    return (f"{sign:2}", role), (words, "bold" if label.kind in (Purpose.PROMPT, Purpose.TASK) else "dim")


def _reply(scene: Scene) -> Iterator[_Beat]:
    if text := excerpt(scene.text, _LONGEST_TEXT):
        yield _Beat((("  ", ""), HANG, (text, "")), _REPLY_LINES)
    failed_first = sorted(scene.calls, key=lambda call: not call.is_error)
    listed = sorted(failed_first[:_MOST_CALLS], key=lambda call: call.index)
    for call in listed:
        called: Spans = (("→ ", "dim"), (call_title(call.block), "call"))
        if call.answer is None:
            yield _Beat(called)
        elif call.is_error:  # the reason gets a line of its own
            yield _Beat(called)
            yield _Beat((("  ", ""), *result_spans(call.answer)))
        else:
            yield _Beat((*called, (" ← ", "dim"), *result_spans(call.answer)))
    if others := [call.block for call in failed_first[_MOST_CALLS:]]:
        yield _Beat(((f"→ and {calls_title(others)}", "dim"),))
    if scene.report.exchange.discarded:
        unmade = calls_title([call.block for call in scene.discarded_calls])
        yield _Beat(((f"■ discarded, so {unmade} did not run" if unmade else "■ discarded", "keyword"),))


def _trouble(trouble: Finding) -> _Beat:
    sign, role = trouble_mark([trouble])
    return _Beat(sentence(f"{sign} {trouble.message}", role), _TROUBLE_LINES)


# The columns


def _number(row: RequestRow) -> Spans:
    return ((str(row.report.number), "dim"),)


def _time(row: RequestRow) -> Spans:
    time = row.report.request.envelope.time
    return ((f"{time:%H:%M:%S}" if time else "", "dim"),)


def _timestamp(row: RequestRow) -> float:
    time = row.report.request.envelope.time
    if time:
        return time.timestamp()
    return 0


def _agent(row: RequestRow) -> Spans:
    letter, role = agent_of(row.report)
    return ((f"{letter} {row.short_agent}", role),)


def _model(row: RequestRow) -> Spans:
    return ((row.report.request.model_id.rpartition("claude-")[2], "dim"),)


def _ending(row: RequestRow) -> Spans:
    reason = row.scene.stop_reason or ""
    return ((reason, "dim" if reason in USUAL_ENDS else "warning"),)


def _time_column(title: str, time_of: Callable[[RequestRow], float | None]) -> Column[RequestRow]:
    def milliseconds(row: RequestRow) -> float:
        return time_of(row) or 0

    def cell(row: RequestRow) -> Spans:
        return ((elapsed(time_of(row)), "bold" if milliseconds(row) >= _NOTICEABLE_MS else "dim"),)

    return Column(title=title, width=8, cell=cell, sort_key=milliseconds, descends=True, is_figure=True)


def _input_tokens(row: RequestRow) -> int:
    return row.report.usage.total if row.report.billed else 0


def _tokens(row: RequestRow) -> Spans:
    if not row.report.billed:
        return (("-", "dim"),)
    return ((token_figure(_input_tokens(row), estimated=row.report.estimated), ""),)


def _share_read(row: RequestRow) -> float:
    return row.report.usage.read / max(1, row.report.usage.total) if row.report.billed else 0


def _cached(row: RequestRow) -> Spans:
    """The share of the input that was read from the cache."""
    report = row.report
    if not report.billed:
        return (("-", "dim"),)
    share = _share_read(row)
    role = "warning" if report.lost_cache else "read" if share else "dim"
    return ((f"{'~' if report.estimated and share else ''}{floor(100 * share)}%", role),)


def _cost(row: RequestRow) -> Spans:
    report = row.report
    if not report.billed:
        return (("-", "dim"),)
    if report.cost is None:
        return (("?", "dim"),)
    cost = dollars(report.cost, estimated=report.estimated)
    whole, _, decimals = cost.partition(".")
    return ((f"{whole}.{decimals:<{_MOST_DECIMALS}}", ""),)  # the points stand beneath each other


_TIME = Column(title="time", width=8, cell=_time, sort_key=_timestamp, needs=_WIDE)
_AGENT = Column(
    title="agent", width=10, cell=_agent, sort_key=lambda row: row.report.conversation, stretch=1, needs=_WIDE
)
_AGENT_LETTER = replace(
    _AGENT, title="", width=1, cell=lambda row: (agent_of(row.report),), stretch=0, needs=0, gives_way_at=_WIDE
)
_MODEL = Column(title="model id", width=10, cell=_model, sort_key=lambda row: row.report.request.model_id, needs=140)
_STORY: Column[RequestRow] = Column(title="story", width=20, cell=_opening, stretch=8)
_ENDING = Column(
    title="ended", width=10, gap=2, cell=_ending, sort_key=lambda row: row.scene.stop_reason or "", needs=130
)
_MODEL_TIME = _time_column("model", lambda row: row.scene.duration_ms)
_TOOL_TIME = _time_column("tools", lambda row: row.tools_ms)
_FIGURES = (
    Column(title="tokens", width=8, cell=_tokens, sort_key=_input_tokens, descends=True, is_figure=True, needs=98),
    Column(title="cached", width=7, cell=_cached, sort_key=_share_read, is_figure=True, needs=98),
    Column(title="cost", width=9, cell=_cost, sort_key=lambda row: row.report.cost or 0, descends=True, is_figure=True),
)


def label_of(group: Sequence[Report]) -> str:
    """The label of one request, or of a run of token counts."""
    if len(group) > 1:
        return plural(len(group), "token count")
    report = group[0]
    if report.exchange.discarded:
        return f"discarded: {report.label.text}"
    if report.exchange.edited or report.exchange.model_content:
        return f"edited: {report.label.text}"
    return report.label.text
