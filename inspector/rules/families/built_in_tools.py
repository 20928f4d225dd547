"""Anthropic's own tools: which model takes which, and which of their options go together."""

from inspector.api.edits import without_beta
from inspector.api.path import Path, spell
from inspector.base.regex import Regex
from inspector.base.values import Json, Object, as_list, as_object, as_text, dig, objects
from inspector.prompt.tools import name_of
from inspector.rules.api_types import PARAMETERS, TABLE
from inspector.rules.examples import COMPUTER, SEARCH, TOOLS, case, tool
from inspector.rules.families.parameters import too_many_output_tokens
from inspector.rules.fixes.common_fixes import guess, removing, setting_to
from inspector.rules.json_schema import find_cycle
from inspector.rules.names import nearest, suggesting
from inspector.rules.rule import Family, Fix, Problem, Problems, error_if
from inspector.rules.sites import ParameterSite, RequestSite, ToolSite

family = Family("Anthropic's tools")

_DOMAIN_LISTS = ("allowed_domains", "blocked_domains")
_SCHEME = Regex(r"^https?://")
_HOST = Regex(r"(?:https?://)?(?:\*?\.|www\.)?([a-z0-9-]+(?:\.[a-z0-9-]+)*)\.?(?::\d+)?(?:/\S*)?")
_WEB_TOOLS = ("web_search_", "web_fetch_")
_FIRST_FILTERING = "20260209"  # web tools from this version on run code to filter what they find
_FIRST_CALLING = "code_execution_20260120"  # the first version whose code can call tools
_STREAMING_BETA = "fine-grained-tool-streaming-2025-05-14"
_NOT_ON_TOOLSETS = ("strict", "input_examples", "defer_loading")

_OLD_COMPUTER = {"type": "computer_20251124", "name": "computer", "display_width_px": 800, "display_height_px": 600}
_FILTERING_SEARCH = SEARCH | {"type": "web_search_20260209"}
_CODE = {"type": _FIRST_CALLING, "name": "code_execution"}
_SKILLS = {"skills": [{"type": "anthropic", "skill_id": "xlsx"}]}
_MANY_SKILLS = {"skills": [{"type": "custom", "skill_id": f"skill_{n}"} for n in range(21)]}
_SKILLED = case(container=_SKILLS, tools=[_CODE])
_FROM_CODE = tool(allowed_callers=[_FIRST_CALLING])


@family.tool(failing=case(tools=[_OLD_COMPUTER]), passing=case(tools=[COMPUTER]))
def tool_type_unsupported(site: ToolSite) -> Problems:
    """Each model takes only some versions of Anthropic's own tools. Newer models drop some, and older ones lack the
    toolsets. Bedrock keeps one version of computer use that the Claude API has dropped. A version that is only not
    listed for the model gets a warning."""
    model = site.setting.model
    if model is None or site.type not in model.rejected_tools + model.unlisted_tools:
        return
    if site.setting.on_bedrock and site.type in model.kept_on_bedrock:
        return
    api_message = f"'{model.id}' does not support tool types: {site.type}.…"
    if site.type in model.rejected_tools:
        yield Problem(site.path, f"{model.id} does not support {site.type}.", api_message)
    else:
        message = f"{site.type} is documented for other models than {model.id}."
        yield Problem(site.path, message, api_message, severity="warning")


def _advised_by(name: str) -> list[Object]:
    return [{"type": "advisor_20260301", "name": "advisor", "model": name}]


@family.tool(
    failing=case(tools=_advised_by("claude-haiku-4-5")),
    passing=case(tools=_advised_by("claude-opus-5-5")),
)
def advisor_model(site: ToolSite) -> Problems:
    """An advisor must be at least as capable as the model that it advises, by a published table of pairs. If
    the request uses async tools, the advisor must support them. Its `max_tokens` is within its own limit."""
    if not site.type.startswith("advisor_"):
        return
    model = site.setting.model
    advisor = site.setting.catalog.model(as_text(site.tool.get("model")))
    if advisor:
        yield from too_many_output_tokens(site.tool.get("max_tokens"), (*site.path, "max_tokens"), advisor, advisor.id)
    if model is None or advisor is None or model.advisor_rank is None or advisor.advisor_rank is None:
        return
    if advisor.advisor_rank >= max(model.advisor_rank, 1):
        return
    path = (*site.path, "model")
    fix = guess(setting_to(path, model.id, f"use {model.id} as the advisor")) if model.advisor_rank else None
    yield Problem(path, f"{advisor.id} cannot advise {model.id}.", fix=fix)


