"""The menu that adds to a request. Nothing is added until the user has written it."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TypeAlias, TypeVar

from inspector.api.request import Request
from inspector.base.values import Object
from inspector.editing import inserts
from inspector.editing.buffer import NewTextBuffer
from inspector.editing.draft import Edit
from inspector.editing.forms.content import document_form, image_form, message_form
from inspector.editing.forms.form import Form
from inspector.editing.forms.tools import call_form, result_form, tool_form
from inspector.present.spans import Spans
from inspector.prompt.calls import Call
from inspector.prompt.tools import Tool
from inspector.rules.families.effort import LEVELS
from inspector.tui.controller import Controller, flow
from inspector.tui.controllers.typing import Typing
from inspector.tui.screens.dialogs import Choose, Menu, MenuEntry

T = TypeVar("T")

_Steps: TypeAlias = Callable[[], Awaitable[None]]
_AddText: TypeAlias = Callable[[Request, int, str], Edit]

_LISTED_WHOLE = 9  # choices: more can be narrowed by typing
_NAME_COLUMN = 24


class Adding(Controller):
    NAME = "adding"

    _near = 0  # the index that a new message should have

    @property
    def _request(self) -> Request:
        return self.workspace.draft.request

    @flow
    async def action_menu(self) -> None:
        request = self._request
        self._near = inserts.place_after(request, self.cursor)
        where = "at the end"
        if self._near < len(request.messages):
            where = f"after messages.{self._near - 1}"
        calls = await self.in_thread(partial(inserts.open_calls, request))
        entries = self._entries(calls, inserts.tools_at(request, self._near))
        start = [entry.letter for entry in entries].index("o" if calls else "u")
        steps = await self.ask(Menu(f"Add {where}, or at the next legal place", entries, start))
        if steps:
            await steps()

    def _entries(self, calls: list[Call], tools: list[Tool]) -> list[MenuEntry[_Steps]]:
        offered = [tool for tool in tools if tool.state == "offered"]
        hidden = [tool for tool in tools if tool.state != "offered"]
        callable_tools = [tool for tool in offered if not tool.server and "input_schema" in tool.definition.fields]
        add_tool = partial(self._tool_change, "tool_addition", "Offer a tool", hidden)
        remove_tool = partial(self._tool_change, "tool_removal", "Withdraw a tool", offered)
        return [
            MenuEntry("u", "user turn", "", partial(self._text, inserts.user_turn, "a user turn")),
            MenuEntry("a", "assistant turn", "", partial(self._text, inserts.assistant_turn, "an assistant turn")),
            MenuEntry("s", "system message", "holds from here on", self._system_message),
            MenuEntry("r", "reminder", "a system message for one turn", self._reminder),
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

    async def _fill_in(self, form: Form[T]) -> T | None:
        return await self.main.controller(Typing).fill_in(form)

    async def _choose(self, title: str, choices: Sequence[T], describe: Callable[[T], Spans]) -> T | None:
        def narrowed(text: str) -> list[T]:
            return [choice for choice in choices if text.lower() in describe(choice)[0][0].lower()]

        if len(choices) > _LISTED_WHOLE:
            return await self.ask(Choose(title, narrowed, describe))
        return await self.ask(Choose(title, choices, describe))

    # Text

    async def _text(self, add: _AddText, what: str) -> None:
        buffer = NewTextBuffer(
            self._request,
            self.cursor,
            title=what,
            placeholder="Type here. Left empty, it is not added.",
            add=partial(add, self._request, self._near),
        )
        await self.main.controller(Typing).edit(buffer)

    async def _system_message(self) -> None:
        if await self._make_place_for_system_message():
            await self._text(inserts.system_message, "a system message")

    async def _reminder(self) -> None:
        if await self._make_place_for_system_message():
            await self._text(inserts.reminder, "a reminder")

    async def _system_prompt(self) -> None:
        await self._text(lambda request, _, text: inserts.system_block(request, text), "the system prompt")

    async def _make_place_for_system_message(self, *, changes_tools: bool = False) -> bool:
        """False if the user backed out. Raises `InputError` if there can be no place."""
        if inserts.lacks_user_turn(self._request, self._near):
            about = "A system message must follow a user turn, so that comes first."
            text = await self._fill_in(message_form("What does the user say?", verb="add", about=about))
            if text is None:
                return False
            self.main.apply(inserts.user_turn(self._request, len(self._request.messages), text))
            self._near = len(self._request.messages)
        inserts.system_place(self._request, self._near, changes_tools=changes_tools)
        return True

    async def _attachment(self, form: Form[Object]) -> None:
        block = await self._fill_in(form)
        if block:
            self.main.apply(inserts.attachment(self._request, self._near, block))

    async def _effort(self) -> None:
        model = self._request.model
        levels = model.efforts if model and model.efforts else LEVELS
        level = await self._choose("Effort from here on", levels, lambda level: ((level, ""),))
        if level:
            self.main.apply(inserts.effort_change(self._request, self._near, level))

    # Tools

    async def _declared_tool(self) -> None:
        definition = await self._fill_in(tool_form("A new tool", {}))
        if definition:
            self.main.apply(inserts.declared_tool(self._request, definition))

    async def _inline_tool(self) -> None:
        if await self._make_place_for_system_message(changes_tools=True):
            definition = await self._fill_in(tool_form("A tool from here on", {}, inline=True))
            if definition:
                self.main.apply(inserts.inline_tool(self._request, self._near, definition))

    async def _tool_change(self, kind: inserts.ToolChange, title: str, tools: list[Tool]) -> None:
        tool = await self._choose(title, tools, _describe_tool)
        if tool and await self._make_place_for_system_message(changes_tools=True):
            self.main.apply(inserts.tool_change(self._request, self._near, kind, tool))

    async def _call(self, tools: list[Tool]) -> None:
        tool = await self._choose("Call a tool", tools, _describe_tool)
        if tool is None:
            return
        form = call_form(tool.name, tool.definition.fields["input_schema"])
        arguments = await self._fill_in(form) if form else {}
        if arguments is not None:
            self.main.apply(inserts.tool_call(self._request, self._near, tool.name, arguments))

    async def _result(self, calls: list[Call]) -> None:
        call: Call | None = calls[0]
        if len(calls) > 1:
            call = await self._choose("The result of", calls, _describe_call)
        edit = await self._fill_in(result_form(self._request, call)) if call else None
        if edit:
            self.main.apply(edit)


def _describe_tool(tool: Tool) -> Spans:
    return (tool.name.ljust(_NAME_COLUMN), ""), (f" {tool.state}", "dim")


def _describe_call(call: Call) -> Spans:
    return (call.name.ljust(_NAME_COLUMN), ""), (f" {call.id}", "dim")
