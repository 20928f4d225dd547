"""Judges a lesson's task, with the same engine that judges any request."""

from collections.abc import Iterator

from inspector.api.path import spell
from inspector.editing.view import View
from inspector.lessons.lesson import Goal, Seen
from inspector.present.effects import effect_sentence
from inspector.present.outline import entries
from inspector.prompt.prompt import Prompt
from inspector.session.effect import effect_between
from inspector.session.session import Session


def _sees(prompt: Prompt, wanted: Seen) -> bool:
    def scoped(path: tuple[str | int, ...]) -> bool:
        return len(path) == 2 and prompt.request.messages[int(path[1])].turn_scoped

    return any(
        wanted.text.casefold() in piece.text.casefold()
        for entry in entries(prompt)
        if entry.role == wanted.role and wanted.turn_scoped in (None, scoped(entry.path))
        for piece in entry.pieces
    )


def _shortfalls(goal: Goal, view: View, session: Session) -> Iterator[str]:
    prompt = view.prompt
    for finding in view.findings:
        if finding.severity == "error" or finding.rule.name in goal.without:
            yield f"{spell(finding.path) or 'the request'} has a problem. {finding.message}"
    if goal.continues:
        effect = effect_between(session.reports[goal.continues - 1].request, view.request, session.origins)
        if not effect.harmless:
            yield f"it {effect_sentence(effect)}."
    for seen in goal.sees:
        kind = {True: "turn-scoped ", False: "lasting ", None: ""}[seen.turn_scoped] + seen.role
        if not _sees(prompt, seen):
            yield f"the model does not see “{seen.text}” in a {kind} message."
    for seen in goal.never_sees:
        if _sees(prompt, seen):
            yield f"the model still sees “{seen.text}” in a {seen.role} message."
    for name, state in goal.tools.items():
        tool = prompt.step.tools.get(name)
        if not tool or tool.state != state:
            yield f"`{name}` is not {state}."
    if goal.effort and prompt.effort.level != goal.effort:
        yield f"the next reply is written at effort {prompt.effort.level}, not {goal.effort}."
    for place, ttl in goal.breakpoints.items():
        found = any(
            f"{spell(point.path)}.".startswith(f"{place}.") and point.ttl == ttl for point in prompt.breakpoints
        )
        if not found:
            yield f"{place} has no {ttl} breakpoint."


def unmet(goal: Goal, view: View, session: Session) -> str:
    """The first thing that is still missing; empty once the task is done."""
    return next(_shortfalls(goal, view, session), "")
