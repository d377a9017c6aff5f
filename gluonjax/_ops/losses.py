"""Loss operators. The `*Output` ones end a graph: their gradient ignores the one they are sent."""

import math
from collections.abc import Callable
from typing import Any, Literal

import jax
import jax.numpy as jnp
from jax import Array

from gluonjax._core.public import with_arguments
from gluonjax._ops.elementwise import sigmoid
from gluonjax._ops.facts import Attrs, Facts, same_shape, tie_shapes
from gluonjax._ops.gathering import pick
from gluonjax._ops.layout import namespace
from gluonjax._ops.reshaping import without_axis
from gluonjax._ops.softmax import log_softmax, softmax
from gluonjax._ops.table import operator

Normalization = Literal["batch", "null", "valid"]
IMPOSSIBLE = -1e30
"""Stands for the logarithm of 0 in CTC, where -inf would be multiplied by 0."""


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
    """`softmax`, with the gradient of the cross-entropy against `label`.

    The gradient of `data` is `(softmax(data) - one_hot(label)) * grad_scale`, divided as `normalization`
    says.

    Args:
        data: scores, (batch, classes). Further axes count as classes, but for `multi_output` or
            `preserve_shape`.
        label: a class for each prediction. Or probabilities in the shape of `data`, and then nothing is
            ignored, smoothed or normalized.
        grad_scale: a factor of the gradient.
        ignore_label: the class that marks a prediction as having no label.
        multi_output: if true, the classes are on axis 1, with a prediction at each position of the later
            axes. Unless `normalization` is "valid", the gradient is also divided by the number of positions.
        use_ignore: whether predictions with `ignore_label` get no gradient.
        preserve_shape: if true, the classes are on the last axis, with a prediction at each position of the
            others.
        normalization: "null" divides by nothing, "batch" by the number of rows, and "valid" by the number of
            labels that are not `ignore_label`.
        out_grad: whether the gradient is multiplied by the one that arrives, which is otherwise ignored.
        smooth_alpha: the probability that is taken from the true class and shared among the others. It has no
            effect with `multi_output`.
    """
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

    regression.__doc__ = with_arguments(
        summary,
        "data: predictions, (batch, ...).",
        "label: the targets, with as many elements as `data`.",
        "grad_scale: a factor of the gradient, which is also divided by the size of one sample. The\n"
        "gradient that arrives is ignored.",
    )
    operator(name, shape=_regression_shape)(regression)


_declare_regression(
    "LinearRegressionOutput",
    jnp.asarray,
    jnp.asarray,
    "The input, with the gradient of half the squared error: `data - label`.",
)
_declare_regression(
    "MAERegressionOutput",
    jnp.asarray,
    lambda error: jnp.where(error > 0, 1, -1),
    "The input, with the gradient of the absolute error: 1 where `data > label`, and else -1.",
)
_declare_regression(
    "LogisticRegressionOutput",
    sigmoid,
    jnp.asarray,
    "`sigmoid`, with the gradient of the cross-entropy: `sigmoid(data) - label`.",
)


@operator("MakeLoss", shape=same_shape)
def make_loss_scaled(
    data: Array, *, grad_scale: float = 1.0, valid_thresh: float = 0.0, normalization: Normalization = "null"
) -> Array:
    """The input as a loss: its gradient is `grad_scale`, over the batch size or the valid count.

    Args:
        data: the loss of each element, in any shape.
        grad_scale: the gradient of each element, whatever gradient arrives.
        valid_thresh: an element counts as valid if it is larger than this.
        normalization: "null" divides the gradient by nothing, "batch" by the first size, and "valid" by the
            number of valid elements.
    """
    divisor: Any = data.shape[0] if normalization == "batch" else 1
    if normalization == "valid":
        divisor = jnp.maximum((data > valid_thresh).sum(), 1)
    return with_gradient(data, data, jnp.full(data.shape, grad_scale / divisor))


@operator("make_loss", outputs=lambda attrs: ["loss"], shape=same_shape)
def make_loss(data: Array) -> Array:
    """The input as a loss: its gradient is 1.

    Args:
        data: the loss of each element, in any shape.
    """
    return make_loss_scaled(data)


@operator("softmax_cross_entropy")
def softmax_cross_entropy(data: Array, label: Array) -> Array:
    """The cross-entropy of rows of scores against their classes, summed over the batch.

    Args:
        data: scores before the softmax, (batch, classes).
        label: (batch,), the class of each row.

    Returns:
        `-sum(log_softmax(data)[i, label[i]])`, of shape (1,).
    """
    return -pick(log_softmax(data), label).sum().reshape(1)


def _ctc_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    data, label = inputs[0].shape, inputs[1].shape
    if data is None or label is None:
        return
    if len(data) != 3 or len(label) != 2 or len({label[0], data[1]} - {None}) > 1:
        raise ValueError("data must be (time, batch, classes), and label (batch, length)")
    if label[1] is not None and data[0] is not None and label[1] > data[0]:
        raise ValueError(f"labels of length {label[1]} exceed the {data[0]} time steps on axis 0")
    for fact in (*inputs[2:], outputs[0]):
        fact.has_shape(data[1:2])


def ctc_extents(ids: Any, lengths: Any, label_lengths: Any, blank_label: str) -> tuple[Any, Any]:
    """Which of the ids are padding, and whether each label fits into its sequence."""
    if label_lengths is None:
        padding = (ids == (0 if blank_label == "first" else -1)).cumsum(1) > 0
    else:
        padding = namespace(ids).arange(ids.shape[1]) >= label_lengths.astype("int32")[:, None]
    repeats = (ids[:, 1:] == ids[:, :-1]) & ~padding[:, 1:]  # each needs a blank between
    return padding, (~padding).sum(1) + repeats.sum(1) <= lengths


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
    shape=_ctc_shape,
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

    Args:
        data: scores before the softmax. The blank is one of the classes.
        label: (batch, length), the classes of each target sequence.
        data_lengths: (batch,), the number of real time steps in each sequence.
        label_lengths: (batch,), the number of real classes in each label.
        use_data_lengths, use_label_lengths: whether `data_lengths`, or `label_lengths`, is given.
        blank_label: whether the blank is class 0 ("first") or the highest class ("last").

    Returns:
        (batch,), the negative log-likelihood of each label.
    """
    import optax  # slow to import, and no other operator needs it

    steps, batch, classes = data.shape
    ids = label.astype("int32")
    lengths = jnp.full(batch, steps) if data_lengths is None else data_lengths.astype("int32")
    padding, fits = ctc_extents(ids, lengths, label_lengths, blank_label)
    past_end = jnp.arange(steps) >= lengths[:, None]
    scores = log_softmax(jnp.where(past_end[..., None], 0, data.swapaxes(0, 1)))
    loss = optax.ctc_loss(
        jnp.where(scores < IMPOSSIBLE, IMPOSSIBLE, scores),
        past_end.astype(scores.dtype),
        jnp.where(padding, 0, ids),
        padding.astype(scores.dtype),
        blank_id=0 if blank_label == "first" else classes - 1,
        log_epsilon=IMPOSSIBLE,
    )
    loss = jnp.where(loss > -IMPOSSIBLE / 2, jnp.inf, loss)
    return jnp.where(fits, loss, 0)
