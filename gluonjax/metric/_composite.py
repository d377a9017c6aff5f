"""Metrics made of other metrics or of a function, and `create`."""

import numbers
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy

from gluonjax.metric._base import EvalMetric, Mean, Names, alias, chosen, register
from gluonjax.registry import get_create_func

_create = get_create_func(EvalMetric, "metric")


def create(metric: Any, *args: Any, **kwargs: Any) -> Any:
    """Make a metric.

    Args:
        metric: a name such as "acc", what `get_config` gave, a function for a CustomMetric, or a list of such
            things for a CompositeEvalMetric. A metric is returned as it is.
        *args, **kwargs: the arguments of its class, or of each one's.
    """
    if isinstance(metric, list | tuple):
        return CompositeEvalMetric([create(each, *args, **kwargs) for each in metric])
    if callable(metric) and not isinstance(metric, EvalMetric):
        return CustomMetric(metric, *args, **kwargs)
    return _create(metric, *args, **kwargs)


@alias("compositeevalmetric", "composite")
class CompositeEvalMetric(EvalMetric):
    """Several metrics, updated together. `get` gives a list of names and a list of values.

    Args:
        metrics: a list of anything that `create` takes. `add` appends more.
        name, output_names, label_names: as for EvalMetric.
    """

    def __init__(
        self,
        metrics: Iterable[Any] | None = None,
        name: str = "composite",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        self.metrics: list[Any] = []
        super().__init__(name, output_names, label_names, has_global_stats=True)
        for metric in metrics or ():
            self.add(metric)

    def add(self, metric: Any) -> None:
        """Append `metric`, which is anything that `create` takes."""
        self.metrics.append(create(metric))

    def get_metric(self, index: int) -> Any:
        """The metric at the position `index`."""
        if not -len(self.metrics) <= index < len(self.metrics):
            raise ValueError(f"There is no metric {index}: there are {len(self.metrics)}.")
        return self.metrics[index]

    def update(self, labels: Any, preds: Any) -> None:
        for metric in self.metrics:
            metric.update(labels, preds)

    def update_dict(self, labels: Mapping[str, Any], preds: Mapping[str, Any]) -> None:
        """Update each metric from the dicts `labels` and `preds` of arrays by name."""
        for metric in self.metrics:
            metric.update_dict(chosen(labels, self.label_names), chosen(preds, self.output_names))

    def reset(self) -> None:
        for metric in self.metrics:
            metric.reset()

    def reset_local(self) -> None:
        for metric in self.metrics:
            metric.reset_local()

    def get(self) -> tuple[list[str], list[Any]]:
        return _joined(metric.get() for metric in self.metrics)

    def get_global(self) -> tuple[list[str], list[Any]]:
        return _joined(metric.get_global() for metric in self.metrics)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "metrics": [metric.get_config() for metric in self.metrics]}


def _joined(results: Iterable[tuple[Any, Any]]) -> tuple[list[str], list[Any]]:
    names, values = [], []
    for name, value in results:
        single = isinstance(name, str)
        names += [name] if single else list(name)
        values += [value] if single or isinstance(value, numbers.Number) else list(value)
    return names, values


@register
class CustomMetric(Mean):
    """The mean of a function of your own.

    Args:
        feval: is called as `feval(label, pred)` on NumPy arrays. It gives a value, or a sum and a count.
        name, output_names, label_names: as for EvalMetric. The name is by default the function's.
        allow_extra_outputs: whether the lists of labels and of outputs may differ in length. Those without a
            partner are left out.
    """

    def __init__(
        self,
        feval: Callable[..., Any],
        name: str | None = None,
        allow_extra_outputs: bool = False,
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        if name is None:
            name = getattr(feval, "__name__", type(feval).__name__)
            name = f"custom({name})" if "<" in name else name
        super().__init__(name, output_names, label_names)
        self._feval, self._allow_extra_outputs = feval, allow_extra_outputs

    def update(self, labels: Any, preds: Any) -> None:
        if self._allow_extra_outputs and not hasattr(preds, "shape"):
            labels = [labels] if hasattr(labels, "shape") else labels
            labels, preds = labels[: len(preds)], preds[: len(labels)]
        super().update(labels, preds)

    def _score(self, label: numpy.ndarray, pred: numpy.ndarray) -> tuple[Any, int]:
        result = self._feval(label, pred)
        return result if isinstance(result, tuple) else (result, 1)

    def get_config(self) -> dict[str, Any]:
        raise NotImplementedError("A CustomMetric has no configuration: its function cannot be saved.")


def np(
    numpy_feval: Callable[..., Any], name: str | None = None, allow_extra_outputs: bool = False
) -> CustomMetric:
    """`CustomMetric(numpy_feval, name, allow_extra_outputs)`: a metric of a function of NumPy arrays."""
    return CustomMetric(numpy_feval, name, allow_extra_outputs)
