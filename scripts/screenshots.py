"""Takes the pictures in screenshots/ from the real app. The same code gives the same bytes."""

import asyncio
import re
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

from inspector.lessons.examples import example_log
from inspector.lessons.lesson import lesson_named
from scripts.generate import ROOT
from scripts.loopback import Answer, Loopback, events, loopback
from scripts.pilot import User, sandbox, using

_PORT = 8417  # it shows on the screen
_LOG = "synthetic-agent-log.jsonl"


async def _keep(user: User, name: str, caption: str) -> None:
    await user.pilot.pause()
    svg = re.sub(r"terminal-\d+", "terminal", user.app.export_screenshot(title=caption))
    svg = re.sub(r"(?s)@font-face \{.*?\}\s*", "", svg)  # a picture should fetch nothing
    svg = svg.replace("Fira Code, monospace;", "Fira Code, Menlo, monospace; font-variant-ligatures: none;")
    (ROOT / "screenshots" / f"{name}.svg").write_text(svg, encoding="utf-8")


async def _offline() -> None:
    async with using(example_log("tour.json"), size=(140, 46)) as user:
        await _keep(user, "main", "inspector: the array beside what the model sees")
        await user.press("ctrl+t t")
        await _keep(user, "light", "inspector: the light theme, with the tools in force")
    async with using(example_log("misplaced-message.json"), size=(140, 36)) as user:
        await _keep(user, "error", "inspector: a placement error")
        await user.press("f")
        await _keep(user, "fix", "inspector: its fix")
    async with using(example_log(_LOG), size=(140, 40)) as user:
        await user.until(lambda: user.main.bench.number == 30)
        await user.press("m")
        await _keep(user, "timeline", "inspector: a cache miss in a synthetic log")
        await user.press("d enter")
        await _keep(user, "diff", "inspector: two requests compared")
    async with using(size=(120, 32), start=lesson_named("reminders")) as user:
        await user.press("space space space")
        await _keep(user, "lesson", "inspector: a lesson")


async def _live(server: Loopback) -> None:
    thought = {"type": "thinking", "thinking": "17% is far too dry, and the pumps are free now.", "signature": "c2ln"}
    call = {"type": "tool_use", "id": "toolu_water", "name": "run_irrigation", "input": {"bay": 3, "minutes": 10}}
    *shown, last = events(thought, "I will water bay 3 for ten minutes, then read the soil again.", call)
    server.answers.append(Answer([*shown, Event(), last]))
    async with using(example_log("misplaced-message.json"), size=(120, 36)) as user:
        await user.press("f enter s")
        await user.see("Send this request?")
        await user.press("enter")
        await user.see('"minutes": 10')
        await _keep(user, "reply", "inspector: a reply streaming in from a loopback server, not from the real API")


if __name__ == "__main__":
    (ROOT / "screenshots").mkdir(exist_ok=True)
    with TemporaryDirectory() as home, loopback(_PORT) as server, sandbox(Path(home), server.url):
        asyncio.run(_offline())
        asyncio.run(_live(server))
