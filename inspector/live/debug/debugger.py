"""Holds an agent's calls and their replies, until the user decides what becomes of them."""

import asyncio
from collections import deque
from collections.abc import Callable, Collection, Iterable
from functools import cache, partial
from typing import NamedTuple
from urllib.parse import urlsplit

from msgspec.structs import replace

from inspector.api.exchange import Exchange
from inspector.api.request import Request
from inspector.base.values import as_object, without
from inspector.lineage.carrying import CarriedEdit
from inspector.live.call import LiveCall
from inspector.live.debug.holds import (
    HeldCall,
    HeldOtherCall,
    HeldReply,
    Hold,
    HoldPolicy,
    HoldReason,
    fingerprint_of,
)
from inspector.live.debug.plans import CallPlanner, OtherCall, Plan, misfits
from inspector.live.debug.threads import AnsweredTurn
from inspector.live.offline.answers import SimulatedAnswer, on_the_wire
from inspector.live.offline.scripted_replies import ReplyList
from inspector.live.offline.simulator import completed, simulate
from inspector.live.record.buffering import BufferedAnswer
from inspector.live.rolling_analysis import RecentTraffic
from inspector.session.conditions import Condition
from inspector.session.story import Reply, Scene

_READING = ("GET", "HEAD", "OPTIONS")
_SIGNING_IN = "/oauth/token"

_CLOSED = SimulatedAnswer.error(503, "inspector debug was closed, and this call was not sent.", may_retry=False)
_CLOSED_ON_REPLY = SimulatedAnswer.error(503, "inspector debug was closed while it held the reply.", may_retry=False)
_REFUSED = SimulatedAnswer.error(403, "This call was refused in inspector debug, and not sent.", may_retry=False)


def may_spend_or_tell(method: str, url: str) -> bool:
    """Whether a call may cost money or carry content.

    Endpoints are added all the time, so only those that are known to do neither are left out.
    """
    return method not in _READING and not urlsplit(url).path.endswith(_SIGNING_IN)


class _Awaited(NamedTuple):
    """Why a call's reply is buffered."""

    conditions: list[Condition]
    is_asked_again: bool


