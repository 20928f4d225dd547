"""Tries the remedies on a log, alone and together, and keeps those that pay."""

import math
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property, reduce

from msgspec import Struct
from msgspec.structs import replace

from inspector.advice import user_actions
from inspector.advice.harm import harm_of
from inspector.advice.pricing import WORTHWHILE, PricedLog, has_headroom, headroom_of, repriced
from inspector.advice.remedies import REMEDIES
from inspector.advice.remedy import Remedy, Rewrite
from inspector.advice.replay import Replayer, whole_exchange
from inspector.advice.workload import Workload
from inspector.api.exchange import Exchange
from inspector.api.request import Request
from inspector.cache.reasons import Cause
from inspector.rules.rule import Finding
from inspector.session.report import Report
from inspector.session.session import Session

_LEFT_AFTER_REPLAY = 0.7  # of the progress bar: how many replays a log needs, mostly 3 to 6, shows only on the way
_ABOUT_AS_MUCH = 0.95  # the few tokens that frame a message are a guess, and must not decide between two remedies
_CLEARLY_MORE = 1.25  # times the saving: what a remedy needs to come before one that the model cannot notice


class AppliedRemedies(Struct, frozen=True):
    """One remedy or several, applied in turn. Each of them changes something."""

    steps: dict[Remedy, Rewrite]
    workload: Workload  # after them

    @property
    def name(self) -> str:
        return "+".join(remedy.name for remedy in self.steps)

    @property
    def requests(self) -> dict[int, Request]:
        return {number: request for step in self.steps.values() for number, request in step.requests.items()}

    @property
    def caveat(self) -> str:
        """What changes for the model. Empty if it cannot notice."""
        return " ".join(step.caveat for step in self.steps.values() if step.caveat)


class Advice(Struct, frozen=True, dict=True):
    """Applied remedies, priced."""

    applied: AppliedRemedies
    before: PricedLog
    after: PricedLog
    error: tuple[int, Finding] | None  # one that it would add, with its request's number
    rewritten: Sequence[Exchange]  # the whole log, without usage
    is_for_claude_code: bool

    @property
    def saves_usd(self) -> float:
        return self.before.usd - self.after.usd

    def priced_log(self) -> Iterator[Exchange]:
        """The rewritten log, with the sizes at which it was priced wherever the record gave them."""
        for exchange, real, priced in zip(self.rewritten, self.before.reports, self.after.reports, strict=True):
            size = priced.usage.total if real.exchange.prompt_tokens else real.exchange.priced_tokens
            yield replace(exchange, priced_tokens=size)

    @property
    def share(self) -> float:
        if self.before.usd:
            return self.saves_usd / self.before.usd
        return 0

    @property
    def pays(self) -> bool:
        if self.is_for_claude_code and not self._prevents_a_miss_or_needs_none():
            return False
        return self.error is None and self.share >= WORTHWHILE

    def _prevents_a_miss_or_needs_none(self) -> bool:
        """Whether it helps a request, or is not meant for misses.

        Claude Code's user is told which step of theirs to leave out, and only a miss points to one.
        """
        needs_none = not any(remedy.causes for remedy in self.applied.steps)
        return needs_none or any(self.helps(report.number) for report in self.before.reports)

    @cached_property
    def leaves_no_headroom(self) -> bool:
        """Whether it pays so well that no further remedy could add a worthwhile share."""
        return self.pays and headroom_of(self.after.reports) < WORTHWHILE * self.before.usd

    @property
    def merit(self) -> float:
        """What advice is ranked by: the saving, less where the model would notice the change."""
        return self.saves_usd / _CLEARLY_MORE if self.applied.caveat else self.saves_usd

    def saved_on(self, number: int) -> float:
        return self.before.costs[number - 1] - self.after.costs[number - 1]

    def helps(self, number: int) -> bool:
        """Whether the request reads more, or no longer pays for a write that misses."""
        old = self.before.reports[number - 1]
        new = self.after.reports[number - 1]
        return old.lost_cache and (not new.lost_cache or new.usage.read > old.usage.read)

    @property
    def example(self) -> int:
        """The request that shows it best. An early one is short, and has few earlier changes in it."""
        changed = sorted(self.applied.requests)
        typical = max(map(self.saved_on, changed)) / len(changed)
        helped = (number for number in changed if self.helps(number))
        cheaper = (number for number in changed if self.saved_on(number) >= typical)
        return next(helped, None) or next(cheaper, changed[0])


