"""Fits the weights of text to the counts of `ctok`, and reports the error on kinds of text left out of the fit.

CORPUS is what `scripts.tokens.corpus` wrote. This needs Python 3.12 or later, with ctok, numpy and scipy.
"""

import json
import re
import string
import unicodedata
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path
from random import Random
from statistics import median, quantiles
from typing import Any, TypeAlias

import click
import ctok  # type: ignore[import-not-found]
import numpy as np
from numpy.typing import NDArray
from scipy import sparse  # type: ignore[import-not-found, import-untyped, unused-ignore]

from inspector.api.text_tokens import (
    EDGE,
    STEPS_A_TOKEN,
    STORED_ZERO,
    TextWeights,
    Tokenizer,
    bytes_of,
    characters_in,
    text_weights,
    weigh_text,
    weights_file,
    words_in,
)

Corpus: TypeAlias = dict[str, list[str]]  # documents by "family/kind"
Matrix: TypeAlias = Any  # scipy's sparse arrays have no types
Vector: TypeAlias = NDArray[np.float64]

_CTOK_VERSIONS: dict[Tokenizer, str] = {"old": "3.0", "new": "4.8"}
_FRAME_TOKENS = {"old": 7, "new": 6}  # what ctok adds for the message around a text
_PAIRS = 256 * 256

_WORD_BOUNDARY = re.compile("⟨[be]ow⟩")
_WHOLE_WORD = re.compile(r"(?P<capital>⟨shift⟩)?⟨bow⟩(?P<word>\w+)⟨eow⟩")
_MARKER = re.compile("⟨.*?⟩")
_UNICODE_RANGES = (range(0x80, 0xD800), range(0xF900, 0x10000), range(0x1F000, 0x1FB00))  # the last is emoji
_WIDE = "\u0800"  # the first character of three bytes
_BLOCK = 64  # so many neighbouring characters differ only in their last byte

# These were chosen by trying a few values of each, against the kinds that were left out.
# Short snippets give many more equations than whole documents do. They end with a word, as real texts do.
_SNIPPET = re.compile(r"\S.{0,90}\S{0,20}", re.DOTALL)
_COMMON_WORDS = 8_000  # more gained little, and every start of the program loads them
_PULL_TO_CLASS = 4.0  # keeps a pair that is rarely seen near the weight of its class
_CLASS_FREEDOM = 5.0  # how much more freely a class's weight moves than one pair's
_SHORTNESS = 2.0  # a piece is drawn with odds of one over its length to this power
_PIECES_A_TEXT = 30
_RARE_WORD_LENGTH = 9  # with fewer, an unseen script comes out too small, and with many more, Korean too large
_RANDOM_TEXTS = 500
_SOLVER_ROUNDS = 300

_FOLDS = 8
_RUN_LENGTH = 2_000

_BYTE_CLASSES = [
    b"aeiouy",
    string.ascii_lowercase.encode(),
    string.ascii_uppercase.encode(),
    string.digits.encode(),
    string.punctuation.encode(),
    b" ",
    b"\n",
    b"\t",
    EDGE,
    bytes(range(0x80, 0xC0)),  # the later bytes of a character
    bytes(range(0xC0, 0xE0)),  # the first byte of two
    bytes(range(0xE0, 0xF0)),  # of three
    bytes(range(0xF0, 0x100)),  # of four
    bytes(range(0x80)),  # what is left: control characters
]


@cache
def true_count(text: str, tokenizer: Tokenizer) -> int:
    return int(ctok.token_count(text, _CTOK_VERSIONS[tokenizer])) - _FRAME_TOKENS[tokenizer]


def _runs() -> list[str]:
    """The weight of a byte beside itself decides a long run, and ordinary text says little about it."""
    return [f"a {character * _RUN_LENGTH} a" for character in string.printable + "─━═█…"]


def _rare_words() -> list[str]:
    """A made-up word from each block of Unicode, for the characters that the teacher has no piece for."""
    random = Random(0)
    words = []
    for codes in _UNICODE_RANGES:
        for start in codes[::_BLOCK]:
            block = [chr(code) for code in range(start, start + _BLOCK) if chr(code).isprintable()]
            if block:
                words.append("".join(random.choices(block, k=_RARE_WORD_LENGTH)))
    return words


def _random_letters() -> list[str]:
    """Ordinary text has few of the pairs that codes and gibberish are made of, and those mostly inside words."""
    random = Random(0)
    alphabets = [string.ascii_lowercase, string.ascii_uppercase] * _RANDOM_TEXTS
    return ["".join(random.choices(random.sample(alphabet, 6), k=60)) for alphabet in alphabets]


def _script_of(character: str) -> str:
    return unicodedata.name(character, "").partition(" ")[0]


@cache
def _known_characters(tokenizer: Tokenizer) -> list[str]:
    """The wide characters that are a piece by themselves. The others cost a token for each byte or two."""
    pieces = {_MARKER.sub("", piece) for piece in ctok.pieces(_CTOK_VERSIONS[tokenizer])}
    return sorted(piece for piece in pieces if len(piece) == 1 and piece >= _WIDE)


