"""Padding batches to a few lengths, since each new shape is compiled."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from gluonjax import ndarray
from gluonjax._core.errors import BadShape, located
from gluonjax._runtime.flavours import for_mode
from gluonjax.ndarray._host import beside, is_plain, peek


class Buckets:
    """Pads the arrays of a batch at the end of one axis, up to the next of a few sizes.

    Give it to `DataLoader` or `Trainer.compile` as `buckets=`, or call it on a batch. The model sees the
    padding, so fill labels with the loss's `ignore_index`, or mask by each sample's length.

    Args:
        sizes: the lengths that the axis may have. A longer batch is an error.
        fill: for each array of a batch, the number to pad it with, or None to leave it as it is.
        axis: the axis to pad.

    >>> from gluonjax import gluon, nd
    >>> buckets = gluon.data.Buckets([4, 8], fill=[0, None])
    >>> [each.shape for each in buckets([nd.ones((2, 5)), nd.ones(2)])]
    [(2, 8), (2,)]
    """

    def __init__(self, sizes: Iterable[int], fill: Sequence[float | None], axis: int = 1) -> None:
        self._sizes, self._axis = sorted(sizes), axis
        if not self._sizes or not all(isinstance(size, Integral) and size > 0 for size in self._sizes):
            raise ValueError(located(f"sizes must be positive whole numbers, and is {self._sizes}."))
        if not isinstance(fill, list | tuple):
            raise TypeError(located(f"fill is a list with a number or None for each array, not {fill!r}."))
        self._fill = tuple(fill)

    def __call__(self, batch: Any) -> Any:
        """`batch` is one array, or a list or a tuple of them. The result is of the same kind."""
        arrays = batch if isinstance(batch, list | tuple) else [batch]
        if len(arrays) != len(self._fill):
            problem = f"The batch has {len(arrays)} array(s), and the buckets' fill has {len(self._fill)}"
            raise ValueError(located(f"{problem}. Give None for each that is not to be padded."))
        pairs = zip(arrays, self._fill, strict=True)
        padded = [array if fill is None else self._padded(array, fill) for array, fill in pairs]
        if hasattr(batch, "_make"):  # a named tuple
            return batch._make(padded)
        return padded[0] if arrays is not batch else padded if isinstance(batch, list) else tuple(padded)

    def _pads_rows_of(self, batch: Sequence[Any]) -> bool:
        """Whether the first array is padded along its first axis."""
        return bool(batch) and self._fill[0] is not None and self._axis in (0, -len(batch[0].shape))

    def _padded(self, array: Any, fill: float) -> Any:
        shape = list(getattr(array, "shape", ()))
        if not -len(shape) <= self._axis < len(shape) or getattr(array, "stype", "default") != "default":
            problem = (
                f"Buckets pad axis {self._axis} of a dense array, and cannot pad a {type(array).__name__}"
            )
            raise BadShape(located(f"{problem} of shape {tuple(shape)}. Give None as its fill."))
        if np.dtype(array.dtype).kind in "iub" and np.array(fill).astype(array.dtype) != fill:
            raise ValueError(located(f"An array of {np.dtype(array.dtype)} cannot be filled with {fill}."))
        length = shape[self._axis]
        if length > self._sizes[-1]:
            problem = f"The batch has length {length}, and the largest bucket has {self._sizes[-1]}"
            raise BadShape(located(f"{problem}. Add a size, or shorten the samples."))
        shape[self._axis] = next(size for size in self._sizes if size >= length) - length
        if not shape[self._axis]:
            return array
        if isinstance(array, ndarray.NDArray) and not is_plain(array):
            rest = ndarray.full(shape, fill, array.context, array.dtype)
            return for_mode(ndarray.concat(array.as_nd_ndarray(), rest, dim=self._axis), array)
        values = np.concatenate([peek(array), np.full(shape, fill, array.dtype)], self._axis)
        return beside(values, array) if isinstance(array, ndarray.NDArray) else values


def checked_buckets(buckets: Any) -> Buckets | None:
    if buckets is not None and not isinstance(buckets, Buckets):
        raise TypeError(located(f"buckets must be a gluon.data.Buckets, not {buckets!r}."))
    return buckets
