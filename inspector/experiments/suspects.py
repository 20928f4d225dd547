"""The parts of a request that may have caused a behaviour, and the request with some of them left out."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import takewhile

from msgspec import Struct

from inspector.advice.units import sentences
from inspector.api.edits import marker_for, marker_path, text_block
from inspector.api.message import THINKING, Block, Message, nested_blocks
from inspector.api.path import Path, blocks_path, prompt_order, section_of
from inspector.api.request import Request
from inspector.base.regex import Regex
from inspector.base.values import Json, Object, as_object, children, dig, without
from inspector.prompt.authorship import own_words, passages
from inspector.prompt.place import Place
from inspector.prompt.prompt import Prompt, takes_marker

BLANK = "[omitted]"  # stands where nothing is left, since the API takes no empty text
LONGEST_PART = 500  # characters: a longer paragraph, such as a file or a list, is cut

_PARAGRAPH_END = Regex(r"\n\s*\n")
# How a long paragraph is cut, best first: between lines or sentences, JSON's records or lines, clauses, and words.
_CUTS: tuple[Callable[[str], list[str]], ...] = (
    sentences,
    *(Regex(f"(?<={end})").split for end in (r"[}\]],|\\n", "[,;\uff0c\uff1b、]", r"\s")),
)
_RESULTS = ("tool_result", "mcp_tool_result")
_CITED = ("document", "search_result")
_ANCHORS = (0.25, 0.5, 0.75)  # shares of the prompt at which the control caches a prefix for the variants to read


# The parts


class Occurrence(Struct, frozen=True):
    """One place where a suspect stands."""

    block: Path  # the block or tool, or the section if that is a plain string
    title: str  # what that is, such as "result of search_kb"
    holder: Path  # the string, or the image or document
    span: tuple[int, int] | None = None  # within the string


class Suspect(Struct, frozen=True):
    """A paragraph, an image or a document. Its copies go with it, since any that stayed would say the same."""

    text: str
    occurrences: tuple[Occurrence, ...]

    @property
    def first(self) -> Occurrence:
        return self.occurrences[0]

    @property
    def blocks(self) -> list[Path]:
        return list(dict.fromkeys(occurrence.block for occurrence in self.occurrences))


def suspects_in(request: Request) -> list[Suspect]:
    """All that reaches the model and can be left out, in the order in which it is first read."""
    copies: dict[tuple[str, Path], list[Occurrence]] = defaultdict(list)
    for text, occurrence in _occurrences(Prompt(request)):
        own_place = () if occurrence.span else occurrence.holder  # two images are not alike for having one name
        copies[text, own_place].append(occurrence)
    return [Suspect(text, tuple(occurrences)) for (text, _), occurrences in copies.items()]


def _occurrences(prompt: Prompt) -> Iterator[tuple[str, Occurrence]]:
    request = prompt.request
    for index, tool in enumerate(prompt.declared.section.blocks):
        yield from _in_tool(tool.fields, ("tools", index), ("tools", index))
    for place in prompt.system.places:
        yield from _in_block(request, place.path, place.block.fields, "system prompt")
    latest = _latest_prompt(request)
    tool_names: dict[str, str] = {}
    for index, message in enumerate(request.messages):
        is_prefill = index == len(request.messages) - 1 and message.role == "assistant"
        if prompt.state(index) != "shown" or is_prefill:
            continue
        for number, block in enumerate(message.blocks):
            path = ("messages", index, "content", number)
            tool_names.setdefault(block.call_id, block.text("name"))
            if block.type in _RESULTS:
                if path not in prompt.clearing.results:
                    title = f"result of {tool_names[block.call_id] or 'a tool'}"
                    yield from _in_block(request, path, block.fields, title)
            elif block.type == "tool_use":
                yield from _in_call(block, path)
            elif block.type == "tool_addition":
                inner = ("tool", "definition")
                yield from _in_tool(as_object(dig(block.fields, *inner)), path, (*path, *inner))
            elif index == latest:
                yield from _beside_the_prompt(request, path, block)
            else:
                title = "system message" if message.role == "system" else f"{message.role} turn"
                yield from _in_block(request, path, block.fields, title)


def _latest_prompt(request: Request) -> int | None:
    """The last message in which the user typed something."""
    for index in reversed(range(len(request.messages))):
        message = request.messages[index]
        if message.role == "user" and own_words([block.text() for block in message.blocks if block.type == "text"]):
            return index
    return None


def _beside_the_prompt(request: Request, path: Path, block: Block) -> Iterator[tuple[str, Occurrence]]:
    """What came with the latest prompt: attachments, and text that a client put around the user's words."""
    if block.type != "text":
        yield from _in_block(request, path, block.fields, "attachment")
        return
    shown, holder = _text_paths(request, path)
    start = 0
    for passage in passages(block.text(), "user"):
        if passage.injected:
            yield from _in_text(passage.text, Occurrence(shown, passage.general_title, holder), offset=start)
        start += len(passage.text)


