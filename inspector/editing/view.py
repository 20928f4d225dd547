"""All that the screen shows about one request, and what a draft of it would do."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.exchange import Exchange
from inspector.api.message import Part
from inspector.api.path import REPLY, Path, index_in
from inspector.api.request import BETA_KEYS, Request
from inspector.base.values import Json, Object
from inspector.cache.forecast import Forecast
from inspector.cache.misses import Miss
from inspector.editing.turns import Waiting, waiting_in, without_waiting
from inspector.lineage.origins import InvalidThinking
from inspector.prompt.prompt import Prompt
from inspector.rules.engine import check, errors
from inspector.rules.rule import Finding
from inspector.rules.verdicts import carried_over
from inspector.session.checking import draft_findings
from inspector.session.effect import Baseline, Effect
from inspector.session.report import Report
from inspector.session.session import Session


class View(Struct, frozen=True, eq=False):
    report: Report  # what was loaded or last sent
    prompt: Prompt
    findings: list[Finding]
    lost: list[InvalidThinking] = []  # thinking that the model will not simply read
    forecast: Forecast | None = None  # None where the cache plays no part
    effect: Effect | None = None  # of the edits, if there are any
    kept: int = 0  # of an edited request: how many messages at its start are untouched
    original: frozenset[Part] = frozenset()  # and the messages that it had after those
    answer: Exchange | None = None  # shown after the messages: it is arriving, failed, or is on record
    at: int | None = None  # the reply that the model is about to write, while travelling through the turns
    is_chat: bool = False
    waiting: Waiting | None = None
    sent: Prompt | None = None  # the request as it went, where the messages have its reply as well
    reply_at: int | None = None  # and the index of that reply

    @property
    def sized(self) -> Prompt:
        """The prompt whose breakpoints and cache are shown. A reply adds nothing to the request that got it."""
        return self.sent or self.prompt

    @property
    def size(self) -> str:
        """The size of the request that was sent, or else of the one that would be."""
        if self.waiting and not self.sent:
            return self.prompt.at(self.waiting.start).size()
        return self.sized.size()

    @property
    def is_arriving(self) -> bool:
        return self.answer is not None and self.answer is not self.report.exchange

    @property
    def reply_path(self) -> Path:
        """The row of the newest reply."""
        if self.answer is None and self.waiting:
            return ("messages", self.waiting.start)
        if self.answer is None and self.reply_at is not None:
            return ("messages", self.reply_at)
        return REPLY

    @property
    def request(self) -> Request:
        return self.prompt.request

    @property
    def miss(self) -> Miss | None:
        if self.effect:
            return self.effect.miss
        return self.report.miss

    @property
    def miss_continues(self) -> bool:
        """Whether the miss is against the request that this one continues, as that of a draft always is."""
        return self.effect is not None or self.miss is None or self.miss.against == self.report.against

    @property
    def miss_is_firm(self) -> bool:
        """Whether it is no guess which request the miss is against."""
        return self.effect is not None or self.miss is None or self.report.firm

    @property
    def focus(self) -> Path:
        """Where a reader should look first: at what is wrong, or else at what is new."""
        if not self.effect and self.report.refusal_path:
            return self.report.refusal_path
        failures = errors(self.findings)
        if failures and failures[0].path:
            return failures[0].path
        if self.reply_at is not None:
            return ("messages", self.reply_at)
        if self.miss and self.miss.reason.path:
            return self.miss.reason.path
        return ("messages", max(0, len(self.request.messages) - 1))

    @property
    def early_edit(self) -> Path | None:
        """The first edited message, if a reply follows it."""
        if self.effect and self.original and self.request.reply_near(self.kept, 1) is not None:
            return ("messages", self.kept)
        return None

    @property
    def only_goes_on(self) -> bool:
        """Whether the edits do no more than carry a chat on."""
        has_same_settings = _settings(self.report.request) == _settings(self.request)  # a new turn may bring a beta
        has_same_start = has_same_settings and not self.is_changed(("tools",)) and not self.is_changed(("system",))
        return self.is_chat and not self.original and has_same_start

    @property
    def first_change(self) -> Path:
        for section in ("tools", "system"):
            if self.is_changed((section,)):
                return (section,)
        return ("messages", self.kept)

    def at_turn(self, at: int | None) -> "View":
        """The view as it was when the model wrote `messages[at]`."""
        if at is None:
            return self
        return replace(self, prompt=self.prompt.at(at), at=at, answer=None, waiting=None, sent=None, reply_at=None)

    def reply_content_at(self, cursor: Path) -> Json:
        """The content of the model's turn under the cursor, or else of its latest."""
        request = self.request
        index = index_in("messages", cursor)
        if index is None or request.get("messages", index, "role") != "assistant":
            if reply := self.report.exchange.content:
                return reply
            index = request.reply_near(len(request.messages), -1)
        return None if index is None else request.messages[index].content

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
    """The settings to compare a draft by. Sending moves the betas and sets `stream`, which is no edit."""
    return request.drop("stream", *BETA_KEYS).settings


