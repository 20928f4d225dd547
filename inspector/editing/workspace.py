"""One open file: what has been read of it, the request in view, and the drafts. Only the UI thread changes it."""

import os
from collections.abc import Callable, Collection, Iterator
from enum import Enum, auto
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

from msgspec.structs import replace

from inspector.api.exchange import Exchange
from inspector.api.models import load_catalog
from inspector.api.request import Request
from inspector.base.jsontext import dumps
from inspector.editing import saving, turns
from inspector.editing.draft import Draft, Edit
from inspector.editing.follower import LogFollower, LogSnapshot
from inspector.editing.open_drafts import Drafts
from inspector.editing.view import DraftAnalysis, Footing, View
from inspector.logs.log import Document, Log
from inspector.logs.watch import LogChange
from inspector.rules.rule import Finding
from inspector.session.report import Report
from inspector.session.session import Session

_BEFORE_FIRST_PAINT = 0.08  # seconds of reading: enough for a short log, and too little to be felt
_TRIAL = 0.01  # seconds of reading, which show whether a log is that short


def new_request() -> Log:
    body = {"model": load_catalog().default_model, "max_tokens": 4096, "messages": []}
    return Log("new request", pasted=dumps(body, indent=2))


class Tracking(Enum):
    """Whether the view moves to the newest request by itself."""

    ONCE_LOADED = auto()  # a long log opens at its last request, unless the user has begun to read
    ALWAYS = auto()
    OFF = auto()


class EarlierReply(NamedTuple):
    """The reply that a resend or a rerun has replaced."""

    number: int  # of the request on the timeline whose conversation still has it
    exchange: Exchange  # that conversation, up to and with the reply


