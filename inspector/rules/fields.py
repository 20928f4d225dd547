"""The fields that the API knows, with their JSON types. A name that ends in `!` is required."""

from typing import TypeAlias

Fields: TypeAlias = dict[str, type | tuple[type, ...]]

_MARKED: Fields = {"cache_control": dict}
_CALL: Fields = {"id!": str, "name!": str, "input!": dict, "caller": dict, **_MARKED}
_RESULT: Fields = {"tool_use_id!": str, "content": (str, list), "is_error": bool, **_MARKED}
_SERVER_RESULT: Fields = {"tool_use_id!": str, "content!": object, "caller": dict, **_MARKED}
_SERVER_TOOLS = (
    *("web_search", "web_fetch", "advisor", "tool_search"),
    *("code_execution", "bash_code_execution", "text_editor_code_execution"),
)

REQUEST: Fields = {
    "model": str,
    "max_tokens": int,
    "messages!": list,
    "system": (str, list),
    "stream": bool,
    **dict.fromkeys(("tools", "mcp_servers", "stop_sequences"), list),
    **dict.fromkeys(("tool_choice", "thinking", "output_config", "output_format", "cache_control", "metadata"), dict),
    **dict.fromkeys(("context_management", "compaction", "diagnostics", "thread", "resumption"), dict),
    **dict.fromkeys(("service_tier", "speed", "inference_geo", "anthropic_version"), str),
    **dict.fromkeys(("betas", "anthropic_beta"), (list, str)),
    **dict.fromkeys(("temperature", "top_p", "top_k", "container", "fallbacks", "fallback_credit_token"), object),
    **dict.fromkeys(("server_timeout_minutes", "billing_policy"), object),
}
COUNTED = (
    *("model", "messages", "system", "tools", "tool_choice", "thinking", "output_config", "cache_control"),
    *("context_management", "compaction", "mcp_servers", "resumption", "speed", "billing_policy"),
)
MESSAGE: Fields = {
    "role!": str,
    "content": (str, list),
    "clear_at": object,
    "output_config": dict,
    "cache_control": object,
}
BLOCKS: dict[str, Fields] = {
    "text": {"text!": str, "citations": list, **_MARKED},
    "image": {"source!": dict, "transformations": object, **_MARKED},
    "document": {"source!": dict, "citations": dict, "context": str, "title": str, **_MARKED},
    "search_result": {"content!": list, "source!": str, "title!": str, "citations": dict, **_MARKED},
    "thinking": {"thinking!": str, "signature!": str, **_MARKED},
    "redacted_thinking": {"data!": str, **_MARKED},
    "tool_use": _CALL | {"toolset_name": str},
    "server_tool_use": _CALL,
    "mcp_tool_use": _CALL | {"server_name!": str},
    "tool_result": {**_RESULT, "status": str, "toolset_name": str},
    "mcp_tool_result": _RESULT,
    **{f"{name}_tool_result": _SERVER_RESULT for name in _SERVER_TOOLS},
    "container_upload": {"file_id!": str, **_MARKED},
    "compaction": {"content": str, "encrypted_content": str, "signature": str, "tool_changes": list, **_MARKED},
    "tool_addition": {"tool!": dict, **_MARKED},
    "tool_removal": {"tool!": dict, **_MARKED},
    "mcp_tool_listing": {"mcp_server_name!": str, "tools!": list, **_MARKED},
    "fallback": {"from!": dict, "to!": dict, "trigger": object, **_MARKED},
}
