"""The app: the main screen put together from its parts, and how it starts and ends."""

from collections.abc import Iterable
from functools import partial
from typing import Literal

from textual.app import App, SystemCommand
from textual.binding import Binding
from textual.markup import escape
from textual.screen import Screen

from inspector.api.errors import InputError
from inspector.api.wording import plural
from inspector.editing.workbench import Workbench, new_request
from inspector.lessons.lesson import Lesson
from inspector.tui.desk import Options, flow
from inspector.tui.dialogs import Page
from inspector.tui.editing import Editing
from inspector.tui.following import Following
from inspector.tui.keys import ALL_KEYS, KEYS, shown
from inspector.tui.opening import Opening
from inspector.tui.sending import Sending
from inspector.tui.sharing import Sharing
from inspector.tui.theme import DARK, LIGHT
from inspector.tui.viewing import Viewing

Start = Literal["files", "welcome", "lessons"] | Lesson


class Main(Opening, Viewing, Editing, Sending, Sharing, Following):
    BINDINGS = [Binding(name.replace(",", "comma"), key.action) for key in ALL_KEYS for name in key.keys.split()]

    def action_escape(self) -> None:
        if self.editor:
            self.close_editor()
        elif not self.cancel_send() and not self.in_flow:
            super().action_escape()

    @flow
    async def action_save(self) -> None:
        if self.close_editor():
            await self.save()

    @flow
    async def begin(self, start: Start) -> None:
        if isinstance(start, Lesson):
            self.start_lesson(start)
        elif start == "lessons" and not await self.choose_lesson():
            self.call_later(self.action_open)
        elif start == "files":
            if len(self.benches) > 1:
                self.say(f"{plural(len(self.benches), 'file')} are open. `o` goes between them.", "dim")
            await self.greet()

    @flow
    async def save_and_quit(self) -> None:
        if self.close_editor() and await self.save():
            self.bench.keep_drafts()
            self.app.call_later(self.app.action_quit)


class Inspector(App[None]):
    CSS_PATH = "app.tcss"
    TITLE = "inspector"
    BINDINGS = [Binding("ctrl+c", "quit", show=False)]

    def __init__(self, benches: list[Workbench], options: Options | None = None, start: Start = "files") -> None:
        super().__init__()
        self.register_theme(DARK)
        self.register_theme(LIGHT)
        self.set_reactive(App.theme, DARK.name)  # assigning it would parse the style sheets twice
        self.stylesheet.set_variables(self.get_css_variables())
        self.animation_level = "none"
        self.main = Main(benches or [Workbench.opened(new_request())], options or Options())
        self.main.set_class(not benches, "vacant")  # blank until something is opened
        self._start: Start = "welcome" if start == "files" and not benches else start

    def get_default_screen(self) -> Screen[None]:
        return self.main

    def on_mount(self) -> None:
        if self._start == "welcome":
            self.main.action_open()
        else:
            self.main.call_after_refresh(self.main.begin, self._start)

    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        conditions = self.main.conditions() if screen is self.screen_stack[0] else set()
        for group, keys in KEYS.items():
            for key in (key for key in keys if conditions and conditions.issuperset(key.needs.split())):
                run = partial(self.run_action, key.action, self.main)
                yield SystemCommand(f"{group}: {key.help}", escape(" or ".join(shown(key))), run)

    async def action_quit(self) -> None:
        unsaved = [bench for bench in self.main.benches if bench.unsaved]
        if not unsaved:
            return self.exit()
        if not (isinstance(self.screen, Page) and self.screen.heading == "Unsaved changes"):
            names = ", ".join(bench.title for bench in unsaved)
            offers = {"s": "save"} if unsaved == [self.main.bench] and len(self.screen_stack) == 1 else {}
            offers |= {"k": "keep for next time", "d": "discard"}
            self.push_screen(
                Page("Unsaved changes", ((f"There are unsaved changes to {names}.", ""),), offers), self._quit_by
            )
        return None

    def _quit_by(self, key: str | None) -> None:
        if key == "s":
            self.main.save_and_quit()
        elif key:
            try:
                for bench in self.main.benches:
                    (bench.keep_drafts if key == "k" else bench.discard_drafts)()
            except InputError as error:
                return self.main.say(f"The draft cannot be kept: {error}", "error")
            self.exit()
        return None
