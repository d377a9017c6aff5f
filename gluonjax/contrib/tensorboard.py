"""Metrics for TensorBoard."""

from typing import Any

from gluonjax._core.errors import MXNetError, located

__all__ = ["LogMetricsCallback"]


class LogMetricsCallback:
    """A callback of `Module.fit` that writes each metric, as `<prefix>-<name>`, with the package mxboard.

    Args:
        logging_dir: the folder that TensorBoard reads.
    """

    def __init__(self, logging_dir: str, prefix: str | None = None) -> None:
        try:
            from mxboard import SummaryWriter
        except ImportError as error:
            raise MXNetError(located("LogMetricsCallback needs mxboard: pip install mxboard.")) from error
        self.prefix, self.summary_writer = prefix, SummaryWriter(logging_dir)

    def __call__(self, param: Any) -> None:
        for name, value in () if param.eval_metric is None else param.eval_metric.get_name_value():
            tag = name if self.prefix is None else f"{self.prefix}-{name}"
            self.summary_writer.add_scalar(tag, value, global_step=param.epoch)
