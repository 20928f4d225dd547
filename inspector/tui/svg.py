"""A picture of the screen as SVG."""

import re
from typing import Any

from textual.app import App

from inspector.api.wording import visible
from inspector.base.regex import Regex

# XML 1.0 has no way to write these, escaped or not.
_NOT_XML = Regex("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# Rich has the viewer download its font. The text's own widths keep the columns in line with any other.
_FONT_DOWNLOAD = Regex(r"@font-face \{.*?\}\s*", re.DOTALL)
_RICH_FONTS = "Fira Code, monospace;"
_LOCAL_FONTS = "Fira Code, Menlo, monospace; font-variant-ligatures: none;"


def screen_as_svg(app: App[Any], title: str) -> str:
    """A picture that fetches nothing when it is opened."""
    style, end, drawing = app.export_screenshot(title=visible(title)).partition("</style>")
    style = _FONT_DOWNLOAD.sub("", style).replace(_RICH_FONTS, _LOCAL_FONTS)
    return _NOT_XML.sub("\ufffd", style + end + drawing)
