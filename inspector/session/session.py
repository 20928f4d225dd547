"""Analyses a log one exchange at a time: predict, compare with the record, remember."""

from collections.abc import Collection, Iterator
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.exchange import Exchange, Usage
from inspector.api.request import Request
from inspector.api.wording import about
from inspector.base.sharing import forked
from inspector.base.values import as_text, dig
from inspector.cache.forecast import Forecast
from inspector.cache.misses import Comparison, Outcome, Remark, Surprise
from inspector.cache.simulation import CachePrediction, CacheSimulation
from inspector.lineage.lineage import Lineage
from inspector.lineage.links import (
    Basis,
    Continuation,
    Conversations,
    Link,
    head_of,
    is_named_caller,
    summary_key,
    whole_request,
)
from inspector.lineage.origins import InvalidThinking, Origin, Origins, origins_in
from inspector.lineage.owed import NONE_LOST, LostReplies, OwedReply, owed_after, results_of
from inspector.logs.log import Log
from inspector.prompt.prompt import Prompt
from inspector.rules.engine import check_run, errors, in_order
from inspector.rules.families.logged import unseen_history
from inspector.rules.replies import RecordedReplies
from inspector.rules.rounds import CallWatch
from inspector.rules.sites import Thread
from inspector.rules.troubles.endings import pause_not_resumed
from inspector.session.checking import logged_findings, remember_reply, with_inherited_marked
from inspector.session.labels import NO_LABEL, Label, Labeller
from inspector.session.purposes import Purpose
from inspector.session.recorded_usage import (
    doubt_about_usage,
    is_thread_billed,
    priced_at,
    with_size_only,
    without_usage,
)
from inspector.session.report import Report


class Prediction(Struct, frozen=True):
    """What is expected of a request, before anything is known of its answer."""

    prompt: Prompt  # with plain estimates
    continuation: Continuation | None
    thread: Thread | None  # what it continues, if it carries only its new messages
    summary: int  # the key of the summary that its history begins with, or 0
    presumed: dict[str, Origin]  # what it shows of a reply that the log lacks
    lost: list[InvalidThinking]
    cache: CachePrediction | None  # None if the session simulates none
    exact: bool  # it is known whole, and so is the request that it continues

    @property
    def link(self) -> Link | None:
        """The request that it continues."""
        return self.continuation.link if self.continuation else None

    @property
    def request(self) -> Request:
        """The whole request, where the one that was given continues a thread."""
        return self.prompt.request

    @property
    def forecast(self) -> Forecast:
        return self.cache.forecast if self.cache else Forecast(Usage())

    @property
    def usage(self) -> Usage:
        return self.forecast.usage


