"""MXNet 2's distributions, on arrays of `mx.np`, and blocks that collect losses from them."""

from gluonjax.gluon.probability import block, distributions, transformation
from gluonjax.gluon.probability.block import *  # noqa: F403
from gluonjax.gluon.probability.distributions import *  # noqa: F403
from gluonjax.gluon.probability.distributions import constraint
from gluonjax.gluon.probability.transformation import *  # noqa: F403

__all__ = ["constraint"]
__all__ += [*block.__all__, *distributions.__all__, *transformation.__all__]
