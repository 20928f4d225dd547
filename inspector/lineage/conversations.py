"""Numbers the conversations of a log, from 1."""

from collections.abc import Hashable

from inspector.api.exchange import Exchange
from inspector.api.request import Request
from inspector.lineage.links import Link, is_same_caller


class Conversations:
    def __init__(self) -> None:
        self.count = 0
        self._latest: dict[str, int] = {}  # by session id; "" stands for the whole log
        self._unanswered: dict[Hashable, int] = {}  # whose opening failed, by what a retry would repeat

    def assign(self, exchange: Exchange, request: Request, link: Link | None, *, accepted: bool) -> int:
        """`link` is the request that this one continues."""
        if link and is_same_caller(exchange, link.exchange):
            number = link.conversation
        elif request.envelope.counting:
            # It begins none: it belongs with the traffic around it.
            return self._latest.get(exchange.session_id) or self._latest.get("", 1)
        else:
            number = self._opened(exchange, request, accepted=accepted)
        if not exchange.agent_id:
            self._latest[exchange.session_id] = number
            self._latest[""] = number
        return number

    def _opened(self, exchange: Exchange, request: Request, *, accepted: bool) -> int:
        opening = request.opening
        attempt = (exchange.session_id, exchange.agent_id, opening and opening.loose_key)
        number = self._unanswered.pop(attempt, None)
        if number is None:
            self.count += 1
            number = self.count
        if not accepted:
            self._unanswered[attempt] = number
        return number
