"""Meaningless substitutes for phrases, names and numbers: equal for equal values, and different for different ones.

Each is drawn with a secret that is made for one run and then forgotten, so no guess at an original can be confirmed.
"""

import base64
import hashlib
import re
import struct
from collections.abc import Callable
from itertools import count
from random import Random
from statistics import fmean
from typing import NamedTuple, TypeAlias

from inspector.api.media import Image, read_image
from inspector.api.text_tokens import Tokenizer, text_tokens
from inspector.base.jsontext import dumps, loads
from inspector.base.regex import Regex
from inspector.base.values import Json

# Random characters give a substitute the tokens of its original. Padding, which costs next to none, gives the length.
_LETTERS = "bcdfghjklmnpqrstvwxz"  # without vowels, so that they spell no word
_CAPITALS = _LETTERS.upper()
_TOKENS_A_CHARACTER = {"old": 0.6, "new": 0.8}
_PADDING = "#"
_NAME_PADDING = "-"  # an underscore could be taken for the separator in the name of an MCP tool
_ID_PADDING = "_"  # the id of a server's call may not hold a hyphen

# The diagnosis counts the words that differ between prompts. Shorter words would be closer in number, but too alike.
_TOKENS_A_WORD = 2.5
_BLUR = 2  # characters by which a length varies
# Up to these lengths a substitute's size owes nothing to its original, which is often one of a few known answers.
SHORT_PHRASE = 24
_SHORT_NAME = 16
_USUAL_NAME = "category"
_USUAL_PHRASE = "a few of these"
_FEWEST_FOR_A_MEAN = 20  # among fewer phrases, the size of one would show in it
_LONGEST_BLURRED_NAME = 40  # the API's limits on names lie above, and must hold or fail as they did
_CORRECTIONS = 2  # a third changes next to nothing
_ATTEMPTS_A_SIZE = 4  # after so many substitutes that were taken, a longer one is tried

_LONGEST_EXPONENT = 3  # digits; a float has no more, so a longer one is data
_LONGEST_POWER = 17  # a number with more digits there might not be readable

_ID_PREFIXES = ("toolu_", "srvtoolu_", "mcptoolu_", "msg_", "req_", "file_", "container_", "skill_")
_PLAIN_NAME = Regex(r"[A-Za-z0-9_-]*")
_NUMBER = Regex(r"(?P<sign>-?)(?P<whole>\d+)(?:\.(?P<fraction>\d*?)(?P<zeros>0*))?(?:(?P<e>[eE][+-]?)(?P<power>\d+))?")

_Maker: TypeAlias = Callable[..., str]  # from the original, its source of chance, characters to add, and any details

_DATA_URL = "data:"
_PDF = b"%PDF-1"
_ENCODED_PDF = "JVBERi"
_LEAST_NOISE = 12  # bytes, which keep two small files apart


class Size(NamedTuple):
    tokens: float
    length: float
    words: float


