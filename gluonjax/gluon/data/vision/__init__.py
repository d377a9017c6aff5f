"""Datasets of images, and transforms for them."""

from gluonjax.gluon.data.vision import datasets, transforms  # noqa: F401
from gluonjax.gluon.data.vision.datasets import *  # noqa: F403
