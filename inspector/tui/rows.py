"""The rows of the split view and their order. Nothing here walks the whole conversation."""

from typing import NamedTuple

from inspector.api.jsontext import dumps
from inspector.api.path import Path, index_in
from inspector.api.secrets import hide_keys, hide_tokens
from inspector.api.values import Json, as_list
from inspector.editing.view import View
from inspector.present.outline import (
    Entry,
    message_entry,
    reply_entry,
    settings_entry,
    system_entry,
    tool_piece,
    tools_entry,
)
from inspector.present.pieces import Piece
from inspector.session.search import REPLY

PAGE = 6_000  # characters: longer content becomes several rows, so that only what is on screen is laid out


class Spot(NamedTuple):
    path: Path
    page: int = 0


def section_of(path: Path) -> Path:
    """The top-level row that a path lies in. Whatever is no other section is a setting."""
    if index_in("messages", path) is not None:
        return path[:2]
    return path[:1] if path[:1] in (("tools",), ("system",), ("messages",), REPLY) else ()


def child_of(section: Path, n: int) -> Path:
    return (*section, "content", n) if len(section) == 2 else (*section, n)


class Rows:
    """A section is one folded row. Opened, it is a heading and a row for each block or tool, if it has any."""

    def __init__(self, view: View, toggled: set[Path], *, plain: bool) -> None:
        self.view, self.toggled, self.plain = view, toggled, plain
        request = view.request
        self._head: list[Path] = [(), *((key,) for key in ("tools", "system") if key in request.fields)]
        self._tail: list[Path] = ([("messages",)] if not request.messages else []) + ([REPLY] if view.answer else [])
        self._count = len(self._head) + len(request.messages) + len(self._tail)
        self._entries: dict[Path, Entry] = {}
        self._texts: dict[Path, tuple[str, str]] = {}

    # Content

    def value(self, path: Path) -> Json:
        if path == REPLY:
            answer = self.view.answer
            return answer and ({"role": "assistant", "content": answer.content} if answer.content else answer.response)
        return self.view.request.get(*path) if path else hide_tokens(self.view.request).settings

    def items(self, section: Path) -> list[Json]:
        if section in ((), ("messages",), REPLY):
            return []
        return as_list(self.view.request.get(*child_of(section, 0)[:-1]))

    def entry(self, section: Path) -> Entry:
        if section not in self._entries:
            self._entries[section] = self._entry(section)
        return self._entries[section]

    def _entry(self, section: Path) -> Entry:
        view, prompt = self.view, self.view.prompt
        match section:
            case ("messages", int(index)) if index < prompt.count:
                return message_entry(prompt, index)
            case ("messages", index):
                note = "the model wrote this reply from what is above" if index == prompt.count else "comes later"
                return Entry(section, "", [Piece(section, "note", note=note)])
            case ("messages",):
                return Entry(
                    section, "", [Piece(section, "note", note="no messages yet: i types one, a adds any kind")]
                )
            case ("reply",):
                return reply_entry(view.answer.content if view.answer else [])
            case ("tools",):
                return tools_entry(prompt)
            case ("system",):
                return system_entry(prompt)
        settings = Piece(section, "note", note=f"settings: {', '.join(view.request.settings) or 'none'}")
        return Entry(section, "", settings_entry(prompt).pieces or [settings])

    def pieces(self, path: Path) -> list[Piece]:
        section = section_of(path)
        if path == section:
            return self.entry(section).pieces
        if section == ("tools",):
            return [tool_piece(self.view.prompt, int(path[1]))]
        pieces = self.entry(section).pieces
        return [piece for piece in pieces if piece.path == path]

    def texts(self, path: Path) -> tuple[str, str]:
        """The JSON and the readable text of a row that is shown in full."""
        if path not in self._texts:
            text = "\n".join(piece.text for piece in self.pieces(path) if piece.text)
            self._texts[path] = hide_keys(dumps(self.value(path), indent=2)), hide_keys(text)
        return self._texts[path]

    # Folding

    def is_open(self, path: Path) -> bool:
        """A block opens with its message. A tool does not, since there can be thousands."""
        opens_with_section = path != section_of(path) and path[0] != "tools"
        return (path in self.toggled) != opens_with_section

    def is_heading(self, path: Path) -> bool:
        return path == section_of(path) and self.is_open(path) and bool(self.items(path))

    def is_full(self, path: Path) -> bool:
        return self.is_open(path) and path != REPLY and not self.is_heading(path)

    def pages(self, path: Path) -> int:
        return 1 + max(map(len, self.texts(path))) // PAGE if self.is_full(path) else 1

    # Order

    def _section(self, position: int) -> Path:
        index = position - len(self._head)
        beyond = index - len(self.view.request.messages)
        return self._head[position] if index < 0 else ("messages", index) if beyond < 0 else self._tail[beyond]

    def position(self, path: Path) -> int:
        """Of the section that holds the path, or of the nearest one."""
        section = section_of(path)
        if section in self._head:
            return self._head.index(section)
        if len(section) == 2:
            return len(self._head) + max(0, min(int(section[1]), len(self.view.request.messages) - 1))
        return self._count - 1 if section == REPLY else len(self._head) if section == ("messages",) else 0

    def order(self, spot: Spot) -> tuple[int, int, int]:
        child = -1 if spot.path == section_of(spot.path) else int(spot.path[-1])
        return self.position(spot.path), child, spot.page

    def progress(self, spot: Spot) -> float:
        return self.position(spot.path) / max(1, self._count - 1)

    def _is_hidden(self, section: Path) -> bool:
        return self.plain and not any(
            piece.title or piece.text for piece in self.entry(section).pieces if section != REPLY
        )

    def _shown(self, position: int, direction: int) -> Path | None:
        sections = map(self._section, range(position, self._count if direction > 0 else -1, direction))
        return next((section for section in sections if not self._is_hidden(section)), None)

    def _end_of(self, path: Path) -> Spot:
        path = child_of(path, len(self.items(path)) - 1) if self.is_heading(path) else path
        return Spot(path, self.pages(path) - 1)

    def edge(self, direction: int) -> Spot:
        section = self._shown(0 if direction < 0 else self._count - 1, -direction) or ()
        return Spot(section) if direction < 0 else self._end_of(section)

    def after(self, spot: Spot) -> Spot | None:
        (position, child, page), section = self.order(spot), section_of(spot.path)
        if page + 1 < self.pages(spot.path):
            return Spot(spot.path, page + 1)
        if self.is_open(section) and child + 1 < len(self.items(section)):
            return Spot(child_of(section, child + 1))
        following = self._shown(position + 1, 1)
        return None if following is None else Spot(following)

    def before(self, spot: Spot) -> Spot | None:
        (position, child, page), section = self.order(spot), section_of(spot.path)
        if page:
            return Spot(spot.path, page - 1)
        if child >= 0:
            return self._end_of(child_of(section, child - 1)) if child else Spot(section)
        previous = self._shown(position - 1, -1)
        return None if previous is None else self._end_of(previous)

    def nearest(self, spot: Spot) -> Spot:
        """The row that shows a path, even if an edit has since removed it."""
        position = self.position(spot.path)
        found = (self._shown(position, direction) for direction in (1, -1))
        path = next((section for section in found if section is not None), ())
        depth = len(child_of(path, 0))
        if (
            self.is_heading(path)
            and spot.path[: len(path)] == path
            and isinstance(n := (*spot.path, "", "")[depth - 1], int)
        ):
            path = child_of(path, min(n, len(self.items(path)) - 1))
        return Spot(path, min(spot.page, self.pages(path) - 1) if path == spot.path else 0)
