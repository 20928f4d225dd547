"""Which keys the footer offers."""

from collections.abc import Sequence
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
    FooterEntry("fix.remedy", "fix", (Fact.HELD,)),
    FooterEntry("debug.answer", "reply by hand"),
    FooterEntry("debug.policy", "hold"),
    FooterEntry("debug.output", "output"),
    FooterEntry("navigation.present", "present", (Fact.TRAVELLING,)),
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
    FooterEntry("fix.remedy", "fix"),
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
# Keys that are only worth the room when a step of a lesson names them.
_FOR_STEPS = (
    FooterEntry("navigation.move(-1) navigation.move(1)", "move"),
    FooterEntry("navigation.fold(None)", "open"),
    FooterEntry("navigation.miss(1)", "miss"),
    FooterEntry("fix.next_error", "trouble"),
    FooterEntry("fix.problems", "problems"),
    FooterEntry("experiment.why", "why"),
    FooterEntry("edit.delete", "the row"),
    FooterEntry("edit.edit_json", "edit JSON"),
    FooterEntry("edit.move(-1)", "move up"),
    FooterEntry("edit.move(1)", "move down"),
    FooterEntry("edit.breakpoint", "breakpoint"),
    FooterEntry("edit.ttl", "1h or 5m"),
)
_BACK = FooterEntry("lesson.step(-1)", "back")
_NEXT = FooterEntry("lesson.step(1)", "next")
_IN_A_TASK = (
    FooterEntry("lesson.hint", "hint"),
    FooterEntry("lesson.solution", "solution"),
    FooterEntry("edit.undo", "undo", (Fact.EDITED,)),
    FooterEntry("lesson.step(1)", "skip"),
)
_WAYS_OUT = (FooterEntry("view.help", "help"), FooterEntry("app.quit", "quit"))
_NEVER_DROPPED = ("s", "i", "?", "q")


def footer_hints(situation: Situation, step_keys: Sequence[str] = ()) -> list[KeyHint]:
    if Fact.LESSON in situation.facts and situation.mode is Mode.BROWSING:
        return _in_a_lesson(situation, step_keys)
    hints = _applying(ENTRIES, situation)
    if situation.mode is Mode.TYPING:
        hints.insert(1, NEW_LINE)
    return hints


def _in_a_lesson(situation: Situation, step_keys: Sequence[str]) -> list[KeyHint]:
    """The keys that go through the lesson, and those that its step names."""
    known = {hint.keys: hint for hint in _applying((*ENTRIES, *_FOR_STEPS), situation)}
    named = [known[keys] for keys in step_keys if keys in known]
    if Fact.SOLVED in situation.facts:
        return _applying((_NEXT, _BACK, *_WAYS_OUT), situation)
    if Fact.TASK in situation.facts:
        return [*named, *_applying((*_IN_A_TASK, *_WAYS_OUT), situation)]
    return [*_applying((_NEXT,), situation), *named, *_applying((_BACK, *_WAYS_OUT), situation)]


def _applying(entries: Sequence[FooterEntry], situation: Situation) -> list[KeyHint]:
    """The hints of the entries that apply. A key has the first word that does."""
    hints: dict[str, KeyHint] = {}
    for entry in entries:
        keys = [key_for(action) for action in entry.actions.split()]
        is_wanted = situation.facts.issuperset(entry.needs) and entry.only_in in (None, situation.mode)
        if is_wanted and all(key.applies(situation) for key in keys):
            hint = _hint(keys, entry.word)
            hints.setdefault(hint.keys, hint)
    return list(hints.values())


def _hint(keys: list[Key], word: str) -> KeyHint:
    if not keys[0].keys:
        return KeyHint(f"{MENU_KEY} {keys[0].letter}", word, in_turn=True)
    names = " ".join(key.keys.split()[0] for key in keys)
    return KeyHint(names, word, stays=names in _NEVER_DROPPED)
