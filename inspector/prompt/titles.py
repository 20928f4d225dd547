"""Short names for tool calls, which also name their results."""

from collections import Counter
from collections.abc import Sequence

from inspector.api.wording import excerpt
from inspector.base.values import Object, as_object, as_text
from inspector.prompt.claude_code import mcp_parts

# The inputs that say most about a call, best first. Failing these, its first text is used.
_TELLING_INPUTS = ("file_path", "notebook_path", "command", "pattern", "url", "query", "path", "description")
_SUBJECT_LENGTH = 40  # leaves room for figures beside it on an 80-column screen


def server_and_tool(call: Object) -> tuple[str, str]:
    """The MCP server that a call goes to, if any, and the tool's name there."""
    name = as_text(call.get("name"))
    if server := as_text(call.get("server_name")):
        return server, name
    return mcp_parts(name)


def tool_title(call: Object) -> str:
    server, tool = server_and_tool(call)
    return f"{server} {tool}".strip()


def call_title(call: Object) -> str:
    """Such as `Read data.csv`, from the fields of a `tool_use` block."""
    subject = _subject(as_object(call.get("input")))
    return f"{tool_title(call)} {excerpt(subject, _SUBJECT_LENGTH)}".strip()


def calls_title(calls: Sequence[Object]) -> str:
    """One call in full, or several by their tools: `Read ×2, Bash`."""
    if len(calls) == 1:
        return call_title(calls[0])
    titles = []
    for tool, count in Counter(map(tool_title, calls)).items():
        titles.append(f"{tool} ×{count}" if count > 1 else tool)
    return ", ".join(titles)


def _subject(inputs: Object) -> str:
    for name in (*_TELLING_INPUTS, *inputs):
        if value := as_text(inputs.get(name)):
            if name.endswith("path"):
                return _file_name(value)
            return value
    return ""


def _file_name(path: str) -> str:
    return path.replace("\\", "/").rstrip("/").rpartition("/")[2] or path
