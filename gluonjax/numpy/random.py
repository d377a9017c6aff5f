"""Random arrays, with NumPy's arguments. A parameter may be an array, and then takes a gradient."""

from typing import Any

import numpy as _np

from gluonjax._core.dtypes import as_dtype as _as_dtype
from gluonjax._core.errors import located as _located
from gluonjax._core.public import with_arguments as _with_arguments
from gluonjax._frontend.functions import named as _named
from gluonjax._frontend.methods import NUMBER_TYPES as _NUMBERS
from gluonjax._frontend.samplers import integer_bounds as _integer_bounds
from gluonjax._ops.numpy.sampling import LIMITS as _LIMITS
from gluonjax._ops.numpy.sampling import SAMPLERS as _SAMPLERS
from gluonjax._runtime.dispatch import is_traced as _is_traced
from gluonjax._runtime.handle import Handle as _Handle
from gluonjax.device import _takes_device
from gluonjax.numpy import _calls
from gluonjax.numpy._calls import call as _call
from gluonjax.random import seed  # noqa: F401

__all__ = """
    beta chisquare choice exponential f gamma gumbel laplace logistic lognormal multinomial
    multivariate_normal normal pareto power rand randint randn random random_sample rayleigh seed shuffle
    standard_normal permutation uniform weibull
""".split()  # noqa: SIM905


def _check(name: str, label: str, value: Any) -> None:
    """An array in a graph has no value yet, and is left to the operator's own check."""
    if label in _LIMITS and not (isinstance(value, _Handle) and _is_traced(value)):
        limit, holds = _LIMITS[label]
        if not holds(_np.asarray(value)).all():
            raise ValueError(_located(f"{name}: {label} must be {limit}."))


def _draw(name: str, *parameters: Any, size: Any, ctx: Any, out: Any = None, **typed: Any) -> Any:
    """A sample from the operator `_npi_<name>`."""
    labels = _SAMPLERS[name.removesuffix("_n")][1]
    attrs: dict[str, Any] = {key: _as_dtype(value) for key, value in typed.items()}
    arrays = []
    for label, value in zip(labels, parameters, strict=True):
        _check(name, label, value)
        attrs[label] = value if isinstance(value, _NUMBERS) else None
        arrays += [] if isinstance(value, _NUMBERS) else [value]
    if size is None and isinstance(out, _Handle):
        size = out.shape  # type: ignore[attr-defined]
    return _call(
        f"_npi_{name}", *arrays, size=None if _np.shape(size) == (0,) else size, ctx=ctx, out=out, **attrs
    )


@_takes_device
def uniform(
    low: Any = 0.0, high: Any = 1.0, size: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None
) -> Any:
    """Samples spread evenly over [low, high).

    Args:
        low, high: the ends of the range, as numbers or arrays.
        size: the shape of the result. By default, that to which the parameters broadcast.
        dtype: a float dtype. By default float32.
        ctx: the context of the result, by default the current one. `device` is another name for it.
        out: an array to write the result into, which is then returned.
    """
    return _draw("uniform", low, high, size=size, dtype=dtype, ctx=ctx, out=out)


@_takes_device
def normal(
    loc: Any = 0.0, scale: Any = 1.0, size: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None
) -> Any:
    """Samples of the normal distribution with mean `loc` and standard deviation `scale`.

    Args:
        loc, scale: the mean and the standard deviation, as numbers or arrays.
        size: the shape of the result. By default, that to which the parameters broadcast.
        dtype: a float dtype. By default float32.
        ctx: the context of the result, by default the current one. `device` is another name for it.
        out: an array to write the result into, which is then returned.

    >>> from gluonjax import np
    >>> np.random.normal(0, 1, size=(2, 3)).shape
    (2, 3)
    """
    return _draw("normal", loc, scale, size=size, dtype=dtype, ctx=ctx, out=out)


