"""Functions that MXNet took from a NumPy which has since dropped them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gluonjax._frontend.functions import named
from gluonjax.numpy._general import GENERAL, without_gradient
from gluonjax.numpy._searching import sort
from gluonjax.numpy._shapes import ravel

__all__ = ["in1d", "mirr", "msort", "npv", "pmt", "ppmt", "pv", "rate", "trapz"]

trapz = GENERAL["trapezoid"]


def in1d(ar1: Any, ar2: Any, assume_unique: bool = False, invert: bool = False) -> Any:
    """Whether each element of the flattened `ar1` is in `ar2`.

    Args:
        ar1: the values to look for.
        ar2: the values to look among.
        assume_unique: a promise that neither array repeats a value, which can save time.
        invert: whether to give the opposite answers.
    """
    return GENERAL["isin"](ravel(ar1), ar2, assume_unique, invert)


def msort(a: Any) -> Any:
    """The values in order along the first axis.

    Args:
        a: an array of any shape.
    """
    return sort(a, 0)


def _on_the_host(formula: Any) -> Callable[..., Any]:
    def on_arrays(*args: Any, **kwargs: Any) -> Any:
        args = tuple(each if isinstance(each, str) else np.asarray(each) for each in args)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(formula(*args, **kwargs))[()]

    def function(*args: Any, **kwargs: Any) -> Any:
        return without_gradient(on_arrays, args, kwargs)

    on_arrays.__name__ = formula.__name__.lstrip("_")  # for errors
    function.__wrapped__ = formula  # type: ignore[attr-defined]
    return named(function, on_arrays.__name__, formula.__doc__)


def _in_advance(when: Any) -> Any:
    return {"end": 0, "begin": 1}[when] if isinstance(when, str) else when


def _annuity(rate: Any, periods: Any, when: Any) -> Any:
    """What a payment of 1 in each period has grown to after the last."""
    return np.where(rate == 0, periods, (1 + rate * _in_advance(when)) * ((1 + rate) ** periods - 1) / rate)


def _pv(rate: Any, nper: Any, pmt: Any, fv: Any = 0, when: Any = "end") -> Any:
    """The present value of equal payments and a final value.

    Args:
        rate: the interest for each period, such as 0.05.
        nper: the number of periods.
        pmt: the payment in each period. Money that is paid out is negative.
        fv: the value after the last period.
        when: whether payments are due at the "end" (0) or the "begin" (1) of a period.
    """
    return -(fv + pmt * _annuity(rate, nper, when)) / (1 + rate) ** nper


def _pmt(rate: Any, nper: Any, pv: Any, fv: Any = 0, when: Any = "end") -> Any:
    """The payment in each period that takes a present value to a final one.

    Args:
        rate: the interest for each period, such as 0.05.
        nper: the number of periods.
        pv: the present value.
        fv: the value after the last period.
        when: whether payments are due at the "end" (0) or the "begin" (1) of a period.
    """
    return -(fv + pv * (1 + rate) ** nper) / _annuity(rate, nper, when)


def _ppmt(rate: Any, per: Any, nper: Any, pv: Any, fv: Any = 0, when: Any = "end") -> Any:
    """The part of the payment in period `per` that is not interest.

    Args:
        rate: the interest for each period, such as 0.05.
        per: the period that is asked about, counted from 1.
        nper: the number of periods.
        pv: the present value.
        fv: the value after the last period.
        when: whether payments are due at the "end" (0) or the "begin" (1) of a period.
    """
    payment, early = _pmt(rate, nper, pv, fv, when), _in_advance(when)
    owed = pv * (1 + rate) ** (per - 1) + payment * _annuity(rate, per - 1, when)
    return payment + np.where((per == 1) & (early == 1), 0, owed * rate / (1 + rate * early))


def _npv(rate: Any, values: Any) -> Any:
    """The present value of a series of cash flows, the first of which is now.

    Args:
        rate: the interest for each period, such as 0.05.
        values: a vector with the cash flow of each period. Money that is paid out is negative.
    """
    return (values / (1 + rate) ** np.arange(len(values))).sum(0)


def _mirr(values: Any, finance_rate: Any, reinvest_rate: Any) -> Any:
    """The modified internal rate of return, or NaN without both gains and costs.

    Args:
        values: a vector with the cash flow of each period. Money that is paid out is negative.
        finance_rate: the interest that is paid on the costs.
        reinvest_rate: the interest that the gains earn.
    """
    gains, costs = _npv(reinvest_rate, np.maximum(values, 0)), -_npv(finance_rate, np.minimum(values, 0))
    return (gains / costs) ** (1 / (len(values) - 1)) * (1 + reinvest_rate) - 1 if gains and costs else np.nan


def _rate(
    nper: Any,
    pmt: Any,
    pv: Any,
    fv: Any,
    when: Any = "end",
    guess: Any = None,
    tol: Any = None,
    maxiter: int = 100,
) -> Any:
    """The interest rate for each period, by Newton's method, or NaN if that does not settle.

    Args:
        nper: the number of periods.
        pmt: the payment in each period. Money that is paid out is negative.
        pv: the present value.
        fv: the value after the last period.
        when: whether payments are due at the "end" (0) or the "begin" (1) of a period.
        guess: the rate at which the search starts. By default 0.1.
        tol: the search ends when a step is smaller than this. By default 1e-6.
        maxiter: the largest number of steps.
    """

    def balance(rate: Any) -> Any:
        return fv + pv * (1 + rate) ** nper + pmt * _annuity(rate, nper, when)

    found, nudge = np.float64(0.1 if guess is None else guess), 1e-7
    for _ in range(maxiter):
        step = balance(found) * 2 * nudge / (balance(found + nudge) - balance(found - nudge))
        found = found - step
        if (abs(step) < (1e-6 if tol is None else tol)).all():
            return found
    return found * np.nan


pv, pmt, ppmt, npv, mirr, rate = map(_on_the_host, (_pv, _pmt, _ppmt, _npv, _mirr, _rate))
