"""The keys that export and copy."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from inspector.api.request import Request
from inspector.api.wording import plural, visible
from inspector.base.files import write_atomically
from inspector.editing.export import as_curl, as_json, as_python
from inspector.editing.saving import file_named
from inspector.present.request.markdown import as_markdown
from inspector.present.spans import sentence
from inspector.tui.controller import Controller, flow
from inspector.tui.controllers.saving import Saving
from inspector.tui.screens.dialogs import Ask, Menu, MenuEntry
from inspector.tui.sharing import export_lesson, export_redacted_log
from inspector.tui.svg import screen_as_svg


class Exporting(Controller):
    NAME = "exporting"

    def action_copy(self) -> None:
        text, what = self.main.request_view.copied()
        self._copy(text, what)

    def _copy(self, text: str, what: str) -> None:
        self.app.copy_to_clipboard(visible(text))
        self.say(f"Copied {what}, {plural(len(text), 'character')}.", "good")

    @flow
    async def action_menu(self) -> None:
        save_as = partial(self.main.controller(Saving).save, rename=True)
        entries: list[MenuEntry[Callable[[], Awaitable[object]]]] = [
            MenuEntry("s", "Save as", "the request as it is, to go on editing", save_as),
            MenuEntry("n", "JSON", "without credentials", partial(self._request, "JSON", ".json", as_json)),
            MenuEntry("p", "Python", "a program that sends it", partial(self._request, "Python", ".py", as_python)),
            MenuEntry("c", "curl", "a command that sends it", partial(self._request, "curl", ".sh", as_curl)),
            MenuEntry("m", "Markdown", "both sides and the problems, for a bug report", self._markdown),
            MenuEntry("v", "SVG", "a picture of the screen", self._picture),
            MenuEntry("r", "Redacted log", "all requests, without their content", partial(export_redacted_log, self)),
            MenuEntry("l", "Lesson", "the requests in view, to teach with", partial(export_lesson, self)),
        ]
        export = await self.ask(Menu("Export", entries))
        if export:
            await export()

    async def _request(self, kind: str, suffix: str, write: Callable[[Request], str]) -> None:
        await self.offer(kind, suffix, await self.in_thread(partial(write, self.workspace.draft.request)))

    async def _markdown(self) -> None:
        view = self.view
        continues = bool(view.effect) or view.miss is None or view.miss.against == view.report.against
        firm = bool(view.effect) or view.miss is None or view.report.firm
        write = partial(as_markdown, view.prompt, view.findings, view.miss, view.lost, continues=continues, firm=firm)
        text = await self.in_thread(write)
        await self.offer("Markdown", ".md", text)

    async def _picture(self) -> None:
        painted = asyncio.Event()  # without the menu
        self.main.call_after_refresh(painted.set)
        await painted.wait()
        await self.offer("SVG", ".svg", screen_as_svg(self.app, self.workspace.title))

    async def offer(self, kind: str, suffix: str, text: str) -> None:
        """Asks where the text should go, and puts it there."""
        saving = self.main.controller(Saving)
        about = sentence("A file name, or nothing for the clipboard.", "dim")
        name = await self.ask(Ask(f"Export {kind}", about, saving.suggested_name(suffix), verb="export"))
        if name == "":
            self._copy(text, kind)
        elif name and await saving.may_write(file_named(name)):
            write_atomically(file_named(name), text.encode())
            self.say(f"Wrote {name}.", "good")
