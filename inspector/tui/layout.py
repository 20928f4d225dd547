"""Lays a row out in lines: the gutter, the two sides, and the rules that run across both."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Literal, NamedTuple, TypeAlias

from inspector.api.path import Path, prompt_order
from inspector.present.answer import answer_lines, prediction, refusal
from inspector.present.outline import breakpoint_label
from inspector.rules.rule import GLYPHS, Severity
from inspector.session.search import REPLY
from inspector.tui.bands import Band, Bands
from inspector.tui.rows import Rows, Spot, child_of, section_of
from inspector.tui.spans import Spans, marked, padded, width_of, wrap

Side: TypeAlias = Literal["both", "left", "right"]

_LABEL = 10
_SHADES = {"read": ("█", "read"), "written": ("▒", "written"), "": ("│", "line")}
_LEGEND: Spans = (("█", "read"), (" read ", "dim"), ("▒", "written"), (" written ", "dim"), ("│ uncached ", "dim"))


class Line(NamedTuple):
    spans: Spans
    selectable: bool = True  # a rule belongs to its row, but does not light up with it


class Layout:
    def __init__(self, rows: Rows, width: int, side: Side, needle: str) -> None:
        self.rows, self.view, self.width, self.side, self._needle = rows, rows.view, width, side, needle
        self._digits = max(2, len(str(len(self.view.request.messages))))
        self._gutter = self._digits + 5
        room = width - self._gutter - 2
        self._left = {"both": room * 47 // 100, "left": room, "right": 0}[side]
        self._right = room - self._left
        self._bands = Bands(rows, 160 if side == "left" else max(24, self._left - 32))
        self._lines: dict[Spot, list[Line]] = {}
        self._severities: dict[Path, Severity] = {}
        for finding in reversed(self.view.findings):  # the gravest come first, and must win
            for path in self._rows_of(finding.path):
                self._severities[path] = finding.severity
        if self._refused is not None:
            self._severities |= dict.fromkeys(self._rows_of(self._refused), "error")

    @staticmethod
    def _rows_of(path: Path) -> set[Path]:
        section = section_of(path)
        return {section, path[: len(child_of(section, 0))] if section else ()}

    @property
    def _refused(self) -> Path | None:
        """The place that the API's own error names."""
        report = self.view.report
        return report.refusal_path or None if self.view.answer is report.exchange and report.exchange.refused else None

    def heading(self) -> Spans:
        """One cell wider than the rows, which leave one for the cursor."""
        view = self.view
        seen = "what the model sees" if view.at is None else f"what the model saw for messages.{view.at}"
        left: Spans = (("─" * (self._gutter - 1), "line"), (" messages ", "bold"))
        right: Spans = (("─ ", "line"), (f"{seen} ", "bold"), ("and nothing else " if self.rows.plain else "", "dim"))
        if self.side == "both":
            line = (*padded(left, self._gutter + self._left + 1, ("─", "line")), ("┬", "line"), *right)
        else:
            line = left if self.side == "left" else (("─" * (self._gutter + 1), "line"), *right)
        shaded = view.forecast and view.at is None and not self.rows.plain
        legend = ((" ", ""), *_LEGEND) if shaded and width_of((*line, *_LEGEND)) < self.width - 1 else ()
        return *padded(line, self.width + 1 - width_of(legend), ("─", "line")), *legend

    def lines(self, spot: Spot) -> list[Line]:
        if spot not in self._lines:
            self._lines[spot] = list(self._row(spot))
        return self._lines[spot]

    def _row(self, spot: Spot) -> Iterator[Line]:
        annotated, bands = not self.rows.plain, self._bands.of(spot)
        if annotated and not spot.page:
            yield from self._rules_before(spot.path)
        sides = [self._sides(band, first=n == 0) for n, band in enumerate(bands)]
        more = len(bands) > 1 or any(("…", "dim") in line for left, right in sides for line in (*left, *right))
        gutter, label = self._marks(spot, more), self._label(spot)
        ends = annotated and spot.page == self.rows.pages(spot.path) - 1
        for n, (band, (lefts, rights)) in enumerate(zip(bands, sides, strict=True)):
            shade = _SHADES[self.view.caching(band.path) if annotated else ""]
            for left, right in list(zip_longest(lefts, rights, fillvalue=())) or ([((), ())] if n == 0 else []):
                columns: dict[Side, Spans] = {
                    "both": (*padded(left, self._left), shade, (" ", ""), *label, *right),
                    "left": (shade, (" ", ""), *left),
                    "right": (shade, (" ", ""), *label, *right),
                }
                yield Line((*gutter, *columns[self.side]))
                gutter, label = ((" " * self._gutter, ""),), ((" " * _LABEL, ""),)
            if ends and not self.rows.is_heading(spot.path):
                yield from self._breakpoints(spot.path, bands[n - 1].path if n else None, band.path)
        if ends:
            yield from self._rules_after(spot.path)

    def _sides(self, band: Band, *, first: bool) -> tuple[tuple[Spans, ...], tuple[Spans, ...]]:
        right: tuple[Spans, ...] = ()
        if self.side != "left" and band.right:
            right = wrap(marked(band.right, self._needle), self._right - _LABEL, band.lines)
        if self.side == "right":
            return (), right
        left = band.left
        if len(band.path) > 1 and band.path[0] == "messages" and int(band.path[1]) >= self.view.prompt.count:
            left = tuple((text, "dim") for text, _ in left)
        most = band.lines and (4 if self.side == "left" else max(len(right), 2 + first))
        return wrap(marked(left, self._needle), self._left - 1, most, hang=1), right

    def _marks(self, spot: Spot, more: bool) -> Spans:
        path, rows = spot.path, self.rows
        if spot.page:
            return ((" " * self._gutter, ""),)
        is_section = path == section_of(path)
        severity = None if rows.plain else self._severities.get(path)
        changed = is_section and path != REPLY and not rows.plain and self.view.is_changed(path)
        number = str(path[1]) if is_section and len(path) == 2 else ""
        fold = "▾" if rows.is_open(path) else "▸" if more or (is_section and rows.items(path)) else " "
        return (
            (GLYPHS[severity] if severity else " ", severity or ""),
            ("*" if changed else " ", "key"),
            (f"{number:>{self._digits}} {fold} ", "dim"),
        )

    def _label(self, spot: Spot) -> Spans:
        entry = self.rows.entry(spot.path) if spot == Spot(section_of(spot.path)) else None
        role = entry.role if entry and not entry.continues else ""
        known = role in ("user", "assistant", "system", "tools", "reply")
        return padded(wrap(((role[:_LABEL].upper(), role if known else "bold"),), _LABEL - 1, 1)[0], _LABEL)

    def _rule(self, text: str, role: str, fill: str = " ") -> Iterator[Line]:
        margin = (fill * (self._gutter - 1) + " ", role)
        for line in wrap(((text, role),), self.width - self._gutter - 1, 8, hang=2):
            yield Line(padded((margin, *line, (" ", "")), self.width, (fill, role)), selectable=False)
            margin, fill = (" " * self._gutter, ""), " "

    def _rules_before(self, path: Path) -> Iterator[Line]:
        miss = self.view.miss
        where = miss.reason.path if miss and self.view.at is None else None
        if miss and where and self.rows.nearest(Spot(where)).path == path:
            yield from self._rule(f"▲ first difference: {miss.reason.detail}", "warning", "╌")
        if path == REPLY:
            yield Line((("┄" * self.width, "line"),), selectable=False)

    def _breakpoints(self, row: Path, after: Path | None, upto: Path) -> Iterator[Line]:
        """Those of the row that lie in one of its bands. Folded blocks share the last."""
        for point in self.view.prompt.breakpoints if row else ():
            order = prompt_order(point.path)
            reached = upto == row or order <= prompt_order(upto)
            if point.path[: len(row)] == row and reached and (after is None or order > prompt_order(after)):
                yield from self._rule(breakpoint_label(self.view.prompt, point), "breakpoint", "━")

    def _rules_after(self, path: Path) -> Iterator[Line]:
        report = self.view.report
        if self._refused and self.rows.nearest(Spot(self._refused)).path == path:
            yield from self._rule(f"✖ {refusal(report.exchange)}", "error")
            yield from self._rule(f"  {prediction(report)}", "warning")
        if path == REPLY and self.view.answer is report.exchange:
            *troubles, facts = answer_lines(report) or [""]
            for trouble in troubles:
                yield from self._rule(trouble, "error")
            yield from self._rule(facts, "dim")