@_takes_device
def laplace(
    loc: Any = 0.0, scale: Any = 1.0, size: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None
) -> Any:
    """Samples of the Laplace distribution.

    Args:
        loc, scale: the mean and the width, as numbers or arrays. The density is
            `exp(-abs(x - loc) / scale) / (2 * scale)`.
        size: the shape of the result. By default, that to which the parameters broadcast.
        dtype: a float dtype. By default float32.
        ctx: the context of the result, by default the current one. `device` is another name for it.
        out: an array to write the result into, which is then returned.
    """
    return _draw("laplace", loc, scale, size=size, dtype=dtype, ctx=ctx, out=out)


@_takes_device
def gamma(
    shape: Any, scale: Any = 1.0, size: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None
) -> Any:
    """Samples of the gamma distribution, whose mean is `shape * scale`.

    Args:
        shape, scale: the positive shape parameter and the scale, as numbers or arrays.
        size: the shape of the result. By default, that to which the parameters broadcast.
        dtype: a float dtype. By default float32.
        ctx: the context of the result, by default the current one. `device` is another name for it.
        out: an array to write the result into, which is then returned.
    """
    return _draw("gamma", shape, scale, size=size, dtype=dtype, ctx=ctx, out=out)


@_takes_device
def lognormal(
    mean: Any = 0.0, sigma: Any = 1.0, size: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None
) -> Any:
    """Samples whose logarithm is normal.

    Args:
        mean, sigma: the mean and the standard deviation of the logarithm, as numbers or arrays.
        size: the shape of the result. By default, that to which the parameters broadcast.
        dtype: a float dtype. By default float32.
        ctx: the context of the result, by default the current one. `device` is another name for it.
        out: an array to write the result into, which is then returned.
    """
    return _call("_npi_exp", normal(mean, sigma, size, dtype, ctx), out=out)


_DISTRIBUTIONS = {
    "gumbel": ("exp(-exp(-(x - loc) / scale))", "loc, scale: the mode and the width."),
    "logistic": ("1 / (1 + exp(-(x - loc) / scale))", "loc, scale: the mean and the width."),
    "exponential": ("1 - exp(-x / scale)", "scale: the mean."),
    "rayleigh": ("1 - exp(-(x / scale) ** 2 / 2)", "scale: the mode."),
    "weibull": ("1 - exp(-(x ** a))", "a: the positive shape parameter."),
    "pareto": ("1 - (1 + x) ** -a", "a: the positive shape parameter. Samples start at 0."),
    "power": ("x ** a", "a: the positive exponent. Samples lie in [0, 1]."),
}
"""The distribution function of each, and its parameters' entry in the docstring."""


def _described(function: Any, name: str) -> Any:
    formula, parameters = _DISTRIBUTIONS[name]
    text = _with_arguments(
        f"Samples of the {name} distribution, as float32.\n\nThe chance of one below x is `{formula}`.",
        f"{parameters} A parameter is a number or an array.",
        "size: the shape of the result. By default, that to which the parameters broadcast.",
        "ctx: the context of the result, by default the current one. `device` is another name for it.",
        "out: an array to write the result into, which is then returned.",
    )
    return _takes_device(_named(function, name, text))


def _located_and_scaled(name: str) -> Any:
    def sample(loc: Any = 0.0, scale: Any = 1.0, size: Any = None, ctx: Any = None, out: Any = None) -> Any:
        return _draw(name, loc, scale, size=size, ctx=ctx, out=out)

    return _described(sample, name)


def _scaled(name: str) -> Any:
    def sample(scale: Any = 1.0, size: Any = None, ctx: Any = None, out: Any = None) -> Any:
        return _draw(name, scale, size=size, ctx=ctx, out=out)

    return _described(sample, name)


def _shaped(name: str, operator: str) -> Any:
    def sample(a: Any, size: Any = None, ctx: Any = None, out: Any = None) -> Any:
        return _draw(operator, a, size=size, ctx=ctx, out=out)

    return _described(sample, name)


gumbel, logistic = map(_located_and_scaled, ("gumbel", "logistic"))
exponential, rayleigh = map(_scaled, ("exponential", "rayleigh"))
weibull, pareto, power = map(_shaped, ("weibull", "pareto", "power"), ("weibull", "pareto", "powerd"))


