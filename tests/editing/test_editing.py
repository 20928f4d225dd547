import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest

from inspector.api.request import Request
from inspector.base.errors import InputError
from inspector.editing import edits, inserts, recovery, saving
from inspector.editing.buffer import buffer_for
from inspector.editing.draft import Edit
from inspector.editing.export import as_curl, as_json, as_python
from inspector.editing.workspace import Workspace
from inspector.logs.log import Log
from inspector.present.report.cache_use import effect_sentence
from inspector.prompt.prompt import Prompt
from inspector.rules.engine import check, errors
from inspector.rules.examples import (
    AGAIN,
    ANSWER,
    ASK,
    CALL,
    MARK,
    RESULT,
    RULE,
    SERVER,
    TOOLS,
    assistant,
    reminder,
    text,
    thought,
    user,
)
from scripts.loopback import whole
from tests.support.helpers import AGENT_LOG, LONG, MISPLACED, body, write, write_log

QUIRKY = """{"max_tokens":10,   "novel" : [1.50, 1e3, "\\u00e9"],
\t"messages" : [ {"content":"One",  "role":"user", "n": 1.0},
   {"role":"assistant","content":"Two"},{ "role": "user", "content": "Three" } ], "model":"m"}"""


def opened(file, number=None):
    workspace = Workspace.read_whole(Log(str(file)))
    workspace.number = number or len(workspace.reports)
    return workspace


def effect_of(workspace, request):
    workspace.draft.apply(Edit(request, (), "edit"))
    return workspace.view().effect


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_saving_changes_only_the_bytes_that_were_edited(encoding):
    workspace = opened(file := write(QUIRKY.replace("\n", "\r\n").encode(encoding)))
    saving.save(workspace.draft.request.set(("messages", 0, "content"), "Uno"), file, workspace.document)
    assert file.read_bytes() == QUIRKY.replace("\n", "\r\n").replace("One", "Uno").encode(encoding)


TWICE = (
    '{"model": "old", "max_tokens": 5, "model": "m", "messages": [{"role": "user", "content": "A", "content": "B"}]}'
)


@pytest.mark.parametrize(
    ("path", "value", "old", "new"),
    [
        (("max_tokens",), 6, "5", "6"),
        (("model",), "n", '"m"', '"n"'),
        (("messages", 0, "content"), "C", '"B"', '"C"'),
        (("messages", 0, "role"), "system", '"user"', '"system"'),
    ],
)
def test_saving_keeps_duplicate_keys_and_changes_the_one_that_counts(path, value, old, new):
    workspace = opened(file := write(TWICE))
    saving.save(workspace.draft.request.set(path, value), file, workspace.document)
    assert file.read_text() == TWICE.replace(old, new)


def test_a_key_that_is_removed_goes_with_its_duplicates():
    workspace = opened(write(TWICE))
    assert "model" not in saving.text_of(workspace.draft.request.drop("model"), workspace.document)


def test_a_block_that_moves_takes_its_spelling_along():
    first = '{"type":"text", "text":"a", "text":"\\u0062"}'
    second = '{"type": "text", "text": "c"}'
    workspace = opened(write(f'[{{"role": "user", "content": [{first}, {second}]}}]'))
    moved = edits.move(workspace.draft.request, ("messages", 0, "content", 0), 1).request
    assert f"[{second}, {first}]" in saving.text_of(moved, workspace.document)


def test_saving_keeps_links_of_both_kinds_and_the_permissions():
    write(QUIRKY).chmod(0o640)
    os.link("request.json", "hard.json")
    os.symlink("request.json", "soft.json")
    workspace = opened("soft.json")
    saving.save(workspace.draft.request.set(("messages", 2, "content"), "3"), Path("soft.json"), workspace.document)
    assert Path("hard.json").read_text() == QUIRKY.replace("Three", "3")
    assert (Path("hard.json").samefile("soft.json"), Path("soft.json").is_symlink()) == (True, True)
    assert Path("request.json").stat().st_mode & 0o777 == 0o640


def test_a_disk_that_fills_while_a_linked_file_is_overwritten_leaves_it_whole(monkeypatch):
    outcomes = Mock(side_effect=[None, OSError(errno.ENOSPC, "No space left on device"), None])
    workspace = opened(file := write(QUIRKY))
    os.link(file, "hard.json")
    monkeypatch.setattr(os, "fsync", outcomes)
    with pytest.raises(InputError, match="no space left"):
        saving.save(workspace.draft.request.set(("model",), "longer"), file, workspace.document)
    assert file.read_text() == QUIRKY


