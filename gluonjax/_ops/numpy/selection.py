"""Operators whose output's shape depends on data. `_ops/selection.py` says how they run."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from gluonjax._core.dtypes import INT64, accumulator, is_float
from gluonjax._core.errors import BadShape
from gluonjax._ops.facts import Attrs, Facts, InferenceRule, axis_of, replaced
from gluonjax._ops.numpy.rules import GIVES_BOOL, GIVES_POSITIONS, OF_FIRST, from_inputs, promote
from gluonjax._ops.selection import refuse_one_program
from gluonjax._ops.table import Operator, Selection, operator


def _selects(
    name: str, *aliases: str, choose: Any, shape: InferenceRule, **traits: Any
) -> Callable[[Any], Any]:
    """Declare an operator by its second half, whose last input is what `choose` made of the first."""

    def register(finish: Any) -> Any:
        signature = inspect.signature(finish)
        others = [p for p in signature.parameters.values() if p.name != "chosen"]
        whole = functools.wraps(finish)(lambda *inputs, **attrs: refuse_one_program())
        whole.__signature__ = signature.replace(parameters=others)  # type: ignore[attr-defined]
        keywords = [p.name for p in inspect.signature(choose).parameters.values() if p.kind is p.KEYWORD_ONLY]
        selects = Selection(0, choose, Operator(name, finish, **traits), keywords)
        operator(name, *aliases, shape=shape, selects=selects, **traits)(whole)
        return finish

    return register


def _nonzero_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    outputs[0].has_shape((None, None if inputs[0].shape is None else max(len(inputs[0].shape), 1)))


@_selects(
    "_npx_nonzero",
    "_npi_nonzero",
    choose=lambda x: np.argwhere(np.atleast_1d(x)),
    shape=_nonzero_shape,
    **GIVES_POSITIONS,
)
def nonzero(x: Array, chosen: Array) -> Array:
    """A row of positions for each element that is not 0."""
    return chosen


_EXTRAS = ("return_index", "return_inverse", "return_counts")


def _find_unique(data: np.ndarray, *, axis: int | None) -> np.ndarray:
    """The first positions, the counts and the inverse, one after another."""
    _, first, inverse, counts = np.unique(data, True, True, True, axis)
    return np.concatenate([first, counts, inverse.ravel()])


def _unique_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    axis, shape = attrs["axis"], inputs[0].shape
    if axis is None or shape is not None:
        outputs[0].has_shape((None,) if shape is None or axis is None else replaced(shape, axis, None))
    for extra in outputs[1:]:
        extra.has_shape((None,))


def _unique_dtype(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    OF_FIRST(attrs, inputs, outputs[:1])
    for extra in outputs[1:]:
        extra.has_dtype(INT64)


@_selects(
    "_npi_unique",
    choose=_find_unique,
    shape=_unique_shape,
    dtype=_unique_dtype,
    outputs=lambda attrs: 1 + sum(attrs[name] for name in _EXTRAS),
    widens=True,
)
def unique(
    data: Array,
    chosen: Array,
    *,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
) -> list[Array]:
    """The distinct elements, or slices along an axis, in order."""
    data, axis = (data.reshape(data.size), 0) if axis is None else (data, axis_of(axis, data.ndim))
    size, chosen = data.shape[axis], chosen.astype("int32")
    count = jax.core.max_dim(chosen.shape[0] - size, 0) // 2
    # Positions, unlike slices, need no proof that symbolic sizes fit.
    first, counts, inverse = (
        chosen.take(start + jnp.arange(length), mode="clip")
        for start, length in [(0, count), (count, count), (2 * count, size)]
    )
    extras = zip((first, inverse, counts), (return_index, return_inverse, return_counts), strict=True)
    return [jnp.take(data, first, axis), *(extra for extra, wanted in extras if wanted)]


def _bins(data: np.ndarray, *, minlength: int) -> np.ndarray:
    if data.ndim != 1 or data.dtype.kind not in "iub" or minlength < 0 or (data < 0).any():
        raise BadShape("it takes a vector of integers, and nothing negative")
    return np.zeros(max(int(data.max()) + 1 if data.size else 0, minlength))


def _bincount_dtype(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    from_inputs(promote, slice(1, 2) if attrs["has_weights"] else slice(1))(attrs, inputs, outputs)


@_selects(
    "_npi_bincount",
    choose=_bins,
    shape=lambda attrs, inputs, outputs: outputs[0].has_shape((None,)),
    dtype=_bincount_dtype,
    optional={"weights": lambda attrs: attrs["has_weights"]},
)
def bincount(
    data: Array, weights: Any = None, chosen: Any = None, *, minlength: int = 0, has_weights: bool = False
) -> Array:
    """How often each whole number occurs, or the sum of its weights."""
    if weights is not None and is_float(weights.dtype):
        weights = weights.astype(accumulator(weights.dtype))
    return jnp.bincount(data.astype("int32"), weights, length=chosen.shape[0])


def _check(condition: np.ndarray, *, msg: str) -> np.ndarray:
    if not condition.all():
        raise BadShape(msg)  # a ValueError, as in MXNet
    return np.ones(())


@_selects(
    "_npx_constraint_check",
    choose=_check,
    shape=lambda attrs, inputs, outputs: outputs[0].has_shape(()),
    **GIVES_BOOL,
)
def constraint_check(input: Array, chosen: Array, *, msg: str = "Constraint violated.") -> Array:
    """True, or a ValueError with the message if any element is false."""
    return chosen
