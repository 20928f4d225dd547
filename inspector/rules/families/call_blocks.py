"""What a tool call looks like: its id, and its place in the turn."""

from functools import partial

from inspector.api.path import Path, spell
from inspector.base.regex import Regex
from inspector.base.sharing import to_list
from inspector.rules.examples import (
    AGAIN,
    ASK,
    CALL,
    RESULT,
    SEARCH_CALL,
    SEARCH_RESULT,
    TOOLS,
    assistant,
    call,
    case,
    result,
    text,
    user,
)
from inspector.rules.families.pairing import PAIRED
from inspector.rules.fixes.call_pairs import with_call_renamed
from inspector.rules.fixes.common_fixes import guess, removing, removing_block
from inspector.rules.names import is_same_name
from inspector.rules.rule import Family, Fix, Problem, Problems
from inspector.rules.sites import UNUSUAL_CALLS, BlockSite, MessageSite, RequestSite, TurnSite

family = Family("Calls and results")

_ID_PATTERN = "^[a-zA-Z0-9_-]+$"
_NOT_IN_ID = Regex("[^a-zA-Z0-9_-]")
_SERVER_PREFIX = "srvtoolu_"
_SERVER_ID = Regex(f"^{_SERVER_PREFIX}[a-zA-Z0-9_]+$")


def _giving_own_id(path: Path, old_id: str, *, only_repeat: bool = False) -> Fix:
    new_id = f"{old_id}_{path[1]}_{path[3]}"
    rename = partial(with_call_renamed, path=path, new_id=new_id, only_repeat=only_repeat)
    return Fix("give this call and its result an id of their own", rename)


@family.turn(
    UNUSUAL_CALLS,
    failing=case(ASK, assistant(call(), call()), RESULT),
    also_failing=[case(ASK, assistant(SEARCH_CALL, SEARCH_CALL, SEARCH_RESULT, text("Yes.")), AGAIN)],
    passing=PAIRED,
)
def duplicate_call_id(site: TurnSite) -> Problems:
    """The tool calls of one assistant turn need distinct ids."""
    blocks = site.message.blocks
    for n in site.after.calls.repeats:
        path = site.block_path(n)
        block = blocks[n]
        api_message = None
        fix = None
        if block.type == "tool_use":
            api_message = f"{spell(path)}: `tool_use` ids must be unique"
            fix = _giving_own_id(path, block.text("id"), only_repeat=True)
        elif block.type == "server_tool_use":
            api_message = f"{spell(path)}: `server_tool_use` ids must be unique per assistant turn"
        if any(earlier.key == block.key for earlier in blocks[:n]):
            fix = removing(path, "remove the identical copy")
        yield Problem(path, "Another call in this turn has the same id.", api_message, fix=fix)


@family.request(severity="warning", failing=case(ASK, CALL, RESULT, CALL, RESULT), passing=PAIRED)
def call_id_reused(site: RequestSite) -> Problems:
    """Tool calls in different turns should have distinct ids. A repeated one is often reported as a 400, though one
    recorded session got away with it."""
    step = site.prompt.step
    if not step.ids_may_repeat:
        return
    first_use: dict[str, Path] = {}
    for answered in to_list(step.results):
        made = answered.call
        earlier = first_use.setdefault(made.id, made.path)
        if earlier != made.path:
            message = f"The id {made.id} was already used at {spell(earlier)}."
            yield Problem(made.path, message, fix=_giving_own_id(made.path, made.id))


@family.block(
    "server_tool_use",
    failing=case(
        ASK, assistant(SEARCH_CALL | {"id": "ws_1"}, SEARCH_RESULT | {"tool_use_id": "ws_1"}, text("Yes.")), AGAIN
    ),
    passing=case(ASK, assistant(SEARCH_CALL, SEARCH_RESULT, text("Yes.")), AGAIN),
)
def server_call_id_form(site: BlockSite) -> Problems:
    """The id of a server tool's call must start with `srvtoolu_`. One that does not was made by another provider, whose
    results the API could not decrypt either."""
    call_id = site.block.fields.get("id")
    if isinstance(call_id, str) and not _SERVER_ID.fullmatch(call_id):
        yield Problem(
            (*site.path, "id"),
            "This server call was not made by Anthropic's API, going by its id.",
            api_message=f"{spell(site.path)}.server_tool_use.id: String should match pattern '{_SERVER_ID.pattern}'",
            fix=guess(removing_block(site.path, "remove the call")),
        )


@family.block("tool_use", failing=case(ASK, assistant(call("a.1")), user(result("a.1"))), passing=PAIRED)
def call_id_form(site: BlockSite) -> Problems:
    """A tool call's id may have only letters, digits, `_` and `-`. An id that starts with `srvtoolu_` marks a call that
    the server ran: it is replayed as `server_tool_use`, and takes no result from the client."""
    old_id = site.block.fields.get("id")
    if not isinstance(old_id, str):
        return
    if not old_id or _NOT_IN_ID.search(old_id):
        new_id = _NOT_IN_ID.sub("_", old_id) or f"toolu_{site.path[1]}_{site.path[3]}"
        message = "A call's id may hold only letters, digits, `_` and `-`."
        api_message = f"{spell(site.path)}.tool_use.id: String should match pattern '{_ID_PATTERN}'"
    elif old_id.startswith(_SERVER_PREFIX):
        new_id = f"toolu_{old_id.removeprefix(_SERVER_PREFIX)}"
        message = "This id belongs to a server tool's call, which is replayed here as the client's."
        api_message = None
    else:
        return
    if sum(is_same_name(block.text("id"), old_id) or block.text("id") == new_id for block in site.message.blocks) > 1:
        new_id += f"_{site.path[3]}"  # else two calls would share it, and their results could change places
    fix = Fix(f"make it {new_id}, in the result too", partial(with_call_renamed, path=site.path, new_id=new_id))
    yield Problem((*site.path, "id"), message, api_message, fix=fix)


@family.message(
    "tool_use",
    severity="warning",
    failing=case(ASK, assistant(call(), text("One moment.")), RESULT, tools=TOOLS),
    passing=case(ASK, assistant(text("One moment."), call()), RESULT, tools=TOOLS),
)
def text_after_call(site: MessageSite) -> Problems:
    """Some models refuse an assistant turn in which text follows the last tool call. Their error speaks of a missing
    result. The model itself writes its text before its calls."""
    blocks = site.message.blocks
    if site.message.role == "assistant" and blocks[-1].type == "text" and blocks[-1].text().strip():
        yield Problem((*site.path, "content", len(blocks) - 1), "Text after a turn's tool calls may be refused.")