def _in_block(request: Request, path: Path, block: Object, title: str) -> Iterator[tuple[str, Occurrence]]:
    if block.get("type") == "text":
        shown, holder = _text_paths(request, path)
        yield from _in_text(block.get("text"), Occurrence(shown, title, holder))
        return
    if block.get("type") not in (*_RESULTS, *_CITED, "image"):
        return  # thinking, a summary and what a server's tool found are signed or encrypted
    for at, inner in nested_blocks(block, path):
        kind = inner.get("type")
        source = dig(inner, "source", "type")
        if kind == "text":
            yield from _in_text(inner.get("text"), Occurrence(path, title, (*at, "text")))
        elif kind in _RESULTS:
            yield from _in_text(inner.get("content"), Occurrence(path, title, (*at, "content")))
        elif kind == "document" and source in ("text", "content"):
            field = "data" if source == "text" else "content"
            yield from _in_text(inner["source"].get(field), Occurrence(path, title, (*at, "source", field)))
        elif kind in ("image", "document"):
            yield f"[{kind}]", Occurrence(path, title, at)


def _text_paths(request: Request, block: Path) -> tuple[Path, Path]:
    """Where a text block is said to be, and where its string is. A plain string is no list of blocks."""
    section = section_of(block)
    if isinstance(request.get(*blocks_path(section)), str):
        return section, blocks_path(section)
    return block, (*block, "text")


def _in_tool(tool: Object, block: Path, definition: Path) -> Iterator[tuple[str, Occurrence]]:
    """The descriptions of a tool and of its parameters. The tool itself stays, so that it can still be called."""
    title = f"description of {tool.get('name')}"
    for path, text in _strings(without(tool, "input_examples"), definition):
        if path[-1] == "description":
            yield from _in_text(text, Occurrence(block, title, path))


def _in_call(call: Block, block: Path) -> Iterator[tuple[str, Occurrence]]:
    """The arguments of a call that hold several lines. Short ones stay, so that the call still makes sense."""
    for path, text in _strings(call.fields.get("input"), (*block, "input")):
        if "\n" in text or len(text) > LONGEST_PART:
            yield from _in_text(text, Occurrence(block, f"call of {call.text('name')}", path))


def _strings(value: Json, path: Path) -> Iterator[tuple[Path, str]]:
    if isinstance(value, str):
        yield path, value
    for key, child in children(value):
        yield from _strings(child, (*path, key))


def _in_text(text: Json, where: Occurrence, offset: int = 0) -> Iterator[tuple[str, Occurrence]]:
    if not isinstance(text, str):
        return
    end = 0
    for paragraph in _paragraphs(text):
        start = text.index(paragraph, end)
        end = start + len(paragraph)
        if words := paragraph.strip():
            yield words, Occurrence(where.block, where.title, where.holder, (offset + start, offset + end))


def _paragraphs(text: str) -> Iterator[str]:
    """The paragraphs, each with the space that follows it."""
    ends = [match.end() for match in _PARAGRAPH_END.finditer(text)]
    for start, end in zip([0, *ends], [*ends, len(text)], strict=True):
        run = ""
        for piece in _pieces(text[start:end]):
            if run and len(run) + len(piece) > LONGEST_PART:
                yield run
                run = ""
            run += piece
        yield run


def _pieces(text: str, cut: int = 0) -> list[str]:
    """The text in pieces that are short enough, as far as it has places to cut."""
    if len(text) <= LONGEST_PART or cut == len(_CUTS):
        return [text]
    return [piece for longer in _CUTS[cut](text) for piece in _pieces(longer, cut + 1)]


# Leaving them out


