"""The tabs of the panel, and the keys that lead to them."""

from enum import IntEnum

PANEL_KEY = "t"


class Tab(IntEnum):
    """A tab's value is the digit that chooses it."""

    IN_FORCE = 1
    CACHE = 2
    TOKENS = 3
    COST = 4
    TIME = 5
    REMEDIES = 6
    COMPACTIONS = 7

    @property
    def title(self) -> str:
        return self.name.lower().replace("_", " ")

    @property
    def keys(self) -> tuple[str, str]:
        """What to press on the main screen, one after the other."""
        return PANEL_KEY, str(self.value)
