"""Operators that make an array from their attributes. Called eagerly, they run on the host."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from gluonjax._core.dtypes import FLOAT32, INT32
from gluonjax._ops import creation as legacy
from gluonjax._ops.attributes import DType, Ints, Operand
from gluonjax._ops.elementwise import POINTWISE
from gluonjax._ops.facts import Attrs, Facts
from gluonjax._ops.layout import namespace
from gluonjax._ops.numpy.rules import GIVES_POSITIONS
from gluonjax._ops.table import operator


def checked_shape(shape: Ints) -> Ints:
    if any(size < 0 for size in shape):
        raise ValueError(f"an array cannot have shape {shape}: a size is negative")
    return shape


def _exact_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    outputs[0].has_shape(checked_shape(attrs["shape"]))


def _declare_filled(name: str) -> None:
    def filled(*, shape: Ints = (), dtype: DType = FLOAT32) -> Array:
        return getattr(jnp, name)(shape, dtype)

    operator(f"_npi_{name}", shape=_exact_shape, host=getattr(np, name))(filled)


def _declare_window(name: str) -> None:
    def window(*, M: int, dtype: DType = FLOAT32) -> Any:
        return getattr(np, name)(M).astype(dtype)

    operator(f"_npi_{name}", host=True)(window)


for _name in ("zeros", "ones"):
    _declare_filled(_name)
for _name in ("blackman", "hamming", "hanning"):
    _declare_window(_name)
operator("_npi_arange", host=True)(legacy.arange)


@operator("_npi_full_like", differentiable=False, host=True, hints=["ctx"], **POINTWISE)
def full_like(a: Array, *, fill_value: Operand, dtype: DType | None = None) -> Array:
    """One value, in the shape of the input."""
    return namespace(a).full(a.shape, fill_value)


@operator("_npi_eye", host=lambda N, M, k, dtype: np.eye(N, M, k, dtype))
def eye(*, N: int, M: int | None = None, k: int = 0, dtype: DType = FLOAT32) -> Array:
    """An N by M matrix with ones on the `k`th diagonal."""
    return jnp.eye(N, M, k, dtype)


@operator("_npi_identity", shape=_exact_shape, host=lambda shape, dtype: np.eye(*shape, dtype=dtype))
def identity(*, shape: Ints = (), dtype: DType = FLOAT32) -> Array:
    """A square matrix with ones on its diagonal."""
    rows, columns = shape
    return jnp.eye(rows, columns, dtype=dtype)


@operator("_npi_indices", host=True)
def indices(*, dimensions: Ints, dtype: DType = INT32) -> Any:
    """For each axis of a grid, the position of every element along it."""
    return np.indices(checked_shape(dimensions), dtype)


@operator("_npi_logspace", host=True)
def logspace(
    *, start: float, stop: float, num: int, endpoint: bool = True, base: float = 10.0, dtype: DType = FLOAT32
) -> Any:
    """`base` to the power of evenly spaced values."""
    return np.logspace(start, stop, num, endpoint, base).astype(dtype)


@operator("_npi_diag_indices_from", **GIVES_POSITIONS)
def diag_indices_from(data: Array) -> Array:
    """For each axis, the positions of the main diagonal."""
    return jnp.stack(jnp.diag_indices_from(data))
