"""MXNet's second path to `set_printoptions`."""

from numpy import set_printoptions

__all__ = ["set_printoptions"]
