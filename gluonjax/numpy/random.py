"""Random arrays, with NumPy's arguments. A parameter may be an array, and then takes a gradient."""

from typing import Any

import numpy as _np

from gluonjax._core.dtypes import as_dtype as _as_dtype
from gluonjax._core.errors import located as _located
from gluonjax._frontend.functions import named as _named
from gluonjax._frontend.methods import NUMBER_TYPES as _NUMBERS
from gluonjax._frontend.samplers import integer_bounds as _integer_bounds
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

_POSITIVE = {"shape", "a"}


def _check(name: str, label: str, value: Any) -> None:
    """Arrays are read to be checked, except in a graph, which cannot raise."""
    if label in ("scale", *_POSITIVE) and not (isinstance(value, _Handle) and _is_traced(value)):
        values = _np.asarray(value)
        if not (values > 0 if label in _POSITIVE else values >= 0).all():
            limit = "positive" if label in _POSITIVE else "0 or more"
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
    """Samples spread evenly over [low, high)."""
    return _draw("uniform", low, high, size=size, dtype=dtype, ctx=ctx, out=out)


@_takes_device
def normal(
    loc: Any = 0.0, scale: Any = 1.0, size: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None
) -> Any:
    """Samples of the normal distribution with mean `loc` and standard deviation `scale`."""
    return _draw("normal", loc, scale, size=size, dtype=dtype, ctx=ctx, out=out)


@_takes_device
def laplace(
    loc: Any = 0.0, scale: Any = 1.0, size: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None
) -> Any:
    """Samples of the Laplace distribution."""
    return _draw("laplace", loc, scale, size=size, dtype=dtype, ctx=ctx, out=out)


@_takes_device
def gamma(
    shape: Any, scale: Any = 1.0, size: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None
) -> Any:
    """Samples of the gamma distribution, whose mean is `shape * scale`."""
    return _draw("gamma", shape, scale, size=size, dtype=dtype, ctx=ctx, out=out)


@_takes_device
def lognormal(
    mean: Any = 0.0, sigma: Any = 1.0, size: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None
) -> Any:
    """Samples whose logarithm is normal."""
    return _call("_npi_exp", normal(mean, sigma, size, dtype, ctx), out=out)


def _described(function: Any, name: str) -> Any:
    return _takes_device(_named(function, name, f"Samples of NumPy's `{name}` distribution, as float32."))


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
    """Samples spread evenly over [0, 1), in a shape that is given size by size."""
    return uniform(0, 1, size, **kwargs)


def randn(*size: int, **kwargs: Any) -> Any:
    """Standard normal samples, in a shape that is given size by size."""
    return normal(0, 1, size, **kwargs)


def random(size: Any = None, **kwargs: Any) -> Any:
    """Samples spread evenly over [0, 1)."""
    return uniform(0, 1, size, **kwargs)


random_sample = random


def standard_normal(size: Any = None, **kwargs: Any) -> Any:
    """Normal samples with mean 0 and standard deviation 1."""
    return normal(0, 1, size, **kwargs)


def _common_size(size: Any, *parameters: Any) -> Any:
    """Draws that are to be combined must be independent at every position of the result."""
    return _np.broadcast_shapes(*map(_np.shape, parameters)) if size is None else size


@_takes_device
def beta(a: Any, b: Any, size: Any = None, dtype: Any = None, ctx: Any = None) -> Any:
    """Samples of the beta distribution."""
    first, second = (gamma(each, 1, _common_size(size, a, b), "float64", ctx) for each in (a, b))
    return (first / (first + second)).astype(_as_dtype(dtype))


@_takes_device
def chisquare(df: Any, size: Any = None, dtype: Any = None, ctx: Any = None) -> Any:
    """Samples of the chi-squared distribution with `df` degrees of freedom."""
    return gamma(
        (df if isinstance(df, _NUMBERS) else _calls.as_arrays(df, ctx=ctx)[0].as_np_ndarray()) / 2,
        2,
        size,
        dtype,
        ctx,
    )


@_takes_device
def f(dfnum: Any, dfden: Any, size: Any = None, ctx: Any = None) -> Any:
    """Samples of the F distribution."""
    shape = _common_size(size, dfnum, dfden)
    return (chisquare(dfnum, shape, ctx=ctx) * dfden) / (chisquare(dfden, shape, ctx=ctx) * dfnum)


@_takes_device
def randint(
    low: int, high: int | None = None, size: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None
) -> Any:
    """Whole numbers drawn evenly from [low, high), or from [0, low). int64 by default."""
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
    """Rows of `a`, or whole numbers below it, drawn evenly or with probabilities `p`."""
    attrs = {"size": size, "replace": replace, "weighted": p is not None}
    if isinstance(a, _NUMBERS):
        return _call("_npi_choice", p, a=a, ctx=ctx, out=out, **attrs)
    (array,) = _calls.as_arrays(a, ctx=ctx)
    return _call("take", array, _call("_npi_choice", array, p, a=None, **attrs), out=out)


def multinomial(n: int, pvals: Any, size: Any = None) -> Any:
    """How often each outcome occurs in `n` trials, as int64."""
    if not (isinstance(pvals, _Handle) and _is_traced(pvals)):
        chances = _np.asarray(pvals, "float64")
        if chances.ndim != 1 or (chances < 0).any() or chances[:-1].sum() > 1 + 1e-6:
            raise ValueError(_located("multinomial: pvals must be a vector of probabilities that sum to 1."))
    array, numbers = (pvals, None) if isinstance(pvals, _Handle) else (None, pvals)
    return _call("_npi_multinomial", array, n=n, pvals=numbers, size=size)


def multivariate_normal(
    mean: Any, cov: Any, size: Any = None, check_valid: Any = None, tol: Any = None
) -> Any:
    """Normal vectors with these means and covariance matrices, whose leading axes broadcast."""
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
    """Put the rows of an array in a random order, in place."""
    _call("_shuffle", x, out=x)


def permutation(x: Any) -> Any:
    """The rows of an array, or the whole numbers below `x`, in a random order."""
    return _call("_shuffle", _call("_npi_arange", start=x, dtype="int64") if isinstance(x, _NUMBERS) else x)
