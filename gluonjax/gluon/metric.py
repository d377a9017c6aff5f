"""The metrics under the path that MXNet 2.0 gave them, with 2.0's signatures and averages.

Most are the very classes of `gluonjax.metric`. Those defined here pool all samples, where their
namesakes average over batches, or take their arguments in another order.
"""

import math
from typing import Any

import numpy

from gluonjax import metric as _metric
from gluonjax.metric import *  # noqa: F403
from gluonjax.metric._base import Names, registry

__all__ = _metric.__all__


class F1(_metric.F1):  # type: ignore[no-redef]
    """The harmonic mean of precision and recall, over all updates. `average` is over classes.

    Args:
        name, output_names, label_names: as for EvalMetric.
        class_type, threshold: as for `gluonjax.metric.F1`.
        average: "micro" pools the classes, "macro" is the mean over them, and None gives each one's score.
    """

    def __init__(
        self,
        name: str = "f1",
        output_names: Names = None,
        label_names: Names = None,
        class_type: str = "binary",
        threshold: Any = 0.5,
        average: str | None = "micro",
    ) -> None:
        super().__init__(name, output_names, label_names, average, class_type, threshold)
        self._per_batch = False


class MCC(_metric.MCC):  # type: ignore[no-redef]
    """Matthews's correlation for two classes, over all updates.

    Args:
        name, output_names, label_names: as for EvalMetric.
        average: "micro" pools all updates, and "macro" is the mean over them instead.
    """

    _threshold = 0.5

    def __init__(
        self, name: str = "mcc", output_names: Names = None, label_names: Names = None, average: str = "micro"
    ) -> None:
        super().__init__(name, output_names, label_names, average)


class PearsonCorrelation(_metric.PearsonCorrelation):  # type: ignore[no-redef]
    """Pearson's correlation of all values.

    Args:
        name, output_names, label_names: as for EvalMetric.
        average: "micro" pools all updates, and "macro" is the mean over them instead.
    """

    def __init__(
        self,
        name: str = "pearsonr",
        output_names: Names = None,
        label_names: Names = None,
        average: str = "micro",
    ) -> None:
        super().__init__(name, output_names, label_names, average)


class MAE(_metric.MAE):  # type: ignore[no-redef]
    """The mean absolute error of all samples.

    Args:
        name, output_names, label_names: as for EvalMetric.
    """

    def _score(self, label: numpy.ndarray, pred: numpy.ndarray) -> tuple[float, int]:
        return super()._score(label, pred)[0] * len(label), len(label)


class MSE(_metric.MSE):  # type: ignore[no-redef]
    """The mean squared error of all samples.

    Args:
        name, output_names, label_names: as for EvalMetric.
    """

    def _score(self, label: numpy.ndarray, pred: numpy.ndarray) -> tuple[float, int]:
        return super()._score(label, pred)[0] * len(label), len(label)


class RMSE(MSE):  # type: ignore[no-redef]
    """The root of the mean squared error of all samples.

    Args:
        name, output_names, label_names: as for EvalMetric.
    """

    def __init__(self, name: str = "rmse", output_names: Names = None, label_names: Names = None) -> None:
        super().__init__(name, output_names, label_names)

    def _ratio(self, total: Any, count: int) -> tuple[Any, Any]:
        return self.name, math.sqrt(super()._ratio(total, count)[1])


class CrossEntropy(_metric.CrossEntropy):  # type: ignore[no-redef]
    """The mean of `-log(max(p, eps))`, where `p` is the probability that is predicted for the label.

    Args:
        eps: keeps the logarithm finite.
        ignore_label: a label whose samples are left out.
        axis: the axis of the classes in the predictions. The labels have the other axes.
        from_logits: whether the predictions are scores, which go through a softmax first.
        name, output_names, label_names: as for EvalMetric.
    """

    def __init__(
        self,
        eps: float = 1e-12,
        ignore_label: int | None = None,
        axis: int = -1,
        from_logits: bool = False,
        name: str = "cross-entropy",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        super().__init__(
            eps,
            name,
            output_names,
            label_names,
            ignore_label=ignore_label,
            axis=axis,
            from_logits=from_logits,
        )

    def _guarded(self, chances: numpy.ndarray) -> numpy.ndarray:
        return numpy.maximum(chances, self.eps)


class Perplexity(_metric.Perplexity):  # type: ignore[no-redef]
    """The exponential of the cross entropy.

    Args:
        eps, ignore_label, axis, from_logits, name, output_names, label_names: as for CrossEntropy.
    """

    def __init__(
        self,
        eps: float = 1e-12,
        ignore_label: int | None = None,
        axis: int = -1,
        from_logits: bool = False,
        name: str = "perplexity",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        super().__init__(
            ignore_label, axis, name, output_names, label_names, eps=eps, from_logits=from_logits
        )


_NAMESAKES = {
    getattr(_metric, kind.__name__): kind
    for kind in (F1, MCC, PearsonCorrelation, MAE, MSE, RMSE, CrossEntropy, Perplexity)
}


def create(metric: Any, *args: Any, **kwargs: Any) -> Any:  # type: ignore[no-redef]
    """`gluonjax.metric.create(metric, *args, **kwargs)`, with this module's classes for their names."""
    if isinstance(metric, list | tuple):
        return CompositeEvalMetric([create(each, *args, **kwargs) for each in metric])
    if isinstance(metric, dict):
        return create(**metric, **kwargs)
    kind = registry.get(metric.lower()) if isinstance(metric, str) else None
    if kind is _metric.CompositeEvalMetric:
        return CompositeEvalMetric(*args, **kwargs)
    return (
        _NAMESAKES[kind](*args, **kwargs) if kind in _NAMESAKES else _metric.create(metric, *args, **kwargs)
    )


class CompositeEvalMetric(_metric.CompositeEvalMetric):  # type: ignore[no-redef]
    """Several metrics, updated together. Names mean this module's classes.

    Args:
        metrics: a list of anything that `create` takes. `add` appends more.
        name, output_names, label_names: as for EvalMetric.
    """

    def add(self, metric: Any) -> None:
        super().add(create(metric))
