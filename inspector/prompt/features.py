"""Which of the features in `models.toml` a request uses, and where it first does."""

from collections.abc import Iterator
from typing import TypeAlias

from inspector.api.message import TOOL_CHANGES, Message
from inspector.api.models import Catalog
from inspector.api.path import Path
from inspector.api.request import Request, edits_of
from inspector.api.values import Object, as_list, as_object, as_text, dig

Use: TypeAlias = tuple[str, Path]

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
}


def used_by_tool(tool: Object, path: Path, catalog: Catalog) -> Iterator[Use]:
    kind = as_text(tool.get("type"))
    if kind in catalog.features:
        yield kind, path
    if kind == "mcp_toolset":
        yield "mcp-listing" if path[0] == "messages" or tool.get("tools") is not None else "mcp", path
    if kind.startswith("wait_"):
        yield "async-tools", path
    if tool.get("strict") is True:
        yield "strict-tool", path


def used_by_message(message: Message, index: int, catalog: Catalog) -> Iterator[Use]:
    here: Path = ("messages", index)
    if message.role == "system":
        if message.blocks:
            yield "system-message", here
        if message.fields.get("clear_at") is not None:
            yield "clear-at", (*here, "clear_at")
        if message.fields.get("output_config"):
            yield "message-effort", (*here, "output_config")
    for n, block in enumerate(message.blocks):
        path = (*here, "content", n)
        if block.type in TOOL_CHANGES:
            yield "tool-change", path
            if definition := as_object(dig(block.fields, "tool", "definition")):
                yield "inline-tool", path
                yield from used_by_tool(definition, path, catalog)
        elif block.type == "mcp_tool_listing":
            yield "mcp-listing", path
        elif block.type == "compaction":
            yield "compaction" if block.signature else "threshold-compaction", path
            if block.fields.get("tool_changes"):
                yield "inline-tool", path
        elif block.type == "tool_result" and block.text("status") == "running":
            yield "async-tools", path
        elif dig(block.fields, "citations", "enabled") is True:
            yield "citations", path


def used_by_settings(request: Request) -> Iterator[Use]:
    yield from ((name, path) for name, path in _SETTINGS.items() if request.get(*path))
    for n, server in enumerate(as_list(request.get("mcp_servers"))):
        if dig(server, "tool_configuration") and not any(
            dig(x, "mcp_server_name") for x in as_list(request.get("tools"))
        ):
            yield "mcp-tool-configuration", ("mcp_servers", n, "tool_configuration")
    if request.get("output_format"):
        yield "output-format", ("output_format",)
    if request.get("tool_choice", "type") in ("any", "tool"):
        yield "forced-tool", ("tool_choice",)
    if (display := request.get("thinking", "display")) in ("updates", "titles"):
        yield f"display-{display}", ("thinking", "display")
    for edit in edits_of(request):
        compacts = as_text(edit.get("type")).startswith("compact_")
        yield "threshold-compaction" if compacts else "context-editing", ("context_management",)
    if is_prefill(request):
        yield "prefill", ("messages", len(request.messages) - 1)


def is_prefill(request: Request) -> bool:
    """A last assistant message is also how a paused, resumed or compacted turn goes on, or a call awaiting results."""
    if not request.messages or request.envelope.counting:
        return False
    last = request.messages[-1]
    goes_on = request.get("compaction") or request.get("resumption", "token") or request.get("fallback_credit_token")
    unfinished = last.is_paused or last.types & {"server_tool_use", "mcp_tool_use", "tool_use"}
    written = last.role == "assistant" and bool(last.blocks) and last.blocks[-1].type != "compaction"
    return written and not unfinished and not goes_on


def beta_for(name: str, platform: str | None, catalog: Catalog) -> str:
    feature = catalog.features[name]
    return feature.beta_on.get(platform or "", feature.betas[0])


def missing_betas(used: dict[str, Path], sent: tuple[str, ...], request: Request) -> dict[str, str]:
    """By feature, the beta to add. One beta often enables several features, so the choosiest go first."""
    catalog = request.catalog
    platform = request.platform
    features = catalog.features
    missing: dict[str, str] = {}
    for name in sorted((name for name in used if features[name].betas), key=lambda name: len(features[name].betas)):
        only = features[name].beta_on.get(platform or "")
        enabling = (only,) if only else features[name].betas
        if not any(beta in sent for beta in enabling):
            missing[name] = next(
                (beta for beta in missing.values() if beta in enabling), beta_for(name, platform, catalog)
            )
    return missing
