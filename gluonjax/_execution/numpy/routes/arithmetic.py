"""Sums, products and selections that stay off NumPy's slow paths."""

from collections.abc import Callable, Sequence

import numpy as np

from gluonjax._execution.numpy.primitives.table import Form
from gluonjax._execution.numpy.threads import matmul

LONGEST_RUN = 8192
"""How many neighbours in memory BLAS may add up at once. It spreads them over at least eight sums."""
LONGEST_CHAIN = 1024
"""How many values it may add one after the other, before rounding errors would show."""
SHORTEST_DOT = 32
"""Below this length, a call of BLAS for each row costs more than a pass over all of them."""
_ONES = {np.dtype(name): np.ones(LONGEST_RUN, name) for name in ("float32", "float64")}
_BITS = {4: "int32", 8: "int64"}


def are_plain(forms: Sequence[Form]) -> bool:
    """Whether these are all float32 or all float64, and each has axes and elements."""
    dtype = forms[0].dtype
    return dtype in _ONES and all(form.dtype == dtype and form.shape and all(form.shape) for form in forms)


def _in_pieces(add_up: Callable[..., np.ndarray], length: int, *operands: np.ndarray) -> np.ndarray:
    starts = range(0, operands[0].shape[-1], length)
    sums = [add_up(*(each[..., start : start + length] for each in operands)) for start in starts]
    return np.add.reduce(sums, 0, np.float64).astype(operands[0].dtype)


def sums(values: np.ndarray) -> np.ndarray:
    """The sums along the last axis, in any memory order."""
    length = values.shape[-1]
    longest = LONGEST_RUN if values.strides[-1] == values.itemsize else LONGEST_CHAIN
    if length > longest:
        return _in_pieces(sums, longest, values)
    return values @ _ONES[values.dtype][:length]


def dots(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The sums of the products along the last axis."""
    length = left.shape[-1]
    if length < SHORTEST_DOT or not left.strides[-1] == right.strides[-1] == left.itemsize:
        return sums(left * right)
    return _in_pieces(np.vecdot, LONGEST_RUN, left, right) if length > LONGEST_RUN else np.vecdot(left, right)


def product(left: np.ndarray, right: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """`left @ right`. NumPy does not hand an outer product to BLAS, and its own loop is slow."""
    return np.multiply(left, right, out) if left.shape[-1] == 1 else matmul(left, right, out)


def selected(mask: np.ndarray, values: np.ndarray) -> np.ndarray:
    """`np.where(mask, values, 0)` without branches. Multiplying the bits clears NaN and infinity too."""
    return np.multiply(values.view(_BITS[values.itemsize]), mask).view(values.dtype)


def has_nan(values: np.ndarray) -> bool:
    highest = np.maximum.reduce(values, None)
    return bool(highest != highest)
