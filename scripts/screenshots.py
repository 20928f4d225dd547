"""Takes the pictures in screenshots/ from the real app. The same code gives the same bytes."""

import asyncio
import re
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

from inspector.base.jsontext import dumps, loads
from inspector.editing.recent import EXAMPLES_FOLDER, example_log
from inspector.lessons.courses import lessons_named
from inspector.lessons.lesson import Lesson
from inspector.logs.log import Log
from inspector.tui.svg import screen_as_svg
from scripts.generate import ROOT
from scripts.loopback import Answer, Loopback, events, loopback
from scripts.pilot import User, using
from scripts.sandbox import sandbox

_PORT = 8417  # it shows on the screen
_LOG = "synthetic-agent-log.jsonl"


async def _keep(user: User, name: str, caption: str) -> None:
    await user.pilot.pause()
    svg = screen_as_svg(user.app, title=f"inspector: {caption}")
    svg = re.sub(r"terminal-\d+", "terminal", svg)
    (ROOT / "screenshots" / f"{name}.svg").write_text(svg, encoding="utf-8")


def _short_request() -> Log:
    """One cleared reminder, one withdrawn tool and one change of effort, and nothing else to look at."""
    tools = [{"name": name, "input_schema": {"type": "object"}} for name in ("find_train", "book_seat")]
    withdrawal = {"type": "tool_removal", "tool": {"type": "tool_reference", "name": "book_seat"}}
    messages = [
        {"role": "user", "content": "When is the last train?"},
        {"role": "system", "clear_at": "next_user_message", "content": "It is 21:40 now."},
        {"role": "assistant", "content": "At 23:05, in 85 minutes."},
        {"role": "system", "content": [], "output_config": {"effort": "low"}},
        {"role": "user", "content": "Book me a seat."},
        {"role": "system", "content": [{"type": "text", "text": "Booking is closed tonight."}, withdrawal]},
    ]
    betas = loads((EXAMPLES_FOLDER / "tour.json").read_bytes())["betas"]
    body = {"model": "claude-opus-5-6", "max_tokens": 1024, "betas": betas, "tools": tools, "messages": messages}
    return Log("request.json", pasted=dumps(body))


async def _one_request() -> None:
    async with using(_short_request(), size=(120, 19)) as user:
        await user.press(":")
        await user.type("messages.1\n")
        await _keep(user, "main", "the array beside what the model sees")
    async with using(example_log("misplaced-message.json"), size=(120, 36)) as user:
        await user.press("f")
        await _keep(user, "fix", "its fix, previewed in place")
    async with using(example_log("tour.json"), size=(160, 44)) as user:
        await user.press("<theme> t 1 enter")
        await _keep(user, "light", "the light theme, with what is in force")
        await user.press("<theme> t 1 enter")  # the choices are remembered


async def _a_log() -> None:
    async with using(example_log(_LOG), size=(132, 40)) as user:
        await user.see("request 30 of 30")
        await user.press("m")
        await _keep(user, "timeline", "a cache miss in a synthetic log")
        await user.press("v")
        await user.see("read from the cache")
        await _keep(user, "table", "the story of a synthetic log")
        await user.press("escape d enter")
        await _keep(user, "diff", "two requests compared")


async def _a_bill() -> None:
    async with using(example_log("coding-session.jsonl"), size=(120, 24)) as user:
        await user.until(lambda: user.main.workspace.snapshot.progress is None)
        await user.press("t 4 right")
        await user.until(lambda: all(worker.node is not user.app.screen for worker in user.app.workers))
        await _keep(user, "cost", "where the money went in a synthetic session")


async def _a_lesson() -> None:
    lesson = lessons_named("turn-scoped")
    assert isinstance(lesson, Lesson)
    async with using(size=(120, 32), start=lesson) as user:
        await user.press("space")
        await _keep(user, "lesson", "a lesson")


async def _a_reply(server: Loopback) -> None:
    thought = {"type": "thinking", "thinking": "17% is far too dry, and the pumps are free now.", "signature": "c2ln"}
    call = {"type": "tool_use", "id": "toolu_water", "name": "run_irrigation", "input": {"bay": 3, "minutes": 10}}
    *shown, last = events(thought, "I will water bay 3 for ten minutes, then read the soil again.", call)
    never = Event()
    server.answers.append(Answer([*shown, never, last]))
    async with using(example_log("misplaced-message.json"), size=(120, 40)) as user:
        await user.press("f enter s")
        await user.see("Send this request?")
        await user.press("enter")
        await user.see("minutes: 10")
        await _keep(user, "reply", "a reply streaming in from a loopback server, not from the real API")


def main() -> None:
    (ROOT / "screenshots").mkdir(exist_ok=True)
    with TemporaryDirectory() as home, loopback(_PORT) as server, sandbox(Path(home), server.url):
        asyncio.run(_one_request())
        asyncio.run(_a_log())
        asyncio.run(_a_bill())
        asyncio.run(_a_lesson())
        asyncio.run(_a_reply(server))


if __name__ == "__main__":
    main()
