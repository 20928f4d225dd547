"""What the agent believes it sent, beside what was sent. With a message thread, the server holds the latter."""

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.message import Message
from inspector.api.request import Request
from inspector.base.values import as_text, without
from inspector.lineage.carrying import Carried, CarriedEdit
from inspector.lineage.links import whole_request

_TURNS_KEPT = 256  # only a conversation's last turn is ever continued, and agents run far fewer at once
_HELD_BY_THE_THREAD = ("system", "tools")


class AnsweredTurn(Struct, frozen=True):
    carried: Carried
    reply: Message | None
    is_stored: bool  # the server has it, unlike a turn that was answered by hand


class AnsweredTurns:
    """The latest turns that were answered, by the id of their reply."""

    def __init__(self) -> None:
        self._turns: dict[str, AnsweredTurn] = {}

    def add(self, message_id: str, turn: AnsweredTurn) -> None:
        self._turns[message_id] = turn
        if len(self._turns) > _TURNS_KEPT:
            del self._turns[next(iter(self._turns))]

    def edits_in(self, message_id: str) -> tuple[CarriedEdit, ...]:
        turn = self._turns.get(message_id)
        if turn:
            return turn.carried.applied
        return ()

    def _continued_by(self, received: Request) -> AnsweredTurn | None:
        if not received.continues_thread:
            return None
        return self._turns.get(as_text(received.get("thread", "previous_message_id")))

    def leave_thread(self, received: Request) -> None:
        """Has a request start a new thread when it is sent again, since its own has gone on with the first reply."""
        if turn := self._continued_by(received):
            self._turns[as_text(received.get("thread", "previous_message_id"))] = replace(turn, is_stored=False)

    def as_the_agent_sees(self, received: Request) -> Request:
        """The whole conversation, without any edit."""
        turn = self._continued_by(received)
        if turn:
            return whole_request(received, turn.carried.own, turn.reply)
        return received

    def to_send(self, received: Request, carried: Carried) -> Request:
        """The edited conversation in the form that the agent used. This is `received` itself if nothing differs."""
        turn = self._continued_by(received)
        if turn is None:
            request = carried.request
        elif _fits_the_thread(carried, turn):
            request = _continuation(received, carried.request, start=len(_stored_messages(turn)))
        else:
            request = carried.request.set(("thread",), {"type": "create"})
        if _says_the_same(request, received):
            return received
        return request


def _stored_messages(turn: AnsweredTurn) -> list[Message]:
    messages = list(turn.carried.request.messages)
    if turn.reply:
        return [*messages, turn.reply]
    return messages


def _fits_the_thread(carried: Carried, turn: AnsweredTurn) -> bool:
    """Whether the edited request can go on in the turn's thread.

    A thread fixes its settings, its betas and its history. To change any of them takes a new one.
    """
    stored = [message.raw for message in _stored_messages(turn)]
    same_history = stored == [message.raw for message in carried.request.messages[: len(stored)]]
    return turn.is_stored and same_history and _settings_edits(carried) == _settings_edits(turn.carried)


def _settings_edits(carried: Carried) -> list[CarriedEdit]:
    return [edit for edit in carried.applied if edit.fields or edit.betas_added or edit.betas_removed]


def _continuation(received: Request, whole: Request, start: int) -> Request:
    own = {key: part for key, part in received.fields.items() if key in ("thread", *_HELD_BY_THE_THREAD)}
    fields = without(whole.fields, *_HELD_BY_THE_THREAD) | own
    return replace(whole, fields=fields).with_messages(whole.messages[start:])


def _says_the_same(first: Request, second: Request) -> bool:
    if first is second:
        return True
    if first.fields.keys() != second.fields.keys():
        return False
    return replace(first, fields={key: first.fields[key] for key in second.fields}).is_same(second)
