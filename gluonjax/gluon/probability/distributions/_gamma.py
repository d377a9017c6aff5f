"""The gamma distribution, and those that are made of its samples."""

import math
from typing import Any, ClassVar

from gluonjax import numpy as np
from gluonjax import numpy_extension as npx
from gluonjax.gluon.probability import _constraints as constraints
from gluonjax.gluon.probability._arrays import times_log
from gluonjax.gluon.probability.distributions._base import Distribution, ExponentialFamily, Shape

_POSITIVE = constraints.Positive()
lgamma, digamma = npx.gammaln, npx.digamma


def standard_gamma(concentration: Any, shape: Shape) -> Any:
    return np.random.gamma(np.broadcast_to(concentration, shape), 1.0)


def log_beta(alpha: Any) -> Any:
    """Of the concentrations along the last axis."""
    return lgamma(alpha).sum(-1) - lgamma(alpha.sum(-1))


def paired(first: Any, second: Any) -> Any:
    return np.stack([first + 0 * second, second + 0 * first], -1)


class Gamma(ExponentialFamily):
    """The density is in proportion to `value ** (shape - 1) * exp(-value / scale)`.

    Args:
        shape, scale: both are positive, and their product is the mean.
        validate_args: as for Distribution.
    """

    has_grad, support = True, _POSITIVE
    arg_constraints: ClassVar = {"shape": _POSITIVE, "scale": _POSITIVE}
    shape: Any
    scale: Any

    def __init__(self, shape: Any, scale: Any = 1.0, validate_args: bool | None = None) -> None:
        self._take(0, validate_args, shape=shape, scale=scale)

    mean = property(lambda self: self.shape * self.scale)
    variance = property(lambda self: self.shape * self.scale**2)

    def _log_density(self, value: Any) -> Any:
        z = value / self.scale
        return times_log(self.shape - 1, z) - z - lgamma(self.shape) - np.log(self.scale)

    def _draw(self, shape: Shape) -> Any:
        return standard_gamma(self.shape, shape) * self.scale

    def entropy(self) -> Any:
        return self.shape + np.log(self.scale) + lgamma(self.shape) + (1 - self.shape) * digamma(self.shape)


class Chi2(Gamma):
    """The sum of the squares of `df` standard normal samples.

    Args:
        validate_args: as for Distribution.
    """

    def __init__(self, df: Any, validate_args: bool | None = None) -> None:
        super().__init__(df / 2, 2, validate_args)

    df = property(lambda self: self.shape * 2, doc="The degrees of freedom.")


class Dirichlet(ExponentialFamily):
    """Probabilities along the last axis, with the concentrations `alpha`.

    Args:
        validate_args: as for Distribution.
    """

    has_grad, support = True, constraints.Simplex()
    arg_constraints: ClassVar = {"alpha": _POSITIVE}
    _event_axes: ClassVar = {"alpha": 1}
    alpha: Any

    def __init__(self, alpha: Any, validate_args: bool | None = None) -> None:
        self._take(1, validate_args, alpha=alpha)

    mean = property(lambda self: self.alpha / self.alpha.sum(-1, keepdims=True))
    variance = property(lambda self: self.mean * (1 - self.mean) / (self.alpha.sum(-1, keepdims=True) + 1))

    def _mean_log(self) -> Any:
        return digamma(self.alpha) - digamma(self.alpha.sum(-1, keepdims=True))

    def _log_density(self, value: Any) -> Any:
        return times_log(self.alpha - 1, value).sum(-1) - log_beta(self.alpha)

    def _draw(self, shape: Shape) -> Any:
        # A gamma sample of a small concentration underflows, but its logarithm can be made of another one.
        shape = (*shape, self.alpha.shape[-1])
        return npx.softmax(
            np.log(standard_gamma(self.alpha + 1, shape)) + np.log(self._uniform(shape)) / self.alpha
        )

    def entropy(self) -> Any:
        return log_beta(self.alpha) - ((self.alpha - 1) * self._mean_log()).sum(-1)


