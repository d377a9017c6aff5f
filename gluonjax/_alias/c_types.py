"""Giving methods to a class that is written in C, which Python does not allow.

This leans on where CPython keeps a class's flags. The place is checked before anything is written.
"""

import ctypes
import sys
import warnings
from collections.abc import Mapping
from typing import Any

_IMMUTABLE = 1 << 8
_FLAGS_OFFSET = object.__basicsize__ + 19 * ctypes.sizeof(ctypes.c_void_p)


def set_methods(kind: type, methods: Mapping[str, Any]) -> None:
    """Set attributes as on any class, so that Python also updates the slots behind special methods."""
    flags = (
        ctypes.c_ulong.from_address(id(kind) + _FLAGS_OFFSET)
        if sys.implementation.name == "cpython"
        else None
    )
    if flags is None or flags.value != kind.__flags__:
        warnings.warn(f"On this Python, {kind.__name__} cannot get back {', '.join(methods)}.", stacklevel=2)
        return
    was_immutable = flags.value & _IMMUTABLE
    flags.value &= ~_IMMUTABLE
    try:
        for name, method in methods.items():
            setattr(kind, name, method)
    finally:
        flags.value |= was_immutable
