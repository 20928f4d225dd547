"""What would be sent for each of an agent's calls once the user's edits are applied, and which edits it would undo."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urlsplit

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.credentials import shown_url
from inspector.api.exchange import Exchange
from inspector.api.message import History
from inspector.api.request import Request
from inspector.base.errors import InputError
from inspector.base.jsontext import loads_or_none
from inspector.base.values import dig, objects
from inspector.lineage.carrying import Carried, CarriedEdit, Lapse, LapseKind, prompt_texts, repeats, texts_in
from inspector.live.call import LiveCall, stamped
from inspector.live.debug.threads import AnsweredTurns
from inspector.live.rolling_analysis import RecentTraffic, forecast_of
from inspector.session.report import Report


class OtherCall(Struct, frozen=True):
    """A call that is no single request, such as a Message Batch or an upload. It can be held, but not edited."""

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


class Plan(Struct, frozen=True, eq=False):
    """What would be sent for one of the agent's calls."""

    received: Request
    carried: Carried
    to_send: Request
    lapses: tuple[Lapse, ...]
    lost_edits: list[CarriedEdit]  # that it would undo, and that can be made in it again


class _Consent(NamedTuple):
    """The user has let one conversation go in spite of a lapse. It is not held for that again."""

    edit: CarriedEdit
    kind: LapseKind
    history: History

    def covers(self, lapse: Lapse, own: Request) -> bool:
        return self.edit is lapse.edit and self.kind is lapse.kind and repeats(own, self.history)