class Beta(ExponentialFamily):
    """The density, from 0 to 1, is in proportion to `value ** (alpha - 1) * (1 - value) ** (beta - 1)`.

    Args:
        alpha, beta: both are positive, and the mean is `alpha / (alpha + beta)`.
        validate_args: as for Distribution.
    """

    has_grad, support = True, constraints.UnitInterval()
    arg_constraints: ClassVar = {"alpha": _POSITIVE, "beta": _POSITIVE}

    def __init__(self, alpha: Any, beta: Any, validate_args: bool | None = None) -> None:
        self._take(0, validate_args, alpha=alpha, beta=beta)

    _pair = property(lambda self: Dirichlet(paired(self.alpha, self.beta), False))
    mean = property(lambda self: self._pair.mean[..., 0])
    variance = property(lambda self: self._pair.variance[..., 0])

    def _log_density(self, value: Any) -> Any:
        return self._pair.log_prob(paired(value, 1 - value))

    def _draw(self, shape: Shape) -> Any:
        return self._pair._draw(shape)[..., 0]

    def entropy(self) -> Any:
        return self._pair.entropy()


class StudentT(Distribution):
    """`loc + scale * t`, where t follows Student's t with `df` degrees of freedom.

    Args:
        validate_args: as for Distribution.
    """

    has_grad, support = True, constraints.Real()
    arg_constraints: ClassVar = {"df": _POSITIVE, "loc": constraints.Real(), "scale": _POSITIVE}
    df: Any
    loc: Any
    scale: Any

    def __init__(self, df: Any, loc: Any = 0.0, scale: Any = 1.0, validate_args: bool | None = None) -> None:
        self._take(0, validate_args, df=df, loc=loc, scale=scale)

    mean = property(lambda self: np.where(self.df > 1, self.loc, math.nan))

    @property
    def variance(self) -> Any:
        return np.where(self.df > 1, self.scale**2 * self.df / np.maximum(self.df - 2, 0), math.nan)

    def _log_normalizer(self) -> Any:
        return (
            np.log(self.scale * np.sqrt(self.df * math.pi)) + lgamma(self.df / 2) - lgamma((self.df + 1) / 2)
        )

    def _log_density(self, value: Any) -> Any:
        z = (value - self.loc) / self.scale
        return -(self.df + 1) / 2 * np.log1p(z**2 / self.df) - self._log_normalizer()

    def _draw(self, shape: Shape) -> Any:
        spread = np.sqrt(self.df / 2 / standard_gamma(self.df / 2, shape))
        return self.loc + self.scale * spread * np.random.normal(0, 1, shape, ctx=self.df.ctx)

    def entropy(self) -> Any:
        half = (self.df + 1) / 2
        return half * (digamma(half) - digamma(self.df / 2)) + self._log_normalizer()


class FisherSnedecor(Distribution):
    """The ratio of two chi-squared samples, each divided by its degrees of freedom.

    Args:
        df1, df2: the degrees of freedom of the numerator, and of the denominator.
        validate_args: as for Distribution.
    """

    has_grad, support = True, _POSITIVE
    arg_constraints: ClassVar = {"df1": _POSITIVE, "df2": _POSITIVE}
    df1: Any
    df2: Any

    def __init__(self, df1: Any, df2: Any, validate_args: bool | None = None) -> None:
        self._take(0, validate_args, df1=df1, df2=df2)

    mean = property(lambda self: np.where(self.df2 > 2, self.df2 / (self.df2 - 2), math.nan))

    @property
    def variance(self) -> Any:
        relative = 2 * (self.df1 + self.df2 - 2) / (self.df1 * (self.df2 - 4))
        return np.where(self.df2 > 4, self.mean**2 * relative, math.nan)

    def _log_density(self, value: Any) -> Any:
        a, b = self.df1 / 2, self.df2 / 2
        shape = times_log(a - 1, value) - (a + b) * np.log1p(a / b * value)
        return shape + a * np.log(a / b) - log_beta(paired(a, b))

    def _draw(self, shape: Shape) -> Any:
        above, below = (standard_gamma(each / 2, shape) / each for each in (self.df1, self.df2))
        return above / below
