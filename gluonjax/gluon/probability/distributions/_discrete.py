"""Distributions of choices and counts, and the smooth stand-ins for choices that have gradients."""

import math
from functools import cached_property
from typing import Any, ClassVar

from gluonjax import numpy as np
from gluonjax import numpy_extension as npx
from gluonjax._core.errors import located
from gluonjax.gluon.probability import _constraints as constraints
from gluonjax.gluon.probability._arrays import logit2prob, prob2logit, softplus, times_log
from gluonjax.gluon.probability.distributions._base import Distribution, ExponentialFamily, Shape
from gluonjax.gluon.probability.distributions._gamma import lgamma, standard_gamma

_REAL = constraints.Real()


class _WithChance(Distribution):
    """It is given either `prob` or `logit`, and works out the other."""

    arg_constraints: ClassVar = {"prob": constraints.UnitInterval(), "logit": _REAL}
    _is_binary = True

    def _take_chance(self, event_dim: int, validate_args: Any, prob: Any, logit: Any, **others: Any) -> None:
        if (prob is None) == (logit is None):
            raise ValueError(located(f"{type(self).__name__} takes either prob or logit."))
        self._take(event_dim, validate_args, prob=prob, logit=logit, **others)

    @cached_property
    def prob(self) -> Any:
        """The probabilities, as they were given or as the logits imply."""
        return logit2prob(self.logit, self._is_binary)

    @cached_property
    def logit(self) -> Any:
        """The logits, as they were given or as the probabilities imply."""
        return prob2logit(self.prob, self._is_binary)

    def _log_chance(self, successes: Any, failures: Any) -> Any:
        """Of one sequence of trials."""
        return -successes * softplus(-self.logit) - failures * softplus(self.logit)


class Bernoulli(_WithChance, ExponentialFamily):
    """1 with the probability `prob`, and otherwise 0.

    Args:
        prob, logit: the probability that a trial succeeds, or its log-odds `log(prob / (1 - prob))`. Give one
            of the two.
        validate_args: as for Distribution.
    """

    has_enumerate_support, support = True, constraints.Boolean()

    def __init__(self, prob: Any = None, logit: Any = None, validate_args: bool | None = None) -> None:
        self._take_chance(0, validate_args, prob, logit)

    mean = property(lambda self: self.prob)
    variance = property(lambda self: self.prob * (1 - self.prob))

    def _log_density(self, value: Any) -> Any:
        return self._log_chance(value, 1 - value)

    def _draw(self, shape: Shape) -> Any:
        return (self._uniform(shape) < self.prob).astype(self.prob.dtype)

    def enumerate_support(self) -> Any:
        return np.stack([np.zeros_like(self.prob), np.ones_like(self.prob)])

    def entropy(self) -> Any:
        return -self._log_density(self.prob)


class Binomial(_WithChance):
    """How many of `n` trials succeed, where `n` is one whole number.

    Args:
        prob, logit: the probability that a trial succeeds, or its log-odds `log(prob / (1 - prob))`. Give one
            of the two.
        validate_args: as for Distribution.
    """

    def __init__(self, n: int = 1, prob: Any = None, logit: Any = None, validate_args: Any = None) -> None:
        if not isinstance(n, int | float) or n < 0 or n % 1:
            raise ValueError(located(f"n must be a whole number from 0 up, not {n!r}."))
        self.n = int(n)
        self._take_chance(0, validate_args, prob, logit)

    support = property(
        lambda self: constraints.IntegerInterval(0, self.n), doc="The whole numbers from 0 to `n`."
    )
    mean = property(lambda self: self.n * self.prob)
    variance = property(lambda self: self.n * self.prob * (1 - self.prob))

    def _log_density(self, value: Any) -> Any:
        ways = math.lgamma(self.n + 1) - lgamma(value + 1) - lgamma(self.n - value + 1)
        return ways + self._log_chance(value, self.n - value)

    def _draw(self, shape: Shape) -> Any:
        return (self._uniform((self.n, *shape)) < self.prob).astype(self.prob.dtype).sum(0)


