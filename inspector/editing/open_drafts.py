"""The drafts that are open on one log's requests, each with a backup while it is unsaved."""

from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from msgspec.structs import replace

from inspector.api.request import Request
from inspector.base.errors import InputError
from inspector.editing.draft import Draft, OpenForms, Unfinished
from inspector.editing.recovery import Backup, BackupFile
from inspector.session.report import Report


class _Work(NamedTuple):
    """All that a backup keeps of a draft, at one moment."""

    request: Request
    unfinished: Unfinished | None
    open_forms: OpenForms
    is_chat: bool

    @classmethod
    def of(cls, draft: Draft) -> "_Work":
        return cls(draft.request, draft.unfinished, draft.open_forms, draft.is_chat)


class Drafts:
    """The drafts of one log's requests, and their backups.

    Only the UI thread edits them. Any thread may back them up.
    """

    def __init__(self, name: str, *, of_a_log: bool) -> None:
        """`name` identifies what is open from one run to the next."""
        self.held: Report | None = None  # a request of an agent that has yet to leave
        self._name = name
        self._of_a_log = of_a_log
        self._by_report: dict[Report, Draft] = {}
        self._files: dict[Draft, BackupFile] = {}
        self._backed_up: dict[Draft, _Work] = {}
        self._writing = Lock()

    def of(self, report: Report) -> Draft:
        if report not in self._by_report:
            self._by_report[report] = Draft(report.request)
        return self._by_report[report]

    def begin(self, report: Report, draft: Draft) -> None:
        """Gives a report a draft that holds more than its request."""
        self._by_report[report] = draft

    def move(self, old: Report, new: Report) -> Draft:
        """Gives a draft, with its undo history, to the report that its request now has."""
        draft = self.of(old)
        self._by_report[new] = draft
        del self._by_report[old]
        return draft

    def worked_on(self) -> list[Report]:
        return [report for report, draft in self._by_report.items() if draft.has_history or draft.unsaved]

    def forget_untouched(self) -> None:
        self._by_report = {report: self._by_report[report] for report in self.worked_on()}

    @property
    def unsaved(self) -> dict[Report, Draft]:
        drafts = self._by_report.copy()  # the UI thread may be adding one
        return {report: draft for report, draft in drafts.items() if draft.unsaved}

    # Backups

    @property
    def need_backup(self) -> bool:
        """Whether the backups are out of date, as when a recovered draft was saved and its old file must go."""
        work = {draft: _Work.of(draft) for draft in self.unsaved.values()}
        return self._backed_up != work or len(self._files) > len(work)

    def keep_in(self, file: BackupFile, draft: Draft) -> None:
        """Has a recovered draft go on being backed up where it was."""
        with self._writing:
            if draft in self._files:
                self._files[draft].release()
            self._files[draft] = file
            self._backed_up.pop(draft, None)

    def hand_to_editor(self, report: Report, unfinished: Unfinished, text: str) -> Path:
        """A file with the text, which belongs to the draft's backup from now on. Raises `InputError`."""
        draft = self.of(report)
        with self._writing:
            file = self._file_of(draft).write_for_editor(unfinished, text)
            draft.unfinished = unfinished
            self._write(report, draft)
        return file

    def back_up(self) -> None:
        """Writes those that have changed, and deletes the backups of those that were saved. Raises `InputError`."""
        with self._writing:
            unsaved = self.unsaved
            for report, draft in unsaved.items():
                self._write(report, draft)
            for draft in self._files.keys() - set(unsaved.values()):
                self._files.pop(draft).delete()
                self._backed_up.pop(draft, None)

    def _write(self, report: Report, draft: Draft) -> None:
        work = _Work.of(draft)
        request, unfinished, open_forms, is_chat = work
        if self._backed_up.get(draft) == work:
            return
        logged = report.request if self._of_a_log else None
        file = self._file_of(draft)
        backup = Backup.of(request, name=self._name, number=report.number, logged=logged, unfinished=unfinished)
        file.write(replace(backup, open_forms=open_forms, is_chat=is_chat))
        if unfinished is None or unfinished.text is not None:
            file.delete_editor_file()
        self._backed_up[draft] = work

    def _file_of(self, draft: Draft) -> BackupFile:
        if draft not in self._files:
            self._files[draft] = BackupFile()
        return self._files[draft]

    def discard(self) -> None:
        for draft in self.unsaved.values():
            draft.give_up()
        self.back_up()

    def leave_for_next_run(self) -> None:
        """Backs the drafts up and releases them as the app ends. No one is left to tell of a failure."""
        with suppress(InputError):
            self.back_up()
        with self._writing:
            for file in self._files.values():
                file.release()
