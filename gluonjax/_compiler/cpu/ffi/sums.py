"""Plans for `sums.h`, which says what rows, terms, runs and panels are."""

import enum
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from jax import Array

from gluonjax._compiler.cpu.ffi.calls import NO_LIMITS, Limits, call
from gluonjax._compiler.cpu.windows import Axes, Axis

_AXES = 5
_CHUNK, _LONG_CHUNK, _SHORT_SUM = 96, 192, 64
_DEPTH = 256
"""So many terms of a panel stay in the cache while a chunk's rows meet them."""
_CACHED = 64 << 10
"""Weights of up to this many elements stay in the cache from one chunk to the next."""
_FEW_ROWS = 256
"""With no more, threads share out the columns, and a depthwise layer finds its own in its cache."""
FOR_A_THREAD = 12 << 10
"""In products of vectors."""


class Run(NamedTuple):
    rows: int
    terms: int
    data: int = 0
    weights: int = 0
    result: int = 0


class Sweep(NamedTuple):
    """The runs along one axis, and how far a row or a term moves in each array."""

    runs: Sequence[Run]
    data_by_row: int = 0
    result_by_row: int = 0
    data_by_term: int = 0
    weights_by_term: int = 0

    def spaced(self, data: int, weights: int, result: int) -> "Sweep":
        """The sweep in arrays that have these strides along its axis."""
        runs = [
            Run(r.rows, r.terms, r.data * data, r.weights * weights, r.result * result) for r in self.runs
        ]
        by_row = self.data_by_row * data, self.result_by_row * result
        return Sweep(runs, *by_row, self.data_by_term * data, self.weights_by_term * weights)

    def split(self, parts: int, apart: int) -> "Sweep":
        """Each part has its share of the terms, and a result of its own, `apart` from the one before."""
        runs = []
        for part in range(parts):
            for rows, terms, data, weights, result in self.runs:
                first, end = terms * part // parts, terms * (part + 1) // parts
                data, weights = data + first * self.data_by_term, weights + first * self.weights_by_term
                runs.append(Run(rows, end - first, data, weights, result + part * apart))
        return self._replace(runs=runs)


def rows(count: int, data: int, result: int) -> Sweep:
    """An axis that the result has too."""
    return Sweep([Run(count, 1)], data_by_row=data, result_by_row=result)


def terms(count: int, data: int, weights: int) -> Sweep:
    """An axis that is summed over."""
    return Sweep([Run(1, count)], data_by_term=data, weights_by_term=weights)


