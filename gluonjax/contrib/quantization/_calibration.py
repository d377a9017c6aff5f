"""Finding the range of each value from samples."""

from collections.abc import Collection
from typing import Any

import numpy as np

from gluonjax import ndarray
from gluonjax._core.errors import MXNetError, located

Histogram = tuple[Any, Any, Any, Any, Any]
"""The counts, their edges, the least and the greatest value, and how far the edges reach from 0."""
_BINS, _LEVELS = 8001, 255


def combine_histogram(old_hist: Histogram, arr: Any, new_min: Any, new_max: Any, new_th: Any) -> Histogram:
    """A histogram with more values added. If they reach further, it gets more bins of its width.

    Args:
        old_hist: the counts, their edges, the least and the greatest value, and how far the edges reach from
            0. The result has the same form.
        arr: the new values, as a NumPy array.
        new_min, new_max, new_th: their least, their greatest, and their greatest absolute value.
    """
    counts, _, low, high, reach = old_hist
    width = 2 * float(reach) / len(counts)
    added = int((new_th - reach) // width) + 1 if new_th > reach else 0
    reach = float(reach) + added * width
    more, edges = np.histogram(arr, len(counts) + 2 * added, (-reach, reach))
    return np.pad(counts, added) + more, edges, min(low, new_min), max(high, new_max), reach


class Collector:
    """`collect` is a monitor's callback. It keeps the extremes of the values that it was told of."""

    def __init__(self, include_layer: Collection[str], with_histograms: bool) -> None:
        self.include_layer, self._with_histograms = include_layer, with_histograms
        self.min_max_dict: dict[str, tuple[float, float]] = {}
        self.hist_dict: dict[str, Histogram] = {}

    def collect(self, name: str, arr: Any) -> None:
        if name not in self.include_layer:
            return
        values = arr.asnumpy()
        low, high = float(values.min()), float(values.max())
        if not np.isfinite(reach := float(np.abs(values).max())):
            raise MXNetError(located(f"Cannot calibrate: {name} holds NaN or infinity for these samples."))
        old_low, old_high = self.min_max_dict.get(name, (low, high))
        self.min_max_dict[name] = min(low, old_low), max(high, old_high)
        if name in self.hist_dict:
            self.hist_dict[name] = combine_histogram(self.hist_dict[name], values, low, high, reach)
        elif self._with_histograms and reach:
            self.hist_dict[name] = (*np.histogram(values, _BINS, (-reach, reach)), low, high, reach)


def least_divergent(histogram: Histogram, may_be_unsigned: bool) -> tuple[float, float]:
    """The range at which quantizing changes the distribution least."""
    counts, edges, low, *_ = histogram
    unsigned = may_be_unsigned and low >= 0
    levels = 2 * _LEVELS + 1 if unsigned else _LEVELS
    limit, _ = ndarray.contrib.calibrate_entropy(ndarray.array(counts), ndarray.array(edges), levels)
    return 0 if unsigned else -limit.asscalar(), limit.asscalar()
