"""The one table of keys. The bindings, the footer, the help, the command palette and the manual all come from it."""

from typing import NamedTuple

from inspector.tui.modes import Fact, Mode, Situation

IDLE = frozenset({Mode.BROWSING})
ANY_MODE = frozenset(Mode)
NOT_TYPING = ANY_MODE - {Mode.TYPING}
ON_THE_REQUEST = frozenset({Mode.BROWSING, Mode.WAITING, Mode.SENDING})  # it is shown as it is, and keys reach it
WITH_BOTH_SIDES = ON_THE_REQUEST | {Mode.PREVIEWING}

_SYMBOLS = {"down": "↓", "up": "↑", "left": "←", "right": "→", "escape": "esc", "pagedown": "pgdn", "pageup": "pgup"}


class Key(NamedTuple):
    keys: str  # separated by spaces
    action: str  # a controller's name, a dot, and one of its actions
    help: str
    modes: frozenset[Mode] = IDLE
    needs: tuple[Fact, ...] = ()
    unless: tuple[Fact, ...] = ()

    def applies(self, situation: Situation) -> bool:
        facts = situation.facts
        return situation.mode in self.modes and facts.issuperset(self.needs) and facts.isdisjoint(self.unless)


def _only(mode: Mode) -> frozenset[Mode]:
    return frozenset({mode})


_IN_A_LOG = (Fact.LOG,)
_HELD = (Fact.HELD,)