@family.request.also(advisor_model, "async-tools")
def _advisor_without_async_tools(site: RequestSite) -> Problems:
    for defined in site.prompt.step.tools.all():
        if not defined.definition.type.startswith("advisor_"):
            continue
        advisor = site.setting.catalog.model(defined.definition.text("model"))
        if advisor and "async-tools" not in advisor.features:
            yield Problem(defined.since, f"The advisor must support async tools too, and {advisor.id} does not.")


def _widening(domain: str, path: Path) -> Fix | None:
    """A fix that puts the parent domain in place of a wildcard.

    A domain covers its subdomains, and itself too, which the wildcard did not.
    """
    parent = domain.removeprefix("*.")
    if not parent or "*" in parent.partition("/")[0]:
        return None
    fix = setting_to(path, parent, f"make it {parent}, which covers that domain itself too")
    return guess(fix, unless="blocked_domains" in path)


def _hosts(domains: Json) -> list[str] | None:
    """The hosts that cover a list of domains, each with a leading dot. None if any of them is unclear."""
    if not isinstance(domains, list):
        return None
    matches = [_HOST.fullmatch(as_text(domain).strip().lower()) for domain in domains]
    hosts = [f".{match[1]}" for match in matches if match]
    return hosts if len(hosts) == len(domains) else None


def _blocks_nothing_allowed(definition: Object) -> bool:
    allowed = _hosts(definition["allowed_domains"])
    blocked = _hosts(definition["blocked_domains"])
    if allowed is None or blocked is None:
        return False
    return not any(one.endswith(other) or other.endswith(one) for one in allowed for other in blocked)


def _judge_domain(domain: str, path: Path) -> Problems:
    plain = _SCHEME.sub("", domain)
    host = plain.partition("/")[0]
    if "*" in host:
        yield Problem(path, "A wildcard can stand only in the path, after the domain.", fix=_widening(plain, path))
    elif plain != domain:
        bare = host if plain == f"{host}/" else plain
        fix = setting_to(path, bare, f"make it {bare}")
        yield Problem(path, "A domain is written without its scheme.", severity="warning", fix=fix)


def _empty_list(site: ToolSite, name: str) -> Problem:
    path = (*site.path, name)
    cause = "Empty list of domains is ambiguous. Provide at least one domain or null."
    # Without an empty list of allowed domains, all would be allowed: the opposite of what it may mean.
    fix = removing(path) if name == "blocked_domains" else None
    return Problem(
        path,
        f"`{name}` should be left out, not empty.",
        api_message=f"{spell(site.path)}.{site.type}.{name}: {cause}",
        severity=error_if(site.type.startswith("web_search_")),  # only that is on record
        fix=fix,
    )


@family.tool(
    failing=case(tools=[SEARCH | {"allowed_domains": ["roads.example"], "blocked_domains": ["ads.example"]}]),
    also_failing=[case(tools=[SEARCH | {"blocked_domains": []}])],
    passing=case(tools=[SEARCH | {"allowed_domains": ["roads.example"]}]),
)
def web_domains(site: ToolSite) -> Problems:
    """A web tool has a list of allowed domains or of blocked ones, never both and never empty. A domain has no scheme
    and no wildcard, and for web fetch no path."""
    if not site.type.startswith(_WEB_TOOLS):
        return
    if all(site.tool.get(name) for name in _DOMAIN_LISTS):
        path = (*site.path, "blocked_domains")
        fix = None
        if _blocks_nothing_allowed(site.tool):
            fix = removing(path, "remove `blocked_domains`: none of them is allowed anyway")
        yield Problem(path, "`allowed_domains` and `blocked_domains` exclude each other.", fix=fix)
    for name in _DOMAIN_LISTS:
        if site.tool.get(name) == []:
            yield _empty_list(site, name)
        for n, domain in enumerate(as_list(site.tool.get(name))):
            yield from _judge_domain(as_text(domain), (*site.path, name, n))
            if site.type.startswith("web_fetch_") and _SCHEME.sub("", as_text(domain)).partition("/")[2]:
                message = "Web fetch matches domains only, so an entry with a path matches nothing."
                yield Problem((*site.path, name, n), message, severity="warning")


