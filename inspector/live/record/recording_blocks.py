"""The `recording` blocks that are open in this process, and which of them a call or a child process belongs to.

Blocks may nest, and overlap in tasks or threads. The environment is one for all, so it cannot tell them apart. A call
belongs to the block that its task or thread is in, or was started in.
"""

import os
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import wraps
from subprocess import Popen
from threading import RLock, Thread, current_thread
from typing import Any
from weakref import WeakKeyDictionary

from inspector.live.addresses import Outgoing
from inspector.live.record.recorder import Recorder
from inspector.live.record.transports import Detour, Method, Patch, transport_patches
from inspector.live.record.upstreams import DUMMY_KEYS, users_environment


class _Block:
    def __init__(self, recorder: Recorder, outer: "_Block | None") -> None:
        self.recorder = recorder
        self.outer = outer
        self.variables: dict[str, str | None] = (outer.variables if outer else {}) | recorder.variables
        # A block inside an offline one forwards to that one's simulator, so it is offline too.
        outer_simulator = outer.simulator if outer else None
        self.simulator: Recorder | None = recorder if recorder.offline else outer_simulator

    @property
    def guard_variables(self) -> dict[str, str]:
        return self.simulator.guard_variables if self.simulator else {}


class _Environment:
    """This process's environment, as the open blocks change it."""

    def __init__(self) -> None:
        self.users = users_environment()  # as it was when the first of them opened
        self._before: dict[str, str | None] = {}
        self._shown: dict[str, str | None] = {}
        self._guard_variables: dict[str, str] = {}

    def show(self, variables: dict[str, str | None], guard_variables: dict[str, str]) -> None:
        """Puts the variables into the environment.

        The guard's variables are kept out of `os.environ`: a client made now would keep a proxy that soon ends.
        """
        self._before = {name: os.environ.get(name) for name in variables} | self._before
        self._shown = self._before | variables
        _update(os.environ, self._shown)
        for name in self._guard_variables.keys() | guard_variables.keys():
            value = guard_variables.get(name, os.environ.get(name))
            if value is None:
                os.unsetenv(name)
            else:
                os.putenv(name, value)  # for `os.system` and `multiprocessing`
        self._guard_variables = guard_variables

    def as_seen_in(self, block: _Block | None, copy: Mapping[str, str]) -> dict[str, str]:
        """A copy of the environment, as it would be if no other block were open. What its maker changed stays."""
        own = block.variables if block else {}
        inherited = (name for name, value in self._shown.items() if copy.get(name) == value)
        seen = dict(copy)
        _update(seen, {name: own.get(name, self._before[name]) for name in inherited})
        return seen

    def with_users_key(self, header: str) -> str:
        for name, dummy in DUMMY_KEYS.items():
            header = header.replace(dummy, self.users.get(name, dummy))
        return header


def _update(environment: MutableMapping[str, str], changes: Mapping[str, str | None]) -> None:
    for name, value in changes.items():
        if value is None:
            environment.pop(name, None)
        else:
            environment[name] = value


