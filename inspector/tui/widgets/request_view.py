"""One request on the screen: a line of differences, the two sides, what is in force, and the cursor row's JSON."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from textual.app import ComposeResult
from textual.containers import Horizontal, VerticalScroll
from textual.reactive import var
from textual.strip import Strip
from textual.widget import Widget

from inspector.api.path import REPLY, Path, spell
from inspector.api.wording import plural
from inspector.editing.turns import Awaited
from inspector.editing.view import View
from inspector.present.highlight import highlighted, json_spans, load_common_lexers
from inspector.present.lines import marked, padded, wrap
from inspector.present.report.cache_use import effect_sentence
from inspector.present.request.abridged import fitted_json
from inspector.present.request.comparison import SideBySide
from inspector.present.request.in_force import in_force, messages_read
from inspector.present.request.overview import differences
from inspector.present.request.piece import folded, with_injected_joined
from inspector.present.sides.rows import Look, Row, Rows, Side
from inspector.present.spans import DOT, Spans, sentence, sliced, stacked
from inspector.session.diff import changes
from inspector.tui.sides.widget import TwoSides
from inspector.tui.theme import paint
from inspector.tui.widgets.diff_view import DiffView
from inspector.tui.widgets.plain import Prose, framed

if TYPE_CHECKING:
    from inspector.editing.comparing import ComparedPair

_MOST_PIECES = 20  # more than the pane has lines

NARROW = 100  # columns: below this, one side at a time
ROOMY = 32  # lines: from here panels may be taller, and a chat keeps the row's detail

_AFTER_START = 0.5  # seconds: by then the first paint is done
_PANEL_WIDTH = 36
_DETAIL_HEIGHTS = (5, 8)  # with its heading: enough for a message of three blocks, and for one of six
_DETAIL_SHARE = 0.16  # of the height, between those two
_FEWEST_ROWS = 5  # lines for the two sides, which the detail gives way to
_STATES: dict[Awaited, Spans] = {
    Awaited.USER: (("Waiting for you", "user"),),
    Awaited.RESULTS: (("Waiting for tool results", "tools"),),
}


# Beneath the two sides: what they leave out of the cursor's row. As a rule, that is its real JSON.


class RowDetail(Widget):
    ALLOW_SELECT = False

    def __init__(self, rows: Rows, path: Path) -> None:
        super().__init__()
        self._rows = rows
        self._path = path
        self._lines: list[Spans] | None = None
        self._laid_out_at = self.size

    def show(self, rows: Rows, path: Path) -> None:
        if rows is not self._rows or path != self._path:
            self._rows = rows
            self._path = path
            self._lines = None
            self.refresh()

    def render_line(self, y: int) -> Strip:
        if self._lines is None or self._laid_out_at != self.size:
            self._laid_out_at = self.size
            self._lines = self._laid_out()
        line = self._lines[y] if y < len(self._lines) else ()
        return paint(line, self.size.width, "background", self.app.current_theme.dark)

    def _laid_out(self) -> list[Spans]:
        look = self._rows.look
        width = max(2, self.size.width - 2)
        height = max(1, self.size.height - 1)
        if look.has_right:
            subject = "JSON"
            lines = self._json(width, height)
        elif look.as_json:
            subject = "what the model sees"
            lines = self._seen(width, height)
        else:
            subject = "what the model sees, and JSON"
            lines = self._seen(width, max(1, height // 3))
            lines += self._json(width, max(1, height - len(lines)))
        name = spell(self._path) or "settings"
        heading = padded((("──", "line"), (f" {name} ", "bold"), (f"{subject} ", "dim")), width + 2, ("─", "line"))
        return [heading, *(((" ", ""), *line) for line in lines)]

    def _json(self, width: int, height: int) -> list[Spans]:
        value = self._rows.contents.value(self._path)
        if value is None and self._path == REPLY:
            return [(("Nothing has come back.", "dim"),)]
        text = fitted_json(value, width, height)[: width * (height + 1)]
        return list(wrap(marked(json_spans(text), self._rows.look.needle), width, height, hang=1))

    def _seen(self, width: int, height: int) -> list[Spans]:
        pieces = with_injected_joined(self._rows.contents.pieces(self._path)[:_MOST_PIECES])
        start = sliced(stacked(map(folded, pieces)), 0, width * (height + 1))
        return list(wrap(highlighted(start), width, height))


# The whole view


class _Arrangement(NamedTuple):
    name: str
    zoomed: Side = "both"
    as_json: bool = False
    plain: bool = False


_ARRAY = _Arrangement("the array", zoomed="left")
_JSON = _Arrangement("the array as JSON", as_json=True)
_RAW = _Arrangement("raw text, with only what reaches the model", plain=True)
_WIDE_VIEWS = (_Arrangement("both sides"), _Arrangement("what the model sees", zoomed="right"), _ARRAY, _JSON, _RAW)
_NARROW_VIEWS = (_Arrangement("what the model sees"), _ARRAY, _JSON, _RAW)


class RequestView(Widget, can_focus=True):
    """One request on the screen. It binds no keys: the screen calls its methods."""

    DEFAULT_CSS = """
    RequestView { height: 1fr; min-height: 3; layout: vertical; }
    RequestView > #differences { height: auto; padding: 0 1; }
    RequestView > Horizontal { height: 1fr; }
    RequestView #in-force-panel {
        max-width: 38%;
        padding: 0 1;
        border-top: solid $foreground 25%;
        border-title-color: $foreground;
        border-title-style: bold;
        scrollbar-size-vertical: 1;
    }
    RequestView #in-force-panel Prose { height: auto; }
    """

    plain = var(False, init=False)
    as_json = var(False, init=False)
    in_force = var(False, init=False)
    shows_fixes = var(True, init=False)
    needle = var("", init=False)
    zoomed: var[Side] = var[Side]("both", init=False)

    def __init__(self, view: View) -> None:
        super().__init__()
        self.view = view
        self.previewed: View | None = None
        self.is_comparing = False
        self._banner: Spans = ()  # of a preview or a comparison, in place of the differences
        self._line = Prose(id="differences", ground="background", most=2)
        self._sides = TwoSides(view)
        self._diff = DiffView()
        self._detail = RowDetail(self._sides.rows, self.cursor)
        self._in_force = Prose(ground="background")
        self._panel = VerticalScroll(self._in_force, id="in-force-panel", can_focus=False)
        self._panel.styles.width = _PANEL_WIDTH
        self._panel.border_title = framed("in force")

    def compose(self) -> ComposeResult:
        self._arrange()
        self._sum_up()
        yield self._line
        yield Horizontal(self._sides, self._diff, self._panel)
        yield self._detail

    def on_mount(self) -> None:
        for name in ("plain", "as_json", "in_force", "shows_fixes", "needle", "zoomed"):
            self.watch(self, name, self._arrange, init=False)
        self.set_timer(_AFTER_START, self._load_lexers)

    def _load_lexers(self) -> None:
        self.run_worker(load_common_lexers, thread=True)

    # What is shown

    def show(self, view: View) -> None:
        was_chat = self.view.is_chat
        self.view = view
        self._sides.show(view)
        if view.is_chat != was_chat:
            self._arrange()
        if not self.is_comparing:
            self._banner = ()
        self._sum_up()
        self._follow_cursor()

    @contextmanager
    def previewing(self, fixed: View, steps: Sequence[str], *, is_guess: bool) -> Iterator[None]:
        """Shows the request as a fix would leave it, with the changes marked."""
        self.previewed = fixed
        changed = list(changes(self.view.request, fixed.request))
        self._sides.show(fixed, changed)
        said = "; ".join(steps)
        if is_guess:
            self._banner = ((" GUESS ", "badge-warning"), *sentence(f" May change the meaning. {said}", "warning"))
        else:
            self._banner = ((" PREVIEW ", "badge-added"), (" ", ""), *sentence(said, "good"))
        self._sum_up()
        if changed:
            self._sides.go_to(changed[0].path)
        yield
        self.previewed = None
        self.show(self.view)

    @contextmanager
    def comparing(self, pair: "ComparedPair") -> Iterator[None]:
        """Shows the differences of two requests side by side."""
        comparison = SideBySide(pair.old, pair.new)
        self._diff.show(comparison, pair.old_name, pair.new_name)
        count = plural(len(comparison.differences), "difference")
        effect = sentence(f"this {effect_sentence(pair.effect)}", "good" if pair.effect.harmless else "warning")
        self._show_comparison(((count, "bold"), DOT, *effect))
        yield
        self._show_comparison(())

    def _show_comparison(self, banner: Spans) -> None:
        self.is_comparing = bool(banner)
        self._banner = banner
        self._arrange()
        self._sum_up()

    @property
    def side(self) -> Side:
        """The side that is really shown."""
        return self._side_of(self.zoomed, self.as_json)

    def _side_of(self, zoomed: Side, as_json: bool) -> Side:
        if zoomed == "both" and self._is_narrow:
            return "left" if as_json else "right"
        return zoomed

    @property
    def _is_narrow(self) -> bool:
        panel = _PANEL_WIDTH if self.in_force else 0
        return self.app.size.width - panel < NARROW

    def next_view(self) -> str:
        """Goes on to the next view, and gives its name. From a mixture that is none of them, it goes to the first."""
        views = list(_NARROW_VIEWS if self._is_narrow else _WIDE_VIEWS)
        if self.view.is_chat:  # whose Markdown is rendered, so the raw text comes next
            views.insert(1, views.pop())
        now = (self.side, self.as_json, self.plain)
        looks = [(self._side_of(view.zoomed, view.as_json), view.as_json, view.plain) for view in views]
        index = (looks.index(now) + 1) % len(views) if now in looks else 0
        name, self.zoomed, self.as_json, self.plain = views[index]
        return f"View {index + 1} of {len(views)}: {name}."

    def _arrange(self) -> None:
        look = Look(
            side=self.side, plain=self.plain, as_json=self.as_json, shows_fixes=self.shows_fixes, needle=self.needle
        )
        self._sides.set_look(look)
        self._sides.display = not self.is_comparing
        self._diff.display = self.is_comparing
        self._panel.display = self.in_force and not self.is_comparing
        height = self._detail_height()
        self._detail.display = height > 1 and not self.is_comparing
        self._detail.styles.height = height
        self._follow_cursor()

    def _detail_height(self) -> int:
        if self.as_json and self.side == "both":  # the JSON is in view already
            return 0
        if self.view.is_chat and self.app.size.height < ROOMY:
            return 0
        least, most = _DETAIL_HEIGHTS
        height = self.size.height or self.app.size.height
        wanted = min(max(least, round(height * _DETAIL_SHARE)), most)
        return max(0, min(wanted, height - 1 - _FEWEST_ROWS))

    def _sum_up(self) -> None:
        lost = self.view.lost if self.view.at is None else ()
        line = differences(self.view.prompt, lost)
        if self.view.waiting:
            line = (*_STATES[self.view.waiting.awaited], DOT, *line)
        self._line.show(self._banner or line)

    def _follow_cursor(self) -> None:
        self._detail.show(self._sides.rows, self.cursor)
        if self._panel.display:
            self._in_force.show(self.in_force_at_cursor())

    def in_force_at_cursor(self) -> Spans:
        prompt = self._sides.rows.contents.view.prompt
        return in_force(prompt.at(messages_read(self.cursor, prompt.count)))

    def on_resize(self) -> None:
        self._arrange()

    def on_focus(self) -> None:
        self._sides.is_lit = True
        self._sides.refresh()

    def on_blur(self) -> None:
        self._sides.is_lit = False
        self._sides.refresh()

    def on_two_sides_row_selected(self, event: TwoSides.RowSelected) -> None:
        event.stop()
        self._follow_cursor()

    # The cursor

    @property
    def cursor(self) -> Path:
        return self._sides.cursor.path

    def take_focus(self) -> None:
        self.can_focus = True  # the editor closes a moment before its mode ends
        self.screen.set_focus(self)

    @property
    def _scrolled(self) -> TwoSides | DiffView:
        if self.is_comparing:
            return self._diff
        return self._sides

    def move(self, direction: int) -> None:
        self._scrolled.move(direction)
        self._follow_cursor()  # now, since waiting for the message would take a second frame

    def page(self, direction: int) -> None:
        self._scrolled.page(direction)

    def edge(self, direction: int) -> None:
        self._scrolled.edge(direction)

    def go_to(self, path: Path, *, opened: bool = False) -> None:
        self._sides.go_to(path, opened=opened)
        self._follow_cursor()

    def fold(self, opened: bool | None) -> None:
        self._sides.fold(opened)

    def unfold(self, path: Path) -> None:
        self._sides.set_open(path, True)

    def fold_all(self) -> None:
        self._sides.fold_all()

    def show_end_of_row(self) -> None:
        self._sides.show_end_of_row()

    def offset_from_cursor(self, path: Path) -> int:
        """-1, 0 or 1: whether the row that shows a path is above the cursor, at it or below."""
        rows = self._sides.rows
        there = rows.order(rows.nearest(Row(path)))
        here = rows.order(Row(self.cursor))
        return (there > here) - (there < here)

    def copied(self) -> tuple[str, str]:
        """The cursor's row for the clipboard, and what to call it."""
        contents = self._sides.rows.contents
        if self.side == "right" and (text := contents.text(self.cursor)):
            return text, "the row's text"
        return contents.written(self.cursor), "the row's JSON"
