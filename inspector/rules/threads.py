"""Message threads, whose history stays on the server."""

from inspector.api.identity import normal
from inspector.api.path import Path, spell
from inspector.api.request import Request
from inspector.api.secrets import hide_tokens
from inspector.api.values import Json
from inspector.prompt.head import is_billing
from inspector.rules.context import Context
from inspector.rules.examples import AGAIN, TOOLS, case
from inspector.rules.rule import Family, Problem, Problems

family = Family("Threads")

_CREATE, _CONTINUE = {"type": "create"}, {"type": "continue", "previous_message_id": "msg_1"}
_FIXED: tuple[Path, ...] = (
    *((key,) for key in ("model", "tool_choice", "thinking", "mcp_servers", "context_management", "output_config")),
    *(("container", "skills"), ("cache_control",)),
)


@family.rule("request", failing=case(AGAIN, thread=_CONTINUE, tools=TOOLS), passing=case(AGAIN, thread=_CONTINUE))
def thread_continuation(context: Context) -> Problems:
    """A continuation names the reply before it and carries only new messages: the thread keeps `system` and `tools`.
    Claude Code's billing block is the one exception."""
    request, blocks = context.request, context.prompt.system.blocks
    if not context.request.continues_thread:
        return
    if not request.get("thread", "previous_message_id"):
        yield Problem(("thread",), "A continuation needs `previous_message_id`.")
    for key in ("tools",) if len(blocks) == 1 and is_billing(0, blocks[0]) else ("tools", "system"):
        if key in request.fields:
            yield Problem((key,), f"A continuation cannot have `{key}`.")


@family.rule("request", severity="note", failing=case(AGAIN, thread=_CONTINUE), passing=case(thread={"type": "create"}))
def thread_history_missing(context: Context) -> Problems:
    """A thread's history is on the server. The inspector rebuilds it when the log holds the earlier replies, and
    otherwise suspends the rules that look backwards."""
    if context.request.continues_thread:
        yield Problem(
            ("thread",), "The thread's earlier turns are not in this file, so checks on history are suspended."
        )


def _fingerprint(request: Request) -> dict[Path, Json]:
    fixed = {path: normal(hide_tokens(request).get(*path)) for path in _FIXED}
    return fixed | {("fallbacks",): request.get("fallbacks") is None}


@family.rule(
    "request",
    failing=case(AGAIN, thread=_CONTINUE, output_config={"effort": "low"}, after=case(thread=_CREATE)),
    passing=case(AGAIN, thread=_CONTINUE, after=case(thread=_CREATE)),
)
def thread_mismatch(context: Context) -> Problems:
    """Each reply can be continued once. The model, the betas and the settings that shape the prompt stay as they were
    when the thread was created. It takes a log to tell."""
    request, thread = context.request, context.thread
    if not thread or not request.continues_thread:
        return
    if thread.taken:
        yield Problem(("thread",), "This reply has already been continued.", None, "thread_already_continued")
    was, now = _fingerprint(thread.request), _fingerprint(request)
    if request.betas is not None and thread.request.betas is not None:
        was["betas",], now["betas",] = set(thread.request.betas), set(request.betas)
    for path in (path for path in was if was[path] != now[path]):
        yield Problem(path, f"`{spell(path)}` cannot change within a thread.", None, "thread_fingerprint_mismatch")
