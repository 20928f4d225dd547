"""Whatever the request and the edits, nothing is lost."""

import json
from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from inspector.base.errors import InputError
from inspector.base.jsontext import loads
from inspector.base.splice import rewrite
from inspector.editing import edits, inserts, saving
from inspector.editing.export import as_curl, as_json, as_python
from inspector.editing.forms.settings import settings_form
from inspector.editing.forms.tools import definition_path, tool_form
from inspector.editing.workspace import Workspace
from inspector.logs.log import Log
from tests.support.helpers import write
from tests.support.strategies import damaged, requests

LAYOUTS = st.fixed_dictionaries(
    {"indent": st.sampled_from([None, 1, "\t"]), "separators": st.sampled_from([(",", ":"), (" , ", " : ")])}
)
KEYS = st.sampled_from("abc")
VALUES = st.recursive(st.integers(0, 2), lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=8)
CHANGES = [edits.delete, edits.duplicate, edits.toggle_breakpoint, edits.toggle_ttl, edits.toggle_clear_at, edits.cut]
ADDITIONS = [inserts.user_turn, inserts.assistant_turn, inserts.system_message, inserts.reminder, inserts.effort_change]


def opened(text):
    """None if the damage has left no request."""
    with suppress(InputError):
        workspace = Workspace.read_whole(Log(str(write(text))))
        if workspace.document:
            return workspace
    return None


@given(damaged(requests(), 3), LAYOUTS, st.sampled_from(["", "\n", "\r\n "]))
def test_opening_and_saving_changes_nothing(request, layout, end):
    text = json.dumps(request, **layout) + end
    if workspace := opened(text):
        saving.save(workspace.draft.request, workspace.document.path, workspace.document)
        assert workspace.document.path.read_bytes() == text.encode()


@given(st.lists(st.tuples(KEYS, VALUES)), st.lists(st.tuples(KEYS, VALUES)))
def test_rewritten_text_reads_as_the_new_value_whatever_keys_the_old_repeats(old, new):
    text = "{" + " , ".join(f'"{key}" : {json.dumps(value)}' for key, value in old) + "}"
    assert loads(rewrite(text, dict(new))) == dict(new)


@settings(max_examples=20)
@given(
    damaged(requests(), 2), st.lists(st.tuples(st.sampled_from(CHANGES + ADDITIONS), st.integers(0, 20)), max_size=8)
)
def test_undo_restores_the_bytes_and_redo_the_edits(request, steps):
    text = json.dumps(request, indent=1)
    if not (workspace := opened(text)):
        return
    draft = workspace.draft
    for step, place in steps:
        index = place % max(1, len(draft.request.messages))
        with suppress(InputError):
            if step in ADDITIONS:
                draft.apply(step(draft.request, index, "low"))
            elif draft.request.messages:
                draft.apply(step(draft.request, ("messages", index)))
    shown = workspace.view().request
    assert all(export(shown) for export in (as_json, as_python, as_curl))
    edited = saving.text_of(draft.request, workspace.document)
    assert json.loads(edited) == draft.request.body
    for go, expected in ((draft.undo, text), (draft.redo, edited)):
        while go():
            pass
        assert saving.text_of(draft.request, workspace.document) == expected


def untouched(form):
    return form.read({field.name: field.value for field in form.fields})


@given(damaged(requests(), 3))
def test_a_form_that_is_left_as_it_opens_changes_nothing(body):
    if not (workspace := opened(json.dumps(body))):
        return
    request = workspace.draft.request
    assert untouched(settings_form(request)).request.is_same(request)
    if path := definition_path(request, ("tools", 0)):
        with suppress(InputError):  # a tool with no name must be given one
            assert untouched(tool_form("A tool", request.get(*path))) == request.get(*path)
