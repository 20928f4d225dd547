"""Reads a log into a session, a little at a time, and goes on reading as the log grows."""

from collections.abc import Collection, Iterator
from math import inf
from threading import Lock
from time import monotonic

from msgspec import Struct

from inspector.api.exchange import Exchange
from inspector.base.errors import InputError
from inspector.logs.log import Log
from inspector.logs.watch import LogChange
from inspector.session.report import Report
from inspector.session.session import Session


class LogSnapshot(Struct, frozen=True, eq=False):
    """What had been read at one moment."""

    session: Session  # a fork, to which nothing is added
    reports: tuple[Report, ...]
    progress: float | None  # from 0 to 1 during the first reading, and None after it
    remarks: tuple[str, ...]
    has_problems: bool  # some of the file could not be read


class LogFollower:
    """One run of a log. It only ever adds requests, so a request's number never comes to mean another.

    If the file is truncated, rewritten or rotated, its new contents get a follower of their own: the successor.
    So do the same contents, if they turn out to be out of order.
    A worker calls `advance`; the UI thread may call `add` meanwhile.
    """

    def __init__(self, log: Log, session: Session, unread: Iterator[Exchange] | None = None) -> None:
        """Follows `log` into a session that holds its first request already."""
        self.log = log
        self.session = session
        self.is_loaded = unread is None
        self.successor: LogFollower | None = None
        self.replaced_by = LogChange.NONE  # what happened to the file, once there is a successor
        self._unread = unread
        self._unreadable: Log | None = None  # the file as it was when it replaced this run and could not be read
        self._has_sends = False
        self._adding = Lock()

    @classmethod
    def starting(cls, log: Log, ignore: Collection[str] = ()) -> "LogFollower":
        """A follower that has read the log's first request. Raises `InputError` if that fails."""
        session = Session(ignore)
        exchanges = log.read()
        session.add(next(exchanges))
        return cls(log, session, exchanges)

    def add(self, exchange: Exchange, after: Report | None = None) -> Report:
        """Adds a call that is not from the log."""
        self._has_sends = True
        with self._adding:
            return self.session.add(exchange, after)

    def replace_session(self, session: Session) -> None:
        with self._adding:
            self.session = session

    def snapshot(self) -> LogSnapshot:
        remarks = self.log.remarks
        if self._unreadable:
            remarks = [f"{self.log.name} holds no request now. This is what it held before.", *remarks]
        with self._adding:
            session = self.session.fork()
        return LogSnapshot(
            session=session,
            reports=tuple(session.reports),
            progress=None if self.is_loaded else self.log.done,
            remarks=tuple(remarks),
            has_problems=bool(self.log.problems or self.log.notices or self._unreadable),
        )

    @property
    def may_have_more(self) -> bool:
        if self.successor:
            return not self.successor.is_loaded
        return not self.is_loaded or (self.log.path is not None and not self.log.is_authored)

    def advance(self, seconds: float = inf) -> bool:
        """Works for about so long on whatever is unread. False if there was nothing to do."""
        if not self.may_have_more:
            return False
        if self.successor:
            return self.successor.advance(seconds)
        if self._unread:
            self._read(self._unread, seconds)
            return True
        change = (self._unreadable or self.log).change()
        if change is LogChange.NONE and self._should_rearrange:
            change = LogChange.REVISED
        if change is LogChange.NONE:
            return False
        if self._unreadable:
            self._start_successor()
        elif change is LogChange.GROWN:
            self._unread = self.log.read()
            self._read(self._unread, seconds)
        else:
            self.replaced_by = change
            self._start_successor()
        return True

    @property
    def _should_rearrange(self) -> bool:
        """Whether to read the file again, in order. That is not done if it would leave the user's own sends behind."""
        return self.log.needs_arranging and not self._has_sends and not self._unreadable

    def _read(self, exchanges: Iterator[Exchange], seconds: float) -> None:
        deadline = monotonic() + seconds
        try:
            for exchange in exchanges:
                with self._adding:
                    self.session.add(exchange)
                if monotonic() > deadline:
                    return
        except InputError as error:
            self.log.problems.append(error)
        self._unread = None
        self.is_loaded = True

    def _start_successor(self) -> None:
        log = self.log.reopened()
        try:
            self.successor = LogFollower.starting(log, self.session.ignore)
            self._unreadable = None
        except InputError:  # emptied, or caught half-written: its next change brings another try
            self._unreadable = log
