"""Sampling, limits, the API version and token counting."""

import re

from inspector.api.envelope import NEW_VERSION, OLD_VERSION, Envelope
from inspector.api.models import Model
from inspector.api.path import Path, spell
from inspector.api.request import BETA_KEYS, Request
from inspector.api.values import Json, as_list, as_number, as_text
from inspector.api.wording import about, byte_size
from inspector.rules.context import Context
from inspector.rules.examples import MARK, SEARCH, TOOLS, Repeated, case, user
from inspector.rules.fields import COUNTED, REQUEST
from inspector.rules.rule import Family, Problem, Problems, Severity, removing, setting_to

family = Family("Parameters")

_OLD, _NEW = Envelope(api_version=OLD_VERSION), Envelope(api_version=NEW_VERSION)
_COUNTING = Envelope(counting=True)
_SAMPLING = {"temperature": 1, "top_p": None, "top_k": -1}  # each with the value that changes nothing
_WORDS: dict[Path, tuple[str, ...]] = {
    ("tool_choice", "type"): ("auto", "any", "tool", "none"),
    ("thinking", "type"): ("adaptive", "enabled", "disabled", "between_tools"),
    ("thinking", "display"): ("summarized", "omitted", "updates", "titles"),
    ("speed",): ("standard", "fast"),
}
_THINKING = "when thinking is enabled or in adaptive mode"
_STOP_CHARACTERS = 2_500
_SURELY_OVER = 2  # times the window, since estimates of odd text can be far off


def _samples(model: Model) -> bool:
    return model.sampling == "exclusive"


def _sampling(request: Request) -> dict[str, Json]:
    return {name: value for name in _SAMPLING if (value := request.get(name)) is not None}


@family.rule(
    "request", failing=case(temperature=0, on=_samples, via=_NEW), passing=case(temperature=0, on=_samples, via=_OLD)
)
def sampling_in_new_version(context: Context) -> Problems:
    """API version 2026-10-21, which SDK 2 sends, rejects `temperature`, `top_p` and `top_k` on every model. While the
    version is unknown this is a note; `--api-version` supplies it."""
    for name in _sampling(context.request) if context.setting.version in (None, NEW_VERSION) else ():
        severity: Severity | None = None if context.setting.version else "note"
        yield Problem((name,), f"API version {NEW_VERSION} rejects `{name}`.", None, None, severity, removing((name,)))


@family.rule("request", failing=case(temperature=0.2, via=_OLD), passing=case(temperature=0.2, on=_samples, via=_OLD))
def sampling(context: Context) -> Problems:
    """Newer models take no sampling parameters, and some older ones only one of `temperature` and `top_p`. Both lie
    between 0 and 1, and thinking narrows them further."""
    model, given = context.setting.model, _sampling(context.request)
    thinks = context.request.get("thinking", "type") in ("enabled", "adaptive")
    for name, value in given.items() if context.setting.version != NEW_VERSION else ():
        number, path, fix = as_number(value), (name,), removing((name,))
        if number is None:
            yield Problem(path, f"`{name}` must be a number.")
        elif name != "top_k" and not 0 <= number <= 1:
            yield Problem(path, f"`{name}` must lie between 0 and 1.", f"{name}: range: 0..1")
        elif number == _SAMPLING[name]:
            continue
        elif model and model.sampling == "none":
            yield Problem(path, f"{model.id} takes no `{name}`.", f"`{name}` is deprecated for this model.", fix=fix)
        elif thinks and (name != "top_p" or number < 0.95):
            api = f"`temperature` may only be set to 1 {_THINKING}" if name == "temperature" else None
            yield Problem(path, f"This `{name}` is not allowed while thinking is on.", api, fix=fix)
    if (
        model
        and _samples(model)
        and given.keys() >= {"temperature", "top_p"}
        and context.setting.version != NEW_VERSION
    ):
        api = "`temperature` and `top_p` cannot both be specified for this model. Please use only one."
        yield Problem(
            ("top_p",), f"{model.id} takes `temperature` or `top_p`, not both.", api, fix=removing(("top_p",))
        )


@family.rule(
    "request", failing=case(via=Envelope(api_version="2024-01-01")), passing=case(via=_NEW), severity="warning"
)
def unknown_api_version(context: Context) -> Problems:
    """The versions are 2023-06-01 and 2026-10-21. Another may be newer than the inspector, so this is a warning."""
    if (version := context.setting.version) not in (None, OLD_VERSION, NEW_VERSION):
        api = f'anthropic-version: "{version}" is not a valid version'
        yield Problem((), f"{version} is not an API version that the inspector knows.", api)


@family.rule("request", failing=case(max_tokens=500_000), passing=case())
def max_tokens(context: Context) -> Problems:
    """`max_tokens` runs from 0 to the model's limit on output."""
    request, model, value = context.request, context.setting.model, context.request.get("max_tokens")
    if type(value) is int and value < 0:
        yield Problem(("max_tokens",), "`max_tokens` cannot be negative.", "… must be greater than or equal to 0")
    elif type(value) is int and model and 0 < (most := model.max_output) < value:
        api = (
            f"max_tokens: {value} > {most}, which is the maximum allowed number of output tokens for {request.model_id}"
        )
        fix = setting_to(("max_tokens",), most, f"make it {most}")
        yield Problem(("max_tokens",), f"{model.id} writes at most {most:,} tokens.", api, fix=fix)


