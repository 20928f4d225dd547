"""Finds the line of the user's own code that writes the text at which a request lost the cache."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from inspector.api.message import as_blocks
from inspector.api.request import Request
from inspector.api.wording import common_start
from inspector.base.files import walk
from inspector.base.matching import unmatched
from inspector.base.regex import Regex
from inspector.base.values import Json, as_text, children, dig
from inspector.cache.misses import Miss
from inspector.cache.reasons import Reason
from inspector.prompt.tools import name_of

_NOT_SOURCE_FILES = (".jsonl", ".har", ".log", ".lock", ".map")  # logs hold the text too, and say nothing of its origin
_LARGEST_FILE = 1_000_000  # bytes: larger files are data
_REACH = 300  # characters on either side of the difference
_SHORTEST = 5  # characters: "Now: " is about the least that labels a value
_MOST_PLACES = 3  # a phrase found more often is too common to point anywhere
# What a program fills in, or what its source may spell with an escape.
_NOT_LITERAL = Regex(r"[^\s=(\[<>]*\d\S*|[\n\t\"'\\]")


class SourceTree:
    """The user's code. It reads the files once, and only if there is a miss to place."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._places: dict[str, list[str]] = {}

    def places_of(self, miss: Miss, request: Request) -> list[str]:
        """The places, such as "agent.py:14", of the fixed text nearest to the first difference.

        Empty if it is in no file.
        """
        if miss.earlier is None:
            return []
        for phrase in _phrases(miss.reason, miss.earlier.request, request):
            if phrase not in self._places:
                self._places[phrase] = self._search(phrase)
            if 0 < len(self._places[phrase]) <= _MOST_PLACES:
                return self._places[phrase]
        return []

    def _search(self, phrase: str) -> list[str]:
        needle = phrase.encode(errors="replace")
        places = []
        for name, content in self._files.items():
            if needle in content:
                lines = enumerate(content.splitlines(), start=1)
                places += [f"{name}:{number}" for number, line in lines if needle in line]
        return places

    @cached_property
    def _files(self) -> dict[str, bytes]:
        files = {}
        for folder, names in walk(self._folder):
            for name in names:
                path = folder / name
                if content := _source_text(path):
                    files[path.relative_to(self._folder).as_posix()] = content
        return files


def _source_text(path: Path) -> bytes:
    try:
        if path.name.endswith(_NOT_SOURCE_FILES) or not path.is_file() or path.stat().st_size > _LARGEST_FILE:
            return b""
        content = path.read_bytes()
    except OSError:  # a file that cannot be read is not the one that the program was run from
        return b""
    if b"\0" in content:
        return b""
    return content


def _phrases(reason: Reason, old: Request, new: Request) -> Iterator[str]:
    """What to look for, the most telling first."""
    if not reason.path:
        return
    old_value = _value_at(old, reason)
    new_value = _value_at(new, reason)
    if reason.cause in ("model-changed", "setting-changed"):
        yield from _quoted(as_text(new_value))
        return
    if reason.cause == "tools-changed" and dig(old_value, "name") != dig(new_value, "name"):
        old_names = {dig(tool, "name") for tool in as_blocks(old.get("tools")) if as_text(dig(tool, "name"))}
        is_added = isinstance(new_value, dict) and name_of(new_value) not in old_names
        name = as_text(dig(new_value if is_added else old_value, "name"))
        yield from _quoted(name)
        yield from [f"def {name}("] if name else []
        return
    old_text = _first_own_text(old_value, new_value)
    new_text = _first_own_text(new_value, old_value)
    at = common_start(old_text, new_text)
    # Text that was taken out is only in the earlier request.
    for text in sorted([new_text, old_text], key=lambda text: at >= len(text)):
        yield from _phrases_around(text, at)


def _value_at(request: Request, reason: Reason) -> Json:
    """The value at the reason's path. A path may name the one block of a `system` or a `content` that is a string."""
    path = reason.path or ()
    whole = request.get(*path[:-1]) if len(path) > 1 else None
    if isinstance(whole, str):
        return {"text": whole}
    return request.get(*path)


def _quoted(name: str) -> list[str]:
    if name:
        return [f'"{name}"', f"'{name}'"]
    return []


def _first_own_text(value: Json, other: Json) -> str:
    """The first string in `value` that has no match in `other`, or nothing."""
    texts = list(_texts(value))
    return next((texts[index] for index in unmatched(texts, list(_texts(other)))), "")


def _texts(value: Json) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    for key, child in children(value):
        if key not in ("type", "role", "cache_control"):
            yield from _texts(child)


def _phrases_around(text: str, at: int) -> Iterator[str]:
    """The literal runs before and after a place, nearest first. Each comes whole, then ever shorter."""
    start = max(0, at - _REACH)
    near = text[start : at + _REACH]
    at -= start
    cuts = [match.span() for match in _NOT_LITERAL.finditer(near)]
    if not any(begin <= at < end for begin, end in cuts):
        word = next(match for match in re.finditer(r"\S*", near) if match.end() >= at)
        cuts = sorted([*cuts, word.span()])
    runs = zip([0, *(end for _, end in cuts)], [*(begin for begin, _ in cuts), len(near)], strict=True)

    def distance(run: tuple[int, int]) -> tuple[int, bool, int]:
        """How far a run is from the difference.

        A label stands before its value, so on one line that side comes first.
        """
        begin, end = run
        between = near[min(end, at) : max(begin, at)]
        return between.count("\n"), begin > at, len(between)

    for begin, end in sorted(runs, key=distance):
        yield from _shortened(near[begin:end], keep_end=end <= at)


def _shortened(run: str, keep_end: bool) -> Iterator[str]:
    """The run, ever shorter.

    A run may span several literals or hold other variables, so it loses words from its far side.
    """
    words = re.findall(r"\s*\S+\s*", run)
    for count in range(len(words), 0, -1):
        phrase = "".join(words[-count:] if keep_end else words[:count])
        if len(phrase) >= _SHORTEST:
            yield phrase.strip()
