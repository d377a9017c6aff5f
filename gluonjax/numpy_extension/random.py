"""Seeding, and the samplers that NumPy lacks."""

from typing import Any

from gluonjax import random as _legacy
from gluonjax._core.dtypes import as_dtype
from gluonjax._core.errors import located
from gluonjax._frontend.methods import NUMBER_TYPES
from gluonjax.device import _takes_device
from gluonjax.numpy._calls import call
from gluonjax.numpy.random import _draw
from gluonjax.numpy_extension._operators import function_of

__all__ = ["bernoulli", "categorical", "normal_n", "seed", "uniform_n"]

categorical = function_of("_sample_multinomial", "categorical")


@_takes_device
def seed(seed: int, ctx: Any = "all") -> None:
    """Make what follows repeatable, in `np.random` and everywhere else.

    Args:
        seed: any whole number. The same one gives the same samples again.
        ctx: "all", or the one context to seed. `device` is another name for it.
    """
    _legacy.seed(seed, ctx)


@_takes_device
def bernoulli(
    prob: Any = None, logit: Any = None, size: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None
) -> Any:
    """1 with the probability `prob`, or else `sigmoid(logit)`, and otherwise 0.

    Args:
        prob, logit: the chance of a 1, or its log-odds, as a number or an array. Give exactly one of them.
        size: the shape of the result. By default, that to which the parameters broadcast.
        dtype: the dtype of the result. By default float32.
        ctx: the context of the result, by default the current one. `device` is another name for it.
        out: an array to write the result into, which is then returned.
    """
    if (prob is None) == (logit is None):
        raise ValueError(located("bernoulli takes either prob or logit."))
    label, value = ("logit", logit) if prob is None else ("prob", prob)
    attrs = {"is_logit": prob is None, "size": size, "dtype": as_dtype(dtype), "prob": None, "logit": None}
    if not isinstance(value, NUMBER_TYPES):
        return call("_npi_bernoulli", value, ctx=ctx, out=out, **attrs)
    if prob is not None and not 0 <= prob <= 1:
        raise ValueError(located(f"bernoulli: prob must be from 0 to 1, not {prob}."))
    return call("_npi_bernoulli", ctx=ctx, out=out, **attrs | {label: value})


@_takes_device
def uniform_n(
    low: Any = 0.0, high: Any = 1.0, batch_shape: Any = None, dtype: Any = None, ctx: Any = None
) -> Any:
    """Samples from [low, high), in `batch_shape` followed by the shape of the parameters.

    Args:
        low, high: the ends of the range, as numbers or arrays.
        batch_shape: the shape of the draws for each element of the parameters.
        dtype: a float dtype. By default float32.
        ctx: the context of the result, by default the current one. `device` is another name for it.
    """
    return _draw("uniform_n", low, high, size=batch_shape, dtype=dtype, ctx=ctx)


@_takes_device
def normal_n(
    loc: Any = 0.0, scale: Any = 1.0, batch_shape: Any = None, dtype: Any = None, ctx: Any = None
) -> Any:
    """Normal samples, in `batch_shape` followed by the shape of the parameters.

    Args:
        loc, scale: the mean and the standard deviation, as numbers or arrays.
        batch_shape: the shape of the draws for each element of the parameters.
        dtype: a float dtype. By default float32.
        ctx: the context of the result, by default the current one. `device` is another name for it.
    """
    return _draw("normal_n", loc, scale, size=batch_shape, dtype=dtype, ctx=ctx)