class Geometric(_WithChance):
    """How many trials fail before the first succeeds.

    Args:
        prob, logit: the probability that a trial succeeds, or its log-odds `log(prob / (1 - prob))`. Give one
            of the two.
        validate_args: as for Distribution.
    """

    support = constraints.NonNegativeInteger()

    def __init__(self, prob: Any = None, logit: Any = None, validate_args: bool | None = None) -> None:
        self._take_chance(0, validate_args, prob, logit)

    mean = property(lambda self: 1 / self.prob - 1)
    variance = property(lambda self: self.mean / self.prob)

    def _log_density(self, value: Any) -> Any:
        return self._log_chance(1, value)

    def _draw(self, shape: Shape) -> Any:
        return np.floor(np.log(self._uniform(shape)) / np.log1p(-self.prob))

    def entropy(self) -> Any:
        return -self._log_density(self.mean)


def _poisson(rates: Any) -> Any:
    return npx.tensor_poisson(rates.reshape(-1)).reshape(rates.shape)


class Poisson(ExponentialFamily):
    """How many independent events happen, if `rate` are expected.

    Args:
        validate_args: as for Distribution.
    """

    support = constraints.NonNegativeInteger()
    arg_constraints: ClassVar = {"rate": constraints.Positive()}
    rate: Any

    def __init__(self, rate: Any = 1.0, validate_args: bool | None = None) -> None:
        self._take(0, validate_args, rate=rate)

    mean = variance = property(lambda self: self.rate)

    def _log_density(self, value: Any) -> Any:
        return times_log(value, self.rate) - self.rate - lgamma(value + 1)

    def _draw(self, shape: Shape) -> Any:
        return _poisson(np.broadcast_to(self.rate, shape))


class NegativeBinomial(_WithChance):
    """How many trials succeed before `n` have failed.

    Args:
        prob, logit: the probability that a trial succeeds, or its log-odds `log(prob / (1 - prob))`. Give one
            of the two.
        validate_args: as for Distribution.
    """

    support = constraints.NonNegativeInteger()
    arg_constraints: ClassVar = {"n": constraints.NonNegative(), **_WithChance.arg_constraints}
    n: Any

    def __init__(self, n: Any, prob: Any = None, logit: Any = None, validate_args: Any = None) -> None:
        self._take_chance(0, validate_args, prob, logit, n=n)

    mean = property(lambda self: self.n * np.exp(self.logit))
    variance = property(lambda self: self.mean / (1 - self.prob))

    def _log_density(self, value: Any) -> Any:
        return lgamma(value + self.n) - lgamma(value + 1) - lgamma(self.n) + self._log_chance(value, self.n)

    def _draw(self, shape: Shape) -> Any:
        return _poisson(standard_gamma(self.n, shape) * np.exp(self.logit))


class _OfClasses(_WithChance):
    """The last axis of `prob` or `logit` has a number for each of `num_events` classes."""

    arg_constraints: ClassVar = {"prob": constraints.Simplex(), "logit": _REAL}
    _event_axes: ClassVar = {"prob": 1, "logit": 1}
    _is_binary, _axes_of_a_sample = False, 1

    def __init__(
        self, num_events: int, prob: Any = None, logit: Any = None, validate_args: Any = None
    ) -> None:
        self.num_events = int(num_events)
        self._take_chance(self._axes_of_a_sample, validate_args, prob, logit)
        if (found := self._split_shape(self._given[0])[1]) != (self.num_events,):
            raise ValueError(located(f"num_events is {num_events}, but the last axis has shape {found}."))

    def _logs(self) -> Any:
        return npx.log_softmax(self.logit)

    def _perturbed(self, shape: Shape) -> Any:
        """The logits plus Gumbel noise, whose largest is a sample."""
        logs = np.log(self.prob) if "prob" in self._given else self.logit
        return logs - np.log(-np.log(self._uniform((*shape, self.num_events))))

    def _one_hot(self, classes: Any) -> Any:
        return (np.expand_dims(classes, -1) == np.arange(self.num_events, ctx=classes.ctx)).astype(
            self.prob.dtype
        )


