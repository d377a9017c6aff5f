"""A table of strings, for a terminal or a notebook."""

import html
from collections.abc import Sequence
from typing import NamedTuple

from gluonjax._core.text import printable

_CELL_LIMIT = 72
# Colours are the page's own, or translucent, so that light and dark themes both work.
_STYLE = """<style>
.gluonjax{padding:4px 0;font:13px/1.45 system-ui,sans-serif}
.gluonjax>div{display:flex;flex-wrap:wrap;gap:8px 28px;align-items:flex-start;margin:6px 0}
div.gluonjax table{border-collapse:collapse;border:0;margin:0;font-size:12px;color:inherit;table-layout:auto}
div.gluonjax table tbody tr:nth-child(n){background:none}
div.gluonjax table tr>:is(td,th){padding:2px 9px;text-align:left!important;white-space:pre;border:0;
max-width:none;border-bottom:1px solid #8883}
div.gluonjax table tr>th:is(th){border-bottom:1px solid #888}
div.gluonjax table tr>.number{text-align:right!important;font-variant-numeric:tabular-nums}
div.gluonjax p{margin:2px 0;opacity:.75}
.gluonjax summary{cursor:pointer;display:list-item}
.gluonjax svg{max-width:100%;height:auto}
</style>"""


def markup(text: object, limit: int | None = _CELL_LIMIT) -> str:
    """Text for HTML or SVG. Dollars and backslashes stand apart, or Jupyter would typeset TeX."""
    return html.escape(printable(text, limit)).replace("$", "<a>$</a>").replace("\\", "<a>\\</a>")


def show_count(count: int | None) -> str:
    return "?" if count is None else f"{count:,}"


def total(counts: Sequence[int | None]) -> int | None:
    return None if None in counts else sum(count or 0 for count in counts)


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    numbers_from: int
    """The first column that is aligned to the right."""

    def shortened(self, limit: int) -> "Table":
        """Without the middle rows, if there are more than `limit`."""
        if len(self.rows) <= limit:
            return self
        half = limit // 2
        gap = [f"... {len(self.rows) - 2 * half:,} more", *[""] * (len(self.header) - 1)]
        return self._replace(rows=[*self.rows[:half], gap, *self.rows[-half:]])

    def text(self) -> str:
        rows = [list(map(printable, row)) for row in (self.header, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        sides = [str.rjust if at >= self.numbers_from else str.ljust for at in range(len(widths))]
        cells = (zip(sides, row, widths, strict=True) for row in rows)
        return "\n".join("  ".join(side(cell, width) for side, cell, width in row).rstrip() for row in cells)

    def html(self) -> str:
        def line(tag: str, row: Sequence[str]) -> str:
            kinds = [' class="number"' * (at >= self.numbers_from) for at in range(len(row))]
            cells = (f"<{tag}{kind}>{markup(cell)}</{tag}>" for kind, cell in zip(kinds, row, strict=True))
            return f"<tr>{''.join(cells)}</tr>"

        body = "".join(line("td", row) for row in self.rows)
        return f"<table><thead>{line('th', self.header)}</thead><tbody>{body}</tbody></table>"


def panel(title: str, notes: Sequence[str], parts: Sequence[str], whole: Table | None = None) -> str:
    """A heading, lines of text, HTML `parts` side by side, and a longer table that opens on a click."""
    lines = "".join(f"<p>{markup(note, 300)}</p>" for note in notes)
    more = ""
    if whole is not None:
        more = (
            f"<details><summary>All {len(whole.rows):,} rows</summary>{whole.shortened(400).html()}</details>"
        )
    body = f"<b>{markup(title)}</b>{lines}<div>{''.join(parts)}</div>{more}"
    return f'<div class="gluonjax">{_STYLE}{body}</div>'
