"""Adaptive pooling. Its bins are constants of the sizes, so its jaxpr would be traced for each shape."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gluonjax._execution.numpy.primitives.table import Form
from gluonjax._execution.numpy.routes.arithmetic import are_plain
from gluonjax._execution.numpy.routes.table import Route, route
from gluonjax._execution.numpy.work import Work
from gluonjax._ops.facts import Attrs
from gluonjax._ops.resampling import bin_counts, bin_edges


def _means(lines: np.ndarray, bins: Sequence[slice]) -> np.ndarray:
    """Along the first axis."""
    return np.array([np.add.reduce(lines[each]) / (each.stop - each.start) for each in bins])


def _spread(means: np.ndarray, bins: Sequence[slice]) -> np.ndarray:
    lines = np.zeros((bins[-1].stop, *means.shape[1:]), means.dtype)
    for each, mean in zip(bins, means, strict=True):
        lines[each] += mean / (each.stop - each.start)
    return lines


@route("_contrib_AdaptiveAvgPooling2D")
def adaptive_pooling(attrs: Attrs, inputs: Sequence[Form], needed: Sequence[bool]) -> Route | None:
    if not are_plain(inputs):
        return None
    shape, counts = inputs[0].shape, bin_counts(attrs["output_size"])
    rows, columns = (
        list(map(slice, *(edges.tolist() for edges in bin_edges(size, count))))
        for size, count in zip(shape[2:], counts, strict=True)
    )

    def forward(data: np.ndarray) -> tuple[list[np.ndarray], Any]:
        narrow = _means(data.transpose(2, 0, 3, 1), rows)
        return [_means(narrow.transpose(2, 1, 0, 3), columns).transpose(1, 3, 2, 0)], None

    def backward(_: None, gradient: np.ndarray) -> list[np.ndarray | None]:
        narrow = _spread(gradient.transpose(3, 0, 2, 1), columns)
        return [_spread(narrow.transpose(2, 1, 0, 3), rows).transpose(1, 3, 0, 2)]

    passes = 1 + any(needed)
    work = Work(passes * 3 * sum(counts), passes * 2 * inputs[0].size, 0, 2 * passes)
    return Route([(*shape[:2], *counts)], forward, backward, work)
