"""What a controller may know of the main screen, and ask of it.

Controllers do not know each other. What several of them need is a service here, and what one needs of another is an
errand.
"""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path as File
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol, TypeAlias, TypeVar

from textual.screen import Screen

from inspector.api.exchange import Exchange
from inspector.api.path import Path
from inspector.api.request import Request
from inspector.editing.draft import Edit
from inspector.editing.view import View
from inspector.editing.workspace import Tracking, Workspace
from inspector.live.send.destination import Destination
from inspector.present.sides.rows import Side
from inspector.present.spans import Spans
from inspector.tui.keys import Key, Mode, Situation
from inspector.tui.open_files import OpenFiles
from inspector.tui.options import Options

if TYPE_CHECKING:
    from inspector.editing.buffer import Buffer
    from inspector.editing.comparing import ComparedPair
    from inspector.lessons.courses import Course
    from inspector.lessons.lesson import Lesson
    from inspector.live.debug.debug_run import DebugRun

T = TypeVar("T")


class Pasted(NamedTuple):
    """Text that was pasted on the main screen."""

    text: str


class Guidance(NamedTuple):
    """What a step of a lesson asks of the screen."""

    keys: Sequence[str]  # that the footer offers, besides the lesson's own
    has_timeline: bool  # also where room is short
    destination: Destination | None  # in place of the user's


class Place(NamedTuple):
    """Somewhere to go, as a user names it: a path, an API error or a request's number."""

    name: str


# What the app begins with. "files" are those that the command line named, and a path is a folder of sessions.
Start: TypeAlias = "Literal['files', 'lessons', 'welcome'] | Lesson | Course | File"
# Something to open or go to, for whichever controller has it as its subject.
Errand: TypeAlias = "Start | Pasted | Place"


class RequestRows(Protocol):
    """The rows of the request on the screen: how they look, and the cursor among them."""

    plain: bool
    as_json: bool
    in_force: bool
    shows_fixes: bool
    needle: str
    zoomed: Side

    def next_view(self) -> str: ...

    def previewing(self, fixed: View, steps: Sequence[str], *, is_guess: bool) -> AbstractContextManager[None]: ...

    def comparing(self, pair: "ComparedPair") -> AbstractContextManager[None]: ...

    @property
    def cursor(self) -> Path: ...

    def take_focus(self) -> None: ...

    def go_to(self, path: Path, *, opened: bool = False) -> None: ...

    def move(self, direction: int) -> None: ...

    def page(self, direction: int) -> None: ...

    def edge(self, direction: int) -> None: ...

    def fold(self, opened: bool | None) -> None: ...

    def show_end_of_row(self) -> None: ...

    def offset_from_cursor(self, path: Path) -> int: ...

    def in_force_at_cursor(self) -> Spans: ...

    def copied(self) -> tuple[str, str]: ...


class TextEditor(Protocol):
    """Lets the user type part of the draft, in a panel or in $EDITOR."""

    async def edit(self, buffer: "Buffer", text: str | None = None) -> None: ...

    async def edit_externally(self, buffer: "Buffer", text: str | None = None) -> None: ...

    def accept(self) -> bool: ...

    def close(self) -> None: ...


class Host(Protocol):
    """The main screen, as controllers see it. They read its state, and change that only through its methods."""

    guidance: Guidance | None

    @property
    def options(self) -> Options: ...

    @property
    def destination(self) -> Destination:
        """Where requests go: where the user has said, or to the scripted model of a lesson."""

    @property
    def files(self) -> OpenFiles: ...

    @property
    def workspace(self) -> Workspace: ...

    @property
    def view(self) -> View: ...

    @property
    def mode(self) -> Mode: ...

    @property
    def rows(self) -> RequestRows: ...

    @property
    def editor(self) -> TextEditor: ...

    # Keys and modes

    def situation(self) -> Situation:
        """The mode and the facts that decide which keys apply."""

    async def press(self, key: Key | None) -> None:
        """Runs a key's action, if it applies."""

    def start_flow(self, steps: Callable[[], Awaitable[object]]) -> None:
        """Runs steps that wait for a dialog or a worker, unless others are under way."""

    def in_mode(self, mode: Mode) -> AbstractContextManager[None]:
        """Lets the keys of that mode apply while a flow waits."""

    # The user

    def say(self, text: str, role: str = "") -> None:
        """Shows a sentence on the status line, until the next key."""

    async def ask(self, dialog: Screen[T]) -> T:
        """Shows a dialog, and gives its answer. What is typed in it is kept in the draft's backup."""

    def refresh_status(self) -> None:
        """Redraws the header and the footer, after a change that leaves the view as it is."""

    def remember(self, **choice: object) -> None:
        """Stores a preference for later files and runs."""

    # What is in view

    def go_to_request(self, number: int, tracking: Tracking = Tracking.OFF) -> None:
        """Shows a request, and clears a filter that would hide it. The cursor goes to what is wrong, or else new."""

    def travel(self, at: int | None) -> None:
        """Shows what the model saw just before the reply in that message, or with None the present."""

    def show_answer(self, answer: Exchange, asked: Request | None = None) -> None:
        """Shows a reply that is still arriving, and keeps to its end unless the cursor has been moved away.

        `asked` is the part of the draft that the user sent, where the call is theirs.
        """

    def apply(self, edit: Edit) -> None:
        """Changes the draft, and shows it."""

    def show_draft(self, cursor: Path) -> None:
        """Shows the draft after it has changed. Where that takes long, the view follows a moment later."""

    # Other controllers

    async def delegate(self, errand: Errand) -> bool:
        """Hands an errand to the controller whose subject it is. Gives False if the user backed out."""

    def report_agent(self, run: "DebugRun | None") -> None:
        """Tells the controllers that an agent is to be debugged or has got further, or with None that it is gone."""
