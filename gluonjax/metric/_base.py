"""The base class of metrics, and their registry."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from gluonjax._core.registry import BY_BASE_CLASS, Registry
from gluonjax.ndarray._host import is_on_accelerator

Names = Sequence[str] | None

registry = Registry("metric")
register, alias = registry.register, registry.alias


def on_host(array: Any) -> np.ndarray:
    return array.asnumpy() if hasattr(array, "asnumpy") else np.asarray(array)


def host_pairs(labels: Any, preds: Any, leaves_scores: bool = False) -> Iterator[tuple[np.ndarray, Any]]:
    """Each label array with its predictions. Either side is an array or a list of arrays.

    With `leaves_scores`, predictions on an accelerator stay there.
    """
    labels, preds = ([each] if hasattr(each, "shape") else each for each in (labels, preds))
    for label, pred in zip(*check_label_shapes(labels, preds), strict=True):
        stays = leaves_scores and is_on_accelerator(pred)
        yield on_host(label), pred.as_nd_ndarray().detach() if stays else on_host(pred)


def check_label_shapes(labels: Any, preds: Any, wrap: bool = False, shape: bool = False) -> Any:
    """Raise a ValueError unless `labels` and `preds` have the same length, and return the two.

    Args:
        wrap: whether each that is one array is returned in a list.
        shape: whether their whole shapes must agree.
    """
    sizes = [each.shape if shape else len(each) for each in (labels, preds)]
    if sizes[0] != sizes[1]:
        raise ValueError(f"Shape of labels {sizes[0]} does not match shape of predictions {sizes[1]}.")
    return tuple([each] if wrap and hasattr(each, "shape") else each for each in (labels, preds))


class EvalMetric:
    """The base class. `update` adds to `sum_metric` and `num_inst`, and `get` gives their ratio.

    A metric covers all updates since the last `reset`. A subclass defines `update`.

    Args:
        name: what `get` calls the metric.
        output_names, label_names: the outputs and the labels that `update_dict` uses, by default all.
        **kwargs: the subclass's own arguments, for `get_config`. With `has_global_stats=True` it also adds to
            `global_sum_metric` and `global_num_inst`, for `get_global`.
    """

    sum_metric: Any = 0.0
    global_sum_metric: Any = 0.0

    def __init__(
        self,
        name: str,
        output_names: Names = None,
        label_names: Names = None,
        **kwargs: Any,
    ) -> None:
        self.name, self.output_names, self.label_names = str(name), output_names, label_names
        self._has_global_stats = kwargs.pop("has_global_stats", False)
        self._kwargs = kwargs
        self.reset()

    def __str__(self) -> str:
        return f"EvalMetric: {dict(self.get_name_value())}"

    def get_config(self) -> dict[str, Any]:
        """The class's name, under "metric", and the arguments that make the metric again."""
        names = {"output_names": self.output_names, "label_names": self.label_names}
        return {**self._kwargs, "metric": type(self).__name__, "name": self.name, **names}

    def update(self, labels: Any, preds: Any) -> None:
        """Add a batch.

        Args:
            labels: an array of true values, or a list of such arrays.
            preds: the model's outputs for them: an array, or a list of the same length.
        """
        raise NotImplementedError(f"{type(self).__name__} must define update.")

    def update_dict(self, label: Mapping[str, Any], pred: Mapping[str, Any]) -> None:
        """`update`, from the dicts `label` and `pred` of arrays by name.

        It uses those that `label_names` and `output_names` choose, or all.
        """
        labels, preds = chosen(label, self.label_names), chosen(pred, self.output_names)
        self.update(list(labels.values()), list(preds.values()))

    def reset(self) -> None:
        """Forget everything."""
        self.num_inst = self.global_num_inst = 0
        self.sum_metric = self.global_sum_metric = 0.0

    def reset_local(self) -> None:
        """Start `get` anew, and leave `get_global` as it is."""
        self.num_inst, self.sum_metric = 0, 0.0

    def _ratio(self, total: Any, count: int) -> tuple[Any, Any]:
        value = total / count if count else float("nan")
        return self.name, float(value) if isinstance(value, np.number) else value

    def get(self) -> tuple[Any, Any]:
        """The name and the value."""
        return self._ratio(self.sum_metric, self.num_inst)

    def get_global(self) -> tuple[Any, Any]:
        """The name and the value since the last `reset`."""
        if not self._has_global_stats:
            return self.get()
        return self._ratio(self.global_sum_metric, self.global_num_inst)

    def get_name_value(self) -> list[tuple[str, float]]:
        """What `get` gives, as a list of pairs of name and value."""
        return _pairs(*self.get())

    def get_global_name_value(self) -> list[tuple[str, float]]:
        """What `get_global` gives, as a list of pairs of name and value."""
        return _pairs(*self.get_global())


