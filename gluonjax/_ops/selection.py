"""Operators whose output's shape depends on the values of an input.

XLA needs every shape before it runs. So a program stops at such an operator, the host reads the
input and chooses positions, and the rest of the program takes those as one more input.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from gluonjax._ops.facts import Attrs, Fact, Facts, axis_of, replaced
from gluonjax._ops.gathering import take
from gluonjax._ops.table import OPERATORS, Operator, operator


class Selection(NamedTuple):
    """The two halves of such an operator."""

    reads: int
    """The position of the input whose values decide."""
    choose: Callable[..., np.ndarray]
    """Gives the positions, from that input's value."""
    finish: Operator
    """Takes the operator's inputs and then the positions, and has its attributes."""
    attributes: Sequence[str] = ()
    """The attributes that `choose` takes as keywords."""
    takes_shape: bool = False
    """Whether `choose` also takes the shape of the first input."""

    def given(self, attrs: Attrs) -> "Selection":
        return self._replace(choose=partial(self.choose, **{name: attrs[name] for name in self.attributes}))


SELECTIONS: dict[Operator | None, Selection] = {}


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


@operator("_contrib_boolean_mask", shape=_boolean_mask_shape, any_dtype=["index"])
def boolean_mask(data: Array, index: Array, *, axis: int = 0) -> Array:
    """The slices of `data` along an axis at which the vector `index` is not zero."""
    return refuse_one_program()


def _take_chosen(data: Array, index: Array, chosen: Array, *, axis: int = 0) -> Array:
    return jnp.take(data, chosen, axis, mode="clip")


SELECTIONS[OPERATORS["_contrib_boolean_mask"]] = Selection(
    reads=1,
    choose=np.flatnonzero,
    finish=Operator(
        "_contrib_boolean_mask", _take_chosen, shape=_boolean_mask_shape, any_dtype=["index", "chosen"]
    ),
)


def _checked(indices: np.ndarray, shape: Sequence[int], *, axis: int) -> np.ndarray:
    size = shape[axis] if -len(shape) <= axis < len(shape) else np.inf  # inference reports a bad axis
    if len(wrong := indices[~((indices >= 0) & (indices < size))]):
        raise ValueError(f"index {wrong[0]:g} is out of bounds for axis {axis} of size {size}")
    return indices


def _take_checked(a: Array, indices: Array, checked: Array, *, axis: int = 0, mode: str = "raise") -> Array:
    return take(a, checked, axis=axis)


_CHECKED_TAKE = Selection(
    1, _checked, Operator("take", _take_checked, any_dtype=["indices", "checked"]), ["axis"], takes_shape=True
)


def selection_of(op: Operator | None, attrs: Attrs) -> Selection | None:
    """What the host does before a node. A `take` that must raise stops a program too."""
    return _CHECKED_TAKE if op is OPERATORS["take"] and attrs["mode"] == "raise" else SELECTIONS.get(op)