KEYS: dict[str, list[Key]] = {
    "Move": [
        Key("down j", "moving.move(1)", "next row", NOT_TYPING),
        Key("up k", "moving.move(-1)", "previous row", NOT_TYPING),
        Key("pagedown ctrl+d", "moving.page(1)", "page down", NOT_TYPING),
        Key("pageup ctrl+u", "moving.page(-1)", "page up", NOT_TYPING),
        Key("home g", "moving.edge(-1)", "first row", NOT_TYPING),
        Key("end G", "moving.edge(1)", "last row", NOT_TYPING),
        Key("enter", "moving.fold(None)", "open or fold the row", ON_THE_REQUEST),
        Key("right l", "moving.fold(True)", "open the row", WITH_BOTH_SIDES),
        Key("left h", "moving.fold(False)", "fold the row", WITH_BOTH_SIDES),
        Key("[", "moving.turn(-1)", "what the model saw at the reply before"),
        Key("]", "moving.turn(1)", "what the model saw at the reply after"),
        Key("escape", "moving.present", "return to the present, and end a search"),
    ],
    "Find": [
        Key("x", "problems.next_error", "next error, here or in a later request"),
        Key("tab", "problems.list", "list the problems; Enter explains one", ON_THE_REQUEST),
        Key(":", "moving.go_to", "go to a path, a pasted API error or #request"),
        Key("/", "searching.ask", "search the whole log"),
        Key("n", "searching.step(1)", "next match"),
        Key("N", "searching.step(-1)", "previous match"),
    ],
    "View": [
        Key("z", "viewing.zoom", "zoom one side, then the other", WITH_BOTH_SIDES),
        Key("V", "viewing.json", "the array as an outline or as JSON", WITH_BOTH_SIDES),
        Key("p", "viewing.plain", "only what reaches the model", WITH_BOTH_SIDES),
        Key("t", "viewing.in_force", "instructions, tools and effort in force", WITH_BOTH_SIDES),
        Key("T", "accounting.context", "where the tokens go"),
        Key("$", "accounting.bill", "where the money went"),
        Key("w", "viewing.why", "what the cache did, and why", ON_THE_REQUEST),
        Key("d", "comparing.compare", "compare with another request, or show the edits"),
        Key("escape d", "comparing.end", "end the comparison", _only(Mode.COMPARING)),
        Key("ctrl+t", "viewing.theme", "dark or light theme", ANY_MODE),
    ],
    "Log": [
        Key(",", "requests.step(-1)", "previous request", needs=_IN_A_LOG),
        Key(".", "requests.step(1)", "next request", needs=_IN_A_LOG),
        Key("<", "requests.edge(0)", "first request", needs=_IN_A_LOG),
        Key(">", "requests.edge(-1)", "last request", needs=_IN_A_LOG),
        Key("m", "requests.miss(1)", "next cache miss", needs=_IN_A_LOG),
        Key("M", "requests.miss(-1)", "previous cache miss", needs=_IN_A_LOG),
        Key("v", "requests.table", "table of requests, with totals"),
        Key("c", "requests.conversation", "filter by conversation", needs=_IN_A_LOG),
        Key("@", "delegating.subagent", "from a call to its subagent, and back", needs=_IN_A_LOG),
        Key("I", "advising.list", "remedies, and what each would have saved", needs=_IN_A_LOG),
        Key("escape", "advising.abandon", "stop trying remedies", _only(Mode.WAITING), needs=(Fact.REPLAYING,)),
        Key("F", "following.stick", "stick to the newest request of a growing log"),
    ],
    "Write": [
        Key("a", "adding.menu", "add a turn, system message, tool, image…"),
        Key("e", "typing.edit", "edit the row as text, or in a form"),
        Key("E", "typing.edit_json", "edit the row as JSON"),
        Key("S", "typing.settings", "edit the settings: model, effort, betas…"),
        Key("escape", "typing.close", "close the editor, and keep the text", _only(Mode.TYPING)),
        Key("ctrl+e", "typing.external_row", "edit the row in $EDITOR"),
        Key("ctrl+r", "typing.external_request", "edit the whole request in $EDITOR"),
        Key("f", "fixing.fix", "preview the fix of a problem", unless=(Fact.CURABLE, Fact.BY_HAND)),
        Key("f", "advising.cure", "on a cache miss, preview its remedy", needs=(Fact.CURABLE,), unless=(Fact.BY_HAND,)),
        Key("enter", "fixing.decide(True)", "apply the fix that is previewed", _only(Mode.PREVIEWING)),
        Key("escape", "fixing.decide(False)", "leave the preview", _only(Mode.PREVIEWING)),
    ],
    "Change": [
        Key("D delete", "changing.delete", "delete"),
        Key("C", "changing.duplicate", "duplicate"),
        Key("J", "changing.move(1)", "move down"),
        Key("K", "changing.move(-1)", "move up"),
        Key("X", "changing.cut", "cut the conversation after this message"),
        Key("b", "changing.breakpoint", "breakpoint on or off; automatic on the settings"),
        Key("B", "changing.ttl", "breakpoint for 1 hour or 5 minutes"),
        Key("r", "changing.clear_at", "clear_at on or off"),
        Key("u ctrl+z", "changing.undo", "undo"),
        Key("U ctrl+y", "changing.redo", "redo"),
    ],
    "Send": [
        Key("s", "sending.send", "send", unless=_HELD),
        Key("escape", "sending.cancel", "cancel the send, and keep what has arrived", _only(Mode.SENDING)),
        Key("A", "chatting.append", "append the reply, and answer its tool calls", unless=_HELD),
        Key("i", "chatting.say", "type a user turn and send", unless=_HELD),
        Key("#", "sending.count", "ask the API for the exact token count"),
        Key("R", "sending.rehearse", "rehearse: predict the cache, and send nothing", unless=_HELD),
    ],
    "Debug": [
        Key("s", "debugging.release", "let the held request go, as it now stands", needs=_HELD),
        Key("Y", "debugging.answer", "answer the held request by hand", needs=_HELD),
        Key("P", "debugging.policy", "choose what is held", needs=(Fact.DEBUGGING,)),
        Key("=", "debugging.edits", "list the edits in force, and drop one", needs=(Fact.DEBUGGING,)),
        Key("O", "debugging.output", "the command's whole output", needs=(Fact.DEBUGGING,)),
    ],
    "Files": [
        Key("ctrl+s", "saving.save", "save", ANY_MODE),
        Key("W", "exporting.menu", "save as, or export: Python, curl, Markdown…"),
        Key("y", "exporting.copy", "copy the row's JSON, or on the right its text", ON_THE_REQUEST),
        Key("o", "opening.open", "open a file, an example or a lesson"),
        Key("L", "accounting.sessions", "list Claude Code's sessions, with their costs"),
        Key("? f1", "viewing.help", "help", NOT_TYPING),
        Key("ctrl+p", "viewing.palette", "command palette", NOT_TYPING),
        Key("q", "app.quit", "quit", NOT_TYPING),
    ],
    "Lesson": [
        Key("space", "teaching.step(1)", "next step", needs=(Fact.LESSON,)),
        Key("backspace", "teaching.step(-1)", "previous step", needs=(Fact.LESSON,)),
        Key("H", "teaching.hint", "hint", needs=(Fact.TASK,)),
        Key("!", "teaching.solution", "solution", needs=(Fact.TASK,)),
    ],
}
ALL_KEYS = [key for keys in KEYS.values() for key in keys]


def symbol(name: str) -> str:
    return _SYMBOLS.get(name, name)


def shown(key: Key) -> list[str]:
    return [symbol(name) for name in key.keys.split()]