class Ablation:
    """Makes the control and its variants, which differ from it only in the suspects that they lack."""

    def __init__(self, request: Request) -> None:
        prompt = Prompt(request)
        self._request = _unmarked(prompt)
        model = request.model
        binds_thinking = model is None or model.prefix_check != "never"
        self.drops_thinking = binds_thinking and any(message.types & THINKING for message in request.messages)
        self._drops_citations = any(message.types.intersection((*_CITED, *_RESULTS)) for message in request.messages)
        control = Prompt(self._blanked(()))
        self._places = _in_order(control)
        self._anchors = _anchors(control, self._places)

    def without(self, suspects: Iterable[Suspect]) -> Request:
        """The request without these, or with none the control.

        Its breakpoints are at its end for its own samples, just before its first change for the next variants, and at
        the control's anchors before that, from which it reads.
        """
        request = self._blanked(suspects)
        places = _in_order(Prompt(request))
        pairs = zip(places, self._places, strict=False)
        unchanged = [ours for ours, _ in takewhile(lambda pair: pair[0].block.key == pair[1].block.key, pairs)]
        shared = {place.path for place in unchanged}
        wanted = [*(path for path in self._anchors if path in shared), *_last_markable(unchanged)]
        wanted += _last_markable(places)
        for path in sorted(set(wanted), key=prompt_order)[-request.catalog.limits["breakpoints"] :]:
            request = request.set((*path, "cache_control"), marker_for("5m"))
        return request

    def _blanked(self, suspects: Iterable[Suspect]) -> Request:
        spans: dict[Path, list[tuple[int, int]]] = defaultdict(list)
        request = self._request
        for suspect in suspects:
            for occurrence in suspect.occurrences:
                if occurrence.span:
                    spans[occurrence.holder].append(occurrence.span)
                else:
                    request = request.set(occurrence.holder, text_block(BLANK))
        for holder, gaps in spans.items():
            request = request.updated(holder, partial(_cut, gaps=sorted(gaps)))
        return request.with_messages(_without_blank_replies(list(map(self._unbound, request.messages))))

    def _unbound(self, message: Message) -> Message:
        """A reply without what an edit before it would invalidate: its thinking, and its citations of documents."""
        if message.role != "assistant":
            return message
        kept = [block.fields for block in message.blocks if not (self.drops_thinking and block.type in THINKING)]
        if self._drops_citations:
            kept = [without(block, "citations") for block in kept]
        if kept == [block.fields for block in message.blocks]:
            return message
        return message.holding(message.fields | {"content": kept or [text_block(BLANK)]})


def _without_blank_replies(messages: list[Message]) -> Iterator[Message]:
    """The messages with no blank in the model's own turns, as far as the rules allow, since a model imitates those."""
    roles = ["", *(message.role for message in messages), ""]
    for before, message, after in zip(roles, messages, roles[2:], strict=False):
        kept = [block for block in message.blocks if block.text() != BLANK]
        if message.role != "assistant" or len(kept) == len(message.blocks):
            yield message
        elif kept and kept[-1].type in ("text", "tool_use"):
            yield message.holding(message.fields | {"content": [block.value for block in kept]})
        elif not (before == after == "user" and all(block.type in THINKING for block in kept)):
            yield message


def _cut(text: str, gaps: list[tuple[int, int]]) -> str:
    starts = [0, *(end for _, end in gaps)]
    ends = [*(start for start, _ in gaps), len(text)]
    rest = "".join(text[start:end] for start, end in zip(starts, ends, strict=True))
    return rest if rest.strip() else BLANK


def _unmarked(prompt: Prompt) -> Request:
    request = prompt.request.drop("cache_control")
    for point in prompt.explicit:
        request = request.delete(marker_path(request, point.path))
    return request


def _in_order(prompt: Prompt) -> list[Place]:
    return list(prompt.places_back())[::-1]


def _last_markable(places: list[Place]) -> list[Path]:
    """The last of the places that can take a breakpoint, if any can."""
    return [place.path for place in places if takes_marker(place.block)][-1:]


def _anchors(control: Prompt, places: list[Place]) -> list[Path]:
    total = control.tokens()
    anchors = []
    for share in _ANCHORS:
        anchors += _last_markable([place for place in places if control.tokens(place) <= share * total])
    return anchors
