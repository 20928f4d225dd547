"""The dialogs: read a page, choose an item, a command, a file or a letter, type a line. Esc leaves with None."""

import os
import re
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from time import monotonic
from typing import Generic, TypeVar
from weakref import WeakKeyDictionary

from msgspec import Struct
from rich.cells import cell_len
from rich.text import Text
from textual import events
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.fuzzy import FuzzySearch
from textual.geometry import clamp
from textual.screen import ModalScreen, Screen
from textual.widgets import Input, OptionList
from textual.widgets.option_list import Option

from inspector.api.wording import visible
from inspector.base.errors import InputError
from inspector.editing.draft import Draft
from inspector.editing.recent import files_under, recent_files, short_name
from inspector.present.palette import colour
from inspector.present.spans import Spans, stacked, text_of
from inspector.tui.keys import KEYS, MENU, Key, Situation, shown
from inspector.tui.widgets.hints import KeyHint, KeyHints, event_name
from inspector.tui.widgets.plain import Items, Prose

T = TypeVar("T")

CANCEL = KeyHint("escape", "cancel")
LEAVE = KeyHint("escape", "leave")
RESUMED = "as you left it; ctrl+l starts afresh"

_NARROWEST = 60  # columns of a box
_WIDEST = 110  # longer lines are hard to read
_FRAME = 8  # columns: the border, the padding, and a list's margins or a scrollbar
_MOST_MEASURED = 100  # items: a longer list gets the widest box

_KEY_COLUMN = 13

# These three keep a keystroke under 100 ms in a large tree.
_FILES_SEARCHED = 20_000
_MATCHES_RANKED = 300
_RANKED_TAIL = 60  # characters at the end of a path

_lines_left: WeakKeyDictionary[App[object], dict[str, str]] = WeakKeyDictionary()


def lines_left(app: App[object]) -> dict[str, str]:
    """What stood in a search or a filter when it was left, by its title. It is no work to back up, and lasts a run."""
    return _lines_left.setdefault(app, {})


def leave(screen: Screen[T], answer: T) -> None:
    """Closes a screen with an answer, unless it has closed: keys can arrive after the one that did that."""
    if screen.is_active:
        screen.dismiss(answer)


class Dialog(ModalScreen[T | None]):
    """A box with a title, a body and a line of keys."""

    BINDINGS = [Binding("escape", "close")]

    asks_to_send = False  # then keys that were typed ahead are set aside, and never reach it
    shown_at: float | None = None
    typed_ahead = ""

    def __init__(self, title: str, hints: Sequence[KeyHint]) -> None:
        super().__init__()
        self.heading = title
        self.hints = KeyHints(hints, id="hints")

    def compose(self) -> ComposeResult:
        with Vertical(id="box") as box:
            box.border_title = Content(visible(self.heading))
            if content := self.measured_text():
                box.styles.width = self._width_for(content)
            yield from self.body()
            yield self.hints

    def measured_text(self) -> str:
        """The text that the box should be just wide enough for. With none, the style sheet decides."""
        return ""

    def _width_for(self, content: str) -> int:
        lines = [self.heading, self.hints.text, *content.splitlines()]
        return clamp(max(map(cell_len, lines)) + _FRAME, _NARROWEST, _WIDEST)

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        event.refresh_styles = False  # its widgets were styled as they were mounted
        self.call_after_refresh(self._note_shown)

    def _note_shown(self) -> None:
        self.shown_at = monotonic()

    def set_aside(self, event: events.Key | events.Paste) -> None:
        if isinstance(event, events.Paste):
            self.typed_ahead += event.text
        elif event.key == "backspace":
            self.typed_ahead = self.typed_ahead[:-1]
        elif event.key in ("enter", "ctrl+j"):
            self.typed_ahead += "\n"
        elif event.is_printable:
            self.typed_ahead += event.character or ""
        self.remark("keys that were typed ahead are no answer")

    def remark(self, text: str) -> None:
        """Shows a few words in the lower border."""
        for box in self.query("#box"):
            box.border_subtitle = text

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def answer(self, result: T | None) -> None:
        leave(self, result)

    def action_close(self) -> None:
        self.answer(None)


