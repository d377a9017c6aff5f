"""MXNet's second path to `genfromtxt`."""

from gluonjax.numpy._creation import genfromtxt

__all__ = ["genfromtxt"]
