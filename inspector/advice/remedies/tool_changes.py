"""Keeps `tools` as the conversation began with them, and adds and withdraws tools by message."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from inspector.advice.appending import CallInContext, Restated, append_changes, betas_for, with_betas_for
from inspector.advice.remedy import Remedy, Rewrite
from inspector.advice.rewriting import callable_key
from inspector.advice.workload import LoggedCall, Workload
from inspector.api.edits import marked_block, pooled_message, with_field, with_part
from inspector.api.message import Block
from inspector.api.request import Request
from inspector.base.jsontext import dumps
from inspector.base.values import Object
from inspector.prompt.features import supports
from inspector.prompt.head import declared_tools
from inspector.prompt.prompt import Prompt
from inspector.prompt.tools import is_deferred, name_of

_CODE = """\
# `tools` stays as it was in the first request%s.
# `wanted` is this turn's tools by name. `offered`%s as the first turn's.
messages.append({"role": "user", "content": user_input})
changes = [
    {"type": "tool_removal", "tool": {"type": "tool_reference", "name": name}}
    for name in offered if name not in wanted
]
for name, definition in wanted.items():
    if offered.get(name) != definition:
        added = {"type": "tool_reference", "name": name}%s
        changes.append({"type": "tool_addition", "tool": added})
if changes:
    messages.append({"role": "system", "content": changes})  # for good: trim it, and a withdrawn tool is back
offered = wanted
reply = client.beta.messages.create(**settings, tools=tools, messages=messages, betas=%s)"""
_INLINE_CODE = """
        if defined.get(name) != definition:
            added = {"type": "tool_definition", "definition": definition}
            defined = defined | {name: definition}"""


def rewrite(workload: Workload) -> Rewrite:
    workload = workload.without_guesses()
    changing = [call for call in _changing(workload) if supports(call.request, "tool-change")]
    conversations = {call.conversation for call in changing}
    # Where a tool cannot be defined inline, it has to be declared as deferred from the start.
    spares = _all_tools(
        call for call in workload if call.conversation in conversations and not supports(call.request, "inline-tool")
    )

    def restate(context: CallInContext) -> Restated | None:
        conversation = context.call.conversation
        if conversation in conversations:
            return _restate(context, spares[conversation])
        return None

    return Rewrite(
        requests=append_changes(workload, restate) if changing else {},
        instruction="Keep `tools` fixed, and append a system message with `tool_addition` or `tool_removal`.",
        code=_code(changing[0].request) if changing else "",
        caveat="The model still sees the definition of a withdrawn tool, but cannot call it.",
    )


def keep_all_tools(workload: Workload) -> Rewrite:
    """Gives each conversation all of its tools from beginning to end, for a client that cannot send tool changes."""
    workload = workload.without_guesses()
    changing = {call.conversation for call in _changing(workload)}
    calls = [call for call in workload if call.conversation in changing]
    tools = _all_tools(call for call in calls if call.billed)
    requests = {}
    for call in calls:
        wanted = tools[call.conversation]
        if call.billed and _keys(_offered(call.request)) != _keys(wanted):
            requests[call.number] = _with_tools(call.request, wanted, {})
    return Rewrite(requests=requests, instruction="Keep the same tools for the whole conversation.", code="")


def _changing(workload: Workload) -> Iterator[LoggedCall]:
    """The calls whose tools differ from their parent's. On another model the cache is lost in any case."""
    for parent, call in workload.links():
        if call.billed and call.request.model is parent.request.model and _tools_differ(parent.request, call.request):
            yield call


def _code(request: Request) -> str:
    betas = dumps(betas_for(request, ["tool-change"]))
    if supports(request, "inline-tool"):
        return _CODE % ("", " and `defined` begin", _INLINE_CODE, betas)
    return _CODE % (', where later tools have "defer_loading": True', " begins", "", betas)


def _keys(tools: dict[str, Block]) -> list[int]:
    return [tool.key for tool in tools.values()]


def _offered(request: Request) -> dict[str, Block]:
    return {name_of(place.block.fields): place.block for place in declared_tools(request).section.places}


def _tools_differ(old: Request, new: Request) -> bool:
    """Whether the tools differ in more than their order."""
    if old.fields.get("tools") is new.fields.get("tools"):
        return False
    return set(_keys(_offered(old))) != set(_keys(_offered(new)))


def _all_tools(calls: Iterable[LoggedCall]) -> defaultdict[int, dict[str, Block]]:
    """By conversation, each tool that it ever offers, as it first does."""
    tools: defaultdict[int, dict[str, Block]] = defaultdict(dict)
    seen = set()
    for call in calls:
        version = (call.conversation, call.request.fields.get("tools"))
        if version not in seen:
            seen.add(version)
            for name, tool in _offered(call.request).items():
                tools[call.conversation].setdefault(name, tool)
    return tools


def _restate(context: CallInContext, spares: dict[str, Block]) -> Restated | None:
    request = context.request
    if not supports(request, "tool-change"):
        return None
    kept = _with_tools_of(request, context.first.request, spares)
    if not _tools_differ(context.in_force, request):
        return Restated(request=kept)
    old = _offered(context.in_force)
    new = _offered(request)
    gone = [tool for name, tool in old.items() if name not in new]
    added = [tool for name, tool in new.items() if name not in old or old[name].key != tool.key]
    if any(name in old and old[name].loose_key == tool.loose_key for name, tool in new.items() if tool in added):
        return None  # keys in another order: defining the tool anew on every turn is no remedy for that
    if not all(tool.text("name") for tool in gone + added):  # a toolset has settings outside `tools`
        return None
    prompt = Prompt(kept)
    changes = [{"type": "tool_removal", "tool": _reference(tool)} for tool in gone]
    changes += [{"type": "tool_addition", "tool": _addition(tool, prompt)} for tool in added]
    return Restated(request=kept, message=pooled_message(request, {"role": "system", "content": changes}))


def _with_tools_of(request: Request, first: Request, spares: dict[str, Block]) -> Request:
    if spares:  # without the beta, nothing could reveal them
        return with_betas_for(_with_tools(request, _offered(first), spares), ["tool-change"])
    if not _tools_differ(first, request):
        return request
    if _deferred_tools(request) or _deferred_tools(first):
        return _with_tools(request, _offered(first), {})
    return with_part(request, "tools", first.fields.get("tools"))


def _with_tools(request: Request, offered: dict[str, Block], spares: dict[str, Block]) -> Request:
    """The request with these tools. Deferred tools are outside the cached prefix, so the request keeps its own."""
    deferred = {name: _deferred(tool) for name, tool in spares.items()}
    deferred |= {name_of(tool.fields): tool.fields for tool in _deferred_tools(request)}
    tools = [tool.value for tool in offered.values()]
    tools += [tool for name, tool in deferred.items() if name not in offered]
    return with_field(request, "tools", tools)


def _deferred_tools(request: Request) -> list[Block]:
    return [tool for tool in declared_tools(request).section.blocks if is_deferred(tool.fields)]


def _deferred(tool: Block) -> Object:
    return marked_block(tool.value, None) | {"defer_loading": True}


def _reference(tool: Block) -> Object:
    return {"type": "tool_reference", "name": tool.text("name")}


def _addition(tool: Block, prompt: Prompt) -> Object:
    known = prompt.step.tools.get(tool.text("name"))
    if known and callable_key(known.definition) == callable_key(tool):
        return _reference(tool)
    return {"type": "tool_definition", "definition": marked_block(tool.value, None)}


REMEDY = Remedy(name="tool-changes", causes=("tools-changed",), rewrite=rewrite)