class TypingDialog(Dialog[T]):
    """A dialog whose text is the user's work. That stays with the draft, and so in its backup, until Enter takes it."""

    BINDINGS = [Binding("ctrl+s", "save"), Binding("ctrl+l", "start_afresh")]

    wants_save = False  # it was accepted with Ctrl+S
    why_not_saved = ""  # where accepting it would do something other than change the request
    _draft: Draft | None = None
    _is_resumed = False

    def keep_in(self, draft: Draft) -> None:
        """Ties the dialog to a draft before it is shown, going on from what was left in it."""
        self._draft = draft
        self._is_resumed = self.heading in draft.open_forms
        self.go_on_from(draft.open_forms.get(self.heading, {}))

    def on_mount(self) -> None:
        if self._is_resumed:
            self.remark(RESUMED)
            for line in self.query(Input):  # the first key must not replace what was left
                line.select_on_focus = False
                line.action_end()

    def action_save(self) -> None:
        """Accepts what was typed, and has the request saved. What cannot be accepted stays, with the reason."""
        if self.why_not_saved:
            self.remark(self.why_not_saved)
        else:
            self.wants_save = self.accept()

    def accept(self) -> bool:
        """Does what Enter does. Gives False if the dialog stays open."""
        raise NotImplementedError

    async def action_start_afresh(self) -> None:
        if self._is_resumed:
            self._is_resumed = False
            self.go_on_from({})
            await self.recompose()
            self.query(".field, Input, TextArea").first().focus()
            self.note_typing()

    def go_on_from(self, typed: dict[str, str]) -> None:
        raise NotImplementedError

    def typed(self) -> dict[str, str]:
        """What has been typed, by the name of the field."""
        raise NotImplementedError

    def note_typing(self) -> None:
        if self._draft:
            self._draft.note_form(self.heading, self.typed())

    def on_input_changed(self) -> None:
        self.note_typing()

    def on_text_area_changed(self) -> None:
        self.note_typing()

    def answer(self, result: T | None) -> None:
        if self._draft and self.is_active:
            self._draft.note_form(self.heading, self.typed() if result is None else {})
            self._draft = None
        super().answer(result)


class Page(Dialog[str]):
    """Text to read. `offers` maps keys to what they would do; the answer is the key that was pressed."""

    BINDINGS = [Binding("j", "scroll(1)"), Binding("k", "scroll(-1)"), Binding("q", "close")]

    def __init__(self, title: str, text: Spans, offers: dict[str, str] | None = None, escape: str = "cancel") -> None:
        offers = offers or {}
        hints = [KeyHint(key, word) for key, word in offers.items()]
        hints.append(KeyHint("escape", escape if offers else "close"))
        super().__init__(title, hints)
        self.text = text
        self._offered = {event_name(key): key for key in offers}

    def measured_text(self) -> str:
        return text_of(self.text)

    def body(self) -> ComposeResult:
        with VerticalScroll():
            yield Prose(self.text)

    def action_scroll(self, lines: int) -> None:
        self.query_one(VerticalScroll).scroll_relative(y=lines, animate=False)

    def on_key(self, event: events.Key) -> None:
        if event.key in self._offered:
            event.stop()
            self.answer(self._offered[event.key])
        elif event.key == "enter" and not self._offered:
            event.stop()
            self.answer(None)


class SendQuestion(Page):
    """A page on which an offer sends something. It takes an answer only from a user who has seen it."""

    asks_to_send = True

    def on_key(self, event: events.Key) -> None:
        if self.typed_ahead and event.is_printable and event.key not in self._offered:  # they have not looked up yet
            event.prevent_default().stop()
            self.set_aside(event)


class LineInput(Input):
    def _on_paste(self, event: events.Paste) -> None:
        event.text = visible(" ".join(event.text.splitlines()))  # else only its first line would be taken


