"""Arrays from JAX, and from and to other libraries through DLPack."""

from typing import Any

import jax
import numpy as np

from gluonjax._core.context import cpu
from gluonjax._core.dtypes import as_dtype
from gluonjax._core.errors import MXNetError, located
from gluonjax._runtime import exchange
from gluonjax.ndarray.ndarray import NDArray, _from_numpy

_DLPACK_CPU = 1


def from_jax(array: jax.Array) -> NDArray:
    """An NDArray of a `jax.Array`, on its device and without a copy. A scalar gets shape `(1,)`.

    >>> import jax.numpy as jnp
    >>> (from_jax(jnp.arange(3.0)) * 2).to_jax().tolist()
    [0.0, 2.0, 4.0]
    """
    return exchange.from_jax(array, NDArray)


def from_numpy(ndarray: np.ndarray, zero_copy: bool = True, array_cls: Any = NDArray) -> Any:
    """A copy of a NumPy array, with its dtype. It never shares memory: `zero_copy` is only a hint."""
    copy = _from_numpy(np.array(ndarray, as_dtype(ndarray.dtype), order="C", ndmin=1), cpu())
    return array_cls._wrap(copy._cell)


class _Capsule:
    """A bare capsule, as older libraries hand out, behind the protocol that NumPy wants."""

    def __init__(self, capsule: Any) -> None:
        self._capsule = capsule

    def __dlpack__(self, **options: Any) -> Any:
        return self._capsule


def from_dlpack(dlpack: Any) -> NDArray:
    """A copy of any array that has `__dlpack__`, or of a DLPack capsule of an array on the CPU."""
    if type(dlpack).__name__ == "PyCapsule":
        dlpack = _Capsule(dlpack)
    elif not hasattr(dlpack, "__dlpack__"):
        raise TypeError(f"from_dlpack takes a capsule or an array, not a {type(dlpack).__name__}.")
    elif dlpack.__dlpack_device__()[0] != _DLPACK_CPU or "bfloat16" in str(getattr(dlpack, "dtype", "")):
        with jax.enable_x64(True):
            return from_jax(jax.dlpack.from_dlpack(dlpack).copy())
    values = np.from_dlpack(dlpack)
    return _from_numpy(np.array(values, as_dtype(values.dtype), order="C", ndmin=1), cpu())


def to_dlpack_for_read(data: NDArray) -> Any:
    """A DLPack capsule of the array's present value, which must not be written to."""
    return data.__dlpack__()


def to_dlpack_for_write(data: NDArray) -> Any:
    """Not available: an array's memory is never written from outside."""
    problem = "to_dlpack_for_write is not supported"
    raise MXNetError(located(f"{problem}. Write to a copy, and bring it back with from_dlpack()."))
