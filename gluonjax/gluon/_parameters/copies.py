"""One value from the copies that several contexts hold, as BatchNorm's statistics differ between them."""

from collections.abc import Sequence

import numpy as np

from gluonjax._core.dtypes import is_float
from gluonjax._runtime.handle import in_flavour
from gluonjax.ndarray import NDArray
from gluonjax.ndarray.ndarray import _from_numpy


def mean_of_copies(copies: Sequence[NDArray]) -> NDArray:
    """The mean, on the first context. Elements on which the copies agree keep their bits.

    It is the first copy itself if all are equal, or sparse: only updates, which are handed on, change those.
    """
    first, *others = copies
    if not others or first.stype != "default":
        return first
    values = [each.asnumpy() for each in copies]
    bits = [each.view(f"u{each.itemsize}") for each in values]
    differs = np.any([each != bits[0] for each in bits[1:]], axis=0)
    if not differs.any():
        return first
    mean, terms = values[0], np.stack([each[differs] for each in values])
    if is_float(mean.dtype):
        with np.errstate(invalid="ignore"):  # opposite infinities give NaN
            mean[differs] = (terms.astype("float64") / len(terms)).sum(axis=0)
    else:
        total = terms.astype(object).sum(axis=0)  # Python's integers do not overflow
        mean[differs] = np.sign(total) * (abs(total) // len(terms))
    return in_flavour(_from_numpy(mean, first.context), first._flavour)
