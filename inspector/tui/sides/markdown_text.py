"""A reply's Markdown as styled text. Nothing in it is followed, fetched or hidden: a link shows its address."""

from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import zip_longest

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from inspector.api.wording import visible
from inspector.present.lines import padded, width_of
from inspector.present.request.named_fields import CODE
from inspector.present.request.piece import PROSE
from inspector.present.spans import HANG, LINE_BREAK, Span, Spans, separated, stacked, text_of

# Past these, text is shown as it came, since parsing it would hold up the screen while a reply streams.
_MOST_PARSED = 20_000  # characters
_LONGEST_LINE = 2_000
_MOST_PARTS = 3_000  # lines, marks and table cells, which is what the parser spends its time on
_PARTS_OF_A_LINE = 3  # as a list item, with its paragraph and its text
_MOST_MARKS = 100  # on one line: each can send the parser along the rest of it
_DEEPEST = 12  # the parser leaves out what is nested more deeply than its limit

_INLINE_ROLES = {"strong": "bold", "em": "emphasis", "s": "struck", "link": "name", "image": "name"}
_BLANK_LINE: Span = ("\n\n", "")
_COLUMN_GAP: Span = (" │ ", "line")
_RULE_WIDTH = 24


@cache
def _parser() -> MarkdownIt:
    """A parser that leaves HTML, entities and link definitions as the text that they are."""
    parser = MarkdownIt("commonmark", {"html": False, "maxNesting": 2 * _DEEPEST})
    return parser.enable(["table", "strikethrough"]).disable(["entity", "reference"])


def rendered(spans: Spans, width: int) -> Spans:
    """The spans with their prose rendered. `width` decides whether a table has room for its columns."""
    return tuple(span for text, role in spans for span in (_prose(text, width) if role == PROSE else [(text, role)]))


@lru_cache(maxsize=64)
def _prose(text: str, width: int) -> Spans:
    text = visible(text)
    end = _parsed_length(text)
    start = _rendered_text(text[:end], width)
    if end < len(text):
        return separated(filter(None, (start, ((text[end:], PROSE),))), LINE_BREAK)
    return start


def _parsed_length(text: str) -> int:
    """The length of the whole lines at the start that are quick to parse."""
    length = 0
    parts = 0
    cells = 0  # a table gives each row as many as its widest has
    for line in text[: _MOST_PARSED + 1].split("\n"):
        marks = sum(map(line.count, "[*_~`<"))
        cells = max(cells, line.count("|")) if line else 0
        parts += _PARTS_OF_A_LINE + marks + cells
        is_dense = len(line) > _LONGEST_LINE or marks > _MOST_MARKS
        if is_dense or parts > _MOST_PARTS or length + len(line) > _MOST_PARSED:
            break
        length += len(line) + 1
    return length


@lru_cache(maxsize=64)
def _rendered_text(text: str, width: int) -> Spans:
    tokens = _parser().parse(text)
    inline = (child for token in tokens for child in token.children or ())
    if any(token.level > _DEEPEST for token in (*tokens, *inline)):
        return ((text, PROSE),)
    return _blocks(SyntaxTreeNode(tokens), width, _BLANK_LINE)


def _blocks(parent: SyntaxTreeNode, width: int, gap: Span) -> Spans:
    return separated((_block(node, width) for node in parent.children), gap)


def _block(node: SyntaxTreeNode, width: int) -> Spans:
    match node.type:
        case "heading":
            return tuple(_inline(node, "heading"))
        case "fence" | "code_block":
            language = next(iter(node.info.split()), "")
            return _behind(("  ", ""), ("  ", ""), ((node.content.removesuffix("\n"), CODE + language),))
        case "blockquote":
            return _behind(("▎ ", "dim"), ("▎ ", "dim"), _blocks(node, width - 2, LINE_BREAK))
        case "bullet_list" | "ordered_list":
            return stacked(_item(item, width) for item in node.children)
        case "table":
            return _table(node, width)
        case "hr":
            return (("─" * min(width, _RULE_WIDTH), "line"),)
    return tuple(_inline(node, ""))


def _item(item: SyntaxTreeNode, width: int) -> Spans:
    bullet = f"{item.info}{item.markup} " if item.info else "• "
    return _behind((bullet, "dim"), (" " * len(bullet), ""), _blocks(item, width - len(bullet), LINE_BREAK))


def _behind(first: Span, later: Span, spans: Spans) -> Spans:
    """The spans with a margin before each line, to which the line also wraps."""
    shifted = [first, HANG]
    for text, role in spans:
        if role.startswith(CODE):  # it stays in one piece, to be coloured
            shifted.append((text.replace("\n", "\n" + later[0]), role))
            continue
        line, *others = text.split("\n")
        shifted.append((line, role))
        for other in others:
            shifted += [LINE_BREAK, later, HANG, (other, role)]
    return tuple(shifted)


def _inline(parent: SyntaxTreeNode, role: str) -> Iterator[Span]:
    for node in parent.children:
        if node.type in ("softbreak", "hardbreak"):
            yield LINE_BREAK
        elif node.type == "code_inline":
            yield node.content, "call"
        elif node.children:
            yield from _inline(node, _INLINE_ROLES.get(node.type, role))
        elif node.content:
            yield node.content, role
        address = node.attrs.get("href") or node.attrs.get("src")
        if address and node.markup != "autolink":
            title = node.attrs.get("title")
            yield f" ({address} {title})" if title else f" ({address})", "dim"


def _table(table: SyntaxTreeNode, width: int) -> Spans:
    """A table in columns, or without room for those, each row as named values."""
    head, *body = (row for part in table.children for row in part.children)
    names = [tuple(_inline(cell, "bold")) for cell in head.children]
    rows = [[tuple(_inline(cell, "")) for cell in row.children] for row in body]
    widths = [max(map(width_of, column)) for column in zip_longest(names, *rows, fillvalue=())]
    if rows and sum(widths) + len(_COLUMN_GAP[0]) * (len(widths) - 1) > width:
        records = (stacked(map(_named_value, names, row)) for row in rows)
        return separated(records, _BLANK_LINE)
    heading, *lines = (separated(map(padded, row, widths), _COLUMN_GAP) for row in (names, *rows))
    rule = "─┼─".join("─" * column for column in widths)
    return stacked([heading, ((rule, "line"),), *lines])


def _named_value(name: Spans, value: Spans) -> Spans:
    if not text_of(name):
        return value
    return (*name, (": ", "dim"), *value)
