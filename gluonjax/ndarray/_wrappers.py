"""The `nd` functions that are more than the call of one operator."""

from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Any

import numpy as np

from gluonjax._core.errors import MXNetError, located
from gluonjax._execution.program import Program
from gluonjax._frontend.shared import split_attributes
from gluonjax._runtime.cell import wait_for_all
from gluonjax._runtime.dispatch import invoke
from gluonjax._runtime.faults import raise_unraised
from gluonjax._runtime.handle import in_flavour
from gluonjax.base import _as_list
from gluonjax.ndarray._creation import array
from gluonjax.ndarray._generated import FUNCTIONS
from gluonjax.ndarray.ndarray import NDArray

_op, _internal = FUNCTIONS["op"], FUNCTIONS["_internal"]


def concatenate(arrays: Sequence[NDArray], axis: int = 0, always_copy: bool = True) -> Any:
    """Join a list of arrays. Without `always_copy`, a lone array is returned as it is.

    Args:
        arrays: a list of arrays whose shapes differ only on `axis`.
        axis: the axis along which they are joined.
        always_copy: whether a list of one array gives a copy of it.
    """
    return arrays[0] if len(arrays) == 1 and not always_copy else _op["concat"](*arrays, dim=axis)


def moveaxis(tensor: NDArray, source: Any, destination: Any) -> Any:
    """Move axes to new positions, and keep the others in order.

    Args:
        tensor: the array, which is copied.
        source, destination: an axis or a list of them, and the position of each in the result.
    """
    labels = np.empty(range(2, tensor.ndim + 2), dtype=[])  # no memory: only its shape is used
    order = [size - 2 for size in np.moveaxis(labels, source, destination).shape]
    return _op["transpose"](tensor, order)


def split_v2(ary: NDArray, indices_or_sections: Any, axis: int = 0, squeeze_axis: bool = False) -> Any:
    """Split into a number of equal parts, or at the given indices.

    Args:
        ary: the array to cut.
        indices_or_sections: a number of equal parts, or a tuple of the rising positions at which new parts
            begin.
        axis: the axis to cut.
        squeeze_axis: whether to remove that axis from the parts. It must then have size 1 in them.
    """
    where = split_attributes(indices_or_sections)
    if where.get("sections") and ary.shape[axis] % where["sections"]:
        raise ValueError(located("array split does not result in an equal division"))
    return _internal["_split_v2"](ary, axis=axis, squeeze_axis=squeeze_axis, **where)


def waitall() -> None:
    """Block until all operations that have been started are done, and raise what one of them found wrong."""
    wait_for_all()
    raise_unraised()


def reset_arrays(*arrays: Any, num_arrays: int, name: str | None = None) -> list[Any]:
    """Fill each array with zeros.

    Args:
        *arrays: the arrays, which are changed in place.
        num_arrays: how many there are.
        name: accepted as by every operator, and without effect.
    """
    if len(arrays) != num_arrays:
        raise MXNetError(located(f"reset_arrays: num_arrays is {num_arrays}, but there are {len(arrays)}."))
    for each in arrays:
        each[:] = 0
    return []


def onehot_encode(indices: Any, out: Any) -> Any:
    """Fill the matrix `out` with 1 at column `indices[i]` of each row, and 0 elsewhere.

    Args:
        indices: (rows,), a column for each row.
        out: (rows, columns). It is overwritten, and returned.
    """
    return _internal["_onehot_encode"](indices, out, out=out)


def histogram(a: NDArray, bins: Any = 10, range: Any = None) -> Any:
    """The counts and the edges of bins: those that an array gives, or a number of them over `range`.

    Without either, the bins span the data, and as in MXNet both results are float32.

    Args:
        a: the values, in an array of any shape.
        bins: the number of equal bins, or a vector of rising edges. The last bin includes its upper edge.
        range: with a number of bins, the lowest and the highest edge. Values outside are not counted.
    """
    if isinstance(bins, NDArray):
        return _internal["_histogram"](a, bins)
    if range is None:
        return tuple(array(each, a.context) for each in np.histogram(a.asnumpy(), bins))
    return _internal["_histogram"](a, bin_cnt=bins, range=range)


def _keeping_zero(check: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(check)
    def function(*args: Any, init_output: bool = True, out: Any = None, **kwargs: Any) -> Any:
        if init_output or out is None:
            return check(*args, init_output=init_output, out=out, **kwargs)
        return _op["elemwise_mul"](out, check(*args, **kwargs), out=out)

    return function


WRAPPED = {name: _keeping_zero(_op[name]) for name in ("all_finite", "multi_all_finite")}
"""These take the place of the generated functions of the same names."""
WRAPPED["reset_arrays"] = reset_arrays


class CachedOp:
    """Takes an array for each of `sym.list_inputs()`, and gives the outputs. `flags` tuned MXNet's engine.

    Args:
        sym: the graph to compile.
        flags: pairs of a name and a value. They are accepted, and without effect.
    """

    def __init__(self, sym: Any, flags: Iterable[tuple[str, Any]] = ()) -> None:
        self._program, self._flavour = Program(sym._graph()), sym._flavour

    def __call__(self, *args: NDArray, out: Any = None) -> Any:
        names = [node.name for node in self._program.graph.inputs]
        if len(args) != len(names) or not all(isinstance(each, NDArray) for each in args):
            raise MXNetError(located(f"This CachedOp takes an NDArray for each of {names}."))
        results = [in_flavour(each, self._flavour) for each in invoke(self._program, args, (), NDArray)]
        if out is None:
            return results[0] if len(results) == 1 else results
        for result, target in zip(results, _as_list(out), strict=True):
            result.copyto(target)
        return out
