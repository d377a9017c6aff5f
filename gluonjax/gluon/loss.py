"""Loss functions. Unless it says otherwise, each gives one value per sample: the mean of its terms.

`weight` is a number that scales the loss. `sample_weight`, the last argument of a call, is an array
that is broadcast against the terms.
"""

import math
from typing import Any

import numpy as np

from gluonjax._core.dtypes import is_float
from gluonjax._core.modes import modes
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
    """The base class."""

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
    """(label - pred)**2 / 2."""

    def __init__(self, weight: float = 1.0, batch_axis: int = 0, **kwargs: Any) -> None:
        super().__init__(weight, batch_axis, **kwargs)

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        squares = F.square(_reshape_like(F, label, pred) - pred)
        half = 0.5 if self._weight is None else self._weight / 2
        return F.mean(_apply_weighting(F, squares, half, sample_weight), axis=self._batch_axis, exclude=True)


class L1Loss(_Elementwise):
    """|label - pred|."""

    def __init__(self, weight: float | None = None, batch_axis: int = 0, **kwargs: Any) -> None:
        super().__init__(weight, batch_axis, **kwargs)

    def _terms(self, F: Any, pred: Any, label: Any) -> Any:
        return F.abs(label - pred)


class HuberLoss(_Elementwise):
    """Quadratic in errors up to `rho`, and linear beyond."""

    def __init__(
        self, rho: float = 1, weight: float | None = None, batch_axis: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._rho = rho

    def _terms(self, F: Any, pred: Any, label: Any) -> Any:
        error, rho = F.abs(label - pred), self._rho
        return F.where(error > rho, error - rho / 2, F.square(error) * (0.5 / rho))


class HingeLoss(_Elementwise):
    """max(0, margin - pred * label), for labels of -1 and 1."""

    def __init__(
        self, margin: float = 1, weight: float | None = None, batch_axis: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._margin = margin

    def _terms(self, F: Any, pred: Any, label: Any) -> Any:
        return F.relu(self._margin - pred * label)


class SquaredHingeLoss(HingeLoss):
    """max(0, margin - pred * label)**2, for labels of -1 and 1."""

    def _terms(self, F: Any, pred: Any, label: Any) -> Any:
        return F.square(super()._terms(F, pred, label))


class LogisticLoss(_Elementwise):
    """log(1 + exp(-pred * label)). Labels are -1 and 1 ("signed"), or 0 and 1 ("binary")."""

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
    """The cross-entropy of scores, or with `from_sigmoid` of probabilities, against labels in [0, 1].

    `pos_weight`, an array, scales the terms of positive labels.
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
    """The cross-entropy of scores along `axis`, which with `from_logits` are log-probabilities.

    A label is a class or, without `sparse_label`, a distribution over the classes.
    """

    def __init__(
        self,
        axis: int = -1,
        sparse_label: bool = True,
        from_logits: bool = False,
        weight: float | None = None,
        batch_axis: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._axis, self._sparse_label, self._from_logits = axis, sparse_label, from_logits

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        logs = pred if self._from_logits else F.log_softmax(pred, self._axis)
        if self._sparse_label:
            chosen = F.pick(logs, label, axis=self._axis, keepdims=True)
        else:
            chosen = F.sum(logs * _reshape_like(F, label, logs), axis=self._axis, keepdims=True)
        return self._per_sample(F, -chosen, sample_weight)


class KLDivLoss(Loss):
    """The sum of label * (log(label) - pred).

    `pred` is log-probabilities or, without `from_logits`, scores.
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
        return F.sum(terms, axis=self._batch_axis, exclude=True)


class CTCLoss(Loss):
    """Connectionist temporal classification. The last class is the blank; labels are padded by -1."""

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
    """max(0, |positive - pred|**2 - |negative - pred|**2 + margin)."""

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
    """The negative log-likelihood of Poisson counts, as one mean over the whole batch.

    `pred` is the log of the rate or, without `from_logits`, the rate. `compute_full` adds Stirling's
    approximation of log(target!).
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
        return _apply_weighting(F, terms, self._weight, sample_weight).mean()


class CosineEmbeddingLoss(Loss):
    """For a label of 1, 1 - cos(input1, input2); for -1, max(0, cos - margin). Shape (batch, 1)."""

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
        return _apply_weighting(F, loss, self._weight, sample_weight)


class SDMLLoss(Loss):
    """Smoothed deep metric learning: row i of `x1` should be nearer to row i of `x2` than to others.

    The loss is the KL divergence between smoothed labels and the softmax of negated distances.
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
