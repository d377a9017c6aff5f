"""Distributions that are a standard one, shifted and scaled."""

import math
from functools import cached_property
from typing import Any, ClassVar

from gluonjax import numpy as np
from gluonjax import numpy_extension as npx
from gluonjax._core.errors import located
from gluonjax.gluon.probability import _constraints as constraints
from gluonjax.gluon.probability.distributions._base import Distribution, ExponentialFamily, Shape

EULER = 0.5772156649015329
LOG_TWO_PI = math.log(2 * math.pi)


class _Scaled(Distribution):
    """A subclass describes the distribution of (value - loc) / scale."""

    has_grad = True
    support: Any = constraints.Real()
    arg_constraints: ClassVar = {"loc": constraints.Real(), "scale": constraints.Positive()}
    loc: Any
    scale: Any
    _standard: tuple[float, float, float]
    """The mean, the variance and the entropy."""
    _standard_log_density: Any
    _standard_cdf: Any
    _standard_icdf: Any

    def __init__(self, loc: Any = 0.0, scale: Any = 1.0, validate_args: bool | None = None) -> None:
        self._take(0, validate_args, loc=loc, scale=scale)

    def _log_density(self, value: Any) -> Any:
        return self._standard_log_density((value - self.loc) / self.scale) - np.log(self.scale)

    def cdf(self, value: Any) -> Any:
        return self._standard_cdf((self._checked(value) - self.loc) / self.scale)

    def icdf(self, value: Any) -> Any:
        return self.loc + self.scale * self._standard_icdf(value * np.ones_like(self.scale))

    mean = property(lambda self: self.loc + self.scale * self._standard[0])
    variance = property(lambda self: self.scale**2 * self._standard[1])

    def entropy(self) -> Any:
        return np.log(self.scale) + self._standard[2]


class Normal(_Scaled, ExponentialFamily):
    """The bell curve around `loc`, with the standard deviation `scale`.

    Args:
        validate_args: as for Distribution.

    >>> from gluonjax import np
    >>> normal = Normal(np.zeros(3), 2.0)
    >>> normal.sample_n(5).shape, normal.cdf(0.0).tolist()
    ((5, 3), [0.5, 0.5, 0.5])
    """

    _standard = 0, 1, (1 + LOG_TWO_PI) / 2
    _standard_log_density = staticmethod(lambda z: -(z**2 + LOG_TWO_PI) / 2)
    _standard_cdf = staticmethod(lambda z: (1 + npx.erf(z / math.sqrt(2))) / 2)
    _standard_icdf = staticmethod(lambda p: npx.erfinv(2 * p - 1) * math.sqrt(2))

    def _draw(self, shape: Shape) -> Any:
        return self.loc + self.scale * np.random.normal(0, 1, shape, ctx=self.loc.ctx)


class Laplace(_Scaled):
    """The density is `exp(-|value - loc| / scale) / (2 * scale)`.

    Args:
        validate_args: as for Distribution.
    """

    _standard = 0, 2, 1 + math.log(2)
    _standard_log_density = staticmethod(lambda z: -np.abs(z) - math.log(2))
    _standard_cdf = staticmethod(lambda z: (1 - np.sign(z) * np.expm1(-np.abs(z))) / 2)
    _standard_icdf = staticmethod(lambda p: -np.sign(p - 0.5) * np.log1p(-np.abs(2 * p - 1)))


class Cauchy(_Scaled):
    """The density is `1 / (pi * scale * (1 + z ** 2))`, with `z = (value - loc) / scale`. It has no mean.

    Args:
        validate_args: as for Distribution.
    """

    _standard = math.nan, math.nan, math.log(4 * math.pi)
    _standard_log_density = staticmethod(lambda z: -np.log1p(z**2) - math.log(math.pi))
    _standard_cdf = staticmethod(lambda z: np.arctan(z) / math.pi + 0.5)
    _standard_icdf = staticmethod(lambda p: np.tan(math.pi * (p - 0.5)))


class Gumbel(_Scaled):
    """The distribution of maxima: its `cdf` is `exp(-exp(-(value - loc) / scale))`.

    Args:
        validate_args: as for Distribution.
    """

    _standard = EULER, math.pi**2 / 6, 1 + EULER
    _standard_log_density = staticmethod(lambda z: -z - np.exp(-z))
    _standard_cdf = staticmethod(lambda z: np.exp(-np.exp(-z)))
    _standard_icdf = staticmethod(lambda p: -np.log(-np.log(p)))


