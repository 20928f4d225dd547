"""No sequence of edits between turns loses a reply, or leaves a request that the API would reject."""

from random import Random

import pytest

from inspector.api.exchange import Exchange
from inspector.editing import edits, inserts, turns
from inspector.editing.draft import Edit
from inspector.editing.turns import sendable
from inspector.editing.workspace import Workspace, new_request
from inspector.logs.log import Log
from inspector.rules.engine import errors
from inspector.rules.examples import ASK, assistant, call, text, thought, tool
from tests.support.helpers import body, write


def an_edit(random, request, name):
    near = random.choice([len(request.messages), random.randint(1, len(request.messages))])
    return random.choice(
        [
            lambda: inserts.reminder(request, near, name),
            lambda: inserts.system_message(request, near, name),
            lambda: inserts.effort_change(request, len(request.messages), "low"),
            lambda: inserts.inline_tool(request, near, tool(name)),
            lambda: inserts.declared_tool(request, tool(name)),
            lambda: inserts.system_block(request, name),
            lambda: edits.toggle_breakpoint(request, ()),
            lambda: Edit(request.set(("max_tokens",), random.randint(2000, 4000)), (), "limit"),
            lambda: Edit(request.set(("messages", 0, "content"), name), (), "question"),
        ]
    )()


def take_turn(workspace):
    draft = workspace.draft
    if joining := workspace.joining_reply():
        draft.apply(joining)
    open_calls = inserts.open_calls(draft.request)
    for each in open_calls:
        draft.apply(inserts.result(draft.request, each, "ok"))
    if not open_calls:
        draft.apply(inserts.user_turn(draft.request, len(draft.request.messages), "Go on."))


def replies(request):
    return [message.value for message in turns.replies_in(request)]


@pytest.mark.parametrize("seed", range(30))
def test_edits_between_turns_lose_no_reply(seed, tmp_path):
    random = Random(seed)
    workspace = Workspace.read_whole(new_request())
    expected = []
    take_turn(workspace)
    for turn in range(6):
        asked = sendable(workspace.draft)
        assert (replies(asked), errors(workspace.check(asked))) == (expected, [])
        calls = [call(f"toolu_{turn}_{n}") for n in range(random.choice([0, 0, 1, 2]))]
        content = [text(f"Reply {turn}."), *calls]
        workspace.join(Exchange(asked, status=200, response={"content": content}), asked)
        expected.append(assistant(*content))
        for number in range(random.randint(0, 4)):
            draft = workspace.draft
            draft.apply(an_edit(random, draft.request, f"t{turn}_{number}"))
            if random.random() < 0.2:
                draft.undo()
            if random.random() < 0.2:
                workspace.save(draft, tmp_path / "chat.json")
                workspace = Workspace.read_whole(Log(str(tmp_path / "chat.json")))
                assert errors(workspace.report.findings) == []
            view = workspace.view()
            assert (replies(view.request), errors(view.findings)) == (expected, [])
        if random.random() < 0.2 and workspace.sends and not workspace.draft.edited:
            workspace.draft.undo()  # one step too many
        if workspace.draft.is_chat and random.random() < 0.3 and not workspace.joining_reply():
            asked = sendable(workspace.draft)
            earlier = expected.pop()
            expected.append(assistant(text(f"Again {turn}.")))
            report = workspace.join(Exchange(asked, status=200, response=expected[-1]), asked)
            assert workspace.earlier_replies[report.number].exchange.content == earlier["content"]
        take_turn(workspace)


def test_a_file_that_ends_in_an_assistant_turn_is_still_a_prefill():
    view = Workspace.read_whole(Log(str(write(body(ASK, assistant("The pass is")))))).view()
    assert (view.waiting, len(errors(view.findings))) == (None, 1)


def test_a_kept_reply_is_not_put_after_another_question(tmp_path):
    file = write(body(ASK))
    workspace = Workspace.read_whole(Log(str(file)))
    asked = workspace.draft.request
    workspace.join(Exchange(asked, status=200, response={"content": [text("Yes.")]}), asked)
    workspace.save(workspace.draft, file)
    file.write_text(file.read_text().replace("pass", "road"))
    assert replies(Workspace.read_whole(Log(str(file))).draft.request) == []


@pytest.mark.parametrize(
    ("content", "kept"),
    [
        ([thought(), text("Let me"), call()], [thought(), text("Let me")]),
        ([text("Let me"), text("")], [text("Let me")]),
        ([{"type": "thinking", "thinking": "Hm"}], None),
    ],
)
def test_a_reply_that_broke_off_is_kept_up_to_its_last_words(content, kept):
    request = Workspace.read_whole(new_request()).draft.request
    reply = turns.reply_to_keep(Exchange(request, status=200, response={"content": content}, failure="It stopped."))
    assert (reply and reply.content) == kept


@pytest.mark.parametrize("earlier_turns", [0, 1])
@pytest.mark.parametrize("has_reminder", [False, True])
def test_a_reply_does_not_come_back_once_its_question_is_undone(earlier_turns, has_reminder):
    workspace = Workspace.read_whole(new_request(), ())
    for number in range(earlier_turns + 1):
        take_turn(workspace)
        asked = workspace.draft.request
        response = {"type": "message", "content": [text(f"Reply {number}.")], "stop_reason": "end_turn"}
        workspace.join(Exchange(asked, status=200, response=response), asked)
    draft = workspace.draft
    draft.undo()
    assert workspace.view().answer
    draft.undo()
    if has_reminder:
        draft.apply(inserts.reminder(draft.request, len(draft.request.messages), "Be brief."))
    assert workspace.view().answer is None
    take_turn(workspace)
    assert replies(draft.request) == [assistant(text("Reply 0."))] * earlier_turns