BY_BASE_CLASS[EvalMetric] = registry


def chosen(arrays: Mapping[str, Any], names: Names) -> dict[str, Any]:
    if missing := [name for name in names or () if name not in arrays]:
        raise KeyError(f"The metric reads {missing}, but the arrays are {list(arrays)}.")
    return {name: arrays[name] for name in (arrays if names is None else names)}


def _pairs(*names_and_values: Any) -> list[tuple[str, float]]:
    return list(zip(*(each if isinstance(each, list) else [each] for each in names_and_values), strict=False))


class Mean(EvalMetric):
    """A metric to which each pair of arrays adds a sum and a count."""

    _reduces_on_device = False
    """Whether `_score` also takes predictions as an NDArray, and fetches only what it needs of them."""

    def __init__(self, name: str, output_names: Names, label_names: Names, **config: Any) -> None:
        super().__init__(name, output_names, label_names, has_global_stats=True, **config)

    def _score(self, label: np.ndarray, pred: np.ndarray) -> tuple[Any, int]:
        raise NotImplementedError

    def _add(self, scores: list[tuple[Any, int]]) -> None:
        """Takes a whole list, so that an update that fails adds nothing."""
        for total, count in scores:
            total = total.item() if isinstance(total, np.generic) else total
            self.sum_metric += total
            self.global_sum_metric += total
            self.num_inst += count
            self.global_num_inst += count

    def update(self, labels: Any, preds: Any) -> None:
        """Add a batch. `labels` and `preds` are two arrays, or two lists of arrays."""
        self._add([self._score(*pair) for pair in host_pairs(labels, preds, self._reduces_on_device)])


class Pooled(Mean):
    """A metric that is a function of statistics, which add up over batches.

    With `average="macro"`, it is instead the mean of that function over the batches.
    """

    _per_batch = False
    _local: Any
    _global: Any

    def _statistics(self, label: np.ndarray, pred: np.ndarray) -> Any:
        raise NotImplementedError

    def _merge(self, first: Any, second: Any) -> Any:
        return first + second

    def _value(self, statistics: Any) -> tuple[Any, int]:
        """The metric, and the number of samples behind it."""
        raise NotImplementedError

    def _pool(self, *parts: Any) -> Any:
        return functools.reduce(self._merge, (part for part in parts if part is not None))

    def update(self, labels: Any, preds: Any) -> None:
        parts = [self._statistics(*pair) for pair in host_pairs(labels, preds)]
        if not parts:
            return
        if self._per_batch:
            self._add([(self._value(self._pool(*parts))[0], 1)])
            return
        self._local, self._global = self._pool(self._local, *parts), self._pool(self._global, *parts)
        value, self.num_inst = self._value(self._local)
        self.sum_metric = value * self.num_inst
        value, self.global_num_inst = self._value(self._global)
        self.global_sum_metric = value * self.global_num_inst

    def reset(self) -> None:
        super().reset()
        self._local = self._global = None

    def reset_local(self) -> None:
        super().reset_local()
        self._local = None


def is_macro(average: str) -> bool:
    if average not in ("macro", "micro"):
        raise ValueError(f"average must be 'macro' or 'micro', not {average!r}.")
    return average == "macro"
