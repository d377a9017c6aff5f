"""Softmax and its relatives. Scores are at least float32."""

from collections.abc import Sequence
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from gluonjax._core.dtypes import accumulator, is_float
from gluonjax._core.spec import Shape
from gluonjax._ops.attributes import DType
from gluonjax._ops.facts import Attrs, Facts, axis_of, replaced, same_shape, shape_of_first
from gluonjax._ops.reshaping import without_axis
from gluonjax._ops.table import operator


def _scores(data: Array, axis: int, temperature: float | None) -> Array:
    if not is_float(data.dtype):
        raise ValueError("the input must hold floats")
    axis_of(axis, data.ndim)
    wide = data.astype(accumulator(data.dtype))
    return wide if temperature is None else wide / temperature


def _softmax_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    shape_of_first(attrs, inputs, outputs)
    if len(inputs) > 1 and inputs[0].shape is not None:
        inputs[1].has_shape(without_axis(inputs[0].shape, attrs["axis"]) or (1,))


def _within_samples(attrs: Attrs, shapes: Sequence[Shape]) -> bool:
    return bool(attrs["axis"] % len(shapes[0])) and len(shapes) == 1


@operator(
    "softmax",
    optional={"length": lambda a: a["use_length"]},
    any_dtype=["length"],
    shape=_softmax_shape,
    keeps_samples_apart=_within_samples,
)
def softmax(
    data: Array,
    length: Array | None = None,
    *,
    axis: int = -1,
    temperature: float | None = None,
    dtype: DType | None = None,
    use_length: bool | None = False,
) -> Array:
    """exp(x) over its sum along an axis. With lengths, places past them are 0.

    Args:
        data: scores, in an array of floats of any shape.
        length: how many places along `axis` count. It has the shape of `data` without that axis.
        axis: the axis along which the probabilities sum to 1.
        temperature: if given, the scores are divided by it first.
        dtype: the dtype of the result. By default it is that of `data`.
        use_length: whether `length` is given.

    >>> from gluonjax import nd
    >>> nd.softmax(nd.array([[1, 1], [0, 200]])).asnumpy().tolist()
    [[0.5, 0.5], [0.0, 1.0]]
    """
    scores = _scores(data, axis, temperature)
    if length is None:
        return jax.nn.softmax(scores, axis)
    places = jax.lax.broadcasted_iota("int32", data.shape, axis % data.ndim)
    valid = places < length.astype("int32").reshape(replaced(data.shape, axis, 1))
    lowest = jnp.finfo(scores.dtype).min
    return jnp.where(valid, jax.nn.softmax(jnp.where(valid, scores, lowest), axis), 0)


def _refuse_lengths(use_length: bool | None) -> None:
    if use_length:
        raise ValueError("use_length is supported by softmax only")


@operator("log_softmax", shape=same_shape, keeps_samples_apart=_within_samples)
def log_softmax(
    data: Array,
    *,
    axis: int = -1,
    temperature: float | None = None,
    dtype: DType | None = None,
    use_length: bool | None = False,
) -> Array:
    """The logarithm of `softmax`, computed without overflow.

        output = data - log(sum(exp(data)))

    Args:
        data: scores, in an array of floats of any shape.
        axis: the axis along which the probabilities sum to 1.
        temperature: if given, the scores are divided by it first.
        dtype: the dtype of the result. By default it is that of `data`.
        use_length: must be false. Only `softmax` takes lengths.

    >>> from gluonjax import nd
    >>> nd.log_softmax(nd.array([0, 200])).asnumpy().tolist()
    [-200.0, 0.0]
    """
    _refuse_lengths(use_length)
    return jax.nn.log_softmax(_scores(data, axis, temperature), axis)


@operator("softmin", shape=same_shape)
def softmin(
    data: Array,
    *,
    axis: int = -1,
    temperature: float | None = None,
    dtype: DType | None = None,
    use_length: bool | None = False,
) -> Array:
    """`softmax` of the negated input.

    Args:
        data: scores, in an array of floats of any shape.
        axis: the axis along which the probabilities sum to 1.
        temperature: if given, the scores are divided by it first.
        dtype: the dtype of the result. By default it is that of `data`.
        use_length: must be false. Only `softmax` takes lengths.
    """
    _refuse_lengths(use_length)
    return softmax(-data, axis=axis, temperature=temperature)


@operator("SoftmaxActivation", shape=same_shape)
def softmax_activation(data: Array, *, mode: Literal["channel", "instance"] = "instance") -> Array:
    """`softmax` over the last axis, or over the channels at each position.

    Args:
        data: scores, in an array of floats of any shape.
        mode: "instance" works along the last axis, and "channel" along axis 1.
    """
    return softmax(data, axis=1 if mode == "channel" else -1)


# `normalize` let MXNet skip the subtraction that keeps exp from overflowing.
_MASKED: Any = {"shape": shape_of_first, "any_dtype": ["mask"], "hints": ["normalize"]}


def _masked_scores(data: Array, mask: Array, axis: int, temperature: float | None) -> Array:
    if np.broadcast_shapes(data.shape, mask.shape) != data.shape:
        raise ValueError("the mask must broadcast to the shape of the data")
    scores = _scores(data, axis, temperature)
    return jnp.where(mask, scores, jnp.finfo(scores.dtype).min)


@operator("masked_softmax", "_npx_masked_softmax", **_MASKED)
def masked_softmax(data: Array, mask: Array, *, axis: int = -1, temperature: float | None = None) -> Array:
    """`softmax` over the places where the mask is true. The others are 0.

    Args:
        data: scores, in an array of floats of any shape.
        mask: true or 1 at the places that count. It broadcasts to the shape of `data`.
        axis: the axis along which the probabilities sum to 1.
        temperature: if given, the scores are divided by it first.
    """
    return jnp.where(mask, jax.nn.softmax(_masked_scores(data, mask, axis, temperature), axis), 0)


@operator("masked_log_softmax", "_npx_masked_log_softmax", **_MASKED)
def masked_log_softmax(
    data: Array, mask: Array, *, axis: int = -1, temperature: float | None = None
) -> Array:
    """The logarithm of `masked_softmax`.

    Where the mask is false, the result is minus infinity.

    Args:
        data: scores, in an array of floats of any shape.
        mask: true or 1 at the places that count. It broadcasts to the shape of `data`.
        axis: the axis along which the probabilities sum to 1.
        temperature: if given, the scores are divided by it first.
    """
    return jnp.where(mask, jax.nn.log_softmax(_masked_scores(data, mask, axis, temperature), axis), -jnp.inf)
