import io
import sys
from threading import Event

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
        return [line.rpartition("\r\x1b[K")[2] for line in self.getvalue().split("\n")]


def test_progress_shows_on_a_terminal_and_leaves_only_the_output(monkeypatch):
    terminal = Terminal()
    monkeypatch.setattr(sys, "stdout", terminal)
    monkeypatch.setattr(sys, "stderr", terminal)
    with showing_progress("Reading log", lambda: 0.25, delay=0):
        for line in ("one", "two"):
            assert terminal.has_bar.wait(60)
            print(line)
            terminal.has_bar.clear()
        assert terminal.has_bar.wait(60)
    assert f"Reading log {'█' * 5}{'░' * 15} 25%" in terminal.getvalue()
    assert terminal.lines == ["one", "two", ""]


def test_progress_leaves_a_pipe_alone():
    stderr = sys.stderr
    with showing_progress("Reading log", lambda: 0.25, delay=0):
        assert sys.stderr is stderr
