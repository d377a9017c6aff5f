"""Making sparse arrays. All the checking and sorting is done on the host."""

from typing import Any

import numpy as np

from gluonjax._core.context import Context, usable_context
from gluonjax._core.dtypes import as_dtype
from gluonjax._core.errors import BadShape, located
from gluonjax._core.sparse import CSR, FORMATS, RowSparse
from gluonjax._runtime.dispatch import assign
from gluonjax.ndarray._generated import FUNCTIONS
from gluonjax.ndarray._sparse_array import BaseSparseNDArray
from gluonjax.ndarray.ndarray import _from_numpy


def _refuse(problem: str) -> BadShape:
    return BadShape(located(f"Cannot make a sparse array: {problem}."))


def _values(source: Any, dtype: Any) -> np.ndarray:
    """Lists give float32, and arrays keep their dtype."""
    return np.array(source, as_dtype(dtype or getattr(source, "dtype", None)))


def _indices(source: Any, what: str, limit: int | None = None) -> np.ndarray:
    given = np.asarray(source)
    if given.ndim != 1 or not np.all(np.isfinite(given) & (given == np.floor(given))):
        raise _refuse(f"{what} must be a vector of whole numbers")
    outside = (given < 0) | (given >= (2**31 - 1 if limit is None else limit))
    if outside.any():
        raise _refuse(f"{what} holds {given[outside][0]}, which is outside [0, {limit or 2**31 - 1})")
    return given.astype("int64")


def _checked_shape(shape: Any, stype: str) -> tuple[int, ...]:
    sizes = tuple(map(int, np.atleast_1d(shape)))
    if stype not in FORMATS:
        raise ValueError(f"Unknown storage type {stype!r}. Use 'default', 'row_sparse' or 'csr'.")
    if stype == "csr" and len(sizes) != 2:
        raise _refuse(f"a csr array is a matrix, and cannot have shape {sizes}")
    if min(sizes) < 0 or max(sizes[: 1 + (stype == "csr")]) >= 2**31 - 1:
        raise _refuse(f"the sizes of sparse axes must be in [0, 2**31 - 1), but the shape is {sizes}")
    return sizes


