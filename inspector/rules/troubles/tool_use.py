"""What the model called, and what came back."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING

from msgspec import Struct

from inspector.api.message import Block
from inspector.api.path import Path, spell
from inspector.api.wording import excerpt, first_few
from inspector.base.regex import Regex
from inspector.base.values import Json, Object, as_object, as_text
from inspector.prompt.calls import call_title
from inspector.prompt.tools import Toolbox
from inspector.rules.examples import ASK, CALL, RESULT, TOOLS, answer, assistant, call, case, result, tool, user
from inspector.rules.json_schema import validator_of
from inspector.rules.names import nearest, suggesting
from inspector.rules.rounds import Answered, Loop, Round
from inspector.rules.rule import Family, Problem, Problems, Severity
from inspector.rules.sites import RunSite
from inspector.rules.troubles.endings import whole_blocks
from inspector.rules.troubles.tool_names import acts, waits_or_steps

if TYPE_CHECKING:
    from jsonschema_rs import Draft202012Validator, ValidationError

family = Family("The agent's run", troubles=True)

_STUCK = 3  # times in a row: a second try is a retry
_STUCK_WAITING = 10  # the same, where the model is waiting for something to change
_QUOTED = 120  # characters of an error
_GLANCE = 200  # characters of a result that are searched
_NAMED = 4  # calls of a cycle
_SHORTEST_ARGUMENT = 3  # characters: a shorter one is in a message by chance

_NOT_DONE = Regex(r"\b(?:pending|queued|running|waiting|processing|in.progress|not.ready)\b", re.IGNORECASE)
UNSERIALISED = Regex(r"\[object (?:Object|Promise)\]")
# Redaction keeps what these keywords judge. It replaces numbers and texts, so bounds and patterns would fail by chance.
_STRUCTURE = ("type", "required", "additionalProperties", "minItems", "maxItems")
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength", "pattern")

_NEEDS_PLACE = [tool(input_schema={"type": "object", "required": ["place"]})]
_HEALTHY = case(ASK, CALL, RESULT, tools=TOOLS)


def _tried(*results: str) -> list[Object]:
    turns = [(assistant(call(f"toolu_{n}")), user(result(f"toolu_{n}", words))) for n, words in enumerate(results)]
    return [message for turn in turns for message in turn]


def _times(count: int) -> str:
    return f" {count:,} times" if count > 1 else ""


# What it called


class _Made(Struct, frozen=True):
    """A call to a tool of the client's, with the tools that were in force."""

    call: Object
    tools: Toolbox
    path: Path = ()
    # A history does not say how `tools` stood in earlier requests. A call that failed bears the suspicion out.
    severity: Severity = "warning"

    @property
    def name(self) -> str:
        return as_text(self.call.get("name"))


def _new_calls(site: RunSite) -> Iterator[_Made]:
    """The calls of the reply, after those of the history that no reply in the log has shown."""
    request = site.request
    has_tools = bool(request.get("tools"))
    may_lack_tools = site.exchange.approximate or request.bare
    if request.continues_thread or (may_lack_tools and not has_tools):
        return
    is_rebuilt_from_trace = site.exchange.approximate and site.exchange.traced
    if is_rebuilt_from_trace and any(message.role == "system" for message in request.messages):
        return  # a trace drops the tools that such a message adds
    for pair in site.news.answered if has_tools else ():
        is_models = as_text(pair.call.get("id")).startswith("toolu_")  # a client may write calls of its own
        if not pair.seen_in_reply and _is_plain_call(pair.call) and (is_models or pair.failed):
            tools = site.prompt.steps[int(pair.call_path[1]) + 1].tools
            yield _Made(pair.call, tools, pair.call_path, "warning" if pair.failed else "note")
    tools = site.prompt.step.tools
    for block in whole_blocks(site.exchange):
        for change in tools.changes(block, ()):
            tools = tools.after(change)
        if _is_plain_call(block):
            yield _Made(block, tools)


def _is_plain_call(block: Object) -> bool:
    return block.get("type") == "tool_use" and not block.get("toolset_name")


def _once_each(problems: Problems) -> Problems:
    """The first of the problems that say the same."""
    firsts: dict[str, Problem] = {}
    for problem in problems:
        firsts.setdefault(problem.message, problem)
    return iter(firsts.values())


