"""Special functions, most of them from SciPy."""

from functools import partial
from operator import attrgetter
from typing import Any

import jax
import numpy as np

from gluonjax._execution.numpy.primitives.elementwise import elementwise
from gluonjax._execution.numpy.primitives.optional import scipy_module
from gluonjax._execution.numpy.primitives.table import Equation
from gluonjax._execution.numpy.primitives.values import BLOCK, FLOAT32, Function, widened, working_dtype

# Least-squares fits of erfinv(x) / x at Chebyshev nodes, highest power first. With w = -log(1 - x**2),
# the first is a polynomial in w - 3 for w up to 6, and the second in sqrt(w) - 3.25 for w up to 16.
_CENTRE = (
    -5.43062558e-09,
    -4.23488771e-09,
    4.4756719e-07,
    -1.88713386e-06,
    -1.27031859e-05,
    0.00019548646,
    -0.000836206386,
    -0.00573859886,
    0.241630416,
    1.62354209,
)
_TAILS = (
    -0.00023928975,
    0.000935071066,
    -0.00174738852,
    0.00250456476,
    -0.003740285,
    0.00536890468,
    1.00525843,
    3.08388565,
)


def _polynomial(coefficients: tuple[float, ...], x: Any) -> Any:
    result = coefficients[0] * x
    for coefficient in coefficients[1:-1]:
        result += coefficient
        result *= x
    result += coefficients[-1]
    return result


def _inverse_erf_float32(x: Any) -> Any:
    """Every normal draw needs this, and SciPy's is several times slower."""
    result = np.empty(x.shape, FLOAT32)
    sources, targets = x.reshape(-1), result.reshape(-1)
    for first in range(0, x.size, BLOCK):
        part = sources[first : first + BLOCK]
        w = -np.log((1 - part) * (1 + part))
        ratio = _polynomial(_CENTRE, w - 3)
        (tails,) = (w > 6).nonzero()
        if tails.size:
            far = w[tails]
            ratio[tails] = np.where(far < np.inf, _polynomial(_TAILS, np.sqrt(far) - 3.25), far)
        np.multiply(ratio, part, targets[first : first + BLOCK])
    return result


def _from_scipy(choose: Function, equation: Equation) -> Function:
    """`choose` makes the function from `scipy.special`."""
    return widened(choose(scipy_module("special")), equation.outputs[0].dtype)


def _log_gamma(special: Any) -> Function:
    return lambda x: np.where(x == -np.inf, np.inf, special.gammaln(x))


def _digamma(special: Any) -> Function:
    if jax.__version_info__[:3] > (0, 10, 2):
        return special.digamma  # A later XLA gives an infinity at 0, as SciPy does.
    return lambda x: np.where(x == 0, np.nan, special.digamma(x))


def _polygamma(special: Any) -> Function:
    return lambda n, x: np.where(n == np.floor(n), special.polygamma(n, x), np.nan).astype(x.dtype)


_COSTS_AND_FUNCTIONS: dict[str, tuple[float, Function]] = {
    "bessel_i0e": (150, attrgetter("i0e")),
    "bessel_i1e": (150, attrgetter("i1e")),
    "digamma": (70, _digamma),
    "erf": (30, attrgetter("erf")),
    "erfc": (30, attrgetter("erfc")),
    "igamma": (300, attrgetter("gammainc")),
    "igammac": (300, attrgetter("gammaincc")),
    "lgamma": (100, _log_gamma),
    "polygamma": (800, _polygamma),
    "regularized_incomplete_beta": (600, attrgetter("betainc")),
    "zeta": (600, attrgetter("zeta")),
}
for _name, (_cost, _choose) in _COSTS_AND_FUNCTIONS.items():
    elementwise(_name, cost=_cost)(partial(_from_scipy, _choose))


@elementwise("erf_inv", cost=20)
def inverse_erf(equation: Equation) -> Function:
    dtype = equation.outputs[0].dtype
    if working_dtype(dtype) == FLOAT32:
        return widened(_inverse_erf_float32, dtype)
    return _from_scipy(attrgetter("erfinv"), equation)
