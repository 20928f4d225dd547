"""Opening files, examples, pastes and recovered drafts."""

import asyncio
import os
from contextlib import suppress
from functools import partial
from itertools import count, islice
from pathlib import Path

from textual.events import Paste
from textual.fuzzy import FuzzySearch

from inspector.api.errors import InputError
from inspector.api.wording import excerpt, with_line_feeds
from inspector.editing import recovery
from inspector.editing.draft import Edit
from inspector.editing.recent import files_under, recent_files, remember
from inspector.editing.workbench import Workbench, new_request
from inspector.lessons.examples import EXAMPLES, example_log
from inspector.logs.claude_code import recent_transcripts
from inspector.logs.log import Log
from inspector.tui import pages
from inspector.tui.desk import flow
from inspector.tui.dialogs import Choose, Page
from inspector.tui.moving import Moving
from inspector.tui.spans import sentence, stacked
from inspector.tui.teaching import Teaching
from inspector.tui.welcome import Offer, Welcome

_FILES_SEARCHED, _MATCHES_RANKED, _RECENT = 20_000, 300, 5


def _short(path: Path) -> str:
    return str(Path("~") / path.relative_to(Path.home())) if path.is_relative_to(Path.home()) else str(path)


class Opening(Teaching, Moving):
    def _offers(self) -> list[Offer]:
        others = [
            bench for bench in self.benches if bench.log.path or bench.unsaved or bench.sends or bench is not self.bench
        ]
        own = {slot for bench in self.benches for slot in bench.slots}
        drafts = [(slot, kept) for slot, kept in recovery.kept_drafts().items() if slot not in own]
        return [
            *(
                Offer("Unsaved", Path(kept.name).name, kept.gist, partial(self._recover, slot, kept))
                for slot, kept in drafts
            ),
            Offer("Start", "Lessons", "ten short ones; no API key needed", self.choose_lesson),
            Offer("Start", "Open a file…", "a request, log, transcript, HAR or cassette", self._pick_file),
            Offer("Start", "New request", "", partial(self._open_log, new_request())),
            Offer("Start", "Paste…", "JSON, a Python call or a curl command", self._ask_for_paste),
            *(
                Offer("Examples", title, hint, partial(self._open_example, name))
                for name, (title, hint) in EXAMPLES.items()
            ),
            *(
                Offer("Open now", bench.title, "unsaved" if bench.unsaved else "", partial(self._return_to, bench))
                for bench in others
            ),
            *(
                Offer("Recent", file.name, _short(file.parent), partial(self._open_file, file))
                for file in recent_files()[:_RECENT]
            ),
            *(
                Offer("Claude Code", file.parent.name[-40:], file.stem[:8], partial(self._open_file, file))
                for file in recent_transcripts(_RECENT)
            ),
        ]

    @flow
    async def action_open(self) -> None:
        """Until something is open, or the user leaves."""
        while offer := await self.ask(Welcome(self._offers())):
            try:
                if await (offer.open() if offer.open else self._open_paste(offer.label)):
                    return
            except InputError as error:
                await self.ask(Page("Cannot open it", ((str(error), "error"),)))
        self.remove_class("vacant")

    async def _return_to(self, bench: Workbench) -> bool:
        self.leave_lesson()
        self.switch(bench)
        self.untouched = False
        return True

    async def _open_log(self, log: Log) -> bool:
        self.say(f"Reading {log.name}…", "dim")
        try:
            bench = await asyncio.to_thread(Workbench.opened, log, self.options.ignore)
        finally:
            self.say("")
        self.benches[:] = [*(old for old in self.benches if old.log.path or old.unsaved or old.sends), bench]
        self.leave_lesson()
        self.switch(bench)
        if left := [old.title for old in self.benches if old.unsaved]:
            self.say(f"Still open, with unsaved changes: {', '.join(left)}. `o` goes back.", "warning")
        return True

    async def _open_example(self, name: str) -> bool:
        return await self._open_log(example_log(name))

    async def _open_file(self, file: Path) -> bool:
        await self._open_log(Log(str(file), self.options.defaults))
        await self.greet()
        return True

    async def _pick_file(self) -> bool:
        files = await asyncio.to_thread(lambda: list(islice(files_under(Path()), _FILES_SEARCHED)))
        files, fuzzy = [*map(_short, recent_files()), *files], FuzzySearch()

        def matching(text: str) -> list[str]:
            typed = [text] if os.path.exists(os.path.expanduser(text)) else []
            found = list(islice((name for name in files if _has_in_order(name.lower(), text.lower())), _MATCHES_RANKED))
            ranked = sorted(found, key=lambda name: -fuzzy.match(text, name[-60:])[0]) if text else files
            return list(dict.fromkeys(typed + ranked))

        name = await self.ask(Choose("Open a file here, or type any path", matching, lambda name: ((name, ""),)))
        return bool(name and await self._open_file(Path(os.path.expanduser(name))))

    async def _ask_for_paste(self) -> bool:
        from inspector.tui.editor import PasteDialog

        dialog = PasteDialog("", "")
        while text := await self.ask(dialog):
            try:
                return await self._open_paste(text)
            except InputError as error:
                dialog = PasteDialog(text, str(error))
        return False

    async def _open_paste(self, text: str) -> bool:
        """A file that is dropped on the terminal arrives as its path."""
        if os.path.exists(dropped := text.strip().strip("'\"")):
            return await self._open_file(Path(dropped))
        taken = {bench.log.name for bench in self.benches if bench.unsaved or bench.sends}
        name = next(name for n in count(1) if (name := f"pasted request {n}".removesuffix(" 1")) not in taken)
        return await self._open_log(Log(name, self.options.defaults, with_line_feeds(text)))

    @flow
    async def on_paste(self, event: Paste) -> None:
        if "idle" in self.conditions():
            try:
                await self._open_paste(event.text)
            except InputError as error:
                with suppress(InputError):  # it may be an API error
                    return self.go_to_named(event.text)
                raise InputError(f"Cannot open the paste: {excerpt(str(error), 300)}") from None
        return None

    async def greet(self) -> None:
        """Notes a file as recent, and offers back what was left unsaved in it."""
        bench = self.bench
        if bench.log.path:
            remember(bench.log.path)
            own = {slot for other in self.benches for slot in other.slots}
            for slot, kept in recovery.kept_drafts().items():
                if kept.name == bench.name and slot not in own:
                    await self._offer_back(slot, kept)

    async def _recover(self, slot: Path, kept: recovery.Kept) -> bool:
        if os.path.isabs(kept.name) and os.path.exists(kept.name):
            with suppress(InputError):
                return await self._open_file(Path(kept.name))
        await self._open_log(new_request())
        await self._offer_back(slot, kept)
        return True

    async def _offer_back(self, slot: Path, kept: recovery.Kept) -> None:
        bench = self.bench
        while bench.loading and len(bench.session.reports) < kept.number:
            await asyncio.sleep(0.05)
        self.untouched = False
        self.go_to_request(min(kept.number, len(bench.session.reports)))
        request = kept.request(bench.draft.request)
        text = stacked([sentence("These changes were never saved."), (), pages.diff(bench.draft.request, request)])
        key = await self.ask(Page("Unsaved draft", text, {"enter": "restore", "d": "delete it"}))
        if key == "enter":
            bench.adopt_slot(slot)
            self.apply(Edit(request, self.cursor, "restore the draft"))
        elif key == "d":
            recovery.discard(slot)


def _has_in_order(name: str, letters: str) -> bool:
    rest = iter(name)
    return all(letter in rest for letter in letters)
