"""Sampling, limits, the API version, token counting, and fields that hold an id which the API issued."""

import hashlib
from collections.abc import Iterator

from msgspec.structs import replace

from inspector.api.envelope import ID_HEADERS, NEW_VERSION, OLD_VERSION, Envelope
from inspector.api.message import nested_blocks
from inspector.api.models import Model
from inspector.api.path import Path
from inspector.api.request import BETA_KEYS, COUNTED
from inspector.api.tokens import may_reach, surely_reaches
from inspector.api.wording import about, byte_size, excerpt
from inspector.base.regex import Regex
from inspector.base.values import Json, as_list, as_number, as_text, dig
from inspector.prompt.features import is_long_output
from inspector.rules.api_types import PARAMETERS
from inspector.rules.examples import MARK, SEARCH, Repeated, case, user
from inspector.rules.fixes.common_fixes import guess, removing, setting_to
from inspector.rules.fixes.feature_removal import letting_model_choose
from inspector.rules.rule import SIZE, Family, Problem, Problems, error_if
from inspector.rules.sites import BlockSite, ParameterSite, RequestSite, RuleContext, ToolSite

family = Family("Parameters")

_OLD = Envelope(api_version=OLD_VERSION)
_NEW = Envelope(api_version=NEW_VERSION)
_COUNTING = Envelope(counting=True)
_SAMPLING_DEFAULTS = {"temperature": 1, "top_p": 0.99, "top_k": -1}
_LEAST_TOP_P = 0.95  # with thinking on
_STOP_CHARACTERS = 2_500
_USER_ID_CHARACTERS = 512
_CUSTOM_ID = Regex("[a-zA-Z0-9_-]{1,64}")
_EMAIL = Regex(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
_TOLERATED_IN_COUNTING = (*COUNTED, *BETA_KEYS, *ID_HEADERS, "anthropic_version", "output_format", "safeguards")
_NOT_IN_BATCHES = ("prewarm", "thread", "async-tools", "result-status", "fast-mode", "fallbacks", "profile-billing")
_FAR_BEYOND = 2  # times the window: an estimate of odd text can be off by more than its usual margin


def _samples(model: Model) -> bool:
    return model.sampling == "exclusive"


@family.parameter(
    *_SAMPLING_DEFAULTS,
    failing=case(temperature=0, on=_samples, via=_NEW),
    passing=case(temperature=0, on=_samples, via=_OLD),
)
def sampling_in_new_version(site: ParameterSite) -> Problems:
    """API version 2026-10-21, which SDK 2 sends, rejects `temperature`, `top_p` and `top_k` on every model. While the
    version is unknown this is a note; `--api-version` supplies it."""
    version = site.setting.version
    if site.value is not None and version in (None, NEW_VERSION):
        yield Problem(
            site.path,
            f"API version {NEW_VERSION} rejects `{site.name}`.",
            severity="error" if version else "note",
            fix=removing(site.path),
        )


def _judge_sampling(site: RequestSite, name: str) -> Problems:
    model = site.setting.model
    number = as_number(site.request.get(name))
    path = (name,)
    fix = removing(path)
    thinks = site.request.get("thinking", "type") in ("enabled", "adaptive")
    if number is None:
        yield Problem(path, f"`{name}` must be a number.", fix=fix)
    elif name != "top_k" and not 0 <= number <= 1:
        bound = 1 if number > 1 else 0
        fix = setting_to(path, bound, f"make it {bound}")
        yield Problem(path, f"`{name}` must lie between 0 and 1.", f"{name}: range: 0..1", fix=fix)
    elif number == _SAMPLING_DEFAULTS[name]:
        return
    elif model and model.sampling == "none":
        disputed = name == "top_p" and number > _SAMPLING_DEFAULTS[name]
        api_message = f"`{name}` is deprecated for this model."
        yield Problem(path, f"{model.id} takes no `{name}`.", api_message, severity=error_if(not disputed), fix=fix)
    elif thinks and (name != "top_p" or number < _LEAST_TOP_P):
        api_message = "`temperature` may only be set to 1 when thinking is enabled or in adaptive mode"
        message = f"This `{name}` is not allowed while thinking is on."
        yield Problem(path, message, api_message if name == "temperature" else None, fix=fix)


@family.request(
    *_SAMPLING_DEFAULTS,
    failing=case(temperature=0.2, via=_OLD),
    also_failing=[
        case(temperature=0.2, top_p=0.9, on=_samples, via=_OLD),
        case(temperature=0.2, thinking={"type": "enabled", "budget_tokens": 2048}, on=_samples, via=_OLD),
        case(temperature=2, on=_samples, via=_OLD),
    ],
    passing=case(temperature=0.2, on=_samples, via=_OLD),
)
def sampling(site: RequestSite) -> Problems:
    """Newer models take `temperature`, `top_p` and `top_k` only at their defaults. Some older ones take only one of
    `temperature` and `top_p`. Both lie between 0 and 1, and thinking narrows them further."""
    if site.setting.version == NEW_VERSION:
        return
    given = [name for name in _SAMPLING_DEFAULTS if site.request.get(name) is not None]
    for name in given:
        yield from _judge_sampling(site, name)
    model = site.setting.model
    if model and _samples(model) and "temperature" in given and "top_p" in given:
        yield Problem(
            ("top_p",),
            f"{model.id} takes `temperature` or `top_p`, not both.",
            api_message="`temperature` and `top_p` cannot both be specified for this model. Please use only one.",
            fix=removing(("top_p",)),
        )


@family.setting(severity="warning", failing=case(via=Envelope(api_version="2024-01-01")), passing=case(via=_NEW))
def unknown_api_version(setting: RuleContext) -> Problems:
    """The API version should be 2023-06-01 or 2026-10-21. Another may be newer than the inspector, so this is a
    warning."""
    if setting.version not in (None, OLD_VERSION, NEW_VERSION):
        api_message = f'anthropic-version: "{setting.version}" is not a valid version'
        yield Problem((), f"{setting.version} is not an API version that the inspector knows.", api_message)


def too_many_output_tokens(value: object, path: Path, model: Model, model_id: str, *, batch: bool = False) -> Problems:
    most = max(model.max_output, model.batch_output) if batch else model.max_output
    if type(value) is int and 0 < most < value:
        api_message = (
            f"max_tokens: {value} > {most}, which is the maximum allowed number of output tokens for {model_id}"
        )
        fix = setting_to(path, most, f"make it {most}")
        yield Problem(path, f"{model.id} writes at most {most:,} tokens.", api_message, fix=fix)


def _with_long_output_explained(problem: Problem, site: ParameterSite, model: Model) -> Problem:
    """The problem, with why the beta for extended output does not help, if the request counts on it."""
    if not site.setting.sends_beta("output-300k-"):
        return problem
    if not model.batch_output:
        return replace(problem, message=f"{problem.message} It has no extended output.")
    if not is_long_output(site.value, model):
        return problem
    # A body that is not known to have been sent anywhere may be meant for a batch.
    message = f"{problem.message} Extended output is for Message Batches only."
    return replace(problem, message=message, severity=error_if(site.setting.platform))


@family.parameter("max_tokens", failing=case(max_tokens=500_000), passing=case())
def max_tokens(site: ParameterSite) -> Problems:
    """`max_tokens` runs from 0 to the model's limit on output. On some models a beta raises that limit, in Message
    Batches only."""
    setting = site.setting
    if type(site.value) is int and site.value < 0:
        yield Problem(site.path, "`max_tokens` cannot be negative.", "… must be greater than or equal to 0")
    elif setting.model:
        model = setting.model
        for problem in too_many_output_tokens(site.value, site.path, model, setting.model_id, batch=setting.batch):
            yield _with_long_output_explained(problem, site, model)


@family.request("prewarm", failing=case(max_tokens=0, stream=True), passing=case(max_tokens=0, cache_control=MARK))
def prewarm_conflict(site: RequestSite) -> Problems:
    """`max_tokens: 0` excludes streaming, manual thinking, an output format, a forced tool and compaction. Such a
    request warms the cache and writes nothing."""
    request = site.request
    used = site.prompt.features
    conflicts = [used[name] for name in ("output-format", "forced-tool") if name in used]
    conflicts += [(key,) for key in ("stream", "compaction") if request.get(key)]
    if request.get("thinking", "type") == "enabled":
        conflicts.append(("thinking",))
    for path in conflicts:
        fix = None  # without the others, another prefix would be warmed
        if path == ("stream",):
            fix = removing(path)
        elif path == ("tool_choice",):
            fix = letting_model_choose(request)
        yield Problem(path, f"`max_tokens: 0` cannot be combined with this `{path[-1]}`.", fix=fix)


@family.request(
    severity="warning",
    failing=case(user(Repeated("Mile 12: clear. ", 50_000)), on=lambda model: model.context < 250_000),
    passing=case(),
)
def prompt_too_long(site: RequestSite) -> Problems:
    """The prompt must fit the model's context window. Its size is an estimate, so this is an error only far beyond."""
    model = site.setting.model
    if model is None or site.setting.counting:
        return
    widest = max(model.context, model.beta_context)
    window = widest if site.setting.sends_beta("context-1m") else model.context
    possible = widest if site.setting.betas is None else window
    tokens = site.prompt.tokens()
    if not may_reach(tokens, window) or site.request.get("context_management"):
        return
    verdict = "is" if surely_reaches(tokens, possible) else "may be"
    sizes = f"it has {about(tokens)} tokens, and the window of {model.id} is {window:,}"
    yield Problem(
        ("messages",),
        f"The prompt {verdict} too long: {sizes}.",
        api_message=f"prompt is too long: … tokens > {window} maximum",
        severity=error_if(tokens > _FAR_BEYOND * possible),
        subject=SIZE,
    )


@family.request(
    failing=case(user(Repeated("Mile 12: clear. ", 1_400_000)), via=Envelope(platform="bedrock")),
    passing=case(via=Envelope(platform="bedrock")),
)
def request_too_large(site: RequestSite) -> Problems:
    """A body may have 128 MB on the Claude API, and 20 to 32 MB on cloud platforms. Past that the answer is 413."""
    size = site.prompt.step.size + sum([len(part.raw) for part in site.request.fields.values()])
    megabytes = site.setting.catalog.body_limits[site.setting.platform or "anthropic"]
    if size > megabytes * 2**20 and site.thread is None:
        message = f"The body has {byte_size(size)}, and the limit is {megabytes} MB. Send less media, or smaller."
        yield Problem((), message, error_code="request_too_large", status=413, subject=SIZE)


@family.parameter(
    "stop_sequences",
    failing=case(stop_sequences=["\n"]),
    also_failing=[case(stop_sequences=[Repeated("END", 900)])],
    passing=case(stop_sequences=["END"]),
)
def stop_sequences(site: ParameterSite) -> Problems:
    """A stop sequence needs more than white space, and all together may have at most 2,500 characters."""
    sequences = as_list(site.value)
    for n, sequence in enumerate(sequences):
        if isinstance(sequence, str) and not sequence.strip():
            path = (*site.path, n)
            fix = guess(removing(path, "remove it"), unless=not sequence)
            yield Problem(path, "A stop sequence needs more than white space.", fix=fix)
    if sum(len(as_text(sequence)) for sequence in sequences) > _STOP_CHARACTERS:
        yield Problem(site.path, "The stop sequences are too long.", "stop_sequences: total length: 0..2,500")


@family.parameter(
    "metadata",
    failing=case(metadata={"user_id": "user@mail.example"}),
    passing=case(metadata={"user_id": "u-7f3a"}),
)
def user_id(site: ParameterSite) -> Problems:
    """`metadata.user_id` is an opaque id of up to 512 characters, never an e-mail address."""
    name = as_text(dig(site.value, "user_id"))
    if len(name) > _USER_ID_CHARACTERS:
        message = f"`user_id` is longer than {_USER_ID_CHARACTERS} characters."
        api_message = None
    elif _EMAIL.fullmatch(name):
        message = "`user_id` looks like an e-mail address."
        api_message = "user_id appears to contain an email address. Please send a uuid or hash value instead."
    else:
        return
    path = ("metadata", "user_id")
    hashed = hashlib.sha256(name.encode(errors="replace")).hexdigest()
    yield Problem(path, message, api_message, fix=setting_to(path, hashed, "send its SHA-256 instead"))


@family.request(
    *_NOT_IN_BATCHES,
    "stream",
    failing=case(max_tokens=0, via=Envelope(batch=True)),
    passing=case(via=Envelope(batch=True)),
)
def batch_conflict(site: RequestSite) -> Problems:
    """An item of a Message Batch cannot stream, warm the cache or use a thread. Nor can it bill a user profile, or use
    async tools, a result's `status`, fast mode or `fallbacks`."""
    if not site.setting.batch:
        return
    if site.request.get("stream") is True:
        yield Problem(("stream",), "A batch does not support streaming.", fix=removing(("stream",)))
    used = site.prompt.features
    for name in _NOT_IN_BATCHES:
        if name in used and not (name == "result-status" and "async-tools" in used):
            fix = removing(used[name]) if name == "fast-mode" else None
            yield Problem(used[name], f"A batch does not support {site.setting.catalog.features[name].title}.", fix=fix)


@family.request(
    failing=case(via=Envelope(batch=True, custom_id="pass/12")),
    passing=case(via=Envelope(batch=True, custom_id="pass-12")),
)
def batch_item_id(site: RequestSite) -> Problems:
    """Each item of a Message Batch has a `custom_id` of its own, of 1 to 64 letters, digits, `_` or `-`."""
    envelope = site.request.envelope
    if not envelope.batch or envelope.custom_id is None:
        return
    if not _CUSTOM_ID.fullmatch(envelope.custom_id):
        yield Problem((), "This item needs a `custom_id` of 1 to 64 letters, digits, `_` or `-`.")
    elif envelope.custom_id_taken:
        yield Problem((), f"An earlier item of the batch has the `custom_id` {envelope.custom_id}.")


@family.parameter(failing=case(via=_COUNTING), passing=case(max_tokens=..., via=_COUNTING))
def counting_parameter(site: ParameterSite) -> Problems:
    """Token counting takes only the fields that shape the prompt: no `max_tokens`, `stream`, sampling or metadata."""
    # Bedrock and Vertex count a whole request body.
    own_endpoint = site.setting.counting and site.setting.platform not in ("bedrock", "vertex")
    if own_endpoint and site.name in PARAMETERS and site.name not in _TOLERATED_IN_COUNTING:
        yield Problem(
            site.path,
            f"Token counting takes no `{site.name}`.",
            api_message=None if site.name == "thread" else f"{site.name}: Extra inputs are not permitted",
            fix=guess(removing(site.path), unless=site.name not in ("thread", "container")),  # which add to the prompt
        )


@family.tool(
    severity="warning",
    failing=case(tools=[SEARCH], via=_COUNTING, max_tokens=...),
    passing=case(tools=[SEARCH]),
)
def counting_server_tool(site: ToolSite) -> Problems:
    """Token counting is documented to reject server tools other than the advisor."""
    if site.setting.counting and site.type.startswith(("web_search_", "web_fetch_", "code_execution_")):
        yield Problem(site.path, "Token counting may reject this server tool.")


@family.parameter(
    "output_config",
    severity="warning",
    failing=case(output_config={"task_budget": {"type": "tokens", "total": 500}}),
    passing=case(),
)
def task_budget(site: ParameterSite) -> Problems:
    """A task budget must be at least the API's minimum. The figure is from August 2026, so this is a warning."""
    total = as_number(dig(site.value, "task_budget", "total"))
    least = site.setting.catalog.limits["task_budget"]
    if total is not None and total < least:
        yield Problem(("output_config", "task_budget", "total"), f"A task budget must be at least {least:,} tokens.")


# Fields that must hold an id which the API issued.


_PREVIOUS = "previous_message_id"


def _is_foreign(value: Json, prefix: str) -> bool:
    return isinstance(value, str) and not value.startswith(prefix)


def _wording(value: str, prefix: str) -> str:
    return f"`{excerpt(value, 40)}` is not an id that the API issued: those start with `{prefix}`."


def _ids_in(site: ParameterSite) -> Iterator[tuple[Path, Json, str]]:
    """Each id of a thread or a container: its place, its value, and how the API's start."""
    if site.name == "thread":
        yield (*site.path, _PREVIOUS), dig(site.value, _PREVIOUS) or None, "msg_"
        return
    yield site.path, site.value, "container_"
    yield (*site.path, "id"), dig(site.value, "id"), "container_"
    for n, skill in enumerate(as_list(dig(site.value, "skills"))):
        if dig(skill, "type") == "custom":
            yield (*site.path, "skills", n, "skill_id"), dig(skill, "skill_id"), "skill_"


@family.parameter(
    "diagnostics",
    "thread",
    "container",
    failing=case(diagnostics={_PREVIOUS: "turn-7"}),
    passing=case(diagnostics={_PREVIOUS: "msg_1"}),
)
def issued_id(site: ParameterSite) -> Problems:
    """The id of an earlier reply, a container, a custom skill or a file must be one that the API issued. A client
    cannot make up a `previous_message_id`. A gateway may issue ids of its own, so this is an error only for
    `diagnostics`, where the refusal is on record."""
    if site.name != "diagnostics":
        for path, value, prefix in _ids_in(site):
            if _is_foreign(value, prefix):
                yield Problem(path, _wording(value, prefix), severity="warning")
        return
    path = (*site.path, _PREVIOUS)
    previous = dig(site.value, _PREVIOUS)
    if _is_foreign(previous, "msg_"):
        api_message = (
            f"diagnostics.{_PREVIOUS}: must be the `id` from a prior /v1/messages response (starts with `msg_`)"
        )
        fix = setting_to(path, None, "make it null, as on a first turn")
        yield Problem(path, _wording(previous, "msg_"), api_message, fix=fix)


@family.block.also(issued_id, "image", "document", "container_upload", "tool_result")
def _file_ids(site: BlockSite) -> Problems:
    for path, block in nested_blocks(site.block.fields, site.path):
        for place in (("file_id",), ("source", "file_id")):
            file_id = dig(block, *place)
            if _is_foreign(file_id, "file_"):
                yield Problem((*path, *place), _wording(file_id, "file_"), severity="warning")
