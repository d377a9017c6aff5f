"""Callbacks for `Module.fit`. Their log lines have MXNet's form, which tools parse."""

import logging
import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from gluonjax.symbol._checkpoints import save_checkpoint

__all__ = [
    "LogValidationMetricsCallback",
    "ProgressBar",
    "Speedometer",
    "do_checkpoint",
    "log_train_metric",
    "module_checkpoint",
]


class BatchEndParam(NamedTuple):
    """What a `batch_end_callback` is given.

    Args:
        epoch, nbatch: the numbers of the epoch, and of the batch within it, from 0.
        eval_metric: the metric so far, or None.
        locals: the local variables of the loop that calls.
    """

    epoch: int
    nbatch: int
    eval_metric: Any
    locals: Any


def _every(period: int, save: Callable[..., None]) -> Callable[..., None]:
    def callback(iter_no: int, sym: Any = None, arg: Any = None, aux: Any = None) -> None:
        if (iter_no + 1) % max(1, int(period)) == 0:
            save(iter_no + 1, sym, arg, aux)

    return callback


def do_checkpoint(prefix: Any, period: int = 1) -> Callable[..., None]:
    """An `epoch_end_callback` that saves the symbol and the parameters every `period` epochs.

    The files are those of `model.save_checkpoint`. Their names start with `prefix`, and count epochs from 1.
    """
    return _every(period, lambda *epoch_and_model: save_checkpoint(prefix, *epoch_and_model))


def module_checkpoint(
    mod: Any, prefix: Any, period: int = 1, save_optimizer_states: bool = False
) -> Callable[..., None]:
    """An `epoch_end_callback` that calls `mod.save_checkpoint` every `period` epochs.

    Args:
        prefix: starts the names of the files.
        save_optimizer_states: whether the optimizer's states are saved too.
    """
    return _every(period, lambda epoch, *_: mod.save_checkpoint(prefix, epoch, save_optimizer_states))


def _values(param: BatchEndParam, reset: bool = False) -> list[tuple[str, float]]:
    if param.eval_metric is None:
        return []
    values = param.eval_metric.get_name_value()
    if reset:
        param.eval_metric.reset_local()
    return values


def log_train_metric(period: int, auto_reset: bool = False) -> Callable[[BatchEndParam], None]:
    """A `batch_end_callback` that logs the metric every `period` batches.

    With `auto_reset` the metric then starts again, so that each line covers only its own batches.
    """

    def callback(param: BatchEndParam) -> None:
        for name, value in _values(param, auto_reset) if param.nbatch % period == 0 else ():
            logging.info("Iter[%d] Batch[%d] Train-%s=%f", param.epoch, param.nbatch, name, value)

    return callback


class Speedometer:
    """A `batch_end_callback` that logs samples per second and the metric.

    Args:
        batch_size: the number of samples in a batch.
        frequent: the number of batches between two lines.
        auto_reset: whether the metric starts again after each line.
    """

    def __init__(self, batch_size: int, frequent: int = 50, auto_reset: bool = True) -> None:
        self.batch_size, self.frequent, self.auto_reset = batch_size, frequent, auto_reset
        self.tic, self.last_count = 0.0, math.inf

    def __call__(self, param: BatchEndParam) -> None:
        count, now = param.nbatch, time.perf_counter()
        starts_epoch, self.last_count = count < self.last_count, count
        if not starts_epoch and count % self.frequent:
            return
        elapsed, self.tic = now - self.tic, now
        if starts_epoch:
            return
        rate = self.frequent * self.batch_size / elapsed if elapsed else math.inf
        if param.eval_metric is None:
            where = f"Iter[{param.epoch}] Batch [{count}]"
        else:
            where = f"Epoch[{param.epoch}] Batch [{count - self.frequent if self.auto_reset else 0}-{count}]"
        values = "".join(f"\t{name}={value:f}" for name, value in _values(param, self.auto_reset))
        logging.info("%s\tSpeed: %.2f samples/sec%s", where, rate, values)


class ProgressBar:
    """Logs a bar of `length` characters, which is full after `total` batches."""

    def __init__(self, total: int, length: int = 80) -> None:
        self.total, self.bar_len = total, length

    def __call__(self, param: BatchEndParam) -> None:
        bar = ("=" * round(self.bar_len * param.nbatch / self.total)).ljust(self.bar_len, "-")
        logging.info("[%s] %d%%\r", bar, math.ceil(100 * param.nbatch / self.total))


class LogValidationMetricsCallback:
    """An `eval_end_callback` that logs the metric."""

    def __call__(self, param: BatchEndParam) -> None:
        for name, value in _values(param):
            logging.info("Epoch[%d] Validation-%s=%f", param.epoch, name, value)
