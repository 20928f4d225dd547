"""Advice for Claude Code's users, who cannot change its requests: what they did, and what they can do."""

from collections.abc import Collection, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from inspector.advice.remedies import append_system, message_effort, tool_changes, ttl
from inspector.advice.remedy import Remedy
from inspector.api.request import Request
from inspector.base.values import objects
from inspector.cache.entries import LIFETIMES
from inspector.cache.misses import Miss
from inspector.cache.reasons import CAUSES, Cause, Reason
from inspector.prompt.claude_code import mcp_parts
from inspector.prompt.head import is_claude_codes
from inspector.prompt.tools import is_deferred, name_of
from inspector.session.report import Report

NOT_YOUR_DOING = "Claude Code writes these requests, and nothing in them points to a step of yours."

_NAMED = 4  # of a longer list, the others are counted


class UserAction(Struct, frozen=True):
    did: str  # follows "You "
    can_do: str


NEEDS_AN_HOUR = UserAction(
    did="left more than 5 minutes between two requests",
    can_do="Set `promptCacheTtl` to `1h` in Claude Code's settings (`subagentPromptCacheTtl` for subagents).",
)
SHORT_PAUSE = replace(NEEDS_AN_HOUR, can_do="Expect to write the prefix again after such a pause.")

_SHORTER = "Set `promptCacheTtl` to `5m` in Claude Code's settings: your pauses do not repay 1-hour writes."
_SHORTER_LIFETIME = Remedy(name=ttl.REMEDY.name, causes=(), rewrite=partial(ttl.one_lifetime, "5m", _SHORTER))

# Those whose saving a user can have, by leaving a thing alone or by a setting.
REMEDIES: tuple[Remedy, ...] = (
    message_effort.REMEDY,
    replace(tool_changes.REMEDY, rewrite=tool_changes.keep_all_tools, is_what_if=True),
    replace(append_system.REMEDY, rewrite=append_system.keep_system, is_what_if=True),
    replace(ttl.REMEDY, rewrite=partial(ttl.one_lifetime, "1h", NEEDS_AN_HOUR.can_do)),
    _SHORTER_LIFETIME,
)


def is_session(reports: Sequence[Report]) -> bool:
    """Whether the log is Claude Code's. A gateway's log may hold other clients too, so the majority decides."""
    billed = [report for report in reports if report.billed]
    its_own = sum(_is_transcribed(report) or is_claude_codes(report.request) for report in billed)
    return 2 * its_own > len(billed)


def _is_transcribed(report: Report) -> bool:
    return report.exchange.approximate and not report.exchange.traced


def actions_behind(miss: Miss, request: Request, causes: Collection[Cause] = CAUSES) -> list[UserAction]:
    """What the user did to bring a miss about: one action for each cause that they have a hand in."""
    if miss.earlier is None:
        return []
    # Another model brings its own effort and tools, which the user did not choose.
    reasons = miss.reasons[:1] if miss.reason.cause == "model-changed" else miss.reasons
    actions = (_action(reason, miss.earlier.request, request) for reason in reasons if reason.cause in causes)
    return [action for action in actions if action]


def _action(reason: Reason, old: Request, new: Request) -> UserAction | None:
    match reason.cause:
        case "model-changed":
            return UserAction(
                did=f"switched from {old.model_id} to {new.model_id}, and each model has its own cache",
                can_do="Choose the model before the first prompt, or switch just after `/compact` or `/clear`.",
            )
        case "tools-changed":
            return _tools_action(old, new)
        case "system-changed":
            return UserAction(
                did="resumed with another system prompt, after an upgrade or with other flags",
                can_do="Resume with the same version and system prompt flags, or begin a new session.",
            )
        case "setting-changed":
            return _setting_action(reason)
        case "expired":
            return _pause_action(old, new)
    return None


def _offered(request: Request) -> set[str]:
    return {name_of(tool) for tool in objects(request.get("tools")) if not is_deferred(tool)}


def _tools_action(old: Request, new: Request) -> UserAction:
    old_tools = _offered(old)
    new_tools = _offered(new)
    old_servers = {mcp_parts(name)[0] for name in old_tools} - {""}
    new_servers = {mcp_parts(name)[0] for name in new_tools} - {""}
    keep_servers = "Keep the same MCP servers for the whole session, or leave tool search on, which defers their tools."
    if gone := old_servers - new_servers:
        did = f"resumed without {_named('MCP server', gone)}, or disabled {'them' if len(gone) > 1 else 'it'}"
        return UserAction(did=did, can_do=keep_servers)
    if added := new_servers - old_servers:
        return UserAction(did=f"connected {_named('MCP server', added)} in mid-session", can_do=keep_servers)
    keep_tools = "Change deny rules and plugins between sessions. A scoped rule such as `Bash(rm *)` keeps the cache."
    if gone := old_tools - new_tools:
        return UserAction(did=f"went on without {_named('tool', gone)}", can_do=keep_tools)
    if added := new_tools - old_tools:
        return UserAction(did=f"added {_named('tool', added)} in mid-session", can_do=keep_tools)
    return UserAction(
        did="went on with changed tool definitions, as after an upgrade of Claude Code or of an MCP server",
        can_do="Upgrade between sessions, not before resuming a long one.",
    )


def _named(noun: str, names: set[str]) -> str:
    listed = sorted(names)
    if len(listed) == 1:
        return f"the {noun} {listed[0]}"
    if len(listed) > _NAMED + 1:
        listed = [*listed[:_NAMED], f"{len(listed) - _NAMED} more"]
    return f"the {noun}s {', '.join(listed[:-1])} and {listed[-1]}"


def _setting_action(reason: Reason) -> UserAction | None:
    if reason.path == ("output_config", "effort"):
        return UserAction(
            did=f"changed the effort from {reason.before} to {reason.after}",
            can_do="Choose the effort before the first prompt, or change it just after `/compact` or `/clear`.",
        )
    if reason.path == ("speed",):
        return UserAction(did="switched fast mode in mid-session", can_do="Turn it on at the start of a session.")
    if reason.path == ("thinking",):
        return UserAction(did="switched thinking in mid-session", can_do="Choose it before the first prompt.")
    return None


def _pause_action(old: Request, new: Request) -> UserAction | None:
    if old.envelope.time is None or new.envelope.time is None:
        return None
    pause = (new.envelope.time - old.envelope.time).total_seconds()
    if pause <= LIFETIMES["1h"]:
        return NEEDS_AN_HOUR
    return UserAction(
        did="came back after more than an hour, which no cache entry outlasts",
        can_do="Run `/compact` before a long break, while the cache is warm, or begin a new session after it.",
    )
