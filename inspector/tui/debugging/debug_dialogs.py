"""The debugger's own screens: the wait for the first call, the agent's output, and an answer by hand."""

from rich.cells import set_cell_size
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.screen import Screen

from inspector.api.wording import visible
from inspector.base.errors import InputError
from inspector.base.jsontext import loads
from inspector.base.values import Json
from inspector.live.debug.debug_run import DebugRun
from inspector.live.offline.answers import ERROR_TYPES, SimulatedAnswer
from inspector.live.offline.scripted_replies import written_answer
from inspector.live.record.upstreams import why_nothing_came
from inspector.present.spans import Spans, sentence, stacked
from inspector.prompt.prompt import Prompt
from inspector.tui.debugging import debug_lines
from inspector.tui.host import Host
from inspector.tui.keys import key_for
from inspector.tui.screens.dialogs import AskForReply, Choose, Menu, MenuEntry, Page
from inspector.tui.widgets.hints import KeyHint, KeyHints
from inspector.tui.widgets.plain import Prose, framed

_OUTPUT_WHILE_WAITING = 200  # lines: enough for a traceback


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
    BINDINGS = [Binding("q", "app.quit"), Binding("y", "copy"), Binding("P", "policy"), Binding("s", "release")]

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


class OutputPage(Page):
    def on_mount(self) -> None:
        self.query_one(VerticalScroll).anchor()


async def ask_for_answer(host: Host, prompt: Prompt) -> SimulatedAnswer | None:
    """Asks what the agent should get in place of the model's reply."""
    tools = [tool.name for tool in prompt.step.tools.all()]
    entries = [
        MenuEntry("t", "a text", "as the model's reply", "text"),
        MenuEntry("c", "a tool call", "of one of the request's tools", "call", available=bool(tools)),
        MenuEntry("e", "an API error", "429, 529, 400…", "error"),
    ]
    if prompt.request.envelope.counting:
        entries[:2] = [MenuEntry("n", "the estimate", "as the count", "estimate")]
    entry: Json = None
    match await host.ask(Menu("Answer by hand, and send nothing", entries)):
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
