"""The shape of the JSON: required fields, their types, and fields that the API does not know."""

from collections.abc import Iterable
from difflib import get_close_matches

from inspector.api.message import Block, as_blocks
from inspector.api.path import Path, spell
from inspector.api.request import LISTED, Request
from inspector.api.values import Json, Object, as_list, as_text, dig, objects, without
from inspector.rules import fields
from inspector.rules.context import At, Context
from inspector.rules.examples import AGAIN, ANSWER, ASK, case, text, user
from inspector.rules.rule import Family, Problem, Problems, removing, setting_to

family = Family("Shape")

_NAMES = {str: "a string", int: "a whole number", bool: "true or false", list: "a list", dict: "an object"}
_API_TYPES = {int: "Input should be a valid integer", list: "Input should be a valid array"}
_ROLES = ("user", "assistant", "system")
_RESPONSE_ONLY = (
    "id",
    "type",
    "model",
    "stop_reason",
    "stop_sequence",
    "stop_details",
    "usage",
    "container",
    "diagnostics",
)


def _mismatches(value: Object, known: fields.Fields, path: Path, api_path: Path) -> Problems:
    for entry, kinds in known.items():
        if entry not in value and entry[-1] != "!":
            continue
        key = entry.removesuffix("!")
        item, required = value.get(key), entry != key
        if item is None and required:
            api = None if key in value else f"{spell((*api_path, key))}: Field required"
            yield Problem((*path, key), f"`{key}` is required.", api)
        elif item is not None and (not isinstance(item, kinds) or (kinds is int and isinstance(item, bool))):
            wanted = " or ".join(_NAMES[kind] for kind in (kinds if isinstance(kinds, tuple) else (kinds,)))
            wording = _API_TYPES.get(kinds) if isinstance(kinds, type) else None
            yield Problem(
                (*path, key), f"`{key}` must be {wanted}.", wording and f"{spell((*api_path, key))}: {wording}"
            )


def _strangers(keys: Iterable[str], known: fields.Fields, path: Path, api_path: Path) -> Problems:
    for key in keys:
        if key not in known and f"{key}!" not in known:
            guess = "".join(f"; did you mean `{x.strip('!')}`?" for x in get_close_matches(key[:60], known, 1, 0.8))
            api = f"{spell((*api_path, key))}: Extra inputs are not permitted"
            yield Problem((*path, key), f"`{key}` is not a field that the inspector knows here{guess or '.'}", api)


def _top_level(request: Request) -> Object:
    return {key: [] if part is LISTED else part.value for key, part in request.fields.items()}


@family.rule("request", failing=case(max_tokens=...), passing=case())
def request_shape(context: Context) -> Problems:
    """A request needs `model`, `max_tokens` and `messages`, and each field has its JSON type. `system` and `tools`
    are left out when there are none, never null. A bare `messages` array is not asked for the rest."""
    request, body = context.request, _top_level(context.request)
    yield from _mismatches(body, fields.REQUEST, (), ())
    for key in ("system", "tools"):
        if key in body and body[key] is None:
            yield Problem((key,), f"`{key}` cannot be null.", f"{key}: {_API_TYPES[list]}", fix=removing((key,)))
    for n in context.prompt.declared.malformed:
        yield Problem(("tools", n), "A tool must be an object with a name.")
    if request.bare:
        return
    in_url = request.envelope.model or "anthropic_version" in body or request.platform in ("bedrock", "vertex")
    if body.get("model") in (None, "") and not in_url:
        yield Problem(("model",), "`model` is required.", "model: Field required")
    if body.get("max_tokens") is None and not context.setting.counting:
        fix = setting_to(("max_tokens",), 4096, "set it to 4096")
        yield Problem(("max_tokens",), "`max_tokens` is required.", "max_tokens: Field required", fix=fix)


@family.rule("message", failing=case("Is the pass open?"), passing=case())
def message_shape(at: At) -> Problems:
    """A message is an object with a role (user, assistant or system) and content, which is a string or a list."""
    message = at.message
    if not isinstance(message.value, dict):
        api = f"messages.{at.index}: Input does not match the expected shape."
        yield Problem(at.path, "A message must be an object with `role` and `content`.", api)
        return
    yield from _mismatches(message.fields, fields.MESSAGE, at.path, at.path)
    if isinstance(message.fields.get("role"), str) and message.role not in _ROLES:
        api = f'messages: Unexpected role "{message.role}". Allowed roles are "user", "assistant" or "system"'
        yield Problem((*at.path, "role"), f"The role must be user, assistant or system, not `{message.role}`.", api)
    if message.content is None and message.role != "system":
        absent = None if "content" in message.fields else f"messages.{at.index}.content: Field required"
        yield Problem((*at.path, "content"), "`content` is required.", absent)


