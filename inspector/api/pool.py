"""The owner of all that the requests of one log have in common."""

from typing import Any, TypeVar

from inspector.api.identity import LONG
from inspector.api.message import LongTexts, Message, Part
from inspector.api.models import Model, load_catalog
from inspector.base.splice import Raw

T = TypeVar("T")

_END = 500  # bytes, which take in the id of a call and the end of an image


class MessagePool:
    """Holds the model table, one object for each distinct message, and the memos of the layers above.

    Every request refers to its pool, and all of it goes when the last of them does.
    """

    def __init__(self) -> None:
        self.catalog = load_catalog()
        self._messages: dict[bytes, Message] = {}
        self._long_messages: dict[tuple[int, bytes, bytes], list[Message]] = {}
        self._long_texts = LongTexts()
        self._parts: dict[bytes, Part] = {}
        self._models: dict[str, Model | None] = {}
        self._memos: dict[type, Any] = {}

    @property
    def message_count(self) -> int:
        return len(self._messages) + len(self._long_messages)

    def message(self, raw: Raw) -> Message:
        text = bytes(raw)
        if len(text) >= LONG:
            return self._long_message(text)
        message = self._messages.get(text)
        if message is None:
            message = self._messages.setdefault(text, Message(text))
        return message

    def _long_message(self, text: bytes) -> Message:
        """The one object for a long message, found by its length and ends so that the pool need not hold its bytes."""
        candidates = self._long_messages.setdefault((len(text), text[:_END], text[-_END:]), [])
        for message in candidates:
            if message.raw == text:
                return message
        candidates.append(Message(text, self._long_texts))
        return candidates[-1]

    def part(self, raw: Raw) -> Part:
        """The one object for the value of a field other than `messages`."""
        text = bytes(raw)
        part = self._parts.get(text)
        if part is None:
            part = self._parts.setdefault(text, Part(text))
        return part

    def model(self, spelling: str) -> Model | None:
        if spelling not in self._models:
            self._models[spelling] = self.catalog.model(spelling)
        return self._models[spelling]

    def drop_memos(self) -> None:
        """Frees the memos, which refer back to the pool and would otherwise wait for a full garbage collection."""
        self._memos = {}

    def memo(self, kind: type[T]) -> T:
        """This pool's one instance of `kind`, made on first use."""
        if kind not in self._memos:
            self._memos.setdefault(kind, kind())
        found: T = self._memos[kind]
        return found
