"""What the commands print on a terminal, and in a pipe."""

import sys

import pytest

from inspector.cli.output import say, say_row
from inspector.rules.examples import user
from tests.support.helpers import body, write


@pytest.fixture
def terminal(monkeypatch, capsys):
    def of_width(columns):
        monkeypatch.setenv("COLUMNS", str(columns))
        monkeypatch.setenv("NO_COLOR", "1")
        monkeypatch.setattr(sys.stdout, "isatty", lambda: True)

    return of_width


def test_a_long_line_wraps_at_words_and_keeps_its_indent(terminal, capsys):
    terminal(20)
    say("  The pass is open until dusk, and shut after.")
    say("1. The plough comes at six.", hang=3)
    assert capsys.readouterr().out.splitlines() == [
        "  The pass is open",
        "  until dusk, and",
        "  shut after.",
        "1. The plough comes",
        "   at six.",
    ]


def test_a_long_word_stays_whole_and_wide_letters_count_twice(terminal, capsys):
    terminal(10)
    say("see https://roads.example/pass now")
    say("峠は 開いて います")
    assert capsys.readouterr().out.splitlines() == [
        "see",
        "https://roads.example/pass",
        "now",
        "峠は",
        "開いて",
        "います",
    ]


def test_a_line_of_facts_breaks_between_two_of_them_as_on_the_screen(terminal, capsys):
    terminal(30)
    say("30 requests in the log · 3 misses")
    assert capsys.readouterr().out.splitlines() == ["30 requests in the log ·", "3 misses"]


def test_a_row_of_a_table_is_cut_at_the_edge(terminal, capsys):
    terminal(10)
    say_row((("The pass ", "bold"), ("is open", "")))
    assert capsys.readouterr().out == "The pass …\n"


def test_piped_output_is_not_wrapped(monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "10")
    say("The pass is open until dusk.", "red")
    assert capsys.readouterr().out == "The pass is open until dusk.\n"


def test_render_wraps_beneath_its_text(terminal, cli):
    terminal(44)
    out = cli("render", write(body(user("Is the pass open today, or must we go round?\nSay so.")))).out
    assert out.splitlines()[-3:] == [
        "    0  USER       Is the pass open today, or",
        "                  must we go round?",
        "                  Say so.",
    ]
