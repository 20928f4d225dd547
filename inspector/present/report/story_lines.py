"""The story of a session as lines: each prompt, then what the model said and called, what came back, and the times."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from inspector.api.path import REPLY, Path, block_number, index_in, section_of, spell
from inspector.api.wording import elapsed, excerpt, joined, number_range, plural
from inspector.base.jsontext import dumps
from inspector.base.shortening import shortened
from inspector.base.values import Json, as_text
from inspector.present.lines import one_line, padded, spread, width_of, wrap
from inspector.present.report.how_it_fared import failure_and_miss
from inspector.present.spans import HANG, Spans, sentence
from inspector.prompt.authorship import passages
from inspector.prompt.calls import call_title
from inspector.rules.rule import GLYPHS
from inspector.rules.troubles.tool_use import call_failed
from inspector.session.episodes import Episodes, shown_at
from inspector.session.labels import Labeller, fold_counts
from inspector.session.purposes import Purpose, last_turn
from inspector.session.report import Report
from inspector.session.story import USUAL_ENDS, Scene, ToolCall, ToolResult, news_of

_TIME_WIDTH = len("59.9 min")
_LEAST_ROOM = 30  # columns for the text, however narrow the display
_PROMPT_LINES = 3
_REPLY_LINES = 6
_FAILURE_LINES = 2
_MOST_READ = 2_000  # characters of a text: more than those lines hold
_MOST_VALUES = 40  # of a call's input, likewise
_TURNS = (Purpose.PROMPT, Purpose.RESULTS, Purpose.TASK)


def call_spans(call: ToolCall) -> Spans:
    """A call's name and input, on one line of any length."""
    inputs = shortened(call.input, lambda text: excerpt(text, _MOST_READ), most_values=_MOST_VALUES)
    if not isinstance(inputs, dict):
        return (call.name, "call"), (f" {_value(inputs)}", "")
    pairs = (((f"  {key}: ", "dim"), (_value(value), "")) for key, value in inputs.items())
    return (call.name, "call"), *(span for pair in pairs for span in pair)


def result_spans(result: ToolResult) -> Spans:
    """The start of a result, on one line of any length."""
    text = excerpt(result.text, _MOST_READ)
    if result.is_error:
        return ((f"✖ {text or 'failed'}", "error"),)
    return ((text or "(empty)", "dim"),)


def story_headline(scenes: Sequence[Scene], of: int) -> str:
    """The sum of some scenes, out of so many."""
    if len(scenes) < of:
        return f"{len(scenes):,} of {plural(of, 'request')}"
    return joined(plural(of, "request"), calls_counted(scenes))


def calls_counted(scenes: Sequence[Scene]) -> str:
    calls = [call for scene in scenes for call in scene.calls]
    if not calls and any(scene.report.exchange.lacks_content for scene in scenes):
        return "tool calls cannot be told"
    failures = sum(call.is_error for call in calls)
    return joined(plural(len(calls), "tool call"), f"{failures:,} failed" if failures else "")


def source_sentence(words: str, path: Path, report: Report) -> str:
    """Says that some words first entered the context at a place in a request or its reply."""
    quoted = f"“{excerpt(words)}”"
    if section_of(path) == REPLY:
        return f"{quoted} first appears in the model's own reply to request {report.number}."
    place = f"`{spell(path)}`"
    index = index_in("messages", path)
    number = block_number(path)
    if index is not None and number is not None:
        answer = report.prompt().steps[index + 1].calls.answers.get(number)
        if answer and answer.call:
            place = f"the result of `{call_title(answer.call.block.fields)}`"
    return f"{quoted} first entered the context in request {report.number}, in {place}."


class SceneLines(NamedTuple):
    """The lines of one scene, or of a run of token counts."""

    scenes: list[Scene]
    news: list[Spans]  # what its request brought
    outcome: list[Spans]  # and what came of it, which is at least a line


