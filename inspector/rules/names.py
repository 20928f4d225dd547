"""Finds the known name that an unknown one was probably meant to be."""

import re
from collections.abc import Collection
from difflib import get_close_matches

from inspector.api.wording import common_start
from inspector.base.regex import Regex

_LIKENESS = 0.8  # one slip in a five-letter word
_MOST_COMPARED = 1_000  # difflib needs about 20 ms for this many names
_LONGEST = 200  # no name of the API's is longer, and difflib is quadratic in the length
_POLARITY = Regex("^(?:dis|en|un|non)")
# Other APIs' names for the same field or choice, which no likeness of spelling would find.
_SYNONYMS = {
    "arguments": "input",
    "disallowed_domains": "blocked_domains",
    "function": "tool",
    "id": "tool_use_id",
    "max_tokens_to_sample": "max_tokens",
    "mime_type": "media_type",
    "mimeType": "media_type",
    "output": "content",
    "parameters": "input_schema",
    "required": "any",
    "stop": "stop_sequences",
    "text": "content",
    "tool_call_id": "tool_use_id",
}


def nearest(name: str, known: Collection[str]) -> str | None:
    """The same name in another style, the same name under a prefix, or one with a slip of the finger."""
    if not name or len(name) > _LONGEST:
        return None
    letters = _letters(name)
    restyled = [other for other in known if _letters(other) == letters]
    if restyled:
        return restyled[0]
    prefixed = [other for other in known if _adds_prefix(other, name) or _adds_prefix(name, other)]
    if len(prefixed) == 1:
        return prefixed[0]
    if len(known) > _MOST_COMPARED:
        return None
    close = get_close_matches(name, known, n=1, cutoff=_LIKENESS)
    if close:
        return close[0]
    return None


def misspelt(name: str, known: Collection[str]) -> str | None:
    """The API's own word that a name is nearest to. Unlike in `nearest`, a prefix makes a different word."""
    near = nearest(name, known)
    if near and (_adds_prefix(near, name) or _adds_prefix(name, near) or _are_opposites(name, near)):
        return None
    return near


def meant_field(key: str, known: Collection[str]) -> str | None:
    if _SYNONYMS.get(key) in known:
        return _SYNONYMS[key]
    return misspelt(key, known)


def is_same_name(name: str, other: str) -> bool:
    """Whether two names differ at most in case and punctuation."""
    return _letters(name) == _letters(other)


def surely_means(written: str, word: str) -> bool:
    """Whether one of the API's own words was meant: this is another API's word for it, or is one keystroke away.

    Mere likeness is not enough, since `min_tokens` is much like `max_tokens`. Nor does this hold for the
    user's names, among which one keystroke makes another tool.
    """
    if _SYNONYMS.get(written) == word:
        return True
    ours = _letters(word)
    theirs = _letters(written)
    start = common_start(ours, theirs)
    ours, theirs = ours[start:], theirs[start:]
    swapped = ours[1::-1] + ours[2:]
    return theirs in (ours[1:], swapped) or theirs[1:] in (ours, ours[1:])


def newest_dated(name: str, known: Collection[str]) -> str | None:
    """The latest version of a type that was given without its date."""
    dated = [other for other in known if other.removeprefix(f"{name}_").isdigit()]
    return max(dated, default=None)


def suggesting(sentence: str, near: str | None) -> str:
    if near is None:
        return sentence
    return f"{sentence} Did you mean `{near}`?"


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def _are_opposites(name: str, other: str) -> bool:
    """Whether the same value would say the reverse under the other name, as with `enable_x` and `disable_x`."""
    one, two = _letters(name), _letters(other)
    return one != two and _POLARITY.sub("", one) == _POLARITY.sub("", two)


def _adds_prefix(longer: str, name: str) -> bool:
    return longer.endswith((f"_{name}", f"-{name}", f".{name}"))
