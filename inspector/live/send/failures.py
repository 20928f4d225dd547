"""What to tell the user when the API does not answer with a reply."""

from collections.abc import Mapping

from inspector.api.wording import duration

TIMED_OUT = "The call timed out. It may still have been processed and billed."

_BY_STATUS = {
    402: "There is a problem with the account's billing.",
    403: "These credentials may not do this.",
    404: "Not found. Check the model's id and the base URL.",
    413: "The request is too large. Remove or shrink images, documents or long results.",
    429: "Rate limited.",
    529: "The API is overloaded. Send again in a moment.",
}
_MOST_DIGITS = 9  # Python refuses to convert thousands of digits, and this many are 30 years


def explain_status(status: int, headers: Mapping[str, str], credentials: str) -> str:
    """Nothing is retried behind the user's back, so a wait that the API asks for is spelled out."""
    sentences = [_meaning(status, credentials)]
    wait = headers.get("retry-after", "")
    if wait.isdecimal():
        sentences.append(f"Wait {duration(int(wait[:_MOST_DIGITS]))}, then send again.")
    elif wait:
        sentences.append(f"Wait until {wait}.")
    if mismatch := headers.get("anthropic-thinking-prefix-mismatch"):
        sentences.append(f"The API adds: {mismatch}")
    return " ".join(sentences).strip()


def _meaning(status: int, credentials: str) -> str:
    if status == 401:
        return f"The credentials were not accepted. Check {credentials}."
    if status in _BY_STATUS:
        return _BY_STATUS[status]
    if status >= 500:
        return "The server failed. Send again in a moment."
    if 300 <= status < 400:
        return "The endpoint redirects, and a request only ever goes where you configured. Check the base URL."
    return ""
