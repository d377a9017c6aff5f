"""Metrics for predictions of real numbers."""

import math
from typing import NamedTuple

import numpy as np

from gluonjax.metric._base import (
    Mean,
    Names,
    Pooled,
    alias,
    check_label_shapes,
    host_pairs,
    is_macro,
    register,
)


def _errors(label: np.ndarray, pred: np.ndarray) -> np.ndarray:
    """Differences, a row for each sample. A vector counts as a column."""
    label, pred = (each.reshape(-1, 1) if each.ndim < 2 else each for each in (label, pred))
    errors = np.subtract(label, pred, dtype="float64")
    return errors.reshape(len(errors), -1)


@register
class MAE(Mean):
    """The mean of `|label - pred|` in each batch, averaged over batches.

    Labels and predictions have one shape, or one is (batch,) and the other (batch, 1).

    Args:
        name, output_names, label_names: as for EvalMetric.
    """

    def __init__(self, name: str = "mae", output_names: Names = None, label_names: Names = None) -> None:
        super().__init__(name, output_names, label_names)

    def _score(self, label: np.ndarray, pred: np.ndarray) -> tuple[float, int]:
        return np.abs(_errors(label, pred)).mean(), 1


@register
class MSE(Mean):
    """The mean of `(label - pred) ** 2` in each batch, averaged over batches.

    Labels and predictions have one shape, or one is (batch,) and the other (batch, 1).

    Args:
        name, output_names, label_names: as for EvalMetric.

    >>> from gluonjax import metric, nd
    >>> mse = metric.MSE()
    >>> mse.update(nd.array([1, 2]), nd.array([1, 4]))
    >>> mse.get()
    ('mse', 2.0)
    """

    def __init__(self, name: str = "mse", output_names: Names = None, label_names: Names = None) -> None:
        super().__init__(name, output_names, label_names)

    def _score(self, label: np.ndarray, pred: np.ndarray) -> tuple[float, int]:
        return np.square(_errors(label, pred)).mean(), 1


@register
class RMSE(Mean):
    """The root of each batch's mean squared error, averaged over batches.

    Labels and predictions have one shape, or one is (batch,) and the other (batch, 1).

    Args:
        name, output_names, label_names: as for EvalMetric.
    """

    def __init__(self, name: str = "rmse", output_names: Names = None, label_names: Names = None) -> None:
        super().__init__(name, output_names, label_names)

    def _score(self, label: np.ndarray, pred: np.ndarray) -> tuple[float, int]:
        return math.sqrt(np.square(_errors(label, pred)).mean()), 1


@register
class MeanPairwiseDistance(Mean):
    """The mean distance, in the `p`-norm, between a sample's prediction and its label.

    Args:
        name, output_names, label_names: as for EvalMetric.
    """

    def __init__(
        self, name: str = "mpd", output_names: Names = None, label_names: Names = None, p: float = 2
    ) -> None:
        super().__init__(name, output_names, label_names, p=p)
        self.p = p

    def _score(self, label: np.ndarray, pred: np.ndarray) -> tuple[float, int]:
        errors = _errors(label.reshape(len(label), -1), pred.reshape(len(pred), -1))
        return np.linalg.norm(errors, self.p, axis=1).sum(), len(errors)


@register
class MeanCosineSimilarity(Mean):
    """The mean cosine of the angle between predictions and labels, which lie along the last axis.

    Args:
        name, output_names, label_names: as for EvalMetric.
        eps: the least that the product of the two lengths counts as.
    """

    def __init__(
        self, name: str = "cos_sim", output_names: Names = None, label_names: Names = None, eps: float = 1e-8
    ) -> None:
        super().__init__(name, output_names, label_names, eps=eps)
        self.eps = eps

    def _score(self, label: np.ndarray, pred: np.ndarray) -> tuple[float, int]:
        label, pred = label.astype("float64"), pred.astype("float64")
        lengths = np.linalg.norm(label, axis=-1) * np.linalg.norm(pred, axis=-1)
        cosines = (label * pred).sum(-1) / np.maximum(lengths, self.eps)
        return cosines.sum(), cosines.size


class _Moments(NamedTuple):
    size: int
    means: np.ndarray
    scatter: np.ndarray
    """The sums of the products of deviations from the means: a 2 x 2 matrix."""


@alias("pearsoncorrelation", "pearsonr")
class PearsonCorrelation(Pooled):
    """Pearson's correlation of labels and predictions, which have one shape.

    Args:
        name, output_names, label_names: as for EvalMetric.
        average: "macro" for the mean over batches, or "micro" for the correlation of all values.
    """

    def __init__(
        self,
        name: str = "pearsonr",
        output_names: Names = None,
        label_names: Names = None,
        average: str = "macro",
    ) -> None:
        self.average, self._per_batch = average, is_macro(average)
        super().__init__(name, output_names, label_names, average=average)

    def update(self, labels: object, preds: object) -> None:
        if self._per_batch:  # each pair of arrays is a batch here, where F1 pools those of one update
            self._add([(self._value(self._statistics(*pair))[0], 1) for pair in host_pairs(labels, preds)])
        else:
            super().update(labels, preds)

    def _statistics(self, label: np.ndarray, pred: np.ndarray) -> _Moments:
        values = np.array(check_label_shapes(label, pred, shape=True), "float64").reshape(2, -1)
        means = values.mean(1, keepdims=True)
        return _Moments(label.size, means, (values - means) @ (values - means).T)

    def _merge(self, first: _Moments, second: _Moments) -> _Moments:
        size, gap = first.size + second.size, second.means - first.means
        share = second.size / size
        scatter = first.scatter + second.scatter + first.size * share * gap * gap.T
        return _Moments(size, first.means + share * gap, scatter)

    def _value(self, statistics: _Moments) -> tuple[float, int]:
        spread = math.sqrt(statistics.scatter.diagonal().prod())
        return float(statistics.scatter[0, 1] / spread) if spread else math.nan, statistics.size
