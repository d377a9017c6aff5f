"""Making arrays."""

from typing import Any

import numpy as np

from gluonjax._core.context import usable_context
from gluonjax._core.dtypes import as_dtype
from gluonjax._core.errors import located
from gluonjax._frontend.functions import named
from gluonjax._frontend.methods import NUMBER_TYPES
from gluonjax._runtime.dispatch import is_traced
from gluonjax._runtime.handle import Handle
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
    """A copy of any array, number or nested list. What has no dtype of its own becomes float32."""
    if not isinstance(object, Handle):
        return new_array(host_values(object, dtype), ctx)
    source = as_array(object.tostype("default") if object._cell.spec.sparse else object)  # type: ignore[attr-defined]
    source = source.copy() if dtype is None else source.astype(dtype)
    return _placed(source, usable_context(ctx))


@_takes_device
def asarray(obj: Any, dtype: Any = None, ctx: Any = None, copy: bool | None = None) -> Any:
    """Like `array`, but an array that needs no conversion is returned as it is."""
    if not isinstance(obj, Handle):
        only("asarray", copy=(copy, None, True))
        return array(obj, dtype, ctx)
    source = as_array(obj)
    result = _placed(source if dtype is None else source.astype(dtype, copy=False), ctx)
    if copy is False and result is not source:
        raise ValueError(located("asarray cannot convert or move an array without a copy."))
    return result.copy() if copy else result


def copy(a: Any, out: Any = None) -> Any:
    """An independent array with the same values."""
    return call("_np_copy", a, out=out)


def from_dlpack(x: Any) -> Any:
    """A copy of any array that has `__dlpack__`."""
    result = _exchange.from_dlpack(x).as_np_ndarray()
    return result.reshape(()) if getattr(x, "ndim", 1) == 0 else result


@_takes_device
def zeros(shape: Any, dtype: Any = None, order: str = "C", ctx: Any = None) -> Any:
    """An array of zeros."""
    only("zeros", order=(order, "C"))
    return call("_npi_zeros", shape=shape, dtype=as_dtype(dtype), ctx=ctx)


@_takes_device
def ones(shape: Any, dtype: Any = None, order: str = "C", ctx: Any = None) -> Any:
    """An array of ones."""
    only("ones", order=(order, "C"))
    return call("_npi_ones", shape=shape, dtype=as_dtype(dtype), ctx=ctx)


@_takes_device
def empty(shape: Any, dtype: Any = None, order: str = "C", ctx: Any = None) -> Any:
    """An array whose values are yet to be written."""
    return zeros(shape, dtype, order, ctx)


@_takes_device
def full(
    shape: Any, fill_value: Any, dtype: Any = None, order: str = "C", ctx: Any = None, out: Any = None
) -> Any:
    """An array filled with a number, or with an array that broadcasts to `shape`."""
    if isinstance(fill_value, NUMBER_TYPES):
        dtype = bool if dtype is None and isinstance(fill_value, bool | np.bool_) else dtype
        return full_like(zeros(shape, dtype, order, ctx), fill_value, out=out)
    only("full", order=(order, "C"))
    return into(out, call("_npi_broadcast_to", asarray(fill_value, dtype, ctx), shape=shape))


@_takes_device
def full_like(
    a: Any, fill_value: Any, dtype: Any = None, order: str = "C", ctx: Any = None, out: Any = None
) -> Any:
    """One value, in the shape of `a`, and by default in its dtype."""
    only("full_like", order=(order, "C", "K"))
    if not isinstance(fill_value, NUMBER_TYPES):
        blank = zeros_like(a, dtype, ctx=ctx)
        return into(out, call("broadcast_like", asarray(fill_value, blank.dtype, ctx), blank))
    typed = {} if dtype is None else {"dtype": dtype}
    return into(out, _placed(call("_npi_full_like", a, fill_value=fill_value, **typed), ctx))


