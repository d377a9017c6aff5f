"""Transformations, with their inverses and how much they stretch."""

import math
from collections.abc import Sequence
from typing import Any

from gluonjax import numpy as np
from gluonjax import numpy_extension as npx
from gluonjax.gluon.block import HybridBlock
from gluonjax.gluon.probability._arrays import prob2logit, softplus, sum_of_last


class Transformation:
    """A subclass defines `_forward_compute`, `_inverse_compute` and `log_det_jacobian`."""

    bijective = False
    event_dim = 0
    """How many of the last axes it mixes."""

    def __call__(self, x: Any) -> Any:
        return self._forward_compute(x)

    @property
    def inv(self) -> "Transformation":
        """The transformation that undoes this one."""
        return _Inverse(self)

    @property
    def sign(self) -> Any:
        """1 where it increases, and -1 where it decreases."""
        raise NotImplementedError(f"{type(self).__name__} does not define sign.")

    def _forward_compute(self, x: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define _forward_compute.")

    def _inverse_compute(self, y: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not define _inverse_compute.")

    def log_det_jacobian(self, x: Any, y: Any) -> Any:
        """`log |det dy/dx|`, where `y` is the result for `x`."""
        raise NotImplementedError(f"{type(self).__name__} does not define log_det_jacobian.")


class _Inverse(Transformation):
    def __init__(self, forward: Transformation) -> None:
        self._forward, self.bijective, self.event_dim = forward, forward.bijective, forward.event_dim

    inv = property(lambda self: self._forward)
    sign = property(lambda self: self._forward.sign)

    def _forward_compute(self, x: Any) -> Any:
        return self._forward._inverse_compute(x)

    def _inverse_compute(self, y: Any) -> Any:
        return self._forward(y)

    def log_det_jacobian(self, x: Any, y: Any) -> Any:
        return -self._forward.log_det_jacobian(y, x)


class TransformBlock(Transformation, HybridBlock):
    """A transformation with parameters, which a block collects as those of any child.

    Args:
        prefix, params: as for Block.
    """


class ComposeTransform(Transformation):
    """The `parts`, one after another."""

    def __init__(self, parts: Sequence[Transformation]) -> None:
        self._parts = list(parts)
        self.bijective = all(each.bijective for each in self._parts)
        self.event_dim = max((each.event_dim for each in self._parts), default=0)

    sign = property(lambda self: math.prod(each.sign for each in self._parts))

    def _forward_compute(self, x: Any) -> Any:
        for each in self._parts:
            x = each(x)
        return x

    def _inverse_compute(self, y: Any) -> Any:
        for each in reversed(self._parts):
            y = each.inv(y)
        return y

    def log_det_jacobian(self, x: Any, y: Any) -> Any:
        total = sum_of_last(np.zeros_like(x), self.event_dim)
        for count, each in enumerate(self._parts, 1):
            before, x = x, y if count == len(self._parts) else each(x)
            total = total + sum_of_last(each.log_det_jacobian(before, x), self.event_dim - each.event_dim)
        return total


class _Increasing(Transformation):
    bijective, sign = True, 1


class ExpTransform(_Increasing):
    """y = exp(x)."""

    def _forward_compute(self, x: Any) -> Any:
        return np.exp(x)

    def _inverse_compute(self, y: Any) -> Any:
        return np.log(y)

    def log_det_jacobian(self, x: Any, y: Any) -> Any:
        return x


class SigmoidTransform(_Increasing):
    """y = 1 / (1 + exp(-x))."""

    def _forward_compute(self, x: Any) -> Any:
        return npx.sigmoid(x)

    def _inverse_compute(self, y: Any) -> Any:
        return prob2logit(y)

    def log_det_jacobian(self, x: Any, y: Any) -> Any:
        return -softplus(x) - softplus(-x)


class AffineTransform(Transformation):
    """`y = loc + scale * x`.

    Args:
        loc, scale: numbers, or arrays that are broadcast against x.
        event_dim: how many of the last axes `log_det_jacobian` sums over.
    """

    bijective = True

    def __init__(self, loc: Any, scale: Any, event_dim: int = 0) -> None:
        self._loc, self._scale, self.event_dim = loc, scale, event_dim

    sign = property(lambda self: np.sign(self._scale))

    def _forward_compute(self, x: Any) -> Any:
        return self._loc + self._scale * x

    def _inverse_compute(self, y: Any) -> Any:
        return (y - self._loc) / self._scale

    def log_det_jacobian(self, x: Any, y: Any) -> Any:
        return sum_of_last(np.log(np.abs(self._scale * np.ones_like(x))), self.event_dim)


class PowerTransform(Transformation):
    """`y = x ** exponent`, for positive x."""

    bijective = True

    def __init__(self, exponent: Any) -> None:
        self._exponent = exponent

    sign = property(lambda self: np.sign(self._exponent))

    def _forward_compute(self, x: Any) -> Any:
        return x**self._exponent

    def _inverse_compute(self, y: Any) -> Any:
        return y ** (1 / self._exponent)

    def log_det_jacobian(self, x: Any, y: Any) -> Any:
        return np.log(np.abs(self._exponent * y / x))


class SoftmaxTransform(Transformation):
    """The softmax along the last axis. The logarithm is one of its inverses."""

    event_dim = 1

    def _forward_compute(self, x: Any) -> Any:
        return npx.softmax(x)

    def _inverse_compute(self, y: Any) -> Any:
        return np.log(y)


class AbsTransform(Transformation):
    """y = |x|."""

    def _forward_compute(self, x: Any) -> Any:
        return np.abs(x)

    def _inverse_compute(self, y: Any) -> Any:
        return y
