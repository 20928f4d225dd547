"""Text for a page or a report that goes to someone else."""

from inspector.api.credentials import HIDDEN, labelled_credentials
from inspector.api.secrets import hide_keys, key_pattern
from inspector.present.spans import Span, Spans, sliced, text_of


def shareable(text: str) -> str:
    """Plain text without its credentials."""
    return text_of(without_credentials(((text, ""),)))


def without_credentials(spans: Spans) -> Spans:
    """The spans without keys, even one that runs over several, and without what their text calls a credential.

    The screen shows the latter, but an export is for someone else.
    """
    text = text_of(spans)
    secrets = [(start, end, HIDDEN) for start, end in labelled_credentials(text)]
    if hide_keys(text) != text:
        secrets += [(*key.span(), hide_keys(key[0])) for key in key_pattern().finditer(text)]
    if not secrets:
        return spans
    kept: list[Span] = []
    position = 0
    for start, end, substitute in sorted(secrets):
        if start >= position:
            kept += [*sliced(spans, position, start), (substitute, "")]
        position = max(position, end)
    return (*kept, *sliced(spans, position, len(text)))
