import io
import re
import sys
from threading import Event, active_count

from inspector.cli.output import say
from inspector.cli.progress import showing_progress


class Terminal(io.StringIO):
    def __init__(self):
        super().__init__()
        self.has_bar = Event()

    def isatty(self):
        return True

    def write(self, text):
        written = super().write(text)
        if "%" in text:
            self.has_bar.set()
        return written

    @property
    def lines(self):
        """What is left on the screen."""
        without_styles = re.sub(r"\x1b\[(\?25[hl]|[\d;]*m)", "", self.getvalue())
        without_steps_back = without_styles.replace("\n\r\x1b[1A", "")
        return [line.rpartition("\x1b[2K")[2] for line in without_steps_back.split("\n")]


def test_progress_shows_on_a_terminal_and_leaves_only_the_output(monkeypatch):
    terminal = Terminal()
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(sys, "stdout", terminal)
    monkeypatch.setattr(sys, "stderr", terminal)
    with showing_progress("Reading [log]", lambda: 0.25, delay=0):
        for line in ("one", "two"):
            assert terminal.has_bar.wait(60)
            say(line)
            terminal.has_bar.clear()
        assert terminal.has_bar.wait(60)
    assert re.search(r"Reading \[log\] .*━━━━━.* 25%", terminal.getvalue())
    assert terminal.lines == ["one", "two", ""]


def test_progress_leaves_a_pipe_alone(capsys):
    threads = active_count()
    with showing_progress("Reading log", lambda: 0.25, delay=0):
        assert active_count() <= threads
    assert capsys.readouterr().err == ""
