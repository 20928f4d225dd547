"""Runs a command behind the recording proxy."""

import asyncio
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from inspector.api.errors import InputError
from inspector.live.journal import Journal
from inspector.live.proxy import serving
from inspector.live.tape import Tape

_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_BY_SIGNAL = 128


def upstream_url() -> str:
    if (url := os.environ.get("ANTHROPIC_BASE_URL", "")).startswith(("http://", "https://")):
        return url
    from inspector.live.sender import configured_url  # slow, but only the SDK knows its profiles and its default

    return configured_url()


def _log(journal: Journal, warn: Callable[[str], None], tape: Tape) -> None:
    try:
        if exchange := tape.exchange():
            journal.append(exchange, tape.url)
    except Exception as error:  # whatever it is, the agent must not notice
        warn(f"a call was passed on but not recorded: {error}")


async def record(
    command: tuple[str, ...],
    upstream: str,
    port: int,
    journal: Journal,
    ready: Callable[[str], None],
    warn: Callable[[str], None],
) -> int:
    """Returns the command's exit status. Without a command it serves until it is told to stop."""
    loop = asyncio.get_running_loop()
    async with serving(upstream, port, partial(_log, journal, warn)) as url:
        if url == upstream.rstrip("/").replace("localhost", "127.0.0.1"):
            raise InputError(f"ANTHROPIC_BASE_URL points at the proxy itself, {url}; give it the real upstream")
        stopped = asyncio.Event()
        for number in _STOPS:
            loop.add_signal_handler(number, stopped.set)
        ready(url)
        if not command:
            await stopped.wait()
            return 0
        try:
            agent = await asyncio.create_subprocess_exec(*command, env=os.environ | {"ANTHROPIC_BASE_URL": url})
        except OSError as error:
            raise InputError(f"cannot run it: {(error.strerror or str(error)).lower()}", file=command[0]) from None

        def pass_on(number: int) -> None:
            with suppress(ProcessLookupError):
                agent.send_signal(number)

        for number in _STOPS[1:]:  # the terminal sends Ctrl-C to the agent itself
            loop.add_signal_handler(number, pass_on, number)
        status = await agent.wait()
        return status if status >= 0 else _BY_SIGNAL - status
