"""MCP servers, their toolsets and their listings."""

from inspector.api.message import Block
from inspector.api.path import Path
from inspector.api.values import Object, as_list, as_object, as_text
from inspector.prompt.tools import toolset_name
from inspector.rules.context import At, Context, Setting
from inspector.rules.examples import AGAIN, ASK, SERVER, TOOLSET, assistant, case, text
from inspector.rules.rule import Family, Fix, Problem, Problems, Severity

family = Family("MCP")

_CONNECTED = case(mcp_servers=[SERVER], tools=[TOOLSET])
_LISTED = assistant({"type": "mcp_tool_listing", "mcp_server_name": "roads", "tools": []}, text("It is open."))
_BEFORE_TOOLSETS = "mcp-client-2025-04-04"


@family.rule(
    "request", failing=case(mcp_servers=[SERVER | {"url": "http://roads.example"}], tools=[TOOLSET]), passing=_CONNECTED
)
def mcp_server(context: Context) -> Problems:
    """An MCP server has the type "url", an https address and a name of its own."""
    names = context.setting.servers
    for n, server in enumerate(map(as_object, as_list(context.request.get("mcp_servers")))):
        if server.get("type") != "url" or not as_text(server.get("url")).startswith("https://"):
            yield Problem(("mcp_servers", n), 'An MCP server needs `type: "url"` and an https address.')
        elif server.get("name") in names[:n]:
            yield Problem(("mcp_servers", n), f"Another MCP server is already named `{server['name']}`.")


def _adding_toolset(name: str) -> Fix:
    toolset = {"type": "mcp_toolset", "mcp_server_name": name}
    return Fix("add its toolset", lambda request: request.updated(("tools",), lambda old: [*as_list(old), toolset]))


@family.rule("request", failing=case(mcp_servers=[SERVER], betas=["mcp-client-2026-09-15"]), passing=_CONNECTED)
def mcp_server_unused(context: Context) -> Problems:
    """Every server needs an `mcp_toolset`, in `tools` or inline. Toolsets came with the second MCP beta, so this is
    only a warning while the betas are unknown."""
    betas = context.request.betas
    if context.setting.partial or _BEFORE_TOOLSETS in (context.prompt.betas_needed if betas is None else betas):
        return
    for n, name in enumerate(context.setting.servers):
        if not context.prompt.step.tools.get(toolset_name(name)):
            api = f"MCP server '{name}' is defined but not referenced by any `mcp_toolset` in `tools`."
            message = f"No toolset uses the MCP server `{name}`."
            severity: Severity | None = None if betas else "warning"
            restricted = context.request.get("mcp_servers", n, "tool_configuration")  # a toolset would enable all
            yield Problem(
                ("mcp_servers", n), message, api, None, severity, None if restricted else _adding_toolset(name)
            )


@family.rule("tool", failing=case(tools=[TOOLSET]), passing=_CONNECTED)
def mcp_toolset_without_server(setting: Setting, tool: Object, path: Path) -> Problems:
    """A toolset only names its server. The address and the token stay in `mcp_servers`, for an inline toolset too."""
    if tool.get("type") == "mcp_toolset" and (name := as_text(tool.get("mcp_server_name"))) not in setting.servers:
        yield Problem(path, f"`mcp_servers` has no server named `{name}`.")


@family.rule(
    "block",
    "mcp_tool_listing",
    failing=case(ASK, _LISTED, AGAIN),
    passing=case(ASK, _LISTED, AGAIN, mcp_servers=[SERVER], tools=[TOOLSET]),
)
def mcp_listing_unresolved(at: At, block: Block, path: Path) -> Problems:
    """A listing that is sent back needs its server's toolset, in `tools` or defined before it."""
    if not at.setting.partial and at.after.changes[int(path[-1])][0].outcome == "unresolved":
        message = f"No toolset for `{block.text('mcp_server_name')}` is defined at this listing."
        yield Problem(path, message, None, "tool_reference_unresolved")
