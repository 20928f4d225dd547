"""The help, the palette and the look of the request."""

from functools import partial
from pathlib import Path

from inspector.tui.keys import ALL_KEYS, Mode
from scripts import pilot
from tests.support.helpers import MISPLACED, TOUR, write

using = partial(pilot.using, size=(100, 28))  # both sides fit, and a small screen is quick to draw

SMALL = (80, 24)


async def test_the_help_begins_with_the_signs_and_its_pages_hold_every_key():
    async with using(TOUR, size=SMALL) as person:
        await person.press("?")
        assert "Signs" in person.lines[1]
        pages = [person.screen]
        while "next: Signs" not in person.screen:
            await person.press("right")
            pages.append(person.screen)
    everyday = [key for key in ALL_KEYS if Mode.BROWSING in key.modes and not key.needs]
    assert [key.help for key in everyday if key.help not in "".join(pages)] == []


async def test_the_palette_offers_only_what_applies():
    async with using(TOUR) as person:
        await person.press("ctrl+p")
        await person.type("next")
        assert ("next row" in person.screen, "next request" in person.screen) == (True, False)
        await person.press("ctrl+u")
        await person.type("light theme\n")
        await person.until(lambda: not person.app.current_theme.dark)


async def test_the_last_row_of_a_long_list_comes_into_view():
    async with using(TOUR, size=SMALL) as person:
        await person.press("ctrl+p pagedown pagedown pagedown pagedown pagedown pagedown")
        assert any("▌" in line and "Files: quit" in line for line in person.lines)


async def test_the_theme_and_the_view_choices_are_remembered():
    async with using(TOUR) as person:
        await person.press("ctrl+t t 1 enter V z")
    async with using(MISPLACED) as person:
        shown = person.main.request_view
        assert not person.app.current_theme.dark
        assert (shown.in_force, shown.as_json, shown.zoomed, shown.plain) == (True, True, "right", False)


async def test_damaged_preferences_mean_the_defaults():
    write('{"dark": "very"', Path.home() / ".local/share/inspector/preferences.json")
    async with using(TOUR) as person:
        assert person.app.current_theme.dark
