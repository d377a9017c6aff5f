"""Making arrays."""

from typing import Any

import numpy as np

from gluonjax._core.context import usable_context
from gluonjax._core.dtypes import as_dtype
from gluonjax._core.errors import located
from gluonjax._core.public import with_arguments
from gluonjax._frontend.functions import named
from gluonjax._frontend.methods import NUMBER_TYPES
from gluonjax._runtime.dispatch import is_traced
from gluonjax._runtime.handle import Handle, own_spec
from gluonjax.device import _takes_device
from gluonjax.ndarray import _exchange
from gluonjax.numpy._calls import as_array, call, host_values, into, new_array, only

__all__ = [
    "arange",
    "array",
    "asarray",
    "blackman",
    "broadcast_arrays",
    "copy",
    "diag_indices_from",
    "empty",
    "empty_like",
    "eye",
    "from_dlpack",
    "full",
    "full_like",
    "genfromtxt",
    "hamming",
    "hanning",
    "identity",
    "indices",
    "linspace",
    "logspace",
    "meshgrid",
    "ones",
    "ones_like",
    "tri",
    "zeros",
    "zeros_like",
]


def _placed(result: Any, ctx: Any) -> Any:
    return result if ctx is None or is_traced(result) else result.as_in_ctx(ctx)


@_takes_device
def array(object: Any, dtype: Any = None, ctx: Any = None) -> Any:
    """A copy of any array, number or nested list. What has no dtype of its own becomes float32.

    Args:
        object: a nested list, a number, or an array of NumPy, JAX or this package.
        dtype: the dtype of the result. By default that of `object`, or float32 if it has none.
        ctx: the context of the result, by default the current one. `device` is another name for it.

    >>> from gluonjax import np
    >>> np.array([[1, 2], [3, 4]]).sum(axis=0)
    array([4., 6.])
    """
    if not isinstance(object, Handle):
        return new_array(host_values(object, dtype), ctx)
    source = as_array(object.tostype("default") if own_spec(object).sparse else object)  # type: ignore[attr-defined]
    source = source.copy() if dtype is None else source.astype(dtype)
    return _placed(source, usable_context(ctx))


@_takes_device
def asarray(obj: Any, dtype: Any = None, ctx: Any = None, copy: bool | None = None) -> Any:
    """Like `array`, but an array that needs no conversion is returned as it is.

    Args:
        obj: a nested list, a number, or an array of NumPy, JAX or this package.
        dtype: the dtype of the result. By default that of `obj`, or float32 if it has none.
        ctx: the context of the result. By default an array stays where it is. `device` is another name for
            it.
        copy: True always copies, None copies if need be, and False makes the need an error.
    """
    if not isinstance(obj, Handle):
        only("asarray", copy=(copy, None, True))
        return array(obj, dtype, ctx)
    source = as_array(obj)
    result = _placed(source if dtype is None else source.astype(dtype, copy=False), ctx)
    if copy is False and result is not source:
        raise ValueError(located("asarray cannot convert or move an array without a copy."))
    return result.copy() if copy else result


def copy(a: Any, out: Any = None) -> Any:
    """An independent array with the same values.

    Args:
        a: an array of any shape.
        out: an array to write the result into, which is then returned.
    """
    return call("_np_copy", a, out=out)


def from_dlpack(x: Any) -> Any:
    """A copy of any array that has `__dlpack__`.

    Args:
        x: the other library's array, such as a PyTorch tensor.
    """
    result = _exchange.from_dlpack(x).as_np_ndarray()
    return result.reshape(()) if getattr(x, "ndim", 1) == 0 else result


@_takes_device
def zeros(shape: Any, dtype: Any = None, order: str = "C", ctx: Any = None) -> Any:
    """An array of zeros.

    Args:
        shape: the size of each axis, or one number for a vector.
        dtype: the dtype of the result. By default float32.
        order: must be "C". Arrays are always stored row by row.
        ctx: the context of the result, by default the current one. `device` is another name for it.
    """
    only("zeros", order=(order, "C"))
    return call("_npi_zeros", shape=shape, dtype=as_dtype(dtype), ctx=ctx)


