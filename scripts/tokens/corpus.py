"""Gathers a corpus for the text fit: excerpts of the files under each ROOT, sorted by kind, and generated kinds.

Good roots hold source code, documentation, data files, gettext catalogues (/usr/share/locale) and the files of
Debian's `fortunes*` packages. The catalogues of games add dialogue and stories, which those of tools lack.

OUT is JSON: a list of documents for each "family/kind". Keep it out of the repository,
because the text belongs to others.
"""

import json
import struct
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random

import click

from scripts.tokens.generated import LINE_MAKERS

_DOCUMENT_BYTES = 2_000  # a typical tool result
_DOCUMENTS = 30
_DOCUMENTS_OF_FAMILY = {
    "English": 150,  # most of what agents carry is English, and its common words are learnt one by one
    "Chinese, Japanese, Korean": 120,  # they have thousands of characters, and a document holds only 700
}
_FEWEST_DOCUMENTS = 10  # fewer say little about a kind's error

_SUFFIXES = {
    "English/Markdown": ".md",
    "English/reStructuredText": ".rst",
    "English/Perl manuals": ".pod",
    "code/Python": ".py",
    "code/JavaScript": ".js",
    "code/TypeScript": ".ts",
    "code/Go": ".go",
    "code/C": ".h",
    "code/C++": ".hpp",
    "code/Ruby": ".rb",
    "code/Perl": ".pm",
    "code/PHP": ".php",
    "code/shell": ".sh",
    "code/SQL": ".sql",
    "code/CMake": ".cmake",
    "code/assembly": ".s",
    "markup/HTML": ".html",
    "markup/XML": ".xml",
    "markup/CSS": ".css",
    "markup/SVG": ".svg",
    "markup/YAML": ".yaml",
    "JSON/files": ".json",
    "tables/CSV": ".csv",
    "logs/files": ".log",
}
_LANGUAGES = {
    "Latin script": "ca cs da de es fi fr hr hu id it lt nl pl pt ro sv tr vi",
    "Cyrillic": "be bg ru sr uk",
    "Chinese, Japanese, Korean": "ja ko zh zh_TW",
    "other scripts": "ar bn el fa gu he hi hy ka kn ml mr pa ta te th",
}
_FAMILY_OF_LANGUAGE = {code: family for family, codes in _LANGUAGES.items() for code in codes.split()}
_KIND_OF_SUFFIX = {suffix: kind for kind, suffix in _SUFFIXES.items()}
# Debian files most fortunes in a folder for their language, but not these.
_FORTUNE_LANGUAGES = {"chinese": "zh", "tang300": "zh", "song100": "zh", "brasil": "pt"}
_LOCALE_ALIASES = {"zh_CN": "zh", "pt_BR": "pt"}


def _language_kind(code: str) -> str | None:
    code = _LOCALE_ALIASES.get(code, code)
    if code in _FAMILY_OF_LANGUAGE:
        return f"{_FAMILY_OF_LANGUAGE[code]}/{code}"
    return None


def _kind_of(file: Path) -> str | None:
    if file.suffix == ".mo" and not file.name.startswith("iso"):  # the ISO catalogues only list names
        return _language_kind(file.parent.parent.name)
    if "fortunes" not in file.parts or file.suffix in (".dat", ".u8"):
        return _KIND_OF_SUFFIX.get(file.suffix)
    if file.parent.name != "fortunes":
        return _language_kind(file.parent.name)
    if file.name in _FORTUNE_LANGUAGES:
        return _language_kind(_FORTUNE_LANGUAGES[file.name])
    return "English/prose"


def _translations(catalogue: bytes) -> bytes:
    """The translated strings of a gettext file, less the first, which is its header."""
    count, _, table = struct.unpack_from("<3I", catalogue, 8)
    entries = struct.iter_unpack("<2I", catalogue[table + 8 : table + 8 * count])
    return b"\n".join(catalogue[start : start + length] for length, start in entries).replace(b"\0", b"\n")


def _excerpt(file: Path, random: Random) -> str | None:
    data = file.read_bytes()
    if file.suffix == ".mo":
        data = _translations(data)
    if len(data) < _DOCUMENT_BYTES:
        return None
    start = random.randint(0, len(data) - _DOCUMENT_BYTES)
    text = data[start : start + _DOCUMENT_BYTES].decode(errors="replace").strip("\ufffd")
    if "\ufffd" in text:  # not UTF-8
        return None
    return text.replace("\n%\n", "\n\n")  # the line between two fortunes


def _excerpts(files: list[Path], wanted: int, random: Random) -> list[str]:
    """Draws a folder before a file, so that one large project does not make up the whole kind."""
    folders = defaultdict(list)
    for file in files:
        folders[file.parent].append(file)
    groups = list(folders.values())
    attempts = (_excerpt(random.choice(random.choice(groups)), random) for _ in range(5 * wanted))
    return [text for text in dict.fromkeys(attempts) if text][:wanted]


def _generated(make_line: Callable[[Random], str], random: Random) -> str:
    text = make_line(random)
    while len(text.encode()) < _DOCUMENT_BYTES:
        text += "\n" + make_line(random)
    return text


def _repeated_sentence(prose: str) -> str:
    """How people pad a prompt to test the cache."""
    sentence = " ".join(prose.split()[1:10]) + ". "
    return sentence * (_DOCUMENT_BYTES // len(sentence))


def _with_line_numbers(code: str) -> str:
    """How coding agents show a file."""
    return "\n".join(f"{number:>6}\t{line}" for number, line in enumerate(code.splitlines(), start=len(code) % 300))


def _files_under(roots: tuple[Path, ...]) -> Iterator[Path]:
    for root in roots:
        yield from (file for file in sorted(root.rglob("*")) if file.is_file() and not file.is_symlink())


@click.command(help=__doc__)
@click.argument("out", type=click.Path(path_type=Path))
@click.argument("roots", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--seed", default=0, help="Another seed draws other documents.")
def main(out: Path, roots: tuple[Path, ...], seed: int) -> None:
    random = Random(seed)
    files = defaultdict(list)
    for file in _files_under(roots):
        if kind := _kind_of(file):
            files[kind].append(file)
    corpus = {}
    for kind, found in files.items():
        wanted = _DOCUMENTS_OF_FAMILY.get(kind.partition("/")[0], _DOCUMENTS)
        corpus[kind] = _excerpts(found, wanted, random)
    for kind, make_line in LINE_MAKERS.items():
        corpus[kind] = [_generated(make_line, random) for _ in range(_DOCUMENTS)]
    prose = corpus.get("English/prose", [])[:_DOCUMENTS]
    corpus["filler/a sentence repeated"] = [_repeated_sentence(text) for text in prose]
    code = _excerpts(files["code/Python"], _DOCUMENTS, random)
    corpus["code/with line numbers"] = [_with_line_numbers(text) for text in code]
    kept = {kind: documents for kind, documents in sorted(corpus.items()) if len(documents) >= _FEWEST_DOCUMENTS}
    out.write_text(json.dumps(kept))
    click.echo(f"{len(kept)} kinds, {sum(map(len, kept.values())):,} documents")


if __name__ == "__main__":
    main()
