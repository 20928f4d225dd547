"""The shape of the JSON, by the SDK's types: required fields, their kinds and ranges, and fields that it lacks."""

from functools import partial

from inspector.api.envelope import ID_HEADERS
from inspector.api.message import Message, as_blocks
from inspector.api.path import Path
from inspector.api.placeholders import Placeholder, placeholder_for, placeholders_of
from inspector.api.request import Request
from inspector.api.wording import excerpt
from inspector.base.jsontext import dumps
from inspector.base.values import dig, objects, without
from inspector.rules import type_mismatches
from inspector.rules.api_types import PARAMETERS, TABLE, Mismatch, Mismatches
from inspector.rules.examples import AGAIN, ANSWER, ASK, SEARCH, TOOLS, case, text, tool, user
from inspector.rules.fixes.common_fixes import guess, removing, renaming, setting_to
from inspector.rules.names import meant_field, misspelt, suggesting, surely_means
from inspector.rules.rule import Family, Fix, FixPlan, Problem, Problems
from inspector.rules.sites import FAULTY_PARTS, MessageSite, ParameterSite, RequestSite

family = Family("Shape")

MISSING = "missing"  # the subject of a finding that a parameter is absent

_ROLES = ("user", "assistant", "system")
_OTHER_ROLES = {"human": "user", "ai": "assistant", "model": "assistant", "bot": "assistant", "developer": "system"}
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
    "context_management",
    "input_transformations",
    "incomplete_content",
)
_OPENAI_FIELDS = frozenset({"max_completion_tokens", "max_output_tokens", "response_format", "functions"})
_CONVERSE_FIELDS = frozenset({"modelId", "inferenceConfig", "toolConfig"})
_CONVERSE_BLOCKS = frozenset({"text", "toolUse", "toolResult"})
_SAMPLED = 3  # messages at each end, which is where another API's roles and blocks show
_DEFAULT_MAX_TOKENS = 4096  # within every model's limit


def _to_fill_in(found: Placeholder) -> Problem:
    fix = guess(removing(found.path, "do without these fields")) if found.is_spread else None
    return Problem(
        found.path, f"Fill in `{found.code}` before sending. Pasted code is not run.", fix=fix, subject=found
    )


@family.message(severity="warning", failing=case(user(placeholder_for("question"))), passing=case())
def placeholder(site: MessageSite) -> Problems:
    """A placeholder stands for a value that only running the pasted code would give, and must be replaced or deleted.
    Pasted code is never run. Until then the request cannot be sent or exported, even by force. What may depend on it is
    not judged."""
    yield from map(_to_fill_in, placeholders_of(site.message, site.path))


@family.parameter.also(placeholder)
def _placeholder_in_parameter(site: ParameterSite) -> Problems:
    yield from map(_to_fill_in, placeholders_of(site.part, (site.name,)))


def _missing_parameter(request: Request, name: str, fix: Fix | None = None) -> Problem:
    message = f"`{name}` is required."
    for key in request.fields:
        if key not in PARAMETERS and meant_field(key, (name,)):
            message = f"`{name}` is required, and `{key}` stands in its place."
            fix = renaming((key,), name)
    return Problem((name,), message, api_message=f"{name}: Field required", fix=fix, subject=MISSING)


@family.request(failing=case(max_tokens=...), passing=case())
def request_shape(site: RequestSite) -> Problems:
    """A request needs `model`, `max_tokens` and `messages`, and each parameter has the form that the SDK's types give
    it. The types give its fields, their kinds of value and their ranges. A parameter that is not wanted is left out,
    not null. A bare `messages` array is not asked for the rest."""
    request = site.request
    if "messages" not in request.fields:
        yield _missing_parameter(request, "messages")
    if request.bare:
        return
    model_in_url = "anthropic_version" in request.fields or request.platform in ("bedrock", "vertex")
    if request.get("model") in (None, "") and not request.envelope.model and not model_in_url:
        yield _missing_parameter(request, "model")
    if request.get("max_tokens") is None and not site.setting.counting:
        fix = setting_to(("max_tokens",), _DEFAULT_MAX_TOKENS, f"set it to {_DEFAULT_MAX_TOKENS}")
        yield _missing_parameter(request, "max_tokens", fix)


def _is_in_tool(mismatch: Mismatch) -> bool:
    return mismatch.path[0] == "tools" and len(mismatch.path) > len(("tools", 0))


@family.parameter.also(request_shape)
def _parameter_shape(site: ParameterSite) -> Problems:
    yield from type_mismatches.invalid([mismatch for mismatch in site.mismatches if not _is_in_tool(mismatch)])


