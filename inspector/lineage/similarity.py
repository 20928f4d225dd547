"""How alike two prompts are. Each question that turns on that is answered here, and has its threshold here.

The thresholds differ because a wrong yes costs each asker something else. Linking two requests has other signs to go
by, so it is lenient. Blaming a miss on a value that varies, or advising to move text, has none, so it is strict.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Set
from enum import Enum, auto
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from inspector.api.message import Block, Message
from inspector.api.request import Request
from inspector.api.wording import common_start
from inspector.base.digest import digest
from inspector.base.regex import Regex
from inspector.prompt.head import system_prompt

# May one request continue another? Its messages may have gained text, so the shorter one is the measure.
_SAME_MESSAGE = 0.6  # of the shorter text's words: a timestamp or an injected reminder leaves more than this
_MESSAGE_COMPARED = 4_000  # characters, which is enough to judge that
# Is an agent that has started afresh at the same task? Added text may be another task, so it counts against.
_SAME_TASK = 0.5  # of the words of both texts: a date or a path in a prompt changes far fewer
_OPENING_COMPARED = 500  # words: a pasted document would drown those of the task
# Are two system prompts unrelated? That forbids a link, so they must share next to nothing.
_SHARED_PHRASES = 0.2  # of the shorter prompt's: a template keeps more, even where most of it is filled in
_PHRASE = 4  # words in a row, which unrelated texts seldom share
_SAME_EDGE = 40  # characters: more than the "You are a helpful assistant" with which many agents begin
_PROSE = 200  # characters: a shorter prompt may be reworded whole and remain one agent's
# Is it one prompt with a value that varies? That calls a new prompt a miss, so nearly all must be the same.
_VARYING_WORDS = 16  # a date in words, a time, a name and a few ids; more is another prompt
_VARYING_SHARE = 0.1  # of a short prompt's words, for the same reason
_OUTLINE_WORDS = 30  # enough to tell two prompts apart
_OUTLINE_CHARACTERS = 600  # in which to look for them, so that a long text costs no more than a short one
# Are they versions that one breakpoint could serve? The cache reads unbroken text, so this counts characters.
_SAME_VERSION = 0.8  # of a text: versions of one prompt, even where several agents share a preamble
WORTH_CACHING = 1_000  # characters: well under any model's minimum, which counts the tools too
_RUN = 200  # characters, by which texts are compared
_GROUPS_TRIED = 4  # a preamble that many agents share can outvote the right group, but only for a few of them
# Does one piece of code make these calls? That goes by how many prompts there are, whatever they say.
_MOST_PROMPTS = 4  # with one model and one set of tools: more are one template, filled in for each user

_WORD = Regex(r"\w+(?:[@./:+-]\w+)*")  # a date, an id or an address is one word
_LABELLED = Regex(r"[:=] ?(\w+)")  # as in "user: alice"
CLOCK = Regex(r"\d:\d\d|\d{4}-\d\d-\d\d|\d/\d\d?/\d\d")
_ROLE = Regex(
    r"(?![a-z ])(?:"  # no alternative begins so, and saying that makes the search three times as fast
    r"\b(?:You are (?:the|an?)|You(?: will)? (?:play|act as|speak for|represent)|Your (?:name|role) is"
    r"|(?:Du bist|Sie sind) (?:der|die|eine?)|Du (?:spielst|vertrittst)|(?:Tu es|Vous êtes) (?:le|la|une?)"
    r"|Eres (?:el|la|una?)|Você é (?:o|a|uma?)|Sei (?:il|la|una?)|Je bent (?:de|een)|(?:Ты|Вы) —)"
    r"((?: [^\W\d]+){1,3})"
    r"|(?:あなたは(?=\w{1,20}です)|你是|你扮演|당신은 (?=\w{1,20}입니다))([^\W\d]{1,20})"
    r")"
)


# The same message, or the same task.


def are_alike(one: Message | None, other: Message | None) -> bool:
    if one is None or other is None:
        return False
    if one.loose_key == other.loose_key:
        return True
    return _share_most_words(one.text, other.text)


def _share_most_words(one: str, other: str) -> bool:
    ours = set(one[:_MESSAGE_COMPARED].split())
    theirs = set(other[:_MESSAGE_COMPARED].split())
    return len(ours & theirs) >= _SAME_MESSAGE * min(len(ours), len(theirs))


def task_words(request: Request) -> frozenset[str]:
    """The words with which the user opens the conversation."""
    return frozenset(request.opening_words.split()[:_OPENING_COMPARED])


def overlap(ours: Set[str], theirs: Set[str]) -> float:
    """The share of all their words that both have."""
    return len(ours & theirs) / max(1, len(ours | theirs))


def is_same_task(ours: Set[str], theirs: Set[str]) -> bool:
    return overlap(ours, theirs) >= _SAME_TASK


def brief_words(request: Request) -> set[str]:
    """The words of the system prompt."""
    return set(_text_of(request).split())


def is_same_brief(ours: Set[str], theirs: Set[str]) -> bool:
    """Whether the words of two system prompts are mostly the same. Half will not do: side calls share a preamble."""
    return overlap(ours, theirs) > _SAME_TASK


# What two system prompts say about whether one agent, talking to one user, sent both.


class Systems:
    """The system prompts of two requests. Each question is worked out when it is asked."""

    def __init__(self, one: Request, other: Request) -> None:
        self._one = _text_of(one)
        self._other = _text_of(other)

    @property
    def share_most_words(self) -> bool:
        return bool(self._one) == bool(self._other) and _share_most_words(self._one, self._other)

    @cached_property
    def distance(self) -> int:
        """How many words only one of them has. Dates and times change within any conversation, and do not count."""
        ours, theirs = self._differing_lines
        differing = set(ours.split()) ^ set(theirs.split())
        return sum(1 for word in differing if not CLOCK.search(word))

    @cached_property
    def differ_in_role(self) -> bool:
        """Whether each says who the model is, in words that the other lacks."""
        ours, theirs = (set(_ROLE.findall(text)) for text in self._differing_lines)
        return bool(ours - theirs and theirs - ours)

    @cached_property
    def are_unrelated(self) -> bool:
        """Whether each is prose of its own, and not one template with other values in it."""
        shorter, longer = sorted((self._one, self._other), key=len)
        if not shorter or len(longer) < _PROSE or max(self._same_edges) >= min(_SAME_EDGE, len(shorter)):
            return False
        ours = _phrases(shorter)
        return len(ours & _phrases(longer)) <= _SHARED_PHRASES * len(ours)

    @cached_property
    def _same_edges(self) -> tuple[int, int]:
        """How many characters both begin with, and how many of the rest both end with."""
        start = common_start(self._one, self._other)
        return start, common_start(self._one[start:][::-1], self._other[start:][::-1])

    @cached_property
    def _differing_lines(self) -> tuple[str, str]:
        """Both texts from the first line that differs to the last, so that a clock in a long prompt costs little."""
        start, end = self._same_edges
        start = self._one.rfind("\n", 0, start) + 1
        line_end = self._one.find("\n", len(self._one) - end)
        end = 0 if line_end < 0 else len(self._one) - line_end
        return self._one[start : len(self._one) - end], self._other[start : len(self._other) - end]


def open_alike(one: str, other: str) -> bool:
    """Whether two system prompts begin with more of the same than unrelated ones do."""
    return common_start(one, other) >= _SAME_EDGE


def _text_of(request: Request) -> str:
    return "\n".join(block.text() for block in system_prompt(request).blocks)


def _phrases(text: str) -> set[tuple[str, ...]]:
    words = text.split()
    return set(zip(*(words[offset:] for offset in range(_PHRASE)), strict=False))


# One prompt with a value that varies, or the prompts of two agents.


class Variation(Enum):
    VALUES = auto()  # dates, ids or names
    FEW_WORDS = auto()  # which may be values, or may be another agent's role
    MUCH = auto()


def variation_of(old_text: str, new_text: str) -> Variation:
    old_words = Counter(_WORD.findall(old_text))
    new_words = Counter(_WORD.findall(new_text))
    differing = (old_words - new_words) + (new_words - old_words)
    allowed = min(_VARYING_WORDS, _VARYING_SHARE * new_words.total())
    if differing.total() > 2 * allowed:
        return Variation.MUCH
    prose = {word for word in differing if word.isalpha() and word.islower()}
    prose -= set(_LABELLED.findall(old_text + new_text))
    has_digits = any(character.isdigit() for word in differing for character in word)
    if has_digits or not prose:
        return Variation.VALUES
    return Variation.FEW_WORDS


def outlines_of(block: Block) -> tuple[int, int]:
    """The outlines of its start and of its end, since what varies is rarely at both.

    A block that is no text counts whole.
    """
    if block.type != "text":
        return block.loose_key, block.loose_key
    text = block.text()
    start = _WORD.findall(text[:_OUTLINE_CHARACTERS])
    end = _WORD.findall(text[-_OUTLINE_CHARACTERS:])
    return _outline(start), _outline(end[::-1])


def _outline(words: list[str]) -> int:
    """A key of ordinary words alone, which leaves out dates, ids and names."""
    ordinary = (word for word in words if word.isalpha() and not word[0].isupper())
    return digest(" ".join(islice(ordinary, _OUTLINE_WORDS)))


# The versions of one prompt, and the code that sends them.


def group_versions(texts: Iterable[str]) -> list[list[str]]:
    """The distinct texts that are versions of one prompt, in groups of two or more."""
    long_enough = [text for text in dict.fromkeys(texts) if len(text) >= WORTH_CACHING]
    close = _grouped(long_enough, _SAME_VERSION)
    # What is left may still share a part, as when long retrieved text follows the same instructions.
    loose = _grouped([group[0] for group in close if len(group) == 1], 0)
    return [group for group in close + loose if len(group) > 1]


class _Versions:
    """Texts that are like the first of them."""

    def __init__(self, text: str) -> None:
        self.texts = [text]
        self._backwards = text[::-1]
        self._lines = set(text.splitlines())

    def pieces(self) -> list[str]:
        """Its lines, and its runs of characters counted from either end: a change leaves most of them as they were."""
        text = self.texts[0]
        starts = range(0, len(text), _RUN)
        runs = [side[start : start + _RUN] for side in (text, self._backwards) for start in starts]
        return text.splitlines() + runs

    def shared_length(self, other: "_Versions") -> int:
        ends = common_start(self.texts[0], other.texts[0]) + common_start(self._backwards, other._backwards)
        return max(ends, sum(map(len, self._lines & other._lines)))


def _grouped(texts: list[str], share: float) -> list[list[str]]:
    """The texts in groups that share so much.

    Each text is compared only with the groups that have the most pieces of it, so the time is linear.
    """
    groups: list[list[str]] = []
    latest_with: dict[str, _Versions] = {}
    for text in texts:
        new = _Versions(text)
        pieces = new.pieces()
        votes = Counter(latest_with[piece] for piece in pieces if piece in latest_with)
        enough = max(WORTH_CACHING, share * len(text))
        for versions, _ in votes.most_common(_GROUPS_TRIED):
            if versions.shared_length(new) >= enough:
                versions.texts.append(text)
                break
        else:
            groups.append(new.texts)
            latest_with.update(dict.fromkeys(pieces, new))
    return groups


class Opening(NamedTuple):
    """What a conversation begins with. The numbers are loose keys."""

    model: str
    tools: int
    system: int


def agents_of(calls: Mapping[Opening, int]) -> dict[Opening, Hashable]:
    """For each opening, given how many calls have it, a key that those of one agent share.

    Single calls whose system prompt never recurs count as one agent that varies it, and so do many prompts with one
    model and one set of tools.
    """
    prompts = Counter((opening.model, opening.tools) for opening, count in calls.items() if count > 1)
    agents: dict[Opening, Hashable] = {}
    for opening, count in calls.items():
        template = (opening.model, opening.tools)
        is_own_agent = count > 1 and prompts[template] <= _MOST_PROMPTS
        agents[opening] = opening if is_own_agent else template
    return agents
