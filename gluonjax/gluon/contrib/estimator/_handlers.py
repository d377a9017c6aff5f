"""The handlers that an Estimator adds by itself, unless it is given its own."""

import math
import time
from collections.abc import Callable
from typing import Any

from gluonjax.gluon.contrib.estimator._events import (
    BatchBegin,
    BatchEnd,
    EpochBegin,
    EpochEnd,
    TrainBegin,
    TrainEnd,
    handler_list,
    metric_list,
)
from gluonjax.metric import Loss


class Counting(TrainBegin, BatchEnd, EpochEnd):
    """Counts the batches and epochs of a `fit`, and says when a period is full."""

    current_batch = current_epoch = 0
    batch_period: int | None = None
    epoch_period: int | None = None

    def train_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        self.current_batch = self.current_epoch = 0

    def _period_ended(self, estimator: Any) -> None:
        """Called before the batch or the epoch is counted."""

    def batch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> Any:
        if self.batch_period and (self.current_batch + 1) % self.batch_period == 0:
            self._period_ended(estimator)
        self.current_batch += 1

    def epoch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> Any:
        if self.epoch_period and (self.current_epoch + 1) % self.epoch_period == 0:
            self._period_ended(estimator)
        self.current_epoch += 1


class StoppingHandler(Counting):
    """Stops after the epochs or batches that `fit` was given, or after its own limits if they come first.

    Args:
        max_epoch, max_batch: its own limits on the epochs, and on the batches of all epochs together.
    """

    def __init__(self, max_epoch: int | None = None, max_batch: int | None = None) -> None:
        self.max_epoch, self.max_batch, self.stop_training = max_epoch, max_batch, False

    def train_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        super().train_begin(estimator)
        self.stop_training = False

    def batch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> bool:
        super().batch_end(estimator)
        self.stop_training |= self.current_batch in (self.max_batch, estimator.max_batch)
        return self.stop_training

    def epoch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> bool:
        super().epoch_end(estimator)
        self.stop_training |= self.current_epoch in (self.max_epoch, estimator.max_epoch)
        return self.stop_training


class GradientUpdateHandler(BatchEnd):
    """Takes the trainer's step after each batch, with the number of samples as the batch size.

    Args:
        priority: handlers with a lower one are called earlier.
    """

    def __init__(self, priority: float = -2000) -> None:
        self.priority = priority

    def batch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        losses = kwargs["loss"] if isinstance(kwargs["loss"], list) else [kwargs["loss"]]
        estimator.trainer.step(sum(loss.shape[0] for loss in losses))


class MetricHandler(EpochBegin, BatchEnd):
    """Resets metrics before an epoch, and updates them after each batch. A `metric.Loss` gets the loss.

    Args:
        metrics: a metric, or a list of them.
        priority: handlers with a lower one are called earlier.
    """

    def __init__(self, metrics: Any, priority: float = -1000) -> None:
        self.metrics, self.priority = metric_list(metrics), priority

    def epoch_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        for metric in self.metrics:
            metric.reset()

    def batch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        for metric in self.metrics:
            metric.update(kwargs["label"], kwargs["loss" if isinstance(metric, Loss) else "pred"])


class ValidationHandler(Counting):
    """Evaluates the model every so many epochs or batches.

    Args:
        val_data: the DataLoader to evaluate on.
        eval_fn: a function such as `estimator.evaluate`. It gets the keywords `val_data`, `batch_axis` and
            `event_handlers`.
        epoch_period, batch_period: the number of epochs, and of batches, between two calls. None means never.
        priority: handlers with a lower one are called earlier.
        event_handlers: the handlers of the evaluation itself.
    """

    def __init__(
        self,
        val_data: Any,
        eval_fn: Callable[..., Any],
        epoch_period: int | None = 1,
        batch_period: int | None = None,
        priority: float = -1000,
        event_handlers: Any = None,
    ) -> None:
        self.val_data, self.eval_fn, self.event_handlers = val_data, eval_fn, handler_list(event_handlers)
        self.epoch_period, self.batch_period, self.priority = epoch_period, batch_period, priority

    def _period_ended(self, estimator: Any) -> None:
        self.eval_fn(
            val_data=self.val_data, batch_axis=estimator.batch_axis, event_handlers=self.event_handlers
        )


class LoggingHandler(TrainBegin, TrainEnd, EpochBegin, EpochEnd, BatchBegin, BatchEnd):
    """Logs times and metrics to `estimator.logger`.

    Args:
        log_interval: "epoch" for a line after each epoch, or a number for one every so many batches as well.
        metrics: the metrics to show, from the estimator's `train_metrics` and `val_metrics`.
        priority: handlers with a lower one are called earlier.
    """

    def __init__(
        self, log_interval: int | str = "epoch", metrics: Any = None, priority: float = math.inf
    ) -> None:
        if log_interval != "epoch" and not (isinstance(log_interval, int) and log_interval > 0):
            raise ValueError(f"log_interval must be 'epoch' or a number of batches, not {log_interval!r}.")
        self.log_interval, self.metrics, self.priority = log_interval, metric_list(metrics), priority
        self.batch_index = self.current_epoch = self.processed_samples = 0
        self.train_start = self.epoch_start = self.batch_start = self.log_interval_time = 0.0

    def _log(self, estimator: Any, head: str) -> None:
        values = (
            f"{name}: {value:.4f}" for metric in self.metrics for name, value in metric.get_name_value()
        )
        estimator.logger.info(", ".join([head, *values]))

    def train_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        self.train_start, self.log_interval_time = time.time(), 0.0
        self.batch_index = self.current_epoch = self.processed_samples = 0
        length = f"{estimator.max_epoch} epochs" if estimator.max_epoch else f"{estimator.max_batch} batches"
        estimator.logger.info(f"Training for {length} with {type(estimator.trainer.optimizer).__name__}.")

    def train_end(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        self._log(estimator, f"Trained {self.current_epoch} epochs in {time.time() - self.train_start:.0f}s")

    def _stage(self) -> str:
        """Validation has no `train_begin`, and no epochs to count."""
        return f"[Epoch {self.current_epoch}]" if self.train_start else "[Validation]"

    def epoch_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        self.epoch_start = time.time()
        if self.train_start:
            estimator.logger.info(f"{self._stage()} Learning rate: {estimator.trainer.learning_rate:g}")

    def epoch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        self._log(estimator, f"{self._stage()} Finished in {time.time() - self.epoch_start:.3f}s")
        self.current_epoch, self.batch_index = self.current_epoch + 1, 0

    def batch_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        self.batch_start = time.time()

    def batch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        if isinstance(self.log_interval, int):
            self.log_interval_time += time.time() - self.batch_start
            self.processed_samples += len(kwargs["batch"][0])
            if self.batch_index % self.log_interval == 0:
                place = f"{self._stage()}[Batch {self.batch_index}][Samples {self.processed_samples}]"
                self._log(estimator, f"{place} time/interval: {self.log_interval_time:.3f}s")
                self.log_interval_time = 0.0
        self.batch_index += 1
