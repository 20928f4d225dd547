"""Holds an agent's calls before they leave, and applies the user's edits to them and to those that follow."""

import asyncio
from collections import deque
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from enum import StrEnum
from hashlib import blake2b
from typing import NamedTuple
from urllib.parse import urlsplit

from msgspec import Struct

from inspector.api.credentials import shown_url
from inspector.api.exchange import Exchange
from inspector.api.message import History
from inspector.api.request import Request
from inspector.base.errors import InputError
from inspector.base.jsontext import loads_or_none
from inspector.base.values import dig, objects
from inspector.lineage.carrying import Carried, CarriedEdit, Lapse, LapseKind, prompt_texts, repeats, texts_in
from inspector.live.call import LiveCall
from inspector.live.debug.turns import AnsweredTurn, AnsweredTurns
from inspector.live.offline.answers import SimulatedAnswer
from inspector.live.offline.scripted_replies import ReplyList
from inspector.live.offline.standin import completed, simulate
from inspector.live.rolling_analysis import RecentTraffic, forecast_of
from inspector.session.report import Report

_READING = ("GET", "HEAD", "OPTIONS")
_SIGNING_IN = "/oauth/token"

_CLOSED = SimulatedAnswer.error(503, "inspector debug was closed, and this call was not sent.", may_retry=False)
_REFUSED = SimulatedAnswer.error(403, "This call was refused in inspector debug, and not sent.", may_retry=False)


# A call that is no single request, such as a Message Batch or an upload. It can be held, but not edited.


def _may_spend_or_tell(method: str, url: str) -> bool:
    """Whether a call may cost money or carry content.

    Endpoints are added all the time, so only those that are known to do neither are left out.
    """
    return method not in _READING and not urlsplit(url).path.endswith(_SIGNING_IN)


class OtherCall(Struct, frozen=True):
    method: str
    path: str
    body: bytes
    texts: tuple[str, ...]
    requests: tuple[Request, ...]  # the items of a batch

    @classmethod
    def of(cls, call: LiveCall, method: str) -> "OtherCall":
        body = call.body
        with suppress(InputError):
            body = call.unpacked_body()
        text = body.decode(errors="replace")
        value = loads_or_none(text)
        items = [item.get("params") for item in objects(dig(value, "requests"))]
        return cls(
            method=method,
            path=urlsplit(shown_url(call.url)).path,
            body=body,
            texts=tuple(texts_in(value or text)),
            requests=tuple(map(Request.of, objects(items))),
        )


# Notices when a call would undo an edit that cannot be applied to it, so that the user is asked first.


class _Consent(NamedTuple):
    """The user has let one conversation go in spite of a lapse. It is not held for that again."""

    edit: CarriedEdit
    kind: LapseKind
    history: History

    def covers(self, lapse: Lapse, own: Request) -> bool:
        return self.edit is lapse.edit and self.kind is lapse.kind and repeats(own, self.history)


class LapseWatch:
    """Finds the edits that a call would undo.

    A lapsed edit is kept: its conversation may yet go on, and what it took out may come back in another.
    """

    def __init__(self) -> None:
        self.lapsed: frozenset[CarriedEdit] = frozenset()  # the agent has gone on without them
        self._consents: list[_Consent] = []

    def in_request(
        self, edits: Sequence[CarriedEdit], carried: Carried, to_send: Request, expected: Sequence[CarriedEdit]
    ) -> tuple[Lapse, ...]:
        """The lapses that sending this request would cause.

        `expected` are the edits that this conversation should have.
        """
        found = []
        for edit in edits:
            offering = [] if to_send.envelope.counting else [carried.request]  # no model reads a count
            found += _brought_back(edit, offering, prompt_texts(to_send))
            if edit in expected and edit not in carried.applied:
                found.append(Lapse(edit, LapseKind.MISFIT))
        return tuple(lapse for lapse in found if not any(each.covers(lapse, carried.own) for each in self._consents))

    def in_other_call(self, edits: Sequence[CarriedEdit], call: OtherCall) -> tuple[Lapse, ...]:
        found = []
        for edit in edits:
            found += _brought_back(edit, call.requests, call.texts)
            if any(map(edit.is_repeated_by, call.requests)):
                found.append(Lapse(edit, LapseKind.MISFIT))
        return tuple(found)

    def consent(self, lapses: Sequence[Lapse], own: Request) -> None:
        self._consents += [_Consent(lapse.edit, lapse.kind, own.messages) for lapse in lapses]
        self.lapsed |= _misfits(lapses)

    def note_applied(self, edits: Sequence[CarriedEdit]) -> None:
        self.lapsed = self.lapsed.difference(edits)