@family.parameter("tools", failing=case(tools=[SEARCH | {"name": "search"}]), passing=case(tools=[SEARCH]))
def tool_shape(site: ParameterSite) -> Problems:
    """Each type of tool has the fields that the SDK's types give it. Anthropic's own tools have fixed names."""
    yield from type_mismatches.invalid([mismatch for mismatch in site.mismatches if _is_in_tool(mismatch)])


def _is_in_block(mismatch: Mismatch) -> bool:
    return len(mismatch.path) > len(("messages", 0, "content")) and mismatch.path[2] == "content"


def _own_mismatches(site: MessageSite) -> Mismatches:
    """The message's mismatches, without what `response-fields` reports, and the blocks that the API writes though the
    SDK lacks them.
    """
    if site.message.role != "assistant":
        return site.mismatches
    own = [mismatch for mismatch in site.mismatches if mismatch.path[2] not in _RESPONSE_ONLY]
    return [mismatch for mismatch in own if dig(mismatch.value, "type") != "connector_text"]


def _unknown_role(role: str, path: Path) -> Problem:
    meant = _OTHER_ROLES.get(role.lower()) or misspelt(role, _ROLES)
    message = suggesting(f"The role must be user, assistant or system, not `{excerpt(role)}`.", meant)
    api_message = f'messages: Unexpected role "{role}". Allowed roles are "user", "assistant" or "system"'
    fix = None
    if meant:
        is_sure = role.lower() in _OTHER_ROLES or surely_means(role, meant)
        fix = guess(setting_to(path, meant, f"make it {meant}"), unless=is_sure)
    return Problem(path, message, api_message=api_message, fix=fix)


def _not_a_message(site: MessageSite) -> Problem:
    value = site.message.value
    fix = None
    if value is None:
        fix = removing(site.path, "remove the null")
    elif isinstance(value, str):
        fix = guess(
            setting_to(site.path, {"role": "user", "content": value}, f"make {excerpt(dumps(value), 30)} the user's")
        )
    api_message = f"messages.{site.index}: Input does not match the expected shape."
    return Problem(site.path, "A message must be an object with `role` and `content`.", api_message, fix=fix)


def _no_content(site: MessageSite) -> Problem:
    path = (*site.path, "content")
    fields = site.message.fields
    if "content" in fields:
        return Problem(path, "`content` is required.", fix=setting_to(path, [], "make it empty"))
    message = "`content` is required."
    fix = None
    for key in fields:
        if meant_field(key, ("content",)):
            message = f"`content` is required, and `{key}` stands in its place."
            fix = renaming((*site.path, key), "content")
    return Problem(path, message, api_message=f"messages.{site.index}.content: Field required", fix=fix)


@family.message(
    failing=case("Is the pass open?"),
    also_failing=[case(ASK | {"role": "human"})],
    passing=case(),
)
def message_shape(site: MessageSite) -> Problems:
    """A message is an object with a role (user, assistant or system) and content, which is a string or a list."""
    message = site.message
    if not isinstance(message.value, dict):
        yield _not_a_message(site)
        return
    if site.mismatches:
        yield from type_mismatches.invalid([mismatch for mismatch in site.mismatches if not _is_in_block(mismatch)])
    if isinstance(message.fields.get("role"), str) and message.role not in _ROLES:
        yield _unknown_role(message.role, (*site.path, "role"))
    if message.content is None and message.role != "system":
        yield _no_content(site)


@family.message(failing=case(user({"type": "text"})), passing=case(user(text("Is the pass open?"))))
def block_shape(site: MessageSite) -> Problems:
    """A block is an object with a `type` and the fields which the SDK's types give it, at every depth."""
    if site.mismatches:
        yield from type_mismatches.invalid([mismatch for mismatch in site.mismatches if _is_in_block(mismatch)])


@family.message(
    "assistant",
    failing=case(ASK, ANSWER | {"id": "msg_1", "stop_reason": "end_turn"}, AGAIN),
    passing=case(ASK, ANSWER, AGAIN),
)
def response_fields(site: MessageSite) -> Problems:
    """A response goes back as history with only its `role` and `content`."""
    fields = site.message.fields
    extra = [key for key in fields if key in _RESPONSE_ONLY]
    if extra:
        yield Problem(
            (*site.path, extra[0]),
            f"`{extra[0]}` belongs to a response, not to a message.",
            api_message=f"messages.{site.index}.{extra[0]}: Extra inputs are not permitted",
            fix=setting_to(site.path, without(fields, *extra), "remove the response's own fields"),
        )


def _renaming_unless_taken(request: Request, key: str, meant: str) -> Fix | None:
    if meant in request.fields:
        return None
    return renaming((key,), meant)


