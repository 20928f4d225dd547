"""The keys that change the draft."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from textual.app import SuspendNotSupported
from textual.timer import Timer

from inspector.api.errors import InputError
from inspector.api.path import Path, index_in
from inspector.api.request import Request
from inspector.editing import edits, inserts
from inspector.editing.buffer import Buffer, buffer_for
from inspector.editing.draft import Edit
from inspector.editing.external import edit_externally
from inspector.rules.fixing import repair
from inspector.rules.rule import Finding
from inspector.session.search import REPLY
from inspector.tui import pages
from inspector.tui.desk import Desk, flow
from inspector.tui.dialogs import Ask, Choose, Page
from inspector.tui.rows import section_of
from inspector.tui.spans import Spans, padded, sentence, stacked

if TYPE_CHECKING:
    from inspector.tui.editor import Editor

_CHANGES: dict[str, Callable[[Request, Path], Edit]] = {
    "delete": edits.delete,
    "duplicate": edits.duplicate,
    "down": partial(edits.move, by=1),
    "up": partial(edits.move, by=-1),
    "cut": edits.cut,
    "breakpoint": edits.toggle_breakpoint,
    "ttl": edits.toggle_ttl,
    "clear_at": edits.toggle_clear_at,
}
_AT_ONCE = 300  # messages after the one being typed in: more are analysed on a thread, once the typing pauses
_PAUSE = 0.3  # seconds


def _describe(entry: inserts.Insert | inserts.Submenu) -> Spans:
    label = sentence(entry.label + ("…" if isinstance(entry, inserts.Submenu) else ""))
    return *padded(label, 20), (f" {entry.hint}", "dim")


class Editing(Desk):
    editor: "Editor | None" = None
    _pause: Timer | None = None

    def modes(self) -> set[str]:
        return super().modes() | ({"typing"} if self.editor else set())

    @property
    def _target(self) -> Path:
        if self.cursor == REPLY:
            raise InputError("The reply is not part of the request yet. `A` appends it.")
        return self.cursor

    def action_change(self, name: str) -> None:
        try:
            edit = _CHANGES[name](self.bench.draft.request, self._target)
        except InputError as error:
            return self.say(str(error), "warning")
        self.apply(edit)
        return self.say(f"Done: {edit.label}. `u` undoes it.", "dim")

    def action_undo(self) -> None:
        self._revisit(self.bench.draft.undo(), "Undone", "undo")

    def action_redo(self) -> None:
        self._revisit(self.bench.draft.redo(), "Redone", "redo")

    def _revisit(self, edit: Edit | None, done: str, verb: str) -> None:
        if edit:
            self.edited(edit.path)
        self.say(f"{done}: {edit.label}." if edit else f"There is nothing to {verb}.", "dim")

    # Typing

    @flow
    async def action_edit(self, as_json: bool) -> None:
        await self._open(buffer_for(self.bench.draft.request, self._target, as_json=as_json))

    @flow
    async def action_settings(self) -> None:
        self.go_to(())
        await self._open(buffer_for(self.bench.draft.request, ()))

    @flow
    async def action_external(self, whole: bool) -> None:
        request = self.bench.draft.request
        await self._open_externally(Buffer(request) if whole else buffer_for(request, self._target))

    async def _open(self, buffer: Buffer, *, overwrite: bool = False) -> None:
        from inspector.tui.editor import Editor  # slow to import, and the first paint needs none

        if buffer.is_large:
            if await self.ask(
                Page("Too large", sentence("This is too large to edit here."), {"enter": "open $EDITOR"})
            ):
                await self._open_externally(buffer)
            return
        self.editor, self.following = Editor(buffer, overwrite=overwrite), False
        self.split.can_focus = self.problems.can_focus = False
        await self.mount(self.editor, before=self.narration)
        self.travel(None)

    async def _open_externally(self, buffer: Buffer) -> None:
        text = buffer.text
        while True:
            try:
                with self.app.suspend():
                    outcome = edit_externally(text, buffer.suffix)
            except SuspendNotSupported:
                raise InputError("This terminal cannot hand over to $EDITOR.") from None
            if isinstance(outcome, InputError):
                raise outcome
            try:
                return self.apply(Edit(buffer.apply(text := outcome), self.cursor, f"edit {buffer.title}"))
            except InputError as error:
                page = Page("Not valid JSON", ((str(error), "error"),), {"d": "drop these changes"}, "edit again")
                if await self.ask(page):
                    return None

    def on_text_area_changed(self) -> None:
        if not self._take_typing():
            return
        if self._pause:
            self._pause.stop()
        to_analyse = len(self.view.request.messages) - (index_in("messages", self.cursor) or 0)
        if to_analyse <= _AT_ONCE:
            self.call_after_refresh(self._show_typing)  # the typed character comes first
        self._pause = self.set_timer(_PAUSE, self._analyse)

    def _show_typing(self) -> None:
        if self.view.request is not self.bench.draft.request:
            self.show(self.bench.view())

    def _take_typing(self) -> bool:
        if not (editor := self.editor):
            return False
        try:
            request = editor.buffer.apply(editor.area.text)
        except InputError as error:
            if str(error) != str(editor.error):
                editor.point_at(error)
            return False
        editor.point_at(None)
        self.bench.draft.amend(editor.buffer.request, Edit(request, self.cursor, f"edit {editor.buffer.title}"))
        return True

    def _analyse(self) -> None:
        async def analyse() -> None:
            self.keep_drafts()
            if self.view.request is not self.bench.draft.request:
                view = await asyncio.to_thread(self.bench.view)
                if self.editor and view.request is self.bench.draft.request:
                    self.show(view)

        self.run_worker(analyse(), group="analyse", exclusive=True)

    def close_editor(self) -> bool:
        """False if it stays open, to warn of text that would be lost."""
        if not (editor := self.editor):
            return True
        if not self._take_typing() and editor.error and not editor.warned:
            editor.warned = True
            self.say("The JSON is not valid. Mend it, or press Esc again to keep the last valid version.", "warning")
            return False
        self.editor = None
        editor.remove()
        self.split.can_focus = self.problems.can_focus = True
        self.split.focus()
        self.edited(self.cursor)
        return True

    # Adding

    @flow
    async def action_add(self) -> None:
        request = self.bench.draft.request
        near = inserts.place_after(request, self.cursor)
        where = f"after messages.{near - 1}" if near < len(request.messages) else "at the end"
        chosen = await self.ask(
            Choose(f"Add {where}, or at the next legal place", inserts.menu(request, near), _describe)
        )
        if isinstance(chosen, inserts.Submenu):
            choices = chosen.choices

            def narrowed(text: str) -> list[inserts.Insert]:
                return [choice for choice in choices if text.lower() in choice.label.lower()]

            chosen = await self.ask(
                Choose(chosen.label.capitalize(), narrowed if len(choices) > 9 else choices, _describe)
            )
        if not chosen:
            return
        if chosen.follows_user and inserts.lacks_user_turn(request, near):
            about = sentence("A system message must follow a user turn, so that comes first.", "dim")
            if not (text := await self.ask(Ask("What does the user say?", about))):
                return
            request = inserts.user_turn(request, len(request.messages), text).request
            near = len(request.messages)
        edit = chosen.make(request, near)
        self.apply(edit)
        if chosen.written:
            await self._open(buffer_for(edit.request, edit.path), overwrite=True)

    # Problems

    @flow
    async def on_items_chosen(self) -> None:
        if (finding := self.problems.current) is None or "idle" not in self.conditions():
            return
        self.go_to(finding.path, opened=finding.path[:1] == ("tools",))
        offers = {"f": finding.fix.label.replace("`", "")} if finding.fix else None
        if await self.ask(Page(finding.rule.name, pages.explanation(finding), offers)):
            await self._fix(finding)
        self.split.focus()

    @flow
    async def action_fix(self) -> None:
        fixable = [finding for finding in self.view.findings if finding.fix]
        here = [finding for finding in fixable if section_of(finding.path) == section_of(self.cursor)]
        chosen = self.problems.current if self.problems.has_focus else next(iter(here + fixable), None)
        if not chosen or not chosen.fix:
            raise InputError(
                "There is no mechanical fix for this." if self.view.findings else "There is nothing to fix."
            )
        await self._fix(chosen)

    async def _fix(self, finding: Finding) -> None:
        request = self.bench.draft.request
        if not (repaired := repair(request, self.view.findings, finding, self.bench.check)):
            raise InputError("That fix would bring on another error here, so this needs mending by hand.")
        text = stacked(
            [sentence(finding.message), pages.plain(repaired.steps, "good"), (), pages.diff(request, repaired.request)]
        )
        if await self.ask(Page(f"Fix {finding.rule.name}", text, {"enter": "apply"})):
            self.apply(Edit(repaired.request, finding.path, f"fix {finding.rule.name}"))
            self.say(f"Fixed {repaired.steps[0]}. `u` undoes it.", "dim")
