"""A request being edited. Versions share all that an edit leaves alone, so undo needs no limit."""

from typing import Literal, NamedTuple, TypeAlias

from msgspec import Struct

from inspector.api.exchange import Exchange
from inspector.api.path import Path
from inspector.api.request import Request
from inspector.logs.log import Document
from inspector.session.diff import changes

# What was typed in dialogs and editors, and never accepted: by their title, and then by the name of the field.
OpenForms: TypeAlias = dict[str, dict[str, str]]


class Edit(NamedTuple):
    request: Request
    path: Path  # where the cursor goes
    label: str
    is_chat: bool | None = None  # from here on a last assistant message is a reply, and no prefill. None: as before.
    joins: Exchange | None = None  # the answer whose reply it adds
    source: Path | None = None  # of what it moved or copied
    leads_in: bool = False  # it only makes way for the next edit, and is undone and redone with that

    def undone_at(self, restored: Request) -> Path:
        """Where the cursor goes once this edit is taken back: to what that restores."""
        if self.source is not None:
            return self.source
        if len(restored.messages) > len(self.request.messages):
            return ("messages", restored.messages.shared_with(self.request.messages))
        if self.path and restored.get(*self.path) != self.request.get(*self.path):
            return self.path
        return next((change.path for change in changes(self.request, restored)), self.path)


class Unfinished(Struct, frozen=True):
    """Text in an editor that the draft has not taken: JSON that is not valid yet, or whatever $EDITOR has saved."""

    form: Literal["request", "json", "text"]  # the whole request, or the part at `path` as JSON or as plain text
    path: Path
    text: str | None  # None while it is in the file of $EDITOR


class Draft:
    def __init__(self, request: Request, *, is_chat: bool = False, joins: Exchange | None = None) -> None:
        self.base = request  # as loaded, or as it was when the last reply had joined it
        self.saved = request
        self.document: Document | None = None  # the file that it came from or was saved to, if that holds it alone
        self.unfinished: Unfinished | None = None
        self.open_forms: OpenForms = {}  # never changed in place, since another thread backs it up
        self._done = [Edit(request=request, path=(), label="", is_chat=is_chat or not request.messages, joins=joins)]
        self._undone: list[Edit] = []

    @property
    def request(self) -> Request:
        return self._done[-1].request

    @property
    def is_chat(self) -> bool:
        """Whether it is being carried on turn by turn, so that it may wait for the user. A file is judged as it is."""
        return next(edit.is_chat for edit in reversed(self._done) if edit.is_chat is not None)

    @property
    def has_joined_any(self) -> bool:
        return any(edit.joins for edit in self._done)

    def has_joined(self, answer: Exchange) -> bool:
        """Whether the answer's reply was put into the messages, whatever has become of it since."""
        return any(edit.joins is answer for edit in self._done)

    @property
    def edited(self) -> bool:
        return self.request is not self.base

    @property
    def can_be_saved(self) -> bool:
        """Whether it has work that belongs in its file, as what was left in a form does not."""
        return self.request is not self.saved or self.unfinished is not None

    @property
    def unsaved(self) -> bool:
        return self.can_be_saved or bool(self.open_forms)

    def note_form(self, title: str, typed: dict[str, str]) -> None:
        """Notes what is typed in an open form. With nothing typed, the form is forgotten."""
        forms = self.open_forms | {title: typed}
        self.open_forms = {name: answers for name, answers in forms.items() if answers}

    def give_up(self) -> None:
        """Marks the draft as holding nothing that needs keeping."""
        self.saved = self.request
        self.unfinished = None
        self.open_forms = {}

    @property
    def has_history(self) -> bool:
        """Whether there is something to undo or to redo."""
        return len(self._done) > 1 or bool(self._undone)

    def apply(self, edit: Edit) -> None:
        if edit.joins or not edit.request.is_same(self.request):
            self._done.append(edit)
            self._undone.clear()

    def amend(self, since: Request, edit: Edit) -> None:
        """Replaces the edit made after `since`, so that one spell of typing is one step to undo."""
        if len(self._done) > 1 and self._done[-2].request is since and self.request is not since:
            self._done.pop()
        self.apply(edit)

    def undo(self) -> Edit | None:
        """Takes the last edit back and returns it, if there is one."""
        if len(self._done) == 1:
            return None
        edit = self._done.pop()
        self._undone.append(edit)
        if self._done[-1].leads_in:
            self._undone.append(self._done.pop())
        return edit

    def redo(self) -> Edit | None:
        if not self._undone:
            return None
        self._done.append(self._undone.pop())
        if self._done[-1].leads_in and self._undone:
            self._done.append(self._undone.pop())
        return self._done[-1]

    def drop_lead_in(self) -> bool:
        """Forgets an edit that made way for one that never came. Gives whether there was one."""
        is_left_over = self._done[-1].leads_in
        if is_left_over:
            self._done.pop()
        return is_left_over

    def settle(self) -> None:
        """Takes the request as it stands for unedited. Each reply in it is a step of its own from now on."""
        self.base = self.request
        self._done = [edit._replace(leads_in=False) for edit in self._done]