def rand(*size: int, **kwargs: Any) -> Any:
    """Samples spread evenly over [0, 1), in a shape that is given size by size.

    Args:
        *size: the size of each axis.
        **kwargs: `dtype`, `ctx` and `out`, as `uniform` takes them.
    """
    return uniform(0, 1, size, **kwargs)


def randn(*size: int, **kwargs: Any) -> Any:
    """Standard normal samples, in a shape that is given size by size.

    Args:
        *size: the size of each axis.
        **kwargs: `dtype`, `ctx` and `out`, as `uniform` takes them.
    """
    return normal(0, 1, size, **kwargs)


def random(size: Any = None, **kwargs: Any) -> Any:
    """Samples spread evenly over [0, 1).

    Args:
        size: the shape of the result. By default it has no axes.
        **kwargs: `dtype`, `ctx` and `out`, as `uniform` takes them.
    """
    return uniform(0, 1, size, **kwargs)


random_sample = random


def standard_normal(size: Any = None, **kwargs: Any) -> Any:
    """Normal samples with mean 0 and standard deviation 1.

    Args:
        size: the shape of the result. By default it has no axes.
        **kwargs: `dtype`, `ctx` and `out`, as `uniform` takes them.
    """
    return normal(0, 1, size, **kwargs)


def _common_size(size: Any, *parameters: Any) -> Any:
    """Draws that are to be combined must be independent at every position of the result."""
    return _np.broadcast_shapes(*map(_np.shape, parameters)) if size is None else size


@_takes_device
def beta(a: Any, b: Any, size: Any = None, dtype: Any = None, ctx: Any = None) -> Any:
    """Samples of the beta distribution.

    Args:
        a, b: the two positive shape parameters, as numbers or arrays. The mean is `a / (a + b)`.
        size: the shape of the result. By default, that to which the parameters broadcast.
        dtype: a float dtype. By default float32.
        ctx: the context of the result, by default the current one. `device` is another name for it.
    """
    first, second = (gamma(each, 1, _common_size(size, a, b), "float64", ctx) for each in (a, b))
    return (first / (first + second)).astype(_as_dtype(dtype))


@_takes_device
def chisquare(df: Any, size: Any = None, dtype: Any = None, ctx: Any = None) -> Any:
    """Samples of the chi-squared distribution with `df` degrees of freedom.

    Args:
        df: the positive degrees of freedom, as a number or an array. It is also the mean.
        size: the shape of the result. By default, that to which the parameters broadcast.
        dtype: a float dtype. By default float32.
        ctx: the context of the result, by default the current one. `device` is another name for it.
    """
    return gamma(
        (df if isinstance(df, _NUMBERS) else _calls.as_arrays(df, ctx=ctx)[0].as_np_ndarray()) / 2,
        2,
        size,
        dtype,
        ctx,
    )


@_takes_device
def f(dfnum: Any, dfden: Any, size: Any = None, ctx: Any = None) -> Any:
    """Samples of the F distribution.

    Args:
        dfnum, dfden: the degrees of freedom of the numerator and of the denominator, as numbers or arrays.
        size: the shape of the result. By default, that to which the parameters broadcast.
        ctx: the context of the result, by default the current one. `device` is another name for it.
    """
    shape = _common_size(size, dfnum, dfden)
    return (chisquare(dfnum, shape, ctx=ctx) * dfden) / (chisquare(dfden, shape, ctx=ctx) * dfnum)


@_takes_device
def randint(
    low: int, high: int | None = None, size: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None
) -> Any:
    """Whole numbers drawn evenly from [low, high), or from [0, low). int64 by default.

    Args:
        low, high: the smallest number, and one more than the largest.
        size: the shape of the result. By default it has no axes.
        dtype: an integer dtype.
        ctx: the context of the result, by default the current one. `device` is another name for it.
        out: an array to write the result into, which is then returned.
    """
    low, high = (0, low) if high is None else (low, high)
    shape = () if size is None else tuple(_np.atleast_1d(size).tolist())
    typed = {"dtype": "int64" if dtype is None else dtype, "ctx": ctx}
    bounds = _integer_bounds(low, high, typed["dtype"])
    if 0 in shape:
        return _call("_npi_zeros", shape=shape, out=out, **typed)
    sample = _call("_random_randint", shape=shape or (1,), **bounds, **typed)
    return _calls.into(out, sample if shape else sample.reshape(()))


