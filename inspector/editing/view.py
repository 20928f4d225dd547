"""All that the screen shows about one request, or one draft of it."""

from msgspec import Struct

from inspector.api.exchange import Exchange
from inspector.api.message import Part
from inspector.api.path import Path, prompt_order
from inspector.api.request import Request
from inspector.cache.misses import Miss
from inspector.cache.store import Forecast
from inspector.prompt.prompt import Prompt
from inspector.rules.engine import errors
from inspector.rules.rule import Finding
from inspector.session.effect import Effect
from inspector.session.report import Report


class View(Struct, frozen=True, eq=False):
    report: Report  # what was loaded or last sent
    prompt: Prompt
    findings: list[Finding]
    forecast: Forecast | None = None  # None where the cache plays no part
    effect: Effect | None = None  # of the edits, if there are any
    kept: int = 0  # of an edited request: how many messages at its start are untouched
    original: frozenset[Part] = frozenset()  # and the messages that it had after those
    answer: Exchange | None = None
    at: int | None = None  # the reply that the model is about to write, while travelling through the turns

    @property
    def request(self) -> Request:
        return self.prompt.request

    @property
    def miss(self) -> Miss | None:
        return self.effect.miss if self.effect else self.report.miss

    @property
    def is_refused(self) -> bool:
        """By the API itself, and not edited since."""
        return self.report.exchange.refused and not self.effect

    @property
    def focus(self) -> Path:
        """Where a reader should look first: at what is wrong, or else at what is new."""
        wrong = [() if self.effect else self.report.refusal_path, *(x.path for x in errors(self.findings)[:1])]
        lost = self.miss.reason.path if self.miss else None
        return next(filter(None, (*wrong, lost)), ("messages", max(0, len(self.request.messages) - 1)))

    @property
    def first_change(self) -> Path:
        return next((path for path in (("tools",), ("system",)) if self.is_changed(path)), ("messages", self.kept))

    def is_changed(self, path: Path) -> bool:
        old, new = self.report.request, self.request
        if not self.effect:
            return False
        if not path:
            return _settings(old) != _settings(new)
        if path[0] == "messages" and len(path) > 1:
            return int(path[1]) >= self.kept and new.messages[int(path[1])] not in self.original
        return old.fields.get(str(path[0])) is not new.fields.get(str(path[0]))

    def caching(self, path: Path) -> str:
        """Whether a part of the prompt is `read` from the cache, `written` to it, or neither."""
        if not self.forecast or not path or self.at is not None or path[0] not in ("tools", "system", "messages"):
            return ""
        usage = None if self.effect else self.report.exchange.usage  # the record wins
        hit, reach = self.forecast.hit, self.forecast.reach
        if usage and usage.read and not usage.write:
            hit = reach
        for name, stretch in (("read", hit), ("written", reach)):
            denied = usage and not (usage.read if name == "read" else usage.write)
            if stretch and not denied and prompt_order(path) <= prompt_order(stretch.path):
                return name
        return ""


def _settings(request: Request) -> tuple[object, ...]:
    """Sending moves the betas and sets `stream`, which is no edit."""
    return request.drop("stream", "betas", "anthropic_beta").settings, request.betas or ()
