"""Part of a request as text for an editor, and that text back into the request."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable

from msgspec.structs import replace

from inspector.api.path import Path, spell
from inspector.api.request import Request
from inspector.api.secrets import hide_tokens, key_pattern, restore_tokens
from inspector.api.wording import has_controls
from inspector.base.errors import InputError
from inspector.base.jsontext import dumps, escape_unprintable, loads
from inspector.base.values import as_list, dig
from inspector.editing.draft import Edit, Unfinished
from inspector.editing.saving import standalone, text_of

# Past these the in-app editor lags behind the typing.
MOST_CHARACTERS = 100_000
_LONGEST_LINE = 10_000


def is_large(text: str) -> bool:
    longest_line = max(map(len, text.split("\n")))
    return len(text) > MOST_CHARACTERS or longest_line > _LONGEST_LINE


class Buffer(ABC):
    """Part of a request as text. API keys and MCP tokens are masked on the way out, and put back on the way in."""

    is_json = True
    placeholder = ""  # shown while the editor is empty, and never part of the text

    def __init__(self, request: Request, cursor: Path, title: str, text: str) -> None:
        self.request = request
        self.cursor = cursor
        self.title = title
        self._masks: dict[str, str] = {}
        self.text = self.masked(text)

    @property
    def heading(self) -> str:
        return f"editing {self.title} as JSON" if self.is_json else f"editing {self.title}"

    def edit(self, text: str) -> Edit:
        """The edit that the text amounts to.

        Raises `InputError`, with the line and column, while the text cannot be read.
        """
        if text == self.text:
            return self._edit_to(self.request)
        return self._read(self._unmasked(text))

    def unfinished(self, text: str | None) -> Unfinished:
        """What `reopened` needs to go on from `text`."""
        return Unfinished(form="json" if self.is_json else "text", path=self.cursor, text=text and self._unmasked(text))

    def masked(self, text: str) -> str:
        return key_pattern().sub(self._mask, text)

    def _unmasked(self, text: str) -> str:
        for key, mask in self._masks.items():
            text = text.replace(mask, key)
        return text

    def _mask(self, key: re.Match[str]) -> str:
        return self._masks.setdefault(key[0], f"<hidden key {len(self._masks) + 1}>")

    def _edit_to(self, request: Request) -> Edit:
        return Edit(request=request, path=self.cursor, label=f"edit {self.title}")

    @abstractmethod
    def _read(self, text: str) -> Edit: ...


class WholeRequestBuffer(Buffer):
    def __init__(self, request: Request, cursor: Path) -> None:
        text = escape_unprintable(text_of(hide_tokens(standalone(request))))
        super().__init__(request, cursor, "the whole request", text)

    def unfinished(self, text: str | None) -> Unfinished:
        return replace(super().unfinished(text), form="request")

    def _read(self, text: str) -> Edit:
        loads(text)  # its errors name the line and the column
        envelope = standalone(self.request).envelope  # without what the text now says
        edited = Request.parse(self.request.pool, text.encode(), envelope)
        return self._edit_to(restore_tokens(edited, self.request))


class SettingsBuffer(Buffer):
    def __init__(self, request: Request) -> None:
        settings = hide_tokens(standalone(request)).settings
        super().__init__(request, (), "the settings", dumps(settings, indent=2))

    def _read(self, text: str) -> Edit:
        settings = loads(text)
        if not isinstance(settings, dict):
            raise InputError("the settings are a JSON object", line=1, column=1)
        edited = standalone(self.request)
        removed = edited.settings.keys() - settings.keys()
        edited = edited.drop(*removed)
        for key, value in settings.items():
            edited = edited.set((key,), value)
        if settings:
            edited = replace(edited, bare=False)
        return self._edit_to(restore_tokens(edited, self.request))


class JsonBuffer(Buffer):
    def __init__(self, request: Request, path: Path) -> None:
        super().__init__(request, path, spell(path), dumps(request.get(*path), indent=2))

    def _read(self, text: str) -> Edit:
        return self._edit_to(self.request.set(self.cursor, loads(text)))


class TextBuffer(Buffer):
    is_json = False

    def __init__(self, request: Request, cursor: Path, text_path: Path) -> None:
        super().__init__(request, cursor, spell(text_path), request.get(*text_path))
        self._text_path = text_path

    def _read(self, text: str) -> Edit:
        return self._edit_to(self.request.set(self._text_path, text))


class NewTextBuffer(Buffer):
    """The text of something that is being added. While it is blank, nothing is added."""

    is_json = False

    def __init__(
        self, request: Request, cursor: Path, *, title: str, placeholder: str, add: Callable[[str], Edit]
    ) -> None:
        super().__init__(request, cursor, title, "")
        self.placeholder = placeholder
        self._add = add

    def _read(self, text: str) -> Edit:
        if text.isspace():
            return self._edit_to(self.request)
        return self._add(text)


def _only_text_in(request: Request, path: Path) -> Path | None:
    """The one text that a message, block or system prompt consists of."""
    value = request.get(*path)
    if isinstance(value, str):
        return None if has_controls(value) else path  # an editor would show or mangle them; JSON escapes them
    if len(as_list(value)) == 1:
        return _only_text_in(request, (*path, 0))
    if dig(value, "type") == "text":
        return _only_text_in(request, (*path, "text"))
    if dig(value, "role") or dig(value, "type") == "tool_result":
        return _only_text_in(request, (*path, "content"))
    return None


def buffer_for(request: Request, path: Path, *, as_json: bool = False) -> Buffer:
    if not path:
        return SettingsBuffer(request)
    text_path = _only_text_in(request, path)
    if as_json or text_path is None:
        return JsonBuffer(request, path)
    return TextBuffer(request, path, text_path)


def reopened(request: Request, unfinished: Unfinished) -> Buffer:
    if unfinished.form == "request":
        return WholeRequestBuffer(request, unfinished.path)
    return buffer_for(request, unfinished.path, as_json=unfinished.form == "json")