class StoryLayout:
    """Lays out scenes in order. A request's number and the model's time stand left, and a tool's time right."""

    def __init__(self, labels: Labeller, reports: Sequence[Report], width: int, *, reflows: bool = False) -> None:
        """For a display that `reflows`, a text is shortened as for that width, but is neither wrapped nor padded."""
        self._reflows = reflows
        self._labels = labels
        self._number_width = len(str(len(reports)))
        self._episodes = Episodes(reports).by_request()
        self._margin = self._number_width + 1 + _TIME_WIDTH + 2
        self._room = max(_LEAST_ROOM, width - self._margin)
        self._told: set[tuple[int | None, str]] = set()  # the results shown so far, by their call's request and id

    def lines(self, scenes: Sequence[Scene]) -> Iterator[Spans]:
        has_several = len({scene.report.conversation for scene in scenes}) > 1
        previous = None
        for told in self.scene_lines(scenes):
            report = told.scenes[0].report
            if has_several and (previous is None or previous.conversation != report.conversation):
                if previous:
                    yield ()
                yield self._heading(report.conversation)
            elif previous and report.label.kind is Purpose.PROMPT:
                yield ()
            yield from self._numbered(told)
            previous = report

    def scene_lines(self, scenes: Sequence[Scene]) -> Iterator[SceneLines]:
        """The scenes, told. A run of token counts is told in one line, unless some failed."""
        for group in fold_counts(scenes):
            if len(group) > 1 and not any(scene.report.status.is_failure for scene in group):
                yield SceneLines(scenes=group, news=[], outcome=[(("(token counts)", "dim"),)])
            else:
                yield from map(self._lines_of, group)

    def _lines_of(self, scene: Scene) -> SceneLines:
        outcome = [*self._reply(scene), *self._troubles(scene, of_reply=True), *self._outcome(scene.report)]
        news: list[Spans] = []
        if scene.label.kind in _TURNS:
            news += self._what_is_new(scene)
        else:
            outcome.insert(0, ((f"({scene.label.subject})", "dim"),))
        news += self._troubles(scene, of_reply=False)
        return SceneLines(scenes=[scene], news=news, outcome=outcome or [(("(the log has no reply)", "dim"),)])

    def _numbered(self, told: SceneLines) -> Iterator[Spans]:
        margin = (" " * self._margin, "")
        scene = told.scenes[0]
        first, *others = told.outcome
        yield from ((margin, *line) for line in told.news)
        if len(told.scenes) > 1:
            numbers = number_range(scene.number, told.scenes[-1].number)
            yield (f"{numbers:<{self._margin - 1}} ", "dim"), *first
        else:
            number = (f"{scene.number:>{self._number_width}}", "bold")
            yield number, (f" {elapsed(scene.duration_ms):>{_TIME_WIDTH}}  ", "dim"), *first
        yield from ((margin, *line) for line in others)

    def _wrapped(self, spans: Spans, limit: int, hang: int = 0) -> Sequence[Spans]:
        if self._reflows:
            return [one_line(spans, self._room * limit)]
        return wrap(spans, self._room, limit, hang=hang)

    def _heading(self, conversation: int) -> Spans:
        width = self._margin + self._room
        name = self._labels.name(conversation)
        title = (("── ", "line"), (f"conversation {conversation}", "bold"), (f" · {name}", "dim"))
        return padded((*one_line(title, width - 3), (" ", "")), width, ("─", "line"))

    def _what_is_new(self, scene: Scene) -> Iterator[Spans]:
        report = scene.report
        label = report.label
        new = news_of(report)
        earlier = 0 if report.against else len(report.request.messages) - len(new)
        if label.compacted:
            yield (("≡ a summary replaces the earlier turns", "keyword"),)
        elif earlier:
            yield ((f"(after {plural(earlier, 'earlier message')})", "dim"),)
        yield from self._untold_results(scene)
        if prompt := scene.prompt or (label.subject if label.kind is Purpose.PROMPT else ""):
            yield from self._wrapped((("» ", "user"), HANG, (excerpt(prompt, _MOST_READ), "bold")), _PROMPT_LINES)
        for message in new:
            if message.role == "system" and _is_authored(message.text):
                yield one_line(((f"system: {excerpt(message.text, self._room)}", "dim"),), self._room)

    def _untold_results(self, scene: Scene) -> Iterator[Spans]:
        """The results that a request brings to calls that were not shown."""
        for block in scene.new:
            if block.type == "tool_result" and (scene.report.against, block.call_id) not in self._told:
                calls = last_turn(scene.report.request).answered
                name = next((as_text(call.get("name")) for call in calls if call.get("id") == block.call_id), "result")
                result = result_spans(ToolResult(block.fields, scene.number))
                yield one_line((("← ", "dim"), (name, "call"), ("  ", ""), *result), self._room)

    def _reply(self, scene: Scene) -> Iterator[Spans]:
        if text := excerpt(scene.text, _MOST_READ):
            yield from self._wrapped(((text, ""),), _REPLY_LINES)
        for call in scene.calls:
            if call.answer:
                self._told.add((scene.number, as_text(call.answer.block.get("tool_use_id"))))
            yield from self._call(call)
        for call in scene.discarded_calls:
            yield one_line((("→ ", "dim"), *call_spans(call)), self._room)
        if scene.stop_reason not in USUAL_ENDS:
            yield ((f"■ {scene.stop_reason}", "keyword"),)
        elif scene.reply and not text and not scene.reply.calls:
            yield (("(the log has no reply)" if scene.report.exchange.lacks_content else "(no text)", "dim"),)
        if scene.report.exchange.discarded:
            yield (("■ discarded: the agent never got this reply", "keyword"),)
        elif scene.report.exchange.model_content:
            yield (("■ edited: the model wrote another reply", "keyword"),)

    def _call(self, call: ToolCall) -> Iterator[Spans]:
        took = ((f" {elapsed(call.duration_ms)}", "dim"),) if call.duration_ms is not None else ()
        line = one_line((("→ ", "dim"), *call_spans(call)), self._room - width_of(took))
        if took and self._reflows:
            yield (*line, (" ·", "dim"), *took)
        else:
            yield spread(line, took, self._room) if took else line
        result = result_spans(call.answer) if call.answer else (("(the log has no result)", "dim"),)
        yield from self._wrapped((("  ", ""), *result), _FAILURE_LINES if call.is_error else 1, hang=2)

    def _outcome(self, report: Report) -> Iterator[Spans]:
        """The lines on a request that failed or missed the cache, or whose stream broke."""
        if told := failure_and_miss(report):
            yield from self._wrapped(told, _REPLY_LINES, hang=2)

    def _troubles(self, scene: Scene, *, of_reply: bool) -> Iterator[Spans]:
        """The troubles in a request, or else in its reply. One that lasts, such as a loop, is told where it ends."""
        for episode in self._episodes.get(scene.number, ()):
            finding = episode.finding
            is_in_reply = section_of(shown_at(finding)) == REPLY
            if is_in_reply == of_reply and finding.rule is not call_failed:  # the call's result has said that
                words = sentence(f"{GLYPHS[finding.severity]} {finding.message}", finding.severity)
                yield from self._wrapped(words, _REPLY_LINES, hang=2)


def _is_authored(system_text: str) -> bool:
    """Whether a system message is more than the notices that Claude Code adds to most turns."""
    return any(passage.text.strip() and not passage.injected for passage in passages(system_text, "system"))


def _value(value: Json) -> str:
    if isinstance(value, str) and value:
        return value
    return dumps(value)
