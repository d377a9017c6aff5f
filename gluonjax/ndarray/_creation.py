"""Making arrays."""

from typing import Any

import numpy as np

from gluonjax._core.context import Context, usable_context
from gluonjax._core.dtypes import as_dtype
from gluonjax._core.errors import MXNetError, located
from gluonjax._core.numpy_mode import is_np_shape
from gluonjax.ndarray import sparse
from gluonjax.ndarray._generated import FUNCTIONS
from gluonjax.ndarray.ndarray import NDArray, _from_numpy

_internal = FUNCTIONS["_internal"]


def array(source_array: Any, ctx: Context | None = None, dtype: Any = None) -> NDArray:
    """A copy of any array or nested list. It is float32 unless `dtype` or an NDArray says otherwise.

    Args:
        source_array: a nested list, a number, or an array of NumPy, JAX, SciPy or `nd`. A number gets shape
            (1,).
        ctx: the context of the result. By default the current one.
        dtype: the dtype of the result.

    >>> from gluonjax import nd
    >>> nd.array([[1, 2], [3, 4]], dtype="int32").shape
    (2, 2)
    """
    if isinstance(source_array, NDArray):
        converted = source_array.astype(dtype or source_array.dtype, copy=False)
        return converted.copyto(usable_context(ctx))
    if hasattr(source_array, "tocsr"):
        return sparse.array(source_array, ctx, dtype)
    try:
        values = np.array(source_array, as_dtype(dtype), order="C", ndmin=1)
    except ValueError as error:
        raise TypeError(located(f"source_array must be an array-like of numbers: {error}")) from None
    return _from_numpy(values, ctx)


def _shape(shape: Any) -> Any:
    sizes = shape if isinstance(shape, tuple | list) else (shape,)
    if any(size < 0 for size in sizes):
        raise MXNetError(located(f"An array cannot have shape {shape}: a size is negative."))
    return tuple(sizes) if sizes or is_np_shape() else (1,)


def zeros(
    shape: Any, ctx: Context | None = None, dtype: Any = None, stype: str | None = None, **kwargs: Any
) -> Any:
    """An array of zeros.

    Args:
        shape: the size of each axis, or one number for a vector.
        ctx: the context of the result. By default the current one.
        dtype: the dtype of the result. By default float32.
        stype: the storage type: "default", "row_sparse" or "csr".
        **kwargs: `out`, an array to write the result into.
    """
    if stype not in (None, "default"):
        return sparse.zeros(stype, _shape(shape), ctx, dtype, **kwargs)
    return _internal["_zeros"](shape=_shape(shape), ctx=ctx, dtype=dtype, **kwargs)


def empty(shape: Any, ctx: Context | None = None, dtype: Any = None, stype: str | None = None) -> Any:
    """An array whose values are yet to be written.

    Args:
        shape: the size of each axis, or one number for a vector.
        ctx: the context of the result. By default the current one.
        dtype: the dtype of the result. By default float32.
        stype: the storage type: "default", "row_sparse" or "csr".
    """
    return zeros(shape, ctx, dtype, stype)


def ones(shape: Any, ctx: Context | None = None, dtype: Any = None, **kwargs: Any) -> Any:
    """An array of ones.

    Args:
        shape: the size of each axis, or one number for a vector.
        ctx: the context of the result. By default the current one.
        dtype: the dtype of the result. By default float32.
        **kwargs: `out`, an array to write the result into.
    """
    return _internal["_ones"](shape=_shape(shape), ctx=ctx, dtype=dtype, **kwargs)


def full(shape: Any, val: float, ctx: Context | None = None, dtype: Any = None, out: Any = None) -> Any:
    """An array filled with `val`.

    Args:
        shape: the size of each axis, or one number for a vector.
        val: the number in every element.
        ctx: the context of the result. By default the current one.
        dtype: the dtype of the result. By default float32.
        out: an array to write the result into, which is then returned.
    """
    return _internal["_full"](shape=_shape(shape), value=val, ctx=ctx, dtype=dtype, out=out)


def arange(
    start: float,
    stop: float | None = None,
    step: float = 1.0,
    repeat: int = 1,
    infer_range: bool | None = None,
    ctx: Context | None = None,
    dtype: Any = None,
) -> Any:
    """Evenly spaced values in [start, stop), each repeated `repeat` times.

    Args:
        start, stop: the first value, and the bound that is not reached. With no `stop`, they are 0 and
            `start`.
        step: the difference between one value and the next.
        repeat: how many times each value occurs in a row.
        infer_range: not supported without a `stop`. Use `contrib.arange_like` to follow another array's size.
        ctx: the context of the result. By default the current one.
        dtype: the dtype of the result. By default float32.

    >>> from gluonjax import nd
    >>> nd.arange(1, 7, 2).asnumpy().tolist()
    [1.0, 3.0, 5.0]
    """
    return _internal["_arange"](start, stop, step, repeat, bool(infer_range), ctx=ctx, dtype=dtype)


def linspace(
    start: float, stop: float, num: int, endpoint: bool = True, ctx: Context | None = None, dtype: Any = None
) -> Any:
    """`num` evenly spaced values from `start` to `stop`.

    Args:
        start, stop: the ends of the range.
        num: the number of values.
        endpoint: whether `stop` is the last value. If not, it would be the next.
        ctx: the context of the result. By default the current one.
        dtype: the dtype of the result. By default float32.
    """
    return _internal["_linspace"](start, stop, num, endpoint, ctx=ctx, dtype=dtype)


def eye(N: int, M: int = 0, k: int = 0, ctx: Context | None = None, dtype: Any = None, **kwargs: Any) -> Any:
    """An N by M matrix with ones on the `k`th diagonal. M = 0 means N.

    Args:
        N, M: the numbers of rows and of columns.
        k: 0 is the main diagonal. Positive ones lie above it, and negative ones below.
        ctx: the context of the result. By default the current one.
        dtype: the dtype of the result. By default float32.
        **kwargs: `out`, an array to write the result into.
    """
    return _internal["_eye"](N, M, k, ctx=ctx, dtype=dtype, **kwargs)
