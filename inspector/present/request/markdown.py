"""The two sides as Markdown, with the problems and the miss, for a bug report."""

from collections.abc import Iterable, Iterator

from inspector.api.path import spell, spell_place
from inspector.api.secrets import hide_tokens
from inspector.api.wording import joined, visible
from inspector.base.jsontext import dumps
from inspector.base.regex import Regex
from inspector.base.shortening import cut_and_counted
from inspector.cache.misses import Miss
from inspector.lineage.origins import InvalidThinking
from inspector.present.remedies.remedy_sentences import miss_sentence
from inspector.present.report.cache_use import loss_line
from inspector.present.report.finding_words import fix_kind
from inspector.present.request.overview import breakpoint_label, breakpoints_in, prompt_facts
from inspector.present.request.piece import written_out
from inspector.present.request.seen import SeenPrompt, SeenSection
from inspector.present.shareable import shareable
from inspector.present.spans import sentence, text_of
from inspector.prompt.prompt import Prompt
from inspector.rules.rule import GLYPHS, Finding

_LONGEST = 600  # characters of one cell
_MARKUP = Regex(r"[\\`*_\[\]<>|&~#!$@]")
_LINK_SIGN = Regex(r"(?<=\w)[:.](?=//|\w+\.\w+\.[a-z])")  # a bare address would become a link


def as_markdown(
    prompt: Prompt,
    findings: list[Finding],
    miss: Miss | None = None,
    lost: Iterable[InvalidThinking] = (),
    *,
    continues: bool = True,
    firm: bool = True,
) -> str:
    """The request as a Markdown report.

    `continues` says that the miss is measured against the request's own conversation, `firm` that we are sure.
    """
    remedy = miss_sentence(miss, prompt.request, continues=continues, firm=firm) if miss else ""
    parts = [
        [_escaped(joined(*prompt_facts(prompt)))],
        list(_miss_lines(miss, remedy)) if miss else [],
        list(map(_finding_line, findings)),
        list(_table(SeenPrompt(prompt, lost))),
    ]
    return "\n\n".join("\n".join(lines) for lines in parts if lines) + "\n"


def _miss_lines(miss: Miss, remedy: str) -> Iterator[str]:
    reason = miss.reason
    yield f"**{'Cache miss' if miss.is_loss else 'Not cached'}** (`{reason.cause}`): {_sentence(reason.detail)}"
    yield ""
    if reason.path:
        yield f"- First difference: {_escaped(joined(spell(reason.path), reason.change))}"
    for other in miss.also:
        yield f"- Also (`{other.cause}`): {_sentence(other.detail)}"
    if miss.is_loss:
        against = f" against request {miss.against}" if miss.against else ""
        yield f"- Lost{against}: {_escaped(loss_line(miss))}"
    yield f"- Remedy: {_sentence(remedy)}"


def _finding_line(finding: Finding) -> str:
    place = _escaped(spell_place(finding.path))
    line = f"- {GLYPHS[finding.severity]} **{place}** {_sentence(finding.message)} (`{finding.rule.name}`)"
    if finding.fix:
        return f"{line} {fix_kind(finding.fix).capitalize()}: {_sentence(finding.fix.label)}."
    return line


def _table(seen: SeenPrompt) -> Iterator[str]:
    request = hide_tokens(seen.prompt.request)
    yield "| | request | what the model sees |"
    yield "|---|---|---|"
    for section in seen.sections():
        written = request.get(*section.path) if section.path else request.settings
        yield f"| {spell(section.path) or 'settings'} | {_escaped(dumps(written))} | {_seen_cell(section)} |"
        for point in breakpoints_in(seen.prompt, section.path):
            yield f"| | | {_escaped(breakpoint_label(seen.prompt, point))} |"


def _seen_cell(section: SeenSection) -> str:
    lines = [f"**{_escaped(section.role.upper())}**"] if section.role and section.starts_turn else []
    lines += [_escaped(text_of(written_out(piece))) for piece in section.pieces]
    return "<br>".join(lines)


def _sentence(text: str) -> str:
    """One of our sentences as Markdown. Its backticks mark names, and nothing between them is markup."""
    parts = (f"`{visible(shareable(part))}`" if role else _escaped(part) for part, role in sentence(text))
    return "".join(parts)


def _escaped(text: str) -> str:
    shown = cut_and_counted(visible(shareable(text)), _LONGEST)
    shown = _MARKUP.sub(r"\\\g<0>", shown)
    return _LINK_SIGN.sub(r"\\\g<0>", shown).replace("\n", "<br>")
