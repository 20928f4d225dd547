"""A picture of the screen as SVG."""

import re

from textual.app import App

from inspector.api.wording import visible

# XML 1.0 has no way to write these, escaped or not.
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def screen_as_svg(app: App[object], title: str) -> str:
    return _NOT_XML.sub("\ufffd", app.export_screenshot(title=visible(title)))
