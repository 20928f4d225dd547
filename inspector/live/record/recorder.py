"""The proxy at work on a thread of its own, for `record`, `debug` and `inspector.recording`."""

import asyncio
import os
import shlex
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import cached_property, partial
from tempfile import NamedTemporaryFile
from threading import Thread
from types import TracebackType
from typing import Self

from inspector.api.request import Request
from inspector.base.errors import InputError
from inspector.base.values import as_text
from inspector.live.addresses import Address, ApiAddresses, Outgoing
from inspector.live.call import LiveCall
from inspector.live.debug.debugger import Debugger, may_spend_or_tell
from inspector.live.debug.holds import HoldReason
from inspector.live.journal import Journal
from inspector.live.offline.answers import SimulatedAnswer, is_simulated_id
from inspector.live.offline.guard import Guard
from inspector.live.offline.playback import Fate, Playback, Rerun
from inspector.live.offline.scripted_replies import Replies, ReplyList
from inspector.live.offline.simulator import SimulatedCache, replayed, simulate
from inspector.live.record.buffering import BufferedAnswer
from inspector.live.record.proxy import serving
from inspector.live.record.transports import is_forwarding
from inspector.live.record.upstreams import (
    CONVERSE,
    SIGNED,
    agent_variables,
    configured_upstreams,
    gateway_urls,
    has_profiles,
    offline_upstreams,
    users_environment,
)
from inspector.live.rolling_analysis import RecentTraffic, forecast_of
from inspector.logs.http import is_call
from inspector.session.report import Report
from inspector.session.runs import Parting, departures
from inspector.session.story import Story

_HEAD_START = 0.02  # seconds for the end of a reply to reach its client, before we spend time on the call
_HELD_IN_A_RERUN = {Fate.GOES_LIVE: HoldReason.GOES_LIVE, Fate.STRAY: HoldReason.STRAY}


