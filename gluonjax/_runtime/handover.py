"""Moving a large array from NumPy's memory to XLA's on a CPU, without ever holding all of it twice."""

import ctypes
import functools
import sys
from contextlib import suppress
from typing import Any

import jax
import numpy as np

from gluonjax._core import heap
from gluonjax._core.dtypes import is_wide
from gluonjax._core.spec import Shape

_PIECES = 16


@functools.lru_cache(maxsize=32)
def _allocator(shape: Shape, dtype: np.dtype, device: Any) -> jax.stages.Compiled:
    """On a CPU even `lax.empty` writes zeros, but a callback is free to leave its result alone."""
    from jax.experimental.buffer_callback import buffer_callback

    untouched = buffer_callback(lambda context, result: None, jax.ShapeDtypeStruct(shape, dtype))
    return (
        jax.jit(untouched, out_shardings=jax.sharding.make_single_device_sharding(device)).lower().compile()
    )


def is_better_shared(source: np.ndarray) -> bool:
    """Whether it cannot shrink, but lies so that XLA can use it in place, as an array from a file does."""
    return not source.flags.owndata and source.flags.c_contiguous and not source.ctypes.data % heap.ALIGNMENT


def blank(shape: Shape, dtype: np.dtype, device: Any) -> jax.Array:
    """An array that takes no memory until `drain` fills it. Nothing may read it before that."""
    with jax.enable_x64(is_wide(dtype)), jax.debug_nans(False), jax.debug_infs(False):
        array: jax.Array = _allocator(shape, dtype, device)().block_until_ready()
    heap.prefer_huge_pages(array)
    return array


def drain(box: list[np.ndarray], array: jax.Array) -> None:
    """Take the one array out of `box`, and copy it into a `blank` one, from its end to its start.

    The source shrinks on the way. While anything else refers to it, it is only copied.
    It comes in a box so that the caller need not keep a reference.
    """
    memory: Any = (ctypes.c_char * array.nbytes).from_address(array.unsafe_buffer_pointer())
    target, source = np.frombuffer(memory, array.dtype).reshape(array.shape), box.pop()
    # On Python 3.14, NumPy before 2.4 overlooks one reference, so they are counted here too.
    unshared, step = np.empty(0), -(-len(target) // _PIECES)
    can_shrink = source.flags.c_contiguous and sys.getrefcount(source) == sys.getrefcount(unshared)
    for start in reversed(range(0, len(target), step)):
        target[start : start + step] = source[start : start + step]
        if can_shrink:
            with suppress(ValueError):
                source.resize((start, *target.shape[1:]), refcheck=True)
