"""The one table of keys. The bindings, the footer, the help, the command palette and the manual all come from it."""

from enum import Enum, auto
from typing import NamedTuple

from inspector.tui.tabs import PANEL_KEY

# What decides whether a key applies: the screen's one mode, and any number of facts.


class Mode(Enum):
    BROWSING = auto()
    WAITING = auto()  # an action waits for a dialog or a worker
    TYPING = auto()
    SENDING = auto()
    PREVIEWING = auto()  # a fix is shown, and not yet applied
    COMPARING = auto()


class Fact(Enum):
    LOG = auto()  # there are several requests
    RECORDED = auto()  # they are traffic, not something that was written
    TROUBLED = auto()  # some of them failed, or the run went wrong
    MISSED = auto()
    SUBAGENTS = auto()
    HAS_REMEDY = auto()  # the miss in view has a remedy
    TRAVELLING = auto()  # the view is at an earlier reply
    FIXABLE = auto()
    WAITS_FOR_USER = auto()
    WAITS_FOR_RESULTS = auto()
    REPLIED = auto()  # the conversation ends in a reply, so sending it asks again
    REWRITTEN = auto()  # a message was edited that a reply follows
    REPLACED = auto()  # the reply in view took the place of an earlier one
    EDITED = auto()
    NARROW = auto()  # only one side fits
    SEARCHED = auto()
    SPOKE = auto()  # the recorded reply in view has text
    LESSON = auto()
    TASK = auto()
    SOLVED = auto()
    BY_HAND = auto()  # the task is to be done without the key that fixes
    DEBUGGING = auto()
    HELD = auto()  # the request in view waits to leave the proxy, or its reply does
    REPLY_HELD = auto()


class Situation(NamedTuple):
    mode: Mode
    facts: frozenset[Fact]


# The keys

IDLE = frozenset({Mode.BROWSING})
ANY_MODE = frozenset(Mode)
NOT_TYPING = ANY_MODE - {Mode.TYPING}
ON_THE_REQUEST = frozenset({Mode.BROWSING, Mode.WAITING, Mode.SENDING})  # it is shown as it is, and keys reach it
WITH_BOTH_SIDES = ON_THE_REQUEST | {Mode.PREVIEWING}

_SYMBOLS = {"down": "↓", "up": "↑", "left": "←", "right": "→", "escape": "esc", "pagedown": "pgdn", "pageup": "pgup"}


class Key(NamedTuple):
    """An action, and the ways to it. All are in the palette. A rare one has no key, and may be in the row's menu."""

    keys: str  # separated by spaces
    action: str  # a controller's name, a dot, and one of its actions
    help: str
    modes: frozenset[Mode] = IDLE
    needs: tuple[Fact, ...] = ()
    unless: tuple[Fact, ...] = ()
    letter: str = ""  # in the row's menu
    words: str = ""  # others by which the palette finds it

    def applies(self, situation: Situation) -> bool:
        facts = situation.facts
        return situation.mode in self.modes and facts.issuperset(self.needs) and facts.isdisjoint(self.unless)


def _only(mode: Mode) -> frozenset[Mode]:
    return frozenset({mode})


# Keys that sentences name.
CHAT_KEY = "i"
FIX_KEY = "f"
MENU_KEY = "c"
REPEAT_KEY = "%"
RERUN_KEY = "r"

_IN_A_LOG = (Fact.LOG,)
_HELD = (Fact.HELD,)

