"""The events of a training loop. A handler inherits from the class of each that it wants."""

from typing import Any

from gluonjax.base import _as_list
from gluonjax.metric import CompositeEvalMetric, EvalMetric


class EventHandler:
    """Handlers are called in the order of their attribute `priority`, which is 0 if they have none."""


class TrainBegin(EventHandler):
    """A handler that is called before training."""

    def train_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> Any:
        """Before the first epoch.

        Args:
            estimator: the Estimator that is running.
            *args, **kwargs: the Estimator passes none for this event.
        """


class TrainEnd(EventHandler):
    """A handler that is called after training."""

    def train_end(self, estimator: Any, *args: Any, **kwargs: Any) -> Any:
        """After the last epoch.

        Args:
            estimator: the Estimator that is running.
            *args, **kwargs: the Estimator passes none for this event.
        """


class EpochBegin(EventHandler):
    """A handler that is called before each epoch."""

    def epoch_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> Any:
        """Before each epoch.

        Args:
            estimator: the Estimator that is running.
            *args, **kwargs: the Estimator passes none for this event.
        """


class EpochEnd(EventHandler):
    """A handler that is called after each epoch."""

    def epoch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> Any:
        """After each epoch. A true result ends the training.

        Args:
            estimator: the Estimator that is running.
            *args, **kwargs: the Estimator passes none for this event.
        """


class BatchBegin(EventHandler):
    """A handler that is called before each batch."""

    def batch_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> Any:
        """Before each batch.

        Args:
            estimator: the Estimator that is running.
            *args, **kwargs: the Estimator passes the keyword `batch`, as the loader gave it.
        """


class BatchEnd(EventHandler):
    """A handler that is called after each batch."""

    def batch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> Any:
        """After each batch. A true result ends the epoch.

        Args:
            estimator: the Estimator that is running.
            *args, **kwargs: the Estimator passes the keywords `batch`, `pred`, `label` and `loss`. The last
                three are lists, with a part for each context.
        """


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