class Session:
    def __init__(
        self,
        ignore: Collection[str] = (),
        *,
        predicted_only: bool = False,
        verdicts_only: bool = False,
        with_troubles: bool = True,
        with_cache: bool = True,
        with_labels: bool = True,
    ) -> None:
        """Starts an empty session. With `predicted_only`, recorded usage only gives the size that is priced.

        With `verdicts_only`, the rules run only where the log does not say whether the API took the request.
        Then, or without `with_troubles`, the rules on the replies and the loop do not run at all.
        Without `with_cache`, no cache is simulated, so a report has neither a predicted usage nor a miss.
        Without `with_labels`, no request or conversation is described.
        """
        self.ignore = ignore
        self.predicted_only = predicted_only
        self.verdicts_only = verdicts_only
        self._with_troubles = with_troubles and not verdicts_only
        self._with_cache = with_cache
        self._with_labels = with_labels
        self.reports: list[Report] = []
        self.origins = Origins()
        self.replies = RecordedReplies()
        self.labels = Labeller()
        self._conversations = Conversations()
        self._lineage = Lineage()
        self._calls = CallWatch()
        self._links: dict[int, Link] = {}
        self._owed: dict[int, OwedReply | None] = {}  # by the number of the request that got it
        self._continued_threads: set[int] = set()
        self._presumed_rejected: dict[int, tuple[Report, Prediction]] = {}  # by the loose key of their messages
        self._cache = CacheSimulation()
        # A simulated exchange has cached nothing for real. From the first one on, there is a cache that has them too.
        self._simulated_cache: CacheSimulation | None = None

    @property
    def conversations(self) -> list[str]:
        """The names of the conversations. A report's `conversation` counts from 1."""
        count = max(self._conversations.count, min(1, len(self.reports)))
        return [self.labels.name(number) for number in range(1, count + 1)]

    def fork(self) -> "Session":
        """A twin to try things on. It copies tables of references, and analyses nothing again."""
        twin = forked(self)
        twin.origins = self.origins.fork()
        twin.replies = self.replies.fork()
        twin.labels = self.labels.fork()
        twin._conversations = forked(self._conversations)
        twin._calls = forked(self._calls)
        twin._lineage = forked(self._lineage)
        twin._cache = self._cache.fork()
        twin._simulated_cache = self._simulated_cache.fork() if self._simulated_cache else None
        return twin

    def restarted(self) -> "Session":
        """An empty session, for sending a request that someone wrote: it was never sent, so it has cached nothing."""
        return Session(self.ignore)

    def read(self, log: Log) -> Iterator[Report]:
        return map(self.add, log.read())

    def predict(self, request: Request, now: datetime | None, *, simulated: bool = False) -> Prediction:
        """What would happen to a request sent at `now`. This changes nothing, and looks at no recorded usage."""
        timed = replace(request, envelope=replace(request.envelope, time=now))
        return self._predict(Exchange(timed, simulated=simulated), None)

    def may_reject(self, exchange: Exchange) -> bool:
        """Whether the rules may find an error in a request that is not answered yet. This changes nothing.

        It weighs no text and explains no miss, so a yes is to be confirmed by `add`.
        """
        prediction = self._predict(exchange, None, generous=True)
        owed = self._lost_replies(prediction, exchange)
        prompt = prediction.prompt
        findings = logged_findings(
            exchange, prompt, prediction.lost, prediction.thread, self.ignore, self.replies, owed
        )
        return bool(errors(findings))

    def preview(self, exchange: Exchange) -> Report:
        """The report that `add` would give on a request that is not sent yet. This changes nothing."""
        twin = self.fork()
        twin._confirm_predecessor(exchange.request)
        return twin._compare(twin._predict(exchange, None), exchange)

    def add(self, exchange: Exchange, after: Report | None = None) -> Report:
        """Analyses the next exchange. `after` is the request that it was made from, where that is known."""
        if self.predicted_only:
            exchange = with_size_only(exchange)
        self._confirm_predecessor(exchange.request)
        prediction = self._predict(_unanswered(exchange), after)
        report = self._compare(prediction, exchange)
        if exchange.priced_tokens:
            report = priced_at(report, exchange.priced_tokens, self.reports)
        if report.billed:
            self._remember(report, prediction)
        elif report.rejected and not exchange.failed:
            self._presumed_rejected[prediction.prompt.step.loose_key] = (report, prediction)
        self._note_resumption(prediction, exchange)
        self.reports.append(report)
        return report

    # Predicting

    def _predict(self, question: Exchange, after: Report | None, *, generous: bool = False) -> Prediction:
        # Only the cache asks for the size of an approximate request, since no rule judges it.
        needs_no_sizes = question.approximate and not self._with_cache
        continuation, thread, prompt = self._place(question, after, generous=generous or needs_no_sizes)
        link = continuation.link if continuation else None
        request = prompt.request
        is_whole = not question.approximate and not request.continues_thread
        exact = is_whole and not (link and link.exchange.approximate)
        presumed = {}
        if link and exact and prompt.step.thoughts and not link.reply and not link.request.continues_thread:
            presumed = self.origins.presumed(link.number, link.request, request)
        lost = self.origins.lost(prompt, presumed) if is_whole else []
        summary = summary_key(prompt)
        caching = None
        if self._with_cache and not generous:
            caching = self._predict_caching(question, prompt, continuation, summary, exact=exact)
        return Prediction(
            prompt=prompt,
            continuation=continuation,
            thread=thread,
            summary=summary,
            presumed=presumed,
            lost=lost,
            cache=caching,
            exact=exact,
        )

    def _predict_caching(
        self, question: Exchange, prompt: Prompt, continuation: Continuation | None, summary: int, *, exact: bool
    ) -> CachePrediction:
        cache = self._cache_for(question)
        if continuation is None:
            return cache.predict(prompt, question.started, None, exact=exact)
        if continuation.basis is Basis.READS_ALONG:
            return cache.predict(prompt, question.started, None, exact=exact).before_messages()
        link = continuation.link
        was_compacted = question.compaction or summary not in (0, link.summary)
        continues = None if was_compacted else self._last_cached(link, cache)
        return cache.predict(prompt, question.started, continues, exact=exact)

    def _place(
        self, question: Exchange, after: Report | None, *, generous: bool
    ) -> tuple[Continuation | None, Thread | None, Prompt]:
        """What a request continues, and its whole prompt."""
        request = question.request
        stored = self._lineage.stored_thread(question) if request.continues_thread else None
        if stored and not stored.request.continues_thread:
            thread = Thread(
                request=stored.request,
                taken=stored.number in self._continued_threads,
                reply=stored.reply,
                paused=stored.exchange.stop_reason == "pause_turn",
            )
            whole = whole_request(request, stored.request, stored.reply)
            return Continuation(stored, Basis.NAMED, firm=True), thread, Prompt(whole, generous=generous)
        prompt = Prompt(request, generous=generous)
        source = after and (self._links.get(after.number) or self._links.get(after.against or 0))
        if source:
            return Continuation(source, Basis.MADE_FROM, firm=True), None, prompt
        return self._lineage.find(question, prompt), None, prompt

    def _cache_for(self, exchange: Exchange) -> CacheSimulation:
        if exchange.simulated and self._simulated_cache:
            return self._simulated_cache
        return self._cache

    def _last_cached(self, link: Link, cache: CacheSimulation) -> int | None:
        """The conversation's last request that this cache knows. A real request passes over simulated ones."""
        number: int | None = link.number
        while number and not cache.knows(number):
            number = self.reports[number - 1].against
        return number

    # Comparing with the record

    def _compare(self, prediction: Prediction, exchange: Exchange) -> Report:
        request = prediction.request
        prompt = prediction.prompt.with_record(exchange)
        is_billed = prediction.thread and prediction.link and is_thread_billed(self.reports[prediction.link.number - 1])
        unseen = unseen_history(request, exchange) if is_billed else 0
        doubt = "" if unseen else doubt_about_usage(exchange, prompt)
        if doubt:
            exchange = without_usage(exchange)
            prompt = prediction.prompt.with_record(exchange)
        findings = []
        lost_replies = self._lost_replies(prediction, exchange)
        if self.verdicts_only and (exchange.accepted or exchange.failed):
            remember_reply(exchange, prompt, self.replies)
        else:
            findings = logged_findings(
                exchange, prompt, prediction.lost, prediction.thread, self.ignore, self.replies, lost_replies
            )
            if prediction.link:
                findings = with_inherited_marked(findings, self.reports[prediction.link.number - 1])
        if self._with_troubles and (troubles := check_run(exchange, prompt, self._calls, self.ignore)):
            findings = in_order(findings + troubles)
        outcome = _outcome(prediction, exchange, prompt, unseen)
        if doubt:
            outcome = replace(outcome, noted=Remark(Surprise.IMPOSSIBLE_USAGE, doubt))
        number = len(self.reports) + 1
        continuation = prediction.continuation
        link = prediction.link
        accepted = exchange.accepted or not (exchange.failed or errors(findings))
        conversation = self._conversations.assign(exchange, request, link, accepted=accepted)
        label = self.labels.add(number, exchange, request, conversation) if self._with_labels else NO_LABEL
        return Report(
            number=number,
            exchange=exchange,
            request=request,
            conversation=conversation,
            against=link.number if link else None,
            basis=continuation.basis if continuation else None,
            firm=continuation is not None and continuation.firm,
            label=_with_departure(label, prediction),
            findings=findings,
            lost=prediction.lost,
            outcome=outcome,
            lost_replies=lost_replies,
        )

    def _lost_replies(self, prediction: Prediction, exchange: Exchange) -> LostReplies:
        """The replies that a request lacks: those that its predecessor had lost, and the one that that got."""
        continuation = prediction.continuation
        if continuation is None or not prediction.exact or continuation.basis is Basis.READS_ALONG:
            return NONE_LOST
        link = continuation.link
        lost = self.reports[link.number - 1].lost_replies.losses_in(prediction.prompt)
        latest = self._owed[link.number]
        loss = latest.loss_in(prediction.prompt) if latest else None
        if latest and loss and not latest.may_lack(loss, link, exchange, is_continued=self._lineage.is_continued(link)):
            # Where the same messages got several replies, the link is to one of them by chance.
            is_only_reply = self.replies.answering(link.loose_key) is not None
            is_certain = is_only_reply or is_named_caller(exchange, link.exchange)
            firm = is_certain or bool(latest.results_in(prediction.request))
            lost.append((replace(latest, firm=firm), loss))
        if not lost:
            return NONE_LOST
        if not continuation.firm:
            results = results_of((owed for owed, _ in lost), prediction.request)
            lost = [(replace(owed, firm=bool(results[owed.number])), how) for owed, how in lost]
        return LostReplies(prediction.request.messages, tuple(lost))

    # Remembering

    def _confirm_predecessor(self, request: Request) -> None:
        """Remembers an unanswered request that we took to be rejected, if this one carries a reply to it."""
        if not self._presumed_rejected:
            return
        reply_at = request.reply_near(len(request.messages), -1)
        if reply_at and (earlier := self._presumed_rejected.pop(Prompt(request).steps[reply_at].loose_key, None)):
            self._remember(*earlier)

    def _note_resumption(self, prediction: Prediction, exchange: Exchange) -> None:
        """Withdraws the finding that a turn was left paused, if this request carries it on.

        It is the one change that is made to a report, and is made in place because drafts are kept by their report.
        """
        link = prediction.link
        if link is None or link.exchange.stop_reason != "pause_turn" or prediction.prompt.step.new_input:
            return
        is_retry = prediction.prompt.step.loose_key == link.loose_key
        if not is_retry and exchange.simulated == link.exchange.simulated:
            findings = self.reports[link.number - 1].findings
            findings[:] = [finding for finding in findings if finding.rule is not pause_not_resumed or finding.path]

    def _remember(self, report: Report, prediction: Prediction) -> None:
        exchange = report.exchange
        prompt = prediction.prompt
        self._presumed_rejected.pop(prompt.step.loose_key, None)  # the reply will be to this one
        earlier = prediction.link
        link = Link(
            number=report.number,
            exchange=exchange,
            request=report.request,
            reply=exchange.reply(),
            head=head_of(prompt),
            loose_key=prompt.step.loose_key,
            summary=prediction.summary,
            conversation=report.conversation,
            caches=bool(prompt.breakpoints),
            grown=earlier is not None
            and (earlier.grown or prompt.step.last_assistant >= len(earlier.request.messages)),
        )
        self._links[report.number] = link
        self._owed[report.number] = owed_after(link, prompt)
        self._lineage.add(link, earlier)
        if earlier and prediction.thread and exchange.accepted and not exchange.failure:
            self._continued_threads.add(earlier.number)
        self.origins.learn(prediction.presumed)
        if link.reply and not exchange.approximate and not report.request.continues_thread:
            answering_model = as_text(dig(exchange.response, "model"))
            self.origins.learn(origins_in(link.reply, report.number, prompt, answering_model))
        self._fill_caches(report, prediction)

    def _fill_caches(self, report: Report, prediction: Prediction) -> None:
        if prediction.cache is None:
            return
        exchange = report.whole_exchange if prediction.thread else report.exchange
        if exchange.simulated and self._simulated_cache is None:
            self._simulated_cache = self._cache.fork()
        self._cache_for(exchange).commit(report.number, exchange, prediction.cache)
        if self._simulated_cache and not exchange.simulated:
            also = self._simulated_cache.predict(prediction.prompt, exchange.started, report.against)
            self._simulated_cache.commit(report.number, exchange, also)


