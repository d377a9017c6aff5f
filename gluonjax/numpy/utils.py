"""MXNet's second path to the dtypes and the constants."""

from gluonjax.numpy._constants import CONSTANTS

globals().update(CONSTANTS)
