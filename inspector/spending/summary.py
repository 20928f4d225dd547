"""One session in a few figures."""

from datetime import datetime
from pathlib import Path

from msgspec import Struct


class SessionSummary(Struct):
    file: Path
    id: str = ""
    title: str = ""
    project: str = ""
    start: datetime | None = None
    end: datetime | None = None
    requests: int = 0  # that were billed
    unpriced: int = 0  # those of them whose price is unknown
    estimated: bool = False  # some have no recorded usage, or were simulated
    known_usd: float = 0
    lost_usd: float = 0  # to cache misses
    read_tokens: int = 0
    input_tokens: int = 0

    @property
    def usd(self) -> float | None:
        if self.unpriced and self.unpriced == self.requests:
            return None
        return self.known_usd

    @property
    def hit_rate(self) -> float:
        return self.read_tokens / max(1, self.input_tokens)

    def include(self, other: "SessionSummary") -> None:
        """Adds the other's figures to these."""
        self.requests += other.requests
        self.unpriced += other.unpriced
        self.estimated |= other.estimated
        self.known_usd += other.known_usd
        self.lost_usd += other.lost_usd
        self.read_tokens += other.read_tokens
        self.input_tokens += other.input_tokens