@_takes_device
def ones(shape: Any, dtype: Any = None, order: str = "C", ctx: Any = None) -> Any:
    """An array of ones.

    Args:
        shape: the size of each axis, or one number for a vector.
        dtype: the dtype of the result. By default float32.
        order: must be "C". Arrays are always stored row by row.
        ctx: the context of the result, by default the current one. `device` is another name for it.
    """
    only("ones", order=(order, "C"))
    return call("_npi_ones", shape=shape, dtype=as_dtype(dtype), ctx=ctx)


@_takes_device
def empty(shape: Any, dtype: Any = None, order: str = "C", ctx: Any = None) -> Any:
    """An array whose values are yet to be written.

    Args:
        shape: the size of each axis, or one number for a vector.
        dtype: the dtype of the result. By default float32.
        order: must be "C". Arrays are always stored row by row.
        ctx: the context of the result, by default the current one. `device` is another name for it.
    """
    return zeros(shape, dtype, order, ctx)


@_takes_device
def full(
    shape: Any, fill_value: Any, dtype: Any = None, order: str = "C", ctx: Any = None, out: Any = None
) -> Any:
    """An array filled with a number, or with an array that broadcasts to `shape`.

    Args:
        shape: the size of each axis, or one number for a vector.
        fill_value: a number, or an array.
        dtype: the dtype of the result. By default float32, but a bool or an array keeps its own.
        order: must be "C". Arrays are always stored row by row.
        ctx: the context of the result, by default the current one. `device` is another name for it.
        out: an array to write the result into, which is then returned.
    """
    if isinstance(fill_value, NUMBER_TYPES):
        dtype = bool if dtype is None and isinstance(fill_value, bool | np.bool_) else dtype
        return full_like(zeros(shape, dtype, order, ctx), fill_value, out=out)
    only("full", order=(order, "C"))
    return into(out, call("_npi_broadcast_to", asarray(fill_value, dtype, ctx), shape=shape))


@_takes_device
def full_like(
    a: Any, fill_value: Any, dtype: Any = None, order: str = "C", ctx: Any = None, out: Any = None
) -> Any:
    """One value, in the shape of `a`, and by default in its dtype.

    Args:
        a: the array whose shape is used. Its values are not read.
        fill_value: a number, or an array that broadcasts to the shape of `a`.
        dtype: the dtype of the result. By default that of the given array.
        order: must be "C" or "K". Arrays are always stored row by row.
        ctx: the context of the result, by default that of the given array. `device` is another name for it.
        out: an array to write the result into, which is then returned.
    """
    only("full_like", order=(order, "C", "K"))
    if not isinstance(fill_value, NUMBER_TYPES):
        blank = zeros_like(a, dtype, ctx=ctx)
        return into(out, call("broadcast_like", asarray(fill_value, blank.dtype, ctx), blank))
    typed = {} if dtype is None else {"dtype": dtype}
    return into(out, _placed(call("_npi_full_like", a, fill_value=fill_value, **typed), ctx))


@_takes_device
def zeros_like(a: Any, dtype: Any = None, order: str = "C", ctx: Any = None, out: Any = None) -> Any:
    """Zeros in the shape of `a`.

    Args:
        a: the array whose shape is used. Its values are not read.
        dtype: the dtype of the result. By default that of the given array.
        order: must be "C" or "K". Arrays are always stored row by row.
        ctx: the context of the result, by default that of the given array. `device` is another name for it.
        out: an array to write the result into, which is then returned.
    """
    return full_like(a, 0, dtype, order, ctx, out)


@_takes_device
def ones_like(a: Any, dtype: Any = None, order: str = "C", ctx: Any = None, out: Any = None) -> Any:
    """Ones in the shape of `a`.

    Args:
        a: the array whose shape is used. Its values are not read.
        dtype: the dtype of the result. By default that of the given array.
        order: must be "C" or "K". Arrays are always stored row by row.
        ctx: the context of the result, by default that of the given array. `device` is another name for it.
        out: an array to write the result into, which is then returned.
    """
    return full_like(a, 1, dtype, order, ctx, out)


@_takes_device
def empty_like(
    prototype: Any,
    dtype: Any = None,
    order: str = "C",
    subok: bool = False,
    shape: Any = None,
    ctx: Any = None,
) -> Any:
    """An array like another, whose values are yet to be written.

    Args:
        prototype: the array whose shape and dtype are used.
        dtype: the dtype of the result. By default that of the given array.
        order: must be "C" or "K". Arrays are always stored row by row.
        subok: must be false.
        shape: another shape for the result.
        ctx: the context of the result, by default that of the given array. `device` is another name for it.
    """
    only("empty_like", subok=(subok, False))
    if shape is None:
        return zeros_like(prototype, dtype, order, ctx)
    return zeros(shape, as_array(prototype).dtype if dtype is None else dtype, order, ctx)