def _not_in_force(made: _Made) -> Problems:
    called = made.tools.get(made.name)
    start = f"The model called `{made.name}`"
    if called is None:
        near = nearest(made.name, [known.name for known in made.tools.all()])
        message = suggesting(f"{start}, which is not among the request's tools.", near)
        yield Problem(made.path, message, severity=made.severity)
    elif called.state == "withdrawn":
        yield Problem(made.path, f"{start}, which was withdrawn at {spell(called.since)}.", subject=made.name)
    elif called.state == "deferred":
        yield Problem(made.path, f"{start}, which is deferred and was not loaded.", severity=made.severity)


@family.run(
    severity="warning",
    failing=case(tools=TOOLS, response=answer(call(name="get_forecast"), stop_reason="tool_use")),
    passing=case(tools=TOOLS, response=answer(call(), stop_reason="tool_use")),
)
def tool_not_in_force(site: RunSite) -> Problems:
    """The model called a tool that it was never given, or that is withdrawn or still deferred. Mostly the prompt or the
    history names it. A call that only the history shows is a note unless it failed, since an earlier request may have
    had other tools."""
    return _once_each(problem for made in _new_calls(site) for problem in _not_in_force(made))


class _Validators(dict[int, "Draft202012Validator | None"]):
    """A log's validators, by the key of the tool's definition. A schema that is invalid or refers outside has none."""

    def of(self, definition: Block) -> "Draft202012Validator | None":
        if definition.key not in self:
            try:
                self[definition.key] = validator_of(as_object(definition.fields.get("input_schema")))
            except ValueError:
                self[definition.key] = None
        return self[definition.key]


def _is_fault(error: "ValidationError", keywords: tuple[str, ...]) -> bool:
    keyword = error.schema_path[-1] if error.schema_path else ""
    if keyword in ("anyOf", "oneOf"):
        branches = getattr(error.kind, "context", [[]])
        return all(any(_is_fault(inner, keywords) for inner in branch) for branch in branches)
    if keyword in ("enum", "const"):
        return isinstance(error.instance, str)
    return keyword in keywords


def _first_fault(validator: "Draft202012Validator", given: Json, keywords: tuple[str, ...]) -> "ValidationError | None":
    try:
        return next((error for error in validator.iter_errors(given) if _is_fault(error, keywords)), None)
    except ValueError:  # text that is not Unicode, or nesting past the library's limit
        return None


def _breaking_schema(made: _Made, validators: _Validators, keywords: tuple[str, ...]) -> Problems:
    called = made.tools.get(made.name)
    given = made.call.get("input")
    validator = validators.of(called.definition) if called and isinstance(given, dict) else None
    if validator and (fault := _first_fault(validator, given, keywords)):
        place = ".".join(map(str, fault.instance_path))
        where = f" at `{place}`" if place else ""
        message = f"The input to `{made.name}` breaks its schema{where}: {excerpt(fault.message, _QUOTED)}"
        yield Problem(made.path, message, severity=made.severity, subject=(made.name, *fault.schema_path))


@family.run(
    severity="warning",
    failing=case(tools=_NEEDS_PLACE, response=answer(call(), stop_reason="tool_use")),
    passing=case(tools=_NEEDS_PLACE, response=answer(call(input={"place": "Pass"}), stop_reason="tool_use")),
)
def input_breaks_schema(site: RunSite) -> Problems:
    """The model's input to a tool breaks the tool's schema, which only `strict` prevents. This looks for arguments that
    are missing, unknown, of the wrong type or not among the listed words. Except in a redacted log, it also checks the
    bounds of numbers and the lengths and patterns of texts."""
    keywords = _STRUCTURE if site.exchange.redacted else _STRUCTURE + _BOUNDS
    validators = site.request.pool.memo(_Validators)
    problems = (problem for made in _new_calls(site) for problem in _breaking_schema(made, validators, keywords))
    return _once_each(problems)


def _loop_of(latest: Round) -> Loop | None:
    """The shortest cycle that has come round often enough."""
    return next((loop for loop in latest.loops.values() if loop.times >= _STUCK), None)


def _may_be_waiting(pair: Answered) -> bool:
    if pair.failed:
        return False
    return waits_or_steps(pair.call) or _NOT_DONE.search(pair.text, 0, _GLANCE) is not None