class Adviser:
    """Searches for the remedies that pay. It remembers what it has tried, since it comes back to the same ones."""

    def __init__(self, reports: Sequence[Report], ignore: Collection[str] = ()) -> None:
        """`reports` are those of a whole log, numbered from 1."""
        self.reports = reports
        self.is_claude_code = user_actions.is_session(reports)
        self.remedies = user_actions.REMEDIES if self.is_claude_code else REMEDIES
        self._replayer = Replayer(reports, ignore)
        self._known: dict[tuple[Remedy, ...], AppliedRemedies] = {}
        self._advice: dict[str, Advice] = {}

    @property
    def progress(self) -> float:
        """How far the search is, from 0 towards 1. Another thread may ask."""
        return 1 - math.pow(_LEFT_AFTER_REPLAY, self._replayer.analysed / len(self.reports))

    def abandon(self) -> None:
        """Makes the thread that is at work give up, with an `AbandonedError`."""
        self._replayer.is_abandoned = True

    @cached_property
    def sent(self) -> PricedLog:
        return PricedLog.as_sent(self.reports)

    def advise(self) -> list[Advice]:
        """Each remedy that pays, and the best combination if it beats them all. Best first."""
        if not has_headroom(self.reports):
            return []
        singles = {remedy: self.tried([remedy]) for remedy in self.remedies}
        paying = {remedy: advice for remedy, advice in singles.items() if advice and advice.pays}
        savings = {remedy.name: advice.saves_usd for remedy, advice in paying.items()}
        found = [
            advice
            for remedy, advice in paying.items()
            if savings.get(remedy.yields_to, 0) < _ABOUT_AS_MUCH * advice.saves_usd
        ]
        # A remedy that saves nothing alone may be what another needs.
        harmless = [remedy for remedy, advice in singles.items() if not (advice and advice.error)]
        combined = self._best_combination(harmless)
        best_alone = max((advice.share for advice in found), default=0)
        if combined and combined.pays and combined.share >= best_alone + WORTHWHILE:
            found.append(combined)
        return sorted(found, key=lambda advice: advice.merit, reverse=True)

    def tried(self, remedies: Sequence[Remedy]) -> Advice | None:
        """What the remedies would do together. None if they change nothing."""
        applied = self._applied(tuple(remedies))
        if not applied.steps:
            return None
        if applied.name not in self._advice:
            self._advice[applied.name] = self._only_where_it_gains(self._priced(applied))
        return self._advice[applied.name]

    def _priced(self, applied: AppliedRemedies) -> Advice:
        requests = applied.requests
        replay = self._replayer.replay(requests)
        return Advice(
            applied=applied,
            before=self.sent,
            after=repriced(self.sent, self._replayer.baseline, replay.reports, requests),
            error=replay.error,
            rewritten=replay.exchanges,
            is_for_claude_code=self.is_claude_code,
        )

    def _only_where_it_gains(self, advice: Advice) -> Advice:
        """The advice without the agents that lose by it.

        One agent's saving must not carry advice that costs another money.
        """
        agents = [agent for step in advice.applied.steps.values() for agent in step.agents]
        losing = [agent for agent in agents if sum(map(advice.saved_on, agent)) <= 0]
        if not losing or len(losing) == len(agents):
            return advice
        workload = self._applied(()).workload.sparing(number for agent in losing for number in agent)
        applied = reduce(with_remedy, advice.applied.steps, AppliedRemedies(steps={}, workload=workload))
        return self._priced(applied) if applied.steps else advice

    def _best_combination(self, remedies: list[Remedy]) -> Advice | None:
        """The remedies that save most together.

        It never holds both a remedy and the one that it yields to: they would give rival instructions.
        """
        best = self._combination(remedies)
        steps = best.applied.steps if best else {}
        names = {remedy.name for remedy in steps}
        yielding = next((remedy for remedy in steps if remedy.yields_to in names), None)
        if yielding is None:
            return best
        preferred = self._combination([remedy for remedy in remedies if remedy is not yielding])
        other = self._combination([remedy for remedy in remedies if remedy.name != yielding.yields_to])
        if preferred and other and other.pays and preferred.saves_usd < _ABOUT_AS_MUCH * other.saves_usd:
            return other
        return preferred

    def _combination(self, remedies: list[Remedy]) -> Advice | None:
        """Begins with them all, and leaves out each that does not pull its weight."""
        best = self._until_no_headroom(remedies)
        for remedy in reversed(remedies):
            if best is None or len(best.applied.steps) == 1:
                break
            if remedy in best.applied.steps:
                fewer = self.tried([other for other in best.applied.steps if other is not remedy])
                if fewer and (best.error or (not fewer.error and fewer.share > best.share - WORTHWHILE)):
                    best = fewer
        return best

    def _until_no_headroom(self, remedies: list[Remedy]) -> Advice | None:
        """What the remedies do together, without those that come after all that could be saved has been."""
        advice = None
        for count in range(1, len(remedies) + 1):
            advice = self.tried(remedies[:count])
            if advice and advice.leaves_no_headroom:
                break
        return advice

    def _applied(self, remedies: tuple[Remedy, ...]) -> AppliedRemedies:
        if not remedies:
            if () not in self._known:
                self._known[()] = AppliedRemedies(steps={}, workload=self._workload())
            return self._known[()]
        earlier = self._applied(remedies[:-1])
        remedy = remedies[-1]
        key = (*earlier.steps, remedy)
        if key not in self._known:
            self._known[key] = with_remedy(earlier, remedy)
        return self._known[key]

    def _workload(self) -> Workload:
        """The calls for the remedies to work on.

        In a sample without usage nothing shows what was read, so the breakpoints that it has stay as they are.
        """
        workload = Workload.of(self.reports)
        for calls in workload.agents():
            reports = [self.reports[call.number - 1] for call in calls]
            is_guesswork = any(report.exchange.usage is None and report.predicted.cached for report in reports)
            if is_guesswork and workload.is_sample(calls):
                workload = workload.sparing(call.number for call in calls)
        return workload


