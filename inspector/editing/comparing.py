"""What the request or the draft in view can be compared with, and the two sides that a choice gives."""

from typing import NamedTuple

from msgspec.structs import replace

from inspector.api.exchange import Exchange
from inspector.editing.turns import sendable
from inspector.editing.view import View
from inspector.editing.workspace import Workspace
from inspector.session.effect import Effect, effect_between, effect_between_reports
from inspector.session.report import Report


class ComparedPair(NamedTuple):
    old: Exchange
    new: Exchange
    old_name: str
    new_name: str
    effect: Effect  # of sending the new one after the old


class ComparisonChoice:
    """The choice of a request to compare a view with. It keeps what it needs of the workspace, for a worker to use."""

    def __init__(self, workspace: Workspace, view: View) -> None:
        self._view = view
        self._earlier = None if view.effect else workspace.earlier_replies.get(view.report.number)
        self._unedited = workspace.draft.base
        self._asked = sendable(workspace.draft)
        self._origins = workspace.session.origins
        self._is_traffic = workspace.is_traffic

    @property
    def subject(self) -> str:
        return "the draft" if self._view.effect else f"request {self._view.report.number}"

    @property
    def usual(self) -> int:
        """The number of the request that is most likely meant."""
        report = self._view.report
        if self._view.effect:
            return report.number
        if self._earlier:
            return self._earlier.number
        if report.number == 1:
            return 2
        return report.against or report.number - 1

    @property
    def notes(self) -> dict[int, str]:
        """What requests are to the one in view, by their numbers. A resend and its original look alike without this."""
        report = self._view.report
        if self._view.effect:
            return {report.number: "before your edits"}
        notes = {report.number: "the one in view"}
        if self._earlier:
            notes[self._earlier.number] = "the earlier reply"
        elif report.against:
            notes[report.against] = f"the one that request {report.number} continues"
        return notes

    def pair_with(self, other: Report) -> ComparedPair:
        view = self._view
        old = other.whole_exchange
        new = Exchange(view.request) if view.effect else view.report.whole_exchange
        has_earlier_reply = False
        if view.effect and other is view.report:  # a draft has no reply to compare with
            old = Exchange(other.request.with_messages(self._unedited.messages))
        elif self._earlier and self._earlier.number == other.number:
            has_earlier_reply = True
            old = self._earlier.exchange
            new = replace(new, request=self._asked)
        if view.effect or has_earlier_reply:
            effect = effect_between(old.request, new.request, self._origins)
        else:
            effect = effect_between_reports(other, view.report, self._origins)
        old_name = f"request {other.number}" if self._is_traffic else "as opened"
        return ComparedPair(old=old, new=new, old_name=old_name, new_name=self.subject, effect=effect)