KEYS: dict[str, list[Key]] = {
    "Move": [
        Key("down j", "navigation.move(1)", "next row", NOT_TYPING),
        Key("up k", "navigation.move(-1)", "previous row", NOT_TYPING),
        Key("pagedown", "navigation.page(1)", "page down", NOT_TYPING),
        Key("pageup", "navigation.page(-1)", "page up", NOT_TYPING),
        Key("home", "navigation.edge(-1)", "first row", NOT_TYPING, words="top"),
        Key("end", "navigation.edge(1)", "last row", NOT_TYPING, words="bottom"),
        Key("enter", "navigation.fold(None)", "open or fold the row", ON_THE_REQUEST),
        Key("right", "navigation.fold(True)", "open the row", WITH_BOTH_SIDES, words="expand"),
        Key("left", "navigation.fold(False)", "fold the row", WITH_BOTH_SIDES, words="collapse"),
        Key("[", "navigation.turn(-1)", "what the model saw at the reply before"),
        Key("]", "navigation.turn(1)", "what the model saw at the reply after"),
        Key("escape", "navigation.present", "return to the present, and end a search"),
    ],
    "Find": [
        Key("x", "fix.next_error", "next error or trouble, such as a loop"),
        Key(
            "tab", "fix.problems", "list the problems; Enter explains one", ON_THE_REQUEST, words="errors warnings lint"
        ),
        Key(":", "navigation.go_to", "go to a path, a pasted API error or #request", words="jump"),
        Key("/", "search.ask", "search the whole log", words="grep"),
        Key("n", "search.step(1)", "next match"),
        Key("N", "search.step(-1)", "previous match"),
        Key("", "experiment.why", "ask why: find the words that caused a reply", letter="w", words="call cause blame"),
        Key("*", "search.source", "where a reply's words came from"),
    ],
    "View": [
        Key("z", "view.cycle", "next view: each side alone, JSON, raw text", WITH_BOTH_SIDES, words="zoom"),
        Key("", "view.json", "the array as an outline or as JSON", WITH_BOTH_SIDES),
        Key("", "view.plain", "raw text: only what reaches the model", WITH_BOTH_SIDES, words="plain markdown"),
        Key(PANEL_KEY, "panel.open", "the panel: in force, cache, tokens, cost, remedies", WITH_BOTH_SIDES),
        Key("", "panel.tab(1)", "instructions, tools and effort in force", WITH_BOTH_SIDES, words="system pin"),
        Key("", "panel.tab(2)", "what the cache did, and why", WITH_BOTH_SIDES, words="miss hit"),
        Key("", "panel.tab(3)", "where the tokens go", WITH_BOTH_SIDES, words="context size"),
        Key(
            "",
            "panel.tab(4)",
            "the cost: where the money went",
            WITH_BOTH_SIDES,
            words="bill price sources unused",
        ),
        Key("", "panel.tab(5)", "where the time went", WITH_BOTH_SIDES, words="slow latency"),
        Key("", "panel.tab(6)", "remedies, and what each would have saved", WITH_BOTH_SIDES, needs=_IN_A_LOG),
        Key("", "panel.tab(7)", "what compactions dropped", WITH_BOTH_SIDES, needs=_IN_A_LOG),
        Key("d", "view.compare", "compare with another request, or show the edits", words="diff"),
        Key("escape d", "view.end_comparison", "end the comparison", _only(Mode.COMPARING)),
        Key("", "view.theme", "dark or light theme", ANY_MODE, words="colour color"),
    ],
    "Log": [
        Key(",", "navigation.request(-1)", "previous request", needs=_IN_A_LOG),
        Key(".", "navigation.request(1)", "next request", needs=_IN_A_LOG),
        Key("<", "navigation.edge_request(0)", "first request", needs=_IN_A_LOG),
        Key(">", "navigation.edge_request(-1)", "last request", needs=_IN_A_LOG),
        Key("m", "navigation.miss(1)", "next cache miss", needs=_IN_A_LOG),
        Key("", "navigation.miss(-1)", "previous cache miss", needs=_IN_A_LOG),
        Key("v", "navigation.table", "the story: prompts, calls, results and times", words="table history"),
        Key("", "navigation.conversation", "filter by conversation", needs=_IN_A_LOG, letter="f", words="agent thread"),
        Key("", "navigation.subagent", "from a call to its subagent, and back", needs=_IN_A_LOG, letter="g"),
        Key("", "files.stick", "stick to the newest request of a growing log", words="follow tail live"),
    ],
    "Write": [
        Key("a", "edit.add", "add a turn, system message, tool, image…", words="insert new reminder attach pdf"),
        Key("e", "edit.edit", "edit the row as text, or in a form"),
        Key("", "edit.edit_json", "edit as JSON", letter="e"),
        Key(
            "",
            "edit.settings",
            "edit the settings: model, effort, betas…",
            letter="s",
            words="temperature max_tokens thinking top_p stream parameters",
        ),
        Key("enter", "edit.accept", "accept the text, and close the editor", _only(Mode.TYPING)),
        Key("escape", "edit.close_editor", "leave the editor, and keep the text", _only(Mode.TYPING)),
        Key("", "edit.external_row", "edit in $EDITOR", letter="v", words="vim external"),
        Key("ctrl+r", "edit.external_request", "edit the whole request in $EDITOR"),
        Key(
            FIX_KEY,
            "fix.fix",
            "preview the fix of a problem",
            unless=(Fact.HAS_REMEDY, Fact.BY_HAND),
            words="repair mend",
        ),
        Key(
            FIX_KEY, "fix.remedy", "on a cache miss, preview its fix", needs=(Fact.HAS_REMEDY,), unless=(Fact.BY_HAND,)
        ),
        Key("enter", "fix.decide(True)", "apply the fix that is previewed", _only(Mode.PREVIEWING)),
        Key("escape", "fix.decide(False)", "leave the preview", _only(Mode.PREVIEWING)),
    ],
    "Change": [
        Key(MENU_KEY, "view.menu", "the row's menu, with the rarer actions"),
        Key("delete", "edit.delete", "delete the row", letter="d", words="remove"),
        Key("", "edit.duplicate", "duplicate", letter="+", words="clone"),
        Key("", "edit.move(1)", "move down", letter="]", words="reorder"),
        Key("", "edit.move(-1)", "move up", letter="[", words="reorder"),
        Key("", "edit.cut", "cut the conversation after this message", letter="t", words="truncate trim rewind"),
        Key(
            "b", "edit.breakpoint", "breakpoint on or off; automatic on the settings", letter="b", words="cache_control"
        ),
        Key("", "edit.ttl", "breakpoint for 1 hour or 5 minutes", letter="h", words="ttl cache_control"),
        Key("", "edit.clear_at", "clear_at on or off", letter="r", words="reminder turn-scoped"),
        Key("u ctrl+z", "edit.undo", "undo"),
        Key("ctrl+y", "edit.redo", "redo"),
    ],
    "Send": [
        Key("s", "send.send", "send; after a reply, ask again", unless=_HELD, words="regenerate retry resend submit"),
        Key("escape", "send.cancel", "cancel the send, and keep what has arrived", _only(Mode.SENDING)),
        Key(
            RERUN_KEY,
            "send.rerun",
            "rerun from here, and keep the rest as a branch",
            unless=_HELD,
            words="regenerate retry fork",
        ),
        Key(
            CHAT_KEY,
            "send.say",
            "type the next turn or the tool results, and send",
            frozenset({Mode.BROWSING, Mode.SENDING}),
            unless=_HELD,
            words="chat message prompt",
        ),
        Key(REPEAT_KEY, "experiment.repeat", "repeat and compare: draft against original"),
        Key("", "send.count", "ask the API for the exact token count", letter="#"),
        Key(
            "p",
            "send.simulate",
            "play the model: write the reply by hand",
            unless=_HELD,
            words="rehearse simulate mock dry run",
        ),
    ],
    "Debug": [
        Key(
            "s",
            "debug.release",
            "send the held request or reply, as it now stands",
            needs=_HELD,
            words="continue resume release",
        ),
        Key(
            "r",
            "debug.ask_again",
            "discard the held reply, and ask again",
            needs=(*_HELD, Fact.REPLY_HELD),
            words="regenerate retry",
        ),
        Key(
            "p", "debug.answer", "play the model: write the held call's reply by hand", needs=_HELD, words="answer mock"
        ),
        Key(
            "h",
            "debug.policy",
            "choose what is held, or pick a held call",
            needs=(Fact.DEBUGGING,),
            unless=(Fact.TASK,),
            words="hold pause stop condition",
        ),
        Key("", "debug.edits", "list your edits, to drop or extend one", needs=(Fact.DEBUGGING,), letter="="),
        Key(
            "",
            "debug.output",
            "the command's whole output, and type to it",
            needs=(Fact.DEBUGGING,),
            letter="o",
            words="stdout stdin console",
        ),
    ],
    "Files": [
        Key("ctrl+s", "export.save", "save", ANY_MODE),
        Key(
            "W",
            "export.menu",
            "save as, or export: a web page, Python, curl…",
            letter="x",
            words="share redact download svg html markdown",
        ),
        Key(
            "",
            "export.copy",
            "copy the row's JSON, or on the right its text",
            ON_THE_REQUEST,
            letter="y",
            words="yank clipboard",
        ),
        Key("o", "files.open", "open a file, an example or a lesson", words="new load paste import"),
        Key("", "files.sessions", "list Claude Code's sessions, with their costs"),
        Key("?", "view.help", "help", NOT_TYPING, words="keys"),
        Key("ctrl+p", "view.palette", "find any action by name", NOT_TYPING),
        Key("q", "app.quit", "quit", NOT_TYPING, words="exit"),
    ],
    "Lesson": [
        Key("space", "lesson.step(1)", "next step", needs=(Fact.LESSON,)),
        Key("backspace", "lesson.step(-1)", "previous step", needs=(Fact.LESSON,)),
        Key("h", "lesson.hint", "hint", needs=(Fact.TASK,)),
        Key("!", "lesson.solution", "solution", needs=(Fact.TASK,)),
    ],
}
ALL_KEYS = [key for keys in KEYS.values() for key in keys]
# The row's menu. Its first entry, which Enter takes, is harmless. A letter that is not listed here comes last.
_MENU_ORDER = {letter: place for place, letter in enumerate("yevd+[]tbhrgwsx")}
MENU = sorted((key for key in ALL_KEYS if key.letter), key=lambda key: _MENU_ORDER.get(key.letter, len(_MENU_ORDER)))
_KEYS_BY_ACTION = {key.action: key for key in ALL_KEYS}


def key_for(action: str) -> Key:
    """The row of an action, as the table spells it."""
    return _KEYS_BY_ACTION[action]


def is_spare_capital(name: str) -> bool:
    return len(name) == 1 and name.isupper() and not any(name in key.keys.split() for key in ALL_KEYS)


def symbol(name: str) -> str:
    return _SYMBOLS.get(name, name)


def shown(key: Key) -> list[str]:
    """The keys of an action as the user reads them. Of one that is only in the row's menu, the two to press in turn."""
    if key.letter and not key.keys:
        return [f"{MENU_KEY} {key.letter}"]
    return [symbol(name) for name in key.keys.split()]
