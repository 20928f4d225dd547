"""The table of keys, and the hints that press them."""

from functools import partial
from itertools import combinations

from inspector.tui.controllers import CONTROLLERS
from inspector.tui.keys import ALL_KEYS
from inspector.tui.widgets import footer
from scripts import pilot
from tests.support.helpers import AGENT_LOG

using = partial(pilot.using, size=(100, 28))  # both sides fit, and a small screen is quick to draw

SMALL = (80, 24)


def test_no_two_keys_of_one_name_apply_at_once():
    for first, second in combinations(ALL_KEYS, 2):
        if set(first.keys.split()) & set(second.keys.split()) and first.modes & second.modes:
            assert set(first.needs) & set(second.unless) or set(second.needs) & set(first.unless), (first, second)


def test_every_key_and_footer_entry_names_an_action():
    controllers = {kind.NAME: kind for kind in CONTROLLERS}
    for key in ALL_KEYS:
        name, _, action = key.action.partition("(")[0].partition(".")
        assert name == "app" or hasattr(controllers[name], f"action_{action}"), key
    in_footer = {action for entry in footer.ENTRIES for action in entry.actions.split()}
    assert in_footer <= {key.action for key in ALL_KEYS}


async def test_the_keys_of_the_footer_and_of_a_dialog_take_clicks():
    async with using(AGENT_LOG, size=SMALL) as person:
        await person.see("request 30 of 30")
        await person.click(", . request")
        assert person.main.workspace.number == 29
        await person.click(". request")
        assert person.main.workspace.number == 30
        await person.click("? help")
        assert "Signs" in person.screen
        await person.click("esc close")
        assert person.app.screen is person.main
