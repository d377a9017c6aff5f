"""Operators that test values."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from gluonjax._core.dtypes import FLOAT32, as_dtype
from gluonjax._core.sparse import Sparse
from gluonjax._ops.facts import Attrs, Facts, tie_dtypes, tie_shapes
from gluonjax._ops.table import operator


def _one_flag(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    outputs[0].has_shape((1,))
    outputs[0].has_dtype(FLOAT32)


@operator(
    "multi_all_finite",
    shape=_one_flag,
    dtype=_one_flag,
    differentiable=False,
    sparse=True,
    hints=["num_arrays"],
)
def multi_all_finite(*arrays: Any, init_output: bool = True) -> Array:
    """1 if no element of any array is infinite or NaN, else 0. Without `init_output`, a 0 in `out` stays.

    Args:
        *arrays: dense or sparse arrays of any shapes.
        init_output: if false, the answer is combined with the one that `out` already holds, so that several
            calls can share one flag.

    Returns:
        float32 of shape (1,).
    """
    if not init_output:
        raise ValueError("init_output=False needs an NDArray as out")
    return jnp.stack([jnp.isfinite(a.values if isinstance(a, Sparse) else a).all() for a in arrays]).all()[
        None
    ]


@operator("all_finite", shape=_one_flag, dtype=_one_flag, differentiable=False, sparse=True)
def all_finite(data: Any, *, init_output: bool = True) -> Array:
    """1 if no element is infinite or NaN, else 0. Without `init_output`, a 0 in `out` stays.

    Args:
        data: a dense or sparse array of any shape.
        init_output: if false, the answer is combined with the one that `out` already holds, so that several
            calls can share one flag.

    Returns:
        float32 of shape (1,).
    """
    return multi_all_finite(data, init_output=init_output)


def _close_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    tie_shapes(inputs)
    outputs[0].has_shape((1,))


def _close_dtype(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    tie_dtypes(inputs)
    outputs[0].has_dtype(as_dtype("uint8"))


@operator("_contrib_allclose", shape=_close_shape, dtype=_close_dtype, differentiable=False)
def allclose(a: Array, b: Array, *, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = True) -> Array:
    """1 if `|a - b| <= atol + rtol * |b|` everywhere, else 0.

    Args:
        a, b: arrays of one shape and dtype.
        rtol: the difference that is allowed in proportion to `|b|`.
        atol: the difference that is allowed whatever the size.
        equal_nan: whether two NaNs in the same place count as close.

    Returns:
        uint8 of shape (1,).
    """
    return jnp.allclose(a, b, rtol, atol, equal_nan)[None]
