"""Watching the values inside an executor."""

import logging
import math
import re
from collections.abc import Callable
from typing import Any

from gluonjax._core.text import printable
from gluonjax.base import _as_list
from gluonjax.ndarray import NDArray

__all__ = ["Monitor"]


def _root_mean_square(array: NDArray) -> NDArray:
    return array.norm() / math.sqrt(array.size)


class Monitor:
    """Takes a statistic of the arrays inside an executor. Give it to `Module.fit`, or `install` it.

    Args:
        interval: the number of batches between two looks.
        stat_func: a function from an array to an array or a list of them. By default it is the root mean
            square.
        pattern: a regular expression for the start of the names to look at. They are those of the operators'
            outputs, and then of the bound arrays.
        sort: whether the results are sorted by name.
        monitor_all: whether the operators' inputs are looked at too.
    """

    def __init__(
        self,
        interval: int,
        stat_func: Callable[[NDArray], Any] | None = None,
        pattern: str = ".*",
        sort: bool = False,
        monitor_all: bool = False,
    ) -> None:
        self.interval, self.stat_func = interval, stat_func or _root_mean_square
        self.re_prog, self.sort, self.monitor_all = re.compile(pattern), sort, monitor_all
        self.activated, self.step = False, 0
        self.queue: list[tuple[int, str, Any]] = []
        self.exes: list[Any] = []

    def _note(self, name: str, array: NDArray) -> None:
        if self.activated and self.re_prog.match(name):
            self.queue.append((self.step, str(name), self.stat_func(array)))

    def install(self, exe: Any) -> None:
        """Watch the Executor `exe`."""
        exe.set_monitor_callback(self._note, self.monitor_all)
        self.exes.append(exe)

    def tic(self) -> None:
        """Call before a forward pass."""
        if self.step % self.interval == 0:
            self.queue, self.activated = [], True
        self.step += 1

    def toc(self) -> list[tuple[int, str, str]]:
        """The step, the name and the statistic as text, for each array seen since `tic`."""
        for exe in self.exes:
            for name, array in (*exe.arg_dict.items(), *exe.aux_dict.items()):
                self._note(name, array)
        seen, self.queue, self.activated = self.queue, [], False
        if self.sort:
            seen.sort(key=lambda row: row[1])
        return [(step, name, "".join(map(_text, _as_list(stat)))) for step, name, stat in seen]

    def toc_print(self) -> None:
        """Log what `toc` gives."""
        for step, name, statistic in self.toc():
            logging.info("Batch: %7d %-30s %s", step, printable(name), statistic)


def _text(stat: NDArray) -> str:
    return f"{stat.asscalar() if stat.shape == (1,) else stat.asnumpy()!s}\t"
