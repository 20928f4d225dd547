"""Fingerprints that are the same in every process, which those of Python's `hash()` are not."""

from hashlib import sha256

_MODULUS = 2**127 - 1  # a prime
_MULTIPLIER = 0x851F42D4C957F2D  # any number far above a count of tokens will do, and a longer one is slower


def digest(text: str) -> int:
    data = text.encode(errors="surrogatepass")
    return int.from_bytes(sha256(data).digest()[:16])


def chained(start: int, *digests: int) -> int:
    """The fingerprint of a sequence. It is arithmetic, because it is worked out for every block of every prefix."""
    for item in digests:
        start = (start * _MULTIPLIER + item + 1) % _MODULUS
    return start
