"""The handlers that watch a metric: checkpoints and early stopping."""

import math
import os
import re
import warnings
from pathlib import Path
from typing import Any

from gluonjax._core.errors import user_stacklevel
from gluonjax.gluon.contrib.estimator._events import EpochEnd, TrainBegin, TrainEnd
from gluonjax.gluon.contrib.estimator._handlers import Counting
from gluonjax.metric import EvalMetric


def _direction(monitor: Any, mode: str) -> int:
    """1 if higher values are better, and -1 if lower ones are."""
    if not isinstance(monitor, EvalMetric):
        raise ValueError(f"monitor must be one of estimator.train_metrics or val_metrics, not {monitor!r}.")
    if mode not in ("auto", "min", "max"):
        raise ValueError(f"mode must be 'auto', 'min' or 'max', not {mode!r}.")
    rises = any(word in monitor.name.lower() for word in ("acc", "f1"))
    return 1 if mode == "max" or (mode == "auto" and rises) else -1


def _reading(monitor: EvalMetric) -> float | None:
    name, value = monitor.get()
    if not math.isnan(value):
        return value
    message = f"The metric '{name}' has no value. Watch one of estimator.train_metrics or val_metrics."
    warnings.warn(message, RuntimeWarning, stacklevel=user_stacklevel())
    return None


