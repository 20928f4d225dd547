"""For a feature that the model or the platform lacks: the nearest request that does without it."""

from inspector.api.message import Message
from inspector.api.path import Path
from inspector.api.request import Request
from inspector.base.values import as_list, as_object, dig, without
from inspector.rules.fixes.common_fixes import guess, removing, setting_to
from inspector.rules.fixes.system_messages import (
    replacing_message_effort,
    replacing_system_messages,
    replacing_tool_changes,
)
from inspector.rules.rule import Fix

# The model is told the same without these.
_DISPENSABLE = ("fallbacks", "fallback-list", "diagnostics")
_GO_ON = "Continue from exactly where you stopped."


def removing_feature(request: Request, name: str, path: Path) -> Fix | None:
    if request.bare:  # it has no `system` or `tools` to take the feature's place
        return None
    if name in _DISPENSABLE:
        return removing(path)
    match name:
        case "system-message":
            return replacing_system_messages(request)
        case "tool-change" | "inline-tool":
            return replacing_tool_changes(request)
        case "message-effort":
            return replacing_message_effort(request)
        case "inference-geo":
            return guess(removing(path, "remove `inference_geo`, so that the model may run anywhere"))
        case "forced-tool":
            return letting_model_choose(request)
        case "strict-tool":
            return guess(Fix("make the tools not strict", _without_strict_tools))
        case "prefill":
            return guess(Fix("add a user turn that asks the model to go on", _with_request_to_go_on))
        case "thread" if not request.continues_thread:
            return removing(path)
        case "threshold-compaction" if path[0] == "context_management":
            return removing_compaction_edit()
    return None


def letting_model_choose(request: Request) -> Fix:
    choice = without(as_object(request.get("tool_choice")), "name") | {"type": "auto"}
    return guess(
        setting_to(("tool_choice",), choice, 'make `tool_choice` "auto", so that the model may call any tool or none')
    )


def _without_strict_tools(request: Request) -> Request:
    for n, tool in enumerate(as_list(request.get("tools"))):
        if dig(tool, "strict"):
            request = request.delete(("tools", n, "strict"))
    return request


def _with_request_to_go_on(request: Request) -> Request:
    end = len(request.messages)
    return request.spliced(end, end, Message.of({"role": "user", "content": _GO_ON}))


def removing_compaction_edit() -> Fix:
    return guess(Fix("remove the compaction edit", _without_compaction_edit))


def _without_compaction_edit(request: Request) -> Request:
    edits = as_list(request.get("context_management", "edits"))
    kept = [edit for edit in edits if not str(dig(edit, "type")).startswith("compact_")]
    if kept:
        return request.set(("context_management", "edits"), kept)
    return request.drop("context_management")
