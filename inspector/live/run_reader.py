"""The analysis of the calls that one run adds to a log."""

from collections.abc import Collection
from contextlib import suppress

from inspector.api.errors import InputError
from inspector.live.journal import Journal
from inspector.logs.log import Log
from inspector.session.report import Report
from inspector.session.session import Session


class RunReader:
    """Make it before the run: what the log holds by then is only the context of what follows."""

    def __init__(self, journal: Journal, ignore: Collection[str] = ()) -> None:
        self._journal = journal
        self._ignore = ignore
        self._size_read = 0
        self._reports: list[Report] = []
        self._earlier = len(self._all_reports())

    def reports(self) -> list[Report]:
        """Those of this run, as far as they are logged."""
        return self._all_reports()[self._earlier :]

    def _all_reports(self) -> list[Report]:
        size = self._journal.size
        if size and size != self._size_read:
            self._size_read = size
            with suppress(InputError):  # all that it holds is half a line, which a full disk left
                self._reports = list(Session(self._ignore).read(Log(str(self._journal.file))))
        return self._reports
