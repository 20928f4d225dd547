"""Shows a form, and stays open until its answers can be read. Like the editor, it is imported on first use."""

from typing import TypeVar

from msgspec.structs import replace
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Checkbox, Input, Label

from inspector.api.wording import visible
from inspector.base.errors import InputError
from inspector.editing.forms.form import CHECKED, Answers, FieldKind, Form, FormField
from inspector.present.spans import Spans, sentence
from inspector.tui.screens.dialogs import LEAVE, Choose, LineInput, TypingDialog
from inspector.tui.widgets.editor import TextBox
from inspector.tui.widgets.hints import NEW_LINE, KeyHint
from inspector.tui.widgets.plain import Prose

T = TypeVar("T")

_LONGEST_LABEL = 24
_FIELD_HINTS = {
    FieldKind.MESSAGE: [NEW_LINE],
    FieldKind.LINES: [NEW_LINE],
    FieldKind.CHOICE: [KeyHint("space", "choose")],
    FieldKind.CHECK: [KeyHint("space", "on or off")],
}


class _TickBox(Checkbox):
    """A checkbox that shows a sign. Textual's own shows its state by colour alone."""

    def render(self) -> Content:
        return Content("[x] " if self.value else "[ ] ") + self.label


class _Picker(Widget, can_focus=True):
    """One line, which opens a list. A form of Textual's `Select`s takes a quarter of a second to appear."""

    BINDINGS = [Binding("space", "open"), Binding("left", "step(-1)"), Binding("right", "step(1)")]

    def __init__(self, field: FormField) -> None:
        super().__init__()
        self.value = field.value
        self._field = field

    def _label_of(self, choice: str) -> str:
        return self._field.choices.get(choice, choice)

    def render(self) -> Content:
        return Content(f"▾ {visible(self._label_of(self.value))}")

    def _take(self, choice: str | None) -> None:
        if choice is not None:
            self.value = choice
            self.refresh()

    def _position(self) -> int:
        choices = list(self._field.choices)
        if self.value in choices:
            return choices.index(self.value)
        return 0

    def action_step(self, direction: int) -> None:
        choices = list(self._field.choices)
        self._take(choices[(self._position() + direction) % len(choices)])

    def on_click(self) -> None:
        self.action_open()

    def action_open(self) -> None:
        def describe(choice: str) -> Spans:
            return ((self._label_of(choice), ""),)

        choices = self._matching if self._field.takes_others else list(self._field.choices)
        dialog = Choose(self._field.label, choices, describe, start=self._position())
        self.app.push_screen(dialog.add_class("narrow"), self._take)

    def _matching(self, text: str) -> list[str]:
        typed = text.strip()
        found = [choice for choice in self._field.choices if typed.lower() in choice.lower()]
        return found or [typed]


def _widget_for(field: FormField) -> Widget:
    value = visible(field.value)
    match field.kind:
        case FieldKind.LINE:
            return LineInput(value, placeholder=visible(field.example), compact=True)
        case FieldKind.MESSAGE | FieldKind.LINES:
            box = TextBox(value, placeholder=visible(field.example))
            box.move_cursor(box.document.end)
            return box
        case FieldKind.CHOICE:
            return _Picker(field)
        case FieldKind.CHECK:
            return _TickBox(Content(visible(field.example)), value=field.value == CHECKED, compact=True)


def _answer_in(widget: Widget, field: FormField) -> str:
    if isinstance(widget, Checkbox):
        if widget.value:
            return CHECKED
        return ""
    if isinstance(widget, _Picker):
        return widget.value
    assert isinstance(widget, Input | TextBox)
    typed = widget.value if isinstance(widget, Input) else widget.text
    if typed == visible(field.value):  # untouched: whatever could not be shown is kept
        return field.value
    return typed


class FormDialog(TypingDialog[T]):
    AUTO_FOCUS = ".field"
    BINDINGS = [
        Binding("enter", "accept", priority=True),
        Binding("ctrl+r", "as_json"),
        Binding("down", "app.focus_next"),
        Binding("up", "app.focus_previous"),
    ]

    def __init__(self, form: Form[T], *, offers_json: bool = False, why_not_saved: str = "") -> None:
        super().__init__(form.title, [])
        self.why_not_saved = why_not_saved
        self.wants_json = False  # the user asked to go on in the JSON editor
        self.set_class(form.fields[0].kind is FieldKind.MESSAGE, "low")  # the conversation stays in view
        self._form = form
        self._offers_json = offers_json
        self._fields: dict[Widget, FormField] = {}
        self._note = Prose(id="note", most=3)

    def go_on_from(self, typed: Answers) -> None:
        self._fields = {}
        for field in self._form.fields:
            as_left = replace(field, value=typed.get(field.name, field.value))
            self._fields[_widget_for(as_left).add_class("field")] = field

    def typed(self) -> Answers:
        answers = self._answers()
        return {field.name: answers[field.name] for field in self._form.fields if answers[field.name] != field.value}

    def _answers(self) -> Answers:
        return {field.name: _answer_in(widget, field) for widget, field in self._fields.items()}

    def body(self) -> ComposeResult:
        yield Prose(sentence(self._form.about, "dim"), id="above", most=6)
        label_width = min(_LONGEST_LABEL, max(len(field.label) for field in self._form.fields))
        with VerticalScroll(can_focus=False):
            for widget, field in self._fields.items():
                with Horizontal(classes="row"):
                    if label_width:
                        label = Label(Content(visible(field.label)))
                        label.styles.width = label_width + 2
                        yield label
                    yield widget
        yield self._note

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        self.note_typing()  # a choice or a tick too
        field = self._fields.get(event.widget)
        if field:
            self._note.show(sentence(field.hint, "dim"))
            self.hints.show(self._hints_for(field.kind), kept=[LEAVE])

    def drop_complaint(self) -> None:
        """Takes back why it could not be accepted, once that no longer holds."""
        self._note.show(())

    def _hints_for(self, kind: FieldKind) -> list[KeyHint]:
        hints = [KeyHint("enter", self._form.verb), *_FIELD_HINTS.get(kind, ())]
        if len(self._fields) > 1:
            hints.append(KeyHint("tab", "next field"))
        if self._offers_json:
            hints.append(KeyHint("ctrl+r", "as JSON"))
        return hints

    def action_accept(self) -> None:
        self.accept()

    def action_as_json(self) -> None:
        if self._offers_json:
            self.wants_json = self.accept()

    def accept(self) -> bool:
        try:
            result = self._form.read(self._answers())
        except InputError as error:
            self._note.show(sentence(f"✖ {error}", "error"))
            return False
        self.answer(result)
        return True
