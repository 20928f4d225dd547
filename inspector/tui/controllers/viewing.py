"""The keys that change how the request is shown, or open a page about it. The choices are remembered."""

from msgspec.structs import replace

from inspector.editing.preferences import store_preferences
from inspector.tui.controller import Controller
from inspector.tui.screens import pages
from inspector.tui.screens.dialogs import Page
from inspector.tui.screens.help import Help
from inspector.tui.theme import DARK, LIGHT


class Viewing(Controller):
    NAME = "viewing"

    def _remember(self, **choice: object) -> None:
        self.main.preferences = replace(self.main.preferences, **choice)
        store_preferences(self.main.preferences)

    def action_zoom(self) -> None:
        self.main.request_view.zoom()
        self._remember(zoomed=self.main.request_view.zoomed)

    def action_json(self) -> None:
        request_view = self.main.request_view
        request_view.as_json = not request_view.as_json
        self._remember(as_json=request_view.as_json)

    def action_plain(self) -> None:
        request_view = self.main.request_view
        request_view.plain = not request_view.plain
        self._remember(plain=request_view.plain)

    def action_in_force(self) -> None:
        request_view = self.main.request_view
        request_view.in_force = not request_view.in_force
        self._remember(in_force=request_view.in_force)

    def action_theme(self) -> None:
        theme = LIGHT if self.app.current_theme.dark else DARK
        self.app.theme = theme.name
        self._remember(dark=theme.dark)

    def action_help(self) -> None:
        self.app.push_screen(Help(self.main.situation().facts))

    def action_palette(self) -> None:
        from inspector.tui.screens.dialogs import palette

        self.app.push_screen(palette(self.main.situation()), self.main.press)

    def action_why(self) -> None:
        self.app.push_screen(Page("The cache", pages.why(self.view)))
