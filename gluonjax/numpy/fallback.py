"""MXNet's second path to the functions that it leaves to NumPy."""

from gluonjax.numpy._general import GENERAL

globals().update(GENERAL)
