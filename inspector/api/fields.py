"""The top-level fields that token counting takes."""

COUNTED = (
    "model",
    "messages",
    "system",
    "tools",
    "tool_choice",
    "thinking",
    "output_config",
    "cache_control",
    "context_management",
    "compaction",
    "mcp_servers",
    "resumption",
    "speed",
    "billing_policy",
)
