"""The helper with which MXNet programs write iterators of their own."""

from gluonjax.io._arrays import _init_data

__all__ = ["_init_data"]
