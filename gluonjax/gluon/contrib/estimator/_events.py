"""The events of a training loop. A handler inherits from the class of each that it wants."""

from typing import Any

from gluonjax.base import _as_list
from gluonjax.metric import CompositeEvalMetric, EvalMetric


class EventHandler:
    """Handlers are called in the order of their attribute `priority`, which is 0 if they have none."""


class TrainBegin(EventHandler):
    def train_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> Any:
        """Before the first epoch."""


class TrainEnd(EventHandler):
    def train_end(self, estimator: Any, *args: Any, **kwargs: Any) -> Any:
        """After the last epoch."""


class EpochBegin(EventHandler):
    def epoch_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> Any:
        """Before each epoch."""


class EpochEnd(EventHandler):
    def epoch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> Any:
        """After each epoch. A true result ends the training."""


class BatchBegin(EventHandler):
    def batch_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> Any:
        """Before each batch, which is the keyword `batch`."""


class BatchEnd(EventHandler):
    def batch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> Any:
        """After each batch, with the keywords `batch`, `pred`, `label` and `loss`. True ends the epoch."""


def _listed(items: Any, kind: type, name: str) -> list[Any]:
    listed = [] if items is None else list(_as_list(items))
    if wrong := [each for each in listed if not isinstance(each, kind)]:
        raise ValueError(f"{name} must be an {kind.__name__} or a list of them, but it has {wrong[0]!r}.")
    return listed


def handler_list(handlers: Any) -> list[Any]:
    return _listed(handlers, EventHandler, "event_handlers")


def metric_list(metrics: Any) -> list[Any]:
    """The single metrics, with composite ones taken apart."""
    return [
        each
        for metric in _listed(metrics, EvalMetric, "metrics")
        for each in (metric_list(metric.metrics) if isinstance(metric, CompositeEvalMetric) else [metric])
    ]