def with_remedy(earlier: AppliedRemedies, remedy: Remedy) -> AppliedRemedies:
    rewrite = remedy.rewrite(earlier.workload)
    if not rewrite.requests or harm_of(earlier.workload, rewrite.requests, is_what_if=remedy.is_what_if):
        return earlier
    return AppliedRemedies(steps=earlier.steps | {remedy: rewrite}, workload=earlier.workload.after(rewrite.requests))


# What `advise` finds, for `cache` and a run's summary, which must not keep anyone waiting.

LONGEST_LOG = 150  # requests: about a second of replays. A stretch of a longer log would not tell what pays over it all


class Shortlist(Struct, frozen=True):
    found: Sequence[Advice] = ()  # best first
    was_tried: bool = False
    skipped: int = 0  # the requests of the log before those that it is about, which the advice numbers from 1

    def helping(self, report: Report) -> Advice | None:
        return next((advice for advice in self.found if advice.helps(report.number - self.skipped)), None)

    def causes_left(self, report: Report, advice: Advice) -> set[Cause]:
        """The causes of the request's miss that the advice neither removes nor is meant for."""
        miss = advice.after.reports[report.number - self.skipped - 1].miss
        causes = {reason.cause for reason in miss.reasons} if miss else set()
        return causes.difference(*(remedy.causes for remedy in advice.applied.steps))


def shortlist_of(reports: Sequence[Report], ignore: Collection[str] = ()) -> Shortlist:
    """The advice for a short log.

    The reports may be the end of a log, such as those of one run. Nothing is tried on many.
    """
    if len(reports) > LONGEST_LOG:
        return Shortlist()
    skipped = reports[0].number - 1 if reports else 0
    if skipped:
        reports = list(map(Session(ignore, verdicts_only=True).add, map(whole_exchange, reports)))
    return Shortlist(found=Adviser(reports, ignore).advise(), was_tried=True, skipped=skipped)
