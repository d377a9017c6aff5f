"""Loss operators. The `*Output` ones end a graph: their gradient ignores the one they are sent."""

import math
from collections.abc import Callable
from typing import Any, Literal

import jax
import jax.numpy as jnp
from jax import Array

from gluonjax._ops.elementwise import sigmoid
from gluonjax._ops.facts import Attrs, Facts, same_shape, tie_shapes
from gluonjax._ops.gathering import pick
from gluonjax._ops.reshaping import without_axis
from gluonjax._ops.softmax import log_softmax, softmax
from gluonjax._ops.table import operator

Normalization = Literal["batch", "null", "valid"]


def with_gradient(output: Array, data: Array, gradient: Array, chained: bool = False) -> Array:
    """`output`, whose derivative is `gradient`, times the incoming one only if `chained`."""

    @jax.custom_vjp
    def attach(output: Array, data: Array, gradient: Array) -> Array:
        return output

    def backward(gradient: Array, incoming: Array) -> tuple[None, Array, None]:
        return None, gradient * incoming if chained else gradient, None

    attach.defvjp(lambda output, data, gradient: (output, gradient), backward)
    fixed = jax.lax.stop_gradient((output.astype(data.dtype), gradient.astype(data.dtype)))
    return attach(fixed[0], data, fixed[1])


def _softmax_output_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    data, label = inputs
    tie_shapes([data, outputs[0]])
    if data.shape is not None and not label.complete:
        label.has_shape(without_axis(data.shape, 1 if attrs["multi_output"] else -1))


@operator("SoftmaxOutput", "Softmax", shape=_softmax_output_shape)
def softmax_output(
    data: Array,
    label: Array,
    *,
    grad_scale: float = 1.0,
    ignore_label: float = -1.0,
    multi_output: bool = False,
    use_ignore: bool = False,
    preserve_shape: bool = False,
    normalization: Normalization = "null",
    out_grad: bool = False,
    smooth_alpha: float = 0.0,
) -> Array:
    """`softmax`, with the gradient of the cross-entropy against `label`."""
    if multi_output:
        scores = data.reshape(*data.shape[:2], -1)
    else:
        scores = data.reshape(-1, data.shape[-1], 1) if preserve_shape else data.reshape(data.shape[0], -1, 1)
    rows, classes, places = scores.shape
    output = softmax(scores, axis=1)
    if label.shape == data.shape:  # the label is a distribution
        gradient = (output - label.reshape(scores.shape)) * grad_scale
        return with_gradient(output.reshape(data.shape), data, gradient.reshape(data.shape), out_grad)
    if label.size != rows * places:
        raise ValueError(
            f"label needs {rows * places} elements, one class for each prediction. "
            "For classes on the last of several axes, set preserve_shape=True"
        )
    label = label.reshape(rows, 1, places)
    chosen = label.astype("int32") == jnp.arange(classes, dtype="int32")[:, None]
    smooth = 0.0 if multi_output else smooth_alpha
    gradient = output - jnp.where(chosen, 1 - smooth, smooth / max(classes - 1, 1))
    counted = (label != ignore_label) | (not use_ignore)
    divisor: Any = (rows if normalization == "batch" else 1) * places
    if normalization == "valid":
        divisor = jnp.maximum((label != ignore_label).sum(), 1)
    gradient = jnp.where(counted, gradient, 0) * (grad_scale / divisor)
    return with_gradient(output.reshape(data.shape), data, gradient.reshape(data.shape), out_grad)


def _regression_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    data, label = inputs
    tie_shapes([data, outputs[0]])
    if data.shape is not None and not label.complete:
        label.has_shape(data.shape[:1] if data.shape[1:] == (1,) else data.shape)


def _declare_regression(name: str, link: Callable[..., Array], slope: Any, summary: str) -> None:
    def regression(data: Array, label: Array, *, grad_scale: float = 1.0) -> Array:
        if label.size != data.size:
            raise ValueError("label needs as many elements as data")
        output = link(data)
        scale = grad_scale / math.prod(data.shape[1:])
        return with_gradient(output, data, slope(output - label.reshape(data.shape)) * scale)

    regression.__doc__ = summary
    operator(name, shape=_regression_shape)(regression)


