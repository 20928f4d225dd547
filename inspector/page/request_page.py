"""One request as a page that needs no script, and the parts of it that other pages share."""

from collections.abc import Iterator, Sequence

from inspector.api.path import Path, spell_place
from inspector.api.wording import elapsed, joined, number_range
from inspector.base.regex import Regex
from inspector.editing.view import View
from inspector.page.markup import disclosure, document, element, escaped, inline, paragraphs
from inspector.page.sides import Sides
from inspector.page.source import PageSource
from inspector.page.strips import BlockStrips, html_of
from inspector.present.report.cache_use import edit_verdict
from inspector.present.report.explanations import caching_explained, edit_explained
from inspector.present.report.finding_words import finding_counts
from inspector.present.report.how_it_fared import request_verdict, usage_of
from inspector.present.report.story_lines import SceneLines, StoryLayout
from inspector.present.request.overview import differences
from inspector.present.request.piece import COMMON_SIGNS
from inspector.present.sides.rows import Look
from inspector.present.spans import DOT, Spans, sentence, separated
from inspector.session.report import APPROXIMATE
from inspector.session.story import Scene

_CURSOR_ROW = Regex(r'<div class="row [^"]*cursor[^"]*"')
_STORY_WIDTH = 140  # characters, by which the story's texts are shortened
_IN_SIGHT = 12  # messages: the last of more is a long way down
_OF_SIDES = (
    "Each row has the request as it is written, which opens to its JSON with long strings shortened, and then what"
    " reaches the model. The API's own delimiters are unpublished, so none are shown."
)


def request_page(source: PageSource, at: int | None = None) -> str:
    """The request in view, or with `at` what the model saw when it wrote that message."""
    view = source.view().at_turn(at)
    place = f"request {source.number:,}" if source.is_traffic else ""
    title = joined(source.title, place)
    is_long = len(view.request.messages) > _IN_SIGHT
    focus: Path = view.focus if at is None else ("messages", at)
    sides = html_of(Sides(view, BlockStrips(Look()), edits=source.edits()).strips(focus if is_long else None))
    way_down = ""
    if is_long:
        way_down = element("p", "", element("a", "", escaped(f"Go to {spell_place(focus[:2])} ↓"), href="#focus"))
        sides = _CURSOR_ROW.sub(r'\g<0> id="focus"', sides, count=1)
    header = element("header", "", element("h1", "", escaped(title)), caveats(source), standing(source, view))
    return document(title, element("main", "", header, caching(source, view), way_down, sides) + legend())


def caveats(source: PageSource) -> str:
    """What the reader must know of the whole source: what is missing from it, was not checked, or was replaced."""
    lines = [sentence(gap, "" if source.is_whole else "warning") for gap in source.gaps]
    if ignored := sorted(source.session.ignore):
        lines.append(sentence(f"These rules were not checked: {', '.join(ignored)}."))
    if source.redaction:
        lines.append(sentence("The words on this page are substitutes. " + " ".join(source.redaction)))
    return element("aside", "caveats", paragraphs(lines)) if lines else ""


def standing(source: PageSource, view: View, place: str = "") -> str:
    """How a request fares: its facts, how the prompt differs from the array, and its verdict."""
    report = view.report
    usage = usage_of(report) if source.is_traffic and not view.effect and view.at is None else ""
    facts = element(
        "p", "dim", escaped(joined(place, view.request.model_id, view.request.envelope.platform, view.size, usage))
    )
    lost = view.lost if view.at is None else ()
    summary = element(
        "p", "tally", element("span", "", inline(differences(view.prompt, lost))), " ", _counts(source, view)
    )
    return facts + summary + paragraphs(_verdicts(source, view), "verdict")


def _counts(source: PageSource, view: View) -> str:
    call_failed = source.is_traffic and not view.effect and view.report.went_wrong
    counts = finding_counts(view.findings, call_failed=call_failed)
    if view.miss and view.miss.is_loss:
        counts.append((("▲ cache miss", "warning"),))
    if names := source.distorted.get(view.report.number):
        counts.append(((f"▲ redaction changed the diagnosis: {', '.join(names)}", "warning"),))
    if not counts and source.is_whole and not view.report.exchange.approximate:
        counts.append((("✔ no findings", "good"),))
    return element("span", "counts", inline(separated(counts, (" · ", "dim"))))


def _verdicts(source: PageSource, view: View) -> Iterator[Spans]:
    report = view.report
    if view.effect:
        yield sentence(joined("Edited, and not sent", APPROXIMATE if report.exchange.approximate else ""), "bold")
        yield edit_verdict(view.effect, view.findings)
    elif source.is_traffic:
        yield request_verdict(report, source.reports)
    elif report.exchange.approximate:
        yield sentence(APPROXIMATE, "dim")


def caching(source: PageSource, view: View) -> str:
    """What the cache did. It is folded, unless there is a miss that no row can show."""
    if view.effect and view.miss:
        explained = edit_explained(view.effect, view.request)
    elif source.is_traffic and view.report.billed and not view.effect:
        explained = caching_explained(view.report)
    else:
        return ""
    is_open = bool(view.miss and view.miss.is_loss and not view.miss.reason.path)
    return disclosure("caching", "What the cache did", element("div", "lines", inline(explained)), is_open=is_open)


def story_of(source: PageSource, scenes: Sequence[Scene], *, is_linked: bool) -> str:
    """What the agent did. If it `is_linked`, each request's number leads to the request."""
    labels = source.session.labels
    layout = StoryLayout(labels, source.reports, _STORY_WIDTH, reflows=True)
    has_several = len({report.conversation for report in source.reports}) > 1
    conversation = None
    parts = []
    for told in layout.scene_lines(scenes):
        report = told.scenes[0].report
        if has_several and report.conversation != conversation:
            conversation = report.conversation
            name = ((f"conversation {conversation}", "bold"), DOT, (labels.name(conversation), "dim"))
            parts.append(paragraphs([name], "conversation"))
        parts.append(_scene(told, is_linked=is_linked))
    return "\n".join(parts)


def _scene(told: SceneLines, *, is_linked: bool) -> str:
    first = told.scenes[0]
    numbers = element("b", "", number_range(first.number, told.scenes[-1].number))
    took = element("span", "dim", elapsed(first.duration_ms)) if len(told.scenes) == 1 else ""
    lines = element("div", "", paragraphs([*told.news, *told.outcome]))
    if not is_linked:
        return element("div", "scene", element("div", "when", numbers, " ", took), lines)
    link = element("a", "when", numbers, " ", took, href=f"#request-{first.number}")
    return element("div", "scene", link, lines, id=f"scene-{first.number}")


def legend(remark: str = "", more_signs: Sequence[tuple[str, str]] = ()) -> str:
    """The foot of a page: how to read it, and what its signs mean."""
    signs = (
        element("dt", "", escaped(sign)) + " " + element("dd", "", escaped(meaning))
        for sign, meaning in (*COMMON_SIGNS, *more_signs)
    )
    said = paragraphs([sentence(_OF_SIDES)], "of-sides") + paragraphs([sentence(remark)])
    return element("footer", "", said, element("dl", "", "\n".join(signs)))
