"""Loss functions. Unless it says otherwise, each gives one value per sample: the mean of its terms.

`weight` is a number that scales the loss. `sample_weight`, the last argument of a call, is an array
that is broadcast against the terms.
"""

import math
from typing import Any

import numpy as np

from gluonjax._core.dtypes import is_float
from gluonjax._core.modes import modes
from gluonjax._core.settings import Release
from gluonjax._frontend.methods import NUMBER_TYPES
from gluonjax._runtime.handle import is_symbolic
from gluonjax.gluon.block import HybridBlock

_TINY = 1e-12


def _floats(label: Any, pred: Any) -> Any:
    """Beside an array of `mx.np`, labels and weights may be integers or bools."""
    if not pred._flavour or (modes.trace is None and is_symbolic(pred)) or is_float(np.dtype(label.dtype)):
        return label
    return label.astype(pred.dtype)


def _times(F: Any, terms: Any, factor: Any) -> Any:
    return terms * factor if terms._flavour else F.broadcast_mul(terms, factor)


def _apply_weighting(F: Any, loss: Any, weight: float | None = None, sample_weight: Any = None) -> Any:
    if sample_weight is not None:
        loss = _times(F, loss, sample_weight)
    if weight is not None and not isinstance(weight, NUMBER_TYPES):
        raise AssertionError("weight must be a number. Pass an array as sample_weight.")
    return loss if weight is None else loss * weight


def _reshape_like(F: Any, x: Any, y: Any) -> Any:
    return F.reshape_like(_floats(x, y), y)


def _softplus_of_minus_abs(F: Any, x: Any) -> Any:
    return F.Activation(-F.abs(x), act_type="softrelu")


def _logistic(F: Any, score: Any, label: Any) -> Any:
    """The cross-entropy of sigmoid(score), in a form that cannot overflow."""
    return F.relu(score) - score * label + _softplus_of_minus_abs(F, score)


