"""Operators whose output's shape depends on the values of an input.

XLA needs every shape before it runs. So a program stops at such an operator, the host reads the
input and chooses positions, and the rest of the program takes those as one more input.
"""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from gluonjax._ops.facts import Attrs, Fact, Facts, axis_of, replaced
from gluonjax._ops.table import Operator, Selection, operator


def refuse_one_program() -> Any:
    raise ValueError(
        "the shape of its output depends on data, so it cannot be part of a single XLA program: a "
        "compiled step, a pure function, exported HLO, or a loop or a branch in a graph. It works "
        "in a hybridized block. To keep the shape fixed, multiply by a mask or use `where`"
    )


def _boolean_mask_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    data, index, axis = inputs[0], inputs[1], attrs["axis"]
    index.has_shape((None,))
    if data.shape is not None:
        index.has_shape((data.shape[axis_of(axis, len(data.shape))],))
        (count,) = (inputs[2] if len(inputs) > 2 else Fact()).shape or (None,)
        outputs[0].has_shape(replaced(data.shape, axis, count))


def _take_chosen(data: Array, index: Array, chosen: Array, *, axis: int = 0) -> Array:
    return jnp.take(data, chosen, axis, mode="clip")


_TAKE_CHOSEN = Operator(
    "_contrib_boolean_mask", _take_chosen, shape=_boolean_mask_shape, any_dtype=["index", "chosen"]
)


@operator(
    "_contrib_boolean_mask",
    shape=_boolean_mask_shape,
    any_dtype=["index"],
    selects=Selection(reads=1, choose=np.flatnonzero, finish=_TAKE_CHOSEN),
)
def boolean_mask(data: Array, index: Array, *, axis: int = 0) -> Array:
    """The slices of `data` along an axis at which the vector `index` is not zero.

    The shape of the result depends on values, so this cannot be part of a compiled step.

    Args:
        data: an array of any shape.
        index: a vector as long as `axis`.
        axis: the axis along which slices are chosen.
    """
    return refuse_one_program()
