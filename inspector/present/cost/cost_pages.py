"""The panel's pages of figures. Each is worked out when it is first asked for."""

from collections.abc import Sequence
from functools import cached_property
from threading import Lock

from msgspec.structs import replace

from inspector.api.wording import plural
from inspector.logs.log import Log
from inspector.present.cost.bill import (
    bill_cautions,
    bill_headline,
    bill_tree,
    prompts_tree,
    results_tree,
    sources_tree,
    unused_tools_tree,
)
from inspector.present.cost.context_sizes import compactions_tree, context_tree
from inspector.present.cost.tools_and_time import time_tree
from inspector.present.cost.trees import CostPage, FigureTree
from inspector.prompt.prompt import Prompt
from inspector.session.labels import Labeller
from inspector.session.report import Report
from inspector.session.story import Story
from inspector.spending.compactions import compactions_in
from inspector.spending.spending import Spending, client_total, spending_of


class CostPages:
    """Makes and keeps the pages of one log. Several threads may ask for them at once."""

    def __init__(self, log: Log, reports: Sequence[Report], labels: Labeller, *, is_loading: bool) -> None:
        self.reports = reports
        self._log = log
        self._labels = labels
        self._is_loading = is_loading
        self._in_view: tuple[Report, Prompt] | None = None
        self._trees: dict[CostPage, FigureTree] = {}
        self._lock = Lock()

    def look_at(self, report: Report, prompt: Prompt) -> None:
        """Sets whose context is shown. `prompt` is that of the report, or of a draft made from it."""
        self._in_view = (report, prompt)
        self._trees.pop(CostPage.CONTEXT, None)

    def tree(self, page: CostPage) -> FigureTree:
        if page not in self._trees:
            tree = self._make(page)
            if self._is_loading and page is not CostPage.CONTEXT:
                tree = replace(tree, notes=[f"Only {plural(len(self.reports), 'request')} had been read.", *tree.notes])
            self._trees[page] = tree
        return self._trees[page]

    def _make(self, page: CostPage) -> FigureTree:
        if page is CostPage.CONTEXT:
            return self._context()
        if page is CostPage.COMPACTIONS:
            return compactions_tree(compactions_in(self.reports))
        with self._lock:
            spending = self._spending
        match page:
            case CostPage.BILL:
                tree = bill_tree(spending, self.reports, self._labels)
                cautions = bill_cautions(spending, self.reports, client_total(self._log))
                return replace(tree, title=bill_headline(spending, self.reports), notes=cautions)
            case CostPage.SOURCES:
                return sources_tree(spending)
            case CostPage.PROMPTS:
                return prompts_tree(spending, self.reports, self._labels)
            case CostPage.RESULTS:
                return results_tree(spending)
            case CostPage.UNUSED:
                return unused_tools_tree(spending)
            case CostPage.TIME:
                return time_tree(Story(self.reports), spending)

    @cached_property
    def _spending(self) -> Spending:
        return spending_of(self.reports)

    def _context(self) -> FigureTree:
        assert self._in_view
        report, prompt = self._in_view
        name = f"request {report.number}" if len(self.reports) > 1 else "the request"
        return context_tree(prompt, self.reports[: report.number], name)
