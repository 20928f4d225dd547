"""Fits the estimates for a prompt to its recorded size."""

from msgspec import Struct


class Calibration(Struct, frozen=True):
    """It holds for as much content as was measured. What an edit adds beyond that keeps its plain estimate."""

    estimated: float = 0
    unknown: int = 0  # parts of unknown size
    scale: float = 1
    per_unknown: float = 0
    offset: float = 0  # the system prompt and tools that a transcript leaves out

    @classmethod
    def fitted(cls, estimated: float, unknown: int, recorded: int, *, incomplete: bool) -> "Calibration":
        missing = recorded - estimated
        if missing > 0 and incomplete:
            return cls(estimated=estimated, offset=missing)
        if missing > 0 and unknown:
            return cls(estimated=estimated, unknown=unknown, per_unknown=missing / unknown)
        return cls(estimated=estimated, scale=recorded / max(estimated, 1))

    def size(self, estimated: float, unknown: int) -> int:
        measured = min(estimated, self.estimated)
        added = estimated - measured
        hidden = min(unknown, self.unknown) * self.per_unknown
        return round(measured * self.scale + added + hidden + self.offset)


UNCALIBRATED = Calibration()