@_takes_device
def zeros_like(a: Any, dtype: Any = None, order: str = "C", ctx: Any = None, out: Any = None) -> Any:
    """Zeros in the shape of `a`."""
    return full_like(a, 0, dtype, order, ctx, out)


@_takes_device
def ones_like(a: Any, dtype: Any = None, order: str = "C", ctx: Any = None, out: Any = None) -> Any:
    """Ones in the shape of `a`."""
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
    """An array like another, whose values are yet to be written."""
    only("empty_like", subok=(subok, False))
    if shape is None:
        return zeros_like(prototype, dtype, order, ctx)
    return zeros(shape, as_array(prototype).dtype if dtype is None else dtype, order, ctx)


def _number(value: Any) -> Any:
    return value.item() if isinstance(value, Handle) else value  # type: ignore[attr-defined]


@_takes_device
def arange(start: Any, stop: Any = None, step: Any = 1, dtype: Any = None, ctx: Any = None) -> Any:
    """Evenly spaced values in [start, stop), or with one argument in [0, start)."""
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
    """`num` evenly spaced values from `start` to `stop` and, with `retstep`, their spacing."""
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
    """`base` to the power of evenly spaced values."""
    spacing = _spacing("logspace", start, stop, num, axis)
    return call("_npi_logspace", **spacing, endpoint=endpoint, base=base, dtype=as_dtype(dtype), ctx=ctx)


@_takes_device
def eye(N: int, M: int | None = None, k: int = 0, dtype: Any = None, ctx: Any = None) -> Any:
    """An N by M matrix with ones on the `k`th diagonal."""
    return call("_npi_eye", N=N, M=M, k=k, dtype=as_dtype(dtype), ctx=ctx)


@_takes_device
def identity(n: int, dtype: Any = None, ctx: Any = None) -> Any:
    """The n by n identity matrix."""
    if n < 0:
        raise ValueError(located(f"identity: n cannot be negative, but is {n}."))
    return call("_npi_identity", shape=(n, n), dtype=as_dtype(dtype), ctx=ctx)


@_takes_device
def tri(N: int, M: int | None = None, k: int = 0, dtype: Any = None, ctx: Any = None) -> Any:
    """An N by M matrix with ones on and below the `k`th diagonal."""
    return call("_npi_tril", ones((N, N if M is None else M), dtype, ctx=ctx), k=k)


@_takes_device
def indices(dimensions: Any, dtype: Any = None, ctx: Any = None) -> Any:
    """For each axis of a grid, the position of every element along it. int32 by default."""
    return call("_npi_indices", dimensions=dimensions, dtype="int32" if dtype is None else dtype, ctx=ctx)


def diag_indices_from(arr: Any) -> tuple[Any, ...]:
    """The index of an array's main diagonal."""
    return tuple(call("_npi_diag_indices_from", arr))


def meshgrid(*xi: Any, indexing: str = "xy", sparse: bool = False, copy: bool = True) -> list[Any]:
    """For each of some vectors, its value at every point of their grid."""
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
    """The arrays, each stretched to the shape that they all broadcast to."""
    arrays = [as_array(each) for each in args]
    shape = np.broadcast_shapes(*(each.shape for each in arrays))
    return [each if each.shape == shape else call("_npi_broadcast_to", each, shape=shape) for each in arrays]


def _window(name: str) -> Any:
    def window(M: int, dtype: Any = None, ctx: Any = None) -> Any:
        return call(f"_npi_{name}", M=M, dtype=as_dtype(dtype), ctx=ctx)

    return _takes_device(named(window, name, f"The {name.title()} window of M points."))


blackman, hamming, hanning = map(_window, ("blackman", "hamming", "hanning"))


@_takes_device
def genfromtxt(*args: Any, ctx: Any = None, **kwargs: Any) -> Any:
    """An array of what NumPy's function of this name reads."""
    return array(np.genfromtxt(*args, **kwargs), ctx=ctx)
