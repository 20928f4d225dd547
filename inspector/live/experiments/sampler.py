"""Draws samples side by side, within a budget. It only reads replies, so no tool of the client is ever run."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import suppress
from time import monotonic

from msgspec.structs import astuple, replace

from inspector.api.exchange import Exchange, Usage
from inspector.base.errors import InputError
from inspector.base.jsontext import dumps
from inspector.base.values import as_count, dig
from inspector.cache.cost import estimated_cost, recorded_bill
from inspector.experiments.plans import NO_BUDGET, Account, Ending, Objection
from inspector.live.call import LiveCall
from inspector.live.experiments.budget import DEFAULT_BUDGET, Budget, Ceiling
from inspector.live.experiments.variants import Sample, Variant
from inspector.live.send.destination import Destination
from inspector.live.send.dispatch import Dispatcher, Submission, logged
from inspector.session.conditions import Condition
from inspector.session.story import Reply

SIDE_BY_SIDE = 4
_LOG = "samples-%Y-%m-%d"
_GLANCE = 0.05  # seconds between looks at a reply that is arriving
_TRIES = 8  # with no sample between them; their pauses outlast a limit by the minute
_FIRST_PAUSE = 0.5  # seconds; it doubles with each try
_LONGEST_PAUSE = 300  # seconds; an API that asks for more is not waited for
_PASSING = (408, 409, 429)  # statuses below 500 that another try may not meet
_CHARACTERS_A_TOKEN = 4
_FREE = Ceiling(prompt=0, per_token=0, max_tokens=0, least_tokens=0)


class Sampler:
    def __init__(
        self,
        destination: Destination,
        budget: float = DEFAULT_BUDGET,
        *,
        allow_server_tools: bool = False,
    ) -> None:
        self.destination = destination
        self.budget = Budget(budget)
        self.allow_server_tools = allow_server_tools
        self.calls = 0  # that were answered and billed
        self.usage = Usage()  # of all of them
        self.retries = 0
        self.ending: Ending | None = None
        self.log_note = ""  # where the samples are logged, or why they are not
        self._dispatcher = Dispatcher(destination)
        self._width = SIDE_BY_SIDE  # which a rate limit narrows
        self._sharing = SIDE_BY_SIDE  # calls that share the money: fewer, if fewer are wanted
        self._in_flight: set[asyncio.Task[None]] = set()
        self._flying = 0  # also those that have their turn and have not left yet
        self._warming: Variant | None = None
        self._paused_until = 0.0
        self._needed = 0.0  # dollars, for the call that the budget could not cover
        self._is_priced = True
        self._changed = asyncio.Event()

    # Before anything is sent

    def variant(self, name: str, submission: Submission) -> Variant:
        """Makes a request ready to be sampled, outside any thread. Raises `InputError` if it cannot be."""
        request = submission.request
        if request.continues_thread:
            raise InputError(
                "It continues a thread whose earlier turns are not here, and a turn can be taken only once."
            )
        if request.envelope.counting:
            raise InputError("It only counts tokens, so it has no reply to sample.")
        submission = replace(submission, request=request.drop("thread"))
        return Variant(name, submission, *self._dispatcher.vetted(submission))

    def objection_to(self, variant: Variant) -> Objection | None:
        """Why a variant is not sent until the user says otherwise, or None if it is."""
        lacks_consent = bool(variant.server_tools) and not self.allow_server_tools
        lacks_price = variant.ceiling is None and self.budget.limit != NO_BUDGET
        if self.destination.offline or not (lacks_consent or lacks_price):
            return None
        return Objection(
            acting=variant.acting_tools if lacks_consent else [],
            unbounded=variant.server_tools if lacks_consent else [],
            unpriced_model=variant.request.model_id if lacks_price else None,
        )

    def waive_objections(self, variants: Sequence[Variant]) -> None:
        """Lets variants be sent whose objection the user has read and overruled."""
        self.allow_server_tools |= any(variant.server_tools for variant in variants)
        if any(map(self.objection_to, variants)):
            self.budget.limit = NO_BUDGET

    async def endpoint(self, variant: Variant) -> str:
        """Where a variant would go. This loads the SDK, and raises `InputError` if it lacks credentials."""
        return await self._dispatcher.endpoint(variant.request)

    # Drawing

    async def draw(
        self, variants: Sequence[Variant], times: int, when: Condition | None = None, *, close_early: bool = False
    ) -> list[list[Sample]]:
        """Draws `times` more samples of each variant, and gives the new ones of each.

        The variants take turns, so that they have about as many each if `ending` or a variant's `failure` cuts this
        short. With `close_early`, a stream is closed once `when` is known to hold.
        Raises `InputError` while there is an objection to a variant.
        """
        if when:
            Condition.of_reply(when.text)
        if any(map(self.objection_to, variants)):
            raise InputError("No budget can hold for this request, so it is not sampled without your consent.")
        before = [len(variant.samples) for variant in variants]
        self._sharing = min(SIDE_BY_SIDE, times * len(variants))
        turns = (variant for _ in range(times) for variant in variants)
        workers = [asyncio.create_task(self._work(turns, when, close_early)) for _ in range(SIDE_BY_SIDE)]
        try:
            await asyncio.gather(*workers)
        except BaseException:
            self.stop()
            await asyncio.gather(*workers, return_exceptions=True)
            raise
        return [variant.samples[count:] for variant, count in zip(variants, before, strict=True)]

    def stop(self) -> None:
        """Ends the calls in flight and starts no more. `draw` then returns what is known."""
        self.ending = self.ending or Ending.STOPPED
        for task in self._in_flight:
            task.cancel()
        self._changed.set()

    @property
    def is_paused(self) -> bool:
        """Whether it is waiting out a rate limit or a failure."""
        return monotonic() < self._paused_until

    @property
    def account(self) -> Account:
        return Account(
            calls=self.calls,
            retries=self.retries,
            usage=self.usage,
            is_simulated=self.destination.offline,
            usd=self.budget.spent if self._is_priced else None,
            is_estimate=self.budget.in_doubt > 0,
            budget=self.budget.limit,
            ending=self.ending,
            needed_usd=self._needed,
            is_paused=self.is_paused,
        )

    async def _work(self, turns: Iterator[Variant], when: Condition | None, close_early: bool) -> None:
        for variant in turns:
            if self.ending:
                return
            await self._sample(variant, when, close_early)

    async def _sample(self, variant: Variant, when: Condition | None, close_early: bool) -> None:
        """Adds one sample to a variant. A call that fails is no sample, and is made again."""
        failures = 0
        drawn = len(variant.samples)
        while (max_tokens := await self._turn(variant)) is not None:
            call, sample = await self._call(variant, max_tokens, when, close_early)
            if sample:
                variant.samples.append(sample)
                self._width = min(SIDE_BY_SIDE, self._width + 1)
                return
            if self.ending is not Ending.STOPPED:
                failures = failures + 1 if len(variant.samples) == drawn else 1
                drawn = len(variant.samples)
                self._after_failure(variant, call, failures)

    def _after_failure(self, variant: Variant, call: LiveCall, failures: int) -> None:
        """Slows everything down for another try, or gives the variant up."""
        pause = _FIRST_PAUSE * 2 ** (failures - 1) if call.retry_after is None else call.retry_after
        if call.status is None:
            may_pass = self.calls > 0  # otherwise the address is likely wrong
        else:
            may_pass = call.status >= 500 or call.status in _PASSING or (call.status == 200 and call.is_stream)
        if not may_pass or failures == _TRIES or pause > _LONGEST_PAUSE:
            variant.failure = call.exchange().failure_message or f"The answer, with status {call.status}, is no reply."
            return
        self.retries += 1
        self._width = 1
        self._paused_until = max(self._paused_until, monotonic() + pause)

    # Whose turn it is

    def _ceiling(self, variant: Variant) -> Ceiling:
        if variant.ceiling is None or self.destination.offline:
            return replace(_FREE, max_tokens=as_count(variant.request.get("max_tokens")))
        return variant.ceiling

    async def _turn(self, variant: Variant) -> int | None:
        """Waits until a call may leave, and gives its `max_tokens`. None if it never may."""
        while not (self.ending or variant.failure):
            if self._has_room_for(variant):
                ceiling = self._ceiling(variant)
                max_tokens = self.budget.max_tokens_for(ceiling, self._sharing)
                if max_tokens is not None:
                    return max_tokens
                if not self._flying:
                    self.ending = Ending.BUDGET
                    self._needed = ceiling.usd(self.budget.least_tokens(ceiling))
                    self._changed.set()
                    break
            self._changed.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(self._paused_until - monotonic() if self.is_paused else None):
                    await self._changed.wait()
        return None

    def _has_room_for(self, variant: Variant) -> bool:
        """Whether a call may leave, money aside.

        A cache entry can be read only once an answer has begun, so first calls go one at a time. So do calls whose
        cost has no ceiling.
        """
        is_held_back = not variant.is_warm and self._warming is not None
        width = 1 if variant.server_tools else self._width
        return not self.is_paused and not is_held_back and self._flying < width

    # One call

    async def _call(
        self, variant: Variant, max_tokens: int, when: Condition | None, close_early: bool
    ) -> tuple[LiveCall, Sample | None]:
        """Makes one call, which is billed and logged however it ends."""
        ceiling = self._ceiling(variant)
        is_lowered = max_tokens < ceiling.max_tokens
        request = variant.request.set(("max_tokens",), max_tokens) if is_lowered else variant.request
        held = ceiling.usd(max_tokens)
        self.budget.hold(held)
        self._flying += 1
        if not variant.is_warm:
            self._warming = variant
        call = None
        try:
            call = await self._dispatcher.call_for(request, variant.submission)
            closing = when if close_early and when and when.lasts else None
            closed = await self._follow(call, variant, closing, max_tokens * ceiling.per_token)
        finally:
            usd = self._account(call, variant, held, max_tokens * ceiling.per_token)
            self._flying -= 1
            if self._warming is variant:
                self._warming = None
            self._changed.set()
        exchange = call.exchange()
        if not (closed or _is_whole(exchange)):
            return call, None
        sample = Sample(exchange, usd, cut_off=is_lowered and exchange.stop_reason == "max_tokens", closed=closed)
        return call, replace(sample, hit=_verdict(sample, when))

    async def _follow(self, call: LiveCall, variant: Variant, closing: Condition | None, at_stake: float) -> bool:
        """Sends a call and watches its reply arrive. Gives whether it was closed because `closing` holds."""
        if call.ended or self.ending is Ending.STOPPED:  # the simulator answers at once
            return False
        async with self._dispatcher.carrying(call) as task:
            self._in_flight.add(task)
            task.add_done_callback(self._in_flight.discard)
            while not task.done():
                await asyncio.wait([task], timeout=_GLANCE)
                if not variant.is_warm and call.status == 200 and call.exchange().response:
                    self._warmed(variant)
                may_close = not task.done() and not call.is_complete and self.budget.can_doubt(at_stake)
                if closing and may_close and closing.holds_of_reply(Reply.of(call.exchange().response)):
                    return True
        return False

    def _warmed(self, variant: Variant) -> None:
        variant.is_warm = True
        self._warming = None
        self._changed.set()

    def _account(self, call: LiveCall | None, variant: Variant, held: float, for_output: float) -> float | None:
        """Logs a call that has ended, and settles it with the budget. Gives its cost, as far as that is known."""
        if call is None or not (call.departed or call.simulated):
            self.budget.settle(held, 0)
            return 0
        sent = logged(call, _LOG)
        self.log_note = sent.note
        exchange = sent.exchange
        usage = _usage_of(exchange, variant)
        self.calls += call.status == 200
        self.usage = Usage(*map(sum, zip(astuple(self.usage), astuple(usage), strict=True)))
        usd, in_doubt = _bill(exchange, usage, held, for_output)
        if call.has_error_event and not exchange.content:  # the server gave up before it wrote anything
            in_doubt = 0
        self.budget.settle(held, usd or 0, in_doubt)
        variant.usd += usd or 0
        self._is_priced &= usd is not None
        if _is_whole(exchange):
            self.budget.note_reply(usage.output)
            variant.learn_from(exchange, usd or 0)
        return usd


def _is_whole(exchange: Exchange) -> bool:
    return exchange.status == 200 and not exchange.failure and Reply.of(exchange.response) is not None


def _verdict(sample: Sample, when: Condition | None) -> bool | None:
    """Whether the condition holds. Of a reply that we cut off, that is known only if no ending could undo it."""
    if when is None:
        return None
    holds = when.holds_of_reply(sample.reply)
    if sample.cut_off and not (holds and when.lasts):
        return None
    return holds


def _has_bill(exchange: Exchange) -> bool:
    return exchange.usage is not None and not exchange.failure


def _usage_of(exchange: Exchange, variant: Variant) -> Usage:
    """The tokens that a call used, estimated as far as its answer did not say."""
    if exchange.status != 200:
        return Usage()
    usage = exchange.usage or Usage(uncached=variant.prompt.tokens())
    if _has_bill(exchange):
        return replace(usage, output=as_count(dig(exchange.response, "usage", "output_tokens")))
    arrived = len(dumps(exchange.content)) // _CHARACTERS_A_TOKEN
    return replace(usage, output=min(max(usage.output, arrived), as_count(exchange.request.get("max_tokens"))))


def _bill(exchange: Exchange, usage: Usage, held: float, for_output: float) -> tuple[float | None, float]:
    """What a call is known to have cost, and how much more it may have."""
    if exchange.simulated or exchange.status not in (200, None):
        return 0, 0
    if _has_bill(exchange):
        bill = recorded_bill(exchange)
        return bill.usd if bill else None, 0
    usd = estimated_cost(exchange.request, usage)
    most = held
    if exchange.usage:
        most = (estimated_cost(exchange.request, replace(usage, output=0)) or 0) + for_output
    return usd, max(0, most - (usd or 0))
