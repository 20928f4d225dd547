"""What is expected of a request, before anything is known of its answer."""

from msgspec import Struct

from inspector.api.exchange import Usage
from inspector.api.request import Request
from inspector.cache.simulation import CachePrediction
from inspector.history.links import Continuation, Link
from inspector.history.thinking import Lost, Origin
from inspector.prompt.prompt import Prompt
from inspector.rules.context import Thread


class Prediction(Struct, frozen=True):
    prompt: Prompt  # with plain estimates
    continuation: Continuation | None
    thread: Thread | None  # what it continues, if it carries only its new messages
    summary: int  # the key of the summary that its history begins with, or 0
    presumed: dict[str, Origin]  # what it shows of a reply that the log lacks
    lost: list[Lost]
    cache: CachePrediction
    exact: bool  # it is known whole, and so is the request that it continues

    @property
    def link(self) -> Link | None:
        """The request that it continues."""
        return self.continuation.link if self.continuation else None

    @property
    def request(self) -> Request:
        """Whole, where the one that was given continues a thread."""
        return self.prompt.request

    @property
    def usage(self) -> Usage:
        return self.cache.forecast.usage
