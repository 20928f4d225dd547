"""Above a request: the file and its troubles, the timeline, and how this request or this edit fares."""

from collections.abc import Sequence

from msgspec import Struct
from textual.app import ComposeResult
from textual.reactive import var
from textual.widget import Widget

from inspector.api.wording import excerpt
from inspector.editing.view import View
from inspector.present.lines import one_line, spread, width_of
from inspector.present.report.cache_use import edit_verdict
from inspector.present.report.finding_words import finding_counts
from inspector.present.report.how_it_fared import agent_of, request_verdict, usage_of
from inspector.present.report.log_summary import LogCounts
from inspector.present.spans import DOT, Spans, separated
from inspector.rules.engine import errors
from inspector.session.report import Report
from inspector.session.session import Session
from inspector.tui.tabs import Tab
from inspector.tui.widgets.plain import Prose
from inspector.tui.widgets.timeline import Timeline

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
        self._troubles = LogCounts()
        self._shown: tuple[View, LogStatus] | None = None

    def compose(self) -> ComposeResult:
        yield self._title_line
        yield self.timeline
        yield self._request_line
        yield self._verdict

    def show(self, view: View, status: LogStatus) -> None:
        self._shown = (view, status)
        self._troubles.take(status.reports)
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

    @property
    def has_gone_wrong(self) -> bool:
        """Whether the log that it shows has any error or trouble."""
        return self._troubles.has_gone_wrong

    def on_resize(self) -> None:
        self._show_again()

    def watch_compact(self) -> None:
        self._show_again()

    def _show_again(self) -> None:
        if self._shown:
            self.show(*self._shown)

    def _counts(self, view: View, status: LogStatus, is_log: bool) -> Spans:
        """The counts of troubles: of the whole log, unless there is one request or it is being edited."""
        is_about_log = is_log and not view.effect and not view.is_chat
        is_loaded = status.progress is None
        counts = self._troubles.counts() if is_about_log else []
        if not counts and is_about_log and is_loaded:
            counts = self._troubles.waste()
        if not counts:
            call_failed = status.is_traffic and not view.effect and view.report.went_wrong
            counts = finding_counts(view.findings, call_failed=call_failed)
        if not counts and is_loaded and not view.report.exchange.approximate:
            return (("✔", "good"),)
        return separated(counts, ("  ", ""))


def _title(view: View, status: LogStatus, counts: Spans, width: int) -> Spans:
    """The first line: the file and the facts about the request. When room is short, the least important facts go."""
    total = max(len(status.session.reports), view.report.number)
    facts = {
        "model": excerpt(view.request.model_id),
        "place": f"request {view.report.number:,} of {total:,}" if total > 1 else "",
        "conversation": f"conversation {status.conversation}" if status.conversation else "",
        "size": view.size,
        "activity": _activity(status),
    }
    name: Spans = (*one_line(((status.title, "bold"),), width // 3), ("*" if status.unsaved else "", "key"))
    room = width - width_of(counts) - 1

    def title_line() -> Spans:
        return (*name, *((f" · {fact}", "dim") for fact in facts.values() if fact))

    for dispensable in ("model", "size", "conversation"):
        if width_of(title_line()) > room:
            del facts[dispensable]
    return spread(one_line(title_line(), room), counts, width)


def _activity(status: LogStatus) -> str:
    if status.progress is None:
        if status.following:
            return "following"
        return ""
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
    effect = view.effect
    if view.is_arriving:
        return ()
    if effect is None:
        if status.is_traffic:
            return request_verdict(view.report, status.session.reports, Tab.COMPACTIONS.keys)
        return ()
    if status.unsent and not view.report.against and not effect.stale:
        return ()  # the original never reached the cache, and nothing came before it
    if view.only_goes_on and not effect.cached and effect.harmless and not errors(view.findings):
        return ()  # a new turn is no edit to speak of, where it has no cache to keep
    return edit_verdict(effect, view.findings)
