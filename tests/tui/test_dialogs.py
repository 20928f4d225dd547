"""Where dialogs stand, how wide they are, and whether each theme can be read."""

import pytest
from textual.color import Color

from inspector.present.palette import colour
from scripts.pilot import using
from tests.support.helpers import AGENT_LOG, TOUR
from tests.tui.test_screen import line_with, position_of, style_of

GROUNDS = ("background", "surface", "selected", "error-ground", "error-selected", "absent-ground", "added-ground")
LEGIBLE = 4.5  # the least contrast that WCAG allows for text


def luminance(shade):
    red, green, blue = (((part + 0.055) / 1.055) ** 2.4 for part in Color.parse(shade).normalized)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def contrast(one, other):
    darker, lighter = sorted([luminance(one), luminance(other)])
    return (lighter + 0.05) / (darker + 0.05)


def contrast_of(person, words):
    style = style_of(person, words)
    return contrast(style.color.name, style.bgcolor.name)


@pytest.mark.parametrize("dark", [True, False])
def test_dim_text_is_legible_on_every_ground(dark):
    for ground in GROUNDS:
        assert contrast(colour("dim", dark), colour(ground, dark)) >= LEGIBLE, ground


@pytest.mark.parametrize("dark", [True, False])
def test_read_and_written_differ_without_colour(dark):
    assert contrast(colour("read", dark), colour("written", dark)) > 1.4


@pytest.mark.parametrize("theme_keys", ["", "<theme>"])
async def test_the_chosen_entry_of_a_menu_and_the_examples_in_a_form_are_legible(theme_keys):
    async with using(TOUR) as person:
        await person.press(f"{theme_keys} c x")
        assert contrast_of(person, "the request as it is") >= LEGIBLE
        await person.press("escape a t")
        assert contrast_of(person, "_weather") >= LEGIBLE
        assert contrast_of(person, "What it does") >= LEGIBLE


async def test_a_dialog_is_as_wide_as_its_text_needs():
    async with using(AGENT_LOG, size=(200, 60)) as person:
        await person.press("c f")
        assert person.app.screen.query_one("#box").outer_size.width < 80
        assert "Audit the cold room, starting at shelf 1." in line_with(person, "30 requests   Audit")
        await person.press("escape m t")
        assert "09:02." in line_with(person, "▲ system-changed")


async def test_the_line_that_narrows_a_list_stays_where_it_is():
    async with using(TOUR, size=(120, 40)) as person:
        await person.press("c s space")
        before = position_of(person, "type to narrow")
        await person.type("HAIKU")
        await person.until(lambda: "claude-sonnet" not in person.screen)
        assert position_of(person, "HAIKU") == before
