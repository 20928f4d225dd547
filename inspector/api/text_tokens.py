"""Estimates the tokens of a text without a tokenizer.

Each pair of adjacent bytes has a weight, and each common word has a correction to what its pairs add up to.
So has each common character of three bytes or more, which no pair can tell from a rare and costly one.
`scripts/tokens/fit_text.py` fits them all, and writes them to `token_weights/`.
"""

import string
import struct
import unicodedata
from functools import cache, lru_cache
from itertools import repeat
from operator import itemgetter
from pathlib import Path
from typing import Literal, TypeAlias

import msgspec
from msgspec import Struct

Tokenizer: TypeAlias = Literal["old", "new"]

WEIGHTS_FOLDER = Path(__file__).with_name("token_weights")

# A weight is stored in one byte, which covers -1.7 to 3.6 tokens.
STEPS_A_TOKEN = 48
STORED_ZERO = 80

EDGE = b"\0"  # stands before and after a text, so that its first and last bytes are in two pairs like the rest

# A longer text is sampled, which bounds the work for a block. Many short windows follow a mixed text best.
_WINDOWS = 32
_WINDOW_BYTES = 128
_LONGEST_READ_WHOLE = _WINDOWS * _WINDOW_BYTES
_GOLDEN_RATIO = 0.6180339887  # the fractions of its multiples spread evenly, and never repeat

_ASCII = bytes(range(0x80))
_WORD_BYTES = string.ascii_letters.encode() + bytes(range(0x80, 0x100))
_BLANK_BETWEEN_WORDS = bytes(byte if byte in _WORD_BYTES else ord(" ") for byte in range(256))


class TextWeights(Struct, frozen=True):
    """What pairs of bytes, words and characters weigh, in steps of a token."""

    pairs: tuple[int, ...]  # at 256 times the first byte plus the second; each is above STORED_ZERO by its weight
    words: dict[bytes, int]
    characters: dict[str, int]


def bytes_of(text: str) -> bytes:
    """The text as it is weighed: between edges, and with each accent joined to its letter, as the tokenizers do."""
    return EDGE + unicodedata.normalize("NFC", text).encode(errors="replace") + EDGE


def characters_in(data: bytes) -> str:
    """The characters beyond ASCII."""
    if data.isascii():
        return ""
    return data.translate(None, _ASCII).decode(errors="ignore")


def words_in(data: bytes) -> list[bytes]:
    return data.translate(_BLANK_BETWEEN_WORDS).split()


def _pairs_in(data: bytes) -> bytes:
    """Each two adjacent bytes, one pair after another: those that begin at an even offset, then the others."""
    if len(data) % 2:
        return data[:-1] + data[1:]
    return data + data[1:-1]


def weights_file(tokenizer: Tokenizer) -> Path:
    return WEIGHTS_FOLDER / f"text-{tokenizer}.json"


@cache
def text_weights(tokenizer: Tokenizer) -> TextWeights:
    stored = msgspec.json.decode(weights_file(tokenizer).read_bytes())
    words: dict[bytes, int] = {}
    for correction, group in stored["words"].items():
        words.update(zip(group.encode().split(), repeat(int(correction))))
    characters: dict[str, int] = {}
    for correction, group in stored["characters"].items():
        characters.update(zip(group, repeat(int(correction))))
    pairs = tuple(bytes.fromhex("".join(stored["pairs"])))  # a tuple is quicker to index than bytes
    return TextWeights(pairs=pairs, words=words, characters=characters)


@lru_cache(maxsize=512)  # a text comes again when a breakpoint moves off it, and the names of tools do all the time
def text_tokens(text: str, tokenizer: Tokenizer) -> float:
    return weigh_text(text, text_weights(tokenizer))


def weigh_text(text: str, weights: TextWeights) -> float:
    if not text:
        return 0
    data = bytes_of(text)
    if len(data) <= _LONGEST_READ_WHOLE:
        steps: float = _steps(_pairs_in(data), words_in(data), characters_in(data), weights)
    else:
        steps = _sampled_steps(data, weights)
    return max(steps / STEPS_A_TOKEN, 1)


def _steps(pairs: bytes, words: list[bytes], characters: str, weights: TextWeights) -> int:
    """The weight of at least two pairs. No loop here runs in Python, since all of a log's text passes through."""
    count = len(pairs) // 2
    stored: int = sum(itemgetter(*struct.unpack(f">{count}H", pairs))(weights.pairs))
    corrections = sum(map(weights.words.get, words, repeat(0)))
    if characters:
        corrections += sum(map(weights.characters.get, characters, repeat(0)))
    return stored - STORED_ZERO * count + corrections


def _sampled_steps(data: bytes, weights: TextWeights) -> float:
    """The weight of a long text, from one window in each equal part.

    The window's offset varies, so that the rows of a table cannot line up with it.
    """
    part = len(data) // _WINDOWS
    windows = []
    words = []
    for number in range(_WINDOWS):
        offset = (number * _GOLDEN_RATIO) % 1 * (part - _WINDOW_BYTES)
        start = number * part + int(offset)
        window = data[start : start + _WINDOW_BYTES]
        windows.append(window)
        words += words_in(window)[1:-1]  # the first and the last may be cut
    steps = _steps(b"".join(map(_pairs_in, windows)), words, "".join(map(characters_in, windows)), weights)
    sampled_pairs = _WINDOWS * (_WINDOW_BYTES - 1)
    return steps * (len(data) - 1) / sampled_pairs
