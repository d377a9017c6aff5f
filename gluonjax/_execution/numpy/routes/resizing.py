"""Bilinear resizing. Its weights are constants of the sizes, so its jaxpr would be traced for each shape."""

import math
from collections.abc import Sequence
from functools import reduce
from operator import iadd
from typing import Any, NamedTuple

import numpy as np

from gluonjax._execution.numpy.primitives.table import Form
from gluonjax._execution.numpy.routes.arithmetic import are_plain
from gluonjax._execution.numpy.routes.table import Route, route
from gluonjax._execution.numpy.routes.windows import map_axes
from gluonjax._execution.numpy.work import Work
from gluonjax._ops.facts import Attrs, Fact
from gluonjax._ops.table import OPERATORS

NAME = "_contrib_BilinearResize2D"


class Blend(NamedTuple):
    """Each new position on an axis as a weighted sum of old ones. The tables have a row for each term.

    A position with fewer terms reads a zero past the end, since a weight of 0 would let NaN through.
    """

    old: int
    sources: np.ndarray
    weights: np.ndarray

    def transposed(self) -> "Blend":
        new = self.sources.shape[1]
        counts = np.bincount(self.sources.ravel(), minlength=self.old)[: self.old]
        order = self.sources.argsort(None, "stable")[: counts.sum()]
        used = np.arange(counts.max()) < counts[:, None]
        sources, weights = np.full(used.shape, new), np.zeros(used.shape, self.weights.dtype)
        sources[used], weights[used] = order % new, self.weights.take(order)
        return Blend(new, sources.T, weights.T)

    def apply(self, maps: np.ndarray, axis: int) -> np.ndarray:
        before, after = maps.shape[:axis], maps.shape[axis + 1 :]
        padded = np.zeros((*before, self.old + 1, *after), maps.dtype)
        padded[(slice(None),) * axis + (slice(-1),)] = maps

        def term(sources: np.ndarray, weights: np.ndarray) -> np.ndarray:
            read = padded.take(sources, axis)
            return np.multiply(read, weights.repeat(math.prod(after)).reshape(-1, *after), read)

        return reduce(iadd, map(term, self.sources, self.weights))


def _linear(old: int, new: int, align_corners: bool, dtype: np.dtype) -> Blend:
    """As in the operator, positions are worked out in float32."""
    places = np.arange(new, dtype="float32")
    if align_corners or new == 1:
        places *= (old - 1) / max(new - 1, 1)
    else:
        places = (places + 0.5) * (old / new) - 0.5
    share, whole = np.modf(places.clip(0, old - 1))
    below, share = whole.astype(np.intp), share.astype(dtype)
    return Blend(old, np.array([below, np.where(share > 0, below + 1, old)]), np.array([1 - share, share]))


@route(NAME)
def bilinear_resize(attrs: Attrs, inputs: Sequence[Form], needed: Sequence[bool]) -> Route | None:
    if not are_plain(inputs):
        return None
    (given, dtype), output, rule = inputs[0], Fact(), OPERATORS[NAME].shape
    assert rule is not None
    rule(attrs, [Fact(form.shape) for form in inputs], [output])
    shape: Any = output.shape
    rows, columns = (_linear(given[at], shape[at], attrs["align_corners"], dtype) for at in (2, 3))
    to_maps, from_maps = map_axes(2, None)

    def forward(data: np.ndarray, *_: np.ndarray) -> tuple[list[np.ndarray], Any]:
        return [rows.apply(columns.apply(data.transpose(to_maps), 2), 1).transpose(from_maps)], None

    def backward(_: None, gradient: np.ndarray) -> list[np.ndarray | None]:
        maps = columns.transposed().apply(rows.transposed().apply(gradient.transpose(to_maps), 1), 2)
        return [maps.transpose(from_maps), *(np.zeros(*like) if needed[1] else None for like in inputs[1:])]

    passes = 1 + any(needed)
    work = Work(30, 4 * (inputs[0].size + math.prod(shape))).repeated(passes)._replace(loops=4 * passes)
    return Route([shape], forward, backward, work)
