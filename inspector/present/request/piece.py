"""A block as a person reads it. The app, `render` and the Markdown report all show these pieces."""

from itertools import groupby
from typing import Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.path import Path
from inspector.api.wording import joined, plural
from inspector.present.spans import LINE_BREAK, Span, Spans, restyled, separated, stacked, text_of

# What the signs mean: those of every display, and then all that the screen has.
COMMON_SIGNS = (
    ("✖ ▲ ●", "an error, which the API rejects; a warning or a miss; a note"),
    ("◆", "a cache breakpoint, with the size of its prefix"),
    ("┃ ┇ │", "read from the cache; written to it; neither"),
    ("░", "the inspector's remark, which the model does not see"),
    ("⟨ ⟩", "text that a harness injected, by its source"),
    ("~ + ?", "an estimate; it leaves out parts of unknown size; unknown"),
)
SIGNS = (
    ("╳", "in the array, but it does not reach the model"),
    ("▶", "changes the tools or the effort from here on"),
    *COMMON_SIGNS[:-1],
    ("▸ ▾", "a row with more to show; an open row"),
    ("*", "changed since it was loaded or last sent"),
    COMMON_SIGNS[-1],
    ("» ≡ #", "on the timeline: a user's prompt; a compaction; token counts"),
    ("! ○", "on the timeline: a trouble, such as a loop; simulated"),
)

PieceKind: TypeAlias = Literal[
    "text", "thinking", "call", "result", "failure", "media", "tool", "addition", "removal", "effort", "summary", "note"
]

PROSE = "prose"  # the role of text that may hold fenced code

TITLE_ROLES: dict[PieceKind, str] = {
    "thinking": "remark",
    "call": "call",
    "result": "call",
    "failure": "error",
    "media": "keyword",
    "tool": "call",
    "addition": "added",
    "removal": "withdrawn",
    "effort": "effort",
    "summary": "keyword",
}
_BADGES: dict[PieceKind, Span] = {
    "addition": (" + TOOL ", "badge-added"),
    "removal": (" − TOOL ", "badge-withdrawn"),
    "effort": (" EFFORT ", "badge-effort"),
}
_SIGNS: dict[PieceKind, str] = {"addition": "+ ", "removal": "− "}
_GAP: Span = ("  ", "")
_REMARK_SIGN: Span = ("░ ", "dim")
_SHORT_BODY = 120  # characters: about two lines


class Absence(Struct, frozen=True):
    """Why something in the request does not reach the model."""

    verdict: str  # such as "cleared"
    reason: str  # reads on from the verdict: "by messages.3"
    subject: str = ""  # what is absent, where the row's number does not say


class Piece(Struct, frozen=True):
    """A block as a person reads it.

    `title` and `body` stand for what the model reads, unless there is an `absence`. `note` is our own remark.
    """

    path: Path
    kind: PieceKind
    title: str = ""
    body: Spans = ()
    note: str = ""
    absence: Absence | None = None
    source: str = ""  # of text that a harness injected, such as "CLAUDE.md"
    general_source: str = ""  # the same, without the name of an MCP server

    @property
    def is_read(self) -> bool:
        return self.absence is None and self.kind not in ("note", "effort")

    @property
    def is_change(self) -> bool:
        """Whether it changes the tools or the effort."""
        return self.absence is None and self.kind in _BADGES


def content_of(piece: Piece) -> Spans:
    """What the model reads of a piece, with no remark of ours."""
    if not piece.is_read:
        return ()
    return _titled(piece, _SIGNS.get(piece.kind, "") + piece.title)


def written_out(piece: Piece) -> Spans:
    """A piece for a terminal or a file, which have no badges: all that the model reads, and no other text."""
    if absence := piece.absence:
        words = " ".join(filter(None, (absence.subject, absence.verdict, absence.reason)))
        return ((f"╳ {words}", "absent"), *_remark(piece.note, after=True))
    if piece.kind == "effort":
        return _remark(f"effort {piece.title}, {piece.note}", after=False)
    content = _with_remark(piece, _SIGNS.get(piece.kind, "") + piece.title)
    if piece.source:
        return (_source_label(piece), (" ", ""), *content)
    return content


def folded(piece: Piece) -> Spans:
    """A piece for a folded row: absent and injected text give way to a word on what they are."""
    if piece.absence:
        return (*_verdict(piece.absence), *_remark(piece.note, after=True))
    if piece.source:
        lines = plural(text_of(piece.body).strip().count("\n") + 1, "line")
        return (_source_label(piece), (f" {lines}", "dim"), *_remark(piece.note, after=True))
    return _annotated(piece)


def unfolded(piece: Piece) -> Spans:
    """A piece for an open row, with all of its text."""
    if piece.absence:
        return stacked(filter(None, (folded(piece), struck(piece))))
    if piece.source:
        return (_source_label(piece), LINE_BREAK, *_annotated(piece))
    return _annotated(piece)


def with_injected_joined(pieces: list[Piece]) -> list[Piece]:
    """Each run of injected pieces as one that names all their sources. A harness can inject a dozen at once."""
    shown: list[Piece] = []
    for is_injected, group in groupby(pieces, key=lambda piece: bool(piece.source) and not piece.absence):
        run = list(group)
        if is_injected:
            run = [_as_one(run)]
        shown += run
    return shown


def _as_one(injected: list[Piece]) -> Piece:
    if len(injected) == 1:
        return injected[0]
    kinds = dict.fromkeys(piece.general_source for piece in injected)
    return replace(injected[-1], source=joined(*kinds), body=stacked(piece.body for piece in injected))


def _annotated(piece: Piece) -> Spans:
    content = _with_remark(piece, piece.title)
    if piece.kind in _BADGES:
        return (_BADGES[piece.kind], (" ", ""), *content)
    return content


def _with_remark(piece: Piece, title: str) -> Spans:
    """A piece's title, text and remark.

    After a long text the remark would be cut off or overlooked, so there it goes first.
    """
    if piece.note and _is_long(piece.body):
        heading = _titled(replace(piece, body=()), title)
        return (*heading, *_remark(piece.note, after=bool(heading)), LINE_BREAK, *piece.body)
    content = _titled(piece, title)
    return (*content, *_remark(piece.note, after=bool(content)))


def _verdict(absence: Absence) -> Spans:
    return (f" {absence.verdict.upper()} ", "badge-absent"), (f" {absence.reason}", "absent")


def struck(piece: Piece) -> Spans:
    """What an absent piece would have said."""
    return restyled(_titled(piece, piece.title), "struck")


def _titled(piece: Piece, title: str) -> Spans:
    if not title:
        return piece.body
    heading: Spans = ((title, TITLE_ROLES.get(piece.kind, "")),)
    if not piece.body:
        return heading
    # Several lines start beneath the title, which keeps their columns aligned.
    has_lines = any("\n" in text for text, _ in piece.body)
    return separated((heading, piece.body), LINE_BREAK if has_lines else _GAP)


def _is_long(body: Spans) -> bool:
    return sum(len(text) for text, _ in body) > _SHORT_BODY or any("\n" in text for text, _ in body)


def _remark(note: str, *, after: bool) -> Spans:
    if not note:
        return ()
    remark = (_REMARK_SIGN, (note, "remark"))
    if after:
        return (_GAP, *remark)
    return remark


def _source_label(piece: Piece) -> Span:
    return f"⟨{piece.source}⟩", "source"
