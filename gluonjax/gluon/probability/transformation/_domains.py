"""For a constraint, a transformation from all real numbers to the values that meet it."""

import math
from collections.abc import Callable
from typing import Any

from gluonjax.gluon.probability._constraints import Constraint, Interval, Real
from gluonjax.gluon.probability.transformation._functions import (
    AffineTransform,
    ComposeTransform,
    ExpTransform,
    SigmoidTransform,
    Transformation,
)

Factory = Callable[[Any], Transformation]


class domain_map:
    """Called with a constraint, it gives the transformation that is registered for its class."""

    def __init__(self) -> None:
        self._factories: dict[type, Factory] = {}

    def register(self, constraint: Any, factory: Factory | None = None) -> Any:
        """Make `factory(constraint)` give the transformation for a constraint or a class of them.

        Without `factory`, it is a decorator.
        """
        if factory is None:
            return lambda function: self.register(constraint, function)
        self._factories[type(constraint) if isinstance(constraint, Constraint) else constraint] = factory
        return factory

    def __call__(self, constraint: Constraint) -> Transformation:
        for kind in type(constraint).__mro__:
            if kind in self._factories:
                return self._factories[kind](constraint)
        raise NotImplementedError(f"No transformation is registered for {type(constraint).__name__}.")


def _into_interval(interval: Interval) -> Transformation:
    low, high = interval._lower_bound, interval._upper_bound
    if interval._is_whole:
        raise NotImplementedError("No transformation leads to whole numbers.")
    if isinstance(high, float) and high == math.inf:
        return ComposeTransform([ExpTransform(), AffineTransform(low, 1)])
    if isinstance(low, float) and low == -math.inf:
        return ComposeTransform([ExpTransform(), AffineTransform(high, -1)])
    return ComposeTransform([SigmoidTransform(), AffineTransform(low, high - low)])


biject_to, transform_to = domain_map(), domain_map()
for _map in (biject_to, transform_to):
    _map.register(Interval, _into_interval)
    _map.register(Real, lambda constraint: ComposeTransform([]))
