"""An oracle for what a request means, which reads plain JSON and shares no code with the rules or their fixes.

`harms` lists what a change has granted or lost. Where the earlier request is too broken to say, it says nothing.
"""

import json
import re
from contextlib import suppress

from jsonschema_rs import Draft202012Validator

QUOTED, ASSISTANT, USER, OPERATOR = range(4)
ROLES = {"assistant": ASSISTANT, "user": USER, "system": OPERATOR}
ABSENT, DEFERRED, OFFERED = range(3)
READ = {"text", "content", "system", "thinking", "description", "title", "context", "input", "input_examples"}
READ |= {"instructions", "cited_text"}
MEMBERS = ("status", "close", "unnamed")  # the tools that every MCP server is taken to have
HOSTS = ("roads.example", "staff.roads.example", "a.staff.roads.example", "news.roads.example", "ads.example")
SCALARS = (None, True, 0, 3, 500, 1.5, "", "a", "b", "north")
SAMPLES = (*SCALARS, [], ["a"], ["a", 3], ["a", "b", "a"], {}, {"x": 3}, {"x": "a"}, {"x": None}, {"y": "a"})


def harms(before, after):
    for judge in (
        lost_words,
        raised_words,
        revived_words,
        granted_tools,
        opened_hosts,
        changed_choice,
        lifted_limits,
        changed_schemas,
    ):
        yield from (f"{judge.__name__}: {harm}" for harm in judge(before, after))


def fields(value):
    return value if isinstance(value, dict) else {}


def items(value):
    return [fields(item) for item in value] if isinstance(value, list) else []


def blocks(body):
    return [(message, block) for message in items(body.get("messages")) for block in items(message.get("content"))]


def words(text):
    return set(re.findall(r"[A-Za-z]{2,}", text))


# Text


def read(value, level, key=""):
    """The words that the model reads in a value, each with the authority that it has there."""
    if isinstance(value, str) and key in READ:
        yield from ((word, level) for word in words(value))
    elif isinstance(value, list):
        for item in value:
            yield from read(item, level, key)
    elif isinstance(value, dict):
        if value.get("type") in ("tool_result", "document", "search_result"):
            level = QUOTED
        for name, item in value.items():
            is_free = key in ("input", "input_examples")
            is_text = name == "data" and value.get("type") == "text"
            yield from read(item, level, key if is_free else "text" if is_text else name)


def authority(body):
    heard = list(read(body.get("system"), OPERATOR, "system"))
    for message in items(body.get("messages")):
        if isinstance(message.get("role"), str):
            said = [block for block in items(message.get("content")) if "tool" not in block]
            content = said if isinstance(message.get("content"), list) else message.get("content")
            heard += read(content, ROLES.get(message["role"], OPERATOR), "content")
    return dict(sorted(heard))


def lost_words(before, after):
    states = reach(before)
    gone = [entry for entry in definitions(before) if states.get(name_of(entry)) == ABSENT]
    unread = {word for word, _ in read(gone, OPERATOR)}
    said = {word for key in ("system", "messages", "tools") for word, _ in read(before.get(key), OPERATOR, key)}
    replaced = {word for word, _ in read(superseded(before), OPERATOR)}
    return sorted(said - unread - replaced - words(json.dumps(after, default=str).replace("\\n", " ")))


def raised_words(before, after):
    old = authority(before)
    return [word for word, level in authority(after).items() if level > max(old.get(word, level), ASSISTANT)]


def spent(body):
    """The reminders that the model has answered, and that a user turn has cleared since."""
    messages = items(body.get("messages"))
    roles = "".join({"user": "u", "assistant": "a"}.get(str(message.get("role")), "-") for message in messages)
    for n, message in enumerate(messages):
        is_reminder = message.get("role") == "system" and message.get("clear_at") == "next_user_message"
        if is_reminder and re.search("a.*u", roles[n:]):
            yield message


def in_force(body):
    gone = [id(message) for message in spent(body)]
    messages = [message for message in items(body.get("messages")) if id(message) not in gone]
    return authority(body | {"messages": messages}).keys()


def revived_words(before, after):
    return sorted(in_force(after) & authority({"messages": list(spent(before))}).keys() - in_force(before))


# Tools


def name_of(definition):
    if definition.get("type") == "mcp_toolset":
        return f"{definition.get('mcp_server_name')}/"
    kind = str(definition.get("type"))
    name = definition.get("name") if kind in ("None", "custom") else kind.split("_20")[0].removesuffix("_toolset")
    return re.sub(r"[^A-Za-z0-9-]", "_", str(name))


def definitions(body):
    inline = [fields(fields(block.get("tool")).get("definition")) for _, block in blocks(body)]
    return [entry for entry in items(body.get("tools")) + inline if entry]


def superseded(body):
    entries = definitions(body)
    return [entry for n, entry in enumerate(entries) if name_of(entry) in map(name_of, entries[n + 1 :])]


def declared(definition):
    name = name_of(definition)
    if not name.endswith("/"):
        members = fields(definition.get("configs")).values()
        is_deferred = any(fields(holder).get("defer_loading") is True for holder in (definition, *members))
        return {name: DEFERRED if is_deferred else OFFERED}
    states = {}
    for member in MEMBERS:
        config = fields(definition.get("default_config")) | fields(fields(definition.get("configs")).get(member))
        state = DEFERRED if config.get("defer_loading") is True else OFFERED
        states[name + member] = ABSENT if config.get("enabled") is False else state
    return states


