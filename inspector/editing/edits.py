"""Edits to what is already there. Each takes the path under the cursor, and says so if it does not apply there."""

from inspector.api.errors import InputError
from inspector.api.message import TURN_SCOPED, Block, as_blocks
from inspector.api.path import Path, index_in, spell
from inspector.api.request import Request
from inspector.api.values import Json, as_list
from inspector.editing.draft import Edit
from inspector.prompt.features import missing_betas
from inspector.prompt.prompt import Prompt, takes_marker, ttl_of
from inspector.rules.breakpoints import marker_path


def with_needed_betas(before: Request, after: Request) -> Request:
    """Adds the betas for what an edit brought in. A bare array has no place for them: sending adds them."""
    used, already = Prompt(after).features, Prompt(before).features
    missing = missing_betas(used, after.betas or (), after)
    return after.with_betas(missing.values()) if missing.keys() - already.keys() and not after.bare else after


def _item(path: Path, verb: str) -> tuple[Path, int]:
    if not path or not isinstance(path[-1], int):
        raise InputError(f"Put the cursor on a message, a block or a tool to {verb} it.")
    return path[:-1], path[-1]


def delete(request: Request, path: Path) -> Edit:
    if path not in (("tools",), ("system",)):
        _item(path, "delete")
    return Edit(request.delete(path), path, f"delete {spell(path)}")


def duplicate(request: Request, path: Path) -> Edit:
    parent, n = _item(path, "duplicate")
    if parent == ("messages",):
        edited = request.spliced(n, n, request.messages[n])
    else:
        edited = request.updated(parent, lambda items: [*items[: n + 1], *items[n:]])
    return Edit(edited, (*parent, n + 1), f"duplicate {spell(path)}")


def move(request: Request, path: Path, by: int) -> Edit:
    parent, n = _item(path, "move")
    size = len(request.messages) if parent == ("messages",) else len(as_list(request.get(*parent)))
    if not 0 <= n + by < size:
        raise InputError(f"{spell(path)} is already {'first' if by < 0 else 'last'}.")

    def swap(items: list[Json]) -> list[Json]:
        return [items[{n: n + by, n + by: n}.get(k, k)] for k in range(size)]

    edited = request.moved(n, n + by + (by > 0)) if parent == ("messages",) else request.updated(parent, swap)
    return Edit(edited, (*parent, n + by), f"move {spell(path)}")


def cut(request: Request, path: Path) -> Edit:
    index = index_in("messages", path)
    if index is None or index == len(request.messages) - 1:
        raise InputError("Put the cursor on the last message to keep; all after it are cut.")
    return Edit(request.spliced(index + 1, len(request.messages)), path, f"cut after messages.{index}")


def _marker_at(request: Request, path: Path) -> Path:
    """On the settings, the automatic one. On a whole section, that of its last marked or markable block."""
    if not path:
        return ("cache_control",)
    holder = (*path, "content") if path[0] == "messages" and len(path) == 2 else path
    if isinstance(holder[-1], int):
        holder, candidates = holder[:-1], [int(holder[-1])]
    else:
        candidates = list(reversed(range(len(as_blocks(request.get(*holder))))))
    values = as_blocks(request.get(*holder))
    blocks = {n: Block(values[n]) for n in candidates}
    marked = (n for n, block in blocks.items() if block.marker is not None)
    markable = (n for n, block in blocks.items() if block.fields and takes_marker(block))
    if (n := next(marked, next(markable, None))) is None:
        raise InputError(f"Nothing in {spell(path)} can take a breakpoint.")
    return marker_path(request, (*holder, n))


def toggle_breakpoint(request: Request, path: Path) -> Edit:
    marker = _marker_at(request, path)
    place = spell(marker[:-1]) or "the request"
    if request.get(*marker) is not None:
        return Edit(request.delete(marker), path, f"remove the breakpoint from {place}")
    return Edit(request.set(marker, {"type": "ephemeral"}), path, f"put a breakpoint on {place}")


def toggle_ttl(request: Request, path: Path) -> Edit:
    marker = _marker_at(request, path)
    if ttl_of(request.get(*marker)) == "1h":
        return Edit(request.delete((*marker, "ttl")), path, "make the breakpoint last 5 minutes")
    return Edit(request.set(marker, {"type": "ephemeral", "ttl": "1h"}), path, "make the breakpoint last an hour")


def toggle_clear_at(request: Request, path: Path) -> Edit:
    index = index_in("messages", path)
    if index is None or request.messages[index].role != "system":
        raise InputError("Only a system message can be turn-scoped.")
    field = ("messages", index, "clear_at")
    if request.messages[index].turn_scoped:
        return Edit(request.delete(field), path, f"make messages.{index} last")
    return Edit(with_needed_betas(request, request.set(field, TURN_SCOPED)), path, f"make messages.{index} turn-scoped")
