"""The dialog of any experiment: it shows the plan and asks, then the findings as they come, and Esc stops it."""

from collections.abc import Awaitable, Callable, Sequence
from enum import Enum, auto

from textual import events
from textual.app import ComposeResult
from textual.containers import VerticalScroll

from inspector.base.errors import InputError
from inspector.live.experiments.sampler import Sampler
from inspector.live.experiments.variants import Variant
from inspector.present.report.experiment_lines import account_line, hindrance_line, objection_line
from inspector.present.spans import Spans, stacked
from inspector.tui.screens import pages
from inspector.tui.screens.dialogs import CANCEL, Dialog
from inspector.tui.widgets.hints import KeyHint, event_name
from inspector.tui.widgets.plain import Prose

_FRAME = 0.2  # seconds between redraws
_ERRORS_LISTED = 3
_CHANGE_KEY = "e"


class _Stage(Enum):
    ASKING = auto()
    RUNNING = auto()
    ENDED = auto()


class ExperimentDialog(Dialog[bool]):
    """It answers with True if the user wants to change the plan."""

    asks_to_send = True

    def __init__(
        self,
        title: str,
        sampler: Sampler,
        variants: Sequence[Variant],
        *,
        plan: Sequence[tuple[str, str]],
        run: Callable[[], Awaitable[object]],
        findings: Callable[[int, bool], Sequence[Spans]],
    ) -> None:
        """`findings` gives the lines for a width, and is told whether the run has ended.

        If one of `variants` is refused, or would be rejected, it takes `!` to run.
        """
        super().__init__(title, [])
        self.add_class("high", "experiment")  # so that the table stays in place as it grows
        self._sampler = sampler
        self._variants = variants
        self._run = run
        self._findings = findings
        self._stage = _Stage.ASKING
        self._error = ""
        objections = self._objections()
        self._start = KeyHint("!", "run it anyway") if objections else KeyHint("enter", "run")
        self._text = Prose(stacked([pages.table(plan, 10), *([(), *objections] if objections else [])]))

    def _objections(self) -> list[Spans]:
        objections = filter(None, map(self._sampler.objection_to, self._variants))
        reasons = dict.fromkeys(map(objection_line, objections))
        lines: list[Spans] = [((reason, "warning"),) for reason in reasons]
        for variant in self._variants:
            if variant.errors:
                lines.append(((f"The API would reject the {variant.name}:", "warning"),))
                lines += [pages.finding_line(error, with_fix=False) for error in variant.errors[:_ERRORS_LISTED]]
        return lines

    def body(self) -> ComposeResult:
        with VerticalScroll():
            yield self._text

    def on_mount(self) -> None:
        self._enter(_Stage.ASKING)
        self.set_interval(_FRAME, self._redraw)

    def _enter(self, stage: _Stage) -> None:
        self._stage = stage
        self.asks_to_send = stage is _Stage.ASKING
        self.remark("")
        hints = {
            _Stage.ASKING: [self._start, KeyHint(_CHANGE_KEY, "change the plan"), CANCEL],
            _Stage.RUNNING: [KeyHint("escape", "stop, and keep what is known")],
            _Stage.ENDED: [KeyHint(_CHANGE_KEY, "plan another run"), KeyHint("escape", "close")],
        }
        self.hints.show(hints[stage])
        self._redraw()

    def _redraw(self) -> None:
        if self._stage is _Stage.ASKING:
            return
        has_ended = self._stage is _Stage.ENDED
        lines = [*self._findings(self._text.size.width, has_ended), ()]
        if warning := self._error or hindrance_line(self._sampler.account):
            lines.append(((warning, "warning"),))
        lines.append(((account_line(self._sampler.account), "dim"),))
        self._text.show(stacked(lines))

    async def _run_to_the_end(self) -> None:
        try:
            await self._run()
        except InputError as error:
            self._error = str(error)
        self._enter(_Stage.ENDED)

    def on_key(self, event: events.Key) -> None:
        if self._stage is _Stage.ASKING and event.key == event_name(self._start.keys):
            event.stop()
            self._sampler.waive_objections(self._variants)
            self._enter(_Stage.RUNNING)
            self.run_worker(self._run_to_the_end())
        elif event.key == _CHANGE_KEY and self._stage is not _Stage.RUNNING:
            event.stop()
            self.answer(True)

    def action_close(self) -> None:
        if self._stage is _Stage.RUNNING:
            self._sampler.stop()
        else:
            self.answer(None)
