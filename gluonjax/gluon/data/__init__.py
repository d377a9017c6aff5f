"""Datasets, samplers and the DataLoader."""

from gluonjax.gluon.data.dataloader import *  # noqa: F403
from gluonjax.gluon.data.dataset import *  # noqa: F403
from gluonjax.gluon.data.sampler import *  # noqa: F403
