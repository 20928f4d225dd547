"""Keeps `system` as the conversation began with it, and appends what changed as a system message."""

from inspector.advice.appending import CallInContext, Restated, append_changes
from inspector.advice.edits import new_message, system_blocks, with_part, with_system
from inspector.advice.remedy import Remedy, Rewrite
from inspector.advice.texts import split_texts
from inspector.advice.workload import Workload
from inspector.api.request import Request
from inspector.prompt.features import supports

_CODE = """\
# `system` stays as it was in the first request.
messages.append({"role": "user", "content": user_input})
if state != last_state:
    messages.append({"role": "system", "content": state})  # for good"""
_WITHDRAWN = "These instructions no longer apply:"
_KEPT_SHARE = 0.5  # with less of it left, the new prompt is another agent's
_RESTATED_SHARE = 0.5  # of a line's words: "Mode: act" overrides "Mode: plan" without saying so


def rewrite(workload: Workload) -> Rewrite:
    workload = workload.without_guesses()
    changes = any(_system_differs(parent.request, call.request) for parent, call in workload.links())
    return Rewrite(
        requests=append_changes(workload, _restate) if changes else {},
        instruction="Keep `system` fixed, and append what changes as a system message.",
        code=_CODE,
        caveat="The model also sees the earlier versions of what changed. The latest outranks them.",
    )


def _restate(context: CallInContext) -> Restated | None:
    request = context.request
    kept = _with_system_of(request, context.first.request)
    if not _system_differs(context.in_force, request):
        return Restated(request=kept)
    if not supports(request, "system-message"):
        return None
    old = _text(context.in_force)
    new = _text(request)
    split = split_texts([old, new])
    if len(split.fixed) < _KEPT_SHARE * min(len(old), len(new)) or not new:
        return None
    update = _update(split.varying[old], split.varying[new])
    message = new_message(request, {"role": "system", "content": update}) if update else None
    return Restated(request=kept, message=message)


def _text(request: Request) -> str:
    return "\n\n".join(block.text() for block in system_blocks(request))


def _system_differs(old: Request, new: Request) -> bool:
    if old.fields.get("system") is new.fields.get("system"):
        return False
    return [block.key for block in system_blocks(old)] != [block.key for block in system_blocks(new)]


def _with_system_of(request: Request, first: Request) -> Request:
    if not _system_differs(first, request):
        return request
    if isinstance(first.get("system"), list):
        return with_system(request, [block.value for block in system_blocks(first)])
    return with_part(request, "system", first.fields.get("system"))


def _update(old: str, new: str) -> str:
    """What to say so that the model acts on `new` and no longer on `old`."""
    old_lines = [line.strip() for line in old.splitlines() if line.strip()]
    new_lines = {line.strip() for line in new.splitlines() if line.strip()}
    added_words = {word for line in new_lines.difference(old_lines) for word in line.split()}
    withdrawn = [line for line in old_lines if line not in new_lines and not _is_restated(line, added_words)]
    parts = []
    if withdrawn:
        parts.append("\n".join([_WITHDRAWN, *withdrawn]))
    if added_words:
        parts.append(f"From now on:\n{new}" if withdrawn else new)
    return "\n\n".join(parts)


def _is_restated(line: str, added_words: set[str]) -> bool:
    words = [word for word in line.split() if not any(map(str.isdigit, word))]
    return bool(added_words) and sum(word in added_words for word in words) >= _RESTATED_SHARE * len(words)


REMEDY = Remedy(name="append-system", cures=("system-changed",), rewrite=rewrite)
