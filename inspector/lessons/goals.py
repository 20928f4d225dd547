"""Judges a lesson's task, with the same engine that judges any request."""

from collections.abc import Iterator

from inspector.api.path import index_in, spell
from inspector.editing.view import View
from inspector.lessons.lesson import Goal, Words
from inspector.present.report.cache_use import effect_sentence
from inspector.present.request.piece import content_of
from inspector.present.request.seen import SeenPrompt
from inspector.present.spans import text_of
from inspector.prompt.prompt import Prompt
from inspector.session.effect import effect_between
from inspector.session.session import Session

_LIFETIMES = {True: "turn-scoped ", False: "lasting ", None: ""}


def unmet(goal: Goal, view: View, session: Session) -> str:
    """The first thing that is still missing. It is empty once the task is done."""
    return next(_shortfalls(goal, view, session), "")


def _shortfalls(goal: Goal, view: View, session: Session) -> Iterator[str]:
    for finding in view.findings:
        if finding.severity == "error" or finding.rule.name in goal.without:
            yield f"{spell(finding.path) or 'the request'} has a problem. {finding.message}"
    if goal.continues:
        earlier = session.reports[goal.continues - 1].request
        effect = effect_between(earlier, view.request, session.origins)
        if not effect.harmless:
            yield f"it {effect_sentence(effect)}."
    yield from _wrong_words(goal, view.prompt)
    yield from _wrong_settings(goal, view.prompt)


def _wrong_words(goal: Goal, prompt: Prompt) -> Iterator[str]:
    for words in goal.sees:
        if not _sees(prompt, words):
            yield f"the model does not see “{words.text}” in a {_LIFETIMES[words.turn_scoped]}{words.role} message."
    for words in goal.never_sees:
        if _sees(prompt, words):
            yield f"the model still sees “{words.text}” in a {words.role} message."


def _sees(prompt: Prompt, words: Words) -> bool:
    for section in SeenPrompt(prompt).sections():
        index = index_in("messages", section.path)
        is_turn_scoped = index is not None and prompt.request.messages[index].turn_scoped
        if section.role != words.role or words.turn_scoped not in (None, is_turn_scoped):
            continue
        texts = [text_of(content_of(piece)) for piece in section.pieces if piece.is_read]
        if any(words.text.casefold() in text.casefold() for text in texts):
            return True
    return False


def _wrong_settings(goal: Goal, prompt: Prompt) -> Iterator[str]:
    if goal.model and prompt.request.model_id != goal.model:
        yield f"the model is not {goal.model}."
    for name, state in goal.tools.items():
        tool = prompt.step.tools.get(name)
        if not tool or tool.state != state:
            yield f"`{name}` is not {state}."
    if goal.effort and prompt.effort.level != goal.effort:
        yield f"the next reply is written at effort {prompt.effort.level}, not {goal.effort}."
    for place, ttl in goal.breakpoints.items():
        marked = [f"{spell(point.path)}." for point in prompt.breakpoints if point.ttl == ttl]
        if not any(path.startswith(f"{place}.") for path in marked):
            yield f"{place} has no {ttl} breakpoint."
