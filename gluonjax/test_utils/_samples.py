"""Arrays and shapes to test with. Random ones are drawn from `numpy.random`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gluonjax import ndarray
from gluonjax._core.errors import BadArgument
from gluonjax.ndarray import NDArray

__all__ = [
    "assign_each",
    "assign_each2",
    "collapse_sum_like",
    "create_2d_tensor",
    "create_sparse_array",
    "create_sparse_array_zd",
    "create_vector",
    "get_identity_mat",
    "get_identity_mat_batch",
    "new_matrix_with_real_eigvals_2d",
    "new_matrix_with_real_eigvals_nd",
    "new_orthonormal_matrix_2d",
    "new_sym_matrix_with_real_eigvals_2d",
    "new_sym_matrix_with_real_eigvals_nd",
    "np_reduce",
    "rand_coord_2d",
    "rand_ndarray",
    "rand_shape_2d",
    "rand_shape_3d",
    "rand_shape_nd",
    "rand_sparse_ndarray",
    "random_arrays",
    "random_sample",
    "random_uniform_arrays",
    "shuffle_csr_column_indices",
]
_Shape = Sequence[int]
_Modifier = Callable[..., Any] | None


def random_arrays(*shapes: _Shape) -> Any:
    """A normal float32 NumPy array for each of `shapes`: a list, unless there is just one."""
    arrays = [np.array(np.random.randn(*shape), "float32") for shape in shapes]
    return arrays[0] if len(arrays) == 1 else arrays


def random_uniform_arrays(
    *shapes: _Shape, low: float = 0.0, high: float = 1.0, dtype: Any = np.float32
) -> list[Any]:
    """A list with a NumPy array of `dtype` for each of `shapes`, uniform in `[low, high)`."""
    return [np.random.uniform(low, high, shape).astype(dtype) for shape in shapes]


def random_sample(population: Sequence[Any], k: int) -> list[Any]:
    """`k` items from different places of the sequence `population`."""
    return [population[at] for at in np.random.choice(len(population), k, replace=False)]


def _sizes(limits: _Shape, allow_zero_size: bool) -> tuple[int, ...]:
    return tuple(int(np.random.randint(0 if allow_zero_size else 1, limit + 1)) for limit in limits)


def rand_shape_2d(dim0: int = 10, dim1: int = 10, allow_zero_size: bool = False) -> tuple[int, ...]:
    """A random shape of at most `(dim0, dim1)`.

    A size is at least 1, or with `allow_zero_size` at least 0.
    """
    return _sizes((dim0, dim1), allow_zero_size)


def rand_shape_3d(
    dim0: int = 10, dim1: int = 10, dim2: int = 10, allow_zero_size: bool = False
) -> tuple[int, ...]:
    """A random shape of at most `(dim0, dim1, dim2)`.

    A size is at least 1, or with `allow_zero_size` at least 0.
    """
    return _sizes((dim0, dim1, dim2), allow_zero_size)


def rand_shape_nd(num_dim: int, dim: int = 10, allow_zero_size: bool = False) -> tuple[int, ...]:
    """A random shape of `num_dim` sizes, each at most `dim`.

    A size is at least 1, or with `allow_zero_size` at least 0.
    """
    return _sizes([dim] * num_dim, allow_zero_size)


def rand_coord_2d(x_low: int, x_high: int, y_low: int, y_high: int) -> tuple[int, int]:
    """A random pair of integers, from `[x_low, x_high)` and from `[y_low, y_high)`."""
    return np.random.randint(x_low, x_high), np.random.randint(y_low, y_high)


def assign_each(the_input: Any, function: _Modifier) -> np.ndarray:
    """`function` of each element of `the_input`, as a NumPy array. With None it is a copy."""
    return np.array(the_input) if function is None else np.vectorize(function, [float])(the_input)


def assign_each2(input1: Any, input2: Any, function: _Modifier) -> np.ndarray:
    """`function` of each pair of elements of `input1` and `input2`. With None it is a copy of the first."""
    return np.array(input1) if function is None else np.vectorize(function, [float])(input1, input2)


def shuffle_csr_column_indices(csr: Any) -> None:
    """Shuffle the columns within each row of the SciPy matrix `csr`. Its values stay where they are."""
    for start, stop in zip(csr.indptr, csr.indptr[1:], strict=False):
        np.random.shuffle(csr.indices[start:stop])


def _power_law_counts(rows: int, columns: int, wanted: int) -> np.ndarray:
    """One value in each row, and then twice as many in each row as in the one before, while they last."""
    if wanted < 2 * rows:
        raise BadArgument(f"A power law needs two values for each row: {2 * rows}, not {wanted}.")
    counts, wanted = np.ones(rows, int), wanted - rows
    for row in range(rows):
        extra = min(2 ** min(row + 1, 62) - 1, columns - 1, wanted)
        counts[row], wanted = 1 + extra, wanted - extra
    if wanted:
        raise BadArgument(f"A power law cannot fill so much of a {rows} x {columns} matrix.")
    return counts


def _csr_pattern(shape: _Shape, density: float, distribution: str) -> np.ndarray:
    rows, columns = shape
    wanted = round(rows * columns * density)
    if distribution == "powerlaw":
        return np.arange(columns) < _power_law_counts(rows, columns, wanted)[:, None]
    if distribution != "uniform":
        raise BadArgument(f"distribution must be 'uniform' or 'powerlaw', not {distribution!r}.")
    return np.random.permutation(rows * columns).reshape(shape) < wanted


def rand_sparse_ndarray(
    shape: _Shape,
    stype: str,
    density: float | None = None,
    dtype: Any = None,
    distribution: str | None = None,
    data_init: float | None = None,
    rsp_indices: Any = None,
    modifier_func: _Modifier = None,
    shuffle_csr_indices: bool = False,
    ctx: Any = None,
) -> tuple[Any, tuple[Any, ...]]:
    """A random sparse array, and its parts.

    Args:
        shape, dtype, ctx: those of the array. The dtype is by default float32.
        stype: "row_sparse" or "csr".
        density: the share of rows, or for "csr" of elements, that are stored. By default it is random.
        distribution: "uniform", or for "csr" also "powerlaw", in which each row has twice the values of the
            one before.
        data_init: a number for all stored values, which are otherwise uniform in [0, 1).
        rsp_indices: the rows that a row_sparse array stores, in place of random ones.
        modifier_func: a function that each stored value then goes through.
        shuffle_csr_indices: whether the columns of each row are given to the constructor out of order.

    Returns:
        The array, and (values, indices) for "row_sparse" or (indptr, indices, values) for "csr".
    """
    density, dtype = np.random.rand() if density is None else density, dtype or np.float32
    if not 0 <= density <= 1:
        raise BadArgument(f"density must be between 0 and 1, not {density}.")

    def values(*sizes: int) -> np.ndarray:
        drawn = np.random.rand(*sizes) if data_init is None else np.full(sizes, data_init)
        return assign_each(drawn, modifier_func).astype(dtype)

    if stype == "row_sparse" and distribution in (None, "uniform"):
        rows = (
            np.flatnonzero(np.random.rand(shape[0]) < density)
            if rsp_indices is None
            else np.array(rsp_indices, int)
        )
        parts = values(len(rows), *shape[1:]), rows
        return ndarray.sparse.row_sparse_array(parts, shape=shape, ctx=ctx, dtype=dtype), parts
    if stype != "csr":
        raise BadArgument(f"Cannot draw a {stype!r} array: choose 'csr', or 'row_sparse' with uniform rows.")
    pattern = _csr_pattern(shape, density, distribution or "uniform")
    by_row = [np.flatnonzero(row) for row in pattern]
    columns = np.concatenate(list(map(np.random.permutation, by_row)) if shuffle_csr_indices else by_row)
    starts = np.cumsum([0, *pattern.sum(1)])
    array = ndarray.sparse.csr_matrix(
        (values(len(columns)), columns, starts), shape=shape, ctx=ctx, dtype=dtype
    )
    return array, (array.indptr, array.indices, array.data)


def rand_ndarray(
    shape: _Shape,
    stype: str = "default",
    density: float | None = None,
    dtype: Any = None,
    modifier_func: _Modifier = None,
    shuffle_csr_indices: bool = False,
    distribution: str | None = None,
    ctx: Any = None,
) -> Any:
    """A dense array of normal values, or what `rand_sparse_ndarray` draws.

    Args:
        stype: "default" for a dense array, "row_sparse" or "csr".
        shape, density, dtype, modifier_func, shuffle_csr_indices, distribution, ctx: as for
            `rand_sparse_ndarray`.
    """
    if stype == "default":
        return ndarray.array(assign_each(random_arrays(shape), modifier_func), ctx, dtype)
    return rand_sparse_ndarray(
        shape, stype, density, dtype, distribution, None, None, modifier_func, shuffle_csr_indices, ctx
    )[0]


def create_sparse_array(
    shape: _Shape,
    stype: str,
    data_init: float | None = None,
    rsp_indices: Any = None,
    dtype: Any = None,
    modifier_func: _Modifier = None,
    density: float = 0.5,
    shuffle_csr_indices: bool = False,
) -> Any:
    """`rand_sparse_ndarray` without the parts.

    Args:
        shape, stype, data_init, rsp_indices, dtype, modifier_func, density, shuffle_csr_indices: as for
            `rand_sparse_ndarray`.
    """
    rows = None if rsp_indices is None else np.sort(rsp_indices)
    return rand_sparse_ndarray(
        shape, stype, density, dtype, None, data_init, rows, modifier_func, shuffle_csr_indices
    )[0]


def create_sparse_array_zd(
    shape: _Shape,
    stype: str,
    density: float,
    data_init: float | None = None,
    rsp_indices: Any = None,
    dtype: Any = None,
    modifier_func: _Modifier = None,
    shuffle_csr_indices: bool = False,
) -> Any:
    """As `create_sparse_array`, but a row_sparse array has only the rows that `rsp_indices` lists.

    Args:
        shape, stype, data_init, rsp_indices, dtype, modifier_func, density, shuffle_csr_indices: as for
            `rand_sparse_ndarray`.
    """
    density = 0 if stype == "row_sparse" else density
    return create_sparse_array(
        shape, stype, data_init, rsp_indices, dtype, modifier_func, density, shuffle_csr_indices
    )


def create_vector(size: int, dtype: Any = np.int64) -> NDArray:
    """An NDArray of `dtype` with the numbers from 0 to `size - 1`."""
    return ndarray.array(np.arange(size), dtype=dtype)


def create_2d_tensor(rows: int, columns: int, dtype: Any = np.int64) -> NDArray:
    """An NDArray of `dtype` and the shape `(rows, columns)`. Each row is filled with its number."""
    return ndarray.array(np.arange(rows)[:, None].repeat(columns, 1), dtype=dtype)


def get_identity_mat(size: int) -> NDArray:
    """The identity matrix with `size` rows, as an NDArray."""
    return ndarray.array(np.eye(size))


def get_identity_mat_batch(size: int) -> NDArray:
    """Two identity matrices, as an NDArray of `(2, size, size)`."""
    return ndarray.array([np.eye(size)] * 2)


def new_orthonormal_matrix_2d(n: int) -> np.ndarray:
    """A random orthonormal NumPy matrix of `(n, n)`."""
    return np.linalg.qr(np.random.randn(n, n))[0]


def _eigenvalues(n: int) -> np.ndarray:
    """Well apart from each other and from zero, so that the eigenvectors are stable."""
    return np.random.permutation(np.arange(1, n + 1) + np.random.uniform(0, 0.5, n)) * np.random.choice(
        [-1, 1], n
    )


def new_matrix_with_real_eigvals_2d(n: int) -> np.ndarray:
    """A random NumPy matrix of `(n, n)`, whose eigenvalues are real and well apart."""
    basis = new_orthonormal_matrix_2d(n) * np.random.uniform(1, 2, n) @ new_orthonormal_matrix_2d(n)
    return basis * _eigenvalues(n) @ np.linalg.inv(basis)


def new_sym_matrix_with_real_eigvals_2d(n: int) -> np.ndarray:
    """A random symmetric NumPy matrix of `(n, n)`, whose eigenvalues are well apart."""
    basis = new_orthonormal_matrix_2d(n)
    matrix = basis * _eigenvalues(n) @ basis.T
    return (matrix + matrix.T) / 2


def _batch_of(make: Callable[[int], np.ndarray], shape: _Shape) -> np.ndarray:
    return np.reshape([make(shape[-1]) for _ in np.ndindex(*shape[:-2])], shape)


def new_matrix_with_real_eigvals_nd(shape: _Shape) -> np.ndarray:
    """An array of `shape`, with a `new_matrix_with_real_eigvals_2d` on its last two axes."""
    return _batch_of(new_matrix_with_real_eigvals_2d, shape)


def new_sym_matrix_with_real_eigvals_nd(shape: _Shape) -> np.ndarray:
    """An array of `shape`, with a `new_sym_matrix_with_real_eigvals_2d` on its last two axes."""
    return _batch_of(new_sym_matrix_with_real_eigvals_2d, shape)


def np_reduce(dat: Any, axis: Any, keepdims: bool, numpy_reduce_func: Callable[..., Any]) -> Any:
    """Reduce the NumPy array `dat` over several axes, with a function that takes one at a time.

    Args:
        axis: an axis, several, or None for all.
        keepdims: whether the reduced axes stay, with a size of 1.
        numpy_reduce_func: is called as `func(array, axis=...)`, such as `numpy.sum`.
    """
    axes = np.lib.array_utils.normalize_axis_tuple(range(dat.ndim) if axis is None else axis, dat.ndim)
    for each in sorted(axes, reverse=True):
        dat = numpy_reduce_func(dat, axis=each)
    return np.expand_dims(dat, axes) if keepdims else dat


def collapse_sum_like(a: Any, shape: _Shape) -> Any:
    """Undo the broadcasting of the array `a` from `shape`, by summing."""
    padded = (1,) * (a.ndim - len(shape)) + tuple(shape)
    return a.sum(axis=tuple(at for at, size in enumerate(padded) if size != a.shape[at])).reshape(shape)
