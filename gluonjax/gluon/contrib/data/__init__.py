"""MXNet's contributed samplers and datasets."""

from gluonjax.gluon.contrib.data import sampler, text  # noqa: F401
from gluonjax.gluon.contrib.data.sampler import *  # noqa: F403
from gluonjax.gluon.contrib.data.text import *  # noqa: F403
