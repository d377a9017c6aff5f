"""Arrays from JAX, and from and to other libraries through DLPack."""

from collections.abc import Iterable
from typing import Any

import jax
import numpy as np

from gluonjax._core.context import Context, cpu, current_context
from gluonjax._core.dtypes import FLOAT32, FLOAT64, INT32, INT32_MAX, INT64, as_dtype
from gluonjax._core.modes import modes, off_the_record
from gluonjax._core.nest import ARRAY, Nest
from gluonjax._runtime import exchange
from gluonjax._runtime.flavours import for_mode
from gluonjax._runtime.handle import Handle, is_symbolic
from gluonjax._tracing.arguments import context_of, flatten, unflatten
from gluonjax.ndarray.ndarray import NDArray, _from_numpy

_DLPACK_CPU = 1


def from_jax(array: jax.Array) -> NDArray:
    """An NDArray of a `jax.Array`, on its device and without a copy. A scalar gets shape `(1,)`.

    Args:
        array: the JAX array. A later write to the result does not change it.

    >>> import jax.numpy as jnp
    >>> (from_jax(jnp.arange(3.0)) * 2).to_jax().tolist()
    [0.0, 2.0, 4.0]
    """
    return exchange.from_jax(array, NDArray)


def has_foreign_arrays(values: Iterable[Any]) -> bool:
    """Whether there is an array of NumPy or JAX, in lists, tuples and dicts too."""
    for each in values:
        if isinstance(each, Handle) or each is None:
            continue
        if isinstance(each, list | tuple | dict):
            if has_foreign_arrays(each.values() if isinstance(each, dict) else each):
                return True
        elif isinstance(each, np.ndarray | jax.Array):
            return True
    return False


def with_own_arrays(
    arguments: Any, home: Context | None = None, model: Any = None, takes_numpy: bool = True
) -> Any:
    """The arguments with our arrays for those of JAX and NumPy, on the context of any that is ours already.

    Without one they go to `home`, and are arrays of `mx.np` if `model` is. As in JAX, NumPy's 64-bit values
    get 32 bits, but for integers that need more.
    """
    arrays: list[Handle] = []
    nest = flatten(arguments, arrays)
    if modes.trace is None and any(map(is_symbolic, arrays)):
        return arguments  # a graph that is built by hand has no place for values
    ctx = context_of(arrays) if arrays or modes.trace is not None else home or current_context()
    remaining, model = iter(arrays), arrays[0] if arrays else model

    def converted(leaf: Nest) -> Any:
        if leaf.is_array:
            return next(remaining)
        if isinstance(leaf.value, jax.Array):
            with off_the_record():
                array = from_jax(leaf.value).as_in_context(ctx)
        elif isinstance(leaf.value, np.ndarray) and takes_numpy:
            array = _from_numpy(np.array(leaf.value, _narrowed(leaf.value), order="C", ndmin=1), ctx)
        else:
            return leaf.value
        array = for_mode(array, model)
        return array.reshape(()) if array._flavour and not leaf.value.shape else array

    def places(own: Nest) -> Nest:
        return ARRAY if own.is_leaf else own._replace(children=tuple(map(places, own.children)))

    leaves = [leaf for _, leaf in nest.leaves()]
    values = list(map(converted, leaves))
    if all(leaf.is_array or new is leaf.value for leaf, new in zip(leaves, values, strict=True)):
        return arguments  # and no copies of its lists, to which the callee may add
    return unflatten(places(nest), values)


def _narrowed(values: np.ndarray) -> np.dtype:
    if values.dtype.kind in "iu" and values.dtype.itemsize > 1:
        return INT32 if values.min(initial=0) >= -INT32_MAX and values.max(initial=0) <= INT32_MAX else INT64
    return FLOAT32 if values.dtype == FLOAT64 else as_dtype(values.dtype)


def from_numpy(ndarray: np.ndarray, zero_copy: bool = True, array_cls: Any = NDArray) -> Any:
    """A copy of a NumPy array, with its dtype. It never shares memory: `zero_copy` is only a hint.

    Args:
        ndarray: the NumPy array. The result is on the CPU, and a scalar gets shape (1,).
        zero_copy: accepted as in MXNet, and without effect.
        array_cls: the class of the result: `NDArray` or `np.ndarray`.
    """
    copy = _from_numpy(np.array(ndarray, as_dtype(ndarray.dtype), order="C", ndmin=1), cpu())
    return array_cls._alias(copy)


class _Capsule:
    """A bare capsule, as older libraries hand out, behind the protocol that NumPy wants."""

    def __init__(self, capsule: Any) -> None:
        self._capsule = capsule

    def __dlpack__(self, **options: Any) -> Any:
        return self._capsule


def from_dlpack(dlpack: Any) -> NDArray:
    """A copy of any array that has `__dlpack__`, or of a DLPack capsule of an array on the CPU.

    A capsule from `to_dlpack_for_write` gives a view of its array.

    Args:
        dlpack: the other library's array, such as a PyTorch tensor, or its capsule.
    """
    if type(dlpack).__name__ == "PyCapsule":
        dlpack = _Capsule(dlpack)
    elif not hasattr(dlpack, "__dlpack__"):
        raise TypeError(f"from_dlpack takes a capsule or an array, not a {type(dlpack).__name__}.")
    elif dlpack.__dlpack_device__()[0] != _DLPACK_CPU or "bfloat16" in str(getattr(dlpack, "dtype", "")):
        with jax.enable_x64(True):
            return from_jax(jax.dlpack.from_dlpack(dlpack).copy())
    from gluonjax._runtime import loans

    values = np.from_dlpack(dlpack)
    if (lender := loans.lender_of(values, NDArray)) is not None:
        return lender
    return _from_numpy(np.array(values, as_dtype(values.dtype), order="C", ndmin=1), cpu())


def to_dlpack_for_read(data: NDArray) -> Any:
    """A DLPack capsule of the array's present value, which must not be written to.

    Args:
        data: the dense array to hand over.
    """
    return data.__dlpack__()


def to_dlpack_for_write(data: NDArray) -> Any:
    """A DLPack capsule of an array on a CPU. What is written through it shows in the array, and back.

    Args:
        data: the dense array to share.
    """
    from gluonjax._runtime import loans

    return loans.lend(data).__dlpack__()
