"""The one table of keys. The bindings, the footer, the help, the command palette and the manual all come from it."""

from typing import NamedTuple


class Key(NamedTuple):
    keys: str  # separated by spaces
    action: str
    help: str
    needs: str = "browsing"  # conditions, as `Desk.conditions` names them


KEYS: dict[str, list[Key]] = {
    "Move": [
        Key("down j", "move(1)", "next row"),
        Key("up k", "move(-1)", "previous row"),
        Key("pagedown ctrl+d", "page(1)", "page down"),
        Key("pageup ctrl+u", "page(-1)", "page up"),
        Key("home g", "edge(-1)", "first row"),
        Key("end G", "edge(1)", "last row"),
        Key("enter", "fold(None)", "open or fold the row"),
        Key("right l", "fold(True)", "open the row"),
        Key("left h", "fold(False)", "fold the row"),
        Key("[", "turn(-1)", "what the model saw at the reply before", "idle"),
        Key("]", "turn(1)", "what the model saw at the reply after", "idle"),
        Key("tab", "problems", "between the view and the problems; Enter there explains one"),
        Key("x", "next_error", "next error, here or in a later request", "idle"),
        Key(":", "go_to", "go to a path, a pasted API error or #request", "idle"),
        Key("/", "search", "search the whole log", "idle"),
        Key("n", "match(1)", "next match", "idle"),
        Key("N", "match(-1)", "previous match", "idle"),
        Key("escape", "escape", "close the editor, cancel a send, or return to the present", ""),
    ],
    "View": [
        Key("z", "zoom", "zoom one side, then the other"),
        Key("p", "plain", "only what reaches the model"),
        Key("t", "tools", "tools and effort in force at the cursor"),
        Key("T", "tokens", "where the tokens go"),
        Key("w", "why", "what the cache did, and why"),
        Key("d", "diff", "compare with another request, or show the edits", "idle"),
        Key("ctrl+t", "theme", "dark or light theme", ""),
    ],
    "Log": [
        Key(",", "step(-1)", "previous request", "idle log"),
        Key(".", "step(1)", "next request", "idle log"),
        Key("<", "far_request(0)", "first request", "idle log"),
        Key(">", "far_request(-1)", "last request", "idle log"),
        Key("m", "miss(1)", "next cache miss", "idle log"),
        Key("M", "miss(-1)", "previous cache miss", "idle log"),
        Key("v", "requests", "table of requests, with totals", "idle"),
        Key("c", "conversation", "filter by conversation", "idle log"),
        Key("F", "follow", "stick to the newest request of a growing log", "idle"),
    ],
    "Edit": [
        Key("e", "edit(False)", "edit the row, as plain text if it is one text", "idle"),
        Key("E", "edit(True)", "edit the row as JSON", "idle"),
        Key("S", "settings", "edit the settings: model, effort, betas…", "idle"),
        Key("ctrl+e", "external(False)", "edit the row in $EDITOR", "idle"),
        Key("ctrl+r", "external(True)", "edit the whole request in $EDITOR", "idle"),
        Key("a", "add", "add a turn, system message, tool change or effort change", "idle"),
        Key("f", "fix", "fix a problem, after showing the diff", "idle"),
        Key("D delete", "change('delete')", "delete", "idle"),
        Key("C", "change('duplicate')", "duplicate", "idle"),
        Key("J", "change('down')", "move down", "idle"),
        Key("K", "change('up')", "move up", "idle"),
        Key("X", "change('cut')", "cut the conversation after this message", "idle"),
        Key("b", "change('breakpoint')", "breakpoint on or off; on the settings, the automatic one", "idle"),
        Key("B", "change('ttl')", "breakpoint for 1 hour or 5 minutes", "idle"),
        Key("r", "change('clear_at')", "clear_at on or off", "idle"),
        Key("u ctrl+z", "undo", "undo", "idle"),
        Key("U ctrl+y", "redo", "redo", "idle"),
    ],
    "Send": [
        Key("s", "send", "send", "idle"),
        Key("A", "append", "append the reply, and answer its tool calls", "idle"),
        Key("i", "chat", "type a user turn and send", "idle"),
        Key("#", "count", "ask the API for the exact token count", "idle"),
        Key("R", "rehearse", "rehearse: put the draft on the timeline without sending", "idle"),
    ],
    "Files": [
        Key("ctrl+s", "save", "save", ""),
        Key("W", "export", "save as, or export: JSON, Python, curl, Markdown, SVG", "idle"),
        Key("y", "copy", "copy the row's JSON, or its text if only the right side shows"),
        Key("o", "open", "open a file, an example or a lesson", "idle"),
        Key("? f1", "help", "help"),
        Key("ctrl+p", "app.command_palette", "command palette"),
        Key("q", "app.quit", "quit"),
    ],
    "Lesson": [
        Key("space", "lesson_step(1)", "next step", "idle lesson"),
        Key("backspace", "lesson_step(-1)", "previous step", "idle lesson"),
        Key("H", "hint", "hint", "idle task"),
        Key("!", "solution", "solution", "idle task"),
    ],
}
ALL_KEYS = [key for keys in KEYS.values() for key in keys]

# The footer: actions, a word for them, and when they are worth the room. The first ones are the last to be dropped.
FOOTER: list[tuple[tuple[str, ...], str, str]] = [
    (("escape",), "done", "typing"),
    (("save",), "save", "typing"),
    (("escape",), "cancel", "sending"),
    (("escape",), "present", "travelling"),
    (("lesson_step(1)",), "next", "narrating"),
    (("hint",), "hint", ""),
    (("solution",), "solution", ""),
    (("lesson_step(1)",), "lessons", "task"),
    (("append",), "append reply", "replied"),
    (("fix",), "fix", "fixable"),
    (("step(-1)", "step(1)"), "request", ""),
    (("miss(1)",), "miss", "recorded"),
    (("why",), "why", "missed"),
    (("edit(False)",), "edit", ""),
    (("add",), "add", ""),
    (("zoom",), "side", "narrow"),
    (("send",), "send", ""),
    (("undo",), "undo", "edited"),
    (("turn(-1)", "turn(1)"), "turn", ""),
    (("chat",), "chat", ""),
    (("search",), "search", ""),
    (("tools",), "tools", ""),
    (("requests",), "table", "log"),
    (("diff",), "diff", "log"),
    (("plain",), "plain", ""),
    (("zoom",), "zoom", "wide"),
    (("open",), "open", ""),
]
FOOTER_END: list[tuple[tuple[str, ...], str, str]] = [(("help",), "help", ""), (("app.quit",), "quit", "")]

_NAMES = {"down": "↓", "up": "↑", "left": "←", "right": "→", "escape": "esc", "pagedown": "pgdn", "pageup": "pgup"}


def shown(key: Key) -> list[str]:
    return [_NAMES.get(name, name) for name in key.keys.split()]


def hints(table: list[tuple[tuple[str, ...], str, str]], conditions: set[str]) -> list[tuple[str, str]]:
    """The keys and their word, for the entries that apply now."""
    by_action = {key.action: key for key in ALL_KEYS}
    return [
        (" ".join(shown(by_action[action])[0] for action in actions), word)
        for actions, word, when in table
        if conditions.issuperset(f"{when} {by_action[actions[0]].needs}".split())
    ]
