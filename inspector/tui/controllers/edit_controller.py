"""The keys that change the draft: at one stroke, by typing, in a form, or from the menu of things to add."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TypeAlias, TypeVar

from inspector.api.path import REPLY, Path, spell
from inspector.api.request import Request
from inspector.base.errors import InputError
from inspector.base.values import Object
from inspector.editing import edits, inserts
from inspector.editing.buffer import NewTextBuffer, WholeRequestBuffer, buffer_for
from inspector.editing.draft import Edit
from inspector.editing.edits import with_needed_betas
from inspector.editing.forms.content import document_form, image_form
from inspector.editing.forms.form import Form
from inspector.editing.forms.settings import settings_form
from inspector.editing.forms.tools import call_form, definition_path, result_form, tool_form
from inspector.present.spans import Spans
from inspector.prompt.calls import Call
from inspector.prompt.tools import Tool
from inspector.rules.families.effort import LEVELS
from inspector.tui.controller import Controller, flow
from inspector.tui.screens.dialogs import Choose, Menu, MenuEntry

T = TypeVar("T")

_Steps: TypeAlias = Callable[[], Awaitable[None]]
_AddText: TypeAlias = Callable[[Request, int, str], Edit]

_LISTED_WHOLE = 9  # choices: more can be narrowed by typing
_NAME_COLUMN = 24


class EditController(Controller):
    NAME = "edit"

    _near = 0  # the index that a message from the menu should have

    @property
    def _request(self) -> Request:
        return self.workspace.draft.request

    def _cursor_in_draft(self) -> Path:
        """The cursor's path. A recorded reply under it first joins the messages."""
        if self.cursor[:1] == REPLY and not self.join_reply():
            raise InputError("There is no reply here to change.")
        return self.cursor

    # At one stroke

    def _change(self, change: Callable[[Request, Path], Edit]) -> None:
        try:
            cursor = self._cursor_in_draft()
            edit = change(self._request, cursor)
        except InputError as error:
            self.say(str(error), "warning")
        else:
            self.host.apply(edit)
            self.say(f"Edit made: {edit.label}. `u` undoes it.", "dim")
        self.drop_lead_in()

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
        draft = self.workspace.draft
        answer = self.workspace.report.exchange
        had_reply = draft.has_joined(answer)
        if edit := draft.undo():
            gives_reply_back = had_reply and not draft.has_joined(answer)
            self.host.show_draft(REPLY if gives_reply_back else edit.undone_at(self._request))
            self.say(f"Undone: {edit.label}.", "dim")
        else:
            self.say("There is nothing to undo.", "dim")

    def action_redo(self) -> None:
        edit = self.workspace.draft.redo()
        if edit:
            self.host.show_draft(edit.path)
            self.say(f"Redone: {edit.label}.", "dim")
        else:
            self.say("There is nothing to redo.", "dim")

    # Typing and forms

    @flow
    async def action_edit(self) -> None:
        cursor = self._cursor_in_draft()
        request = self._request
        tool = definition_path(request, cursor)
        if not cursor:
            await self._edit_settings()
        elif tool:
            await self._edit_tool(tool)
        else:
            await self.host.editor.edit(buffer_for(request, cursor))

    @flow
    async def action_edit_json(self) -> None:
        cursor = self._cursor_in_draft()
        await self.host.editor.edit(buffer_for(self._request, cursor, as_json=True))

    @flow
    async def action_settings(self) -> None:
        await self._edit_settings()

    @flow
    async def action_external_row(self) -> None:
        cursor = self._cursor_in_draft()
        await self.host.editor.edit_externally(buffer_for(self._request, cursor))

    @flow
    async def action_external_request(self) -> None:
        await self.host.editor.edit_externally(WholeRequestBuffer(self._request, self.cursor))

    def action_accept(self) -> None:
        self.host.editor.accept()

    def action_close_editor(self) -> None:
        self.host.editor.close()

    async def _edit_settings(self) -> None:
        from inspector.tui.screens.form_dialog import FormDialog

        dialog = FormDialog(settings_form(self._request), offers_json=True)
        edit = await self.ask(dialog)
        if edit:
            await self._take_form(edit, (), goes_on_as_json=dialog.wants_json)

    async def _edit_tool(self, path: Path) -> None:
        from inspector.tui.screens.form_dialog import FormDialog

        request = self._request
        form = tool_form(f"The tool at {spell(path)}", request.get(*path), verb="apply", inline=path[0] != "tools")
        dialog = FormDialog(form, offers_json=True)
        definition = await self.ask(dialog)
        if definition:
            edited = with_needed_betas(request, request.set(path, definition))
            edit = Edit(edited, self.cursor, f"edit {spell(path)}")
            await self._take_form(edit, path, goes_on_as_json=dialog.wants_json)

    async def _take_form(self, edit: Edit, path: Path, *, goes_on_as_json: bool) -> None:
        self.host.apply(edit)
        if goes_on_as_json:
            await self.host.editor.edit(buffer_for(self._request, path, as_json=True))

    # Adding. Nothing is added until the user has written it.

    @flow
    async def action_add(self) -> None:
        joining = self.workspace.joining_reply() if self.cursor[:1] == REPLY else None
        request = joining.request if joining else self._request
        self._near = inserts.place_after(request, self.cursor)
        waiting = self.view.waiting
        if waiting and self._near > waiting.start:  # behind whatever waits there already
            self._near = len(request.messages)
        where = "at the end"
        if self._near < len(request.messages):
            where = f"after messages.{self._near - 1}"
        calls = await asyncio.to_thread(inserts.open_calls, request)
        entries = self._entries(calls, inserts.tools_at(request, self._near))
        start = [entry.letter for entry in entries].index("o" if calls else "u")
        steps = await self.ask(Menu(f"Add {where}, or at the next legal place", entries, start))
        if steps is None:
            return
        if joining:
            self.host.apply(joining)
        await steps()

    def _entries(self, calls: list[Call], tools: list[Tool]) -> list[MenuEntry[_Steps]]:
        offered = [tool for tool in tools if tool.state == "offered"]
        hidden = [tool for tool in tools if tool.state != "offered"]
        callable_tools = [tool for tool in offered if not tool.server and "input_schema" in tool.definition.fields]
        add_tool = partial(self._tool_change, "tool_addition", "Offer a tool", hidden)
        remove_tool = partial(self._tool_change, "tool_removal", "Withdraw a tool", offered)
        system_message = partial(self._text, inserts.system_message, "a system message")
        reminder = partial(self._text, inserts.reminder, "a reminder")
        return [
            MenuEntry("u", "user turn", "", self._user_turn),
            MenuEntry("a", "assistant turn", "", partial(self._text, inserts.assistant_turn, "an assistant turn")),
            MenuEntry("s", "system message", "holds from here on", system_message),
            MenuEntry("r", "reminder", "a system message for one turn", reminder),
            MenuEntry(
                "c", "tool call", "of an offered tool", partial(self._call, callable_tools), bool(callable_tools)
            ),
            MenuEntry("o", "tool result", "the output of an open call", partial(self._result, calls), bool(calls)),
            MenuEntry("i", "image", "from a file or a URL", partial(self._attachment, image_form())),
            MenuEntry("d", "document", "a PDF or a text file", partial(self._attachment, document_form())),
            MenuEntry("+", "tool addition", "offer a deferred or withdrawn tool", add_tool, bool(hidden)),
            MenuEntry("-", "tool removal", "withdraw an offered tool", remove_tool, bool(offered)),
            MenuEntry("n", "inline tool", "define a new tool from here on", self._inline_tool),
            MenuEntry("e", "effort change", "keeps the cache", self._effort),
            MenuEntry("t", "tool", "in tools, which loses the cache", self._declared_tool),
            MenuEntry("p", "system prompt", "in system, which loses the cache", self._system_prompt),
        ]

    async def _choose(self, title: str, choices: Sequence[T], describe: Callable[[T], Spans]) -> T | None:
        def narrowed(text: str) -> list[T]:
            return [choice for choice in choices if text.lower() in describe(choice)[0][0].lower()]

        if len(choices) > _LISTED_WHOLE:
            return await self.ask(Choose(title, narrowed, describe))
        return await self.ask(Choose(title, choices, describe))

    # Adding text

    async def _text(self, add: _AddText, what: str) -> None:
        buffer = NewTextBuffer(
            self._request,
            self.cursor,
            title=what,
            placeholder="Type here. Left empty, it is not added.",
            add=partial(add, self._request, self._near),
        )
        await self.host.editor.edit(buffer)

    async def _user_turn(self) -> None:
        if self._near == len(self._request.messages) and self.join_reply():
            self._near += 1
        await self._text(inserts.user_turn, "a user turn")

    async def _system_prompt(self) -> None:
        await self._text(lambda request, _, text: inserts.system_block(request, text), "the system prompt")

    async def _attachment(self, form: Form[Object]) -> None:
        block = await self.fill_in(form)
        if block:
            self.host.apply(inserts.attachment(self._request, self._near, block))

    async def _effort(self) -> None:
        model = self._request.model
        levels = model.efforts if model and model.efforts else LEVELS
        level = await self._choose("Effort from here on", levels, lambda level: ((level, ""),))
        if level:
            self.host.apply(inserts.effort_change(self._request, self._near, level))

    # Adding tools

    async def _declared_tool(self) -> None:
        definition = await self.fill_in(tool_form("A new tool", {}))
        if definition:
            self.host.apply(inserts.declared_tool(self._request, definition))

    async def _inline_tool(self) -> None:
        inserts.refuse_tool_change_while_paused(self._request, self._near)
        definition = await self.fill_in(tool_form("A tool from here on", {}, inline=True))
        if definition:
            self.host.apply(inserts.inline_tool(self._request, self._near, definition))

    async def _tool_change(self, kind: inserts.ToolChange, title: str, tools: list[Tool]) -> None:
        tool = await self._choose(title, tools, _describe_tool)
        if tool:
            self.host.apply(inserts.tool_change(self._request, self._near, kind, tool))

    async def _call(self, tools: list[Tool]) -> None:
        tool = await self._choose("Call a tool", tools, _describe_tool)
        if tool is None:
            return
        form = call_form(tool.name, tool.definition.fields["input_schema"])
        arguments = await self.fill_in(form) if form else {}
        if arguments is not None:
            self.host.apply(inserts.tool_call(self._request, self._near, tool.name, arguments))

    async def _result(self, calls: list[Call]) -> None:
        call: Call | None = calls[0]
        if len(calls) > 1:
            call = await self._choose("The result of", calls, _describe_call)
        edit = await self.fill_in(result_form(self._request, call)) if call else None
        if edit:
            self.host.apply(edit)


def _describe_tool(tool: Tool) -> Spans:
    return (tool.name.ljust(_NAME_COLUMN), ""), (f" {tool.state}", "dim")


def _describe_call(call: Call) -> Spans:
    return (call.name.ljust(_NAME_COLUMN), ""), (f" {call.id}", "dim")