class Debugger:
    """Decides which calls to hold, and applies the user's edits.

    All changes happen on the proxy's event loop. Other threads read the tuples, and ask for changes.
    """

    def __init__(self, policy: HoldPolicy, ignore: Collection[str] = (), *, offline: bool = False) -> None:
        self.policy = policy
        self.traffic = RecentTraffic(ignore)
        self.held: tuple[Hold, ...] = ()
        self.in_flight: tuple[LiveCall, ...] = ()
        self._ended: deque[Exchange] = deque()
        self._offline = offline
        self._planner = CallPlanner(self.traffic, offline=offline)
        self._unclaimed: list[Hold] = []  # decided while their client was away
        self._plans: dict[LiveCall, Plan] = {}
        self._awaited: dict[LiveCall, _Awaited] = {}
        self._originals: dict[HeldReply, BufferedAnswer] = {}  # until a client has had them
        self._retries: dict[LiveCall, HeldReply] = {}  # calls that are not sent, since their reply is here already
        self._asked = 0  # how many requests have come, without the retries of those that were held
        self._loop: asyncio.AbstractEventLoop | None = None
        self._is_closed = False

    # What the user asks for, from any thread

    @property
    def edits(self) -> tuple[CarriedEdit, ...]:
        return self._planner.edits

    @property
    def extended(self) -> frozenset[CarriedEdit]:
        return self._planner.extended

    @property
    def lapsed_edits(self) -> list[CarriedEdit]:
        """Those that the agent has gone on without."""
        return [edit for edit in self.edits if edit in self._planner.lapsed]

    @property
    def edits_at_stake(self) -> list[CarriedEdit]:
        """Those that lapse if the held calls go as they are. An extended edit never does."""
        waiting = [lapse for hold in self.held if isinstance(hold, HeldCall) for lapse in hold.lapses]
        at_stake = misfits(waiting) - self.extended - self._planner.lapsed
        return [edit for edit in self.edits if edit in at_stake]

    @property
    def edits_in_force(self) -> list[CarriedEdit]:
        others = (*self.lapsed_edits, *self.edits_at_stake)
        return [edit for edit in self.edits if edit not in others]

    def take_ended(self) -> list[Exchange]:
        """The calls that have ended since this was last asked."""
        return [self._ended.popleft() for _ in range(len(self._ended))]

    def release(self, hold: HeldCall, plan: Plan, edited: Request, answer: SimulatedAnswer | None = None) -> None:
        """Lets the call go as `edited`, which the user made from `plan`. With `answer`, nothing is sent."""
        self._on_loop(lambda: self._release(hold, plan.carried.edits_to(edited), answer))

    def release_other(self, hold: HeldOtherCall, *, refused: bool = False) -> None:
        self._on_loop(lambda: self._decide(hold, _REFUSED if refused else None))

    def release_reply(self, hold: HeldReply, instead: SimulatedAnswer | None = None) -> None:
        """Gives the agent the reply, or the content and the stop reason of `instead`."""
        self._on_loop(lambda: self._decide(hold, instead))

    def ask_again(self, hold: HeldReply, edited: Request) -> None:
        """Discards the reply, and sends the request again as `edited`. The new reply is held in turn."""
        self._on_loop(lambda: self._ask_again(hold, edited))

    def release_as_they_are(self, holds: Iterable[Hold]) -> None:
        for hold in holds:
            self._on_loop(partial(self._decide, hold, None))

    def bring_forward(self, hold: Hold) -> None:
        """Makes a hold the first in the queue."""
        self._on_loop(lambda: self._bring_forward(hold))

    def drop(self, edit: CarriedEdit) -> None:
        self._change_edits(lambda: self._planner.drop(edit))

    def extend(self, *edits: CarriedEdit) -> None:
        """Makes portable edits in every conversation of their agent, from that conversation's next request on."""
        self._change_edits(lambda: self._planner.extend(edits))

    def apply_again(self, hold: HeldCall) -> None:
        """Makes the portable edits that a held request has lost, as after a compaction. It stays held."""
        self._change_edits(lambda: self._planner.made_again(hold.plan.carried, hold.plan.lost_edits))

    def close(self) -> None:
        """Answers the held calls, and any that come from now on, with an error."""
        self._is_closed = True
        self._on_loop(self._refuse_held)

    def _on_loop(self, change: Callable[[], object]) -> None:
        if self._loop and not self._loop.is_closed():  # before the first call there is nothing to change
            self._loop.call_soon_threadsafe(change)

    def _change_edits(self, change: Callable[[], object]) -> None:
        def change_and_plan_again() -> None:
            change()
            self._plan_held_again()

        self._on_loop(change_and_plan_again)

    def _release(self, hold: HeldCall, edits: list[CarriedEdit], answer: SimulatedAnswer | None) -> None:
        if hold not in self.held:
            return
        self._decide(hold, answer)
        self._planner.adopt(edits, hold.plan.received, is_sent=answer is None)
        self._plan_held_again()

    def _ask_again(self, hold: HeldReply, edited: Request) -> None:
        if hold not in self.held:
            return
        hold.is_asked_again = True
        self._decide(hold, None)
        self._planner.turns.leave_thread(hold.plan.received)
        self._planner.adopt(hold.plan.carried.edits_to(edited), hold.plan.received, is_sent=True)
        self._plan_held_again()
        again = HeldCall(hold.plan, HoldReason.ASKED_AGAIN)
        again.decided.set()
        self._unclaimed.append(again)

    def _bring_forward(self, hold: Hold) -> None:
        self.held = tuple(sorted(self.held, key=lambda each: each is not hold))

    def _decide(self, hold: Hold, answer: SimulatedAnswer | None) -> None:
        if hold not in self.held:
            return
        self.held = tuple(each for each in self.held if each is not hold)
        hold.answer = answer
        hold.decided.set()
        if isinstance(hold, HeldReply):
            _log_decision(hold)
            if hold.is_asked_again:
                del self._originals[hold]
                return
        if not hold.has_client:
            self._unclaimed.append(hold)

    def _plan_held_again(self) -> None:
        """Works out anew what each held call would send, after the edits or the user's consent have changed."""
        for hold in self.held:
            if isinstance(hold, HeldOtherCall):
                hold.lapses = self._planner.lapses_in_other(hold.call)
            elif isinstance(hold, HeldCall) and (self.edits or hold.plan.carried.applied or hold.lapses):
                hold.plan = self._planner.plan(hold.plan.received)
                hold.lapses = hold.plan.lapses

    def _refuse_held(self) -> None:
        for hold in self.held:
            self._decide(hold, _CLOSED_ON_REPLY if isinstance(hold, HeldReply) else _CLOSED)

    # The proxy's side

    async def intercept(
        self, call: LiveCall, reason: HoldReason | None = None
    ) -> SimulatedAnswer | BufferedAnswer | None:
        """Holds and edits a call whose body is a request. Returns the answer to give, or None to send it.

        With a `reason`, it is held whatever the policy.
        """
        self._loop = asyncio.get_running_loop()
        if self._is_closed:
            return _CLOSED
        received = call.request()
        hold = self._resumed_hold(received)
        if isinstance(hold, HeldReply):
            call.is_buffered = True
            self._retries[call] = hold
            return self._as_asked_for(hold, call)
        is_asked_again = hold is not None and hold.reason is HoldReason.ASKED_AGAIN
        if hold is None or is_asked_again:
            self._asked += 1
        number = self._asked
        plan = self._planner.plan(received)
        answer = None
        hold = hold or self._new_hold(plan, number, reason)
        while hold:
            answer = await self._decision_on(hold)
            call.held_ms += hold.waited_ms
            plan = self._planner.plan(received)
            hold = None
            if plan.lapses and not answer:  # the edits have changed since the user looked
                hold = self._queued(HeldCall(plan, HoldReason.LAPSED_EDIT))
        if plan.to_send is not received:
            call.rewrite(plan.to_send)
            call.edited = bool(plan.carried.applied)  # a thread that is only made whole says what the agent said
        if received.envelope.counting:
            return answer and self._counted(answer, plan.to_send)
        self._plans[call] = plan
        self._planner.note_sent(plan)
        if answer:
            return completed(answer, self._planner.forecast(plan.to_send))
        conditions = self.policy.awaiting_reply(self._scene_of(plan, number))
        if conditions or is_asked_again:
            call.is_buffered = True
            self._awaited[call] = _Awaited(conditions, is_asked_again)
        self.in_flight += (call,)
        return None

    async def intercept_reply(
        self, call: LiveCall, answer: BufferedAnswer, log: Callable[[], None]
    ) -> BufferedAnswer | None:
        """Holds a buffered reply, if need be. Returns what the client gets, or None to make the call again."""
        hold = self._retries.pop(call, None) or self._new_reply_hold(call, answer, log)
        if hold is None:
            return answer
        if self._is_closed:
            self._refuse_held()
        await self._decision_on(hold)
        if hold.is_asked_again:
            return None
        del self._originals[hold]
        if hold.call.given:
            return _buffered(SimulatedAnswer(hold.call.given), call)
        if hold.call.discarded and hold.answer:
            return _buffered(hold.answer, call)
        return answer

    def _new_reply_hold(self, call: LiveCall, answer: BufferedAnswer, log: Callable[[], None]) -> HeldReply | None:
        awaited = self._awaited.pop(call, None)
        if awaited is None or answer.status != 200:
            return None
        reply = Reply.of(call.exchange().response)
        still_set = (each for each in awaited.conditions if each.text in self.policy.texts)
        condition = next((each for each in still_set if each.holds_of_reply(reply)), None)
        if not (condition or (awaited.is_asked_again and reply)):
            return None
        call.end()
        hold = HeldReply(self._plans[call], call, condition, log)
        self._originals[hold] = answer
        self._queued(hold)
        self.in_flight = tuple(each for each in self.in_flight if each is not call)
        return hold

    def _as_asked_for(self, hold: HeldReply, retry: LiveCall) -> BufferedAnswer:
        """A held reply for a client that has tried again, perhaps without streaming this time."""
        original = self._originals[hold]
        remade = _buffered(SimulatedAnswer(as_object(hold.exchange.response)), retry)
        if remade.content_type == original.content_type:
            return original
        return remade

    async def intercept_other(self, call: LiveCall, method: str) -> SimulatedAnswer | None:
        """Holds a call that is no single request, if need be. Returns the answer to give, or None to send it."""
        self._loop = asyncio.get_running_loop()
        if self._is_closed:
            return _CLOSED
        if not may_spend_or_tell(method, call.url):
            return None
        other = OtherCall.of(call, method)
        lapses = self._planner.lapses_in_other(other)
        hold = self._resumed_hold(other)
        if hold is None and (lapses or self._holds_all):
            reason = HoldReason.LAPSED_EDIT if lapses else HoldReason.POLICY
            hold = self._queued(HeldOtherCall(other, reason, lapses))
        if hold:
            return await self._decision_on(hold)
        return None

    @property
    def _holds_all(self) -> bool:
        return self.policy.level == "all"

    def _counted(self, answer: SimulatedAnswer, request: Request) -> SimulatedAnswer:
        """The answer to a token count that the user answered by hand: the estimate, unless they gave an error."""
        if answer.status != 200:
            return answer
        return simulate(self._planner.forecast(request), [], ReplyList())

    def _resumed_hold(self, sent: Request | OtherCall) -> Hold | None:
        abandoned = [hold for hold in (*self.held, *self._unclaimed) if not hold.has_client]
        if not abandoned:
            return None
        fingerprint = fingerprint_of(sent)
        hold = next((each for each in abandoned if each.fingerprint == fingerprint), None)
        if hold in self._unclaimed:
            self._unclaimed.remove(hold)
        return hold

    def _queued(self, hold: Hold) -> Hold:
        self.held += (hold,)
        return hold

    def _scene_of(self, plan: Plan, number: int) -> Callable[[], Scene]:
        """The request as conditions see it, which is worked out only if one asks."""
        return cache(lambda: Scene(replace(self._planner.forecast(plan.to_send), number=number)))

    def _new_hold(self, plan: Plan, number: int, reason: HoldReason | None) -> Hold | None:
        if plan.lapses:
            return self._queued(HeldCall(plan, HoldReason.LAPSED_EDIT))
        if reason:
            return self._queued(HeldCall(plan, reason))
        if not plan.received.envelope.counting:  # which costs nothing when it fails, and has no cache to miss
            scene = self._scene_of(plan, number)
            if self.policy.level and self._planner.would_be_rejected(plan.to_send):
                return self._queued(HeldCall(plan, HoldReason.ERROR))
            if self.policy.level in ("miss", "all") and scene().report.lost_cache:
                return self._queued(HeldCall(plan, HoldReason.MISS))
            if condition := self.policy.met_by_request(scene):
                return self._queued(HeldCall(plan, HoldReason.CONDITION, condition))
        if self._holds_all:
            return self._queued(HeldCall(plan, HoldReason.POLICY))
        return None

    async def _decision_on(self, hold: Hold) -> SimulatedAnswer | None:
        """Waits for the user. None lets the call go."""
        hold.has_client = True
        try:
            await hold.decided.wait()
        finally:
            hold.has_client = False
        return hold.answer

    def ended(self, call: LiveCall, exchange: Exchange) -> None:
        self._ended.append(exchange)
        self.in_flight = tuple(each for each in self.in_flight if each is not call)
        self._awaited.pop(call, None)
        plan = self._plans.pop(call, None)
        if plan and exchange.message_id and not plan.carried.own.continues_thread:
            is_stored = self._offline or not (exchange.simulated or call.given)
            turn = AnsweredTurn(carried=plan.carried, reply=exchange.reply(), is_stored=is_stored)
            self._planner.turns.add(exchange.message_id, turn)


def _log_decision(hold: HeldReply) -> None:
    """Logs a held reply with what became of it. Its usage stays, whatever the agent gets."""
    hold.call.reply_held_ms = hold.waited_ms
    instead = hold.answer
    if hold.is_asked_again or (instead and instead.status != 200):
        hold.call.discarded = True
    elif instead:
        kept = without(as_object(hold.exchange.response), "stop_details")
        hold.call.given = kept | {"stop_sequence": None} | instead.body
    hold.log()


def _buffered(answer: SimulatedAnswer, call: LiveCall) -> BufferedAnswer:
    headers, body = on_the_wire(answer, call)
    return BufferedAnswer(answer.status, list(headers.items()), body)
