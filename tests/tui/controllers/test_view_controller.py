"""The help, the palette and the look of the request."""

from functools import partial
from pathlib import Path

import pytest

from inspector.tui.keys import ALL_KEYS, Mode, shown
from scripts import pilot
from tests.support.helpers import MISPLACED, TOUR, write

using = partial(pilot.using, size=(100, 28))  # both sides fit, and a small screen is quick to draw

SMALL = (80, 24)


async def test_the_first_page_of_help_fits_a_small_screen_and_three_pages_hold_every_key():
    async with using(TOUR, size=SMALL) as person:
        await person.press("?")
        assert "The first hour" in person.lines[1]
        assert "what you typed is kept" in person.screen
        assert "page 1 of 3" in person.screen
        listed = set()
        for _ in range(3):
            listed |= {name for line in person.lines for name in line.strip("│ ").partition("  ")[0].split()}
            await person.press("right")
    everyday = [key for key in ALL_KEYS if Mode.BROWSING in key.modes and key.keys and not key.needs]
    assert [key.help for key in everyday if shown(key)[0] not in listed] == []


@pytest.mark.parametrize(
    ("word", "first"),
    [
        ("regenerate", "ask again"),
        ("retry", "ask again"),
        ("cut", "cut the conversation"),
        ("truncate", "cut the conversation"),
        ("export", "or export"),
        ("temperature", "edit the settings"),
    ],
)
async def test_the_palette_knows_the_words_that_people_try(word, first):
    async with using(TOUR, size=SMALL) as person:
        await person.press("ctrl+p")
        await person.type(word)
        assert any("▌" in line and first in line for line in person.lines)


@pytest.mark.parametrize(
    ("size", "views"),
    [
        (SMALL, [("left", False, False), ("left", True, False), ("right", False, True), ("right", False, False)]),
        ((120, 30), [("right", False, False), ("left", False, False), ("both", True, False), ("both", False, True)]),
    ],
)
async def test_one_key_cycles_the_views(size, views):
    async with using(TOUR, size=size) as person:
        rows = person.main.rows
        for view in views:
            await person.press("z")
            assert (rows.side, rows.as_json, rows.plain) == view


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
        await person.press("<theme> t 1 enter z <outline>")
    async with using(MISPLACED) as person:
        rows = person.main.rows
        assert not person.app.current_theme.dark
        assert (rows.in_force, rows.as_json, rows.zoomed, rows.plain) == (True, True, "left", False)


async def test_damaged_preferences_mean_the_defaults():
    write('{"dark": "very"', Path.home() / ".local/share/inspector/preferences.json")
    async with using(TOUR) as person:
        assert person.app.current_theme.dark