class Loss(HybridBlock):
    """The base class of losses. A subclass defines `hybrid_forward`.

    Most losses compute a term for each element, and give the mean of each sample's terms, of shape (batch,).
    Their calls take `sample_weight`, an array that is broadcast against the terms and multiplies them: for a
    prediction of (batch, n), an array of (batch, 1) weighs each sample.

    Args:
        weight: a number that multiplies the loss, or None.
        batch_axis: the axis that holds the samples. The other axes are reduced.
        **kwargs: `prefix` and `params`, as for Block.
    """

    def __init__(self, weight: float | None, batch_axis: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._weight, self._batch_axis = weight, batch_axis

    def __repr__(self) -> str:
        return f"{type(self).__name__}(batch_axis={self._batch_axis}, w={self._weight})"

    def _per_sample(self, F: Any, terms: Any, sample_weight: Any) -> Any:
        weighted = _apply_weighting(F, terms, self._weight, sample_weight)
        return F.mean(weighted, axis=self._batch_axis, exclude=True)


class _Elementwise(Loss):
    """A loss with a term for each element of the prediction and of a label of the same size."""

    def _terms(self, F: Any, pred: Any, label: Any) -> Any:
        raise NotImplementedError

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        return self._per_sample(F, self._terms(F, pred, _reshape_like(F, label, pred)), sample_weight)


class L2Loss(Loss):
    """Half the squared error: `(label - pred) ** 2 / 2`.

    Call it as `loss(pred, label, sample_weight=None)`. `label` has as many elements as `pred`. The result is
    (batch,): the mean of each sample's terms.

    Args:
        weight, batch_axis, **kwargs: as for Loss.

    >>> from gluonjax import gluon, nd
    >>> gluon.loss.L2Loss()(nd.array([1, 5]), nd.array([1, 2])).asnumpy().tolist()
    [0.0, 4.5]
    """

    def __init__(self, weight: float = 1.0, batch_axis: int = 0, **kwargs: Any) -> None:
        super().__init__(weight, batch_axis, **kwargs)

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        squares = F.square(_reshape_like(F, label, pred) - pred)
        half = 0.5 if self._weight is None else self._weight / 2
        return F.mean(_apply_weighting(F, squares, half, sample_weight), axis=self._batch_axis, exclude=True)


class L1Loss(_Elementwise):
    """The absolute error: `|label - pred|`.

    Call it as `loss(pred, label, sample_weight=None)`. `label` has as many elements as `pred`. The result is
    (batch,): the mean of each sample's terms.

    Args:
        weight, batch_axis, **kwargs: as for Loss.
    """

    def __init__(self, weight: float | None = None, batch_axis: int = 0, **kwargs: Any) -> None:
        super().__init__(weight, batch_axis, **kwargs)

    def _terms(self, F: Any, pred: Any, label: Any) -> Any:
        return F.abs(label - pred)


class HuberLoss(_Elementwise):
    """With `e = |label - pred|`, it is `e ** 2 / (2 * rho)` up to `rho`, and `e - rho / 2` beyond.

    Call it as `loss(pred, label, sample_weight=None)`. `label` has as many elements as `pred`. The result is
    (batch,): the mean of each sample's terms.

    Args:
        rho: the error at which the loss turns from quadratic to linear.
        weight, batch_axis, **kwargs: as for Loss.
    """

    def __init__(
        self, rho: float = 1, weight: float | None = None, batch_axis: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._rho = rho

    def _terms(self, F: Any, pred: Any, label: Any) -> Any:
        error, rho = F.abs(label - pred), self._rho
        return F.where(error > rho, error - rho / 2, F.square(error) * (0.5 / rho))


class HingeLoss(_Elementwise):
    """`max(0, margin - pred * label)`, for labels of -1 and 1.

    Call it as `loss(pred, label, sample_weight=None)`. `label` has as many elements as `pred`. The result is
    (batch,): the mean of each sample's terms.

    Args:
        margin: the score, with the label's sign, from which a prediction costs nothing.
        weight, batch_axis, **kwargs: as for Loss.
    """

    def __init__(
        self, margin: float = 1, weight: float | None = None, batch_axis: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._margin = margin

    def _terms(self, F: Any, pred: Any, label: Any) -> Any:
        return F.relu(self._margin - pred * label)


class SquaredHingeLoss(HingeLoss):
    """`max(0, margin - pred * label) ** 2`, for labels of -1 and 1.

    Call it as `loss(pred, label, sample_weight=None)`. `label` has as many elements as `pred`. The result is
    (batch,): the mean of each sample's terms.

    Args:
        margin: the score, with the label's sign, from which a prediction costs nothing.
        weight, batch_axis, **kwargs: as for Loss.
    """

    def _terms(self, F: Any, pred: Any, label: Any) -> Any:
        return F.square(super()._terms(F, pred, label))


class LogisticLoss(_Elementwise):
    """`log(1 + exp(-pred * label))`, for scores and labels of -1 and 1.

    Call it as `loss(pred, label, sample_weight=None)`. `label` has as many elements as `pred`. The result is
    (batch,): the mean of each sample's terms.

    Args:
        weight, batch_axis, **kwargs: as for Loss.
        label_format: "signed" for labels of -1 and 1, or "binary" for labels of 0 and 1.
    """

    def __init__(
        self, weight: float | None = None, batch_axis: int = 0, label_format: str = "signed", **kwargs: Any
    ) -> None:
        if label_format not in ("signed", "binary"):
            raise ValueError(f"label_format must be 'signed' or 'binary', not {label_format!r}.")
        super().__init__(weight, batch_axis, **kwargs)
        self._label_format = label_format

    def _terms(self, F: Any, pred: Any, label: Any) -> Any:
        return _logistic(F, pred, (label + 1.0) / 2.0 if self._label_format == "signed" else label)


class SigmoidBinaryCrossEntropyLoss(Loss):
    """`-(pos_weight * label * log(p) + (1 - label) * log(1 - p))`, where `p = sigmoid(pred)`.

    Call it as `loss(pred, label, sample_weight=None, pos_weight=None)`. `label` has as many elements as
    `pred`, each from 0 to 1. `pos_weight` is an array that is broadcast against them, such as (1, classes).
    The result is (batch,): the mean of each sample's terms.

    Args:
        from_sigmoid: if true, `pred` is p itself. Scores are safer, since they cannot saturate.
        weight, batch_axis, **kwargs: as for Loss.

    >>> from gluonjax import gluon, nd
    >>> loss = gluon.loss.SigmoidBinaryCrossEntropyLoss()
    >>> round(float(loss(nd.array([0]), nd.array([1])).asscalar()), 4)  # log(2)
    0.6931
    """

    def __init__(
        self, from_sigmoid: bool = False, weight: float | None = None, batch_axis: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._from_sigmoid = from_sigmoid

    def hybrid_forward(
        self, F: Any, pred: Any, label: Any, sample_weight: Any = None, pos_weight: Any = None
    ) -> Any:
        label = _reshape_like(F, label, pred)
        positive = label if pos_weight is None else _times(F, label, pos_weight)
        if self._from_sigmoid:
            terms = -(positive * F.log(pred + _TINY) + (1.0 - label) * F.log(1.0 - pred + _TINY))
        elif pos_weight is None:
            terms = _logistic(F, pred, label)
        else:
            surprise = F.relu(-pred) + _softplus_of_minus_abs(F, pred)  # -log(sigmoid(pred))
            terms = (1.0 - label) * (pred + surprise) + positive * surprise
        return self._per_sample(F, terms, sample_weight)


class SoftmaxCrossEntropyLoss(Loss):
    """The loss for classification: `-log(softmax(pred)[label])`.

    Call it as `loss(pred, label, sample_weight=None)`. `pred` holds a score for each class, such as (batch,
    classes), and `label` has its shape without `axis`. `sample_weight` is broadcast against the shape of
    `pred` with a size of 1 on `axis`. The result is (batch,): the mean over each sample's positions.

    Args:
        axis: the axis of the classes.
        sparse_label: if false, `label` has the shape of `pred` and holds probabilities. The loss is then
            `-sum(label * log(softmax(pred)))`.
        from_logits: if true, `pred` holds log-probabilities already, and no softmax is applied.
        weight, batch_axis, **kwargs: as for Loss.
        ignore_index: a label whose positions are left out. A sample's loss is the mean over its other
            positions, or 0 if it has none.

    >>> from gluonjax import gluon, nd
    >>> loss = gluon.loss.SoftmaxCrossEntropyLoss()
    >>> round(float(loss(nd.zeros((1, 4)), nd.array([2])).asscalar()), 4)  # log(4)
    1.3863
    """

    _ignore_index: int | None = None

    def __init__(
        self,
        axis: int = -1,
        sparse_label: bool = True,
        from_logits: bool = False,
        weight: float | None = None,
        batch_axis: int = 0,
        *,
        ignore_index: int | None = None,
        **kwargs: Any,
    ) -> None:
        if ignore_index is not None and not sparse_label:
            raise ValueError("ignore_index is a class, so it needs sparse_label=True.")
        super().__init__(weight, batch_axis, **kwargs)
        self._axis, self._sparse_label, self._from_logits = axis, sparse_label, from_logits
        self._ignore_index = ignore_index

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        logs = pred if self._from_logits else F.log_softmax(pred, self._axis)
        if self._sparse_label:
            chosen = F.pick(logs, label, axis=self._axis, keepdims=True)
        else:
            chosen = F.sum(logs * _reshape_like(F, label, logs), axis=self._axis, keepdims=True)
        if self._ignore_index is None:
            return self._per_sample(F, -chosen, sample_weight)
        # Labels of another dtype, such as bytes, might not hold the index.
        counts = F.reshape_like(
            F._internal._not_equal_scalar(F.cast(label, dtype="int32"), self._ignore_index), chosen
        )
        terms = F.where(counts, -chosen, F.zeros_like(chosen))
        share = F.mean(
            F.where(counts, F.ones_like(chosen), F.zeros_like(chosen)), self._batch_axis, exclude=True
        )
        return self._per_sample(F, terms, sample_weight) / F.where(share, share, F.ones_like(share))


class KLDivLoss(Loss):
    """The Kullback-Leibler divergence: the sum of `label * (log(label) - pred)` for each sample.

    Call it as `loss(pred, label, sample_weight=None)`. `label` holds probabilities, in the shape of `pred`.
    The result is (batch,). Under `gluonjax run --mxnet 2` it is the mean of the terms, not their sum.

    Args:
        from_logits: whether `pred` holds log-probabilities. If not, it holds scores, and goes through
            `log_softmax` first.
        axis: the axis of that softmax.
        weight, batch_axis, **kwargs: as for Loss.
    """

    def __init__(
        self,
        from_logits: bool = True,
        axis: int = -1,
        weight: float | None = None,
        batch_axis: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._from_logits, self._axis = from_logits, axis

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        logs = pred if self._from_logits else F.log_softmax(pred, self._axis)
        label = _floats(label, logs)
        terms = _apply_weighting(F, label * (F.log(label + _TINY) - logs), self._weight, sample_weight)
        return (F.sum if Release.major == 1 else F.mean)(terms, axis=self._batch_axis, exclude=True)


class CTCLoss(Loss):
    """Connectionist temporal classification: `-log` of the summed probability of all alignments.

    Call it as `loss(pred, label, pred_lengths=None, label_lengths=None, sample_weight=None)`. `pred` holds
    scores before the softmax, and its last class is the blank. `label` holds classes from 0, and is padded
    with -1 unless `label_lengths` is given. The lengths, `sample_weight` and the result are (batch,).

    Args:
        layout: "NTC" if `pred` is (batch, time, classes), or "TNC" if time comes first.
        label_layout: "NT" if `label` is (batch, length), or "TN" if it is (length, batch).
        weight, **kwargs: as for Loss.
    """

    def __init__(
        self, layout: str = "NTC", label_layout: str = "NT", weight: float | None = None, **kwargs: Any
    ) -> None:
        if layout not in ("NTC", "TNC") or label_layout not in ("NT", "TN"):
            raise AssertionError("layout must be 'NTC' or 'TNC', and label_layout 'NT' or 'TN'.")
        super().__init__(weight, label_layout.index("N"), **kwargs)
        self._layout, self._label_layout = layout, label_layout

    def hybrid_forward(
        self,
        F: Any,
        pred: Any,
        label: Any,
        pred_lengths: Any = None,
        label_lengths: Any = None,
        sample_weight: Any = None,
    ) -> Any:
        loss = F.CTCLoss(
            F.swapaxes(pred, 0, 1) if self._layout == "NTC" else pred,
            F.swapaxes(label, 0, 1) if self._label_layout == "TN" else label,
            pred_lengths,
            label_lengths,
            use_data_lengths=pred_lengths is not None,
            use_label_lengths=label_lengths is not None,
            blank_label="last",
        )
        return _apply_weighting(F, loss, self._weight, sample_weight)


class TripletLoss(Loss):
    """`max(0, sum((positive - pred) ** 2) - sum((negative - pred) ** 2) + margin)` for each sample.

    Call it as `loss(pred, positive, negative, sample_weight=None)`, on three arrays of one size. The result
    and `sample_weight` are (batch,).

    Args:
        margin: by how much the negative's squared distance must exceed the positive's to cost nothing.
        weight, batch_axis, **kwargs: as for Loss.
    """

    def __init__(
        self, margin: float = 1, weight: float | None = None, batch_axis: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._margin = margin

    def hybrid_forward(
        self, F: Any, pred: Any, positive: Any, negative: Any, sample_weight: Any = None
    ) -> Any:
        near, far = (F.square(_reshape_like(F, each, pred) - pred) for each in (positive, negative))
        gap = F.sum(near - far, axis=self._batch_axis, exclude=True)
        return _apply_weighting(F, F.relu(gap + self._margin), self._weight, sample_weight)


class PoissonNLLLoss(Loss):
    """The negative log-likelihood of Poisson counts: `rate - target * log(rate)`.

    Call it as `loss(pred, target, sample_weight=None, epsilon=1e-8)`. `target` has as many elements as
    `pred`. The result is one mean over the whole batch or, under `gluonjax run --mxnet 2`, one for each
    sample.

    Args:
        weight, batch_axis, **kwargs: as for Loss.
        from_logits: whether `pred` is the log of the rate. If not, it is the rate, and `epsilon` is added to
            it inside the logarithm.
        compute_full: whether Stirling's approximation of `log(target!)` is added for targets above 1.
    """

    def __init__(
        self,
        weight: float | None = None,
        from_logits: bool = True,
        batch_axis: int = 0,
        compute_full: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._from_logits, self._compute_full = from_logits, compute_full

    def hybrid_forward(
        self, F: Any, pred: Any, target: Any, sample_weight: Any = None, epsilon: float = 1e-8
    ) -> Any:
        target = _reshape_like(F, target, pred)
        rate, log_rate = (F.exp(pred), pred) if self._from_logits else (pred, F.log(pred + epsilon))
        terms = rate - target * log_rate
        if self._compute_full:
            count = F.maximum(target, 1)
            stirling = count * F.log(count) - count + 0.5 * F.log(count * (2 * math.pi))
            terms = terms + stirling * (target > 1)
        if Release.major == 2:
            return self._per_sample(F, terms, sample_weight)
        return _apply_weighting(F, terms, self._weight, sample_weight).mean()


class CosineEmbeddingLoss(Loss):
    """For a label of 1 it is `1 - cos(input1, input2)`, and for -1 it is `max(0, cos - margin)`.

    Call it as `loss(input1, input2, label, sample_weight=None)`. The inputs are (batch, features), and
    `label` is (batch,). The result is (batch, 1) or, under `gluonjax run --mxnet 2`, (batch,).

    Args:
        weight, batch_axis, **kwargs: as for Loss.
        margin: the cosine up to which a pair with the label -1 costs nothing.
    """

    def __init__(
        self, weight: float | None = None, batch_axis: int = 0, margin: float = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._margin = margin

    def hybrid_forward(self, F: Any, input1: Any, input2: Any, label: Any, sample_weight: Any = None) -> Any:
        input1 = _reshape_like(F, input1, input2)
        lengths = F.maximum(F.norm(input1, axis=-1) * F.norm(input2, axis=-1), _TINY)
        cosine = F.reshape(F.sum(input1 * input2, axis=-1) / lengths, (-1, 1))
        label = F.reshape(label, (-1, 1))
        loss = (label == 1) * (1 - cosine) + (label == -1) * F.relu(cosine - self._margin)
        if Release.major == 2:  # where every other label counts as -1
            return self._per_sample(
                F, loss + (F.abs(label) != 1) * F.relu(cosine - self._margin), sample_weight
            )
        return _apply_weighting(F, loss, self._weight, sample_weight)


class SDMLLoss(Loss):
    """Smoothed deep metric learning: row i of `x1` should be nearer to row i of `x2` than to others.

    The loss is the KL divergence between smoothed labels and the softmax of negated distances.

    Call it as `loss(x1, x2)`, on two arrays of (batch, features). The distances are squared Euclidean ones,
    and the result is (batch,).

    Args:
        smoothing_parameter: the share of each label that is spread evenly over the other rows.
        weight, batch_axis, **kwargs: as for Loss.
    """

    def __init__(
        self, smoothing_parameter: float = 0.3, weight: float = 1.0, batch_axis: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self.kl_loss = KLDivLoss(from_logits=True, weight=weight, batch_axis=batch_axis)
        self.smoothing_parameter = smoothing_parameter

    def hybrid_forward(self, F: Any, x1: Any, x2: Any) -> Any:
        count, smoothing = x1.shape[0], self.smoothing_parameter
        distances = F.sum(F.square(F.broadcast_sub(x1.expand_dims(1), x2.expand_dims(0))), axis=2)
        rows = F.contrib.arange_like(x1, axis=0)
        labels = F.one_hot(rows, count, 1 - smoothing, smoothing / max(count - 1, 1), x1.dtype)
        return self.kl_loss(F.log_softmax(-distances, axis=1), labels)


SigmoidBCELoss = SigmoidBinaryCrossEntropyLoss
SoftmaxCELoss = SoftmaxCrossEntropyLoss

__all__ = [
    "CTCLoss",
    "CosineEmbeddingLoss",
    "HingeLoss",
    "HuberLoss",
    "KLDivLoss",
    "L1Loss",
    "L2Loss",
    "LogisticLoss",
    "Loss",
    "PoissonNLLLoss",
    "SDMLLoss",
    "SigmoidBCELoss",
    "SigmoidBinaryCrossEntropyLoss",
    "SoftmaxCELoss",
    "SoftmaxCrossEntropyLoss",
    "SquaredHingeLoss",
    "TripletLoss",
]
