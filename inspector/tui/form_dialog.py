"""Shows a form, and stays open until its answers can be read. Like the editor, it is imported on first use."""

from typing import TypeVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Checkbox, Input, Label, Select

from inspector.api.errors import InputError
from inspector.api.wording import visible
from inspector.editing.forms.form import CHECKED, FieldKind, Form, FormField
from inspector.present.spans import sentence
from inspector.tui.dialogs import CANCEL, Dialog, LineInput
from inspector.tui.editor import TextBox
from inspector.tui.hints import KeyHint
from inspector.tui.widgets import Prose

T = TypeVar("T")

_LONGEST_LABEL = 24


class _TickBox(Checkbox):
    """Textual's own shows its state by colour alone."""

    def render(self) -> Content:
        return Content("[x] " if self.value else "[ ] ") + self.label


def _widget_for(field: FormField) -> Widget:
    value = visible(field.value)
    match field.kind:
        case FieldKind.LINE:
            return LineInput(value, placeholder=visible(field.example), compact=True)
        case FieldKind.MESSAGE | FieldKind.LINES:
            box = TextBox(value, placeholder=visible(field.example), enter_submits=field.kind is FieldKind.MESSAGE)
            box.move_cursor(box.document.end)
            return box
        case FieldKind.CHOICE:
            options = [(Content(visible(label)), choice) for choice, label in field.choices.items()]
            return Select(options, value=field.value, allow_blank=False, compact=True)
        case FieldKind.CHECK:
            return _TickBox(Content(visible(field.example)), value=field.value == CHECKED, compact=True)


def _answer_in(widget: Widget, field: FormField) -> str:
    if isinstance(widget, Checkbox):
        return CHECKED if widget.value else ""
    if isinstance(widget, Select):
        return str(widget.value)
    assert isinstance(widget, Input | TextBox)
    typed = widget.value if isinstance(widget, Input) else widget.text
    if typed == visible(field.value):  # untouched: whatever could not be shown is kept
        return field.value
    return typed


class FormDialog(Dialog[T]):
    AUTO_FOCUS = ".field"
    BINDINGS = [
        Binding("ctrl+s", "submit"),
        Binding("ctrl+r", "as_json"),
        Binding("down", "app.focus_next"),
        Binding("up", "app.focus_previous"),
    ]

    def __init__(self, form: Form[T], *, offers_json: bool = False) -> None:
        super().__init__(form.title, [])
        self.wants_json = False  # the user asked to go on in the JSON editor
        self.set_class(form.fields[0].kind is FieldKind.MESSAGE, "low")  # the conversation stays in view
        self._form = form
        self._offers_json = offers_json
        self._fields = {_widget_for(field).add_class("field"): field for field in form.fields}
        self._note = Prose(id="note", most=3)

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
        field = self._fields.get(event.widget)
        if field:
            self._note.show(sentence(field.hint, "dim"))
            self.hints.show(self._hints_for(field.kind), kept=[CANCEL])

    def _hints_for(self, kind: FieldKind) -> list[KeyHint]:
        verb = self._form.verb
        hints = {
            FieldKind.LINE: [KeyHint("enter", verb)],
            FieldKind.MESSAGE: [KeyHint("enter", verb), KeyHint("ctrl+j", "new line")],
            FieldKind.LINES: [KeyHint("ctrl+s", verb)],
            FieldKind.CHOICE: [KeyHint("enter", "choose"), KeyHint("ctrl+s", verb)],
            FieldKind.CHECK: [KeyHint("space", "on or off"), KeyHint("ctrl+s", verb)],
        }[kind]
        if len(self._fields) > 1:
            hints.append(KeyHint("tab", "next field"))
        if self._offers_json:
            hints.append(KeyHint("ctrl+r", "as JSON"))
        return hints

    def on_input_submitted(self) -> None:
        self.action_submit()

    def on_text_box_submitted(self) -> None:
        self.action_submit()

    def action_submit(self) -> None:
        self._submit(wants_json=False)

    def action_as_json(self) -> None:
        if self._offers_json:
            self._submit(wants_json=True)

    def _submit(self, *, wants_json: bool) -> None:
        answers = {field.name: _answer_in(widget, field) for widget, field in self._fields.items()}
        try:
            result = self._form.read(answers)
        except InputError as error:
            self._note.show(sentence(f"✖ {error}", "error"))
            return
        self.wants_json = wants_json
        self.answer(result)
