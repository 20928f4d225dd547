"""Above a request: the file and its troubles, the timeline, and how this request or this edit fares."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct
from textual.app import ComposeResult
from textual.reactive import var
from textual.widget import Widget

from inspector.api.wording import excerpt, joined, plural
from inspector.editing.view import View
from inspector.present.effects import effect_sentence
from inspector.present.spans import DOT, Spans, sentence, separated, stacked
from inspector.present.traffic import agent_of, cautions_of, has_failed, trouble_of, usage_of
from inspector.rules.engine import errors
from inspector.rules.rule import GLYPHS
from inspector.session.report import Report
from inspector.session.session import Session
from inspector.tui.spans import one_line, spread, width_of
from inspector.tui.timeline import Timeline
from inspector.tui.widgets import Prose

_ROOMY = 36  # lines of screen: from here the timeline is tall, and stays while the user types
_SHORTEST_WITH_TIMELINE = 16  # lines of screen
_FEW = 8  # requests: their bars need no height to be compared
_PROGRESS_CELLS = 12
_SHORTEST_LABEL = 60  # cells for what a request is, before its usage gets any


class LogStatus(Struct, frozen=True):
    title: str
    unsaved: bool
    session: Session
    reports: Sequence[Report]  # those of the chosen conversation, or else all
    conversation: int | None
    progress: float | None  # while the log is being read
    following: bool
    is_traffic: bool  # the requests were sent, not just written
    unsent: bool  # the request that the draft was made from never reached the cache


class _Troubles:
    """Counts the failures and misses of a growing log, looking at each request once."""

    def __init__(self) -> None:
        self._counted: Sequence[Report] = ()
        self._count = 0
        self.failures = 0
        self.misses = 0

    def count(self, reports: Sequence[Report]) -> None:
        last = self._count - 1
        has_grown = 0 <= last < len(reports) and reports[last] is self._counted[last]
        if not has_grown:
            self._count = 0
            self.failures = 0
            self.misses = 0
        news = reports[self._count :]
        self.failures += sum(map(has_failed, news))
        self.misses += sum(report.lost_cache and not has_failed(report) for report in news)
        self._counted = reports
        self._count += len(news)


class RequestHeader(Widget):
    DEFAULT_CSS = """
    RequestHeader { height: auto; layout: vertical; }
    RequestHeader Prose { height: auto; padding: 0 1; }
    RequestHeader #header-title { background: $surface; }
    """

    compact = var(False, init=False)  # while something below needs the room

    def __init__(self) -> None:
        super().__init__()
        self.timeline = Timeline()
        self.timeline.display = False
        self._title_line = Prose(id="header-title", most=1)
        self._request_line = Prose(ground="background", most=1)
        self._verdict = Prose(ground="background", most=3)
        self._troubles = _Troubles()
        self._shown: tuple[View, LogStatus] | None = None

    def compose(self) -> ComposeResult:
        yield self._title_line
        yield self.timeline
        yield self._request_line
        yield self._verdict

    def show(self, view: View, status: LogStatus) -> None:
        self._shown = (view, status)
        self._troubles.count(status.reports)
        width = self.app.size.width - 2
        height = self.app.size.height
        is_log = len(status.reports) > 1 or status.conversation is not None
        has_room = height >= _ROOMY or (height >= _SHORTEST_WITH_TIMELINE and not self.compact)
        self.timeline.display = is_log and has_room
        self.timeline.set_class(height >= _ROOMY and len(status.reports) > _FEW, "tall")
        self.timeline.show(status.reports, view.report.number)
        self._title_line.show(_title(view, status, self._counts(view, status, is_log), width))
        verdict = _verdict(view, status)
        has_request_line = is_log and has_room and (height >= _ROOMY or not verdict)
        request_line = _request_line(view.report, status, width, self.timeline.has_agents)
        self._request_line.show(request_line if has_request_line else ())
        self._verdict.show(verdict)

    def on_resize(self) -> None:
        self._show_again()

    def watch_compact(self) -> None:
        self._show_again()

    def _show_again(self) -> None:
        if self._shown:
            self.show(*self._shown)

    def _counts(self, view: View, status: LogStatus, is_log: bool) -> Spans:
        """Of the whole log, unless there is one request or it is being edited."""
        counts = list(_log_counts(self._troubles)) if is_log and not view.effect else []
        counts = counts or list(_finding_counts(view))
        is_checked = not view.report.exchange.approximate and status.progress is None
        if not counts and is_checked:
            counts = [(("✔", "good"),)]
        return separated(counts, ("  ", ""))


def _log_counts(troubles: _Troubles) -> Iterator[Spans]:
    if troubles.failures:
        yield ((f"✖ {plural(troubles.failures, 'error')}", "failed"),)
    if troubles.misses:
        yield ((f"▲ {plural(troubles.misses, 'miss')}", "warning"),)


def _finding_counts(view: View) -> Iterator[Spans]:
    severities = Counter(finding.severity for finding in view.findings)
    if not severities["error"] and not view.effect and has_failed(view.report):
        yield (("✖ failed", "failed"),)
    for severity, sign in GLYPHS.items():
        if severities[severity]:
            yield ((f"{sign} {plural(severities[severity], severity)}", "failed" if severity == "error" else severity),)


def _title(view: View, status: LogStatus, counts: Spans, width: int) -> Spans:
    """When room is short, the least important facts go."""
    total = max(len(status.session.reports), view.report.number)
    model = excerpt(view.request.model_id)
    place = f"request {view.report.number:,} of {total:,}" if total > 1 else ""
    conversation = f"conversation {status.conversation}" if status.conversation else ""
    size = view.prompt.size()
    facts = [model, place, conversation, size, _activity(status)]
    name: Spans = (*one_line(((status.title, "bold"),), width // 3), ("*" if status.unsaved else "", "key"))
    room = width - width_of(counts) - 1
    for dispensable in (model, size, conversation, None):
        line = (*name, (joined(" ", *facts)[1:], "dim"))
        if width_of(line) <= room or dispensable is None:
            break
        facts.remove(dispensable)
    return spread(one_line(line, room), counts, width)


def _activity(status: LogStatus) -> str:
    if status.progress is None:
        return "following" if status.following else ""
    done = round(_PROGRESS_CELLS * status.progress)
    return f"{'█' * done}{'░' * (_PROGRESS_CELLS - done)} loading"


def _request_line(report: Report, status: LogStatus, width: int, has_agents: bool) -> Spans:
    letter, role = agent_of(report)
    line: Spans = ((f"#{report.number} ", "bold"), (report.label.text, ""))
    if has_agents:
        line += (DOT, (f"{letter}: {status.session.labels.name(report.conversation)}", role))
    usage: Spans = ((f"  {usage_of(report)}", "dim"),)
    if width - width_of(usage) < min(_SHORTEST_LABEL, width_of(line)):
        usage = ()
    return spread(one_line(line, width - width_of(usage)), usage, width)


def _verdict(view: View, status: LogStatus) -> Spans:
    report = view.report
    if view.effect:
        return _edit_verdict(view, status)
    if not status.is_traffic:
        return ()
    lines = (trouble_of(report), _compaction(report, status), sentence(cautions_of(report), "dim"))
    return stacked(filter(None, lines))


def _compaction(report: Report, status: LogStatus) -> Spans:
    if not report.label.compacted:
        return ()
    from inspector.present.context import compaction_line  # slow to import, and few requests need it

    line = compaction_line(status.session.reports, report)
    return sentence(f"≡ {line} · `T` `7` shows what was dropped", "keyword")


def _edit_verdict(view: View, status: LogStatus) -> Spans:
    effect = view.effect
    if effect is None or (status.unsent and not view.report.against and not effect.stale):
        return ()  # the original never reached the cache, and nothing came before it
    if errors(view.findings):
        return sentence(f"✖ The API would reject this. Otherwise the edit {effect_sentence(effect)}", "error")
    if effect.harmless:
        return sentence(f"✔ This edit {effect_sentence(effect)}", "good")
    return sentence(f"▲ This edit {effect_sentence(effect)}", "warning")
