"""The analysis of the calls that one run adds to a log."""

from collections.abc import Collection, Iterator
from contextlib import suppress

from msgspec.structs import replace

from inspector.base.errors import InputError
from inspector.live.journal import Journal, mark_of
from inspector.logs.log import Log
from inspector.session.report import Report
from inspector.session.session import Session


class RunReader:
    """Others may write to the log before and during the run. A request has the number that it has there."""

    def __init__(self, journal: Journal, ignore: Collection[str] = (), *, offline: bool) -> None:
        self._journal = journal
        self._ignore = ignore
        self._offline = offline
        self._size_read = 0
        self._reports: list[Report] = []

    def reports(self) -> list[Report]:
        """Those of this run, as far as they are logged."""
        size = self._journal.size
        if size and size != self._size_read and self._journal.appended:
            self._size_read = size
            with suppress(InputError):  # all that it holds is half a line, which a full disk left
                self._reports = list(self._read())
        return self._reports

    def _read(self) -> Iterator[Report]:
        session = Session(self._ignore)
        unseen = self._journal.appended.copy()
        for exchange in Log(str(self._journal.file)).read():
            if unseen[mark := mark_of(exchange)]:
                unseen[mark] -= 1
                yield session.add(exchange)
            elif self._offline or exchange.simulated:  # it filled another cache than ours, so it counts as failed
                session.add(replace(exchange, status=None, response=None, failure="Made by another run."))
            else:
                session.add(exchange)
