"""A traced prompt, reply and usage in the API's own form, as far as the convention keeps them."""

from inspector.base.jsontext import dumps, loads_or_none, unquoted
from inspector.base.values import Json, Object, as_list, as_object, as_text, dig, objects
from inspector.logs.traces.encodings import Attributes

WRITES_BY_TTL = ("ephemeral_5m_input_tokens", "ephemeral_1h_input_tokens")

_SERVER_CALL = "srvtoolu_"  # how the id begins of a call that the API runs itself


def prompt_in(attributes: Attributes) -> Object:
    """The `tools`, `system` and `messages`. Without content, that is an empty list of messages."""
    messages = _messages(attributes, "gen_ai.input.messages", "gen_ai.prompt", "llm.input_messages")
    instructions = attributes.json("gen_ai.system_instructions")
    system = _blocks(instructions)
    if not system and messages and messages[0]["role"] == "system":
        system = messages.pop(0)["content"]
    if attributes.get("anthropic.content.truncated") is True:  # the SDK keeps the end, so the rest would seem to change
        system = []
    head = {"tools": _tools(attributes), "system": system}
    return {key: value for key, value in head.items() if value} | {"messages": _with_results_joined(messages)}


def reply_in(attributes: Attributes) -> tuple[list[Object], str]:
    """The reply's blocks, and the convention's word for why it ended."""
    messages = _messages(attributes, "gen_ai.output.messages", "gen_ai.completion", "llm.output_messages")
    blocks = [block for message in messages for block in message["content"]]
    reason = dig(attributes.json("gen_ai.output.messages"), -1, "finish_reason")
    return blocks, as_text(reason) or attributes.text("gen_ai.completion.0.finish_reason")


def usage_from_totals(*, prompt: int, read: int, written: int, output: int) -> Object:
    """A tracer's counts as the API's `usage`. Most tracers include the cached tokens in `prompt`, and some do not."""
    cached = read + written
    return {
        "input_tokens": prompt - cached if prompt >= cached else prompt,
        "cache_creation_input_tokens": written,
        "cache_read_input_tokens": read,
        "output_tokens": output,
    }


def _messages(attributes: Attributes, genai: str, openllmetry: str, openinference: str) -> list[Object]:
    """The messages, under the name that each convention has for them."""
    return (
        [_genai_message(message) for message in objects(attributes.json(genai, openllmetry))]
        or [_openllmetry_message(message) for message in attributes.numbered(openllmetry)]
        or [_openinference_message(message) for message in attributes.numbered(openinference)]
    )


def _with_results_joined(messages: list[Object]) -> list[Object]:
    """The messages, with each run of the role `tool` as the one user message that it was."""
    joined: list[Object] = []
    follows_result = False
    for message in messages:
        role = "user" if message["role"] == "tool" else message["role"]
        if follows_result and role == "user":
            joined[-1]["content"] += message["content"]
        else:
            joined.append(message | {"role": role})
        follows_result = message["role"] == "tool"
    return joined


def _tools(attributes: Attributes) -> list[Object]:
    tools = objects(attributes.json("gen_ai.tool.definitions"))
    tools = tools or objects([tool.json("tool.json_schema") for tool in attributes.numbered("llm.tools")])
    return [_tool(tool) for tool in tools or attributes.numbered("llm.request.functions")]


def _tool(definition: Object) -> Object:
    if definition.get("type") not in (None, "function"):
        return definition
    fields = Attributes(as_object(definition.get("function")) or definition)
    tool = {
        "name": fields.text("name"),
        "description": fields.text("description"),
        "input_schema": fields.json("input_schema", "parameters"),
    }
    return {key: value for key, value in tool.items() if value}


# Blocks


def _text(text: Json) -> Object:
    return {"type": "text", "text": as_text(text)}


def _thinking(text: Json, signature: str = "") -> Object:
    block = {"type": "thinking", "thinking": as_text(text)}
    return block | {"signature": signature} if signature else block


def tool_call(call_id: Json, name: Json, arguments: Json) -> Object:
    kind = "server_tool_use" if as_text(call_id).startswith(_SERVER_CALL) else "tool_use"
    given = unquoted(arguments)
    call = {"type": kind, "id": as_text(call_id), "name": as_text(name)}
    if given is None and arguments:  # cut off or hidden
        return call
    return call | {"input": as_object(given)}


def _result(call_id: Json, content: Json) -> Object:
    """A tool's result. The conventions do not say which kind of result a server tool's was."""
    if as_text(call_id).startswith(_SERVER_CALL):
        return {"type": "server_tool_result", "tool_use_id": call_id, "content": content}
    if not isinstance(content, str) and not _are_blocks(content):
        content = "" if content in (None, []) else dumps(content)
    return {"type": "tool_result", "tool_use_id": as_text(call_id), "content": content}


def _are_blocks(value: Json) -> bool:
    return bool(as_list(value)) and all(as_text(dig(item, "type")) for item in value)


# The GenAI conventions, which the Anthropic SDK and newer versions of OpenLLMetry follow


