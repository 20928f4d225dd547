"""A finding, or what the cache did, at the length of a page."""

from collections.abc import Iterator

from inspector.api.request import Request
from inspector.editing.view import View
from inspector.lineage.links import Basis
from inspector.present.remedies.remedy_sentences import miss_sentence, remedy_sentence
from inspector.present.report.cache_use import cache_facts, effect_sentence, miss_facts, stale_thinking_line
from inspector.present.report.finding_words import finding_place
from inspector.present.report.how_it_fared import mark_of, verdict_of
from inspector.present.request.named_fields import CODE
from inspector.present.rule_examples import spelled_out
from inspector.present.spans import Spans, sentence, stacked
from inspector.rules.rule import Finding
from inspector.session.effect import Effect
from inspector.session.report import APPROXIMATE, Report

_BASES = {
    Basis.MADE_FROM: "It was made from that one.",
    Basis.NAMED: "It names that one by an id.",
    Basis.OPEN_THREAD: "It continues a thread, and that one's was waiting.",
    Basis.RETRY: "It repeats that one.",
    Basis.NEXT_TURN: "It repeats that one's messages and adds a turn.",
    Basis.SAME_TURN: "Both have the same last reply.",
    Basis.CARRIES_REPLY: "It carries the reply that that one got.",
    Basis.SAME_QUESTION: "Both open alike and end on the same question.",
    Basis.BRANCH: "It repeats that one's messages and branches off from there.",
    Basis.EARLIER_TURN: "It holds that one's last reply, some turns back.",
    Basis.EARLIER_QUESTION: "It holds that one's last question, some turns back.",
    Basis.REPEATS: "It repeats that one's messages and adds several turns.",
    Basis.SAME_OPENING: "Both have the same first message.",
    Basis.OTHER_QUESTION: "Both have the same last reply, and go on differently.",
    Basis.REWORDED: "Its first message is like that one's.",
    Basis.READS_ALONG: "Both read the transcript of another agent.",
    Basis.WITHOUT_REPLY: "It goes on from that one's messages, without its reply.",
    Basis.SUMMARY: "It begins with the summary that that one got.",
    Basis.COMPACTED: "Its history was replaced after that one.",
}


def finding_explained(finding: Finding) -> Spans:
    rule = finding.rule
    place = (f"{finding_place(finding)}  ", finding.severity)
    lines: list[Spans] = [(place, *sentence(finding.message)), (), sentence(rule.explanation)]
    if finding.api_message or finding.error_code:
        code = f" ({finding.error_code})" if finding.error_code else ""
        lines += [(), (("The API says: ", "bold"), (f"{finding.api_message or ''}{code}", "dim"))]
    lines += [(), (("Fails", "error"),), ((spelled_out(rule.failing), CODE + "json"),)]
    lines += [(), (("Passes", "good"),), ((spelled_out(rule.passing), CODE + "json"),)]
    return stacked(lines)


def edit_explained(effect: Effect, draft: Request) -> Spans:
    lines: list[Spans] = [sentence(f"This edit {effect_sentence(effect)}.", "good" if effect.harmless else "warning")]
    if effect.miss:
        lines += [sentence(f"{reason.cause}: {reason.detail}") for reason in effect.miss.reasons]
        lines += [(), _instead(miss_sentence(effect.miss, draft))]
    return stacked(lines)


def caching_explained(report: Report) -> Spans:
    lineage = f"continues request {report.against}" if report.against else "starts a conversation"
    caution = f" ({APPROXIMATE})" if report.exchange.approximate else ""
    lines: list[Spans] = [((f"Request {report.number} {lineage}", "bold"), (caution, "dim"))]
    if report.basis:
        guess = "" if report.firm else " That is a guess, so no remedy carries text from one into the other."
        lines.append(sentence(_BASES[report.basis] + guess, "dim"))
    lines.append(())
    lines += _outcome(report)
    lines += [fact for fact in map(sentence, cache_facts(report)) if fact not in lines]  # a remark can be the verdict
    if stale := report.stale_thinking:
        lines.append(((stale_thinking_line(stale), "warning"),))
    return stacked(lines)


def _outcome(report: Report) -> Iterator[Spans]:
    sign, role = mark_of(report)
    if report.miss and not report.rejected:
        facts = miss_facts(report.miss, remedy_sentence(report))
        yield (f"{sign} {report.miss.reason.cause}  ".lstrip(), role), *sentence(facts.what)
        yield from map(sentence, facts.more)
        yield from ((), _instead(facts.remedy), ())
    elif report.against or not report.billed:
        verdict = verdict_of(report) or "It lost nothing of what that one had cached."
        yield sentence(verdict, role if report.rejected else "")
        yield ()


def remedy_line(view: View) -> Spans:
    """What to do instead of what made a request or its draft miss the cache."""
    if view.effect and view.miss:
        return _instead(miss_sentence(view.miss, view.request))
    return _instead(remedy_sentence(view.report))


def _instead(remedy: str) -> Spans:
    return (("Instead: ", "good"), *sentence(remedy))