def _filters_by_code(definition: Object) -> bool:
    kind = as_text(definition.get("type"))
    is_recent = kind.startswith(_WEB_TOOLS) and kind.rpartition("_")[2] >= _FIRST_FILTERING
    return is_recent and definition.get("allowed_callers") != ["direct"]


def _is_called_directly(definition: Object) -> bool:
    callers = definition.get("allowed_callers")
    return callers is None or "direct" in as_list(callers)


def _undeclared_sources(definition: Object, path: Path, declared: list[str]) -> Problems:
    for key, source in as_object(definition.get("url_sources")).items():
        for n, reference in enumerate(as_list(dig(source, "tools"))):
            name = as_text(dig(reference, "name"))
            if name and name not in declared:
                message = suggesting(f"`{name}` is not in `tools`.", nearest(name, declared))
                yield Problem((*path, "url_sources", key, "tools", n), message)


@family.parameter(
    "tools",
    failing=case(tools=[_FILTERING_SEARCH, _CODE | {"type": "code_execution_20250825"}]),
    passing=case(tools=[_FILTERING_SEARCH, _CODE]),
)
def web_tool_conflict(site: ParameterSite) -> Problems:
    """The web tools of 2026 filter what they find by running code, so they exclude older versions of code execution. On
    a model whose code cannot call tools they need `allowed_callers: ["direct"]`. The tools that `url_sources` names
    must be declared."""
    definitions = [as_object(definition) for definition in as_list(site.value)]
    filtering = any(map(_filters_by_code, definitions))
    for n, definition in enumerate(definitions):
        path = ("tools", n)
        kind = as_text(definition.get("type"))
        if filtering and kind.startswith("code_execution_") and kind < _FIRST_CALLING:
            fix = guess(setting_to((*path, "type"), _FIRST_CALLING, f"use {_FIRST_CALLING}, whose code can call tools"))
            yield Problem(path, f"{kind} cannot be declared beside a web tool that filters by code.", fix=fix)
        elif _filters_by_code(definition) and site.setting.model and "called-from-code" in site.setting.model.lacks:
            fix = setting_to((*path, "allowed_callers"), ["direct"], 'set `allowed_callers` to ["direct"]')
            fix = guess(fix, unless=_is_called_directly(definition))
            yield Problem(path, f"On {site.setting.model.id}, {kind} can only be called directly.", fix=fix)
        if "url_sources" in definition:
            yield from _undeclared_sources(definition, path, [name_of(other) for other in definitions])


def _members(toolset_type: str) -> list[str]:
    tool_types = PARAMETERS["tools"].items
    record = tool_types.variants.get(toolset_type) if tool_types else None
    if record is None:
        return []
    return list(TABLE.records[TABLE.records[record]["configs"].variants[""]])


def _deferring_members(site: ToolSite) -> Fix:
    configs = as_object(site.tool.get("configs"))
    deferred = {name: as_object(configs.get(name)) | {"defer_loading": True} for name in _members(site.type)}
    entry = {key: value for key, value in site.tool.items() if key != "defer_loading"} | {"configs": configs | deferred}
    is_well_formed = site.tool.get("configs") in (None, configs) and all(map(as_object, configs.values()))
    is_meant = site.tool.get("defer_loading") is True and is_well_formed
    return guess(setting_to(site.path, entry, "defer each member in `configs`"), unless=is_meant)


def _member_settings(site: ToolSite) -> Problems:
    path = (*site.path, "configs")
    configs = as_object(site.tool.get("configs"))
    members = _members(site.type)
    enabled = [name for name in members if dig(configs, name, "enabled") is not False]
    deferred = [name for name in enabled if dig(configs, name, "defer_loading") is True]
    if members and not enabled:
        yield Problem(path, "Every member is disabled.", fix=removing(site.path, "remove the toolset"))
    elif deferred and len(deferred) < len(enabled):
        # Some of the browser's members are off unless enabled, so silence about one proves nothing there.
        certain = site.type.startswith("computer_") or any(name in configs for name in set(enabled) - set(deferred))
        message = "Either all of a toolset's enabled members are deferred, or none."
        yield Problem(path, message, severity=error_if(certain), fix=_deferring_members(site) if certain else None)


