"""Message threads, whose history stays on the server."""

from inspector.api.identity import normal
from inspector.api.path import Path, spell
from inspector.api.request import Request, edits_of
from inspector.api.secrets import hide_tokens
from inspector.base.values import Json, Object, as_text, dig
from inspector.prompt.head import is_billing
from inspector.rules.examples import AGAIN, TOOLS, case
from inspector.rules.families.compaction import EDITS
from inspector.rules.fixes.common_fixes import guess, removing
from inspector.rules.rule import Family, Problem, Problems, error_if
from inspector.rules.sites import RequestSite, Thread

family = Family("Threads")

_CREATE = {"type": "create"}
_CONTINUE = {"type": "continue", "previous_message_id": "msg_1"}
_UNSUPPORTED = "thread_unsupported_request"
_FIXED: tuple[Path, ...] = (
    ("model",),
    ("tool_choice",),
    ("thinking",),
    ("mcp_servers",),
    ("context_management",),
    ("output_config",),
    ("container", "skills"),
    ("cache_control",),
)


@family.request("thread", failing=case(AGAIN, thread=_CONTINUE, tools=TOOLS), passing=case(AGAIN, thread=_CONTINUE))
def thread_continuation(site: RequestSite) -> Problems:
    """A thread's continuation names the reply before it and carries only new messages: the thread keeps `system` and
    `tools`. Claude Code's billing block is the one exception."""
    request = site.request
    if not request.continues_thread:
        return
    if not request.get("thread", "previous_message_id"):
        yield Problem(("thread",), "A continuation needs `previous_message_id`.")
    system = site.prompt.system.blocks
    only_billing = len(system) == 1 and is_billing(0, system[0])
    for key in ("tools", "system"):
        if key in request.fields and not (key == "system" and only_billing):
            fix = guess(
                removing((key,), f"remove `{key}`, so that the thread's own holds"), unless=not request.get(key)
            )
            yield Problem((key,), f"A continuation cannot have `{key}`.", fix=fix)


@family.request("thread", severity="note", failing=case(AGAIN, thread=_CONTINUE), passing=case(thread=_CREATE))
def thread_history_missing(site: RequestSite) -> Problems:
    """The thread's history is on the server and not in this log, so the rules that look backwards are suspended. The
    inspector rebuilds it when the log holds the earlier replies."""
    if site.request.continues_thread and site.thread is None:
        message = "The thread's earlier turns are not in this file, so checks on history are suspended."
        yield Problem(("thread",), message)


def _keeps_all_thinking(edit: Object) -> bool:
    keep = edit.get("keep")
    return as_text(edit.get("type")).startswith("clear_thinking") and "all" in (keep, dig(keep, "type"))


@family.request(
    "thread",
    failing=case(thread=_CREATE, context_management={"edits": [{"type": "clear_tool_uses_20250919"}]}),
    passing=case(thread=_CREATE, context_management={"edits": [{"type": "clear_thinking_20251015", "keep": "all"}]}),
)
def thread_unsupported(site: RequestSite) -> Problems:
    """A thread excludes compaction, and every context edit but `clear_thinking` with `keep: "all"`, since it only
    grows. Sources disagree on threshold compaction, which gets a warning."""
    request = site.request
    if not request.get("thread"):
        return
    fix = None if request.continues_thread else removing(("thread",), "send it without a thread")
    if "compaction" in site.prompt.features:
        message = "Compaction on demand cannot be used with a thread."
        yield Problem(site.prompt.features["compaction"], message, error_code=_UNSUPPORTED, fix=fix)
    for n, edit in enumerate(edits_of(request)):
        if _keeps_all_thinking(edit):
            continue
        certain = not as_text(edit.get("type")).startswith("compact_")
        yield Problem(
            (*EDITS, n),
            "A thread does not support this context edit.",
            error_code=_UNSUPPORTED,
            severity=error_if(certain),
            fix=fix if certain else None,
        )


def _fixed_fields(request: Request) -> dict[Path, Json]:
    shown = hide_tokens(request)
    fields = {path: normal(shown.get(*path)) for path in _FIXED}
    fields["fallbacks",] = request.get("fallbacks") is None
    return fields


def _changed_fields(request: Request, thread: Thread) -> list[Path]:
    before = _fixed_fields(thread.request)
    now = _fixed_fields(request)
    changed = [path for path in before if before[path] != now[path]]
    earlier_betas = thread.request.betas
    if request.betas is not None and earlier_betas is not None and set(request.betas) != set(earlier_betas):
        changed.append(("betas",))
    return changed


@family.request(
    "thread",
    failing=case(AGAIN, thread=_CONTINUE, output_config={"effort": "low"}, after=case(thread=_CREATE)),
    passing=case(AGAIN, thread=_CONTINUE, after=case(thread=_CREATE)),
)
def thread_mismatch(site: RequestSite) -> Problems:
    """A thread's continuation must keep the thread's settings, and each reply can be continued only once. A turn whose
    stream broke may be tried again. The model, the betas and the settings that shape the prompt stay as they were when
    the thread was created. A continuation does not repeat the reply, and resumes a paused one with no messages. It
    takes a log to tell."""
    request = site.request
    thread = site.thread
    if thread is None or not request.continues_thread:
        return
    if thread.taken:
        yield Problem(("thread",), "This reply has already been continued.", error_code="thread_already_continued")
    for path in _changed_fields(request, thread):
        message = f"`{spell(path)}` cannot change within a thread."
        yield Problem(path, message, error_code="thread_fingerprint_mismatch")
    if not request.messages:
        return
    first = request.messages[0]
    if thread.reply and first.role == "assistant" and first.loose_key == thread.reply.loose_key:
        yield Problem(("thread",), "This continuation starts with the reply that the thread already holds.")
    elif thread.paused and first.role == "user":
        yield Problem(("thread",), "The thread's turn is paused: resume it with no messages before the user speaks.")
