"""What a tool's name says of its kind. It is a guess, so it only ever makes a finding milder."""

from inspector.base.regex import Regex
from inspector.base.values import Object, as_text
from inspector.prompt.calls import server_and_tool

_WORD = Regex("[A-Z]?[a-z]+|[A-Z]+")
_WAITS = Regex("wait|sleep|poll|status|scroll|press|key|click|next|step|computer|browser")
_READS = Regex("get|list|read|search|find|fetch|query|lookup|load|view|show")
_ACTS = Regex(
    "add|append|apply|bash|browser|cancel|clear|click|close|cmd|command|commit|computer|copy|create|delete|done|edit|"
    "emit|exec|execute|finish|insert|kill|log|mark|memory|mkdir|move|notify|patch|post|press|publish|put|record|"
    "remember|remove|rename|replace|reply|reset|run|save|scroll|send|set|shell|sleep|start|stop|store|submit|terminal|"
    "think|touch|type|update|upload|wait|write"
)


def _words(call: Object) -> list[str]:
    _, name = server_and_tool(call)
    return [word.lower() for word in _WORD.findall(f"{as_text(call.get('toolset_name'))} {name}")]


def acts(call: Object) -> bool:
    """Whether a call is made for its effect, and not for what it returns."""
    words = _words(call)
    return any(map(_ACTS.fullmatch, words)) and not _READS.fullmatch(words[0])


def waits_or_steps(call: Object) -> bool:
    """Whether a call is of a kind that is repeated on purpose, such as a poll or a key press."""
    return any(map(_WAITS.fullmatch, _words(call)))
