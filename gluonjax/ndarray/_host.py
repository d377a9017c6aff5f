"""The short way between NDArrays and NumPy, for code that loads data sample by sample."""

import math
import operator
from typing import Any

import numpy as np

from gluonjax._core.context import is_accelerator, platform_of
from gluonjax._core.modes import modes, off_the_record
from gluonjax._ops import OPERATORS
from gluonjax._ops.gathering import position_dtype
from gluonjax._runtime.cell import SYMBOLIC
from gluonjax._runtime.dispatch import invoke
from gluonjax._runtime.flavours import for_mode
from gluonjax._runtime.handle import Handle, has_history, offset_of, own_spec, to_numpy, values_in_place
from gluonjax._runtime.views import view as make_view
from gluonjax.ndarray.ndarray import NDArray, _from_numpy


def is_plain(array: Any) -> bool:
    """Whether this is a dense array on a CPU that neither the tape nor a trace follows."""
    if not isinstance(array, NDArray) or modes.trace is not None:
        return False
    spec = own_spec(array)
    if spec is SYMBOLIC or spec.sparse is not None:
        return False
    if modes.recording and (has_history(array) or offset_of(array) is not None):
        return False
    return platform_of(spec.ctx) == "cpu"


def peek(array: Any) -> np.ndarray:
    """The values of any array, with no copy where that is possible. Neither write nor keep them."""
    if not isinstance(array, Handle):
        return np.asarray(array)
    values = values_in_place(array)
    return to_numpy(array) if values is None else values


def beside(values: np.ndarray, source: Any, out: NDArray | None = None) -> NDArray:
    """An NDArray of `values`, which may be a view of `source`, on its context or else in `out`."""
    is_array = isinstance(source, NDArray)
    shared = values.base is not None or values is (values_in_place(source) if is_array else source)
    values = np.array(values, order="C", copy=shared or None)
    result = _from_numpy(values, own_spec(source).ctx if is_array else None)
    return for_mode(result, source) if out is None else result.copyto(out)


def row_of(array: Any, index: Any) -> Any:
    """`array[index]`, sooner if that is one row of a plain NDArray."""
    if isinstance(index, int | np.integer) and is_plain(array) and offset_of(array) is None:
        length, *shape = own_spec(array).shape
        if shape and 0 <= index < length:
            return make_view(array, operator.index(index) * math.prod(shape), tuple(shape), type(array))
    return array[index]


def is_on_accelerator(array: Any) -> bool:
    """Whether this is a dense array whose values the host could only get by a copy."""
    if not isinstance(array, NDArray) or (spec := own_spec(array)) is SYMBOLIC:
        return False
    return spec.sparse is None and is_accelerator(spec.ctx)


def rows_of(array: Any, rows: np.ndarray, axis: int = 0) -> NDArray:
    """These positions of a dense array, on its context. On a CPU it compiles nothing."""
    ctx = getattr(array, "context", None)
    if not is_on_accelerator(array):
        return for_mode(_from_numpy(peek(array).take(rows, axis), ctx), array)
    positions = _from_numpy(rows.astype(position_dtype(array.shape[axis])), ctx)
    with off_the_record():
        (taken,) = invoke(OPERATORS["take"], [array, positions], {"axis": axis, "mode": "wrap"}, NDArray)
    return for_mode(taken, array)
