"""What a draft would do, compared with the request that it was made from."""

from collections.abc import Sequence
from functools import cached_property

from msgspec.structs import replace

from inspector.api.request import Request
from inspector.editing.view import View
from inspector.prompt.prompt import Prompt
from inspector.rules.engine import check, errors
from inspector.rules.rule import Finding
from inspector.rules.verdicts import carried_over
from inspector.session.effect import Baseline, Effect
from inspector.session.findings import draft_findings
from inspector.session.report import Report
from inspector.session.session import Session


class DraftAnalysis:
    """It changes neither the session nor the draft, so a worker may use it."""

    def __init__(self, session: Session, reports: Sequence[Report], report: Report, *, unsent: bool) -> None:
        """With `unsent`, the request of `report` never reached the cache."""
        self.report = report
        self.unsent = unsent
        self._reports = reports
        self._origins = session.origins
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
        if exchange.response is not None or exchange.failure or exchange.refused:
            view = replace(view, answer=exchange)
        return view

    def view_of(self, draft: Request) -> View:
        prompt = self._prompt.edited(draft)
        effect = self._effect_of(prompt)
        if self.unsent and not effect.harmless:
            effect = effect.beyond(self._unedited_effect)
        predicted = check(prompt, effect.lost, self._ignore)
        original = self.report.request.messages
        kept = original.shared_with(draft.messages)
        return View(
            report=self.report,
            prompt=prompt,
            findings=carried_over(predicted, draft, self.report.request, self.report.findings),
            lost=effect.lost,
            forecast=effect.forecast if effect.cached else None,
            effect=effect,
            kept=kept,
            original=frozenset(original[kept:]),
        )

    def check(self, draft: Request) -> list[Finding]:
        return draft_findings(draft, self._last_sent.origins, self._ignore, self.report)

    def _effect_of(self, prompt: Prompt) -> Effect:
        """A draft of a request that missed the cache may win back that of the request before it."""
        effect = self._last_sent.effect_of(prompt)
        if not self.report.lost_cache or not self.report.against:
            return effect
        if not effect.miss and not self.unsent:
            return effect
        against_earlier = self._continued.effect_of(prompt)
        if against_earlier.harmless:
            return replace(against_earlier, regains=self.report.against)
        return effect

    @cached_property
    def _prompt(self) -> Prompt:
        """It knows the recorded size, which what an edit leaves alone keeps."""
        return self.report.prompt()

    @cached_property
    def _unedited_effect(self) -> Effect:
        return self._last_sent.effect_of(self._prompt)

    @cached_property
    def _last_sent(self) -> Baseline:
        if self.unsent and self.report.against:
            return self._continued
        return self._baseline(self.report, sent=not self.unsent)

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
