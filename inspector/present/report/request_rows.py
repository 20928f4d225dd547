"""The table of a log's requests: its columns, what each says of a request, and how each sorts."""

from collections.abc import Callable, Sequence
from string import ascii_lowercase
from typing import NamedTuple

from inspector.api.wording import dollars, plural, token_figure
from inspector.present.report.how_it_fared import event_of, trouble_of
from inspector.present.spans import DOT, Span, Spans, stacked, text_of
from inspector.present.table import Column, Table
from inspector.session.labels import Labeller, fold_counts
from inspector.session.report import Report, Status

_MOST_DECIMALS = 4  # of a cost
_LEAST_DIGITS = 4  # of the column of numbers


_AGENT_ROLES = ("blue", "pink", "teal", "violet", "accent")  # none of them means good, bad or cached


class RequestRow(NamedTuple):
    """One request, or a run of token counts."""

    reports: list[Report]
    agent: str
    short_agent: str

    @property
    def report(self) -> Report:
        return self.reports[0]


def request_rows(reports: Sequence[Report], labels: Labeller) -> list[RequestRow]:
    rows = []
    for group in fold_counts(reports):
        conversation = group[0].conversation
        rows.append(RequestRow(group, agent=labels.name(conversation), short_agent=labels.topic(conversation)))
    return rows


def request_table(rows: Sequence[RequestRow]) -> Table[RequestRow]:
    """The table for these rows, in their order. An agent or a model that is the same in all of them gets no column."""
    digits = len(str(rows[-1].reports[-1].number)) if rows else 0
    number = Column(
        title="#",
        width=max(_LEAST_DIGITS, digits),
        cell=_number,
        sort_key=lambda row: row.report.number,
        is_figure=True,
        gap=0,
    )
    varying = [column for column in (_AGENT, _MODEL) if _varies(column, rows)]
    return Table([number, _TIME, *varying, _LABEL, *_FIGURES], sorted_by=number)


def _varies(column: Column[RequestRow], rows: Sequence[RequestRow]) -> bool:
    return column.sort_key is not None and len(set(map(column.sort_key, rows))) > 1


def in_words(row: RequestRow) -> Spans:
    """A row in full, since the label's column may have had to cut it."""
    letter, role = agent_of(row.report)
    what: Spans = (
        (f"#{row.report.number} ", "bold"),
        (label_of(row.reports), ""),
        DOT,
        (f"{letter}: {row.agent}", role),
    )
    return stacked(filter(None, (trouble_of(row.report), what)))


def matches(row: RequestRow, words: list[str]) -> bool:
    """Whether each of the words, in lower case, is somewhere in what the row says."""
    report = row.report
    trouble = text_of(trouble_of(report))
    kind = "error" if report.status.is_failure else ""
    text = f"{row.agent} {report.request.model_id} {label_of(row.reports)} {report.label.kind} {trouble} {kind}"
    return all(word in text.casefold() for word in words)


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


def _label(row: RequestRow) -> Spans:
    if trouble := trouble_of(row.report, brief=True):
        return (*trouble, (f" · {label_of(row.reports)}", "dim"))
    sign, role = event_of(row.report)
    is_count = row.report.status is Status.COUNTED
    return (f"{sign:2}", role), (label_of(row.reports), "dim" if is_count else "")


def _token_column(title: str, tokens_of: Callable[[Report], int], role: str, needs: int) -> Column[RequestRow]:
    def tokens(row: RequestRow) -> int:
        if row.report.billed:
            return tokens_of(row.report)
        return 0

    def cell(row: RequestRow) -> Spans:
        if not row.report.billed:
            return (("-", "dim"),)
        figure = token_figure(tokens(row), estimated=row.report.estimated)
        return ((figure, role if tokens(row) else "dim"),)

    return Column(title=title, width=8, cell=cell, sort_key=tokens, descends=True, is_figure=True, needs=needs)


def _cost(row: RequestRow) -> Spans:
    report = row.report
    if not report.billed:
        return (("-", "dim"),)
    if report.cost is None:
        return (("?", "dim"),)
    cost = dollars(report.cost, estimated=report.estimated)
    whole, _, decimals = cost.partition(".")
    return ((f"{whole}.{decimals:<{_MOST_DECIMALS}}", ""),)  # the points stand beneath each other


_TIME = Column(title="time", width=8, cell=_time, sort_key=_timestamp)
_AGENT = Column(title="agent", width=10, cell=_agent, sort_key=lambda row: row.report.conversation, stretch=1)
_MODEL = Column(title="model", width=10, cell=_model, sort_key=lambda row: row.report.request.model_id, needs=78)
_LABEL = Column(title="label", width=20, cell=_label, sort_key=lambda row: text_of(_label(row)), stretch=3)
_FIGURES = (
    _token_column("tokens", lambda report: report.usage.total, role="", needs=0),
    _token_column("read", lambda report: report.usage.read, role="read", needs=110),
    _token_column("written", lambda report: report.usage.write, role="written", needs=110),
    _token_column("uncached", lambda report: report.usage.uncached, role="", needs=130),
    _token_column("output", lambda report: report.usage.output, role="", needs=150),
    Column(title="cost", width=9, cell=_cost, sort_key=lambda row: row.report.cost or 0, descends=True, is_figure=True),
)


def agent_of(report: Report) -> Span:
    """A letter and a colour for each conversation. They repeat in a log that has very many."""
    index = report.conversation - 1
    return ascii_lowercase[index % len(ascii_lowercase)], _AGENT_ROLES[index % len(_AGENT_ROLES)]


def label_of(group: Sequence[Report]) -> str:
    """The label of one request, or of a run of token counts."""
    if len(group) > 1:
        return plural(len(group), "token count")
    report = group[0]
    if report.exchange.edited:
        return f"edited: {report.label.text}"
    return report.label.text