class Exponential(_Scaled, ExponentialFamily):
    """Waiting times with the mean `scale`.

    Args:
        validate_args: as for Distribution.
    """

    support, loc = constraints.NonNegative(), 0
    arg_constraints: ClassVar = {"scale": constraints.Positive()}
    _standard = 1, 1, 1
    _standard_log_density = staticmethod(lambda z: np.where(z < 0, -math.inf, -z))
    _standard_cdf = staticmethod(lambda z: -np.expm1(-np.maximum(z, 0)))
    _standard_icdf = staticmethod(lambda p: -np.log1p(-p))

    def __init__(self, scale: Any = 1.0, validate_args: bool | None = None) -> None:
        self._take(0, validate_args, scale=scale)

    rate = property(lambda self: 1 / self.scale, doc="The inverse of `scale`.")


class Uniform(_Scaled):
    """Equally likely from `low` to `high`.

    Args:
        validate_args: as for Distribution.
    """

    arg_constraints: ClassVar = {"low": constraints.Real(), "high": constraints.Real()}
    _standard = 0.5, 1 / 12, 0
    _standard_log_density = staticmethod(lambda z: np.where(np.abs(z - 0.5) > 0.5, -math.inf, 0 * z))
    _standard_cdf = staticmethod(lambda z: np.clip(z, 0, 1))
    _standard_icdf = staticmethod(lambda p: p)

    def __init__(self, low: Any = 0.0, high: Any = 1.0, validate_args: bool | None = None) -> None:
        self._take(0, validate_args, low=low, high=high)

    support = property(
        lambda self: constraints.Interval(self.low, self.high), doc="The values from `low` to `high`."
    )
    loc = property(lambda self: self.low, doc="The lower end, `low`.")
    scale = property(lambda self: self.high - self.low, doc="The width, `high - low`.")


def _times_vector(matrix: Any, vector: Any) -> Any:
    return np.matmul(matrix, np.expand_dims(vector, -1))[..., 0]


class MultivariateNormal(Distribution):
    """Normal vectors of n elements. Give exactly one of the three matrices, as (..., n, n).

    Args:
        loc: (..., n), the mean.
        cov: the covariance.
        precision: its inverse.
        scale_tril: its lower Cholesky factor.
        validate_args: as for Distribution.
    """

    has_grad, support = True, constraints.Real()
    arg_constraints: ClassVar = {
        "loc": constraints.Real(),
        "cov": constraints.PositiveDefinite(),
        "precision": constraints.PositiveDefinite(),
        "scale_tril": constraints.LowerCholesky(),
    }
    _event_axes: ClassVar = {"loc": 1, "cov": 2, "precision": 2, "scale_tril": 2}
    loc: Any

    def __init__(
        self,
        loc: Any,
        cov: Any = None,
        precision: Any = None,
        scale_tril: Any = None,
        validate_args: Any = None,
    ) -> None:
        if sum(each is not None for each in (cov, precision, scale_tril)) != 1:
            raise ValueError(located("Give one of cov, precision and scale_tril."))
        self._take(1, validate_args, loc=loc, cov=cov, precision=precision, scale_tril=scale_tril)

    @cached_property
    def cov(self) -> Any:
        """The covariance, as (..., n, n)."""
        if "precision" in self._given:
            return np.linalg.inv(self.precision)
        return np.matmul(self.scale_tril, np.swapaxes(self.scale_tril, -1, -2))

    @cached_property
    def precision(self) -> Any:
        """The inverse of the covariance."""
        return np.linalg.inv(self.cov)

    @cached_property
    def scale_tril(self) -> Any:
        """The lower triangular matrix L for which `L @ L.T` is the covariance."""
        return np.linalg.cholesky(self.cov)

    mean = property(lambda self: self.loc)
    variance = property(lambda self: np.diagonal(self.cov, 0, -2, -1))

    def _log_scale(self) -> Any:
        return np.log(np.diagonal(self.scale_tril, 0, -2, -1)).sum(-1)

    def _log_density(self, value: Any) -> Any:
        standard = _times_vector(np.linalg.inv(self.scale_tril), value - self.loc)
        return -(standard**2 + LOG_TWO_PI).sum(-1) / 2 - self._log_scale()

    def _draw(self, shape: Shape) -> Any:
        noise = np.random.normal(0, 1, (*shape, self.loc.shape[-1]), ctx=self.loc.ctx)
        return self.loc + _times_vector(self.scale_tril, noise)

    def entropy(self) -> Any:
        return self.loc.shape[-1] * (1 + LOG_TWO_PI) / 2 + self._log_scale()
