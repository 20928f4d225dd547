"""The debugger's own screens: the first wait, the agent's output, an answer by hand, and what to hold."""

from typing import Literal

from rich.cells import set_cell_size
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.screen import Screen
from textual.widgets import Input

from inspector.api.wording import excerpt, visible
from inspector.base.errors import InputError
from inspector.base.jsontext import loads
from inspector.base.values import Json
from inspector.live.debug.debug_run import DebugRun
from inspector.live.debug.holds import HoldPolicy
from inspector.live.offline.answers import ERROR_TYPES, SimulatedAnswer
from inspector.live.offline.scripted_replies import written_answer
from inspector.live.record.upstreams import why_nothing_came
from inspector.present.spans import Spans, sentence, stacked
from inspector.prompt.prompt import Prompt
from inspector.session.conditions import SYNTAX
from inspector.tui.debugging import debug_lines
from inspector.tui.host import Host
from inspector.tui.keys import key_for
from inspector.tui.screens.dialogs import Ask, AskForReply, Choose, Dialog, LineInput, Menu, MenuEntry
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
        Binding("P", "policy"),
        Binding("s", "release"),
        Binding("O", "output"),
    ]

    def __init__(self, run: DebugRun, host: Host) -> None:
        super().__init__()
        self._run = run
        self._host = host
        self._explanation = Prose(ground="background")
        self._output = Prose(ground="background")

    def compose(self) -> ComposeResult:
        yield self._explanation
        hints = [KeyHint("P", "hold"), KeyHint("q", "quit")]
        if self._run.command:
            with VerticalScroll(self._output) as pane:
                pane.border_title = framed(debug_lines.title(self._run))
                pane.anchor()
            hints.insert(0, KeyHint("O", "type to it"))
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


class OutputPage(Dialog[None]):
    """All that the agent has printed, and while it runs a line in which to type to it."""

    DEFAULT_CSS = "OutputPage LineInput { dock: bottom; margin-bottom: 2; }"
    BINDINGS = [
        Binding("ctrl+d", "end_input", priority=True),
        Binding("up", "scroll(-1)"),
        Binding("down", "scroll(1)"),
        Binding("q", "close"),
    ]

    def __init__(self, run: DebugRun) -> None:
        typing = [KeyHint("enter", "type the line"), KeyHint("ctrl+d", "end its input")] if run.is_running else []
        super().__init__(debug_lines.title(run), [*typing, KeyHint("escape", "close")])
        self.add_class("high")
        self._run = run
        self._output = Prose()

    def body(self) -> ComposeResult:
        with VerticalScroll(self._output, can_focus=not self._run.is_running) as pane:
            pane.anchor()
        if self._run.is_running:
            yield LineInput(placeholder="type to the agent", compact=True)

    def on_mount(self) -> None:
        self._show()
        self.set_interval(_REFRESH_SECONDS, self._show)

    def _show(self) -> None:
        self._output.show(output_spans(self._run, len(self._run.output)) or sentence("It has printed nothing.", "dim"))

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self._run.type_line(event.value)
        self.answer(None)  # so that the request that follows is seen

    def action_end_input(self) -> None:
        self._run.end_input()
        self.answer(None)

    def action_scroll(self, lines: int) -> None:
        self.query_one(VerticalScroll).scroll_relative(y=lines, animate=False)


async def ask_for_answer(host: Host, prompt: Prompt, *, has_reply: bool = False) -> SimulatedAnswer | None:
    """Asks what the agent should get in place of the model's reply. With `has_reply`, that has come already."""
    tools = [tool.name for tool in prompt.step.tools.all()]
    entries = [
        MenuEntry("t", "a text", "as the model's reply", "text"),
        MenuEntry("c", "a tool call", "of one of the request's tools", "call", available=bool(tools)),
    ]
    if prompt.request.envelope.counting:
        entries = [MenuEntry("n", "the estimate", "as the count", "estimate")]
    title = "Answer by hand, in place of this reply"
    if not has_reply:  # or the client has been told 200, to keep it waiting
        title = "Answer by hand, and send nothing"
        entries.append(MenuEntry("e", "an API error", "429, 529, 400…", "error"))
    entry: Json = None
    match await host.ask(Menu(title, entries)):
        case "text":
            entry = await host.ask(AskForReply("The model says", verb="answer"))
        case "estimate":
            return SimulatedAnswer({})  # the debugger fills it in, as it does a reply's usage
        case "call":
            entry = await _ask_for_call(host, tools)
        case "error":
            status = await host.ask(Choose("Which error?", list(ERROR_TYPES), _error_line))
            if status:
                entry = {"error": status}
    if entry:
        return written_answer(entry)
    return None


async def _ask_for_call(host: Host, tools: list[str]) -> Json:
    name = await host.ask(Choose("Which tool?", tools, lambda name: ((name, "call"),)))
    if name is None:
        return None
    text = await host.ask(AskForReply(f"The input of {name}, in JSON", value="{}", verb="answer"))
    while text is not None:
        try:
            entry = {"tool": name, "input": loads(text)}
            written_answer(entry)
        except InputError as error:
            complaint = ((str(error), "error"),)
            text = await host.ask(AskForReply(f"The input of {name}, in JSON", complaint, value=text, verb="answer"))
        else:
            return entry
    return None


def _error_line(status: int) -> Spans:
    return ((f"{status}  ", "number"), (ERROR_TYPES[status], ""))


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
    text: str | None = ""
    while text := await host.ask(Ask("Also stop when", about, value=text or "", verb="add")):
        try:
            return HoldPolicy(*policy.texts, text)
        except InputError as error:
            about = ((str(error), "error"),)
    return None