def _with_departure(label: Label, prediction: Prediction) -> Label:
    """The label, with a note if the request asks an answered one again or branches off its conversation."""
    continuation = prediction.continuation
    if continuation is None or continuation.basis not in (Basis.MADE_FROM, Basis.BRANCH):
        return label
    if label.kind not in (Purpose.PROMPT, Purpose.RESULTS):
        return label
    link = continuation.link
    if link.loose_key == prediction.prompt.step.loose_key:
        return replace(label, resends=link.number) if link.reply else label
    if continuation.basis is Basis.BRANCH or len(prediction.request.messages) <= len(link.request.messages):
        return replace(label, branches_off=link.number)
    return label


def _unanswered(exchange: Exchange) -> Exchange:
    return replace(exchange, status=None, response=None, failure="", duration_ms=None, first_byte_ms=None)


def _outcome(prediction: Prediction, exchange: Exchange, prompt: Prompt, unseen: int) -> Outcome:
    if unseen:
        remark = f"the upstream keeps no thread: the model saw none of the {about(unseen)} tokens before this turn"
        return Outcome(prediction.forecast, noted=Remark(Surprise.THREAD_NOT_KEPT, remark), unseen_history=unseen)
    if prediction.request.envelope.counting:
        return Outcome(Forecast(Usage(uncached=prediction.prompt.tokens())))
    if exchange.failed or prediction.cache is None:
        return Outcome(prediction.forecast)
    return Comparison(prediction.cache, exchange, prompt, exact=prediction.exact).outcome()
