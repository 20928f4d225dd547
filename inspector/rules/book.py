"""Every rule, by name, in the order of the manual."""

from difflib import get_close_matches

from inspector.api.errors import InputError
from inspector.api.jsontext import dumps
from inspector.rules import (
    breakpoints,
    cautions,
    compaction,
    content,
    effort,
    mcp,
    media,
    pairing,
    parameters,
    placement,
    reminders,
    schemas,
    shape,
    support,
    thinking,
    threads,
    tool_changes,
    tools,
)
from inspector.rules.examples import Example
from inspector.rules.rule import Rule

_MODULES = (
    *(placement, reminders, effort, tool_changes, mcp, cautions, support, breakpoints, pairing),
    *(tools, schemas, thinking, content, shape, parameters, media, compaction, threads),
)
RULES: dict[str, Rule] = {rule.name: rule for module in _MODULES for rule in module.family.rules}


def rule_named(name: str) -> Rule:
    if name not in RULES:
        guess = "".join(f"; did you mean {close}?" for close in get_close_matches(name, RULES, 1))
        raise InputError(f"there is no rule named {name}{guess or '; `inspector rules` lists them'}")
    return RULES[name]


def spelled_out(example: Example) -> str:
    """An example as JSON, one message a line, under comments for what is not in the body."""
    request, envelope = example.request(), example.envelope
    known = {"platform": envelope.platform, "API version": envelope.api_version, "date": envelope.time}
    lines = [f"// {name}: {value}" for name, value in known.items() if value]
    if envelope.counting:
        lines.append("// sent for token counting")
    if example.after:
        lines.append(f"// the request before it: {_short(dumps(example.after.request().body))}")
    settings = [f"  {dumps(key)}: {_short(dumps(request.get(key)))}," for key in request.fields if key != "messages"]
    messages = ",\n".join(f"    {_short(dumps(message.value))}" for message in request.messages)
    return "\n".join([*lines, "{", *settings, '  "messages": [', messages, "  ]", "}"])


def _short(text: str) -> str:
    return text if len(text) <= 400 else f"{text[:200]} … {len(text) - 200:,} more characters"
