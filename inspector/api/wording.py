"""Text for people: untrusted content made harmless, and figures written one way everywhere."""

import re
from itertools import compress, count
from operator import ne

from inspector.api.secrets import hide_keys

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def _picture(match: re.Match[str]) -> str:
    code = ord(match[0])
    return chr(0x2400 + code) if code < 0x20 else "␡" if code == 0x7F else "\ufffd"


def visible(text: str) -> str:
    """All text from a file passes through here before it is shown: no escape sequence or API key survives."""
    return _CONTROLS.sub(_picture, hide_keys(text.replace("\r\n", "\n")))


def with_line_feeds(pasted: str) -> str:
    """Many terminals end the lines of a paste with a carriage return."""
    return re.sub(r"\r\n?", "\n", pasted)


def has_controls(text: str) -> bool:
    return _CONTROLS.search(text) is not None


def excerpt(text: str, limit: int = 60) -> str:
    line = " ".join(hide_keys(text[: limit * 4 + 200]).split())
    return line if len(line) <= limit and len(text) <= limit * 4 + 200 else line[: limit - 1] + "…"


def common_start(first: str, second: str) -> int:
    """How many leading characters the two share."""
    return next(compress(count(), map(ne, first, second)), min(len(first), len(second)))


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith(('s', 'ch')) else 's'}"


def about(tokens: float) -> str:
    """An estimate, marked as one and rounded to three digits."""
    whole = round(tokens)
    return f"~{round(whole, min(0, 3 - len(str(whole)))):,}"


def dollars(amount: float | None, *, estimated: bool = False) -> str:
    if amount is None:
        return "price unknown"
    if 0 < amount < 0.0001:
        return "<$0.0001"
    return f"{'~' if estimated else ''}${amount:,.{4 if 0 < amount < 0.01 else 2}f}"


def duration(seconds: float) -> str:
    units = (("day", 86_400), ("hour", 3_600), ("minute", 60))
    name, length = next(((name, length) for name, length in units if seconds >= 2 * length), ("second", 1))
    return plural(round(seconds / length), name)


def byte_size(size: float) -> str:
    return f"{size / 1e6:.1f} MB" if size >= 1e6 else f"{size / 1e3:.0f} KB" if size >= 1e3 else f"{size:.0f} bytes"


def joined(*facts: str | None) -> str:
    return " · ".join(filter(None, facts))
