"""Keeps the user's work and hands it on: saving, backups, the question on quitting, exports and copies."""

import asyncio
import os
import shlex
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from inspector.api.request import Request
from inspector.api.wording import plural, visible
from inspector.base.errors import InputError
from inspector.base.files import write_atomically
from inspector.editing.export import as_curl, as_json, as_python
from inspector.editing.recent import remember
from inspector.editing.saving import file_named, would_replace
from inspector.editing.turns import sendable
from inspector.editing.workspace import Workspace
from inspector.logs.log import Document
from inspector.present.request.markdown import as_markdown
from inspector.present.spans import sentence, stacked
from inspector.tui.controller import Controller, flow
from inspector.tui.screens.dialogs import Ask, Menu, MenuEntry, Page
from inspector.tui.svg import screen_as_svg

_REDACTED = "the diagnosis, without the content"
_BACKUP_INTERVAL = 0.5  # seconds: the most typing that a crash can cost


class ExportController(Controller):
    NAME = "export"

    _is_saving = False
    _backup_failure = ""

    def on_mount(self) -> None:
        self.run_worker(self._keep_backing_up(), group="backups")

    # Saving

    def action_save(self) -> None:
        """Saves the draft. This is no flow, so it also works during one, as when a reply is streaming."""

        async def save() -> None:
            try:
                await self._save()
            except InputError as error:
                self.say(str(error), "error")
            finally:
                self._is_saving = False

        if not self._is_saving and self.host.editor.accept():
            self._is_saving = True
            self.run_worker(save(), group="saving")

    async def _save(self, *, rename: bool = False) -> bool:
        """Writes the draft to its file, or to one that the user names. Gives False if they backed out."""
        workspace = self.workspace
        draft = workspace.draft
        document = draft.document
        if document and not rename:
            file = document.path
        else:
            name = await self.ask(Ask("Save as", value=self._suggested_name(".json"), verb="save"))
            if not name:
                return False
            file = file_named(name)
        if not await self._may_write(file, document):
            return False
        workspace.save(draft, file)
        remember(file)
        self.host.refresh_status()
        said = f"Saved {file}."
        if self.view.waiting and draft.request.messages:
            said += " It ends at the last user turn, so it can be sent. What follows comes back when you open it."
        self.say(said, "good")
        return True

    def _suggested_name(self, suffix: str) -> str:
        if self.workspace.log.is_authored:
            return f"request{suffix}"
        return f"request-{self.workspace.number}{suffix}"

    async def _may_write(self, file: Path, document: Document | None = None) -> bool:
        if not await asyncio.to_thread(would_replace, file, document):
            return True
        why = "already exists"
        if document and document.path == file:
            why = "has changed since it was opened"
        return bool(await self.ask(Page("Replace the file?", ((f"{file} {why}.", ""),), {"y": "replace it"})))

    # Backups

    async def _keep_backing_up(self) -> None:
        """Backs drafts up by the clock, and not after a pause in the typing, which may never come."""
        while True:
            await asyncio.sleep(_BACKUP_INTERVAL)
            for workspace in self.host.files:
                if workspace.drafts.need_backup:
                    await self._back_up(workspace)

    async def _back_up(self, workspace: Workspace) -> None:
        try:
            await asyncio.to_thread(workspace.drafts.back_up)
        except InputError as error:
            if str(error) != self._backup_failure:
                self.say(f"The draft has no backup: {error}", "warning")
            self._backup_failure = str(error)
        else:
            self._backup_failure = ""

    # Quitting

    async def may_quit(self) -> bool:
        while unsaved := [workspace for workspace in self.host.files if workspace.drafts.unsaved]:
            names = ", ".join(workspace.title for workspace in unsaved)
            offers = {}
            draft = self.workspace.draft
            if unsaved == [self.workspace] and draft.can_be_saved and self.screen.is_active:
                offers["s"] = "save"
            offers |= {"k": "keep for next time", "d": "discard"}
            lines = [f"There are unsaved changes to {names}."]
            lines += [f"You left text in “{title}”." for title in draft.open_forms]
            page = Page("Unsaved changes", stacked(((line, ""),) for line in lines), offers)
            match await self.ask(page):
                case "s":  # and ask again, if another request of the log has a draft too
                    if not self.host.editor.accept() or not await self._save():
                        return False
                case "k":
                    self._keep(unsaved)
                    return True
                case "d":
                    for workspace in unsaved:
                        workspace.drafts.discard()
                case _:
                    return False
        return True

    def _keep(self, workspaces: list[Workspace]) -> None:
        try:
            for workspace in workspaces:
                workspace.drafts.back_up()
        except InputError as error:
            raise InputError(f"The draft cannot be kept: {error}") from None

    # Exporting

    def action_copy(self) -> None:
        text, what = self.rows.copied()
        self._copy(text, what)

    def _copy(self, text: str, what: str) -> None:
        self.app.copy_to_clipboard(visible(text))
        self.say(f"Copied {what}, {plural(len(text), 'character')}.", "good")

    @flow
    async def action_menu(self) -> None:
        save_as = partial(self._save, rename=True)
        entries: list[MenuEntry[Callable[[], Awaitable[object]]]] = [
            MenuEntry("s", "Save as", "the request as it is, to go on editing", save_as),
            MenuEntry("n", "JSON", "without credentials", partial(self._request, "JSON", ".json", as_json)),
            MenuEntry("p", "Python", "a program that sends it", partial(self._request, "Python", ".py", as_python)),
            MenuEntry("c", "curl", "a command that sends it", partial(self._request, "curl", ".sh", as_curl)),
            MenuEntry("h", "Web page", "both sides in one HTML file, to send to someone", self._web_page),
            MenuEntry("m", "Markdown", "both sides and the problems, for a bug report", self._markdown),
            MenuEntry("v", "SVG", "a picture of the screen", self._picture),
            MenuEntry("r", "Redacted log", "all requests, without their content", self._redacted_log),
            MenuEntry("l", "Lesson", "the requests in view, to teach with", self._lesson),
        ]
        log = self.workspace.log
        if log.path and not log.is_authored:
            entries.append(MenuEntry("g", "Rerun", "a command that goes live from this request", self._rerun))
        export = await self.ask(Menu("Export", entries))
        if export:
            await export()

    async def _request(self, kind: str, suffix: str, write: Callable[[Request], str]) -> None:
        await self._offer(
            kind, self._suggested_name(suffix), await asyncio.to_thread(write, sendable(self.workspace.draft))
        )

    async def _markdown(self) -> None:
        view = self.view
        write = partial(as_markdown, view.prompt, view.findings, view.miss, view.lost)
        text = await asyncio.to_thread(write, continues=view.miss_continues, firm=view.miss_is_firm)
        await self._offer("Markdown", self._suggested_name(".md"), text)

    async def _web_page(self) -> None:
        """Asks what the page should hold, and exports it."""
        from inspector.lessons.courses import open_lesson  # slow to import, like those below
        from inspector.page.course_page import lesson_page
        from inspector.page.log_page import log_page
        from inspector.page.request_page import request_page
        from inspector.page.source import PageSource

        workspace = self.workspace
        source = PageSource.of(workspace)
        request_name = self._suggested_name(".html")
        of_request = partial(request_page, at=self.view.at)
        entries = [
            MenuEntry("h", "This request", "with your edits", (lambda: of_request(source), request_name)),
            MenuEntry("r", "This request, redacted", _REDACTED, (lambda: of_request(source.redacted()), request_name)),
        ]
        if len(workspace.reports) > 1:
            about = "its story and every request, as logged"
            entries += [
                MenuEntry("l", "The whole log", about, (lambda: log_page(source), "log.html")),
                MenuEntry("x", "The whole log, redacted", _REDACTED, (lambda: log_page(source.redacted()), "log.html")),
            ]
        if file := workspace.lesson_file:
            choice = (lambda: lesson_page(open_lesson(file)), "lesson.html")
            entries.insert(0, MenuEntry("e", "This lesson", "every step, with the solution folded", choice))
        if chosen := await self.ask(Menu("Web page", entries)):
            write, name = chosen
            self.say("Making the page…", "dim")
            page = await asyncio.to_thread(write)
            self.say("")
            await self._offer("the page", name, page)

    async def _picture(self) -> None:
        painted = asyncio.Event()  # without the menu
        self.screen.call_after_refresh(painted.set)
        await painted.wait()
        await self._offer("SVG", self._suggested_name(".svg"), screen_as_svg(self.app, self.workspace.title))

    async def _offer(self, kind: str, suggested: str, text: str) -> None:
        """Asks where the text should go, and puts it there."""
        about = sentence("A file name, or nothing for the clipboard.", "dim")
        name = await self.ask(Ask(f"Export {kind}", about, suggested, verb="export"))
        if name == "":
            self._copy(text, kind)
        elif name:
            file = file_named(name)
            self._refuse_open_file(file)
            if await self._may_write(file):
                write_atomically(file, text.encode())
                self.say(f"Wrote {name}.", "good")

    def _refuse_open_file(self, file: Path) -> None:
        """Raises `InputError` where an export would take the place of what it was made from."""
        document = self.workspace.document
        sources = filter(None, (self.workspace.log.path, document and document.path))
        if os.path.realpath(file) in map(os.path.realpath, sources):
            raise InputError(
                "this is the open file, which an export would replace; choose another name", file=str(file)
            )

    async def _redacted_log(self) -> None:
        """Exports the log without its content, after saying what it still holds."""
        from inspector.present.redaction_summary import redaction_lines
        from inspector.redaction.redactor import redact

        workspace = self.workspace
        offers = {"enter": "export", "n": "replace tool names too"}
        answer: str | None = ""
        while answer in ("", "n"):
            lines: list[bytes] = []
            work = partial(
                redact, workspace.reports, lines.append, hide_tool_names=answer == "n", ignore=workspace.session.ignore
            )
            self.say("Redacting…", "dim")
            redaction = await asyncio.to_thread(work)
            self.say("")
            if not redaction.kept_tool_names:
                offers.pop("n", None)
            told = [sentence(line) for line in redaction_lines(redaction, option="`n`")]
            if workspace.drafts.unsaved:
                told.append(sentence("Your unsaved edits are not in it.", "warning"))
            answer = await self.ask(Page("Redacted log", stacked(told), offers))
        if answer:
            await self._offer("the redacted log", self._suggested_name(".redacted.jsonl"), b"".join(lines).decode())

    async def _rerun(self) -> None:
        """Shows the command that reruns the log from the request in view."""
        number = self.workspace.number
        command = f"inspector debug --replies {shlex.quote(self.workspace.log.name)} --live-from {number} -- "
        told = [
            ((command, "call"), ("COMMAND", "dim")),
            (),
            sentence(
                f"Put your agent's command at the end. This log answers the requests before {number}, at no cost,"
                f" and the agent's tools run again. Request {number} is held, and from there on the API answers."
            ),
        ]
        if await self.ask(Page(f"Rerun from request {number}", stacked(told), {"y": "copy"})):
            self._copy(command, "the command")

    async def _lesson(self) -> None:
        from inspector.lessons.starter import lesson_starter

        text = await asyncio.to_thread(lesson_starter, self.workspace, self.cursor)
        await self._offer("the lesson", self._suggested_name(".toml"), text)