class Footing(NamedTuple):
    """How a draft stands to the request that it was made from."""

    base: Request  # the draft before any edit
    unsent: bool  # that request never reached the cache
    is_chat: bool
    has_reply: bool  # that request's reply has joined the draft


class DraftAnalysis:
    """Works out what a draft would do, compared with its original.

    It changes neither the session nor the draft, so a worker may use it.
    """

    def __init__(self, session: Session, reports: Sequence[Report], report: Report, footing: Footing) -> None:
        self.report = report
        self.footing = footing
        self._reports = reports
        self._origins = session.origins
        self._replies = session.replies
        self._ignore = session.ignore

    def unedited_view(self, *, is_traffic: bool) -> View:
        report = self.report
        exchange = report.exchange
        view = View(
            report=report,
            prompt=self._prompt,
            findings=report.findings,
            lost=report.lost,
        )
        if is_traffic and report.billed and not exchange.approximate:
            view = replace(view, forecast=report.outcome.forecast)
        base = self.footing.base
        if self.footing.is_chat and len(base.messages) > len(report.request.messages):
            view = self._carried_on(view, report.request.with_messages(base.messages))
        elif not base.messages and not is_traffic:
            view = self._carried_on(view, report.request)
        if self.footing.has_reply and view.sent:
            view = replace(view, reply_at=len(report.request.messages))
        elif exchange.response is not None or exchange.failure or exchange.refused:
            view = replace(view, answer=exchange)
        return replace(view, is_chat=self.footing.is_chat)

    def _carried_on(self, view: View, conversation: Request) -> View:
        """The view of a request, with the messages that have followed it."""
        findings = view.findings
        if not view.request.messages:
            findings = self.check(conversation)
        prompt = self._prompt.edited(conversation)
        return replace(view, prompt=prompt, sent=self._prompt, findings=findings, waiting=waiting_in(conversation))

    def view_of(self, draft: Request) -> View:
        prompt = self._prompt.edited(draft)
        effect = self._effect_of(prompt)
        if self.footing.unsent and not effect.harmless:
            effect = effect.beyond(self._unedited_effect)
        predicted = check(prompt, effect.lost, self._ignore, replies=self._replies, owed=self.report.lost_replies)
        findings = carried_over(predicted, draft, self.report.request, self.report.findings)
        original = self.footing.base.messages
        kept = original.shared_with(draft.messages)
        return View(
            report=self.report,
            prompt=prompt,
            findings=self._while_waiting(findings, draft),
            lost=effect.lost,
            forecast=effect.forecast if effect.cached else None,
            effect=effect,
            kept=kept,
            original=frozenset(original[kept:]),
            is_chat=self.footing.is_chat,
            waiting=waiting_in(draft) if self.footing.is_chat else None,
        )

    def check(self, draft: Request) -> list[Finding]:
        """The findings that the screen would show for a draft."""
        return self._while_waiting(self.check_for_sending(draft), draft)

    def _while_waiting(self, findings: list[Finding], draft: Request) -> list[Finding]:
        if self.footing.is_chat:
            return without_waiting(findings, draft, self.check_for_sending)
        return findings

    def check_for_sending(self, draft: Request) -> list[Finding]:
        return draft_findings(draft, self._last_sent.origins, self._ignore, self.report, self._replies)

    def _effect_of(self, prompt: Prompt) -> Effect:
        """What a draft would do to the cache.

        A draft of a request that missed the cache may win back that of the request before it.
        """
        effect = self._last_sent.effect_of(prompt)
        if not self.report.lost_cache or not self.report.against:
            return effect
        if not effect.miss and not self.footing.unsent:
            return effect
        against_earlier = self._continued.effect_of(prompt)
        if against_earlier.harmless:
            return replace(against_earlier, regains=self.report.against)
        return effect

    @cached_property
    def _prompt(self) -> Prompt:
        """The original's prompt. It knows the recorded size, which what an edit leaves alone keeps."""
        return self.report.prompt()

    @cached_property
    def _unedited_effect(self) -> Effect:
        return self._last_sent.effect_of(self._prompt)

    @cached_property
    def _last_sent(self) -> Baseline:
        if self.footing.unsent and self.report.against:
            return self._continued
        return self._baseline(self.report, sent=not self.footing.unsent)

    @cached_property
    def _continued(self) -> Baseline:
        """The request that this one continues."""
        assert self.report.against
        return self._baseline(self._reports[self.report.against - 1], sent=True)

    def _baseline(self, report: Report, *, sent: bool) -> Baseline:
        cached = []
        if report.against:
            cached.append(self._reports[report.against - 1].request)
        if sent:
            cached.append(report.request)
        return Baseline(
            report.request,
            report.number,
            self._origins,
            valid=not errors(report.findings),
            sent=cached,
            calibration=self._prompt.calibration,
        )
