"""Which keys the footer offers."""

from typing import NamedTuple

from inspector.tui.keys import MENU_KEY, Fact, Key, Mode, Situation, key_for
from inspector.tui.widgets.hints import NEW_LINE, KeyHint


class FooterEntry(NamedTuple):
    actions: str  # as the table of keys spells them, separated by spaces
    word: str
    needs: tuple[Fact, ...] = ()  # to be worth the room; the key must also apply
    only_in: Mode | None = None


# The first ones are the last to be dropped when room is short.
ENTRIES = (
    FooterEntry("edit.accept", "done"),
    FooterEntry("edit.close_editor", "leave"),
    FooterEntry("send.cancel", "cancel"),
    FooterEntry("fix.decide(True)", "apply"),
    FooterEntry("fix.decide(False)", "cancel"),
    FooterEntry("view.end_comparison", "back"),
    FooterEntry("navigation.move(-1) navigation.move(1)", "scroll", only_in=Mode.COMPARING),
    FooterEntry("debug.release", "send on"),
    FooterEntry("edit.edit", "edit", (Fact.REPLY_HELD,)),
    FooterEntry("debug.ask_again", "ask again"),
    FooterEntry("fix.fix", "fix", (Fact.FIXABLE, Fact.HELD)),
    FooterEntry("fix.cure", "fix", (Fact.HELD,)),
    FooterEntry("debug.answer", "reply by hand"),
    FooterEntry("debug.policy", "hold"),
    FooterEntry("debug.output", "output"),
    FooterEntry("navigation.present", "present", (Fact.TRAVELLING,)),
    FooterEntry("lesson.step(1)", "next", (Fact.NARRATING,)),
    FooterEntry("lesson.hint", "hint"),
    FooterEntry("lesson.solution", "solution"),
    FooterEntry("lesson.step(1)", "next", (Fact.TASK,)),
    FooterEntry("search.step(-1) search.step(1)", "match", (Fact.SEARCHED,)),
    FooterEntry("send.rerun", "rerun from here", (Fact.REWRITTEN,)),
    FooterEntry("send.say", "chat", (Fact.WAITS_FOR_USER,)),
    FooterEntry("send.say", "give results", (Fact.WAITS_FOR_RESULTS,)),
    FooterEntry("view.compare", "compare", (Fact.REPLACED,)),
    FooterEntry("send.send", "ask again", (Fact.REPLIED,)),
    FooterEntry("edit.add", "add", (Fact.REPLIED,)),
    FooterEntry("edit.edit", "edit", (Fact.REPLIED,)),
    FooterEntry("view.cycle", "view", (Fact.REPLIED,)),
    FooterEntry("fix.fix", "fix", (Fact.FIXABLE,)),
    FooterEntry("fix.cure", "fix"),
    FooterEntry("panel.open", "explain", (Fact.MISSED,)),
    FooterEntry("navigation.request(-1) navigation.request(1)", "request"),
    FooterEntry("fix.next_error", "trouble", (Fact.TROUBLED, Fact.RECORDED)),
    FooterEntry("navigation.table", "story", (Fact.RECORDED, Fact.LOG)),
    FooterEntry("navigation.miss(1)", "miss", (Fact.RECORDED,)),
    FooterEntry("search.source", "source", (Fact.SPOKE, Fact.RECORDED)),
    FooterEntry("panel.open", "panel", (Fact.RECORDED,)),
    FooterEntry("navigation.subagent", "subagent", (Fact.SUBAGENTS,)),
    FooterEntry("edit.edit", "edit"),
    FooterEntry("edit.add", "add"),
    FooterEntry("view.menu", "menu"),
    FooterEntry("view.cycle", "view", (Fact.NARROW,)),
    FooterEntry("send.send", "send"),
    FooterEntry("send.say", "chat"),
    FooterEntry("edit.undo", "undo", (Fact.EDITED,)),
    FooterEntry("export.save", "save", (Fact.EDITED,)),
    FooterEntry("navigation.turn(-1) navigation.turn(1)", "turn"),
    FooterEntry("search.ask", "search"),
    FooterEntry("panel.open", "panel"),
    FooterEntry("navigation.table", "story", (Fact.LOG,)),
    FooterEntry("view.compare", "diff", (Fact.LOG,)),
    FooterEntry("view.cycle", "view"),
    FooterEntry("files.open", "open"),
    FooterEntry("view.palette", "all actions"),
    FooterEntry("view.help", "help"),
    FooterEntry("app.quit", "quit"),
)
_NEVER_DROPPED = ("s", "i", "?", "q")


def footer_hints(situation: Situation) -> list[KeyHint]:
    hints: dict[str, KeyHint] = {}  # a key has the first word that applies
    for entry in ENTRIES:
        keys = [key_for(action) for action in entry.actions.split()]
        is_wanted = situation.facts.issuperset(entry.needs) and entry.only_in in (None, situation.mode)
        if is_wanted and all(key.applies(situation) for key in keys):
            hint = _hint(keys, entry.word)
            hints.setdefault(hint.keys, hint)
    listed = list(hints.values())
    if situation.mode is Mode.TYPING:
        listed.insert(1, NEW_LINE)
    return listed


def _hint(keys: list[Key], word: str) -> KeyHint:
    if not keys[0].keys:
        return KeyHint(f"{MENU_KEY} {keys[0].letter}", word, in_turn=True)
    names = " ".join(key.keys.split()[0] for key in keys)
    return KeyHint(names, word, stays=names in _NEVER_DROPPED)