def _misfits(lapses: Sequence[Lapse]) -> set[CarriedEdit]:
    return {lapse.edit for lapse in lapses if lapse.kind is LapseKind.MISFIT}


def _brought_back(edit: CarriedEdit, offering: Sequence[Request], texts: Iterable[str]) -> list[Lapse]:
    """What the edit took out, among the tools that the requests offer and among the texts."""
    found = []
    names = dict.fromkeys(name for request in offering for name in edit.withheld.tools_in(request))
    if names:
        found.append(Lapse(edit, LapseKind.TOOL, ", ".join(names)))
        # A tool's description comes back with it, and is no second reason.
        texts = (text for request in offering for text in prompt_texts(request.drop("tools")))
    if words := edit.withheld.text_in(texts):
        found.append(Lapse(edit, LapseKind.TEXT, words))
    return found


# The debugger


class HoldPolicy(StrEnum):
    ERROR = "error"
    MISS = "miss"  # and error
    ALL = "all"
    NONE = "none"


class HoldReason(StrEnum):
    LAPSED_EDIT = "it would undo an edit"
    ERROR = "as it came, the API would reject it"
    MISS = "as it came, it would miss the cache"
    POLICY = "every request is held"


class Plan(Struct, frozen=True, eq=False):
    """What would be sent for one of the agent's calls."""

    received: Request
    carried: Carried
    to_send: Request
    lapses: tuple[Lapse, ...]


class Hold:
    """A call that waits for the user.

    It outlives its connection: a client that gives up and tries again is still the same hold.
    """

    def __init__(self, reason: HoldReason, fingerprint: bytes, lapses: tuple[Lapse, ...]) -> None:
        self.reason = reason
        self.fingerprint = fingerprint
        self.lapses = lapses
        self.has_client = False
        self.answer: SimulatedAnswer | None = None
        self.decided = asyncio.Event()


class HeldCall(Hold):
    """A request for a reply or for a token count."""

    def __init__(self, plan: Plan, reason: HoldReason) -> None:
        super().__init__(reason, _fingerprint(plan.received), plan.lapses)
        self.plan = plan


class HeldOtherCall(Hold):
    def __init__(self, call: OtherCall, reason: HoldReason, lapses: tuple[Lapse, ...]) -> None:
        super().__init__(reason, _fingerprint(call), lapses)
        self.call = call


def _fingerprint(sent: Request | OtherCall) -> bytes:
    """A digest by which a call is known when it is tried again.

    It leaves out `stream`, which some clients then drop.
    """
    if isinstance(sent, OtherCall):
        return blake2b(f"{sent.method} {sent.path} ".encode() + sent.body).digest()
    return blake2b(f"{sent.envelope.counting} ".encode() + sent.drop("stream").to_bytes()).digest()


