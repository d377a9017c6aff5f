"""The functions of `nd` that serve dense and sparse arrays alike."""

from gluonjax.ndarray._creation import array, empty, zeros
from gluonjax.ndarray._files import load, load_frombuffer, save

__all__ = ["array", "empty", "load", "load_frombuffer", "save", "zeros"]