class Recorder:
    """Runs the proxy for a `with` block. A call passes any debugger, then the simulator or the API, and is logged."""

    def __init__(
        self,
        journal: Journal,
        warn: Callable[[str], None],
        *,
        port: int = 0,
        replies: Replies | None = None,
        rerun: Rerun | None = None,
        debugger: Debugger | None = None,
        configuration: Mapping[str, str] | None = None,
    ) -> None:
        """With `replies` it is offline. `warn` may be called on any thread. `configuration` is an environment."""
        self._configuration = configuration or (users_environment() if has_profiles() else dict(os.environ))
        self.journal = journal
        self.offline = replies is not None
        self.upstreams = (offline_upstreams if self.offline else configured_upstreams)(self._configuration)
        self.api = ApiAddresses(gateway_urls(self._configuration))
        self.url = ""
        self.calls = 0  # that have ended
        self._warn = warn
        self._warned: set[str] = set()
        self._port = port
        self._guard = Guard(self.api) if self.offline else None
        self._cache = SimulatedCache()
        self._files = ExitStack()
        self._replies = replies
        self.rerun = rerun
        self._debugger = debugger
        self._traffic = debugger.traffic if debugger else RecentTraffic()
        self._analysed: set[LiveCall] = set()  # the calls in flight that `_traffic` is waiting for
        self._writer = ThreadPoolExecutor(max_workers=1)  # a large call must not hold up the other streams
        self._unsettled: deque[LiveCall] = deque()
        self._loop: asyncio.AbstractEventLoop | None = None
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
        self._files.close()

    async def _serve(self) -> None:
        self._loop = asyncio.get_running_loop()
        is_forwarding.set(True)
        try:
            async with serving(self.upstreams, self._port, self, self._guard) as url:
                self._refuse_loop(url)
                self._started.set_result(url)
                await asyncio.wrap_future(self._stopped)
        except Exception as error:
            if self._started.done():
                raise
            self._started.set_exception(error)
        self._settle()

    def _refuse_loop(self, url: str) -> None:
        for upstream in self.upstreams:
            if Address.of(upstream.url) == Address.of(url):
                raise InputError(f"{upstream.variable} points at the proxy itself; give it the real upstream")

    def flush(self) -> None:
        """Waits until the calls that have ended are in the log."""
        if self._loop and not self._stopped.done():
            asyncio.run_coroutine_threadsafe(self._write_out(), self._loop).result()

    async def _write_out(self) -> None:
        self._settle()
        await asyncio.wrap_future(self._writer.submit(lambda: None))

    # Leading an agent here

    @property
    def variables(self) -> dict[str, str | None]:
        return agent_variables(self.upstreams, self.url, self._configuration, offline=self.offline)

    @property
    def guard_variables(self) -> dict[str, str]:
        """What keeps an offline child from the API, though it names a host in code."""
        return self._guard.variables(Address.of(self.url)) if self._guard else {}

    @property
    def stopped(self) -> dict[str, int]:
        """How many calls the guard has refused, by their address."""
        return dict(self._guard.stopped) if self._guard else {}

    @property
    def environment(self) -> dict[str, str]:
        """The environment that leads a child process to the proxy."""
        merged = {**os.environ, **self.variables, **self.guard_variables}
        return {name: value for name, value in merged.items() if value is not None}

    @property
    def shell_script(self) -> str:
        """The shell commands that lead another terminal to the proxy."""
        lines = []
        for name, value in {**self.variables, **self.guard_variables}.items():
            if value is None:
                lines.append(f"unset {name}")
            else:
                lines.append(f"export {name}={shlex.quote(value)}")
        return "\n".join(lines)

    @cached_property
    def shell_lines(self) -> str:
        """`shell_script`, short enough for a pane. Offline, all but the first line are read from a file."""
        if not self.offline:
            return self.shell_script
        first, _, rest = self.shell_script.partition("\n")
        file = self._files.enter_context(NamedTemporaryFile("w", prefix="offline-", suffix=".sh"))  # noqa: SIM115
        print(rest, file=file, flush=True)
        return f"{first}\n. {shlex.quote(file.name)}"

    def url_for(self, request: Outgoing) -> str:
        """Where we serve a request that was meant for another base URL."""
        prefixes = (upstream.prefix for upstream in self.upstreams if upstream.platform == request.platform)
        return self.url + next(prefixes, "") + request.endpoint

    # What was played back

    @property
    def playback(self) -> Playback | None:
        """The log that the simulator plays, if it plays one."""
        return self._replies if isinstance(self._replies, Playback) else None

    def departures(self, reports: list[Report]) -> list[Parting]:
        """Where the run differs from the log that is played. What it has not asked for counts once it is over."""
        found = departures(self.playback.story, Story(reports)) if self.playback else []
        return [departure for departure in found if departure.new or self._stopped.done()]

    # The proxy's hook

    async def before_forwarding(self, call: LiveCall, method: str) -> SimulatedAnswer | BufferedAnswer | None:
        if call.url.endswith(("/converse", "/converse-stream")):
            self._warn_once(CONVERSE)
        elif call.headers.get("authorization", "").startswith("AWS4-") and not self.offline:
            self._warn_once(SIGNED)
        if not (self.offline or self._debugger or self.rerun):
            return None
        if is_call(method, call.url):
            return await self._examine(call)
        if self.offline:
            return SimulatedAnswer.error(404, "Offline, only messages and token counts are answered.")
        return await self._pass_other(call, method)

    async def _pass_other(self, call: LiveCall, method: str) -> SimulatedAnswer | None:
        is_upload = call.url.partition("?")[0].endswith("/files")  # which is free, and which the requests may need
        if self.rerun and not self.rerun.is_live and may_spend_or_tell(method, call.url) and not is_upload:
            return self._refusal(self.rerun)
        if self._debugger:
            return await self._debugger.intercept_other(call, method)
        return None

    async def _examine(self, call: LiveCall) -> SimulatedAnswer | BufferedAnswer | None:
        self._settle()  # this call may continue one that has only just ended
        try:
            self._traffic.parse(call)
        except InputError as error:
            if self.offline:
                return SimulatedAnswer.error(400, f"The request body is not valid: {error}")
            return await self._pass_other(call, "POST")
        self._analysed.add(call)
        if self.rerun:
            return await self._rerun(call, self.rerun)
        if self._debugger and (answer := await self._debugger.intercept(call)):
            return answer
        if self._replies is None:
            return None
        forecast = self._forecast(call.request())
        return simulate(self._cache.applied_to(forecast), forecast.findings, self._replies)

    def _forecast(self, request: Request) -> Report:
        return forecast_of(request, self._traffic.session, simulated=True)

    async def _rerun(self, call: LiveCall, rerun: Rerun) -> SimulatedAnswer | BufferedAnswer | None:
        """Answers a request from the log, refuses it, or lets it go to the API."""
        received = call.request()
        if received.envelope.counting:
            if not rerun.is_live:
                return simulate(self._forecast(received), [], ReplyList())
            return await self._debugger.intercept(call) if self._debugger else None
        whole = self._forecast(received).request if received.continues_thread else received
        fate = rerun.fate_of(whole)
        if self._debugger and (answer := await self._debugger.intercept(call, _HELD_IN_A_RERUN.get(fate))):
            return answer
        was_let_go = self._debugger is not None and fate is Fate.STRAY
        if not was_let_go and rerun.fate_of(whole) is Fate.STRAY:  # another may have had its reply during a hold
            return self._refusal(rerun)
        if recorded := rerun.take(whole):
            call.replayed = True
            return replayed(recorded, self._forecast(call.request()))
        parent = as_text(call.request().get("thread", "previous_message_id"))
        if is_simulated_id(parent) and not whole.continues_thread:  # the API knows nothing of a thread that we answered
            call.rewrite(whole.set(("thread",), {"type": "create"}))
        return None

    def _refusal(self, rerun: Rerun) -> SimulatedAnswer:
        rerun.refused += 1
        why = f"The log has no reply for a call that came before request {rerun.live_from}, so it was not sent."
        self._warn_once(why)
        return SimulatedAnswer.error(400, f"inspector: {why}", may_retry=False)

    async def before_returning(self, call: LiveCall, answer: BufferedAnswer) -> BufferedAnswer | None:
        assert self._debugger  # nothing else has a call buffered
        return await self._debugger.intercept_reply(call, answer, log=partial(self.ended, call, "POST"))

    def ended(self, call: LiveCall, method: str) -> None:
        if call.departed and is_call(method, call.url):
            self.calls += 1
            self._unsettled.append(call)
            asyncio.get_running_loop().call_later(_HEAD_START, self._settle)
        else:  # another endpoint's, or one that its client gave up while it was held
            self._analysed.discard(call)

    def _settle(self) -> None:
        """Logs and analyses the calls that have ended."""
        while self._unsettled:
            call = self._unsettled.popleft()
            self._writer.submit(self._log, call)
            if call in self._analysed:
                self._analysed.remove(call)
                exchange = call.exchange()
                report = self._traffic.session.add(exchange)
                if self.offline:
                    self._cache.add(report)
                if self._debugger:
                    self._debugger.ended(call, exchange)

    def _log(self, call: LiveCall) -> None:
        try:
            self.journal.append(call)
        except Exception as error:  # whatever it is, the agent must not notice
            self._warn(f"a call was not recorded: {error}")

    def _warn_once(self, warning: str) -> None:
        if warning not in self._warned:
            self._warned.add(warning)
            self._warn(warning)
