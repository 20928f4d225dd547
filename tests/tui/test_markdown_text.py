import pytest

from inspector.present.request.piece import PROSE
from inspector.present.spans import text_of
from inspector.tui.sides.markdown_text import rendered


def shown(markdown, width=40):
    return text_of(rendered(((markdown, PROSE),), width))


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("# Roads\nAll *open*, see `A7`.", "Roads\n\nAll open, see A7."),
        ("3. a\n   - b\n4. c", "3. a\n   • b\n4. c"),
        ("> a\n> b", "▎ a\n▎ b"),
        ("```py\nx = **y\nz", "  x = **y\n  z"),
        ("|a|bb|\n|-|-|\n|ccc|d|", "a   │ bb\n────┼───\nccc │ d "),
        (
            "[bank](http://evil.example) ![](http://x.example/p.png)",
            "bank (http://evil.example)  (http://x.example/p.png)",
        ),
    ],
)
def test_markdown_is_rendered(markdown, expected):
    assert shown(markdown) == expected


def test_a_table_without_room_becomes_records():
    assert shown("|road|state|\n|-|-|\n|A7|open|\n|B2|shut|", 8) == "road: A7\nstate: open\n\nroad: B2\nstate: shut"


@pytest.mark.parametrize(
    "markdown",
    ["<!-- hidden --> <b>x</b>", "&#27;[2J", "[x]: http://a.example", "[" * 40_000, ">" * 60 + " deep", "*a " * 5_000],
    ids=range(6),
)
def test_what_could_hide_text_or_stall_the_parser_stays_as_it_came(markdown):
    assert shown(markdown) == markdown


def test_control_characters_are_made_harmless():
    assert "\x1b" not in shown("**\x1b[2J** `\x1b]0;x\x07`")
