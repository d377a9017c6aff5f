"""The choice between arrays, element by element."""

from typing import Any

import numpy as np

from gluonjax._execution.numpy.primitives.table import Equation, primitive
from gluonjax._execution.numpy.primitives.values import UNSIGNED, Function, unbroadcast

# Up to this size, one call of `where` takes less time than the several that avoid its branches.
_SMALL = 2048


def select(mask: Any, if_false: Any, if_true: Any) -> Any:
    """The two cases have one shape. The result may be one of them."""
    if not mask.ndim:
        return if_true if mask else if_false
    if mask.size <= _SMALL:
        return np.where(mask, if_true, if_false)
    mask = unbroadcast(mask)
    count = np.count_nonzero(mask)
    if count in (0, mask.size):
        return if_true if count else if_false
    bits = UNSIGNED.get(if_true.itemsize)
    if bits is None:
        return np.where(mask, if_true, if_false)
    off, on = if_false.view(bits), if_true.view(bits)
    if _is_zero(off):
        return (on * mask).view(if_true.dtype)
    if _is_zero(on):
        return (off * ~mask).view(if_true.dtype)
    chosen = off ^ on
    chosen *= mask
    chosen ^= off
    return chosen.view(if_true.dtype)


def _is_zero(bits: Any) -> bool:
    return not any(bits.strides) and not bits.flat[0]


def _select_by_number(which: Any, *cases: Any) -> Any:
    result = cases[0]
    for number, case in enumerate(cases[1:], 1):
        result = select(which >= number, result, case)
    return result


@primitive("select_n", cost=3, any_shape=True)
def _select_n(equation: Equation) -> Function:
    which, *cases = equation.inputs
    return select if which.dtype.kind == "b" and len(cases) == 2 else _select_by_number
