"""Operators that test values."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from gluonjax._core.dtypes import FLOAT32
from gluonjax._core.sparse import Sparse
from gluonjax._ops.facts import Attrs, Facts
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
def multi_all_finite(*arrays: Any) -> Array:
    """1 if no element of any array is infinite or NaN, else 0."""
    return jnp.stack([jnp.isfinite(a.values if isinstance(a, Sparse) else a).all() for a in arrays]).all()[
        None
    ]
