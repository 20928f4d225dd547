"""Words the context of a request, and what a compaction did to it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from inspector.api.path import spell
from inspector.api.wording import about, joined, plural
from inspector.present.cost.trees import Branch, FigureTree, LogPlace, heading, printed
from inspector.present.spans import Spans
from inspector.prompt.attribution import Source
from inspector.prompt.prompt import Prompt
from inspector.session.report import Report
from inspector.spending.compactions import Compaction, turn_before
from inspector.spending.context import context_of, thinking_sizes
from inspector.spending.items import Item

_LARGEST_PARTS = 4  # of each source, when printed: more would bury the sources themselves
_SUMMARY_LINES = 3  # the rest starts folded, so that what was dropped is in view
_UNSIZED = "`+` stands for hidden thinking or a file whose size the log does not tell."
_SERVER_PARTS = {Source.TOOLS: "definition", Source.CALLS: "call", Source.RESULTS: "result"}
_ROLES = {
    Source.USER: "user",
    Source.REPLIES: "good",
    Source.THINKING: "good",
    Source.OUTPUT: "good",
    Source.TOOLS: "call",
    Source.CALLS: "call",
    Source.RESULTS: "number",
    Source.IMAGES: "number",
    Source.DOCUMENTS: "number",
    Source.FRAMING: "dim",
    Source.NOT_IN_FILE: "dim",
    Source.SERVER_TURNS: "dim",
}


def role_of(item: Item) -> str:
    """The colour of its bar. What the application tells the model has one colour, whatever it is."""
    if item.server:
        return "keyword"
    return _ROLES.get(item.source, "accent")


def name_in_group(item: Item) -> str:
    """An item's name. Of an MCP server's it says whether it is a definition, call or result: they stand together."""
    if item.server and item.source in _SERVER_PARTS:
        return f"{_SERVER_PARTS[item.source]} of {item.name}"
    return item.name


def context_tree(prompt: Prompt, earlier: Sequence[Report], name: str = "the request") -> FigureTree:
    """Where a prompt's tokens go. The replies of the `earlier` requests tell the size of its thinking."""
    items = context_of(prompt, thinking_sizes(earlier))
    branches = _by_group(items, total=_tokens(items), number=None)
    return FigureTree(title=f"Where the {prompt.size()} of {name} go", columns=("tokens",), branches=branches)


def context_lines(prompt: Prompt, earlier: Sequence[Report], name: str = "the request") -> Iterator[Spans]:
    return printed(context_tree(prompt, earlier, name), most=None, most_beneath=_LARGEST_PARTS)


def compactions_tree(compactions: Sequence[Compaction]) -> FigureTree:
    return FigureTree(
        title="Compactions",
        columns=("tokens",),
        branches=[_compaction_branch(compaction) for compaction in compactions],
        remark="No conversation in this log was compacted.",
    )


def compaction_line(reports: Sequence[Report], after: Report) -> str:
    """The sizes before and after a compaction, given the first request after it."""
    return _before_and_after(turn_before(reports, after), after)


def _before_and_after(before: Report | None, after: Report) -> str:
    if before is None:
        return f"compacted before this log begins, to {after.prompt().size()}"
    size_before = before.prompt().figure()
    return f"compacted from {size_before} to {after.prompt().size()}"


def _compaction_branch(compaction: Compaction) -> Branch:
    after = compaction.after
    before = compaction.before
    total = max(_tokens(compaction.dropped) + _tokens(compaction.kept), _tokens(compaction.added))
    parts = [_summary_branch(compaction, total)]
    if before:
        added = [item for item in compaction.added if item.source is not Source.SUMMARY]
        parts += [
            _part("kept", compaction.kept, total, after.number, "good"),
            _part("added", added, total, after.number, "accent"),
            replace(_part("dropped", compaction.dropped, total, before.number, "error"), is_open=True),
        ]
    return heading(f"Request {after.number}: {_before_and_after(before, after)}", parts)


def _summary_branch(compaction: Compaction, total: float) -> Branch:
    items = [item for item in compaction.added if item.source is Source.SUMMARY]
    whole_text = LogPlace(number=compaction.after.number, path=items[0].path if items else ())
    texts = [line for line in compaction.summary.splitlines() if line.strip()]
    lines = [Branch(name=text, figures=("",), detail=text, place=whole_text) for text in texts]
    if len(lines) > _SUMMARY_LINES + 1:
        rest = lines[_SUMMARY_LINES:]
        lines[_SUMMARY_LINES:] = [Branch(name=f"… and {len(rest):,} more lines", figures=("",), children=rest)]
    return Branch(
        name="summary",
        figures=(_size(items),),
        share=_share(items, total),
        role="accent",
        children=lines,
        is_open=True,
    )


def _part(name: str, items: Sequence[Item], total: float, number: int, role: str) -> Branch:
    return Branch(
        name=name,
        figures=(_size(items),),
        share=_share(items, total),
        role=role,
        note=plural(len(items), "block"),
        children=_by_group(items, total, number),
    )


def _by_group(items: Sequence[Item], total: float, number: int | None) -> list[Branch]:
    groups: defaultdict[str, list[Item]] = defaultdict(list)
    for item in sorted(items, key=lambda item: item.tokens, reverse=True):
        if item.tokens or item.unknown:
            groups[item.group].append(item)
    largest_first = sorted(groups.values(), key=_tokens, reverse=True)
    return [_group_branch(members, total, number) for members in largest_first]


def _group_branch(members: list[Item], total: float, number: int | None) -> Branch:
    largest = members[0]
    name = largest.group
    note = name_in_group(largest)
    if len(members) > 1:
        note += f" and {len(members) - 1:,} more"
    if note == name:
        note = ""
    detail = f"{plural(len(members), 'block')} with {_size(members)} tokens."
    if len(members) > 1:
        detail += f" The largest is “{name_in_group(largest)}”, with {_size([largest])}."
    if any(member.unknown for member in members):
        detail += f" {_UNSIZED}"
    children = [_item_branch(member, total, number) for member in members]
    return Branch(
        name=name,
        figures=(_size(members),),
        share=_share(members, total),
        role=role_of(largest),
        note=note,
        detail=detail,
        place=children[0].place,
        children=children if len(children) > 1 else (),
    )


def _item_branch(item: Item, total: float, number: int | None) -> Branch:
    return Branch(
        name=name_in_group(item),
        figures=(_size([item]),),
        share=_share([item], total),
        role=role_of(item),
        note=spell(item.path),
        detail=joined(name_in_group(item), spell(item.path), _UNSIZED if item.unknown else ""),
        place=LogPlace(number=number, path=item.path) if item.path else None,
    )


def _tokens(items: Sequence[Item]) -> float:
    return sum(item.tokens for item in items)


def _share(items: Sequence[Item], total: float) -> float:
    if total:
        return _tokens(items) / total
    return 0


def _size(items: Sequence[Item]) -> str:
    if not items:
        return "0"
    more = "+" if any(item.unknown for item in items) else ""
    return about(_tokens(items)) + more