@family.parameter(severity="warning", failing=case(max_token=10), passing=case())
def unknown_parameter(site: ParameterSite) -> Problems:
    """A parameter has a name or a field that the inspector does not know, and the API rejects unknown fields. It may be
    newer than the inspector, so this is a warning, and the field is kept and sent. It has a fix only if it is a slip,
    is empty, or is a known leftover of a client."""
    if site.name in ID_HEADERS:  # as with `betas`, the SDK and `send` move it to a header
        return
    if site.name not in PARAMETERS:
        meant = meant_field(site.name, tuple(PARAMETERS))
        fix: Fix | FixPlan | None = type_mismatches.removing_leftover(site.path, site.value)
        if meant:
            fix = partial(_renaming_unless_taken, key=site.name, meant=meant)
        elif site.name in TABLE.records["OutputConfig"]:
            meant = f"output_config.{site.name}"
        yield Problem(
            site.path,
            suggesting(f"`{site.name}` is not a field that the inspector knows here.", meant),
            api_message=f"{site.name}: Extra inputs are not permitted",
            fix=fix,
        )
    elif site.name != "tools" and site.mismatches:
        of_fields = [mismatch for mismatch in site.mismatches if mismatch.flaw in ("unknown field", "missing")]
        yield from type_mismatches.unknown(of_fields)


@family.parameter(
    severity="warning",
    failing=case(tool_choice={"type": "required"}, tools=TOOLS),
    passing=case(tool_choice={"type": "auto"}, tools=TOOLS),
)
def unknown_value(site: ParameterSite) -> Problems:
    """A setting has a value that is not among the choices that the inspector knows. It may be newer than the inspector,
    so this is a warning."""
    if site.name != "tools" and site.mismatches:
        yield from type_mismatches.unknown(
            [mismatch for mismatch in site.mismatches if mismatch.flaw != "unknown field"]
        )


@family.parameter("tools", severity="warning", failing=case(tools=[tool(timeout=5)]), passing=case(tools=TOOLS))
def unknown_tool_option(site: ParameterSite) -> Problems:
    """A tool has a type or a field that the inspector does not know, and the API rejects unknown ones. It may be newer
    than the inspector, so this is a warning."""
    yield from type_mismatches.unknown(site.mismatches)


@family.message(severity="warning", failing=case(user(text("Open?", lang="en"))), passing=case())
def unknown_content(site: MessageSite) -> Problems:
    """A message has a field or a block type that the inspector does not know, and the API rejects unknown ones. It may
    be newer than the inspector, so this is a warning, and the content is kept, shown and sent."""
    if site.mismatches and isinstance(site.message.value, dict):
        yield from type_mismatches.unknown(_own_mismatches(site))


def _is_openai_message(message: Message) -> bool:
    if message.role in ("tool", "developer") or "tool_calls" in message.fields:
        return True
    return "image_url" in message.types or "input_text" in message.types


def _is_converse_message(message: Message) -> bool:
    if "" not in message.types:
        return False
    blocks = objects(as_blocks(message.content))
    return any("type" not in block and block.keys() & _CONVERSE_BLOCKS for block in blocks)


def _other_api(request: Request) -> str | None:
    keys = request.fields.keys()
    sample = [*request.messages[:_SAMPLED], *request.messages[-_SAMPLED:]]
    if keys & _CONVERSE_FIELDS:
        return "a Bedrock Converse request"
    if "model" not in keys and not request.bare and any(map(_is_converse_message, sample)):
        return "a Bedrock Converse request"
    openai_model = request.model_id.startswith(("gpt-", "chatgpt-"))
    if (
        keys & _OPENAI_FIELDS
        or ("input" in keys and "messages" not in keys)
        or dig(request.get("tools"), 0, "type") == "function"
        or any(map(_is_openai_message, sample))
        or (openai_model and request.get("messages", 0, "role") == "system")
    ):
        return "an OpenAI-style request"
    return None


@family.request(
    FAULTY_PARTS, failing=case(tools=[{"type": "function", "function": {"name": "forecast"}}]), passing=case()
)
def another_api(site: RequestSite) -> Problems:
    """The Messages API does not take a body written for OpenAI's API or Bedrock's Converse API. Capture the request
    after your gateway or library has translated it."""
    other = _other_api(site.request)
    if other is None:
        return
    foreign = [key for key in site.request.fields if key in _OPENAI_FIELDS or key in _CONVERSE_FIELDS]
    if foreign:
        yield Problem((foreign[0],), f"With `{foreign[0]}` this looks like {other}, not a Messages API one.")
    else:
        yield Problem((), f"This looks like {other}, not a Messages API one.")