class Categorical(_OfClasses):
    """One class, as its number from 0 to `num_events - 1`.

    Args:
        num_events: the number of classes.
        prob, logit: (..., num_events): the classes' probabilities, or scores whose softmax they are. Give one
            of the two.
        validate_args: as for Distribution.
    """

    has_enumerate_support, _axes_of_a_sample = True, 0
    support = property(
        lambda self: constraints.IntegerInterval(0, self.num_events - 1), doc="The numbers of the classes."
    )

    def _log_density(self, value: Any) -> Any:
        return np.where(self._one_hot(value) > 0, self._logs(), 0.0).sum(-1)

    def _draw(self, shape: Shape) -> Any:
        return np.argmax(self._perturbed(shape), -1)

    def enumerate_support(self) -> Any:
        return np.moveaxis(np.cumsum(np.ones_like(self.prob), -1) - 1, -1, 0)

    def entropy(self) -> Any:
        return -times_log(self.prob, self.prob).sum(-1)


class Multinomial(_OfClasses):
    """How often each class comes in `total_count` draws.

    Args:
        num_events: the number of classes.
        prob, logit: (..., num_events): the classes' probabilities, or scores whose softmax they are. Give one
            of the two.
        validate_args: as for Distribution.
    """

    def __init__(
        self,
        num_events: int,
        prob: Any = None,
        logit: Any = None,
        total_count: int = 1,
        validate_args: Any = None,
    ) -> None:
        self.total_count = int(total_count)
        super().__init__(num_events, prob, logit, validate_args)

    support = property(
        lambda self: constraints.IntegerInterval(0, self.total_count), doc="Counts from 0 to `total_count`."
    )
    mean = property(lambda self: self.total_count * self.prob)
    variance = property(lambda self: self.mean * (1 - self.prob))

    def _log_density(self, value: Any) -> Any:
        return lgamma(value.sum(-1) + 1) + (
            np.where(value > 0, self._logs(), 0.0) * value - lgamma(value + 1)
        ).sum(-1)

    def _draw(self, shape: Shape) -> Any:
        return self._one_hot(np.argmax(self._perturbed((self.total_count, *shape)), -1)).sum(0)


class OneHotCategorical(Multinomial):
    """One class, as a vector with a single 1.

    Args:
        num_events: the number of classes.
        prob, logit: (..., num_events): the classes' probabilities, or scores whose softmax they are. Give one
            of the two.
        validate_args: as for Distribution.
    """

    has_enumerate_support, entropy = True, Categorical.entropy

    def __init__(
        self, num_events: int, prob: Any = None, logit: Any = None, validate_args: Any = None
    ) -> None:
        super().__init__(num_events, prob, logit, 1, validate_args)

    def enumerate_support(self) -> Any:
        return self._one_hot(Categorical(self.num_events, self.prob).enumerate_support())


class RelaxedOneHotCategorical(_OfClasses):
    """The Gumbel softmax, which nears `OneHotCategorical` as the temperature `T` falls.

    Args:
        num_events: the number of classes.
        prob, logit: (..., num_events): the classes' probabilities, or scores whose softmax they are. Give one
            of the two.
        validate_args: as for Distribution.
    """

    has_grad, support = True, constraints.Simplex()

    def __init__(
        self, T: Any, num_events: int, prob: Any = None, logit: Any = None, validate_args: Any = None
    ) -> None:
        self.T = T
        super().__init__(num_events, prob, logit, validate_args)

    def _log_density(self, value: Any) -> Any:
        scores = npx.log_softmax(self.logit - self.T * np.log(value))
        return (
            math.lgamma(self.num_events)
            + (self.num_events - 1) * np.log(self.T)
            + (scores - np.log(value)).sum(-1)
        )

    def _draw(self, shape: Shape) -> Any:
        return npx.softmax(self._perturbed(shape) / self.T)


class RelaxedBernoulli(_WithChance):
    """A value between 0 and 1, which nears `Bernoulli` as the temperature `T` falls.

    Args:
        prob, logit: the probability that a trial succeeds, or its log-odds `log(prob / (1 - prob))`. Give one
            of the two.
        validate_args: as for Distribution.
    """

    has_grad, support = True, constraints.UnitInterval()

    def __init__(self, T: Any, prob: Any = None, logit: Any = None, validate_args: Any = None) -> None:
        self.T = T
        self._take_chance(0, validate_args, prob, logit)

    def _log_density(self, value: Any) -> Any:
        odds = prob2logit(value)
        gap = self.logit - self.T * odds
        return np.log(self.T) - softplus(gap) - softplus(-gap) + softplus(odds) + softplus(-odds)

    def _draw(self, shape: Shape) -> Any:
        return npx.sigmoid((self.logit + prob2logit(self._uniform(shape))) / self.T)