class CallPlanner:
    """Keeps the user's edits, and makes the plan for each call.

    A lapsed edit is kept: its conversation may yet go on, and what it took out may come back in another.
    """

    def __init__(self, traffic: RecentTraffic, *, offline: bool) -> None:
        self.edits: tuple[CarriedEdit, ...] = ()
        self.extended: frozenset[CarriedEdit] = frozenset()  # to every conversation of their agent
        self.lapsed: frozenset[CarriedEdit] = frozenset()  # the agent has gone on without them; none is extended
        self.turns = AnsweredTurns()
        self._traffic = traffic
        self._offline = offline
        self._consents: list[_Consent] = []

    def plan(self, received: Request) -> Plan:
        carried = Carried.onto(self.turns.as_the_agent_sees(received), self.edits)
        if not received.envelope.counting:
            its_own = [edit for edit in self.extended if edit.is_for_agent_of(carried.own)]
            carried = self.made_again(carried, self._fitting(carried, its_own))
        to_send = self.turns.to_send(received, carried)
        lapses = self._lapses_in(carried, to_send)
        undone = [lapse.edit for lapse in lapses if lapse.kind is not LapseKind.TEXT]
        lost_edits = self._fitting(carried, undone)
        return Plan(received=received, carried=carried, to_send=to_send, lapses=lapses, lost_edits=lost_edits)

    def forecast(self, request: Request) -> Report:
        return forecast_of(request, self._traffic.session, simulated=self._offline)

    def would_be_rejected(self, request: Request) -> bool:
        """Whether we expect the API to reject a request. The quick check spares most of them the forecast."""
        exchange = Exchange(stamped(request), simulated=self._offline)
        return self._traffic.session.may_reject(exchange) and self.forecast(request).rejected

    # Changing the edits

    def adopt(self, edits: Sequence[CarriedEdit], received: Request, *, is_sent: bool) -> None:
        """Puts in force what the user changed in a held request."""
        self.edits += tuple(edits)
        if is_sent:  # the user has seen what goes out, and it is what they want
            plan = self.plan(received)
            accepted = [lapse for lapse in plan.lapses if lapse.edit not in edits]
            self._consents += [_Consent(lapse.edit, lapse.kind, plan.carried.own.messages) for lapse in accepted]
            self.lapsed |= misfits(accepted) - self.extended

    def note_sent(self, plan: Plan) -> None:
        self.lapsed = self.lapsed.difference(plan.carried.applied)

    def drop(self, edit: CarriedEdit) -> None:
        self.edits = tuple(each for each in self.edits if each is not edit)
        self.extended -= {edit}

    def extend(self, edits: Iterable[CarriedEdit]) -> None:
        self.extended = self.extended.union(edits)
        self.lapsed -= self.extended

    # Making an edit in another conversation

    def made_again(self, carried: Carried, edits: Sequence[CarriedEdit]) -> Carried:
        """Makes edits in a conversation that lacks them, for good, and gives its request with them."""
        for edit in edits:
            edit.make_again(carried)
            carried = Carried.onto(carried.own, self.edits)
        return carried

    def _fitting(self, carried: Carried, edits: Collection[CarriedEdit]) -> list[CarriedEdit]:
        """Those of the edits that a conversation lacks and can take, in the order of their making.

        An edit that would get it rejected does not fit, as when its model or its tools are others.
        """
        lacking = [edit for edit in self.edits if edit in edits and edit.can_be_made_in(carried)]
        if not lacking or not self._is_rejected_with(carried, lacking) or self._is_rejected_with(carried, []):
            return lacking
        fitting: list[CarriedEdit] = []
        for edit in lacking:
            if not self._is_rejected_with(carried, [*fitting, edit]):
                fitting.append(edit)
        return fitting

    def _is_rejected_with(self, carried: Carried, edits: Sequence[CarriedEdit]) -> bool:
        for edit in edits:
            trial = replace(edit, elsewhere=[])
            trial.make_again(carried)
            carried = carried.with_edits([trial])
        return self.would_be_rejected(carried.request)

    # What a call would undo

    def _lapses_in(self, carried: Carried, to_send: Request) -> tuple[Lapse, ...]:
        expected = self._expected_edits(carried, to_send)
        offering = [] if to_send.envelope.counting else [carried.request]  # no model reads a count
        found = []
        for edit in self.edits:
            found += _brought_back(edit, offering, prompt_texts(to_send))
            if edit in expected:
                found.append(Lapse(edit, LapseKind.MISFIT))
        return tuple(lapse for lapse in found if not any(each.covers(lapse, carried.own) for each in self._consents))

    def lapses_in_other(self, call: OtherCall) -> tuple[Lapse, ...]:
        found = []
        for edit in self.edits:
            found += _brought_back(edit, call.requests, call.texts)
            if any(map(edit.is_repeated_by, call.requests)):
                found.append(Lapse(edit, LapseKind.MISFIT))
        return tuple(found)

    def _expected_edits(self, carried: Carried, to_send: Request) -> set[CarriedEdit]:
        """Of those that were not applied, the ones that the user would take to be in force for this request."""
        unused = set(self.edits) - set(carried.applied) - self.lapsed
        unused = {edit for edit in unused if not edit.is_needless_in(carried.request)}
        if not unused or to_send.envelope.counting:
            return set()
        forecast = self.forecast(to_send)
        expected = {edit for edit in unused if edit.is_repeated_by(carried.own)}
        if forecast.against:
            earlier = self._traffic.session.reports[forecast.against - 1]
            expected.update(self.turns.edits_in(earlier.exchange.message_id))
        if not forecast.firm:  # a fresh start looks like any new conversation of the same agent
            expected.update(edit for edit in unused if edit.is_for_agent_of(carried.own))
        return {edit for edit in unused & expected if edit in self.extended or not _is_for_one_turn(edit)}


def misfits(lapses: Iterable[Lapse]) -> set[CarriedEdit]:
    return {lapse.edit for lapse in lapses if lapse.kind is LapseKind.MISFIT}


def _is_for_one_turn(edit: CarriedEdit) -> bool:
    """Whether all that an edit does is add a reminder. That was never meant to last, so a new history loses nothing."""
    added = [placement.message for placement in edit.placed.values()]
    return edit.is_portable and bool(added) and all(message.turn_scoped for message in added)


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
