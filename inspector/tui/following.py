"""Reads logs in the background, and shows what arrives."""

from collections.abc import Iterator

from textual.worker import Worker, get_current_worker

from inspector.api.wording import plural
from inspector.editing.workbench import Workbench
from inspector.session.report import Report
from inspector.tui.desk import Desk

_POLL = 0.2  # seconds


class Following(Desk):
    _reader: Worker[None] | None = None
    _shown: tuple[object, ...] = ()
    _remarks: tuple[Workbench, int] | None = None

    def on_mount(self) -> None:
        self.call_after_refresh(self._poll)
        self.set_interval(_POLL, self._poll)

    def _poll(self) -> None:
        bench = self.bench
        if not self._reader or self._reader.is_finished:
            reports = bench.load() if bench.loading else bench.catch_up() if bench.has_grown() else None
            self._reader = self.run_worker(lambda: _drain(reports), group="read", thread=True) if reports else None
        state = bench, bench.session, len(bench.session.reports), bench.loading
        if state == self._shown or self.in_flow or "idle" not in self.conditions():
            return
        self._shown, newest = state, bench.reports[-1].number
        if newest != bench.number and (self.following or (self.untouched and not bench.loading and not bench.sends)):
            self.go_to_request(newest)
        elif self.view.report is not bench.report:  # the file was read afresh
            self.show(bench.view())
        else:
            self.show_surroundings()
        self.untouched &= bench.loading
        self._show_remarks()

    def _show_remarks(self) -> None:
        log = self.bench.log
        if (remarks := log.remarks) and not self.bench.loading and self._remarks != (self.bench, len(remarks)):
            self._remarks = self.bench, len(remarks)
            more = f" (and {plural(len(remarks) - 1, 'more remark')}; `inspector check` lists them)"
            self.say(remarks[0] + (more if remarks[1:] else ""), "warning" if log.problems or log.notices else "dim")


def _drain(reports: Iterator[Report]) -> None:
    worker = get_current_worker()
    for _ in reports:
        if worker.is_cancelled:
            return