class _OpenBlocks:
    def __init__(self) -> None:
        self._open: tuple[_Block, ...] = ()  # oldest first; never changed in place, so it is read without the lock
        self._entered: ContextVar[_Block | None] = ContextVar("block")
        self._started_in: WeakKeyDictionary[Thread, _Block | None] = WeakKeyDictionary()
        self._lock = RLock()
        self._patched = ExitStack()
        self._environment: _Environment

    @contextmanager
    def block(self, new_recorder: Callable[[Mapping[str, str]], Recorder], *, offline: bool) -> Iterator[Recorder]:
        """Runs a recorder, which is made from the environment that it is to read, and leads the block's calls to it."""
        with ExitStack() as stack:
            with self._lock:
                if not self._open:
                    self._environment = _Environment()
                outer = self._current()
                seen = self._environment.as_seen_in(None if offline else outer, os.environ)
                recorder = stack.enter_context(new_recorder(self._environment.users | seen))
                block = _Block(recorder, outer)
                stack.callback(self._close, block)
                self._set_open((*self._open, block))
            self._entered.set(block)  # never reset: a fixture may end in another context than it began in
            yield recorder

    def _close(self, block: _Block) -> None:
        with self._lock:
            self._set_open(tuple(other for other in self._open if other is not block))

    def _set_open(self, blocks: tuple[_Block, ...]) -> None:
        if blocks and not self._open:
            for patch in self._patches():
                self._patched.enter_context(_applied(patch))
        self._open = blocks
        if shown := self._last_offline() or (blocks[-1] if blocks else None):
            self._environment.show(shown.variables, shown.guard_variables)
        else:
            self._environment.show({}, {})
            self._patched.close()

    # Whose it is

    def _current(self) -> _Block | None:
        """The innermost open block of this task or thread."""
        block = self._entered.get(self._started_in.get(current_thread()))
        while block and block not in self._open:
            block = block.outer
        return block

    def _last_offline(self) -> _Block | None:
        """The offline block that was opened last.

        It takes what belongs to no block, since that may be its work, done by a thread that is older.
        """
        return next((block for block in reversed(self._open) if block.simulator), None)

    def _route(self, request: Outgoing) -> Detour | None:
        addressed = next((block for block in self._open if request.url.startswith(f"{block.recorder.url}/")), None)
        addressed_offline = addressed if addressed and addressed.simulator else None
        block = self._current() or addressed_offline or self._last_offline()
        if block is None:
            return None
        headers = dict(request.headers)
        if block.simulator and block is addressed:
            return Detour(request.url, headers)
        if block.simulator and (addressed or block.simulator.api.would_receive(request)):
            return Detour(block.recorder.url_for(request), headers)
        if addressed is None or addressed is block:
            return None
        # Its client was made while the environment was that of another block.
        headers = {name: self._environment.with_users_key(value) for name, value in headers.items()}
        return Detour(block.recorder.url + request.url.removeprefix(addressed.recorder.url), headers)

    # Handing a block on

    def _patches(self) -> Iterator[Patch]:
        yield from transport_patches(self._route)
        yield Patch(Thread, "start", self._thread_start)
        yield Patch(ThreadPoolExecutor, "submit", self._pool_submit)
        yield Patch(Popen, "__init__", self._process_start)

    def _thread_start(self, start: Method) -> Method:
        def start_in_block(thread: Thread) -> None:
            self._started_in[thread] = self._current()
            start(thread)

        return start_in_block

    def _pool_submit(self, submit: Method) -> Method:
        def submit_in_block(pool: ThreadPoolExecutor, work: Method, /, *arguments: Any, **options: Any) -> Any:
            return submit(pool, _run_in, self._current(), work, *arguments, **options)

        def _run_in(block: _Block | None, work: Method, /, *arguments: Any, **options: Any) -> Any:
            entered = self._entered.set(block)
            try:
                return work(*arguments, **options)
            finally:
                self._entered.reset(entered)

        return submit_in_block

    def _process_start(self, start: Method) -> Method:
        def start_in_block(process: object, *arguments: Any, **options: Any) -> None:
            if block := self._current() or self._last_offline():
                given = options.get("env")
                seen = self._environment.as_seen_in(block, os.environ if given is None else given)
                options["env"] = seen | block.guard_variables
            start(process, *arguments, **options)

        return start_in_block


@contextmanager
def _applied(patch: Patch) -> Iterator[None]:
    """Applies a patch for the length of a `with` block.

    A mock that has since been put over ours stays. Ours does nothing while no block is open.
    """
    original = getattr(patch.owner, patch.name)
    ours = wraps(original)(patch.wrap(original))
    setattr(patch.owner, patch.name, ours)
    try:
        yield
    finally:
        if getattr(patch.owner, patch.name) is ours:
            setattr(patch.owner, patch.name, original)


open_block = _OpenBlocks().block
