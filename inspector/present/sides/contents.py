"""What the rows of one view hold. Each section is described once, when it first comes on screen."""

from collections.abc import Hashable
from functools import cached_property

from msgspec.structs import replace

from inspector.api.message import Block, blocks_of
from inspector.api.path import (
    MESSAGES,
    REPLY,
    SETTINGS,
    SYSTEM,
    TOOLS,
    Path,
    block_number,
    blocks_path,
    index_in,
    section_of,
)
from inspector.api.secrets import hide_keys, hide_tokens
from inspector.base.jsontext import dumps
from inspector.base.values import Json, as_list, dig
from inspector.editing.view import View
from inspector.present.request import array
from inspector.present.request.array import OutlineLine
from inspector.present.request.block_pieces import call_name
from inspector.present.request.piece import Piece, content_of, unfolded
from inspector.present.request.seen import SeenPrompt, SeenSection, no_messages, reply_section
from inspector.present.request.sizes import CacheExtent, size_label
from inspector.present.spans import Span, Spans, stacked, text_of

_ROLES = ("user", "assistant", "system", "tools", "reply", "failed")


def role_style(role: str) -> str:
    """The style in which the role of a message or a section is named."""
    if role.lower() in _ROLES:
        return role.lower()
    return "bold"


class Contents:
    def __init__(self, view: View, *, names_keys: bool = True) -> None:
        """It `names_keys` of the app where they are the way on, which would mean nothing in an export."""
        self.view = view
        self._names_keys = names_keys
        self.seen = SeenPrompt(view.prompt, view.lost if view.at is None else ())
        self._sections: dict[Path, SeenSection] = {}
        self._pieces: dict[Path, dict[Path, list[Piece]]] = {}
        self._written: dict[Path, str] = {}
        self._whole: dict[tuple[Path, bool], Spans] = {}

    @cached_property
    def cache_extent(self) -> CacheExtent:
        view = self.view
        if view.forecast is None or view.at is not None:
            return CacheExtent()
        recorded = None if view.effect else view.report.exchange.usage
        return CacheExtent.of(view.sized, view.forecast, recorded)

    def likeness(self, section: Path) -> Hashable | None:
        """A key that is equal wherever a section reads the same and has the same estimated size, if there is one."""
        prompt = self.view.prompt
        if section == TOOLS:
            changes = ((name, tool.how, tool.since[:2]) for name, tool in prompt.step.tools.changed.items())
            return prompt.declared, *changes
        index = index_in("messages", section)
        if index is None or index <= prompt.first_shown:  # the size of the first includes what the API adds
            return None
        likeness = self.seen.likeness(index)
        if likeness is None:
            return None
        return likeness, prompt.tokenizer, prompt.steps[index].speaker

    # The array's side

    def value(self, path: Path) -> Json:
        view = self.view
        if path == SETTINGS:
            return hide_tokens(view.request).settings
        if section_of(path) != REPLY:
            return view.request.get(*path)
        if path != REPLY:
            return dig(self.items(REPLY), *path[1:])
        if view.answer and view.answer.content:
            return {"role": "assistant", "content": view.answer.content}
        if view.answer:
            return view.answer.response
        return None

    def written(self, path: Path) -> str:
        """A row's JSON, whole and indented."""
        if path not in self._written:
            self._written[path] = hide_keys(dumps(self.value(path), indent=2))
        return self._written[path]

    def items(self, section: Path) -> list[Json]:
        """The blocks or tools of a section, if it has them as a list."""
        if section in (SETTINGS, MESSAGES):
            return []
        if section == REPLY:
            if self.view.answer:
                return self.view.answer.content
            return []
        return as_list(self.view.request.get(*blocks_path(section)))

    def leading_lines(self, section: Path) -> list[OutlineLine]:
        """The outline of all that a section has beside its content."""
        if section == SETTINGS:
            return array.settings_lines(hide_tokens(self.view.request))
        index = index_in("messages", section)
        if index is None:
            return []
        return array.message_lines(self.view.request.messages[index])

    def written_role(self, section: Path) -> Span:
        """What the array's side calls a section."""
        if section == SETTINGS:
            return "settings", "dim"
        index = index_in("messages", section)
        name = str(section[0]) if index is None else self.view.request.messages[index].role or "?"
        return name, role_style(name)

    def outline(self, path: Path) -> list[OutlineLine]:
        """The outline of a block or a tool, or of a section's content as a whole."""
        number = block_number(path)
        if number is None:
            return self._content_lines(path)
        return [self._item_line(section_of(path), number)]

    def _content_lines(self, section: Path) -> list[OutlineLine]:
        """The outline of content that is not listed block by block."""
        if section in (SETTINGS, REPLY):
            return []
        content = self.view.request.get(*blocks_path(section))
        if section == TOOLS and isinstance(content, list):
            tools = self.view.prompt.declared.section
            last_marker = next((tools.blocks[index].marker for index in reversed(tools.marked)), None)
            return [array.list_line(content, last_marker)]
        if content in (None, []) and self.leading_lines(section):
            return []
        if isinstance(content, list):
            return [array.list_line(content)]
        return [array.value_line(content)]

    def _item_line(self, section: Path, number: int) -> OutlineLine:
        block = self._blocks(section)[number]
        if section == TOOLS:
            return array.tool_line(block)
        index = index_in("messages", section)
        if index is not None and (call := self.seen.call_answered_by(index, number)):
            return array.block_line(block, call_name(call))
        return array.block_line(block)

    def _blocks(self, section: Path) -> tuple[Block, ...]:
        prompt = self.view.prompt
        if section == TOOLS:
            return prompt.declared.section.blocks
        if section == SYSTEM:
            return prompt.system.blocks
        if section == REPLY:
            return blocks_of(self.items(REPLY))
        return prompt.request.messages[int(section[1])].blocks

    # The model's side

    @property
    def seen_title(self) -> str:
        if self.view.at is None:
            return "what the model sees"
        return f"what the model saw for messages.{self.view.at}"

    def section(self, section: Path) -> SeenSection:
        if section not in self._sections:
            self._sections[section] = self._describe(section)
        return self._sections[section]

    def pieces(self, path: Path) -> list[Piece]:
        """The pieces of a whole section, or of one block or tool."""
        section = section_of(path)
        number = block_number(path)
        if number is None:
            return self.section(section).pieces
        if section == TOOLS:
            return [self.seen.tool(number)]
        return self._by_path(section).get(path, [])

    def own_pieces(self, section: Path) -> list[Piece]:
        """The pieces that belong to no one block, such as a change of effort."""
        return self._by_path(section).get(section, [])

    def folded_pieces(self, path: Path) -> list[Piece]:
        """The pieces of a block where its section has no heading, so that the first bears the section's own."""
        if block_number(path) == 0:
            return [*self.own_pieces(section_of(path)), *self.pieces(path)]
        return self.pieces(path)

    def text(self, path: Path) -> str:
        """What the model reads of a row."""
        return text_of(stacked(filter(None, map(content_of, self.pieces(path)))))

    def whole(self, path: Path, *, plain: bool) -> Spans:
        """All of the right side of an open row."""
        if (path, plain) not in self._whole:
            pieces = self.pieces(path)
            parts = map(content_of if plain else unfolded, pieces)
            self._whole[path, plain] = stacked(filter(None, parts))
        return self._whole[path, plain]

    def is_absent(self, path: Path) -> bool:
        """Whether nothing of a row or a block reaches the model."""
        pieces = self.pieces(path)
        return bool(pieces) and all(piece.absence for piece in pieces)

    def size(self, path: Path) -> str:
        if self.is_absent(path):
            return "0"
        return size_label(self.view.prompt, path)

    def is_later(self, path: Path) -> bool:
        """Whether the model had not seen this yet, at the earlier turn that is in view."""
        index = index_in("messages", path)
        return index is not None and index >= self.view.prompt.count

    def _by_path(self, section: Path) -> dict[Path, list[Piece]]:
        if section not in self._pieces:
            by_path = self._pieces[section] = {}
            for piece in self.section(section).pieces:
                by_path.setdefault(piece.path, []).append(piece)
        return self._pieces[section]

    def _describe(self, section: Path) -> SeenSection:
        if section == SETTINGS:
            return self.seen.settings()
        if section == TOOLS:
            return self.seen.tools()
        if section == SYSTEM:
            return self.seen.system()
        if section == REPLY:
            reply = reply_section(self.items(REPLY))
            if self.view.answer and self.view.answer.failed:
                return replace(reply, role="failed")
            return reply
        if section == MESSAGES:
            return no_messages(is_new=self._names_keys and not self.view.prompt.is_approximate)
        return self.seen.message(int(section[1]))
