"""Edits to what is already there. Each takes the path under the cursor, and says so if it does not apply there."""

from inspector.api.edits import marker_for, marker_path, with_ttl
from inspector.api.message import TURN_SCOPED, Block, Message, as_blocks
from inspector.api.path import Path, index_in, spell
from inspector.api.request import LISTED, Request
from inspector.base.errors import InputError
from inspector.base.values import as_list
from inspector.editing.draft import Edit
from inspector.prompt.features import missing_betas
from inspector.prompt.prompt import Prompt, takes_marker, ttl_of


def with_needed_betas(before: Request, after: Request) -> Request:
    """Adds the betas for what an edit brought in. A bare array has no place for them: sending adds them."""
    if after.bare:
        return after
    already_used = Prompt(before).features
    missing = missing_betas(Prompt(after).features, after.betas or (), after)
    if missing.keys() <= already_used.keys():
        return after
    return after.with_betas(missing.values())


def with_messages_at(request: Request, start: int, stop: int, *messages: Message) -> Request:
    """The request with new messages in place of those from `start` to `stop`, and with the betas that they need."""
    if request.fields.get("messages", LISTED) is not LISTED:
        raise InputError("`messages` is not an array. Fix that first.")
    return with_needed_betas(request, request.spliced(start, stop, *messages))


def _list_and_index(path: Path, verb: str) -> tuple[Path, int]:
    if not path or not isinstance(path[-1], int):
        raise InputError(f"Put the cursor on a message, a block or a tool to {verb} it.")
    return path[:-1], path[-1]


def delete(request: Request, path: Path) -> Edit:
    if path not in (("tools",), ("system",)):
        _list_and_index(path, "delete")
    return Edit(request.delete(path), path, f"delete {spell(path)}")


def duplicate(request: Request, path: Path) -> Edit:
    parent, index = _list_and_index(path, "duplicate")
    if parent == ("messages",):
        edited = request.spliced(index, index, request.messages[index])
    else:
        items = list(as_list(request.get(*parent)))
        items.insert(index, items[index])
        edited = request.set(parent, items)
    return Edit(edited, (*parent, index + 1), f"duplicate {spell(path)}", source=path)


def move(request: Request, path: Path, by: int) -> Edit:
    """One place down, or with a negative `by` one place up."""
    parent, index = _list_and_index(path, "move")
    items = list(as_list(request.get(*parent)))
    target = index + by
    if target < 0:
        raise InputError(f"{spell(path)} is already first.")
    if target >= len(items):
        raise InputError(f"{spell(path)} is already last.")
    if parent == ("messages",):
        edited = request.moved(max(index, target), before=min(index, target))
    else:
        items.insert(target, items.pop(index))
        edited = request.set(parent, items)
    return Edit(edited, (*parent, target), f"move {spell(path)}", source=path)


def cut(request: Request, path: Path) -> Edit:
    index = index_in("messages", path)
    if index is None or index == len(request.messages) - 1:
        raise InputError("Put the cursor on the last message to keep; all after it are cut.")
    return Edit(request.spliced(index + 1, len(request.messages)), path, f"cut after messages.{index}")


def _marker_at(request: Request, path: Path) -> Path:
    """On the settings, the automatic one. On a whole section, that of its last marked or markable block."""
    if not path:
        return ("cache_control",)
    blocks = _blocks_at(request, path)
    marked = [place for place, block in blocks.items() if block.marker is not None]
    markable = [place for place, block in blocks.items() if block.fields and takes_marker(block)]
    candidates = marked or markable
    if not candidates:
        raise InputError(f"Nothing in {spell(path)} can take a breakpoint.")
    return marker_path(request, candidates[-1])


def _blocks_at(request: Request, path: Path) -> dict[Path, Block]:
    """The block at a path, or all the blocks of a message or a section."""
    if path[0] == "messages" and len(path) == 2:
        path = (*path, "content")
    if isinstance(path[-1], int):
        siblings = as_blocks(request.get(*path[:-1]))
        return {path: Block(siblings[path[-1]])}
    return {(*path, index): Block(value) for index, value in enumerate(as_blocks(request.get(*path)))}


def toggle_breakpoint(request: Request, path: Path) -> Edit:
    marker = _marker_at(request, path)
    place = spell(marker[:-1]) or "the request"
    if request.get(*marker) is not None:
        return Edit(request.delete(marker), path, f"remove the breakpoint from {place}")
    return Edit(request.set(marker, marker_for("5m")), path, f"put a breakpoint on {place}")


def toggle_ttl(request: Request, path: Path) -> Edit:
    marker = _marker_at(request, path)
    if ttl_of(request.get(*marker)) == "1h":
        return Edit(request.delete((*marker, "ttl")), path, "make the breakpoint last 5 minutes")
    return Edit(request.set(marker, with_ttl(request.get(*marker), "1h")), path, "make the breakpoint last an hour")


def toggle_clear_at(request: Request, path: Path) -> Edit:
    index = index_in("messages", path)
    if index is None or request.messages[index].role != "system":
        raise InputError("Only a system message can be turn-scoped.")
    field = ("messages", index, "clear_at")
    if request.messages[index].turn_scoped:
        return Edit(request.delete(field), path, f"make messages.{index} lasting")
    edited = with_needed_betas(request, request.set(field, TURN_SCOPED))
    return Edit(edited, path, f"make messages.{index} turn-scoped")
