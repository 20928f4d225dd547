"""The help: the keys for a first hour, the signs and the other keys, in columns and pages. Nothing scrolls."""

from collections.abc import Iterable
from typing import NamedTuple

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal

from inspector.present.lines import wrap
from inspector.present.request.piece import SIGNS
from inspector.present.spans import HANG, Spans, stacked
from inspector.tui.keys import ALL_KEYS, Fact, Mode, key_for, shown
from inspector.tui.screens.dialogs import Dialog
from inspector.tui.widgets.hints import KeyHint
from inspector.tui.widgets.plain import Prose

_NARROWEST_COLUMN = 72  # in which most keys take one line
_MOST_COLUMNS = 2
_GUTTER = 2
_FRAME_WIDTH = 4  # the box's border and padding
_FRAME_HEIGHT = 4  # its border, and the line of keys with the space above it

# With its heading and the two rows that follow, it fills a screen of 24 lines.
_FIRST_HOUR = (
    (
        "navigation.move(-1) navigation.move(1) navigation.fold(True) navigation.fold(False)",
        "move among the rows; open a row, and fold it",
    ),
    ("send.say", "type the next turn or the tool results, and send"),
    ("send.send send.rerun", "send, or ask again; rerun from this row"),
    ("edit.edit edit.add", "edit the row; add a turn, system message, tool, image…"),
    ("edit.undo edit.redo", "undo and redo"),
    ("fix.next_error fix.fix", "go to the next error; preview its fix"),
    ("view.cycle", "next view: each side alone, JSON, raw text"),
    ("panel.open", "the panel: in force, cache, tokens, cost, remedies"),
    ("navigation.turn(-1) navigation.turn(1)", "what the model saw at the reply before, or after"),
    ("navigation.request(-1) navigation.request(1)", "previous and next request of a log"),
    ("navigation.table navigation.miss(1)", "the story of a log; its next cache miss"),
    ("view.compare", "compare two requests or replies, or show the edits"),
    ("search.ask search.step(1) search.step(-1)", "search; next and previous match"),
    ("view.menu", "the row's menu: delete, move, copy, settings, export…"),
    ("view.palette", "find any action by name"),
    ("files.open export.save app.quit", "open a file, an example or a lesson; save; quit"),
)
_EVERYWHERE = (
    ("enter", "accept what you typed or chose; ctrl+j begins a new line"),
    ("esc", "go back; what you typed is kept"),
)


class HelpColumn(NamedTuple):
    topics: list[str]
    lines: list[Spans]


def _topics(facts: frozenset[Fact]) -> dict[str, list[tuple[str, str]]]:
    """The keys and the signs, by topic.

    The footer shows the keys of other modes when they apply. Lessons and the debugger are listed while in use.
    """
    first = [(" ".join(_first_name(action) for action in actions.split()), text) for actions, text in _FIRST_HOUR]
    told = {action for actions, _ in _FIRST_HOUR for action in actions.split()}
    in_use = facts | {Fact.LOG}
    others = [key for key in ALL_KEYS if key.action not in told and Mode.BROWSING in key.modes and key.keys]
    more = [(" ".join(shown(key)), key.help) for key in others if in_use.issuperset(key.needs)]
    return {"The first hour": [*first, *_EVERYWHERE], "Signs": list(SIGNS), "More keys": more}


def _first_name(action: str) -> str:
    return shown(key_for(action))[0]


def _topic_lines(topic: str, rows: list[tuple[str, str]], width: int) -> tuple[Spans, ...]:
    indent = max(len(sign) for sign, _ in rows) + _GUTTER
    lines: list[Spans] = [((topic, "bold"),)]
    lines += [((sign.ljust(indent), "key"), HANG, (meaning, "")) for sign, meaning in rows]
    return wrap(stacked(lines), width)


def _columns(topics: dict[str, list[tuple[str, str]]], width: int, height: int) -> list[HelpColumn]:
    """The topics, laid out in columns.

    A topic goes into the first column with room for it, and is split only if it is taller than a whole one.
    """
    columns: list[HelpColumn] = []
    for topic, rows in topics.items():
        lines = _topic_lines(topic, rows, width)
        with_room = [column for column in columns if len(column.lines) + 1 + len(lines) <= height]
        if with_room:
            with_room[0].topics.append(topic)
            with_room[0].lines.extend([(), *lines])
            continue
        for start in range(0, len(lines), height):
            columns.append(HelpColumn(topics=[topic], lines=list(lines[start : start + height])))
    return columns


def _topics_of(columns: Iterable[HelpColumn]) -> str:
    return ", ".join(topic for column in columns for topic in column.topics)


class Help(Dialog[None]):
    BINDINGS = [
        Binding("right,l,down,j,space,pagedown,tab", "turn(1)"),
        Binding("left,h,up,k,backspace,pageup,shift+tab", "turn(-1)"),
        Binding("q,enter,question_mark", "close"),
    ]

    def __init__(self, facts: frozenset[Fact]) -> None:
        super().__init__("Help", [])
        self._topics = _topics(facts)
        self._page = 0
        self._places = [Prose() for _ in range(_MOST_COLUMNS)]

    def body(self) -> ComposeResult:
        yield Horizontal(*self._places)

    def on_resize(self) -> None:
        self.action_turn(0)

    def on_mouse_scroll_down(self, _: events.MouseScrollDown) -> None:
        self.action_turn(1)

    def on_mouse_scroll_up(self, _: events.MouseScrollUp) -> None:
        self.action_turn(-1)

    def _pages(self) -> list[list[HelpColumn]]:
        width = self.app.size.width - _FRAME_WIDTH
        height = max(1, self.app.size.height - _FRAME_HEIGHT)
        per_page = max(1, min(_MOST_COLUMNS, width // _NARROWEST_COLUMN))
        for index, place in enumerate(self._places):
            place.styles.width = width // per_page if index < per_page else 0
        columns = _columns(self._topics, width // per_page - _GUTTER, height)
        return [columns[start : start + per_page] for start in range(0, len(columns), per_page)]

    def action_turn(self, direction: int) -> None:
        pages = self._pages()
        self._page = (self._page + direction) % len(pages)
        page = pages[self._page]
        for index, place in enumerate(self._places):
            place.show(stacked(page[index].lines) if index < len(page) else ())
        hints = []
        if len(pages) > 1:
            following = pages[(self._page + 1) % len(pages)]
            hints.append(KeyHint("left right", f"page {self._page + 1} of {len(pages)}; next: {_topics_of(following)}"))
        self.hints.show(hints, kept=[KeyHint("escape", "close")])