def _made_up_languages(tokenizer: Tokenizer) -> list[str]:
    """For each script, the teacher's pieces in random order, so that a script that the corpus lacks has weights."""
    scripts = defaultdict(list)
    for piece in sorted(ctok.pieces(_CTOK_VERSIONS[tokenizer])):
        text = _MARKER.sub("", _WORD_BOUNDARY.sub(" ", piece))
        if letters := [letter for letter in text if not letter.isascii()]:
            scripts[_script_of(letters[0])].append(text)
    random = Random(0)
    texts = []
    for pieces in scripts.values():
        odds = [max(len(piece.strip()), 1) ** -_SHORTNESS for piece in pieces]
        for _ in range(len(pieces) // 2):
            drawn = "".join(random.choices(pieces, odds, k=_PIECES_A_TEXT))
            texts.append(" ".join(drawn.split()))
    return texts


def _known_words(documents: list[str], tokenizer: Tokenizer) -> list[bytes]:
    """The commonest words of the corpus, and those of one token, which the pairs would price like rare words."""
    spread = Counter(word for text in documents for word in dict.fromkeys(words_in(text.encode())))
    words = {word for word, _ in spread.most_common(_COMMON_WORDS)}
    for piece in ctok.pieces(_CTOK_VERSIONS[tokenizer]):
        if match := _WHOLE_WORD.fullmatch(piece):
            word = match["word"].capitalize() if match["capital"] else match["word"]
            words.add(word.encode())
    return sorted(word for word in words if words_in(word) == [word])


def _tally(rows: list[Any], columns: int) -> Matrix:
    """For each row, how often it holds each column's number."""
    starts = np.cumsum([0, *map(len, rows)])
    numbers = np.concatenate(rows).astype(np.int32)
    tally = sparse.csr_array((np.ones(len(numbers)), numbers, starts), shape=(len(rows), columns))
    tally.sum_duplicates()
    return tally


def _feature_counts(texts: list[bytes], characters: list[str]) -> Matrix:
    """A column for each pair, and then one for each known character."""
    arrays = [np.frombuffer(text, np.uint8).astype(np.int32) for text in texts]
    pairs = _tally([array[:-1] * 256 + array[1:] for array in arrays], _PAIRS)
    numbers = {character: number for number, character in enumerate(characters)}
    known = [[numbers[character] for character in characters_in(text) if character in numbers] for text in texts]
    return sparse.hstack([pairs, _tally(known, len(characters))]).tocsr()


def _word_counts(texts: list[bytes], words: list[bytes]) -> Matrix:
    numbers = {word: number for number, word in enumerate(words)}
    return _tally([[numbers[word] for word in words_in(text) if word in numbers] for text in texts], len(words))


def _class_of(byte: int) -> int:
    return next(number for number, members in enumerate(_BYTE_CLASSES) if byte in members)


@cache
def _pair_parts() -> Matrix:
    """A pair's weight is the sum of its own part, its classes' part, and a part for each of its bytes."""
    classes = np.array([_class_of(byte) for byte in range(256)])
    first, second = np.divmod(np.arange(_PAIRS), 256)

    def shared_by(rows: Any, columns: Any) -> Matrix:
        return _tally(list((rows * 256 + columns)[:, None]), _PAIRS)

    parts = [
        sparse.eye_array(_PAIRS),
        shared_by(classes[first], classes[second]) * _CLASS_FREEDOM,
        shared_by(first, classes[second]),
        shared_by(classes[first], second),
    ]
    return sparse.hstack(parts).tocsr()


def _character_parts(characters: list[str]) -> Matrix:
    """A character's weight is the sum of its own part and its script's."""
    scripts, numbers = np.unique([_script_of(character) for character in characters], return_inverse=True)
    shared = _tally(list(numbers[:, None]), len(scripts))
    return sparse.hstack([sparse.eye_array(len(characters)), shared * _CLASS_FREEDOM])


def _solve(counts: Matrix, parts: Matrix, wanted: Vector) -> Vector:
    """Ridge regression. Columns are scaled to one length, since the solver is slow to settle otherwise."""
    lengths = np.sqrt(parts.power(2).T @ counts.power(2).sum(axis=0) + _PULL_TO_CLASS**2)
    scaled_parts = parts @ sparse.diags_array(1 / lengths)
    transposed = counts.T.tocsr()

    def normal_equations(solution: Vector) -> Vector:
        fitted = scaled_parts.T @ (transposed @ (counts @ (scaled_parts @ solution)))
        return np.asarray(fitted + solution * (_PULL_TO_CLASS / lengths) ** 2)

    system = sparse.linalg.LinearOperator((len(lengths), len(lengths)), normal_equations)
    solution, _ = sparse.linalg.cg(system, scaled_parts.T @ (transposed @ wanted), maxiter=_SOLVER_ROUNDS, rtol=1e-9)
    return np.asarray(scaled_parts @ solution)


def fit(corpus: Corpus, tokenizer: Tokenizer) -> TextWeights:
    """A known word costs what the teacher says. The pairs and characters are fitted to all that is left."""
    documents = [document for kind in corpus.values() for document in kind]
    snippets = [snippet for document in documents for snippet in _SNIPPET.findall(document)]
    texts = [*documents, *snippets, *_made_up_languages(tokenizer), *_rare_words(), *_random_letters(), *_runs()]
    encoded = [bytes_of(text) for text in texts]
    words = _known_words(documents, tokenizer)
    characters = _known_characters(tokenizer)
    word_costs = np.array([true_count(word.decode(), tokenizer) for word in words])
    features_in_words = _feature_counts([b" " + word + b" " for word in words], characters)
    words_in_texts = _word_counts(encoded, words)

    counts = _feature_counts(encoded, characters) - words_in_texts @ features_in_words
    sizes = np.array([true_count(text, tokenizer) for text in texts])
    left_over = sizes - words_in_texts @ word_costs
    trust = 5 / np.sqrt(np.maximum(sizes, 5))  # errors add up as the root of the length; a snippet's trust is about 1
    parts = sparse.block_diag([_pair_parts(), _character_parts(characters)]).tocsr()
    weights = _solve(sparse.diags_array(trust) @ counts, parts, trust * left_over)

    steps = np.round(weights * STEPS_A_TOKEN)
    steps[:_PAIRS] = np.clip(steps[:_PAIRS], -STORED_ZERO, 255 - STORED_ZERO)
    corrections = word_costs * STEPS_A_TOKEN - features_in_words @ steps
    return TextWeights(
        pairs=tuple(int(step) + STORED_ZERO for step in steps[:_PAIRS]),
        words={word: int(correction) for word, correction in zip(words, corrections, strict=True) if correction},
        characters={character: int(step) for character, step in zip(characters, steps[_PAIRS:], strict=True) if step},
    )


def errors_of(documents: list[str], weights: TextWeights, tokenizer: Tokenizer) -> list[float]:
    return [weigh_text(text, weights) / max(true_count(text, tokenizer), 1) - 1 for text in documents]


def held_out_errors(corpus: Corpus, tokenizer: Tokenizer) -> dict[str, list[float]]:
    """Each kind's documents, estimated with weights that were fitted without that kind."""
    errors: dict[str, list[float]] = {}
    for fold in range(_FOLDS):
        left_out = list(corpus)[fold::_FOLDS]
        weights = fit({kind: documents for kind, documents in corpus.items() if kind not in left_out}, tokenizer)
        errors |= {kind: errors_of(corpus[kind], weights, tokenizer) for kind in left_out}
    return errors


def report(errors: dict[str, list[float]]) -> None:
    """A kind's error is the median over its documents. A family's is the median over its kinds."""
    families: dict[str, dict[str, float]] = defaultdict(dict)
    for kind, found in sorted(errors.items()):
        family = kind.partition("/")[0]
        error = median(map(abs, found))
        families[family][kind] = error
        families["all"][kind] = error
    for family, kinds in families.items():
        worst = max(kinds, key=kinds.__getitem__)
        figures = f"median {median(kinds.values()):5.1%}  worst {kinds[worst]:5.1%} {worst}"
        click.echo(f"{family:<28}{len(kinds):>3} kinds  {figures}")
    percentiles = quantiles([abs(error) for found in errors.values() for error in found], n=100)
    click.echo(f"single documents: p90 {percentiles[89]:.1%}, p95 {percentiles[94]:.1%}, p99 {percentiles[98]:.1%}")


def _grouped(corrections: dict[str, int], separator: str) -> dict[int, str]:
    groups = defaultdict(list)
    for text, correction in sorted(corrections.items()):
        groups[correction].append(text)
    return {correction: separator.join(groups[correction]) for correction in sorted(groups)}


def write(weights: TextWeights, file: Path) -> None:
    stored = {
        "pairs": bytes(weights.pairs).hex("\n", 256).splitlines(),
        "words": _grouped({word.decode(): correction for word, correction in weights.words.items()}, " "),
        "characters": _grouped(weights.characters, ""),
    }
    file.write_text(json.dumps(stored, indent=0, ensure_ascii=False) + "\n", encoding="utf-8")


@click.command(help=__doc__)
@click.argument("file", metavar="CORPUS", type=click.Path(exists=True, path_type=Path))
@click.option("--write", "replace", is_flag=True, help="Replace the stored weights with a fit on the whole corpus.")
@click.option("--stored", is_flag=True, help="Fit nothing, and report the error of the stored weights.")
def main(file: Path, replace: bool, stored: bool) -> None:
    corpus = json.loads(file.read_bytes())
    for tokenizer in _CTOK_VERSIONS:
        if replace:
            write(fit(corpus, tokenizer), weights_file(tokenizer))
            continue
        click.echo(f"The {tokenizer} tokenizer")
        if stored:
            weights = text_weights(tokenizer)
            report({kind: errors_of(documents, weights, tokenizer) for kind, documents in corpus.items()})
        else:
            report(held_out_errors(corpus, tokenizer))


if __name__ == "__main__":
    main()
