"""Gathers and scatters: windows of an operand, at starts that an array gives."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from jax.lax import GatherScatterMode
from numpy.lib.stride_tricks import as_strided

from gluonjax._core.spec import Shape
from gluonjax._execution.numpy.primitives.table import Equation, primitive
from gluonjax._execution.numpy.primitives.values import BLOCK, Function, inverse
from gluonjax._execution.numpy.work import Work

# Up to this many elements, the slow general form of `ufunc.at` beats the calls that avoid it.
_SMALL = 256
# A window of this size repays a call of its own.
_WIDE = 1024


class _Windows:
    """The windows that one equation reads or writes. Its batch has all axes of the indices but the last."""

    def __init__(
        self, equation: Equation, sizes: Shape, indexed: Sequence[int], batched: dict[int, int]
    ) -> None:
        """`batched` gives the axis of the batch that each such axis of the operand follows."""
        shape = equation.inputs[0].shape
        self.sizes, self.batch = sizes, equation.inputs[1].shape[:-1]
        self.axes = [*indexed, *batched]
        self._followed = list(batched.values())
        self._last_starts = [shape[axis] - sizes[axis] for axis in indexed]
        self._is_unsigned = equation.inputs[1].dtype == np.uint64
        self.slides = any(sizes[axis] > 1 for axis in indexed)
        others = [axis for axis in range(len(shape)) if axis not in self.axes]
        self._order = [*self.axes, *others]
        self._counts = [shape[axis] - sizes[axis] + 1 for axis in self.axes]
        self._spread = (
            *([slice(None)] * len(self.axes) if self.axes else (None,)),
            *(None if axis in self.axes else slice(size) for axis, size in enumerate(sizes)),
        )

    def view(self, x: Any) -> Any:
        """The operand with an axis for each part of a start, and then the axes of one window."""
        if self.slides:
            strides = [*(x.strides[axis] for axis in self.axes), *x.strides]
            return as_strided(x, [*self._counts, *self.sizes], strides)
        return x.transpose(self._order)[self._spread]

    def starts(self, indices: Any) -> tuple[tuple[Any, ...], Any]:
        """An index of the view, clamped, and which windows needed no clamping, or None if all."""
        if self._is_unsigned:
            indices = np.minimum(indices, 2**63 - 1)
        indices = indices.astype(np.intp, copy=False)
        starts, inside = [], None
        for part, last in enumerate(self._last_starts):
            start = indices[..., part]
            unsigned = start.view(np.uintp)  # A negative start becomes huge, so one test finds both faults.
            if np.maximum.reduce(unsigned, None) > last:
                inside = unsigned <= last if inside is None else inside & (unsigned <= last)
                start = np.asarray(np.minimum(np.maximum(start, 0), last))
            starts.append(start)
        if not starts:
            counters = np.indices(self.batch)
            return tuple(counters[axis] for axis in self._followed) or (np.zeros(self.batch, np.intp),), None
        for axis in self._followed:
            starts.append(np.arange(self.batch[axis]).reshape(-1, *[1] * (len(self.batch) - axis - 1)))
        return tuple(starts), inside


def _batch_first(rank: int, window_axes: Sequence[int]) -> list[int]:
    return [*(axis for axis in range(rank) if axis not in window_axes), *window_axes]


def _gather_work(equation: Equation) -> Work:
    return Work(5, 1.5 * equation.outputs[0].size + 10 * equation.inputs[1].size, loops=1)


@primitive("gather", cost=_gather_work, fresh=True)
def _gather(equation: Equation) -> Function:
    operand, (shape, dtype) = equation.inputs[0], equation.outputs[0]
    numbers, sizes = equation.params["dimension_numbers"], tuple(equation.params["slice_sizes"])
    fills = equation.params["mode"] == GatherScatterMode.FILL_OR_DROP
    fill = equation.params["fill_value"]
    if not equation.outputs[0].size:
        return lambda x, indices: np.empty(shape, dtype)
    batched = dict(zip(numbers.operand_batching_dims, numbers.start_indices_batching_dims, strict=True))
    windows = _Windows(equation, sizes, numbers.start_index_map, batched)
    order = _batch_first(len(shape), numbers.offset_dims)
    gathered, back = [shape[axis] for axis in order], inverse(order)

    def gather(x: Any, indices: Any) -> Any:
        starts, inside = windows.starts(indices)
        result = windows.view(np.asarray(x))[starts]
        if fills and inside is not None:
            result[~inside] = fill
        return result.reshape(gathered).transpose(back)

    if len(windows.axes) != 1 or batched or equation.inputs[1].dtype == np.uint64:
        return gather
    (axis,), rank = windows.axes, len(windows.batch)
    is_whole = sizes == (*operand.shape[:axis], 1, *operand.shape[axis + 1 :])
    if not is_whole or (*operand.shape[:axis], *windows.batch, *operand.shape[axis + 1 :]) != shape:
        return gather
    if order[:rank] != list(range(axis, axis + rank)) or axis not in numbers.collapsed_slice_dims:
        return gather

    def take(x: Any, indices: Any) -> Any:
        if not x.flags.c_contiguous:
            return gather(x, indices)  # `take` would first copy the whole operand.
        result = x.take(indices[..., 0], axis, None, "clip")
        if fills and (outside := indices[..., 0].astype(np.uintp) >= x.shape[axis]).any():
            result = np.asarray(result)
            result[(*[slice(None)] * axis, outside)] = fill
        return result

    return take


def _combine(ufunc: np.ufunc, x: Any, view: Any, starts: tuple[Any, ...], updates: Any) -> None:
    """Apply the windows of `updates` one after another, as XLA does. They may meet."""
    size = math.prod(updates.shape[1:])
    if size >= _WIDE:
        for start, update in zip(zip(*starts, strict=True), updates, strict=True):
            ufunc(view[start], update, out=view[start])
        return
    memory = x.transpose(sorted(range(x.ndim), key=lambda axis: -x.strides[axis]))
    if updates.size <= _SMALL or not memory.flags.c_contiguous:
        ufunc.at(view, starts, updates)
        return
    # `ufunc.at` has a quick loop only for one axis, so each element gets its own address.
    steps = [stride // x.itemsize for stride in view.strides]
    firsts: Any = sum(start * step for start, step in zip(starts, steps, strict=False))
    offsets = np.zeros(1, np.intp)
    for length, step in zip(updates.shape[1:], steps[len(starts) :], strict=True):
        offsets = (offsets[:, None] + np.arange(length) * step).ravel()
    count = BLOCK // size
    for first in range(0, len(updates), count):
        addresses = firsts[first : first + count, None] + offsets
        ufunc.at(memory.reshape(-1), addresses.ravel(), updates[first : first + count].ravel())


def _scatter(ufunc: np.ufunc | None, equation: Equation) -> Function | None:
    operand, _, updates = equation.inputs
    if ufunc is None and equation.params["update_jaxpr"] is not None:
        return None
    if not updates.size or not operand.size:
        return lambda x, indices, updates: x
    numbers = equation.params["dimension_numbers"]
    batched = dict(zip(numbers.operand_batching_dims, numbers.scatter_indices_batching_dims, strict=True))
    single = (*numbers.inserted_window_dims, *batched)
    lengths = (updates.shape[axis] for axis in numbers.update_window_dims)
    sizes = tuple(1 if axis in single else next(lengths) for axis in range(len(operand.shape)))
    windows = _Windows(equation, sizes, numbers.scatter_dims_to_operand_dims, batched)
    order, batch = _batch_first(len(updates.shape), numbers.update_window_dims), windows.batch
    drops = equation.params["mode"] != GatherScatterMode.CLIP

    def scatter(x: Any, indices: Any, updates: Any) -> Any:
        x = np.asarray(x)
        starts, inside = windows.starts(indices)
        starts = tuple([(each if each.shape == batch else np.full(batch, each)).ravel() for each in starts])
        updates = updates.transpose(order).reshape(-1, *sizes)
        if drops and inside is not None:
            kept = np.flatnonzero(inside)
            starts, updates = tuple([each[kept] for each in starts]), updates[kept]
        if ufunc is None:
            windows.view(x)[starts] = updates
        else:
            _combine(ufunc, x, windows.view(x), starts, updates)
        return x

    return scatter


def _scatter_work(each: float, equation: Equation) -> Work:
    _, indices, updates = equation.inputs
    return Work(10, each * updates.size + 10 * indices.size, loops=1)


primitive("scatter", cost=partial(_scatter_work, 2), overwrites=True)(partial(_scatter, None))
for _name, _ufunc in [
    ("scatter-add", np.add),
    ("scatter-sub", np.subtract),
    ("scatter-mul", np.multiply),
    ("scatter-min", np.minimum),
    ("scatter-max", np.maximum),
]:
    primitive(_name, cost=partial(_scatter_work, 10), overwrites=True)(partial(_scatter, _ufunc))
