"""Makes the user's change in a value that the agent has meanwhile changed elsewhere."""

from inspector.api.identity import normal
from inspector.api.message import Message
from inspector.base.jsontext import dumps
from inspector.base.matching import Gap, gaps
from inspector.base.regex import Regex
from inspector.base.values import Json, Object
from inspector.lineage.similarity import CLOCK

_WORD = Regex(r"\s*\S+|\s+")  # with the space before it, or any two texts would have their spaces in common
_WORDS_IN_STEP = 6
_JSON_WORD = Regex(r'(?:[^\s"\\])+|\\.')


def merged(current: Json, old: Json, new: Json) -> Json:
    """`current` with the change from `old` to `new`. None if both changed the same words, item or member."""
    if current in (old, new):
        return new
    if all(isinstance(value, str) for value in (current, old, new)):
        return _merged_text(current, old, new)
    if all(isinstance(value, list) for value in (current, old, new)):
        return _merged_items(current, old, new)
    if all(isinstance(value, dict) for value in (current, old, new)):
        return _merged_members(current, old, new)
    return None


def differ_by_clocks(then: Message, now: Message) -> bool:
    """Whether two messages say the same, apart from dates and times."""
    return then.role == now.role and _without_clocks(then) == _without_clocks(now)


def _without_clocks(message: Message) -> list[str]:
    words = _JSON_WORD.findall(dumps(normal([block.value for block in message.blocks])))
    return [word for word in words if not CLOCK.search(word)]


def _merged_text(current: str, old: str, new: str) -> str | None:
    old_words, our_words, their_words = map(_WORD.findall, (old, new, current))
    ours = list(gaps(old_words, our_words, _WORDS_IN_STEP))
    theirs = list(gaps(old_words, their_words, _WORDS_IN_STEP))
    is_another_text = 2 * sum(len(gap.old) for gap in theirs) > len(old_words)
    if is_another_text or any(_clash(one, other) for one in ours for other in theirs):
        return None
    changes = [(gap.old, our_words[gap.new.start : gap.new.stop]) for gap in ours]
    changes += [(gap.old, their_words[gap.new.start : gap.new.stop]) for gap in theirs]
    for replaced, words in sorted(changes, key=lambda change: (change[0].start, change[0].stop), reverse=True):
        old_words[replaced.start : replaced.stop] = words
    return "".join(old_words)


def _clash(one: Gap, other: Gap) -> bool:
    """Whether two changes touch the same words. Two additions at one place can both be made."""
    return one.old.start < other.old.stop and other.old.start < one.old.stop


def _merged_members(current: Object, old: Object, new: Object) -> Object | None:
    members = dict(current)
    for key in old | new:
        if old.get(key) == new.get(key):
            continue
        member = new.get(key)
        if current.get(key) not in (old.get(key), member):
            member = merged(current.get(key), old.get(key), member)
            if member is None:
                return None
        if key in new:
            members[key] = member
        else:
            members.pop(key, None)
    return members


def _merged_items(current: list[Json], old: list[Json], new: list[Json]) -> list[Json] | None:
    items = list(current)
    changes = list(gaps(list(map(dumps, old)), list(map(dumps, new))))
    for gap in reversed(changes):
        before = old[gap.old.start : gap.old.stop]
        after = new[gap.new.start : gap.new.stop]
        wanted = normal(before)
        starts = (gap.old.start, *range(len(items)))  # where it was, if it is still there
        start = next((at for at in starts if normal(items[at : at + len(before)]) == wanted), None)
        if start is None:  # the agent has changed these items too, so each is merged where it stood
            if len(current) != len(old) or len(after) < len(before):
                return None
            start = gap.old.start
            both = list(map(merged, items[start:], before, after))
            if None in both:
                return None
            after = both + after[len(before) :]
        items[start : start + len(before)] = after
    return items
