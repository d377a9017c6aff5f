"""What all distributions share: their parameters' shapes, the shapes of samples, and checks."""

import copy
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy

from gluonjax import numpy as np
from gluonjax._core.errors import located
from gluonjax.gluon.probability._arrays import EPSILON, as_arrays
from gluonjax.gluon.probability._constraints import Constraint

Shape = tuple[int, ...]
Size = int | Shape | None


def as_shape(size: Size) -> Shape:
    return () if size is None else (size,) if isinstance(size, int) else tuple(size)


class Distribution:
    """The base class. Parameters are numbers or arrays, whose leading axes broadcast to a batch.

    A subclass defines `log_prob` and `sample`. Its `support` is the constraint that its samples meet.

    Args:
        event_dim: how many axes one sample has: 0 for a number, and 1 for a vector.
        validate_args: whether parameters and values are checked against their constraints. By default it is
            what `set_default_validate_args` set, which starts as false.
    """

    has_grad = False
    """Whether gradients flow from a sample to the parameters."""
    has_enumerate_support = False
    support: Any = None
    arg_constraints: ClassVar[dict[str, Constraint]] = {}
    _event_axes: ClassVar[dict[str, int]] = {}
    """For a parameter that is a vector or a matrix, how many of its axes are not the batch's."""
    _validate_args = False

    def __init__(self, event_dim: int | None = None, validate_args: bool | None = None) -> None:
        self.event_dim: Any = event_dim
        self._given = [name for name in self.arg_constraints if name in vars(self)]
        if validate_args is not None:
            self._validate_args = validate_args
        for name in self._given if self._validate_args else ():
            setattr(self, name, self.arg_constraints[name].check(getattr(self, name)))

    def _take(self, event_dim: int, validate_args: bool | None, **parameters: Any) -> None:
        given = {name: value for name, value in parameters.items() if value is not None}
        vars(self).update(zip(given, as_arrays(*given.values()), strict=True))
        Distribution.__init__(self, event_dim, validate_args)

    @staticmethod
    def set_default_validate_args(value: bool) -> None:
        """Make `value` the default of `validate_args` for all distributions."""
        Distribution._validate_args = bool(value)

    def _undefined(self, name: str) -> NotImplementedError:
        return NotImplementedError(f"{type(self).__name__} does not define {name}.")

    def _split_shape(self, name: str) -> tuple[Shape, Shape]:
        shape = getattr(getattr(self, name), "shape", ())
        batch_rank = len(shape) - self._event_axes.get(name, 0)
        return shape[:batch_rank], shape[batch_rank:]

    def _batch_shape(self) -> Shape:
        return numpy.broadcast_shapes(*(self._split_shape(name)[0] for name in self._given))

    def _uniform(self, shape: Shape) -> Any:
        """Never 0, so that its logarithm is finite."""
        return np.random.uniform(EPSILON, 1 - EPSILON, shape, ctx=getattr(self, self._given[0]).ctx)

    def _validate_samples(self, value: Any) -> Any:
        return self.support.check(value)

    def _checked(self, value: Any) -> Any:
        value = as_arrays(value, *(getattr(self, name) for name in self._given[:1]))[0]
        value = value if numpy.dtype(value.dtype).kind == "f" else value.astype("float32")
        return self._validate_samples(value) if self._validate_args and self.support else value

    def _log_density(self, value: Any) -> Any:
        raise self._undefined("log_prob")

    def _draw(self, shape: Shape) -> Any:
        """Samples for a batch of this shape."""
        return self.icdf(self._uniform(shape))

    def log_prob(self, value: Any) -> Any:
        """The logarithm of the density, or of the probability, at `value`.

        `value` is broadcast against the batch, and the result has no axes for the parts of one sample.
        """
        return self._log_density(self._checked(value))

    def pdf(self, value: Any) -> Any:
        """The density, or the probability, at `value`. It is the exponential of `log_prob`."""
        return np.exp(self.log_prob(value))

    def cdf(self, value: Any) -> Any:
        """The probability of a sample up to `value`."""
        raise self._undefined("cdf")

    def icdf(self, value: Any) -> Any:
        """The inverse of `cdf`: the point up to which a sample falls with the probability `value`."""
        raise self._undefined("icdf")

    def sample(self, size: Size = None) -> Any:
        """One sample for each member of the batch, or for each of a batch of shape `size`."""
        batch, shape = self._batch_shape(), as_shape(size)
        if shape and numpy.broadcast_shapes(batch, shape) != shape:
            raise ValueError(
                located(f"A batch of shape {batch} does not broadcast to {shape}. Use sample_n.")
            )
        return self._draw(shape or batch)

    def sample_n(self, size: Size = None) -> Any:
        """Samples whose shape is `size`, followed by that of one sample of the batch."""
        return self.sample((*as_shape(size), *self._batch_shape()))

    def broadcast_to(self, batch_shape: Size) -> Self:
        """The same distribution, with its parameters broadcast to a batch of `batch_shape`."""
        other = copy.copy(self)
        for name in [
            name for name in vars(self) if isinstance(getattr(type(self), name, None), cached_property)
        ]:
            del vars(other)[name]
        for name in self._given:
            shape = (*as_shape(batch_shape), *self._split_shape(name)[1])
            setattr(other, name, np.broadcast_to(getattr(self, name), shape))
        return other

    def enumerate_support(self) -> Any:
        """Every possible value, along a new first axis."""
        raise self._undefined("enumerate_support")

    @property
    def mean(self) -> Any:
        """The expected value, for each member of the batch."""
        raise self._undefined("mean")

    @property
    def variance(self) -> Any:
        """The expected squared distance from the mean, for each element of a sample."""
        raise self._undefined("variance")

    @property
    def stddev(self) -> Any:
        """The square root of the variance."""
        return np.sqrt(self.variance)

    def entropy(self) -> Any:
        """The mean of `-log_prob` over samples, in nats, for each member of the batch."""
        raise self._undefined("entropy")

    def perplexity(self) -> Any:
        """The exponential of the entropy."""
        return np.exp(self.entropy())

    def __repr__(self) -> str:
        sizes = [f"{name}: size {sum(self._split_shape(name), ())}" for name in self._given]
        return f"{type(self).__name__}({', '.join([*sizes, f'event_dim: {self.event_dim}'])})"


class ExponentialFamily(Distribution):
    """The base of those whose log-density is linear in statistics of the value.

    Args:
        event_dim, validate_args: as for Distribution.
    """