class EarlyStoppingHandler(TrainBegin, EpochEnd, TrainEnd):
    """Stops training when a metric no longer improves.

    Args:
        monitor: the metric, from the estimator's `train_metrics` or `val_metrics`.
        min_delta: an epoch improves only if it beats the best so far by more than this.
        patience: training stops after so many epochs in a row that did not improve, and at least one.
        mode: "max" if higher is better, or "min" if lower is. With "auto", higher is better only if the
            metric's name has "acc" or "f1" in it.
        baseline: the value to beat at first.
    """

    def __init__(
        self,
        monitor: EvalMetric,
        min_delta: float = 0,
        patience: int = 0,
        mode: str = "auto",
        baseline: float | None = None,
    ) -> None:
        self._sign = _direction(monitor, mode)
        self.monitor, self.min_delta, self.patience, self.baseline = monitor, min_delta, patience, baseline
        self._restart()

    def _restart(self) -> None:
        self.wait = self.stopped_epoch = self.current_epoch = 0
        self.best = -self._sign * math.inf if self.baseline is None else self.baseline
        self.stop_training = False

    def train_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        self._restart()

    def epoch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> bool:
        value = _reading(self.monitor)
        if value is not None and self._sign * (value - self.best) > self.min_delta:
            self.best, self.wait = value, 0
        elif value is not None:
            self.wait += 1
            if self.wait >= self.patience:
                self.stopped_epoch, self.stop_training = self.current_epoch, True
        self.current_epoch += 1
        return self.stop_training

    def train_end(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        if self.stop_training:
            estimator.logger.info(
                f"[Epoch {self.stopped_epoch}] Stopped early: {self.monitor.name} did not improve."
            )


class CheckpointHandler(Counting):
    """Saves `PREFIX-epochEbatchB.params` and `.states` every so many epochs or batches.

    Args:
        model_dir: the folder for the files, which is made if it is missing.
        model_prefix: the PREFIX of their names.
        monitor, mode: the metric that says which checkpoint is the best, as for EarlyStoppingHandler.
        verbose: if it is not 0, each save is logged.
        save_best: whether the best checkpoint is also kept as `PREFIX-best`.
        epoch_period, batch_period: the number of epochs, and of batches, between two saves. None means never.
        max_checkpoints: how many of its latest checkpoints it keeps.
        resume_from_checkpoint: whether `fit` goes on from the latest one in the folder, and counts what that
            has trained.
    """

    def __init__(
        self,
        model_dir: Any,
        model_prefix: str = "model",
        monitor: Any = None,
        verbose: int = 0,
        save_best: bool = False,
        mode: str = "auto",
        epoch_period: int | None = 1,
        batch_period: int | None = None,
        max_checkpoints: int = 5,
        resume_from_checkpoint: bool = False,
    ) -> None:
        self._sign = _direction(monitor, mode) if save_best else 1
        os.makedirs(model_dir, exist_ok=True)
        self.model_dir, self.model_prefix, self.verbose = model_dir, model_prefix, verbose
        self.monitor, self.save_best, self.best = monitor, save_best, -self._sign * math.inf
        self.epoch_period, self.batch_period = epoch_period, batch_period
        self.max_checkpoints, self.resume_from_checkpoint = max_checkpoints, resume_from_checkpoint
        self.saved_checkpoints: list[str] = []
        self._earlier = (0, 0)
        """The epochs and batches that the run has had before it was resumed."""

    def _path(self, name: str) -> str:
        return os.path.join(self.model_dir, name)

    def train_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        super().train_begin(estimator)
        self.best, self._earlier = -self._sign * math.inf, (0, 0)
        if self.resume_from_checkpoint:
            self._resume(estimator)

    def _resume(self, estimator: Any) -> None:
        by_batches = bool(estimator.max_batch)
        if not (self.batch_period if by_batches else self.epoch_period):
            unit = "batch" if by_batches else "epoch"
            raise AssertionError(f"To resume a fit that counts by {unit}, give the handler a {unit}_period.")
        pattern = re.compile(rf"({re.escape(self.model_prefix)}-epoch(\d+)batch(\d+))\.params")
        matches = filter(None, map(pattern.fullmatch, os.listdir(self.model_dir)))
        found = sorted((int(each[2]), int(each[3]), each[1]) for each in matches)
        if not found:
            estimator.logger.info(f"There is no checkpoint in {self.model_dir}, so training starts anew.")
            return
        epoch, batch, name = found[-1]
        limit, done = ("max_batch", batch + 1) if by_batches else ("max_epoch", epoch + 1)
        if done >= getattr(estimator, limit):
            raise ValueError(
                f"The checkpoint {name} is already at the end of this fit. Ask for a longer one."
            )
        estimator.net.load_parameters(self._path(f"{name}.params"), ctx=estimator.context)
        estimator.trainer.load_states(self._path(f"{name}.states"))
        setattr(estimator, limit, getattr(estimator, limit) - done)
        self._earlier = (epoch + 1, batch + by_batches)
        estimator.logger.info(f"Resuming from {name}.")

    def batch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        if self.current_batch == 0 and (graph := getattr(estimator.net, "_cached_graph", None)):
            graph[1].save(self._path(f"{self.model_prefix}-symbol.json"))
        super().batch_end(estimator)

    def _save(self, estimator: Any, name: str) -> None:
        # A resumed run looks for the parameters, so they come last.
        estimator.trainer.save_states(self._path(f"{name}.states"))
        estimator.net.save_parameters(self._path(f"{name}.params"))
        if self.verbose:
            estimator.logger.info(f"[Epoch {self.current_epoch}] Saved {self._path(name)}.params")

    def _period_ended(self, estimator: Any) -> None:
        epochs, batches = self._earlier
        name = f"{self.model_prefix}-epoch{epochs + self.current_epoch}batch{batches + self.current_batch}"
        self._save(estimator, name)
        self.saved_checkpoints = [*(each for each in self.saved_checkpoints if each != name), name]
        while len(self.saved_checkpoints) > self.max_checkpoints:
            oldest = self.saved_checkpoints.pop(0)
            for suffix in ("params", "states"):
                Path(self._path(f"{oldest}.{suffix}")).unlink(missing_ok=True)
        value = _reading(self.monitor) if self.save_best else None
        if value is not None and self._sign * (value - self.best) > 0:
            self._save(estimator, f"{self.model_prefix}-best")
            self.best = value
