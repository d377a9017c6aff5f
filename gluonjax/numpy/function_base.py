"""MXNet's second path to `meshgrid`."""

from gluonjax.numpy._creation import meshgrid

__all__ = ["meshgrid"]
