"""Printing from inside a program."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from gluonjax._core.dtypes import FLOAT32
from gluonjax._core.sparse import dense
from gluonjax._ops.attributes import Opaque
from gluonjax._ops.facts import dtypes_in_pairs, shape_of_first
from gluonjax._ops.table import operator


@operator(
    "_print",
    shape=lambda attrs, inputs, outputs: outputs[0].has_shape((1,)),
    dtype=lambda attrs, inputs, outputs: outputs[0].has_dtype(FLOAT32),
    differentiable=False,
    sparse=True,
    in_mxnet=False,
)
def print_values(*values: Any, show: Opaque) -> Array:
    """Calls `show` with the values, on the host. The result means nothing."""
    jax.debug.callback(show, *map(dense, values))
    return jnp.zeros(1, FLOAT32)


@operator("_after", shape=shape_of_first, dtype=dtypes_in_pairs, sparse=True, in_mxnet=False)
def after(data: Any, *prints: Array) -> Any:
    """`data`. A graph has only what its outputs need, so this keeps the prints in it."""
    return data
