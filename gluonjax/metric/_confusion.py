"""Metrics of the confusion matrix."""

import math
from typing import Any

import numpy as np

from gluonjax.metric._base import Names, Pooled, check_label_shapes, is_macro, register
from gluonjax.metric._classification import one_hot, predict_with_threshold

_CLASS_TYPES = ("binary", "multiclass", "multilabel")


def _outcomes(truth: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """For masks of shape (samples, classes): counts by truth, guess and class."""
    check_label_shapes(truth, guess, shape=True)
    return np.array([[(t & g).sum(0) for g in (~guess, guess)] for t in (~truth, truth)])


def _binary_outcomes(label: np.ndarray, pred: np.ndarray, threshold: Any = None) -> np.ndarray:
    """`pred` has a score for each class, or only for class 1."""
    label = label.astype("int32").ravel()
    if len(classes := np.unique(label)) > 2:
        problem = f"This metric is for binary classification, but the labels are {classes.tolist()}"
        raise ValueError(f"{problem}. Use PCC, or F1 with class_type='multiclass'.")
    if pred.size == label.size:
        guess = predict_with_threshold(pred, 0.5 if threshold is None else threshold)
    elif threshold is None:
        guess = pred.argmax(1) == 1
    elif pred.shape[-1] == 2:
        guess = predict_with_threshold(pred[..., 1], threshold)
    else:
        raise ValueError(f"A threshold needs one or two scores for each label, not the shape {pred.shape}.")
    return _outcomes(label[:, None] == 1, guess.reshape(-1, 1))


@register
class F1(Pooled):
    """The harmonic mean of precision and recall: `2 * hits / (2 * hits + misses + false alarms)`.

    Args:
        name, output_names, label_names: as for EvalMetric.
        average: for two classes, "macro", the default, is the mean over updates, and "micro" pools them. For
            another `class_type` updates are pooled: "micro", the default, also pools the classes, "macro" is
            the mean over classes, and None gives each class's score.
        class_type: "binary" for labels of 0 and 1, with one score or two for each. "multiclass" for labels
            that are classes, with scores along the last axis. "multilabel" for labels of 0 and 1 in the shape
            of the scores.
        threshold: a score above this predicts 1. By default it is 0.5, and of two scores the higher wins. For
            "multilabel" there may be one for each class, and "multiclass" does not use it.
    """

    beta: float = 1

    def __init__(
        self,
        name: str = "f1",
        output_names: Names = None,
        label_names: Names = None,
        average: str | None = "default",
        class_type: str = "binary",
        threshold: Any = None,
    ) -> None:
        if class_type not in _CLASS_TYPES:
            raise ValueError(f"class_type must be one of {_CLASS_TYPES}, not {class_type!r}.")
        if average == "default":
            average = "macro" if class_type == "binary" else "micro"
        self.average, self.class_type, self.threshold = average, class_type, threshold
        self._per_batch = average is not None and is_macro(average) and class_type == "binary"
        config = {"average": average, "class_type": class_type, "threshold": threshold}
        super().__init__(name, output_names, label_names, **config)

    def _statistics(self, label: np.ndarray, pred: np.ndarray) -> np.ndarray:
        if self.class_type == "binary":
            return _binary_outcomes(label, pred, self.threshold)
        classes = pred.shape[-1]
        if self.class_type == "multilabel":
            check_label_shapes(label, pred, shape=True)
            guess = predict_with_threshold(pred, 0.5 if self.threshold is None else self.threshold)
            return _outcomes(label.reshape(-1, classes) == 1, guess.reshape(-1, classes))
        if label.max(initial=0) >= classes:
            raise ValueError(f"There is a label {label.max():g}, but scores for only {classes} classes.")
        return _outcomes(*(one_hot(each.ravel(), classes) == 1 for each in (label, pred.argmax(-1))))

    def _value(self, statistics: np.ndarray) -> tuple[Any, int]:
        pooled = statistics.sum(-1, keepdims=True) if self.average == "micro" else statistics
        (_, false_alarms), (misses, hits) = pooled
        weight = self.beta**2
        scores = (1 + weight) * hits / np.maximum((1 + weight) * hits + weight * misses + false_alarms, 1e-12)
        return scores if self.average is None else float(scores.mean()), int(statistics[..., 0].sum())


@register
class Fbeta(F1):
    """F1 with recall weighted `beta` times as much as precision. Updates are always pooled.

    It is `(1 + beta ** 2) * hits / ((1 + beta ** 2) * hits + beta ** 2 * misses + false alarms)`.

    Args:
        name, output_names, label_names: as for EvalMetric.
        class_type, threshold: as for F1.
        average: "micro" pools the classes, "macro" is the mean over them, and None gives each one's score.
    """

    def __init__(
        self,
        name: str = "fbeta",
        output_names: Names = None,
        label_names: Names = None,
        class_type: str = "binary",
        beta: float = 1,
        threshold: Any = 0.5,
        average: str | None = "micro",
    ) -> None:
        super().__init__(name, output_names, label_names, average, class_type, threshold)
        self.beta = self._kwargs["beta"] = beta
        self._per_batch = False


def _correlation(confusion: np.ndarray) -> float:
    """Matthews's coefficient for any number of classes. NaN if either side is constant."""
    confusion = confusion.astype("float64")
    total, rows, columns = confusion.sum(), confusion.sum(1), confusion.sum(0)
    spread = (total**2 - rows @ rows) * (total**2 - columns @ columns)
    return float((confusion.trace() * total - rows @ columns) / math.sqrt(spread)) if spread else math.nan


@register
class MCC(Pooled):
    """Matthews's correlation for two classes, from -1 to 1. It is 0 if either side is constant.

    With true and false positives and negatives, it is `(TP * TN - FP * FN) / sqrt((TP + FP) * (TP + FN) * (TN
    + FP) * (TN + FN))`. Labels are 0 and 1, with one score or two for each.

    Args:
        name, output_names, label_names: as for EvalMetric.
        average: "macro" for the mean over updates, or "micro" to pool them.
    """

    _threshold: float | None = None

    def __init__(
        self, name: str = "mcc", output_names: Names = None, label_names: Names = None, average: str = "macro"
    ) -> None:
        self._per_batch = is_macro(average)
        super().__init__(name, output_names, label_names, average=average)

    def _statistics(self, label: np.ndarray, pred: np.ndarray) -> np.ndarray:
        return _binary_outcomes(label, pred, self._threshold)[..., 0]

    def _value(self, statistics: np.ndarray) -> tuple[float, int]:
        value = _correlation(statistics)
        return 0.0 if math.isnan(value) else value, int(statistics.sum())


@register
class PCC(Pooled):
    """Matthews's correlation for any number of classes, over all updates.

    Predictions are classes in the shape of the labels, or scores of (batch, classes). It is NaN if either
    side is constant.

    Args:
        name, output_names, label_names: as for EvalMetric.
        has_global_stats: if false, `get_global` gives what `get` does.
    """

    def __init__(
        self,
        name: str = "pcc",
        output_names: Names = None,
        label_names: Names = None,
        has_global_stats: bool = True,
    ) -> None:
        super().__init__(name, output_names, label_names)
        self._has_global_stats = has_global_stats

    def _statistics(self, label: np.ndarray, pred: np.ndarray) -> np.ndarray:
        guess = pred if pred.shape == label.shape else pred.argmax(1)
        pairs = np.array(check_label_shapes(guess.ravel(), label.ravel())).astype("int64")
        size = int(pairs.max(initial=1)) + 1
        return np.bincount(pairs[0] * size + pairs[1], minlength=size**2).reshape(size, size)

    def _merge(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        size = max(len(first), len(second))
        return np.pad(first, (0, size - len(first))) + np.pad(second, (0, size - len(second)))

    def _value(self, statistics: np.ndarray) -> tuple[float, int]:
        return _correlation(statistics), int(statistics.sum())
