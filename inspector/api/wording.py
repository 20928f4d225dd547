"""Text for people: untrusted content made harmless, and figures written one way everywhere."""

import re
from bisect import bisect_left
from collections.abc import Sequence

from inspector.api.secrets import hide_keys
from inspector.base.regex import Regex

# Control characters, marks that reverse the text's direction, and lone surrogates.
_CONTROLS = Regex("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_CONTROL_PICTURES = 0x2400  # where Unicode's pictures of the characters below the space begin
_DELETE = 0x7F
KEY_MARGIN = 200  # characters read past an excerpt, so that a key which straddles its end is still recognised
_SIGNIFICANT_DIGITS = 3  # of an estimate
_LEAST_SHOWN = 0.0001  # dollars
_CENT = 0.01
_COUNTED_IN_CENTS = 0.25  # dollars: in a bill of this size, parts of a cent only make the columns ragged
_RANGES_SHOWN = 6  # more would not fit a line
_TIME_UNITS = (("day", 86_400), ("hour", 3_600), ("minute", 60))


def _picture(match: re.Match[str]) -> str:
    code = ord(match[0])
    if code < ord(" "):
        return chr(_CONTROL_PICTURES + code)
    if code == _DELETE:
        return "␡"
    return "\ufffd"


def visible(text: str) -> str:
    """The text with no escape sequence or API key left. All text from a file passes through here to be shown."""
    text = hide_keys(text.replace("\r\n", "\n"))
    if text.isprintable():  # as nearly all is, and the pattern is slow to compile
        return text
    return _CONTROLS.sub(_picture, text)


def with_line_feeds(pasted: str) -> str:
    """Pasted text with line feeds, where many terminals send carriage returns."""
    return re.sub(r"\r\n?", "\n", pasted)


def has_controls(text: str) -> bool:
    return _CONTROLS.search(text) is not None


def excerpt(text: str, limit: int = 60) -> str:
    """The start of a text on one line, however long the text is."""
    start = text[: limit * 4 + KEY_MARGIN]  # runs of white space shrink, so more is read than is kept
    line = " ".join(hide_keys(start).split())
    if len(line) <= limit and len(start) == len(text):
        return line
    return line[: limit - 1] + "…"


def common_start(first: str, second: str) -> int:
    """How many leading characters the two share."""
    positions = range(min(len(first), len(second)))
    return bisect_left(positions, True, key=lambda last: not first.startswith(second[: last + 1]))


def plural(number: int, noun: str) -> str:
    if number == 1:
        return f"1 {noun}"
    ending = "es" if noun.endswith(("s", "ch")) else "s"
    return f"{number:,} {noun}{ending}"


def about(tokens: float) -> str:
    """An estimate, marked as one and rounded."""
    whole = round(tokens)
    dropped_digits = max(0, len(str(whole)) - _SIGNIFICANT_DIGITS)
    return f"~{round(whole, -dropped_digits):,}"


def token_figure(tokens: float, *, estimated: bool) -> str:
    """A number of tokens, to the last digit unless it is an estimate."""
    if estimated and tokens:
        return about(tokens)
    return f"{tokens:,.0f}"


def dollars(amount: float | None, *, estimated: bool = False, decimals: int = 2, part_of: float = 0) -> str:
    """An amount of money, in cents unless it is less than one.

    Amounts that are compared may ask for more `decimals`. `part_of` is the bill in whose columns it stands.
    """
    if amount is None:
        return "price unknown"
    least = _CENT if part_of >= _COUNTED_IN_CENTS else _LEAST_SHOWN
    if 0 < amount < least:
        return f"<${least:g}"
    if 0 < amount < _CENT:
        decimals = 4
    sign = "~" if estimated else ""
    return f"{sign}${amount:,.{decimals}f}"


def first_few(names: Sequence[str], most: int, separator: str = ", ") -> str:
    """Up to so many names, and a count of the others."""
    listed = separator.join(names[:most])
    if len(names) > most:
        return f"{listed} and {len(names) - most:,} more"
    return listed


def number_range(first: int, last: int) -> str:
    if first == last:
        return str(first)
    return f"{first}-{last}"


def request_numbers(numbers: Sequence[int]) -> str:
    """Rising numbers of requests, such as "requests 3-9, 12"."""
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][-1] == number - 1:
            runs[-1].append(number)
        else:
            runs.append([number])
    listed = ", ".join(number_range(run[0], run[-1]) for run in runs[:_RANGES_SHOWN])
    if hidden := sum(map(len, runs[_RANGES_SHOWN:])):
        listed += f" and {hidden:,} more"
    noun = "request" if len(numbers) == 1 else "requests"
    return f"{noun} {listed}"


def duration(seconds: float) -> str:
    """A length of time in the largest unit of which it has at least two, so that rounding hides little."""
    for unit, length in _TIME_UNITS:
        if seconds >= 2 * length:
            return plural(round(seconds / length), unit)
    return plural(round(seconds), "second")


def elapsed(milliseconds: float | None) -> str:
    """A measured time, short enough for a column, or nothing if it is unknown."""
    if milliseconds is None:
        return ""
    if round(milliseconds) < 1_000:
        return f"{milliseconds:.0f} ms"
    seconds = milliseconds / 1_000
    for unit, length in (("h", 3_600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.1f} {unit}"
    return f"{seconds:.1f} s"


def byte_size(size: float) -> str:
    if size >= 1e6:
        return f"{size / 1e6:.1f} MB"
    if size >= 1e3:
        return f"{size / 1e3:.0f} KB"
    return f"{size:.0f} bytes"


def joined(*facts: str | None) -> str:
    return " · ".join(filter(None, facts))
