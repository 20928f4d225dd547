"""A seeded model for the loopback server. It samples its replies, keeps a prompt cache, and bills every call.

with loopback() as server:
    server.model = model = SamplingModel(calls_tool("refund", lambda body: 0.9 if "pay" in str(body) else 0.1))
"""

from collections import Counter
from collections.abc import Callable, Iterator
from random import Random
from threading import Lock
from time import sleep
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.envelope import Envelope
from inspector.api.exchange import Exchange, Usage
from inspector.api.pool import MessagePool
from inspector.api.request import Request
from inspector.base.digest import digest
from inspector.base.values import Object
from inspector.cache.cost import estimated_cost
from inspector.cache.entries import CacheStore
from inspector.cache.forecast import commit, forecast_for
from inspector.cache.keys import Keys
from inspector.prompt.prompt import Prompt
from scripts.loopback import Answer, Received, events, refusal


class Said(Struct, frozen=True):
    content: list[str | Object]
    stop: str = "end_turn"
    tokens: int = 40  # if `max_tokens` is lower, the reply is cut off before its content


Behaviour: TypeAlias = Callable[[Object, Random], Said]


def calls_tool(name: str, rate: Callable[[Object], float]) -> Behaviour:
    """Calls a tool at the rate that a request's body gives, and otherwise answers in words."""

    def behave(body: Object, random: Random) -> Said:
        if random.random() < rate(body):
            return Said([{"type": "tool_use", "id": "toolu_1", "name": name, "input": {}}], stop="tool_use")
        return Said(["I will look into it."])

    return behave


class SamplingModel:
    """The nth sample of a prompt depends only on the seed, however the calls interleave."""

    def __init__(self, behaviour: Behaviour, seed: int = 0, *, limit_every: int = 0, pace: float = 0) -> None:
        """Every `limit_every`th call gets a 429. `pace` is the seconds between the events of a stream."""
        self.bills: list[float] = []  # each for the whole reply, even if the client hung up
        self.usages: list[Usage] = []
        self._behaviour = behaviour
        self._seed = seed
        self._limit_every = limit_every
        self._pace = pace
        self._calls = 0
        self._drawn: Counter[int] = Counter()
        self._cache = CacheStore()
        self._pool = MessagePool()
        self._lock = Lock()

    def __call__(self, received: Received) -> Answer:
        with self._lock:
            self._calls += 1
            if self._limit_every and self._calls % self._limit_every == 0:
                return refusal(429, "rate_limit_error", "Slow down.", retry_after="0")
            request = Request.parse(self._pool, received.body, Envelope())
            said = self._sample(request)
            usage = replace(self._read(request), output=said.tokens)
            self.usages.append(usage)
            self.bills.append(estimated_cost(request, usage) or 0)
        stream = events(
            *said.content,
            stop=said.stop,
            input_tokens=usage.uncached,
            cache_read_input_tokens=usage.read,
            cache_creation_input_tokens=usage.write,
            output_tokens=usage.output,
        )
        return Answer(self._paced(stream))

    def _sample(self, request: Request) -> Said:
        key = digest(request.drop("max_tokens").to_bytes().decode())
        self._drawn[key] += 1
        said = self._behaviour(request.body, Random(f"{self._seed} {key} {self._drawn[key]}"))
        if said.tokens > request.get("max_tokens"):
            return Said(["Let me"], stop="max_tokens", tokens=request.get("max_tokens"))
        return said

    def _read(self, request: Request) -> Usage:
        prompt = Prompt(request)
        forecast = forecast_for(prompt, Keys(prompt), self._cache, None)
        commit(self._cache, forecast, Exchange(request), self._calls)
        return forecast.usage

    def _paced(self, stream: list[bytes]) -> Iterator[bytes]:
        for event in stream:
            yield event
            sleep(self._pace)