_declare_regression(
    "LinearRegressionOutput",
    jnp.asarray,
    jnp.asarray,
    "The input, with the gradient of the squared error against `label`.",
)
_declare_regression(
    "MAERegressionOutput",
    jnp.asarray,
    lambda error: jnp.where(error > 0, 1, -1),
    "The input, with the gradient of the absolute error against `label`.",
)
_declare_regression(
    "LogisticRegressionOutput",
    sigmoid,
    jnp.asarray,
    "`sigmoid`, with the gradient of the cross-entropy against `label`.",
)


@operator("MakeLoss", shape=same_shape)
def make_loss_scaled(
    data: Array, *, grad_scale: float = 1.0, valid_thresh: float = 0.0, normalization: Normalization = "null"
) -> Array:
    """The input as a loss: its gradient is `grad_scale`, over the batch size or the valid count."""
    divisor: Any = data.shape[0] if normalization == "batch" else 1
    if normalization == "valid":
        divisor = jnp.maximum((data > valid_thresh).sum(), 1)
    return with_gradient(data, data, jnp.full(data.shape, grad_scale / divisor))


@operator("make_loss", outputs=lambda attrs: ["loss"], shape=same_shape)
def make_loss(data: Array) -> Array:
    """The input as a loss: its gradient is 1."""
    return make_loss_scaled(data)


@operator("softmax_cross_entropy")
def softmax_cross_entropy(data: Array, label: Array) -> Array:
    """The cross-entropy of rows of scores against their classes, summed over the batch."""
    return -pick(log_softmax(data), label).sum().reshape(1)


@operator(
    "CTCLoss",
    "ctc_loss",
    "_contrib_CTCLoss",
    "_contrib_ctc_loss",
    optional={
        "data_lengths": lambda attrs: attrs["use_data_lengths"],
        "label_lengths": lambda attrs: attrs["use_label_lengths"],
    },
    outputs=lambda attrs: ["output0"],
    any_dtype=["label", "data_lengths", "label_lengths"],
)
def ctc_loss(
    data: Array,
    label: Array,
    data_lengths: Array | None = None,
    label_lengths: Array | None = None,
    *,
    use_data_lengths: bool = False,
    use_label_lengths: bool = False,
    blank_label: Literal["first", "last"] = "first",
) -> Array:
    """Connectionist temporal classification, for scores of shape (time, batch, classes).

    Without lengths, labels are padded with 0 if the blank is first, and with -1 if it is last.
    A label that does not fit into its sequence has a loss of 0, and no gradient.
    """
    import optax  # slow to import, and no other operator needs it

    if data.ndim != 3 or label.ndim != 2 or label.shape[0] != data.shape[1]:
        raise ValueError("data must be (time, batch, classes), and label (batch, length)")
    steps, batch, classes = data.shape
    if label.shape[1] > steps:
        raise ValueError(f"labels of length {label.shape[1]} exceed the {steps} time steps on axis 0")
    ids = label.astype("int32")
    if label_lengths is None:
        padding = jnp.cumsum(ids == (0 if blank_label == "first" else -1), 1) > 0
    else:
        padding = jnp.arange(ids.shape[1]) >= label_lengths.astype("int32")[:, None]
    lengths = jnp.full(batch, steps) if data_lengths is None else data_lengths.astype("int32")
    scores = log_softmax(data).swapaxes(0, 1)
    loss = optax.ctc_loss(
        scores,
        (jnp.arange(steps) >= lengths[:, None]).astype(scores.dtype),
        jnp.where(padding, 0, ids),
        padding.astype(scores.dtype),
        blank_id=0 if blank_label == "first" else classes - 1,
    )
    repeats = (ids[:, 1:] == ids[:, :-1]) & ~padding[:, 1:]  # each needs a blank between
    return jnp.where((~padding).sum(1) + repeats.sum(1) <= lengths, loss, 0)
