"""Where a prompt's tokens go."""

from heapq import nlargest

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.path import Path, spell
from inspector.api.wording import about, excerpt
from inspector.prompt.place import ORIGIN
from inspector.prompt.prompt import Prompt

_LARGEST = 8
_BAR = 16


class Share(Struct, frozen=True):
    path: Path
    label: str
    tokens: int
    unknown: int  # parts of unknown size


class Breakdown(Struct, frozen=True):
    sections: list[Share]  # tools, system, then each turn
    largest: list[Share]

    def lines(self) -> list[str]:
        total = max(1, sum(share.tokens for share in self.sections))

        def line(share: Share) -> str:
            bar = "█" * round(_BAR * max(0, share.tokens) / total)
            size = about(share.tokens) + ("+" if share.unknown else "")
            return f"{spell(share.path):<24}{excerpt(share.label, 14):<15}{size:>9} {share.tokens / total:>4.0%} {bar}"

        unknown = (
            ["", "+ holds hidden thinking or a file of unknown size"] if any(x.unknown for x in self.sections) else []
        )
        return ["Largest blocks", *map(line, self.largest), "", "In order", *map(line, self.sections), *unknown]


def breakdown(prompt: Prompt) -> Breakdown:
    blocks: list[Share] = []
    preamble = prompt.tokens(replace(ORIGIN, path=("tools",)))
    tokens, unknown = preamble, 0
    for place in reversed(list(prompt.places_back())):
        now, hidden = max(tokens, prompt.tokens(place)), prompt.estimate(place)[1]
        label = place.block.text("name") or place.block.type
        blocks.append(Share(place.path, label, now - tokens, hidden - unknown))
        tokens, unknown = now, hidden
    sections = [Share(("not in the file" if prompt.anchor.offset else "the API's own preamble",), "", preamble, 0)]
    for block in blocks:
        in_messages = block.path[0] == "messages"
        path = block.path[: 1 + in_messages]
        label = prompt.request.messages[int(path[1])].role if in_messages else str(path[0])
        same = sections[-1].label == label and sections[-1].path[0] == path[0]
        last = sections.pop() if same else Share(path, label, 0, 0)
        sections.append(Share(last.path, label, last.tokens + block.tokens, last.unknown + block.unknown))
    sections.append(Share(("live reminders, framing",), "", prompt.tokens() - tokens, 0))
    return Breakdown(sections, nlargest(_LARGEST, blocks, key=lambda share: share.tokens))
