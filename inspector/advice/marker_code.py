"""The Python that sets markers. It works on a copy, since markers that stay in a history pile up until a 400."""

from textwrap import indent

from inspector.api.path import Path
from inspector.base.jsontext import dumps

_COPY = """\
# A copy in plain JSON, so that the history that you keep stays as it is.
request = json.loads(json.dumps(request, default=lambda block: block.to_dict(mode="json", exclude_none=True)))"""

# It leaves `blocks`: all that can hold a marker, in the order of the prompt.
BLOCKS = """\
parts = [request.get("tools", []), request.get("system", []), *(m["content"] for m in request["messages"])]
blocks = [block for part in parts if isinstance(part, list) for block in part]"""


def wrapper(name: str, lines: list[str]) -> str:
    """A function that changes the arguments of a call as the lines say, and the call that uses it."""
    body = indent("\n".join([_COPY, *lines, "return request"]), "    ")
    return f"def {name}(request):\n{body}\n\nreply = client.messages.create(**{name}(request))"


def subscripts(path: Path) -> str:
    """Such as `request["messages"][0]["content"]`."""
    return "request" + "".join(f"[{dumps(step)}]" for step in path)


def as_blocks(holder: str) -> str:
    """Only a block can hold a marker."""
    return f'if isinstance({holder}, str):\n    {holder} = [{{"type": "text", "text": {holder}}}]'