class Choose(Dialog[T]):
    """A list to choose from. With a function for `options`, typing narrows them, and Esc keeps what was typed."""

    BINDINGS = [
        Binding("down", "move(1)"),
        Binding("up", "move(-1)"),
        Binding("pagedown", "page(1)"),
        Binding("pageup", "page(-1)"),
        Binding("q", "close"),
    ]

    def __init__(
        self,
        title: str,
        options: Sequence[T] | Callable[[str], Sequence[T]],
        describe: Callable[[T], Spans],
        *,
        above: Spans = (),
        start: int = 0,
    ) -> None:
        super().__init__(title, [KeyHint("up down", "move"), KeyHint("enter", "choose"), CANCEL])
        self._options = options
        self._above = above
        self._start = start
        self._describe = describe
        self.set_class(callable(options), "high")  # else the line being typed would move as the list shrinks
        self._line = LineInput(placeholder="type to narrow", compact=True)
        self.items = Items(describe)
        self.items.steered = callable(options)
        self.items.can_focus = not callable(options)

    def measured_text(self) -> str:
        if callable(self._options) or len(self._options) > _MOST_MEASURED:
            return ""
        return text_of(stacked(map(self._describe, self._options)))

    def body(self) -> ComposeResult:
        with Vertical(id="head"):
            if callable(self._options):
                self._line.value = lines_left(self.app).pop(self.heading, "")
                yield self._line
            yield Prose(self._above, id="above")
        yield self.items

    def _matching(self, text: str) -> Sequence[T]:
        if callable(self._options):
            return self._options(text)
        return self._options

    def on_mount(self) -> None:
        left = self._line.value
        self.items.show(self._matching(left), 0 if left else self._start)

    def action_close(self) -> None:
        lines_left(self.app)[self.heading] = self._line.value
        super().action_close()

    def on_input_changed(self, event: Input.Changed) -> None:
        self.items.show(self._matching(event.value), 0)

    def on_input_submitted(self) -> None:
        self.items.action_choose()

    def on_items_chosen(self) -> None:
        self.answer(self.items.current)

    def action_move(self, by: int) -> None:
        self.items.action_move(by)

    def action_page(self, direction: int) -> None:
        self.items.action_page(direction)


class Ask(Dialog[str]):
    """Asks for a line. It stays open for as long as `check` raises `InputError` for that."""

    def __init__(
        self, title: str, about: Spans = (), value: str = "", verb: str = "ok", check: Callable[[str], object] = str
    ) -> None:
        super().__init__(title, [KeyHint("enter", verb), LEAVE])
        self._check = check
        self.add_class("low")
        self._about = about
        self._given = self._value = visible(value)

    def action_close(self) -> None:
        line = self.query_one(Input).value
        if line != self._given:
            lines_left(self.app)[self.heading] = line
        super().action_close()

    def body(self) -> ComposeResult:
        yield Prose(self._about, id="above", most=6)
        yield LineInput(lines_left(self.app).pop(self.heading, self._value), compact=True)

    def on_input_submitted(self) -> None:
        self.accept()

    def accept(self) -> bool:
        line = self.query_one(Input).value
        try:
            self._check(line)
        except InputError as error:
            self.query_one(Prose).show(((str(error), "error"),))
            return False
        self.answer(line)
        return True


class AskForReply(Ask, TypingDialog[str]):
    """Asks for the text of a reply. Its line is work to keep, as a search or a file's name is not."""

    def action_close(self) -> None:
        self.answer(None)  # the draft keeps the line

    def go_on_from(self, typed: dict[str, str]) -> None:
        self._value = typed.get("text", self._given)

    def typed(self) -> dict[str, str]:
        text = self.query_one(Input).value
        return {"text": text} if text not in ("", self._given) else {}


# The command palette: the keys that apply now, found by what they do.