def _genai_message(message: Object) -> Object:
    """A message of parts, or in the older form with `content`, in which calls and results stand as OpenAI has them."""
    role = as_text(message.get("role")) or "user"
    content = message.get("parts", message.get("content"))
    blocks = _blocks([content] if isinstance(content, dict) else content or None)
    call_id = message.get("id") or message.get("tool_call_id")
    if role == "tool" and call_id and not any(block["type"].endswith("tool_result") for block in blocks):
        blocks = [_result(call_id, content)]
    calls = [
        tool_call(call.get("id"), dig(call, "function", "name"), dig(call, "function", "arguments"))
        for call in objects(message.get("tool_calls"))
    ]
    return {"role": role, "content": _with_calls(blocks, calls)}


def _blocks(parts: Json) -> list[Object]:
    if isinstance(parts, str):
        return [_text(parts)]
    return [_block(Attributes(part)) for part in objects(parts)]


def _block(part: Attributes) -> Object:
    medium = "image" if part.get("modality") == "image" else "document"
    match part.text("type"):
        case "text":
            return _text(part.text("content", "text"))
        case "reasoning" | "thinking":
            return _thinking(part.text("content", "thinking"))
        case "tool_call":
            return tool_call(part.get("id"), part.get("name"), part.get("arguments"))
        case "server_tool_call":
            arguments = part.get("server_tool_call")
            return tool_call(part.get("id"), part.get("name"), arguments) | {"type": "server_tool_use"}
        case "tool_call_response" | "server_tool_call_response":
            return _result(part.get("id"), part.first("response", "result", "server_tool_call_response"))
        case "blob":
            source = {"type": "base64", "media_type": part.text("mime_type"), "data": part.text("content")}
            return {"type": medium, "source": source}
        case "uri":
            return {"type": medium, "source": {"type": "url", "url": part.text("uri")}}
        case "file":
            return {"type": medium, "source": {"type": "file", "file_id": part.text("file_id")}}
        case "" if len(part) == 1:
            return _converse_block(*part.popitem())
        case other:  # the API's own block, of which the SDK keeps only the type
            return part | {"type": other.removeprefix("anthropic_")}


def _converse_block(kind: str, value: Json) -> Object:
    """A block as Bedrock's Converse API has it, and so the traces of Strands and botocore."""
    fields = as_object(value)
    match kind:
        case "text":
            return _text(value)
        case "json":
            return _text(dumps(value))
        case "reasoningContent":
            return _thinking(dig(fields, "reasoningText", "text"))
        case "toolUse":
            return tool_call(fields.get("toolUseId"), fields.get("name"), fields.get("input"))
        case "toolResult":
            result = _result(fields.get("toolUseId"), _blocks(fields.get("content")))
            return result | {"is_error": True} if fields.get("status") == "error" else result
    return {"type": kind}


# The older form of OpenLLMetry


def _openllmetry_message(message: Attributes) -> Object:
    role = message.text("role") or "assistant"
    text = message.text("content")
    listed = loads_or_none(text) if text.startswith("[") else None
    if role == "thinking":
        blocks = [_thinking(text)]
    elif role == "tool":
        blocks = [_result(message.get("tool_call_id"), text)]
    elif _are_blocks(listed) or listed == []:
        blocks = objects(listed)
    else:
        blocks = [_text(text)] if text else []
    calls = [
        tool_call(call.get("id"), call.get("name"), call.get("arguments")) for call in message.numbered("tool_calls")
    ]
    return {"role": role, "content": _with_calls(blocks, calls)}


def _with_calls(blocks: list[Object], calls: list[Object]) -> list[Object]:
    """The blocks, and the calls that are not among them already."""
    known = {as_text(block.get("id")) for block in blocks} - {""}
    return blocks + [call for call in calls if call["id"] not in known]


# OpenInference, where the call itself was a framework's, was cut off, or has a reply that was streamed


def _openinference_message(message: Attributes) -> Object:
    role = message.text("message.role") or "assistant"
    text = message.text("message.content")
    blocks = [_openinference_block(part) for part in message.numbered("message.contents")]
    if call_id := message.text("message.tool_call_id"):
        return {"role": "tool", "content": [_result(call_id, text or blocks)]}
    if text and not blocks:
        blocks = [_text(text)]
    calls = [_openinference_call(call) for call in message.numbered("message.tool_calls")]
    return {"role": role, "content": _with_calls(blocks, calls)}


def _openinference_call(call: Attributes) -> Object:
    return tool_call(
        call.get("tool_call.id"), call.get("tool_call.function.name"), call.get("tool_call.function.arguments")
    )


def _openinference_block(part: Attributes) -> Object:
    text = part.text("message_content.text")
    match part.text("message_content.type"):
        case "text" | "":
            return _text(text)
        case "reasoning" if data := part.text("message_content.data"):
            return {"type": "redacted_thinking", "data": data}
        case "reasoning":
            return _thinking(text, part.text("message_content.signature"))
        case "tool_use":
            return _openinference_call(part)
        case other:
            return as_object(loads_or_none(text)) | {"type": other}
