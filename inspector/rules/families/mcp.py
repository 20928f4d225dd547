"""MCP servers, their toolsets and their listings."""

from inspector.api.request import Request
from inspector.base.regex import Regex
from inspector.base.values import Json, as_list, as_object, as_text
from inspector.prompt.tools import toolset_name
from inspector.rules.examples import AGAIN, ASK, SERVER, TOOLSET, assistant, case, text
from inspector.rules.families.tool_changes import changes_with
from inspector.rules.fixes.common_fixes import guess, removing, removing_block, setting_to
from inspector.rules.names import nearest, suggesting
from inspector.rules.rule import Family, Fix, Problem, Problems, error_if
from inspector.rules.sites import TOOLS_CHANGE, ParameterSite, RequestSite, ToolSite, TurnSite

family = Family("MCP")

_CONNECTED = case(mcp_servers=[SERVER], tools=[TOOLSET])
_LISTED = assistant({"type": "mcp_tool_listing", "mcp_server_name": "roads", "tools": []}, text("It is open."))
_BEFORE_TOOLSETS = "mcp-client-2025-04-04"
_SAFE_NAME = Regex(r"[A-Za-z0-9_-]+")


@family.parameter(
    "mcp_servers",
    failing=case(mcp_servers=[SERVER | {"url": "http://roads.example"}], tools=[TOOLSET]),
    passing=_CONNECTED,
)
def mcp_server(site: ParameterSite) -> Problems:
    """An MCP server needs the type "url", an https address and a name of its own."""
    by_name: dict[str, Json] = {}
    for n, server in enumerate(map(as_object, as_list(site.value))):
        path = ("mcp_servers", n)
        name = as_text(server.get("name"))
        if not as_text(server.get("url")).startswith("https://"):
            yield Problem(path, "An MCP server needs an https address.")
        elif server.get("type") != "url":
            fix = setting_to((*path, "type"), "url", 'make its type "url"')
            yield Problem(path, 'An MCP server needs `type: "url"`.', fix=fix)
        elif name in by_name:
            copy = removing(path, "remove the identical copy") if by_name[name] == server else None
            yield Problem(path, f"Another MCP server is already named `{name}`.", fix=copy)
        by_name.setdefault(name, server)


@family.parameter(
    "mcp_servers",
    severity="warning",
    failing=case(mcp_servers=[SERVER | {"name": "road news"}], tools=[TOOLSET | {"mcp_server_name": "road news"}]),
    passing=_CONNECTED,
)
def mcp_server_name(site: ParameterSite) -> Problems:
    """An MCP server's name should have only letters, digits, `-` and `_`. Some models reject other names, by criteria
    that are not published."""
    for n, server in enumerate(map(as_object, as_list(site.value))):
        name = as_text(server.get("name"))
        if name and not _SAFE_NAME.fullmatch(name):
            message = "The model may reject this name: keep to letters, digits, `-` and `_`."
            yield Problem(("mcp_servers", n, "name"), message, error_code="mcp_server_name_invalid")


def _adding_toolset(name: str) -> Fix:
    toolset = {"type": "mcp_toolset", "mcp_server_name": name}

    def add(request: Request) -> Request:
        return request.set(("tools",), [*as_list(request.get("tools")), toolset])

    return guess(Fix("add its toolset, which offers all of the server's tools", add))


def _is_meant_by_a_toolset(site: RequestSite, name: str) -> bool:
    """Whether a toolset misspells this server's name. Then the one mistake is the toolset's, and is reported there."""
    servers = site.setting.servers
    strangers = {tool.server for tool in site.prompt.step.tools.all() if tool.server and tool.server not in servers}
    return any(nearest(stranger, servers) == name for stranger in strangers)


@family.request("mcp", failing=case(mcp_servers=[SERVER], betas=["mcp-client-2026-09-15"]), passing=_CONNECTED)
def mcp_server_unused(site: RequestSite) -> Problems:
    """Every MCP server needs an `mcp_toolset`, in `tools` or inline. Toolsets came with the second MCP beta, so this is
    only a warning while the betas are unknown."""
    betas = site.setting.betas
    in_use = site.prompt.betas_needed if betas is None else betas
    if site.setting.partial or _BEFORE_TOOLSETS in in_use:
        return
    for n, name in enumerate(site.setting.servers):
        if site.prompt.step.tools.get(toolset_name(name)) or _is_meant_by_a_toolset(site, name):
            continue
        restricted = site.request.get("mcp_servers", n, "tool_configuration")  # a toolset would enable all its tools
        yield Problem(
            ("mcp_servers", n),
            f"No toolset uses the MCP server `{name}`.",
            api_message=f"MCP server '{name}' is defined but not referenced by any `mcp_toolset` in `tools`.",
            severity=error_if(betas),
            fix=None if restricted else _adding_toolset(name),
        )


@family.tool(failing=case(tools=[TOOLSET | {"mcp_server_name": "road"}], mcp_servers=[SERVER]), passing=_CONNECTED)
def mcp_toolset_without_server(site: ToolSite) -> Problems:
    """An `mcp_toolset` must name a server in `mcp_servers`. The address and the token stay there, for an inline toolset
    too."""
    if site.type != "mcp_toolset" or not site.setting.knows_tools:
        return
    name = as_text(site.tool.get("mcp_server_name"))
    if name and name not in site.setting.servers:
        meant = nearest(name, site.setting.servers)
        fix = guess(setting_to((*site.path, "mcp_server_name"), meant, f"refer to `{meant}`")) if meant else None
        yield Problem(site.path, suggesting(f"`mcp_servers` has no server named `{name}`.", meant), fix=fix)


@family.turn(
    TOOLS_CHANGE,
    failing=case(ASK, _LISTED, AGAIN),
    passing=case(ASK, _LISTED, AGAIN, mcp_servers=[SERVER], tools=[TOOLSET]),
)
def mcp_listing_unresolved(site: TurnSite) -> Problems:
    """An `mcp_tool_listing` that is sent back needs its server's toolset, in `tools` or defined before it."""
    if not site.setting.knows_tools:
        return
    for path, block, _ in changes_with(site, "unresolved", "mcp_tool_listing"):
        yield Problem(
            path,
            f"No toolset for `{block.text('mcp_server_name')}` is defined at this listing.",
            error_code="tool_reference_unresolved",
            fix=guess(removing_block(path, "remove the listing")),
        )
