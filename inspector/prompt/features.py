"""Which of the features in `models.toml` a request uses, and where it first does."""

from collections.abc import Iterator
from typing import TypeAlias

from inspector.api.message import CALLS, TOOL_CHANGES, Block, Message, nested_blocks
from inspector.api.models import Catalog, Model
from inspector.api.path import Path
from inspector.api.request import Request, edits_of
from inspector.base.values import Json, Object, as_list, as_object, as_text, dig
from inspector.prompt.tools import defers_any

Use: TypeAlias = tuple[str, Path]

REDACTED_TEXT = "<REDACTED>"  # what Claude Code's raw bodies hold in place of the text of thinking

# Features that a setting turns on by being there.
_SETTINGS: dict[str, Path] = {
    "mcp": ("mcp_servers",),
    "output-format": ("output_config", "format"),
    "old-output-format": ("output_format",),
    "task-budget": ("output_config", "task_budget"),
    "inference-geo": ("inference_geo",),
    "compaction": ("compaction",),
    "block-binding": ("thinking", "block_binding"),
    "thread": ("thread",),
    "resumption": ("resumption",),
    "fallbacks": ("fallbacks",),
    "fallback-credit": ("fallback_credit_token",),
    "skills": ("container", "skills"),
    "diagnostics": ("diagnostics",),
}
# Features that a tool turns on, by the start of its type.
_TOOL_FAMILIES = {
    "wait_": "async-tools",
    "web_search_": "web-search",
    "web_fetch_": "web-fetch",
    "code_execution_": "code-execution",
    "tool_search_tool_": "tool-search",
    "computer_toolset_": "toolset",
    "browser_toolset_": "toolset",
}
_FEATURELESS = frozenset({"text", "tool_use"})


def used_by_tool(tool: Object, path: Path, catalog: Catalog) -> Iterator[Use]:
    kind = as_text(tool.get("type"))
    if kind in catalog.features and kind[-1].isdigit():  # a dated type
        yield kind, path
    for start, name in _TOOL_FAMILIES.items():
        if kind.startswith(start):
            yield name, path
    if kind == "mcp_toolset":
        is_listed = path[0] == "messages" or tool.get("tools") is not None
        yield "mcp-listing" if is_listed else "mcp", path
    if tool.get("strict") is True:
        yield "strict-tool", path
    if defers_any(tool):
        yield "deferred-tool", path
    if "input_schema" in tool and any(caller != "direct" for caller in as_list(tool.get("allowed_callers"))):
        yield "called-from-code", (*path, "allowed_callers") if path[0] == "tools" else path


def used_by_message(message: Message, index: int, catalog: Catalog) -> Iterator[Use]:
    if message.role == "system":
        yield from _used_by_system_message(message, ("messages", index))
    for n, block in enumerate(message.blocks):
        if block.type not in _FEATURELESS:
            yield from _used_by_block(block, ("messages", index, "content", n), catalog)


def _used_by_system_message(message: Message, path: Path) -> Iterator[Use]:
    if message.blocks:
        yield "system-message", path
    if message.fields.get("clear_at") is not None:
        yield "clear-at", (*path, "clear_at")
    if message.fields.get("output_config"):
        yield "message-effort", (*path, "output_config")


def _used_by_block(block: Block, path: Path, catalog: Catalog) -> Iterator[Use]:
    fields = block.fields
    if block.type == "tool_result":
        if fields.get("status") is not None:
            yield "result-status", (*path, "status")
        if fields.get("status") == "running":
            yield "async-tools", path
            yield "async-result", path
        if isinstance(fields.get("content"), list):
            yield from _used_by_media(fields, path)
    elif block.type == "thinking":
        if fields.get("thinking") == REDACTED_TEXT:
            yield "redacted-text", path
    elif block.type in TOOL_CHANGES:
        yield "tool-change", path
        definition = as_object(dig(fields, "tool", "definition"))
        if definition:
            yield "inline-tool", path
            yield from used_by_tool(definition, path, catalog)
    elif block.type == "advisor_tool_result":
        yield "advisor_20260301", path
    elif block.type == "mcp_tool_listing":
        yield "mcp-listing", path
    elif block.type == "compaction":
        yield "compaction" if block.signature else "threshold-compaction", path
        if fields.get("tool_changes"):
            yield "inline-tool", path
    else:
        yield from _used_by_media(fields, path)