def test_a_log_is_never_overwritten():
    log = write(AGENT_LOG.read_bytes(), "run.jsonl")
    with pytest.raises(InputError, match="never overwritten"):
        saving.save(opened(log).draft.request, log, None)
    assert log.read_bytes() == AGENT_LOG.read_bytes()


def test_a_full_disk_loses_neither_the_file_nor_the_draft(monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    workspace = opened(file := write(QUIRKY))
    workspace.draft.apply(edits.delete(workspace.draft.request, ("messages", 2)))
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match=r"request\.json: no space left"):
        saving.save(workspace.draft.request, file, workspace.document)
    assert (file.read_text(), workspace.draft.unsaved, list(Path().glob(".*"))) == (QUIRKY, True, [])


def test_a_kill_during_a_save_loses_neither_the_file_nor_the_draft():
    program = """if True:
        import os
        from inspector.editing import edits, saving
        from inspector.editing.workspace import Log, Workspace
        workspace = Workspace.read_whole(Log("request.json"))
        workspace.draft.apply(edits.delete(workspace.draft.request, ("messages", 2)))
        workspace.drafts.back_up()
        os.fsync = lambda _: os.kill(os.getpid(), 9)
        saving.save(workspace.draft.request, workspace.document.path, workspace.document)"""
    file = write(QUIRKY)
    assert subprocess.run([sys.executable, "-c", program]).returncode == -9
    assert file.read_text() == QUIRKY
    assert [len(json.loads(backup.body)["messages"]) for backup in recovery.abandoned_backups().values()] == [2]


def every_insert(request, near):
    tools = inserts.tools_at(request, near)
    new_tool = {"name": "closures", "description": "Lists closed roads.", "input_schema": {"type": "object"}}
    image = {"type": "image", "source": {"type": "url", "url": "https://example.com/pass.png"}}
    yield inserts.user_turn(request, near, "Well?")
    yield inserts.system_message(request, near, "Be brief.")
    yield inserts.reminder(request, near, "Be brief.")
    yield inserts.effort_change(request, near, "low")
    yield inserts.attachment(request, near, image)
    yield inserts.inline_tool(request, near, new_tool)
    yield inserts.declared_tool(request, new_tool)
    yield inserts.system_block(request, "You know the roads.")
    for tool in tools:
        yield inserts.tool_change(request, near, "tool_removal" if tool.state == "offered" else "tool_addition", tool)
    if near < len(request.messages):  # at the end it would be a prefill
        yield inserts.assistant_turn(request, near, "One moment.")


@pytest.mark.parametrize("near", range(1, 6))
def test_whatever_the_menu_adds_is_placed_legally_and_has_its_betas(near):
    request = Request.of(body(ASK, CALL, RESULT, ANSWER, AGAIN, tools=TOOLS, betas=[]))
    for edit in every_insert(request, near):
        assert not edit.request.is_same(request)
        assert errors(check(Prompt(edit.request))) == [], edit.label


def test_toggles_return_to_where_they_began():
    request = Request.of(body(user(text("Open?")), RULE, betas=["mid-conversation-system-clear-at-2026-08-21"]))
    for toggle, path in ((edits.toggle_breakpoint, ("messages", 0)), (edits.toggle_clear_at, ("messages", 1))):
        once = toggle(request, path).request
        assert not once.is_same(request)
        assert toggle(once, path).request.body == request.body


def test_invalid_json_is_pointed_at():
    buffer = buffer_for(Request.of(body(ASK)), ("messages", 0), as_json=True)
    with pytest.raises(InputError) as caught:
        buffer.edit(buffer.text.replace('"user",', '"user"'))
    assert (caught.value.line, caught.value.column) == (3, 3)


def test_an_edit_says_what_it_loses():
    thinking = assistant(thought(), text("Open."))
    workspace = opened(write(body(user(LONG), thinking, AGAIN, cache_control=MARK)))
    sentence = effect_sentence(
        effect_of(workspace, workspace.draft.request.set(("messages", 0, "content"), LONG + "!"))
    )
    assert sentence.startswith("loses the cache from messages.0 (~")
    assert sentence.endswith("and invalidates 1 thinking block")


def test_editing_the_newest_turn_still_reads_what_the_request_before_cached():
    workspace = opened(AGENT_LOG, 5)
    effect = effect_of(workspace, workspace.draft.request.set(("messages", 14, "content", 0, "content"), "Empty."))
    assert effect.forecast.usage.read == workspace.report.predicted.read
    assert 0 < effect.miss.lost_tokens <= workspace.report.predicted.write


