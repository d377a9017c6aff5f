"""The course of `Module.fit`, as tables of pandas."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

__all__ = ["PandasLogger", "args_wrapper"]


class PandasLogger:
    """Keeps a row for every `frequent` training batches, for each evaluation and for each epoch.

    Pass `**logger.callback_args()` to `fit`. Reading a table needs pandas.

    Args:
        batch_size: the number of samples in a batch, for the column `records_per_sec`.
    """

    def __init__(self, batch_size: int, frequent: int = 50) -> None:
        self.batch_size, self.frequent = batch_size, frequent
        self._rows: dict[str, list[dict[str, Any]]] = {"train": [], "eval": [], "epoch": []}
        self.start_time = self._last_row = self._last_epoch = datetime.now()

    @property
    def all_dataframes(self) -> dict[str, Any]:
        """The tables "train", "eval" and "epoch"."""
        import pandas

        return {name: pandas.DataFrame(rows) for name, rows in self._rows.items()}

    train_df = property(lambda self: self.all_dataframes["train"], doc="The table of the training batches.")
    eval_df = property(lambda self: self.all_dataframes["eval"], doc="The table of the evaluations.")
    epoch_df = property(lambda self: self.all_dataframes["epoch"], doc="The table of the epochs.")

    def elapsed(self) -> timedelta:
        """The time since the logger was made."""
        return datetime.now() - self.start_time

    def append_metrics(self, metrics: dict[str, Any], df_name: str) -> None:
        """Add the dict `metrics` as a row to the table `df_name`: "train", "eval" or "epoch"."""
        self._rows[df_name].append(dict(metrics))

    def _note(self, param: Any, table: str) -> None:
        row = {}
        if param.eval_metric is not None:
            row = dict(param.eval_metric.get_name_value())
            param.eval_metric.reset_local()
        before, self._last_row = self._last_row, datetime.now()
        rate = self.frequent / max((self._last_row - before).total_seconds(), 1e-6)
        row |= {"batches_per_sec": rate, "records_per_sec": rate * self.batch_size, "elapsed": self.elapsed()}
        self.append_metrics(row | {"minibatch_count": param.nbatch, "epoch": param.epoch}, table)

    def train_cb(self, param: Any) -> None:
        """The `batch_end_callback`. Every `frequent` batches it makes a row of the BatchEndParam `param`."""
        if param.nbatch % self.frequent == 0:
            self._note(param, "train")

    def eval_cb(self, param: Any) -> None:
        """The `eval_end_callback`, which makes a row of the BatchEndParam `param`."""
        self._note(param, "eval")

    def epoch_cb(self, *checkpoint: Any) -> None:
        """The `epoch_end_callback`, which notes the time. It does not read its arguments, `checkpoint`."""
        before, self._last_epoch = self._last_epoch, datetime.now()
        self.append_metrics({"elapsed": self.elapsed(), "epoch_time": self._last_epoch - before}, "epoch")

    def callback_args(self) -> dict[str, Callable[..., None]]:
        """The keywords of `fit` that fill the tables."""
        return {
            "batch_end_callback": self.train_cb,
            "eval_end_callback": self.eval_cb,
            "epoch_end_callback": self.epoch_cb,
        }


def args_wrapper(*args: Any) -> dict[str, list[Callable[..., None]]]:
    """The `callback_args()` of the loggers `args`, as one set of keywords for `fit`."""
    merged: dict[str, list[Callable[..., None]]] = {}
    for keyword, callback in (pair for each in args for pair in each.callback_args().items()):
        merged.setdefault(keyword, []).append(callback)
    return merged
