"""Part of a request as text for an editor, and that text back into the request."""

import re

from msgspec.structs import replace

from inspector.api.errors import InputError
from inspector.api.jsontext import dumps, escape_unprintable, loads
from inspector.api.path import Path, spell
from inspector.api.request import Request
from inspector.api.secrets import API_KEY, hide_tokens, restore_tokens
from inspector.api.values import as_list, dig
from inspector.api.wording import has_controls
from inspector.editing.saving import standalone, text_of

# Past these the in-app editor lags behind the typing.
MOST_CHARACTERS, _LONGEST_LINE = 100_000, 10_000


class Buffer:
    """The whole request as JSON. API keys and MCP tokens are masked on the way out, and put back on the way in."""

    suffix = ".json"

    def __init__(self, request: Request, path: Path = ()) -> None:
        self.request, self.path = request, path
        self._masks: dict[str, str] = {}
        self.text = API_KEY.sub(self._mask, self._write())

    @property
    def title(self) -> str:
        return "the whole request"

    @property
    def is_large(self) -> bool:
        return len(self.text) > MOST_CHARACTERS or max(map(len, self.text.split("\n"))) > _LONGEST_LINE

    def apply(self, text: str) -> Request:
        """Raises `InputError`, with the line and column, while the text cannot be read."""
        if text == self.text:
            return self.request
        for key, mask in self._masks.items():
            text = text.replace(mask, key)
        return self._read(text)

    def _mask(self, key: re.Match[str]) -> str:
        return self._masks.setdefault(key[0], f"sk-ant-<hidden {len(self._masks) + 1}>")

    def _write(self) -> str:
        return escape_unprintable(text_of(hide_tokens(standalone(self.request))))

    def _read(self, text: str) -> Request:
        loads(text)
        envelope = replace(self.request.envelope, betas=self.request.envelope.betas and ())
        return restore_tokens(Request.parse(self.request.analysis, text.encode(), envelope), self.request)


class SettingsBuffer(Buffer):
    title = "the settings"

    def _write(self) -> str:
        return dumps(hide_tokens(standalone(self.request)).settings, indent=2)

    def _read(self, text: str) -> Request:
        if not isinstance(settings := loads(text), dict):
            raise InputError("the settings are a JSON object", 1, 1)
        edited = standalone(self.request)
        edited = edited.drop(*(edited.settings.keys() - settings.keys()))
        for key, value in settings.items():
            edited = edited.set((key,), value)
        return restore_tokens(replace(edited, bare=edited.bare and not settings), self.request)


class JsonBuffer(Buffer):
    @property
    def title(self) -> str:
        return spell(self.path)

    def _write(self) -> str:
        return dumps(self.request.get(*self.path), indent=2)

    def _read(self, text: str) -> Request:
        return self.request.set(self.path, loads(text))


class TextBuffer(JsonBuffer):
    suffix = ".txt"

    def _write(self) -> str:
        return str(self.request.get(*self.path))

    def _read(self, text: str) -> Request:
        return self.request.set(self.path, text)


def _text_in(request: Request, path: Path) -> Path | None:
    """The one text that a message, block or system prompt consists of."""
    value = request.get(*path)
    if isinstance(value, str):
        return None if has_controls(value) else path  # an editor would show or mangle them; JSON escapes them
    if len(as_list(value)) == 1:
        return _text_in(request, (*path, 0))
    if dig(value, "type") == "text":
        return _text_in(request, (*path, "text"))
    holds_text = dig(value, "role") or dig(value, "type") == "tool_result"
    return _text_in(request, (*path, "content")) if holds_text else None


def buffer_for(request: Request, path: Path, *, as_json: bool = False) -> Buffer:
    if not path:
        return SettingsBuffer(request)
    text = None if as_json else _text_in(request, path)
    return TextBuffer(request, text) if text else JsonBuffer(request, path)