@_takes_device
def choice(
    a: Any, size: Any = None, replace: bool = True, p: Any = None, ctx: Any = None, out: Any = None
) -> Any:
    """Rows of `a`, or whole numbers below it, drawn evenly or with probabilities `p`.

    Args:
        a: an array to draw from along its first axis, or a number n for 0 to n - 1.
        size: the shape of the draws. By default there is one, with no axis of its own.
        replace: whether an item can be drawn more than once.
        p: a vector with the probability of each item.
        ctx: the context of the result, by default the current one. `device` is another name for it.
        out: an array to write the result into, which is then returned.
    """
    attrs = {"size": size, "replace": replace, "weighted": p is not None}
    if isinstance(a, _NUMBERS):
        return _call("_npi_choice", p, a=a, ctx=ctx, out=out, **attrs)
    (array,) = _calls.as_arrays(a, ctx=ctx)
    return _call("take", array, _call("_npi_choice", array, p, a=None, **attrs), out=out)


def multinomial(n: int, pvals: Any, size: Any = None) -> Any:
    """How often each outcome occurs in `n` trials, as int64.

    Args:
        n: the number of trials.
        pvals: a vector with the probability of each outcome.
        size: the shape of the experiments. The result has one more axis, for the outcomes.
    """
    if not (isinstance(pvals, _Handle) and _is_traced(pvals)):
        chances = _np.asarray(pvals, "float64")
        if chances.ndim != 1 or (chances < 0).any() or chances[:-1].sum() > 1 + 1e-6:
            raise ValueError(_located("multinomial: pvals must be a vector of probabilities that sum to 1."))
    array, numbers = (pvals, None) if isinstance(pvals, _Handle) else (None, pvals)
    return _call("_npi_multinomial", array, n=n, pvals=numbers, size=size)


def multivariate_normal(
    mean: Any, cov: Any, size: Any = None, check_valid: Any = None, tol: Any = None
) -> Any:
    """Normal vectors with these means and covariance matrices, whose leading axes broadcast.

    Args:
        mean: (..., n).
        cov: positive definite matrices, (..., n, n).
        size: the shape of the draws, which comes before (..., n) in the result.
        check_valid: must be None or "ignore".
        tol: must be None.
    """
    _calls.only("multivariate_normal", check_valid=(check_valid, None, "ignore"), tol=(tol, None))
    mean, cov = map(_calls.as_array, _calls.as_arrays(mean, cov))
    shape = _np.broadcast_shapes(mean.shape, cov.shape[:-1])
    leading = () if size is None else _np.atleast_1d(size).tolist()
    noise = _draw(
        "normal",
        _call("_npi_full_like", mean, fill_value=0),
        1,
        size=(*leading, *shape),
        ctx=None,
        dtype=mean.dtype,
    )
    return mean + (_call("_npi_cholesky", cov) @ noise[..., None])[..., 0]


def shuffle(x: Any) -> None:
    """Put the rows of an array in a random order, in place.

    Args:
        x: an array of at least one axis. Only its first is reordered.
    """
    _call("_shuffle", x, out=x)


def permutation(x: Any) -> Any:
    """The rows of an array, or the whole numbers below `x`, in a random order.

    Args:
        x: an array, which is copied, or a whole number.
    """
    if isinstance(x, _NUMBERS):
        return _call("_shuffle", _call("_npi_arange", start=x, dtype="int64"))
    # The positions are shuffled and not the rows, so that a gradient finds its way back.
    positions = _call("_contrib_arange_like", _call("_npi_full_like", x, fill_value=0, dtype="int32"), axis=0)
    return _call("take", x, _call("_shuffle", positions))