def _sliding(count: int, window: int, by_row: int, by_term: int, offset: int, size: int) -> Sweep:
    """Each of `count` rows reads `offset + row * by_row + term * by_term`, where that is below `size`."""
    starts = offset + np.arange(count) * by_row
    firsts = np.clip(-(starts // by_term), 0, window)
    ends = np.clip((size - 1 - starts) // by_term + 1, firsts, window)
    cuts = [0, *(np.flatnonzero(np.diff(firsts) | np.diff(ends)) + 1), count]
    runs = [
        Run(end - row, ends[row] - firsts[row], starts[row] + firsts[row] * by_term, firsts[row], row)
        for row, end in itertools.pairwise(cuts)
    ]
    return Sweep(runs, by_row, 1, by_term, 1)


def over_outputs(axis: Axis) -> Sweep:
    """A convolution: each output sums over the taps."""
    return _sliding(axis.outputs, axis.kernel, axis.stride, axis.dilate, -axis.before, axis.size)


def over_taps(axis: Axis) -> Sweep:
    """Its filter's gradient: each tap sums over the outputs."""
    return _sliding(axis.kernel, axis.outputs, axis.dilate, axis.stride, -axis.before, axis.size)


def over_inputs(axis: Axis) -> Sweep:
    """Its transpose: each input sums over the taps that read it, which repeat with the stride."""
    common = math.gcd(axis.stride, axis.dilate)
    by_term, taps_apart, runs = axis.dilate // common, axis.stride // common, []
    for phase in range(min(axis.stride, axis.size)):
        count, place = len(range(phase, axis.size, axis.stride)), phase + axis.before
        taps = [tap for tap in range(axis.kernel) if (place - tap * axis.dilate) % axis.stride == 0]
        last = max(taps, default=0)
        offset = (place - last * axis.dilate) // axis.stride
        runs += [
            run._replace(weights=last - run.weights * taps_apart, result=phase + run.result * axis.stride)
            for run in _sliding(count, len(taps), 1, by_term, offset, axis.outputs).runs
        ]
    return Sweep(runs, 1, axis.stride, by_term, -taps_apart)


def strides(sizes: Sequence[int], inner: int) -> list[int]:
    """Those of axes of these sizes, which have `inner` elements within them."""
    return [inner * math.prod(sizes[at + 1 :]) for at in range(len(sizes))]


def over_images(
    sweep: Callable[[Axis], Sweep],
    axes: Axes,
    data: Sequence[int],
    taps: Sequence[int],
    result: Sequence[int],
) -> list[Sweep]:
    """For the batch and each of `axes`. `data` and `result` are shapes, and `taps` the weights' strides."""
    (image, *pixels), (target, *places) = strides(data[:-1], data[-1]), strides(result[:-1], result[-1])
    window = [sweep(axis).spaced(*own) for axis, *own in zip(axes, pixels, taps, places, strict=True)]
    return [rows(data[0], image, target), *window]


class Kind(enum.IntEnum):
    """`tiles.h` describes each."""

    DENSE = 0
    DEPTHWISE = 1
    GROUPED = 2
    MAXIMUM = 3
    NARROW = 4


class Columns(NamedTuple):
    """The last axis of a result, which is cut into groups, and those into panels."""

    kind: Kind
    groups: int
    size: int
    """Of one group."""
    lanes: int
    lanes_in_group: int = 1
    """For the kind `GROUPED`, whose groups share vectors, and so count as one."""

    @property
    def unit(self) -> int:
        """The columns whose sums share a register."""
        return 1 if self.kind is Kind.NARROW else self.lanes

    @property
    def panels(self) -> int:
        """Of one group. Six rows of a panel take up to three quarters of the registers."""
        return -(-self.size // (self.unit * (1 if self.kind is Kind.GROUPED else self.lanes // 4)))

    @property
    def width(self) -> int:
        return -(-self.size // (self.panels * self.unit)) * self.unit


def summed(
    data: Array,
    weights: Any,
    shape: Sequence[int],
    sweeps: Sequence[Sweep],
    columns: Columns,
    *,
    weights_by_panel: int | None = None,
    bias: Array | None = None,
    residual: Array | None = None,
    limits: Limits = NO_LIMITS,
    plane: int = 0,
) -> Array:
    """The sums, plus `bias` and `residual`, and clipped to `limits`. By default, panels follow each other.

    The kinds `DENSE` and `GROUPED` read `weights` up to the end of each vector. With `plane`, the result's
    columns lie that far apart, and there is no `residual`.
    """
    all_rows = math.prod(sum(run.rows for run in sweep.runs) for sweep in sweeps)
    products = math.prod(sum(run.rows * run.terms for run in sweep.runs) for sweep in sweeps)
    vectors = columns.groups * -(-columns.size // columns.lanes)
    if weights_by_panel is None:
        weights_by_panel = weights.size // (columns.groups * columns.panels)
    plan = [
        max((products + 4 * all_rows) * vectors // FOR_A_THREAD, 1),
        *(columns.kind, columns.lanes_in_group),
        *(columns.groups, columns.size, data.shape[-1] // columns.groups),
        *(columns.width, weights_by_panel),
        _LONG_CHUNK if products < _SHORT_SUM * all_rows else _CHUNK,
        _DEPTH * columns.lanes // columns.unit,
        weights_by_panel * columns.panels <= _CACHED and all_rows > _FEW_ROWS,
        plane,
        *(bias is not None, residual is not None),
    ]
    runs: list[Run] = []
    for sweep in [*[rows(1, 0, 0)] * (_AXES - len(sweeps)), *sweeps]:
        plan += [len(runs), len(sweep.runs), *sweep[1:]]
        runs += sweep.runs
    operands = [each for each in (data, weights, bias, residual) if each is not None]
    return call("sums", [shape], operands, [*plan, *np.ravel(runs)], (limits.low, limits.high))[0]