def _number(value: Any) -> Any:
    return value.item() if isinstance(value, Handle) else value  # type: ignore[attr-defined]


@_takes_device
def arange(start: Any, stop: Any = None, step: Any = 1, dtype: Any = None, ctx: Any = None) -> Any:
    """Evenly spaced values in [start, stop), or with one argument in [0, start).

    Args:
        start, stop: the first value, and the bound that is not reached.
        step: the difference between one value and the next.
        dtype: the dtype of the result. By default float32, even for whole numbers.
        ctx: the context of the result, by default the current one. `device` is another name for it.

    >>> from gluonjax import np
    >>> np.arange(1, 7, 2)
    array([1., 3., 5.])
    """
    first, last = (0, start) if stop is None else (start, stop)
    if step == 0:
        raise ZeroDivisionError(located("arange: step cannot be 0."))
    bounds = {"start": first, "stop": last, "step": 1 if step is None else step}
    return call("_npi_arange", **bounds, dtype=as_dtype(dtype), ctx=ctx)


def _spacing(name: str, start: Any, stop: Any, num: int, axis: int) -> dict[str, Any]:
    only(name, axis=(axis, 0, -1))
    if num < 0:
        raise ValueError(located(f"{name}: the number of samples cannot be negative, but is {num}."))
    if np.ndim(start) or np.ndim(stop):
        raise NotImplementedError(located(f"{name}: start and stop must be numbers."))
    return {"start": _number(start), "stop": _number(stop), "num": num}


@_takes_device
def linspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
    ctx: Any = None,
) -> Any:
    """`num` evenly spaced values from `start` to `stop` and, with `retstep`, their spacing.

    Args:
        start, stop: the ends of the range, as numbers.
        num: the number of values.
        endpoint: whether the range includes `stop`.
        retstep: whether to give the pair of the values and their spacing.
        dtype: the dtype of the result. By default float32.
        axis: must be 0 or -1, since the result is a vector.
        ctx: the context of the result, by default the current one. `device` is another name for it.
    """
    spacing = _spacing("linspace", start, stop, num, axis)
    values = call("_linspace", **spacing, endpoint=endpoint, dtype=as_dtype(dtype), ctx=ctx)
    return (values, float(np.linspace(**spacing, endpoint=endpoint, retstep=True)[1])) if retstep else values


@_takes_device
def logspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    base: float = 10.0,
    dtype: Any = None,
    axis: int = 0,
    ctx: Any = None,
) -> Any:
    """`base` to the power of evenly spaced values.

    Args:
        start, stop: the first and the last exponent, as numbers.
        num: the number of values.
        endpoint: whether the range includes `stop`.
        base: the number that is raised to those powers.
        dtype: the dtype of the result. By default float32.
        axis: must be 0 or -1, since the result is a vector.
        ctx: the context of the result, by default the current one. `device` is another name for it.
    """
    spacing = _spacing("logspace", start, stop, num, axis)
    return call("_npi_logspace", **spacing, endpoint=endpoint, base=base, dtype=as_dtype(dtype), ctx=ctx)


@_takes_device
def eye(N: int, M: int | None = None, k: int = 0, dtype: Any = None, ctx: Any = None) -> Any:
    """An N by M matrix with ones on the `k`th diagonal.

    Args:
        N, M: the numbers of rows and of columns. By default M is N.
        k: 0 is the main diagonal. Positive ones lie above it, and negative ones below.
        dtype: the dtype of the result. By default float32.
        ctx: the context of the result, by default the current one. `device` is another name for it.
    """
    return call("_npi_eye", N=N, M=M, k=k, dtype=as_dtype(dtype), ctx=ctx)


@_takes_device
def identity(n: int, dtype: Any = None, ctx: Any = None) -> Any:
    """The n by n identity matrix.

    Args:
        n: the number of rows and of columns.
        dtype: the dtype of the result. By default float32.
        ctx: the context of the result, by default the current one. `device` is another name for it.
    """
    if n < 0:
        raise ValueError(located(f"identity: n cannot be negative, but is {n}."))
    return call("_npi_identity", shape=(n, n), dtype=as_dtype(dtype), ctx=ctx)


