"""The main screen's parts, and keeping them in step with the workbench. What the keys do is in its subclasses."""

from collections.abc import Awaitable, Callable
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

from msgspec import Struct
from msgspec.structs import replace
from textual.app import ComposeResult
from textual.containers import Horizontal, VerticalScroll
from textual.screen import Screen

from inspector.api.envelope import Envelope
from inspector.api.errors import InputError
from inspector.api.path import Path
from inspector.editing.draft import Edit
from inspector.editing.view import View
from inspector.editing.workbench import Workbench
from inspector.tui import words
from inspector.tui.keys import ALL_KEYS
from inspector.tui.spans import sentence
from inspector.tui.split import NARROW, SplitView
from inspector.tui.timeline import Timeline
from inspector.tui.widgets import Items, Prose, framed

P = ParamSpec("P")
D = TypeVar("D", bound="Desk")
T = TypeVar("T")

_ROOMY = 32  # lines
_FEW = 8  # requests
_NEEDS = {key.action.partition("(")[0]: key.needs.split() for key in ALL_KEYS}


class Options(Struct, frozen=True):
    """From the command line."""

    defaults: Envelope = Envelope()
    ignore: frozenset[str] = frozenset()
    base_url: str | None = None


def flow(steps: Callable[Concatenate[D, P], Awaitable[None]]) -> Callable[Concatenate[D, P], None]:
    """An action that waits for dialogs or the network. One runs at a time, and bad input ends it with a message."""

    @wraps(steps)
    def start(desk: D, /, *args: P.args, **kwargs: P.kwargs) -> None:
        async def run() -> None:
            try:
                await steps(desk, *args, **kwargs)
            except InputError as error:
                desk.say(str(error), "error")
            finally:
                desk.in_flow = False
                desk.show_footer()

        if not desk.in_flow:
            desk.in_flow = True
            desk.run_worker(run(), group="flow")

    return start


class Desk(Screen[None]):
    AUTO_FOCUS = "SplitView"

    def __init__(self, benches: list[Workbench], options: Options) -> None:
        super().__init__()
        self.benches, self.bench, self.options = benches, benches[0], options
        self.view = self.bench.view()
        self.in_flow = self.following = False
        self.untouched = True  # a log opens at its last request, unless the user has begun to read
        self.split, self.timeline = SplitView(self.view), Timeline()
        self.problems = Items(words.problem, id="problems", ground="background", lines=3)
        self.title_line, self.footer_line = Prose(id="title", most=1), Prose(id="footer", most=1)
        self.cache_line = Prose(id="cache", ground="background", most=3)
        self.status, self.narration = Prose(id="status", most=4), Prose(id="narration")
        self.in_force = Prose(ground="background")
        self.side_panel = VerticalScroll(self.in_force, id="in-force", can_focus=False)
        self.side_panel.display = False

    def compose(self) -> ComposeResult:
        self.set_class(self.app.size.height >= _ROOMY, "roomy")  # later, it would restyle every widget
        self.side_panel.border_title = framed("in force")
        yield from (self.title_line, self.timeline, self.cache_line, Horizontal(self.split, self.side_panel))
        yield from (self.problems, self.narration, self.status, self.footer_line)

    def on_mount(self) -> None:
        self.go_to_request(self.bench.number)

    # Which keys apply

    def modes(self) -> set[str]:
        """Subclasses add theirs: typing, sending, lesson, narrating, task."""
        return set()

    def conditions(self) -> set[str]:
        view, modes = self.view, self.modes()
        facts = {
            "browsing": "typing" not in modes,
            "idle": not modes & {"typing", "sending"},
            "log": len(self.bench.session.reports) > 1,
            "recorded": not self.bench.log.is_authored and "lesson" not in modes,
            "missed": view.report.lost_cache and not view.effect,
            "travelling": view.at is not None,
            "fixable": any(finding.fix for finding in view.findings),
            "replied": bool(self.bench.sends and view.answer and view.answer.content),
            "edited": view.effect is not None,
            "narrow": self.app.size.width < NARROW,
            "wide": self.app.size.width >= NARROW,
        }
        return modes | {name for name, holds in facts.items() if holds}

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        needs = _NEEDS.get(action, ())
        return self.conditions().issuperset(needs) and not (self.in_flow and "idle" in needs)

    def on_key(self) -> None:
        self.untouched = False
        if not self.in_flow:
            self.status.show(())

    # Showing

    def say(self, text: str, role: str = "") -> None:
        """Until the next key."""
        self.status.show(sentence(text, role))

    async def ask(self, dialog: Screen[T]) -> T:
        return await self.app.push_screen_wait(dialog)

    def show(self, view: View) -> None:
        self.view = view
        self.split.show(view)
        self.problems.show(view.findings)
        self.problems.display = bool(view.findings) and not self.split.rows.plain
        self.problems.border_title = framed(f"problems ({len(view.findings):,})")
        if self.problems.has_focus and not self.problems.display:
            self.split.focus()
        self.show_surroundings()

    def show_surroundings(self) -> None:
        bench, (width, height) = self.bench, self.app.size
        roomy, modes = height >= _ROOMY, self.modes()
        self.set_class(roomy, "roomy")
        self.title_line.show(words.title(bench, self.view, width - 2, following=self.following))
        several = len(bench.session.reports) > 1 or bool(bench.sends)
        self.timeline.display = several and height >= 16 and (roomy or not modes & {"typing", "task"})
        self.timeline.set_class(roomy and len(bench.session.reports) > _FEW, "tall")
        self.timeline.show(bench.reports, bench.number)
        self.cache_line.show(words.cache_line(bench, self.view, roomy=roomy))
        self.on_split_view_moved()
        self.show_footer()

    def show_footer(self) -> None:
        self.footer_line.show(words.footer(self.conditions(), self.app.size.width - 2))

    def on_split_view_moved(self) -> None:
        if self.side_panel.display:
            self.in_force.show(words.in_force(self.view, self.split.cursor.path))

    def on_resize(self) -> None:
        self.show_surroundings()

    # Changing what is shown

    @property
    def cursor(self) -> Path:
        return self.split.cursor.path

    def go_to(self, path: Path, *, opened: bool = False) -> None:
        self.split.go_to(path, opened=opened)

    def go_to_request(self, number: int) -> None:
        """The cursor goes to what is wrong with it, or else to what is new."""
        self.bench.number = number
        self.show(self.bench.view())
        self.go_to(self.view.focus)

    def travel(self, at: int | None) -> None:
        view = self.bench.view()
        self.show(view if at is None else replace(view, prompt=view.prompt.at(at), at=at, answer=None))

    def switch(self, bench: Workbench) -> None:
        self.bench, self.following, self.untouched = bench, False, True
        self.remove_class("vacant")
        self.split.rows.toggled.clear()
        self.go_to_request(bench.number)

    def apply(self, edit: Edit) -> None:
        self.bench.draft.apply(edit)
        self.edited(edit.path)

    def edited(self, path: Path) -> None:
        self.following = False
        self.show(self.bench.view())
        self.go_to(path)
        self.keep_drafts()

    def keep_drafts(self) -> None:
        def keep(bench: Workbench = self.bench) -> None:
            try:
                bench.keep_drafts()
            except InputError as error:
                self.app.call_from_thread(self.say, f"The draft has no backup: {error}", "warning")

        if self.bench in self.benches:  # a lesson's is not worth keeping
            self.run_worker(keep, group="keep", thread=True)
