"""Holds an agent's calls before they leave, and applies the user's edits to them and to those that follow."""

import asyncio
from collections import deque
from collections.abc import Callable, Collection
from enum import StrEnum
from hashlib import blake2b

from msgspec import Struct

from inspector.api.exchange import Exchange
from inspector.api.request import Request
from inspector.history.carrying import Carried, CarriedEdit
from inspector.live.answers import SimulatedAnswer
from inspector.live.call import LiveCall
from inspector.live.recent import RecentTraffic, forecast_of
from inspector.live.standin import completed
from inspector.live.turns import AnsweredTurn, AnsweredTurns
from inspector.session.report import Report

_CLOSED = SimulatedAnswer.error(503, "inspector debug was closed, and this call was not sent.", may_retry=False)


class HoldPolicy(StrEnum):
    ERROR = "error"
    MISS = "miss"  # and error
    ALL = "all"
    NONE = "none"


class HoldReason(StrEnum):
    LAPSED_EDIT = "an edit no longer applies"
    ERROR = "as it came, the API would reject it"
    MISS = "as it came, it would miss the cache"
    POLICY = "every request is held"


class Plan(Struct, frozen=True, eq=False):
    """What would be sent for one of the agent's calls."""

    received: Request
    carried: Carried
    to_send: Request
    lapsed: tuple[CarriedEdit, ...]  # made in this conversation, and no longer fitting it


class HeldCall:
    """It outlives its connection: a client that gives up and tries again is still the same hold."""

    def __init__(self, plan: Plan, reason: HoldReason) -> None:
        self.plan = plan
        self.reason = reason
        self.fingerprint = _fingerprint(plan.received)
        self.has_client = False
        self.answer: SimulatedAnswer | None = None
        self.decided = asyncio.Event()


def _fingerprint(request: Request) -> bytes:
    """Some clients give up streaming when they try again."""
    return blake2b(request.drop("stream").to_bytes()).digest()


