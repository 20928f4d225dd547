"""Tells the user what a redacted log still holds."""

from collections.abc import Iterator

from inspector.api.wording import first_few, plural
from inspector.redaction.redactor import Redaction

_KEPT = (
    "Kept: the API's own field names, types and settings; models and betas; times, token counts and the API's words "
    "in errors; line breaks, closing punctuation and rough lengths; true, false and null; the format and size of "
    "images; the keywords, limits and small numbers of schemas."
)
_NAMES_SHOWN = 12
_CHANGES_SHOWN = 5


def redaction_lines(redaction: Redaction, option: str = "") -> Iterator[str]:
    """What was kept, replaced and checked. `option` is how the user asks for tool names to be replaced too."""
    yield f"Redacted {plural(redaction.requests, 'request')}."
    yield _KEPT
    if names := redaction.kept_tool_names:
        listed = first_few(names, _NAMES_SHOWN)
        yield f"Also kept: the names of tools and MCP servers ({listed}). {option} replaces them too."
    if redaction.unknown_fields:
        yield f"Replaced whole, name and value: {plural(redaction.unknown_fields, 'unknown field')}."
    yield from _check_lines(redaction.changed)


def _check_lines(changed: dict[int, list[str]]) -> Iterator[str]:
    if not changed:
        yield "Checked: every request has the same findings and misses as before, in the same places."
        return
    yield f"The diagnosis of {plural(len(changed), 'request')} differs from the original's, so mention that:"
    for number, names in list(changed.items())[:_CHANGES_SHOWN]:
        yield f"  request {number}: {', '.join(names)}"
    if len(changed) > _CHANGES_SHOWN:
        yield f"  and {len(changed) - _CHANGES_SHOWN} more"
