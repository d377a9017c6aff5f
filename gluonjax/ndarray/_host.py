"""The short way between NDArrays and NumPy, for code that loads data sample by sample."""

import math
from typing import Any

import numpy as np

from gluonjax._core.context import platform_of
from gluonjax._runtime.cell import SYMBOLIC
from gluonjax._runtime.handle import Handle, to_numpy


def peek(array: Any) -> np.ndarray:
    """The values of any array, with no copy where that is possible. Neither write nor keep them."""
    if not isinstance(array, Handle):
        return np.asarray(array)
    cell, view = array._cell, array._view
    spec = cell.spec
    if spec is SYMBOLIC or spec.sparse is not None or not (cell.on_host or platform_of(spec.ctx) == "cpu"):
        return to_numpy(array)
    values = np.asarray(cell.value)
    if view is None:
        return values
    return values.reshape(-1)[view.offset : view.offset + math.prod(view.shape)].reshape(view.shape)
