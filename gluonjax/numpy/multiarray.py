"""MXNet's second path to the array class."""

from gluonjax.numpy._array import ndarray

__all__ = ["ndarray"]
