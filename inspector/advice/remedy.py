"""How a remedy is declared: a transformation of the log, with the words that explain it."""

from collections.abc import Callable

from msgspec import Struct

from inspector.advice.workload import Workload
from inspector.api.request import Request
from inspector.cache.reasons import Cause


class Rewrite(Struct, frozen=True):
    """What a remedy makes of one log."""

    requests: dict[int, Request]  # those that it changes, by number
    instruction: str  # what to do, as one sentence
    code: str  # the lines of Python that do it with the SDK
    caveat: str = ""  # how the model's view or the program's behaviour would differ


class Remedy(Struct, frozen=True, eq=False):
    name: str
    cures: tuple[Cause, ...]
    rewrite: Callable[[Workload], Rewrite]
    yields_to: str = ""  # a remedy that changes less for the model, and is offered alone where it saves about as much
