"""The debugger's own screens: the first wait, the agent's output, and what to hold."""

from functools import partial
from typing import Literal

from rich.cells import set_cell_size
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.screen import Screen
from textual.widgets import Input

from inspector.api.wording import excerpt, visible
from inspector.live.debug.debug_run import DebugRun
from inspector.live.debug.holds import HoldPolicy
from inspector.live.record.upstreams import why_nothing_came
from inspector.present.spans import Spans, sentence, stacked
from inspector.session.conditions import SYNTAX
from inspector.tui.debugging import debug_lines
from inspector.tui.host import Host
from inspector.tui.keys import key_for
from inspector.tui.screens.dialogs import Ask, Dialog, LineInput, Menu, MenuEntry
from inspector.tui.widgets.hints import KeyHint, KeyHints
from inspector.tui.widgets.plain import Prose, framed

_OUTPUT_WHILE_WAITING = 200  # lines: enough for a traceback
_REFRESH_SECONDS = 0.25
_LEVELS = {
    "error": "requests that the API would reject",
    "miss": "those, and requests that would miss the cache",
    "all": "every request, token count, batch and upload",
}
_LONGEST_LABEL = 24


def output_spans(run: DebugRun, most: int, width: int | None = None) -> Spans:
    """The last lines that the agent printed. With `width`, each is cut to fit."""
    printed = list(run.output.copy())  # the agent's thread may be adding a line
    lines = printed[max(0, len(printed) - most) :]
    if width:
        lines = [set_cell_size(visible(line), width) for line in lines]
    return stacked(((line, ""),) for line in lines)


class FirstCallScreen(Screen[None]):
    """Stands in for the main screen while there is no request to show."""

    DEFAULT_CSS = """
    FirstCallScreen > Prose { padding: 1 1 0 1; }
    FirstCallScreen VerticalScroll {
        margin-top: 1;
        padding: 0 1;
        border-top: solid $accent;
        border-title-style: bold;
        scrollbar-size-vertical: 1;
    }
    """
    BINDINGS = [
        Binding("q", "app.quit"),
        Binding("y", "copy"),
        Binding("h", "policy"),
        Binding("s", "release"),
        Binding("o", "output"),
    ]

    def __init__(self, run: DebugRun, host: Host) -> None:
        super().__init__()
        self._run = run
        self._host = host
        self._explanation = Prose(ground="background")
        self._output = Prose(ground="background")

    def compose(self) -> ComposeResult:
        yield self._explanation
        hints = [KeyHint("h", "hold"), KeyHint("q", "quit")]
        if self._run.command:
            with VerticalScroll(self._output) as pane:
                pane.border_title = framed(debug_lines.title(self._run))
                pane.anchor()
            hints.insert(0, KeyHint("o", "type to it"))
        else:
            hints.insert(0, KeyHint("y", "copy"))
        yield KeyHints(hints, id="footer")

    def update(self) -> None:
        self._explanation.show(stacked([*self._situation(), (), debug_lines.state_line(self._run)]))
        self._output.show(output_spans(self._run, _OUTPUT_WHILE_WAITING))

    def _situation(self) -> list[Spans]:
        run = self._run
        if run.debugger.held:
            return [debug_lines.hold_line(run.debugger.held)]
        if run.status is not None:
            reasons = [sentence(reason, "dim") for reason in why_nothing_came(run.recorder.upstreams)]
            return [sentence("The command has ended, and no Messages API call came through.", "bold"), *reasons]
        heading = sentence("Waiting for the first request.", "bold")
        logged = ((f"Calls are logged in {run.recorder.journal.file}", "dim"),)
        if run.command:
            return [heading, logged]
        instruction = sentence("Paste this into another terminal, and start your agent there:")
        return [heading, (), instruction, (), ((run.recorder.shell_lines, "call"),), (), logged]

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(self._run.recorder.shell_lines)

    async def action_policy(self) -> None:
        await self._host.press(key_for("debug.policy"))

    async def action_release(self) -> None:
        """Shows a first call that is held and is no request, such as a batch."""
        await self._host.press(key_for("debug.release"))

    async def action_output(self) -> None:
        await self._host.press(key_for("debug.output"))


class OutputPage(Dialog[str]):
    """All that the agent has printed, and while it runs a line in which to type to it."""

    DEFAULT_CSS = "OutputPage LineInput { dock: bottom; margin-bottom: 2; }"
    BINDINGS = [
        Binding("ctrl+d", "end_input", priority=True),
        Binding("up", "scroll(-1)"),
        Binding("down", "scroll(1)"),
        Binding("q", "close"),
    ]

    def __init__(self, run: DebugRun, line: str) -> None:
        """`line` was typed before, and left. The answer is what is left this time."""
        typing = [KeyHint("enter", "type the line"), KeyHint("ctrl+d", "end its input")] if run.is_running else []
        super().__init__(debug_lines.title(run), [*typing, KeyHint("escape", "close")])
        self.add_class("high")
        self._run = run
        self._output = Prose()
        self._line = LineInput(line, placeholder="type to the agent", compact=True, select_on_focus=False)

    def body(self) -> ComposeResult:
        with VerticalScroll(self._output, can_focus=not self._run.is_running) as pane:
            pane.anchor()
        if self._run.is_running:
            yield self._line

    def on_mount(self) -> None:
        self._show()
        self.set_interval(_REFRESH_SECONDS, self._show)

    def _show(self) -> None:
        self._output.show(output_spans(self._run, len(self._run.output)) or sentence("It has printed nothing.", "dim"))

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self._run.type_line(event.value)
        self.answer(None)  # so that the request that follows is seen

    def action_close(self) -> None:
        self.answer(self._line.value)

    def action_end_input(self) -> None:
        self._run.end_input()
        self.answer(None)

    def action_scroll(self, lines: int) -> None:
        self.query_one(VerticalScroll).scroll_relative(y=lines, animate=False)


# What to hold


async def ask_what_to_hold(host: Host, policy: HoldPolicy, waiting: int) -> HoldPolicy | Literal["list"] | None:
    """Asks for a change to the policy. The user may also ask for the list of the `waiting` holds."""
    entries: list[MenuEntry[HoldPolicy | Literal["list", "add"]]] = []
    if waiting > 1:
        entries.append(MenuEntry("l", f"the {waiting} held calls", "pick the one to see", "list"))
    for level, meaning in _LEVELS.items():
        if level == policy.level:
            entries.append(MenuEntry(level[0], f"{level} ✓", meaning, policy))
        else:
            entries.append(MenuEntry(level[0], level, meaning, policy.with_level(level)))
    for digit, condition in zip("123456789", policy.conditions, strict=False):
        label = f"{excerpt(condition.text, _LONGEST_LABEL)} ✓"
        entries.append(MenuEntry(digit, label, "take this condition away", policy.without(condition.text)))
    entries.append(MenuEntry("c", "a condition…", "such as a reply that calls a tool", "add"))
    entries.append(MenuEntry("n", "none", "nothing, unless it would undo an edit", HoldPolicy()))
    chosen = await host.ask(Menu("What to hold", entries))
    if chosen == "add":
        return await _ask_for_condition(host, policy)
    return chosen


async def _ask_for_condition(host: Host, policy: HoldPolicy) -> HoldPolicy | None:
    forms = [((f"{form:<13}", "call"), (meaning, "dim")) for form, meaning in SYNTAX.items() if form not in _LEVELS]
    about = stacked(forms)
    with_added = partial(HoldPolicy, *policy.texts)
    text = await host.ask(Ask("Also stop when", about, verb="add", check=with_added))
    return with_added(text) if text else None