class Debugger:
    """Decides which calls to hold, and applies the user's edits.

    All changes happen on the proxy's event loop. Other threads read the tuples, and ask for changes.
    """

    def __init__(self, policy: HoldPolicy, ignore: Collection[str] = (), *, offline: bool = False) -> None:
        self.policy = policy
        self.traffic = RecentTraffic(ignore)
        self.held: tuple[Hold, ...] = ()
        self.in_flight: tuple[LiveCall, ...] = ()
        self.edits: tuple[CarriedEdit, ...] = ()
        self._ended: deque[Exchange] = deque()
        self._offline = offline
        self._turns = AnsweredTurns()
        self._watch = LapseWatch()
        self._unclaimed: list[Hold] = []  # decided while their client was away
        self._plans: dict[LiveCall, Plan] = {}
        self._loop: asyncio.AbstractEventLoop | None = None
        self._is_closed = False

    # What the user asks for, from any thread

    @property
    def edits_in_force(self) -> list[CarriedEdit]:
        """The carried edits, except those that the agent has gone on without, or is about to."""
        waiting = [lapse for hold in self.held if isinstance(hold, HeldCall) for lapse in hold.lapses]
        lapsed = self._watch.lapsed | _misfits(waiting)
        return [edit for edit in self.edits if edit not in lapsed]

    def take_ended(self) -> list[Exchange]:
        """The calls that have ended since this was last asked."""
        return [self._ended.popleft() for _ in range(len(self._ended))]

    def release(self, hold: HeldCall, plan: Plan, edited: Request, answer: SimulatedAnswer | None = None) -> None:
        """Lets the call go as `edited`, which the user made from `plan`. With `answer`, nothing is sent."""
        self._on_loop(lambda: self._release(hold, plan.carried.edit_to(edited), answer))

    def release_other(self, hold: HeldOtherCall, *, refused: bool = False) -> None:
        self._on_loop(lambda: self._decide(hold, _REFUSED if refused else None))

    def drop(self, edit: CarriedEdit) -> None:
        self._on_loop(lambda: self._drop(edit))

    def close(self) -> None:
        """Answers the held calls, and any that come from now on, with an error."""
        self._is_closed = True
        self._on_loop(self._refuse_held)

    def _on_loop(self, change: Callable[[], None]) -> None:
        if self._loop and not self._loop.is_closed():  # before the first call there is nothing to change
            self._loop.call_soon_threadsafe(change)

    def _release(self, hold: HeldCall, edit: CarriedEdit | None, answer: SimulatedAnswer | None) -> None:
        if hold not in self.held:
            return
        self._decide(hold, answer)
        if edit:
            self.edits += (edit,)
        if answer is None:  # the user has seen what goes out, and it is what they want
            plan = self._plan(hold.plan.received)
            self._watch.consent([lapse for lapse in plan.lapses if lapse.edit is not edit], plan.carried.own)
        self._plan_held_again()

    def _decide(self, hold: Hold, answer: SimulatedAnswer | None) -> None:
        if hold not in self.held:
            return
        self.held = tuple(each for each in self.held if each is not hold)
        hold.answer = answer
        hold.decided.set()
        if not hold.has_client:
            self._unclaimed.append(hold)

    def _drop(self, edit: CarriedEdit) -> None:
        self.edits = tuple(each for each in self.edits if each is not edit)
        self._plan_held_again()

    def _plan_held_again(self) -> None:
        """Works out anew what each held call would send, after the edits or the user's consent have changed."""
        for hold in self.held:
            if isinstance(hold, HeldOtherCall):
                hold.lapses = self._watch.in_other_call(self.edits, hold.call)
            elif isinstance(hold, HeldCall) and (self.edits or hold.plan.carried.applied or hold.lapses):
                hold.plan = self._plan(hold.plan.received)
                hold.lapses = hold.plan.lapses

    def _refuse_held(self) -> None:
        for hold in self.held:
            self._decide(hold, _CLOSED)

    # The proxy's side

    async def intercept(self, call: LiveCall) -> SimulatedAnswer | None:
        """Holds and edits a call whose body is a request. Returns the answer to give, or None to send it."""
        self._loop = asyncio.get_running_loop()
        if self._is_closed:
            return _CLOSED
        received = call.request()
        plan = self._plan(received)
        answer = None
        hold = self._resumed_hold(received) or self._new_hold(plan)
        while hold:
            answer = await self._decision_on(hold)
            plan = self._plan(received)
            hold = None
            if plan.lapses and not answer:  # the edits have changed since the user looked
                hold = self._queued(HeldCall(plan, HoldReason.LAPSED_EDIT))
        if plan.to_send is not received:
            call.rewrite(plan.to_send)
        if received.envelope.counting:
            return answer and self._counted(answer, plan.to_send)
        self._plans[call] = plan
        self._watch.note_applied(plan.carried.applied)
        if answer:
            return completed(answer, self._forecast(plan.to_send))
        self.in_flight += (call,)
        return None

    async def intercept_other(self, call: LiveCall, method: str) -> SimulatedAnswer | None:
        """Holds a call that is no single request, if need be. Returns the answer to give, or None to send it."""
        self._loop = asyncio.get_running_loop()
        if self._is_closed:
            return _CLOSED
        if not _may_spend_or_tell(method, call.url):
            return None
        other = OtherCall.of(call, method)
        lapses = self._watch.in_other_call(self.edits, other)
        hold = self._resumed_hold(other)
        if hold is None and (lapses or self._holds_all):
            reason = HoldReason.LAPSED_EDIT if lapses else HoldReason.POLICY
            hold = self._queued(HeldOtherCall(other, reason, lapses))
        if hold:
            return await self._decision_on(hold)
        return None

    @property
    def _holds_all(self) -> bool:
        return self.policy is HoldPolicy.ALL

    def _counted(self, answer: SimulatedAnswer, request: Request) -> SimulatedAnswer:
        """The answer to a token count that the user answered by hand: the estimate, unless they gave an error."""
        if answer.status != 200:
            return answer
        return simulate(self._forecast(request), [], ReplyList([]))

    def _plan(self, received: Request) -> Plan:
        carried = Carried.onto(self._turns.as_the_agent_sees(received), self.edits)
        to_send = self._turns.to_send(received, carried)
        lapses = self._watch.in_request(self.edits, carried, to_send, self._expected_edits(carried, to_send))
        return Plan(received=received, carried=carried, to_send=to_send, lapses=lapses)

    def _forecast(self, request: Request) -> Report:
        return forecast_of(request, self.traffic.session, simulated=self._offline)

    def _expected_edits(self, carried: Carried, to_send: Request) -> list[CarriedEdit]:
        """Of those that were not applied, the ones that the user would take to be in force for this request."""
        unused = [edit for edit in self.edits if edit not in carried.applied and edit not in self._watch.lapsed]
        if not unused or to_send.envelope.counting:
            return []
        forecast = self._forecast(to_send)
        expected = {edit for edit in unused if edit.is_repeated_by(carried.own)}
        if forecast.against:
            earlier = self.traffic.session.reports[forecast.against - 1]
            expected.update(self._turns.edits_in(earlier.exchange.message_id))
        if not forecast.firm:  # a fresh start looks like any new conversation of the same agent
            expected.update(edit for edit in unused if edit.is_for_agent_of(carried.own))
        return [edit for edit in unused if edit in expected]

    def _resumed_hold(self, sent: Request | OtherCall) -> Hold | None:
        abandoned = [hold for hold in (*self.held, *self._unclaimed) if not hold.has_client]
        if not abandoned:
            return None
        fingerprint = _fingerprint(sent)
        hold = next((each for each in abandoned if each.fingerprint == fingerprint), None)
        if hold in self._unclaimed:
            self._unclaimed.remove(hold)
        return hold

    def _new_hold(self, plan: Plan) -> Hold | None:
        if reason := self._reason_to_hold(plan):
            return self._queued(HeldCall(plan, reason))
        return None

    def _queued(self, hold: Hold) -> Hold:
        self.held += (hold,)
        return hold

    def _reason_to_hold(self, plan: Plan) -> HoldReason | None:
        if plan.lapses:
            return HoldReason.LAPSED_EDIT
        if self.policy is HoldPolicy.NONE:
            return None
        if not plan.received.envelope.counting:  # which costs nothing when it fails, and has no cache to miss
            forecast = self._forecast(plan.to_send)
            if forecast.rejected:
                return HoldReason.ERROR
            if self.policy is not HoldPolicy.ERROR and forecast.lost_cache:
                return HoldReason.MISS
        if self._holds_all:
            return HoldReason.POLICY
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
        plan = self._plans.pop(call, None)
        if plan and exchange.message_id and not plan.carried.own.continues_thread:
            is_stored = self._offline or not exchange.simulated
            turn = AnsweredTurn(carried=plan.carried, reply=exchange.reply(), is_stored=is_stored)
            self._turns.add(exchange.message_id, turn)
