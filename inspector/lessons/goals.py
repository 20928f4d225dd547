"""Judges a lesson's task, with the same engine that judges any request."""

from collections import Counter
from collections.abc import Iterator, Sequence

from inspector.api.message import Message, blocks_of
from inspector.api.path import index_in, spell
from inspector.api.request import Request
from inspector.base.regex import Regex
from inspector.editing.view import View
from inspector.editing.workspace import Workspace
from inspector.lessons.lesson import Goal, Lesson, Task, Words
from inspector.lessons.staging import request_named, workspace_for
from inspector.present.report.cache_use import effect_sentence
from inspector.present.request.piece import content_of
from inspector.present.request.seen import SeenPrompt
from inspector.present.spans import text_of
from inspector.prompt.prompt import Prompt
from inspector.session.effect import effect_between
from inspector.session.session import Session

_LIFETIMES = {True: "turn-scoped ", False: "lasting ", None: ""}
_WORD = Regex(r"\w+")


class Judge:
    """Says what a task still lacks."""

    def __init__(self, lesson: Lesson, task: Task) -> None:
        untouched = workspace_for(lesson, task)
        untouched.number = task.goal.request or untouched.number
        self.number = untouched.number  # of the request that the solution changes
        self._goal = task.goal
        self._start = untouched.report.request
        self._solution = request_named(lesson, task.solution)
        self.unmet_at_first = self.unmet(untouched)

    def is_an_answer(self, workspace: Workspace) -> bool:
        """Whether the request in view is one to judge.

        Another than the task's own might meet the goal as it stands. It counts only once it is edited, and only if the
        goal does not depend on which it is.
        """
        needs_its_own = self._goal.request or self._goal.keeps or self._goal.adds
        return workspace.number == self.number or (workspace.draft.edited and not needs_its_own)

    def unmet(self, workspace: Workspace) -> str:
        """The first thing that the request in view still lacks. It is empty once the task is done."""
        if not self.is_an_answer(workspace):
            return "this is not the request to change."
        return next(self._shortfalls(workspace.view(), workspace.session), "")

    def _shortfalls(self, view: View, session: Session) -> Iterator[str]:
        goal = self._goal
        for finding in view.findings:
            if finding.severity == "error" or finding.rule.name in goal.without:
                yield f"{spell(finding.path) or 'the request'} has a problem. {finding.message}"
        if goal.continues:
            earlier = session.reports[goal.continues - 1].request
            effect = effect_between(earlier, view.request, session.origins)
            if not effect.harmless:
                yield f"it {effect_sentence(effect)}."
        if goal.keeps:
            yield from _changed_fields(self._start, self._solution, view.request)
            yield from _changed_messages(self._start, self._solution, view.request)
        if goal.adds:
            yield from _wrong_addition(goal.adds, view.request.messages[len(self._start.messages) :])
        yield from _wrong_words(goal, view.prompt)
        yield from _wrong_settings(goal, view.prompt)


# What must stay. Keys are compared, to which a breakpoint and the spelling of the JSON make no difference.


def _changed_fields(start: Request, solution: Request, attempt: Request) -> Iterator[str]:
    if start.model_id == solution.model_id != attempt.model_id:
        yield "`model` has to stay as it was."
    for name in ("tools", "system"):
        if _block_keys(start, name) == _block_keys(solution, name) != _block_keys(attempt, name):
            yield f"`{name}` has to stay as it was."


def _block_keys(request: Request, field: str) -> list[int]:
    return [block.key for block in blocks_of(request.get(field))]


def _changed_messages(start: Request, solution: Request, attempt: Request) -> Iterator[str]:
    """Complaints about the messages that the solution keeps.

    Those before its first change must be in their places, and the others in its order.
    """
    old = _message_keys(start)
    wanted = _message_keys(solution)
    tried = _message_keys(attempt)
    for index, (before, after) in enumerate(zip(old, wanted, strict=False)):
        if before != after:
            break
        if tried[index : index + 1] != [before]:
            yield f"messages.{index} has to stay as it was, and where it was."
    remaining = iter(tried)
    unmatched = Counter(old)  # a further copy in the solution is an addition, and no kept message
    for key in wanted:
        unmatched[key] -= 1
        if unmatched[key] >= 0 and key not in remaining:
            yield f"what was messages.{old.index(key)} has to stay, unchanged and in its order."
    if _turns(attempt) > _turns(solution):
        yield "it has a user or assistant turn that the task did not ask for."


def _message_keys(request: Request) -> list[int]:
    return [message.key for message in request.messages]


def _turns(request: Request) -> int:
    return sum(message.role != "system" for message in request.messages)


# What must be said and set


def _wrong_addition(wanted: Words, added: Sequence[Message]) -> Iterator[str]:
    """Complaints unless the added messages say just the wanted words. Any more words might take them back."""
    spoken = [message for message in added if message.text]
    if _words(" ".join(message.text for message in spoken)) != _words(wanted.text):
        yield f"what you add at the end has to say just “{wanted.text}”"
    for message in spoken:
        if message.role != wanted.role or wanted.turn_scoped not in (None, message.turn_scoped):
            yield f"the words have to stand in a {_LIFETIMES[wanted.turn_scoped]}{wanted.role} message."


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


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
