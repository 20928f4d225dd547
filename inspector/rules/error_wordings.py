"""Finds the rules behind an error of the API that comes without its request, by the error's words alone."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import cache
from typing import NamedTuple

from inspector.api.models import Feature, load_catalog
from inspector.api.path import Path, find_path, without_indices
from inspector.base.errors import InputError
from inspector.base.jsontext import loads_or_none
from inspector.base.regex import Regex
from inspector.base.values import dig, objects
from inspector.lineage.origins import Origins
from inspector.logs.foreign import UnknownFormat
from inspector.prompt.prompt import Prompt
from inspector.rules.api_types import PARAMETERS
from inspector.rules.engine import check
from inspector.rules.examples import Example
from inspector.rules.families import schemas, shape, support, thinking
from inspector.rules.registry import RULES
from inspector.rules.replies import RecordedReplies
from inspector.rules.rule import Finding, Rule

# As the SDKs print it: `Error code: 400 - {…}` in Python, `400 {…}` in TypeScript.
_STATUS = Regex(r"(?:Error code: |Error: |^[ \t]*)[45]\d\d(?: -|:)? +(?=\S)", re.MULTILINE)
_BODY = Regex(r"""\s*\{(?=.{0,200}?\berror\b)""", re.DOTALL)
_MESSAGE = Regex(r"""\bmessage['"]?\s*:\s*(['"])((?:(?!\1)[^\\]|\\.)*+)""", re.DOTALL)
_IS_REQUEST = Regex(r"""\A\s*[\[{].*?["'](?:role|messages)["']\s*:""", re.DOTALL)
_ESCAPE = Regex(r"\\(u[0-9a-fA-F]{4}|.)")
_PLACE = Regex(r"(?P<place>[a-z_]+(?:\.[\w-]+)*): (?=\S)")
_SENTENCE = Regex(r"\s*[^\s{\[]+(?: \S+){2}")
_ANY_INDEX = Regex(r"\.[A-Z]\b")  # as in `messages.N.content`
_WORD = Regex(r"\b[a-z_]+\b")  # an id, with its digits, is none
_MODEL = Regex(r"claude-[\w.-]+|\{\w+\}")
# The validator's phrases, which say nothing without their place.
_STOCK = Regex(
    r"(?P<extra>Extra inputs are not permitted)|Field required|Input (?:should|does not match|tag)"
    r"|(?:String|List|Value) should|Unable to extract tag"
)
_LONGEST_TEXT = 200_000  # characters: room for any traceback
_LONGEST_SENTENCE = 2_000
_TELLING = 14  # words of a wording, past which it has often been reworded
_OWN_STEPS = 4  # of a place: those before them say only what holds the block, such as a tool result
_ENOUGH = 0.8  # of those words: the rest are names and figures that differ from case to case

# Where these features stand, since their wording in `models.toml` leaves the place open.
_FEATURE_PLACES = {"clear-at": "messages.clear_at", "message-effort": "messages.output_config"}


class Cause(NamedTuple):
    rule: Rule
    feature: Feature | None = None  # that the request used, where the words tell


class ExplainedError(NamedTuple):
    words: str
    causes: list[Cause]  # several if they share the words, and none if no rule has them


class _Wording(NamedTuple):
    cause: Cause
    place: Path
    sentence: str


def explain_error(text: str) -> ExplainedError | None:
    """What a pasted error means, or None if the text is no error of the API."""
    if len(text) > _LONGEST_TEXT or _IS_REQUEST.match(text):
        return None
    printed = _printed_words(text)
    words = " ".join((printed or text).split())
    if printed is None and (len(words) > _LONGEST_SENTENCE or "\n\n" in text.strip() or words.startswith(("{", "["))):
        return None
    causes = _causes(words[:_LONGEST_SENTENCE])
    place, _ = _split(words)
    if causes or printed or (place and place[0] in PARAMETERS and "\n" not in text.strip()):
        return ExplainedError(words, causes)
    return None


def unreadable(problem: InputError, text: str) -> InputError:
    """The error for an unreadable text. For one sentence, which may be the API's, it adds that no rule has it."""
    if not isinstance(problem, UnknownFormat) or "\n" in text.strip() or not _SENTENCE.match(text):
        return problem
    return InputError(f"no rule has these words, and this is {problem.cause}", file=problem.file)


def _printed_words(text: str) -> str | None:
    """The API's own sentence within an exception, a traceback or an error's JSON."""
    statuses = list(_STATUS.finditer(text))
    start = statuses[-1].end() if statuses else 0  # a traceback ends with the error that was not handled
    if not statuses and not _BODY.match(text):
        return None
    if message := _MESSAGE.search(text, start):
        return _ESCAPE.sub(_escaped_character, message[2].replace("\n", ""))  # a terminal may have wrapped it
    if statuses and "Error" in statuses[-1][0]:
        return text[start:].partition("\n")[0]
    return text[start:] if statuses and _causes(text[start:][:_LONGEST_SENTENCE]) else None


def _escaped_character(escape: re.Match[str]) -> str:
    return str(loads_or_none(f'"{escape[0]}"') or escape[1])


def _split(words: str) -> tuple[Path, str]:
    """The place that an error starts with, without its indices, and the sentence after it."""
    named = _PLACE.match(words)
    if named is None:
        return (), words
    place = without_indices(find_path(_ANY_INDEX.sub("", named["place"])) or ())
    if place[:1] == ("output_format",) and len(place) > 1:  # its older name
        place = ("output_config", "format", *place[1:])
    return place, words[named.end() :]


@cache
def _wordings() -> list[_Wording]:
    return [_Wording(cause, *_split(words)) for cause, words in _known_errors()]


def _known_errors() -> Iterator[tuple[Cause, str]]:
    catalog = load_catalog()
    for name, feature in catalog.features.items():
        if feature.without_beta:
            words = feature.without_beta.replace("{path}", _FEATURE_PLACES.get(name, "messages"))
            yield Cause(support.missing_beta, feature), words.replace(".{type}", "")
        if feature.without_model:
            yield Cause(support.unsupported_by_model, feature), feature.without_model
    for model in catalog.models.values():
        for name, words in model.api_messages.items():
            is_feature = name in catalog.features
            yield Cause(support.unsupported_by_model if is_feature else thinking.thinking_mode), words
    for rule in RULES.values():
        for words in api_messages(rule):
            yield Cause(rule), words


def api_messages(rule: Rule) -> list[str]:
    """What the API says to a rule's failing examples, as far as its wording is known."""
    examples = (rule.failing, *rule.also_failing)
    messages = (finding.api_message for example in examples for finding in _findings_of(rule, example))
    return list(dict.fromkeys(filter(None, messages)))


def _findings_of(rule: Rule, example: Example) -> list[Finding]:
    """What one rule finds in an example, given the thinking and the reply of the request before it."""
    request = example.request()
    origins = Origins()
    replies = RecordedReplies()
    if example.after:
        earlier = example.after.request(request.pool)
        origins.learn(origins.presumed(1, earlier, request))
        if reply := objects(dig(example.after.response, "content")):
            replies.add(reply, Prompt(earlier).step.loose_key)
    prompt = Prompt(request)
    return check(prompt, origins.lost(prompt), ignore=RULES.keys() - {rule.name}, replies=replies)


def _causes(words: str) -> list[Cause]:
    place, sentence = _split(words)
    if stock := _STOCK.match(sentence):
        alike = [known for known in _wordings() if _is_same_phrase(known, place, sentence)]
        return _one_for_each_rule(alike) or _by_place(place, is_extra=bool(stock["extra"]))
    scored = [(_likeness(known, place, sentence), known) for known in _wordings() if not _STOCK.match(known.sentence)]
    best = max(score for score, _ in scored)
    return _one_for_each_rule([known for score, known in scored if score == best and any(score)])


def _one_for_each_rule(wordings: list[_Wording]) -> list[Cause]:
    causes: dict[Rule, Cause] = {}
    for wording in wordings:
        causes.setdefault(wording.cause.rule, wording.cause)
    return list(causes.values())


def _is_same_phrase(known: _Wording, place: Path, sentence: str) -> bool:
    """Whether a stock phrase is said of the same field. People often copy only the end of a place."""
    ours = known.sentence.rstrip("….")
    if not place or not known.place or not (sentence.startswith(ours) or ours.startswith(sentence)):
        return False
    if len(place) == 1 and place[0] not in PARAMETERS:
        return known.place[-1:] == place and known.cause.feature is not None
    if known.cause.feature and place[0] == "thinking":  # the API puts the mode among the steps
        return known.place == (place[0], place[-1])
    return known.place[-_OWN_STEPS:] == place[-_OWN_STEPS:]


def _by_place(place: Path, is_extra: bool) -> list[Cause]:
    """The general rule for a stock phrase at that place."""
    match place:
        case ():
            return [Cause(shape.unknown_parameter), Cause(support.missing_beta)] if is_extra else []
        case ("tools", *_) if "input_schema" in place:
            return [Cause(schemas.input_schema)]
        case ("tools", *_):
            return [Cause(shape.unknown_tool_option if is_extra else shape.tool_shape)]
        case ("messages", "content", _, *_):
            return [Cause(shape.unknown_content if is_extra else shape.block_shape)]
        case ("messages", *_):
            return [Cause(shape.unknown_content if is_extra else shape.message_shape)]
    return [Cause(shape.unknown_parameter if is_extra else shape.request_shape)]


def _words_of(sentence: str) -> list[str]:
    return _WORD.findall(_MODEL.sub("", sentence).lower())


def _likeness(known: _Wording, place: Path, sentence: str) -> tuple[float, bool]:
    """How well the words agree, and then whether the section does. All zero if they agree too little."""
    ours = _words_of(known.sentence)[:_TELLING]
    theirs = _words_of(sentence)
    same_section = known.place[:1] == place[:1]
    if len(ours) < 3:  # as in `model: claude-…`
        is_placed_alike = same_section if known.place else bool(ours)
        is_alike = is_placed_alike and ours == theirs
        return float(is_alike), is_alike
    blocks = SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
    shared = sum(block.size for block in blocks)
    if shared < _ENOUGH * min(len(ours), max(len(theirs), _TELLING // 2)):  # the paste may be cut short
        return 0, False
    return shared * shared / len(ours), same_section
