"""The summary with which a client replaces a long history.

Both functions give it with its spacing normalised, so that the reply that wrote a summary and the request that carries
it give equal strings.
"""

from inspector.api.exchange import Exchange
from inspector.api.request import Request
from inspector.base.values import as_text, objects
from inspector.prompt import claude_code

_OPENING_TAG = "<summary>"
_CLOSING_TAG = "</summary>"


def summary_written(exchange: Exchange) -> str:
    """The summary in a reply, if that is what the reply is."""
    text = "".join(as_text(block.get("text")) for block in objects(exchange.content))
    return _tagged_summary(text)


def summary_carried(request: Request) -> str:
    """The summary that a request opens with, if any."""
    if request.opening is None:
        return ""
    for block in request.opening.blocks:
        if summary := claude_code.summary_in(block.text()) or _tagged_summary(block.text()):
            return _normalised(summary)
    return ""


def _tagged_summary(text: str) -> str:
    """HTML has the same tag, so only a text that ends with the summary counts."""
    if not text.rstrip().endswith(_CLOSING_TAG):
        return ""
    before, tag, summary = text.rstrip().removesuffix(_CLOSING_TAG).rpartition(_OPENING_TAG)
    begins_line = not before or before.endswith(("\n", ">"))
    if tag and begins_line:
        return _normalised(summary)
    return ""


def _normalised(summary: str) -> str:
    lines = (line.rstrip() for line in summary.strip().splitlines())
    return "\n".join(line for line in lines if line)