@pytest.mark.parametrize(("file", "number", "index"), [(AGENT_LOG, 26, 76), (MISPLACED, 1, 5)])
def test_mending_a_rejected_request_loses_no_cache(file, number, index):
    workspace = opened(file, number)
    assert effect_of(workspace, workspace.draft.request.moved(index, index + 2)).harmless


def test_mending_a_rejected_request_is_not_blamed_for_the_miss_that_it_had():
    first = body(ASK, system=f"It is 09:00. {LONG}", cache_control=MARK)
    second = first | {"system": f"It is 09:01. {LONG}", "messages": [ASK, ANSWER, RULE, AGAIN]}
    workspace = opened(write_log([first, second]))
    mended = workspace.draft.request.moved(2, 4)
    assert effect_sentence(effect_of(workspace, mended)).startswith(
        "does not change the miss: the request already loses the cache from system"
    )
    worse = mended.set(("tools",), TOOLS)
    assert effect_sentence(effect_of(workspace, worse)).startswith("loses the cache from tools")


def test_mending_a_miss_wins_the_cache_back():
    workspace = opened(AGENT_LOG, 15)
    restored = workspace.draft.request.updated(("tools",), lambda tools: tools[::-1])
    assert effect_sentence(effect_of(workspace, restored)) == "wins back the cache of request 14"


def test_a_request_from_a_log_is_saved_with_its_betas():
    log = write_log([{"betas": ["a-2026-01-01"], "request": body(ASK)}])
    saving.save(opened(log).draft.request, Path("one.json"), None)
    assert json.loads(Path("one.json").read_text())["betas"] == ["a-2026-01-01"]


AWKWARD = 'It\'s "$HOME" `id` $(id) \\n\nJSON\n true ❄ \x1b[2J'


@pytest.mark.parametrize(("export", "program"), [(as_python, sys.executable), (as_curl, "sh")])
@pytest.mark.parametrize("extra", ['"novel": null', '"novel": 1.50'])
@pytest.mark.parametrize("servers", [[], [SERVER | {"authorization_token": "mcp-secret"}]], ids=["plain", "mcp"])
def test_an_export_delivers_the_same_body(server, export, program, extra, servers):
    if program == "sh" and not shutil.which("curl"):
        pytest.skip("curl is not installed")
    sent = body(user(AWKWARD), reminder("Go."), mcp_servers=servers)
    script = export(opened(write(f"{json.dumps(sent)[:-1]}, {extra}}}")).draft.request)
    assert "mcp-secret" not in script
    assert "\x1b" not in script
    server.answers.append(whole({"type": "message", "content": []}))
    subprocess.run([program, write(script, "script")], check=True, env=os.environ | {"MCP_TOKEN_0": "mcp-secret"})
    (received,) = server.received
    assert received.json == sent | json.loads(f"{{{extra}}}")
    assert extra.split()[1].encode() in received.body
    assert "clear-at" in received.headers["anthropic-beta"]
    assert received.headers["authorization"] == "Bearer dummy-key"


def test_the_json_export_has_no_token():
    assert "mcp-secret" not in as_json(
        Request.of(body(ASK, mcp_servers=[SERVER | {"authorization_token": "mcp-secret"}]))
    )


def test_a_request_that_was_edited_as_unsent_still_counts_as_sent_for_the_next():
    first = body(user(LONG), cache_control=MARK)
    workspace = opened(write_log([first, first | {"messages": [user(LONG), ANSWER, AGAIN]}]), 1)
    workspace.hypothetical = True
    assert not effect_of(workspace, workspace.draft.request.set(("max_tokens",), 5)).cached
    workspace.number = 2
    assert effect_sentence(effect_of(workspace, workspace.draft.request.set(("max_tokens",), 5))) == "keeps the cache"


def test_undoing_a_deletion_returns_to_the_message():
    request = Request.of(body(ASK, ANSWER, AGAIN))
    assert edits.delete(request, ("messages", 2)).undone_at(request) == ("messages", 2)


def test_a_breakpoints_lifetime_changes_and_its_other_fields_stay():
    scoped = Request.of(body(user("Is it open?"), cache_control={"type": "ephemeral", "scope": "global"}))
    longer = edits.toggle_ttl(scoped, ()).request
    assert longer.get("cache_control") == {"type": "ephemeral", "scope": "global", "ttl": "1h"}
    assert edits.toggle_ttl(longer, ()).request.body == scoped.body


@pytest.mark.parametrize("typed", ["Col (1).png", "'Col (1).png' ", r"Col\ \(1\).png "])
def test_a_dropped_file_is_found_however_the_terminal_spells_it(typed):
    assert saving.file_named(typed) == Path("Col (1).png")
