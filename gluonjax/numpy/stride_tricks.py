"""MXNet's second path to `broadcast_arrays`."""

from gluonjax.numpy._creation import broadcast_arrays

__all__ = ["broadcast_arrays"]
