"""Distributions that are made from another."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

from gluonjax import numpy as np
from gluonjax.gluon.probability import _constraints as constraints
from gluonjax.gluon.probability._arrays import sum_of_last
from gluonjax.gluon.probability.distributions._base import Distribution, Shape, Size, as_shape
from gluonjax.gluon.probability.distributions._gamma import lgamma
from gluonjax.gluon.probability.distributions._scaled import EULER, Cauchy, Normal
from gluonjax.gluon.probability.transformation import ComposeTransform, Transformation

_POSITIVE = constraints.Positive()


class TransformedDistribution(Distribution):
    """The distribution of another one's samples after they are transformed.

    Args:
        base_dist: the distribution that is sampled.
        transforms: a Transformation, or a list that is applied in order.
        validate_args: as for Distribution.
    """

    def __init__(
        self,
        base_dist: Distribution,
        transforms: Transformation | Sequence[Transformation],
        validate_args: Any = None,
    ) -> None:
        self._base_dist, self.has_grad = base_dist, base_dist.has_grad
        self._transforms = [transforms] if isinstance(transforms, Transformation) else list(transforms)
        self._whole = ComposeTransform(self._transforms)
        super().__init__(max(base_dist.event_dim, self._whole.event_dim), validate_args)

    def sample(self, size: Size = None) -> Any:
        return self._whole(self._base_dist.sample(size))

    def sample_n(self, size: Size = None) -> Any:
        return self._whole(self._base_dist.sample_n(size))

    def _log_density(self, value: Any) -> Any:
        total = 0
        for each in reversed(self._transforms):
            after, value = value, each.inv(value)
            total -= sum_of_last(each.log_det_jacobian(value, after), self.event_dim - each.event_dim)
        return total + sum_of_last(
            self._base_dist.log_prob(value), self.event_dim - self._base_dist.event_dim
        )

    def cdf(self, value: Any) -> Any:
        return 0.5 + self._whole.sign * (self._base_dist.cdf(self._whole.inv(self._checked(value))) - 0.5)

    def icdf(self, value: Any) -> Any:
        return self._whole(self._base_dist.icdf(0.5 + self._whole.sign * (value - 0.5)))

    def broadcast_to(self, batch_shape: Size) -> Any:
        return TransformedDistribution(self._base_dist.broadcast_to(batch_shape), self._transforms)


class Independent(Distribution):
    """Takes the last axes of another distribution's batch as parts of one sample.

    Args:
        base_distribution: the other distribution.
        reinterpreted_batch_ndims: how many of those axes there are. `log_prob` and `entropy` sum over them.
        validate_args: as for Distribution.
    """

    def __init__(
        self, base_distribution: Any, reinterpreted_batch_ndims: int, validate_args: Any = None
    ) -> None:
        self.base_dist, self.reinterpreted_batch_ndims = base_distribution, reinterpreted_batch_ndims
        self.has_grad, self.support = base_distribution.has_grad, base_distribution.support
        super().__init__(base_distribution.event_dim + reinterpreted_batch_ndims, validate_args)

    mean = property(lambda self: self.base_dist.mean)
    variance = property(lambda self: self.base_dist.variance)

    def sample(self, size: Size = None) -> Any:
        return self.base_dist.sample(size)

    def sample_n(self, size: Size = None) -> Any:
        return self.base_dist.sample_n(size)

    def _log_density(self, value: Any) -> Any:
        return sum_of_last(self.base_dist.log_prob(value), self.reinterpreted_batch_ndims)

    def entropy(self) -> Any:
        return sum_of_last(self.base_dist.entropy(), self.reinterpreted_batch_ndims)

    def broadcast_to(self, batch_shape: Size) -> Any:
        inner, count = self.base_dist._batch_shape(), self.reinterpreted_batch_ndims
        return Independent(
            self.base_dist.broadcast_to((*as_shape(batch_shape), *inner[len(inner) - count :])), count
        )


class _Half(Distribution):
    """The absolute value of a distribution that is symmetric around 0."""

    has_grad, support = True, constraints.NonNegative()
    arg_constraints: ClassVar = {"scale": _POSITIVE}
    _kind: ClassVar[type]

    def __init__(self, scale: Any = 1.0, validate_args: bool | None = None) -> None:
        self._take(0, validate_args, scale=scale)

    _both_sides = property(lambda self: self._kind(0, self.scale, False))

    def _log_density(self, value: Any) -> Any:
        return np.where(value < 0, -math.inf, self._both_sides.log_prob(value) + math.log(2))

    def _draw(self, shape: Shape) -> Any:
        return np.abs(self._both_sides._draw(shape))

    def cdf(self, value: Any) -> Any:
        return np.maximum(2 * self._both_sides.cdf(self._checked(value)) - 1, 0)

    def icdf(self, value: Any) -> Any:
        return self._both_sides.icdf((value + 1) / 2)

    def entropy(self) -> Any:
        return self._both_sides.entropy() - math.log(2)


class HalfNormal(_Half):
    """The absolute value of `Normal(0, scale)`.

    Args:
        validate_args: as for Distribution.
    """

    _kind = Normal
    mean = property(lambda self: self.scale * math.sqrt(2 / math.pi))
    variance = property(lambda self: self.scale**2 * (1 - 2 / math.pi))


class HalfCauchy(_Half):
    """The absolute value of `Cauchy(0, scale)`.

    Args:
        validate_args: as for Distribution.
    """

    _kind = Cauchy
    mean = variance = property(lambda self: self.scale * math.inf)


class Pareto(Distribution):
    """A sample exceeds a value with the probability `(scale / value) ** alpha`.

    Args:
        alpha: positive. The smaller it is, the heavier is the tail.
        scale: the smallest possible value.
        validate_args: as for Distribution.
    """

    has_grad = True
    arg_constraints: ClassVar = {"alpha": _POSITIVE, "scale": _POSITIVE}
    alpha: Any
    scale: Any

    def __init__(self, alpha: Any, scale: Any = 1.0, validate_args: bool | None = None) -> None:
        self._take(0, validate_args, alpha=alpha, scale=scale)

    support = property(lambda self: constraints.GreaterThanEq(self.scale), doc="The values from `scale` up.")
    mean = property(lambda self: self.alpha * self.scale / np.maximum(self.alpha - 1, 0))
    variance = property(lambda self: self.mean**2 / (self.alpha * np.maximum(self.alpha - 2, 0)))

    def _log_density(self, value: Any) -> Any:
        inside = np.log(self.alpha / value) + self.alpha * np.log(self.scale / value)
        return np.where(value < self.scale, -math.inf, inside)

    def cdf(self, value: Any) -> Any:
        return 1 - (self.scale / np.maximum(self._checked(value), self.scale)) ** self.alpha

    def icdf(self, value: Any) -> Any:
        return self.scale * (1 - value) ** (-1 / self.alpha)

    def entropy(self) -> Any:
        return np.log(self.scale / self.alpha) + 1 / self.alpha + 1


class Weibull(Distribution):
    """A sample exceeds a value with the probability `exp(-(value / scale) ** concentration)`.

    Args:
        concentration, scale: both are positive.
        validate_args: as for Distribution.
    """

    has_grad, support = True, _POSITIVE
    arg_constraints: ClassVar = {"concentration": _POSITIVE, "scale": _POSITIVE}
    concentration: Any
    scale: Any

    def __init__(self, concentration: Any, scale: Any = 1.0, validate_args: bool | None = None) -> None:
        self._take(0, validate_args, concentration=concentration, scale=scale)

    def _moment(self, order: int) -> Any:
        return self.scale**order * np.exp(lgamma(1 + order / self.concentration))

    mean = property(lambda self: self._moment(1))
    variance = property(lambda self: self._moment(2) - self._moment(1) ** 2)

    def _log_density(self, value: Any) -> Any:
        power = self.concentration * np.log(value / self.scale)
        return np.log(self.concentration / value) + power - np.exp(power)

    def cdf(self, value: Any) -> Any:
        return -np.expm1(-((self._checked(value) / self.scale) ** self.concentration))

    def icdf(self, value: Any) -> Any:
        return self.scale * (-np.log1p(-value * np.ones_like(self.scale))) ** (1 / self.concentration)

    def entropy(self) -> Any:
        return EULER * (1 - 1 / self.concentration) + np.log(self.scale / self.concentration) + 1
