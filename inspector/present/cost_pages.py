"""The pages of the cost screen. Each is worked out when it is first asked for."""

from collections.abc import Sequence
from enum import StrEnum
from functools import cached_property

from msgspec.structs import replace

from inspector.logs.log import Log
from inspector.present.context import compactions_tree, context_tree
from inspector.present.spending import BillWording
from inspector.present.trees import FigureTree
from inspector.prompt.prompt import Prompt
from inspector.session.labels import Labeller
from inspector.session.report import Report
from inspector.spending.client_total import client_total
from inspector.spending.compactions import compactions_in
from inspector.spending.spending import spending_of


class CostPage(StrEnum):
    CONTEXT = "context"
    BILL = "bill"
    SOURCES = "sources"
    PROMPTS = "prompts"
    RESULTS = "results"
    UNUSED = "unused"
    COMPACTIONS = "compactions"


class CostPages:
    def __init__(self, log: Log, reports: Sequence[Report], labels: Labeller, report: Report, prompt: Prompt) -> None:
        """`prompt` is the one in view: that of `report`, or of a draft made from it."""
        self._log = log
        self._reports = reports
        self._labels = labels
        self._report = report
        self._prompt = prompt
        self._trees: dict[CostPage, FigureTree] = {}

    def tree(self, page: CostPage) -> FigureTree:
        if page not in self._trees:
            self._trees[page] = self._make(page)
        return self._trees[page]

    @cached_property
    def _wording(self) -> BillWording:
        return BillWording(self._reports, self._labels, spending_of(self._reports))

    def _make(self, page: CostPage) -> FigureTree:
        match page:
            case CostPage.CONTEXT:
                return self._context()
            case CostPage.BILL:
                cautions = self._wording.cautions(client_total(self._log))
                return replace(self._wording.bill(), title=self._wording.headline(), notes=cautions)
            case CostPage.SOURCES:
                return self._wording.sources()
            case CostPage.PROMPTS:
                return self._wording.prompts()
            case CostPage.RESULTS:
                return self._wording.results()
            case CostPage.UNUSED:
                return self._wording.unused_tools()
            case CostPage.COMPACTIONS:
                return compactions_tree(compactions_in(self._reports))

    def _context(self) -> FigureTree:
        number = self._report.number
        name = f"request {number}" if len(self._reports) > 1 else "the request"
        return context_tree(self._prompt, self._reports[:number], name)