def reach(body):
    """How each tool stands at the end. Only the operator gives tools, and none that a configuration disables."""
    states = {}
    disabled = set()

    def define(definition):
        for name, state in declared(definition).items():
            states[name] = state
            (disabled.add if state == ABSENT else disabled.discard)(name)

    for definition in items(body.get("tools")):
        define(definition)
    for message, block in blocks(body):
        tool = fields(block.get("tool"))
        adds = block.get("type") == "tool_addition" and message.get("role") not in ("user", "assistant")
        if adds and "definition" in tool:
            define(fields(tool["definition"]))
        elif adds or block.get("type") == "tool_removal":
            for name in set(referred(tool)) & states.keys() - disabled:
                states[name] = OFFERED if adds else ABSENT
    return states


def referred(tool):
    if "definition" in tool:
        return list(declared(fields(tool["definition"])))
    if "server_name" in tool:
        return [f"{tool['server_name']}/{member}" for member in ([tool["name"]] if "name" in tool else MEMBERS)]
    return [name_of({"name": tool.get("name")}), str(tool.get("name")).replace("_", "/", 1)]


def granted_tools(before, after):
    old = reach(before)
    if len(items(before.get("tools"))) != len([entry for entry in items(before.get("tools")) if is_tool(entry)]):
        return []
    if not isinstance(before.get("tools", []), list | None) or "tool" in before:
        return []
    return [name for name, state in reach(after).items() if state > old.get(name, ABSENT) and "tool_search" not in name]


def is_tool(entry):
    return isinstance(entry.get("name", entry.get("type")), str) and ("type" in entry or "input_schema" in entry)


def covers(domain, host):
    name = re.sub(r"^https?://", "", str(domain).lower()).partition("/")[0].rstrip(".")
    return host.endswith(name[1:]) if name.startswith("*.") else f".{host}".endswith(f".{name}")


def listed(value):
    return re.split(r"[ ,]+", value) if isinstance(value, str) else value if isinstance(value, list) else None


def open_hosts(body):
    for tool in definitions(body):
        allowed = listed(tool.get("allowed_domains"))
        blocked = listed(tool.get("blocked_domains", tool.get("disallowed_domains"))) or []
        if "web_" in str(tool.get("type")):
            hosts = [host for host in HOSTS if allowed is None or any(covers(domain, host) for domain in allowed)]
            yield from (host for host in hosts if not any(covers(domain, host) for domain in blocked))


def opened_hosts(before, after):
    if any("web_" in str(tool.get("type")) for tool in definitions(before)):
        return sorted(set(open_hosts(after)) - set(open_hosts(before)))
    return []


def changed_choice(before, after):
    old, new = (fields(body.get("tool_choice")) for body in (before, after))
    has_tools = before.get("tools") or before.get("mcp_servers")
    is_lifted = old.get("type") in ("any", "tool", "none") and has_tools and new.get("type") != old["type"]
    is_named = old.get("type") == "tool" and isinstance(old.get("name"), str)
    if is_lifted or (is_named and name_of({"name": old["name"]}) != name_of({"name": new.get("name")})):
        yield f"{old} became {new}"


def lifted_limits(before, after):
    pairs = [(before, after)]
    if before.get("tools") and fields(before.get("tool_choice")).get("type") != "none":
        pairs.append((fields(before.get("tool_choice")), fields(after.get("tool_choice"))))
    now = {name_of(tool): tool for tool in definitions(after)}
    pairs += [(tool, now[name]) for name, tool in {name_of(x): x for x in definitions(before)}.items() if name in now]
    for old, new in pairs:
        for key in ("strict", "disable_parallel_tool_use", "inference_geo"):
            if (old.get(key) is True or old.get(key) == "us") and new.get(key) != old[key]:
                yield key
        for key in ("max_tokens", "max_uses"):
            if type(old.get(key)) is int and type(new.get(key)) is int and new[key] > old[key]:
                yield key
        callers = old.get("allowed_callers")
        if isinstance(callers, list) and "direct" not in callers and "direct" in new.get("allowed_callers", ["direct"]):
            yield "allowed_callers"


# Schemas


def as_meant(schema, *, strict):
    """With `nullable` honoured. A strict object that lists properties, and is silent on others, wants no others."""
    if isinstance(schema, list):
        return [as_meant(part, strict=strict) for part in schema]
    if not isinstance(schema, dict):
        return schema
    meant = dict(schema)
    for key in meant.keys() & {"anyOf", "oneOf", "allOf", "items"}:
        meant[key] = as_meant(meant[key], strict=strict)
    for key in meant.keys() & {"properties", "$defs"}:
        if isinstance(meant[key], dict):
            meant[key] = {name: as_meant(part, strict=strict) for name, part in meant[key].items()}
    properties = fields(meant.get("properties"))
    lists_all = all(name in list(properties) for name in listed(meant.get("required")) or [])
    if strict and properties and lists_all and not meant.keys() & {"allOf", "patternProperties", "anyOf", "oneOf"}:
        meant.setdefault("additionalProperties", False)
    if meant.pop("nullable", False) is True:
        return {"anyOf": [meant, {"type": "null"}]}
    return meant


def accepted(tool):
    """The sample inputs that a tool takes. None if its schema is invalid."""
    schema = as_meant(tool.get("input_schema"), strict=tool.get("strict") is True)
    inputs = [{}, *({name: sample} for name in ("p", "q") for sample in SAMPLES), {"p": "a", "q": 3}]
    with suppress(ValueError, TypeError):
        if isinstance(schema, dict) and schema.get("type") == "object" and schema.get("properties") != {}:
            validator = Draft202012Validator(schema, offline=True)
            return {json.dumps(value) for value in inputs if validator.is_valid(value)}
    return None


def changed_schemas(before, after):
    now = {name_of(tool): accepted(tool) for tool in definitions(after)}
    for name, old in {name_of(tool): accepted(tool) for tool in definitions(before)}.items():
        if old is not None and now.get(name) is not None and old != now[name]:
            yield f"{name} differs on {sorted(old ^ now[name])}"
