"""Large arrays whose first values are made when they are first read, block by block.

Each block of rows has its own random stream, so any part can be made alone and has the same values as in
the whole. That lets a table start on a mesh that no single process could hold. It also costs nothing to
initialize a weight that is then loaded, or to have a gradient's buffer that a compiled step never uses.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import jax
import numpy as np

from gluonjax._core.sparse import RowSparse
from gluonjax._core.spec import Shape, Spec
from gluonjax._execution.kernel import HOST, Place
from gluonjax._runtime.cell import Cell
from gluonjax._runtime.dispatch import is_traced
from gluonjax._runtime.handle import Handle, offset_of, spec_of

Kind = TypeVar("Kind", bound=Handle)
LARGE = 1 << 20
"""The fewest elements of an array that is planned."""
_BLOCK = 1 << 18


class Plan(NamedTuple):
    values: float | Callable[[np.random.Generator, Shape], np.ndarray]
    """The one value of all elements, or what draws a block of this shape."""
    seed: tuple[int, ...] = (0, 0)
    zero_row: int | None = None

    def part(self, spec: Spec, index: tuple[slice, ...] = (slice(None),)) -> np.ndarray:
        """The elements at `index`, which has a slice for each of the first axes."""
        (height, *row), (start, stop, _) = spec.shape, index[0].indices(spec.shape[0])
        shape = np.broadcast_to(0, spec.shape)[index].shape
        if not callable(self.values):
            result = np.full(shape, self.values, spec.dtype) if self.values else np.zeros(shape, spec.dtype)
        else:
            result, step = np.empty(shape, spec.dtype), max(_BLOCK // math.prod(row), 1)
            for first in range(start - start % step, stop, step):
                generator = np.random.default_rng([*self.seed, first])
                block = self.values(generator, (min(step, height - first), *row))
                kept = block[(slice(max(start - first, 0), stop - first), *index[1:])]
                result[max(first - start, 0) :][: len(kept)] = kept
        if self.zero_row is not None and start <= self.zero_row < stop:
            result[self.zero_row - start] = 0
        return result


class _PlannedCell(Cell):
    """Its `value` is unset, and its `_gathered` holds the plan. Once it has a value, it is a plain cell."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        if name != "value":
            raise AttributeError(name)
        if (plan := plan_of(self)) is not None:
            whole = plan.part(self.spec)
            value = RowSparse.whole(whole) if self.spec.sparse else whole
            if self._gathered is plan:  # unless another thread was sooner
                self.value, self._gathered, self.__class__ = value, None, Cell  # type: ignore[assignment]
        return self.value

    def adopt(self, other: Cell) -> None:
        Cell.adopt(self, other)
        self.__class__ = Cell  # type: ignore[assignment]

    def move(self, value: Any, place: Place) -> None:
        Cell.move(self, value, place)
        self.__class__ = Cell  # type: ignore[assignment]


def plan_of(cell: Cell) -> Plan | None:
    return cell._gathered if type(cell) is _PlannedCell else None


def is_large(shape: Shape) -> bool:
    return math.prod(shape) >= LARGE


def give_plan(cell: Cell, plan: Plan, stype: str = "default") -> None:
    """Make the plan the cell's value. A row-sparse one stores every row."""
    old = cell.spec
    whole = jax.ShapeDtypeStruct(old.shape, old.dtype)
    cell.write(None, Spec.of(whole if stype == "default" else RowSparse.whole(whole), old.ctx), HOST)
    del cell.value
    cell._gathered, cell.__class__ = plan, _PlannedCell


def fill(array: Handle, plan: Plan) -> bool:
    """Give a large dense array this plan. It is false, and does nothing, for any other."""
    if is_traced(array) or offset_of(array) is not None:
        return False
    if suits := spec_of(array).sparse is None and is_large(spec_of(array).shape):
        give_plan(array._cell, plan)
    return suits


def full(spec: Spec, value: float, kind: type[Kind]) -> Kind:
    """A dense array of one value."""
    cell = Cell(None, Spec(spec.shape, spec.dtype, spec.ctx), HOST)
    if is_large(spec.shape):
        give_plan(cell, Plan(value))
    else:
        cell.value = np.full(spec.shape, value, spec.dtype)
    return kind._wrap(cell)
