"""Metrics for classifiers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gluonjax.metric._base import EvalMetric, alias, check_label_shapes


@alias("accuracy", "acc")
class Accuracy(EvalMetric):
    """The share of right predictions. These are classes, or scores for the classes along `axis`.

    >>> from gluonjax import metric, nd
    >>> accuracy = metric.Accuracy()
    >>> accuracy.update(nd.array([0, 1]), nd.array([[0.9, 0.1], [0.8, 0.2]]))
    >>> accuracy.get()
    ('accuracy', 0.5)
    """

    def __init__(
        self,
        axis: int = 1,
        name: str = "accuracy",
        output_names: Sequence[str] | None = None,
        label_names: Sequence[str] | None = None,
    ) -> None:
        super().__init__(name, output_names, label_names, axis=axis, has_global_stats=True)
        self.axis = axis

    def update(self, labels: Any, preds: Any) -> None:
        right = count = 0
        for pair in zip(*check_label_shapes(labels, preds, wrap=True), strict=True):
            label, pred = map(np.asarray, pair)
            classes = pred if pred.shape == label.shape else pred.argmax(self.axis)
            label, classes = check_label_shapes(label.ravel(), classes.ravel())
            right += int((label.astype("int32") == classes.astype("int32")).sum())
            count += label.size
        self.sum_metric += right
        self.global_sum_metric += right
        self.num_inst += count
        self.global_num_inst += count
