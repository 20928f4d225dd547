"""What decides whether a key applies: the screen's one mode, and any number of facts."""

from enum import Enum, auto
from typing import NamedTuple


class Mode(Enum):
    BROWSING = auto()
    WAITING = auto()  # an action waits for a dialog or a worker
    TYPING = auto()
    SENDING = auto()
    PREVIEWING = auto()  # a fix is shown, and not yet applied
    COMPARING = auto()


class Fact(Enum):
    LOG = auto()  # there are several requests
    RECORDED = auto()  # they are traffic, not something that was written
    MISSED = auto()
    SUBAGENTS = auto()
    CURABLE = auto()  # the miss in view has a remedy
    REPLAYING = auto()  # the remedies are being tried
    TRAVELLING = auto()  # the view is at an earlier reply
    FIXABLE = auto()
    REPLIED = auto()
    EDITED = auto()
    NARROW = auto()  # only one side fits
    SEARCHED = auto()
    LESSON = auto()
    NARRATING = auto()
    TASK = auto()
    BY_HAND = auto()  # the task is to be done without the key that fixes
    DEBUGGING = auto()
    HELD = auto()  # the request in view waits to leave the proxy


class Situation(NamedTuple):
    mode: Mode
    facts: frozenset[Fact]
