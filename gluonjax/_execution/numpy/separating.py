"""Giving each result memory of its own, so that a later write in place is seen by no other array."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np


def _holder(array: Any) -> Any:
    """The array whose memory this one shows. NumPy skips the views in between."""
    return array.base if type(array.base) is np.ndarray else array


def separate(results: list[Any], inputs: Sequence[Any], donated: Sequence[int] = ()) -> None:
    """Replace the results that are scalars, constants, or views of inputs, of each other or of far more."""
    taken = set()
    for at, value in enumerate(inputs):
        if at in donated:
            continue
        if type(value) is np.ndarray:
            taken.add(id(_holder(value)))
        else:
            taken.update([id(_holder(leaf)) for leaf in jax.tree.leaves(value)])

    def own(array: Any) -> np.ndarray:
        holder = _holder(array)
        is_whole = holder is array or (holder.base is None and holder.nbytes == array.nbytes)
        if not (is_whole and array.flags.writeable) or id(holder) in taken:
            return np.array(array)
        taken.add(id(holder))
        return array

    for at, result in enumerate(results):
        results[at] = own(result) if type(result) is np.ndarray else jax.tree.map(own, result)
