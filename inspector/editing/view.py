"""All that the screen shows about one request, or one draft of it."""

from msgspec import Struct

from inspector.api.exchange import Exchange
from inspector.api.message import Part
from inspector.api.path import Path, index_in
from inspector.api.request import BETA_KEYS, Request
from inspector.base.values import Object
from inspector.cache.forecast import Forecast
from inspector.cache.misses import Miss
from inspector.lineage.thinking import InvalidThinking
from inspector.prompt.prompt import Prompt
from inspector.rules.engine import errors
from inspector.rules.rule import Finding
from inspector.session.effect import Effect
from inspector.session.report import Report


class View(Struct, frozen=True, eq=False):
    report: Report  # what was loaded or last sent
    prompt: Prompt
    findings: list[Finding]
    lost: list[InvalidThinking] = []  # thinking that the model will not simply read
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
        if self.effect:
            return self.effect.miss
        return self.report.miss

    @property
    def is_refused(self) -> bool:
        """By the API itself, and not edited since."""
        return self.report.exchange.refused and not self.effect

    @property
    def focus(self) -> Path:
        """Where a reader should look first: at what is wrong, or else at what is new."""
        if not self.effect and self.report.refusal_path:
            return self.report.refusal_path
        failures = errors(self.findings)
        if failures and failures[0].path:
            return failures[0].path
        if self.miss and self.miss.reason.path:
            return self.miss.reason.path
        return ("messages", max(0, len(self.request.messages) - 1))

    @property
    def first_change(self) -> Path:
        for section in ("tools", "system"):
            if self.is_changed((section,)):
                return (section,)
        return ("messages", self.kept)

    def is_changed(self, path: Path) -> bool:
        if not self.effect:
            return False
        old = self.report.request
        new = self.request
        if not path:
            return _settings(old) != _settings(new) or (old.betas or ()) != (new.betas or ())
        index = index_in("messages", path)
        if index is not None:
            return index >= self.kept and new.messages[index] not in self.original
        key = str(path[0])
        return old.fields.get(key) is not new.fields.get(key)


def _settings(request: Request) -> Object:
    """Sending moves the betas and sets `stream`, which is no edit."""
    return request.drop("stream", *BETA_KEYS).settings
