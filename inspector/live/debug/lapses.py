"""Notices when a call would undo an edit that cannot be applied to it, so that the user is asked first."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from inspector.api.message import Message
from inspector.api.request import Request
from inspector.lineage.carrying import Carried, CarriedEdit, Lapse, LapseKind, repeats
from inspector.lineage.withheld import prompt_texts
from inspector.live.debug.other_calls import OtherCall


class _Consent(NamedTuple):
    """The user has let one conversation go in spite of a lapse. It is not held for that again."""

    edit: CarriedEdit
    kind: LapseKind
    history: Sequence[Message]

    def covers(self, lapse: Lapse, own: Request) -> bool:
        return self.edit is lapse.edit and self.kind is lapse.kind and repeats(own, self.history)


class LapseWatch:
    """A lapsed edit is kept: its conversation may yet go on, and what it took out may come back in another."""

    def __init__(self) -> None:
        self.lapsed: frozenset[CarriedEdit] = frozenset()  # the agent has gone on without them
        self._consents: list[_Consent] = []

    def in_request(
        self, edits: Sequence[CarriedEdit], carried: Carried, to_send: Request, expected: Sequence[CarriedEdit]
    ) -> tuple[Lapse, ...]:
        """`expected` are the edits that this conversation should have."""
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
        self.lapsed |= misfits(lapses)

    def note_applied(self, edits: Sequence[CarriedEdit]) -> None:
        self.lapsed = self.lapsed.difference(edits)


def misfits(lapses: Sequence[Lapse]) -> set[CarriedEdit]:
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
