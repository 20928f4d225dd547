"""The keys that save, export and copy."""

import asyncio
import os
from pathlib import Path

from inspector.api.errors import InputError
from inspector.api.wording import plural, visible
from inspector.editing import saving
from inspector.editing.export import EXPORTS
from inspector.editing.markdown import as_markdown
from inspector.editing.recent import remember
from inspector.editing.storage import write_atomically
from inspector.logs.log import Document
from inspector.tui.desk import Desk, flow
from inspector.tui.dialogs import Ask, Choose, Page
from inspector.tui.spans import sentence

_MENU = {
    "Save as": "the request as it is, to go on editing",
    "JSON": "without credentials",
    "Python": "a program that sends it with the SDK",
    "curl": "a command that sends it",
    "Markdown": "both sides and the problems, for a bug report",
    "SVG": "a picture of the screen",
}


class Sharing(Desk):
    def action_copy(self) -> None:
        written, text = self.split.rows.texts(self.cursor)
        as_text = self.split.side == "right" and bool(text)
        self._copy(text if as_text else written, "the row's text" if as_text else "the row's JSON")

    def _copy(self, text: str, what: str) -> None:
        self.app.copy_to_clipboard(visible(text))
        self.say(f"Copied {what}, {plural(len(text), 'character')}.", "good")

    async def save(self, *, rename: bool = False) -> bool:
        bench, document = self.bench, self.bench.document
        if document and not rename:
            file = document.path
        elif name := await self.ask(Ask("Save as", value=self._suggested(".json"), verb="save")):
            file = _named(name)
        else:
            return False
        if not await self._may_write(file, document):
            return False
        bench.document = saving.save(bench.draft.request, file, document)
        bench.draft.saved = bench.draft.request
        remember(file)
        self.keep_drafts()
        self.show_surroundings()
        replied = self.view.answer and self.view.answer.content
        self.say(f"Saved {file}." + (" The reply is not in it until `A` appends it." if replied else ""), "good")
        return True

    def _suggested(self, suffix: str) -> str:
        return f"request{suffix}" if self.bench.log.is_authored else f"request-{self.bench.number}{suffix}"

    async def _may_write(self, file: Path, document: Document | None) -> bool:
        if not saving.would_replace(file, document):
            return True
        why = "has changed since it was opened" if document and document.path == file else "already exists"
        return bool(await self.ask(Page("Replace the file?", ((f"{file} {why}.", ""),), {"y": "replace it"})))

    @flow
    async def action_export(self) -> None:
        kind = await self.ask(Choose("Export", list(_MENU), lambda name: ((f"{name:<10}", ""), (_MENU[name], "dim"))))
        if kind == "Save as":
            await self.save(rename=True)
        elif kind:
            suffix, text = await self._exported(kind)
            about = sentence("A file name, or nothing for the clipboard.", "dim")
            name = await self.ask(Ask(f"Export {kind}", about, self._suggested(suffix), "export"))
            if name == "":
                self._copy(text, kind)
            elif name and await self._may_write(_named(name), None):
                write_atomically(_named(name), text.encode())
                self.say(f"Wrote {name}.", "good")

    async def _exported(self, kind: str) -> tuple[str, str]:
        if kind == "SVG":
            painted = asyncio.Event()  # without the menu
            self.call_after_refresh(painted.set)
            await painted.wait()
            return ".svg", self.app.export_screenshot(title=visible(self.bench.title))
        if kind == "Markdown":
            return ".md", as_markdown(self.view.prompt, self.view.findings)
        suffix, export = EXPORTS[kind]
        return suffix, export(self.bench.draft.request)


def _named(name: str) -> Path:
    if "\0" in name or not name.strip():
        raise InputError("That is not a file name.")
    return Path(os.path.expanduser(name.strip()))