@_takes_device
def tri(N: int, M: int | None = None, k: int = 0, dtype: Any = None, ctx: Any = None) -> Any:
    """An N by M matrix with ones on and below the `k`th diagonal.

    Args:
        N, M: the numbers of rows and of columns. By default M is N.
        k: 0 is the main diagonal. Positive ones lie above it, and negative ones below.
        dtype: the dtype of the result. By default float32.
        ctx: the context of the result, by default the current one. `device` is another name for it.
    """
    return call("_npi_tril", ones((N, N if M is None else M), dtype, ctx=ctx), k=k)


@_takes_device
def indices(dimensions: Any, dtype: Any = None, ctx: Any = None) -> Any:
    """For each axis of a grid, the position of every element along it. int32 by default.

    Args:
        dimensions: the shape of the grid. The result has shape `(len(dimensions), *dimensions)`.
        dtype: the dtype of the result.
        ctx: the context of the result, by default the current one. `device` is another name for it.
    """
    return call("_npi_indices", dimensions=dimensions, dtype="int32" if dtype is None else dtype, ctx=ctx)


def diag_indices_from(arr: Any) -> tuple[Any, ...]:
    """The index of an array's main diagonal.

    Args:
        arr: an array of at least two axes, all of one size. The result has a vector for each axis.
    """
    return tuple(call("_npi_diag_indices_from", arr))


def meshgrid(*xi: Any, indexing: str = "xy", sparse: bool = False, copy: bool = True) -> list[Any]:
    """For each of some vectors, its value at every point of their grid.

    Args:
        *xi: the coordinates along each axis of the grid.
        indexing: with "ij", the grid's axes are in the order of the vectors. "xy" exchanges the first two.
        sparse: if true, each result has size 1 on the other axes, and is left to broadcast.
        copy: accepted as in NumPy. The results never share memory with the vectors.
    """
    if indexing not in ("xy", "ij"):
        raise ValueError(located(f"meshgrid: indexing must be 'xy' or 'ij', not {indexing!r}."))
    only("meshgrid", copy=(copy, True, False))  # a result that shares nothing is right either way
    axes = list(range(len(xi)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    shapes = ([-1 if each == axis else 1 for each in range(len(xi))] for axis in axes)
    lines = [call("_np_reshape", x, newshape=shape) for x, shape in zip(xi, shapes, strict=True)]
    return lines if sparse else broadcast_arrays(*lines)


def broadcast_arrays(*args: Any) -> list[Any]:
    """The arrays, each stretched to the shape that they all broadcast to.

    Args:
        *args: arrays or numbers whose shapes broadcast together.
    """
    arrays = [as_array(each) for each in args]
    shape = np.broadcast_shapes(*(each.shape for each in arrays))
    return [each if each.shape == shape else call("_npi_broadcast_to", each, shape=shape) for each in arrays]


_WINDOWS = {
    "blackman": "0.42 - 0.5 * cos(t) + 0.08 * cos(2 * t)",
    "hamming": "0.54 - 0.46 * cos(t)",
    "hanning": "0.5 - 0.5 * cos(t)",
}


def _window(name: str) -> Any:
    def window(M: int, dtype: Any = None, ctx: Any = None) -> Any:
        return call(f"_npi_{name}", M=M, dtype=as_dtype(dtype), ctx=ctx)

    text = with_arguments(
        f"The {name.title()} window: `{_WINDOWS[name]}`, where t runs evenly from 0 to 2 pi.",
        "M: the number of points.",
        "dtype: the dtype of the result. By default float32.",
        "ctx: the context of the result, by default the current one. `device` is another name for it.",
    )
    return _takes_device(named(window, name, text))


blackman, hamming, hanning = map(_window, ("blackman", "hamming", "hanning"))


@_takes_device
def genfromtxt(*args: Any, ctx: Any = None, **kwargs: Any) -> Any:
    """An array of what NumPy's function of this name reads.

    Args:
        *args, **kwargs: the path of a text file with a row on each line, and the options of
            `numpy.genfromtxt`, such as `delimiter`, `skip_header` and `dtype`.
        ctx: the context of the result, by default the current one. `device` is another name for it.
    """
    kwargs.setdefault("encoding", "utf-8-sig")  # a byte order mark would turn the first value into NaN
    return array(np.genfromtxt(*args, **kwargs), ctx=ctx)
