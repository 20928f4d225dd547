"""What an experiment on the draft is about: the requests to repeat, or the reply to explain."""

from typing import NamedTuple

from inspector.api.path import REPLY, Path, block_number, index_in, spell
from inspector.api.request import Request
from inspector.base.errors import InputError
from inspector.editing.turns import asks_for_same_turn, sendable
from inspector.editing.view import View
from inspector.editing.workspace import Workspace
from inspector.experiments.question import asked_and_replied
from inspector.session.conditions import Condition
from inspector.session.report import Report
from inspector.session.story import Reply


class Question(NamedTuple):
    subject: str
    request: Request
    reply: Reply | None


def requests_to_repeat(workspace: Workspace) -> dict[str, Request]:
    """The draft by its name, after its original if that is another way to ask for the same turn."""
    draft = _asked(workspace)
    original = workspace.report.request
    if original.messages and asks_for_same_turn(draft, original) and not draft.is_same(original):
        return {"original": original, "draft": draft}
    return {"request": draft}


def recorded_call(report: Report) -> Condition | None:
    """The condition that a reply calls the tool that the recorded one called first."""
    reply = Reply.of(report.exchange.response)
    if reply and reply.calls and len(reply.calls[0].name.split()) == 1:
        return Condition.parse(f"tool:{reply.calls[0].name}")
    return None


def question_at(workspace: Workspace, view: View, cursor: Path) -> Question:
    """The question about the call or the model's turn under the cursor, or else about the newest reply."""
    is_on_a_reply = cursor[:1] == REPLY or view.request.get(*cursor[:2], "role") == "assistant"
    path = cursor if is_on_a_reply else view.reply_path
    index = index_in("messages", path)
    if index is not None:
        request, reply = asked_and_replied(view.request, index)
        return Question(spell(path[:2]), request, _call_at(path, view.request.get(*path[:4])) or reply)
    recorded = Reply.of(view.report.exchange.response)
    number = block_number(path)
    if recorded and number is not None and number < len(recorded.content):
        recorded = _call_at(path, recorded.content[number]) or recorded
    return Question("the draft" if view.effect else f"request {view.report.number}", _asked(workspace), recorded)


def _asked(workspace: Workspace) -> Request:
    request = sendable(workspace.draft)
    if not request.messages:
        raise InputError("There is nothing to send yet. `i` types the first turn.")
    return request


def _call_at(path: Path, block: object) -> Reply | None:
    """A reply of only that block, if the path is a block's and it is a call."""
    alone = Reply([block])
    return alone if block_number(path) is not None and alone.calls else None
