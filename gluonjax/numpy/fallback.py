"""MXNet's second path to the functions that it leaves to NumPy."""

from gluonjax.numpy._general import GENERAL
from gluonjax.numpy.multiarray import __getattr__  # noqa: F401

globals().update(GENERAL)