def _summed(keys: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys in order, and the sum of the values of each."""
    if np.all(keys[1:] > keys[:-1]):
        return keys, values
    unique, places = np.unique(keys, return_inverse=True)
    sums = np.zeros((len(unique), *values.shape[1:]), values.dtype)
    np.add.at(sums, places, values)
    return unique, sums


def from_dense(values: np.ndarray, stype: str, ctx: Context | None) -> Any:
    shape = _checked_shape(values.shape, stype)
    where = np.nonzero(values if stype == "csr" else values.any(tuple(range(1, values.ndim))))
    return _from_numpy(FORMATS[stype].from_numpy(*where, values[where], shape), ctx)


def _from_other(source: Any, stype: str, shape: Any, ctx: Context | None, dtype: Any) -> Any:
    """From a shape, a dense array or a sparse one."""
    if isinstance(source, tuple):
        result = zeros(stype, source, ctx, dtype)
    elif isinstance(source, BaseSparseNDArray) or hasattr(source, "tocsr"):
        if getattr(source, "stype", "csr") != stype:
            raise ValueError(f"Unexpected input type for a {stype} array: {type(source).__name__}.")
        result = array(source, ctx, dtype)
    else:
        result = from_dense(_values(source, dtype), stype, ctx)
    if shape is not None and tuple(shape) != result.shape:
        raise _refuse(f"the input has shape {result.shape}, but shape={shape} was given")
    return result


def _is_shape(source: Any) -> bool:
    return all(isinstance(each, int | np.integer) for each in source)


def row_sparse_array(arg1: Any, shape: Any = None, ctx: Context | None = None, dtype: Any = None) -> Any:
    """From `(rows, their ids)`, from a dense or row_sparse array, or from a shape.

    Args:
        arg1: `(data, indices)`, where `data[i]` is the row with the id `indices[i]`. Or an array to convert,
            or a tuple of sizes for an array of zeros.
        shape: the shape of the whole array. By default it ends with the last stored row.
        ctx: the context of the result. By default the current one.
        dtype: the dtype of the values. By default that of an array that is given, and float32 for lists.

    >>> from gluonjax import nd
    >>> nd.sparse.row_sparse_array(([[1, 2]], [1]), shape=(3, 2)).asnumpy().tolist()
    [[0.0, 0.0], [1.0, 2.0], [0.0, 0.0]]
    """
    if not isinstance(arg1, tuple) or _is_shape(arg1):
        return _from_other(arg1, "row_sparse", shape, ctx, dtype)
    if len(arg1) != 2:
        raise _refuse(f"expected (data, indices), but the tuple has {len(arg1)} items")
    values, ids = _values(arg1[0], dtype), _indices(arg1[1], "indices", None if shape is None else shape[0])
    if shape is None and not len(ids):
        raise _refuse("with no rows, the shape must be given")
    shape = _checked_shape((ids.max() + 1, *values.shape[1:]) if shape is None else shape, "row_sparse")
    if values.size == 0 == len(ids):
        values = values.reshape(0, *shape[1:])
    if values.shape != (len(ids), *shape[1:]):
        raise _refuse(f"{len(ids)} rows of shape {shape[1:]} are needed, but data has shape {values.shape}")
    return _from_numpy(RowSparse.from_numpy(*_summed(ids, values), shape), ctx)


def _rows_from_indptr(indptr: Any, count: int, height: int | None) -> tuple[np.ndarray, int]:
    starts = _indices(indptr, "indptr")
    if not len(starts) or starts[0] != 0 or starts[-1] != count or (np.diff(starts) < 0).any():
        raise _refuse(f"indptr must start at 0, never fall, and end at the number of values, {count}")
    if height not in (None, len(starts) - 1):
        raise _refuse(f"indptr needs one item more than the {height} rows, but has {len(starts)}")
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts)), len(starts) - 1


def csr_matrix(arg1: Any, shape: Any = None, ctx: Context | None = None, dtype: Any = None) -> Any:
    """From `(data, indices, indptr)`, `(data, (rows, columns))`, any other matrix, or a shape.

    Args:
        arg1: `(data, indices, indptr)`, where row i has the values `data[indptr[i]:indptr[i + 1]]` in the
            columns that the same slice of `indices` gives. Or `(data, (rows, columns))`, with the position of
            each value. Or a dense, csr or SciPy matrix to convert, or a tuple of two sizes for zeros.
        shape: (rows, columns). By default the smallest that holds the values.
        ctx: the context of the result. By default the current one.
        dtype: the dtype of the values. By default that of an array that is given, and float32 for lists.

    >>> from gluonjax import nd
    >>> nd.sparse.csr_matrix(([5, 7], [1, 0], [0, 1, 2])).asnumpy().tolist()
    [[0.0, 5.0], [7.0, 0.0]]
    """
    if not isinstance(arg1, tuple) or _is_shape(arg1):
        return _from_other(arg1, "csr", shape, ctx, dtype)
    height, width = (None, None) if shape is None else _checked_shape(shape, "csr")
    values = _values(arg1[0], dtype)
    if len(arg1) == 3:
        columns = _indices(arg1[1], "indices", width)
        rows, height = _rows_from_indptr(arg1[2], values.size, height)
    elif len(arg1) == 2 and len(arg1[1]) == 2:
        rows, columns = _indices(arg1[1][0], "rows", height), _indices(arg1[1][1], "columns", width)
    else:
        raise _refuse("expected (data, indices, indptr) or (data, (rows, columns))")
    if not values.shape == rows.shape == columns.shape:
        raise _refuse(f"there are {len(columns)} positions, but data has shape {values.shape}")
    if shape is None:
        if not values.size:
            raise _refuse("with no values, the shape must be given")
        shape = (rows.max() + 1 if height is None else height, columns.max() + 1)
    shape = _checked_shape(shape, "csr")
    places, sums = _summed(rows * shape[1] + columns, values)
    return _from_numpy(CSR.from_numpy(*np.divmod(places, max(shape[1], 1)), sums, shape), ctx)


def zeros(stype: str, shape: Any, ctx: Context | None = None, dtype: Any = None, out: Any = None) -> Any:
    """An array of zeros in a storage type.

    Args:
        stype: the storage type: "default", "row_sparse" or "csr".
        shape: the size of each axis, or one number for a vector.
        ctx: the context of the result. By default the current one.
        dtype: the dtype of the result. By default float32.
        out: an array to write the result into, which is then returned.
    """
    if stype == "default":
        return FUNCTIONS["_internal"]["_zeros"](shape=shape, ctx=ctx, dtype=dtype, out=out)
    shape = _checked_shape(shape, stype)
    result = _from_numpy(FORMATS[stype].empty(shape, as_dtype(dtype)), ctx)
    if out is not None:
        assign(out, result)
    return result if out is None else out


def empty(stype: str, shape: Any, ctx: Context | None = None, dtype: Any = None) -> Any:
    """An array that stores nothing yet.

    Args:
        stype: the storage type: "default", "row_sparse" or "csr".
        shape: the size of each axis, or one number for a vector.
        ctx: the context of the result. By default the current one.
        dtype: the dtype of the result. By default float32.
    """
    return zeros(stype, shape, ctx, dtype)


def array(source_array: Any, ctx: Context | None = None, dtype: Any = None) -> Any:
    """A copy of a sparse NDArray, or of a SciPy sparse matrix.

    Args:
        source_array: a csr or row-sparse NDArray, or any SciPy sparse matrix, which becomes csr.
        ctx: the context of the result. By default the current one.
        dtype: the dtype of the values. By default that of the source.
    """
    if isinstance(source_array, BaseSparseNDArray):
        return source_array.astype(dtype or source_array.dtype, copy=False).copyto(usable_context(ctx))
    if not hasattr(source_array, "tocsr"):
        raise ValueError(f"Use nd.array for a {type(source_array).__name__}, which is not sparse.")
    matrix = source_array.tocsr()
    return csr_matrix((matrix.data, matrix.indices, matrix.indptr), matrix.shape, ctx, dtype)
