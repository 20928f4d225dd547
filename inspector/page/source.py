"""What a page is made from: a log as it was read, or the same without its content."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.request import Request
from inspector.api.wording import plural
from inspector.editing.follower import LogFollower
from inspector.editing.view import DraftAnalysis, Footing, View
from inspector.editing.workspace import Workspace
from inspector.logs.log import Log
from inspector.present.redaction_summary import redaction_lines
from inspector.redaction.redactor import Redactor
from inspector.session.diff import Difference, changes
from inspector.session.report import Report
from inspector.session.session import Session


class PageSource(Struct, frozen=True):
    title: str
    session: Session
    reports: Sequence[Report]
    is_traffic: bool
    number: int  # of the request in view
    footing: Footing | None = None  # of its draft, if it is shown as in the app
    draft: Request | None = None  # if it was edited
    gaps: Sequence[str] = ()  # what could not be read, or was left out
    is_whole: bool = True  # all of the file could be read
    redaction: Sequence[str] = ()  # what that kept and checked, if it was redacted
    distorted: Mapping[int, Sequence[str]] = {}  # by request, the rules and causes that came or went with redaction

    @classmethod
    def of(cls, workspace: Workspace) -> Self:
        """The workspace as it is now. A worker may go on from here."""
        snapshot = workspace.snapshot
        gaps = [_without_folders(remark, workspace.log) for remark in snapshot.remarks]
        if workspace.is_loading:
            gaps.append("The log was still being read, so later requests are missing.")
        return cls(
            title=workspace.title,
            session=workspace.session,
            reports=workspace.reports,
            is_traffic=workspace.is_traffic,
            number=workspace.number,
            footing=workspace.draft_analysis.footing,
            draft=workspace.draft.request if workspace.draft.edited else None,
            gaps=gaps,
            is_whole=not snapshot.has_problems and not workspace.is_loading,
        )

    @classmethod
    def read(cls, log: Log, session: Session, number: int = 1) -> Self:
        """What has been read of a log, without any reply that the app has kept for its file."""
        workspace = Workspace(LogFollower(log, session))
        return replace(cls.of(workspace), number=number, footing=None, draft=None)

    def view(self) -> View:
        """The request in view, with its edits."""
        report = self.reports[self.number - 1]
        if self.footing is None:
            return self.view_of(report)
        analysis = DraftAnalysis(self.session, self.reports, report, self.footing)
        if self.draft is None:
            return analysis.unedited_view(is_traffic=self.is_traffic)
        return analysis.view_of(self.draft)

    def edits(self) -> list[Difference]:
        if self.footing is None or self.draft is None:
            return []
        return list(changes(self.footing.base, self.draft))

    def view_of(self, report: Report) -> View:
        """A request as it was logged."""
        footing = Footing(base=report.request, unsent=report.rejected, is_chat=False, has_reply=False)
        return DraftAnalysis(self.session, self.reports, report, footing).unedited_view(is_traffic=self.is_traffic)

    def redacted(self) -> "PageSource":
        """The same without its content, its name or the names of its tools. Remarks may quote any of those."""
        redactor = Redactor(self.reports[0], hide_tool_names=True, ignore=self.session.ignore)
        reports = [redactor.add(report) for report in self.reports]
        gaps = []
        if self.gaps:
            what = "The log may lack calls or details." if self.is_whole else "Parts of the log were not read."
            gaps.append(f"{what} Redaction left out {plural(len(self.gaps), 'remark')} on that.")
        redacted = replace(
            self,
            title="Redacted log" if self.is_traffic else "Redacted request",
            session=redactor.session,
            reports=reports,
            footing=self.footing and self.footing._replace(base=redactor.request(self.footing.base)),
            draft=self.draft and redactor.request(self.draft),
            gaps=gaps,
        )
        if self.footing:
            redactor.check(self.number, self.view(), redacted.view())
        result = redactor.result()
        return replace(redacted, redaction=list(redaction_lines(result)), distorted=result.changed)


def _without_folders(remark: str, log: Log) -> str:
    """A remark in which files go by their names within the log's folder, since the rest is the author's machine."""
    if log.path is None:
        return remark
    folders = {log.path.parent, Path(os.path.abspath(log.path)).parent, log.path.resolve().parent}
    for folder in sorted((str(folder) for folder in folders if folder.name), key=len, reverse=True):
        remark = remark.replace(folder + os.sep, "")
    return remark
