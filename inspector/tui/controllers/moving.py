"""The keys that move through one request and its turns."""

import re

from inspector.api.path import find_path, section_of
from inspector.api.wording import excerpt
from inspector.base.errors import InputError
from inspector.present.spans import sentence
from inspector.tui.controller import Controller, flow
from inspector.tui.screens.dialogs import Ask

_REQUEST_NUMBER = re.compile(r"#\s*(\d{1,9})")


class Moving(Controller):
    NAME = "moving"

    def action_move(self, direction: int) -> None:
        self.main.request_view.move(direction)

    def action_page(self, direction: int) -> None:
        self.main.request_view.page(direction)

    def action_edge(self, direction: int) -> None:
        self.main.request_view.edge(direction)

    def action_fold(self, opened: bool | None) -> None:
        self.main.request_view.fold(opened)

    def action_turn(self, direction: int) -> None:
        view = self.view
        reply = view.request.reply_near(view.prompt.count, direction)
        if reply is not None:
            self.main.travel(reply)
            self.main.go_to(("messages", reply))
        elif direction < 0:
            self.say("There is no earlier reply.")
        elif view.at is None:
            self.say("There is no later reply.")
        else:
            self.main.travel(None)
            self.main.go_to(("messages", len(view.request.messages)))

    def action_present(self) -> None:
        self.main.request_view.needle = ""
        self.main.request_view.focus()
        if self.view.at is not None:
            self.main.travel(None)
        self.main.refresh_status()

    @flow
    async def action_go_to(self) -> None:
        about = sentence("`messages.4`, a message's number, a pasted API error, or `#12` for a request", "dim")
        text = await self.ask(Ask("Go to", about, verb="go"))
        if text:
            self.go_to_named(text.strip())

    def go_to_named(self, text: str) -> None:
        """Raises `InputError` if the text names nothing that is there."""
        numbered = _REQUEST_NUMBER.fullmatch(text)
        if numbered:
            self._go_to_request(int(numbered[1]))
            return
        path = find_path(text)
        if path is None or self.view.request.get(*(section_of(path) or path[:1])) is None:
            raise InputError(f"This request has nothing at “{excerpt(text)}”.")
        self.main.go_to(path, opened=path != section_of(path))

    def _go_to_request(self, number: int) -> None:
        if not 1 <= number <= len(self.workspace.reports):
            raise InputError(f"There is no request {number}.")
        self.workspace.conversation = None
        self.main.go_to_request(number)