@family.rule("request", failing=case(max_tokens=0, stream=True), passing=case(max_tokens=0, cache_control=MARK))
def prewarm_conflict(context: Context) -> Problems:
    """`max_tokens: 0` warms the cache and writes nothing. It excludes streaming, manual thinking, an output format, a
    forced tool and compaction."""
    request, used = context.request, context.prompt.features
    if request.get("max_tokens") == 0:
        conflicts = [used[name] for name in ("output-format", "forced-tool") if name in used]
        conflicts += [(key,) for key in ("stream", "compaction") if request.get(key)]
        if request.get("thinking", "type") == "enabled":
            conflicts.append(("thinking",))
        for path in conflicts:
            fix = removing(path) if path == ("stream",) else None
            yield Problem(path, f"`max_tokens: 0` cannot be combined with this `{path[-1]}`.", fix=fix)


@family.rule(
    "request",
    severity="warning",
    failing=case(user(Repeated("Mile 12: clear. ", 50_000)), on=lambda model: model.context < 250_000),
    passing=case(),
)
def prompt_too_long(context: Context) -> Problems:
    """The prompt must fit the model's context window. Its size is an estimate, so this is an error only far beyond."""
    model, tokens = context.setting.model, context.prompt.tokens()
    if (
        model
        and tokens > model.context
        and not context.setting.counting
        and not context.request.get("context_management")
    ):
        message = f"The prompt has {about(tokens)} tokens, and the window of {model.id} is {model.context:,}."
        api = f"prompt is too long: … tokens > {model.context} maximum"
        yield Problem(("messages",), message, api, severity="error" if tokens > _SURELY_OVER * model.context else None)


@family.rule(
    "request",
    failing=case(user(Repeated("Mile 12: clear. ", 1_400_000)), via=Envelope(platform="bedrock")),
    passing=case(via=Envelope(platform="bedrock")),
)
def request_too_large(context: Context) -> Problems:
    """A body may have 128 MB on the Claude API, and 20 to 32 MB on cloud platforms. Past that the answer is 413."""
    request, platform = context.request, context.setting.platform or "anthropic"
    size = context.prompt.step.size + sum(len(part.raw) for part in request.fields.values())
    if size > (limit := context.request.catalog.body_limits[platform]) * 2**20:
        yield Problem((), f"The body has {byte_size(size)}, and the limit is {limit} MB.", None, "request_too_large")


@family.rule("request", failing=case(stop_sequences=["\n"]), passing=case(stop_sequences=["END"]))
def stop_sequences(context: Context) -> Problems:
    """A stop sequence needs more than white space, and together they may have 2,500 characters."""
    sequences = [as_text(sequence) for sequence in as_list(context.request.get("stop_sequences"))]
    for n, sequence in enumerate(sequences):
        if not sequence.strip():
            yield Problem(("stop_sequences", n), "A stop sequence must be text with more than white space.")
    if sum(map(len, sequences)) > _STOP_CHARACTERS:
        yield Problem(("stop_sequences",), "The stop sequences are too long.", "stop_sequences: total length: 0..2,500")


@family.rule(
    "request", failing=case(metadata={"user_id": "user@mail.example"}), passing=case(metadata={"user_id": "u-7f3a"})
)
def user_id(context: Context) -> Problems:
    """`metadata.user_id` is an opaque id of up to 512 characters, never an e-mail address."""
    path = ("metadata", "user_id")
    if len(name := as_text(context.request.get(*path))) > 512:
        yield Problem(path, "`user_id` is longer than 512 characters.")
    elif re.fullmatch(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+", name):
        api = "user_id appears to contain an email address. Please send a uuid or hash value instead."
        yield Problem(path, "`user_id` looks like an e-mail address.", api)


@family.rule("request", failing=case(via=_COUNTING), passing=case(max_tokens=..., via=_COUNTING))
def counting_parameter(context: Context) -> Problems:
    """Token counting takes only the fields that shape the prompt: no `max_tokens`, `stream`, sampling or metadata."""
    tolerated = (*COUNTED, *BETA_KEYS, "anthropic_version", "output_format")
    own_endpoint = context.setting.counting and context.setting.platform not in ("bedrock", "vertex")
    for key in context.request.fields if own_endpoint else ():
        if key in REQUEST and key not in tolerated:
            api = None if key == "thread" else f"{key}: Extra inputs are not permitted"
            yield Problem((key,), f"Token counting takes no `{key}`.", api, fix=removing((key,)))


@family.rule(
    "request",
    severity="warning",
    failing=case(tools=[SEARCH], via=_COUNTING, max_tokens=...),
    passing=case(tools=[SEARCH]),
)
def counting_server_tool(context: Context) -> Problems:
    """Token counting is documented to reject server tools other than the advisor."""
    for n, tool in enumerate(context.prompt.declared.section.blocks if context.setting.counting else ()):
        if tool.type.startswith(("web_search_", "web_fetch_", "code_execution_")):
            yield Problem(("tools", n), "Token counting may reject this server tool.")


@family.rule(
    "request",
    severity="warning",
    failing=case(tool_choice={"type": "required"}, tools=TOOLS),
    passing=case(tool_choice={"type": "auto"}, tools=TOOLS),
)
def unknown_value(context: Context) -> Problems:
    """These settings take one of a few words. Another may be newer than the inspector, so this is a warning."""
    for path, words in _WORDS.items():
        if (value := context.request.get(*path)) is not None and value not in words:
            yield Problem(path, f"`{spell(path)}` should be one of {', '.join(words)}.")


@family.rule(
    "request",
    severity="warning",
    failing=case(output_config={"task_budget": {"type": "tokens", "total": 500}}),
    passing=case(),
)
def task_budget(context: Context) -> Problems:
    """A task budget has a minimum. The figure is from August 2026, so this is a warning."""
    path, least = ("output_config", "task_budget", "total"), context.request.catalog.limits["task_budget"]
    if (total := as_number(context.request.get(*path))) is not None and total < least:
        yield Problem(path, f"A task budget must be at least {least:,} tokens.")
