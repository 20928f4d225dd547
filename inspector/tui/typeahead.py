"""Holds back keys that are typed faster than the screen changes.

Textual hands each key to whatever has the focus at that moment. So the letters typed just after `e` would reach the
main screen as commands, while the editor was still opening.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable

from textual.app import App
from textual.events import Event

_POLL = 0.002  # seconds
# An action that takes over a second to show its dialog is one that the user sees, and may want to leave. Counting
# looks rather than time gives a busy machine longer.
_MOST_LOOKS = 500


class TypeAhead:
    def __init__(
        self, app: App[None], deliver: Callable[[Event], Awaitable[None]], is_preparing: Callable[[], bool]
    ) -> None:
        """Passes keys to `deliver`, except while `is_preparing` says that something is about to take them."""
        self._app = app
        self._deliver = deliver
        self._is_preparing = is_preparing
        self._held: deque[Event] = deque()
        self._looks = 0  # since it was last calm

    @property
    def is_holding(self) -> bool:
        return bool(self._held)

    async def take(self, event: Event) -> None:
        if not self._held and self._may_deliver():
            await self._deliver(event)
            return
        self._held.append(event)
        if len(self._held) == 1:
            self._app.run_worker(self._release(), group="type-ahead")

    async def _release(self) -> None:
        while self._held:
            while not self._may_deliver():
                await asyncio.sleep(_POLL)
            await self._deliver(self._held[0])
            self._held.popleft()

    def _may_deliver(self) -> bool:
        if self._is_calm():
            self._looks = 0
            return True
        self._looks += 1
        return self._looks > _MOST_LOOKS

    def _is_calm(self) -> bool:
        """Whether the last key has been dealt with, and whatever it opened has the focus."""
        screen = self._app.screen
        if not screen.is_mounted or self._is_preparing():
            return False
        target = screen.focused or screen
        return not any(node.message_queue_size for node in target.ancestors_with_self)
