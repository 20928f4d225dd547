"""The lines around the view: title, cache line, problems, tools panel and footer."""

from collections.abc import Sequence

from inspector.api.path import Path, index_in, spell
from inspector.api.wording import joined, plural
from inspector.editing.view import View
from inspector.editing.workbench import Workbench
from inspector.present.effects import effect_sentence
from inspector.present.outline import effort_label
from inspector.present.reports import cache_facts, loss_line, verdict_of
from inspector.rules.rule import GLYPHS, Finding
from inspector.session.report import APPROXIMATE, Report
from inspector.tui.keys import FOOTER, FOOTER_END, hints
from inspector.tui.spans import Span, Spans, sentence, stacked, width_of
from inspector.tui.timeline import mark_of

_TOOL_STATES = {"offered": ("●", "good"), "deferred": ("○", "dim"), "withdrawn": ("−", "error")}
_TOOLS_LISTED = 200
_BAR = 12


def key_hints(pairs: Sequence[tuple[str, str]]) -> Spans:
    return tuple(span for keys, word in pairs for span in ((keys, "key"), (f" {word}  ", "dim")))


def footer(conditions: set[str], width: int) -> Spans:
    wanted, end = hints(FOOTER, conditions), hints(FOOTER_END, conditions)
    while wanted and width_of(key_hints(wanted + end)) > width + 2:
        wanted.pop()
    *line, last = key_hints(wanted + end) or (("", ""),)
    return *line, (last[0].rstrip(), last[1])


def title(bench: Workbench, view: View, width: int, *, following: bool) -> Spans:
    """When room is short, the least important facts go."""
    prompt, total = view.prompt, len(bench.session.reports)
    severities = [finding.severity for finding in view.findings]
    counts: list[Span] = [(f"  {glyph} {severities.count(x)}", x) for x, glyph in GLYPHS.items() if x in severities]
    counts = counts or [("  ✔" if not view.report.exchange.approximate and not view.is_refused else "", "good")]
    done = round(_BAR * bench.log.progress)
    facts = [  # with the order in which they give way
        (2, view.request.model_id[:60]),
        (5, f"request {bench.number:,} of {total:,}" if total > 1 else ""),
        (4, f"conversation {bench.conversation}" if bench.conversation else ""),
        (3, prompt.size()),
        (1, effort_label(prompt)),
        (6, f"{'█' * done}{'░' * (_BAR - done)} loading" if bench.loading else ("following" if following else "")),
    ]
    name = bench.title if len(bench.title) <= width // 3 else f"{bench.title[: width // 3 - 1]}…"
    for least in range(1, 8):
        kept = joined("", *(fact for rank, fact in facts if rank >= least))
        line = (
            (name, "bold"),
            ("*" if bench.draft.unsaved else "", "key"),
            (f" · {kept}" if kept else "", "dim"),
            *counts,
        )
        if width_of(line) <= width:
            break
    return line


def cache_line(bench: Workbench, view: View, *, roomy: bool) -> Spans:
    report, effect = view.report, view.effect
    if effect and bench.unsent and not report.against and not effect.stale:
        return ()  # the original never reached the cache, and nothing came before it
    if effect:
        glyph, role = ("✔", "good") if effect.harmless else ("▲", "warning")
        return ((f"{glyph} This edit {effect_sentence(effect)}", role),)
    return _fate(report, roomy=roomy) if bench.is_traffic else ()


def _fate(report: Report, *, roomy: bool) -> Spans:
    """How a request fared, with its figures where there is room."""
    (glyph, role), verdict, exchange = mark_of(report), verdict_of(report), report.exchange
    facts = [fact for fact in cache_facts(report) if fact != verdict] if report.billed else []
    if report.miss and report.lost_cache and not report.rejected:
        reason = report.miss.reason
        verdict = joined(f"missed the cache: {reason.detail}", reason.change, f"lost {loss_line(report.miss)}")
    verdict = joined(APPROXIMATE if exchange.approximate else "", "simulated" if exchange.simulated else "", verdict)
    if role == "dim":
        return sentence(f"#{report.number} " + joined(verdict, "   ".join(facts if roomy else facts[-1:])), role)
    line = sentence(f"{glyph} #{report.number} {verdict}", role)
    return stacked([line, (("   ".join(facts), "dim"),)]) if roomy and facts else line


def problem(finding: Finding, *, with_fix: bool = True) -> Spans:
    place = (f"{GLYPHS[finding.severity]} {spell(finding.path) or 'request'}  ", finding.severity)
    fix = (("  f", "key"), *sentence(f"\u00a0{finding.fix.label}", "good")) if finding.fix and with_fix else ()
    return place, *sentence(finding.message), *fix


def in_force(view: View, cursor: Path) -> Spans:
    """The tools and the effort once the message under the cursor has been read."""
    prompt, index = view.prompt, index_in("messages", cursor)
    count = min(prompt.count, index + 1) if index is not None else prompt.count if cursor == ("reply",) else 0
    step, effort = prompt.steps[count], prompt.effort_after(count)
    set_by = "top level" if view.request.get("output_config", "effort") else "the model's default"
    lines: list[Spans] = [((f"after messages.{count - 1}" if count else "at the start", "dim"),), ()]
    lines.append((("EFFORT  ", "tools"), (effort.level or "unknown", "bold")))
    if effort.level:
        lines.append(((f"  {set_by if effort.since is None else f'set by messages.{effort.since}'}", "dim"),))
    if step.pending:
        lines.append(((f"  {step.pending.level} pending, from messages.{step.pending.since}", "warning"),))
    tools = sorted(
        step.tools.all(), key=lambda tool: (tool.state != "offered", tool.how == "declared" and tool.state != "offered")
    )
    lines += [(), (("TOOLS  ", "tools"), (f"{sum(tool.state == 'offered' for tool in tools):,} offered", "bold"))]
    for tool in tools[:_TOOLS_LISTED]:
        glyph, role = _TOOL_STATES[tool.state]
        how = "deferred" if (tool.how, tool.state) == ("declared", "deferred") else tool.how
        lines += [((f"{glyph} ", role), (tool.name[:200], "")), ((f"  {how} at {spell(tool.since[:2])}", "dim"),)]
    if more := len(tools[_TOOLS_LISTED:]):
        lines.append(((f"and {plural(more, 'more tool')}", "dim"),))
    return stacked(lines)
