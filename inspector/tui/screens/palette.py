"""The command palette: the keys that apply now, found by what they do."""

from textual.fuzzy import FuzzySearch

from inspector.present.spans import Spans
from inspector.tui.keys import KEYS, Key, shown
from inspector.tui.modes import Situation
from inspector.tui.screens.dialogs import Choose

_KEY_COLUMN = 13


def palette(situation: Situation) -> Choose[Key]:
    names = {key: f"{group}: {key.help}" for group, keys in KEYS.items() for key in keys if key.applies(situation)}
    fuzzy = FuzzySearch()

    def matching(text: str) -> list[Key]:
        words = text.lower().split()
        literal = [key for key, name in names.items() if all(word in name.lower() for word in words)]
        if literal:
            return literal
        scores = {key: fuzzy.match(text, name)[0] for key, name in names.items()}
        return sorted((key for key in names if scores[key]), key=lambda key: -scores[key])

    def describe(key: Key) -> Spans:
        group, _, what = names[key].partition(" ")
        return (" ".join(shown(key)).ljust(_KEY_COLUMN), "key"), (f"{group} ", "dim"), (what, "")

    dialog = Choose("Commands", matching, describe)
    dialog.add_class("palette")
    return dialog
