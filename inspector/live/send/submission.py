"""What goes into a send, and what comes out of it."""

from collections.abc import Callable

from msgspec import Struct

from inspector.api.exchange import Exchange
from inspector.api.request import Request
from inspector.rules.rule import Finding
from inspector.session.report import Report
from inspector.session.session import Session


class Submission(Struct, frozen=True):
    request: Request  # as the user has it
    origin: Report  # the logged or written request that it was made from
    history: Session  # what the API has seen
    check: Callable[[Request], list[Finding]]
    api_version: str | None = None  # to send, whatever the request or its model would choose


class Sent(Struct, frozen=True):
    exchange: Exchange
    note: str  # where it was logged, or why it was not