def _used_by_media(holder: Object, holder_path: Path) -> Iterator[Use]:
    for path, part in nested_blocks(holder, holder_path):
        kind = part.get("type")
        if kind == "container_upload" or dig(part, "source", "type") == "file":
            yield "uploaded-file", path
        if kind not in ("document", "search_result"):
            continue
        if dig(part, "citations", "enabled") is True:
            yield "citations", path
            yield f"cited-{kind}", path
        else:
            yield f"uncited-{kind}", path


def used_by_settings(request: Request) -> Iterator[Use]:
    fields = request.fields
    for name, path in _SETTINGS.items():
        if path[0] in fields and request.get(*path):
            yield name, path
    if "mcp_servers" in fields:
        yield from _used_by_servers(request)
    if "context_management" in fields:
        for edit in edits_of(request):
            compacts = as_text(edit.get("type")).startswith("compact_")
            yield "threshold-compaction" if compacts else "context-editing", ("context_management",)
    yield from _used_by_values(request)
    if _is_prefill(request):
        yield "prefill", ("messages", len(request.messages) - 1)


def _used_by_servers(request: Request) -> Iterator[Use]:
    has_toolset = any(dig(tool, "mcp_server_name") for tool in as_list(request.get("tools")))
    for n, server in enumerate(as_list(request.get("mcp_servers"))):
        if dig(server, "tool_configuration") and not has_toolset:
            yield "mcp-tool-configuration", ("mcp_servers", n, "tool_configuration")


def _used_by_values(request: Request) -> Iterator[Use]:
    if request.get("output_format"):
        yield "output-format", ("output_format",)
    if request.get("tool_choice", "type") in ("any", "tool"):
        yield "forced-tool", ("tool_choice",)
    display = request.get("thinking", "display")
    if display in ("updates", "titles"):
        yield f"display-{display}", ("thinking", "display")
    if as_list(request.get("fallbacks")):
        yield "fallback-list", ("fallbacks",)
    if request.get("fallbacks") == "default":
        yield "fallback-default", ("fallbacks",)
    if request.get("billing_policy", "bill_to") == "user_profile":
        yield "profile-billing", ("billing_policy",)
    if request.envelope.batch and is_long_output(request.get("max_tokens"), request.model):
        yield "long-output", ("max_tokens",)
    if isinstance(request.get("fallback_credit_token"), dict):
        yield "fallback-credit-mode", ("fallback_credit_token",)
    if request.get("max_tokens") == 0:
        yield "prewarm", ("max_tokens",)
    if request.get("speed") == "fast":
        yield "fast-mode", ("speed",)
        if request.model and "fast-beta" in request.model.quirks:
            yield "fast-mode-beta", ("speed",)


def is_long_output(max_tokens: Json, model: Model | None) -> bool:
    """Whether the model writes so much in a Message Batch with the beta for it, and nowhere else."""
    return model is not None and type(max_tokens) is int and model.max_output < max_tokens <= model.batch_output


def _is_prefill(request: Request) -> bool:
    """Whether the last message is a start that the client wrote for the reply.

    A last assistant message is also how a paused, resumed or compacted turn goes on, or a call awaiting results.
    """
    if not request.messages or request.envelope.counting:
        return False
    last = request.messages[-1]
    if last.role != "assistant" or not last.blocks:
        return False
    if request.envelope.fragment and len(request.messages) == 1:
        return False
    if last.is_paused or last.types & CALLS or last.blocks[-1].type == "compaction":
        return False
    goes_on = request.get("compaction") or request.get("resumption", "token") or request.get("fallback_credit_token")
    return not goes_on


def supports(request: Request, name: str) -> bool:
    """Whether the request's model and platform are known to have a feature."""
    model = request.model
    feature = request.catalog.features[name]
    platform = request.platform or ""
    if model is None or name in model.doubtful or model.lacks_feature(name, feature):
        return False
    return platform not in feature.missing_on + feature.doubtful_on and name not in model.missing_on.get(platform, ())


def missing_betas(used: dict[str, Path], sent: tuple[str, ...], request: Request) -> dict[str, str]:
    """By feature, the beta to add. One beta often enables several features, so the choosiest go first."""
    features = request.catalog.features
    enabling = {name: features[name].betas_on(request.platform) for name in used if features[name].betas}
    missing: dict[str, str] = {}
    for name in sorted(enabling, key=lambda name: len(features[name].betas)):
        betas = enabling[name]
        if not any(beta in sent for beta in betas):
            already_added = (beta for beta in missing.values() if beta in betas)
            missing[name] = next(already_added, betas[0])
    return missing
