"""Which keys the footer offers."""

from typing import NamedTuple

from inspector.tui.keys import ALL_KEYS
from inspector.tui.modes import Fact, Mode, Situation
from inspector.tui.widgets.hints import KeyHint


class FooterEntry(NamedTuple):
    actions: str  # as the table of keys spells them, separated by spaces
    word: str
    needs: tuple[Fact, ...] = ()  # to be worth the room; the key must also apply
    only_in: Mode | None = None


# The first ones are the last to be dropped when room is short.
ENTRIES = (
    FooterEntry("typing.close", "done"),
    FooterEntry("sending.cancel", "cancel"),
    FooterEntry("fixing.decide(True)", "apply"),
    FooterEntry("fixing.decide(False)", "cancel"),
    FooterEntry("comparing.end", "back"),
    FooterEntry("moving.move(-1) moving.move(1)", "scroll", only_in=Mode.COMPARING),
    FooterEntry("debugging.release", "let go"),
    FooterEntry("fixing.fix", "fix", (Fact.FIXABLE, Fact.HELD)),
    FooterEntry("advising.cure", "remedy", (Fact.HELD,)),
    FooterEntry("debugging.answer", "answer"),
    FooterEntry("debugging.policy", "hold"),
    FooterEntry("debugging.edits", "edits"),
    FooterEntry("debugging.output", "output"),
    FooterEntry("moving.present", "present", (Fact.TRAVELLING,)),
    FooterEntry("teaching.step(1)", "next", (Fact.NARRATING,)),
    FooterEntry("teaching.hint", "hint"),
    FooterEntry("teaching.solution", "solution"),
    FooterEntry("teaching.step(1)", "next", (Fact.TASK,)),
    FooterEntry("searching.step(-1) searching.step(1)", "match", (Fact.SEARCHED,)),
    FooterEntry("chatting.append", "append reply", (Fact.REPLIED,)),
    FooterEntry("fixing.fix", "fix", (Fact.FIXABLE,)),
    FooterEntry("advising.cure", "remedy"),
    FooterEntry("requests.step(-1) requests.step(1)", "request"),
    FooterEntry("requests.miss(1)", "miss", (Fact.RECORDED,)),
    FooterEntry("viewing.why", "why", (Fact.MISSED,)),
    FooterEntry("advising.list", "savings", (Fact.MISSED,)),
    FooterEntry("accounting.bill", "cost", (Fact.RECORDED,)),
    FooterEntry("delegating.subagent", "subagent", (Fact.SUBAGENTS,)),
    FooterEntry("requests.table", "table", (Fact.RECORDED, Fact.LOG)),
    FooterEntry("typing.edit", "edit"),
    FooterEntry("adding.menu", "add"),
    FooterEntry("viewing.zoom", "side", (Fact.NARROW,)),
    FooterEntry("sending.send", "send"),
    FooterEntry("changing.undo", "undo", (Fact.EDITED,)),
    FooterEntry("saving.save", "save", (Fact.EDITED,)),
    FooterEntry("moving.turn(-1) moving.turn(1)", "turn"),
    FooterEntry("chatting.say", "chat"),
    FooterEntry("searching.ask", "search"),
    FooterEntry("viewing.in_force", "in force"),
    FooterEntry("requests.table", "table", (Fact.LOG,)),
    FooterEntry("comparing.compare", "diff", (Fact.LOG,)),
    FooterEntry("accounting.context", "tokens"),
    FooterEntry("viewing.json", "JSON"),
    FooterEntry("viewing.plain", "plain"),
    FooterEntry("opening.open", "open"),
)
LAST_ENTRIES = (FooterEntry("viewing.help", "help"), FooterEntry("app.quit", "quit"))

_KEY_FOR = {key.action: key for key in ALL_KEYS}


def footer_hints(entries: tuple[FooterEntry, ...], situation: Situation) -> list[KeyHint]:
    hints = []
    for entry in entries:
        keys = [_KEY_FOR[action] for action in entry.actions.split()]
        is_wanted = situation.facts.issuperset(entry.needs) and entry.only_in in (None, situation.mode)
        if is_wanted and all(key.applies(situation) for key in keys):
            first_names = [key.keys.split()[0] for key in keys]
            hints.append(KeyHint(" ".join(first_names), entry.word))
    return list(dict.fromkeys(hints))
