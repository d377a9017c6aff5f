"""A sparse array: how much it stores, its first entries, and where they all lie."""

import math
from typing import Any

import numpy as np

from gluonjax._core.sparse import Sparse
from gluonjax._display.tables import Table, panel

_ROWS, _COLUMNS, _BINS, _SIDE = 10, 8, 40, 200


def _pattern(rows: np.ndarray, columns: np.ndarray, height: int, width: int) -> str:
    """A coarse picture, darker where more is stored."""
    down, across = min(height, _BINS), min(width, _BINS)
    cells = rows.astype("int64") * down // height * across + columns.astype("int64") * across // width
    counts = np.bincount(cells, minlength=down * across).reshape(down, across)
    levels = np.ceil(4 * counts / counts.max())
    paths = []
    for level in range(1, 5):
        squares = "".join(f"M{x} {y}h1v1h-1z" for y, x in np.argwhere(levels == level))
        paths.append(f'<path d="{squares}" opacity="{level / 4}"/>')
    size = [max(_SIDE * count // max(down, across), 24) for count in (across, down)]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {across} {down}" preserveAspectRatio="none" '
        f'style="width:{size[0]}px;height:{size[1]}px;border:1px solid #888" fill="#3a86c8" '
        f'shape-rendering="crispEdges" role="img" aria-label="Where values are stored">{"".join(paths)}</svg>'
    )


def _number(value: Any) -> str:
    return str(value) if isinstance(value, np.integer | np.bool_) else f"{float(value):.4g}"


def sparse_html(title: str, array: Sparse) -> str:
    height, width = array.shape[0], math.prod(array.shape[1:])
    if array.stype == "csr":
        rows, columns, values = array.stored()
        possible, unit, across = height * width, "values", width
        first = zip(rows[:_ROWS], columns, values, strict=False)
        table = Table(("Row", "Column", "Value"), [list(map(_number, entry)) for entry in first], 0)
    else:
        rows, values = array.stored()
        possible, unit, across, columns = height, "rows", 1, np.zeros_like(rows)
        shown, more = min(width, _COLUMNS), ["..."] * (width > _COLUMNS)
        lines = zip(rows[:_ROWS], values, strict=False)
        body = [[str(row), *map(_number, np.ravel(line)[:shown]), *more] for row, line in lines]
        table = Table(("Row", *map(str, range(shown)), *more), body, 0)
    share = 100 * len(rows) / max(possible, 1)
    note = f"{array.dtype}, {len(rows):,} of {possible:,} {unit} stored ({share:.3g}%)"
    note += f". The first {_ROWS}:" * (len(rows) > _ROWS)
    return panel(title, [note], [table.html(), _pattern(rows, columns, height, across)] if len(rows) else [])
