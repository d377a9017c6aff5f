"""The base class of metrics, and their registry."""

from collections.abc import Mapping, Sequence
from typing import Any

from gluonjax._core.registry import Registry

_registry = Registry("metric")
register, alias = _registry.register, _registry.alias


def create(metric: Any, *args: Any, **kwargs: Any) -> Any:
    """A metric from its name. One that is already made is returned."""
    return metric if isinstance(metric, EvalMetric) else _registry.create(metric, *args, **kwargs)


def check_label_shapes(labels: Any, preds: Any, wrap: bool = False, shape: bool = False) -> Any:
    """Check that there are as many labels as predictions or, with `shape`, that shapes agree."""
    sizes = [each.shape if shape else len(each) for each in (labels, preds)]
    if sizes[0] != sizes[1]:
        raise ValueError(f"Shape of labels {sizes[0]} does not match shape of predictions {sizes[1]}.")
    return tuple([each] if wrap and hasattr(each, "shape") else each for each in (labels, preds))


class EvalMetric:
    """The base class. `update` adds to `sum_metric` and `num_inst`, and `get` gives their ratio."""

    def __init__(
        self,
        name: str,
        output_names: Sequence[str] | None = None,
        label_names: Sequence[str] | None = None,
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
        raise NotImplementedError(f"{type(self).__name__} must define update.")

    def update_dict(self, label: Mapping[str, Any], pred: Mapping[str, Any]) -> None:
        """`update`, on the arrays that `label_names` and `output_names` choose, or on all."""
        labels = [label[name] for name in self.label_names or label]
        self.update(labels, [pred[name] for name in self.output_names or pred])

    def reset(self) -> None:
        """Forget everything."""
        self.num_inst = self.global_num_inst = 0
        self.sum_metric = self.global_sum_metric = 0.0

    def reset_local(self) -> None:
        """Start `get` anew, and leave `get_global` as it is."""
        self.num_inst, self.sum_metric = 0, 0.0

    def _ratio(self, total: float, count: int) -> tuple[Any, Any]:
        return self.name, float(total / count) if count else float("nan")

    def get(self) -> tuple[Any, Any]:
        """The name and the value."""
        return self._ratio(self.sum_metric, self.num_inst)

    def get_global(self) -> tuple[Any, Any]:
        """The name and the value since the last `reset`."""
        if not self._has_global_stats:
            return self.get()
        return self._ratio(self.global_sum_metric, self.global_num_inst)

    def get_name_value(self) -> list[tuple[str, float]]:
        return _pairs(*self.get())

    def get_global_name_value(self) -> list[tuple[str, float]]:
        return _pairs(*self.get_global())


def _pairs(names: Any, values: Any) -> list[tuple[str, float]]:
    return list(zip(names, values, strict=True)) if isinstance(names, list) else [(names, values)]
