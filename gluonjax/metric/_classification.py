"""Metrics for classifiers."""

from typing import Any

import numpy as np

from gluonjax._core.errors import BadArgument
from gluonjax.metric._base import Mean, Names, alias, check_label_shapes, on_host, register


@alias("accuracy", "acc")
class Accuracy(Mean):
    """The share of right predictions.

    Labels are classes, such as (batch,). Predictions of the same shape are classes too. Otherwise they are
    scores, such as (batch, classes), of which the highest counts.

    Args:
        axis: the axis of the classes in the scores.
        name, output_names, label_names: as for EvalMetric.

    >>> from gluonjax import metric, nd
    >>> accuracy = metric.Accuracy()
    >>> accuracy.update(nd.array([0, 1]), nd.array([[0.9, 0.1], [0.8, 0.2]]))
    >>> accuracy.get()
    ('accuracy', 0.5)
    """

    _reduces_on_device = True

    def __init__(
        self,
        axis: int = 1,
        name: str = "accuracy",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        super().__init__(name, output_names, label_names, axis=axis)
        self.axis = axis

    def _score(self, label: np.ndarray, pred: Any) -> tuple[float, int]:
        if pred.shape != label.shape and not isinstance(pred, np.ndarray):
            pred = pred.as_np_ndarray()  # whose argmax gives integers
        return _matches(label, on_host(pred if pred.shape == label.shape else pred.argmax(self.axis)))


def _matches(label: np.ndarray, classes: np.ndarray) -> tuple[int, int]:
    label, classes = check_label_shapes(label.ravel(), classes.ravel())
    return int((label.astype("int32") == classes.astype("int32")).sum()), label.size


@alias("topkaccuracy", "top_k_accuracy", "top_k_acc")
class TopKAccuracy(Mean):
    """The share of labels that are among the `top_k` classes with the highest scores.

    Args:
        top_k: at least 2. Scores are (batch, classes), and labels (batch,).
        name, output_names, label_names: as for EvalMetric. The name gets `top_k` at its end.
    """

    _reduces_on_device = True

    def __init__(
        self,
        top_k: int = 1,
        name: str = "top_k_accuracy",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        if top_k < 2:
            raise BadArgument(f"top_k must be at least 2, not {top_k}. For 1, use Accuracy.")
        super().__init__(f"{name}_{top_k}", output_names, label_names, top_k=top_k)
        self.top_k = top_k

    def _score(self, label: np.ndarray, pred: Any) -> tuple[float, int]:
        if pred.ndim != 2:
            raise BadArgument(f"TopKAccuracy needs scores of shape (batch, classes), not {pred.shape}.")
        label, pred = check_label_shapes(label.ravel(), pred)
        k = min(self.top_k, pred.shape[1])
        if isinstance(pred, np.ndarray):
            best = np.argpartition(pred.astype("float32"), -k)[:, -k:]
        else:
            best = pred.topk(k=k, dtype="int32").asnumpy()
        return int((best == label.astype("int32")[:, None]).sum()), label.size


@register
class BinaryAccuracy(Mean):
    """The share of scores that are on their label's side of a threshold. Labels are 0 and 1.

    Args:
        name, output_names, label_names: as for EvalMetric.
        threshold: a score above this predicts 1. There is one score for each label.
    """

    def __init__(
        self,
        name: str = "binary_accuracy",
        output_names: Names = None,
        label_names: Names = None,
        threshold: float = 0.5,
    ) -> None:
        super().__init__(name, output_names, label_names, threshold=threshold)
        self.threshold = threshold

    def _score(self, label: np.ndarray, pred: np.ndarray) -> tuple[float, int]:
        return _matches(label, predict_with_threshold(pred, self.threshold))


def predict_with_threshold(pred: Any, threshold: Any = 0.5) -> np.ndarray:
    """Which of the scores `pred` exceed `threshold`: a number, or one for each along the last axis."""
    pred, limit = on_host(pred), on_host(threshold)
    if limit.ndim and limit.shape != pred.shape[-1:]:
        raise BadArgument(f"There are {limit.size} thresholds for {pred.shape[-1]} classes.")
    return pred > (limit if limit.ndim else limit.item())


def one_hot(idx: Any, num: int) -> np.ndarray:
    """A row of `num` zeros for each number in the vector `idx`, with a one at that place."""
    return (on_host(idx)[:, None] == np.arange(num)).astype("int32")
