"""Estimator: a training loop that calls handlers."""

import copy
import logging
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from gluonjax import metric
from gluonjax._core.context import Context, cpu, gpu, num_gpus, usable_context
from gluonjax._core.errors import user_stacklevel
from gluonjax.base import _as_list
from gluonjax.gluon.contrib.estimator import _events as events
from gluonjax.gluon.contrib.estimator._handlers import (
    GradientUpdateHandler,
    LoggingHandler,
    MetricHandler,
    StoppingHandler,
    ValidationHandler,
)
from gluonjax.gluon.contrib.estimator.batch_processor import BatchProcessor
from gluonjax.gluon.data import DataLoader
from gluonjax.gluon.loss import Loss, SoftmaxCrossEntropyLoss
from gluonjax.gluon.trainer import Trainer

__all__ = ["Estimator"]
_EVENTS = {
    "train_begin": events.TrainBegin,
    "epoch_begin": events.EpochBegin,
    "batch_begin": events.BatchBegin,
    "batch_end": events.BatchEnd,
    "epoch_end": events.EpochEnd,
    "train_end": events.TrainEnd,
}


def _checked(value: Any, kind: type, name: str) -> Any:
    if not isinstance(value, kind):
        raise ValueError(f"{name} must be a {kind.__name__}, not a {type(value).__name__}.")
    return value


