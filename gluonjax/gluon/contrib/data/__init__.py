"""MXNet's contributed samplers."""

from gluonjax.gluon.contrib.data.sampler import *  # noqa: F403
