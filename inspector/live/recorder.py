"""The proxy at work on a thread of its own, for `record`, `debug` and `inspector.recording`."""

import asyncio
import os
import shlex
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Thread
from types import TracebackType
from typing import Self

from inspector.api.errors import InputError
from inspector.live.answers import Answer
from inspector.live.call import LiveCall
from inspector.live.debugger import Debugger
from inspector.live.journal import Journal
from inspector.live.proxy import serving
from inspector.live.recent import RecentTraffic, forecast_of
from inspector.live.replies import Replies
from inspector.live.standin import simulate
from inspector.live.upstreams import CONVERSE, SIGNED, agent_variables, configured_upstreams, offline_upstreams
from inspector.logs.http import is_call


class Recorder:
    """A context manager. Each call passes the debugger if there is one, then the stand-in or the API, and is logged."""

    def __init__(
        self,
        journal: Journal,
        warn: Callable[[str], None],
        *,
        port: int = 0,
        replies: Replies | None = None,
        debugger: Debugger | None = None,
    ) -> None:
        """With `replies` it is offline. `warn` may be called on any thread."""
        self.journal = journal
        self.offline = replies is not None
        self.upstreams = offline_upstreams() if self.offline else configured_upstreams()
        self.url = ""
        self._warn = warn
        self._warned: set[str] = set()
        self._port = port
        self._replies = replies
        self._debugger = debugger
        self._traffic = debugger.traffic if debugger else RecentTraffic()
        self._analysed: set[LiveCall] = set()  # the calls in flight that `_traffic` is waiting for
        self._writer = ThreadPoolExecutor(max_workers=1)  # a large call must not hold up the other streams
        self._started: Future[str] = Future()
        self._stopped: Future[None] = Future()
        self._thread = Thread(target=lambda: asyncio.run(self._serve()), daemon=True)

    # Starting and stopping

    def __enter__(self) -> Self:
        self.journal.prepare()
        self._thread.start()
        self.url = self._started.result()
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._stopped.set_result(None)
        self._thread.join()
        self._writer.shutdown()

    async def _serve(self) -> None:
        try:
            async with serving(self.upstreams, self._port, self) as url:
                self._refuse_loop(url)
                self._started.set_result(url)
                await asyncio.wrap_future(self._stopped)
        except InputError as error:
            self._started.set_exception(error)

    def _refuse_loop(self, url: str) -> None:
        for upstream in self.upstreams:
            if upstream.url.replace("localhost", "127.0.0.1") == url + upstream.prefix:
                raise InputError(f"ANTHROPIC_BASE_URL points at the proxy itself, {url}; give it the real upstream")

    def flush(self) -> None:
        """Waits until the calls that have ended are in the log."""
        if not self._stopped.done():
            self._writer.submit(lambda: None).result()

    # Leading an agent here

    @property
    def variables(self) -> dict[str, str | None]:
        return agent_variables(self.upstreams, self.url, offline=self.offline)

    @property
    def environment(self) -> dict[str, str]:
        """For a child process."""
        merged = {**os.environ, **self.variables}
        return {name: value for name, value in merged.items() if value is not None}

    @property
    def shell_line(self) -> str:
        """For another terminal. Offline, the other platforms' variables would only make it too long to paste."""
        variables = self.variables
        if self.offline:
            variables = agent_variables(self.upstreams[:1], self.url, offline=True)
        removals = [f"unset {name}; " for name, value in variables.items() if value is None]
        settings = [f"{name}={shlex.quote(value)}" for name, value in variables.items() if value is not None]
        return f"{''.join(removals)}export {' '.join(settings)}"

    # The proxy's hook

    async def before_forwarding(self, call: LiveCall, method: str) -> Answer | None:
        if call.url.endswith(("/converse", "/converse-stream")):
            self._warn_once(CONVERSE)
        elif call.headers.get("authorization", "").startswith("AWS4-") and not self.offline:
            self._warn_once(SIGNED)
        if not is_call(method, call.url):
            return Answer.error(404, "Offline, only messages and token counts are answered.") if self.offline else None
        if not (self.offline or self._debugger):
            return None
        try:
            self._traffic.parse(call)
        except InputError as error:
            return Answer.error(400, f"The request body is not valid: {error}") if self.offline else None
        self._analysed.add(call)
        answer = await self._debugger.intercept(call) if self._debugger else None
        if answer or self._replies is None:
            return answer
        forecast = forecast_of(call.request(), self._traffic.session, simulated=True)
        return simulate(forecast, forecast.findings, self._replies)

    def ended(self, call: LiveCall, method: str) -> None:
        is_analysed = call in self._analysed
        self._analysed.discard(call)
        if not (call.departed and is_call(method, call.url)):  # its client may have given up while it was held
            return
        self._writer.submit(self._log, call)
        if is_analysed:
            exchange = call.exchange()
            self._traffic.session.add(exchange)
            if self._debugger:
                self._debugger.ended(call, exchange)

    def _log(self, call: LiveCall) -> None:
        try:
            self.journal.append(call)
        except Exception as error:  # whatever it is, the agent must not notice
            self._warn(f"a call was passed on but not recorded: {error}")

    def _warn_once(self, warning: str) -> None:
        if warning not in self._warned:
            self._warned.add(warning)
            self._warn(warning)