class Debugger:
    """All changes happen on the proxy's event loop. Other threads read the tuples, and ask for changes."""

    def __init__(self, policy: HoldPolicy, ignore: Collection[str] = (), *, offline: bool = False) -> None:
        self.policy = policy
        self.traffic = RecentTraffic(ignore)
        self.held: tuple[HeldCall, ...] = ()
        self.in_flight: tuple[LiveCall, ...] = ()
        self.edits: tuple[CarriedEdit, ...] = ()
        self._ended: deque[Exchange] = deque()
        self._offline = offline
        self._turns = AnsweredTurns()
        self._unclaimed: list[HeldCall] = []  # decided while their client was away
        self._plans: dict[LiveCall, Plan] = {}
        self._loop: asyncio.AbstractEventLoop | None = None
        self._is_closed = False

    # What the user asks for, from any thread

    def take_ended(self) -> list[Exchange]:
        """The calls that have ended since this was last asked."""
        return [self._ended.popleft() for _ in range(len(self._ended))]

    def release(self, hold: HeldCall, plan: Plan, edited: Request, answer: SimulatedAnswer | None = None) -> None:
        """Lets the call go as `edited`, which the user made from `plan`. With `answer`, nothing is sent."""
        self._on_loop(lambda: self._release(hold, plan.carried.edit_to(edited), answer))

    def drop(self, edit: CarriedEdit) -> None:
        self._on_loop(lambda: self._set_edits(tuple(each for each in self.edits if each is not edit)))

    def close(self) -> None:
        """The held calls, and any that come from now on, get an error."""
        self._is_closed = True
        self._on_loop(self._refuse_held)

    def _on_loop(self, change: Callable[[], None]) -> None:
        if self._loop and not self._loop.is_closed():  # before the first call there is nothing to change
            self._loop.call_soon_threadsafe(change)

    def _release(self, hold: HeldCall, edit: CarriedEdit | None, answer: SimulatedAnswer | None) -> None:
        if hold not in self.held:
            return
        self.held = tuple(each for each in self.held if each is not hold)
        hold.answer = answer
        hold.decided.set()
        if not hold.has_client:
            self._unclaimed.append(hold)
        kept = tuple(each for each in self.edits if each not in hold.plan.lapsed)
        if edit:
            kept += (edit,)
        self._set_edits(kept)

    def _set_edits(self, edits: tuple[CarriedEdit, ...]) -> None:
        if edits != self.edits:
            self.edits = edits
            for hold in self.held:
                hold.plan = self._plan(hold.plan.received)

    def _refuse_held(self) -> None:
        for hold in self.held:
            self._release(hold, None, _CLOSED)

    # The proxy's side

    async def intercept(self, call: LiveCall) -> SimulatedAnswer | None:
        self._loop = asyncio.get_running_loop()
        if self._is_closed:
            return _CLOSED
        received = call.request()
        if received.envelope.counting:
            return None
        plan = self._plan(received)
        answer = None
        if hold := self._resumed_hold(received) or self._new_hold(plan):
            await self._wait_for(hold)
            plan = self._plan(received)
            answer = hold.answer
        if plan.to_send is not received:
            call.rewrite(plan.to_send)
        self._plans[call] = plan
        if answer:
            return completed(answer, self._forecast(plan.to_send))
        self.in_flight += (call,)
        return None

    def _plan(self, received: Request) -> Plan:
        carried = Carried.onto(self._turns.as_the_agent_sees(received), self.edits)
        to_send = self._turns.to_send(received, carried)
        return Plan(received=received, carried=carried, to_send=to_send, lapsed=self._lapsed(carried, to_send))

    def _forecast(self, request: Request) -> Report:
        return forecast_of(request, self.traffic.session, simulated=self._offline)

    def _lapsed(self, carried: Carried, to_send: Request) -> tuple[CarriedEdit, ...]:
        unused = [edit for edit in self.edits if edit not in carried.applied]
        if not unused:
            return ()
        continued = self._forecast(to_send).against
        if continued is None:
            return ()
        earlier = self.traffic.session.reports[continued - 1].exchange
        return tuple(edit for edit in self._turns.edits_in(earlier.message_id) if edit in unused)

    def _resumed_hold(self, received: Request) -> HeldCall | None:
        abandoned = [hold for hold in (*self.held, *self._unclaimed) if not hold.has_client]
        if not abandoned:
            return None
        fingerprint = _fingerprint(received)
        hold = next((each for each in abandoned if each.fingerprint == fingerprint), None)
        if hold in self._unclaimed:
            self._unclaimed.remove(hold)
        return hold

    def _new_hold(self, plan: Plan) -> HeldCall | None:
        reason = self._reason_to_hold(plan)
        if reason is None:
            return None
        hold = HeldCall(plan, reason)
        self.held += (hold,)
        return hold

    def _reason_to_hold(self, plan: Plan) -> HoldReason | None:
        if plan.lapsed:
            return HoldReason.LAPSED_EDIT
        if self.policy is HoldPolicy.NONE:
            return None
        forecast = self._forecast(plan.to_send)
        if forecast.rejected:
            return HoldReason.ERROR
        if self.policy is not HoldPolicy.ERROR and forecast.lost_cache:
            return HoldReason.MISS
        if self.policy is HoldPolicy.ALL:
            return HoldReason.POLICY
        return None

    async def _wait_for(self, hold: HeldCall) -> None:
        hold.has_client = True
        try:
            await hold.decided.wait()
        finally:
            hold.has_client = False

    def ended(self, call: LiveCall, exchange: Exchange) -> None:
        self._ended.append(exchange)
        self.in_flight = tuple(each for each in self.in_flight if each is not call)
        plan = self._plans.pop(call, None)
        if plan and exchange.message_id and not plan.carried.own.continues_thread:
            is_stored = self._offline or not exchange.simulated
            turn = AnsweredTurn(carried=plan.carried, reply=exchange.reply(), is_stored=is_stored)
            self._turns.add(exchange.message_id, turn)