class Substitutes:
    def __init__(self, secret: bytes, tokenizer: Tokenizer) -> None:
        self._secret = secret
        self._tokenizer = tokenizer
        self._known: dict[tuple[_Maker, str], str] = {}
        self._taken: set[tuple[_Maker, str]] = set()

    def usual_size(self, phrases: list[str]) -> Size:
        """The size that the short ones among a text's phrases all get: their mean, so that the text keeps its own."""
        sizes = [self._size_of(phrase) for phrase in phrases if len(phrase) <= SHORT_PHRASE]
        if len(sizes) < _FEWEST_FOR_A_MEAN:
            return self._size_of(_USUAL_PHRASE)
        return Size(*map(fmean, zip(*sizes, strict=True)))

    def prose(self, text: str, usual: Size) -> str:
        """A substitute for ordinary words, in lower case."""
        return self._unique(self._prose, text, usual)

    def proper_nouns(self, text: str, usual: Size) -> str:
        """A substitute in capitals for names and numbers in a text. It starts with a digit if the original has one."""
        return self._unique(self._proper_nouns, text, usual)

    def name(self, text: str) -> str:
        """A substitute for an id, a key or a tool's name. It is valid wherever the original is."""
        if not text:
            return ""
        return self._unique(self._name, text)

    def same_shape(self, text: str) -> str:
        """A substitute for a time or a hexadecimal id, which the diagnosis of a miss knows by its shape."""
        return self._unique(_same_shape, text)

    def number(self, value: Json) -> Json:
        """A substitute that is spelled as the original is, so that 1 and 1.0 remain one number in two spellings."""
        parts = _NUMBER.fullmatch(dumps(value))
        assert parts  # all JSON numbers have this form
        text = parts["sign"] + self._unique(_digits, parts["whole"])
        if parts["fraction"] is not None:
            fraction = parts["fraction"] and self._unique(_digits, parts["fraction"])
            text += f".{fraction}{parts['zeros']}"
        if power := parts["power"]:
            if len(power) > _LONGEST_EXPONENT:
                power = self._unique(_digits, power)[:_LONGEST_POWER]
            text += parts["e"] + power
        return loads(text)

    def random_bytes(self, original: str, size: int) -> bytes:
        return hashlib.shake_256(self._secret + original.encode(errors="surrogatepass")).digest(size)

    def _unique(self, make: _Maker, original: str, *details: object) -> str:
        if (make, original) not in self._known:
            random = Random(self.random_bytes(original, 16))
            candidates = (make(original, random, attempt // _ATTEMPTS_A_SIZE, *details) for attempt in count())
            found = next(candidate for candidate in candidates if (make, candidate) not in self._taken)
            self._known[make, original] = found
            self._taken.add((make, found))
        return self._known[make, original]

    def _prose(self, text: str, random: Random, longer: int, usual: Size) -> str:
        return self._phrase(self._size_for(text, usual), random, longer, _LETTERS)

    def _proper_nouns(self, text: str, random: Random, longer: int, usual: Size) -> str:
        phrase = self._phrase(self._size_for(text, usual), random, longer, _CAPITALS)
        if re.search(r"\d", text):
            return random.choice("123456789") + phrase[1:]
        return phrase

    def _size_for(self, phrase: str, usual: Size) -> Size:
        return usual if len(phrase) <= SHORT_PHRASE else self._size_of(phrase)

    def _size_of(self, phrase: str) -> Size:
        return Size(tokens=self._tokens_in_sentence(phrase), length=len(phrase), words=len(phrase.split(" ")))

    def _phrase(self, wanted: Size, random: Random, longer: int, alphabet: str) -> str:
        """A random phrase of about the wanted size.

        A first guess at the number of random characters is measured and corrected.
        """
        tokens = wanted.tokens + random.uniform(-1, 1)
        length = round(wanted.length + random.uniform(-_BLUR, _BLUR))
        affordable_words = max(1, round(tokens / _TOKENS_A_WORD))
        words = min(affordable_words, round(wanted.words))
        size = max(words, self._characters_for(tokens) - words)
        characters = "".join(random.choices(alphabet, k=2 * size + longer))
        for _ in range(_CORRECTIONS):
            guess = _in_words(characters[:size], words).ljust(length, _PADDING)
            size += self._characters_for(tokens - self._tokens_in_sentence(guess))
            if size < words:  # too short a text to afford the padding
                return _in_words(characters[: max(size + 1, words) + longer], words)
        return _in_words(characters[: size + longer], words).ljust(length, _PADDING)

    def _name(self, text: str, random: Random, longer: int) -> str:
        prefix = next(filter(text.startswith, _ID_PREFIXES), "")
        flaw = _flaw_in(text)
        model = text.removeprefix(prefix)
        if len(text) <= _SHORT_NAME:
            model = _USUAL_NAME
        length = len(model) - len(flaw)
        if len(text) <= _LONGEST_BLURRED_NAME:
            length += random.randint(-_BLUR, _BLUR)
        tokens = text_tokens(model, self._tokenizer)
        size = max(1, min(length, self._characters_for(tokens - 1)))  # the padding is a token
        characters = "".join(random.choices(_LETTERS, k=size + longer))
        if prefix:
            return prefix + characters.ljust(length, _ID_PADDING) + flaw
        return characters.ljust(length, _NAME_PADDING) + flaw

    def _tokens_in_sentence(self, phrase: str) -> float:
        """The tokens of a phrase between other words, since the ends of a text cost otherwise."""
        return text_tokens(f"a {phrase} a", self._tokenizer) - 2

    def _characters_for(self, tokens: float) -> int:
        return round(tokens / _TOKENS_A_CHARACTER[self._tokenizer])


def _in_words(characters: str, words: int) -> str:
    return " ".join(characters[start::words] for start in range(words))


def _flaw_in(name: str) -> str:
    """A character that makes a substitute as invalid as the name. Some names may hold a dot, and none a tilde."""
    if _PLAIN_NAME.fullmatch(name):
        return ""
    if _PLAIN_NAME.fullmatch(name.replace(".", "")):
        return "."
    return "~"


def _same_shape(text: str, random: Random, longer: int) -> str:
    alphabet = "0123456789"
    if re.search("[a-f]", text):
        alphabet += "abcdef"
    shaped = re.sub("[0-9a-f]", lambda _: random.choice(alphabet), text + "0" * longer)
    if text.isdecimal():  # a Unix time is known by its first digit
        return "1" + shaped[1:]
    return shaped


def _digits(text: str, random: Random, longer: int) -> str:
    """Random digits without zeros, which may not lead a number and mean nothing at the end of a fraction."""
    return "".join(random.choices("123456789", k=len(text) + longer))


# Replaces the base64 of an image or a document with noise of the same length, under a header that says the same.


def file_substitute(data: str, substitutes: Substitutes) -> str:
    if not data:
        return ""
    if data.startswith(_DATA_URL):  # a mistake that the API rejects
        encoded = data.partition(",")[2]
        media_type = "application/pdf"
        if image := read_image({"source": {"data": encoded}}):
            media_type = image.media_type
        return f"{_DATA_URL}{media_type};base64,{file_substitute(encoded, substitutes)}"
    header = _header_like(data)
    noise_size = max(len(data) * 3 // 4 - len(header), _LEAST_NOISE)
    return base64.b64encode(header + substitutes.random_bytes(data, noise_size)).decode()


def _header_like(data: str) -> bytes:
    if image := read_image({"source": {"data": data}}):
        return _image_header(image)
    if data.startswith(_ENCODED_PDF):
        return _PDF
    return b"\0"  # noise alone could start like an image


def _image_header(image: Image) -> bytes:
    """An image's header, with just enough to give its format and size. No viewer could open it."""
    if image.media_type == "image/png":
        return b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", image.width, image.height)
    if image.media_type == "image/gif":
        return b"GIF89a" + struct.pack("<HH", image.width, image.height)
    if image.media_type == "image/jpeg":
        return b"\xff\xd8\xff\xe0\0\x02\xff\xc0\0\x11\x08" + struct.pack(">HH", image.height, image.width)
    sides = [max(side - 1, 0).to_bytes(3, "little") for side in (image.width, image.height)]
    return b"RIFF\0\0\0\0WEBPVP8X" + bytes(8) + b"".join(sides)