@family.tool(
    failing=case(tools=[*TOOLS, COMPUTER | {"defer_loading": True}]),
    passing=case(tools=[COMPUTER | {"configs": {"zoom": {"enabled": False}}}]),
)
def toolset_options(site: ToolSite) -> Problems:
    """The computer and browser toolsets take no `strict`, `input_examples` or `defer_loading` of their own. They cannot
    be called from code, and exclude the old beta for streaming tool input. Their members are deferred all together, in
    `configs`, and one at least is enabled."""
    if not site.type.startswith(("computer_toolset_", "browser_toolset_")):
        return
    for key in _NOT_ON_TOOLSETS:
        if site.tool.get(key):
            path = (*site.path, key)
            fix = _deferring_members(site) if key == "defer_loading" else guess(removing(path))
            yield Problem(path, f"A toolset's own entry cannot have `{key}`.", fix=fix)
    if site.tool.get("allowed_callers") not in (None, ["direct"]):
        path = (*site.path, "allowed_callers")
        fix = guess(removing(path, "let the model call it directly instead"), unless=_is_called_directly(site.tool))
        yield Problem(path, "A toolset cannot be called from code.", fix=fix)
    if site.setting.sends_beta(_STREAMING_BETA):
        fix = Fix("leave out that beta", lambda request: without_beta(request, _STREAMING_BETA))
        yield Problem(site.path, f"A toolset cannot be sent with the beta {_STREAMING_BETA}.", fix=fix)
    yield from _member_settings(site)


def _is_called_from_code(definition: Json) -> bool:
    callers = as_list(dig(definition, "allowed_callers"))
    return "input_schema" in definition and any(caller != "direct" for caller in callers)


@family.request(
    "called-from-code",
    failing=case(tools=[_CODE, _FROM_CODE], tool_choice={"type": "auto", "disable_parallel_tool_use": True}),
    passing=case(tools=[_CODE, _FROM_CODE]),
)
def called_from_code(site: RequestSite) -> Problems:
    """A tool that code may call cannot be strict or have a recursive schema. The request cannot disable parallel calls
    either."""
    path: Path = ("tool_choice", "disable_parallel_tool_use")
    if site.request.get(*path) is True:
        yield Problem(path, "Parallel calls cannot be disabled while code may call tools.", fix=guess(removing(path)))
    for n, block in enumerate(site.prompt.declared.section.blocks):
        if not _is_called_from_code(block.fields):
            continue
        if block.fields.get("strict") is True:
            path = ("tools", n, "strict")
            yield Problem(path, "A tool that code may call cannot be strict.", fix=guess(removing(path)))
        elif find_cycle(block.fields["input_schema"]):
            yield Problem(("tools", n, "input_schema"), "A tool that code may call cannot have a recursive schema.")


@family.parameter("container", failing=case(container=_MANY_SKILLS, tools=[_CODE]), passing=_SKILLED)
def too_many_skills(site: ParameterSite) -> Problems:
    """A request may name at most 20 skills."""
    count = len(as_list(dig(site.value, "skills")))
    most = site.setting.catalog.limits["skills"]
    if count > most:
        yield Problem(("container", "skills"), f"There are {count} skills, and the limit is {most}.")


@family.request("skills", failing=case(container=_SKILLS), passing=_SKILLED)
def skills_without_code(site: RequestSite) -> Problems:
    """Skills need the code execution tool, since they run in its container. A web tool that filters by code brings it
    along."""
    declared = as_list(site.request.get("tools"))
    runs_code = "code-execution" in site.prompt.features or any(map(_filters_by_code, objects(declared)))
    if site.setting.knows_tools and not runs_code:
        yield Problem(
            ("container", "skills"),
            "Skills need the code execution tool.",
            api_message="container: skills can only be used when a code execution tool is enabled",
            fix=guess(setting_to(("tools",), [*declared, _CODE], "add the code execution tool")),
        )
