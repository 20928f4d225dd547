"""Text and spans as HTML, and the document around them. All text of a page passes `escaped` or `inline`."""

import html
from base64 import b64encode
from collections.abc import Iterable
from functools import cache, lru_cache
from hashlib import sha256
from importlib.resources import files
from itertools import groupby

from inspector.api.wording import plural, visible
from inspector.present.highlight import highlighted
from inspector.present.palette import COLOURS, ROLES, colour_name, effects_of
from inspector.present.shareable import shareable, without_credentials
from inspector.present.spans import Spans, sliced, text_of

_SHOWN_LINES = 6  # of a text that is folded
_WORTH_FOLDING = 1.5  # times as much as would be shown: less takes hardly more room than the fold
_LONGEST_COLOURED = 20_000  # characters: colours make code several times larger
_EFFECTS = {
    "bold": "font-weight:650",
    "italic": "font-style:italic",
    "underline": "text-decoration:underline",
    "strike": "text-decoration:line-through",
}
_ELEMENTS = {"struck": "s", "removed-words": "del", "added-words": "ins"}  # these say without colour what they are


def escaped(text: str) -> str:
    """Text that stays text, without credentials or control characters."""
    return _as_text(shareable(text))


def _as_text(text: str) -> str:
    return html.escape(visible(text), quote=False)


def element(name: str, classes: str, *content: str, **attributes: str) -> str:
    """An element around HTML. Classes and attributes are our own words, never a log's. `aria_x` is `aria-x`."""
    named = {"class": classes} if classes else {}
    named |= {key.replace("_", "-"): value for key, value in attributes.items()}
    written = "".join(f' {key}="{html.escape(value)}"' for key, value in named.items())
    return f"<{name}{written}>{''.join(content)}</{name}>"


def disclosure(classes: str, summary: str, *content: str, is_open: bool = False) -> str:
    """HTML that is folded beneath a summary."""
    attributes = {"open": ""} if is_open else {}
    return element("details", classes, element("summary", "", summary), *content, **attributes)


def inline(spans: Spans) -> str:
    """Spans as HTML, with their code coloured."""
    return _styled(_coloured(spans))


def paragraphs(lines: Iterable[Spans], classes: str = "") -> str:
    """A paragraph for each line that says anything."""
    return " ".join(element("p", classes, inline(line)) for line in lines if text_of(line).strip())


def folding(spans: Spans, room: int) -> str:
    """Spans as HTML, in which a long text is folded after at most `room` characters."""
    spans = _coloured(spans)
    text = text_of(spans).rstrip()
    is_short = len(text) <= room * _WORTH_FOLDING and text.count("\n") < _SHOWN_LINES * _WORTH_FOLDING
    if is_short:
        return _styled(sliced(spans, 0, len(text)))
    cut = _fold_position(text, room)
    rest = text[cut:]
    lines = rest.count("\n")
    more = plural(lines, "more line") if lines else plural(len(rest), "more character")
    start = cut + 1 if rest.startswith("\n") else cut
    return _styled(sliced(spans, 0, cut)) + disclosure("more", more, _styled(sliced(spans, start, len(text))))


def _fold_position(text: str, room: int) -> int:
    """Where the part that is shown ends: with a line, or else with a word."""
    start = text[:room]
    lines = start.split("\n")
    if len(lines) > _SHOWN_LINES:
        return len("\n".join(lines[:_SHOWN_LINES]))
    for separator in ("\n", " "):
        found = start.rfind(separator, room // 2)
        if found >= 0:
            return found
    return len(start)


def _coloured(spans: Spans) -> Spans:
    spans = without_credentials(spans)
    if len(text_of(spans)) > _LONGEST_COLOURED:
        return spans
    return highlighted(spans)


def _styled(spans: Spans) -> str:
    runs = groupby(spans, key=lambda span: _styled_role(span[1]))
    return "".join(_in_style(text_of(tuple(run)), role) for role, run in runs)


@lru_cache(maxsize=512)  # most spans are JSON's punctuation and names
def _in_style(text: str, role: str) -> str:
    markup = _as_text(text)
    if role and markup.strip():
        return element(_ELEMENTS.get(role, "span"), role, markup)
    return markup


def _styled_role(role: str) -> str:
    """The role, if the palette has it. Others can hold a log's text, such as the language of a file."""
    return role if role in ROLES or role in COLOURS else ""


# The document


def document(title: str, body: str, *, script: str = "") -> str:
    """A page whose policy lets it fetch nothing, and use no style or script but its own."""
    style = _style()
    policy = f"default-src 'none'; base-uri 'none'; form-action 'none'; style-src {_source_hash(style)}"
    if script:
        policy += f"; script-src {_source_hash(script)}"
        body += f"\n<script>{script}</script>"
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="format-detection" content="telephone=no, email=no, address=no">
<title>{escaped(title)}</title>
<style>{style}</style>
</head>
<body>
{body}
</body>
</html>
"""


def asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _source_hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


@cache
def _style() -> str:
    """The screen's palette as CSS, then the page's own rules."""
    light = "".join(f"{_variable(name)}:{shades.light};" for name, shades in COLOURS.items())
    dark = "".join(f"{_variable(name)}:{shades.dark};" for name, shades in COLOURS.items())
    lines = [f":root{{{light}}}", f"@media (prefers-color-scheme:dark){{:root{{{dark}}}}}"]
    lines += [_rule_for(role) for role in (*COLOURS, *ROLES) if role]
    return "\n".join([*lines, asset("page.css")])


def _variable(colour: str) -> str:
    return f"--{colour or 'text'}"


def _rule_for(role: str) -> str:
    effects = effects_of(role)
    colour = f"var({_variable(colour_name(role))})"
    declarations = [_EFFECTS[effect] for effect in effects if effect != "reverse"]
    if "reverse" in effects:
        declarations += [f"background:{colour}", "color:var(--background)"]
    else:
        declarations.append(f"color:{colour}")
    return f".{role}{{{';'.join(declarations)}}}"
