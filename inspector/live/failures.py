"""What to tell the user when the API does not answer with a reply."""

from collections.abc import Mapping

from inspector.api.wording import duration

NO_CREDENTIALS = "No credentials. Set ANTHROPIC_API_KEY or ANTHROPIC_AUTH_TOKEN, and start the inspector again."
TIMED_OUT = "The call timed out. It may still have been processed and billed."

_ADVICE = {
    401: "The credentials were not accepted. Check ANTHROPIC_API_KEY or ANTHROPIC_AUTH_TOKEN.",
    402: "There is a problem with the account's billing.",
    403: "These credentials may not do this.",
    404: "Not found. Check the model's id and the base URL.",
    413: "The request is too large. Remove or shrink images, documents or long results.",
    429: "Rate limited.",
    529: "The API is overloaded. Send again in a moment.",
}


def advice(status: int, headers: Mapping[str, str]) -> str:
    """Nothing is retried behind the user's back, so a wait that the API asks for is spelled out."""
    said = [_ADVICE.get(status, "The server failed. Send again in a moment." if status >= 500 else "")]
    if 300 <= status < 400:
        said.append("The endpoint redirects, and a request only ever goes where you configured. Check the base URL.")
    if wait := headers.get("retry-after"):
        said.append(f"Wait {duration(int(wait[:9]))}, then send again." if wait.isdecimal() else f"Wait until {wait}.")
    if mismatch := headers.get("anthropic-thinking-prefix-mismatch"):
        said.append(f"The API adds: {mismatch}")
    return " ".join(filter(None, said))