def _looping(latest: Round, loop: Loop, site: RunSite) -> Problem:
    cycle = [pair for one in reversed(latest.latest(loop.period)) for pair in one.calls]
    titles = first_few([f"`{call_title(pair.call)}`" for pair in cycle], _NAMED)
    if len(cycle) > 1:
        message = f"The calls {titles} were made {loop.times:,} times in a row, with the same results."
    else:
        outcome = "error" if cycle[0].failed else "empty result" if cycle[0].is_empty else "result"
        message = f"The call {titles} was made {loop.times:,} times in a row, with the same {outcome}."
    if site.request.get("tool_choice", "type") in ("any", "tool"):
        message += " `tool_choice` forces a call in every turn."
    is_patient = loop.times < _STUCK_WAITING and any(map(_may_be_waiting, cycle))
    severity: Severity = "note" if is_patient else "warning"
    return Problem(latest.calls[0].call_path, message, severity=severity, subject=loop.first_call)


@family.run(
    severity="warning",
    failing=case(ASK, *_tried("Frost", "Frost", "Frost"), tools=TOOLS),
    passing=case(ASK, *_tried("Frost", "Sleet", "Thaw"), tools=TOOLS),
)
def call_loop(site: RunSite) -> Problems:
    """The agent is stuck: the same call gets the same result three times in a row. A cycle of up to four turns counts
    too, and a new prompt in between starts the count again. The model learns nothing, and pays for the whole history
    each time. Polling whose result changes is healthy. What looks like waiting or stepping is a note until the tenth
    time."""
    loops = {loop.first_call: (latest, loop) for latest in site.news.rounds if (loop := _loop_of(latest))}
    for latest, loop in loops.values():
        yield _looping(latest, loop, site)


# What came back


def _failure(pair: Answered) -> Hashable:
    """What failures have in common that are alike: the tool, and the message without the arguments that it quotes."""
    message = excerpt(pair.text, _GLANCE)
    for argument in map(as_text, as_object(pair.call.get("input")).values()):
        if len(argument) >= _SHORTEST_ARGUMENT:
            message = message.replace(argument, "")
    return pair.name, message


def _lasting_failures(latest: Round) -> set[Hashable]:
    """The failures that the model has met in every one of the last rounds, though it changed its calls."""
    rounds = latest.latest(_STUCK)
    if len(rounds) < _STUCK or _loop_of(latest):
        return set()
    return set.intersection(*({_failure(pair) for pair in one.calls if pair.failed} for one in rounds))


@family.run(
    severity="note",
    failing=case(ASK, CALL, user(result(content="Timed out", is_error=True)), tools=TOOLS),
    passing=_HEALTHY,
)
def call_failed(site: RunSite) -> Problems:
    """A tool call failed: its result is marked as an error, by the client or by a server tool. The model often
    recovers, so this is a note until a tool fails in the same way in three turns in a row."""
    alike = defaultdict(list)
    for pair in site.news.answered:
        if pair.failed:
            alike[_failure(pair)].append(pair)
    lasting = {failure for latest in site.news.rounds for failure in _lasting_failures(latest)} if alike else set()
    for failure, pairs in alike.items():
        words = excerpt(pairs[0].text, _QUOTED)
        how = " turn after turn" if failure in lasting else _times(len(pairs))
        message = f"`{pairs[0].name}` failed{how}" + (f": {words}" if words else ".")
        severity: Severity = "warning" if failure in lasting else "note"
        yield Problem(pairs[0].result_path, message, severity=severity, subject=failure)


def _may_return_nothing(pair: Answered, site: RunSite) -> bool:
    """Whether a tool only acts, or its output follows the result as a file."""
    message = site.request.messages[int(pair.result_path[1])]
    return acts(pair.call) or bool(message.types & {"image", "document"})


@family.run(severity="note", failing=case(ASK, CALL, user(result(content=[])), tools=TOOLS), passing=_HEALTHY)
def result_empty(site: RunSite) -> Problems:
    """A tool's result is empty, which the model cannot tell from one that an adapter lost. So it tries again or makes
    something up. A tool whose name says that it acts, such as `send_mail`, may return nothing. `[object Object]` is
    what JavaScript makes of a result that was not serialised, and is a warning."""
    empty = defaultdict(list)
    unserialised: dict[str, Problem] = {}
    for pair in site.news.answered:
        if not pair.is_clients or pair.failed:
            continue
        if pair.is_empty and not _may_return_nothing(pair, site):
            empty[pair.name].append(pair)
        elif stump := UNSERIALISED.match(pair.text):
            message = f"`{pair.name}` returned “{stump[0]}” in place of its result."
            unserialised.setdefault(pair.name, Problem(pair.result_path, message, severity="warning"))
    yield from unserialised.values()
    for name, pairs in empty.items():
        message = f"`{name}` returned an empty result{_times(len(pairs))}. If there is nothing to return, say so."
        yield Problem(pairs[0].result_path, message, subject=name)
