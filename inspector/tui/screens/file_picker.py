"""The dialog that finds a file by a few letters of its path."""

import os
from itertools import islice
from pathlib import Path

from textual.fuzzy import FuzzySearch

from inspector.editing.recent import files_under, recent_files, short_name
from inspector.tui.screens.dialogs import Choose

# These three keep a keystroke under 100 ms in a large tree.
_FILES_SEARCHED = 20_000
_MATCHES_RANKED = 300
_RANKED_TAIL = 60  # characters at the end of a path


def nearby_files() -> list[str]:
    return [*map(short_name, recent_files()), *islice(files_under(Path()), _FILES_SEARCHED)]


def file_picker(files: list[str]) -> Choose[str]:
    fuzzy = FuzzySearch()

    def matching(text: str) -> list[str]:
        if not text:
            return list(dict.fromkeys(files))
        candidates = (name for name in files if _has_in_order(name.lower(), text.lower()))
        found = list(islice(candidates, _MATCHES_RANKED))
        found.sort(key=lambda name: fuzzy.match(text, name[-_RANKED_TAIL:])[0], reverse=True)
        if os.path.exists(os.path.expanduser(text)):
            found.insert(0, text)
        return list(dict.fromkeys(found))

    return Choose("Open a file here, or type any path", matching, lambda name: ((name, ""),))


def _has_in_order(name: str, letters: str) -> bool:
    position = -1
    for letter in letters:
        position = name.find(letter, position + 1)
        if position < 0:
            return False
    return True