class Workspace:
    def __init__(self, follower: LogFollower) -> None:
        self.follower = follower
        self.snapshot = follower.snapshot()
        self.drafts = Drafts(self.name, of_a_log=not follower.log.is_authored)
        self.number = 1
        self.tracking = Tracking.ONCE_LOADED
        if follower.is_loaded:
            self.number = len(self.reports)
            self.tracking = Tracking.OFF
        self.conversation: int | None = None  # the only one to step through
        self.sends = 0
        self.hypothetical = False  # the request in view is yet to be sent, as in a lesson
        self.lesson_file: Path | None = None  # of the lesson whose step it shows
        self.is_earlier_run = False  # the file has been rewritten, and is open again in another workspace
        self._draft_analysis: DraftAnalysis | None = None
        self.earlier_replies: dict[int, EarlierReply] = {}  # by the number of the request that replaced it
        document = follower.log.document
        if document and (conversation := saving.with_kept_end(document.path, self.report.request)):
            self.drafts.begin(self.report, Draft(conversation, is_chat=True))
        self.document = document

    @classmethod
    def opened(cls, log: Log, ignore: Collection[str] = ()) -> Self:
        """A workspace for a log.

        A short log is read at once, and a long one left to the follower. Raises `InputError` for bad input.
        """
        follower = LogFollower.starting(log, ignore)
        follower.advance(_TRIAL)
        if not follower.is_loaded and log.done >= _TRIAL / _BEFORE_FIRST_PAINT:
            follower.advance(_BEFORE_FIRST_PAINT)
        return cls(follower)

    @classmethod
    def read_whole(cls, log: Log, ignore: Collection[str] = ()) -> Self:
        follower = LogFollower.starting(log, ignore)
        follower.advance()
        return cls(follower)

    @classmethod
    def of_session(cls, session: Session, title: str) -> Self:
        """A workspace with no file behind it. The session holds at least one request."""
        return cls(LogFollower(Log(title, pasted=""), session))

    # The log

    @property
    def log(self) -> Log:
        return self.follower.log

    @property
    def session(self) -> Session:
        """The session as it was when the snapshot was taken. No worker changes it."""
        return self.snapshot.session

    @property
    def name(self) -> str:
        """What identifies the workspace from one run to the next."""
        if self.log.path:
            return os.path.abspath(self.log.path)
        return self.log.name

    @property
    def title(self) -> str:
        file = self.document.path if self.document else self.log.path
        title = self.log.name
        if self.log.is_transcript and not self.document:  # its file is named by an id
            title = self.log.client.title or self.session.labels.name(1)
        elif file and file.name:
            title = file.name
        elif title == "-":
            title = "standard input"
        if self.is_earlier_run:
            title += " (earlier run)"
        return title

    @property
    def reports(self) -> tuple[Report, ...]:
        return self.snapshot.reports

    @property
    def visible_reports(self) -> tuple[Report, ...]:
        """The reports that the filter lets through."""
        if self.conversation is None:
            return self.reports
        return tuple(report for report in self.reports if report.conversation == self.conversation)

    @property
    def is_loading(self) -> bool:
        return self.snapshot.progress is not None

    @property
    def is_traffic(self) -> bool:
        """Whether there is a cache to speak of: a lone request that someone wrote has no history."""
        return bool(self.sends) or not self.log.is_authored or len(self.reports) > 1

    @property
    def history(self) -> Session:
        """What the API has seen."""
        if self.is_traffic:
            return self.session
        return self.session.restarted()

    @property
    def holds_work(self) -> bool:
        """Whether closing it would lose something that its file does not have."""
        return bool(self.sends or self.drafts.unsaved)

    def others(self, direction: int, *, wrap: bool = False) -> Iterator[Report]:
        """The visible requests after or before this one, nearest first. With `wrap`, then those on the other side."""
        earlier = self.reports[: self.number - 1]
        later = self.reports[self.number :]
        if direction > 0:
            ahead = later
            behind = earlier
        else:
            ahead = earlier[::-1]
            behind = later[::-1]
        if wrap:
            ahead += behind
        return (report for report in ahead if self.conversation in (None, report.conversation))

    def accept(self, snapshot: LogSnapshot) -> None:
        """Shows a snapshot, unless it is out of date, as one is that was taken just before a send joined the log."""
        if len(snapshot.reports) >= len(self.reports):
            self.snapshot = snapshot

    def show_session(self, session: Session, held: Report | None) -> None:
        """Shows a session that the workspace's owner has analysed. `held` is a request that has yet to leave."""
        self.follower.replace_session(session)
        self.snapshot = self.follower.snapshot()
        self.number = min(self.number, len(self.reports))
        self.drafts.held = held

    def continue_with(self, successor: LogFollower) -> bool:
        """Turns to the file's new contents. False if a send or an edit would have no place in them."""
        snapshot = successor.snapshot()
        new = snapshot.reports
        counterpart = partial(_counterpart, new, may_move=self.follower.replaced_by is LogChange.REVISED)
        worked_on = self.drafts.worked_on()
        moves = {same: report for report in worked_on if (same := counterpart(report))}
        if self.sends or len(moves) < len(worked_on):
            return False
        self.drafts.forget_untouched()
        for same, report in moves.items():
            self.drafts.move(report, same)
        in_view = counterpart(self.report)
        is_at_the_end = self.number == len(self.reports) and self.report not in worked_on
        if in_view is None or (is_at_the_end and in_view.number != self.number):
            in_view = new[-1]
        self.number = in_view.number
        self.follower = successor
        self.snapshot = snapshot
        if self.conversation is not None:
            self.conversation = self.report.conversation
        return True

    # The request in view

    @property
    def report(self) -> Report:
        return self.reports[self.number - 1]

    @property
    def draft(self) -> Draft:
        return self.drafts.of(self.report)

    @property
    def document(self) -> Document | None:
        return self.draft.document

    @document.setter
    def document(self, document: Document | None) -> None:
        self.draft.document = document

    def save(self, draft: Draft, file: Path) -> None:
        """Writes the request that the draft would send. The reply that follows is kept for when the file is opened."""
        request = turns.sendable(draft)
        if self.log.document is None:  # its betas and its model may have stood beside the body
            request = saving.standalone(request)
        draft.document = saving.save(request, file, draft.document)
        saving.keep_end(file, request, draft.request)
        draft.saved = draft.request

    @property
    def unsent(self) -> bool:
        """Whether the request in view never reached the cache."""
        is_still_to_go = self.report is self.drafts.held or (self.hypothetical and not self.sends)
        return self.report.rejected or is_still_to_go

    @property
    def draft_analysis(self) -> DraftAnalysis:
        known = self._draft_analysis
        draft = self.draft
        has_reply = draft.has_joined(self.report.exchange)
        footing = Footing(base=draft.base, unsent=self.unsent, is_chat=draft.is_chat, has_reply=has_reply)
        if known is None or known.report is not self.report or known.footing != footing:
            known = DraftAnalysis(self.session, self.reports, self.report, footing)
            self._draft_analysis = known
        return known

    def deferred_view(self) -> Callable[[], View]:
        """The work of making the view as it is now, for a worker to do."""
        analysis = self.draft_analysis
        if not self.draft.edited:
            return partial(analysis.unedited_view, is_traffic=self.is_traffic)
        request = self.draft.request
        answer = self.report.exchange if self.joining_reply() else None
        return lambda: replace(analysis.view_of(request), answer=answer)

    def view(self) -> View:
        return self.deferred_view()()

    def check(self, request: Request) -> list[Finding]:
        """The findings that another version of the draft would have, if it were sent."""
        return self.draft_analysis.check_for_sending(request)

    # The conversation

    def joining_reply(self) -> Edit | None:
        """The edit that carries a logged request on with its recorded reply, while the draft still ends before that."""
        draft = self.draft
        report = self.report
        if not report.exchange.content or draft.has_joined(report.exchange):
            return None
        if not turns.asks_for_same_turn(draft.request, report.request):
            return None
        edit = turns.with_reply(draft.request, report.exchange)
        return edit._replace(leads_in=True) if edit else None

    def join(self, exchange: Exchange, asked: Request) -> Report:
        """Puts a send on the timeline and goes there. The draft comes along, and goes on with the reply.

        `asked` is the part of the draft that was sent. What followed it stays with the request that had it.
        """
        made_from = self.report
        draft = self.draft
        was_traffic = self.is_traffic
        if not was_traffic:
            self.follower.replace_session(self.history)
        is_rerun = len(asked.messages) < len(turns.sendable(draft).messages)
        old = None
        if is_rerun or turns.reply_to_keep(exchange):
            old = self._branch_off(asked, is_on_timeline=was_traffic)
        if not made_from.exchange.content:  # this is another try at what that one was to replace
            old = old or self.earlier_replies.get(made_from.number)
        after = made_from if was_traffic else None
        if old and not was_traffic:
            after = self.follower.session.reports[old.number - 1]
        report = self.follower.add(exchange, after=after)
        left_behind = Draft(draft.base, is_chat=draft.is_chat, joins=_joined(draft, made_from))
        self.drafts.move(made_from, report)
        if left_behind.is_chat and was_traffic:
            self.drafts.begin(made_from, left_behind)
        if old:
            self.earlier_replies[report.number] = old
        if edit := turns.with_reply(asked, report.exchange, turns.still_queued(draft, asked)):
            draft.apply(edit)
        elif is_rerun:
            draft.apply(Edit(asked, ("messages", len(asked.messages) - 1), "cut off the rest", is_chat=True))
        draft.settle()
        self.snapshot = self.follower.snapshot()
        self.number = report.number
        self.conversation = None
        self.sends += 1
        return report

    def _branch_off(self, asked: Request, *, is_on_timeline: bool) -> EarlierReply | None:
        """Sees to it that the timeline has what follows `asked` in the draft, and gives the first reply of that.

        Turns that were written and never sent go there as a simulated request.
        """
        draft = self.draft
        whole = turns.up_to(draft.request, len(draft.request.messages) - len(turns.still_queued(draft, asked)))
        if joining := self.joining_reply():
            whole = joining.request
        dropped = tuple(whole.messages[len(asked.messages) :])
        if not dropped:
            return None
        old = self._as_it_was()
        is_unedited = [message.raw for message in old.messages[-len(dropped) :]] == [each.raw for each in dropped]
        if not is_unedited:
            old = whole
        number = self.number
        if not (is_unedited and is_on_timeline):
            written = Draft(old, is_chat=True)
            report = self.follower.add(Exchange(turns.sendable(written), simulated=True))
            self.drafts.begin(report, written)
            self.sends += 1
            number = report.number
        question = turns.up_to(old, len(old.messages) - len(dropped))
        response = {"content": [block.value for block in dropped[0].blocks]}
        return EarlierReply(number, Exchange(question, response=response))

    def _as_it_was(self) -> Request:
        """The conversation that the request in view has on the timeline, up to its reply."""
        base = self.draft.base
        if len(base.messages) == len(self.report.request.messages):
            joining = turns.with_reply(base, self.report.exchange)
            return joining.request if joining else base
        waiting = turns.waiting_in(base)
        return turns.up_to(base, waiting.queued) if waiting else base


def _joined(draft: Draft, report: Report) -> Exchange | None:
    """The report's answer, if the draft had its reply before any edit."""
    is_longer = len(draft.base.messages) > len(report.request.messages)
    return report.exchange if is_longer and draft.has_joined(report.exchange) else None


def _counterpart(reports: tuple[Report, ...], old: Report, *, may_move: bool) -> Report | None:
    """The report of the same request in another reading of the file, under the same number if it is there."""
    candidates = reports[old.number - 1 : old.number] + (reports if may_move else ())
    return next((report for report in candidates if report.request.is_same(old.request)), None)