class Estimator:
    """A ready-made training loop, which calls handlers at each of its events.

    Args:
        net: the block to train.
        loss: a `gluon.loss.Loss` of the net's output and the label.
        train_metrics: a metric or a list of them. By default they are the loss and, for softmax
            cross-entropy, the accuracy.
        val_metrics: those of validation, by default copies of `train_metrics`.
        initializer: for the net's parameters, unless they are initialized already.
        trainer: the Trainer. By default it is SGD at a rate of 0.001, with a warning.
        context: a context, or a list among which each batch is split. By default it is the first GPU, or else
            the CPU.
        val_net, val_loss: replace `net` and `loss` in validation.
        batch_processor: a BatchProcessor, to change what is done with one batch.
        device: another name for `context`.
    """

    logger: Any = None
    """Each estimator has its own, which writes to the standard output."""

    def __init__(
        self,
        net: Any,
        loss: Any,
        train_metrics: Any = None,
        val_metrics: Any = None,
        initializer: Any = None,
        trainer: Trainer | None = None,
        context: Any = None,
        val_net: Any = None,
        val_loss: Any = None,
        batch_processor: BatchProcessor | None = None,
        *,
        device: Any = None,
    ) -> None:
        self.net, self.loss = net, _checked(loss, Loss, "loss")
        self.val_net = net if val_net is None else val_net
        self.val_loss = loss if val_loss is None else _checked(val_loss, Loss, "val_loss")
        self.batch_processor = _checked(
            batch_processor or BatchProcessor(), BatchProcessor, "batch_processor"
        )
        contexts = _as_list(context or device or (gpu() if num_gpus() else cpu()))
        self.context = self.device = [usable_context(_checked(each, Context, "context")) for each in contexts]
        self._name_metrics(events.metric_list(train_metrics), events.metric_list(val_metrics))
        self.logger = logging.Logger("Estimator", logging.INFO)
        self.logger.addHandler(logging.StreamHandler(sys.stdout))
        self._initialize(initializer)
        if trainer is None:
            warnings.warn(
                "With no trainer given, SGD runs at a learning rate of 0.001.", stacklevel=user_stacklevel()
            )
            trainer = Trainer(net.collect_params(), "sgd", {"learning_rate": 0.001})
        self.trainer = _checked(trainer, Trainer, "trainer")
        self.max_epoch: int | None = None
        self.max_batch: int | None = None
        self.batch_axis = 0

    def _name_metrics(self, training: list[Any], validation: list[Any]) -> None:
        if not training:
            training = [metric.Accuracy()] if isinstance(self.loss, SoftmaxCrossEntropyLoss) else []
            training.append(metric.Loss(self.loss.name.rstrip("0123456789")))
        # A metric that is given for both would otherwise be reset by each validation.
        validation = [copy.deepcopy(each) if each in training else each for each in validation or training]
        for stage, metrics in (("training", training), ("validation", validation)):
            for each in metrics:
                each.name = f"{stage} {each.name.removeprefix('training ').removeprefix('validation ')}"
        self._train_metrics, self._val_metrics = training, validation

    def _initialize(self, initializer: Any) -> None:
        waiting = [p for p in self.net.collect_params().values() if p._data is None and not p._deferred_init]
        if waiting:
            self.net.initialize(**({} if initializer is None else {"init": initializer}), ctx=self.context)
        elif initializer is not None:
            message = (
                "The net is initialized, so `initializer` is not used. See initialize(force_reinit=True)."
            )
            warnings.warn(message, stacklevel=user_stacklevel())

    @property
    def train_metrics(self) -> list[Any]:
        """The list of metrics that training updates. Their names start with "training"."""
        return self._train_metrics

    @property
    def val_metrics(self) -> list[Any]:
        """The list of metrics that `evaluate` updates. Their names start with "validation"."""
        return self._val_metrics

    def _with_defaults(self, given: Any, defaults: Sequence[Any]) -> list[Any]:
        """The user's handlers, and each default of a class that they lack, in the order of calling."""
        handlers = events.handler_list(given)
        added = [each for each in defaults if not any(isinstance(own, type(each)) for own in handlers)]
        # With a MetricHandler of the user's own, other metrics may well be updated.
        known = [*self.train_metrics, *self.val_metrics]
        known += [each for own in handlers if isinstance(own, MetricHandler) for each in own.metrics]
        for handler in handlers:
            for each in _as_list(getattr(handler, "metrics", None)):
                if isinstance(each, metric.EvalMetric) and each not in known:
                    problem = (
                        f"{type(handler).__name__} reads the metric '{each.name}', which nothing updates"
                    )
                    raise ValueError(f"{problem}. Take it from estimator.train_metrics or val_metrics.")
        return sorted([*handlers, *added], key=lambda handler: getattr(handler, "priority", 0))

    def _fire(self, event: str, handlers: Sequence[Any], **details: Any) -> bool:
        """Call every handler of the event, and say whether one asks to stop."""
        answers = [
            getattr(each, event)(self, **details) for each in handlers if isinstance(each, _EVENTS[event])
        ]
        return any(answers)

    def _run_epoch(self, batches: Any, process: Any, batch_axis: int, handlers: Sequence[Any]) -> bool:
        self._fire("epoch_begin", handlers)
        for batch in batches:
            self._fire("batch_begin", handlers, batch=batch)
            _, label, pred, loss = process(self, batch, batch_axis)
            if self._fire("batch_end", handlers, batch=batch, pred=pred, label=label, loss=loss):
                break
        return self._fire("epoch_end", handlers)

    def evaluate(self, val_data: DataLoader, batch_axis: int = 0, event_handlers: Any = None) -> None:
        """Compute `val_metrics` anew.

        Args:
            val_data: a DataLoader of data and labels.
            batch_axis, event_handlers: as for `fit`.
        """
        _checked(val_data, DataLoader, "val_data")
        for each in self.val_metrics:
            each.reset()
        defaults = MetricHandler(self.val_metrics), LoggingHandler(metrics=self.val_metrics)
        handlers = self._with_defaults(event_handlers, defaults)
        self._run_epoch(val_data, self.batch_processor.evaluate_batch, batch_axis, handlers)

    def fit(
        self,
        train_data: DataLoader,
        val_data: DataLoader | None = None,
        epochs: int | None = None,
        event_handlers: Any = None,
        batches: int | None = None,
        batch_axis: int = 0,
    ) -> None:
        """Train for a number of epochs, or else of batches.

        Args:
            train_data: a DataLoader of data and labels.
            val_data: a DataLoader that is evaluated after each epoch.
            epochs, batches: how long to train. Give exactly one of the two.
            event_handlers: a handler or a list of them. Those for stopping, updating, metrics, validation and
                logging are added unless it has one of their class.
            batch_axis: the axis along which a batch is split among the contexts.
        """
        _checked(train_data, DataLoader, "train_data")
        length = epochs or batches or 0
        if (epochs and batches) or length < 1 or length != int(length):
            raise ValueError(
                f"Give fit a positive number of either epochs or batches, not {epochs} and {batches}."
            )
        if batches and not len(train_data):
            raise ValueError("train_data has no batches.")
        self.max_epoch, self.max_batch, self.batch_axis = epochs or None, batches or None, batch_axis
        defaults = [StoppingHandler(), GradientUpdateHandler(), MetricHandler(self.train_metrics)]
        defaults += [] if val_data is None else [ValidationHandler(val_data, self.evaluate)]
        handlers = self._with_defaults(
            event_handlers, [*defaults, LoggingHandler(metrics=self.train_metrics)]
        )
        self._fire("train_begin", handlers)
        while not self._run_epoch(train_data, self.batch_processor.fit_batch, batch_axis, handlers):
            pass
        self._fire("train_end", handlers)
