"""The keys that change the row under the cursor at one stroke, and undo and redo."""

from collections.abc import Callable
from functools import partial

from inspector.api.path import Path
from inspector.api.request import Request
from inspector.base.errors import InputError
from inspector.editing import edits
from inspector.editing.draft import Edit
from inspector.tui.controller import Controller


class Changing(Controller):
    NAME = "changing"

    def _change(self, change: Callable[[Request, Path], Edit]) -> None:
        try:
            edit = change(self.workspace.draft.request, self.cursor_in_draft())
        except InputError as error:
            self.say(str(error), "warning")
            return
        self.main.apply(edit)
        self.say(f"Done: {edit.label}. `u` undoes it.", "dim")

    def action_delete(self) -> None:
        self._change(edits.delete)

    def action_duplicate(self) -> None:
        self._change(edits.duplicate)

    def action_move(self, by: int) -> None:
        self._change(partial(edits.move, by=by))

    def action_cut(self) -> None:
        self._change(edits.cut)

    def action_breakpoint(self) -> None:
        self._change(edits.toggle_breakpoint)

    def action_ttl(self) -> None:
        self._change(edits.toggle_ttl)

    def action_clear_at(self) -> None:
        self._change(edits.toggle_clear_at)

    def action_undo(self) -> None:
        edit = self.workspace.draft.undo()
        if edit:
            self.main.show_draft(edit.undone_at(self.workspace.draft.request))
            self.say(f"Undone: {edit.label}.", "dim")
        else:
            self.say("There is nothing to undo.", "dim")

    def action_redo(self) -> None:
        edit = self.workspace.draft.redo()
        if edit:
            self.main.show_draft(edit.path)
            self.say(f"Redone: {edit.label}.", "dim")
        else:
            self.say("There is nothing to redo.", "dim")
