"""What is known of an experiment apart from its replies: its plan, what speaks against it, and what it has used."""

from enum import Enum, auto
from math import inf

from msgspec import Struct

from inspector.api.exchange import Usage

NO_BUDGET = inf


class Answerer(Enum):
    API = auto()
    SIMULATOR = auto()
    SCRIPT = auto()  # a lesson's model


class Terms(Struct, frozen=True, kw_only=True):
    """What any experiment's plan says: where the samples go, at what price, and what to beware of."""

    when: str  # the condition that is counted, if any
    endpoint: str
    models: list[str]
    answerer: Answerer
    usd: float | None  # that it is expected to cost
    budget: float
    send_cautions: list[str]  # as for a single send
    lacks_breakpoint: bool  # in a prompt that is long enough to be cached
    uncovered_usd: float  # the most that a first call could cost, if that is above the budget
    overrunning: list[str]  # the features of the server with which a call can cost more than its ceiling
    unknown_tools: dict[str, str]  # that are counted and that no variant has, each with a like name if there is one


class RepetitionPlan(Struct, frozen=True, kw_only=True):
    terms: Terms
    variants: list[str]
    times: int
    counts_replies: bool  # in its cost, at the length of the recorded one


class InquiryPlan(Struct, frozen=True, kw_only=True):
    terms: Terms
    parts: int
    calls: int  # that its cost assumes
    drops_thinking: bool


class Objection(Struct, frozen=True, kw_only=True):
    """Why a variant is not sent until the user says otherwise."""

    acting: list[str]  # features of the server whose effects each sample would repeat
    unbounded: list[str]  # features of the server whose cost has no ceiling
    unpriced_model: str | None


class Ending(Enum):
    """Why an experiment drew fewer samples than it was asked for."""

    STOPPED = auto()
    BUDGET = auto()


class Account(Struct, frozen=True, kw_only=True):
    """What an experiment has used so far, and what holds it up."""

    calls: int
    retries: int
    usage: Usage
    is_simulated: bool
    usd: float | None  # None if a price is unknown
    is_estimate: bool
    budget: float
    ending: Ending | None
    needed_usd: float  # for the call that the budget could not cover
    is_paused: bool
