"""Drives the real app without a terminal, for the screenshots, the benchmarks and the tests."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from time import monotonic

from rich.cells import cell_len
from textual.events import Key
from textual.pilot import Pilot

from inspector.editing.workspace import Workspace
from inspector.logs.log import Log
from inspector.tui.app import Inspector
from inspector.tui.host import Start
from inspector.tui.keys import Mode
from inspector.tui.options import Options
from inspector.tui.widgets.hints import event_name

_PATIENCE = 60  # seconds
_NAMED = {" ": "space", "\n": "enter", "\t": "tab", "\x1b": "escape", "\x13": "ctrl+s", "\x01": "home", "\x05": "end"}


class User:
    def __init__(self, app: Inspector, pilot: Pilot[None]) -> None:
        self.app = app
        self.main = app.main
        self.pilot = pilot

    @property
    def lines(self) -> list[str]:
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    @property
    def screen(self) -> str:
        return "\n".join(self.lines)

    async def press(self, keys: str) -> None:
        """Names of keys, separated by spaces. `<word>` runs the first action that the palette finds for the word."""
        for key in keys.split():
            await self._read_the_question()
            if key[0] == "<" and key[-1] == ">":
                await self.press("ctrl+p")
                await self.type(f"{key[1:-1]}\n")
            else:
                await self.pilot.press(key)
            await self._settle()

    async def _read_the_question(self) -> None:
        """Waits until a dialog that came up by itself takes an answer."""
        await self.until(lambda: not self.app.is_running or self.app.type_ahead.is_settled)

    async def _settle(self) -> None:
        await self.pilot.pause()
        await self.until(self._at_rest)
        await self.pilot.pause()

    def _at_rest(self) -> bool:
        """What a key began has ended, or waits for the user or the network."""
        if not self.app.is_running:
            return True
        if not self.app.type_ahead.is_settled:
            return False
        return self.app.screen is not self.main or self.main.situation().mode is not Mode.WAITING

    async def type(self, text: str) -> None:
        """In one burst, as the fastest typist would."""
        for character in text:
            self.app.post_message(Key(_NAMED.get(character) or event_name(character), character))
        await self._settle()

    async def click(self, text: str) -> None:
        """On the first character of the text, where it last stands on the screen."""
        await self.see(text)
        await self._read_the_question()
        y, line = [(y, line) for y, line in enumerate(self.lines) if text in line][-1]
        await self.pilot.click(offset=(cell_len(line.partition(text)[0]), y))
        await self._settle()

    async def until(self, condition: Callable[[], object], patience: float | None = None) -> None:
        deadline = monotonic() + (patience or _PATIENCE)
        while not condition():
            assert monotonic() < deadline, f"waited in vain, at:\n{self.screen}"
            await asyncio.sleep(0.01)

    async def see(self, text: str) -> None:
        await self.until(lambda: text in self.screen)


@asynccontextmanager
async def using(
    *logs: Log | Path,
    size: tuple[int, int] = (160, 50),
    start: Start = "files",
    options: Options | None = None,
    loaded: bool = True,
) -> AsyncIterator[User]:
    """With `loaded`, it waits until the log has been read, however slow the machine."""
    workspaces = [Workspace.opened(log if isinstance(log, Log) else Log(str(log), followed=True)) for log in logs]
    app = Inspector(workspaces, options, start)
    async with app.run_test(size=size) as pilot:
        user = User(app, pilot)
        await user.until(lambda: app.has_begun)
        await user.until(lambda: not loaded or not app.main.workspace.is_loading)
        await pilot.pause()
        yield user
