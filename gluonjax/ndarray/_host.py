"""The short way between NDArrays and NumPy, for code that loads data sample by sample."""

import math
import operator
from typing import Any

import numpy as np

from gluonjax._core.context import platform_of
from gluonjax._core.modes import modes
from gluonjax._runtime.cell import SYMBOLIC
from gluonjax._runtime.flavours import for_mode
from gluonjax._runtime.handle import Handle, to_numpy
from gluonjax._runtime.views import view as make_view
from gluonjax.ndarray.ndarray import NDArray, _from_numpy


def is_plain(array: Any) -> bool:
    """Whether this is a dense array on a CPU that neither the tape nor a trace follows."""
    if not isinstance(array, NDArray) or modes.trace is not None:
        return False
    spec = array._cell.spec
    if spec is SYMBOLIC or spec.sparse is not None or (modes.recording and (array._source or array._view)):
        return False
    return platform_of(spec.ctx) == "cpu"


def peek(array: Any) -> np.ndarray:
    """The values of any array, with no copy where that is possible. Neither write nor keep them."""
    if not isinstance(array, Handle):
        return np.asarray(array)
    cell, view = array._cell, array._view
    spec = cell.spec
    if spec is SYMBOLIC or spec.sparse is not None or not (cell.on_host or platform_of(spec.ctx) == "cpu"):
        return to_numpy(array)
    values = cell.value if cell.on_host else np.asarray(cell.readable())
    if view is None:
        return values
    return values.reshape(-1)[view.offset : view.offset + math.prod(view.shape)].reshape(view.shape)


def beside(values: np.ndarray, source: Any, out: NDArray | None = None) -> NDArray:
    """An NDArray of `values`, which may be a view of `source`, on its context or else in `out`."""
    is_array = isinstance(source, NDArray)
    shared = values.base is not None or values is (source._cell.value if is_array else source)
    values = np.array(values, order="C", copy=shared or None)
    result = _from_numpy(values, source._cell.spec.ctx if is_array else None)
    return for_mode(result, source) if out is None else result.copyto(out)


def row_of(array: Any, index: Any) -> Any:
    """`array[index]`, sooner if that is one row of a plain NDArray."""
    if isinstance(index, int | np.integer) and is_plain(array) and array._view is None:
        length, *shape = array._cell.spec.shape
        if shape and 0 <= index < length:
            return make_view(array, operator.index(index) * math.prod(shape), tuple(shape), type(array))
    return array[index]
