"""Holds back keys that are typed faster than the screen changes.

Textual hands each key to whatever has the focus at that moment. So the letters typed just after `e` would reach the
main screen as commands, while the editor was still opening, and an Enter typed just after `s` would approve the send.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from time import monotonic
from typing import TypeAlias

from textual.app import App
from textual.events import Key, Paste

from inspector.tui.screens.dialogs import Dialog

Typed: TypeAlias = Key | Paste

_POLL = 0.002  # seconds
# An action that takes over a second to show its dialog is one that the user sees, and may want to leave. Counting
# looks rather than time gives a busy machine longer.
_MOST_LOOKS = 500
_PAUSE = 0.35  # seconds: a key that follows another sooner was not pressed in answer to what that one brought up
_PAUSE_IN_A_LINE = 1.5  # seconds: whoever is typing a line may not have looked up


class TypeAhead:
    def __init__(
        self,
        app: App[None],
        deliver: Callable[[Typed], Awaitable[None]],
        is_preparing: Callable[[], bool],
        works_meanwhile: Callable[[Typed], bool],
    ) -> None:
        """Passes keys to `deliver`, except while `is_preparing` says that something is about to take them.

        If that takes long, those go on that `works_meanwhile`. Any other would be lost, so it waits.
        """
        self._app = app
        self._deliver = deliver
        self._is_preparing = is_preparing
        self._works_meanwhile = works_meanwhile
        self._held: deque[Typed] = deque()
        self._looks = 0  # since it was last calm
        self._was_preparing = False  # at the last look
        self._last_typed_at = 0.0

    @property
    def is_settled(self) -> bool:
        """Whether a key that is pressed now would go straight to the screen."""
        return not self._held and not self._question_ahead_of(monotonic())

    async def take(self, event: Typed) -> None:
        is_way_out = isinstance(event, Key) and event.key == "ctrl+c" and self._is_preparing()
        if is_way_out or (not self._held and self._may_deliver(event)):
            await self._pass_on(event)
            return
        self._held.append(event)
        if len(self._held) == 1:
            self._app.run_worker(self._release(), group="type-ahead")

    async def _release(self) -> None:
        while self._held:
            while not self._may_deliver(self._held[0]):
                await asyncio.sleep(_POLL)
            await self._pass_on(self._held[0])
            self._held.popleft()

    async def _pass_on(self, event: Typed) -> None:
        question = self._question_ahead_of(event.time)
        self._last_typed_at = event.time
        if question is None or (isinstance(event, Key) and event.key in ("escape", "ctrl+c")):
            await self._deliver(event)
        else:
            question.set_aside(event)

    def _question_ahead_of(self, time: float) -> Dialog[object] | None:
        """The dialog that asks whether to send, if a key that was pressed at that time is no answer to it."""
        dialog = self._app.screen
        if not (isinstance(dialog, Dialog) and dialog.asks_to_send):
            return None
        was_seen = dialog.shown_at is not None and dialog.shown_at < time
        is_in_a_line = len(dialog.typed_ahead.rpartition("\n")[2]) > 1
        has_paused = time - self._last_typed_at > (_PAUSE_IN_A_LINE if is_in_a_line else _PAUSE)
        return None if was_seen and has_paused else dialog

    def _may_deliver(self, event: Typed) -> bool:
        if self._is_calm():
            self._looks = 0
            return True
        is_preparing = self._is_preparing()
        if self._was_preparing and not is_preparing:  # what was long in coming needs its own time to take the focus
            self._looks = 0
        self._was_preparing = is_preparing
        self._looks += 1
        return self._looks > _MOST_LOOKS and (not is_preparing or self._works_meanwhile(event))

    def _is_calm(self) -> bool:
        """Whether the last key has been dealt with, and whatever it opened has the focus."""
        screen = self._app.screen
        if not screen.is_mounted or self._is_preparing():
            return False
        target = screen.focused or screen
        return not any(node.message_queue_size for node in target.ancestors_with_self)
