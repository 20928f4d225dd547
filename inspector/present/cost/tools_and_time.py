"""The page on tools and time."""

from collections import Counter
from collections.abc import Mapping

from inspector.api.path import REPLY, block_path
from inspector.api.wording import elapsed, excerpt, plural, token_figure
from inspector.present.cost.trees import Branch, FigureTree, LogPlace, heading
from inspector.prompt.calls import call_title
from inspector.session.story import Scene, Story, ToolCall
from inspector.session.timing import Activity, ToolUse, time_spent, tool_uses
from inspector.spending.spending import Spending

_NAMES = {
    Activity.MODEL: "the model",
    Activity.TOOLS: "tools",
    Activity.USER: "waiting for the user",
    Activity.OTHER: "other pauses",
}
_DETAILS = {
    Activity.MODEL: "From each request to the end of its reply, with subagents and the tools that the API runs.",
    Activity.TOOLS: "From a reply that calls until the request with the result, while no model is at work.",
    Activity.USER: "From the last reply of a conversation until its next prompt.",
    Activity.OTHER: "Between conversations, before retries, and wherever the log does not tell.",
}
_TOOL_DETAIL = "Time until its results were sent, with any wait for approval or a parallel call. Tokens of its results."
_NO_TIMES = "The log does not say how long its requests took."
_SLOWEST_SHOWN = 20  # requests beneath the model; the story has them all


def time_tree(story: Story, spending: Spending) -> FigureTree:
    """The model against tools against the user, and then each tool's calls, failures, time and tokens."""
    scenes = {scene.number: scene for scene in story}
    spent = time_spent(scenes.values())
    total = sum(spent.values())
    result_tokens: Counter[str] = Counter()
    for charge in spending.charges:
        if charge.item.is_result:
            result_tokens[charge.item.tool] += round(charge.size)
    activities = [_activity(scenes, activity, took, total) for activity, took in spent.items() if round(took)]
    tools = [_tool(scenes, use, result_tokens[use.name], total) for use in tool_uses(scenes.values())]
    groups = {"Where the time went": activities, "By tool": tools}
    return FigureTree(
        title=f"Tools and time: {elapsed(total)} in all" if total else "Tools and time",
        columns=("calls", "failed", "tokens", "time"),
        branches=[heading(name, branches) for name, branches in groups.items() if branches],
        remark="No reply calls a tool.",
        notes=() if total else (_NO_TIMES,),
    )


def _activity(scenes: Mapping[int, Scene], activity: Activity, took: float, total: float) -> Branch:
    slowest: list[Scene] = []
    if activity is Activity.MODEL:
        timed = (scene for scene in scenes.values() if scene.duration_ms)
        slowest = sorted(timed, key=lambda scene: scene.duration_ms or 0, reverse=True)[:_SLOWEST_SHOWN]
    return Branch(
        name=_NAMES[activity],
        figures=("", "", "", elapsed(took)),
        share=took / total,
        note=f"#{slowest[0].number} took {elapsed(slowest[0].duration_ms)}" if slowest else "",
        detail=_DETAILS[activity],
        place=LogPlace(slowest[0].number, REPLY) if slowest else None,
        children=[_request(scene, total) for scene in slowest],
    )


def _request(scene: Scene, total: float) -> Branch:
    return Branch(
        name=f"request {scene.number}",
        figures=("", "", "", elapsed(scene.duration_ms)),
        share=_share(scene.duration_ms, total),
        note=scene.report.label.text,
        place=LogPlace(scene.number, REPLY),
    )


def _tool(scenes: Mapping[int, Scene], use: ToolUse, tokens: int, total: float) -> Branch:
    telling_first = sorted(use.calls, key=lambda call: (call.is_error, call.duration_ms or 0), reverse=True)
    calls = [_call(scenes[call.request], call, total) for call in telling_first]
    size = token_figure(tokens, estimated=True) if tokens else ""
    took = use.duration_ms
    failures = use.failures
    unanswered = sum(call.answer is None for call in use.calls)
    return Branch(
        name=use.name,
        figures=(f"{len(use.calls):,}", f"{failures:,}" if failures else "", size, elapsed(took)),
        share=_share(took, total),
        role="error" if failures else "",
        note=f"{plural(unanswered, 'call')} without a result" if unanswered else "",
        detail=_TOOL_DETAIL,
        place=calls[0].place,
        children=calls,
    )


def _call(scene: Scene, call: ToolCall, total: float) -> Branch:
    is_recorded = scene.reply is not None and scene.reply.recorded
    failed = call.is_error
    return Branch(
        name=f"request {call.request}",
        figures=("", "1" if failed else "", "", elapsed(call.duration_ms)),
        share=_share(call.duration_ms, total),
        role="error" if failed else "",
        note=excerpt(call.result or "") if failed else call_title(call.block),
        place=LogPlace(call.request, block_path(REPLY, call.index) if is_recorded else ()),
    )


def _share(took: float | None, total: float) -> float | None:
    if took is None or not total:
        return None
    return took / total