def palette(situation: Situation) -> Choose[Key]:
    groups = {key: group for group, keys in KEYS.items() for key in keys if key.applies(situation)}
    names = {key: f"{group}: {key.help} {key.words}" for key, group in groups.items()}
    fuzzy = FuzzySearch()

    def matching(text: str) -> list[Key]:
        words = text.lower().split()
        literal = [key for key, name in names.items() if all(word in name.lower() for word in words)]
        if literal:  # whole words first: "cut" is also in "shortcut"
            return sorted(literal, key=lambda key: not set(words) <= set(re.findall(r"\w+", names[key].lower())))
        scores = {key: fuzzy.match(text, name)[0] for key, name in names.items()}
        return sorted((key for key in names if scores[key]), key=lambda key: -scores[key])

    def describe(key: Key) -> Spans:
        return (" ".join(shown(key)).ljust(_KEY_COLUMN), "key"), (f"{groups[key]}: ", "dim"), (key.help, "")

    dialog = Choose("All actions", matching, describe)
    dialog.add_class("palette")
    return dialog


# The dialog that finds a file by a few letters of its path.


def nearby_files() -> list[str]:
    return [*map(short_name, recent_files()), *islice(files_under(Path()), _FILES_SEARCHED)]


def file_picker(files: list[str]) -> Choose[str]:
    fuzzy = FuzzySearch()

    def matching(text: str) -> list[str]:
        if not text:
            return list(dict.fromkeys(files))
        candidates = (name for name in files if _has_in_order(name.lower(), text.lower()))
        found = list(islice(candidates, _MATCHES_RANKED))
        found.sort(key=lambda name: fuzzy.match(text, name[-_RANKED_TAIL:])[0], reverse=True)
        if os.path.exists(os.path.expanduser(text)):
            found.insert(0, text)
        return list(dict.fromkeys(found))

    return Choose("Open a file here, or type any path", matching, lambda name: ((name, ""),))


def _has_in_order(name: str, letters: str) -> bool:
    position = -1
    for letter in letters:
        position = name.find(letter, position + 1)
        if position < 0:
            return False
    return True


# A short menu whose entries each have a letter that never changes.


class MenuEntry(Struct, Generic[T], frozen=True):
    letter: str
    label: str
    hint: str
    value: T
    available: bool = True


class Menu(Dialog[T]):
    BINDINGS = [Binding("j", "move(1)"), Binding("k", "move(-1)"), Binding("q", "close")]

    def __init__(self, title: str, entries: Sequence[MenuEntry[T]], start: int = 0) -> None:
        super().__init__(title, [KeyHint("up down", "move"), KeyHint("enter", "choose, or press a letter"), CANCEL])
        self._entries = entries
        self._start = start

    def body(self) -> ComposeResult:
        options = OptionList(*map(self._option, self._entries), compact=True)
        options.highlighted = self._start
        yield options

    def _option(self, entry: MenuEntry[T]) -> Option:
        dark = self.app.current_theme.dark
        dim = colour("dim", dark)
        label_width = max(len(other.label) for other in self._entries)
        line = Text(no_wrap=True, overflow="ellipsis")
        line.append(f" {entry.letter}  ", f"bold {colour('key', dark)}" if entry.available else dim)
        line.append(entry.label.ljust(label_width), "" if entry.available else dim)
        line.append(f"  {entry.hint}", dim)
        return Option(line, disabled=not entry.available)

    def on_key(self, event: events.Key) -> None:
        for entry in self._entries:
            if entry.letter == event.character and entry.available:
                event.stop()
                self.answer(entry.value)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.answer(self._entries[event.option_index].value)

    def action_move(self, direction: int) -> None:
        options = self.query_one(OptionList)
        if direction > 0:
            options.action_cursor_down()
        else:
            options.action_cursor_up()


def row_menu(title: str, situation: Situation) -> Menu[Key]:
    """The actions that have a letter and apply now."""
    keys = [key for key in MENU if key.applies(situation)]
    return Menu(title, [MenuEntry(key.letter, key.help, "", key) for key in keys])