def _block_shape(block: Json, path: Path) -> Problems:
    if not (kind := as_text(dig(block, "type"))):
        yield Problem(path, "A block must be an object with a `type`.")
    elif kind in fields.BLOCKS:
        yield from _mismatches(block, fields.BLOCKS[kind], path, (*path, kind))
        for n, inner in enumerate(as_list(block.get("content")) if kind == "tool_result" else ()):
            yield from _block_shape(inner, (*path, "content", n))


@family.rule("block", failing=case(user({"type": "text"})), passing=case(user(text("Is the pass open?"))))
def block_shape(at: At, block: Block, path: Path) -> Problems:
    """A block is an object with a `type` and the fields which that type requires."""
    yield from _block_shape(block.value, path)


@family.rule(
    "message",
    "assistant",
    failing=case(ASK, ANSWER | {"id": "msg_1", "stop_reason": "end_turn"}, AGAIN),
    passing=case(ASK, ANSWER, AGAIN),
)
def response_fields(at: At) -> Problems:
    """When a response goes back as history, only its `role` and `content` go with it."""
    if extra := [key for key in _RESPONSE_ONLY if key in at.message.fields]:
        fix = setting_to(at.path, without(at.message.fields, *extra), "remove the response's own fields")
        api = f"messages.{at.index}.{extra[0]}: Extra inputs are not permitted"
        yield Problem((*at.path, extra[0]), f"`{extra[0]}` belongs to a response, not to a message.", api, fix=fix)


@family.rule("request", severity="warning", failing=case(max_token=10), passing=case())
def unknown_parameter(context: Context) -> Problems:
    """The API rejects every field that it does not know. This one may be newer than the inspector, so it is a warning,
    and the field is kept and sent."""
    yield from _strangers(context.request.fields, fields.REQUEST, (), ())


@family.rule("message", severity="warning", failing=case(user(text("Open?", lang="en"))), passing=case())
def unknown_content(at: At) -> Problems:
    """The API rejects every field and block type that it does not know. This one may be newer than the inspector, so it
    is a warning, and the content is kept, shown and sent."""
    keys = without(at.message.fields, *_RESPONSE_ONLY) if at.message.role == "assistant" else at.message.fields
    yield from _strangers(keys, fields.MESSAGE, at.path, at.path)
    for n, block in enumerate(at.message.blocks):
        path = (*at.path, "content", n)
        if block.type in fields.BLOCKS:
            yield from _strangers(without(block.fields, "type"), fields.BLOCKS[block.type], path, (*path, block.type))
        elif block.type:
            yield Problem(path, f"`{block.type}` is not a block type that the inspector knows.")


def _dialect(request: Request) -> str:
    keys, ends = request.fields.keys(), (*request.messages[:3], *request.messages[-3:])
    blocks = [block for message in ends for block in objects(as_blocks(message.content))]
    untyped = any("type" not in block and block.keys() & {"text", "toolUse", "toolResult"} for block in blocks)
    if keys & {"modelId", "inferenceConfig", "toolConfig"} or (untyped and "model" not in keys and not request.bare):
        return "a Bedrock Converse request"
    openai = (
        keys & {"max_completion_tokens", "max_output_tokens", "response_format", "functions"}
        or ("input" in keys and "messages" not in keys)
        or request.get("tools", 0, "type") == "function"
        or any(message.role in ("tool", "developer") or "tool_calls" in message.fields for message in ends)
        or any(block.get("type") in ("image_url", "input_text") for block in blocks)
        or (request.model_id.startswith(("gpt-", "chatgpt-")) and any(message.role == "system" for message in ends[:1]))
    )
    return "an OpenAI-style request" if openai else ""


@family.rule("request", failing=case(tools=[{"type": "function", "function": {"name": "forecast"}}]), passing=case())
def another_api(context: Context) -> Problems:
    """OpenAI's API and Bedrock's Converse API have bodies of their own, which the Messages API does not take. Capture
    the request after your gateway or library has translated it."""
    if dialect := _dialect(context.request):
        yield Problem((), f"This looks like {dialect}, not a Messages API one.")
